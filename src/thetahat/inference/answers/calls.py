"""What a formula may ask of a distribution, as expressions whose arguments are expressions too."""

import math
from collections.abc import Callable
from functools import lru_cache, partial

from thetahat.families import anywhere, moments
from thetahat.families.expressions import Expressions, Parameters
from thetahat.likelihood import distribution
from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import Jet
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, lift, symbol
from thetahat.symbolic.calculus import substitute
from thetahat.symbolic.codegen import jet_function

KNOWN = ".known "  # begins the name of a symbol whose value does not depend on the parameters
OfValue = Callable[[Expressions, Parameters, Expr], Expr]


_log_sf = partial(anywhere.log_tail, upper=True)


def quantile(of: Expressions, params: Parameters, q: Expr) -> Expr:
    """Of a count it is a step function, with no derivatives."""
    if not of.family.discrete:
        return substitute(of.quantile(params, symbol(".level", positive=True)), {".level": q})

    def whole(q: Numbers, *values: Numbers, wrt: tuple[int, ...]) -> Jet:
        return (distribution.quantile(of.family, q, dict(zip(params, values))),)

    return fn.Primitive(f"quantile in {list(params)}", whole)(*map(anywhere.held, (q, *params.values())))


def return_level(of: Expressions, params: Parameters, period: Expr) -> Expr:
    per_year = of.family.peaks and of.family.peaks.per_year
    return quantile(of, params, 1 - (period * (per_year or 1.0)) ** -1)


def tvar(of: Expressions, params: Parameters, q: Expr) -> Expr:
    """Where no value is above the quantile, it is that."""
    value = quantile(of, params, q)
    some_above = fn.less(lift(-math.inf), _at(_log_sf, of, params, anywhere.held(value)))
    above, low = _at(moments.mean_above, of, params, value), lift(of.family.values.low)
    if of.family.atom:  # on which the quantile rests, and where no function of x has a slope
        above = fn.where(fn.less(low, value), above, _at(moments.mean_above, of, params, low))
    return fn.where(some_above * fn.less(value, lift(math.inf)), above, value)


def limited_mean(of: Expressions, params: Parameters, x: Expr) -> Expr:
    return moments.mean(of, params) if x.constant == math.inf else _at(moments.limited_mean, of, params, x)


def _at(function: OfValue, of: Expressions, params: Parameters, x: Expr) -> Expr:
    """As a primitive, so that the argument is worked out once, outside any integral, and the derivatives of a formula
    stay short."""
    moves = not (of.family.discrete or all(name.startswith(KNOWN) for name in x.symbols))
    return _primitive(function, of, moves)(x, *(params[name] for name in of.family.symbols))


@lru_cache(maxsize=256)
def _primitive(function: OfValue, of: Expressions, moves: bool) -> fn.Primitive:
    """An integral takes an end that is named x to be a constant."""
    name, symbols = ".moving" if moves else "x", of.family.symbols
    expression = function(of, symbols, of.family.observed(name))
    return fn.Primitive(f"value of {expression.terms}", jet_function(expression, [name, *symbols]))


def _exp_of(logarithm: OfValue) -> OfValue:
    return lambda of, params, x: fn.exp(_at(logarithm, of, params, x))


OF_VALUES: dict[str, OfValue] = {
    "sf": _exp_of(_log_sf),
    "cdf": _exp_of(partial(anywhere.log_tail, upper=False)),
    "pdf": _exp_of(anywhere.log_density),
    "hazard": _exp_of(anywhere.log_hazard),
    "limited_mean": limited_mean,
}
OF_SHARES: dict[str, OfValue] = {"quantile": quantile, "tvar": tvar, "return_level": return_level}
OF_ALL: dict[str, Callable[[Expressions, Parameters], Expr]] = {"mean": moments.mean, "variance": moments.variance}
CALLS: dict[str, Callable[..., Expr]] = {**OF_VALUES, **OF_SHARES, **OF_ALL}
