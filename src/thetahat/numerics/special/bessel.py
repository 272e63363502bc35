"""Modified Bessel functions: the normalizing constants of the von Mises and the generalized inverse Gaussian."""

import numpy as np

from thetahat.numerics import scipy_special as special
from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import Jet, log_sum, pairs
from thetahat.numerics.special.gamma import HALF_LOG_2PI
from thetahat.numerics.special.pieces import either, in_blocks, power_series, undefined

_FALL = 45.0  # in the logarithm of an integrand, past which it adds nothing even to a second moment
_STEP = 0.22  # the trapezoid rule's error is near exp(-pi^2 / step), or for a narrow peak exp(-2 (pi width / step)^2)
_MOST_NODES, _MOST_SHARED = 1000, 150
_LOW_ORDER, _UNDERFLOW = 12.0, 690.0  # up to that order cosh(order * t) has under exp(400) to make up for


def _hankel_log_coefficients(count: int) -> list[float]:
    """log(I0(k) e^-k sqrt(2 pi k)) in powers of 1/k, from the Riccati equation of its derivative."""
    slope = [1 / 8]
    for n in range(1, count):
        slope.append(((n + 1) * slope[-1] + sum(slope[i] * slope[n - 2 - i] for i in range(n - 1))) / 2)
    return [0.0] + [coefficient / n for n, coefficient in enumerate(slope, 1)]


_hankel_series = power_series(_hankel_log_coefficients(15))
_taylor_series = power_series([0, -1, 1 / 4, 0, -1 / 64, 0, 1 / 576, 0, -11 / 49152])


def log_i0e(k: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """log I0(k) - k, for k >= 0."""
    return either(k > 30.0, _large, _moderate, k, wrt)


def _moderate(k: Numbers, wrt: tuple[int, ...]) -> Jet:
    return either(k < 0.02, _small, _plain, k, wrt)


def _small(k: Numbers, wrt: tuple[int, ...]) -> Jet:
    return either(k < 0.0, undefined, _taylor_series, k, wrt)


def _plain(k: Numbers, wrt: tuple[int, ...]) -> Jet:
    scaled = special.i0e(k)
    if not wrt:
        return (np.log(scaled),)
    ratio = special.i1e(k) / scaled
    return np.log(scaled), ratio - 1.0, 1.0 - ratio / k - ratio * ratio


def _large(k: Numbers, wrt: tuple[int, ...]) -> Jet:
    inverse = 1.0 / k
    rest = _hankel_series(inverse, wrt)
    value = rest[0] - 0.5 * np.log(k) - HALF_LOG_2PI
    if not wrt:
        return (value,)
    curve = 0.5 + inverse * (2.0 * rest[1] + inverse * rest[2])
    return value, -inverse * (0.5 + inverse * rest[1]), curve * inverse * inverse


def log_kve(order: Numbers, log_x: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """log K(x) + x, of any order. SciPy's function has no derivatives, and overflows."""
    if wrt:
        return _by_integral(order, log_x, wrt)
    value = np.array(np.log(special.kve(order, np.exp(log_x))))
    if (lost := ~np.isfinite(value) & ~np.isnan(order + log_x)).any():
        order, log_x = (np.broadcast_to(each, lost.shape)[lost] for each in (order, log_x))
        (value[lost],) = _by_integral(order, log_x, wrt)
    return (value[()],)


def _by_integral(order: Numbers, log_x: Numbers, wrt: tuple[int, ...]) -> Jet:
    x = np.exp(log_x)
    if wrt and np.ndim(x) and np.shape(order)[-1:] in ((), (1,)) and (jet := _on_shared_nodes(order, x, wrt)):
        return jet
    return in_blocks(_trapezoid, -np.hypot(order, x), (order, x), wrt)  # a flatter peak needs more nodes


def _on_shared_nodes(order: Numbers, x: np.ndarray, wrt: tuple[int, ...]) -> Jet | None:
    """Rows of one order can share the nodes, and then each moment is a product of matrices. None if that takes many."""
    least, most = (extreme.reduce(x, -1, keepdims=True, initial=np.nan) for extreme in (np.fmin, np.fmax))
    step = np.minimum(_STEP, 2 * _STEP / np.hypot(order, most) ** 0.5)
    larger = (np.hypot(order, least) + abs(order)) / 2
    reach = np.arcsinh(abs(order) / least) + _reach(larger, least / 4 * (least / larger))
    if (count := np.fmax.reduce(reach / step, None, initial=1.0)) > _MOST_SHARED or (abs(order) > _LOW_ORDER).any():
        return None
    nodes = np.arange(int(count) + 2)
    t = np.minimum(step, reach / count) * nodes  # the integrand is folded about 0
    fall, even, odd = -2 * np.sinh(t / 2) ** 2, np.cosh(order * t), t * np.sinh(order * t)
    table = np.stack([even, odd, fall * even, t * t * even, fall * odd, fall * fall * even], -2)
    terms = np.exp(np.maximum(fall[..., None] * x[..., None, :], -_UNDERFLOW))
    sums = np.moveaxis((table * np.where(nodes, t[..., 1:2], t[..., 1:2] / 2)[..., None, :]) @ terms, -2, 0)
    in_v, in_x, in_vv, in_vx, in_xx = sums[1:] / sums[0]
    first = [in_v, x * in_x]
    second = [in_vv - in_v**2, x * (in_vx - in_v * in_x), x * in_x + x * x * (in_xx - in_x**2)]
    return np.log(sums[0]), *(first[i] for i in wrt), *(second[wrt[i] + wrt[j]] for i, j in pairs(len(wrt)))


def _trapezoid(order: np.ndarray, x: np.ndarray, wrt: tuple[int, ...]) -> Jet:
    """2 K(x) is the integral over the line of exp(order * t - x cosh t) (DLMF 10.32.9), so the derivatives are moments.

    That falls off doubly exponentially, and the trapezoid rule converges geometrically (Trefethen and Weideman 2014).
    """
    peak, curvature = np.arcsinh(order / x), np.hypot(order, x)
    # From the peak, the exponent falls by up * (e^s - 1 - s) + down * (e^-s - 1 + s).
    larger = (curvature + abs(order)) / 2
    up, down = (np.where(side * order > 0, larger, x / 4 * (x / larger)) for side in (1, -1))
    left, right = _reach(down, up), _reach(up, down)
    steps = (left + right) / np.minimum(_STEP, 2 * _STEP / np.sqrt(curvature))
    count = int(min(steps.max(initial=1.0, where=steps < np.inf), _MOST_NODES)) + 2
    s = (left + right) * np.linspace(0, 1, count) - left
    height = order * peak - order * (order / (curvature + x)) + np.log((left + right) / (2 * count - 2))
    fall = np.where(steps <= _MOST_NODES, up * (np.expm1(s) - s) + down * (np.expm1(-s) + s), np.nan)
    slopes = [peak + s, -2 * x * np.sinh((peak + s) / 2) ** 2] if wrt else []  # of the exponent, in each argument
    value, *partials = log_sum(-fall, slopes, {(1, 1): slopes[1]} if wrt else {}, wrt)
    return value + height[..., 0], *partials


def _reach(toward: np.ndarray, away: np.ndarray) -> np.ndarray:
    """A distance from the peak at which the exponent has fallen by _FALL, from lower bounds on each of its terms."""
    by_exponential = np.minimum(np.sqrt(2 * _FALL / toward), np.log(2 * _FALL / toward + 6))
    return np.minimum(by_exponential, _FALL / away + np.sqrt(2 * _FALL / away))
