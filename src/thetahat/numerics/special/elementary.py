"""Combinations of exp and log that cancel or overflow when written plainly."""

from math import factorial

import numpy as np

from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import Jet
from thetahat.numerics.special.pieces import either, horner, power_series, undefined

_EXPM1MX = [1 / factorial(n) for n in range(9, 1, -1)]
_log1prel_series = power_series([(-1) ** n / (n + 1) for n in range(7)])
_exprel_series = power_series([1 / factorial(n + 1) for n in range(9)])
_log1prel2_series = power_series([(-1) ** n / (n + 2) for n in range(15)])
_exprel2_series = power_series([1 / factorial(n + 2) for n in range(11)])
_log_exprel_series = power_series([0, -1 / 2, 1 / 24, 0, -1 / 2880, 0, 1 / 181440])  # log((1 - e^-x) / x)
_LONG = 1000  # values


def log1p(u: Numbers) -> Numbers:
    """Without AVX-512, NumPy's takes twice as long as its `log`. This one takes off what rounding added to 1 + u
    (Goldberg 1991, "What every computer scientist should know about floating-point arithmetic", theorem 4)."""
    if type(u) is not np.ndarray or u.size < _LONG:
        return np.log1p(u)
    total = 1.0 + u
    rounding = total - 1.0
    rounding -= u
    rounding /= total
    np.log(total, out=total)
    total -= np.fmin(rounding, 1.0, out=rounding)  # which is NaN where the logarithm is infinite
    return total


def expm1mx(t: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """e^t - 1 - t."""
    slope = np.expm1(t)
    value = either(abs(t) < 0.03, _expm1mx_series, _expm1mx_plain, t, slope)
    return (value[0], slope, np.exp(t)) if wrt else value


def _expm1mx_series(t: Numbers, _: Numbers) -> Jet:
    return (horner(_EXPM1MX, t) * t * t,)


def _expm1mx_plain(t: Numbers, expm1: Numbers) -> Jet:
    return (expm1 - t,)


def log1prel(u: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """log(1 + u) / u."""
    return either(abs(u) < 2e-3, _log1prel_series, _log1prel_plain, u, wrt)


def _log1prel_plain(u: Numbers, wrt: tuple[int, ...]) -> Jet:
    value = log1p(u)
    value /= u
    if not wrt:
        return (value,)
    curve = 1.0 / (1.0 + u)
    slope = curve - value
    slope /= u
    curve *= -curve
    curve -= slope
    curve -= slope
    curve /= u
    return value, slope, curve


def exprel(u: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """(e^u - 1) / u."""
    return either(abs(u) < 0.03, _exprel_series, _exprel_plain, u, wrt)


def _exprel_plain(u: Numbers, wrt: tuple[int, ...]) -> Jet:
    value = np.expm1(u) / u
    if not wrt:
        return (value,)
    power = np.exp(u)
    slope = (power - value) / u
    return value, slope, (power - 2.0 * slope) / u


def log1prel2(u: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """(u - log(1 + u)) / u^2."""
    return either(abs(u) < 0.06, _log1prel2_series, _log1prel2_plain, u, wrt)


def _log1prel2_plain(u: Numbers, wrt: tuple[int, ...]) -> Jet:
    inverse = 1.0 / u
    value = (u - log1p(u)) * inverse * inverse
    if not wrt:
        return (value,)
    share = 1.0 / (1.0 + u)
    slope = (share - 2.0 * value) * inverse
    return value, slope, (-3.0 * slope - share * share) * inverse


def exprel2(u: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """(e^u - 1 - u) / u^2."""
    return either(abs(u) < 0.15, _exprel2_series, _exprel2_plain, u, wrt)


def _exprel2_plain(u: Numbers, wrt: tuple[int, ...]) -> Jet:
    inverse, rise = 1.0 / u, np.expm1(u)
    value = (rise - u) * inverse * inverse
    if not wrt:
        return (value,)
    slope = (rise * inverse - 2.0 * value) * inverse
    return value, slope, slope + (value - 3.0 * slope) * inverse


def softplus(t: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """log(1 + e^t)."""
    return either(t > 700.0, _softplus_linear, _softplus_plain, t, wrt)


def _softplus_linear(t: Numbers, wrt: tuple[int, ...]) -> Jet:
    small = np.exp(-t)
    return (t + small, 1.0 - small, small) if wrt else (t + small,)


def _softplus_plain(t: Numbers, wrt: tuple[int, ...]) -> Jet:
    odds = np.exp(t)
    value = log1p(odds)
    if not wrt:
        return (value,)
    total = 1.0 + odds
    odds /= total
    return value, odds, odds / total


def log1mexp(t: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """log(1 - e^t), for t <= 0."""
    return either(t > 0.0, undefined, _log1mexp_plain, t, wrt)


def _log1mexp_plain(t: Numbers, wrt: tuple[int, ...]) -> Jet:
    odds = 1.0 / np.expm1(abs(t))
    value = -log1p(odds)
    return (value, -odds, odds * (-1.0 - odds)) if wrt else (value,)


def log_cloglog(t: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """log(1 - exp(-e^t))."""
    return either(t < -5.0, _log_cloglog_series, _log_cloglog_plain, t, wrt)


def _log_cloglog_series(t: Numbers, wrt: tuple[int, ...]) -> Jet:
    x = np.exp(t)
    rest = _log_exprel_series(x, wrt)
    return (t + rest[0], 1.0 + x * rest[1], x * (rest[1] + x * rest[2])) if wrt else (t + rest[0],)


def _log_cloglog_plain(t: Numbers, wrt: tuple[int, ...]) -> Jet:
    x = np.exp(np.minimum(t, 7.0))  # the whole jet has underflowed to zero by then
    odds = 1.0 / np.expm1(x)
    value = -log1p(odds)
    if not wrt:
        return (value,)
    slope = x * odds
    return value, slope, slope * (1.0 - slope - x)


def deviance(x: Numbers, t: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """x log(x / m) - x + m at m = e^t, for x >= 0. `wrt` may name t."""
    mean = np.exp(t)
    slope = mean - x
    gap = t - np.log(x + (x == 0.0))
    value = slope - x * gap
    # The plain form is off by x |t| roundings, which matters only for an x close to its mean.
    value = either(value < 0.05 * x, _deviance_close, lambda x, gap, value: (value,), x, gap, value)[0]
    if not wrt:
        return (value,)
    return value, slope, mean if mean.shape == slope.shape else np.full(slope.shape, mean)


def _deviance_close(x: Numbers, gap: Numbers, _: Numbers) -> Jet:
    return (x * expm1mx(gap)[0],)
