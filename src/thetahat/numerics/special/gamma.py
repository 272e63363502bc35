"""The log-gamma function, and what is left of it once its large terms are taken out."""

from functools import cache

import numpy as np

from thetahat.numerics import scipy_special as special
from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import Jet
from thetahat.numerics.special.pieces import either, horner, power_series, undefined

HALF_LOG_2PI = 0.5 * float(np.log(2 * np.pi))
BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510, 43867 / 798)  # B2, B4, ...

_TABULATED = 1024  # counts
_ASYMPTOTIC = 8  # Stirling's series holds from here up
_VALUE = [b / (2 * n * (2 * n - 1)) for n, b in enumerate(BERNOULLI, 1)][::-1]
_SLOPE = [-b / (2 * n) for n, b in enumerate(BERNOULLI, 1)][::-1]
_CURVE = BERNOULLI[::-1]

_SHIFTS = np.arange(float(_ASYMPTOTIC))[:, None]
_POWERS = -np.arange(1.0, 2 * len(BERNOULLI) + 2)[:, None]
_STIRLING = np.zeros((3, len(_POWERS)))  # the series of lgamma, digamma and trigamma in these powers
_STIRLING[0, :-1:2], _STIRLING[1, 1::2], _STIRLING[2, 2::2] = _VALUE[::-1], _SLOPE[::-1], BERNOULLI
_STIRLING[1, 0], _STIRLING[2, :2] = -0.5, (1.0, 0.5)


def lgamma(u: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """log Gamma(u), for u >= 0."""
    return either(u < 0.0, undefined, _lgamma, u, wrt)


def _lgamma(u: Numbers, wrt: tuple[int, ...]) -> Jet:
    return (special.gammaln(u), *_polygammas(u)) if wrt else (special.gammaln(u),)


def _polygammas(u: Numbers) -> Jet:
    """Digamma and trigamma. SciPy's are the quicker for a few elements only."""
    if u.size < 200:
        return special.psi(u), special.zeta(2.0, abs(u))  # zeta's work is unbounded for u < 0
    far = u + _ASYMPTOTIC
    inverse = 1.0 / far
    square = inverse * inverse
    digamma = np.log(far) - 0.5 * inverse + square * horner(_SLOPE, square)
    trigamma = inverse + square * (0.5 + inverse * horner(_CURVE, square))
    for shift in range(_ASYMPTOTIC):
        np.reciprocal(np.add(u, shift, out=far), out=inverse)
        digamma -= inverse
        inverse *= inverse
        trigamma += inverse
    return digamma, trigamma


def lgamma1p(u: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """lgamma(1 + u), with relative accuracy near zero."""
    jet = _lgamma(1.0 + u, wrt)
    return *either(
        abs(u) < 0.1, lambda u, _: (horner(_lgamma1p_series(), u),), lambda _, plain: (plain,), u, jet[0]
    ), *jet[1:]


def lgamma_rise(u: Numbers, step: Numbers, *, derivatives: bool = True) -> Jet:
    """The jet of lgamma at u + step less that at u, however small the step. For scalars and vectors."""
    start, far = u + _SHIFTS, u + _ASYMPTOTIC
    ratio, log = step / start, np.log1p(step / far)
    series = _STIRLING @ (far**_POWERS * np.expm1(_POWERS * log))
    value = series[0] + ((far - 0.5) * log + step * (np.log(far + step) - 1.0)) - np.log1p(ratio).sum(0)
    if not derivatives:
        return (value,)
    inverse = 1.0 / (start + step)
    gap = ratio * inverse
    return value, series[1] + log + gap.sum(0), series[2] - (gap * (inverse + 1.0 / start)).sum(0)


def stirling(u: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """The error of Stirling's formula: lgamma(u) - (u - 1/2) log u + u - log(2 pi) / 2."""
    return either(u >= _ASYMPTOTIC, _stirling_series, _stirling_plain, u, wrt)


def _stirling_series(u: Numbers, wrt: tuple[int, ...]) -> Jet:
    inverse = 1.0 / u
    square = inverse * inverse
    value = horner(_VALUE, square) * inverse
    if not wrt:
        return (value,)
    return value, horner(_SLOPE, square) * square, horner(_CURVE, square) * square * inverse


def _stirling_plain(u: Numbers, wrt: tuple[int, ...]) -> Jet:
    log, above = np.log(u), u + 1.0  # the step up takes the pole at zero out of the gamma functions
    value = special.gammaln(above) - (u + 0.5) * log + u - HALF_LOG_2PI
    if not wrt:
        return (value,)
    half, (digamma, trigamma) = 0.5 / u, _polygammas(above)
    return value, digamma - log - half, trigamma + (half - 1.0) / u


def stirling_inverse(y: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """`stirling(1 / y)`, which is smooth down to y = 0."""
    return either((y >= 0.0) & (y <= 1 / _ASYMPTOTIC), _stirling_inverse_series, _stirling_inverse_plain, y, wrt)


_stirling_inverse_series = power_series([c for value in _VALUE[::-1] for c in (0.0, value)])


def _stirling_inverse_plain(y: Numbers, wrt: tuple[int, ...]) -> Jet:
    u = 1.0 / y
    jet = _stirling_plain(u, wrt)
    return (jet[0], -u * u * jet[1], u**3 * (2.0 * jet[1] + u * jet[2])) if wrt else jet


def log_factorial_rest(x: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """lgamma(x + 1) - x log x + x, which is 0 at x = 0."""
    if wrt or not x.ndim:
        return _rest(x, wrt)
    count = x.clip(0, _TABULATED - 1).astype(np.intp)
    return either(
        count == x, lambda _, count: (_rests().take(count, mode="clip"),), lambda x, _: _rest(x, ()), x, count
    )


def _rest(x: Numbers, wrt: tuple[int, ...]) -> Jet:
    return either(x >= _ASYMPTOTIC, _rest_series, _rest_plain, x, wrt)


def _rest_series(x: Numbers, wrt: tuple[int, ...]) -> Jet:
    error = _stirling_series(x, wrt)
    value = error[0] + 0.5 * np.log(x) + HALF_LOG_2PI
    return (value, error[1] + 0.5 / x, error[2] - 0.5 / (x * x)) if wrt else (value,)


def _rest_plain(x: Numbers, wrt: tuple[int, ...]) -> Jet:
    factorial = _lgamma(x + 1.0, wrt)
    value = factorial[0] - special.xlogy(x, x) + x
    return (value, factorial[1] - np.log(x), factorial[2] - 1.0 / x) if wrt else (value,)


@cache
def _rests() -> np.ndarray:
    with np.errstate(all="ignore"):
        return _rest(np.arange(float(_TABULATED)), ())[0]


@cache
def _lgamma1p_series() -> list[float]:
    return [(-1) ** n * float(special.zeta(n)) / n for n in range(15, 1, -1)] + [-np.euler_gamma, 0.0]
