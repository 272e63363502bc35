"""Definite integrals that a substitution turns into Euler's gamma and beta integrals.

They cover the moments of nearly every density of a first course in a few milliseconds, where SymPy's general routine
takes seconds and answers in cases. A factor log(u) comes of differentiating in the power of u.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import sympy as sp
from sympy import Expr

from thetahat.derivation.budget import TooHardError, attempt
from thetahat.derivation.notation import Sign, Size, plain_roots, shortest
from thetahat.derivation.signs import Signs
from thetahat.derivation.sums import terms

_HIGHEST_POWER = 6
_U = sp.Dummy("u", positive=True)

Substitution = tuple[list[Expr], bool]  # x in terms of u, on each piece; and whether u ends at 1, not at infinity


@dataclass
class _Term:
    """constant * u^power * exp(exponent) * the product of (1 + monomial)^its power."""

    constant: Expr = sp.S.One
    power: Expr = sp.S.Zero
    exponent: Expr = sp.S.Zero
    binomials: dict[Expr, Expr] = field(default_factory=lambda: defaultdict(lambda: sp.S.Zero))

    def log(self) -> Expr:
        logs = (power * sp.log(1 + monomial) for monomial, power in self.binomials.items())
        return sp.Add(sp.expand_log(sp.log(self.constant)), self.power * sp.log(_U), self.exponent, *logs)


class Integrals:
    """`needs` gathers what must be positive for the answers to hold, where that is not proved."""

    def __init__(self, signs: Signs) -> None:
        self.signs = signs
        self.needs: set[Expr] = set()

    def over(self, density: Expr, x: sp.Symbol, low: Expr, high: Expr, times: Expr = sp.S.One) -> Expr:
        """Of `times * density`."""
        density, times = (plain_roots(each).replace(Sign, sp.sign) for each in (density, times))
        for pieces, unit in _substitutions(density, x, low, high, (density * times).has(Size, sp.sign)):
            before = set(self.needs)
            found = attempt(lambda: sp.Add(*(self._piece(density * times, x, each, unit) for each in pieces)))  # noqa: B023
            if found is not None:
                return self.simplified(found)
            self.needs = before
        raise TooHardError

    def simplified(self, expression: Expr) -> Expr:
        """With gamma(a + 1) as a gamma(a), and b^(a + 1) as b b^a, so that like factors cancel."""
        found = expression.replace(lambda each: isinstance(each, (sp.gamma, sp.polygamma)), _unshifted)
        found = sp.expand_power_exp(sp.powdenest(sp.expand_power_base(found, force=True), force=True))
        found = self.signs.factored(found)
        return found if (joined := sp.powsimp(found, combine="exp")) == found else self.signs.factored(joined)

    def _piece(self, integrand: Expr, x: sp.Symbol, place: Expr, unit: bool) -> Expr:
        slope = place.diff(_U)
        body = integrand.xreplace({x: place}) * slope * (self.signs(slope) or 1)
        body = body.replace(Size, self._size)
        body = body.replace(
            lambda each: isinstance(each, sp.log) and each.has(_U), lambda each: self._term(each.args[0]).log()
        )
        return sp.Add(*(self._euler(term, unit) for term in terms(_multiplied_out(body))))

    def _term(self, node: Expr, power: Expr = sp.S.One, found: _Term | None = None) -> _Term:
        found = found or _Term()
        base, exponent = node.as_base_exp()
        if not node.has(_U):
            found.constant *= node**power
        elif node == _U:
            found.power += power
        elif node.is_Mul:
            for factor in node.args:
                self._term(factor, power, found)
        elif exponent.has(_U):
            for term in terms(_multiplied_out(power * exponent * sp.log(base))):
                coefficient, function = term.as_independent(_U, as_Add=False)
                if isinstance(function, sp.log):
                    self._term(function.args[0], coefficient, found)
                elif function == 1:
                    found.constant *= sp.exp(term)
                else:
                    found.exponent += term
        elif exponent != 1:
            self._term(base, power * exponent, found)
        elif node.is_Add:
            self._sum(node, power, found)
        else:
            raise TooHardError
        return found

    def _sum(self, node: Expr, power: Expr, found: _Term) -> None:
        like: dict[Expr, Expr] = defaultdict(lambda: sp.S.Zero)
        for term in terms(_multiplied_out(node)):
            coefficient, degree = self._monomial(term)
            like[degree] += coefficient
        monomials = [(degree, short) for degree, each in like.items() if (short := self.signs.factored(each)) != 0]
        if not 0 < len(monomials) < 3:
            raise TooHardError
        (least, first), *rest = monomials[:: self.signs(monomials[-1][0] - monomials[0][0]) or 1]
        found.constant *= first**power
        found.power += least * power
        for degree, coefficient in rest:
            found.binomials[self.signs.factored(coefficient / first) * _U ** (degree - least)] += power

    def _monomial(self, node: Expr) -> tuple[Expr, Expr]:
        term = self._term(node)
        if term.exponent != 0 or any(power != 0 for power in term.binomials.values()):
            raise TooHardError
        return term.constant, term.power

    def _euler(self, node: Expr, unit: bool) -> Expr:
        logs = [each for each in sp.Mul.make_args(node) if _is_log(each)]
        term = self._term(node / sp.Mul(*logs))
        counts = {each.as_base_exp()[0].args[0]: each.as_base_exp()[1] for each in logs}
        of_u = counts.pop(_U, 0)
        monomials = {each for each, power in term.binomials.items() if sp.expand(power) != 0} | {v - 1 for v in counts}
        if len(monomials) + (term.exponent != 0) > 1:
            raise TooHardError
        a, d = sp.Dummy(), sp.Dummy()
        at = {a: sp.expand(term.power + 1), d: sp.expand(sum(term.binomials[each] for each in monomials))}
        b, c = self._monomial(sp.factor_terms(next(iter(monomials), term.exponent or _U)))
        if unit and term.exponent == 0 and not monomials:
            value, needs = 1 / a, [a]
        elif unit and monomials and b == -1:
            value, needs = sp.gamma(a / c) * sp.gamma(d + 1) / sp.gamma(a / c + d + 1) / c, [a, c, d + 1]
        elif not unit and monomials:
            value = sp.gamma(a / c) * sp.gamma(-d - a / c) / sp.gamma(-d) / b ** (a / c) / self._size(c)
            needs = [b, a / c, -d - a / c]
        elif not unit and term.exponent != 0:
            value, needs = sp.gamma(a / c) / (-b) ** (a / c) / self._size(c), [-b, a / c]
        else:
            raise TooHardError
        for need in needs:
            self._require(self.signs.factored(need.xreplace(at)))
        return term.constant * value.diff(a, of_u).diff(d, sum(counts.values())).xreplace(at)

    def _size(self, value: Expr) -> Expr:
        if (sign := self.signs(value)) is None:
            raise TooHardError
        return sign * value

    def _require(self, positive: Expr) -> None:
        if (sign := self.signs(positive)) is None:
            self.needs.add(positive)
        elif sign != 1:
            raise TooHardError


def mass(kernel: Expr, x: sp.Symbol, values: list[Expr] | tuple[Expr, Expr], discrete: bool, signs: Signs) -> Expr:
    """Its sum over a list of values; or its sum or integral between two ends."""
    integrals = Integrals(signs)
    if isinstance(values, list):
        return shortest(found := sp.Add(*(kernel.xreplace({x: value}) for value in values)), signs.factored(found))
    if discrete:
        k = sp.Dummy(integer=True, nonnegative=True)
        found = sp.summation(kernel.xreplace({x: values[0] + k}), (k, 0, values[1] - values[0]))
        found = sp.piecewise_fold(found)
        found = found.args[0].expr if isinstance(found, sp.Piecewise) else found  # where it converges
    else:
        found = attempt(lambda: integrals.over(kernel, x, *values)) or _by_antiderivative(kernel, x, *values)
    if any(not isinstance(each, (sp.exp, sp.log, sp.gamma)) for each in found.atoms(sp.Function, sp.Sum, sp.Integral)):
        raise TooHardError
    if found.has(sp.oo, -sp.oo, sp.nan, sp.zoo, sp.I):
        raise TooHardError
    return integrals.simplified(found)


def _by_antiderivative(kernel: Expr, x: sp.Symbol, low: Expr, high: Expr) -> Expr:
    t = sp.Dummy(real=True)
    return sp.integrate(
        kernel.xreplace({x: t}), (t, low, high), conds="none", meijerg=False, manual=False, heurisch=False
    )


def _substitutions(density: Expr, x: sp.Symbol, low: Expr, high: Expr, cornered: bool) -> Iterator[Substitution]:
    if low.is_finite is not False and high.is_finite is not False:
        if not cornered:
            yield [low + (high - low) * _U], True
        yield [(low + high) / 2 + side * (high - low) / 2 * _U for side in (1, -1)], True
        return
    if low.is_finite is not False:
        yield [low + _U], False
        if low != 0:
            yield [low / _U], True
    elif high.is_finite is not False:
        yield [high - _U], False
    for inner, inverse in ((x, sp.Id), (sp.log(x), sp.exp)):
        if (low, high) == (inverse(-sp.oo), sp.oo) and density.has(inner):
            centre = _centre(density, inner, x)
            yield [inverse(centre + side * _U) for side in (1, -1)], False
    if (low, high) == (-sp.oo, sp.oo):
        for each in sorted(density.atoms(sp.exp), key=sp.count_ops):
            if (slope := each.exp.diff(x)) != 0 and not slope.has(x):
                yield [(sp.log(_U) - each.exp.xreplace({x: sp.S.Zero})) / slope], False
                return


def _centre(density: Expr, inner: Expr, x: sp.Symbol) -> Expr:
    """Where a difference such as x - mean, which is squared or has its size taken, is 0."""
    insides = [each.base for each in density.atoms(sp.Pow) if each.exp == 2] + [
        each.args[0] for each in density.atoms(Size)
    ]
    for inside in sorted(insides, key=sp.default_sort_key):
        line = inside.xreplace({inner: _U})
        if (slope := line.diff(_U)) != 0 and not slope.has(_U, x):
            return sp.cancel(-line.xreplace({_U: sp.S.Zero}) / slope)
    return sp.S.Zero


def _is_log(factor: Expr) -> bool:
    base, exponent = factor.as_base_exp()
    return bool(isinstance(base, sp.log) and base.has(_U) and exponent.is_Integer and exponent > 0)


def _multiplied_out(node: Expr) -> Expr:
    """The whole powers of sums among its terms' factors."""
    if node.is_Add or node.is_Mul:
        return node.func(*map(_multiplied_out, node.args))
    if node.is_Pow and node.has(_U) and node.exp.is_Integer and 1 < node.exp <= _HIGHEST_POWER:
        return sp.expand_multinomial(sp.Add(*terms(_multiplied_out(node.base))) ** node.exp, deep=False)
    return node


def _unshifted(function: Expr) -> Expr:
    return sp.expand_func(function.func(*map(sp.expand, function.args)), deep=False)
