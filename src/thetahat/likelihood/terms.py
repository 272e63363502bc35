"""The log-probability of each kind of row, composed from a family's declaration."""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache, partial

from thetahat.data.sample import EXACT, INTERVAL, LEFT, RIGHT
from thetahat.errors import InputError
from thetahat.families.family import Family
from thetahat.numerics.integrate import log_integral
from thetahat.numerics.jets import Jet, JetFunction, Real
from thetahat.numerics.summation import log_sum
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, atoms, lift, symbol
from thetahat.symbolic.calculus import differentiator
from thetahat.symbolic.codegen import jet_function
from thetahat.symbolic.shape import crossing, mixed_parts, steadied, switches

NARROW = 5  # an interval so narrow that a difference of tails would lose its digits
_NEGLIGIBLE = -700.0
_ROUNDING = 1e-15

Names = Mapping[str, Expr]  # each parameter, and the trials


def observed(family: Family, name: str) -> Expr:
    return symbol(name, positive=family.values.low >= 0)


def plain_symbols(family: Family) -> dict[str, Expr]:
    """Each parameter, and the trials, as itself."""
    names = {name: symbol(name, positive=domain.low >= 0) for name, domain in family.domains.items()}
    return names | ({"trials": symbol("trials", positive=True)} if family.needs_trials else {})


def own_columns(kind: int) -> list[str]:
    """The symbols that a row of this kind is told by."""
    return ["x", "upper"] if kind in (INTERVAL, NARROW) else ["x"]


def log_probability(family: Family, kind: int, names: Names) -> Expr:
    """In the symbols "x" and, for an interval, "upper"."""
    x, upper = observed(family, "x"), observed(family, "upper")
    if kind == EXACT:
        return log_density(family, names, x)
    if kind in (RIGHT, LEFT):
        return log_tail(family, names, x, upper=kind == RIGHT)
    return _log_between(family, names, x, upper) if kind == INTERVAL else _log_narrow(family, names, x, upper)


def log_density(family: Family, names: Names, x: Expr, textbook: bool = False) -> Expr:
    density = family.log_density({**names, "x": x}, textbook)
    for end, inward, place in zip((0, 1), (1, -1), support_ends(family, names)):
        if _needs_wall(family, end):  # with room for the rounding of an end that is meant to be exactly at x
            room = inward * (x - place) + sum(_ROUNDING * fn.elementary("abs", Expr([term])) for term in place.terms)
            density = fn.where(fn.less(room, 0.0), lift(-math.inf), density)
    return density


@lru_cache(maxsize=256)
def _needs_wall(family: Family, end: int) -> bool:
    """An end that is linear in one parameter bounds that parameter, and so never passes a row."""
    place = support_ends(family, plain_symbols(family))[end]
    movers = place.symbols & family.params.keys()
    return bool(movers) and (len(place.symbols) > 1 or differentiator(min(movers))(place).constant is None)


def log_tail(family: Family, names: Names, x: Expr, upper: bool) -> Expr:
    """log P(X > x) if `upper`, else log P(X <= x)."""
    own, other = (family.logsf, family.logcdf) if upper else (family.logcdf, family.logsf)
    low, high = support_ends(family, names)
    if own:
        tail = family.express(own, {**names, "x": x})
    elif other:
        tail = fn.log_complement(family.express(other, {**names, "x": x}))
    elif family.discrete and _moves(high if upper else low):  # a sum has no derivative in its ends
        rest = log_mass(family, names, low - 1, x) if upper else log_mass(family, names, x, high)
        tail = fn.log1mexp(fn.elementary("min", rest, lift(0.0)))
    else:
        tail = log_mass(family, names, x, high) if upper else log_mass(family, names, low - family.discrete, x)
    # Ends that move with a parameter may pass a censoring point.
    certain, impossible = lift(0.0), lift(-math.inf)
    if family.values.formulas[0]:
        passed = fn.less(x, low, or_equal=not family.discrete)
        tail = fn.where(passed, certain if upper else impossible, tail)
    if family.values.formulas[1]:
        tail = fn.where(fn.less(x, high), tail, impossible if upper else certain)
    return tail


def _moves(place: Expr) -> bool:
    return bool(place.symbols - {"x", "upper", "trials"})


def support_ends(family: Family, names: Names) -> tuple[Expr, Expr]:
    support = family.values
    low, high = support.formulas
    return (
        family.express(low, names) if low else lift(support.low),
        family.express(high, names) if high else lift(support.high),
    )


def log_mass(
    family: Family, names: Names, lower: Expr, upper: Expr, log_weight: Callable[..., Expr] = lambda x: Expr()
) -> Expr:
    """log P(lower < X <= upper) by summing or integrating the density, times exp(log_weight) if that is given."""

    t = observed(family, ".t")
    # A quadrature follows one peak wherever it lies, but may miss a second, so a mixture is taken part by part.
    parts = mixed_parts(family.express(family.pdf, {**names, "x": t}), ".t") if family.pdf and not family.start else []
    if parts and not (_moves(lower) or _moves(upper) or any(switches(part) for _, part in parts)):
        first = lower + family.discrete
        masses = (log_total(fn.log(part) + log_weight(t), first, upper, family.discrete) for _, part in parts)
        return steadied(fn.log(sum((weight * fn.exp(mass) for (weight, _), mass in zip(parts, masses)), Expr())))

    def term(x: Expr) -> Expr:
        return family.log_density({**names, "x": x}) + log_weight(x)

    if family.discrete:
        return log_total(term(t), lower + 1, upper, whole=True)
    places = (crossing(switch, ".t") for switch in switches(term(t)) if ".t" in switch.symbols)
    return _log_across([place for place in places if place and _moves(place)], term, t, lower, upper)


def _log_across(corners: list[Expr], term: Callable[[Expr], Expr], t: Expr, lower: Expr, upper: Expr) -> Expr:
    """Derivatives under the integral sign would miss what a moving corner adds, so the range is cut at each."""
    if corners:
        corner, *others = corners
        whole, left, right = (
            _log_across(others, term, t, *ends) for ends in ((lower, upper), (lower, corner), (corner, upper))
        )
        both = fn.where(fn.less(left, right), right + fn.softplus(left - right), left + fn.softplus(right - left))
        return fn.where(fn.less(lower, corner), fn.where(fn.less(corner, upper), both, whole), whole)
    if not (lower.symbols | upper.symbols) - {"x", "upper"}:
        return log_total(term(t), lower, upper)
    # The integral takes no derivative in its ends, so ends that move go into the integrand.
    t = symbol(".t", positive=True)
    if upper.constant == math.inf:
        return log_total(term(lower + t), lift(0.0), upper)
    if lower.constant == -math.inf:
        return log_total(term(upper - t), lift(0.0), -lower)
    return log_total(term(lower + (upper - lower) * t) + fn.log(upper - lower), lift(0.0), lift(1.0))


def log_total(term: Expr, lower: Expr, upper: Expr, whole: bool = False) -> Expr:
    """The log of the integral, or the sum, of exp(term) over the symbol ".t"."""
    args = sorted(atom for atom in atoms([term]) if atom.op == "symbol" and atom.tag != ".t")
    integrand = jet_function(term, [".t", *(atom.tag for atom in args)], rows=[".t"])
    total = partial(_accumulate, log_sum if whole else log_integral, integrand)
    return fn.Primitive(f"total of {term.terms} {whole}", total)(lower, upper, *map(lift, args))


def _accumulate(
    total: Callable[..., Jet], integrand: JetFunction, lower: Real, upper: Real, *args: Real, wrt: tuple[int, ...]
) -> Jet:
    if wrt and wrt[0] < 2:
        raise InputError(
            "This needs a sum of probabilities up to an end of the support that moves with a parameter. Give the"
            " family formulas for it: cdf, and mean."
        )
    return total(integrand, lower, upper, args, tuple(i - 2 for i in wrt))


def _log_between(family: Family, names: Names, a: Expr, b: Expr) -> Expr:
    if _is_totalled(family):
        return log_mass(family, names, a, b)
    above_a, above_b = (log_tail(family, names, end, upper=True) for end in (a, b))
    below_a, below_b = (log_tail(family, names, end, upper=False) for end in (a, b))
    # The difference of the smaller tails keeps more digits.
    return fn.where(fn.less(above_a, below_b), _log_difference(above_a, above_b), _log_difference(below_b, below_a))


def cancelled_between(family: Family, names: Names) -> Expr:
    """How many times an interval's probability the tails are whose difference it is."""
    if _is_totalled(family):
        return Expr()
    a, b = observed(family, "x"), observed(family, "upper")
    smaller = fn.elementary("min", log_tail(family, names, a, upper=True), log_tail(family, names, b, upper=False))
    return fn.exp(smaller - _log_between(family, names, a, b))


def _is_totalled(family: Family) -> bool:
    """Whether an interval's probability is summed or integrated directly."""
    return not (family.logsf or family.logcdf) and family.values.formulas in ((None, None), (None, "trials"))


def _log_difference(larger: Expr, smaller: Expr) -> Expr:
    gap = smaller - larger
    return larger + fn.where(fn.less(gap, _NEGLIGIBLE), lift(0.0), fn.log1mexp(gap))


def _log_narrow(family: Family, names: Names, a: Expr, b: Expr) -> Expr:
    """The two-point Gauss rule, for an integral or for a sum over whole numbers."""
    width = (b - a).sealed()
    middle = a + (width + family.discrete) / 2
    offset = fn.power((width**2 - family.discrete) / 12, lift(0.5))
    first, second = (log_density(family, names, (middle + side * offset).sealed()) for side in (-1, 1))
    return fn.log(width / 2) + first + fn.softplus(second - first)
