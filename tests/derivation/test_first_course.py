"""Forty exercises of the kinds that a first course sets. Each answer is worked by hand, and each printed line is read
back as arithmetic."""

from math import floor, gamma, log, sqrt
from typing import NamedTuple

import numpy as np
import pytest
from blackboard import equations, stated, value, words
from pytest import approx

import thetahat as th

WAITS = np.array([1.5, 0.5, 4.0, 2.5, 3.5])  # the sum is 12, and that of the squares 37
SHARES = np.array([0.5, 0.25, 0.8, 0.625])  # the product is 1/16
ERRORS = np.array([-1.0, 2.0, 0.5, -2.5, 3.0, 4.0])  # the sum is 6, and that of the squares 36.5
CALLS = np.array([3, 0, 2, 5, 1, 1])
TRIES = np.array([2, 5, 1, 4, 3, 5])


class Exercise(NamedTuple):
    family: object  # a name, or what to declare
    x: object
    answer: dict
    lines: tuple = ()  # that the board must have
    information: float | None = None  # expected, of the whole sample at the answer
    means: dict | None = None  # of the estimators, if the answer were the truth
    given: dict | None = None


def density(pdf, support, **params):
    return {"pdf": pdf, "support": support, "params": params}


def table(entries, **params):
    return {"table": entries, "params": params}


GENES = {"RR": "q^2", "Rw": "2*q*(1-q)", "ww": "(1-q)^2"}
LINKED = {"tall red": "(2+t)/4", "tall white": "(1-t)/4", "short red": "(1-t)/4", "short white": "t/4"}
BINOMIAL = density("choose(N, x) * p^x * (1-p)^(N-x)", "0, 1, ..., N", N="1, 2, ...", p="0 < p < 1")

EXERCISES = {
    # Counts
    "a drawing pin lands point up 13 times in 18": Exercise(
        "bernoulli",
        [1] * 13 + [0] * 5,
        {"p": 13 / 18},
        ("L(p) = p^13*(1 - p)^5", "13*(1 - p) = 5*p", "13 - 13*p = 5*p", "13 = 18*p", "it is efficient"),
        18**3 / 65,
        {"p": 13 / 18},
    ),
    "faulty fuses in boxes of eight": Exercise(
        "binomial", [1, 0, 3, 2], {"p": 6 / 32}, ("6 = 32*p",), 32**3 / (6 * 26), {"p": 6 / 32}, {"trials": 8}
    ),
    "calls in an hour": Exercise(
        "poisson", CALLS, {"rate": 2}, ("L(rate) = rate^12*exp(-6*rate)/1440",), 3, {"rate": 2}
    ),
    "flaws in rolls of unequal length": Exercise(
        "poisson", [2, 7, 3], {"rate": 1.5}, ("12 = 8*rate",), 8 / 1.5, {"rate": 1.5}, {"exposure": [1, 4, 3]}
    ),
    "tries to the first hit": Exercise("geometric", TRIES, {"p": 0.3}, ("6 = 20*p",), 6 / (0.09 * 0.7)),
    "misses before the fourth hit": Exercise(
        density("choose(x + 3, 3) * p^4 * (1-p)^x", "0, 1, ...", p="0 < p < 1"),
        CALLS,
        {"p": 2 / 3},
        ("24 = 36*p",),
        162,
    ),
    "a coin that cannot favour heads": Exercise(
        density("p^x * (1-p)^(1-x)", "0, 1", p="0 <= p <= 1/2"),
        [1, 1, 0, 1, 1],
        {"p": 0.5},
        ("p = sum(x_i)/n = 4/5 = 0.8 The value 0.8 lies outside the space", "so it is set aside"),
    ),
    "the log odds of a success": Exercise(
        density("exp(t * x) / (1 + exp(t))", "0, 1", t="(-inf, inf)"),
        [1, 1, 1, 0],
        {"t": log(3)},
        ("3 = exp(t)",),
        0.75,
    ),
    # Amounts
    "waits, by their rate": Exercise("exponential", WAITS, {"rate": 5 / 12}, ("5 = 12*rate",), 28.8, {"rate": 25 / 48}),
    "waits, by their mean": Exercise(
        density("exp(-x / m) / m", "x > 0", m="m > 0"), WAITS, {"m": 2.4}, ("is unbiased",), 5 / 2.4**2, {"m": 2.4}
    ),
    "two of five lamps outlast the test": Exercise(
        "exponential", WAITS, {"rate": 1 / 4}, ("failures over the total time",), given={"event": [1, 1, 0, 1, 0]}
    ),
    "a gamma of shape three": Exercise(
        "gamma", WAITS, {"rate": 1.25}, ("15 = 12*rate",), 9.6, {"rate": 1.25 * 15 / 14}, {"fixed": {"shape": 3}}
    ),
    "a dart's distance from the centre": Exercise(
        "rayleigh", WAITS, {"scale": sqrt(3.7)}, ("square root",), 20 / 3.7, {"scale": sqrt(3.7 / 5) * gamma(5.5) / 24}
    ),
    "a Weibull of shape two": Exercise(
        density("2 * x * exp(-x^2 / t) / t", "x > 0", t="t > 0"),
        WAITS,
        {"t": 7.4},
        ("37 = 5*t",),
        5 / 7.4**2,
        {"t": 7.4},
    ),
    "a power on the unit interval": Exercise(
        density("t * x^(t - 1)", "0 < x < 1", t="t > 0"),
        SHARES,
        {"t": 1 / log(2)},
        (),
        4 * log(2) ** 2,
        {"t": 4 / 3 / log(2)},
    ),
    "the same power, from -1": Exercise(
        density("(t + 1) * x^t", "0 < x < 1", t="t > -1"), SHARES, {"t": 1 / log(2) - 1}, ("Expand",), 4 * log(2) ** 2
    ),
    "incomes above a known floor": Exercise(
        density("a * 2^a / x^(a + 1)", "x > 2", a="a > 0"),
        [4, 8, 4],
        {"a": 0.75 / log(2)},
        (),
        None,
        {"a": 1.125 / log(2)},
    ),
    "a density known up to its factor": Exercise(
        density("x^3 * exp(-x / b)", "x > 0", b="b > 0") | {"normalize": True},
        WAITS,
        {"b": 0.6},
        ("Z(b) = 6*b^4",),
        20 / 0.36,
    ),
    # Errors of measurement
    "a balance of known precision": Exercise(
        "normal", ERRORS, {"mean": 1}, ("3 = 3*mean",), 1.5, {"mean": 1}, {"fixed": {"sd": 2}}
    ),
    "a variance about a known mean": Exercise(
        density("exp(-x^2 / (2 * v)) / sqrt(2 * pi * v)", "(-inf, inf)", v="v > 0"),
        ERRORS,
        {"v": 36.5 / 6},
        ("it is efficient",),
        3 / (36.5 / 6) ** 2,
        {"v": 36.5 / 6},
    ),
    "a mean and a variance": Exercise(
        density("exp(-(x - mu)^2 / (2 * v)) / sqrt(2 * pi * v)", "(-inf, inf)", mu="(-inf, inf)", v="v > 0"),
        ERRORS,
        {"mu": 1, "v": 30.5 / 6},
        ("v_hat is biased, by -v/n",),
        means={"mu": 1, "v": 30.5 * 5 / 36},
    ),
    "a variance that equals the mean": Exercise(
        density("exp(-(x - t)^2 / (2 * t)) / sqrt(2 * pi * t)", "(-inf, inf)", t="t > 0"),
        [1, 2, 1, 2, 0, 0, 1, 3, 0, 0],
        {"t": 1},
        ("5*t^2 + 5*t - 10 = 0", "The other, -2, is set aside"),
        15,
    ),
    "a lognormal": Exercise(
        "lognormal", np.exp([0, 1, 2, 5]), {"meanlog": 2, "sdlog": sqrt(3.5)}, means={"meanlog": 2}
    ),
    "errors with a sharp peak": Exercise(
        density("exp(-|x - m|) / 2", "(-inf, inf)", m="(-inf, inf)"), ERRORS[:5], {"m": 0.5}, ("median(x_i)",), 5
    ),
    # Supports that move
    "a bus that comes within t minutes": Exercise(
        density("1 / t", "0 <= x <= t", t="t > 0"),
        WAITS,
        {"t": 4},
        ("does not apply", "E[dl/dt] = -n/t"),
        means={"t": 10 / 3},
    ),
    "a life with a guaranteed minimum": Exercise(
        density("exp(-(x - a) / b) / b", "x >= a", a="(-inf, inf)", b="b > 0"),
        WAITS,
        {"a": 0.5, "b": 1.9},
        means={"a": 0.5 + 1.9 / 5, "b": 1.9 * 0.8},
    ),
    "a rounding error of unknown size": Exercise(
        density("1 / (2 * t)", "-t <= x <= t", t="t > 0"), -ERRORS, {"t": 4}, means={"t": 24 / 7}
    ),
    "a window of unit width": Exercise(
        density("1", "t < x < t + 1", t="(-inf, inf)"), [2.3, 2.9, 2.5], {"t": 2.1}, ("not unique",)
    ),
    "a uniform by its centre and half-width": Exercise(
        density("1 / (2 * h)", "(c - h, c + h)", c="(-inf, inf)", h="h > 0"),
        WAITS,
        {"c": 2.25, "h": 1.75},
        ("f(x_i) = 1/(2*h)",),
        means={"c": 2.25, "h": 1.75 * 4 / 6},
    ),
    "one value from a falling triangle": Exercise(density("2 * (t - x) / t^2", "0 < x < t", t="t > 0"), [3], {"t": 6}),
    # Tables
    "flowers in Hardy-Weinberg balance": Exercise(
        table(GENES, q="0 < q < 1"),
        list(GENES),
        {"q": 0.6},
        ("q_hat = (2*n_1 + n_2)/(2*n)", "60 = 100*q"),
        100 / 0.24,
        {"q": 0.6},
        {"weights": [19, 22, 9]},
    ),
    "two linked genes": Exercise(
        table(LINKED, t="0 < t < 1"),
        list(LINKED),
        {"t": 0.6},
        ("100*t^2 - 10*t - 30 = 0",),
        100 * 2.2 / (2 * 0.6 * 0.4 * 2.6),
        given={"weights": [65, 12, 8, 15]},
    ),
    "a loaded spinner with four numbers": Exercise(
        table({0: "t/4", 1: "3*t/4", 2: "(1-t)/2", 3: "(1-t)/2"}, t="0 <= t <= 1"),
        [0, 1, 1, 2, 3, 3, 2, 2],
        {"t": 3 / 8},
        ("t_hat = (n_0 + n_1)/n",),
        512 / 15,
        {"t": 3 / 8},
    ),
    "three parties' shares of a poll": Exercise(
        "categorical", list("aabcaabcab"), {"p[a]": 0.5, "p[b]": 0.3, "p[c]": 0.2}, ("p_1^5*p_2^3*p_3^2", "lambda = n")
    ),
    # Whole numbers and finite spaces
    "9 of 45 trout are among the 62 tagged": Exercise(
        density("choose(62, x) * choose(N - 62, 45 - x) / choose(N, 45)", "0, 1, ..., 45", N="107, 108, ..."),
        [9],
        {"N": 310},
        ("(N - 62)*(N - 45) >= N*(N - 98)", "9*N <= 2790", "N = 309 is just as likely"),
    ),
    "how many seeds were sown, if 11 came up": Exercise(
        BINOMIAL, [11], {"N": floor(11 / 0.7)}, ("N_hat = floor(x/p)",), given={"fixed": {"p": 0.7}}
    ),
    "taxis numbered from 1": Exercise(
        density("1 / N", "1, 2, ..., N", N="1, 2, ..."), [17, 42, 8], {"N": 42}, ("L(N)/L(N - 1) = ((N - 1)/N)^n",)
    ),
    # The ratio is N^2 / (4 (N - 3) (N - 5)), which is 81/96 at 9 and 64/60 at 8.
    "two evenings' heads from the same coins": Exercise(
        BINOMIAL, [3, 5], {"N": 8}, ("last value at which it is at least 1",), given={"fixed": {"p": 0.5}}
    ),
    # The likelihoods are 0.3^2 0.7, 0.5^3 and 0.9^2 0.1.
    "which of three coins was tossed": Exercise(
        density("p^x * (1-p)^(1-x)", "0, 1", p="{0.3, 0.5, 0.9}"), [1, 0, 1], {"p": 0.5}, ("0.063", "0.125", "0.081")
    ),
    # The likelihoods are 1 and 3^4 / 16^2.
    "which of two densities": Exercise(
        density("where(k == 0, 1, 3 * x^2)", "0 < x < 1", k="{0, 1}"), SHARES, {"k": 0}, ("0.316406",)
    ),
}


def solved(exercise):
    family = exercise.family if isinstance(exercise.family, str) else th.Family("exercise", **exercise.family)
    fit = th.fit(family, exercise.x, **(exercise.given or {}))
    return fit, fit.explain()


def names_of(exercise, fit):
    """What each symbol on the board stands for, at the answer."""
    given, x = exercise.given or {}, np.array(exercise.x)
    weights = given.get("weights", np.ones(len(x)))
    names = {"x_i": x, "x": x[0], "n": sum(weights), **given.get("fixed", {}), **exercise.answer}
    names |= {f"{name}_hat": each for name, each in exercise.answer.items()}
    names |= {"exposure_i": np.array(given.get("exposure", 1)), "n_exact": sum(given.get("event", [1]))}
    for j, key in enumerate(fit.family.table or (), 1):
        names[f"n_{j if isinstance(key, str) else key}"] = np.dot(weights, x == key)
    return names


def test_there_are_forty():
    assert len(EXERCISES) == 40


@pytest.mark.parametrize("title", EXERCISES)
def test_exercise(title):
    exercise = EXERCISES[title]
    fit, derivation = solved(exercise)
    names, text = names_of(exercise, fit), words(derivation)
    for line in exercise.lines:
        assert line in text
    for name, answer in exercise.answer.items():
        assert fit.params[name] == approx(answer, rel=1e-6)
        assert stated(derivation, f"{name}_hat", names) or fit.family.name == "categorical"
        assert all(each == approx(answer, rel=2e-5) for each in stated(derivation, f"{name}_hat", names))
    for name, mean in (exercise.means or {}).items():
        assert stated(derivation, f"E[{name}_hat]", names) == approx([mean])
    if exercise.information:
        assert stated(derivation, f"I_n({next(iter(exercise.answer))})", names) == approx([exercise.information])

    for each in stated(derivation, f"L({', '.join(exercise.answer)})", names):
        assert each == approx(fit.likelihood, rel=1e-4)
    for sides in equations(derivation, "Solving") if fit.status == "interior" else ():
        values = [found for side in sides if (found := value(side, names)) is not None]
        assert values == approx(values[:1] * len(values), rel=1e-4, abs=1e-4), sides
    assert all(step.items for step in derivation.steps)


def test_a_fraction_that_comes_to_one_is_worked_out():
    assert "sum(x_i)/n = 6/6 = 1" in words(th.fit("normal", ERRORS, fixed={"sd": 2}).explain())
