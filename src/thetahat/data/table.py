"""What the rest of the package needs of any source of columns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np


@dataclass(frozen=True)
class Column:
    """Numbers are float64 (NaN is missing), int64 or bool. Anything else is an object array (None is missing)."""

    name: str
    values: np.ndarray
    # For cells written "<0.5" or ">1000": -1 or +1 there and 0 elsewhere, with the bare number in `values`.
    censoring: np.ndarray | None = None


@dataclass(frozen=True)
class Rows:
    """Some columns of consecutive rows, keyed by the names that were asked for."""

    columns: dict[str, Column]
    place: Callable[[int], str]  # position in these arrays -> "row 7", or "row 7 of fans.csv"
    notes: tuple[str, ...] = ()  # what was set aside, such as a totals row; the result prints them


class Table(Protocol):
    @property
    def names(self) -> list[str]: ...

    def read(self, names: Sequence[str]) -> Rows:
        """All rows of these columns."""

    def chunks(self, names: Sequence[str]) -> Iterator[Rows]:
        """The same rows, a bounded number at a time."""
