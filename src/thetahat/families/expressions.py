"""A family's distribution as expressions, in whatever expressions are given for its parameters."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from thetahat.families.domain import Domain
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, lift, symbol
from thetahat.symbolic.calculus import differentiator
from thetahat.symbolic.operators import log_total, root
from thetahat.symbolic.shape import crossing, mixed_parts, multiplied_out, steadied, switches

if TYPE_CHECKING:
    from thetahat.families.family import Family

Parameters = Mapping[str, Expr]  # each parameter, and the trials
_NEGATIVE = -1e-15  # beyond rounding
_UNDERFLOW = -700.0
_ROUNDING = 1e-15  # of each term of an end of the support


class MovingEnd(NamedTuple):
    """An end of the support that a parameter moves. It is `slope * parameter + intercept`, unless the slope is 0."""

    side: int  # 0 below, 1 above
    parameter: str
    slope: float
    intercept: float


class Expressions:
    """All that the engine knows of a distribution. What the declaration leaves out is derived from the density.

    Each method takes and gives expressions, so a family made from others is a subclass that calls theirs.
    """

    subtracts_tails = True  # of the whole, for the probability of an interval

    def __init__(self, family: "Family") -> None:
        self.family = family

    def ends(self, params: Parameters) -> tuple[Expr, Expr]:
        """Of the support."""
        support = self.family.values
        low, high = support.formulas
        return (
            self.family.express(low, params) if low else lift(support.low),
            self.family.express(high, params) if high else lift(support.high),
        )

    @cached_property
    def moving_ends(self) -> list[MovingEnd]:
        symbols, found = self.family.symbols, []
        for side, end in enumerate(self.ends(symbols)):
            for name in sorted(end.symbols & self.family.params.keys()):
                slope = differentiator(name)(end).constant
                intercept = None if slope is None else (end - slope * symbols[name]).constant
                line = (slope, intercept) if slope and intercept is not None else (0.0, 0.0)
                found.append(MovingEnd(side, name, *line))
        return found

    @cached_property
    def switch_places(self) -> list[Expr]:
        """Where the density changes from one formula to another."""
        found = switches(self.log_formula(self.family.symbols, self.family.observed()))
        places = (crossing(switch, "x") for switch in found if "x" in switch.symbols)
        return list({place.terms: place for place in map(multiplied_out, filter(None, places))}.values())

    @cached_property
    def corners(self) -> list[Expr]:
        """The places inside the support at which the density may not be differentiable."""
        ends = [multiplied_out(end).terms for end in self.ends(self.family.symbols)]
        return [place for place in self.switch_places if place.terms not in ends]

    @cached_property
    def replaced(self) -> Mapping[str, Domain]:
        """The parameters that are reported, but have given way to others in the search."""
        usual = self.family.relations.reported
        domains = {} if usual is None or isinstance(usual.family, str) else usual.family.domains
        return {name: domain for name, domain in domains.items() if name not in self.family.params}

    def _outside(self, params: Parameters) -> Expr:
        """-inf where a parameter that was replaced has left its range, and else 0."""
        total = Expr()
        for name, domain in self.replaced.items():
            for end, closed, inward in zip((domain.low, domain.high), domain.closed, (1, -1)):
                if math.isfinite(end):
                    room = inward * (self.family.express(name, params) - end) + closed * _ROUNDING * max(abs(end), 1)
                    total += fn.where(fn.less(room, 0.0, or_equal=True), lift(-math.inf), Expr())
        return total

    def log_formula(self, params: Parameters, x: Expr, textbook: bool = False) -> Expr:
        """The log-density inside the support. `textbook` prefers `pdf` to `logpdf`, which keeps more digits."""
        family, names = self.family, {**params, "x": x}
        if family.pdf and (textbook or not family.logpdf):
            inside = steadied(fn.log(family.express(family.pdf, names)))
        else:
            inside = steadied(family.express(str(family.logpdf), names))
        if family.table and len(family.params) > 1:  # where an entry such as 1 - p - q is negative, there is no model
            entries = (family.express(entry, names) for entry in family.table.values())
            inside += sum((fn.where(fn.less(each, _NEGATIVE), lift(math.nan), Expr()) for each in entries), Expr())
        if members := family.values.members:  # a sum goes over the whole numbers between them too
            return fn.where(sum((fn.elementary("==", x, lift(m)) for m in members), Expr()), inside, lift(-math.inf))
        return inside

    def chance(self, params: Parameters, level: int) -> Expr:
        """Of one of the family's levels."""
        return fn.exp(self.log_formula(params, lift(level)))

    def log_odds_of(self, params: Parameters, level: int) -> Expr:
        return fn.logit(self.chance(params, level))

    def log_density(self, params: Parameters, x: Expr, textbook: bool = False) -> Expr:
        """-inf beyond an end that may pass a row. One that is linear in one parameter cannot: the rows bound that."""
        density = self.log_formula(params, x, textbook)
        for side in sorted({end.side for end in self.moving_ends if not end.slope}):
            end, inward = self.ends(params)[side], 1 - 2 * side
            rounding = sum(_ROUNDING * fn.elementary("abs", Expr([term])) for term in end.terms)
            density = fn.where(fn.less(inward * (x - end) + rounding, 0.0), lift(-math.inf), density)
        return density + self._outside(params)

    @property
    def has_tail(self) -> bool:
        """Whether the tails have a formula, and so need no sum or integral."""
        return bool(self.family.logsf or self.family.logcdf)

    def log_tail_formula(self, params: Parameters, x: Expr, upper: bool) -> Expr:
        """Inside the support."""
        family = self.family
        own, other = (family.logsf, family.logcdf) if upper else (family.logcdf, family.logsf)
        low, high = self.ends(params)
        if own:
            tail = family.express(own, {**params, "x": x})
        elif other:
            tail = fn.log_complement(family.express(other, {**params, "x": x}))
        elif family.discrete and _moves(high if upper else low):  # a sum has no derivative in its ends
            rest = self.log_mass(params, low - 1, x) if upper else self.log_mass(params, x, high)
            tail = fn.log1mexp(fn.elementary("min", rest, lift(0.0)))
        elif family.atom and not upper:
            at_zero = self.log_density(params, low)
            tail = fn.where(fn.less(low, x), fn.log_add(at_zero, self.log_mass(params, low, x)), at_zero)
        else:
            tail = self.log_mass(params, x, high) if upper else self.log_mass(params, low - family.discrete, x)
        return tail

    def log_tail(self, params: Parameters, x: Expr, upper: bool) -> Expr:
        """log P(X > x) if `upper`, else log P(X <= x)."""
        family, tail, (low, high) = self.family, self.log_tail_formula(params, x, upper), self.ends(params)
        # Ends that move with a parameter may pass a censoring point.
        certain, impossible = lift(0.0), lift(-math.inf)
        if family.values.formulas[0]:
            passed = fn.less(x, low, or_equal=not family.discrete)
            tail = fn.where(passed, certain if upper else impossible, tail)
        if family.values.formulas[1]:
            tail = fn.where(fn.less(x, high), tail, impossible if upper else certain)
        return tail + self._outside(params)

    def log_between(self, params: Parameters, a: Expr, b: Expr) -> Expr:
        """log P(a < X <= b), from the tails."""
        return log_between_tails(partial(self.log_tail, params), a, b)

    def log_odds(self, params: Parameters, x: Expr) -> Expr:
        """Of X <= x. It keeps its digits in both tails."""
        return self.log_tail(params, x, upper=False) - self.log_tail(params, x, upper=True)

    def log_mass(
        self, params: Parameters, lower: Expr, upper: Expr, log_weight: Callable[[Expr], Expr] = lambda x: Expr()
    ) -> Expr:
        """log P(lower < X <= upper) by summing or integrating the density, times exp(log_weight) if that is given."""
        family, t = self.family, self.family.observed(".t")
        # A quadrature follows one peak wherever it lies, but may miss a second, so a mixture is taken part by part.
        parts = (
            mixed_parts(family.express(family.pdf, {**params, "x": t}), ".t")
            if family.pdf and not (family.atom or family.parts or family.values.members)
            else []
        )
        if parts and not (_moves(lower) or _moves(upper) or any(switches(part) for _, part in parts)):
            first = lower + family.discrete
            masses = (log_total(fn.log(part) + log_weight(t), first, upper, family.discrete) for _, part in parts)
            return steadied(fn.log(sum((weight * fn.exp(mass) for (weight, _), mass in zip(parts, masses)), Expr())))

        def term(x: Expr) -> Expr:
            if family.atom:  # a node may lie on the end
                x = fn.elementary("level", x, lift(family.values.above_atom))
            return self.log_formula(params, x) + log_weight(x)

        if family.discrete:
            return log_total(term(t), lower + 1, upper, whole=True)
        places = (crossing(switch, ".t") for switch in switches(term(t)) if ".t" in switch.symbols)
        return _log_integral([place for place in places if place and _moves(place)], term, t, lower, upper)

    @property
    def has_quantile(self) -> bool:
        """Whether the quantile has a formula, and so needs no root."""
        return bool(self.family.quantile)

    def quantile(self, params: Parameters, q: Expr) -> Expr:
        """Of a density: the declared formula, or else the root of the distribution function."""
        if self.family.quantile:
            return self.family.express(self.family.quantile, {**params, "q": q})
        ends, level = self.ends(params), fn.logit(q)
        odds = self.log_odds(params, _from_line(*ends, symbol(".y")))
        if not self.family.atom:
            return _from_line(*ends, root(odds, level))
        at_zero = self.log_density(params, ends[0])
        first = at_zero - fn.log1mexp(at_zero)
        # Inside the atom there is no root, so one that is easy to find takes its place.
        above = fn.less(first, level)
        found = root(odds, fn.elementary("level", level, fn.where(above, level, first + 1)))
        return fn.where(above, _from_line(*ends, found), ends[0])

    def mean(self, params: Parameters) -> Expr:
        """The declared formula, or else the sum or integral, which is not finite where there is no mean."""
        family = self.family
        if family.mean:
            return family.express(family.mean, params)
        low, high = self.ends(params)

        def beyond(origin: Expr, sign: int, lower: Expr, upper: Expr) -> Expr:
            return sign * fn.exp(self.log_mass(params, lower, upper, lambda t: fn.log(sign * (t - origin))))

        if low.constant != -math.inf:
            return low + beyond(low, +1, low, high)
        if high.constant != math.inf:
            return high + beyond(high, -1, low, high - family.discrete)
        zero = lift(0.0)
        return beyond(zero, -1, low, zero) + beyond(zero, +1, zero, high)


class Normalized(Expressions):
    """Of a formula that is the density up to a factor. That stays outside each sum and integral."""

    def __init__(self, family: "Family") -> None:
        super().__init__(family)
        self.kernel = Expressions(family)

    def log_total(self, params: Parameters) -> Expr:
        low, high = self.ends(params)
        return self.kernel.log_mass(params, low - self.family.discrete, high)

    def log_formula(self, params: Parameters, x: Expr, textbook: bool = False) -> Expr:
        return self.kernel.log_formula(params, x, textbook) - self.log_total(params)

    def log_mass(
        self, params: Parameters, lower: Expr, upper: Expr, log_weight: Callable[[Expr], Expr] = lambda x: Expr()
    ) -> Expr:
        return self.kernel.log_mass(params, lower, upper, log_weight) - self.log_total(params)


def log_between_tails(log_tail: Callable[[Expr, bool], Expr], a: Expr, b: Expr) -> Expr:
    """log P(a < X <= b). The difference of the smaller tails keeps more digits."""
    (above_a, above_b), (below_a, below_b) = ([log_tail(end, upper) for end in (a, b)] for upper in (True, False))
    return fn.where(fn.less(above_a, below_b), _log_difference(above_a, above_b), _log_difference(below_b, below_a))


def _log_difference(larger: Expr, smaller: Expr) -> Expr:
    gap = smaller - larger
    return larger + fn.where(fn.less(gap, _UNDERFLOW), lift(0.0), fn.log1mexp(gap))


def _moves(place: Expr) -> bool:
    return bool(place.symbols - {"x", "upper", "trials"})


def _log_integral(breaks: list[Expr], term: Callable[[Expr], Expr], t: Expr, lower: Expr, upper: Expr) -> Expr:
    """Derivatives under the integral sign would miss a non-differentiable point that moves, so it is cut at each."""
    if breaks:
        point, *others = breaks
        whole, left, right = (
            _log_integral(others, term, t, *ends) for ends in ((lower, upper), (lower, point), (point, upper))
        )
        both = fn.log_add(left, right)
        return fn.where(fn.less(lower, point), fn.where(fn.less(point, upper), both, whole), whole)
    if not (lower.symbols | upper.symbols) - {"x", "upper"}:
        return log_total(term(t), lower, upper)
    # The integral takes no derivative in its ends, so ends that move go into the integrand.
    t = symbol(".t", positive=True)
    if upper.constant == math.inf:
        return log_total(term(lower + t), lift(0.0), upper)
    if lower.constant == -math.inf:
        return log_total(term(upper - t), lift(0.0), -lower)
    return log_total(term(lower + (upper - lower) * t) + fn.log(upper - lower), lift(0.0), lift(1.0))


def _from_line(low: Expr, high: Expr, y: Expr) -> Expr:
    """A smooth, increasing map of the whole line onto the inside of the support."""
    match low.constant != -math.inf, high.constant != math.inf:
        case True, True:
            return low + (high - low) * fn.elementary("expit", y)
        case True, False:
            return low + fn.exp(y)
        case False, True:
            return high - fn.exp(-y)
    return y
