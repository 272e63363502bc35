"""A regression's coefficients as an array, with no number for one that the data do not determine."""

import numpy as np

from thetahat.estimation.extended import level_directions
from thetahat.results.fit import Fit

INTERCEPT = "Intercept"


def coefficients(fit: Fit, terms: list[str], fits_exactly: bool) -> np.ndarray:
    """A row for each formula and a column for each term. Infinite where one runs off and the others have a limit, NaN
    for any other that has no estimate, and 0 for an intercept that the model does not have."""
    source = _own_limit(fit)
    values = source.params if source.has_estimate else _determined(fit, fits_exactly)
    owners = [each.design.owner for each in source._estimation.parameters.predictors]
    values = {f"{owner}:{INTERCEPT}": 0.0 for owner in owners} | dict(values)
    return np.array([[values[f"{owner}:{term}"] for term in terms] for owner in owners])


def cuts(fit: Fit) -> np.ndarray:
    """Of an ordinal regression."""
    source = _own_limit(fit)
    return np.array([source.params[name] if source.has_estimate else np.nan for name in fit.family.cuts])


def _own_limit(fit: Fit) -> Fit:
    """The coefficients of a limit in another family would mean something else."""
    return fit.limit if fit.limit and fit.limit.family is fit.family else fit


def _determined(fit: Fit, fits_exactly: bool) -> dict[str, float]:
    """Those that are the same all over a level top, or on every line that goes through all the rows."""
    estimation, solution = fit._estimation, fit._estimation.solution
    values = dict(zip(estimation.names, estimation.estimates))
    for each in estimation.parameters.predictors:
        if fits_exactly:
            unknown = each.preconditioner.involved(each.preconditioner.aliased)
        elif each.preconditioner.aliased.size:
            unknown = each.preconditioner.involved(level_directions(solution.hessian, solution.noise)[each.span])
        else:
            unknown = np.ones(len(each.names), bool)
        values |= {name: np.nan for name, chosen in zip(each.names, unknown) if chosen}
    return values
