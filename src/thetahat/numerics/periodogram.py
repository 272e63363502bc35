"""The step whose multiples some values lie closest to."""

import numpy as np

from thetahat.numerics.batch import Numbers

_ROWS = 256  # a pattern that so many values do not show is too faint to start from
_FREQUENCIES, _SPACING = np.linspace(0.5, 2.0, 256, retstep=True)  # which resolves values up to 40 steps from 0


def period(weights: np.ndarray, y: np.ndarray, near: Numbers) -> Numbers:
    """The peak of the cosine periodogram within a factor of 2 of `near`, for one sample or each of a batch."""
    stride = 1 + (y.shape[-1] - 1) // _ROWS
    angles = 2j * np.pi * y[..., ::stride] / near
    waves, turn = weights[..., ::stride] * np.exp(_FREQUENCIES[0] * angles), np.exp(_SPACING * angles)
    heights = []
    for _ in _FREQUENCIES:
        heights.append(waves.real.sum(-1, keepdims=y.ndim > 1))
        waves *= turn
    return near / _FREQUENCIES[np.argmax(heights, 0)]
