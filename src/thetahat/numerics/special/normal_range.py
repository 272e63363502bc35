"""The density of the studentized range: of k standard normal values, over an independent estimate of their spread.

It is a double integral of a bell-shaped function, which suits the trapezoid rule (Trefethen and Weideman 2014). The
derivatives of its logarithm are moments under the integrand. It has nine digits from 10 degrees of freedom up, six at
3, and four below 1.
"""

import numpy as np

from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import Jet, log_sum
from thetahat.numerics.scipy_special import ndtr
from thetahat.numerics.special.elementary import expm1mx

_FALL = 25.0  # in the logarithm of an integrand, past which it adds nothing
_MIDRANGES = np.linspace(0, 1, 14)
_HALF_RANGES = (1e-5, 40.0)  # below, a window's probability is in proportion to its width; above, it is 1
_STEPS_TO_PEAK = 4
_SLOWEST_FALL = 0.5  # of the left tail, under which the nodes do not reach far enough
# In widths of the peak. To the left the integrand may fall only exponentially, so the nodes spread out there.
_STEP = 0.6
_EVEN = np.arange(-10.5, 8.5, _STEP)
_SPREADING = np.exp(-(_EVEN + 5) / 2)
_NODES, _WEIGHTS = _EVEN - 2 * _SPREADING, _STEP * (1 + _SPREADING)


def log_range_integral(log_q: Numbers, k: Numbers, df: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """Over t, of exp(t - r^2 / 4 - df (e^2t - 1 - 2t) / 2) times the integral over the midrange, where r = q e^t."""
    log_q, k, df = (each[..., None] for each in np.broadcast_arrays(log_q, k, df))
    peak, width = _peak(log_q, k, np.where(df + k - 1 > _SLOWEST_FALL, df, np.nan))
    t = peak + width * _NODES
    inner, *partials = _over_midrange(log_q + t, k, bool(wrt))
    squares, (spread,) = np.exp(2 * (log_q + t)), expm1mx(2 * t)
    exponent = inner + t - squares / 4 - df / 2 * spread + np.log(width * _WEIGHTS)
    if not wrt:
        return log_sum(exponent)
    in_r, in_k, in_rr, in_rk, in_kk = partials
    bends = {(0, 0): in_rr - squares, (0, 1): in_rk, (1, 1): in_kk}
    return log_sum(exponent, [in_r - squares / 2, in_k, -spread / 2], bends, wrt)


def _peak(log_q: np.ndarray, k: np.ndarray, df: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where (df + q^2 / 2) e^2t equals df + 1 + the inner slope, by Newton's method; and the width there."""
    rate = np.logaddexp(np.log(df), 2 * log_q - np.log(2))
    t = (np.log(df + k / 2) - rate) / 2
    for _ in range(_STEPS_TO_PEAK):
        _, slope, _, bend, _, _ = _over_midrange(log_q + t, k, True)
        pull = df + 1 + slope
        t = t - (2 * t + rate - np.log(pull)) / (2 - bend / pull)
    return t, (2 * pull - bend) ** -0.5


def _over_midrange(log_r: np.ndarray, k: np.ndarray, derivatives: bool) -> Jet:
    """Of exp(-m^2) P^(k - 2), where P = Phi(m + r / 2) - Phi(m - r / 2) is the probability of the window."""
    log_r, power = log_r[..., None], k[..., None] - 2
    h = np.clip(np.exp(log_r) / 2, *_HALF_RANGES)
    least = 2 * h * _phi(h) / (1 - 2 * ndtr(-h))  # the curvature of -log P, which rises from this at m = 0 toward 1
    m = _MIDRANGES * np.sqrt(2 * _FALL / (2 + power * np.where(power > 0, least, 1)))
    window = ndtr(h - m) - ndtr(-h - m)
    log_window = np.log(window) + np.minimum(log_r - np.log(2 * _HALF_RANGES[0]), 0)
    exponent = power * log_window - m * m + np.log(m[..., 1:2]) + np.log(2) * (_MIDRANGES > 0)  # it is even
    if not derivatives:
        return log_sum(exponent)
    near, far = (h * _phi(h + side * m) / window for side in (-1, 1))
    slope = near + far  # of log P in log r
    bend = slope * (1 - slope) - h * ((h - m) * near + (h + m) * far)
    return log_sum(exponent, [power * slope, log_window], {(0, 0): power * bend, (0, 1): slope}, (0, 1))


def _phi(z: np.ndarray) -> np.ndarray:
    return np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
