"""A likelihood, made ready for the search."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from thetahat.data.design.recipes import NO_DESIGNS, Designs, curves_among, linear_among
from thetahat.data.observations import Observations, all_rows
from thetahat.data.sample import Sample
from thetahat.data.subsample import condensed, subsample
from thetahat.data.support import count_of_densities
from thetahat.errors import InputError
from thetahat.estimation.starts.composed import composed_starts
from thetahat.estimation.starts.curves import with_coefficients
from thetahat.estimation.starts.declared import Starts, declared_starts
from thetahat.estimation.starts.guessed import given_start, guessed_starts
from thetahat.estimation.starts.median import with_exact_median
from thetahat.families.composed.simplex import by_shares
from thetahat.families.family import Family
from thetahat.families.landmarks import by_landmarks
from thetahat.likelihood.assembly import likelihood_of
from thetahat.likelihood.barrier import barrier_of
from thetahat.likelihood.bounds import SupportBounds, support_bounds
from thetahat.likelihood.firth import FirthLikelihood
from thetahat.likelihood.fused import FusedLikelihood
from thetahat.likelihood.kernel import DOT_ROWS
from thetahat.likelihood.links import off_boundary
from thetahat.likelihood.model import Model, model_for
from thetahat.likelihood.parameter_map import ParameterMap
from thetahat.likelihood.predictors.preconditioner import preconditioners_of
from thetahat.likelihood.protocol import Likelihood
from thetahat.numerics.batch import NO, Mask, Numbers
from thetahat.numerics.tolerances import FAR

_PILOT_ROWS = 2000, 0.8 * DOT_ROWS  # the least, and the most that one dot product takes with room for rare kinds
_PILOT_SHARE = 1 / 64
_ROWS_PER_COEFFICIENT = 100
_LEAST_THINNING = 6  # below this, a search on a pilot saves no time


class Request(NamedTuple):
    """What is to be estimated."""

    family: Family
    observations: Observations  # one sample, or a batch of them
    designs: Designs = NO_DESIGNS  # for each parameter that has a formula
    start: Mapping[str, Numbers] | None = None  # the user's, by the names that are reported
    firth: bool = False
    from_rows: bool = False  # with no use of sufficient statistics
    sufficient: FusedLikelihood | None = None  # those that were summed as stored rows were first read


class Pilot(NamedTuple):
    """A subsample, weighted up to stand for all the rows. Most of a large search is done on it."""

    sample: Sample
    likelihood: Likelihood
    thinning: float  # how many rows each of its own stands for


class Problem:
    """A user's function is a problem with no rows: nothing is known of it but its values."""

    def __init__(
        self, request: Request, likelihood: Likelihood, starts: Starts | None = None, pilot: Pilot | None = None
    ) -> None:
        self.request, self.likelihood, self.starts, self.pilot = request, likelihood, starts, pilot
        self.observations, self.sample = request.observations, request.observations.at_hand
        self.parameters, self.model = likelihood.parameters, likelihood.parameters.model
        self.family, self.hints = self.model.family, self.model.family.hints
        self.has_covariates = self.parameters.has_covariates
        self.is_users_function = not self.sample.rows
        self.unhinted = (
            self.hints is None and not self.is_users_function
        )  # so its maxima and singularities must be looked for
        self.cheap = pilot.likelihood if pilot else likelihood

    @classmethod
    def of(cls, request: Request) -> "Problem":
        family, observations, designs = request.family, request.observations, request.designs
        if given := observations.at_hand.known:
            observations = observations.with_known(partial(off_boundary, family.domains))
            request = request._replace(observations=observations)
        if family.parts or family.levels:
            family = by_shares(family, given)
        elif family.hints is None and not designs:
            family = by_landmarks(family, given)
        sample = observations.at_hand
        bounds = support_bounds(family, sample)
        model = model_for(family, sample.known, bounds, designs)
        if designs:
            return _with_predictors(request, model, bounds)

        smooth = not model.nondifferentiable.surely
        starts = starts_for(model, sample if smooth else with_exact_median(observations), bounds, request.start)
        parameters = ParameterMap(model, starts.constants(model, sample, bounds))
        likelihood = _recentred(request, parameters) or likelihood_of(parameters, observations, request.from_rows)
        size = _pilot_size(likelihood.rows, 0) if smooth and sample.x.ndim == 1 else None
        if size is None:
            return cls(request, likelihood, starts)
        if isinstance(likelihood, FusedLikelihood) and likelihood.is_binned:  # so a pass more costs little
            size = int(_PILOT_ROWS[0])
        plain = observations.in_memory and sample.complete and not (sample.weighted or model.columns)
        if family.groups and plain and not family.discrete:  # whose passes cost far more than a sort
            few = replace(condensed(sample.x, _PILOT_ROWS[0]), known=sample.known)
        else:
            few = _few_rows(observations, size)
        return cls(request, likelihood, starts, _pilot(request, parameters, few))

    def origin(self) -> np.ndarray:
        return self.parameters.origin(self.sample.x.shape[:-1])

    @cached_property
    def barrier(self) -> Likelihood | None:
        return barrier_of(self.parameters, self.observations)

    @property
    def has_densities(self) -> Mask:
        """Whether some row adds a density, which can be infinite, and not a probability."""
        return NO if self.family.discrete else count_of_densities(self.family, self.observations) > 0

    @property
    def too_slow(self) -> bool:
        """Whether the family is searched only from the user's start, and some parameter has none."""
        return _is_slow(self.model, self.sample) and not set(self.parameters.names) <= set(self.request.start or {})

    @property
    def is_plain(self) -> bool:
        """Whether it is just one list of values, with every parameter free."""
        sample = self.sample
        is_list = self.observations.in_memory and sample.x.ndim == 1 and sample.complete and not sample.weighted
        return is_list and not (sample.known or self.request.designs)

    @property
    def has_saddle(self) -> bool:
        return bool(self.hints and self.hints.saddle)

    @property
    def aliased(self) -> bool:
        """Whether some columns of a design are combinations of the others."""
        return any(each.preconditioner.aliased.size for each in self.parameters.predictors)


def _is_slow(model: Model, sample: Sample) -> bool:
    return not model.family.slow_shapes(with_tails=not sample.complete).issubset(model.scalars)


def starts_for(model: Model, sample: Sample, bounds: SupportBounds, start: Mapping[str, Numbers] | None) -> Starts:
    if model.family.parts:
        return composed_starts(model, sample, starts_of_part)
    if _is_slow(model, sample):
        return given_start(model, sample, start or {})
    return declared_starts(model, sample) if model.family.hints else guessed_starts(model, sample, bounds, start or {})


def starts_of_part(model: Model, sample: Sample) -> Starts:
    return starts_for(model, sample, {} if model.family.hints else support_bounds(model.family, sample), None)


def _with_predictors(request: Request, model: Model, bounds: SupportBounds) -> Problem:
    """The origin gives every row the start of the fit with no formula."""
    observations, sample = request.observations, request.observations.at_hand
    moved = {end.parameter for end in model.family.expressions.moving_ends} & request.designs.keys()
    plain = model_for(model.family, sample.known, bounds)
    if rough := moved | plain.breakpoint_movers.keys():
        raise InputError(
            f"The likelihood of {model.family.name} is not differentiable in {min(rough)}, so it is not smooth enough"
            " for this regression. For outliers, try student_t or logistic."
        )
    size = _pilot_size(observations.rows, sum(len(design.names) for design in request.designs.values()))
    few = _few_rows(observations, size) if size else None
    curves, linear = curves_among(request.designs), linear_among(request.designs)
    starts = starts_for(plain, few or sample, bounds, None)
    starts = with_coefficients(model, curves, plain, starts, sample, few or sample) if curves else starts
    if few and curves:
        safe = (
            name for name, each in curves.items() if not model.curves[name].needs_care(each.start, sample.covariates)
        )
        quick = {name: replace(curves[name], unguarded=True) for name in safe}
        model = model_for(model.family, sample.known, bounds, {**request.designs, **quick})
    preconditioners = preconditioners_of(linear, sample, few)
    parameters = ParameterMap(model, starts.constants(model, sample, bounds), preconditioners, curves)
    likelihood = likelihood_of(parameters, observations)
    if request.firth:
        penalized = FirthLikelihood(parameters, all_rows(observations, "Firth's penalty"))
        aliased = any(each.aliased.size for each in preconditioners.values())
        likelihood = likelihood if aliased or penalized.value(parameters.origin()) == -np.inf else penalized
    return Problem(request, likelihood, starts, _pilot(request, parameters, few) if few else None)


def _pilot_size(rows: int, coefficients: int) -> int | None:
    least, most = _PILOT_ROWS
    size = max(least, _ROWS_PER_COEFFICIENT * coefficients, min(rows * _PILOT_SHARE, rows if coefficients else most))
    return int(size) if rows > _LEAST_THINNING * size else None


def _few_rows(observations: Observations, size: int) -> Sample:
    return subsample(observations.at_hand, size) if observations.in_memory else observations.at_hand


def _pilot(request: Request, parameters: ParameterMap, few: Sample) -> Pilot:
    return Pilot(few, likelihood_of(parameters, few, request.from_rows), max(request.observations.rows / few.rows, 1.0))


def _recentred(request: Request, parameters: ParameterMap) -> FusedLikelihood | None:
    """The sufficient statistics that were summed already, unless they were centred far from the start."""
    summed = request.sufficient
    if summed is None or request.from_rows or request.observations.in_memory:
        return None
    if summed.parameters.model is not parameters.model:
        return None
    pairs = zip(summed.parameters.constants, parameters.constants)
    centred = ParameterMap(parameters.model, [own if np.isnan(early) else early for early, own in pairs])
    if not np.linalg.norm(centred.coordinates(list(parameters.values(parameters.origin())))) < FAR:
        return None
    return FusedLikelihood(centred, request.observations).with_chunks(summed.chunks)
