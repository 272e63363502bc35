"""Coordinates for a user's function, which has no sample to take a scale from."""

from collections.abc import Callable, Sequence

import numpy as np

from thetahat.likelihood.model import Model
from thetahat.likelihood.parameter_map import ParameterMap
from thetahat.numerics.batch import Numbers

_SLIGHT, _DRASTIC = 0.1, 1e3  # changes in a log-likelihood
_DECADES = 30
_ERRORS = 10.0  # to a width, as for a location in a sample of a hundred


def scaled_to(
    function: Callable[[Sequence[float]], float], model: Model, start: Sequence[float], errors: Sequence[float]
) -> ParameterMap:
    """`errors` are the standard errors at the start, if they are known."""
    constants: list[Numbers] = []
    for j, link in enumerate(model.links):
        width = (
            1.0 if any(link.finite) else _ERRORS * errors[j] if errors and errors[j] > 0 else _width(function, start, j)
        )
        constants += link.anchored(*np.array([start[j], width, link.domain.low, link.domain.high]))
    return ParameterMap(model, constants)


def _width(function: Callable[[Sequence[float]], float], start: Sequence[float], j: int) -> float:
    """A step in a parameter on the whole line that changes the function neither slightly nor drastically."""
    here, usual = function(start), abs(start[j]) or 1.0
    drastic = _DRASTIC + 10 * abs(here)

    def change(step: float) -> float:
        return max(abs(function([*start[:j], start[j] + way * step, *start[j + 1 :]]) - here) for way in (-1, 1))

    shrink = change(usual) > drastic
    for width in (usual * 10.0 ** (np.arange(_DECADES) * (-1 if shrink else 1))).tolist():
        if change(width) <= drastic if shrink else change(width) > _SLIGHT:
            return float(width)
    return usual
