"""A regression's judged solution."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thetahat.estimation.outcome import Outcome
from thetahat.estimation.regression.separation import Separation
from thetahat.likelihood.regression.likelihood import RegressionLikelihood
from thetahat.likelihood.regression.model import RegressionModel


@dataclass
class RegressionOutcome(Outcome):
    """The objective is the likelihood itself, or the likelihood with a penalty."""

    likelihood: RegressionLikelihood
    limits: Sequence["RegressionOutcome | None"] = ()  # the regression on each of the family's limits that applies
    separation: Separation | None = None
    meat: np.ndarray | None = None  # the sum of the scores' squares, for sandwich errors
    clusters: np.ndarray | None = None  # each row's, numbered from 0

    @property
    def model(self) -> RegressionModel:
        return self.likelihood.model

    @property
    def penalized(self) -> bool:
        return self.objective is not self.likelihood

    @property
    def corners(self) -> tuple[Sequence[int], Sequence[int]]:
        return self.model.kinked, ()

    @property
    def curvature(self) -> np.ndarray:
        """A penalty moves the estimate, but the information there is still the likelihood's."""
        return self.likelihood(self.solution.u).hessian if self.penalized else self.solution.hessian

    @cached_property
    def coordinate_cov(self) -> np.ndarray:
        bread = super().coordinate_cov
        return bread if self.meat is None else bread @ self.meat @ bread
