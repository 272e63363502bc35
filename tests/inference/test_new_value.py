"""Prediction intervals, against those that are known exactly."""

import numpy as np
import pytest
from scipy import special, stats

import thetahat as th

LIVES = 10 * np.random.default_rng(9).weibull(1.5, 10)


def test_a_normal_has_students_limits():
    wanted = stats.t.interval(0.9, 9, LIVES.mean(), LIVES.std(ddof=1) * np.sqrt(1.1))
    fit = th.fit("normal", LIVES)
    assert tuple(fit.prediction_interval(0.9)) == pytest.approx(wanted)
    assert tuple(fit.prediction_interval(0.95, "upper")) == pytest.approx((-np.inf, wanted[1]))


def test_an_exponential_has_the_limits_of_f():
    wanted = LIVES.mean() * stats.f.ppf([0.025, 0.975], 2, 20)
    assert tuple(th.fit("exponential", LIVES).prediction_interval()) == pytest.approx(wanted, rel=1e-3)


def test_a_weibull_is_near_its_exact_conditional_limits():
    shapes = np.geomspace(0.05, 20, 4001)
    totals = (LIVES ** shapes[:, None]).sum(1)
    weights = special.softmax(9 * np.log(shapes) + shapes * np.log(LIVES).sum() - 10 * np.log(totals))
    beyond = [weights @ (1 + end**shapes / totals) ** -10 for end in th.fit("weibull", LIVES).prediction_interval(0.9)]
    assert beyond == pytest.approx([0.95, 0.05], abs=0.002)


def test_a_count_lies_between_the_limits_of_the_two_exact_bounds():
    """The bounds of a Poisson's rate are gamma laws, which make the new count negative binomial."""
    low, high = th.fit("poisson", [31, 24]).prediction_interval()
    assert (
        stats.nbinom.ppf(0.025, 55, 2 / 3) <= low <= stats.nbinom.ppf(0.025, 56, 2 / 3) < stats.poisson.ppf(0.025, 27.5)
    )
    assert stats.nbinom.ppf(0.975, 55, 2 / 3) <= high <= stats.nbinom.ppf(0.975, 56, 2 / 3)


def test_groups_and_regressions_give_the_same_and_no_estimate_gives_none():
    wanted = tuple(th.fit("gamma", LIVES).prediction_interval())
    low, high = th.fit_groups("gamma", [*LIVES, 3, 3], by=[0] * 10 + [1] * 2).prediction_interval()
    assert (low[0], high[0]) == pytest.approx(wanted, rel=1e-4) and np.isnan([low[1], high[1]]).all()
    regression = th.regress("gamma", "y ~ 1", {"y": LIVES})
    assert tuple(regression.prediction_interval()) == pytest.approx(wanted, rel=1e-4)
    with pytest.raises(th.NoEstimateError):
        th.fit("gamma", [3, 3]).prediction_interval()
