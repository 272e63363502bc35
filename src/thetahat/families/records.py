"""What may be declared of a family beside its mathematics. None of it changes the likelihood."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from thetahat.families.family import Family

SciPyDistribution: TypeAlias = Any  # from `scipy.stats`, which has no types


@dataclass(frozen=True)
class Hints:
    """Where the maxima and singularities of the likelihood lie. The search looks no further than a family's hints say.

    Formulas are in the statistics of `x` that `estimation/starts/statistics.py` defines, and in earlier parameters.
    """

    start: Mapping[str, str]
    widths: Mapping[str, str] = field(default_factory=dict)  # the natural unit of a parameter on the whole line
    other_starts: Sequence[Mapping[str, str]] = ()  # changes to `start` that lead to other maxima
    location: str | None = None  # a parameter that may have a local maximum at any value of the sample
    singular: str | None = None  # the region in which the likelihood of every sample is unbounded
    # Every sample's likelihood has a stationary point that is no maximum. A subsample may lead to its wrong side.
    saddle: bool = False


@dataclass(frozen=True)
class Moments:
    """Closed forms in the parameters, and in an `x` inside the support. What is left out is summed or integrated."""

    variance: str | None = None
    variance_needs: str | None = None  # the condition under which it is finite
    limited_mean: str | None = None  # E[min(X, x)], whether or not there is a mean
    mean_above: str | None = None  # E[X given X > x], where there is a mean
    # Times the density, it is the mean of X - mean counted only where X > x, from which the last two follow. It is a
    # polynomial in the families of Pearson and Ord.
    stein_kernel: str | None = None


@dataclass(frozen=True)
class Limit:
    """A simpler family that this one tends to as some parameters run to the ends of their ranges."""

    family: "str | Family"
    runs: Mapping[str, int]  # parameter -> -1 for its lower end, +1 for its upper
    keeps: Mapping[str, str] = field(default_factory=dict)  # parameter -> its name in the limit
    fixed: Mapping[str, float] = field(default_factory=dict)
    truncated: bool = False  # a limit only when every row is truncated below; the limit's support starts there
    idle: Sequence[str] = ()  # the parameters that may take any value there, where a component is lost


@dataclass(frozen=True)
class Case:
    """Another family that this one is at some values inside its space."""

    family: "str | Family"
    at: Mapping[str, str]  # each of this family's parameters, as a formula in the other's
    fixed: Mapping[str, float] = field(default_factory=dict)  # what the other's own parameters must be


@dataclass(frozen=True)
class Reparameterization:
    """Other parameters for the same distributions. A parameter that both sets have needs no formula."""

    params: Mapping[str, str]  # the new ones, with their ranges
    usual: Mapping[str, str]  # the usual parameters, in the new ones
    own: Mapping[str, str]  # the new parameters, in the usual ones
    support: str | None = None  # where it is simpler in the new ones


@dataclass(frozen=True)
class Relations:
    """The families that this one contains or nears."""

    limits: Sequence[Limit] = ()
    cases: Sequence[Case] = ()
    # The family that this one is when a parameter is at its closed lower end, with the parameters that change name.
    on_boundary: Mapping[str, tuple["str | Family", Mapping[str, str]]] = field(default_factory=dict)
    far_from_threshold: Limit | None = None  # what it tends to when it is shifted and the threshold runs down
    overdispersed: str | None = None  # the family to try for counts that vary more than this one allows
    reported: Case | None = None  # the form that results are told in, where this one only serves the search
    for_regression: Reparameterization | None = None  # where a formula should drive a parameter that this form lacks
    bounded_part: "Family | None" = None  # the part of its space in which the support has ends, if the rest has none


@dataclass(frozen=True)
class Peaks:
    """Which values of a series a family describes, and how they are counted."""

    threshold: float
    per_year: float | None = None  # rows; return periods are then in years
    decluster: int = 0  # so many rows that are not above the threshold end a run, of which only the peak counts
    years: float | None = None  # of the record, if the rows are only its highest values


@dataclass(frozen=True)
class About:
    """For people, and for the tests."""

    summary: str = ""
    advice: str = ""  # what to do about a value at the open lower end of the support, or just below a count's
    spike: str = ""  # what happens in the hints' `singular` region and what to do, if it is no collapse onto one value
    example: Mapping[str, float] = field(default_factory=dict)
    # SciPy's name for it, and its arguments in our parameters.
    scipy: tuple[str | SciPyDistribution, Mapping[str, str]] | None = None
    r: tuple[str, Mapping[str, str]] | None = None  # likewise R's density, as `package::function` outside base R
