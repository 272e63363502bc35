"""Rows with their design written out, so that a whole batch of points takes the same few array operations.

Arrays by row have the points first: (points, rows). The sample may be a batch too, and then each point has an `owner`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from thetahat.data.sample import Sample
from thetahat.likelihood.blocks import by_kind
from thetahat.likelihood.parameter_map import ParameterMap
from thetahat.numerics.jets import JetFunction

_CELLS = 40_000  # points times rows, at a time, so that the arrays stay in the cache

Kernels = Callable[[int], JetFunction]  # for each kind of row, as `compiled_by_row` makes them


class DenseBlock(NamedTuple):
    kind: int
    sign: int
    columns: list[np.ndarray]
    positions: np.ndarray  # of its rows, among all the sample's counted as if they were flat
    real: np.ndarray | None  # in a batch, 0 in the rows that only pad an element
    empty: np.ndarray | None  # the elements that have only such rows
    designs: list[np.ndarray | None]  # for each variable, its slopes in its coordinates; None where it has no formula
    offsets: list[np.ndarray | None]  # and its values at the origin


class DenseRows:
    def __init__(self, parameters: ParameterMap, sample: Sample) -> None:
        self.parameters, self.sample, model = parameters, sample, parameters.model
        self.designs: list[np.ndarray | None] = [None] * len(model.links)
        offsets = self.designs.copy()
        for each in parameters.predictors:
            self.designs[each.position], offsets[each.position] = each.affine(sample.covariates, sample.rows)
        extra = [*model.inputs_of(sample), np.arange(sample.x.size).reshape(sample.x.shape)]
        self.blocks = []
        for kind, sign, (*own, positions), real, empty in by_kind(model, replace(sample, weights=None), extra):
            rows = slice(None) if len(positions) == sample.rows else positions
            parts = [[None if part is None else part[..., rows] for part in each] for each in (self.designs, offsets)]
            self.blocks.append(DenseBlock(kind, sign, own, positions, real, empty, *parts))

    def slices(self, points: int) -> Iterator[slice]:
        step = max(1, _CELLS // self.sample.rows)
        return (slice(start, start + step) for start in range(0, points, step))

    def evaluate(
        self, block: DenseBlock, kernels: Kernels, u: np.ndarray, owner: np.ndarray | None = None
    ) -> list[np.ndarray]:
        """The kernel's outputs in each of the block's rows."""
        parameters, columns, constants = self.parameters, block.columns, self.parameters.constants
        variables = [
            u[span].T if design is None else u[span].T @ design + offset
            for span, design, offset in zip(parameters.spans, block.designs, block.offsets)
        ]
        for each in parameters.predictors:
            predictor, (low, high) = variables[each.position], each.range
            if low > -np.inf or high < np.inf:
                predictor[(predictor <= low) | (predictor >= high)] = np.nan
        if self.sample.x.ndim > 1:
            columns = [column[owner] for column in columns]
            constants = [value[owner, None] if np.ndim(value) else value for value in constants]
        shape = (u.shape[1], block.positions.shape[-1])
        outputs = kernels(block.kind)(*variables, *constants, *columns)
        if block.empty is not None and block.empty[owner].any():
            return [np.where(block.empty[owner, None], np.zeros(shape), output) for output in outputs]
        return [output if np.shape(output) == shape else np.full(shape, output) for output in outputs]

    def by_row(self, kernels: Kernels, u: np.ndarray) -> np.ndarray:
        """The outputs, each shaped like the sample, with the windows' taken off. `u` has a point for each element."""
        size, total = self.sample.x.size, np.zeros((1, 1))
        for block in self.blocks:
            outputs = self.evaluate(block, kernels, u, np.arange(u.shape[1]))
            real = block.sign * (1.0 if block.real is None else block.real)
            total = total + [np.bincount(block.positions.ravel(), (real * each).ravel(), size) for each in outputs]
        return total.reshape(-1, *self.sample.x.shape)

    def in_coordinates(self, slopes: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """From each row's slopes in its variables to those in the coordinates, which come first."""
        return np.concatenate([d[None] if design is None else design * d for design, d in zip(self.designs, slopes)])


def products(left: np.ndarray | None, values: np.ndarray, right: np.ndarray | None) -> np.ndarray:
    """For each point, the sum over rows of the value times the outer product of two columns; None is a 1.

    `left` is (size, rows) or (points, size, rows), and `right` is (size, rows). Gives (size, size, points).
    """
    if left is None:
        return values.sum(-1)[None, None] if right is None else (right @ values.T)[None]
    if right is None:
        return (left @ values.T if left.ndim == 2 else np.vecdot(left, values[:, None]).T)[:, None]
    return ((left * values[:, None]) @ right.T).transpose(1, 2, 0)
