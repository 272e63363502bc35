"""A regression's log-likelihood: a sum over chunks of rows, each of which adds to a few plain arrays."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from thetahat.data.design.rows import Data
from thetahat.data.sample import BLANK, EXACT, Sample
from thetahat.likelihood.blocks import Block, by_kind
from thetahat.likelihood.chart import Chart
from thetahat.likelihood.kernel import DOT_ROWS, ROUNDING
from thetahat.likelihood.regression.matrix import Matrix, slices
from thetahat.likelihood.regression.model import MOVING, STEADY, RegressionModel
from thetahat.numerics.jets import pairs
from thetahat.numerics.lanes import Index
from thetahat.numerics.objective import Point, stacked
from thetahat.numerics.threads import in_order, one_blas_thread

_KEPT_CELLS = 1_000_000  # a larger design is made again at each pass, which is quicker than keeping it
_NARROW = 2  # columns, with the intercept
_STRETCHES = 48
_THREADED_FROM = 40  # coefficients; with fewer, the matrix products are too brief for threads to gain
_ROUGH = 3
_TALLIED = 2000  # with more rows than this, and no larger count, terms in the count alone are worked out once for each
FAR = 150.0  # on the scale of a log or a logit


@dataclass(slots=True)
class Chunk:
    rows: slice
    blocks: list[tuple[Block, np.ndarray | None]]  # each with the positions of its rows in the chunk, unless all
    weights: np.ndarray | None
    kept: list[Matrix] | None = None


class Sums(NamedTuple):
    """Over some rows, in the coefficients of their matrices. Those of separate rows add, field by field."""

    value: Any
    size: Any  # of the terms that were added
    gradient: np.ndarray
    hessian: np.ndarray  # the blocks on and above the diagonal


@dataclass(slots=True)
class RegressionLikelihood:
    model: RegressionModel
    data: Data
    chunks: list[Chunk]
    tally: tuple[np.ndarray, np.ndarray] | None = None  # each distinct count and its weight, for the STEADY terms

    @classmethod
    def of(cls, model: RegressionModel, data: Data) -> "RegressionLikelihood":
        sample, width = data.sample, sum(len(each.frame.design.dense) for each in model.predictors)
        if "trials" in sample.known and (idle := sample.known["trials"] == 0).any():
            kinds = np.where(idle, np.int8(BLANK), np.int8(0) if sample.kind is None else sample.kind)
            sample = replace(sample, kind=np.broadcast_to(kinds, sample.x.shape))
        likelihood = cls(model, data, [])
        if sample.rows > _TALLIED and sample.kind is None and model.row.can_tally:
            likelihood.tally = _tally(sample)
        for rows in slices(sample.rows, width):
            part = sample.map(lambda values, rows=rows: values[rows])  # type: ignore[misc]
            chunk = Chunk(rows, list(_blocks(model, part)), part.weights)
            if sample.rows * width <= _KEPT_CELLS or width <= _NARROW:
                chunk.kept = likelihood.matrices(chunk)
            likelihood.chunks.append(chunk)
        return likelihood

    def __call__(self, u: np.ndarray) -> Point:
        return lane_by_lane(self, u) if u.ndim > 1 else finished(self.model, self.sums(u), u)

    def rough(self, u: np.ndarray) -> Point:
        """The value and the gradient, with an estimate of the Hessian, which is most of the work of a wide design."""
        return finished(self.model, self.sums(u, every=_ROUGH), u)

    def lanes(self, index: Index) -> "RegressionLikelihood":
        return self

    @property
    def rows(self) -> int:
        return self.data.sample.rows

    @property
    def chart(self) -> Chart:
        return self.model.chart

    def value(self, u: np.ndarray) -> float:
        """The value alone; -inf where it is not defined."""
        value = sum(weighted(chunk, jet[0]).sum() for chunk, _, jet in self.by_row(u, derivatives=False))
        return float(value) if value < np.inf else -np.inf

    def in_memory(self) -> "RegressionLikelihood":
        """Itself, or a pilot if its rows are stored."""
        return self

    def windows(self) -> "RegressionLikelihood":
        """Only the part that truncation adds."""
        chunks = [replace(chunk, blocks=[each for each in chunk.blocks if each[0].sign < 0]) for chunk in self.chunks]
        return replace(self, chunks=chunks, tally=None)

    def sums(self, u: np.ndarray, squares: bool = False, every: int = 1) -> Sums:
        """With `squares`, minus the products of each row's scores take the place of its second derivatives. The
        Hessian may be estimated from one chunk in `every`."""
        spans, count = self.model.spans, len(self.model.spans)
        tallied = self.tally is not None and not squares
        # The stretches depend on the data alone, so threads change no digit. Each needs room for a Hessian.
        most = min(1 + self.rows // (20 * len(u) ** 2 + 1), _STRETCHES if len(u) >= _THREADED_FROM else 1)
        length = every * math.ceil(len(self.chunks) / (every * most))
        stretches = [replace(self, chunks=self.chunks[i : i + length]) for i in range(0, len(self.chunks), length or 1)]
        with one_blas_thread():
            parts = in_order(lambda stretch: stretch._sums(u, squares, every, tallied), stretches or [self])
        value, size, gradient, hessian = Sums(*(sum(field[1:], field[0]) for field in zip(*parts)))
        if every > 1:
            hessian *= self.rows / sum(chunk.rows.stop - chunk.rows.start for chunk in self.chunks[::every])
        if tallied and self.tally:
            counts, weights = self.tally
            row, at = self.model.row, [span.start for span in spans]
            steady = row.row_jet(STEADY)(*u[at], *self.model.row_constants, counts, *[counts] * len(row.columns))
            part, *rest = (np.sum(weights * values) for values in steady)
            value, size = value + part, size + abs(part)
            gradient[at] += rest[:count]
            for (i, j), bend in zip(pairs(count), rest[count:]):
                hessian[at[i], at[j]] += bend
        return Sums(value, size, gradient, hessian)

    def _sums(self, u: np.ndarray, squares: bool, every: int, tallied: bool) -> Sums:
        spans, count = self.model.spans, len(self.model.spans)
        value, size, gradient, hessian = 0.0, 0.0, np.zeros(len(u)), np.zeros((len(u), len(u)))
        for n, (chunk, matrices, jet) in enumerate(self.by_row(u, exact=MOVING if tallied else EXACT)):
            if squares:
                jet = [*jet[: 1 + count], *(-jet[1 + i] * jet[1 + j] for i, j in pairs(count))]
            jet = [weighted(chunk, values) for values in jet]
            part = jet[0].sum()
            value += part
            size += abs(part) + (len(jet[0]) if chunk.weights is None else chunk.weights.sum())
            for span, matrix, slopes in zip(spans, matrices, jet[1:]):
                gradient[span] += slopes.sum() if matrix is None else matrix.totals(slopes)
            for (i, j), bends in zip(pairs(count), jet[1 + count :] if n % every == 0 else ()):
                first, second, block = matrices[i], matrices[j], hessian[spans[i], spans[j]]
                if first is not None and second is not None:
                    first.add_products(block, bends, second)
                else:
                    matrix = first or second
                    block += bends.sum() if matrix is None else matrix.totals(bends).reshape(block.shape)
        return Sums(value, size, gradient, hessian)

    def matrices(self, chunk: Chunk) -> list[Matrix]:
        """One for each predictor."""
        return chunk.kept or [each.frame.matrix(self.data.covariates, chunk.rows) for each in self.model.predictors]

    def variables(self, u: np.ndarray) -> Iterator[tuple[Chunk, list[Matrix | None], list[Any]]]:
        """For each chunk and each variable of a row: its matrix, if it has a formula, and its values."""
        model = self.model
        coefficients = [each.frame.push(each.coordinates(u)) for each in model.predictors]
        scalars = [u[span.start] for span in model.spans]
        for chunk in self.chunks:
            matrices: list[Matrix | None] = [None] * len(scalars)
            variables = scalars.copy()
            for each, matrix, own in zip(model.predictors, self.matrices(chunk), coefficients):
                predictor, (low, high) = matrix.times(own), each.limits
                if low > -np.inf or high < np.inf:
                    predictor[(predictor <= low) | (predictor >= high)] = np.nan
                matrices[each.position], variables[each.position] = matrix, predictor
            yield chunk, matrices, variables

    def by_row(
        self, u: np.ndarray, derivatives: bool = True, exact: int = EXACT
    ) -> Iterator[tuple[Chunk, list[Any], list[np.ndarray]]]:
        """For each chunk, its matrices and each row's jet in the variables of a row, not yet weighted."""
        for chunk, matrices, variables in self.variables(u):
            jet = self.jet(chunk, variables, derivatives, exact)
            if not np.isfinite(jet[0].sum() + (jet[-1].sum() + jet[len(variables) + 1].sum() if derivatives else 0)):
                jet = self._saturated(chunk, variables, jet, exact)
            yield chunk, matrices, jet

    def _saturated(self, chunk: Chunk, variables: list[Any], jet: list[np.ndarray], exact: int) -> list[np.ndarray]:
        """A row whose parameter underflows or overflows has the value that it levelled off at, if it did."""
        nearer = variables.copy()
        for each in self.model.predictors:
            if each.link != "identity":
                nearer[each.position] = np.clip(variables[each.position], each.anchor - FAR, each.anchor + FAR)
        moved = [i for i, (far, near) in enumerate(zip(variables, nearer)) if far.ndim and (abs(far - near) > 0).any()]
        if not moved:
            return jet
        again, level = self.jet(chunk, nearer, exact=exact), ~np.isfinite(np.sum(jet, axis=0))
        for i in moved:
            level &= (variables[i] == nearer[i]) | (abs(again[1 + i]) < 1e-10)
        return [np.where(level, near, far) for far, near in zip(jet, again)]

    def jet(self, chunk: Chunk, variables: list[Any], derivatives: bool = True, exact: int = EXACT) -> list[np.ndarray]:
        """`exact` is the kind that exact rows are taken as."""
        row, constants, rows = self.model.row, self.model.row_constants, chunk.rows.stop - chunk.rows.start
        count = len(variables) * derivatives
        total: Any = None
        for block, index in chunk.blocks:
            own = variables if index is None else [v.take(index) if v.ndim else v for v in variables]
            jet = row.row_jet(exact if block.kind == EXACT else block.kind, derivatives)(
                *own, *constants, *block.columns
            )
            if index is None and len(chunk.blocks) == 1 and block.sign > 0:
                return [values if np.ndim(values) else np.full(rows, values) for values in jet]
            total = total or list(np.zeros((len(jet), rows)))
            for whole, values in zip(total, jet):
                if block.sign > 0:  # these blocks come first, and share no row
                    whole[slice(None) if index is None else index] = values
                else:
                    whole[slice(None) if index is None else index] -= values
        return total or list(np.zeros((1 + count * (count + 3) // 2, rows)))


def weighted(chunk: Chunk, values: np.ndarray) -> np.ndarray:
    return values if chunk.weights is None else values * chunk.weights


def finished(model: RegressionModel, sums: Sums, u: np.ndarray) -> Point:
    """The sums over all rows, in the coordinates."""
    value, size, gradient, hessian = sums
    for i, j in pairs(len(model.spans)):
        if i != j:
            hessian[model.spans[j], model.spans[i]] = hessian[model.spans[i], model.spans[j]].T
    for each in model.predictors:
        span = each.span
        for part in (gradient[span], hessian[span], hessian[:, span].T):
            each.frame.pull(part)
            if each.width != 1:
                part *= each.width
        # Rounding a large predictor shifts each row's value by its score times that rounding.
        reach = abs(each.anchor) / each.width + abs(u[span]).max()
        size += reach * abs(hessian[span.start, span.start]) ** 0.5
    return Point(value, gradient, hessian, ROUNDING * size)


def lane_by_lane(objective: Any, u: np.ndarray) -> Point:
    return stacked(objective(np.ascontiguousarray(lane)) for lane in u.T)


def _tally(sample: Sample) -> tuple[np.ndarray, np.ndarray] | None:
    if not 0 <= sample.x.min() <= sample.x.max() <= _TALLIED:
        return None
    weights = np.bincount(sample.x.astype(np.intp), sample.weights)
    return np.flatnonzero(weights).astype(float), weights[weights > 0]


def _blocks(model: RegressionModel, sample: Sample) -> Iterator[tuple[Block, np.ndarray | None]]:
    """The rows' positions travel through the sorting as one more column."""
    known = [sample.known[name] for name in model.row.columns]
    for block in by_kind(model.row, replace(sample, weights=None), [*known, _POSITIONS[: sample.rows]]):
        *columns, index = block.columns
        yield block._replace(columns=columns), None if len(index) == sample.rows else index


_POSITIONS = np.arange(DOT_ROWS)
