"""Cut-offs for the profile where r* does not apply. Each is exact in a simpler model, and none is fitted."""

from functools import reduce

import numpy as np

from thetahat.data.support import count_of_densities
from thetahat.estimation.result import Estimation
from thetahat.inference.quantity import Quantity, delta_variance
from thetahat.numerics.batch import columns
from thetahat.numerics.roots import solve_increasing
from thetahat.numerics.scipy_special import log_ndtr, ndtr, stdtr, stdtrit
from thetahat.numerics.tolerances import BOUNDARY

_BESIDE_BOUNDARY = 20.0  # a coordinate at which the slopes toward the boundary have settled, and still have digits
_NEGLIGIBLE = 1e-4  # share of a quantity's error


def measurements(estimation: Estimation, quantity: Quantity) -> tuple[np.ndarray, np.ndarray]:
    """How many rows are exact measurements, and Student's degrees of freedom; no rows where there is no spread."""
    k = len(estimation.solution.u)
    if k < 2 or estimation.is_users_function or estimation.penalized or estimation.family.discrete:
        return np.zeros(len(quantity)), np.ones(len(quantity))
    count = quantity.of_owners(count_of_densities(estimation.family, estimation.observations)) * 1.0
    return np.where(count >= 1, count, 0.0), np.maximum(count - k + 1, 1.0)


def student_root(miss: float, count: np.ndarray, df: np.ndarray) -> np.ndarray:
    """The size of the signed root that is passed with this chance. In the normal linear model r^2 is exactly
    n log(1 + t^2 / df), for Student's t; Bates and Watts (1988) use it in nonlinear ones."""
    t = -stdtrit(np.where(count > 0, df, np.inf), miss) if miss else np.full(len(count), np.inf)
    return np.where(count > 0, np.sign(t) * np.sqrt(count * np.log1p(t * t / df)), t)


def student_miss(root: np.ndarray, count: np.ndarray, df: np.ndarray) -> np.ndarray:
    """The inverse of `student_root`."""
    return np.where(count > 0, stdtr(df, -np.sqrt(df * np.expm1(root * root / count))), ndtr(-abs(root)))


def resting_on_rows(estimation: Estimation) -> np.ndarray:
    """The coordinates that have brought an end of the support to a row."""
    bounded = np.array([any(link.bounded) for link in estimation.parameters.links])
    return (bounded & (abs(estimation.solution.u.T) == BOUNDARY)).T


def error_parts(estimation: Estimation, quantity: Quantity) -> np.ndarray:
    """A quantity's error in the limit is a E + b F + s Z, for standard exponentials E and F and a standard normal Z:
    the likelihood falls in a straight line from each end of the support that rests on a row (Smith 1985, "Maximum
    likelihood estimation in a class of nonregular cases"). Gives a, b and s, scaled alike; a is 0 if no end matters."""
    u, resting = estimation.solution.u, resting_on_rows(estimation)
    if not resting.any():
        return np.zeros((3, len(quantity)))
    beside = np.where(resting, np.sign(u) * _BESIDE_BOUNDARY, u)
    fall, resting, beside = (
        columns(v, quantity.owner) for v in (estimation.likelihood(beside).gradient, resting, beside)
    )
    along = quantity.linearized(beside)[1]
    by_end = np.vstack([np.where(resting, -along / fall, 0.0), np.zeros(len(quantity))])
    largest = np.take_along_axis(by_end, np.argsort(-abs(by_end), 0)[:2], 0)
    parts = np.vstack([largest, np.sqrt(abs(delta_variance(estimation, quantity, along)))])
    parts = np.nan_to_num(parts / abs(parts).max(0))
    return np.where(abs(parts) > _NEGLIGIBLE, parts, 0.0)


def root_with_ends(parts: np.ndarray, sides: list[int], root: np.ndarray) -> np.ndarray:
    """The root at which ends on these sides miss, in all, as often as those at `root` do in a regular model."""

    def excess(drop: np.ndarray, miss: np.ndarray, a: np.ndarray, b: np.ndarray, s: np.ndarray) -> np.ndarray:
        return np.log(miss / reduce(np.add, (_beyond_end(drop, side * a, side * b, s) for side in sides)))

    drop = solve_increasing(excess, 0.0, np.inf, (len(sides) * ndtr(-root), *parts), guess=root * root / 2)
    return np.sqrt(2 * drop)


def _beyond_end(drop: np.ndarray, a: np.ndarray, b: np.ndarray, s: np.ndarray) -> np.ndarray:
    """The chance that a E + b F + s Z exceeds the most that it can be while E + F + Z^2 / 2 is at most `drop`."""
    best = np.maximum(np.maximum(a, b), 0.0)
    z = np.fmin(s / best, np.sqrt(2 * drop))
    end = best * (drop - z * z / 2) + s * z
    b = np.where(abs(a - b) < _NEGLIGIBLE, b * (1 - 2 * _NEGLIGIBLE), b)  # so that partial fractions apply
    both = (a * _exceeds(end, a, s) - np.where(b == 0, 0.0, b * _exceeds(end, b, s))) / (a - b)
    return np.maximum(both, 0.0)


def _exceeds(end: np.ndarray, a: np.ndarray, s: np.ndarray) -> np.ndarray:
    """P(a E + s Z > end), for an end that is not negative: the exponentially modified normal."""
    mixed = ndtr(-end / s) + np.sign(a) * np.exp(
        s * s / (2 * a * a) - end / a + log_ndtr(np.sign(a) * (end / s - s / a))
    )
    return np.where(s > 0, mixed, np.where(a > 0, np.exp(-end / a), 0.0))
