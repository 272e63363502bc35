"""The gradient and Hessian of a function that is smooth and well curved, from few of its values.

Given a rough Hessian, the differences are taken along its conjugate axes, with steps that are a small part of a
standard error. Five points on each axis show how far the function is from a parabola there. If that leaves the Hessian
less than five digits in any direction, as beside a constraint, a corner or a ridge, there is no expansion, and
`differences.py` has to seek its steps.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from thetahat.numerics.objective import Evaluation
from thetahat.numerics.sampled import Sampled, conjugate_axes
from thetahat.numerics.tolerances import ROUNDING, TINY_STEP

_ERROR = 1e-5  # the most that is allowed in the Hessian, as a part of it
# In standard errors, times the root of the function's size: rounding then takes 1e-8 of a second difference. The terms
# of a sum may be far larger than it is, so a longer step is tried too.
_STEP, _LONGEST, _LONGER = 2e-4, 0.1, 16.0
_LEAST_SKEW = 0.01  # a third derivative, in standard errors, that is allowed for even if the axes show none
_MANY = 10  # coordinates, from which the pairs cost more than all else
_CELLS = 100_000  # of the points that are made at once

_ON_LINE = np.array([-2.0, -1.0, 1.0, 2.0])
# From the changes at those points to the derivatives of orders 1 to 4, in units of the step.
_FROM_LINE = np.linalg.inv(_ON_LINE[:, None] ** np.arange(1, 5) / [1, 2, 6, 24])


class Expansion(NamedTuple):
    centre: np.ndarray
    gradient: np.ndarray
    hessian: np.ndarray
    noise: float
    reach: np.ndarray  # a matrix that takes to unit length the steps over which the Hessian changes by its error

    def covers(self, u: np.ndarray) -> bool:
        offset = (u - self.centre) @ self.reach
        return bool(offset @ offset < 1)

    def at(self, u: np.ndarray, value: np.ndarray) -> Evaluation:
        return Evaluation._make([value, self.gradient + self.hessian @ (u - self.centre), self.hessian, self.noise])

    def among(self, free: np.ndarray, u: np.ndarray) -> "Expansion":
        """In all the coordinates of `u`, of which those that are not free have no effect while they stay there."""
        spread = np.eye(len(u))[:, free]
        reach = np.hstack([spread @ self.reach, np.eye(len(u))[:, ~free] / TINY_STEP])
        return Expansion(u, spread @ self.gradient, spread @ self.hessian @ spread.T, self.noise, reach)


def expand(function: Sampled, u: np.ndarray, value: float, guess: np.ndarray) -> Expansion | None:
    """From about `k (k + 3)` values, half as many if k is large, or `4 k` and `2 k` gradients."""
    rounding, step = ROUNDING / 8 * (1 + abs(value)), min(_STEP * math.sqrt(10 + abs(value)), _LONGEST)
    lengthened = False
    for _ in range(3):
        axes, dual = conjugate_axes(guess)
        axes, dual = axes * step, dual / step
        on_lines = function.values((u + _ON_LINE[:, None, None] * axes).reshape(-1, len(u))).reshape(4, -1) - value
        slopes, curvatures, thirds, fourths = derivatives = _FROM_LINE @ on_lines
        error = ((abs(fourths) / 3 + 2 * rounding) / abs(curvatures)).max()
        if not error < _ERROR:
            if lengthened or not error < _ERROR * _LONGER**2:
                return None
            step, lengthened = step * _LONGER, True
            continue
        noise, sizes = max(math.sqrt(fourths @ fourths / (70 * len(u))), rounding), np.sqrt(abs(curvatures))
        skew = max((abs(thirds) / sizes**3).max(), _LEAST_SKEW)
        lines = _Lines(function, u, value, axes, derivatives, sizes)
        for second in lines.second_derivatives(noise, skew):
            if (miss := lines.miss(second)) < _ERROR:
                break
        else:
            return None
        least = abs(np.linalg.eigvalsh(second / sizes / sizes[:, None])).min()
        guess = dual @ second @ dual.T
        if max(error, miss / 2) < _ERROR * least:
            reach = dual * (sizes * skew / (_ERROR / 2 * least))
            return Expansion(u, dual @ slopes, (guess + guess.T) / 2, 10 * noise + 2 * ROUNDING * abs(value), reach)
        if least < 10 * error:  # else the axes were far from conjugate, and these will be nearer
            return None
    return None


class _Lines(NamedTuple):
    """What is known along each axis alone, and the ways from that to the mixed derivatives."""

    function: Sampled
    u: np.ndarray
    value: float
    axes: np.ndarray  # each one step long
    derivatives: np.ndarray  # of orders 1 to 4
    sizes: np.ndarray  # of the steps, in standard errors

    def second_derivatives(self, noise: float, skew: float) -> Iterator[np.ndarray]:
        """Along the axes, in the cheapest way first."""
        slopes, curvatures, thirds, fourths = self.derivatives
        if gradient := self.function.gradient:
            second = np.array([gradient(self.u + way) - gradient(self.u - way) for way in self.axes]) @ self.axes.T / 2
            faults = second - second.T + np.diag(second.diagonal() - curvatures)
            if (abs(faults) < _ERROR * self.sizes * self.sizes[:, None]).all():
                yield (second + second.T) / 2
        if len(self.u) >= _MANY:  # one value for each pair, at a step that balances noise against the third order
            shares = np.minimum((2 * noise / skew) ** (1 / 3) / self.sizes, 1.0)
            alone = shares * (slopes + shares * (curvatures / 2 + shares * thirds / 6))
            yield self._of_pairs(self.axes * shares[:, None], alone) / shares / shares[:, None] + np.diag(curvatures)
        even = curvatures / 2 + fourths / 24  # two values for each pair, whose odd orders cancel
        yield (self._of_pairs(self.axes, even) + self._of_pairs(-self.axes, even)) / 2 + np.diag(curvatures)

    def miss(self, second: np.ndarray) -> float:
        """The relative error, along other lines, of the standard errors that these would give. That also exposes a
        function that moves in small jumps, whose five points can lie on a parabola by chance."""
        length = self.sizes.min()
        ways = _probes(len(self.u)) * (length / self.sizes)
        ends = self.function.values(self.u + np.concatenate([ways, -ways]) @ self.axes) - self.value
        misses = ends[: len(ways)] + ends[len(ways) :] - (ways @ second * ways).sum(1)
        return float(math.sqrt(misses @ misses / len(ways)) / length**2 / 2)

    def _of_pairs(self, steps: np.ndarray, alone: np.ndarray) -> np.ndarray:
        """What each two steps change together, beyond what they change alone."""
        together = np.zeros((len(steps), len(steps)))
        for i, j in _pairs(len(steps)):
            together[i, j] = self.function.values(self.u + steps[i] + steps[j]) - self.value - alone[i] - alone[j]
        return together + together.T


@cache
def _probes(count: int) -> np.ndarray:
    """Unit vectors, more or less, that move along every axis by no simple part of a step."""
    rng, shape = np.random.default_rng(0), (1 if count < _MANY else 4, count)
    return rng.choice([-1, 1], shape) * rng.uniform(0.7, 1.3, shape) / count**0.5


@cache
def _pairs(count: int) -> list[np.ndarray]:
    pairs = np.array(np.triu_indices(count, 1))
    return np.array_split(pairs, 1 + count * pairs.shape[1] // _CELLS, 1) if count > 1 else []
