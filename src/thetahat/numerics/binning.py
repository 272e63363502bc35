"""The sum of a smooth function over many values, from its values on a grid.

In each bin the function is replaced by the parabola through the bin's ends and middle. The sum then needs only each
bin's count and two moments, which make a weight for each node. This is quadratic binning (Hall and Wand 1996, "On the
accuracy of binned kernel density estimators"). The same on every other node has eight times the error, and so shows it.

Bins widen in proportion to their distance from a centre. The bits of a float, read as a whole number, are a logarithm
that is straight between the powers of 2, so finding a value's bin takes no call of `log`.
"""

import math
from typing import NamedTuple

import numpy as np

_FRACTION_BITS = 52  # of a float
# The bits within a bin. With more, there are under 128 bins to each doubling and the check seldom passes.
_NARROWEST, _WIDEST = 10, 45
_PROBE = 256  # values that show where the quartiles are
_SLICE = 1 << 16  # values that stay in the cache
_TALLY = 2 * _SLICE  # added to each square. It is more than they can add up to, so their pass gives the counts too


class Rule(NamedTuple):
    nodes: np.ndarray
    weights: np.ndarray  # of which some may be negative


class _Scale(NamedTuple):
    """Gives each value a whole number, its rank among the floats."""

    centre: float
    offset: float  # a power of 2 that is added to each distance, so that bins stop narrowing; 0 beside an end

    def ranks(self, x: np.ndarray) -> np.ndarray:
        distance = x - self.centre if self.centre else x
        if not self.offset:
            return distance.view(np.int64)
        ranks = (abs(distance) + self.offset).view(np.int64)
        ranks -= _bits(self.offset)
        return np.bitwise_xor(ranks, distance.view(np.int64) >> 63, out=ranks)  # which mirrors the negative ones

    def values(self, ranks: np.ndarray) -> np.ndarray:
        if not self.offset:
            return self.centre + ranks.view(float)
        return self.centre + np.copysign((abs(ranks) + _bits(self.offset)).view(float) - self.offset, ranks)


def binned(x: np.ndarray, weights: np.ndarray | None, low: float, most: int) -> tuple[Rule, Rule] | None:
    """A rule of at most so many bins and a coarser one to check it, or None if they will not do. The function may be
    singular at `low`, which no value is under."""
    extremes = x[[x.argmin(), x.argmax()]]
    scale = _Scale(low, 0.0) if -math.inf < low < extremes[0] else _about_median(x)
    least, greatest = scale.ranks(extremes).tolist()
    bits = ((greatest - least) // most).bit_length()  # that lie within a bin
    if not _NARROWEST <= bits <= _WIDEST:
        return None
    pair = 2 << bits
    first = least - least % pair
    moments = np.zeros((3, 2 * ((greatest - first) // pair + 1)))
    for start in range(0, len(x), _SLICE):
        rows = slice(start, start + _SLICE)
        _add_moments(moments, scale.ranks(x[rows]) - first, bits, None if weights is None else weights[rows])
    nodes = scale.values(first + pair // 4 * np.arange(2 * moments.shape[1] + 1))
    return _rule(nodes, moments), _rule(nodes[::2], _in_pairs(moments))


def _about_median(x: np.ndarray) -> _Scale:
    probe = np.sort(x[:: len(x) // _PROBE | 1])
    lower, median, upper = (probe.item(len(probe) * quarter // 4) for quarter in (1, 2, 3))
    return _Scale(median, 2.0 ** (math.frexp(upper - lower)[1] - 1))


def _add_moments(moments: np.ndarray, ranks: np.ndarray, bits: int, weights: np.ndarray | None) -> None:
    """Of each value's share of the way through its bin. The ranks are overwritten."""
    bins, size, base = ranks >> bits, moments.shape[1], 2.0 ** (_FRACTION_BITS - bits)
    ranks &= (1 << bits) - 1
    ranks |= _bits(base)  # the float that is the base plus the share, far sooner than by converting
    shares = np.subtract(ranks.view(float), base, out=ranks.view(float))
    if weights is not None:
        moments += [np.bincount(bins, each, size) for each in (weights, weights * shares, weights * shares**2)]
        return
    moments[1] += np.bincount(bins, shares, size)
    shares *= shares
    shares += _TALLY
    both = np.bincount(bins, shares, size)
    counts = np.floor(both * (1 / _TALLY))
    moments[0] += counts
    moments[2] += both - _TALLY * counts


def _in_pairs(moments: np.ndarray) -> np.ndarray:
    (count, first, _), pairs = moments[:, 1::2], moments[:, ::2] + moments[:, 1::2]
    return np.array([pairs[0], (pairs[1] + count) / 2, (pairs[2] + 2 * first + count) / 4])


def _rule(nodes: np.ndarray, moments: np.ndarray) -> Rule:
    """A node's weight is the sum of its Lagrange polynomial over the values."""
    count, first, second = moments
    weights = np.zeros(len(nodes))
    weights[:-1:2] = count - 3 * first + 2 * second
    weights[1::2] = 4 * (first - second)
    weights[2::2] += 2 * second - first
    used = np.flatnonzero(weights != 0)
    return Rule(nodes.take(used), weights.take(used))


def _bits(number: float) -> int:
    return int(np.float64(number).view(np.int64))
