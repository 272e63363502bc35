"""Densities, moments, conditions and formulas that call the distribution."""

import composed_reference
import integrated
import mpmath
import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from pytest import approx
from scipy import optimize, stats

import thetahat as th
from thetahat.families.registry import FAMILIES, lookup

COMPOSED = [
    "mixture(weibull, lognormal)",
    "mixture(poisson, 2)",
    "competing(weibull, 2)",
    "shifted(weibull)",
    "cure(weibull)",
    "hurdle(poisson)",
    "hurdle(gamma)",
    "truncated(normal, below=8, above=15)",
    "negated(poisson)",
]
# Their tails are too heavy for the twin's sums and integrals, and they have tests of their own.
HEAVY = ("cauchy", "zipf")
LINE = [name for name, family in FAMILIES.items() if name in reference.DISTRIBUTIONS and not family.periodic]
HEAVY_TYPED = {"params": {"g": "(0, inf)"}, "support": "(0, inf)", "pdf": "g / (1 + x)^(g + 1)"}


def at(family, x=None, **params):
    """A fit with nothing to estimate."""
    family = lookup(family) if isinstance(family, str) else family
    trials = {"trials": params.pop("trials")} if "trials" in params else {}
    x = reference.law(family)(**params, **trials).rvs(40, random_state=np.random.default_rng(0)) if x is None else x
    return th.fit(family, np.minimum(x, 1e9), fixed=params, **trials)


@pytest.fixture(scope="module")
def lives():
    return th.fit("weibull", 10 * np.random.default_rng(1).weibull(2, 30))


@pytest.mark.parametrize("name", [name for name in LINE + COMPOSED if name not in HEAVY])
def test_values_agree_with_the_twin(name):
    family = lookup(name)
    params = composed_reference.example(family) if name in COMPOSED else dict(family.about.example)
    law, whole, fit = reference.law(family)(**params), family.discrete, at(family, **params)
    a, b = (-1, 0) if family.binary else fit.quantile([0.35, 0.55]).value + np.array([0, whole])
    breaks = [*params.values(), family.values.low, family.values.high]
    density = np.exp((law.logpmf if whole else law.logpdf)(np.float64(b)))
    above = np.inf if family.defective else integrated.mean_above(law, fit.quantile(0.55).value, whole, breaks)
    given = law.sf(np.float64(b)) / law.sf(np.float64(a))
    for found, expected in [
        (fit.hazard(b), density / law.sf(np.float64(b - whole))),
        (fit.variance(), np.inf if family.defective else integrated.variance(law, b, whole, breaks)),
        (fit.limited_mean(b + 0.5), integrated.limited_mean(law, b + 0.5, whole, breaks)),
        (fit.tvar(0.55), 1.0 if family.binary else above),
        (fit.sf(b, given=a), given),
    ]:
        assert found.value == approx(expected, rel=1e-6), found.name


def test_far_tails_keep_their_digits():
    mpmath.mp.dps = 40
    normal = at("normal", mean=0, sd=1)
    hazard = float(mpmath.npdf(50) / mpmath.ncdf(-50))
    assert normal.hazard(50).value == approx(hazard, rel=1e-11)
    assert normal.mean(given=50).value == approx(hazard, rel=1e-11)
    assert normal.sf(50.1, given=50).value == approx(float(mpmath.ncdf(-50.1) / mpmath.ncdf(-50)), rel=1e-10)
    median = mpmath.findroot(lambda x: mpmath.log(mpmath.ncdf(-x) / mpmath.ncdf(-50) * 2), 50.01)
    assert normal.quantile(0.5, given=50).value == approx(float(median), rel=1e-13)
    assert normal.limited_mean(1e12).value == approx(0, abs=1e-15)
    weibull = at("weibull", shape=2, scale=1)
    assert weibull.hazard(1e9).value == approx(2e9, rel=1e-13)
    assert weibull.cdf(2e-9, given=1e-9).value == approx(3e-18, rel=1e-12, abs=0)
    assert weibull.derived("sf(100) / sf(99.9)").value == approx(np.exp(99.9**2 - 1e4), rel=1e-10)


@pytest.mark.parametrize("shape", [-0.3, -9e-4, 0, 9e-4, 2e-3, 0.3])
def test_variance_of_a_gev_passes_through_a_shape_of_0(shape):
    mpmath.mp.dps = 60
    s = mpmath.mpf(shape or 1e-20)
    expected = (mpmath.gamma(1 - 2 * s) - mpmath.gamma(1 - s) ** 2) / s**2
    assert at("gev", [0.0], loc=0, scale=1, shape=shape).variance().value == approx(float(expected), rel=1e-9)


def test_heavy_tails():
    cauchy, zipf = at("cauchy", loc=0, scale=1), at("zipf", exponent=4.5)
    assert [cauchy.variance().value, cauchy.tvar(0.9).value, cauchy.limited_mean(1).value] == [np.inf, np.inf, -np.inf]
    assert zipf.variance().value == approx(stats.zipf.var(4.5))
    assert zipf.mean(given=1).value == approx(float((mpmath.zeta(3.5) - 1) / (mpmath.zeta(4.5) - 1)))
    assert at("lomax", shape=1, scale=2).limited_mean([6, np.inf]).value == approx([2 * np.log(4), np.inf])
    assert at("student_t", loc=0, scale=1, df=2).variance().value == np.inf
    assert at("negated(pareto)", [-3.0], shape=0.5, minimum=1).mean(given=-4).value == approx(-2)


@pytest.mark.parametrize("typed", [False, True])
def test_a_moment_is_infinite_where_a_plausible_fit_has_none(typed):
    # The shape's estimate is n / sum(log(1 + x)), and the variance falls as the shape rises.
    family, fixed = (th.Family("heavy", **HEAVY_TYPED), None) if typed else ("lomax", {"scale": 1})
    for estimate in (1.9, 2.2):
        fit = th.fit(family, np.full(50, np.expm1(1 / estimate)), fixed=fixed)
        most = next(iter(fit.ci().values())).high
        variance = fit.variance()
        assert variance.value == approx(stats.lomax.var(estimate))
        assert tuple(variance.ci) == approx((stats.lomax.var(most), np.inf), rel=1e-3)
        assert np.isfinite(fit.tvar(0.9).ci.high)
    fit = th.fit(family, np.full(50, np.expm1(1 / 0.5)), fixed=fixed)
    assert (fit.tvar(0.9).value, *fit.tvar(0.9).ci) == (np.inf,) * 3
    with pytest.raises(th.NoEstimateError, match="no mean"):
        fit.mean(given=3)


def test_profile_of_a_density_in_a_normal_sample():
    x = np.random.default_rng(2).normal(size=20)
    fit = th.fit("normal", x)

    def drop(density):
        def loglik(z):
            sd = stats.norm.pdf(z) / density
            return stats.norm.logpdf(x, 0.5 - z * sd, sd).sum()

        return fit.loglik + optimize.minimize_scalar(lambda z: -loglik(z), bounds=(-1, 2)).fun

    assert [drop(end) for end in fit.pdf(0.5, method="profile").ci] == approx([1.920729] * 2, rel=1e-4)
    assert tuple(fit.pdf(0.5).ci) == approx(tuple(fit.pdf(0.5, method="profile").ci), rel=0.1)


def test_counts_between_and_beyond_their_values():
    fit = th.fit("poisson", [1, 2, 3, 2, 2])
    rates = np.array(fit.ci()["rate"])
    assert fit.pdf([2.5, -1]).value.tolist() == [0, 0]
    assert tuple(fit.pdf(2).ci) == approx((stats.poisson.pmf(2, rates).min(), stats.poisson.pmf(2, 2)))
    assert fit.sf(3, given=[-1, 1.5, 3]).value == approx(stats.poisson.sf(3, 2) / stats.poisson.sf([-1, 1, 3], 2))
    assert fit.quantile(0.5, given=[1, 100]).value.tolist() == [3, 101]
    # The quantile moves with the rate, and the interval with it.
    ends = [stats.poisson(r).expect(lb=stats.poisson.ppf(0.9, r) + 1, conditional=True) for r in rates]
    assert tuple(fit.tvar(0.9).ci) == approx(ends)


def test_a_quantile_on_an_atom_leaves_the_mean_of_the_rest():
    x = np.append(np.zeros(20), np.random.default_rng(3).exponential(2, 20))
    fit = th.fit("hurdle(exponential)", x)
    tvar = fit.tvar(0.1, method="profile")
    assert tvar.value == approx(x[20:].mean())
    assert tuple(tvar.ci) == approx(1 / np.array(fit.ci(method="profile")["rate"])[::-1], rel=1e-4)
    assert fit.pdf(0).value == approx(0.5)
    assert fit.mean(given=[-1, 0]).value == approx([x.mean(), x[20:].mean()])


def test_past_a_fitted_end():
    fit = th.fit("uniform", [1, 2, 3, 5], fixed={"low": 0})
    most = fit.ci()["high"].high
    assert (fit.pdf(6).value, *fit.pdf(6).ci) == approx((0, 0, 1 / 6), rel=0.01)
    assert (fit.sf(6, given=3).value, *fit.sf(6, given=3).ci) == approx((0, 0, (most - 6) / (most - 3)), rel=1e-4)
    assert np.isnan(fit.hazard([1, 6]).value).tolist() == [False, True]
    with pytest.raises(th.InputError, match="given=6 has no answer"):
        fit.mean(given=6)
    serials = th.Family("serials", params={"n": "(1, inf)"}, support="1, 2, ..., n", pdf="1 / n")
    tanks = th.fit(serials, [3, 9, 4])
    assert tanks.mean(given=2).value == approx(6)
    assert tanks.variance().ci.high == approx((np.floor(tanks.ci()["n"].high) ** 2 - 1) / 12)


def test_scipys_families():
    fit = at(stats.nakagami, [1], nu=2, loc=0, scale=3)
    twin = stats.nakagami(2, 0, 3)
    assert fit.variance().value == approx(twin.var())
    assert fit.tvar(0.9).value == approx(twin.expect(lb=twin.ppf(0.9), conditional=True))


def test_formulas_that_call_the_distribution(lives):
    written = lives.derived("exp((5 / scale)^shape - (8 / scale)^shape)")
    for same in (
        lives.derived("sf(8) / sf(5)"),
        lives.sf(8, given=5),
        lives.derived("sf(8 + 0 * quantile(0.5)) / sf(5)"),
    ):
        assert_allclose([same.value, same.se, *same.ci], [written.value, written.se, *written.ci], rtol=1e-4)
    assert lives.derived("sqrt(variance()) / mean()").value == approx(lives.to_scipy().std() / lives.to_scipy().mean())
    assert tuple(lives.derived("sf(scale)").ci) == approx((np.exp(-1),) * 2)
    assert lives.derived("max(sf(9), 0.45)").ci.low == approx(0.45)
    for text, message in [("2 * quantile(2)", "between 0 and 1"), ("sf()", "takes 1 argument"), ("min()", "needs an")]:
        with pytest.raises(th.InputError, match=message):
            lives.derived(text)


def test_groups_and_predictions_agree_with_single_fits():
    rng = np.random.default_rng(4)
    data = {"x": rng.exponential(np.repeat([1, 3], 15)), "g": np.repeat(["a", "b"], 15)}
    groups = th.fit_groups("exponential", "x", by="g", data=data)
    rows = th.regress("exponential", "x ~ g", data).predict({"g": ["a", "b"]})
    means = data["x"].reshape(2, 15).mean(1)
    for result in (groups, rows):
        assert result.derived("limited_mean(3) - limited_mean(1)").value == approx(
            means * (np.exp(-1 / means) - np.exp(-3 / means))
        )
        assert result.derived("1 / rate").value == approx(means)
        assert result.mean(given=2).value == approx(2 + means)
        assert "quantile(0.5, given=2)" in repr(result.quantile(0.5, given=2))
    assert rows.mean(given=[1, 2]).to_frame()["given"].tolist() == [1, 2]
    assert groups.mean(given=[1, 2]).value == approx(means[:, None] + [1, 2])


def test_peaks_answer_only_above_their_threshold():
    x = np.random.default_rng(5).exponential(2, 400)
    fit = th.fit("exponential", x, threshold=3)
    excess, share = (x[x > 3] - 3).mean(), np.mean(x > 3)
    assert fit.mean(given=5).value == approx(5 + excess)
    assert fit.derived("limited_mean(inf) - limited_mean(3)").value == approx(share * excess)
    for refused in (fit.variance, lambda: fit.pdf(3), lambda: fit.sf(5, given=1), lambda: fit.derived("2 * sf(1)")):
        with pytest.raises(th.InputError, match="threshold"):
            refused()
    with pytest.raises(th.NoEstimateError, match="threshold"):
        fit.tvar(0.5)


def test_angles_have_no_moments_on_the_line():
    with pytest.raises(th.InputError, match="angles"):
        th.fit("von_mises", [0.1, 0.5, -0.3]).variance()
