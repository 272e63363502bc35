"""A family of distributions, declared as mathematics. All that thetahat does with it is derived from this."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

from thetahat.families.domain import Domain, parse_domain
from thetahat.families.expressions import Expressions, Normalized
from thetahat.families.records import About, Hints, Moments, Peaks, Relations
from thetahat.symbolic.algebra import Expr, lift, symbol
from thetahat.symbolic.functions import elementary, less, where
from thetahat.symbolic.language import FOR_COUNTS, FUNCTIONS, Functions, express
from thetahat.symbolic.parse import parse, walk

if TYPE_CHECKING:
    from thetahat.families.composed.base import Group, Part

SIZES = ("exposure", "variance_weights")  # the columns that say how much stands behind each row
_Kind = TypeVar("_Kind", bound="Family")


@dataclass(frozen=True, eq=False, repr=False)
class Family:
    """A family of distributions. It needs `params`, and either a `table` or a `support` with `pdf` or `logpdf`.

    Formulas are text in `x` and the parameters, with `^` for a power. They are parsed, never run as code.

    Args:
        name: What results call it.
        params: Each parameter's range, such as `{"g": "(0, inf)"}` or `{"g": "g > 0"}`. A square bracket includes the
            end. It may be whole numbers, "1, 2, ...", or a finite set, "{0.2, 0.5, 0.8}".
        support: The values that can occur, such as "(0, inf)", "0 <= x <= theta" or, for counts, "0, 1, ...".
        table: In place of `support` and `pdf`, the probability of each label or number, such as `{"a": "p", ...}`.
        normalize: Whether the formula is the density only up to a factor, which is then summed or integrated.
        pdf: The density or the mass function.
        logpdf: Its logarithm.
        sf: P(X > x). A tail, given in any one way, is quicker than the sum or integral that otherwise stands for it.
        cdf: P(X <= x).
        logsf: The logarithm of `sf`.
        logcdf: The logarithm of `cdf`.
        quantile: The inverse of `cdf`, as a formula in `q`.
        mean: The mean, as a formula in the parameters.
        where: Names for parts of the formulas, such as `{"z": "(x - loc) / scale"}`.
        atom: Whether 0 has a probability of its own, in a support such as "[0, inf)". `pdf` gives that at `x == 0`.
        regress: The parameter that a regression formula drives.
        exposure: The parameter that an exposure multiplies.
        paper: The paper of its probability plots, such as "weibull", "gumbel" or "lognormal".

    Raises:
        InputError: A formula cannot be read, the density is negative or does not sum or integrate to 1, or another
            formula disagrees with it.
    """

    name: str
    _: KW_ONLY
    params: Mapping[str, str]  # name -> range, such as "(0, inf)"; a bracket includes the end
    support: str = ""  # such as "(0, inf)", "[minimum, inf)" or "0, 1, ..."
    pdf: str | None = None  # the density or mass, as a textbook has it
    logpdf: str | None = None  # its logarithm; beside `pdf`, a form that keeps its digits where that one does not
    table: Mapping[Any, str] | None = None  # from which `support`, `pdf` and any `levels` are then made
    normalize: bool = False
    logsf: str | None = None  # log P(X > x). One tail gives the other; without either, they are summed or integrated
    logcdf: str | None = None
    sf: str | None = None  # another way to give `logsf`
    cdf: str | None = None
    quantile: str | None = None  # in `q`
    mean: str | None = None
    mean_needs: str | None = None  # the condition under which the mean exists
    moments: Moments = field(default_factory=Moments)
    where: Mapping[str, str] = field(default_factory=dict)  # names for parts of the formulas
    sample: Callable[..., np.ndarray] | None = None  # (rng, size, **params), where that beats inverting the tail

    atom: bool = False  # the formulas give P(X = 0) at x == 0, and a density above that
    levels: tuple[object, ...] | None = None  # the labels that x = 0, 1, ... stand for; empty until data show them
    periodic: str | None = None  # an angle; the values are angles too
    exposure: str | None = None
    averaging: Mapping[str, float] = field(default_factory=dict)  # a mean of n values has each times this power of n
    regress: str | None = None
    exact: str | None = None  # the name of its exact interval, in `inference/exact.py`
    paper: str | None = None
    hints: Hints | None = None  # without them, the search has to find everything out from the likelihood
    relations: Relations = field(default_factory=Relations)
    about: About = field(default_factory=About)

    def __post_init__(self) -> None:
        from thetahat.families.typed import check, in_standard_form

        self.__dict__.update(in_standard_form(self))  # with copies, so that the caller's later changes do not reach it
        check(self)

    @cached_property
    def domains(self) -> dict[str, Domain]:
        """A parameter that sets an end of a count's support is a whole number, whatever its range says."""
        support = parse_domain(self.support, self.params)
        counted = _names_in(support.formulas) if support.whole else ()
        domains = {name: parse_domain(text) for name, text in self.params.items()}
        return {name: replace(domain, whole=True) if name in counted else domain for name, domain in domains.items()}

    @cached_property
    def values(self) -> Domain:
        """The support; an end that is just a parameter reaches as far as that parameter can."""
        support = parse_domain(self.support, self.params)
        low, high = (self.domains.get(formula or "") for formula in support.formulas)
        return replace(
            support,
            low=low.low if low else support.low,
            high=high.high if high else support.high,
            closed=(
                support.closed[0] and (not low or low.closed[0]),
                support.closed[1] and (not high or high.closed[1]),
            ),
            atom=self.atom,
            whole=support.discrete,
        )

    @property
    def discrete(self) -> bool:
        return self.values.whole

    @cached_property
    def binary(self) -> bool:
        return self.discrete and (self.values.low, self.values.high) == (0, 1) and self.levels is None

    @cached_property
    def needs_trials(self) -> bool:
        used = _names_in([self.pdf, self.logpdf, *self.values.formulas, *self.where.values()])
        return "trials" in used and "trials" not in self.params

    @cached_property
    def main(self) -> tuple[str, ...]:
        """The parameters that the main formula of a regression drives."""
        return (self.regress,) if self.regress else tuple(self.params) if len(self.params) == 1 else ()

    @cached_property
    def cuts(self) -> tuple[str, ...]:
        """The parameters that each stand in place of the main formula's intercept."""
        return ()

    @cached_property
    def chances(self) -> list[str]:
        """The name of each level's probability."""
        return [f"p[{level}]" for level in self.levels or ()]

    def owner(self, name: str) -> str:
        """What the coefficients of a parameter's formula are named after."""
        return name

    @cached_property
    def exposed(self) -> tuple[str, ...]:
        """The parameters that an exposure multiplies."""
        return (self.exposure,) if self.exposure else ()

    @cached_property
    def scaling(self) -> dict[str, dict[str, float]]:
        """For each of the SIZES, the parameters that it multiplies, each with the power of it that does."""
        averaging = {name: power for name, power in self.averaging.items() if name in self.params}
        return dict(zip(SIZES, (dict.fromkeys(self.exposed, 1.0), averaging)))

    @cached_property
    def parts(self) -> tuple["Part", ...]:
        """The families that it is made from."""
        return ()

    @cached_property
    def groups(self) -> list["Group"]:
        """The mixtures and competing risks in it."""
        return []

    @cached_property
    def defective(self) -> bool:
        """Whether some values are infinite: lives that never end."""
        return False

    @cached_property
    def peaks(self) -> Peaks | None:
        """Where it describes only the top of a series."""
        return None

    @property
    def of_excesses(self) -> bool:
        """Whether it is a law of the excesses over a high threshold, which keeps its form above any higher one."""
        return self.paper in ("exponential", "pareto")

    @cached_property
    def expressions(self) -> Expressions:
        return (Normalized if self.normalize else Expressions)(self)

    @cached_property
    def symbols(self) -> dict[str, Expr]:
        """Each parameter, and the trials, as itself. Not to be changed."""
        names = {name: symbol(name, positive=domain.low >= 0) for name, domain in self.domains.items()}
        return names | ({"trials": symbol("trials", positive=True)} if self.needs_trials else {})

    def observed(self, name: str = "x") -> Expr:
        """A symbol for a value in the support."""
        return symbol(name, positive=self.values.low >= 0)

    def express(self, formula: str, names: Mapping[str, Expr]) -> Expr:
        if formula in self.chances:
            return names.get(formula) or self.expressions.chance(names, self.chances.index(formula))
        return express(formula, names, self.where, self.functions, self._compared(names))

    def _compared(self, names: Mapping[str, Expr]) -> dict[str, Expr]:
        """The parameters for a comparison such as `theta == 0`, which can tell a value from one just beside it."""
        compared = {name: names[name] for name in self.params.keys() & names.keys()}
        for name, value in compared.items():
            domain = self.domains[name]
            if domain.whole or any(domain.closed):
                for member in domain.members:
                    value = where(less(elementary("abs", value - member), domain.rounding), lift(member), value)
                ends = (end if closed else math.inf for end, closed in zip((domain.low, domain.high), domain.closed))
                compared[name] = elementary("exactly", value, *map(lift, (*ends, domain.whole)))
        return compared

    @property
    def functions(self) -> Functions:
        return FOR_COUNTS if self.discrete else FUNCTIONS

    @property
    def costly(self) -> bool:
        """Whether a row's derivatives cost dozens of times the usual: by finite differences, or from a series."""
        return False

    @property
    def opaque(self) -> bool:
        """Whether the density is another library's function, which may have jumps that no formula shows."""
        return False

    def slow_shapes(self, with_tails: bool) -> frozenset[str]:
        """Unless each of these is fixed at one number, a single value of the density or a tail takes a millisecond."""
        return frozenset()

    @property
    def side_of_support(self) -> Callable[[np.ndarray, Mapping[str, np.ndarray]], np.ndarray] | None:
        """Where other code will use the estimates: whether its rounding puts a value below (-1) or above (+1) it."""
        return None

    @property
    def held(self) -> Mapping[str, float]:
        """The parameters that are fixed unless the user fixes them, since they set the period of an angle."""
        return {}

    @property
    def must_be_fixed(self) -> Mapping[str, str]:
        """The parameters that cannot be estimated, each with the refusal."""
        return {}

    def changed(self, **changes: object) -> Self:
        """A copy with other fields, which is not checked again."""
        return _restore(type(self), self._declaration | changes)

    @property
    def _declaration(self) -> dict[str, object]:
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(self.params)})"

    def __reduce__(self) -> tuple[object, ...]:
        from thetahat.families.registry import FAMILIES, lookup

        if FAMILIES.get(self.name) is self:
            return lookup, (self.name,)
        return _restore, (type(self), self._declaration)


class BuiltIn(Family):
    """A declaration that the package makes itself. Its tests have checked it, so importing it costs nothing."""

    def __post_init__(self) -> None:
        pass

    @property
    def functions(self) -> Functions:
        return FUNCTIONS

    def _compared(self, names: Mapping[str, Expr]) -> dict[str, Expr]:
        return {}  # its formulas are continuous up to the ends


def _names_in(formulas: Iterable[str | None]) -> set[str]:
    return {node.text for formula in formulas if formula for node in walk(parse(formula)) if node.kind == "name"}


def _restore(kind: type[_Kind], declaration: dict[str, object]) -> _Kind:
    family = object.__new__(kind)
    family.__dict__.update(declaration)
    return family
