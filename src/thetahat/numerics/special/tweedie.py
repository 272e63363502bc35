"""The density and tails of a Poisson number of gammas of shape `a`, which is Tweedie's distribution.

Each is a series in that number, j, and is summed where its terms matter (Dunn and Smyth 2005, "Series evaluation of
Tweedie exponential dispersion model densities"). Where many terms do, they change so slowly with j that their sum
equals their integral, which a few nodes give.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import Jet
from thetahat.numerics.ranges import pool, take
from thetahat.numerics.special import tails
from thetahat.numerics.special.elementary import deviance, expm1mx
from thetahat.numerics.special.gamma import log_factorial_rest, stirling
from thetahat.numerics.special.incomplete_gamma import log_gamma_p, log_gamma_q
from thetahat.numerics.special.interpolation import interpolated

_DROP = 40.0  # terms are left out once their log has fallen by this much
_SMOOTH = 1.5  # a bell of this many steps to a standard deviation has a sum within 1e-19 of its integral
_CLEAR_OF_ZERO = 100.0  # of (1 + a) times the peak
_SPACING = 0.7
_NODES = _SPACING * np.arange(-20.0, 14.0)  # in standard deviations of log j, which has a long tail on the left
_MOST_TERMS = 4000
_CELLS = 100_000  # terms in one pass


def log_tweedie_series(a: Numbers, s: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """The log of the density's series with its large factors taken out, where its terms peak at j = m = e^s:
    the sum over j >= 1 of exp(-(1 + a) (j log(j / m) - j + m) - stirling(j) - stirling(a j))."""
    return interpolated(_log_series, (a,), s, wrt)


def _log_series(a: Numbers, s: Numbers, wrt: tuple[int, ...]) -> Numbers:
    m = np.exp(s)
    wide = (m > _SMOOTH**2 * (1.0 + a)) & (m * (1.0 + a) > _CLEAR_OF_ZERO)
    return tails.split(wide, _integral, _series, a, s, m, wrt)


def _series(a: Numbers, s: Numbers, m: Numbers, wrt: tuple[int, ...]) -> Numbers:
    def term(j: Numbers, a: Numbers, s: Numbers, m: Numbers) -> tails.Partials:
        (gap,), error = deviance(j, s), stirling(a * j, wrt=wrt and (0,))
        value = -(1.0 + a) * gap - stirling(j)[0] - error[0]
        if not wrt:
            return {(): value}
        by_a = {(0,): -gap - j * error[1], (0, 0): -j * j * error[2], (0, 1): j - m}
        return {(): value, (1,): (1.0 + a) * (j - m), (1, 1): -(1.0 + a) * m} | by_a

    first, last = _window(np.maximum(m, 1.0), _DROP / (1.0 + a))
    return _log_sum(term, np.maximum(first, 1.0), np.where(s > -np.inf, last, np.nan), 1.0, [a, s, m], wrt)


def _integral(a: Numbers, _: Numbers, m: Numbers, wrt: tuple[int, ...]) -> Numbers:
    """In log(j / m), so that the nodes move with the peak and the derivatives in s do not cancel."""

    def term(node: Numbers, a: Numbers, m: Numbers) -> tails.Partials:
        unit = ((1.0 + a) * m) ** -0.5
        shift = _NODES[node.astype(np.intp)] * unit
        j = m * np.exp(shift)
        gap, own, error = j * expm1mx(-shift)[0], stirling(j, wrt=wrt and (0,)), stirling(a * j, wrt=wrt and (0,))
        value = np.log(j * unit * _SPACING) - (1.0 + a) * gap - own[0] - error[0]
        if not wrt:
            return {(): value}
        by_a, by_s = -gap - j * error[1], -(1.0 + a) * gap - j * (own[1] + a * error[1])
        bend = -j * j * error[2]
        by_both = {(0, 1): by_a + a * bend, (1, 1): by_s - j * j * own[2] + a * a * bend}
        return {(): value, (0,): by_a, (1,): 1.0 + by_s, (0, 0): bend} | by_both

    return _log_sum(term, np.zeros_like(m), np.full_like(m, len(_NODES) - 1), 1.0, [a, m], wrt)


def log_tweedie_cdf(a: Numbers, r: Numbers, t: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """log P(X <= e^t), for e^r gammas on average, each of scale 1."""
    return interpolated(partial(_log_tail, False), (a, r), t, wrt)


def log_tweedie_sf(a: Numbers, r: Numbers, t: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """log P(X > e^t), likewise."""
    return interpolated(partial(_log_tail, True), (a, r), t, wrt)


def _log_tail(upper: bool, a: Numbers, r: Numbers, t: Numbers, wrt: tuple[int, ...]) -> Numbers:
    """The tail that leads away from the mean is summed, and the other is its complement. Where 0 has over half the
    probability, the upper tail is the smaller everywhere."""
    beyond = (t > r + np.log(a)) | ((np.exp(r) < np.log(2)) & (t > -np.inf))
    jet = tails.split(beyond, partial(_mixture, log_gamma_q), partial(_mixture, log_gamma_p), a, r, t, wrt)
    return tails.complement(jet, wrt, beyond != upper)


def _mixture(log_gamma: Callable[..., Jet], a: Numbers, r: Numbers, t: Numbers, wrt: tuple[int, ...]) -> Numbers:
    own = tuple(i // 2 for i in wrt if i != 1)

    def term(j: Numbers, a: Numbers, r: Numbers, t: Numbers) -> tails.Partials:
        poisson, gamma = deviance(j, r, wrt=(1,)), dict(zip(tails.names(own), log_gamma(a * j, t, wrt=own)))
        partials: tails.Partials = {(1,): -poisson[1], (1, 1): -poisson[2], (0, 1): 0.0 * j, (1, 2): 0.0 * j}
        partials |= {tuple(2 * i for i in name): part * j ** name.count(0) for name, part in gamma.items()}
        return partials | {(): gamma[()] - poisson[0] - log_factorial_rest(j)[0]}

    # The terms peak where the density's do. They fall at least as fast as a Poisson's, and at most as the density's.
    peak = np.exp((r + a * (t - np.log(a))) / (1.0 + a))
    first, last = _window(np.maximum(peak, 1.0), _DROP)
    stride = np.where(first > 0.0, np.maximum(np.floor(np.sqrt(peak / (1.0 + a)) / _SMOOTH), 1.0), 1.0)
    return _log_sum(term, np.maximum(first, 0.0), np.where(t == -np.inf, 0.0, last), stride, [a, r, t], wrt)


def _window(peak: Numbers, drop: Numbers | float) -> tuple[Numbers, Numbers]:
    """The whole numbers outside which j log(j / peak) - j + peak exceeds `drop`, by Bernstein's inequality."""
    spread = 2.0 * drop * peak
    return np.floor(peak - np.sqrt(spread)), np.ceil(peak + drop / 3 + np.sqrt(drop * drop / 9 + spread))


def _log_sum(
    term: Callable[..., tails.Partials],
    first: Numbers,
    last: Numbers,
    stride: Numbers | float,
    args: list[Numbers],
    wrt: tuple[int, ...],
) -> Numbers:
    """Of `exp(term(j, *args))` from the first j to the last, where each stands for a stride. NaN for too many."""
    stride, counts = stride + 0.0 * first, np.ceil((last - first) / stride) + 1
    jet = np.full((len(tails.names(wrt)), len(first)), np.nan)
    usable = np.flatnonzero((counts >= 1) & (counts <= _MOST_TERMS) & (first + stride > first))
    for rows in np.split(usable, np.flatnonzero(np.diff(counts[usable].cumsum() // _CELLS)) + 1) if len(usable) else ():
        sizes = counts[rows].astype(np.intp)
        row = rows.repeat(sizes)
        j = first[row] + stride[row] * (np.arange(len(row)) - (sizes.cumsum() - sizes).repeat(sizes))
        jet[:, rows] = pool(tails.stack(term(j, *take(args, row)), wrt), sizes)
    jet[0] += np.log(stride)
    return jet
