"""Formulas whose divisor may be 0. Fieller's set for a ratio is where a linear hypothesis is not rejected."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import thetahat as th

X = np.array([0.5, -1, 2, 1.2, -0.3, 0.9])  # whose mean has a p-value of 0.27
WHOLE_LINE = (-np.inf, np.inf)


@pytest.mark.parametrize("formula", ["1 / mean", "sd / mean", "quantile(0.9) / quantile(0.5)"])
def test_both_signs_are_plausible(formula):
    fit = th.fit("normal", X)
    assert tuple(fit.derived(formula).ci) == WHOLE_LINE
    assert fit.derived(formula, side="lower").ci.low == -np.inf
    assert 0 < fit.derived(formula, level=0.5).ci.low < fit.derived(formula, level=0.5).ci.high < np.inf


def test_only_groups_with_a_doubtful_divisor_lose_their_bounds():
    groups = th.fit_groups("normal", [*X, *X + 5], by=[0] * 6 + [1] * 6)
    low, high = stats.ttest_1samp(X + 5, 0).confidence_interval()
    assert approx(np.array([WHOLE_LINE, [1 / high, 1 / low]])) == np.array(groups.derived("1 / mean").ci).T


def test_a_pole_inside_a_function_and_one_that_is_squared():
    fit, high = th.fit("normal", X), stats.ttest_1samp(X, 0).confidence_interval().high
    assert tuple(fit.derived("exp(1 / mean)").ci) == (0, np.inf)
    assert tuple(fit.derived("1 / mean^2").ci) == approx((high**-2, np.inf), rel=0.02)


@pytest.mark.parametrize("value", [-20, -0.1, 0.1, 3])
def test_a_value_on_either_side_has_students_pvalue(value):
    assert th.fit("normal", X).test(f"1 / mean = {value}").pvalue == approx(
        stats.ttest_1samp(X, 1 / value).pvalue, 0.05
    )
