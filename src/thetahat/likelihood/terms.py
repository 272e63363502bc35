"""The log-probability of each kind of row, composed from a family's declaration."""

import math
from collections.abc import Callable, Mapping
from functools import partial

from thetahat.data.sample import EXACT, INTERVAL, LEFT, RIGHT
from thetahat.families.family import Family
from thetahat.numerics.integrate import log_integral
from thetahat.numerics.jets import Jet, JetFunction, Real
from thetahat.numerics.summation import log_sum
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, atoms, lift, symbol
from thetahat.symbolic.codegen import jet_function

NARROW = 5  # an interval so narrow that a difference of tails would lose its digits
_NEGLIGIBLE = -700.0

Names = Mapping[str, Expr]  # each parameter, and the trials


def observed(family: Family, name: str) -> Expr:
    return symbol(name, positive=family.values.low >= 0)


def plain_symbols(family: Family) -> dict[str, Expr]:
    """Each parameter, and the trials, as itself."""
    names = {name: symbol(name, positive=domain.low >= 0) for name, domain in family.domains.items()}
    return names | ({"trials": symbol("trials", positive=True)} if family.needs_trials else {})


def log_probability(family: Family, kind: int, names: Names) -> Expr:
    """In the symbols "x" and, for an interval, "upper"."""
    x, upper = observed(family, "x"), observed(family, "upper")
    if kind == EXACT:
        return log_density(family, names, x)
    if kind in (RIGHT, LEFT):
        return log_tail(family, names, x, upper=kind == RIGHT)
    return _log_between(family, names, x, upper) if kind == INTERVAL else _log_narrow(family, names, x, upper)


def log_density(family: Family, names: Names, x: Expr, textbook: bool = False) -> Expr:
    if family.pdf and (textbook or not family.logpdf):
        return fn.log(family.express(family.pdf, {**names, "x": x}))
    return family.express(str(family.logpdf), {**names, "x": x})


def log_tail(family: Family, names: Names, x: Expr, upper: bool) -> Expr:
    """log P(X > x) if `upper`, else log P(X <= x)."""
    own, other = (family.logsf, family.logcdf) if upper else (family.logcdf, family.logsf)
    low, high = support_ends(family, names)
    if own:
        tail = family.express(own, {**names, "x": x})
    elif other:
        tail = fn.log_complement(family.express(other, {**names, "x": x}))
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

    def term(x: Expr) -> Expr:
        return log_density(family, names, x) + log_weight(x)

    if family.discrete or not (lower.symbols | upper.symbols) - {"x", "upper"}:
        return log_total(term(observed(family, ".t")), lower + family.discrete, upper, family.discrete)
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
    return total(integrand, lower, upper, args, tuple(i - 2 for i in wrt))


def _log_between(family: Family, names: Names, a: Expr, b: Expr) -> Expr:
    if not (family.logsf or family.logcdf) and family.values.formulas in ((None, None), (None, "trials")):
        return log_mass(family, names, a, b)
    above_a, above_b = (log_tail(family, names, end, upper=True) for end in (a, b))
    below_a, below_b = (log_tail(family, names, end, upper=False) for end in (a, b))
    # The difference of the smaller tails keeps more digits.
    return fn.where(fn.less(above_a, below_b), _log_difference(above_a, above_b), _log_difference(below_b, below_a))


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
