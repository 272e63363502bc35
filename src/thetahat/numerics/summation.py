"""The log of the sum of `exp(f)` over a range of integers, with derivatives, however long the range.

A long range is its terms near each end, the integral between them, and the Euler-Maclaurin corrections at the two
joints, written as weights on the terms around them.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from thetahat.numerics.batch import Numbers
from thetahat.numerics.integrate import integrate, unless_inaccurate
from thetahat.numerics.jets import Jet, JetFunction
from thetahat.numerics.ranges import add, evaluate, nothing, over_ranges, pool, take
from thetahat.numerics.scipy_special import binom, comb

_SHORT = 1024  # terms that are quicker to add than to integrate
_JOINT, _STENCIL = 48, 12  # terms before a joint, and on each side of it in the correction
_GRAIN = 8.0  # an integral that needs panels narrower than this may differ from the sum
_TERMS = 1 << 15  # in one pass


def log_sum(f: JetFunction, first: Numbers, last: Numbers, args: Sequence[Numbers], wrt: tuple[int, ...] = ()) -> Jet:
    """The jet of `log(sum of exp(f(k, *args)))` for k from `first` to `last`, in the `args` numbered by `wrt`.

    `f` must accept real k and be smooth in it, but for a few narrow peaks or kinks. The ends may be infinite. An empty
    range is -inf with zero partials; a divergent sum is +inf or NaN.
    """
    return over_ranges(
        lambda start, stop, rest: _sum(f, start, stop, rest, wrt),
        np.ceil(first),
        np.floor(last) + 1,
        args,
        wrt,
        lambda lengths: lengths.sum() > 2 * _SHORT,
    )


def _sum(
    f: JetFunction, start: Numbers, stop: Numbers, args: list[Numbers], wrt: tuple[int, ...], cuts: int = 4
) -> Numbers:
    """The stack for vectors of ranges `start <= k < stop`."""
    lengths = stop - start
    short = lengths <= _SHORT
    work = np.where(short, lengths, 4 * _JOINT)
    if work.sum() > _TERMS:
        half = np.arange(len(start)) < len(start) // 2
    elif short.all():
        sizes = lengths.astype(int)
        row = np.arange(len(start)).repeat(sizes)
        k = start[row] + (np.arange(len(row)) - (sizes.cumsum() - sizes)[row])
        return pool(evaluate(f, k, take(args, row), wrt), sizes)
    elif not short.any():
        return _long(f, start, stop, args, wrt, cuts)
    else:
        half = short
    stack = nothing(wrt, len(start))
    for rows in (half, ~half):
        stack[:, rows] = _sum(f, start[rows], stop[rows], take(args, rows), wrt, cuts)
    return stack


def _long(
    f: JetFunction, start: Numbers, stop: Numbers, args: list[Numbers], wrt: tuple[int, ...], cuts: int
) -> Numbers:
    lower, upper = start + (_JOINT - 0.5), stop - (_JOINT + 0.5)
    far = _horizon(f, lower, args) if np.isinf(stop).any() else None
    stack, log_error, rough = integrate(f, lower, upper, args, wrt, _GRAIN, far)
    weights, last_correction = _weights()
    for end, direction in ((start, 1), (stop - 1, -1)):
        rows = np.isfinite(end).nonzero()[0]
        if not rows.size:
            continue
        k = end[rows, None] + direction * np.arange(len(weights))
        terms = evaluate(f, k, take(args, rows[:, None]), wrt)
        parts = np.concatenate([terms, stack[:, rows, None]], axis=2).reshape(len(stack), -1)
        stack[:, rows] = pool(parts, np.full(len(rows), len(weights) + 1), np.tile(np.append(weights, 1), len(rows)))
        unsettled = abs(np.exp(terms[0] - stack[0, rows, None]) @ last_correction) > 1e-13
        rough[rows[unsettled]] = k[unsettled, _JOINT]
    stack = unless_inaccurate(stack, log_error)

    # Cutting a range at a narrow peak or a kink puts it among the terms that are added one by one.
    rows = np.isfinite(rough).nonzero()[0]
    if cuts and rows.size:
        cut = np.rint(rough[rows])
        ends = np.concatenate([start[rows], cut]), np.concatenate([cut, stop[rows]])
        halves = _sum(f, *ends, take(args, np.tile(rows, 2)), wrt, cuts - 1)
        stack[:, rows] = add(halves[:, : len(rows)], halves[:, len(rows) :])
    return stack


@cache
def _weights() -> tuple[Numbers, Numbers]:
    """The weights of the first terms when the integral takes over at `_JOINT - 1/2`, and the last correction in them.

    With d the central difference, the sum exceeds the integral by `(1 / (2 asinh(d / 2)) - 1 / d) exp(f)` at the joint.
    """
    n = np.arange(_STENCIL + 1)
    series, inverse = binom(-0.5, n) / (2 * n + 1) / 4.0**n, [1.0]  # 2 asinh(d / 2) / d, in powers of d^2
    weights = (np.arange(_JOINT + _STENCIL) < _JOINT).astype(float)
    for m in range(1, _STENCIL + 1):
        inverse.append(-series[m:0:-1] @ inverse)
        j = np.arange(len(weights)) - (_JOINT - m)
        correction = -inverse[m] * (-1.0) ** j * comb(2 * m - 1, j)
        weights += correction
    return weights, correction


def _horizon(f: JetFunction, lower: Numbers, args: list[Numbers]) -> Numbers:
    """How far past `lower` to trust `f`. A power law typed as a difference of log-gammas drowns in their rounding
    errors, so it is continued from where those begin to show."""
    distance = 4.0 ** np.arange(8, 30)[:, None]
    k = np.where(np.isfinite(lower), lower, 0) + distance
    values = evaluate(f, k * (1 + 1.23e-5 * np.arange(5))[:, None, None], args)[0]
    noisy = abs(np.diff(values, 3, axis=0)).max(axis=0) > 1e-6
    power = np.diff(values[0], axis=0) / np.diff(np.log(k), axis=0)
    settled = (abs(np.diff(power, axis=0)) < 1e-2) & (power[1:] < -1)
    found = noisy[2:] & settled & (distance[2:] > 100 * abs(lower)) & np.isfinite(lower)
    return np.where(found.any(axis=0), distance[2:, 0][found.argmax(axis=0)], 1e299)
