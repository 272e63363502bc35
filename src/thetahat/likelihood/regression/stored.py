"""A regression's log-likelihood over rows that are not in memory: the same sums, a part at a time."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NoReturn

import numpy as np

from thetahat.data.design.design import Design
from thetahat.data.design.stored import as_data
from thetahat.data.sample import Sample
from thetahat.data.stored.digest import joined
from thetahat.data.stored.parts import Result
from thetahat.data.stored.sample import StoredSample, refuse_stored
from thetahat.data.stored.spool import refuse_to_pickle
from thetahat.likelihood.regression.frame import Frame
from thetahat.likelihood.regression.likelihood import RegressionLikelihood, Sums, finished
from thetahat.likelihood.regression.matrix import slices
from thetahat.likelihood.regression.model import RegressionModel
from thetahat.numerics.objective import Point, stacked

_MOVES = 1e-7  # of a column's own size: more than rounding


@dataclass(slots=True, kw_only=True)
class StoredRegressionLikelihood(RegressionLikelihood):
    """Its `data` are only a pilot, and it keeps no chunks. Each evaluation is one pass, however many lanes it has."""

    sample: StoredSample
    only_windows: bool = False

    def in_memory(self) -> RegressionLikelihood:
        return RegressionLikelihood.of(self.model, self.data._replace(sample=self.sample.pilot))

    def _each(self, work: Callable[[RegressionLikelihood], Result]) -> Iterable[Result]:
        return self.sample.each(partial(_on_part, self.model, self.only_windows, work))

    def __call__(self, u: np.ndarray) -> Point:
        lanes = [np.ascontiguousarray(lane) for lane in np.atleast_2d(u.T)]
        points = [finished(self.model, sums, lane) for sums, lane in zip(self._totals(lanes, False), lanes)]
        return points[0] if u.ndim == 1 else stacked(points)

    def sums(self, u: np.ndarray, squares: bool = False, every: int = 1) -> Sums:
        return self._totals([u], squares)[0]

    def _totals(self, lanes: list[np.ndarray], squares: bool) -> list[Sums]:
        def add(these: list[Sums], those: list[Sums]) -> list[Sums]:
            return [Sums(*map(np.add, a, b)) for a, b in zip(these, those)]

        return reduce(add, self._each(partial(_sums, lanes, squares)))

    def value(self, u: np.ndarray) -> float:
        return sum(self._each(partial(RegressionLikelihood.value, u=u)))

    @property
    def rows(self) -> int:
        return self.sample.digest.rows

    def windows(self) -> "StoredRegressionLikelihood":
        return replace(self, only_windows=True)

    def variables(self, u: np.ndarray) -> NoReturn:
        refuse_stored("This")

    def __reduce_ex__(self, protocol: Any) -> Any:
        return object.__reduce_ex__(self, protocol) if self.sample.parts.portable else refuse_to_pickle()


def _on_part(model: RegressionModel, only_windows: bool, work: Callable[..., Result], part: Sample) -> Result:
    likelihood = RegressionLikelihood.of(model, as_data(part))
    return work(likelihood.windows() if only_windows else likelihood)


def _sums(lanes: list[np.ndarray], squares: bool, likelihood: RegressionLikelihood) -> list[Sums]:
    return [likelihood.sums(lane, squares) for lane in lanes]


def of_full_rank(sample: StoredSample, designs: Mapping[str, Design]) -> StoredSample:
    """The sample with enough more rows in its pilot, such as those of a rare level, that the pilot's columns are
    aliased only where those of all the rows are."""
    for design in designs.values():
        spare = len(design.names) + 1
        while 0 < (frame := Frame.of(design, as_data(sample).covariates, sample.rows)).aliased.shape[1] < spare:
            spare = frame.aliased.shape[1]
            sample = sample.with_pilot(joined([sample.pilot, *sample.each(partial(_moved_rows, frame))]))
    return sample


def _moved_rows(frame: Frame, part: Sample) -> Sample:
    """For each direction that changes no predictor in the pilot, the row whose predictor it changes most, if any."""
    covariates, directions = as_data(part).covariates, [frame.push(each) for each in frame.aliased.T]
    most, found = np.full(len(directions), _MOVES), np.full(len(directions), -1)
    for rows in slices(part.rows, len(frame.design.dense)):
        matrix = frame.matrix(covariates, rows)
        for i, direction in enumerate(directions):
            moves = abs(matrix.times(direction))
            if moves.max() > most[i]:
                most[i], found[i] = moves.max(), rows.start + moves.argmax()
    return part.take(np.unique(found[found >= 0]))
