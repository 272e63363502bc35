"""The log of the regularized incomplete beta function, by the methods of `tails`, and Student's tail from it."""

from collections.abc import Sequence

import numpy as np

from thetahat.numerics.batch import Numbers, scalar
from thetahat.numerics.jets import Jet
from thetahat.numerics.special import tails
from thetahat.numerics.special.gamma import HALF_LOG_2PI, lgamma, lgamma1p, lgamma_rise, stirling
from thetahat.numerics.special.interpolation import FEWEST, interpolated

_LOG_2 = float(np.log(2))
_HALF = scalar(0.5)


def log_beta_p(a: Numbers, b: Numbers, t: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """log I_x(a, b) at t = logit x. The upper tail is `log_beta_p(b, a, -t)`.

    Whatever t is, a = 0 gives 0 and b = 0 gives -inf, as the ends of a binomial need.
    """
    return interpolated(_log_lower, (a, b), t, wrt)


def _log_lower(a: Numbers, b: Numbers, t: Numbers, wrt: tuple[int, ...]) -> Numbers:
    positive = a + b < 1e300 * np.minimum(a, b)  # and finite, with a ratio that does not overflow
    return tails.split(np.isfinite(t) & positive, _inside, _edge, a, b, t, wrt)


def _edge(a: Numbers, b: Numbers, t: Numbers, wrt: tuple[int, ...]) -> Numbers:
    valid = (a >= 0.0) & (b >= 0.0) & (a + b > 0.0) & (a + b < np.inf) & ~np.isnan(t)
    at_end = (a == 0.0) | (b == 0.0) | np.isinf(t)
    return tails.limit((a == 0.0) | ((b > 0.0) & (t > 0.0)), valid & at_end, wrt)


def _inside(a: Numbers, b: Numbers, t: Numbers, wrt: tuple[int, ...]) -> Numbers:
    """Both methods want x <= 1/2, so rows with t > 0 are seen in a mirror, as (left, right, -t) = (b, a, -t)."""
    mirrored, odds = t > 0.0, np.exp(-abs(t))
    x = odds / (1.0 + odds)
    left, right = np.where(mirrored, b, a), np.where(mirrored, a, b)
    slope = left * (1.0 - x) - right * x
    near = right * x < tails.SERIES_LIMIT
    jet = tails.split(
        near,
        lambda a, b, t, x, *_: tails.split(t > 0.0, _mirrored_series, _series, a, b, t, x, wrt),
        _quadrature,
        *(a, b, t, x, left, right, slope, wrt),
    )
    tail, total = dict(zip(tails.names(wrt), jet)), a + b  # views: adding to them adds to the jet
    # Both leave out the shape partials of their front factor: x^a (1 - x)^b / B(a, b), or the series' x^a / (a B).
    for i, shape, other, logit in ((0, a, b, t), (1, b, a, -t)):
        if i in wrt:
            _, digamma, trigamma = lgamma_rise(shape + 1.0, other)
            divided, gap = near & (mirrored == i), other / total / shape
            log_power = (np.minimum(logit, 0.0) + np.log1p(-x)) * (divided | ~near)
            tail[i,] += log_power + (digamma + np.where(divided, -1.0 / total, gap))
            tail[i, i] += trigamma + np.where(divided, total**-2.0, -gap * (1.0 / shape + 1.0 / total))
    if 0 in wrt and 1 in wrt:
        tail[0, 1] += lgamma(total, wrt=(0,))[2]
    if 2 in wrt:
        for name in tail:
            if name.count(2) == 1:
                np.negative(tail[name], out=tail[name], where=mirrored)
    return tails.complement(jet, wrt, (near | (slope >= 0.0)) == mirrored)


def _mirrored_series(a: Numbers, b: Numbers, t: Numbers, x: Numbers, wrt: tuple[int, ...]) -> Numbers:
    return _series(b, a, -t, x, tuple((1, 0, 2)[i] for i in wrt))


def _series(a: Numbers, b: Numbers, t: Numbers, x: Numbers, wrt: tuple[int, ...]) -> Numbers:
    """The lower tail: x^a / (a B(a, b)) times the series."""
    log_x, scale = t + np.log1p(-x), b + 1.0
    count = int(max(26.0, -39.0 / log_x.max()))
    tail = tails.log_series(a, _binomials(b, scale, count, 1 in wrt), log_x + np.log(scale), wrt, 2)
    tail[()] += a * log_x + (lgamma_rise(b, a, derivatives=False)[0] - lgamma1p(a)[0])
    if 2 in wrt:  # from log x to t
        rest = 1.0 - x
        tail[2,] = (tail[2,] + a) * rest
        tail[2, 2] = tail[2, 2] * rest * rest - tail[2,] * x
        if 0 in wrt:
            tail[0, 2] = (tail[0, 2] + 1.0) * rest
        if 1 in wrt:
            tail[1, 2] *= rest
    return tails.stack(tail, wrt)


def _binomials(b: Numbers, scale: Numbers, count: int, derivatives: bool) -> list[Numbers]:
    """The coefficients of (1 - x)^(b - 1) in powers of `scale` x, and their derivatives in b."""
    orders = tails.ORDERS[:count]
    factors = (b - orders) + 1e-100  # at a whole b the zero factor must cancel against its own reciprocal
    coefficients = (factors / (orders * -scale)).cumprod(0)
    if not derivatives:
        return [coefficients]
    inverses = 1.0 / factors
    singles = inverses.cumsum(0)
    inverses[0] = 0.0
    inverses[1:] *= singles[:-1]
    return [coefficients, coefficients * singles, 2.0 * coefficients * inverses.cumsum(0)]


def _quadrature(
    a: Numbers, b: Numbers, t: Numbers, x: Numbers, left: Numbers, right: Numbers, slope: Numbers, wrt: tuple[int, ...]
) -> Numbers:
    """The tail away from the mode."""
    total = a + b
    curvature = total * x * (1.0 - x)

    def along(step: Numbers, room: Sequence[Numbers]) -> tuple[Numbers, Numbers]:
        change, fall, spare, *scores = room
        np.expm1(step, out=fall)
        np.multiply(fall, x, out=spare)
        np.add(spare, 1.0, out=change)
        fall /= change
        fall *= curvature
        log = np.log1p(spare, out=spare)
        for i, score in zip(wrt, scores):
            np.multiply(step, 1.0 * ((t > 0.0) == i), out=score)
            score -= log
        log *= total
        np.multiply(left, step, out=change)
        change -= log
        return change, fall

    tail = tails.log_outer_tail(slope, curvature, along, wrt, 2)
    # The log-density, measured from the mode so that huge shapes do not cancel.
    log_ratio = np.where(slope < 0.5 * left, np.log1p(-slope / left), np.log(total * x / left))
    peak = 0.5 * np.log(a / total * b) - HALF_LOG_2PI + stirling(total)[0] - stirling(a)[0] - stirling(b)[0]
    tail[()] += left * log_ratio + right * np.log1p(slope / right) + peak
    return tails.stack(tail, wrt)


def log_t_sf(z: Numbers, df: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """The log of the upper tail of Student's t."""
    if z.size < FEWEST:
        return tails.by_blocks(_log_t_sf, (df,), z, wrt)
    # A table's panels must widen along the tails.
    return interpolated(lambda df, s, wrt: _log_t_sf(df, np.sinh(s), wrt), (df,), np.arcsinh(z), wrt)


def _log_t_sf(df: Numbers, z: Numbers, wrt: tuple[int, ...]) -> Numbers:
    """Half of I_x(df / 2, 1 / 2) at logit x = log(df / z^2), or its complement."""
    df = np.where(df > 0.0, df, np.nan)[()]
    size = np.maximum(abs(z), 1e-30)  # the logit is singular at zero, though the tail is smooth
    inner = (0, 2) if 1 in wrt else (2,) if wrt else ()
    beta = dict(zip(tails.names(inner), _log_lower(0.5 * df, _HALF, np.log(df) - 2.0 * np.log(size), inner)))
    tail: tails.Partials = {(): beta[()] - _LOG_2}
    if 0 in wrt:
        rate: Numbers = np.where(z < 0.0, 2.0, -2.0) / size
        tail[0,] = beta[2,] * rate
        tail[0, 0] = (beta[2, 2] + 0.5 * beta[2,]) * rate * rate
    if 1 in wrt:
        tail[1,] = 0.5 * beta[0,] + beta[2,] / df
        tail[1, 1] = 0.25 * beta[0, 0] + (beta[0, 2] + (beta[2, 2] - beta[2,]) / df) / df
    if len(wrt) == 2:
        tail[0, 1] = (0.5 * beta[0, 2] + beta[2, 2] / df) * rate
    jet = tails.complement(tails.stack(tail, wrt), wrt, z < 0.0)
    if 0 in wrt:  # the chain rule cancels near zero, and the density's own slope does so far to the right
        line = 1 + len(wrt)
        jet[line] = np.where(z < 1.0, -jet[1] * ((df + 1.0) / (df / z + z) + jet[1]), jet[line])
    return jet
