"""An interval, and a quantity with its error and interval."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from thetahat.errors import NoEstimateError
from thetahat.inference.confidence import Bounds, Confidence
from thetahat.results.plain import frame, plain
from thetahat.results.shown import Shown

if TYPE_CHECKING:
    import pandas

    from thetahat.inference.answers import Answer
    from thetahat.inference.questions import Question
    from thetahat.render.summary import Summary
    from thetahat.results.rows import PredictedRows


class Interval(tuple[Any, Any]):
    """Unpacks as `low, high`: numbers, or arrays. An end that the data do not bound is the end of the range."""

    description: Any  # the method in full, such as "exact (Garwood)"
    level: float
    side: str

    def __new__(cls, low: Any, high: Any, description: Any, level: float, side: str) -> "Interval":
        interval = super().__new__(cls, (low, high))
        interval.__dict__.update(description=description, level=level, side=side)
        return interval

    @classmethod
    def of(cls, bounds: Bounds, confidence: Confidence, shape: tuple[int, ...] = ()) -> "Interval":
        described = set(bounds.method) - {""}
        description = described.pop() if len(described) == 1 else bounds.method.reshape(shape)
        return cls(
            shaped(bounds.low, shape), shaped(bounds.high, shape), description, confidence.level, confidence.side
        )

    @property
    def low(self) -> Any:
        return self[0]

    @property
    def high(self) -> Any:
        return self[1]

    @property
    def method(self) -> Any:
        """The first word of the description, such as "exact"; an array of them where the entries of an array differ."""
        first_word = np.vectorize(lambda text: text.partition(" ")[0], otypes=[object])
        return first_word(self.description)[()]

    def _entry(self, position: int) -> "Interval":
        """One entry of the arrays, counted as if they were flat."""
        low, high, description = (each.flat[position] for each in np.broadcast_arrays(*self, self.description))
        return Interval(float(low), float(high), str(description), self.level, self.side)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("An Interval cannot be changed.")

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (*self, self.description, self.level, self.side), vars(self)

    def __repr__(self) -> str:
        return f"Interval(low={self.low!r}, high={self.high!r}, method={self.method!r}, level={self.level!r})"


class NewValueInterval(Interval):
    """For one new value. It knows what its first entries are of, so that a report can show it."""

    _names: list[str]

    @classmethod
    def named(cls, interval: Interval, names: list[str]) -> Interval:
        found = cls(*interval, interval.description, interval.level, interval.side)
        found.__dict__.update(_names=names)
        return found


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Shown):
    """A quantity that follows from a fit. Without a maximum it has no `value` or `se`, but may still have bounds.

    Attributes:
        at: The argument, such as the q of a quantile, or None.
        ci: Its `Interval`.
        reason: Why there is no value, or None.
        given: The value that X is given to be above, or None.
    """

    name: str
    at: Any
    ci: Interval
    _value: Any
    _se: Any
    reason: str | None = None
    _rows: "PredictedRows | None" = None  # of a prediction
    given: Any = None

    @classmethod
    def of(
        cls, question: "Question", found: "Answer", confidence: Confidence, reason: str | None, shape: tuple[int, ...]
    ) -> Self:
        at, given = (None if each is None else shaped(each.ravel(), shape) for each in (question.at, question.given))
        value, se = shaped(found.value, shape), shaped(found.error, shape)
        return cls(question.name, at, Interval.of(found.bounds, confidence, shape), value, se, reason, given=given)

    def _label(self, position: int) -> str:
        """Of one entry of the arrays, counted as if they were flat."""
        return label(self.name, self.at, self.given, position)

    def _first_names(self, most: int) -> list[str]:
        return [f"row {self._rows.cells(i)[0]}" for i in range(min(most, self._rows.count))] if self._rows else [""]

    @property
    def value(self) -> Any:
        if self.reason:
            raise NoEstimateError(self.reason)
        return self._value

    @property
    def se(self) -> Any:
        """By the delta method. NaN where it has no meaning: on an edge, or for the quantile of a count."""
        if self.reason:
            raise NoEstimateError(self.reason)
        return self._se

    def __float__(self) -> float:
        return float(self.value)

    def to_dict(self) -> dict[str, Any]:
        value, se = (None, None) if self.reason else (self._value, self._se)
        record = {"name": self.name, "at": self.at, "value": value, "se": se, "ci": list(self.ci)}
        record |= {} if self.given is None else {"given": self.given}
        return plain(record | {"ci_method": self.ci.method, "level": self.ci.level, "side": self.ci.side})

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each entry, with its argument as `at`. An answer of a prediction has the index of `new_data`."""
        value, se = (np.nan, np.nan) if self.reason else (self._value, self._se)
        parts = {"at": self.at, "given": self.given, "estimate": value, "se": se}
        parts |= {"low": self.ci.low, "high": self.ci.high}
        parts = {name: part for name, part in parts.items() if part is not None} | {"method": self.ci.method}
        table = frame(dict(zip(parts, map(np.ravel, np.broadcast_arrays(*parts.values())))))
        return self._rows.indexed(table) if self._rows else table

    def _summary(self, confidence: Confidence) -> "Summary":
        from thetahat.render.summaries.estimates import estimate_summary

        return estimate_summary(self)


def label(name: str, at: Any, given: Any, position: int) -> str:
    """An answer as it was asked for, such as "sf(730, given=365)"."""
    named = {"": at, "given=": given}
    arguments = [f"{key}{np.asarray(each).flat[position]:.15g}" for key, each in named.items() if each is not None]
    return f"{name}({', '.join(arguments)})" if arguments else name


def shaped(values: np.ndarray, shape: tuple[int, ...]) -> Any:
    """A float, or a read-only array of this shape."""
    if not shape:
        return float(values[0])
    array = np.array(values, float).reshape(shape)
    array.flags.writeable = False
    return array
