"""A judged solution, and the estimates and errors that follow from it."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from thetahat.data.sample import Sample
from thetahat.estimation.corners import breakpoints
from thetahat.estimation.remarks import Remark
from thetahat.estimation.verdict import Solution
from thetahat.families.family import Family
from thetahat.likelihood.chart import Chart
from thetahat.likelihood.likelihood import Likelihood
from thetahat.likelihood.links import EDGE
from thetahat.likelihood.model import Model
from thetahat.numerics.lanes import Lanes, diagonal, some, where
from thetahat.numerics.linear import covariance, solve
from thetahat.numerics.objective import Objective


@dataclass
class Outcome:
    """Of any objective, in one lane or many. The numbers mean nothing in lanes whose finding has no estimate.

    Callers silence NumPy's warnings.
    """

    objective: Objective
    chart: Chart
    solution: Solution

    wald_on_scale: ClassVar[bool] = False  # Wald intervals are symmetric in the log or the log-odds of a quantity

    @property
    def names(self) -> list[str]:
        """The estimated parameters."""
        return [link.name for link in self.chart.links]

    @property
    def corners(self) -> tuple[Sequence[int], Sequence[int]]:
        """The kinked and the sharp coordinates, as `maximize_kinked` takes them."""
        return (), ()

    @property
    def curvature(self) -> np.ndarray:
        """The Hessian, in the coordinates, that the errors come from."""
        return self.solution.hessian

    @property
    def on_edge(self) -> np.ndarray:
        return self.solution.held

    @cached_property
    def _natural(self) -> np.ndarray:
        return self.chart.natural(self.solution.u)

    @cached_property
    def estimates(self) -> np.ndarray:
        """Exactly the edge, where they lie on one."""
        values, u, held = self._natural[0].copy(), self.solution.u, self.solution.held
        for j, link in enumerate(self.chart.links):
            if link.periodic:
                values[j] -= 2 * math.pi * np.ceil((values[j] - math.pi) / (2 * math.pi))
            if some(held[j]):
                _, _, low, high = self.chart.constants_of(j)
                edge = where(link.side(u[j]) < 0, low, high)
                values[j] = where(held[j], where(abs(u[j]) == EDGE, edge, self._corner(j)), values[j])
                if link.domain.whole:
                    values[j] = np.rint(values[j])
        return values

    def _corner(self, j: int) -> Lanes:
        return self._natural[0][j]

    @cached_property
    def coordinate_cov(self) -> np.ndarray:
        """The covariance of the coordinates, with those on an edge held there."""
        cov, edge = covariance(self.curvature), self.on_edge
        return np.where(edge | edge[:, None], 0.0, cov) if edge.any() else cov

    @cached_property
    def _scaled(self) -> tuple[np.ndarray, np.ndarray]:
        cov, basis, slopes = self.coordinate_cov, self.chart.basis, self._natural[1]
        cov = cov if basis is None else basis @ cov @ basis.T
        variances = diagonal(cov)
        return cov, slopes * (variances / variances)  # NaN on an edge, where the variance is 0

    @property
    def cov(self) -> np.ndarray:
        cov, slopes = self._scaled
        return cov * slopes * slopes[:, None]

    @property
    def errors(self) -> np.ndarray:
        cov, slopes = self._scaled
        return np.sqrt(diagonal(cov)) * abs(slopes)

    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """The score and the Hessian in the parameters themselves, for a single problem; one-sided on an edge."""
        objective, u, edge = self.objective, self.solution.u, abs(self.solution.u) == EDGE

        def at(u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            _, gradient, hessian, _ = objective(u)
            if self.chart.basis is not None:
                inverse = np.linalg.inv(self.chart.basis)
                gradient, hessian = inverse.T @ gradient, inverse.T @ hessian @ inverse
            _, slopes, bends = self.chart.natural(u)
            return gradient / slopes, (hessian - np.diag(gradient * bends / slopes)) / slopes / slopes[:, None]

        if not edge.any():
            return at(u)
        # On the edge itself the coordinate says nothing, so extrapolate from one, two and three small steps inside.
        near, middle, far = (at(np.where(edge, np.sign(u) * -math.log(steps * 3e-4), u)) for steps in (1, 2, 3))
        score, hessian = (3 * a - 3 * b + c for a, b, c in zip(near, middle, far))
        inside = at(u)
        return np.where(edge, score, inside[0]), np.where(edge | edge[:, None], hessian, inside[1])

    def loglik_at(self, values: Sequence[Lanes]) -> Lanes:
        """For a single problem, at values of the estimated parameters; arrays of them must be of one dimension."""
        objective, u = self.objective, self.chart.coordinates(values)
        edge = np.isinf(u)
        value, gradient, _, _ = objective(np.where(edge, np.sign(u) * EDGE, u))
        impossible = (edge & (abs(gradient) > 1e-6)).any(0)  # it is still falling toward the edge
        return np.where(impossible | np.isnan(value), -np.inf, value)[()]


@dataclass
class SampleOutcome(Outcome):
    """Of a family's likelihood on a sample, or on a batch of samples."""

    objective: Likelihood
    sample: Sample
    limits: Sequence["SampleOutcome | None"] = ()  # the fit of each of the family's limits that applies
    remarks: Collection[Remark] = ()  # of any lane

    @property
    def model(self) -> Model:
        return self.objective.model

    @property
    def family(self) -> Family:
        return self.objective.model.family

    @property
    def corners(self) -> tuple[Sequence[int], Sequence[int]]:
        return self.model.kinked, self.model.sharp

    @property
    def curvature(self) -> np.ndarray:
        """Where the density has a corner, the curvature at the top is an accident of the nearest row, or there is none.
        The squared scores then stand for the expected information."""
        likelihood, hessian, u, held = self.objective, self.solution.hessian, self.solution.u, self.solution.held
        for j in self.model.sharp:
            information = likelihood.sums(u, "squares")[1 + j]
            if self.sample.truncated:  # the windows' share, which is taken off, can be too much in a small sample
                information = where(
                    information > 0, information, information - likelihood.windows().sums(u, "squares")[1 + j]
                )
            expected = hessian.copy()
            if self.family.start is None:  # no symmetry is known to make the corner independent of the rest
                step = (np.zeros_like(u).T + 1e-9 * (np.arange(len(u)) == j)).T
                mixed = sum(likelihood(u + side * step).hessian[j] for side in (-1, 1)) / 2
                expected[j] = expected[:, j] = np.where(held[j] & ~held, mixed, hessian[j])
            expected[j, j] = -information
            hessian = where(held[j] | solve(expected, 0 * u).definite, expected, hessian)
        return hessian

    @property
    def on_edge(self) -> np.ndarray:
        edge = self.solution.held
        if self.model.sharp:
            edge = edge.copy()
            edge[self.model.sharp] &= abs(self.solution.u[self.model.sharp]) == EDGE
        return edge

    def _corner(self, j: int) -> Lanes:
        """The value of the sample that the search came to rest beside."""
        value, slope, _ = self._natural[:, j]
        if not some(self.solution.held[j] & (abs(self.solution.u[j]) != EDGE)):
            return value
        points = breakpoints(self.sample, value)
        closest = np.abs(points - np.asarray(value)[..., None]).argmin(-1)
        nearest = np.take_along_axis(points, closest[..., None], -1)[..., 0][()]
        return where(abs(nearest - value) < 1e-9 * abs(slope) + 1e-15 * abs(value), nearest, value)
