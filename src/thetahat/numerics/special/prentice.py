"""The tail of the logarithm of a gamma, in Prentice's (1974) form, which passes through the normal.

With G a gamma of shape a = 1 / q^2, the variable is W = log(G / a) / q. Its density is that of the standard normal at
q = 0, and P(W <= w) at q is P(W > -w) at -q.
"""

from collections.abc import Sequence

import numpy as np

from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import Jet
from thetahat.numerics.special import tails
from thetahat.numerics.special.elementary import exprel, exprel2
from thetahat.numerics.special.gamma import HALF_LOG_2PI, stirling_inverse
from thetahat.numerics.special.incomplete_gamma import log_gamma_p, log_gamma_q
from thetahat.numerics.special.interpolation import interpolated

_NEAR_NORMAL = 0.15  # by way of the gamma's own shape, the second derivative in q loses 1 / q^5 roundings
_OVERFLOW = 700.0
_BEND = 2  # the second derivative of the log-density in q, whose mean is taken as if it were a score


def log_prentice_sf(q: Numbers, w: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """log P(W > w)."""
    return interpolated(_log_sf, (q,), w, wrt)


def _log_sf(q: Numbers, w: Numbers, wrt: tuple[int, ...]) -> Numbers:
    return tails.split(np.isfinite(w) & (q * w < _OVERFLOW), _inside, _edge, q, w, wrt)


def _edge(q: Numbers, w: Numbers, wrt: tuple[int, ...]) -> Numbers:
    return tails.limit(w < 0.0, np.isfinite(q) & ~np.isnan(w), wrt)


def _inside(q: Numbers, w: Numbers, wrt: tuple[int, ...]) -> Numbers:
    return tails.split(np.broadcast_to(abs(q) < _NEAR_NORMAL, w.shape), _quadrature, _from_gamma, q, w, wrt)


def _from_gamma(q: Numbers, w: Numbers, wrt: tuple[int, ...]) -> Numbers:
    def upper(a: Numbers, t: Numbers) -> Numbers:
        return np.array(log_gamma_q(a, t, wrt=wrt and (0, 1)))

    def lower(a: Numbers, t: Numbers) -> Numbers:
        return np.array(log_gamma_p(a, t, wrt=wrt and (0, 1)))

    a = 1.0 / (q * q)
    jet = tails.split(np.broadcast_to(q > 0.0, w.shape), upper, lower, a, q * w + np.log(a))
    if not wrt:
        return jet
    value, by_a, by_t, by_aa, by_at, by_tt = jet
    a_slope, t_slope = -2.0 * a / q, w - 2.0 / q
    of_by_a, of_by_t = by_aa * a_slope + by_at * t_slope, by_at * a_slope + by_tt * t_slope
    partials: tails.Partials = {
        (): value,
        (0,): by_a * a_slope + by_t * t_slope,
        (1,): by_t * q,
        (0, 0): of_by_a * a_slope + of_by_t * t_slope + by_a * (6.0 * a * a) + by_t * (2.0 * a),
        (0, 1): of_by_t * q + by_t,
        (1, 1): by_tt * (q * q),
    }
    return tails.stack(partials, wrt)


def _quadrature(q: Numbers, w: Numbers, wrt: tuple[int, ...]) -> Numbers:
    """The log-density is a constant less w^2 exprel2(q w). Its tail away from the mode is integrated as it stands."""
    in_q = (0,) if 0 in wrt else ()
    slope, *slope_in_q = (-(w**power) * part for power, part in enumerate(exprel(q * w, wrt=in_q), 1))
    curvature = np.exp(q * w)

    def along(step: Numbers, room: Sequence[Numbers]) -> tuple[Numbers, Numbers]:
        change, fall, _, *scores = room
        rest, *rest_in_q = exprel2(q * step, wrt=in_q if scores else ())
        square = curvature * step * step
        change[...] = slope * step - square * rest
        fall[...] = curvature * step + q * square * rest
        if scores:
            first, second = rest_in_q
            scores[0][...] = slope_in_q[0] * step - square * (w * rest + step * first)
            scores[1][...] = slope_in_q[1] * step - square * (w * w * rest + step * (2.0 * w * first + step * second))
        return change, fall

    tail = tails.log_outer_tail(slope, curvature, along, (*wrt, _BEND) if in_q else wrt, 1)
    rest, error = exprel2(q * w, wrt=in_q), stirling_inverse(q * q, wrt=in_q)
    tail[()] -= w * w * rest[0] + error[0] + HALF_LOG_2PI
    if in_q:
        tail[0,] -= w**3 * rest[1] + 2.0 * q * error[1]
        tail[0, 0] += tail[_BEND,] - w**4 * rest[2] - 2.0 * error[1] - 4.0 * q * q * error[2]
    return tails.complement(tails.stack(tail, wrt), wrt, ~np.signbit(slope))
