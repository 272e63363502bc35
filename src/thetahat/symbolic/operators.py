"""Integrals, sums and roots of expressions. They are found numerically, with exact derivatives in their arguments."""

from collections.abc import Callable
from functools import partial

import numpy as np

from thetahat.errors import InputError
from thetahat.numerics.batch import Numbers
from thetahat.numerics.integrate import log_integral
from thetahat.numerics.jets import Jet, JetFunction, pairs
from thetahat.numerics.roots import solve_increasing
from thetahat.numerics.summation import log_sum
from thetahat.symbolic.algebra import Expr, atoms, lift
from thetahat.symbolic.codegen import jet_function
from thetahat.symbolic.functions import Primitive


def log_total(term: Expr, lower: Expr, upper: Expr, whole: bool = False) -> Expr:
    """The log of the integral, or the sum, of exp(term) over the symbol ".t"."""
    integrand, args = _as_function(term, ".t")
    total = partial(_accumulate, log_sum if whole else log_integral, integrand)
    return Primitive(f"total of {term.terms} {whole}", total)(lower, upper, *args)


def root(increasing: Expr, level: Expr) -> Expr:
    """The value of the symbol ".y" at which an expression that rises with it equals the level."""
    function, args = _as_function(excess := increasing - level, ".y")
    return Primitive(f"root of {excess.terms}", partial(_root, function))(*args)


def _as_function(expression: Expr, variable: str) -> tuple[JetFunction, list[Expr]]:
    """Of the variable and then the other symbols, which come with it."""
    args = sorted(atom for atom in atoms([expression]) if atom.op == "symbol" and atom.name != variable)
    return jet_function(expression, [variable, *(atom.name for atom in args)], rows=[variable]), list(map(lift, args))


def _accumulate(
    total: Callable[..., Jet],
    integrand: JetFunction,
    lower: Numbers,
    upper: Numbers,
    *args: Numbers,
    wrt: tuple[int, ...],
) -> Jet:
    if wrt and wrt[0] < 2:
        raise InputError(
            "This needs a sum of probabilities up to an end of the support that moves with a parameter. Give the"
            " family formulas for it: cdf, and mean."
        )
    return total(integrand, lower, upper, args, tuple(i - 2 for i in wrt))


def _root(function: JetFunction, *args: Numbers, wrt: tuple[int, ...]) -> Jet:
    """The jet, in `args`, of the y at which `function(y, *args)` is 0, by the implicit function theorem."""
    y = solve_increasing(lambda y, *args: function(y, *args)[0], -np.inf, np.inf, args)
    if not wrt:
        return (y,)
    k = len(wrt)
    _, along, *rest = function(np.asarray(y)[()], *args, wrt=(0, *(i + 1 for i in wrt)))
    second = dict(zip(pairs(k + 1), rest[k:]))
    slopes = [-partial / along for partial in rest[:k]]
    curvatures = (
        second[i + 1, j + 1] + second[0, i + 1] * slopes[j] + (second[0, j + 1] + second[0, 0] * slopes[j]) * slopes[i]
        for i, j in pairs(k)
    )
    return y, *slopes, *(-curvature / along for curvature in curvatures)
