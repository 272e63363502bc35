"""Profiles that once took thousands of steps. Each has its right end, within a count of passes over the rows."""

import numpy as np
import pytest
from scipy import optimize, stats

import thetahat as th
from thetahat.likelihood.fused import FusedLikelihood
from thetahat.likelihood.rowwise import RowwiseLikelihood

DROP = stats.chi2.ppf(0.95, 1) / 2


@pytest.fixture
def passes(monkeypatch):
    """A list that grows by one with each evaluation of a likelihood, at however many points."""
    seen = []
    for kind in (FusedLikelihood, RowwiseLikelihood):
        monkeypatch.setattr(kind, "__call__", lambda self, u, own=kind.__call__: seen.append(0) or own(self, u))
    return seen


def highest(loglik, start):
    with np.errstate(all="ignore"):
        options = {"xatol": 1e-9, "fatol": 1e-11}
        return -optimize.minimize(lambda v: -loglik(*v), start, method="Nelder-Mead", options=options).fun


@pytest.fixture(scope="module")
def lives():
    x = 5 + 10 * np.random.default_rng(2).weibull(2.5, 200)
    return x, th.fit(th.shifted("weibull"), x)


def test_an_estimated_threshold_needs_only_newtons_method(lives, passes):
    x, fit = lives
    ends = fit.ci(method="profile")["threshold"]
    assert len(passes) < 15
    for end in ends:
        top = highest(lambda c, scale: stats.weibull_min.logpdf(x, c, end, scale).sum(), [2.5, 10])  # noqa: B023
        assert fit.loglik - top == pytest.approx(DROP, abs=1e-5)


def test_a_tail_that_the_support_may_leave_behind_is_bounded_by_zero(lives, passes):
    _, fit = lives
    within = (fit.params["threshold"] + fit.ci(method="profile")["threshold"].high) / 2
    low, high = fit.cdf(within, method="profile").ci
    assert low == 0 < high
    assert len(passes) < 300


def test_a_profile_that_forks_is_searched_beyond_its_first_crossing():
    """A step toward a smaller scale loses the second component. The branch from the top ends at 10.3, but another, on
    which that component is the wider of the two, goes on."""
    edges = np.array([-np.inf, 0.852, 1.412, 2.945, 3.646, 6.204, 8.834, 11.356, 12.288, np.inf])
    counts = np.array([3, 3, 3, 2, 3, 3, 2, 3, 3])
    fit = th.fit(th.mixture("weibull", 2), interval=(edges[:-1], edges[1:]), weights=counts)

    def loglik(weight, shape_1, scale_1, shape_2):
        first, second = (-np.expm1(-((edges.clip(0) / s) ** c)) for c, s in ((shape_1, scale_1), (shape_2, 9.0)))
        return counts @ np.log(np.diff(weight * first + (1 - weight) * second)) if 0 < weight < 1 else -np.inf

    assert highest(loglik, [0.4, 1.3, 2.0, 2.0]) > fit.loglik - DROP
    assert fit.ci(method="profile")["scale_2"].low < 9


def test_coefficients_that_the_rows_say_nothing_of(passes):
    rng = np.random.default_rng(31)
    level = rng.integers(3, size=60)
    data = {"y": rng.poisson(4, 60) * (rng.random(60) > 0.3) * (level > 0), "level": level}
    fit = th.regress("zero_inflated_poisson", "y ~ C(level)", data, formulas={"p_zero": "~ C(level)"})
    passes.clear()
    assert all(tuple(ends) == (-np.inf, np.inf) for ends in fit.ci().values())
    assert len(passes) < 500


def test_a_finite_coefficient_beside_an_infinite_one(passes):
    """Two Poisson totals of equal exposure are binomial given their sum, with the log rate ratio as the log odds."""
    limit = th.regress("poisson", "y ~ site", {"site": list("aaabbbccc"), "y": [2, 4, 3, 7, 5, 6, 0, 0, 0]}).limit
    ends = np.array(tuple(limit.ci(method="profile")["rate:site[T.b]"]))
    drops = stats.binom.logpmf(18, 27, 2 / 3) - stats.binom.logpmf(18, 27, 1 / (1 + np.exp(-ends)))
    assert drops == pytest.approx([DROP, DROP], abs=1e-5)


def test_a_value_that_is_impossible_is_rejected_without_a_search_of_levels(passes):
    """With a log link, an intercept of 0 makes a failure at x = 0 impossible."""
    x = np.tile([-1.0, 0, 1], 20)
    fit = th.regress("bernoulli", "y ~ x", {"x": x, "y": np.arange(60) % 4 == 0}, link="log")
    passes.clear()
    assert fit.pvalues["p:Intercept"] < 1e-15
    assert len(passes) < 1500


def test_a_return_level_beside_the_threshold_has_the_upper_bound_of_its_tail():
    values = np.random.default_rng(4).exponential(size=400)
    fit = th.fit("generalized_pareto", values, threshold=4.0, fixed={"shape": 0})
    low, high = fit.quantile(1 - 0.8 * (values > 4).mean()).ci
    assert low == -np.inf
    assert fit.sf(high).ci.high == pytest.approx(0.8 * (values > 4).mean(), rel=1e-4)
