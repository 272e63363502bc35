"""The questions that can be put to a fitted distribution. A fit, the fits of groups and a prediction all take them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from thetahat.data.arguments import broadcast
from thetahat.families.family import Family
from thetahat.inference.confidence import Confidence, Method, Side
from thetahat.inference.questions import Question, checked_argument
from thetahat.results.estimate import Interval, NewValueInterval


class HasInterval(Protocol):
    @property
    def ci(self) -> Interval: ...

    def _first_names(self, most: int) -> list[str]: ...


Result = TypeVar("Result", bound=HasInterval)
_REPORTED = 20  # rows or groups
quietly = np.errstate(all="ignore")  # searches try points where the arithmetic overflows


class DistributionView(Generic[Result]):
    """With `given=t`, an answer is about X itself, and not the life that remains, given that X > t."""

    def quantile(
        self,
        q: ArrayLike,
        level: float = 0.95,
        method: Method = "auto",
        side: Side = "both",
        rng: object = None,
        *,
        given: ArrayLike | None = None,
    ) -> Result:
        """The value that a share `q` lies at or below: `quantile(0.1)` is the B10 life."""
        return self._asked("quantile", {"q": q}, Confidence(level, method, side, rng), given)

    def return_level(
        self, period: ArrayLike, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> Result:
        """The value exceeded once in `period` observations on average: the 100-year level, for yearly maxima."""
        return self._asked("return_level", {"period": period}, Confidence(level, method, side, rng))

    def sf(
        self,
        x: ArrayLike,
        level: float = 0.95,
        method: Method = "auto",
        side: Side = "both",
        rng: object = None,
        *,
        given: ArrayLike | None = None,
    ) -> Result:
        """P(X > x): the chance of surviving past x."""
        return self._asked("sf", {"x": x}, Confidence(level, method, side, rng), given)

    def cdf(
        self,
        x: ArrayLike,
        level: float = 0.95,
        method: Method = "auto",
        side: Side = "both",
        rng: object = None,
        *,
        given: ArrayLike | None = None,
    ) -> Result:
        """P(X <= x)."""
        return self._asked("cdf", {"x": x}, Confidence(level, method, side, rng), given)

    def pdf(
        self, x: ArrayLike, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> Result:
        """The density at x; or P(X = x), for a count or a zero that has a mass."""
        return self._asked("pdf", {"x": x}, Confidence(level, method, side, rng))

    def hazard(
        self, x: ArrayLike, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> Result:
        """The rate of failure at the age x, among those that reach it: `pdf(x)` over P(X >= x)."""
        return self._asked("hazard", {"x": x}, Confidence(level, method, side, rng))

    def mean(
        self,
        level: float = 0.95,
        method: Method = "auto",
        side: Side = "both",
        rng: object = None,
        *,
        given: ArrayLike | None = None,
    ) -> Result:
        """The expected value. Where the tail is too heavy to have one, a fit raises `NoEstimateError`; among groups or
        rows it is NaN."""
        return self._asked("mean", {}, Confidence(level, method, side, rng), given)

    def variance(self, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None) -> Result:
        """It is infinite where a tail is too heavy."""
        return self._asked("variance", {}, Confidence(level, method, side, rng))

    def limited_mean(
        self, u: ArrayLike, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> Result:
        """E[min(X, u)]: the mean of a loss that is paid up to the limit u."""
        return self._asked("limited_mean", {"u": u}, Confidence(level, method, side, rng))

    def tvar(
        self, q: ArrayLike, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> Result:
        """The tail value at risk, E[X given X > quantile(q)]. It is infinite where the upper tail is too heavy."""
        return self._asked("tvar", {"q": q}, Confidence(level, method, side, rng))

    @quietly
    def derived(
        self, formula: str, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> Result:
        """Any formula in the parameters, such as "shape * scale". It may call the other answers, as in "sf(1300) /
        sf(1000)". Put a name with odd characters in `backticks`, as a coefficient's: "-`p:Intercept` / `p:dose`"."""
        return self._answer(Question(formula, is_formula=True), Confidence(level, method, side, rng))

    @quietly
    def prediction_interval(self, level: float = 0.95, side: Side = "both") -> Interval:
        """`low, high` for one new value, allowing for the error of the estimates.

        It needs an estimate: a group without one has NaN.
        """
        found = self._answer(Question("new_value"), Confidence(level, side=side))
        return NewValueInterval.named(found.ci, found._first_names(_REPORTED))

    @quietly
    def _asked(
        self, name: str, argument: Mapping[str, ArrayLike], confidence: Confidence, given: ArrayLike | None = None
    ) -> Result:
        """`argument` has the one that it takes, if any, under its name."""
        if self._family.chances and argument and given is None:
            (label,) = argument.values()
            found = self._answer(Question.about_label(self._family, name, label), confidence)
            return replace(found, name=f"{name}({label!s})", at=None)  # type: ignore[type-var]
        named = {**argument, **({} if given is None else {"given": given})}
        arrays = dict(zip(named, broadcast(named)))
        condition = arrays.pop("given", None)
        at = checked_argument(name, *arrays.values()) if arrays else None
        return self._answer(Question(name, at, condition), confidence)

    @property
    def _family(self) -> Family:
        return self.family  # type: ignore[attr-defined]

    def _answer(self, question: Question, confidence: Confidence) -> Result:
        raise NotImplementedError
