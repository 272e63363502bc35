"""Forecasts of the events among the rows that have had none."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

import thetahat as th


@pytest.fixture(scope="module")
def fleet():
    rng = np.random.default_rng(1)
    load, entry = rng.normal(size=60), rng.uniform(0, 0.3, 60)
    life = np.sqrt(entry**2 + rng.exponential(np.exp(load)))
    age = entry + rng.uniform(0, 1, 60)
    rows = {"age": np.minimum(life, age), "failed": life <= age, "load": load, "entry": entry}
    return pd.DataFrame(rows | {"units": rng.integers(1, 4, 60), "site": np.tile(["a", "b"], 30)})


def assert_same(found, expected, rtol=1e-4):
    assert_allclose([found.value, found.se, *found.ci], [expected.value, expected.se, *expected.ci], rtol=rtol)


def test_it_is_the_sum_of_the_survivors_chances():
    fit = th.fit("weibull", [3, 5, 8, 9, 6, 10], event=[1, 1, 1, 1, 0, 0], weights=[1, 1, 1, 1, 20, 30])
    chance = "(1 - exp(({0} / scale)^shape - (({0} + 4) / scale)^shape))".format
    forecast = fit.forecast(4, method="profile")
    assert_same(forecast, fit.derived(f"20 * {chance(6)} + 30 * {chance(10)}", method="profile"))
    assert forecast.at_risk == 50
    assert "count, of 50 at risk" in repr(forecast)
    assert fit.forecast([1, 4]).to_frame()[["count_low", "count_high"]].iloc[1].tolist() == list(
        fit.forecast(4).prediction
    )


def test_each_survivor_has_its_own_covariates_and_weight(fleet):
    fit = th.regress("weibull", "age ~ load", fleet, event="failed", weights="units", truncated_below="entry")
    alive = fleet[~fleet.failed]

    def expected(params):
        law = stats.weibull_min(
            params["shape"], scale=np.exp(params["scale:Intercept"] + params["scale:load"] * alive.load)
        )
        return alive.units @ (1 - law.sf(alive.age + 0.3) / law.sf(alive.age))

    forecast, params = fit.forecast(0.3), dict(fit.params)
    slopes = np.array([expected(params | {name: params[name] + 1e-6}) - expected(params) for name in fit.se]) / 1e-6
    assert forecast.value == approx(expected(params))
    assert forecast.se == approx(np.sqrt(slopes @ fit.cov @ slopes), rel=1e-4)
    assert forecast.prediction.low < forecast.ci.low < forecast.ci.high < forecast.prediction.high


def test_a_regression_and_groups_agree_with_a_plain_fit(fleet):
    keywords = {"event": "failed", "weights": "units"}
    groups = th.fit_groups("weibull", "age", by="site", data=fleet, **keywords).forecast([0.2, 0.5])
    rows = fleet[fleet.site == "b"]
    plain = th.fit("weibull", "age", data=rows, **keywords).forecast([0.2, 0.5])
    assert_same(th.regress("weibull", "age ~ 1", rows, **keywords).forecast([0.2, 0.5]), plain)
    assert_allclose([groups.value[1], *np.array(groups.ci)[:, 1]], [plain.value, *plain.ci], rtol=1e-4)
    assert np.array(groups.prediction)[:, 1].tolist() == np.array(plain.prediction).tolist()
    assert groups.at_risk[1] == plain.at_risk


def test_units_that_have_only_just_entered_are_at_risk():
    fit = th.fit("exponential", [1, 2, 0, 3], event=[1, 1, 0, 0], truncated_below=[0, 0, 0, 3], weights=[1, 1, 40, 60])
    assert fit.forecast(1).value == approx(100 * -np.expm1(-2 / 3))


@pytest.mark.parametrize(("ages", "units"), [([2], [100]), ([0.1, 3], [400, 30]), ([0.01, 9], [2000, 5])])
def test_with_known_parameters_the_count_is_a_sum_of_binomials(ages, units):
    fit = th.fit("weibull", ages, event=False, weights=units, fixed={"shape": 3, "scale": 3})
    law, masses = stats.weibull_min(3, scale=3), [1.0]
    for age, count in zip(ages, units):
        masses = np.convolve(masses, stats.binom.pmf(np.arange(count + 1), count, 1 - law.sf(age + 0.5) / law.sf(age)))
    assert list(fit.forecast(0.5, 0.9).prediction) == np.searchsorted(masses.cumsum(), [0.05, 0.95]).tolist()


def test_an_exponential_test_has_the_limits_of_its_exact_predictive_distribution():
    # Stopped at the 8th failure, the rate is gamma(8) over the total time; rare events to come are negative binomial.
    times, units = np.arange(1.0, 9), 1e7
    fit = th.fit("exponential", [*times, 8], event=[1] * 8 + [0], weights=[1] * 8 + [units])
    count = stats.nbinom(8, 1 / (1 + units * 400 / (times.sum() + 8 * units)))
    assert tuple(fit.forecast(400, 0.9).prediction) == approx(count.ppf([0.05, 0.95]), rel=0.01)
    assert tuple(fit.forecast(400, 0.9, side="upper").prediction) == approx((0, count.ppf(0.9)), rel=0.01)


def test_with_no_failure_there_are_bounds():
    forecast = th.fit("exponential", [100] * 10, event=False).forecast(50, side="upper")
    assert forecast.ci.high == approx(10 * (1 - 0.05 ** (50 / 1000)))
    assert forecast.prediction.low == 0 < forecast.prediction.high < 10


def test_a_group_with_no_survivor_has_none_to_come():
    groups = th.fit_groups("exponential", [1, 2, 3, 4], by=list("aabb"), event=[1, 1, 1, 0]).forecast(1)
    assert groups.value == approx([0, -np.expm1(-1 / 7)])
    assert groups.prediction.high.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("keywords", "horizon", "message"),
    [
        ({}, 1, "these data have none"),
        ({"event": [1, 1, 0]}, 0, "above 0"),
        ({"event": [1, 1, 0]}, "soon", "must be a number"),
        ({"event": [1, 1, 0], "truncated_above": 30}, 1, "truncated_above"),
    ],
)
def test_refusals(keywords, horizon, message):
    with pytest.raises(th.InputError, match=message):
        th.fit("exponential", [1, 2, 3], **keywords).forecast(horizon)


def test_other_units_are_forecast_as_the_fitted_ones_are(fleet):
    alive = fleet[~fleet.failed]
    plain = th.fit("weibull", "age", data=fleet, event="failed", weights="units")
    model = th.regress("weibull", "age ~ load + site", fleet, event="failed", weights="units")
    for fit, keywords in (
        (plain, {"age": alive.age, "units": alive.units}),
        (model, {"new_data": alive, "age": "age", "units": "units"}),
    ):
        other, own = fit.forecast(0.3, **keywords), fit.forecast(0.3)
        assert_same(other, own)
        assert (other.prediction, other.at_risk) == (own.prediction, own.at_risk)


def test_new_units_at_one_condition_from_a_saved_fit(fleet, tmp_path):
    fit = th.regress("weibull", "age ~ load", fleet, event="failed")
    shape, intercept, slope = (fit.params[name] for name in ("shape", "scale:Intercept", "scale:load"))
    law = stats.weibull_min(shape, scale=np.exp(intercept + slope))
    for each in (fit, th.load(fit.save(tmp_path / "fit.json"))):
        forecast = each.forecast(0.2, new_data={"load": 1}, age=[0, 0.5], units=[300, 20])
        assert forecast.value == approx(300 * law.cdf(0.2) + 20 * (1 - law.sf(0.7) / law.sf(0.5)))
        assert forecast.prediction.low < forecast.ci.low < forecast.ci.high < forecast.prediction.high


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"new_data": {"load": 1}}, "needs their age"),
        ({"age": 0}, "need their covariates"),
        ({"new_data": {"load": [1, 2]}, "age": [0, 1, 2]}, "same number of rows"),
        ({"new_data": {"load": [1, 2], "t": [1, None]}, "age": "t"}, "must be finite; found a blank in row 2"),
        ({"new_data": {"load": 1}, "age": 0, "units": -1}, "not negative"),
        ({"new_data": {"load": 1}, "age": 0, "units": 0}, "no units"),
        ({"new_data": pd.DataFrame({"load": [1, 2]}), "age": pd.Series([0, 1], [1, 0])}, "different places"),
    ],
)
def test_refusals_of_other_units(fleet, keywords, message):
    with pytest.raises(th.InputError, match=message):
        th.regress("weibull", "age ~ load", fleet, event="failed").forecast(1, **keywords)
