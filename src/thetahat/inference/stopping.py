"""How a life test ends: at a time (type I censoring), at a failure (type II), or at whichever comes first."""

from typing import NamedTuple

import numpy as np

from thetahat.data.sample import RIGHT, Known, Sample
from thetahat.numerics.scipy_special import betaincinv, expit

_LONG_AFTER = 100.0
_ODDS = np.arange(-12, 12.1, 0.75)  # the trapezoid rule on these is good to five digits


class Stopping(NamedTuple):
    time: float = np.inf
    failures: int | None = None

    def observed(self, x: np.ndarray, known: Known) -> Sample:
        """What tests of these lives record. Lives that never end are censored long after the last that did."""
        end = np.full((*x.shape[:-1], 1), self.time)
        if self.failures:
            end = np.minimum(end, np.partition(x, self.failures - 1)[..., self.failures - 1, None])
        if (endless := x == np.inf).any():
            last = abs(x).max(-1, where=~endless, initial=0.0, keepdims=True)
            end = np.where(end < np.inf, end, _LONG_AFTER * np.where(last > 0, last, 1.0))
        running = x > end
        return (
            Sample(np.minimum(x, end), RIGHT * running.view(np.int8), known=known)
            if running.any()
            else Sample(x, known=known)
        )

    def reaches(self, n: int) -> tuple[np.ndarray, np.ndarray]:
        """The shares of the distribution up to which one of n units is watched, with their chances, leaving the time
        aside. Its failure is seen if it comes before the rth of the others', whose share is a beta variable."""
        if not self.failures or self.failures == n:
            return np.ones(1), np.ones(1)
        chances = expit(_ODDS) * expit(-_ODDS)
        return betaincinv(self.failures, n - self.failures, expit(_ODDS)), chances / chances.sum()


COMPLETE = Stopping()
