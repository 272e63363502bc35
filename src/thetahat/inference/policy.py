"""What `method="auto"` means for a request. This is the only place where an interval is weakened to save time.

It goes by the size of the problem alone, so that the same call always gives the same interval.
"""

from dataclasses import replace

import numpy as np

from thetahat.data.sample import EXACT, INTERVAL, LEFT, RIGHT
from thetahat.data.support import count_of_densities
from thetahat.errors import InputError
from thetahat.estimation.result import Estimation
from thetahat.inference.confidence import Confidence
from thetahat.inference.quantity import Quantity
from thetahat.numerics.batch import Numbers

_LARGE = 1e7  # intervals times rows times parameters
_WITHOUT_DERIVATIVES = 100  # how many times as large a problem counts when its search must go by values
_PER_PARAMETER, _MANY = 100, 1000  # a sample is small until it has either of these numbers of informative rows
# With fewer rows than this for each parameter, Wald's interval is over 2.5% too short however many there are in all.
# To mend that is worth so many times the work.
_THIN, _PATIENCE = 20, 10
_FEW = 10  # intervals of a smooth fit with no covariates, which take only a few more passes than the fit did


def resolved(estimation: Estimation, confidence: Confidence, count: int) -> Confidence:
    """For `count` intervals. It marks the request as large if it is costly and the sample is not small."""
    solution = estimation.solution
    if not estimation.has_rows:
        if confidence.method not in ("auto", "wald_link", "wald"):
            raise InputError(
                f"method={confidence.method!r} needs the rows that were fitted, and a loaded fit has none. Use"
                " 'wald_link' or 'wald', or fit the data again."
            )
        on_edge = solution.active.any()  # where `auto` gives Wald's interval only if that is sound
        return replace(confidence, method="wald_link") if confidence.method == "auto" and not on_edge else confidence
    if estimation.sandwich and confidence.method in ("profile", "modified", "calibrated"):
        raise InputError(
            "A profile interval trusts the model's own variance, which sandwich errors do not; use method='auto',"
            " 'wald' or 'bootstrap'."
        )
    if confidence.method == "robust" and solution.has_estimate and not estimation.sandwich:
        raise InputError("method='robust' is for a regression that was fitted with sandwich=True or cluster=.")
    if confidence.method == "bootstrap" and solution.has_estimate:
        from thetahat.inference.bootstrap import repeatable

        return replace(confidence, rng=repeatable(estimation, confidence.rng))  # the same for every batch of them
    large = confidence.method == "auto" and is_costly(estimation, count) and not _is_small(estimation, count)
    return replace(confidence, large=True) if large else confidence


def keeps_correction(estimation: Estimation, quantity: Quantity) -> np.ndarray:
    """The elements of a large request that r* is still for: a regression's parameters that have no formula. A spread's
    bias grows with the number of coefficients, to many standard errors, and its interval costs no more for them."""
    parameters = estimation.parameters
    affordable = parameters.has_covariates and not is_costly(estimation, len(parameters.undriven))
    return np.isin(quantity.coordinate, list(parameters.undriven.values())) & affordable


def is_costly(estimation: Estimation, count: float) -> bool:
    """Whether so many profile intervals of a single problem would be."""
    if estimation.is_users_function or not estimation.has_rows:
        return False
    by_values = bool(estimation.nondifferentiable.surely or estimation.family.costly)
    if count <= _FEW and not (estimation.parameters.has_covariates or by_values):
        return False
    size = count * estimation.likelihood.rows * len(estimation.names)
    return size * (_WITHOUT_DERIVATIVES if by_values else 1) > _LARGE


def _is_small(estimation: Estimation, count: int) -> bool:
    if estimation.sandwich and estimation.sandwich.clusters is not None:
        return bool(estimation.sandwich.clusters.max() + 1 < _PER_PARAMETER)
    rows, k = informative_rows(estimation), len(estimation.names)
    thin = rows < _THIN * k and not is_costly(estimation, count / _PATIENCE)
    return bool(thin or rows < min(_PER_PARAMETER * k, _MANY))


def informative_rows(estimation: Estimation) -> Numbers:
    """Among survivors it is the failures that count, and among counts the events, or the rarer of two outcomes."""
    rows, family = estimation.observations, estimation.family
    exact = count_of_densities(family, rows) if family.atom else rows.count_of(EXACT)
    count = exact + rows.count_of(INTERVAL) + np.minimum(rows.count_of(LEFT), rows.count_of(RIGHT))
    if not (family.discrete and estimation.sample.kind is None and family.values.low == 0):
        return count
    if family.levels:
        return count
    events = rows.total("x")
    if family.binary or family.needs_trials:
        events = np.minimum(events, rows.total("trials") - events)
    return events if len(family.params) == 1 else np.minimum(count, events)
