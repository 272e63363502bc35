"""A sample and a family, made ready for the search."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from thetahat.data.sample import Sample
from thetahat.data.stored.sample import StoredSample
from thetahat.estimation.remarks import Remark
from thetahat.estimation.starts import Starts
from thetahat.estimation.stored import prepare
from thetahat.families.family import Family
from thetahat.likelihood.kernel import DOT_ROWS
from thetahat.likelihood.likelihood import Likelihood
from thetahat.likelihood.links import off_edges
from thetahat.likelihood.model import model_for
from thetahat.likelihood.stored import StoredLikelihood

_LARGE = 20_000
_RARE = 16  # a kind of row with a smaller share than 1 in this is sampled apart


class Pilot(NamedTuple):
    """A thinned sample, weighted up to stand for the whole one. Most of the search is done on it."""

    sample: Sample
    likelihood: Likelihood
    thinning: float


class Problem:
    def __init__(
        self, family: Family, sample: Sample, careful: bool = False, start: Mapping[str, Any] | None = None
    ) -> None:
        self.given = sample
        if sample.known:
            sample = sample.knowing(partial(off_edges, family.domains))
        self.family, self.sample, self.careful = family, sample, careful
        self.model, bounds = model_for(family, sample)
        self.pilot: Pilot | None = None
        self.unaided = family.start is None  # so nothing is declared about its maxima, and they must be looked for
        self.remarks: set[Remark] = set()
        if isinstance(sample, StoredSample):
            self.starts, self.likelihood, rough = prepare(self.model, bounds, sample, careful, start)
            if isinstance(self.likelihood, StoredLikelihood) and not self.model.sharp:
                self.pilot = Pilot(sample.pilot, rough, max(sample.digest.rows / sample.rows, 1.0))
            return
        self.starts = Starts(self.model, sample, bounds, start)
        constants = self.starts.constants(sample, bounds)
        self.likelihood = Likelihood.of(self.model, constants, sample, careful)
        if sample.rows > _LARGE and sample.x.ndim == 1 and not self.model.sharp and self.likelihood.rows > _LARGE:
            thin = thinned(sample)
            self.pilot = Pilot(thin, Likelihood.of(self.model, constants, thin, careful), sample.rows / thin.rows)

    def origin(self) -> np.ndarray:
        return np.zeros((len(self.model.links), *self.sample.x.shape[:-1]))


def thinned(sample: Sample, size: int | None = None) -> Sample:
    """Evenly spaced rows, so that the order of the file does not matter, and the two extreme ones, which decide what
    is possible where the support moves."""
    sample = sample.pilot if isinstance(sample, StoredSample) else sample
    rows = sample.rows
    size = size or int(np.clip(rows // 32, 2000, 0.8 * DOT_ROWS))
    strata = [(np.arange(0, rows, rows // size | 1), rows)]
    if sample.kind is not None:
        common, strata = strata[0][0], []
        for kind in range(int(sample.kind.max()) + 1):
            among = sample.kind == kind
            count, index = int(np.count_nonzero(among)), common[among[common]]
            if count and _RARE * min(count * len(common), len(index) * rows) < rows * len(common):
                index = np.flatnonzero(among)[:: 1 + count * _RARE // size]
            strata += [(index, count)] if count else []
    strata.append((np.array([sample.x.argmin(), sample.x.argmax()]), 2))
    index = np.concatenate([index for index, _ in strata])
    thin = sample.map(lambda values: values.take(index))
    stands_for = np.concatenate([np.full(len(index), count / len(index)) for index, count in strata])
    thin.weights = stands_for if thin.weights is None else stands_for * thin.weights
    return thin
