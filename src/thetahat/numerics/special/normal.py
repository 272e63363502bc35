"""The tails of the normal distribution."""

import numpy as np

from thetahat.numerics import scipy_special as special
from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import Jet
from thetahat.numerics.special.gamma import HALF_LOG_2PI
from thetahat.numerics.special.pieces import either

_FAR = 7.0  # the plain second derivative of Mills' ratio loses z^4 roundings
_DEPTHS = [float(n) for n in range(18, 1, -1)]
_ROOT_HALF, _ROOT_HALF_PI = 0.5**0.5, (np.pi / 2) ** 0.5


def log_ndtr(z: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """log Phi(z)."""
    return either(z < -_FAR, _log_ndtr_far, _log_ndtr_plain, z, wrt)


def _log_ndtr_plain(z: Numbers, wrt: tuple[int, ...]) -> Jet:
    if z.size < 200:
        value = special.log_ndtr(z)
    else:  # more calls, but half the time for each element
        tail = special.ndtr(-abs(z))
        value = np.where(z < 0.0, np.log(tail), np.log1p(-tail))
    if not wrt:
        return (value,)
    z = np.minimum(z, 40.0)  # the density is zero by then, and 0 * inf is not
    slope = np.exp(-0.5 * z * z - HALF_LOG_2PI - value)
    return value, slope, -slope * (slope + z)


def _log_ndtr_far(z: Numbers, wrt: tuple[int, ...]) -> Jet:
    if not wrt:
        return (special.log_ndtr(z),)
    value, slope, curve = _log_mills_far(-z, wrt)
    return value - 0.5 * z * z - HALF_LOG_2PI, -slope - z, curve - 1.0


def log_mills(z: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """log(Phi(-z) / phi(z))."""
    return either(z > _FAR, _log_mills_far, _log_mills_near, z, wrt)


def _log_mills_near(z: Numbers, wrt: tuple[int, ...]) -> Jet:
    return either(z < -30.0, _log_mills_left, _log_mills_plain, z, wrt)


def _log_mills_left(z: Numbers, wrt: tuple[int, ...]) -> Jet:
    value = 0.5 * z * z + HALF_LOG_2PI
    return (value, +z, -np.sign(z)) if wrt else (value,)


def _log_mills_plain(z: Numbers, wrt: tuple[int, ...]) -> Jet:
    ratio = _ROOT_HALF_PI * special.erfcx(_ROOT_HALF * z)
    if not wrt:
        return (np.log(ratio),)
    slope = z - 1.0 / ratio
    return np.log(ratio), slope, 1.0 + slope / ratio


def _log_mills_far(z: Numbers, wrt: tuple[int, ...]) -> Jet:
    """Laplace's fraction 1/(z + 1/(z + 2/(z + ...))), whose remainders are the derivatives."""
    second: Numbers | float = 0.0
    for depth in _DEPTHS:
        second = depth / (z + second)
    first = 1.0 / (z + second)
    value = -np.log(z + first)
    return (value, -first, first * (second - first)) if wrt else (value,)
