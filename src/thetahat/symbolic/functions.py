"""The functions of expressions, with the rewritings that keep them accurate and quick."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from thetahat.numerics import special
from thetahat.numerics.jets import JetFunction
from thetahat.numerics.scipy_special import expit, ndtri
from thetahat.numerics.special.elementary import log1p
from thetahat.symbolic.algebra import Expr, apply, lift

_MAX_WHOLE_POWER = 16


def _exactly(value: np.ndarray, low: float, high: float, whole: float) -> np.ndarray:
    """A parameter as it is meant. The search only comes within rounding of a whole number, or of a closed end."""
    for end in (low, high):
        value = np.where(abs(value - end) < 1e-25 + 1e-15 * abs(end), end, value)
    return np.rint(value) if whole else value


# Functions that NumPy evaluates directly; `calculus` has their derivatives.
ELEMENTARY: dict[str, Callable[..., np.ndarray]] = {
    "exp": np.exp,
    "expm1": np.expm1,
    "log": np.log,
    "log1p": log1p,
    "expit": expit,
    "sin": np.sin,
    "cos": np.cos,
    "atan": np.arctan,
    "atan2": np.arctan2,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "asinh": np.arcsinh,
    "abs": np.abs,
    "ndtri": ndtri,
    "sign": lambda u: np.copysign(1.0, u),
    "max": np.maximum,
    "level": np.maximum,  # which counts as a constant
    "exactly": _exactly,  # likewise
    "min": np.minimum,
    "<": np.less,
    "<=": np.less_equal,
    "==": np.equal,
}
COMPARISONS = ("<", "<=", "==")
_NEVER_NEGATIVE = ("exp", "expit", "cosh", "abs", *COMPARISONS)


@dataclass(frozen=True)
class Primitive:
    """A function that carries its own derivatives, as `numerics.jets` lays down. Its name identifies it."""

    name: str
    jet: JetFunction = field(repr=False, compare=False)
    positive: bool = False

    def __call__(self, *args: Expr) -> Expr:
        values = [arg.constant for arg in args]
        if None not in values:
            with np.errstate(all="ignore"):
                return lift(float(self.jet(*np.array(values), wrt=())[0]))
        return apply("call", *args, tag=(self, ()), positive=self.positive)


def primitive(name: str, positive: bool = False) -> Primitive:
    return Primitive(name, getattr(special, name), positive)


softplus = primitive("softplus", positive=True)
log1mexp = primitive("log1mexp")
log_cloglog = primitive("log_cloglog")
lgamma = primitive("lgamma")


def elementary(op: str, *args: Expr) -> Expr:
    values = [arg.constant for arg in args]
    if None not in values:
        with np.errstate(all="ignore"):
            return lift(float(ELEMENTARY[op](*values)))
    return apply(op, *args, positive=op in _NEVER_NEGATIVE)


def exp(u: Expr) -> Expr:
    found = u.lone("log")
    return found.args[0] if found else elementary("exp", u)


def log(u: Expr) -> Expr:
    """The logarithm, taken apart into a sum wherever the factors are known to be positive."""
    if len(u.terms) > 1 and ((), 1.0) in u.terms:
        return _log1p(u - 1)
    if len(u.terms) != 1 or u.constant is not None:
        return elementary("log", u)
    ((monomial, coefficient),) = u.terms
    total = elementary("log", lift(abs(coefficient)))
    rest = lift(math.copysign(1.0, coefficient))
    for atom, n in monomial:
        if atom.positive:
            total += n * _log_of_factor(lift(atom))
        elif n % 2 == 0:
            total += n / 2 * elementary("log", lift(atom) ** 2)
        else:
            rest *= lift(atom) ** n
    if rest.constant is None and len(rest.terms[0][0]) == 1:
        ((atom, n),) = rest.terms[0][0]
        return total + n * _log_of_factor(lift(atom) * rest.terms[0][1])
    return total + elementary("log", rest)


def _log_of_factor(u: Expr) -> Expr:
    if found := u.lone("exp"):
        return found.args[0]
    if found := u.lone("expit"):
        return -softplus(-found.args[0])
    if found := u.lone("expm1", -1.0):
        return log1mexp(found.args[0])
    if found := u.lone("expm1"):
        return found.args[0] + log1mexp(-found.args[0])
    if found := u.lone("sum"):
        return log(found.args[0])
    if found := u.lone("power"):
        return found.exponent * log(found.args[0])
    if found := u.lone("where"):
        return where(found.args[0], log(found.args[1]), log(found.args[2]))
    return elementary("log", u)


def _log1p(u: Expr) -> Expr:
    if found := u.lone("exp"):
        return softplus(found.args[0])
    if u.lone("exp", -1.0) or u.lone("expit", -1.0):
        return log((1 + u).sealed())
    return apply("log1p", u, positive=u.positive)


def logit(p: Expr) -> Expr:
    found = p.lone("expit")
    return found.args[0] if found else log(p) - log(1 - p)


def power(base: Expr, exponent: Expr) -> Expr:
    n = exponent.constant
    if n is None:
        return exp(exponent * log(base))
    if base.constant is not None:
        with np.errstate(all="ignore"):
            return lift(float(np.power(base.constant, n)))
    if n.is_integer() and abs(n) <= _MAX_WHOLE_POWER:
        return base ** int(n)
    return apply("power", base, tag=n, positive=n % 2 != 1)


def where(condition: Expr, yes: Expr, no: Expr) -> Expr:
    """A choice by row. The branch not chosen may be NaN, and so may its derivatives."""
    if condition.constant is not None:
        return yes if condition.constant else no
    if yes.terms == no.terms:
        return yes
    return apply("where", condition, yes, no, positive=yes.positive and no.positive)


def less(left: Expr, right: Expr | float, or_equal: bool = False) -> Expr:
    return elementary("<=" if or_equal else "<", left, lift(right))


def log_add(a: Expr, b: Expr) -> Expr:
    """log(e^a + e^b)."""
    return where(less(a, b), b + softplus(a - b), a + softplus(b - a))


def log_complement(log_p: Expr) -> Expr:
    """log(1 - p), by way of log(-log p), which does not underflow where a hazard is tiny."""
    return log_cloglog(log(-log_p))
