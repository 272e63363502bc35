"""Derivatives by finite differences, for log-likelihoods that come without any.

Every derivative comes from seven points on a line, along a coordinate or the diagonal of two: Richardson extrapolation
to the sixth order. Each line's step is sought until the sixth difference is just above the rounding error. Steps are
powers of two, so that the points are exact, and beside a constraint they all lie on its good side.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import Jet, JetFunction

_EPS = np.finfo(float).eps
_STEP = 2.0**-7  # the first try, as a part of a coordinate's size
_REACH = 2.0**16  # the longest step, as a multiple of the largest coordinate or of 1
_ROUNDS, _ELEMENTS = 30, 4096
_pairs = cache(np.triu_indices)

_CENTRAL, _FORWARD = np.array([-3, -2, -1, 1, 2, 3]), np.arange(1, 7)
# From the changes at those six points to the derivatives of orders 1 to 6 at zero, in units of the step.
_FROM_CENTRAL, _FROM_FORWARD = (
    np.linalg.inv(t[:, None] ** _FORWARD / _FORWARD.cumprod()) for t in (_CENTRAL, _FORWARD)
)


@dataclass
class Stencil:
    """What one call of `gradient_and_hessian` leaves for the next: good steps, and the size of the rounding noise."""

    steps: Numbers | None = None
    noise: float = 0.0


def differentiate(g: Callable[..., Numbers]) -> JetFunction:
    """The jet function of the elementwise `g(*args)`, which is called a few times on many points at once."""

    def jet(*args: Numbers, wrt: tuple[int, ...] = ()) -> Jet:
        value = g(*args)
        if not wrt:
            return (value,)
        table = np.array(np.broadcast_arrays(value, *args), float)
        shape, table = table.shape[1:], table.reshape(len(table), -1)
        partials = np.full((len(wrt) * (len(wrt) + 3) // 2, table.shape[1]), np.nan)
        finite = np.isfinite(table[0]).nonzero()[0]
        for start in range(0, len(finite), _ELEMENTS):
            rows = finite[start : start + _ELEMENTS]
            point = table[1:, rows]
            steps = _STEP * np.where(point == 0, 1, abs(point))[list(wrt)]
            partials[:, rows] = _partials(lambda x: g(*x), point, table[0, rows], np.array(wrt), steps, 0)[0]
        return value, *partials.reshape(len(partials), *shape)

    return jet


def gradient_and_hessian(
    each: Callable[[Numbers], Numbers], u: Numbers, stencil: Stencil | None = None
) -> tuple[float, Numbers, Numbers]:
    """The value, gradient and Hessian at the vector `u`, from `3 k (k + 1) + 9` values given good steps.

    `each` gives the value at each column of an array, which may be -inf or NaN past a constraint. A `stencil` is read
    and updated. Derivatives that cannot be had are NaN.
    """
    u, value = np.array(u, float), float(each(np.array(u, float)[:, None])[0])
    count, hessian = len(u), np.full((len(u), len(u)), np.nan)
    if not (count and np.isfinite(value)):
        return value, np.full(count, np.nan), hessian

    stencil, point = stencil or Stencil(), u[:, None]
    steps = (_STEP * np.maximum(abs(u), 1) if stencil.steps is None else stencil.steps)[:, None]
    for _ in range(2):  # once more if the noise turns out far from what was allowed for
        noise = stencil.noise
        partials, steps = _partials(each, point, np.array([value]), np.arange(count), abs(steps), noise)
        # Over so short a line, the higher differences are nothing but noise. An odd step stirs the rounding.
        values = np.append(value, each(point + ((point + steps / 997) - point) * np.arange(1, 9)))
        stencil.noise = float(np.fmax(np.sqrt(np.mean(np.diff(values, 4) ** 2) / 70), _EPS / 4 * abs(value)))
        harmless = 100 * _EPS * (1 + abs(value))
        if 0.03 < max(stencil.noise, harmless) / max(noise, harmless) < 10:
            break
    stencil.steps = steps[:, 0]
    hessian[_pairs(count)] = hessian.T[_pairs(count)] = partials[count:, 0]
    return value, partials[:count, 0], hessian


def _partials(
    g: Callable[[Numbers], Numbers], point: Numbers, value: Numbers, wrt: Numbers, steps: Numbers, noise: float
) -> tuple[Numbers, Numbers]:
    """The first and then the second partials at each column of `point`, and the steps that gave them."""
    count, size = steps.shape
    axes = np.eye(len(point))[:, wrt]
    column = np.arange(size)

    def search(directions: Numbers, at: Numbers, noise: Numbers | float, longest: Numbers | float) -> Numbers:
        return _search(g, point[:, at], value[at], directions, noise, longest)

    steps = 2.0 ** np.rint(np.log2(np.maximum(steps, 4 * np.spacing(abs(point[wrt])))))
    usual = 2.0 ** np.rint(np.log2(_STEP * np.maximum(abs(point[wrt]), 1)))
    farthest = np.maximum(steps, _REACH * abs(point).max(axis=0, initial=1, where=np.isfinite(point)))
    along = (axes[:, :, None] * steps).reshape(len(point), -1)
    found = search(along, np.tile(column, count), noise, np.ceil(np.log2(farthest / steps)).ravel())
    slope, curvature, stretch, noises = found.reshape(4, count, size)
    flat = np.maximum(abs(slope), abs(curvature)) < 1e-8 * (1 + abs(value))  # such a line says nothing of its scale
    steps = steps * stretch
    slope, curvature = slope / steps, curvature / steps / steps
    steps = np.where(flat, np.copysign(np.minimum(abs(steps), usual), steps), steps)

    # A diagonal curves by both coordinates' curvatures and by twice their mixed partial.
    i, j = _pairs(count)
    second = curvature[i]
    pair, at = np.broadcast_to((i < j)[:, None], second.shape).nonzero()
    for lengths in (steps, np.copysign(np.minimum(abs(steps), usual), steps)):
        if not pair.size:
            break
        p, q = i[pair], j[pair]
        a, b = lengths[p, at] / 2, lengths[q, at] / 2
        _, both, stretch, _ = search(axes[:, p] * a + axes[:, q] * b, at, np.fmax.reduce(noises)[at], 0)
        a, b = a * stretch, b * stretch
        second[pair, at] = (both - curvature[p, at] * a * a - curvature[q, at] * b * b) / (2 * a) / b
        # A coordinate with no effect of its own has taken a step too long for its joint effect.
        again = ~(abs(stretch) > 0.2) & ((abs(steps) > usual)[p, at] | (abs(steps) > usual)[q, at])
        pair, at = pair[again], at[again]
    return np.concatenate([slope, second]), steps


def _search(
    g: Callable[[Numbers], Numbers],
    point: Numbers,
    value: Numbers,
    direction: Numbers,
    noise: Numbers | float,
    longest: Numbers | float,
) -> Numbers:
    """For each line (column): the first and second derivatives in units of a good step, that step as a multiple of
    `direction`, at most `2^longest`, and the noise that was met."""
    count = len(value)
    found = np.full((4, count), np.nan)
    found[2] = 1
    # Steps are held as exponents of two: `short` is the longest known to be smooth, `long` the shortest that is not.
    shortest = np.log2(np.fmax.reduce(np.spacing(abs(point)) / np.where(direction, abs(direction), np.nan)))
    power, short, long = np.zeros(count), shortest - 1, np.zeros(count) + longest + 1
    side, noise, before = np.zeros(count), np.zeros(count) + noise, np.full(count, np.inf)
    quiet = before.copy()  # the roughness at `short`, as `before` is that of a much longer step just tried
    line, ceiling, size = np.arange(count), long.copy(), 1 + abs(value)
    for _ in range(_ROUNDS):
        if not line.size:
            break
        stretch = np.where(side < 0, -1, 1) * 2.0**power
        t = np.where(side, _FORWARD[:, None], _CENTRAL[:, None]) * stretch
        points = point[:, None, line] + direction[:, None, line] * t
        change = g(points.reshape(len(point), -1)).reshape(6, -1) - value[line]
        d = np.where(side, _FROM_FORWARD @ change, _FROM_CENTRAL @ change)
        d1, d2, d3, d4, d5, d6 = abs(d)

        # Roughness is noise if it stays the same at a much shorter step, or if it is slight and the differences do not
        # fall with their order; and noise, unlike a steep tail, is on both sides. Only longer steps help against it.
        halves = abs(change).reshape(2, 3, -1).max(axis=1)
        even = halves.max(axis=0) <= 30 * halves.min(axis=0)
        rough, highest = np.maximum(d6, np.minimum(d5, d5**1.2)), np.maximum(d5, d6)
        rounding, jitter = 1e5 * _EPS * size[line], even & (np.maximum(d3, d4) < 5 * highest)
        jitter &= (d[3] * d[5] <= 0) | (side != 0) | (d4 < highest / 10)  # central differences of noise alternate
        slight = highest < np.maximum(1e-3 * d2, np.where(before < np.inf, 100, 8) * rounding)
        noisy = (jitter & slight) | (even & (rough > before / 2))
        noisy &= (highest > np.maximum(60 * noise, rounding / 100)) & (highest < 1e-3 + 1e-7 * size[line])
        noisy &= highest < 300 * quiet  # nor can it be much worse than at a shorter step
        noise = np.where(noisy, highest / 30, noise)
        allowed = np.maximum(rounding, 3e3 * noise)

        # By how many doublings the step is too long, for the roughness or for the change in the function.
        overshoot = np.log2(np.maximum(d1, 10 * np.sqrt(d2)) / size[line] / 2)
        excess = np.maximum(np.log2(rough / allowed) / 6, overshoot)
        smooth = excess < 0.5
        at_limit = (overshoot > -1) | ((excess > -1) & ~jitter & (100 * highest < np.maximum(d2, d3)))
        good = smooth & ((d2 > 1e5 * allowed) | at_limit)
        keep = smooth | ((short < shortest[line]) & (rough < d2 / 100))
        found[:, line[keep]] = np.array([d[0], d[1], stretch, noise])[:, keep]

        left, right = ~np.isfinite(halves)
        turn = (side == 0) & (left != right)
        side = np.where(turn, np.where(left, 1, -1), side)
        short, quiet = np.where(smooth, power, short), np.where(smooth & (highest > 0), highest, quiet)
        long = np.where(noisy, ceiling[line], np.where(smooth | turn, long, power))
        up = np.where(jitter, np.minimum(np.log2(2e5 * allowed / d2) / 2, -overshoot), -excess)
        move = np.where(smooth, np.clip(up, 1, 16), np.fmax(np.minimum(-excess, -2), -10))
        aim = np.where(turn, power, np.rint(power + move))
        aim = np.where((short < aim) & (aim < long), aim, np.floor((short + long) / 2))
        before, power = np.where(aim < power - 1, rough, np.inf), aim
        going = ~good & (long - short > 1.5)
        line, power, short, long, side, noise, before, quiet = (
            v[going] for v in (line, power, short, long, side, noise, before, quiet)
        )
    return found
