"""Densities from textbook exercises, and a way to maximize their likelihoods that shares no code with thetahat."""

import re
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

import thetahat as th

POSITIVE, LINE, UNIT = "(0, inf)", "(-inf, inf)", "(0, 1)"
_NUMPY = {name: getattr(np, name) for name in ("exp", "log", "sqrt", "sin", "cos", "cosh", "pi", "inf", "where", "abs")}
_NUMPY |= {"gamma": special.gamma, "beta": special.beta, "choose": special.binom, "factorial": special.factorial}
_NUMPY |= {"Phi": special.ndtr, "phi": lambda z: np.exp(-z * z / 2) / np.sqrt(2 * np.pi), "min": np.minimum}


class Density(NamedTuple):
    pdf: str
    support: str
    params: dict  # name -> (range, true value)

    @property
    def family(self):
        return _family(self.pdf, self.support, tuple((name, text) for name, (text, _) in self.params.items()))

    @property
    def truth(self):
        return {name: value for name, (_, value) in self.params.items()}

    def value(self, text, params, x=None):
        """The test's own text, as Python."""
        code = re.sub(rf"\b({'|'.join(params)})\b(?!\()", r"P['\1']", text).replace("^", "**")
        return eval(code, {**_NUMPY, "P": {name: np.float64(value) for name, value in params.items()}, "x": x})

    def ends(self, params):
        items = [item.strip() for item in self.support[1:-1].split(",")]
        return self.value(items[0], params), np.inf if items[-1] == "..." else self.value(items[-1], params)

    def density(self, x, params):
        low, high = self.ends(params)
        slack = 1e-15 * abs(x)
        with np.errstate(all="ignore"):
            return np.where((x >= low - slack) & (x <= high + slack), self.value(self.pdf, params, x), 0.0)

    def loglik(self, x, params):
        if not all(self.family.domains[name].contains(value) for name, value in params.items()):
            return -np.inf
        with np.errstate(all="ignore"):
            total = np.log(self.density(x, params)).sum()
        return total if total < np.inf else -np.inf

    def draw(self, rng, size):
        low, high = self.ends(self.truth)
        if self.support.startswith("{"):
            x = np.arange(low, min(high, 60) + 1)
            mass = self.density(x, self.truth)
            return rng.choice(x, size, p=mass / mass.sum())
        y = np.linspace(-9, 9, 20_001)
        if high - low < np.inf:
            x = low + (high - low) * special.expit(y)
        else:
            x = low + np.exp(y) if low > -np.inf else high - np.exp(-y) if high < np.inf else np.sinh(y)
        mass = np.nan_to_num(self.density(x, self.truth) * np.gradient(x), posinf=0).cumsum()
        return np.interp(rng.uniform(mass[0], mass[-1], size), mass, x)

    def best(self, loglik, *starts):
        """The highest value that a simplex search reaches from the truth and from these starts."""
        names = list(self.params)
        runs = [
            optimize.minimize(
                lambda v: min(-loglik(dict(zip(names, v))), 1e30),
                [start[name] for name in names],
                method="Nelder-Mead",
                options={"xatol": 1e-7, "fatol": 1e-9},
            )
            for start in (self.truth, *starts)
        ]
        return -min(run.fun for run in runs)


@cache
def _family(pdf, support, params):
    return th.Family("typed", params=dict(params), support=support, pdf=pdf)


def _(pdf, support, **params):
    ranges = {name.rstrip("_"): each if isinstance(each, tuple) else (POSITIVE, each) for name, each in params.items()}
    return Density(pdf, support, ranges)


DENSITIES = {
    "lomax one": _("g / (1 + x)^(g + 1)", POSITIVE, g=2.5),
    "power": _("t * x^(t - 1)", UNIT, t=3),
    "inverse power": _("x^((1 - t) / t) / t", UNIT, t=0.4),
    "linear": _("(1 + a * x) / 2", "[-1, 1]", a=("[-1, 1]", 0.4)),
    "lindley": _("t^2 / (1 + t) * (1 + x) * exp(-t * x)", POSITIVE, t=0.8),
    "maxwell": _("sqrt(2 / pi) * x^2 * exp(-x^2 / (2 * a^2)) / a^3", POSITIVE, a=2),
    "curved normal": _("exp(-(x - t)^2 / (2 * t^2)) / sqrt(2 * pi * t^2)", LINE, t=(LINE, -2)),
    "mean is variance": _("exp(-(x - t)^2 / (2 * t)) / sqrt(2 * pi * t)", LINE, t=3),
    "cauchy location": _("1 / (pi * (1 + (x - t)^2))", LINE, t=(LINE, 4)),
    "secant": _("1 / (pi * s * cosh((x - m) / s))", LINE, m=(LINE, 3), s=0.5),
    "kumaraswamy": _("a * b * x^(a - 1) * (1 - x^a)^(b - 1)", UNIT, a=2, b=5),
    "frechet": _("a / s * (x / s)^(-1 - a) * exp(-(x / s)^(-a))", POSITIVE, a=3, s=2),
    "weibull by rate": _("k * lambda * x^(k - 1) * exp(-lambda * x^k)", POSITIVE, k=2.5, lambda_=0.3),
    "greek gamma": _("x^(gamma - 1) * exp(-x / beta) / (gamma(gamma) * beta^gamma)", POSITIVE, gamma=3, beta=2),
    "nakagami": _("2 * m^m / (gamma(m) * w^m) * x^(2 * m - 1) * exp(-m * x^2 / w)", POSITIVE, m=2, w=3),
    "exponentiated": _("a * r * exp(-r * x) * (1 - exp(-r * x))^(a - 1)", POSITIVE, a=3, r=0.5),
    "fatigue": _(
        "(sqrt(x / b) + sqrt(b / x)) / (2 * a * x) * phi((sqrt(x / b) - sqrt(b / x)) / a)", POSITIVE, a=1, b=3
    ),
    "skew normal": _("2 / w * phi((x - m) / w) * Phi(a * (x - m) / w)", LINE, m=(LINE, 1), w=2, a=(LINE, 2)),
    "cardioid": _("(1 + 2 * r * cos(x)) / (2 * pi)", "[-pi, pi]", r=("[-0.5, 0.5]", 0.3)),
    "two normals": _("p * phi(x - a) + (1 - p) * phi(x - b)", LINE, p=(UNIT, 0.3), a=(LINE, -2), b=(LINE, 2)),
    "two rates": _("pi * a * exp(-a * x) + (1 - pi) * b * exp(-b * x)", POSITIVE, pi=(UNIT, 0.4), a=5, b=0.3),
    "up to": _("2 * x / e^2", "(0, e)", e=3),
    "around zero": _("1 / (2 * t)", "(-t, t)", t=2),
    "to its double": _("1 / t", "(t, 2 * t)", t=3),
    "to its inverse": _("t", "(0, 1 / t)", t=4),
    "falling": _("2 * (t - x) / t^2", "(0, t)", t=5),
    "shifted": _("exp(-(x - m) / s) / s", "[m, inf)", m=(LINE, -3), s=2),
    "power up to": _("a * x^(a - 1) / b^a", "(0, b]", a=2, b=5),
    "semicircle": _("2 / (pi * r^2) * sqrt(r^2 - x^2)", "(-r, r)", r=3),
    "parabola": _("3 / (4 * h) * (1 - ((x - m) / h)^2)", "(m - h, m + h)", m=(LINE, 5), h=2),
    "double exponential": _("exp(-abs(x - t)) / 2", LINE, t=(LINE, 2)),
    "log laplace": _("exp(-abs(log(x) - m) / b) / (2 * b * x)", POSITIVE, m=(LINE, 1), b=0.5),
    "triangle": _("where(x < c, 2 * x / c, 2 * (1 - x) / (1 - c))", UNIT, c=(UNIT, 0.3)),
    "labels": _("1 / N", "{1, 2, ..., N}", N=("1, 2, ...", 20)),
    "unknown total": _("choose(N, x) * 0.4^x * 0.6^(N - x)", "{0, 1, ..., N}", N=("1, 2, ...", 15)),
    "hardy weinberg": _("choose(2, x) * t^x * (1 - t)^(2 - x)", "{0, 1, 2}", t=("[0, 1]", 0.3)),
    "positive poisson": _("lambda^x / (factorial(x) * (exp(lambda) - 1))", "{1, 2, ...}", lambda_=2),
    "borel": _("exp(-m * x) * (m * x)^(x - 1) / factorial(x)", "{1, 2, ...}", m=(UNIT, 0.4)),
    "yule": _("r * beta(x, r + 1)", "{1, 2, ...}", r=2.5),
    "discrete weibull": _("q^(x^b) - q^((x + 1)^b)", "{0, 1, ...}", q=(UNIT, 0.8), b=1.3),
}
