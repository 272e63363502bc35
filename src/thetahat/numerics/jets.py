"""The calling convention of every function that carries its own derivatives.

`f(*args, wrt=(i, j))` broadcasts its arguments and returns the jet `(f, f_i, f_j, f_ii, f_ij, f_jj)`: the value, the
first partials in the arguments numbered by `wrt` (ascending), then the second partials in the order of `pairs`.
`wrt=()` gives `(f,)`. Callers silence NumPy's warnings; outside its domain a function gives NaN.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from thetahat.numerics.batch import Numbers

Jet: TypeAlias = tuple[Numbers, ...]
JetFunction: TypeAlias = Callable[..., Jet]


def pairs(count: int) -> list[tuple[int, int]]:
    """The upper triangle of a symmetric matrix, row by row."""
    return [(i, j) for i in range(count) for j in range(i, count)]


def log_sum(
    logs: np.ndarray,
    slopes: Sequence[np.ndarray] | Mapping[int, np.ndarray] = (),
    bends: Mapping[tuple[int, int], Numbers] | None = None,
    wrt: tuple[int, ...] = (),
) -> Jet:
    """The jet of the logarithm of a sum along the last axis, from the logarithms of its terms and their partials."""
    top = logs.max(-1, keepdims=True)
    weights = np.exp(logs - top)
    total = weights.sum(-1)
    means = [np.vecdot(weights, slopes[i]) / total for i in wrt]
    centred = [slopes[i] - mean[..., None] for i, mean in zip(wrt, means)]
    products = (centred[i] * centred[j] + (bends or {}).get((wrt[i], wrt[j]), 0) for i, j in pairs(len(wrt)))
    return top[..., 0] + np.log(total), *means, *(np.vecdot(weights, each) / total for each in products)
