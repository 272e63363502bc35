"""Quantiles, tails, means and formulas, against SciPy's distributions and a constrained search of their likelihoods."""

from functools import cache

import numpy as np
import pytest
from reference import DISTRIBUTIONS
from scipy import optimize, stats

import thetahat as th
from thetahat.data.sample import Sample
from thetahat.estimation.estimate import estimate
from thetahat.families.registry import lookup
from thetahat.inference.confidence import Confidence
from thetahat.inference.study import question

DROP = stats.chi2.ppf(0.95, 1) / 2
SMOOTH = [name for name in DISTRIBUTIONS if name not in ("laplace", "pareto", "uniform", "von_mises")]


@cache
def case(name):
    """Two samples, what a fit is told, and the fit of the first."""
    example = lookup(name).about.example
    x = DISTRIBUTIONS[name](**example).rvs((2, 150), random_state=np.random.default_rng(3)).astype(float)
    known = {"trials": np.float64(example["trials"])} if "trials" in example else {}
    return x, known, th.fit(name, x[0], **known)


def fall_when(name, constraint):
    """How far SciPy's log-likelihood falls when its distribution is held to `constraint(distribution) == 0`."""
    x, known, fit = case(name)
    centre, root = np.array(list(fit.params.values())), np.linalg.cholesky(fit.cov)

    def law(z):
        return DISTRIBUTIONS[name](**dict(zip(fit.params, centre + root @ z)), **known)

    def fall(z):
        value = (law(z).logpmf if fit.family.discrete else law(z).logpdf)(x[0]).sum()
        return fit.loglik - value if np.isfinite(value) else 1e3

    held = {"type": "eq", "fun": lambda z: constraint(law(z))}
    with np.errstate(all="ignore"):
        return optimize.minimize(fall, 0 * centre, method="SLSQP", constraints=held, tol=1e-8).fun


@pytest.mark.parametrize("name", SMOOTH)
def test_values_and_profile_ends(name):
    x, known, fit = case(name)
    law, at = DISTRIBUTIONS[name](**fit.params, **known), np.quantile(x[0], 0.6, method="lower")
    tail = fit.sf(at, method="profile")
    assert tail.value == pytest.approx(law.sf(at), rel=1e-8)
    assert tuple(fit.cdf(at, method="profile").ci) == pytest.approx((1 - tail.ci.high, 1 - tail.ci.low), rel=1e-6)
    for end in tail.ci:
        assert fall_when(name, lambda law: law.sf(at) - end) == pytest.approx(DROP, abs=1e-3)  # noqa: B023
    if name != "cauchy":
        mean = fit.mean(method="profile")
        assert mean.value == pytest.approx(law.mean(), rel=1e-6) and mean.ci.low < mean.value < mean.ci.high
    quantile = fit.quantile(0.9, method="profile")
    if fit.family.discrete:
        assert law.cdf(quantile.value) >= 0.9 > law.cdf(quantile.value - 1)
        assert quantile.ci.low <= quantile.value <= quantile.ci.high
        return
    assert law.cdf(quantile.value) == pytest.approx(0.9, rel=1e-8)
    for end in quantile.ci:
        assert fall_when(name, lambda law: law.cdf(end) - 0.9) == pytest.approx(DROP, abs=1e-3)  # noqa: B023


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_a_batch_answers_as_single_fits_do(name):
    x, known, fit = case(name)
    at = np.quantile(x[0], 0.6, method="lower")
    asked = {"quantile(0.9)": fit.quantile(0.9), f"sf({at})": fit.sf(at)} if name != "von_mises" else {}
    asked |= {"mean()": fit.mean()} if name != "cauchy" else {}
    with np.errstate(all="ignore"):
        batch = estimate(fit.family, Sample(x[::-1].copy(), known=known))
        for text, single in asked.items():
            value, error, (low, high, method) = question(text, known)(batch, Confidence())
            expected = single.value, single.se, *single.ci
            assert (value[1], error[1], low[1], high[1]) == pytest.approx(expected, rel=1e-4, nan_ok=True)
            assert method[1] == single.ci.description


def test_arrays_keep_their_shape_and_one_side_is_half_of_two():
    fit = case("weibull")[2]
    q = np.array([[0.01, 0.1], [0.5, 0.99]])
    both, lower, upper = fit.quantile(q, 0.9), fit.quantile(q, side="lower"), fit.quantile(q, side="upper")
    assert both.value == pytest.approx(fit.to_scipy().ppf(q))
    assert lower.ci.low == pytest.approx(both.ci.low) and (lower.ci.high == np.inf).all()
    assert upper.ci.high == pytest.approx(both.ci.high) and (upper.ci.low == 0).all()
    assert tuple(fit.return_level(100, 0.9).ci) == pytest.approx((both.ci.low[1, 1], both.ci.high[1, 1]))
    assert fit.sf(both.ci.low[0, 1], 0.9).ci.low == pytest.approx(0.9)


def test_the_delta_method():
    x, _, fit = case("normal")
    z = stats.norm.ppf(0.9)
    assert fit.quantile(0.9).se == pytest.approx(x[0].std() * np.sqrt((1 + z * z / 2) / 150))
    assert fit.derived("sd^2").se == pytest.approx(x[0].var() * np.sqrt(2 / 150))


@pytest.mark.parametrize("side", ["both", "lower", "upper"])
def test_an_exact_interval_carries_over_to_a_monotone_quantity(side):
    x, _, fit = case("exponential")
    misses = {"both": [0.975, 0.025], "lower": [0.95, 0], "upper": [1, 0.05]}[side]
    with np.errstate(divide="ignore"):
        means = 2 * x[0].sum() / stats.chi2.ppf(misses, 300)
        expected = [(fit.mean, means), (lambda side: fit.sf(2, side=side), np.exp(-2 / means))]
    for ask, ends in expected:
        assert tuple(ask(side=side).ci) == pytest.approx(tuple(ends)) and ask(side=side).ci.method == "exact"


def test_a_quantity_that_turns_inside_the_interval():
    fit = th.fit("binomial", [7], trials=12)
    default, plain = (fit.derived("p * (1 - p)", method=method).ci for method in ("auto", "profile"))
    far = fit.ci(method="profile")["p"].high
    assert tuple(plain) == pytest.approx((far * (1 - far), 0.25), rel=1e-4)
    far = fit.ci(method="modified")["p"].high
    assert tuple(default) == pytest.approx((far * (1 - far), 0.25), rel=1e-4)


def test_edges():
    none = th.fit("binomial", [0], trials=20)
    top = 1 - 0.025 ** (1 / 20)
    odds, logarithm, inverse = (none.derived(text) for text in ("p / (1 - p)", "log(p)", "1 / p"))
    assert (odds.value, *odds.ci) == pytest.approx((0, 0, top / (1 - top))) and np.isnan(odds.se)
    assert (logarithm.value, *logarithm.ci) == pytest.approx((-np.inf, -np.inf, np.log(top)))
    assert (inverse.value, *inverse.ci) == pytest.approx((np.inf, 1 / top, np.inf))
    assert (none.cdf(0).value, *none.cdf(0).ci) == pytest.approx((1, 0.025, 1))
    assert tuple(none.derived("1 - p", method="profile").ci) == pytest.approx((np.exp(-DROP / 20), 1), rel=1e-5)


def test_tails_outside_the_support_are_certain():
    for name, x, expected in [("weibull", [-np.inf, -1, 0, np.inf], [1, 1, 1, 0]), ("binomial", [-1, 12], [1, 0])]:
        tail = case(name)[2].sf(x)
        assert list(tail.value) == list(tail.ci.low) == list(tail.ci.high) == expected
    assert case("poisson")[2].sf(2.7).value == case("poisson")[2].sf(2).value


def test_zero_failure_bound():
    fit = th.fit("weibull", [1500] * 10, event=False, fixed={"shape": 2})
    life = fit.quantile(0.1, level=0.9, side="lower")
    assert tuple(life.ci) == pytest.approx((1014.7, np.inf), abs=0.05) and life.ci.method == "exact"
    assert fit.sf(1500, level=0.9, side="lower").ci.low == pytest.approx(0.1**0.1)
    assert fit.mean(level=0.9, side="lower").ci.low == pytest.approx(1500 * np.sqrt(10 / np.log(10) * np.pi) / 2)
    for part in ("value", "se"):
        with pytest.raises(th.NoEstimateError):
            getattr(life, part)
    assert "at least 1,01" in repr(life)


def test_beyond_the_end_of_a_uniform():
    x = case("uniform")[0][0, :10]
    fit, least, most = th.fit("uniform", x), x.min(), x.max()
    reach = np.ptp(x) * np.expm1(DROP / 10)  # how far either end can go
    tail = fit.sf([most + reach / 2, most + 2 * reach, least - reach / 2], method="profile")
    share = reach / 2 / (np.ptp(x) + reach)
    assert list(tail.value) == [0, 0, 1]
    assert np.array(tail.ci) == pytest.approx(np.array([[0, 0, 1 - share], [share, 0, 1]]), abs=1e-5)
    assert tuple(fit.cdf(most + reach / 2, 0.975, "profile", "lower").ci) == pytest.approx((1 - share, 1), abs=1e-5)


def test_uniform_from_zero():
    x = case("uniform")[0][0, :10]
    fit = th.fit("uniform", x, fixed={"low": 0})
    assert tuple(fit.mean().ci) == pytest.approx((x.max() / 2, x.max() / 2 * 0.05**-0.1))
    assert tuple(fit.mean(method="profile").ci) == pytest.approx((x.max() / 2, x.max() / 2 * np.exp(DROP / 10)), 1e-5)
    assert fit.mean(side="upper").ci.high == pytest.approx(x.max() / 2 * 0.05**-0.1)
    assert tuple(fit.sf(1.1 * x.max()).ci) == pytest.approx((0, 1 - 1.1 * 0.05**0.1), abs=1e-6)


def test_beyond_the_end_of_a_gev():
    fit = th.fit("gev", stats.genextreme.rvs(0.35, size=40, random_state=2))
    beyond = fit.to_scipy().support()[1] + 0.1
    tail = fit.sf(beyond, method="profile")
    assert (tail.value, tail.ci.low) == (0, 0) and 0 < tail.ci.high < 0.1
    assert fit.quantile(1 - tail.ci.high, method="profile").ci.high == pytest.approx(beyond, rel=1e-4)


@pytest.mark.parametrize("name", ["laplace", "pareto"])
def test_quantile_over_a_corner_by_brute_force(name):
    x = case(name)[0][0, :25]
    fit, other = th.fit(name, x), np.geomspace(0.5, 12, 40_000)[:, None]
    for end in fit.quantile(0.8, method="profile").ci:
        if name == "laplace":
            loglik = stats.laplace.logpdf(x, end + other * np.log(0.4), other)
        else:
            loglik = stats.pareto.logpdf(x, other, scale=end * 0.2 ** (1 / other))
        assert fit.loglik - loglik.sum(1).max() == pytest.approx(DROP, abs=5e-3)


def test_quantiles_of_counts_follow_the_exact_interval():
    fit, q = th.fit("poisson", [31, 44, 38]), np.array([0.05, 0.5, 0.99])
    quantile = fit.quantile(q)
    assert np.array_equal(quantile.value, stats.poisson.ppf(q, 113 / 3)) and quantile.ci.method == "exact"
    assert np.array_equal(quantile.ci, stats.poisson.ppf(q, np.array(fit.ci()["rate"])[:, None]))
    assert tuple(fit.quantile(0.5, side="upper").ci) == (0, stats.poisson.median(fit.ci(side="upper")["rate"].high))
    assert tuple(th.fit("poisson", [0, 0]).quantile(0.9).ci) == (0, stats.poisson.ppf(0.9, -np.log(0.025) / 2))
    assert tuple(th.fit("binomial", [12], trials=12).quantile(0.1).ci) == (
        stats.binom.ppf(0.1, 12, 0.025 ** (1 / 12)),
        12,
    )


def test_a_count_too_large_to_bound():
    low, high = th.fit("zipf", [1, 1, 2, 500, 3, 90000, 20]).quantile(0.999999).ci
    assert 1e6 < low < np.inf and high == np.inf


def test_means_that_do_not_exist_or_may_not():
    with pytest.raises(th.NoEstimateError, match="no mean"):
        case("cauchy")[2].mean()
    heavy = stats.pareto.ppf((np.arange(15) + 0.5) / 15, 1)
    with pytest.raises(th.NoEstimateError, match="shape > 1"):
        th.fit("pareto", heavy**2).mean()
    for name, x in [("pareto", heavy**0.8), ("lomax", stats.lomax.ppf((np.arange(15) + 0.5) / 15, 1.2))]:
        fit = th.fit(name, x)
        assert fit.ci()["shape"].low < 1 < fit.params["shape"] and fit.mean().ci.high == np.inf
    fit = th.fit("gev", stats.genextreme.ppf((np.arange(15) + 0.5) / 15, -0.7))
    assert fit.params["shape"] < 1 < fit.ci()["shape"].high and fit.mean().ci.high == np.inf
    fit = th.fit("student_t", stats.t.ppf((np.arange(15) + 0.5) / 15, 1.2))
    assert fit.ci()["df"].low < 1 < fit.params["df"] and np.isfinite(fit.mean().ci).all()


def test_fixed_parameters_and_rows_that_differ():
    x = case("weibull")[0][0]
    fit = th.fit("weibull", x, fixed={"shape": 2})
    assert tuple(fit.derived("shape * scale").ci) == pytest.approx(2 * np.array(fit.ci()["scale"]), rel=1e-6)
    assert tuple(fit.derived("shape + 1").ci) == (3, 3)
    known = th.fit("weibull", x, fixed={"shape": 2, "scale": 3})
    assert tuple(known.sf(3).ci) == pytest.approx([np.exp(-1)] * 2)
    assert tuple(th.fit("poisson", [1], fixed={"rate": 3}).quantile(0.5).ci) == (3, 3)
    with pytest.raises(th.InputError, match="differs from row to row"):
        th.fit("binomial", [1, 2], trials=[3, 4]).mean()


@pytest.mark.parametrize(
    ("name", "argument"),
    [("quantile", 10), ("quantile", []), ("return_level", 1), ("sf", np.nan), ("cdf", "x"), ("derived", "shap")],
)
def test_bad_arguments(name, argument):
    with pytest.raises(th.InputError):
        getattr(case("weibull")[2], name)(argument)
