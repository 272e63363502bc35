"""The log-likelihood of rows in memory that all share their variables, for one sample or a batch.

The sums over rows are then fused into the kernels, and those that do not depend on the coordinates are made only once.
It gives what `RowwiseLikelihood` gives, many times sooner.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import pairwise
from typing import Literal, NamedTuple, Self, TypeVar

import numpy as np

from thetahat.data.observations import Observations
from thetahat.data.sample import EXACT, INTERVAL
from thetahat.likelihood import terms
from thetahat.likelihood.blocks import Block, blocks_of, on_grids
from thetahat.likelihood.kernel import DOT_ROWS, WEIGHTS, Kernel
from thetahat.likelihood.model import Model
from thetahat.likelihood.parameter_map import ParameterMap
from thetahat.likelihood.protocol import Likelihood, RowTerms
from thetahat.likelihood.rowwise import row_terms
from thetahat.numerics.batch import Index, Numbers
from thetahat.numerics.jets import JetFunction, pairs
from thetahat.numerics.objective import Evaluation
from thetahat.numerics.threads import in_order
from thetahat.numerics.tolerances import NEGLIGIBLE
from thetahat.symbolic.algebra import atoms
from thetahat.symbolic.calculus import differentiator, hidden_terms, jet
from thetahat.symbolic.codegen import elementwise

# A short chunk's arrays stay in the cache. Only on a long one does NumPy work long enough, between two turns at the
# interpreter's lock, for threads to gain. The length depends on the data alone, so threads change no digit.
_SHORT_CHUNK, _LONG_CHUNK = 4 * DOT_ROWS, 16 * DOT_ROWS
_LONG_FROM = 2_000_000  # rows
_BATCH_CELLS = 50_000  # elements times rows, at a time
_SEEN = -5.0  # the logarithm of a bump's share of a node, above which two grids that fail to resolve it must differ
_ONES = np.ones(_LONG_CHUNK)

Outputs = Literal["jet", "value", "squares"]  # the last are those of the score's entries
Item = TypeVar("Item")


class Form(NamedTuple):
    """All that a kernel depends on, beside the model."""

    kind: int
    weighted: bool
    from_rows: bool  # with no use of sufficient statistics


@dataclass(slots=True)
class FusedChunk:
    """Some rows of one block, with the sums over them that do not depend on the coordinates."""

    form: Form
    sign: int
    columns: list[np.ndarray]  # with the weights last
    empty: np.ndarray | None
    statistics: dict[Outputs, Sequence[np.ndarray]]  # each made when first needed

    def select(self, index: np.ndarray) -> "FusedChunk":
        statistics = {name: [_some(s, index) for s in sums] for name, sums in self.statistics.items()}
        empty = None if self.empty is None else self.empty[index]
        return FusedChunk(self.form, self.sign, [_some(c, index) for c in self.columns], empty, {**statistics})


@dataclass(slots=True)
class BinnedChunk(FusedChunk):
    """A long block of one column. It is summed on a grid wherever a coarser grid agrees, and else row by row."""

    fine: list[FusedChunk]
    coarse: list[FusedChunk]
    by_row: list[FusedChunk]


class FusedLikelihood(Likelihood):
    def __init__(self, parameters: ParameterMap, observations: Observations, from_rows: bool = False) -> None:
        """Of the rows at hand. Where those are not all, `with_chunks` must put the sums of all in their place."""
        sample = observations.at_hand
        self.parameters, self._observations, self._batched = parameters, observations, sample.x.ndim > 1
        self._hessian = _hessian_positions(len(parameters.links))
        self.chunks: list[FusedChunk] = []
        for block in blocks_of(parameters.model, sample, from_rows):
            self._add(block, from_rows)

    def __call__(self, u: np.ndarray) -> Evaluation:
        sums = self._sums(u, "jet", self.chunks)
        if self.parameters.curves:
            sums[0] += self.parameters.rounding(u, sums[self._hessian])
        if u.ndim == 1:
            return Evaluation(sums.item(1), sums[2 : 2 + len(u)], sums[self._hessian], sums.item(0))
        return Evaluation(sums[1], sums[2 : 2 + len(u)], sums[self._hessian], sums[0])

    def value(self, u: np.ndarray) -> Numbers:
        value = self._sums(u, "value", self.chunks)[1]
        return np.where(value < np.inf, value, -np.inf)[()]

    def squared_scores(self, u: np.ndarray) -> np.ndarray:
        """Those of the truncation windows are taken off."""
        return self._sums(u, "squares", self.chunks)[1 : 1 + len(u)]

    def by_row(self, u: np.ndarray) -> Iterator[RowTerms]:
        return row_terms(self.parameters, self._observations, u)

    @property
    def rows(self) -> int:
        return sum(chunk.columns[0].shape[-1] for chunk in self.chunks)

    @property
    def is_binned(self) -> bool:
        return all(type(chunk) is BinnedChunk or len(chunk.columns[0]) <= DOT_ROWS for chunk in self.chunks)

    def select(self, index: Index) -> Self:
        if index is None or not self._batched:
            return self
        return self.with_chunks([chunk.select(index) for chunk in self.chunks], self.parameters.select(index))

    def truncation_part(self) -> Self:
        return self.with_chunks([chunk for chunk in self.chunks if chunk.sign < 0])

    def with_chunks(self, chunks: list[FusedChunk], parameters: ParameterMap | None = None) -> Self:
        other = copy.copy(self)
        other.chunks, other.parameters = chunks, parameters or self.parameters
        return other

    def _add(self, block: Block, from_rows: bool) -> None:
        """Take in a block. One with sufficient statistics becomes a single chunk that keeps no rows."""
        chunks = _chunks(block, from_rows)
        form, columns = chunks[0].form, block.columns if block.weights is None else [*block.columns, block.weights]
        kernel = _kernel(self.parameters.model, form, "jet")
        if kernel.separable:
            each = _each(partial(self._statistics, kernel, "jet"), chunks)
            sums = each[0] if len(each) == 1 else [sum(terms[1:], terms[0]) for terms in zip(*each)]
            no_rows = [column[..., :0] for column in columns]
            chunks = [FusedChunk(form, block.sign, no_rows, block.empty, {"jet": sums, "value": sums})]
        elif not from_rows and (grids := on_grids(self.parameters.model, block)):
            fine, coarse = (_chunks(grid, from_rows) for grid in grids)
            chunks = [BinnedChunk(form, block.sign, columns, None, {}, fine, coarse, chunks)]
        self.chunks += chunks

    def _sums(self, u: np.ndarray, outputs: Outputs, chunks: list[FusedChunk]) -> np.ndarray:
        """The rounding noise, then the outputs, summed over the rows."""
        if len(chunks) == 1:
            return self._sums_of(u, outputs, chunks[0])
        if not chunks:  # no row says anything
            return np.zeros((2 + len(u) * (len(u) + 3) // 2, *u.shape[1:]))
        first, *rest = _each(partial(self._sums_of, u, outputs), chunks)
        return sum(rest, first)

    def _sums_of(self, u: np.ndarray, outputs: Outputs, chunk: FusedChunk) -> np.ndarray:
        if type(chunk) is BinnedChunk:
            return self._binned_sums(u, outputs, chunk)
        parameters, columns = self.parameters, chunk.columns
        kernel = _kernel(parameters.model, chunk.form, outputs)
        statistics = chunk.statistics.get(outputs) or self._statistics(kernel, outputs, chunk)
        if u.ndim == 1:
            rows = len(columns[0])
            sums = np.array(
                kernel.for_one(rows).evaluate(*u, *parameters.constants, *columns, _ONES[:rows], statistics)
            )
        else:
            sums = self._batch_sums(chunk, kernel, statistics, u)
        if chunk.sign < 0:
            sums[1:] *= -1
        return sums

    def _binned_sums(self, u: np.ndarray, outputs: Outputs, chunk: BinnedChunk) -> np.ndarray:
        sums = self._sums(u, outputs, chunk.fine)
        gaps, rows = abs(sums - self._sums(u, outputs, chunk.coarse)), len(chunk.columns[0])
        # The finer grid has an eighth of the gap for its error. A slope's moves the estimate by a negligible share of
        # its standard error.
        agreed = (gaps[1] <= 8 * NEGLIGIBLE * rows / 1e6) & (gaps <= NEGLIGIBLE * rows**0.5).all(0)
        if chunk.form.kind == EXACT and (bumps := _bumps(self.parameters.model)):
            constants, nodes = self.parameters.constants, np.concatenate([each.columns[0] for each in chunk.coarse])
            points = u.reshape(len(u), -1).T
            seen = [all(each.max() > _SEEN for each in bumps(*point, *constants, nodes)) for point in points]
            agreed &= np.reshape(seen, u.shape[1:])
        if u.ndim == 1:
            return sums if agreed else self._sums(u, outputs, chunk.by_row)
        if not agreed.all():
            sums[:, ~agreed] = self._sums(u[:, ~agreed], outputs, chunk.by_row)
        return sums

    def _statistics(self, kernel: Kernel, outputs: Outputs, chunk: FusedChunk) -> Sequence[np.ndarray]:
        compiled = kernel.batch if self._batched else kernel.for_one(len(chunk.columns[0]))
        constants = map(_as_column, self.parameters.constants) if self._batched else self.parameters.constants
        chunk.statistics[outputs] = compiled.statistics(*constants, *chunk.columns, _ONES[: chunk.columns[0].shape[-1]])
        return chunk.statistics[outputs]

    def _batch_sums(
        self, chunk: FusedChunk, kernel: Kernel, statistics: Sequence[np.ndarray], u: np.ndarray
    ) -> np.ndarray:
        rows, count = chunk.columns[0].shape[-1], u.shape[1]
        step = max(1, _BATCH_CELLS // max(rows, 4))
        arguments = [*u[..., None], *map(_as_column, self.parameters.constants), *chunk.columns, _ONES[:rows]]

        def evaluate(some: slice) -> tuple[np.ndarray, ...]:
            return kernel.batch.evaluate(*(_some(a, some) for a in arguments), [_some(s, some) for s in statistics])

        slices = [slice(start, start + step) for start in range(0, count, step)]
        each = [kernel.batch.evaluate(*arguments, statistics)] if count <= step else in_order(evaluate, slices)
        sums = np.empty((len(each[0]), count, 1))
        for some, results in zip(slices, each):
            for row, result in zip(sums, results):
                row[some] = result
        if chunk.empty is not None:
            sums[:, chunk.empty] = 0.0
        return sums[..., 0]


def _chunks(block: Block, from_rows: bool) -> list[FusedChunk]:
    form = Form(block.kind, block.weights is not None, from_rows)
    columns = block.columns if block.weights is None else [*block.columns, block.weights]
    rows, parts = columns[0].shape[-1], [columns]
    if rows > DOT_ROWS:
        length = _LONG_CHUNK if rows >= _LONG_FROM else _SHORT_CHUNK
        cuts = sorted({*range(0, rows, length), rows - rows % DOT_ROWS, rows})
        parts = [[column[..., start:stop] for column in columns] for start, stop in pairwise(cuts)]
    return [FusedChunk(form, block.sign, part, block.empty, {}) for part in parts]


@lru_cache(maxsize=4096)
def _kernel(model: Model, form: Form, outputs: Outputs) -> Kernel:
    sufficient = model.sufficient if form.kind == EXACT and not form.from_rows and outputs != "squares" else None
    row = sufficient or terms.log_probability(model.family, form.kind, model.by_row)
    if outputs == "squares":
        results = [differentiator(variable)(row) ** 2 for variable in model.variables]
    else:
        results = jet(row, model.variables if outputs == "jet" else [])
    columns = [*terms.own_columns(form.kind), *model.inputs, *[WEIGHTS] * form.weighted]
    cancelled = terms.cancelled_between(model.family, model.by_row) if form.kind == INTERVAL else None
    if form.kind == EXACT and model.family.hints is None:  # nobody has written its branches so that they do not cancel
        cancelled = hidden_terms(row)
    return Kernel(results, model.variables, model.constants, columns, cancelled)


@lru_cache(maxsize=512)
def _bumps(model: Model) -> JetFunction | None:
    """(*variables, *constants, x) -> the exponents in a density that may have a second peak, as a mixture's are.

    A peak that is narrower than a bin can lie between the nodes of both grids, which then agree and are both wrong.
    """
    if model.family.hints and not model.family.parts:
        return None
    row = terms.log_probability(model.family, EXACT, model.by_row)
    exponents = [atom.args[0] for atom in atoms([row]) if atom.op == "exp" and "x" in atom.symbols]
    return elementwise(exponents, [*model.variables, *model.constants, "x"]) if exponents else None


@cache
def _hessian_positions(k: int) -> np.ndarray:
    """Where each entry stands among a kernel's outputs."""
    positions = np.zeros((k, k), int)
    for position, (i, j) in enumerate(pairs(k), 2 + k):
        positions[i, j] = positions[j, i] = position
    return positions


def _each(work: Callable[[FusedChunk], Item], chunks: list[FusedChunk]) -> list[Item]:
    long = len(chunks) > 2 and any(chunk.columns[0].shape[-1] == _LONG_CHUNK for chunk in chunks)
    return in_order(work, chunks) if long else [work(chunk) for chunk in chunks]


def _as_column(numbers: Numbers) -> np.ndarray:
    return numbers[:, None] if type(numbers) is np.ndarray else numbers


def _some(array: np.ndarray, index: np.ndarray | slice) -> np.ndarray:
    """Kernels have the batch first; an array of one dimension is rows that all its elements share."""
    return array[index] if type(array) is np.ndarray and array.ndim == 2 else array
