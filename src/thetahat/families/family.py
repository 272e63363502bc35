"""A family of distributions, declared as mathematics. All that thetahat does with it is derived from this."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from functools import cached_property
from typing import Any

from thetahat.families.domain import Domain, parse_domain
from thetahat.symbolic.algebra import Expr
from thetahat.symbolic.functions import log
from thetahat.symbolic.language import FOR_COUNTS, FUNCTIONS, Functions, express
from thetahat.symbolic.parse import parse, walk
from thetahat.symbolic.shape import steadied


@dataclass(frozen=True)
class Limit:
    """A simpler family that this one tends to as some parameters run to the ends of their ranges."""

    family: "str | Family"
    runs: Mapping[str, int]  # parameter -> -1 for its lower end, +1 for its upper
    keeps: Mapping[str, str] = field(default_factory=dict)  # parameter -> its name in the limit
    fixed: Mapping[str, float] = field(default_factory=dict)
    truncated: bool = False  # a limit only when every row is truncated below; the limit's support starts there


@dataclass(frozen=True)
class Case:
    """Another family that this one is at some values inside its space."""

    family: "str | Family"
    at: Mapping[str, str]  # each of this family's parameters, as a formula in the other's
    fixed: Mapping[str, float] = field(default_factory=dict)  # what the other's own parameters must be


@dataclass(frozen=True)
class Recast:
    """Other parameters for the same family, where a regression should drive one that the usual form lacks."""

    params: Mapping[str, str]
    usual: Mapping[str, str]  # each usual parameter, in these
    own: Mapping[str, str]  # each of these, in the usual ones


@dataclass(frozen=True, eq=False, repr=False)
class Family:
    """A family of distributions. `params`, `support` and one of `pdf` and `logpdf` are all that it needs.

    Formulas are text in `x` and the parameters, with `^` for a power. They are parsed, never run as code.

    Args:
        name: What results call it.
        params: Each parameter's range, such as `{"g": "(0, inf)"}`. A square bracket includes the end.
        support: The values that can occur, such as "(0, inf)", "[0, theta]" or, for counts, "0, 1, ...".
        pdf: The density or the mass function.
        logpdf: Its logarithm.
        sf: P(X > x). A tail, given in any one way, is quicker than the sum or integral that otherwise stands for it.
        cdf: P(X <= x).
        logsf: The logarithm of `sf`.
        logcdf: The logarithm of `cdf`.
        quantile: The inverse of `cdf`, as a formula in `q`.
        mean: The mean, as a formula in the parameters.
        where: Names for parts of the formulas, such as `{"z": "(x - loc) / scale"}`.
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
    support: str  # such as "(0, inf)", "[minimum, inf)" or "0, 1, ..."
    pdf: str | None = None  # the density or mass, as a textbook has it
    logpdf: str | None = None  # its logarithm; beside `pdf`, a form that keeps its digits where that one does not
    logsf: str | None = None  # log P(X > x). One tail gives the other; without either, they are summed or integrated
    logcdf: str | None = None
    sf: str | None = None  # another way to give `logsf`
    cdf: str | None = None
    quantile: str | None = None  # in `q`
    mean: str | None = None
    mean_needs: str | None = None  # the condition under which the mean exists
    where: Mapping[str, str] = field(default_factory=dict)  # names for parts of the formulas
    sample: Callable[..., Any] | None = None  # (rng, size, **params), where that beats inverting the tail

    start: Mapping[str, str] | None = None  # in order; in statistics of `x` and earlier ones. Else guessed
    widths: Mapping[str, str] = field(default_factory=dict)  # the natural unit of a parameter on the whole line
    rivals: Sequence[Mapping[str, str]] = ()  # changes to `start` that lead to other maxima
    scan: str | None = None  # a location that may have a local maximum at any value of the sample
    spike: str | None = None  # where the likelihood of every sample is unbounded; runs into it do not count
    limits: Sequence[Limit] = ()
    # The family that this one is when a parameter is at its closed lower end, with the parameters that change name.
    on_edge: Mapping[str, tuple[str, Mapping[str, str]]] = field(default_factory=dict)
    cases: Sequence[Case] = ()
    overdispersed: str | None = None  # the family to try for counts that vary more than this one allows
    periodic: str | None = None  # an angle; the values are angles too

    exposure: str | None = None  # the parameter that an exposure multiplies
    regress: str | None = None  # the parameter that a regression formula drives
    recast: Recast | None = None
    exact: str | None = None  # the name of its exact interval

    paper: str | None = None  # its probability paper, such as "weibull"; render/plots/paper.py has them

    summary: str = ""
    advice: str = ""  # what to do about a value at the open lower end of the support, or just below a count's
    example: Mapping[str, float] = field(default_factory=dict)
    scipy: tuple[Any, Mapping[str, str]] | None = None  # SciPy's name for it, and its arguments in our parameters
    r: tuple[str, Mapping[str, str]] | None = None  # likewise R's density, as `package::function` outside base R

    def __post_init__(self) -> None:
        from thetahat.families.typed import check

        for name in ("params", "where", "start"):  # so that the caller's later changes do not reach it
            if isinstance(given := getattr(self, name), Mapping):
                object.__setattr__(self, name, dict(given))
        for name in ("sf", "cdf"):
            if getattr(self, name) is not None and getattr(self, "log" + name) is None:
                object.__setattr__(self, "log" + name, f"log({getattr(self, name)})")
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
        )

    @property
    def discrete(self) -> bool:
        return self.values.whole

    @cached_property
    def binary(self) -> bool:
        return self.discrete and (self.values.low, self.values.high) == (0, 1)

    @cached_property
    def needs_trials(self) -> bool:
        used = _names_in([self.pdf, self.logpdf, *self.values.formulas, *self.where.values()])
        return "trials" in used and "trials" not in self.params

    def express(self, formula: str, names: Mapping[str, Expr]) -> Expr:
        return express(formula, names, self.where, self.functions)

    @property
    def functions(self) -> Functions:
        return FOR_COUNTS if self.discrete and self.start is None else FUNCTIONS

    @property
    def by_differences(self) -> bool:
        """Whether its derivatives come from finite differences, at dozens of times the cost."""
        return False

    @property
    def must_be_fixed(self) -> Sequence[str]:
        """The parameters that a search cannot move."""
        return ()

    def log_density(self, names: Mapping[str, Expr], textbook: bool = False) -> Expr:
        """The formula's logarithm inside the support; `names` has "x" too. `textbook` prefers `pdf` to `logpdf`."""
        if self.pdf and (textbook or not self.logpdf):
            return steadied(log(self.express(self.pdf, names)))
        return steadied(self.express(str(self.logpdf), names))

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(self.params)})"

    def __reduce__(self) -> tuple[Any, ...]:
        from thetahat.families.registry import FAMILIES, lookup

        if FAMILIES.get(self.name) is self:
            return lookup, (self.name,)
        return restore, (type(self), {item.name: getattr(self, item.name) for item in fields(self)})


class Trusted(Family):
    """A declaration that the package makes itself. Its tests have checked it, so importing it costs nothing."""

    def __post_init__(self) -> None:
        pass


def _names_in(formulas: Iterable[str | None]) -> set[str]:
    return {node.text for formula in formulas if formula for node in walk(parse(formula)) if node.kind == "name"}


def restore(kind: type[Family], declaration: dict[str, Any]) -> Family:
    """A family from all its fields, which need no second check."""
    family = object.__new__(kind)
    family.__dict__.update(declaration)
    return family
