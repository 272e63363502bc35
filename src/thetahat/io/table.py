"""What the rest of the package needs of any source of columns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np

LARGE_BYTES = 150_000_000  # of arrays; past this a table is read in chunks
CHUNK_CELLS = 1_000_000

PandasIndex: TypeAlias = Any  # pandas has no types


@dataclass(slots=True)  # not frozen, which would cost more than all the rest of taking in an array
class Column:
    """Numbers are float64 (NaN is missing), int64 or bool. Anything else is an object array (None is missing).

    `values` may be the caller's own memory, or read-only: never write to it.
    """

    name: str
    values: np.ndarray
    # For cells written "<0.5" or ">1000": -1 or +1 there and 0 elsewhere, with the bare number in `values`.
    censoring: np.ndarray | None = None
    levels: tuple[object, ...] | None = None  # a categorical's declared order, unused levels included
    codes: np.ndarray | None = None  # each row's place among the `levels`, or -1, where that came for free
    index: PandasIndex = None  # the row labels of a pandas Series
    ordered: bool = False  # the `levels` run from the lowest to the highest

    def as_labels(self) -> np.ndarray:
        """The values to group by: "<5" and ">5" stay apart from 5."""
        if self.censoring is None:
            return self.values
        labels = self.values.astype(object)
        for i in np.flatnonzero(self.censoring):
            labels[i] = f"{'<' if self.censoring[i] < 0 else '>'}{labels[i]:.15g}"
        labels[labels != labels] = None
        return labels


@dataclass(frozen=True)
class Rows:
    """Some columns of consecutive rows, keyed by the names that were asked for."""

    columns: dict[str, Column]
    place: Callable[[int], str]  # position in these arrays -> "row 7", or "row 7 of fans.csv"
    notes: tuple[str, ...] = ()  # what was set aside, such as a totals row; the result prints them


class Table(Protocol):
    @property
    def names(self) -> list[str]: ...

    @property
    def is_large(self) -> bool:
        """Whether to prefer `chunks`: reading it whole could take more than `LARGE_BYTES` of new memory."""

    def numeric_names(self) -> list[str]:
        """The columns that hold numbers, judged by their types or their first rows."""

    def read(self, names: Sequence[str]) -> Rows:
        """All rows of these columns."""

    def chunks(self, names: Sequence[str]) -> Iterator[Rows]:
        """The same rows, a bounded number at a time. Each note comes once, with some chunk."""


def counted_from(first: int, source: str = "") -> Callable[[int], str]:
    """The `place` of consecutive rows, the first of which is row number `first`."""
    suffix = f" of {source}" if source else ""
    return lambda position: f"row {first + position}{suffix}"
