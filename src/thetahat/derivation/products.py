"""The likelihood as books write it, a product of powers, from the terms of its logarithm."""

import math
from collections import defaultdict
from collections.abc import Collection

import sympy as sp
from sympy import Expr

from thetahat.derivation.board import number
from thetahat.derivation.evaluate import Data
from thetahat.derivation.notation import Factors, Kept, Total
from thetahat.derivation.sums import terms

_LARGEST_LOG = 600  # of a number that can be written without exp
_LARGEST_WHOLE, _LONG_POWER = 1e9, 1e5

Powers = dict[Expr, Expr]  # the logarithm of each base, and its exponent; what is left of the sum is under 1


def powers_in(logarithm: Expr, params: Collection[sp.Symbol]) -> Powers:
    found: Powers = defaultdict(lambda: sp.S.Zero)
    for term in terms(logarithm):
        logs = [factor for factor in sp.Mul.make_args(term) if base_of(factor) is not None]
        log = max(logs, key=lambda each: each.has(*params), default=sp.S.One)
        found[log] += term / log
    return {log: exponent for log, exponent in found.items() if exponent != 0}


def product_of(powers: Powers) -> Expr:
    factors = (
        Kept(sp.exp(exponent, evaluate=False)) if log == 1 else _power(base_of(log), exponent)
        for log, exponent in powers.items()
    )
    return sp.Mul(*factors)


def with_numbers(powers: Powers, params: Collection[sp.Symbol], values: dict[Expr, Expr], data: Data) -> Expr:
    """The factors that hold no parameter make one number."""
    constant, exponent_of_e, factors = 0.0, sp.S.Zero, []
    for log, exponent in powers.items():
        fixed, moving = exponent.as_independent(*params, as_Add=True)
        large = moving == 0 and log.is_number and log != 1 and abs(data.value(fixed * log)) > math.log(_LONG_POWER)
        if log.has(*params) or (large and sp.exp(log).is_Integer):
            factors.append(_power(Kept(base_of(log)).xreplace(values), exponent.xreplace(values)))
        elif log != 1 and moving != 0 and abs(data.value(log)) < _LARGEST_LOG:
            factors.append(_power(_exp(data.value(log)), exponent.xreplace(values)))
        else:
            constant += data.value(fixed * log)
            exponent_of_e += (moving * log).xreplace(values)
    if abs(constant) > _LARGEST_LOG:
        constant, exponent_of_e = 0.0, exponent_of_e + constant
    return sp.Mul(_exp(constant), *factors, Kept(sp.exp(exponent_of_e, evaluate=False)) if exponent_of_e != 0 else 1)


def _exp(log: float) -> Expr:
    """A whole number, or one over it, where it is that but for rounding."""
    size = math.exp(abs(log))
    if size < _LARGEST_WHOLE and abs(size - round(size)) < 1e-13 * size:
        return sp.Integer(round(size)) ** (1 if log > 0 else -1)
    return number(math.exp(log))


def base_of(factor: Expr) -> Expr | None:
    """What it is the logarithm of."""
    if isinstance(factor, sp.log):
        return factor.args[0]
    if isinstance(factor, sp.loggamma):
        return sp.gamma(factor.args[0], evaluate=False)
    if isinstance(factor, Total):
        logs = [each for each in sp.Mul.make_args(factor.body) if base_of(each) is not None]
        if len(logs) == 1:
            base, exponent = base_of(logs[0]), factor.body / logs[0]
            return Factors(base if exponent == 1 else Kept(base) ** exponent, factor.rows)
    return None


def _power(base: Expr | None, exponent: Expr) -> Expr:
    if exponent == 0:
        return sp.S.One
    if all(term.as_coeff_Mul()[0] < 0 for term in sp.Add.make_args(exponent)):
        return 1 / _power(base, -exponent)
    return Kept(base if exponent == 1 else Kept(base) ** exponent)
