"""One factor of a formula, such as `log(age)` or `C(site)`. It is numbers, a basis or levels."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from thetahat.data.arguments import is_float
from thetahat.data.design.expression import Expression, Learnt, as_numbers, parse_expression, role, spelling, truth_of
from thetahat.data.design.transforms import Basis
from thetahat.data.given import Given, shown
from thetahat.errors import InputError
from thetahat.io.labels import AsText, Positions, in_order
from thetahat.io.names import quoted
from thetahat.io.numerals import is_date

MAX_COLUMNS = 5000


def is_covariate(name: str) -> bool:
    return name.startswith("covariate ")


def require_finite(given: Given, name: str, values: np.ndarray, cause: str = "must be finite and below 1e140") -> None:
    """The limit keeps sums of squares from overflowing."""
    given.require(name, abs(np.atleast_2d(values)).max(0) < 1e140, cause)


@dataclass(frozen=True)
class Factor:
    """Picklable. `learn` gives the one that knows its levels and its transforms' constants."""

    text: str
    bare: bool  # just a column's name, whatever characters it has
    levels: tuple[object, ...] | None = None  # None for numbers
    reference: int = 0
    parts: tuple[str, ...] | None = None  # the names of its columns, if it is a basis
    learnt: Learnt = field(default_factory=dict)

    @property
    def _expression(self) -> Expression:
        return parse_expression(self.text, self.bare)

    @property
    def columns(self) -> tuple[str, ...]:
        expression = self._expression
        if expression.column and any(isinstance(level, str) for level in self.levels or ()):
            return (AsText(expression.column),)  # new rows may happen to hold only the labels that look like numbers
        return tuple(expression.columns)

    @property
    def is_plain(self) -> bool:
        """A column, or arithmetic on columns: it has nothing to learn."""
        expression = self._expression
        return not (expression.categorical or expression.learns or expression.is_offset)

    @property
    def learns(self) -> bool:
        """Whether it has a transform, such as center, whose constants come from all the rows."""
        return self._expression.learns

    @property
    def is_offset(self) -> bool:
        return self._expression.is_offset

    @property
    def sums_to_zero(self) -> bool:
        """Whether its levels are compared with their mean, and not with a reference."""
        return self._expression.sums_to_zero

    def labels(self, given: Given) -> np.ndarray | None:
        """What each row's level is told by, if the factor has levels. It must not have a transform that learns."""
        expression = self._expression
        values = expression.plain_values(given)
        declared = expression.column and given.columns[role(expression.column)].levels is not None
        return values if expression.categorical or declared or values.dtype == object else None

    def learn(self, given: Given) -> tuple["Factor", np.ndarray]:
        """The factor as these rows define it, and its values in them."""
        expression = self._expression
        learnt: Learnt = {}
        values = expression.values(given, learnt)
        declared = given.columns[role(expression.column)].levels if expression.column else None
        if isinstance(values, dict):
            return replace(self, parts=tuple(values), learnt=learnt), self.numbers(given, values)
        if not expression.categorical and declared is None and values.dtype != object:
            return replace(self, learnt=learnt), self.numbers(given, values)

        codes, labels = self._distinct(given, values)
        if not expression.categorical and declared is None:
            self._refuse_near_numbers(given, codes, labels)
        if len(labels) > MAX_COLUMNS:
            raise InputError(
                f"{self.text} has {len(labels):,} levels, and a model may have {MAX_COLUMNS:,} coefficients. If that"
                " column is an identifier, leave it out or give it as cluster=."
            )
        if expression.levels is None:
            self._refuse_near_twins(labels)
        order, present = expression.levels or declared or in_order(labels), Positions(labels)
        if any(isinstance(label, str) for label in labels):  # levels listed as numbers take the rows' spelling
            order = list(dict.fromkeys(labels[present[level]] for level in order if level in present))
        levels = tuple(level for level in order if level in present)
        if expression.reference is not None and expression.reference not in Positions(levels):
            raise InputError(f"{self.text} has no level {expression.reference!r}; its levels are {quoted(levels)}.")
        reference = 0 if expression.reference is None else Positions(levels)[expression.reference]
        factor = replace(self, levels=levels, reference=reference, learnt=learnt)
        return factor, factor._codes(given, codes, labels)

    def values(self, given: Given) -> np.ndarray:
        """Numbers, of shape (rows,) or (parts, rows); or the position of each row's level."""
        values = self._expression.values(given, self.learnt)
        if self.levels is None or isinstance(values, dict):
            return self.numbers(given, values)
        return self._codes(given, *self._distinct(given, values))

    def _distinct(self, given: Given, values: np.ndarray) -> tuple[np.ndarray, list[object]]:
        column = given.columns[role(self.columns[0])]
        if column.values is not values or column.codes is None or column.levels is None:
            return distinct(values)
        used = np.bincount(column.codes, minlength=len(column.levels)) > 0
        codes = column.codes if used.all() else (used.cumsum() - 1).take(column.codes)
        return codes, [level for level, present in zip(column.levels, used) if present]

    def numbers(self, given: Given, values: np.ndarray | Basis) -> np.ndarray:
        values = np.array(list(values.values())) if isinstance(values, dict) else values
        if values.dtype == object:
            values = as_numbers(role(self.columns[0]), given, {})
        if self._expression.column is None:  # a column has been checked already
            require_finite(given, role(self.columns[0]), values, f"gives {self.text} no finite value")
        return values

    def _codes(self, given: Given, codes: np.ndarray, labels: list[object]) -> np.ndarray:
        position = Positions(self.levels or ())
        table = np.array([position.get(label, -1) for label in labels])
        if table.min() < 0 and (truths := self._truths):  # a frame has truth values where a file has words
            table = np.array([truths.get(truth_of(label), -1) for label in labels])
        if table.min() < 0:
            cause = "has a level that the model does not have"
            given.refuse(role(self.columns[0]), table[codes] < 0, cause, f"The levels are {quoted(list(position))}.")
        return table.astype(np.int16).take(codes)

    @property
    def _truths(self) -> dict[int | None, int]:
        """The position of each, if the levels are truth values or the words for them."""
        found = {truth_of(level): i for i, level in enumerate(self.levels or ())}
        return found if None not in found and len(found) == len(self.levels or ()) else {}

    def _refuse_near_numbers(self, given: Given, codes: np.ndarray, labels: list[object]) -> None:
        """A column of numbers with one slip of the pen must not turn into a factor."""
        name, text = role(self.columns[0]), np.array([not _is_number(label) for label in labels])
        dates = sum(isinstance(label, str) and is_date(label) for label in labels[:100])
        if 2 * dates > len(labels[:100]) or not all(isinstance(label, str) or is_float(label) for label in labels):
            advice = f"Turn dates and times into numbers, such as days, or write C({self.text}) for a level each."
            given.refuse(name, True, "must hold numbers or labels", advice)
        if 2 * text.sum() < len(labels):
            advice = f"If they are labels, write C({self.text})."
            given.refuse(name, text[codes] | (not text.any()), "holds text where numbers seem to be meant", advice)

    def _refuse_near_twins(self, labels: list[object]) -> None:
        seen: dict[str, str] = {}
        for label in labels:
            if isinstance(label, str):
                key = spelling(label)
                if seen.setdefault(key, label) != label:
                    raise InputError(
                        f"{self.text} has the labels {shown(seen[key])} and {shown(label)}, which differ only in letter"
                        " case or spaces. Spell them alike or, if they are different levels, list all the levels with"
                        " C(column, levels=[...])."
                    )


def _is_number(label: object) -> bool:
    return not isinstance(label, str) or bool(re.fullmatch(r"\s*[-+]?[\d.,]*\d[.,]?([eE][-+]?\d+)?\s*", label))


def distinct(values: np.ndarray) -> tuple[np.ndarray, list[object]]:
    import pandas

    codes, labels = pandas.factorize(values)
    return codes, labels.tolist()
