"""Design matrices, a chunk of rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from thetahat.likelihood.kernel import DOT_ROWS
from thetahat.numerics.batch import add_to_diagonal

_CHUNK_CELLS, _CACHED_CELLS = 2_000_000, 300_000
_SYMMETRIC_FROM = 10  # columns


@dataclass(slots=True)
class Matrix:
    """Some rows of a design: perhaps a column of ones, then dense columns, then sets of indicators."""

    ones: int  # 0 or 1
    dense: np.ndarray  # (columns, rows)
    sparse: list[tuple[np.ndarray, int]]  # the column of each row's 1, and how many there are; that number is none

    def times(self, coefficients: np.ndarray) -> np.ndarray:
        own = coefficients[self._dense]
        total = own[0] * self.dense[0] if len(own) == 1 else own @ self.dense
        shift = coefficients[0] if self.ones else 0.0
        for (columns, _), place in self._sets():
            total += (np.append(coefficients[place], 0.0) + shift).take(columns)
            shift = 0.0
        return np.add(total, shift, out=total) if shift else total

    def totals(self, values: np.ndarray) -> np.ndarray:
        """The transpose, times a value for each row."""
        ones = [values.sum()] if self.ones else []
        return np.concatenate([ones, self.dense @ values, *(_tally(*each, values) for each in self.sparse)])

    def add_products(self, total: np.ndarray, weights: np.ndarray, other: "Matrix") -> None:
        """Add the transpose, times the weights, times the other."""
        same = other is self
        sums = other.totals(weights) if self.ones or (same and self.sparse) else weights
        if self.ones:
            total[0] += sums
        if other.ones:
            total[self.ones :, 0] += (sums if same else self.totals(weights))[self.ones :]
        total[self._dense, other._dense] += _products(self.dense, weights, other.dense)
        for theirs, across in other._sets():
            for i, column in enumerate(self.dense, self.ones):
                part = _tally(*theirs, weights * column)
                total[i, across] += part
                if same:
                    total[across, i] += part
        for ours, down in self._sets():
            for j, column in enumerate(() if same else other.dense, other.ones):
                total[down, j] += _tally(*ours, weights * column)
            for theirs, across in other._sets():
                if ours is theirs:
                    add_to_diagonal(total[down, across], sums[down])
                else:
                    both = (ours[0] < ours[1]) & (theirs[0] < theirs[1])
                    np.add.at(total[down, across], (ours[0][both], theirs[0][both]), weights[both])

    def suits_many(self, count: int) -> bool:
        """Whether `many_products` is the quicker way for so many sets of weights."""
        return not self.sparse and count > 2 and 2 * count > len(self.dense)

    def many_products(self, weights: np.ndarray) -> np.ndarray:
        """The transpose, times each row of the weights, times itself. The columns' products are made only once."""
        size = self.ones + len(self.dense)
        (above, beside), ends = np.triu_indices(size), np.arange(size, 0, -1).cumsum().tolist()
        sums, step = np.zeros((len(weights), len(above))), max(_CACHED_CELLS // len(above), 256)
        for start in range(0, weights.shape[1], step):
            columns = Matrix(self.ones, self.dense[:, start : start + step], []).with_ones()
            products = np.empty((len(above), columns.shape[1]))
            for i, end in enumerate(ends):
                np.multiply(columns[i], columns[i:], out=products[end - size + i : end])
            sums += weights[:, start : start + step] @ products.T
        found = np.empty((len(weights), size, size))
        found[:, above, beside] = found[:, beside, above] = sums
        return found

    def with_ones(self) -> np.ndarray:
        """The dense columns, after any column of ones, in a new array."""
        return np.vstack([np.ones((self.ones, self.dense.shape[1])), self.dense])

    def written_out(self) -> np.ndarray:
        """Of shape (columns, rows)."""
        return np.vstack([self.with_ones(), *(np.arange(size)[:, None] == columns for columns, size in self.sparse)])

    @property
    def _dense(self) -> slice:
        return slice(self.ones, self.ones + len(self.dense))

    def _sets(self) -> Iterator[tuple[tuple[np.ndarray, int], slice]]:
        at = self.ones + len(self.dense)
        for each in self.sparse:
            yield each, slice(at, at + each[1])
            at += each[1]


def _products(left: np.ndarray, weights: np.ndarray, right: np.ndarray) -> np.ndarray:
    """BLAS has a quicker way for a matrix times itself."""
    if left is right and len(left) >= _SYMMETRIC_FROM and weights.max() <= 0:
        scaled = left * np.sqrt(-weights)
        return -(scaled @ scaled.T)
    return (left * weights) @ right.T


def _tally(columns: np.ndarray, size: int, values: np.ndarray) -> np.ndarray:
    return np.bincount(columns, values, size + 1)[:size]


def slices(rows: int, width: int) -> list[slice]:
    step = max(256, min(DOT_ROWS, _CHUNK_CELLS // max(width, 1)))
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]
