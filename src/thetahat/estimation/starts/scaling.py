"""Coordinates for a user's function, which has no sample to take a scale from."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from thetahat.data.sample import Known
from thetahat.likelihood.model import Model
from thetahat.likelihood.parameter_map import ParameterMap
from thetahat.numerics.batch import Numbers

_SLIGHT, _DRASTIC = 0.1, 1e3  # changes in a log-likelihood
_DECADES = 30
_ERRORS = 10.0  # to a width, as for a location in a sample of a hundred

Values = Callable[[np.ndarray], np.ndarray]  # at each row


def scaled_to(
    function: Values, model: Model, start: np.ndarray, known: Known, errors: Sequence[float] = ()
) -> ParameterMap:
    """`errors` are the standard errors at the start, if they are known."""
    here = cache(lambda: float(function(start[None])[0]))
    constants: list[Numbers] = []
    for j, link in enumerate(model.links):
        if any(link.finite):
            width = 1.0
        else:
            width = _ERRORS * errors[j] if errors and errors[j] > 0 else _width(function, start, here(), j)
        constants += link.anchored(*np.array([start[j], width, link.domain.low, link.domain.high]))
    return ParameterMap(model, [*constants, *(known[name] for name in model.scalars)])


def _width(function: Values, start: np.ndarray, here: float, j: int) -> float:
    """A step in a parameter on the whole line that changes the function neither slightly nor drastically."""
    usual, drastic = abs(float(start[j])) or 1.0, _DRASTIC + 10 * abs(here)

    def change(step: float) -> float:
        points = np.array([start, start])
        points[:, j] += -step, step
        return float(abs(function(points) - here).max())

    at_usual = change(usual)
    shrink = at_usual > drastic
    for decade in range(_DECADES):
        width = usual * 10.0 ** (-decade if shrink else decade)
        found = change(width) if decade else at_usual
        if found <= drastic if shrink else found > _SLIGHT:
            return width
    return usual
