"""Weighted rows that stand for all that each unit might have shown, so that a sum over them is an expectation."""

from dataclasses import replace

import numpy as np

from thetahat.data.sample import EXACT, LEFT, RIGHT, Sample
from thetahat.estimation.result import Estimation
from thetahat.inference.checks.recording import Recording
from thetahat.inference.checks.residuals import share_below
from thetahat.likelihood.distribution import quantile
from thetahat.numerics.scipy_special import ndtr, roots_hermitenorm

_NODES = 6  # of the Gauss-Hermite rule, between the limits of a unit
_NEVER = 1e-9  # a chance that adds nothing, and whose quantiles have few digits


def possible_rows(estimation: Estimation) -> Sample:
    """Of one sample of measurements, some censored on either side, under the fit. A unit whose limits of censoring are
    not known gets their medians given what it shows."""
    family, sample = estimation.family, estimation.sample
    params = estimation.parameters.in_rows(estimation.solution.u, sample)
    first, last = Recording(family, sample).typical_limits()
    before, until = (share_below(family, limit, params) for limit in (first, last))
    scores, weights = roots_hermitenorm(_NODES)
    shares = before + (until - before) * ndtr(scores)[:, None]
    x = np.vstack([first, last, quantile(family, shares, params)])
    chances = np.vstack([before, 1 - until, (until - before) * (weights / weights.sum())[:, None]])
    node, row = np.nonzero((chances > _NEVER) & np.isfinite(x))
    kinds, units = np.array([LEFT, RIGHT, *[EXACT] * _NODES], np.int8), sample.take(row)
    weights = chances[node, row] * (1.0 if units.weights is None else units.weights)
    return replace(units, x=x[node, row], kind=kinds[node], weights=weights)
