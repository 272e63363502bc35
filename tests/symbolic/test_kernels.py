"""Generated code and derivatives, against SymPy's."""

import numpy as np
import pytest
import sympy

from thetahat.likelihood.kernel import WEIGHTS, Kernel
from thetahat.numerics.jets import pairs
from thetahat.symbolic.algebra import symbol
from thetahat.symbolic.calculus import jet, separated
from thetahat.symbolic.codegen import elementwise
from thetahat.symbolic.language import express

NAMES = {"x": symbol("x", positive=True), "a": symbol("a", positive=True), "b": symbol("b")}
X, A, B = np.array([0.3, 1.1, 2.6]), np.float64(1.7), np.float64(0.4)

FORMULAS = [
    "-x^2 / a^-2 + 2^-b",
    "log(a * x^(a - 1) * exp(-x^a))",
    "log((1 - exp(-a * x)) / (1 + exp(b * x))^2)",
    "(x - b)^3 / (a * (x + 1)) - sqrt(a * x + b)",
    "log(gamma(a + x) / gamma(a)) + atan(b * x) * cos(x - a)",
    "log((x - b)^2) + sinh(a * b) / cosh(x * a) + tan(b)",
    "a^b^x - erf(b * x)",
]


def expected(formula):
    x, a, b = sympy.symbols("x a b")
    f = sympy.sympify(formula.replace("^", "**"))
    parts = [f, f.diff(a), f.diff(b), *(f.diff([a, b][i], [a, b][j]) for i, j in pairs(2))]
    return np.array([[float(part.subs({x: value, a: A, b: B})) for value in X] for part in parts])


@pytest.mark.parametrize("formula", FORMULAS)
def test_derivatives_by_row_and_summed(formula):
    outputs, truth = jet(express(formula, NAMES), ["a", "b"]), expected(formula)
    by_row = np.broadcast_arrays(*elementwise(outputs, ["x", "a", "b"], ["x"])(X, A, B), X)[:-1]
    assert np.array(by_row) == pytest.approx(truth, rel=1e-10)

    weights, ones = np.array([0.5, 2.0, 3.0]), np.ones(3)
    kernel = Kernel(outputs, ["a", "b"], [], ["x", WEIGHTS])
    _, *sums = kernel.single.evaluate(A, B, X, weights, ones, kernel.single.statistics(X, weights, ones))
    assert sums == pytest.approx(truth @ weights, rel=1e-10)


def test_a_square_separates_about_the_origin_and_keeps_its_digits():
    names = NAMES | {"centre": symbol("centre")}
    square = separated(express("(x - centre - b)^2 / a", names), frozenset("x"), frozenset("ab"))
    kernel = Kernel([square], ["a", "b"], ["centre"], ["x"])
    x, centre, ones = 1e9 + np.array([0.25, 1.0, 2.5]), np.float64(1e9), np.ones(3)
    _, total = kernel.single.evaluate(A, B, centre, x[:0], ones, kernel.single.statistics(centre, x, ones))
    assert kernel.separable
    assert total == pytest.approx(((np.array([0.25, 1.0, 2.5]) - B) ** 2).sum() / A, rel=1e-14)


def test_a_power_of_the_data_does_not_separate():
    assert separated(express("x^a", NAMES), frozenset("x"), frozenset("a")) is None
