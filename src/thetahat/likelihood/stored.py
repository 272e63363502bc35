"""The log-likelihood of a sample that is not in memory: the same sums, a part at a time."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from thetahat.data.sample import Sample
from thetahat.data.stored.sample import StoredSample
from thetahat.data.stored.spool import refuse_to_pickle
from thetahat.likelihood.likelihood import Chunk, Likelihood
from thetahat.likelihood.model import Model
from thetahat.numerics.lanes import Lanes

_FEW = 32  # rows that a part may keep and still count as reduced, such as a censoring time that all its units share


@dataclass(slots=True, kw_only=True)
class StoredLikelihood(Likelihood):
    """It keeps no chunks. Each evaluation is one pass over the rows, however many lanes it has."""

    sample: StoredSample
    careful: bool
    only_windows: bool = False

    def windows(self) -> "StoredLikelihood":
        return replace(self, only_windows=True)

    @property
    def rows(self) -> int:
        return self.sample.digest.rows

    def sums(self, u: np.ndarray, outputs: str) -> np.ndarray:
        work = partial(_sums, self.model, self.constants, self.careful, self.only_windows, u, outputs)
        parts = list(self.sample.each(work))
        size = min(map(len, parts))  # a part in which no row says anything gives zeros enough for any outputs
        return np.sum([part[:size] for part in parts], 0)

    def __reduce_ex__(self, protocol: Any) -> Any:
        if not self.sample.parts.portable:
            refuse_to_pickle()
        return object.__reduce_ex__(self, protocol)


def _sums(
    model: Model, constants: list[Lanes], careful: bool, only_windows: bool, u: np.ndarray, outputs: str, part: Sample
) -> np.ndarray:
    likelihood = Likelihood.of(model, constants, part, careful)
    return (likelihood.windows() if only_windows else likelihood).sums(u, outputs)


def likelihood_of(sample: StoredSample, pilot: Likelihood, careful: bool) -> Likelihood:
    """In memory, if the pilot shows that the rows may reduce to sums and a pass over them bears that out."""
    model, constants = pilot.model, pilot.constants
    if pilot.rows <= _FEW:
        each = list(sample.each(partial(reduced, model, constants, careful)))
        if all(chunks is not None for chunks in each):
            return Likelihood(model, constants, added(chunk for chunks in each for chunk in chunks or ()))
    return StoredLikelihood(model, constants, [], sample=sample, careful=careful)


def reduced(model: Model, constants: list[Lanes], careful: bool, part: Sample) -> list[Chunk] | None:
    """The part as sums and at most a few rows, or None if it does not come down to that."""
    likelihood = Likelihood.of(model, constants, part, careful)
    if likelihood.rows > _FEW:
        return None
    return [replace(chunk, columns=[column.copy() for column in chunk.columns]) for chunk in likelihood.chunks]


def added(chunks: Iterable[Chunk]) -> list[Chunk]:
    """The same likelihood, with the chunks that are only sums added up."""
    with_rows, only_sums = [], dict[Any, Chunk]()
    for chunk in chunks:
        if len(chunk.columns[0]):
            with_rows.append(chunk)
        elif (so_far := only_sums.setdefault((chunk.key, chunk.sign), chunk)) is not chunk:
            sums = [a + b for a, b in zip(so_far.statistics["jet"], chunk.statistics["jet"])]
            so_far.statistics = dict.fromkeys(so_far.statistics, sums)
    return [*only_sums.values(), *with_rows]
