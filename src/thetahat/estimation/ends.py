"""Keeping a row that an end of the support rests on inside it, when the end is worked out from the estimates."""

import numpy as np

from thetahat.data.sample import EXACT, Sample
from thetahat.likelihood.parameter_map import ParameterMap
from thetahat.numerics.batch import replaced, some

_DOUBLINGS = 12  # of a step that begins as one last place


def covering(parameters: ParameterMap, sample: Sample, searched: np.ndarray) -> np.ndarray:
    """The searched parameters, with each end moved out by as few last places as make up for that rounding."""
    model, reporting, side_of = parameters.model, parameters.reporting, parameters.family.side_of_support
    if side_of is None or not model.bounds or model.columns or parameters.has_covariates:
        return searched
    exact = sample.kind is None or sample.kind == EXACT
    extremes = sample.x.min(-1, where=exact, initial=np.inf), sample.x.max(-1, where=exact, initial=-np.inf)

    def cut_off(values: np.ndarray, side: int) -> np.ndarray:
        params = {**sample.known, **dict(zip(parameters.names, reporting.reported(values) if reporting else values))}
        return side_of(extremes[side], params) == 2 * side - 1

    for end in model.family.expressions.moving_ends:
        for bound in (bound for bound in (0, 1) if (end.parameter, bound) in model.bounds):
            j = model.free.index(end.parameter)
            size = np.maximum(abs(searched[j]), abs(parameters.constants_of(j)[0]))
            for step in (1 - 2 * bound) * 2.0 ** np.arange(_DOUBLINGS):
                if not some(outside := cut_off(searched, end.side)):
                    break
                moved = replaced(searched, j, searched[j] + step * np.spacing(size))
                searched = np.where(outside & ~cut_off(moved, end.side), moved, searched)
    return searched
