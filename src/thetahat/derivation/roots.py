"""Solving one equation for one parameter, where that comes down to a polynomial of low degree."""

import math
from typing import NamedTuple

import sympy as sp
from sympy import Expr

from thetahat.derivation.notation import Root, Statistic, shortest
from thetahat.derivation.signs import Signs, leaves
from thetahat.derivation.sums import spread, terms

_HIGHEST_DEGREE = 24


class Roots(NamedTuple):
    values: list[Expr]  # all that may lie in the range; none if the polynomial's degree is too high
    polynomial: Expr | None = None  # what is left when the fractions are cleared, where that is worth showing
    other: Expr | None = None  # the root of a quadratic that is proved to lie outside the range


def roots(equation: Expr, unknown: sp.Symbol, ends: tuple[Expr, Expr], signs: Signs) -> Roots | None:
    """Of equation = 0, between the ends. None if it is not algebraic in the unknown, or in one function of it."""
    equation = spread(equation, [unknown])
    if not equation.has(unknown) or any(each.has(unknown) for each in equation.atoms(Statistic)):
        return None
    degrees = [each.exp.q for each in equation.atoms(sp.Pow) if each.base == unknown and each.exp.is_Rational]
    if (degree := math.lcm(*degrees)) > 1 and unknown.is_positive:
        y = sp.Dummy(positive=True)
        reach = ends[0] ** sp.Rational(1, degree), ends[1] ** sp.Rational(1, degree)
        radical = roots(equation.xreplace({unknown: y**degree}), y, reach, signs)
        return radical and Roots([value**degree for value in radical.values])
    hidden: dict[Expr, Expr] = {unknown: unknown}
    masked = equation.xreplace({leaf: _masked(leaf, unknown, hidden) for leaf in sp.ordered(leaves(equation))})
    shown = {symbol: leaf for leaf, symbol in hidden.items()}
    moving = {symbol for symbol, leaf in shown.items() if leaf.has(unknown)}
    factors = [
        factor
        for factor, _ in sp.factor_list(sp.together(masked).as_numer_denom()[0])[1]
        if factor.free_symbols & moving and not signs(factor.xreplace(shown))
    ]
    if len(factors) == 1 and {shown[each] for each in factors[0].free_symbols & moving} == _circle(unknown):
        return _angles(factors[0], hidden[sp.cos(unknown)], hidden[sp.sin(unknown)], shown)

    found = []
    for factor in factors:
        variable, *others = factor.free_symbols & moving
        if others or sp.degree(factor, variable) > _HIGHEST_DEGREE:
            return None
        coefficients = [signs.tidy(each.xreplace(shown)) for each in sp.Poly(factor, variable).all_coeffs()]
        kernel = shown[variable]
        reach = ends if kernel == unknown else (sp.S.Zero if kernel.is_positive else -sp.oo, sp.oo)
        solved = _polynomial(coefficients, kernel, reach, signs)
        if kernel != unknown:
            inverted = [_inverted(kernel, value, unknown, ends, signs) for value in solved.values]
            if not inverted or None in inverted:
                return None
            solved = Roots([value for each in inverted if each for value in each.values], solved.polynomial)
        found.append(solved)
    if len(found) == 1:
        return found[0]
    return Roots([value for each in found for value in each.values]) if all(each.values for each in found) else None


def _masked(leaf: Expr, unknown: sp.Symbol, hidden: dict[Expr, Expr]) -> Expr:
    """The leaf in plain symbols. Powers that differ by a whole number, or a whole factor, share one."""

    def symbol(part: Expr) -> Expr:
        return part if part.is_Number else hidden.setdefault(part, sp.Dummy(f"u{len(hidden)}"))

    base, exponent = leaf.as_base_exp()
    if exponent == 1 or not leaf.has(unknown):
        return symbol(leaf)
    product = sp.S.One
    for term in terms(exponent):
        whole, rest = term.as_coeff_Mul()
        whole, rest = (whole.p, rest / whole.q) if whole.is_Rational else (1, term)
        product *= (base if rest == 1 and base.is_Symbol else symbol(base**rest)) ** whole
    return product


def _polynomial(coefficients: list[Expr], y: Expr, ends: tuple[Expr, Expr], signs: Signs) -> Roots:
    if signs(coefficients[0]) == -1:
        coefficients = [-each for each in coefficients]
    degree = len(coefficients) - 1
    whole = sp.Add(*(each * y ** (degree - i) for i, each in enumerate(coefficients)))
    if not any(each != 0 for each in coefficients[1:-1]):
        ratio = -coefficients[-1] / coefficients[0]
        root = Root(shortest(signs.factored(ratio), ratio if degree > 1 else sp.Add(*terms(ratio))), degree)
        return Roots([root] if degree % 2 or ends[0] >= 0 else [root, -root])
    if degree == 4 and coefficients[1] == coefficients[3] == 0 and ends[0] >= 0:
        squares = _polynomial(coefficients[::2], y**2, (ends[0] ** 2, ends[1] ** 2), signs)
        return Roots([Root(value, 2) for value in squares.values], whole)
    if degree > 2:
        return Roots([], whole)

    a, b, c = coefficients
    half = all(term.as_coeff_Mul()[0].is_even for term in sp.Add.make_args(b))
    size = -b if b.could_extract_minus_sign() else b
    b, square, below = (b / 2, (size / 2) ** 2 - a * c, a) if half else (b, size**2 - 4 * a * c, 2 * a)
    root = Root(shortest(square, sp.Add(*terms(sp.expand_multinomial(square, deep=False)))), 2)
    rising, falling = (-b + root) / below, (-b - root) / below  # as the quadratic crosses 0
    at_ends = [signs(a if end.is_infinite else sp.Add(*terms(whole.xreplace({y: end})))) for end in ends]
    if at_ends == [-1, 1]:
        return Roots([rising], whole, falling)
    return Roots([falling], whole, rising) if at_ends == [1, -1] else Roots([rising, falling], whole)


def _inverted(kernel: Expr, value: Expr, unknown: sp.Symbol, ends: tuple[Expr, Expr], signs: Signs) -> Roots | None:
    """The roots of kernel = value."""
    base, exponent = kernel.as_base_exp()
    if isinstance(kernel, sp.log):
        inner, target = kernel.args[0], sp.exp(value)
    elif exponent == 1 or (base.has(unknown) and exponent.has(unknown)):
        return None
    elif base.has(unknown):
        inner, target = base, value ** (1 / exponent) if (1 / exponent).is_Integer else Root(value, exponent)
    else:
        inner, target = exponent, sp.log(value) / sp.log(base)
    return Roots([target]) if inner == unknown else roots(inner - target, unknown, ends, signs)


def _circle(angle: sp.Symbol) -> set[Expr]:
    return {sp.cos(angle), sp.sin(angle)}


def _angles(factor: Expr, cosine: Expr, sine: Expr, shown: dict[Expr, Expr]) -> Roots | None:
    """Of a cos + b sin = 0: two opposite directions."""
    a, b = factor.coeff(cosine), factor.coeff(sine)
    if sp.expand(factor - a * cosine - b * sine) != 0 or (a + b).has(cosine, sine):
        return None
    a, b = (each.xreplace(shown) for each in ((-a, -b) if a.could_extract_minus_sign() else (a, b)))
    return Roots([sp.atan2(a, -b, evaluate=False), sp.atan2(-a, b, evaluate=False)])
