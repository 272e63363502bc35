"""SciPy's distributions where the maximum is on an edge, in a limit or absent, and where the density is slow."""

import pickle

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
