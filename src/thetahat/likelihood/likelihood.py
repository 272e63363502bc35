"""The log-likelihood of a sample, or of a batch of samples, as a function of the search's coordinates."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from thetahat.data.sample import Sample
from thetahat.likelihood.blocks import Block, blocks_of
from thetahat.likelihood.chart import Chart
from thetahat.likelihood.kernel import DOT_ROWS, Kernel
from thetahat.likelihood.model import Model
from thetahat.numerics.lanes import Index, Lanes, pick
from thetahat.numerics.objective import Point
from thetahat.numerics.threads import in_order

# A short chunk's arrays stay in the cache. Only on a long one does NumPy work long enough, between two turns at the
# interpreter's lock, for threads to gain. The length depends on the data alone, so threads change no digit.
_SHORT_CHUNK, _LONG_CHUNK = 4 * DOT_ROWS, 16 * DOT_ROWS
_LONG_FROM = 2_000_000  # rows
_CHUNK_CELLS = 50_000  # lanes times rows

_ONES = np.ones(_LONG_CHUNK)
_ONES.flags.writeable = False

# glibc hands freed memory back to the system, to be faulted in again for the next chunk, until it has once freed a
# large block (see M_MMAP_THRESHOLD in mallopt(3)). The block is never touched, so this costs nothing.
np.empty(4_000_000)


@dataclass(slots=True)
class Chunk:
    """Some rows of one block, with the sums over them that do not depend on the coordinates."""

    key: tuple[int, bool, bool]  # the arguments of `Model.kernel`
    sign: int
    columns: list[np.ndarray]  # with the weights last
    empty: np.ndarray | None
    statistics: dict[str, Any]  # for each kind of output, made when first needed

    def lanes(self, index: np.ndarray | slice) -> "Chunk":
        statistics = {name: [_some_lanes(s, index) for s in sums] for name, sums in self.statistics.items()}
        empty = None if self.empty is None else self.empty[index]
        return Chunk(self.key, self.sign, [_some_lanes(c, index) for c in self.columns], empty, statistics)


@dataclass(slots=True)
class Likelihood:
    model: Model
    constants: list[Lanes]  # in the order of `model.constants`
    chunks: list[Chunk]
    batched: bool = False  # the lanes have samples of their own

    @classmethod
    def of(cls, model: Model, constants: list[Lanes], sample: Sample, careful: bool = False) -> "Likelihood":
        likelihood = cls(model, constants, [], sample.x.ndim > 1)
        for block in blocks_of(model, sample, careful):
            likelihood._add(block, careful)
        return likelihood

    def __call__(self, u: np.ndarray) -> Point:
        sums = self.sums(u, "jet")
        if u.ndim == 1:
            return Point(sums.item(1), sums[2 : 2 + len(u)], sums[self.model.square], sums.item(0))
        return Point(sums[1], sums[2 : 2 + len(u)], sums[self.model.square], sums[0])

    def value(self, u: np.ndarray) -> Lanes:
        """The value alone, which is quicker; -inf where it is not defined."""
        value = self.sums(u, "value")[1]
        return np.where(value < np.inf, value, -np.inf)[()]

    def lanes(self, index: Index) -> "Likelihood":
        if index is None or not self.batched:
            return self
        constants = [pick(constant, index) for constant in self.constants]
        return Likelihood(self.model, constants, [chunk.lanes(index) for chunk in self.chunks], True)

    def windows(self) -> "Likelihood":
        """Only the part that truncation adds."""
        return replace(self, chunks=[chunk for chunk in self.chunks if chunk.sign < 0])

    @property
    def rows(self) -> int:
        """How many rows an evaluation goes through."""
        return sum(chunk.columns[0].shape[-1] for chunk in self.chunks)

    @property
    def chart(self) -> Chart:
        return Chart(self.model.links, self.constants)

    def sums(self, u: np.ndarray, outputs: str) -> np.ndarray:
        """The rounding noise, then the outputs that `Model.kernel` names, summed over the rows."""
        chunks = self.chunks
        if len(chunks) == 1:
            return self._sums_of(u, outputs, chunks[0])
        if not chunks:  # no row says anything
            return np.zeros((2 + len(u) * (len(u) + 3) // 2, *u.shape[1:]))
        first, *rest = _each(partial(self._sums_of, u, outputs), chunks)
        return sum(rest, first)

    def _sums_of(self, u: np.ndarray, outputs: str, chunk: Chunk) -> np.ndarray:
        kernel, columns = self.model.kernel(*chunk.key, outputs), chunk.columns
        statistics = chunk.statistics.get(outputs) or self._statistics(kernel, outputs, chunk)
        if u.ndim == 1:
            rows = len(columns[0])
            part = np.array(kernel.for_one(rows).evaluate(*u, *self.constants, *columns, _ONES[:rows], statistics))
        else:
            part = self._by_lane(chunk, kernel, statistics, u)
        if chunk.sign < 0:
            part[1:] *= -1
        return part

    def _statistics(self, kernel: Kernel, outputs: str, chunk: Chunk) -> Any:
        functions = kernel.batch if self.batched else kernel.for_one(len(chunk.columns[0]))
        constants = [_as_column(constant) for constant in self.constants] if self.batched else self.constants
        ones = _ONES[: chunk.columns[0].shape[-1]]
        chunk.statistics[outputs] = functions.statistics(*constants, *chunk.columns, ones)
        return chunk.statistics[outputs]

    def _by_lane(self, chunk: Chunk, kernel: Kernel, statistics: Any, u: np.ndarray) -> np.ndarray:
        rows, lanes = chunk.columns[0].shape[-1], u.shape[1]
        step = max(1, _CHUNK_CELLS // max(rows, 4))
        arguments = [*u[..., None], *map(_as_column, self.constants), *chunk.columns, _ONES[:rows]]

        def evaluate(some: slice) -> tuple[Any, ...]:
            sliced = [_some_lanes(s, some) for s in statistics]
            return kernel.batch.evaluate(*(_some_lanes(a, some) for a in arguments), sliced)

        slices = [slice(start, start + step) for start in range(0, lanes, step)]
        each = [kernel.batch.evaluate(*arguments, statistics)] if lanes <= step else in_order(evaluate, slices)
        part = np.empty((len(each[0]), lanes, 1))
        for some, results in zip(slices, each):
            for row, result in zip(part, results):
                row[some] = result
        if chunk.empty is not None:
            part[:, chunk.empty] = 0.0
        return part[..., 0]

    def _add(self, block: Block, careful: bool) -> None:
        """Take in a block. One with sufficient statistics becomes a single chunk that keeps no rows."""
        key = block.kind, block.weights is not None, careful
        columns = block.columns if block.weights is None else [*block.columns, block.weights]
        rows = columns[0].shape[-1]
        parts = [columns]
        if rows > DOT_ROWS:
            cuts = sorted(
                {*range(0, rows, _LONG_CHUNK if rows >= _LONG_FROM else _SHORT_CHUNK), rows - rows % DOT_ROWS, rows}
            )
            parts = [[column[..., start:stop] for column in columns] for start, stop in pairwise(cuts)]
        chunks = [Chunk(key, block.sign, part, block.empty, {}) for part in parts]
        kernel = self.model.kernel(*key)
        if kernel.separable:
            each = _each(partial(self._statistics, kernel, "jet"), chunks)
            sums = each[0] if len(each) == 1 else [sum(terms) for terms in zip(*each)]
            no_rows = [column[..., :0] for column in columns]
            chunks = [Chunk(key, block.sign, no_rows, block.empty, {"jet": sums, "value": sums})]
        self.chunks += chunks


def _each(work: Callable[[Chunk], Any], chunks: list[Chunk]) -> list[Any]:
    long = len(chunks) > 2 and any(chunk.columns[0].shape[-1] == _LONG_CHUNK for chunk in chunks)
    return in_order(work, chunks) if long else [work(chunk) for chunk in chunks]


def _as_column(lanes: Lanes) -> Any:
    return lanes[:, None] if type(lanes) is np.ndarray else lanes


def _some_lanes(array: Any, index: np.ndarray | slice) -> Any:
    """Kernels have the lanes first; an array of one dimension is rows that all lanes share."""
    return array[index] if type(array) is np.ndarray and array.ndim == 2 else array
