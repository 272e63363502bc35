"""SciPy's distributions where the maximum is on an edge, in a limit or absent, and where the density is slow."""

import pickle
import zlib

import numpy as np
import pytest
from scipy import optimize, stats

import thetahat as th

U = np.random.default_rng(0).random(40)


def test_a_rice_with_no_signal_is_a_rayleigh():
    """That is the maximum when the mean of x^4 is over twice the square of the mean of x^2."""
    x = stats.weibull_min.ppf(U, 1.4)
    assert np.mean(x**4) > 2 * np.mean(x**2) ** 2
    fit = th.fit(stats.rice, x, fixed={"loc": 0})
    assert (fit.status, fit.params["b"]) == ("boundary", 0)
    assert fit.params["scale"] == pytest.approx(np.sqrt(np.mean(x**2) / 2))


@pytest.mark.parametrize("side", [1, -1])
def test_a_pearson3_is_a_gamma_or_its_mirror_image(side):
    regular = stats.gamma.ppf(U, 6)
    top = -stats.gamma.nnlf(stats.gamma.fit(regular), regular)
    assert th.fit(stats.pearson3, side * regular).loglik == pytest.approx(top, abs=1e-5)
    fit = th.fit(stats.pearson3, side * np.random.default_rng(8).gamma(1.5, 30, 30).round(1))
    assert (fit.status, fit.loglik) == ("no_maximum", np.inf)


@pytest.mark.parametrize(
    ("distribution", "x", "words", "limit"),
    [
        (stats.t, U, "df runs to infinity, where the t becomes the norm", stats.norm),
        (stats.gamma, -np.exp(3 * U), "a runs to infinity, loc runs to minus infinity and scale runs to 0", stats.norm),
        (stats.lomax, U, "c runs to infinity and scale runs to infinity, where the lomax becomes", stats.expon),
        (stats.truncexpon, np.sqrt(U), "b runs to 0 and scale runs to infinity", stats.uniform),
        (stats.skewnorm, -np.log(U), "a runs to infinity, where the skewnorm becomes the halfnorm", stats.halfnorm),
    ],
)
def test_a_limit_is_named(distribution, x, words, limit):
    fit = th.fit(distribution, x)
    assert words in fit.reason
    assert (fit.status, fit.limit.family.name) == ("no_maximum", limit.name)
    assert fit.loglik == pytest.approx(-limit.nnlf(limit.fit(x), x), abs=1e-8)


def test_a_limit_that_is_a_mirror_image():
    fit = pickle.loads(pickle.dumps(th.fit(stats.skewnorm, np.log(U))))
    assert "a runs to minus infinity, where the skewnorm becomes the mirrored halfnorm" in fit.reason
    mirror = stats.halfnorm(*stats.halfnorm.fit(-np.log(U)))
    assert fit.loglik == pytest.approx(mirror.logpdf(-np.log(U)).sum())
    answers = (fit.limit.mean(), fit.limit.quantile(0.3), fit.limit.cdf(-1))
    assert [answer.value for answer in answers] == pytest.approx([-mirror.mean(), -mirror.isf(0.3), mirror.sf(1)])


def test_a_shape_may_be_called_z():
    shapes = {"a": 3, "b": 2, "c": 2}
    x = stats.beta.ppf(U, 3, 3)
    top = optimize.minimize_scalar(lambda z: -stats.gausshyper.logpdf(x, z=z, **shapes).sum(), bounds=(0, 50))
    fit = th.fit(stats.gausshyper, x, fixed={**shapes, "loc": 0, "scale": 1})
    assert fit.params["z"] == pytest.approx(top.x, rel=1e-4)


def test_a_slow_density_with_its_shapes_fixed():
    x = stats.kstwo.ppf(U[:12], 10)
    top = optimize.minimize_scalar(lambda scale: -stats.kstwo.logpdf(x, 10, 0, scale).sum(), bounds=(0.7, 1.5))
    fit = th.fit(stats.kstwo, x, fixed={"n": 10, "loc": 0})
    assert (fit.params["scale"], fit.loglik) == pytest.approx((top.x, -top.fun), rel=1e-5)


def test_a_slow_density_with_a_free_shape_says_so():
    fit = th.fit(stats.levy_stable, U)
    assert fit.status == "not_converged"
    assert "fix its shapes" in fit.reason


def highest(distribution, x, start):
    found = optimize.minimize(distribution.nnlf, start, args=(x,), method="Nelder-Mead", tol=1e-9)
    return -found.fun


def test_a_maximum_beside_a_row_where_the_curvature_is_infinite():
    x = stats.gennorm.rvs(1.3, size=300, random_state=np.random.default_rng([2027, zlib.crc32(b"gennorm")]))
    fit = th.fit(stats.gennorm, x)
    assert (fit.status, abs(x - fit.params["loc"]).min() < 1e-5) == ("interior", True)
    assert fit.loglik == pytest.approx(highest(stats.gennorm, x, stats.gennorm.fit(x)), abs=1e-6)


def test_the_highest_peak_between_poles():
    """Each row is a pole for shapes under 1. The peak is the highest of a scan of 61 places in each gap."""
    x = stats.dgamma.rvs(1.1, size=300, random_state=7)
    assert th.fit(stats.dgamma, x).loglik == pytest.approx(-509.636, abs=2e-3)


def test_a_bounded_tukey_lambda_that_looks_heavy_tailed():
    """It has a regular maximum at a negative shape too, which is 60 lower."""
    x = stats.tukeylambda.rvs(8, size=300, random_state=np.random.default_rng([1, zlib.crc32(b"tukeylambda")]))
    fit = th.fit(stats.tukeylambda, x)
    assert fit.loglik > stats.tukeylambda.logpdf(x, 8).sum()
    assert fit.loglik == pytest.approx(stats.tukeylambda.logpdf(x, **fit.params).sum())


def test_a_noncentral_t_runs_to_an_inverse_chi():
    x = stats.gamma.ppf(U, 2)
    fit, limit = th.fit(stats.nct, x), stats.gengamma.fit(x, 2, fc=-2, loc=-1, scale=4)
    assert (fit.status, fit.loglik) == ("no_maximum", pytest.approx(-stats.gengamma.nnlf(limit, x), abs=1e-3))


def test_a_subclass_with_only_a_density_is_not_asked_for_its_mean():
    class Shifted(stats.rv_continuous):
        def _pdf(self, x):
            return stats.norm.pdf(x - 1)

        def mean(self):
            raise AssertionError("SciPy would integrate quantiles that are roots of integrals")

    assert th.fit(Shifted(name="shifted"), U).mean(method="wald").value == pytest.approx(U.mean(), abs=1e-6)


def test_a_ridge_with_both_ends_on_rows_is_no_run():
    """Only a * scale and b * scale matter."""
    x = stats.loguniform.rvs(
        0.01, 1.25, size=300, random_state=np.random.default_rng([4669, zlib.crc32(b"loguniform")])
    )
    assert th.fit(stats.loguniform, x).status == "not_identified"
