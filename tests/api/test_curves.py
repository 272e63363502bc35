"""Nonlinear formulas, against NIST's certified values and SciPy's optimizers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import thetahat as th

# From NIST's Statistical Reference Datasets: the model, x, y, both starts and the certified estimates.
NIST = {
    "BoxBOD": (
        "b1 * (1 - exp(-b2 * x))",
        [1, 2, 3, 5, 7, 10],
        [109, 149, 149, 191, 213, 224],
        [[1, 1], [100, 0.75]],
        [213.80940889, 0.54723748542],
    ),
    "MGH09": (
        "b1 * (x^2 + x * b2) / (x^2 + x * b3 + b4)",
        [4, 2, 1, 0.5, 0.25, 0.167, 0.125, 0.1, 0.0833, 0.0714, 0.0625],
        [0.1957, 0.1947, 0.1735, 0.16, 0.0844, 0.0627, 0.0456, 0.0342, 0.0323, 0.0235, 0.0246],
        [[25, 39, 41.5, 39], [0.25, 0.39, 0.415, 0.39]],
        [0.19280693458, 0.19128232873, 0.12305650693, 0.13606233068],
    ),
    "MGH10": (
        "b1 * exp(b2 / (x + b3))",
        range(50, 130, 5),
        [34780, 28610, 23650, 19630, 16370, 13720, 11540, 9744, 8261, 7030, 6005, 5147, 4427, 3820, 3307, 2872],
        [[2, 400000, 25000], [0.02, 4000, 250]],
        [0.005609636471, 6181.3463463, 345.22363462],
    ),
}
LOGISTIC, START = "y ~ low + (high - low) / (1 + (half / dose)^slope)", {"low": 0, "high": 2, "half": 3, "slope": 1}


def logistic(dose, low, high, half, slope):
    return low + (high - low) * dose**slope / (dose**slope + half**slope)


def assay(rows, blanks=0):
    rng = np.random.default_rng(rows)
    dose = np.append(np.zeros(blanks), np.exp(rng.uniform(-3, 5, rows - blanks)))
    return {"dose": dose, "y": logistic(dose, 0.2, 2.4, 4.5, 1.3) + rng.normal(0, 0.1, rows)}


def top(loglik, near):
    return optimize.minimize(lambda p: -loglik(*p), near, method="Nelder-Mead", tol=1e-11, options={"maxfev": 5000})


@pytest.mark.parametrize("which", [0, 1])
@pytest.mark.parametrize("name", NIST)
def test_certified_estimates(name, which):
    model, x, y, starts, certified = NIST[name]
    start = {f"b{j}": value for j, value in enumerate(starts[which], 1)}
    fit = th.regress("normal", f"y ~ {model}", {"x": list(x), "y": y}, start=start)
    assert_allclose([fit.params[name] for name in start], certified, rtol=1e-7)


@pytest.mark.parametrize(("rows", "blanks"), [(40, 0), (40, 4), (20_000, 0), (20_000, 1)])
def test_a_dose_response_curve_with_and_without_doses_of_zero(rows, blanks):
    data = assay(rows, blanks)
    found, _ = optimize.curve_fit(logistic, data["dose"], data["y"], list(START.values()), ftol=1e-15, xtol=1e-15)
    fit = th.regress("normal", LOGISTIC, data, start=START)
    assert_allclose([fit.params[name] for name in START], found, rtol=1e-5)
    at_zero = fit.predict({"dose": [0]}).mean()
    assert_allclose([at_zero.value[0], at_zero.se[0]], [found[0], fit.se["low"]], rtol=1e-5)


def test_the_maximum_may_lie_beyond_infinity():
    """From the start both coefficients run up, and the curve tends to a line. These rows bend the other way."""
    x, y = np.arange(1.0, 7), np.array([1, 2.05, 2.9, 4.2, 5.3, 6.6])
    (a, b), _ = optimize.curve_fit(lambda x, a, b: a * x / (1 + b * x), x, y, [1, 0], ftol=1e-15, xtol=1e-15)
    fit = th.regress("normal", "y ~ top * x / (half + x)", {"x": x, "y": y}, start={"top": 20, "half": 10})
    assert_allclose([fit.params["top"], fit.params["half"]], [a / b, 1 / b], rtol=1e-5)


def test_rows_that_lie_on_a_curve_to_thirteen_digits_are_no_exact_fit():
    """NIST's Lanczos1 is these values, rounded. Its residuals are some hundred times the spacing of the numbers."""
    x, formula = np.arange(24) / 20, "y ~ a * exp(-i * x) + b * exp(-j * x) + c * exp(-k * x)"
    exact = 0.0951 * np.exp(-x) + 0.8607 * np.exp(-3 * x) + 1.5576 * np.exp(-5 * x)
    start = {"a": 0.5, "i": 0.7, "b": 3.6, "j": 4.2, "c": 4, "k": 6.3}
    fit = th.regress("normal", formula, {"x": x, "y": [float(f"{y:.12e}") for y in exact]}, start=start)
    assert 24 * fit.params["sd"] ** 2 == pytest.approx(1.4307867721e-25, rel=0.01, abs=0)
    assert th.regress("normal", formula, {"x": x, "y": exact}, start=start).status == "no_maximum"


def test_verdicts():
    rows = {"x": [1, 2, 3, 4, 5, 6], "y": [5.1, 4.9, 5.2, 4.8, 5.1, 4.9], "step": [0.1, 0, -0.1, 1.1, 0.9, 1]}
    assert th.regress("normal", "y ~ a * b * x", rows, start={"a": 1, "b": 2}).status == "not_identified"
    rows["step"] = [-0.1, 0, -0.1, 1.1, 1.2, 1]
    assert th.regress("normal", "step ~ expit(k * (x - 3.5))", rows, start={"k": 1}).status == "no_maximum"


def test_censored_lives_with_a_linear_formula_for_another_parameter():
    rng = np.random.default_rng(3)
    stress = rng.uniform(2, 9, 80)
    life = 900 * (stress - 1) ** -1.5 * rng.weibull(2, 80)
    t, failed = np.minimum(life, 200), life < 200

    def loglik(c, limit, s0, s1):
        each = stats.weibull_min(np.exp(s0 + s1 * stress), scale=c * (stress - limit) ** -1.5)
        return np.where(failed, each.logpdf(t), each.logsf(t)).sum()

    fit = th.regress(
        "weibull",
        "t ~ c * (stress - limit)^-n",
        {"t": t, "stress": stress, "failed": failed},
        event="failed",
        start={"c": 500, "limit": 0},
        fixed={"n": 1.5},
        formulas={"shape": "~ stress"},
    )
    found = top(loglik, [900, 1, 0.7, 0])
    assert fit.loglik == pytest.approx(-found.fun, abs=1e-7)
    assert [fit.params[name] for name in ("c", "limit", "n")] == pytest.approx([*found.x[:2], 1.5], rel=1e-4)
    with pytest.raises(th.InputError, match="no value in its range"):
        fit.predict({"stress": [0.1]})


def test_no_natural_mortality_is_on_the_edge():
    rows = {"dose": np.array([0, 1, 2, 4, 8]), "dead": np.array([0, 3, 9, 16, 19])}
    formula = "dead ~ natural + (1 - natural) * (1 - exp(-k * dose))"
    fit = th.regress("binomial", formula, rows, trials=20, start={"natural": 0.1, "k": 1})
    found = top(lambda k: stats.binom.logpmf(rows["dead"], 20, -np.expm1(-k * rows["dose"])).sum(), [0.3])
    assert fit.status == "boundary"
    assert [fit.params["natural"], fit.params["k"]] == pytest.approx([0, found.x[0]], abs=1e-6)
    assert fit.ci()["natural"].low == 0


def test_one_curve_lies_within_another():
    data = assay(40)
    free, held = (th.regress("normal", LOGISTIC, data, start=START, fixed=each) for each in ({}, {"slope": 1}))
    test = th.lr_test(held, free)
    assert (test.df, test.statistic) == (1, pytest.approx(2 * (free.loglik - held.loglik)))
    with pytest.raises(th.InputError, match="not nested"):
        th.lr_test(th.regress("normal", "y ~ a * sin(dose)", data, start={"a": 1}), free)


@pytest.mark.parametrize(
    ("family", "formula", "start", "message"),
    [
        ("normal", "y ~ a * dose + b", {"a": 1}, "'b' is no column"),
        ("normal", "y ~ a * log(b - dose)", {"a": 1, "b": 1}, "At the start"),
        ("normal", "y ~ sd * dose", {"sd": 1}, "also a parameter of normal"),
        ("normal", "y ~ a * __import__('os')", {"a": 1}, "Unexpected"),
        ("normal", "y ~ a * dose", {"a": 1, "c": 2}, "start names 'c'"),
    ],
)
def test_refusals(family, formula, start, message):
    with pytest.raises(th.InputError, match=message):
        th.regress(family, formula, assay(40), start=start)
