"""A distribution's density and tails at any x, where `Expressions` gives them inside the support."""

import math

import numpy as np

from thetahat.families.expressions import Expressions, Parameters
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, lift

INFINITE = lift(math.inf)
_floor = fn.Primitive("floor", lambda x, wrt: (np.floor(x),))


def held(value: Expr) -> Expr:
    """The same value, with no derivatives."""
    return fn.elementary("level", value, value)


def last_value(of: Expressions, x: Expr) -> Expr:
    """The greatest value up to x that is of the family's kind."""
    return _floor(held(x)) if of.family.discrete else x


def is_beneath(of: Expressions, params: Parameters, x: Expr) -> Expr:
    """Whether X > x is certain."""
    return fn.less(x, of.ends(params)[0], or_equal=not of.family.values.step)


def log_tail(of: Expressions, params: Parameters, x: Expr, upper: bool) -> Expr:
    """log P(X > x) if `upper`, else log P(X <= x)."""
    beneath, beyond = (Expr(), -INFINITE) if upper else (-INFINITE, Expr())
    tail = of.log_tail(params, last_value(of, x), upper)
    if not of.family.defective:
        tail = fn.where(fn.less(x, of.ends(params)[1]), tail, beyond)
    return fn.where(is_beneath(of, params, x), beneath, tail)


def log_density(of: Expressions, params: Parameters, x: Expr) -> Expr:
    """Of the density, or of the mass where x has one."""
    family, density = of.family, of.log_density(params, x)
    if family.periodic:
        return density
    (low, high), (has_low, has_high) = of.ends(params), family.values.closed
    conditions = [
        fn.less(low, x, or_equal=has_low or bool(family.values.formulas[0])),
        fn.less(x, high, or_equal=has_high or bool(family.values.formulas[1])),
        fn.elementary("==", last_value(of, x), x),
        fn.less(-INFINITE, density),  # past an end that only the formula knows of, it is NaN
    ]
    return fn.where(math.prod(conditions, start=lift(1.0)), density, -INFINITE)


def log_hazard(of: Expressions, params: Parameters, x: Expr) -> Expr:
    """The density over P(X >= x). NaN where no value is so large."""
    family = of.family
    if family.discrete:
        return log_density(of, params, x) - log_tail(of, params, -last_value(of, -x) - 1, upper=True)
    # Subtracted as formulas, their large terms cancel exactly in a far tail.
    inside = of.log_density(params, x) - of.log_tail(params, x, upper=True)
    density, survival = log_density(of, params, x), log_tail(of, params, x, upper=True)
    at_start = fn.less(x, of.ends(params)[0], or_equal=True)
    return fn.where(at_start, density, fn.where(fn.less(-INFINITE, density), inside, density - survival))
