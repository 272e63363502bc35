"""Typed densities: what is refused, and that what is accepted is fitted right."""

import math
import pickle
import re

import numpy as np
import pytest
from click.testing import CliRunner
from densities import DENSITIES, LINE, POSITIVE, UNIT
from scipy import stats

import thetahat as th
from thetahat.cli import main

RATE = {"params": {"r": POSITIVE}, "support": POSITIVE, "pdf": "r * exp(-r * x)"}


def drawn(name, size=60):
    return DENSITIES[name].family, DENSITIES[name].draw(np.random.default_rng(3), size)


@pytest.mark.parametrize("name", DENSITIES)
def test_no_simplex_search_beats_the_fit(name):
    density, (family, x) = DENSITIES[name], drawn(name)
    fit = th.fit(family, x)
    assert fit.loglik == pytest.approx(density.loglik(x, fit.params), abs=1e-7)
    if "N" in fit.params:
        assert fit.params["N"] == max(range(1, 100), key=lambda n: density.loglik(x, {"N": n}))
    else:
        assert fit.loglik > density.best(lambda params: density.loglik(x, params), fit.params) - 1e-7


@pytest.mark.parametrize(
    "name", ["weibull by rate", "nakagami", "secant", "two rates", "to its double", "to its inverse", "shifted"]
)
@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_units_change_nothing(name, unit):
    family, x = drawn(name)
    plain, scaled = th.fit(family, x), th.fit(family, x * unit)
    assert scaled.status == plain.status
    assert scaled.loglik + len(x) * math.log(unit) == pytest.approx(plain.loglik, abs=1e-6)


@pytest.mark.parametrize("name", ["lindley", "cauchy location", "frechet", "up to", "labels", "double exponential"])
def test_groups_equal_single_fits(name):
    family, x = drawn(name, 120)
    by = np.arange(120) % 3
    groups = th.fit_groups(family, x * (1 + by), by=by)
    for key in range(3):
        assert groups[key].params == pytest.approx(th.fit(family, x[by == key] * (1 + key)).params, rel=1e-7)


def test_integrated_tails_equal_declared_ones():
    family, x = drawn("weibull by rate")
    x = x[x > 0.5]
    observed = {"right_censored": x > 2, "truncated_below": 0.5}
    typed, built_in = (th.fit(each, np.minimum(x, 2), **observed) for each in (family, "weibull"))
    assert typed.loglik == pytest.approx(built_in.loglik, abs=1e-8)
    assert typed.se["k"] == pytest.approx(built_in.se["shape"], rel=1e-6)
    assert typed.quantile(0.1, method="wald").value == pytest.approx(built_in.quantile(0.1).value, rel=1e-7)


def test_an_integral_across_a_moving_corner_has_its_curvature():
    from thetahat.symbolic.algebra import symbol
    from thetahat.symbolic.codegen import jet_function

    family = DENSITIES["double exponential"].family
    tail = jet_function(family.expressions.log_tail(family.symbols, symbol("x"), upper=True), ["x", "t"])
    with np.errstate(all="ignore"):
        found = tail(np.float64(1), np.float64(2), wrt=(1,))
    below = math.exp(-1) / 2
    assert found == pytest.approx((math.log1p(-below), below / (1 - below), -below / (1 - below) ** 2), rel=1e-8)


def test_censored_labels():
    fit = th.fit(DENSITIES["labels"].family, [3, 7, 10, 10, 10], right_censored=[0, 0, 1, 1, 1])
    assert fit.params["N"] == max(range(11, 99), key=lambda n: (n - 10) ** 3 / n**5)


def test_a_flat_top_gives_its_middle_and_its_ends():
    box = th.Family("box", params={"t": LINE}, support="(t - 1/2, t + 1/2)", pdf="1")
    fit = th.fit(box, [2.8, 3.0, 3.4])
    assert (fit.status, fit.params["t"]) == ("interior", pytest.approx(3.1))
    assert "flat" in fit.reason
    assert tuple(fit.ci(method="profile")["t"]) == pytest.approx((2.9, 3.3))
    with pytest.raises(th.InputError, match="No value of t"):
        th.fit(box, [1, 3])


def test_a_flat_top_is_centred_in_the_parameter():
    assert th.fit(DENSITIES["log laplace"].family, [1, 2, 8, 30]).params["m"] == pytest.approx(math.log(4))


def test_ends_that_two_parameters_move():
    box = th.Family("box", params={"m": LINE, "h": POSITIVE}, support="[m - h, m + h]", pdf="1 / (2 * h)")
    fit = pickle.loads(pickle.dumps(th.fit(box, [1.0, 2.5, 4.0, 7.0])))
    assert (fit.status, fit.params) == ("boundary", pytest.approx({"m": 4, "h": 3}))
    assert tuple(fit.ci(method="profile")["h"]) == pytest.approx((3, 3 * math.exp(stats.chi2.ppf(0.95, 1) / 8)))
    assert fit.loglik_at(h=5) == pytest.approx(-4 * math.log(10))


def test_the_highest_of_several_maxima():
    x, density = np.array([-31.0, -30.0, -2.0, 9.0, 40.0, 40.1, 40.2]), DENSITIES["cauchy location"]
    best = max(np.arange(-50, 50, 0.1), key=lambda t: density.loglik(x, {"t": t}))
    assert th.fit(density.family, x).params["t"] == pytest.approx(best, abs=0.1)


def test_a_start_chooses_the_labels_of_a_mixture():
    family, x = drawn("two normals")
    one, other = (th.fit(family, x, start={"a": side * 2, "b": -side * 2}) for side in (-1, 1))
    assert one.params["a"] == pytest.approx(other.params["b"]) and one.params["a"] < 0
    assert "same distribution" in one.reason


def test_a_mixture_does_not_underflow():
    family = th.Family("mix", params={"p": UNIT}, support=LINE, pdf="p * phi(x) + (1 - p) * phi(x - 1)")
    assert th.fit(family, [-500, -400, -300, 200]).params["p"] == pytest.approx(0.75)


def test_a_formula_that_cancels_gives_no_number():
    both = {"a": POSITIVE, "b": POSITIVE}
    family = th.Family("two", params=both, support=POSITIVE, pdf="a * b / (b - a) * (exp(-a * x) - exp(-b * x))")
    assert not th.fit(family, [3.0, 4.0, 5.0, 4.5, 3.5]).has_estimate  # whose maximum is at a = b, where it is 0 / 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"pdf": "r * exp(-2 * r * x)"}, "integrates to 0.5, not 1"),
        ({"pdf": "exp(-r * x)"}, "at r = 1.3"),
        ({"pdf": "r^x / x!", "support": "0, 1, ..."}, "sums to 3.669297"),
        ({"pdf": "r / x"}, "not"),
        ({"pdf": "(1 + r * x) / 2", "support": "[-1, 1]"}, "is negative"),
        ({"pdf": "r * exp(-rr * x)"}, "Unknown symbol 'rr' (did you mean 'r'?) at character 10"),
        ({"pdf": "__import__('os')"}, "character 12"),
        ({"pdf": "r * exp(-r x)"}, "An operator is missing"),
        ({"pdf": "exp(-x)"}, "r has no effect"),
        ({"pdf": "(x < r) / r"}, "make that point an end of the support"),
        ({"pdf": "x" + " " * 1000}, "the limit is 1,000"),
        ({"pdf": "(" * 99 + "x" + ")" * 99}, "limit of 60"),
        ({"pdf": "tan(" * 25 + "r * x" + ")" * 25}, "The formula"),
        ({"pdf": None}, "Give the density"),
        ({"sf": "exp(-x / r)"}, "sf disagrees"),
        ({"logpdf": "-r * x + log(r)", "pdf": "exp(-r * x)"}, "pdf and logpdf disagree"),
        ({"quantile": "-log(q) / r"}, "quantile disagrees"),
        ({"mean": "r"}, "mean disagrees"),
        ({"params": {"r": (0, 1)}}, "In the range of r"),
        ({"params": {"r": "(s, inf)", "s": POSITIVE}}, "must have numbers for ends"),
        ({"params": {"x": POSITIVE}}, "needs another name"),
        ({"support": "positive numbers"}, "is not a range"),
        ({"support": "0, 2, 4, ..."}, "steps of 1"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(th.InputError, match=re.escape(message)):
        th.Family("bad", **RATE | changes)


def test_a_family_keeps_its_own_copy_and_pickles():
    params = {"r": POSITIVE}
    family = th.Family("mine", **RATE | {"params": params}, sf="exp(-r * x)", quantile="-log(1 - q) / r", mean="1 / r")
    params.clear()
    fit = pickle.loads(pickle.dumps(th.fit(family, [1, 2, 3], event=[1, 1, 0])))
    assert fit.params == pytest.approx({"r": 2 / 6})
    assert isinstance(fit.family, th.Family) and isinstance(th.fit("poisson", [1]).family, th.Family)


def test_the_command_line():
    typed = ["fit", "--pdf", "r*exp(-r*x)", "--param", "r=(0,inf)", "--support", "(0,inf)", "--format", "csv"]
    result = CliRunner().invoke(main, [*typed, "-"], input="t\n1\n3\n")
    assert float(result.stdout.splitlines()[1].split(",")[1]) == pytest.approx(0.5)
    assert CliRunner().invoke(main, [*typed, "normal", "-"]).exit_code == 2


def test_a_tail_past_a_fitted_end_is_not_certain():
    labels = th.fit(DENSITIES["labels"].family, [3, 9, 7])
    most = math.floor(labels.ci()["N"].high)
    assert tuple(labels.sf(12).ci) == pytest.approx((0, 1 - 12 / most))
    assert (labels.quantile(0.5).value, *labels.quantile(0.5).ci) == (5, 5, math.ceil(most / 2))
    rising = th.fit(DENSITIES["up to"].family, [1, 2, 3.0])
    assert tuple(rising.sf(3.1).ci) == pytest.approx((0, 1 - (3.1 / rising.ci()["e"].high) ** 2), rel=1e-5)


def test_a_narrow_part_of_a_mixture_is_not_missed():
    params = {"p": UNIT, "a": LINE, "s": POSITIVE, "b": LINE, "t": POSITIVE}
    pdf = "(p * t * phi((x - a) / s) + (1 - p) * s * phi((x - b) / t)) / (s * t)"
    truth = {"p": 0.3, "a": 1234.5, "s": 0.01, "b": 900.0, "t": 170.0}
    fit = th.fit(th.Family("mix", params=params, support=LINE, pdf=pdf), [1000.0], fixed=truth)
    assert fit.sf(1000).value == pytest.approx(0.3 + 0.7 * stats.norm.sf(1000, 900, 170))
    assert fit.mean().value == pytest.approx(0.3 * 1234.5 + 0.7 * 900)


@pytest.mark.parametrize("space", ["{0, 1}", "[0, 1]"])
def test_a_closed_end_is_evaluated_on_the_end(space):
    pdf, x = "where(theta == 0, 1, 1 / (2 * sqrt(x)))", np.array([0.01, 0.02, 0.03, 0.01, 0.05])
    family = th.Family("two", params={"theta": space}, support="(0, 1)", pdf=pdf)
    assert th.fit(family, x).loglik_at(theta=[0, 1]) == pytest.approx([0, -np.log(2 * np.sqrt(x)).sum()])
    assert th.fit(family, x, fixed={"theta": 0}).loglik == 0
    assert th.fit(family, [0.5, 0.9]).params == {"theta": 0}


def test_a_closed_end_where_the_formula_jumps_is_tried():
    """Beside 0 the density is an exponential's, whose rate is well determined; at 0 it is the true one."""
    x = stats.halfnorm.rvs(size=2000, random_state=0)
    pdf = "where(t == 0, 2 * phi(x), (t + 0.5) * exp(-(t + 0.5) * x))"
    fit = th.fit(th.Family("jump", params={"t": "[0, inf)"}, support="(0, inf)", pdf=pdf), x)
    assert fit.params["t"] == 0
    assert fit.loglik == pytest.approx(stats.halfnorm.logpdf(x).sum())


def test_a_term_that_is_switched_off_lets_no_other_underflow():
    pdf = "p * (x == 0) + (1 - p) * r^x * exp(-r) / x!"
    family = th.Family("zeros", params={"r": POSITIVE, "p": "[0, 1)"}, support="0, 1, ...", pdf=pdf)
    fit = th.fit(family, [0, 0, 0, 0, 9800, 10000], right_censored=[0, 0, 0, 1, 0, 0])
    assert fit.params == pytest.approx({"r": 9900, "p": 0.5})
    assert fit.loglik_at(r=1, p=0.5) == pytest.approx(
        3 * np.log(0.5 + 0.5 / np.e)
        + np.log(0.5 - 0.5 / np.e)
        + 2 * np.log(0.5)
        + stats.poisson.logpmf([9800, 10000], 1).sum()
    )
