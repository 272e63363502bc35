"""A classified solution, and the estimates and errors that follow from it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from thetahat.data.design.curve import Curve
from thetahat.data.design.design import Design
from thetahat.data.observations import Observations
from thetahat.data.sample import Sample
from thetahat.estimation.breakpoints import breakpoints
from thetahat.estimation.ends import covering
from thetahat.estimation.search import Separation
from thetahat.estimation.solution import Solution, Termination
from thetahat.families.composed.simplex import simplexes
from thetahat.families.family import Family
from thetahat.families.landmarks import lettered
from thetahat.likelihood.assembly import likelihood_of
from thetahat.likelihood.barrier import barrier_of
from thetahat.likelihood.bounds import LAST_PLACES
from thetahat.likelihood.distribution import with_weights
from thetahat.likelihood.model import Model, model_for
from thetahat.likelihood.parameter_map import ParameterMap
from thetahat.likelihood.protocol import Likelihood
from thetahat.numerics.batch import NO, Mask, Numbers, diagonal, replaced, some, where
from thetahat.numerics.linear import covariance, solve
from thetahat.numerics.nondifferentiable import Nondifferentiable
from thetahat.numerics.objective import Restricted
from thetahat.numerics.tolerances import BOUNDARY, TINY_STEP

_NO_RESIDUAL = 1e-12  # as a share of the model's own variance: residuals under a millionth of what it expects
_ACROSS = 1e-10  # the squared cosine, with the level directions, of a gradient that is at right angles to them


class Sandwich(NamedTuple):
    meat: np.ndarray  # the sum of the outer products of the scores
    clusters: np.ndarray | None  # each row's, numbered from 0


@dataclass
class Estimation:
    """Of one problem or a batch. The numbers mean nothing where the solution has no estimate.

    Callers silence NumPy's warnings.
    """

    likelihood: Likelihood
    parameters: ParameterMap
    observations: Observations
    solution: Solution
    limits: Sequence["Estimation | None"] = ()  # the fit of each of the family's limits that applies
    met_singularity: Mask = NO
    relabelled: Mask = NO
    separation: Separation | None = None
    sandwich: Sandwich | None = None
    level_directions: np.ndarray | None = None  # orthonormal columns, in which the likelihood has no curvature
    neighbours_tie: Mask = NO

    has_rows: ClassVar[bool] = True  # and so a likelihood; one that is `restored` has neither

    @property
    def model(self) -> Model:
        return self.parameters.model

    @property
    def family(self) -> Family:
        return self.parameters.family

    @property
    def names(self) -> list[str]:
        """The estimated parameters."""
        return self.parameters.names

    @property
    def size(self) -> int:
        """How many coordinates there are."""
        return len(self.parameters.links)

    @property
    def df(self) -> int:
        """How many parameters are free. Weights that sum to 1 are one fewer than are reported."""
        return self.size - bool(self.family.levels and self.parameters.reporting and simplexes(self.family))

    @property
    def sample(self) -> Sample:
        """The rows at hand."""
        return self.observations.at_hand

    @property
    def designs(self) -> dict[str, Design | Curve]:
        return self.parameters.designs

    @property
    def reported(self) -> dict[str, float | None]:
        """Each parameter and coefficient in order, with its value if it is fixed at one number."""
        found: dict[str, float | None] = {}
        for name in self.family.params:
            if name in self.designs:
                found |= self.designs[name].coefficients
            elif name in self.sample.known and not np.ndim(self.sample.known[name]):
                found[name] = float(self.sample.known[name])
            elif name in self.names:
                found[name] = None
        return found

    @cached_property
    def barrier(self) -> Likelihood | None:
        """Of the constraints that the formulas put on the coordinates, if any."""
        return barrier_of(self.parameters, self.observations)

    @property
    def is_users_function(self) -> bool:
        """It then shows no family and no rows."""
        return not self.observations.rows

    @property
    def penalized(self) -> bool:
        return self.likelihood.penalized

    @property
    def one_sample(self) -> bool:
        """Whether it is the plain likelihood of a family with no covariates, of which most is known."""
        return not (self.is_users_function or self.parameters.has_covariates or self.penalized or self.sandwich)

    @cached_property
    def unpenalized(self) -> Likelihood:
        return likelihood_of(self.parameters, self.observations) if self.penalized else self.likelihood

    @property
    def nondifferentiable(self) -> Nondifferentiable:
        if self.is_users_function:  # all that is known is where the search came to rest
            inside = self.solution.active & (abs(self.solution.u) != BOUNDARY)
            return Nondifferentiable((), np.flatnonzero(inside).tolist())
        return self.parameters.nondifferentiable

    def as_searched(self) -> "Estimation":
        """In the parameters that the search was made in, where others are reported."""
        return replace(self, parameters=self.parameters.as_searched()) if self.parameters.reporting else self

    def in_letters(self) -> "Estimation":
        """Likewise, with a letter for the name of each parameter that is not the user's."""
        if not self.parameters.reporting:
            return self
        model, family = self.model, lettered(self.model.family)
        letter = dict(zip(model.family.params, family.params))
        same = model_for(family, self.sample.known, [(letter[name], side) for name, side in model.bounds])
        return replace(self, parameters=ParameterMap(same, self.parameters.constants))

    def element(self, position: int) -> "Estimation":
        """Enough of one element of a batch to word its verdict; the likelihood is still the whole batch's."""
        if self.solution.u.ndim == 1:
            return self

        def own(numbers: np.ndarray) -> np.ndarray:
            return numbers[..., position][()] if np.ndim(numbers) else numbers

        return replace(
            self,
            parameters=self.parameters.select(position),
            observations=self.sample.element(position),
            solution=Solution(*map(own, self.solution)),
            met_singularity=own(self.met_singularity),
            relabelled=own(self.relabelled),
            neighbours_tie=own(self.neighbours_tie),
        )

    # Estimates

    @cached_property
    def _jets(self) -> np.ndarray:
        return self.parameters.jets(self.solution.u)

    @cached_property
    def _searched(self) -> np.ndarray:
        """The links' parameters: exactly the boundary or the breakpoint, where they rest on one."""
        values, u, active = self._jets[0].copy(), self.solution.u, self.solution.active
        for j, link in enumerate(self.parameters.links):
            if link.periodic:
                values[j] -= 2 * math.pi * np.ceil((values[j] - math.pi) / (2 * math.pi))
            if some(active[j]):
                _, _, low, high = self.parameters.constants_of(j)
                on_boundary = abs(u[j]) == BOUNDARY
                if some(active[j] & ~on_boundary):
                    inside = self._last_possible(j) if self.is_users_function else self._nearest_breakpoint(j)
                    values[j] = where(active[j], inside, values[j])
                values[j] = where(active[j] & on_boundary, where(link.side(u[j]) < 0, low, high), values[j])
                if any(link.bounded) and self.model.family.hints is None:  # a bound may stop just short of its row
                    values[j] = where(active[j] & on_boundary, self._nearest_breakpoint(j), values[j])
                if link.domain.discrete:
                    values[j] = link.domain.nearest(values[j])
        if self.solution.u.ndim == 1 and self.solution.ended(Termination.EXTENDED):
            basis = self.parameters.basis
            assert basis is not None
            way = basis @ self.solution.direction
            runs = abs(way) > _ACROSS**0.5 * np.linalg.norm(basis, axis=1)
            values = np.where(self.undetermined, np.where(runs, way * np.inf, np.nan), values)
        return values

    @property
    def undetermined(self) -> np.ndarray:
        """The coefficients that an extended estimate leaves with no finite value."""
        basis = self.parameters.basis
        return self._along_level(lambda each: (basis @ each * basis).sum(1))

    def _nearest_breakpoint(self, j: int) -> Numbers:
        value, slope, _ = self._jets[:, j]
        points = breakpoints(self.observations, value)
        closest = np.abs(points - np.asarray(value)[..., None]).argmin(-1)
        nearest = np.take_along_axis(points, closest[..., None], -1)[..., 0][()]
        rounding = LAST_PLACES * np.spacing(abs(points).max(-1, where=np.isfinite(points), initial=0.0))
        rounding = rounding if any(self.parameters.links[j].bounded) else 4 * np.spacing(abs(value))
        return where(abs(nearest - value) < TINY_STEP * abs(slope) + rounding, nearest, value)

    def _last_possible(self, j: int) -> Numbers:
        """Beside a constraint that a user's function hides, the last number at which it has a value, by bisection."""
        values, slopes, _ = self._jets
        inside = values[j]

        def possible(value: float) -> bool:
            return bool(self.likelihood.value_at(list(replaced(values, j, value))) > -math.inf)

        for outside in inside + TINY_STEP * slopes[j] * np.array([-1, 1]):
            if not possible(outside):
                while (middle := inside / 2 + outside / 2) not in (inside, outside):
                    inside, outside = (middle, outside) if possible(middle) else (inside, middle)
                return where(abs(inside) > 1e-300, inside, 0.0)
        return inside

    @cached_property
    def estimates(self) -> np.ndarray:
        reporting, searched = self.parameters.reporting, covering(self.parameters, self.sample, self._searched)
        return reporting.reported(searched) if reporting else searched

    def in_rows(self, sample: Sample) -> dict[str, np.ndarray]:
        """The family's estimated parameters in these rows: numbers, or arrays where they depend on covariates."""
        driven = self.parameters.estimated_at(self.solution.u, sample.covariates, sample.rows) if self.designs else {}
        found = driven | {name: value for name, value in zip(self.names, self.estimates) if name in self.family.params}
        if self.designs and self.family.groups:  # a weight that has a formula leaves the other one differing by row
            usual = with_weights(self.model.family, sample.known | found)
            return {name: usual[name] for name in self.family.params if name not in sample.known}
        return found

    # Errors

    @property
    def constrained(self) -> np.ndarray:
        """The coordinates that have no standard error. A location at the Laplace's peak is active, but has one."""
        constrained, surely = self.solution.active, list(self.nondifferentiable.surely)
        if surely:
            constrained = constrained.copy()
            constrained[surely] &= abs(self.solution.u[surely]) == BOUNDARY
        return constrained

    @property
    def curvature(self) -> np.ndarray:
        """The Hessian that the errors come from. A penalty moves the estimate, but it is still the likelihood's."""
        hessian = self.unpenalized(self.solution.u).hessian if self.penalized else self.solution.hessian
        for j in self.nondifferentiable.surely:
            hessian = self._with_expected_information(hessian, j)
        return hessian

    def _with_expected_information(self, hessian: np.ndarray, j: int) -> np.ndarray:
        """Where the density is not differentiable, the curvature at the top is an accident of the nearest row, or there
        is none. The squared scores then stand for the expected information."""
        likelihood, u, active = self.likelihood, self.solution.u, self.solution.active
        information = likelihood.squared_scores(u)[j]
        if self.sample.truncated:  # the windows' share, which is taken off, can be too much in a small sample
            of_windows = likelihood.truncation_part().squared_scores(u)[j]
            information = where(information > 0, information, information - of_windows)
        expected = hessian.copy()
        if self.model.family.hints is None:  # no symmetry is known to make it independent of the rest
            mixed = sum(likelihood(replaced(u, j, u[j] + side * TINY_STEP)).hessian[j] for side in (-1, 1)) / 2
            expected[j] = expected[:, j] = np.where(active[j] & ~active, mixed, hessian[j])
        expected[j, j] = -information
        return where(active[j] | solve(expected, 0 * u).definite, expected, hessian)

    @cached_property
    def coordinate_cov(self) -> np.ndarray:
        """The covariance of the coordinates, with the constrained ones held where they are."""
        cov = self.model_cov
        return cov if self.sandwich is None else cov @ self.sandwich.meat @ cov

    @cached_property
    def model_cov(self) -> np.ndarray:
        """The same with no sandwich."""
        cov, held = covariance(self.curvature), self.constrained
        if (relaxed := self._relaxed) is not None:
            cov, held = where(relaxed[0], covariance(relaxed[1]), cov), held & ~(relaxed[0] & self._inner_counts)
        return np.where(held | held[:, None], 0.0, cov) if np.count_nonzero(held) else cov

    @property
    def _inner_counts(self) -> np.ndarray:
        """The coordinates of whole numbers that are off the boundary, and that the formula is smooth in."""
        links, u, compared = self.parameters.links, self.solution.u, self.model.compared
        smooth = [link.domain.whole and not link.domain.members and link.variable not in compared for link in links]
        return (np.array(smooth, bool) & (abs(u.T) != BOUNDARY)).T

    @cached_property
    def _relaxed(self) -> tuple[Mask, np.ndarray] | None:
        """The Hessian with those taken as continuous, so that other errors allow for theirs; and where it serves."""
        if not any(link.domain.whole for link in self.parameters.links) or not self.has_rows:
            return None
        u, counts = self.solution.u, self._inner_counts
        hessian = Restricted(self.likelihood, self.solution.active & ~counts)(u).hessian
        return counts.any(0) & solve(hessian, 0 * u).definite, hessian

    def allows_for(self, which: np.ndarray) -> bool:
        """Whether the other errors are known to allow for those of these coordinates, though they are held."""
        is_single = self.likelihood.parameters.constants is self.parameters.constants  # and no element of a batch
        return is_single and bool(np.diagonal(self.model_cov)[which].all())

    def variances(self, from_cov: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Given how they follow from the covariance of the coordinates. 0 where there is none: the rows behind an
        estimate may be fitted exactly, as a level's only row is, and their sandwich is then made of rounding."""
        found = from_cov(self.coordinate_cov)
        if self.sandwich:
            found = np.where(found > _NO_RESIDUAL * from_cov(self.model_cov), found, 0.0)
        return found if self.level_directions is None else np.where(self._along_level(from_cov), np.inf, found)

    def _along_level(self, from_cov: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        level = self.level_directions
        assert level is not None
        return from_cov(level @ level.T) > _ACROSS * from_cov(np.eye(len(level)))

    @cached_property
    def scaled_cov(self) -> tuple[np.ndarray, np.ndarray]:
        """The covariance is the first, scaled on both sides by the second, which is NaN where there is no error."""
        cov, basis, slopes = self.coordinate_cov, self.parameters.basis, self._jets[1]
        cov = cov if basis is None else basis @ cov @ basis.T
        variances = diagonal(cov)
        if self.sandwich or self.level_directions is not None:
            rows = np.eye(self.size) if basis is None else basis
            variances = self.variances(lambda each: (rows @ each * rows).sum(1))
        if self._relaxed:  # a whole number still has no standard error of its own
            variances = np.where(self._inner_counts, 0.0, variances)
        if (reporting := self.parameters.reporting) is None:
            return cov, slopes * (variances / variances)
        jacobian = reporting.jacobian(self._searched)
        held = ((jacobian != 0) & (variances == 0)).any(1)
        jacobian = jacobian * slopes
        cov = np.einsum("ib...,jb...->ij...", np.einsum("ia...,ab...->ib...", jacobian, cov), jacobian)
        if self.df < self.size:  # a level that never occurred has no bearing on the others
            held = (self.estimates == 0) | (self.estimates == 1) | (self.df == 0)
        return cov, np.where(held, np.nan, 1.0)

    @property
    def errors(self) -> np.ndarray:
        cov, scales = self.scaled_cov
        return np.sqrt(diagonal(cov)) * abs(scales)

    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """The score and the Hessian in the reported parameters, for a single problem; one-sided on the boundary."""
        u = self.solution.u
        score, hessian = self._derivatives_at(u)
        if (on_boundary := abs(u) == BOUNDARY).any():
            # There the coordinate says nothing, so extrapolate from one, two and three small steps inside.
            inside = (np.where(on_boundary, np.sign(u) * -math.log(steps * 3e-4), u) for steps in (1, 2, 3))
            end_score, end_hessian = (3 * a - 3 * b + c for a, b, c in zip(*map(self._derivatives_at, inside)))
            if on_boundary[list(self.nondifferentiable.surely)].any() and self.model.bounds:
                end_score, end_hessian = np.nan, np.nan  # a corner has met an end on a row, whose density jumps there
            score = np.where(on_boundary, end_score, score)
            hessian = np.where(on_boundary | on_boundary[:, None], end_hessian, hessian)
        if reporting := self.parameters.reporting:
            jacobian = reporting.jacobian(self._searched)
            if self.df < self.size:  # the rates of a categorical, which keep their sum too
                jacobian = np.vstack([jacobian, np.ones(self.size)])
            inverse = _left_inverse(jacobian)[:, : len(self.names)]
            score = inverse.T @ score
            hessian = inverse.T @ (hessian - reporting.curvature(self._searched, score)) @ inverse
        return score, hessian

    def _derivatives_at(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        _, gradient, hessian, _ = self.likelihood(u)
        if self.parameters.basis is not None:
            inverse = np.linalg.inv(self.parameters.basis)
            gradient, hessian = inverse.T @ gradient, inverse.T @ hessian @ inverse
        _, slopes, second = self.parameters.jets(u)
        return gradient / slopes, (hessian - np.diag(gradient * second / slopes)) / slopes / slopes[:, None]


def _left_inverse(matrix: np.ndarray) -> np.ndarray:
    """Where weights make it tall, derivatives are taken along the changes that keep their sum."""
    return np.linalg.inv(matrix) if len(matrix) == matrix.shape[1] else np.linalg.pinv(matrix)
