"""The tail of Azzalini's skew normal.

It is Phi(-z) + 2 T(z, a), with Owen's T, but on the short side those two cancel. So it is built from their difference
itself, R(h, a) = Phi(-h) - 2 T(h, a), the integral of exp(-h^2 (1 + t^2) / 2) / (pi (1 + t^2)) over t > a, for
h, a >= 0. The derivatives have closed forms. Far out on the short side the second ones lose (a z)^4 roundings.
"""

from functools import cache

import numpy as np

from thetahat.numerics import scipy_special as special
from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import Jet
from thetahat.numerics.special import tails
from thetahat.numerics.special.gamma import HALF_LOG_2PI
from thetahat.numerics.special.interpolation import interpolated
from thetahat.numerics.special.normal import log_ndtr

_FAR = 2.5  # of h a. From here the Laguerre rule has converged, and up to here the difference loses two digits
_LOG_2, _LOG_PI, _ROOT_HALF = float(np.log(2)), float(np.log(np.pi)), 0.5**0.5


def log_skew_normal_sf(a: Numbers, z: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """log P(Z > z), where Z has the density 2 phi(z) Phi(a z)."""
    return interpolated(_log_sf, (a,), z, wrt)


def _log_sf(a: Numbers, z: Numbers, wrt: tuple[int, ...]) -> Numbers:
    return tails.split(
        np.isfinite(z), _inside, lambda a, z, wrt: tails.limit(z < 0.0, ~np.isnan(z + a), wrt), a, z, wrt
    )


def _inside(a: Numbers, z: Numbers, wrt: tuple[int, ...]) -> Numbers:
    h, size = np.broadcast_arrays(abs(z), abs(a))
    (short,) = tails.split(h * size > _FAR, _log_far, _log_near, h, size)
    both = _LOG_2 + special.log_ndtr(-h)  # the two tails of the normal
    outer = np.where((z < 0.0) == (a < 0.0), both + np.log1p(-np.exp(short - both)), short)  # the tail away from 0
    inner = np.where(outer < -_LOG_2, np.log1p(-np.exp(outer)), np.log(special.erf(_ROOT_HALF * h) + np.exp(short)))
    value = np.where(z < 0.0, inner, outer)
    if not wrt:
        return value[None]
    skewing, mills, _ = log_ndtr(a * z, wrt=(0,))
    square = 1.0 + a * a
    by_a = np.exp(-0.5 * square * z * z - _LOG_PI - value) / square
    by_z = -np.exp(_LOG_2 - HALF_LOG_2PI - 0.5 * z * z + skewing - value)
    partials: tails.Partials = {
        (): value,
        (0,): by_a,
        (1,): by_z,
        (0, 0): -by_a * (a * z * z + 2.0 * a / square + by_a),
        (0, 1): -by_a * (square * z + by_z),
        (1, 1): by_z * (a * mills - z - by_z),
    }
    return tails.stack(partials, wrt)


def _log_far(h: Numbers, a: Numbers) -> Numbers:
    """log R, in s = h^2 (t^2 - a^2) / 2."""
    nodes, weights = _rules()[0]
    square = a * a + 2.0 * nodes / (h * h)
    total = weights @ (1.0 / ((1.0 + square) * np.sqrt(square)))
    return (np.log(total / (h * h)) - 0.5 * h * h * (1.0 + a * a) - _LOG_PI)[None]


def _log_near(h: Numbers, a: Numbers) -> Numbers:
    """log R. For a > 1 it comes from R(h, a) + R(a h, 1 / a) = 2 Phi(-h) Phi(-a h) (Owen 1956)."""
    nodes, weights = _rules()[1]
    steep = a > 1.0
    height, reach = np.where(steep, a * h, h), np.where(steep, 1.0 / a, a)
    square = (nodes * reach) ** 2
    # Both are times exp(height^2 / 2).
    twice_t = reach / np.pi * (weights @ (np.exp(-0.5 * height * height * square) / (1.0 + square)))
    tail = 0.5 * special.erfcx(_ROOT_HALF * height)
    scaled = np.where(steep, twice_t - tail * special.erf(_ROOT_HALF * h), tail - twice_t)
    return (np.log(scaled) - 0.5 * height * height)[None]


@cache
def _rules() -> list[tuple[Numbers, Numbers]]:
    """Gauss-Laguerre, and Gauss-Legendre on [0, 1], with their nodes as columns."""
    (far, far_weights), (near, near_weights) = special.roots_laguerre(32), special.roots_legendre(16)
    return [(far[:, None], far_weights), ((near[:, None] + 1) / 2, near_weights / 2)]
