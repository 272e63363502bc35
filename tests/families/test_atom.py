"""A mass at 0 beside a density. The model is an exponential hurdle, whose answers have closed forms."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import optimize, stats

import thetahat as th
from thetahat.inference.information import population
from thetahat.likelihood import distribution

DECLARATION = {
    "params": {"rate": "(0, inf)", "p": "(0, 1)"},
    "support": "[0, inf)",
    "pdf": "where(x == 0, p, (1 - p) * rate * exp(-rate * x))",
    "atom": True,
    "regress": "rate",
}
INTEGRATED = th.Family("hurdle", **DECLARATION)
HURDLE = th.Family("hurdle", **DECLARATION, logsf="log(1 - p) - rate * x")
BOTH = pytest.mark.parametrize("family", [HURDLE, INTEGRATED], ids=["declared", "integrated"])
AMOUNTS = stats.expon.ppf((np.arange(28) + 0.5) / 28, scale=5)
X = np.append(np.zeros(12), AMOUNTS)


def loglik(rate, p):
    return 12 * np.log(p) + 28 * np.log((1 - p) * rate) - rate * AMOUNTS.sum()


@BOTH
def test_tails_count_the_atom_and_quantiles_stay_in_it(family):
    params, x = {"rate": 0.5, "p": 0.3}, np.array([-1, 0, 1e-9, 3.0])
    above = np.where(x < 0, 1, 0.7 * np.exp(-0.5 * x))
    assert np.exp(distribution.log_tail(family, x, params, True)) == pytest.approx(above, rel=1e-9)
    assert np.exp(distribution.log_tail(family, x, params, False)) == pytest.approx(1 - above, rel=1e-9)
    assert distribution.quantile(family, [0.01, 0.2999, 0.65], params) == pytest.approx([0, 0, 2 * np.log(2)])
    drawn = distribution.draw(family, np.random.default_rng(0), 4000, params)
    assert stats.binomtest(int((drawn == 0).sum()), 4000, 0.3).pvalue > 1e-3


@BOTH
def test_each_kind_of_row_takes_in_the_atom_or_leaves_it_out(family):
    rate, p = 0.4, 0.3
    within = (1 - p) * -np.expm1(-2 * rate)
    rows = {(0, 0): p, (-np.inf, 0): p, (-1, 0): p, (0, np.inf): 1 - p, (0, 2): within, (-1, 2): p + within}
    for (lower, upper), chance in rows.items():
        fit = th.fit(family, interval=([lower], [upper]), fixed={"rate": rate, "p": p})
        assert fit.loglik == pytest.approx(np.log(chance)), (lower, upper)
    for flag, chance in (("right_censored", 1 - p), ("left_censored", p)):
        fit = th.fit(family, [0.0], fixed={"rate": rate, "p": p}, **{flag: [True]})
        assert fit.loglik == pytest.approx(np.log(chance)), flag
    fit = th.fit(family, [2.0], truncated_below=0, fixed={"rate": rate, "p": p})
    assert fit.loglik == pytest.approx(stats.expon.logpdf(2, scale=1 / rate))


def test_a_zero_cannot_be_seen_above_zero():
    with pytest.raises(th.InputError, match="must lie above truncated_below"):
        th.fit(HURDLE, X, truncated_below=0)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_estimates(unit):
    fit = th.fit(HURDLE, X * unit)
    assert fit.params == pytest.approx({"rate": 1 / AMOUNTS.mean() / unit, "p": 0.3})
    assert fit.mean().value == pytest.approx(X.mean() * unit)
    assert fit.cdf(0).value == pytest.approx(0.3)
    assert fit.cdf(0).ci == pytest.approx(fit.ci()["p"], rel=1e-5)


@pytest.mark.parametrize("q", [0.05, 0.25, 0.35, 0.8])
def test_interval_of_a_quantile_may_reach_into_the_atom(q):
    def excess(x):
        """Of the profile over its cut-off, where the quantile is x."""
        most = -np.log1p(-q) / x
        best = optimize.minimize_scalar(
            lambda rate: -loglik(rate, 1 - (1 - q) * np.exp(rate * x)), bounds=(0, min(most, 9)), method="bounded"
        )
        return -best.fun - loglik(1 / AMOUNTS.mean(), 0.3) + stats.chi2.ppf(0.95, 1) / 2

    found = th.fit(HURDLE, X).quantile(q, method="profile")
    value = max(AMOUNTS.mean() * np.log(0.7 / (1 - q)), 0)
    low = optimize.brentq(excess, 1e-9, value) if value and excess(1e-9) < 0 else 0
    high = optimize.brentq(excess, value + 1e-9, 99) if excess(value + 1e-9) > 0 else 0
    assert (found.value, *found.ci) == pytest.approx((value, low, high), rel=1e-5)


def test_prediction_interval_starts_in_the_atom():
    low, high = th.fit(HURDLE, X).prediction_interval(0.9)
    # Given a positive value, its ratio to the mean of the others has an F distribution.
    assert (low, high) == pytest.approx((0, AMOUNTS.mean() * stats.f.isf(0.05 / 0.7, 2, 56)), rel=0.02)


def test_check_spreads_the_zeros_over_their_mass():
    checks = th.fit(HURDLE, np.random.default_rng(0).permutation(X)).check(rng=0)
    assert checks["goodness_of_fit"].pvalue > 0.5
    assert not checks.notes
    assert th.fit(HURDLE, np.where(X > 0, X + 30, 0)).check(rng=0)["goodness_of_fit"].pvalue < 0.01


def test_study_has_the_information_of_both_parts():
    with np.errstate(all="ignore"):
        errors = population(HURDLE, {"rate": np.float64(0.5), "p": np.float64(0.3)}, {}).errors
    assert errors == pytest.approx([0.5 / 0.7**0.5, 0.21**0.5], rel=1e-4)


def test_a_mass_at_zero_is_not_ranked_against_a_density_there():
    with pytest.raises(th.InputError, match=r"A probability there \(hurdle\) cannot be set against a density"):
        th.compare(X, families=[HURDLE, "exponential"])
    with pytest.raises(th.InputError, match="cannot be set against a density"):
        th.compare([th.fit(HURDLE, X), th.fit("normal", X)])
    assert len(th.compare(X, families=[HURDLE, "normal"], left_censored=X == 0)) == 2


def test_a_typed_atom_is_checked():
    with pytest.raises(th.InputError, match="integrates to"):
        th.Family("wrong", **DECLARATION | {"pdf": "where(x == 0, p, rate * exp(-rate * x))"})
    with pytest.raises(th.InputError, match=r"must be an interval that starts at \[0"):
        th.Family("wrong", **DECLARATION | {"support": "(0, inf)"})


def test_groups_and_regression_agree_with_each_group_alone():
    x, group = np.append(X, 3 * X), np.repeat(["a", "b"], 40)
    rates = np.array([1, 1 / 3]) / AMOUNTS.mean()
    fits = th.fit_groups(HURDLE, x, by=group)
    assert fits.params["rate"] == pytest.approx(rates)
    assert fits.quantile(0.35).ci[1] == pytest.approx(
        np.array([1, 3]) * th.fit(HURDLE, X).quantile(0.35).ci[1], rel=1e-5
    )
    predicted = th.regress(HURDLE, "x ~ group", {"x": x, "group": group}).predict({"group": ["a", "b"]})
    assert predicted.quantile(0.65).value == pytest.approx(np.log(2) / rates)
    assert predicted.quantile(0.1).ci[1] == pytest.approx([0, 0])


def test_the_density_plot_shows_the_mass_apart():
    ax = Figure().subplots()
    th.fit(HURDLE, X).plot("density", ax=ax)
    (side,) = ax.child_axes
    assert side.patches[0].get_height() == pytest.approx(0.3)
    assert side.lines[0].get_ydata() == pytest.approx([0.3])
    assert sum(bar.get_height() * bar.get_width() for bar in ax.patches) == pytest.approx(0.7)
