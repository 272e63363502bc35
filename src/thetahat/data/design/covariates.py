"""Covariates as the caller holds them. A frame made from a matrix is read as that matrix, with no copy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

_STEP = 8192


class Covariates(dict[str, np.ndarray]):
    """The values of each factor, with the rows last."""

    def rows(self, index: np.ndarray | slice) -> "Covariates":
        return Covariates({name: values[..., index] for name, values in self.items()})

    def matrix(self, names: tuple[str, ...]) -> np.ndarray | None:
        """These factors as one array of (factors, rows), if they already lie so in memory."""
        found = self.__dict__.setdefault("_matrices", {})
        if names not in found:
            found[names] = side_by_side([self[name] for name in names])
        return found[names]

    def __reduce__(self) -> tuple[Any, ...]:
        return Covariates, (dict(self),)


def side_by_side(columns: Sequence[np.ndarray]) -> np.ndarray | None:
    """A view of evenly spaced columns of floats as the rows of a matrix that BLAS can take, or None."""
    if not columns or any(c.dtype != float or c.ndim != 1 or c.strides != columns[0].strides for c in columns):
        return None
    (stride,), rows = columns[0].strides, len(columns[0])
    steps = set(np.diff([column.ctypes.data for column in columns]).tolist()) or {8 * rows}
    step = steps.pop()
    by_rows, by_columns = step == 8 and stride >= 8 * len(columns), stride == 8 and step >= 8 * rows
    if steps or step % 8 or stride % 8 or not (by_rows or by_columns) or step >= 2**33:
        return None
    return as_strided(columns[0], (len(columns), rows), (step, stride), writeable=False)


@dataclass(frozen=True)
class Scan:
    """A weighted total of each of some columns of numbers. One pass so shows which have a blank or an infinity, and
    lets a result notice later that the caller has changed them."""

    columns: dict[str, np.ndarray]
    totals: np.ndarray

    @classmethod
    def of(cls, columns: dict[str, np.ndarray]) -> "Scan":
        floats = [name for name, values in columns.items() if values.dtype == float]
        columns = {name: columns[name] for name in floats} | columns
        arrays = list(columns.values())
        matrix = side_by_side(arrays[: len(floats)])
        parts = arrays if matrix is None else [matrix, *arrays[len(floats) :]]
        totals, ramp = np.zeros(len(arrays)), np.linspace(1, 2, _STEP)
        for start in range(0, len(arrays[0]) if arrays else 0, _STEP):  # columns may share their cache lines
            weights = ramp[: len(arrays[0]) - start] + start / _STEP
            totals += np.hstack([part[..., start : start + _STEP] @ weights for part in parts])
        return cls(columns, totals)

    @property
    def suspects(self) -> list[str]:
        return [name for name, total in zip(self.columns, self.totals) if not abs(total) < 1e140]

    def changed(self) -> bool:
        """The slack is for BLAS, whose last digits depend on its number of threads."""
        sizes = [abs(values[:100] * 1.0).max() * len(values) for values in self.columns.values()]
        return not np.allclose(Scan.of(self.columns).totals, self.totals, 1e-13, 1e-14 * np.array(sizes))
