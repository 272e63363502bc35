"""Firth's penalty: half the log-determinant of the information (Firth 1993; Heinze and Schemper 2002)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from thetahat.data.sample import EXACT
from thetahat.errors import InputError
from thetahat.likelihood.regression.likelihood import RegressionLikelihood, lane_by_lane, weighted
from thetahat.likelihood.regression.model import RowModel
from thetahat.numerics.lanes import Index
from thetahat.numerics.objective import Point
from thetahat.symbolic.calculus import differentiator, jet

# One part of the Hessian takes rows times coefficients cubed. Beyond this a bound on it serves, which is exact for a
# saturated model; the search then takes more steps to the same end.
EXACT_WORK = 3e8


@dataclass(slots=True)
class Firth:
    """For a canonical link, where a row's information is the slope of its mean in the predictor."""

    likelihood: RegressionLikelihood

    def __post_init__(self) -> None:
        likelihood = self.likelihood
        row, sample = likelihood.model.row, likelihood.data.sample
        suits = len(row.family.params) == 1 and row.family.mean and sample.kind is None and not sample.truncated
        if suits:
            chunk, _, (predictor,) = next(likelihood.variables(np.zeros(len(likelihood.model.links))))
            suits = np.allclose(-likelihood.jet(chunk, [predictor])[2], self._weights(chunk, predictor)[0], 1e-9, 0)
        if not suits:
            raise InputError(
                "penalty='firth' is for bernoulli, binomial and poisson regressions with no censoring or truncation."
            )

    def __call__(self, u: np.ndarray) -> Point:
        if u.ndim > 1:
            return lane_by_lane(self, u)
        likelihood, k = self.likelihood, len(u)
        value, gradient, hessian, noise = likelihood(u)
        try:
            root = np.linalg.cholesky(-hessian)
        except np.linalg.LinAlgError:
            return Point(-np.inf, gradient, hessian, noise)
        (predictor,) = likelihood.model.predictors
        whiten = np.linalg.solve(root, predictor.width * predictor.frame.pull(np.eye(k)))
        exact = likelihood.rows * k**3 <= EXACT_WORK
        slope, bend, cube = np.zeros(k), np.zeros((k, k)), np.zeros((k * exact, k, k))
        for chunk, (matrix,), (values,) in likelihood.variables(u):
            assert matrix is not None
            z = whiten @ matrix.written_out()  # in which the information is the identity
            weight, first, second = (weighted(chunk, each) for each in self._weights(chunk, values))
            if not exact:
                second = second - first * np.nan_to_num(first / weight)
            leverage = np.einsum("ij,ij->j", z, z)
            slope += z @ (first * leverage)
            bend += (z * (second * leverage)) @ z.T
            for layer, column in zip(cube, z):
                layer += (z * (first * column)) @ z.T
        if exact:
            bend -= np.tensordot(cube, cube, ((1, 2), (1, 2)))
        penalty = np.log(np.diagonal(root)).sum()
        return Point(
            value + penalty, gradient + root @ slope / 2, hessian + root @ bend @ root.T / 2, noise + 1e-15 * k
        )

    def lanes(self, index: Index) -> "Firth":
        return self

    def _weights(self, chunk: Any, predictor: np.ndarray) -> Any:
        """Each row's information, with its first two derivatives."""
        model, sample = self.likelihood.model, self.likelihood.data.sample
        columns = [sample.x[chunk.rows], *(sample.known[name][chunk.rows] for name in model.row.columns)]
        return _information(model.row)(predictor, *model.row_constants, *columns)


@lru_cache(maxsize=32)
def _information(row: RowModel) -> Callable[..., Any]:
    mean = row.family.express(str(row.family.mean), row.by_row)
    return row.compiled(jet(differentiator(row.variables[0])(mean), row.variables), EXACT)
