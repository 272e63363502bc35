"""Densities from textbook exercises, each with a sample and the estimate as the books give it."""

from typing import NamedTuple

import numpy as np
from numpy import log, mean, sqrt

import thetahat as th

POSITIVE, LINE, UNIT = "(0, inf)", "(-inf, inf)", "(0, 1)"
AMOUNTS = np.array([0.4, 1.3, 2.2, 0.9, 3.1, 0.6, 1.7, 4.2])
SHARES = np.array([0.92, 0.79, 0.90, 0.65, 0.86, 0.47, 0.73, 0.97])
SIGNED = np.array([-0.8, 1.3, 2.2, -0.1, 0.7, 1.9, 0.4])
COUNTS = np.array([2, 0, 3, 1, 0, 4, 1, 2, 1])
FOUR = np.array([3, 0, 2, 1, 3, 2, 1, 0, 2, 1])


class Exercise(NamedTuple):
    pdf: str
    params: dict
    support: str
    x: np.ndarray
    answer: object = None  # of x: the estimates in order, if they have a closed form

    def family(self, name="exercise"):
        return th.Family(name, params=self.params, support=self.support, pdf=self.pdf)


def _lindley(x):
    m = mean(x)
    return (1 - m + sqrt((m - 1) ** 2 + 8 * m)) / (2 * m)


def _linkage(x):
    a, b, c = (x == 0).sum(), ((x == 1) | (x == 2)).sum(), (x == 3).sum()
    return max(np.roots([len(x), -(a - 2 * b - c), -2 * c]))


T = {"t": POSITIVE}
EXERCISES = {
    "lomax of unit scale": Exercise("t / (1 + x)^(t + 1)", T, POSITIVE, AMOUNTS, lambda x: 1 / mean(log(1 + x))),
    "power": Exercise("t * x^(t - 1)", T, UNIT, SHARES, lambda x: -1 / mean(log(x))),
    "power from -1": Exercise("(t + 1) * x^t", {"t": "(-1, inf)"}, UNIT, SHARES, lambda x: -1 - 1 / mean(log(x))),
    "power by its inverse": Exercise("x^((1 - t) / t) / t", T, UNIT, SHARES, lambda x: -mean(log(x))),
    "power by a root": Exercise("sqrt(t) * x^(sqrt(t) - 1)", T, UNIT, SHARES, lambda x: mean(log(x)) ** -2),
    "mirrored power": Exercise("t * (1 - x)^(t - 1)", T, UNIT, SHARES, lambda x: -1 / mean(log(1 - x))),
    "exponential by mean": Exercise("exp(-x / t) / t", T, POSITIVE, AMOUNTS, mean),
    "exponential by log": Exercise("exp(t - x * exp(t))", {"t": LINE}, POSITIVE, AMOUNTS, lambda x: -log(mean(x))),
    "erlang": Exercise("x^2 * exp(-x / t) / (2 * t^3)", T, POSITIVE, AMOUNTS, lambda x: mean(x) / 3),
    "cubic hazard": Exercise("3 * x^2 * exp(-x^3 / t) / t", T, POSITIVE, AMOUNTS, lambda x: mean(x**3)),
    "maxwell": Exercise(
        "sqrt(2 / pi) * x^2 * exp(-x^2 / (2 * t^2)) / t^3", T, POSITIVE, AMOUNTS, lambda x: sqrt(mean(x**2) / 3)
    ),
    "half normal": Exercise(
        "2 * t / pi * exp(-x^2 * t^2 / pi)", T, POSITIVE, AMOUNTS, lambda x: sqrt(np.pi / 2 / mean(x**2))
    ),
    "levy": Exercise("sqrt(t / (2 * pi)) * exp(-t / (2 * x)) / x^1.5", T, POSITIVE, AMOUNTS, lambda x: 1 / mean(1 / x)),
    "double exponential": Exercise("exp(-|x| / t) / (2 * t)", T, LINE, SIGNED, lambda x: mean(abs(x))),
    "double exponential shift": Exercise("exp(-|x - t|) / 2", {"t": LINE}, LINE, SIGNED, np.median),
    "gumbel shift": Exercise("exp(t - x - exp(t - x))", {"t": LINE}, LINE, SIGNED, lambda x: -log(mean(np.exp(-x)))),
    "skewed logistic": Exercise(
        "t * exp(-x) / (1 + exp(-x))^(t + 1)", T, LINE, SIGNED, lambda x: 1 / mean(log(1 + np.exp(-x)))
    ),
    "normal mean not negative": Exercise(
        "exp(-(x - t)^2 / 2) / sqrt(2 * pi)", {"t": "[0, inf)"}, LINE, -SIGNED, lambda x: max(mean(x), 0)
    ),
    # Roots of quadratics
    "normal of variance t": Exercise(
        "exp(-(x - t)^2 / (2 * t)) / sqrt(2 * pi * t)", T, LINE, SIGNED, lambda x: sqrt(0.25 + mean(x**2)) - 0.5
    ),
    "normal of sd t": Exercise(
        "exp(-(x - t)^2 / (2 * t^2)) / (t * sqrt(2 * pi))",
        T,
        LINE,
        SIGNED,
        lambda x: (sqrt(mean(x) ** 2 + 4 * mean(x**2)) - mean(x)) / 2,
    ),
    "normal of either sign": Exercise(
        "exp(-(x - t)^2 / (2 * t^2)) / sqrt(2 * pi * t^2)",
        {"t": LINE},
        LINE,
        -SIGNED,
        lambda x: (-sqrt(mean(x) ** 2 + 4 * mean(x**2)) - mean(x)) / 2,
    ),
    "lindley": Exercise("t^2 / (1 + t) * (1 + x) * exp(-t * x)", T, POSITIVE, AMOUNTS, _lindley),
    "beta of t and 2": Exercise(
        "t * (t + 1) * x^(t - 1) * (1 - x)",
        T,
        UNIT,
        SHARES,
        lambda x: max(np.roots([mean(log(x)), mean(log(x)) + 2, 1])),
    ),
    "linkage": Exercise(
        "where(x == 0, (2 + t) / 4, where(x == 3, t / 4, (1 - t) / 4))", {"t": UNIT}, "0, 1, 2, 3", FOUR, _linkage
    ),
    # Counts
    "table": Exercise(
        "2 * t / 3 * (x == 0) + t / 3 * (x == 1) + 2 * (1 - t) / 3 * (x == 2) + (1 - t) / 3 * (x == 3)",
        {"t": "[0, 1]"},
        "0, 1, 2, 3",
        FOUR,
        lambda x: mean(x < 2),
    ),
    "third success": Exercise(
        "choose(x + 2, 2) * t^3 * (1 - t)^x", {"t": UNIT}, "0, 1, ...", COUNTS, lambda x: 3 / (3 + mean(x))
    ),
    "geometric by mean": Exercise("t^x / (1 + t)^(x + 1)", T, "0, 1, ...", COUNTS, mean),
    "shifted poisson": Exercise("exp(-t) * t^(x - 1) / (x - 1)!", T, "1, 2, ...", COUNTS + 1, lambda x: mean(x) - 1),
    "borel": Exercise(
        "exp(-t * x) * (t * x)^(x - 1) / x!", {"t": UNIT}, "1, 2, ...", COUNTS + 1, lambda x: 1 - 1 / mean(x)
    ),
    "bernoulli by log odds": Exercise(
        "exp(t * x) / (1 + exp(t))", {"t": LINE}, "0, 1", COUNTS % 2, lambda x: log(mean(x) / (1 - mean(x)))
    ),
    # Supports that move
    "uniform from 0": Exercise("1 / t", T, "[0, t]", AMOUNTS, np.max),
    "rising triangle": Exercise("2 * x / t^2", T, "(0, t]", AMOUNTS, np.max),
    "uniform about 0": Exercise("1 / (2 * t)", T, "[-t, t]", -SIGNED, lambda x: abs(x).max()),
    "uniform to double": Exercise("1 / t", T, "[t, 2 * t]", 4 + SHARES, lambda x: x.max() / 2),
    "delayed exponential": Exercise("exp(t - x)", {"t": LINE}, "[t, inf)", AMOUNTS, np.min),
    "inverse square": Exercise("t / x^2", T, "[t, inf)", AMOUNTS, np.min),
    "tanks": Exercise("1 / N", {"N": "[1, inf)"}, "1, 2, ..., N", COUNTS + 1, np.max),
    # Two parameters
    "exponential with a threshold": Exercise(
        "exp(-(x - a) / b) / b", {"a": LINE, "b": POSITIVE}, "[a, inf)", AMOUNTS, lambda x: (x.min(), mean(x) - x.min())
    ),
    "power with an end": Exercise(
        "a * x^(a - 1) / b^a",
        {"a": POSITIVE, "b": POSITIVE},
        "(0, b]",
        AMOUNTS,
        lambda x: (1 / mean(log(x.max() / x)), x.max()),
    ),
    "normal by variance": Exercise(
        "exp(-(x - mu)^2 / (2 * v)) / sqrt(2 * pi * v)",
        {"mu": LINE, "v": POSITIVE},
        LINE,
        SIGNED,
        lambda x: (mean(x), np.var(x)),
    ),
    "uniform by centre": Exercise(
        "1 / (2 * sqrt(3) * s)",
        {"m": LINE, "s": POSITIVE},
        "[m - sqrt(3) * s, m + sqrt(3) * s]",
        SIGNED,
        lambda x: ((x.min() + x.max()) / 2, np.ptp(x) / sqrt(12)),
    ),
    "hurdle geometric": Exercise(
        "where(x == 0, a, (1 - a) * b * (1 - b)^(x - 1))",
        {"a": UNIT, "b": UNIT},
        "0, 1, ...",
        COUNTS,
        lambda x: (mean(x == 0), (x > 0).sum() / x.sum()),
    ),
    # No closed form
    "muon decay": Exercise("(1 + t * x) / 2", {"t": "[-1, 1]"}, "[-1, 1]", SIGNED / 3 - 0.2),
    "falling triangle": Exercise("2 * (t - x) / t^2", T, "[0, t)", AMOUNTS),
    "poisson without zeros": Exercise("t^x / (x! * (exp(t) - 1))", T, "1, 2, ...", COUNTS + 1),
    "cauchy shift": Exercise("1 / (pi * (1 + (x - t)^2))", {"t": LINE}, LINE, SIGNED),
    "kumaraswamy": Exercise("a * b * x^(a - 1) * (1 - x^a)^(b - 1)", {"a": POSITIVE, "b": POSITIVE}, UNIT, SHARES),
    "chi square": Exercise("x^(t / 2 - 1) * exp(-x / 2) / (2^(t / 2) * gamma(t / 2))", T, POSITIVE, AMOUNTS),
}
