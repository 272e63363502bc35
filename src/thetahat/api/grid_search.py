"""The highest of a log-likelihood's values on a grid."""

import itertools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from thetahat.data.arguments import numeric
from thetahat.errors import InputError
from thetahat.likelihood.function import as_terms, check_callable, place, total
from thetahat.progress import track
from thetahat.results.grid import GridSearch

MAX_POINTS = 10_000_000


def grid_search(loglik: Callable[..., Any], grid: Mapping[str, Any]) -> GridSearch:
    """Try every combination of some values of the parameters, and keep the whole surface.

    Args:
        loglik: As for `maximize`. Points where it has no finite value are skipped.
        grid: The values to try for each parameter, such as `{"lam": numpy.arange(1, 801) / 100}`. Integers are passed
            on as integers.

    Raises:
        InputError: The grid has more than ten million points, or the function has a value at none of them.
    """
    check_callable(loglik, "grid", grid, "{'lam': [0.5, 1, 1.5]}")
    axes = {name: _axis(name, values) for name, values in grid.items()}
    shape = [len(axis) for axis in axes.values()]
    if (count := math.prod(shape)) > MAX_POINTS:
        raise InputError(
            f"The grid has {count:,} points; the limit is {MAX_POINTS:,}. Use a coarser one, then maximize."
        )
    points = itertools.product(*(axis.tolist() for axis in axes.values()))
    with np.errstate(all="ignore"):
        values = (total(loglik, dict(zip(axes, point))) for point in track(points, "Searching the grid", count))
        surface = np.fromiter(values, float, count).reshape(shape)
        if surface.max() == -np.inf:
            first = [axis[0].item() for axis in axes.values()]
            try:
                outcome = f"is {as_terms(loglik(**dict(zip(axes, first)))).sum()}"
            except (ValueError, ArithmeticError, TypeError) as error:
                outcome = f"fails with {error!r}"
            raise InputError(
                f"The log-likelihood has no finite value on the grid; at {place(axes, first)} it {outcome}."
            )
    for array in (surface, *axes.values()):
        array.flags.writeable = False
    return GridSearch(axes, surface)


def _axis(name: str, values: Any) -> np.ndarray:
    axis = numeric(f"The grid of {name}", values)
    if axis.ndim > 1 or not np.isfinite(axis).all():
        raise InputError(f"The grid of {name} must be a flat list of finite numbers.")
    return np.unique(values if np.asarray(values).dtype.kind in "iu" else axis)
