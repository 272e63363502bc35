"""Roots of increasing functions, elementwise, with no hint of their scale."""

from collections.abc import Callable, Sequence

import numpy as np

from thetahat.numerics.batch import Mask, Numbers

LARGEST_WHOLE = 2.0**52  # whose neighbours and halves are still exact
_HUGE = np.finfo(float).max
_PROBES = (1e2, -1e-2, -1e2, 1e5, -1e-5, -1e5, 1e10, -1e-10, 1e30, -1e-30, 1e100, -1e-100)
_INTERPOLATIONS = 90  # after this many steps only splitting is left, which ends within as many again


def solve_increasing(
    f: Callable[..., Numbers],
    lower: Numbers | float,
    upper: Numbers | float,
    args: Sequence[Numbers] = (),
    *,
    integer: bool = False,
    guess: Numbers | float | None = None,
) -> Numbers:
    """Where the increasing `f(x, *args)` crosses zero between `lower` and `upper`, which may be infinite.

    With `integer`, the smallest integer from `lower` to `upper` inclusive at which `f >= 0`. If `f` keeps one sign,
    the answer is the end that the root lies beyond. `f` may be NaN far out on either side; a root hidden by NaN is NaN.
    `f` sees only the unfinished elements, as a vector, and scalar arguments stay scalars.
    """
    guess = np.nan if guess is None else guess
    shape = np.broadcast_shapes(*map(np.shape, (lower, upper, guess, *args)))  # np.broadcast takes at most 64
    lower, upper, guess = (np.broadcast_to(np.asarray(v, float), shape).ravel() for v in (lower, upper, guess))
    args = [np.broadcast_to(v, shape).ravel() if np.ndim(v) else v for v in args]
    grain = float(integer)
    if integer:
        lower, upper = np.ceil(lower) - 1, np.floor(upper)

    # The root is in (a, b], and c is the end that was dropped last. An end not yet evaluated has the value NaN.
    a: Numbers = np.maximum(lower, -_HUGE)
    b: Numbers = np.minimum(upper, _HUGE)
    guessed = (lower < guess) & (guess < upper)
    guess = np.where(guessed, guess, np.nan)
    middle = np.where(np.isfinite(upper - lower), a / 2 + b / 2, np.clip(0, a + 1 + abs(a / 8), b - 1 - abs(b / 8)))
    x: Numbers = np.where(guessed, guess, np.where(np.isinf(lower) & np.isinf(upper), 0, middle))
    c, fa, fb, fc = (np.full(a.shape, np.nan) for _ in range(4))
    roots, index = fa.copy(), np.arange(a.size)
    lost: Mask = ~(lower <= upper)

    for step in range(2 * _INTERPOLATIONS):
        least = np.maximum(np.nextafter(a, np.inf), a + grain)
        most = np.minimum(np.nextafter(b, -np.inf), b - grain)
        done = lost | (least >= b) | ((fb == 0) & (not integer))
        if done.any():
            at_lower, at_upper = (a <= lower) | (a == -_HUGE), (b >= upper) | (b == _HUGE)
            hidden = lost | ((fb != 0) & ((np.isnan(fa) & ~at_lower) | (np.isnan(fb) & ~at_upper)))
            root: Numbers = b if integer else np.where((-fa < fb) | (at_lower & (fb != 0)), a, b)
            roots[index[done]] = np.where(hidden, np.nan, np.where(abs(root) == _HUGE, root * 2, root))[done]
            index, x, a, b, c, fa, fb, fc, least, most, lower, upper, guess = (
                v[~done] for v in (index, x, a, b, c, fa, fb, fc, least, most, lower, upper, guess)
            )
            args = [v[~done] if np.ndim(v) else v for v in args]
        if not index.size:
            break
        x = np.fmin(np.fmax(np.rint(x) if integer else x, least), most)
        fx = f(x, *args)

        # A NaN lies beyond the root, as seen from the side that has a value.
        blank, no_a, no_b = np.isnan(fx), np.isnan(fa), np.isnan(fb)
        below, above = (fx < 0) | (blank & no_a & ~no_b), (fx >= 0) | (blank & no_b & ~no_a)
        c, fc = np.where(below, a, b), np.where(below, fa, fb)
        a, fa = np.where(below, x, a), np.where(below, fx, fa)
        b, fb = np.where(above, x, b), np.where(above, fx, fb)
        x = _propose(a, b, c, fa, fb, fc if step < _INTERPOLATIONS else np.nan, lower, upper, guess, grain)
        lost = ~(below | above)
        if step < len(_PROBES) and lost.any():  # no value yet: look for one at other scales
            probe: Numbers | float = _PROBES[step]
            probe = np.where(lower > -np.inf, lower + abs(probe), np.where(upper < np.inf, upper - abs(probe), probe))
            x, lost = np.where(lost, probe, x), lost & ~(no_a & no_b)
    return roots.reshape(shape)[()] + 0.0


def least_whole(
    holds: Callable[[np.ndarray, np.ndarray], np.ndarray], first: Numbers, last: Numbers, start: Numbers, at_start: Mask
) -> Numbers:
    """Each element's least whole number at which `holds(k, elements)`. It is taken to hold at `last`, perhaps infinite.

    For a test that is costly, and to be trusted only near the answer: it gallops from a start, then bisects.
    """
    no: Numbers = np.where(at_start, first - 1, start)
    yes: Numbers = np.where(at_start, start, last)
    stride = 1.0
    while len(elements := np.flatnonzero((yes - no > 1) & (no < LARGEST_WHOLE) & (yes > -LARGEST_WHOLE))):
        middle = np.floor(no / 2 + yes / 2)
        k = np.where(at_start, np.fmax(yes - stride, middle), np.fmin(no + stride, middle))[elements]
        found = holds(k, elements)
        no[elements], yes[elements] = np.where(found, no[elements], k), np.where(found, k, yes[elements])
        stride = min(stride * (2 if stride < 64 else 16), LARGEST_WHOLE)
    return np.where(yes > -LARGEST_WHOLE, yes, first)


def _propose(
    a: Numbers,
    b: Numbers,
    c: Numbers,
    fa: Numbers,
    fb: Numbers,
    fc: Numbers | float,
    lower: Numbers,
    upper: Numbers,
    guess: Numbers,
    grain: float,
) -> Numbers:
    """The next point: interpolated where that is safe, or else one that splits the bracket.

    A bracket that spans magnitudes is worked in the log of the distance from the nearest of `lower`, 0 and `upper`.
    """
    left, right = np.where(a >= 0, np.maximum(lower, 0), lower), np.where(b <= 0, np.minimum(upper, 0), upper)
    origin = np.where(a - left <= right - b, left, right)
    straddles, closest = (a < 0) & (b > 0), np.maximum(np.spacing(abs(origin)), grain / 2)
    # From here on, b is the end whose value is nearer zero: stepping from it keeps every digit.
    swap, outward = -fa < fb, np.where(origin <= a, 1, -1)
    a, b, fa, fb = np.where(swap, b, a), np.where(swap, a, b), np.where(swap, fb, fa), np.where(swap, fa, fb)
    x = b + _step(a - b, c - b, fa, fb, fc)
    x = np.where(np.isnan(x), np.where(straddles, 0, a / 2 + b / 2), x)
    da, db = np.maximum(abs(a - origin), closest), np.maximum(abs(b - origin), closest)
    ta, tb = np.log(da), np.log(db)
    wide = (abs(ta - tb) > 0.5) & ~straddles
    if not wide.any():
        return x

    # Splitting in asinh(log(distance)) gallops away from the guess, or from 1, to any magnitude in a few steps.
    centre = np.log(abs(guess - origin))
    centre, unit = np.where(np.isfinite(centre), centre, 0), np.where(np.isfinite(centre), 0.05, 0.5)
    sa, sb = np.arcsinh((ta - centre) / unit), np.arcsinh((tb - centre) / unit)
    nearest = np.clip(0, np.minimum(sa, sb), np.maximum(sa, sb))
    split = np.exp(centre + unit * np.sinh(np.clip((sa + sb) / 2, nearest - 1.5, nearest + 1.5)))
    distance = db * np.exp(_step(ta - tb, np.log(abs(c - origin)) - tb, fa, fb, fc))
    return np.where(wide, origin + outward * np.where(np.isnan(distance), split, distance), x)


def _step(a: Numbers, c: Numbers, fa: Numbers, fb: Numbers, fc: Numbers | float) -> Numbers:
    """The zero of the inverse quadratic through (a, fa), (0, fb) and (c, fc) if it is monotone between them, which is
    Chandrupatla's test, or else NaN."""
    # In units that put a at (1, 1), the quadratic is x = y + curvature * y * (y - 1).
    yc, y = (fc - fb) / (fa - fb), fb / (fb - fa)
    curvature = (c / a - yc) / (yc * (yc - 1))
    monotone = (abs(curvature) < 1) & (curvature * (2 * yc - 1) > -1) & np.isfinite(yc)
    return np.where(monotone, a * y * (1 + curvature * (y - 1)), np.nan)
