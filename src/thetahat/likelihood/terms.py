"""The log-probability of each kind of row, composed from a family's expressions."""

from thetahat.data.sample import EXACT, INTERVAL, LEFT, RIGHT
from thetahat.families.expressions import Parameters
from thetahat.families.family import Family
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, lift

NARROW = 5  # an interval so narrow that a difference of tails would lose its digits


def own_columns(kind: int) -> list[str]:
    """The symbols that a row of this kind is told by."""
    return ["x", "upper"] if kind in (INTERVAL, NARROW) else ["x"]


def log_probability(family: Family, kind: int, params: Parameters) -> Expr:
    """In the symbols "x" and, for an interval, "upper"."""
    x, upper = family.observed("x"), family.observed("upper")
    if kind == EXACT:
        return family.expressions.log_density(params, x)
    if "cause" in params and kind in (LEFT, INTERVAL):  # a tail counts every cause
        ends = (x, upper) if kind == INTERVAL else (family.expressions.ends(params)[0], x)
        plain = log_probability(family, kind, {name: value for name, value in params.items() if name != "cause"})
        return fn.where(fn.less(lift(0.0), params["cause"]), family.expressions.log_mass(params, *ends), plain)
    if kind in (RIGHT, LEFT):
        return family.expressions.log_tail(params, x, upper=kind == RIGHT)
    return _log_between(family, params, x, upper) if kind == INTERVAL else _log_narrow(family, params, x, upper)


def _log_between(family: Family, params: Parameters, a: Expr, b: Expr) -> Expr:
    if _is_totalled(family):
        return family.expressions.log_mass(params, a, b)
    return family.expressions.log_between(params, a, b)


def cancelled_between(family: Family, params: Parameters) -> Expr:
    """How many times an interval's probability the tails are whose difference it is."""
    if _is_totalled(family) or not family.expressions.subtracts_tails:
        return Expr()
    a, b, log_tail = family.observed("x"), family.observed("upper"), family.expressions.log_tail
    smaller = fn.elementary("min", log_tail(params, a, upper=True), log_tail(params, b, upper=False))
    return fn.exp(smaller - _log_between(family, params, a, b))


def _is_totalled(family: Family) -> bool:
    """Whether an interval's probability is summed or integrated directly."""
    return not family.expressions.has_tail and family.values.formulas in ((None, None), (None, "trials"))


def _log_narrow(family: Family, params: Parameters, a: Expr, b: Expr) -> Expr:
    """The two-point Gauss rule, for an integral or for a sum over whole numbers."""
    width = (b - a).sealed()
    middle = a + (width + family.discrete) / 2
    offset = fn.power((width**2 - family.discrete) / 12, lift(0.5))
    first, second = (family.expressions.log_density(params, (middle + side * offset).sealed()) for side in (-1, 1))
    return fn.log(width / 2) + first + fn.softplus(second - first)
