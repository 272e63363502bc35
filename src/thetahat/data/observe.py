"""From the caller's columns to a checked Sample, or a refusal that names the cause and the rows."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from thetahat.data import labels, support
from thetahat.data.arguments import is_float
from thetahat.data.causes import with_causes_coded
from thetahat.data.conditions import with_conditions_evaluated
from thetahat.data.given import Given, blanks, is_missing
from thetahat.data.keywords import FLAGS
from thetahat.data.levels import coded
from thetahat.data.origin import Origin
from thetahat.data.peaks import Series, as_peaks, has_groups, whole_record
from thetahat.data.sample import RIGHT, Sample
from thetahat.errors import InputError, brief
from thetahat.families.family import SIZES, Family
from thetahat.numerics.batch import Numbers, scalar

FIXED = "fixed "  # the role of a fixed parameter is this and its name
_FLOAT = np.dtype(np.float64)


class NothingToFit(InputError):
    """No row can be used. Of one chunk among many, that is no error."""

    def __init__(self, message: str, dropped: int = 0) -> None:
        super().__init__(message)
        self.dropped = dropped


@dataclass(slots=True)
class Source:
    """What a reader should be told of where a sample came from."""

    name: str  # of the values' column
    notes: tuple[str, ...] = ()
    success: str | None = None
    dropped: int = 0  # rows with a missing value
    kept: np.ndarray | None = None  # the positions of the sample's rows among the caller's, unless they are all there
    marked: int = 0  # cells written with < or >
    has_rows: bool = True  # false if a large table's rows were merged, or are not in memory
    origin: Origin | None = None
    series: Series | None = None  # of peaks over a threshold, with the values that are no peaks

    def name_or(self, otherwise: str) -> str:
        """Intervals that came without a name have only the role of their lower ends, which would mislead."""
        return otherwise if self.name == "lower" else self.name

    @property
    def of_name(self) -> str:
        """For a title: " of hours", or nothing where the values came without a name and have only their role's."""
        return "" if self.name_or("x") == "x" else f" of {self.name}"


def observe(family: Family, given: Given, success: object = None, missing: str = "raise") -> tuple[Sample, Source]:
    """Columns under roles that mean nothing here, such as covariates, are only searched for missing values."""
    if missing not in ("raise", "drop"):
        raise InputError(f"missing must be 'raise' or 'drop', not {brief(missing)}.")
    _check_roles(family, given, success)
    first = given.columns.get("x") or given.columns["lower"]
    source = Source(first.name, given.rows.notes)
    if (
        len(given.columns) == 1
        and not (given.scalars or family.peaks)
        and not family.levels
        and support.plainly_inside(family, first)
    ):
        return Sample(first.values), source
    if "cause" in given.columns and len(given):
        given, notes = with_causes_coded(family, given)
        source.notes += notes
    given = _without_unused_rows(given, source, missing)
    source.kept = given.kept
    if given.scalars:
        given = with_conditions_evaluated(given)

    if family.levels:
        given = replace(given, columns=given.columns | {"x": (first := coded(given, family.levels))})
    if family.binary and "x" in given.columns:
        successes, source.success = labels.outcomes(given, success)
        x = successes.astype(float)
    else:
        x = numbers_of(given, "x" if "x" in given.columns else "lower", may_be_censored="x" in given.columns)
    sample = Sample(x)
    if len(given.columns) + len(given.scalars) == 1 and first.censoring is None and not family.peaks:
        support.check(family, given, sample)
        return sample, source

    for role in (*given.columns, *given.scalars):
        if role in ("trials", *SIZES) or role.startswith(FIXED):
            sample.known[role.removeprefix(FIXED)] = checked_known(family, given, role)
    if "weights" in given.columns:
        sample.weights = numbers_of(given, "weights")
    if "upper" in given.columns:
        sample.upper = numbers_of(given, "upper")
    sample.kind = _censoring(given, source)
    if "cause" in given.columns:
        sample.known["cause"] = _checked_causes(given, sample)
    below, above = (
        numbers_of(given, role) if role in given.columns or role in given.scalars else None
        for role in ("truncated_below", "truncated_above")
    )
    if family.peaks:
        sample, source.series = as_peaks(family.peaks, given, sample, below)
    if not (sample.upper is None and below is None and above is None and support.check(family, given, sample)):
        sample = support.confine(family, given, sample, below, above)
    if family.peaks and family.peaks.years and not has_groups(given):
        sample = whole_record(family.peaks, sample)
        source.kept = None if source.kept is None else np.append(source.kept, source.kept[-1] + 1)
    return sample, source


def _check_roles(family: Family, given: Given, success: object) -> None:
    roles = given.columns.keys() | given.scalars.keys() if given.scalars else given.columns.keys()
    if ("x" in roles) == ("lower" in roles):
        raise InputError("Give the values either as x or as interval=(lower, upper): one of the two.")
    if family.needs_trials != ("trials" in roles):
        if family.needs_trials:
            raise InputError(f"{family.name} needs trials= (--trials), the number of trials behind each count.")
        raise InputError(f"{family.name} takes no trials; for successes out of trials, the family is binomial.")
    if success is not None and not family.binary:
        raise InputError(f"success= names one of two outcomes, which suits bernoulli but not {family.name}.")
    if len(roles) == 1:
        return
    if "exposure" in roles and not family.exposed:
        raise InputError(f"{family.name} takes no exposure; that is for counts of events, such as the poisson.")
    if "variance_weights" in roles and not family.scaling["variance_weights"]:
        raise InputError(
            f"{family.name} takes no variance_weights, since an average of its values follows another family. They are"
            " for normal, gamma, inverse_gaussian and tweedie. For counts give exposure= or trials=, and for repeated"
            " rows weights=."
        )
    if "event" in roles and "right_censored" in roles:
        raise InputError("event and right_censored are opposite flags for the same thing; give only one of them.")
    flags = roles & FLAGS.keys()
    if flags and "lower" in roles:
        raise InputError(f"{min(flags)} cannot go with interval=; leave an end blank or infinite instead.")
    if family.levels and roles & {*flags, "lower", "truncated_below", "truncated_above"}:
        raise InputError(f"{family.name} takes one label for each row, with no censoring or truncation.")
    if family.periodic and roles & {*flags, "lower", "truncated_below", "truncated_above"}:
        raise InputError(f"{family.name} takes exact rows only: a circle has no left or right to censor or truncate.")


def _blank(values: np.ndarray) -> np.ndarray | None:
    """Which values are missing, or None if none is."""
    if values.dtype is _FLOAT:
        least = values[values.argmin()]  # the quickest search for NaN, which argmin stops at
        return None if least == least else np.isnan(values)
    if values.dtype != object or not any(map(is_missing, set(values.tolist()))):
        return None
    return blanks(values)


def _without_unused_rows(given: Given, source: Source, missing: str) -> Given:
    if not len(given):
        role = "x" if "x" in given.columns else "lower"
        raise NothingToFit(f"{given.title(role)} is empty: there is nothing to fit.")
    if "weights" in given.columns:
        weights = numbers_of(given, "weights")
        if not 0 < weights[weights.argmin()] <= weights[weights.argmax()] < np.inf:
            given.require(
                "weights", ~(weights < 0) & (weights != np.inf), "must be frequencies, finite and not negative"
            )
            if not weights.any():
                raise NothingToFit(f"Every row of {given.title('weights')} is 0: there is nothing to fit.")
            given = given.keep(weights != 0)

    gaps = {role: blank for role, column in given.columns.items() if (blank := _blank(column.values)) is not None}
    if not gaps:
        return given
    lower, upper = gaps.pop("lower", False), gaps.pop("upper", False)
    if np.any(lower & upper):  # one blank end is an open end
        gaps["lower"] = np.asarray(lower & upper)
    if not gaps:
        return given
    if missing == "raise":
        role = next(iter(gaps))
        given.refuse(
            role, gaps[role], "has missing values", "To leave such rows out, use missing='drop' (--missing drop)."
        )
    dropped = np.logical_or.reduce(list(gaps.values()))
    if dropped.all():
        raise NothingToFit("Every row has a missing value: there is nothing left to fit.", len(dropped))
    source.dropped = int(dropped.sum())
    return given.keep(~dropped)


def numbers_of(given: Given, role: str, may_be_censored: bool = False) -> Numbers:
    if role in given.scalars:
        value = given.scalars[role]
        given.require(role, (is_float(value) or isinstance(value, np.bool_)) and value == value, "must be a number")
        return scalar(cast(float, value))
    values = given.columns[role].values if may_be_censored else given.plain(role)
    given.require_numbers(role)
    return values if values.dtype is _FLOAT and values.flags.c_contiguous else values.astype(np.float64)


def checked_known(family: Family, given: Given, role: str) -> Numbers:
    values = numbers_of(given, role)
    if role == "trials":
        whole = (values >= 0) & (values < np.inf) & (np.floor(values) == values)
        given.require(role, whole, "must be whole numbers, not negative")
    elif role in SIZES:
        advice = "A row with nothing behind it says nothing; leave it out, or give it weights= of 0."
        given.require(role, (values > 0) & (values < np.inf), "must be positive and finite", advice)
    else:
        domain = family.domains[role.removeprefix(FIXED)]
        if not family.periodic or role != FIXED + family.periodic:
            given.require(role, domain.contains(values), f"must lie in {domain}")
    return values


def _checked_causes(given: Given, sample: Sample) -> np.ndarray:
    codes = given.columns["cause"].values
    alive = ~(sample.upper < np.inf) if sample.upper is not None else sample.kind is not None and sample.kind == RIGHT
    advice = "A row that is right-censored has not failed: leave its cause blank, or mend its flag."
    given.require("cause", ~(alive & (codes > 0)), "must be given only for failures", advice)
    return codes


def marks_note(count: int) -> str:
    return f"Cells written with < or > were read as censored: {count:,}."


def _censoring(given: Given, source: Source) -> np.ndarray | None:
    """The kinds of the rows, from their flags and from cells written "<0.5" or ">1000"."""
    sides: dict[str, np.ndarray] = {}
    for role, side in FLAGS.items():
        if role in given.columns:
            sides[side], notes = labels.flag(given, role)
            source.notes += notes
    if "event" in given.columns and "left" in sides:
        sides["right"] = sides["right"] & ~sides["left"]  # a left-censored value was not observed either
    marks = given.columns["x"].censoring if "x" in given.columns else None
    if marks is not None:
        sides = {"right": sides.get("right", False) | (marks > 0), "left": sides.get("left", False) | (marks < 0)}
        source.marked = int(np.count_nonzero(marks))
        source.notes += (marks_note(source.marked),)
    if len(sides) == 2:
        given.require("x", ~(sides["right"] & sides["left"]), "cannot be both left- and right-censored in one row")
    kinds = [true.view(np.int8) * np.int8(1 if side == "right" else 2) for side, true in sides.items() if true.any()]
    return None if not kinds else kinds[0] if len(kinds) == 1 else kinds[0] + kinds[1]
