"""A parsed formula as a SymPy expression. The text itself never reaches SymPy."""

import math
import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import reduce

import sympy as sp
from sympy import Expr

from thetahat.derivation.board import figure
from thetahat.derivation.budget import TooHardError
from thetahat.derivation.notation import Holds, Phi, Probit, Root, Size, Where, Word, Zeta, kept
from thetahat.symbolic.parse import Node, parse

# SymPy works out powers and factorials of exact numbers in single steps that no budget can stop.
_LARGEST_EXACT = 10_000

_SAME_NAME = "exp log ln sin cos tan atan atan2 sinh cosh tanh asinh erf erfc"
_CONSTANTS = {"pi": sp.pi, "π": sp.pi, "e": sp.E, "inf": sp.oo}


def _less(a: Expr, b: Expr, relation: str = "<") -> Expr:
    return Holds(a, Word(relation), b)


_FUNCTIONS: dict[str, Callable[..., Expr]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
    "neg": operator.neg,
    "<": _less,
    "<=": lambda a, b: _less(a, b, "<="),
    ">": lambda a, b: _less(b, a),
    ">=": lambda a, b: _less(b, a, "<="),
    "==": lambda a, b: _less(b, a, "=") if a.is_number else _less(a, b, "="),
    "where": Where,
    "min": lambda *args: reduce(lambda a, b: Where(_less(a, b), a, b), args),
    "max": lambda *args: reduce(lambda a, b: Where(_less(a, b), b, a), args),
    "abs": Size,
    "sign": lambda u: Where(_less(u, sp.S.Zero), -1, 1),
    "sqrt": lambda u: Root(u, 2),
    **{name: getattr(sp, name) for name in _SAME_NAME.split()},
    **{"gamma": sp.gamma, "lgamma": sp.loggamma, "factorial": sp.factorial, "choose": sp.binomial, "Phi": Phi},
    "beta": lambda a, b: sp.beta(a, b, evaluate=False),
    "lbeta": lambda a, b: sp.loggamma(a) + sp.loggamma(b) - sp.loggamma(a + b),
    "zeta": lambda s: Zeta(s, 0),
    "i0": lambda u: sp.besseli(0, u),
    # The engine's stable functions are plain mathematics here.
    "log10": lambda u: sp.log(u) / sp.log(10),
    "log2": lambda u: sp.log(u) / sp.log(2),
    "sech": lambda u: 1 / sp.cosh(u),
    "phi": lambda z: sp.exp(-(z**2) / 2) / Root(2 * sp.pi, 2),
    "log1p": lambda u: sp.log(1 + u),
    "expm1": lambda u: sp.exp(u) - 1,
    "expm1mx": lambda u: sp.exp(u) - 1 - u,
    "logit": lambda p: sp.log(p) - sp.log(1 - p),
    "expit": lambda u: 1 / (1 + sp.exp(-u)),
    "softplus": lambda u: sp.log(1 + sp.exp(u)),
    "log1mexp": lambda u: sp.log(1 - sp.exp(u)),
    "log_cloglog": lambda u: sp.log(1 - sp.exp(-sp.exp(u))),
    "log1prel": lambda u: sp.S.One if u == 0 else sp.log(1 + u) / u,
    "exprel": lambda u: sp.S.One if u == 0 else (sp.exp(u) - 1) / u,
    "ndtri": Probit,
    "log_ndtr": lambda z: sp.log(Phi(z)),
    "log_i0e": lambda u: sp.log(sp.besseli(0, u)) - u,
    "stirling": lambda u: sp.loggamma(u) - (u - sp.S.Half) * sp.log(u) + u - sp.log(2 * sp.pi) / 2,
}
_FUNCTIONS |= {"arctan": sp.atan, "Gamma": sp.gamma, "Γ": sp.gamma, "Φ": Phi}

# For showing a formula as it was typed, since SymPy would write (2 + t) / 4 as 1/2 + t/4.
AS_TYPED: dict[str, Callable[..., Expr]] = {
    "*": lambda a, b: kept(a) * kept(b),
    "/": lambda a, b: kept(a) / kept(b),
    "neg": lambda a: -kept(a),
    "choose": lambda *args: sp.binomial(*(map(figure, args) if all(each.is_Number for each in args) else args)),
    "factorial": lambda n: sp.factorial(figure(n) if n.is_Number else n),
}


def translate(
    formula: str,
    names: Mapping[str, Expr],
    definitions: Mapping[str, str],
    calls: Mapping[str, Callable[..., Expr]] = {},
) -> Expr:
    """`definitions` are named sub-formulas, each of which may use the earlier ones. `calls` are more functions, and
    the one named "number" reads the numbers.
    """
    functions = _FUNCTIONS | dict(calls)

    def build(node: Node) -> Expr:
        if node.kind == "number":
            return functions.get("number", exact)(float(node.text))
        if node.kind == "call":
            if node.text not in functions:
                raise TooHardError
            return _tame(functions[node.text](*map(build, node.args)))
        if node.text in names:
            return names[node.text]
        if node.text in definitions:
            earlier = dict(list(definitions.items())[: list(definitions).index(node.text)])
            return translate(definitions[node.text], names, earlier, calls)
        if node.text not in _CONSTANTS:
            raise TooHardError
        return _CONSTANTS[node.text]

    return build(parse(formula))


def exact(value: float) -> Expr:
    """As a fraction, where a small one is what was written."""
    if math.isinf(value):
        return sp.oo if value > 0 else -sp.oo
    fraction = Fraction(repr(float(value)))
    small = max(abs(fraction.numerator), fraction.denominator) <= _LARGEST_EXACT
    return sp.Rational(fraction.numerator, fraction.denominator) if small else sp.Float(value)


def _tame(expression: Expr) -> Expr:
    numbers = expression.atoms(sp.Rational, sp.Float)
    if expression.has(sp.nan, sp.zoo, sp.I) or any(abs(number) > 1e300 for number in numbers):
        raise TooHardError
    large = [number for number in numbers if number.is_Rational and max(abs(number.p), number.q) > _LARGEST_EXACT]
    return expression.xreplace({number: sp.Float(number, 17) for number in large})
