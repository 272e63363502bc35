"""Functions with slanted constraints, creases, ripples and thin valleys."""

import math

import numpy as np
import pytest
from scipy import optimize, stats

import thetahat as th

POSITIVE = "(0, inf)"


def log_binomial(seed, covariates):
    """The function, and its maximum under the constraint that no probability passes 1, by SciPy."""
    rng = np.random.default_rng(seed)
    columns = np.c_[np.ones(60), rng.integers(0, 6, (60, covariates))]
    y = rng.random(60) < np.exp(np.minimum(0, -1.3 + 0.3 * columns[:, 1:].mean(1)))

    def loglik(**b):
        risks = columns @ list(b.values())
        return np.log(-np.expm1(risks[~y])).sum() + risks[y].sum() if risks.max() <= 0 else -math.inf

    def loss(b):
        return -(np.log(-np.expm1(np.minimum(columns[~y] @ b, -1e-12))).sum() + (columns[y] @ b).sum())

    start = np.r_[-1.0, np.zeros(covariates)]
    wall = optimize.LinearConstraint(columns, ub=0)
    top = optimize.minimize(loss, start, method="SLSQP", constraints=wall, tol=1e-12)
    return loglik, {f"b{j}": value for j, value in enumerate(start)}, top, (columns @ top.x).max() > -1e-7


@pytest.mark.parametrize(("seed", "covariates"), [(0, 1), (1, 1), (2, 1), (0, 2), (1, 3)])
def test_a_maximum_on_a_slanted_constraint(seed, covariates):
    loglik, start, top, constrained = log_binomial(seed, covariates)
    fit = th.maximize(loglik, start)
    assert fit.status == ("boundary" if constrained else "interior")
    assert fit.loglik == pytest.approx(-top.fun, abs=1e-5)
    assert list(fit.params.values()) == pytest.approx(top.x, abs=1e-3)


def test_least_absolute_deviations():
    z, noise = np.random.default_rng(0).normal(size=(2, 25))
    y, sides = 1 + 2 * z + noise, np.c_[np.eye(25), -np.eye(25)]
    top = optimize.linprog(
        [0, 0, *[1] * 50], A_eq=np.c_[z**0, z, sides], b_eq=y, bounds=[(None, None)] * 2 + [(0, None)] * 50
    )
    fit = th.maximize(lambda a, b: -abs(y - a - b * z), {"a": 0, "b": 0})
    assert list(fit.params.values()) == pytest.approx(top.x[:2], abs=1e-7)


@pytest.mark.parametrize("frequency", [3e3, 1e5, 1e9])
def test_the_curvature_of_a_ripple_is_no_standard_error(frequency):
    y = np.random.default_rng(2).normal(3, 1, 100)
    fit = th.maximize(lambda m: -((y - m) ** 2).sum() / 2 + 1e-3 * math.sin(frequency * m), {"m": 2})
    if fit.has_estimate:
        assert fit.params["m"] == pytest.approx(y.mean(), abs=0.02)
        assert not abs(fit.se["m"] - 0.1) > 0.01


def test_coefficients_that_are_all_but_dependent():
    """A parabola in the year, whose estimates are correlated to within 1e-10 of 1."""
    year = np.arange(1990.0, 2021)
    y = np.random.default_rng(0).normal(size=31) + 0.01 * (year - 2000) ** 2
    fit = th.maximize(lambda a, b, c: -((y - a - b * year - c * year**2) ** 2) / 2, {"a": 0, "b": 0, "c": 0})
    centred, cov = np.polyfit(year - 2005, y, 2, cov="unscaled")
    assert (fit.params["c"], fit.se["c"]) == pytest.approx((centred[0], cov[0, 0] ** 0.5), rel=1e-3)


@pytest.mark.parametrize("seed", [10, 17, 20])
def test_intervals_follow_a_slanted_constraint(seed):
    """At each end of the slope's interval, the best intercept that is allowed gives the cut-off."""
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 11, 60) * 1.0
    y = rng.random(60) < np.exp(-1.5 + 0.15 * x)

    def loglik(a, b):
        return np.where(y, a + b * x, np.log1p(-np.exp(a + b * x))).sum() if a + 10 * b <= 0 else -np.inf

    fit = th.maximize(loglik, {"a": -1, "b": 0})
    for b in fit.ci(method="profile")["b"]:
        best = optimize.minimize_scalar(lambda a, b=b: -loglik(a, b), bounds=(-9, -10 * b), options={"xatol": 1e-12})
        assert 2 * (fit.loglik + best.fun) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-4)
