"""Integrals over the line of a smooth function with one peak, whose tails may fall only exponentially.

The trapezoid rule converges geometrically (Trefethen and Weideman 2014), and its nodes spread out from the peak as a
sinh does (Takahasi and Mori 1974). The derivatives of the logarithm are moments under the integrand.
"""

import numpy as np

from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import Jet, log_sum
from thetahat.numerics.special.pieces import in_blocks

_FALL = 45.0  # in the logarithm of an integrand, past which it adds nothing even to a second moment
_CHI_NODES = 88  # for thirteen digits where the left tail is longest
_SPACING, _MOST_NODES = 0.25, 4000  # at a bend of the integrand, where the error is near exp(-pi^2 / spacing)


def log_shifted_chi(k: Numbers, m: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """Over t, of exp(k (t + 1/2) - (y - m)^2 / 2), where y = sqrt(k) e^t and k >= 1: the noncentral t's integral."""
    return in_blocks(_shifted_chi, np.zeros(np.broadcast(k, m).shape), (k, m), wrt)


def _shifted_chi(k: np.ndarray, m: np.ndarray, wrt: tuple[int, ...]) -> Jet:
    peak = np.arcsinh(m / (2 * np.sqrt(k)))
    y = np.sqrt(k) * np.exp(peak)
    unit = 3 / np.sqrt(k + y * y + 8)
    # From the peak the exponent falls by k (e^s - 1 - s) + (y (e^s - 1))^2 / 2.
    left = np.fmin(_FALL / k + np.sqrt(2 * _FALL / k), -np.log1p(-np.sqrt(2 * _FALL) / y))
    right = np.minimum(np.log(2 * _FALL / k + 6), np.log1p(np.sqrt(2 * _FALL) / y))
    s, log_weights = _nodes(left, np.minimum(right, np.sqrt(2 * _FALL / k)), unit, _CHI_NODES)
    grown = np.expm1(s)
    logs = log_weights - k * (grown - s) - (y * grown) ** 2 / 2
    slopes = [peak + s, k / y + y * grown] if wrt else []
    value, *partials = log_sum(logs, slopes, {(0, 0): -0.5 / k, (1, 1): -np.ones(1)}, wrt)
    return value + (k * (peak - np.expm1(-2 * peak) / 2))[..., 0], *partials


def log_euler_integral(a: Numbers, b: Numbers, c: Numbers, z: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """Of y^(a - 1) (1 - y)^(b - 1) / (1 + z y)^c over (0, 1), taken in t, the logit of y (DLMF 15.6.1)."""
    return in_blocks(_euler_integral, _euler_range(a, b, c, z)[-1], (a, b, c, z), wrt)


def _euler_range(a: Numbers, b: Numbers, c: Numbers, z: Numbers) -> tuple[Numbers, ...]:
    """The peak, the reach on each side of it, the unit of the nodes, and how many are needed.

    The exponent is a t + (c - a - b) softplus(t) - c softplus(t + log(1 + z)), which is straight but for two bends.
    """
    linear = a * (1 + z) - b - c * z  # at the peak, the odds solve b (1 + z) odds^2 - linear * odds - a = 0
    root = np.sqrt(linear**2 + 4 * a * b * (1 + z))
    odds = np.where(linear > 0, (linear + root) / (2 * b * (1 + z)), 2 * a / (root - linear))
    peak, curvature = np.log(odds), root * odds / (1 + odds) / (1 + (1 + z) * odds)
    # The slope is a quadratic over (1 + odds) (1 + (1 + z) odds), and is near a or -b only this far beyond the bends.
    beyond = np.log(2 + (abs(c) + abs(c - a - b)) / np.minimum(a, b))
    bends = np.maximum(abs(peak), abs(peak + np.log1p(z))) + beyond
    unit = np.minimum(3 / np.sqrt(curvature), bends)
    left, right = (bends + 2 * _FALL / each for each in (a, b))
    step = np.minimum(_SPACING / np.minimum(bends, 3 * unit), _SPACING / 3)
    count = (np.arcsinh(left / unit) + np.arcsinh(right / unit)) / step
    return peak, left, right, unit, np.where(count < _MOST_NODES, count, np.nan)


def _euler_integral(a: np.ndarray, b: np.ndarray, c: np.ndarray, z: np.ndarray, wrt: tuple[int, ...]) -> Jet:
    peak, left, right, unit, count = _euler_range(a, b, c, z)
    s, log_weights = _nodes(left, right, unit, int(np.max(count, initial=1, where=count > 0)) + 2)
    t = peak + s + 0 * count
    shared = np.log1p(np.exp(-abs(t)))
    log_y, log_rest = np.minimum(t, 0) - shared, np.minimum(-t, 0) - shared
    y = np.exp(log_y)
    log_base = np.where(z * y > -0.5, np.log1p(z * y), np.log(np.exp(log_rest) + (1 + z) * y))
    logs, share = log_weights + a * log_y + b * log_rest - c * log_base, np.exp(log_y - log_base)
    return log_sum(logs, [log_y, log_rest, -log_base, -c * share], {(2, 3): -share, (3, 3): c * share**2}, wrt)


def _nodes(left: Numbers, right: Numbers, unit: Numbers, count: int) -> tuple[Numbers, Numbers]:
    """From -left to right, evenly spaced within a unit of 0; and the logarithms of their weights."""
    first, last = -np.arcsinh(left / unit), np.arcsinh(right / unit)
    s = unit * np.sinh(first + (last - first) * (np.arange(count) / (count - 1)))
    return s, np.log(s * s + unit * unit) / 2 + np.log((last - first) / (count - 1))
