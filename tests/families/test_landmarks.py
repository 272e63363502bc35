"""Ends of the support and corners that a shape, or several parameters, move."""

import numpy as np
import pytest
from scipy import optimize, stats

import thetahat as th

U = np.random.default_rng(0).random(40)
STANDARD = {"loc": 0, "scale": 1}


def highest(loglik, start):
    options = {"xatol": 1e-9, "fatol": 1e-11}
    return optimize.minimize(lambda v: -loglik(*v), start, method="Nelder-Mead", options=options)


@pytest.mark.parametrize(
    ("distribution", "shapes", "ends"),
    [
        (stats.truncexpon, [3], {"b": max}),
        (stats.loguniform, [0.1, 5], {"a": min, "b": max}),
        (stats.truncnorm, [-1, 2], {"a": min, "b": max}),
        (stats.truncpareto, [2, 5], {"c": max}),
        (stats.truncweibull_min, [2.5, 0.3, 1.8], {"a": min, "b": max}),
    ],
)
def test_a_shape_that_is_an_end_rests_on_its_row(distribution, shapes, ends):
    x = distribution.ppf(U, *shapes)
    fit = th.fit(distribution, x, fixed=STANDARD)
    assert fit.status == "boundary"
    assert {name: fit.params[name] for name in ends} == {name: extreme(x) for name, extreme in ends.items()}
    assert {name for name, error in fit.se.items() if np.isnan(error)} == set(ends)


def test_a_truncated_normal_with_everything_free():
    x = stats.truncnorm.ppf(U, -1.5, 2, 50, 10)
    top = highest(lambda m, s: stats.truncnorm.logpdf(x, (x.min() - m) / s, (x.max() - m) / s, m, s).sum(), [50, 10])
    fit = th.fit(stats.truncnorm, x)
    assert fit.loglik == pytest.approx(-top.fun, abs=1e-8)
    assert [fit.params["loc"], fit.params["scale"]] == pytest.approx(top.x, rel=1e-5)
    assert fit.to_scipy().support() == pytest.approx((x.min(), x.max()))


@pytest.mark.parametrize(
    ("distribution", "shapes", "fixed"),
    [(stats.truncexpon, [2.5], {}), (stats.loguniform, [0.1, 3], {"loc": 5, "scale": 10}), (stats.pareto, [2], {})],
)
def test_rounding_leaves_no_row_outside_scipys_support(distribution, shapes, fixed):
    for seed in range(7):
        x = distribution.rvs(*shapes, 5, 10, size=80, random_state=seed).round(2)
        fit = th.fit(distribution, x, fixed=fixed)
        assert fit.to_scipy().logpdf(x).sum() == pytest.approx(fit.loglik)


TYPED = th.Family(
    "cut_exponential",
    params={"m": "(-inf, inf)", "s": "(0, inf)", "b": "(0, inf)"},
    support="[m, m + b * s]",
    pdf="exp(-(x - m) / s) / s / (1 - exp(-b))",
)


@pytest.mark.parametrize(("family", "start"), [(stats.truncexpon, "loc"), (TYPED, "m")])
def test_an_end_that_three_parameters_move(family, start):
    x = stats.truncexpon.ppf(U, 3, 5, 2)
    share = (x.mean() - x.min()) / np.ptp(x)
    fit = th.fit(family, x)
    assert fit.params["b"] == pytest.approx(optimize.brentq(lambda b: 1 / b - 1 / np.expm1(b) - share, 0.01, 50))
    assert fit.params[start] == x.min()
    assert np.isnan(fit.se[start])
    assert "_end" not in fit.reason + str(fit.explain())


def test_a_run_is_told_in_the_users_parameters():
    """A density that falls can come no nearer to a rising sample than by being level."""
    fit = th.fit(TYPED, np.sqrt(U))
    assert fit.loglik == pytest.approx(-len(U) * np.log(np.ptp(np.sqrt(U))), abs=1e-4)
    assert "as s runs to infinity and b runs to 0," in fit.reason


def test_a_run_that_ends_before_an_end_has_reached_its_row():
    fit = th.fit(stats.loguniform, np.sqrt(U), fixed={"scale": 1})
    assert "as a runs to infinity, b runs to infinity and loc runs to minus infinity," in fit.reason


def test_a_ridge_is_told_in_the_users_parameters():
    """Only a * scale and b * scale matter."""
    assert "cannot separate a, b and scale," in th.fit(stats.loguniform, np.exp(3 * U), fixed={"loc": 0}).reason


def test_a_triangles_mode_is_one_of_the_values():
    x = np.sort(stats.triang.ppf(U[:12], 0.4))
    heights = [stats.triang.logpdf(x, c).sum() for c in x]
    assert th.fit(stats.triang, x, fixed=STANDARD).params["c"] == x[np.argmax(heights)]


def test_a_right_triangle_has_its_end_on_a_row():
    x = np.random.default_rng(2).triangular(5, 9, 15, 30).round(2)
    top = highest(lambda scale: stats.triang.logpdf(x, 0, x.min(), scale).sum(), [12])
    fit = th.fit(stats.triang, x)
    assert (fit.params["c"], fit.params["loc"]) == (0, x.min())
    assert fit.loglik == pytest.approx(-top.fun, abs=1e-8)
    assert np.isnan(fit.se["loc"])


def test_a_trapezoids_corners_are_two_of_the_values():
    x = stats.trapezoid.ppf(U[:20], 0.25, 0.7)
    heights = stats.trapezoid.logpdf(x[:, None, None], x[:, None], x).sum(0)
    assert th.fit(stats.trapezoid, x, fixed=STANDARD).loglik == pytest.approx(np.nanmax(heights), abs=1e-8)


def test_ends_that_only_some_shapes_have():
    """Above 1, Tukey's lambda is most likely at its greatest, where an end, at 1 / lam, meets a row."""
    x = stats.tukeylambda.ppf(U[:15], 3)
    fit = th.fit(stats.tukeylambda, x, fixed=STANDARD)
    assert fit.params["lam"] == pytest.approx(1 / abs(x).max())
    assert fit.to_scipy().logpdf(x).sum() == pytest.approx(fit.loglik)  # SciPy's density is 0 on the end itself


def test_shapes_that_have_no_ends():
    x = stats.tukeylambda.ppf(U, -0.3)
    top = highest(lambda *values: stats.tukeylambda.logpdf(x, *values).sum(), [-0.3, 0.1, 1])
    assert th.fit(stats.tukeylambda, x).loglik == pytest.approx(-top.fun, abs=1e-7)
