"""The keywords that say how each row was observed. The entry points and the command line take them from here."""

from collections.abc import Mapping
from dataclasses import dataclass

# Each names a column, which `observe` turns into a part of the sample. The text is the command line's help.
COLUMNS = {
    "trials": "Trials behind each count.",
    "exposure": "Time at risk.",
    "weights": "Frequencies: a row of weight 3 is three rows.",
    "variance_weights": "How many values each row is the average of.",
    "event": "True where the value was observed; other rows are right-censored. Or a condition: 'status == 2'.",
    "right_censored": "True where only X > x is known. Or a condition.",
    "left_censored": "True where only X <= x is known. Or a condition.",
    "cause": "Which competing risk ended each life; blank where that is unknown.",
    "truncated_below": "A row could be seen only if X was above this.",
    "truncated_above": "A row could be seen only if X was at or below this.",
}

# Each is a number. Together they make of the family one for the peaks of a series.
PEAKS = {
    "threshold": "Fit the family to the excesses over this, and their share as p_exceed.",
    "per_year": "With a threshold: the rows in a year, so that return periods are in years.",
    "decluster": "With a threshold: keep the peak of each cluster, which ends after this many rows at or below it.",
    "years": "With a threshold: the rows are only the peaks of a record of this many years.",
}

# The columns of truth values, each with the side that it censors.
FLAGS = {"event": "right", "right_censored": "right", "left_censored": "left"}


@dataclass(frozen=True)
class Condition:
    """A flag that is worked out from columns, such as "status == 'Failed'"."""

    text: str


@dataclass(frozen=True)
class Causes:
    """The labels of competing risks, in the order of their numbers."""

    labels: tuple[object, ...]


def observed_among(arguments: Mapping[str, object]) -> dict[str, object]:
    """Of an entry point's `locals()`, those of these keywords that were given, and the `interval`."""
    given = {name: value for name, value in arguments.items() if value is not None}
    return {name: value for name, value in given.items() if name in COLUMNS or name == "interval"}


def peaks_among(arguments: Mapping[str, object]) -> dict[str, object]:
    """Likewise, those for peaks over a threshold."""
    return {name: arguments[name] for name in PEAKS if arguments[name] is not None}
