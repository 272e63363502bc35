"""The hypergeometric series behind the noncentral distributions, for positive arguments.

Their terms are positive and have one peak, so the derivatives of the logarithm are moments under the terms. Where the
peak is wide, every so many of the terms give the same sum, as the trapezoid rule does of a bell-shaped function.
"""

from collections.abc import Sequence

import numpy as np

from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import Jet, log_sum
from thetahat.numerics.scipy_special import gammaln
from thetahat.numerics.special.gamma import lgamma
from thetahat.numerics.special.pieces import in_blocks

_TERMS = 48
_WIDTHS = 10.0  # on each side of the peak, past which the terms add nothing
_SPARE = 6  # terms, for the longer tail of a peak near 0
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
    """Of x^k / k! times each rising factorial to its power."""
    powers, values = zip(*rising)
    peak = np.where(peak < _FARTHEST_PEAK, peak, np.nan)
    return in_blocks(lambda *args: _sum(powers, args[:-3], *args[-3:]), peak, (*values, log_x, peak), wrt)


def _sum(
    powers: Sequence[int], values: Sequence[np.ndarray], log_x: np.ndarray, peak: np.ndarray, wrt: tuple[int, ...]
) -> Jet:
    """The terms are no more spread out than a Poisson's."""
    width = np.sqrt(peak + 1)
    first, last = np.floor(np.maximum(peak - _WIDTHS * width, 0)), peak + (_WIDTHS + 2) * width + _SPARE
    # A peak that is cut off at 0 needs every term. Where all are, each rising factorial follows from the one before.
    all_cut = not (first > 0).any()
    k = np.arange(last.max(where=first == 0, initial=1 if all_cut else _TERMS))
    stride = np.where(first == 0, 1, np.ceil((last - first) / _TERMS))
    k = k if all_cut else first + stride * k
    logs = k * log_x - gammaln(k + 1) + np.log(stride)
    slopes, bends = {len(powers): k}, {}
    for i, (power, value) in enumerate(zip(powers, values)):
        log, *partials = (_by_products if all_cut else _by_gammas)(value, k, (0,) * (i in wrt))
        logs = logs + power * log
        if partials:
            slopes[i], bends[i, i] = power * partials[0], power * partials[1]
    return log_sum(logs, slopes, bends, wrt)


def _by_products(value: np.ndarray, k: np.ndarray, wrt: tuple[int, ...]) -> Jet:
    """The logarithm of the rising factorial, for k = 0, 1, 2, ..."""
    factors = np.where(k > 0, value + (k - 1), 1.0)
    inverses = [(k > 0) / factors, (k > 0) / -(factors**2)] if wrt else []
    return tuple(each.cumsum(-1) for each in (np.log(factors), *inverses))


def _by_gammas(value: np.ndarray, k: np.ndarray, wrt: tuple[int, ...]) -> Jet:
    return tuple(last - first for last, first in zip(lgamma(value + k, wrt=wrt), lgamma(value, wrt=wrt)))
