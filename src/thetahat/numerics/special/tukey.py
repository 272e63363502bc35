"""The density of Tukey's lambda distribution, which is defined by its quantiles: z = (p^lam - q^lam) / lam, q = 1 - p.

The smaller tail is found by Newton's method, and the derivatives by the implicit function theorem.
"""

import numpy as np

from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import Jet, pairs
from thetahat.numerics.special.elementary import exprel, log1mexp, log1prel

# As shares of the way from the middle to an end: how far rounding may put a row that is on it inside, and beyond.
_INSIDE, _BEYOND = 1e-11, 1e-9
_LOG_LEAST = np.log(1e-14)  # the tail that such a row is given, which is the least that SciPy resolves
_LOG_HALF = np.log(0.5)
_STEPS, _LAST_STEP = 40, 1e-9  # the error after a step is about its square


def log_tukey(z: Numbers, lam: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """-log(p^(lam - 1) + q^(lam - 1)). From lam = 1 up, its slope at an end may be infinite, so it is level there."""
    gap = 1 - lam * abs(z)
    inside = gap > _INSIDE
    log_p = np.where(inside, _log_tail(np.where(inside, abs(z), 0.0), lam), _LOG_LEAST)[()]
    (log_q,) = log1mexp(log_p)
    log_sum = np.logaddexp((lam - 1) * log_p, (lam - 1) * log_q)
    value = np.where((gap <= _INSIDE) & ((lam < 1) | (gap < -_BEYOND)), -np.inf, -log_sum)[()]
    if not wrt:
        return (value,)

    # The partials of the sum, over the sum. Those in p are times p, or its square.
    own, other = np.exp((lam - 1) * log_p - log_sum), np.exp((lam - 1) * log_q - log_sum)
    odds = np.exp(log_p - log_q)
    in_p, in_pp = (lam - 1) * (own - other * odds), (lam - 1) * (lam - 2) * (own + other * odds**2)
    in_l, in_ll = own * log_p + other * log_q, own * log_p**2 + other * log_q**2
    in_pl = own - other * odds + (lam - 1) * (own * log_p - other * odds * log_q)
    # How p moves with z and with lam, over p.
    (_, slope_p, bend_p), (_, slope_q, bend_q) = (exprel(lam * each, wrt=(0,)) for each in (log_p, log_q))
    rate = np.where(inside, np.exp(-log_p - log_sum), 0.0)
    moves = [
        -np.copysign(rate, z) * inside,
        np.where(inside, (log_q**2 * slope_q - log_p**2 * slope_p) * rate, -1 / lam),
    ]
    slopes = [-in_p * moves[0], -in_p * moves[1] - in_l]
    bend = (log_q**3 * bend_q - log_p**3 * bend_p) * rate

    def second(i: int, j: int) -> Numbers:
        both, mixed = moves[i] * moves[j], i * moves[j] + j * moves[i]
        turn = i * j * bend - in_p * both - in_l * mixed
        return slopes[i] * slopes[j] - (in_pp * both + in_p * turn + in_pl * mixed + i * j * in_ll)

    return value, *(slopes[i] for i in wrt), *(second(wrt[i], wrt[j]) for i, j in pairs(len(wrt)))


def _log_tail(distance: Numbers, lam: Numbers) -> Numbers:
    """The steps are taken in p^lam, or from lam = 1 up in p, since the distance is nearly straight in that."""
    power = np.minimum(lam, 1.0)
    far = np.where(lam < 1, -distance * log1prel(-lam * distance)[0], np.log(-np.expm1(np.log(lam * distance) / lam)))
    log_p = np.minimum(far, _LOG_HALF)
    for _ in range(_STEPS):
        (log_q,) = log1mexp(log_p)
        excess = log_q * exprel(lam * log_q)[0] - log_p * exprel(lam * log_p)[0] - distance
        step = excess / (np.exp(lam * log_p) + np.exp((lam - 1) * log_q + log_p))
        log_p = log_p + step * log1prel(power * step)[0]
        if not (abs(step) > _LAST_STEP + 1e-15 / (1 - lam * distance)).any():
            break
    return log_p
