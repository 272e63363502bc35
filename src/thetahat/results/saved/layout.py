"""What a saved fit holds, as docs/reference/saved-fits.md tells it. Each record is a JSON object with these keys.

It is in the user's terms, and knows nothing of the search. Files that a release has written must open in every later
one: a field may be added if it has a default, and any other change needs a new version and a migration.
"""

from dataclasses import dataclass
from typing import Literal

from thetahat.data.design.transforms import Transform
from thetahat.results.saved.typed_json import AnyFloat

FORMAT, VERSION = "thetahat fit", 1


@dataclass
class FromSciPy:
    scipy: str
    mirrored: bool  # about `loc`, as some limits are
    parameterization: str | None  # SciPy's setting, for a distribution that has one


@dataclass
class Declared:
    """The arguments of `Family`."""

    name: str
    params: dict[str, str]
    support: str
    pdf: str | None
    logpdf: str | None
    logsf: str | None
    logcdf: str | None
    quantile: str | None
    mean: str | None
    mean_needs: str | None
    where: dict[str, str]
    atom: bool
    periodic: str | None
    exposure: str | None
    averaging: dict[str, float]
    regress: str | None
    paper: str | None
    normalize: bool = False
    table: list["Entry"] | None = None


@dataclass
class Entry:
    key: str | bool | int | float
    probability: str


@dataclass
class Combined:
    combinator: str
    of: list["SavedFamily"]
    options: dict[str, float | list[str]]


@dataclass
class Ranges:
    """All that is kept of a user's log-likelihood."""

    ranges: dict[str, str]


@dataclass
class OtherLabel:
    """One that JSON has no type for."""

    printed: str


Label = str | bool | int | float | OtherLabel


@dataclass
class OfLabels:
    name: Literal["categorical", "ordinal"]
    levels: list[Label]
    link: str | None  # in a regression


SavedFamily = str | FromSciPy | Declared | Combined | OfLabels


@dataclass
class SavedFactor:
    is_column: bool  # else its text is an expression
    levels: list[Label] | None
    reference: int  # a position among the levels
    transforms: list[Transform]  # the inner ones first


@dataclass
class Linear:
    formula: str
    link: str
    terms: list[list[str]]
    factors: dict[str, SavedFactor]


@dataclass
class Nonlinear:
    formula: str
    link: str
    coefficients: list[str]


@dataclass
class ByRow:
    """Something that was given for each row."""

    column: str | None
    value: float | None  # if all the rows had the same


@dataclass
class Estimated:
    estimate: AnyFloat
    se: AnyFloat
    at_least: float | None  # since the support, which moves with it, must cover the data
    at_most: float | None
    end_error: float | None = None  # where it rests on one of those, how far inside the log-likelihood is lower by 1


@dataclass
class Fixed:
    fixed: float


@dataclass
class Sandwich:
    clusters: int | None
    model_covariance_root: list[list[AnyFloat]]


@dataclass
class Penalty:
    name: Literal["firth"]
    penalized_loglik: AnyFloat


@dataclass
class Data:
    response: str
    success: str | None
    description: str
    nobs: AnyFloat
    dropped: int
    notes: list[str]


@dataclass
class SavedFit:
    """Lists of numbers follow the order of the estimated parameters."""

    family: SavedFamily | Ranges
    formulas: dict[str, Linear | Nonlinear]
    given: dict[str, float | ByRow]
    data: Data
    status: Literal["interior", "boundary", "no_maximum", "not_identified", "not_converged"]
    reason: str
    loglik: AnyFloat
    parameters: dict[str, Estimated | Fixed]
    covariance_root: list[list[AnyFloat]]  # the rows of a lower triangle
    sandwich: Sandwich | None
    penalty: Penalty | None
    level_directions: list[list[float]]  # in which the likelihood is level
    far_point: list[float] | None  # a point far along them, where some estimates are infinite
    limit: "SavedFit | None"
