"""The hypergeometric series behind the noncentral distributions, for positive arguments.

Their terms are positive and have one peak, so the derivatives of the logarithm are moments under the terms. Where the
peak is wide, every so many of the terms give the same sum, as the trapezoid rule does of a bell-shaped function.
"""

import numpy as np

from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import Jet, log_sum
from thetahat.numerics.scipy_special import gammaln
from thetahat.numerics.special.gamma import lgamma

_TERMS = 48
_WIDTHS = 10.0  # on each side of the peak, past which the terms add nothing
_FARTHEST_PEAK = 1e7  # beyond it, the logarithms of the terms have too few digits


def log_hyp0f1(b: Numbers, log_x: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """The sum over k of x^k / ((b)_k k!), where (b)_k = b (b + 1) ... (b + k - 1)."""
    x = np.exp(log_x)
    return _log_series([(-1, b)], log_x, 2 * x / (b + np.sqrt(b * b + 4 * x)), wrt)


def log_hyp1f1(a: Numbers, b: Numbers, log_x: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """The sum over k of (a)_k x^k / ((b)_k k!), for a >= b."""
    x = np.exp(log_x)
    return _log_series([(1, a), (-1, b)], log_x, (x - b + np.sqrt((x - b) ** 2 + 4 * a * x)) / 2, wrt)


def _log_series(rising: list[tuple[int, Numbers]], log_x: Numbers, peak: Numbers, wrt: tuple[int, ...]) -> Jet:
    """Of x^k / k! times each rising factorial to its power. The terms are no more spread out than a Poisson's."""
    peak = np.where(peak < _FARTHEST_PEAK, peak, np.nan)[..., None]
    width = np.sqrt(peak + 1)
    first = np.floor(np.maximum(peak - _WIDTHS * width, 0))
    stride = np.ceil((peak + (_WIDTHS + 2) * width - first) / _TERMS)
    # A peak that is cut off at 0 needs every term. Where all are, they share the terms that do not depend on x.
    count = int(stride.max(where=first == 0, initial=1))
    stride = np.where(first == 0, 1, stride)
    k = np.arange(count * _TERMS) if not (first > 0).any() else first + stride * np.arange(count * _TERMS)
    factors = [(power, np.asarray(value)[..., None]) for power, value in rising]
    logs = k * np.asarray(log_x)[..., None] - gammaln(k + 1)
    logs = logs + sum(power * (gammaln(value + k) - gammaln(value)) for power, value in factors)
    slopes, bends = {len(factors): k}, {}
    for i in set(wrt) - slopes.keys():
        power, value = factors[i]
        (_, slope, bend), (_, first_slope, first_bend) = lgamma(value + k, wrt=(0,)), lgamma(value, wrt=(0,))
        slopes[i], bends[i, i] = power * (slope - first_slope), power * (bend - first_bend)
    return log_sum(logs + np.log(stride), slopes, bends, wrt)
