"""Exact derivatives, and the separation of a log-density into data terms times parameter terms."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from thetahat.errors import InputError
from thetahat.numerics.jets import pairs
from thetahat.symbolic.algebra import Atom, Expr, apply, lift, multiply
from thetahat.symbolic.functions import COMPARISONS, ELEMENTARY, elementary, less, power, where

_MAX_EXPANDED_POWER = 4
_MAX_SEPARATED_TERMS = 200
_MAX_FACTORS = 60_000

# The derivative of each one-argument atom, from the atom `y` and its argument `u`.
_SLOPES: dict[str, Callable[[Expr, Expr], Expr]] = {
    "sum": lambda y, u: lift(1.0),
    "exp": lambda y, u: y,
    "expm1": lambda y, u: elementary("exp", u),
    "log": lambda y, u: u**-1,
    "log1p": lambda y, u: (1 + u) ** -1,
    "expit": lambda y, u: y * elementary("expit", -u),
    "sin": lambda y, u: elementary("cos", u),
    "cos": lambda y, u: -elementary("sin", u),
    "atan": lambda y, u: (1 + u**2) ** -1,
    "sinh": lambda y, u: elementary("cosh", u),
    "asinh": lambda y, u: elementary("cosh", y) ** -1,
    "cosh": lambda y, u: elementary("sinh", u),
    "ndtri": lambda y, u: elementary("exp", y**2 / 2) * math.sqrt(2 * math.pi),
    "abs": lambda y, u: elementary("sign", u),
}


def differentiator(variable: str) -> Callable[[Expr], Expr]:
    """A function that differentiates in one symbol, and remembers the atoms that it has met."""

    def of_expression(expression: Expr) -> Expr:
        terms, factors = [], 0
        for monomial, coefficient in expression.terms:
            for atom, n in monomial:
                if variable in atom.symbols:
                    rest = multiply(monomial, ((atom, -1),))
                    slopes = of_atom(atom).terms
                    factors += sum(len(rest) + len(inner) for inner, _ in slopes)
                    if factors > _MAX_FACTORS:
                        raise InputError(f"The formula is too intricate: a derivative passes {_MAX_FACTORS:,} factors.")
                    terms += [(multiply(rest, inner), coefficient * n * c) for inner, c in slopes]
        return Expr(terms)

    @cache
    def of_atom(atom: Atom) -> Expr:
        args = atom.args
        if atom.op == "symbol":
            return lift(1.0)
        if atom.op in ("sign", "level", "exactly", *COMPARISONS):
            return Expr()
        if atom.op == "where":
            return where(args[0], of_expression(args[1]), of_expression(args[2]))
        if atom.op in ("min", "max"):
            first = less(args[0], args[1]) if atom.op == "min" else less(args[1], args[0])
            return where(first, of_expression(args[0]), of_expression(args[1]))
        slopes = (
            _partial(atom, i).expanded_times(of_expression(a)) for i, a in enumerate(args) if variable in a.symbols
        )
        return sum(slopes, Expr())

    return of_expression


def _partial(atom: Atom, i: int) -> Expr:
    args = atom.args
    if atom.op == "call":
        primitive, taken = atom.call
        return apply("call", *args, tag=(primitive, tuple(sorted((*taken, i)))))
    if atom.op == "power":
        return atom.exponent * power(args[0], lift(atom.exponent - 1))
    if atom.op == "atan2":
        return (args[1], -args[0])[i] / (args[0] ** 2 + args[1] ** 2)
    return _SLOPES[atom.op](lift(atom), args[0])


def jet(expression: Expr, variables: Sequence[str], order: int = 2) -> list[Expr]:
    """The expression with its derivatives up to the first or second, in the order of `numerics.jets`."""
    by = [differentiator(variable) for variable in variables if order]
    gradient = [derivative(expression) for derivative in by]
    return [expression, *gradient, *(by[j](gradient[i]) for i, j in pairs(len(by)) if order > 1)]


def hidden_terms(expression: Expr) -> Expr:
    """The total size of the terms inside its choices, which may cancel there unseen."""
    total = Expr()
    for monomial, coefficient in expression.terms:
        for atom in (atom for atom, n in monomial if atom.op == "where" and n == 1):
            factor = elementary("abs", Expr([(multiply(monomial, ((atom, -1),)), coefficient)]))
            total += factor * where(atom.args[0], *map(size_of_terms, atom.args[1:]))
    return total


def size_of_terms(expression: Expr) -> Expr:
    """What its rounding error is in proportion to."""
    return sum((elementary("abs", Expr([term])) for term in expression.terms), hidden_terms(expression))


def separated(expression: Expr, rows: frozenset[str], variables: frozenset[str]) -> Expr | None:
    """The expression with no atom that depends on both a row and a variable, or None if it has no such form.

    Sums over rows of such an expression are sufficient statistics. Squares are expanded about the point where the
    variables are 0, which is near the estimate, so that little cancels.
    """

    def mixed(part: Atom | Expr) -> bool:
        return bool(part.symbols & rows and part.symbols & variables)

    def split(inner: Expr) -> tuple[Expr, Expr]:
        """A sum as its value at the origin, and its change from there, which must be the same for every row."""
        origin = substitute(inner, dict.fromkeys(variables, Expr()))
        if (inner - origin).symbols & rows:
            raise _InseparableError
        return origin, inner - origin

    def factor(atom: Atom, n: int) -> Expr:
        if not mixed(atom):
            return lift(atom) ** n
        if atom.op == "cos" and n == 1:
            a, b = split(atom.args[0])
            return elementary("cos", a) * elementary("cos", b) - elementary("sin", a) * elementary("sin", b)
        if atom.op != "sum" or not 0 < n <= _MAX_EXPANDED_POWER:
            raise _InseparableError
        if n == 1:
            return expand(atom.args[0])
        origin, change = split(atom.args[0])
        product = base = origin.sealed() + change.sealed()
        for _ in range(n - 1):
            product = product.expanded_times(base)
        return product

    @cache
    def expand(part: Expr) -> Expr:
        total = Expr()
        for monomial, coefficient in part.terms:
            product = lift(coefficient)
            for atom, n in monomial:
                product = product.expanded_times(factor(atom, n))
                if len(product.terms) > _MAX_SEPARATED_TERMS:
                    raise _InseparableError
            total += product
        return total

    try:
        return expand(expression)
    except _InseparableError:
        return None


class _InseparableError(Exception):
    pass


def substitute(expression: Expr, values: Mapping[str, Expr]) -> Expr:
    variables = frozenset(values)

    @cache
    def of_atom(atom: Atom) -> Expr:
        if not atom.symbols & variables:
            return lift(atom)
        if atom.op == "symbol":
            return values[atom.name]
        args = [of_expression(arg) for arg in atom.args]
        if atom.op in ELEMENTARY:
            return elementary(atom.op, *args)
        return args[0] if atom.op == "sum" else apply(atom.op, *args, tag=atom.tag, positive=atom.positive)

    def of_expression(part: Expr) -> Expr:
        total = Expr()
        for monomial, coefficient in part.terms:
            product = lift(coefficient)
            for atom, n in monomial:
                product *= of_atom(atom) ** n
            total += product
        return total

    return of_expression(expression)
