"""Checked observations: what is known of each row."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from thetahat.numerics.lanes import Lanes

# The kinds of row. The first two are 0 and 1 so that a censoring flag is already an array of kinds.
EXACT = 0  # X = x
RIGHT = 1  # X > x
LEFT = 2  # X <= x
INTERVAL = 3  # x < X <= upper
BLANK = 4  # nothing is known that was not certain anyway

_BY_ROW = ("x", "kind", "upper", "weights", "below", "above")

Known = dict[str, Any]


@dataclass(slots=True)
class Sample:
    """Arrays of shape (rows,), or (lanes, rows) for a batch of samples, where rows of weight 0 pad the short ones.

    Censored rows are already confined to their truncation windows. Never changed once made.
    """

    x: np.ndarray
    kind: np.ndarray | None = None  # None if every row is exact
    upper: np.ndarray | None = None  # read only where the kind is INTERVAL
    weights: np.ndarray | None = None
    below: np.ndarray | None = None  # the window is (below, above], and infinite where it does not cut the support
    above: np.ndarray | None = None
    known: Known = field(default_factory=dict)  # trials, exposure, fixed parameters: floats, or by row

    @property
    def rows(self) -> int:
        return self.x.shape[-1]

    @property
    def truncated(self) -> bool:
        return self.below is not None or self.above is not None

    @property
    def nobs(self) -> Lanes:
        if self.weights is not None:
            return self.weights.sum(-1)
        return self.rows if self.x.ndim == 1 else np.full(len(self.x), float(self.rows))

    def count(self, rows: np.ndarray) -> Lanes:
        """The total weight of the rows marked true."""
        return rows.sum(-1) if self.weights is None else (rows * self.weights).sum(-1)

    def count_of(self, kind: int) -> Lanes:
        return self.nobs * (kind == EXACT) if self.kind is None else self.count(self.kind == kind)

    def total(self, name: str) -> Lanes:
        """Of "x", or of the "trials" or the "exposure", which are 1 a row unless they are given."""
        values = self.x if name == "x" else self.known.get(name, 1.0)
        return self.count(values) if np.ndim(values) else self.nobs * values

    @property
    def weighted_rows(self) -> int | None:
        return None if self.weights is None else self.rows

    @property
    def whole_weights(self) -> Lanes:
        return self.weights is None or (self.weights % 1 == 0).all(-1)

    def arrays(self) -> dict[str, np.ndarray]:
        """In the order that `map` takes them."""
        own = {name: array for name in _BY_ROW if (array := getattr(self, name)) is not None}
        return own | {f"known {name}": value for name, value in self.known.items() if np.ndim(value)}

    def columns(self) -> list[np.ndarray]:
        """The arrays that tell one row from another: all but the weights."""
        return [values for name, values in self.arrays().items() if name != "weights"]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays().values())

    def knowing(self, change: Callable[[Known], Known]) -> "Sample":
        """The same rows, with a change to what is known."""
        return replace(self, known=change(self.known))

    def map(self, change: Callable[[np.ndarray], np.ndarray]) -> "Sample":
        """The sample with the same change, such as a choice of rows, made to each of its arrays."""
        arrays = {name: change(array) for name in _BY_ROW if (array := getattr(self, name)) is not None}
        known = {name: change(value) if np.ndim(value) else value for name, value in self.known.items()}
        return replace(self, **arrays, known=known)

    def take(self, index: np.ndarray) -> "Sample":
        return self.map(lambda values: values.take(index))

    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row as lower < X <= upper; the ends are equal where it is exact."""
        if self.kind is None:
            return self.x, self.x
        kind, blank = self.kind, self.kind == BLANK
        upper = self.x if self.upper is None else np.where(kind == INTERVAL, self.upper, self.x)
        return np.where((kind == LEFT) | blank, -np.inf, self.x), np.where((kind == RIGHT) | blank, np.inf, upper)

    def typical(self, whole: bool) -> np.ndarray:
        """A value inside the support to stand for each row, where a rough one will do."""
        if self.kind is None:
            return self.x
        x = self.x + ((self.kind == RIGHT) | (self.kind == INTERVAL)) if whole else self.x
        return x if self.upper is None else np.where(self.kind == INTERVAL, x / 2 + self.upper / 2, x)


def spaced_rows(rows: int, weights: np.ndarray | None, jitter: np.ndarray) -> np.ndarray:
    """A row from each of `len(jitter)` equal slices of the total weight, at that share of the way through it."""
    total = rows if weights is None else weights.sum()
    points = (np.arange(len(jitter)) + jitter) * (total / len(jitter))
    return np.minimum(points.astype(np.intp) if weights is None else weights.cumsum().searchsorted(points), rows - 1)


def classify(lower: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The kind and the `x` of rows lower < X <= upper."""
    from_below, to_above = (lower == -np.inf).view(np.int8), (upper == np.inf).view(np.int8)
    kind = RIGHT * to_above + LEFT * from_below + (from_below & to_above)  # which makes BLANK of both
    kind += INTERVAL * ((kind == 0) & (lower < upper)).view(np.int8)
    if not from_below.any():
        return kind, lower
    return kind, upper if from_below.all() else np.where(from_below.view(bool), upper, lower)
