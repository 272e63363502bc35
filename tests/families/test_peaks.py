"""Peaks over a threshold. The excesses' likelihood and the binomial's are apart, so SciPy and closed forms check it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from chunking import Large, tiny_limits  # noqa: F401
from numpy.testing import assert_allclose
from pytest import approx
from scipy import integrate, optimize, stats

import thetahat as th

GPD = "generalized_pareto"
X = np.random.default_rng(4).lognormal(2, 0.7, 4000)
OVER = {"threshold": 25, "per_year": 100}


@pytest.fixture(scope="module")
def fit():
    return th.fit(GPD, X, **OVER)


def loglik(scale, shape, share, x=X):
    excess = x[x > 25] - 25
    counts = len(excess) * np.log(share) + (len(x) - len(excess)) * np.log1p(-share)
    return counts + stats.genpareto.logpdf(excess, shape, scale=scale).sum()


def test_estimates_are_those_of_the_excesses_and_of_their_share(fit):
    shape, _, scale = stats.genpareto.fit(X[X > 25] - 25, floc=0)
    share = np.mean(X > 25)
    assert_allclose(list(fit.params.values()), [scale, shape, share], rtol=1e-3)
    assert fit.se["p_exceed"] == approx(np.sqrt(share * (1 - share) / len(X)))
    assert fit.loglik == approx(loglik(*fit.params.values()))
    assert fit.nobs == len(X)


def test_return_level_is_in_years_and_its_interval_lets_the_share_vary(fit):
    scale, shape, share = fit.params.values()
    level = fit.return_level(50, method="profile")
    assert level.value == approx(25 + scale / shape * ((5000 * share) ** shape - 1))
    for end in level.ci:

        def held(free, end=end):
            shape, share = free[0], np.exp(free[1])
            return -loglik((end - 25) * shape / ((5000 * share) ** shape - 1), shape, share)

        best = optimize.minimize(held, [shape, np.log(share)], method="Nelder-Mead")
        assert fit.loglik + best.fun == approx(1.920729, abs=1e-3)


@pytest.mark.parametrize("shift", [-25, -100, 1e6])
def test_threshold_may_lie_anywhere(fit, shift):
    moved = th.fit(GPD, X + shift, threshold=25 + shift)
    assert moved.params == approx(fit.params, rel=1e-6)
    assert np.subtract(tuple(moved.quantile(0.999).ci), shift) == approx(tuple(fit.quantile(0.999).ci), rel=1e-4)


def test_nothing_is_said_below_the_threshold(fit):
    for ask in (lambda: fit.sf(24), lambda: fit.cdf([30, 0]), fit.mean, fit.prediction_interval):
        with pytest.raises(th.InputError, match="nothing below its threshold of 25"):
            ask()
    for ask in (lambda: fit.quantile([0.999, 0.5]), lambda: fit.return_level(0.05)):
        with pytest.raises(th.NoEstimateError, match="not above the threshold"):
            ask()
    assert fit.sf(25).value == approx(np.mean(X > 25))
    barely = fit.quantile(1 - 0.97 * np.mean(X > 25))
    assert barely.ci.low == -np.inf
    assert 25 < barely.value < barely.ci.high


def test_a_group_has_no_level_below_the_threshold():
    x = np.r_[X[:2000], 0.5 * X[2000:]]
    levels = th.fit_groups("exponential", x, by=np.arange(4000) // 2000, threshold=25).quantile(0.98)
    assert levels.value[0] == approx(25 + np.mean(x[:2000][x[:2000] > 25] - 25) * np.log(np.mean(x[:2000] > 25) / 0.02))
    assert np.isnan([levels.value[1], levels.ci.low[1], levels.ci.high[1]]).all()


SERIES = [12, 15, 10, 14, 0, 0, 13, 13, 0, 0, 0, 11]


@pytest.mark.parametrize(
    ("run", "peaks"), [(None, [12, 15, 14, 13, 13, 11]), (1, [15, 14, 13, 11]), (2, [15, 13, 11]), (3, [15, 11])]
)
def test_declustering_keeps_the_peak_of_each_run(run, peaks):
    expected = {"rate": 1 / (np.mean(peaks) - 10), "p_exceed": len(peaks) / 12}
    assert th.fit("exponential", SERIES, threshold=10, decluster=run).params == approx(expected)
    # Each group is its own series, however the rows are shuffled together.
    groups = th.fit_groups("exponential", np.repeat(SERIES, 2), by=[0, 1] * 12, threshold=10, decluster=run)
    assert groups[0].params == approx(expected)
    assert groups[1].params == approx(expected)


def test_missing_rows_keep_runs_apart():
    fit = th.fit("exponential", [12, None, None, 14, 0, 0], threshold=10, decluster=2, missing="drop")
    assert fit.params == approx({"rate": 1 / 3, "p_exceed": 0.5})


def test_a_historical_period_is_a_weighted_row_below_its_level():
    """In 500 more rows nothing passed 60, and a bound below the threshold says only that a row is no peak."""
    x, hidden = np.r_[X, 60, 3], np.r_[np.zeros(len(X)), 1, 1]
    fit = th.fit(GPD, x, left_censored=hidden, weights=np.r_[np.ones(len(X)), 500, 1], threshold=25)
    scale, shape, share = fit.params.values()
    unseen = 500 * np.log1p(-share * stats.genpareto.sf(35, shape, scale=scale))
    assert fit.loglik == approx(loglik(scale, shape, share, np.r_[X, 3]) + unseen)
    assert f"at least {np.sum(X > 25)} values above 25" in " ".join(str(fit).split())


def test_trends_are_those_of_two_regressions():
    rows = pd.DataFrame({"x": X, "t": np.linspace(-1, 1, len(X)), "over": X > 25})
    fit = th.regress(GPD, "x ~ t", rows, formulas={"p_exceed": "~ t"}, **OVER)
    sizes = th.regress(GPD, "I(x - 25) ~ t", rows[rows.over])
    counts = th.regress("bernoulli", "over ~ t", rows)
    assert list(fit.params.values()) == approx([*sizes.params.values(), *counts.params.values()], abs=1e-6)
    scale, share = np.exp(sum(list(sizes.params.values())[:2])), counts.predict({"t": [1]}).mean().value[0]
    level = 25 + stats.genpareto.isf(1 / (1e4 * share), sizes.params["shape"], scale=scale)
    assert fit.predict({"t": [1]}).return_level(100).value == approx([level], rel=1e-5)
    assert "p_exceed" in str(fit.predict({"t": [1]}))


def test_few_peaks_in_a_long_series():
    x = np.zeros(300_000)
    x[::1000] = 25 + stats.genpareto.rvs(0.2, scale=3, size=300, random_state=1)
    shape, _, scale = stats.genpareto.fit(x[::1000] - 25, floc=0)
    assert list(th.fit(GPD, x, threshold=25).params.values()) == approx([scale, shape, 0.001], rel=1e-3)


def test_it_is_a_family_like_any_other(fit):
    assert fit.family is th.peaks(GPD, 25, per_year=100) is pickle.loads(pickle.dumps(fit.family))
    assert th.fit(fit.family.name, X).params == fit.params
    assert th.compare(X, families=[GPD, "exponential"], **OVER)[fit.family.name].aic == approx(fit.aic)
    assert "values above 25 in 40 years" in str(fit)


def test_it_is_saved_with_its_threshold_and_its_years(fit, tmp_path):
    loaded = th.load(fit.save(tmp_path / "peaks.json"))
    assert loaded.return_level(50).value == approx(fit.return_level(50).value)
    assert tuple(loaded.return_level(50).ci) == approx(tuple(fit.return_level(50, method="wald_link").ci))


@pytest.mark.usefixtures("tiny_limits")
@pytest.mark.parametrize("run", [None, 2])
def test_rows_that_are_not_in_memory(run):
    stored, held = (th.fit(GPD, "x", data=rows, threshold=8, decluster=run) for rows in (Large({"x": X}), {"x": X}))
    assert stored.params == approx(held.params, rel=1e-6)
    assert "threshold" in stored.plot_kinds


def test_short_record_runs_to_its_limit():
    fit = th.fit(GPD, [0, 0, 26, 27, 28], threshold=25)
    assert fit.status == "no_maximum"
    assert fit.loglik == approx(3 * np.log(0.6 / 3) + 2 * np.log(0.4))


def test_check_sees_a_wrong_tail_among_many_ordinary_rows():
    x = np.zeros(20_000)
    x[::100] = 25 + np.random.default_rng(2).pareto(1.5, 200)
    assert th.fit("exponential", x, threshold=25).check()["goodness_of_fit"].pvalue < 0.02


@pytest.mark.parametrize("family", [GPD, "lomax"])
def test_return_level_of_truncated_excesses_points_to_threshold(family):
    fit = th.fit(family, X[X > 25], truncated_below=25)
    assert ("threshold=" in str(fit)) == (family == GPD)
    for period in (100, 1e6)[: 1 + (family == GPD)]:
        with pytest.raises(th.InputError, match="threshold=25"):
            fit.return_level(period)


def test_truncated_maxima_keep_their_return_levels_above_the_cut():
    fit = th.fit("lognormal", X[X > 5], truncated_below=5)
    assert fit.return_level(100).value == approx(fit.quantile(0.99).value)
    with pytest.raises(th.InputError, match="threshold=5"):
        fit.return_level(1.1)


@pytest.mark.parametrize(
    ("family", "keywords", "message"),
    [
        (GPD, {"per_year": 365}, "needs threshold="),
        (GPD, {"threshold": "level"}, "threshold in peaks must be a number"),
        (GPD, {"threshold": np.inf}, "a finite number"),
        (GPD, {"threshold": 1, "per_year": 0}, "must be above 0"),
        (GPD, {"threshold": 1, "decluster": 0.5}, "whole number"),
        (GPD, {"threshold": 1, "decluster": 1, "weights": [1, 2, 1]}, "no weights"),
        (GPD, {"threshold": 1, "event": [0, 1, 1]}, "not known whether"),
        (GPD, {"threshold": 1, "truncated_below": 0.2}, "Leave truncated_below out"),
        ("gev", {"threshold": 1}, "amounts from 0 up"),
        ("poisson", {"threshold": 1}, "amounts from 0 up"),
        ("cure(peaks(gamma, threshold=1))", {}, "outside all else"),
    ],
)
def test_refusals(family, keywords, message):
    with pytest.raises(th.InputError, match=message):
        th.fit(family, [0.5, 2.0, 3.0], **keywords)


def test_a_list_of_peaks_over_so_many_years_is_the_whole_series(fit):
    listed = th.fit(GPD, X[X > 20], **OVER, years=40)
    assert (listed.nobs, listed.loglik) == (4000, approx(loglik(*listed.params.values())))
    assert_allclose(listed.return_level(100).ci, fit.return_level(100).ci, rtol=1e-5)
    assert th.compare(X[X > 20], **OVER, years=40, families=[GPD])[0].aic == approx(fit.aic)


def test_each_group_of_listed_peaks_has_all_the_years_and_they_are_daily():
    groups = th.fit_groups("exponential", [26, 29, 31, 27, 28], by=list("aaabb"), threshold=25, years=4)
    assert groups.params["p_exceed"] == approx([3 / 1461, 2 / 1461])
    assert groups.return_level(8).value == approx([25 + 11 / 3 * np.log(6), 25 + 2.5 * np.log(4)])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [({"years": 40}, "leaves no room"), ({"years": 0}, "above 0"), ({"years": 50, "decluster": 2}, "whole series")],
)
def test_refusals_of_years(keywords, message):
    with pytest.raises(th.InputError, match=message):
        th.fit(GPD, X, **OVER, **keywords)
    with pytest.raises(th.InputError, match="takes no years"):
        th.regress(GPD, "x ~ 1", {"x": X}, **OVER, years=50)


def test_a_layer_and_the_tail_mean_above_the_threshold(fit):
    scale, shape, share = fit.params.values()
    law = stats.genpareto(shape, 25, scale)
    assert fit.derived("limited_mean(60) - limited_mean(30)").value == approx(share * integrate.quad(law.sf, 30, 60)[0])
    assert fit.mean(given=30).value == approx(30 + (scale + shape * 5) / (1 - shape))


def test_a_list_of_peaks_does_not_pass_for_a_series():
    listed = th.fit(GPD, X[X > 25], **OVER)
    for ask in (lambda: listed.return_level(100), lambda: listed.derived("2 * return_level(100)")):
        with pytest.raises(th.InputError, match="years="):
            ask()


def test_a_threshold_below_where_the_list_begins_is_refused():
    with pytest.raises(th.InputError, match="list starts at 25"):
        th.fit(GPD, X[X > 25], threshold=15, years=40)
