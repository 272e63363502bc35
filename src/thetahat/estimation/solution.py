"""What a search came to: a point, and the reason that it ended there."""

from enum import IntEnum, StrEnum
from typing import NamedTuple

import numpy as np

from thetahat.numerics.batch import Mask, Numbers, full, where
from thetahat.numerics.newton import OptimizerResult


class Status(StrEnum):
    """The verdict on a fit, equal to its name as text. The first two have an estimate."""

    INTERIOR = "interior"
    BOUNDARY = "boundary"
    NO_MAXIMUM = "no_maximum"
    NOT_IDENTIFIED = "not_identified"
    NOT_CONVERGED = "not_converged"


class Termination(IntEnum):
    """The grounds for a status. The numbers only let a batch hold them in an array."""

    INTERIOR = 0
    FLAT_TOP = 1  # level along a bounded stretch of one parameter, whose middle is the estimate
    BOUNDARY = 2
    LIMIT = 3  # the supremum is the maximum of a simpler family
    DIVERGES = 4  # the likelihood keeps rising as some parameters run to the ends of their ranges
    PERFECT_FIT = 5  # and the probability of the whole sample runs to 1
    UNBOUNDED = 6  # the distribution collapses onto a point
    UNBOUNDED_AT_END = 7  # the density is infinite at an end of the support, which closes on a row
    RIDGE = 8
    TIE = 9  # separate maxima of the same height
    FAILED = 10
    OUT_OF_RANGE = 11  # the maximum cannot be reached in floating point
    LOST_TO_ROUNDING = 12  # the formula cancels where the search stopped
    STUCK_AT_END = 13  # an end of the support that several parameters move has met a row
    RIPPLES = 14  # the curvature at the top does not hold at any distance
    FORMULA_AT_END = 15  # a linear predictor has taken some row to an open end of its parameter's range
    EXTENDED = 16  # the limit of a regression, in which some coefficients are infinite
    TOO_SLOW = 17  # no search was made
    ON_CONSTRAINT = 18  # a formula takes some row to a closed end of its parameter's range


_GROUNDS = {
    Status.INTERIOR: [Termination.INTERIOR, Termination.FLAT_TOP],
    Status.BOUNDARY: [Termination.BOUNDARY, Termination.EXTENDED, Termination.ON_CONSTRAINT],
    Status.NO_MAXIMUM: [
        Termination.LIMIT,
        Termination.DIVERGES,
        Termination.PERFECT_FIT,
        Termination.UNBOUNDED,
        Termination.UNBOUNDED_AT_END,
    ],
    Status.NOT_IDENTIFIED: [Termination.RIDGE, Termination.TIE],
    Status.NOT_CONVERGED: [
        Termination.FAILED,
        Termination.OUT_OF_RANGE,
        Termination.LOST_TO_ROUNDING,
        Termination.STUCK_AT_END,
        Termination.RIPPLES,
        Termination.FORMULA_AT_END,
        Termination.TOO_SLOW,
    ],
}
# Tables to be indexed by one termination, or by an array of them.
STATUS = np.array([next(s for s, grounds in _GROUNDS.items() if each in grounds) for each in Termination], object)
HAS_ESTIMATE = (STATUS == Status.INTERIOR) | (STATUS == Status.BOUNDARY)
HAS_BOUNDS = HAS_ESTIMATE | (STATUS == Status.NO_MAXIMUM)  # there is a supremum to measure intervals from
HAS_LOGLIK = STATUS != Status.NOT_CONVERGED


class Solution(NamedTuple):
    termination: Numbers
    u: np.ndarray
    value: Numbers  # the maximum or the supremum
    hessian: np.ndarray  # with the active coordinates decoupled
    noise: Numbers
    active: np.ndarray  # the coordinates that rest on a constraint or a non-differentiable point
    direction: np.ndarray  # in which the coordinates run, where they do
    limit: Numbers  # the position of the limit that is reached among the family's, or -1

    @classmethod
    def at(cls, result: OptimizerResult, termination: Numbers | Termination) -> "Solution":
        u, active = result.u, result.active
        ended = termination if isinstance(termination, np.ndarray) else full(termination, result.value)
        return cls(ended, u, result.value, result.hessian, result.noise, active, u * ~active, full(-1, result.value))

    @classmethod
    def nowhere(cls, u: np.ndarray, termination: Termination) -> "Solution":
        """Where the likelihood was never evaluated."""
        zero = 0 * u[0]
        return cls(full(termination, zero), u, zero - np.inf, u * u[:, None], zero, u != u, u, full(-1, zero))

    @property
    def has_estimate(self) -> Mask:
        return HAS_ESTIMATE[self.termination]

    @property
    def has_bounds(self) -> Mask:
        return HAS_BOUNDS[self.termination]

    @property
    def has_finite_supremum(self) -> Mask:
        return self.has_bounds & (self.value < np.inf)

    def ended(self, first: Termination, *others: Termination) -> Mask:
        """Whether it ended for one of these reasons."""
        found = self.termination == first
        for other in others:
            found = found | (self.termination == other)
        return found

    def changed(self, condition: Mask, termination: Termination, value: Numbers | float | None = None) -> "Solution":
        """With another termination, and perhaps another value, where the condition holds."""
        return self._replace(
            termination=where(condition, termination, self.termination),
            value=self.value if value is None else where(condition, value, self.value),
        )
