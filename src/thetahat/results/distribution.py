"""The questions that can be put to a fitted distribution. A fit, the fits of groups and a prediction all take them."""

from typing import Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from thetahat.data.arguments import numeric
from thetahat.inference.confidence import Confidence, Method, Side
from thetahat.inference.questions import checked_argument
from thetahat.results.estimate import Interval


class HasInterval(Protocol):
    @property
    def ci(self) -> Interval: ...


Result = TypeVar("Result", bound=HasInterval)
quietly = np.errstate(all="ignore")  # searches try points where the arithmetic overflows


class DistributionView(Generic[Result]):
    def quantile(
        self, q: ArrayLike, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> Result:
        """The value that a share `q` lies at or below: `quantile(0.1)` is the B10 life."""
        return self._at("quantile", "q", q, Confidence(level, method, side, rng))

    def return_level(
        self, period: ArrayLike, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> Result:
        """The value exceeded once in `period` observations on average: the 100-year level, for yearly maxima."""
        return self._at("return_level", "period", period, Confidence(level, method, side, rng))

    def sf(
        self, x: ArrayLike, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> Result:
        """P(X > x): the chance of surviving past x."""
        return self._at("sf", "x", x, Confidence(level, method, side, rng))

    def cdf(
        self, x: ArrayLike, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> Result:
        """P(X <= x)."""
        return self._at("cdf", "x", x, Confidence(level, method, side, rng))

    @quietly
    def mean(self, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None) -> Result:
        """The expected value. Where the tail is too heavy to have one, a fit raises `NoEstimateError`; among groups or
        rows it is NaN."""
        return self._answer("mean", None, Confidence(level, method, side, rng))

    @quietly
    def prediction_interval(self, level: float = 0.95, side: Side = "both") -> Interval:
        """`low, high` for one new value, allowing for the error of the estimates.

        It needs an estimate: a group without one has NaN.
        """
        return self._answer("new_value", None, Confidence(level, side=side)).ci

    @quietly
    def _at(self, name: str, argument: str, at: ArrayLike, confidence: Confidence) -> Result:
        return self._answer(name, checked_argument(name, numeric(argument, at)), confidence)

    def _answer(self, name: str, at: np.ndarray | None, confidence: Confidence) -> Result:
        """One of `QUESTIONS`."""
        raise NotImplementedError
