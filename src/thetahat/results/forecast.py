"""A forecast of the events to come."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from thetahat.data.arguments import numeric
from thetahat.errors import InputError
from thetahat.inference import policy
from thetahat.inference.confidence import Confidence
from thetahat.inference.questions import Question
from thetahat.results.estimate import Estimate, Interval

if TYPE_CHECKING:
    import pandas

    from thetahat.results.fit import Fit


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Forecast(Estimate):
    """The expected number of events among the rows that have had none yet. `ci` is for that expected number.

    Attributes:
        prediction: An `Interval` for the count itself.
        at_risk: The total weight of those rows.
    """

    prediction: Interval
    at_risk: float

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"prediction": np.array(self.prediction).tolist(), "at_risk": self.at_risk}

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each horizon."""
        return super().to_frame().assign(count_low=self.prediction.low, count_high=self.prediction.high)


def checked_horizon(horizon: ArrayLike) -> Question:
    at = numeric("horizon", horizon)
    if (wrong := ~((at > 0) & (at < np.inf))).any():
        raise InputError(f"horizon is the time to come, and must be finite and above 0; it is {at[wrong][0]:g}.")
    return Question("forecast", at)


def forecast_of(fit: "Fit", horizon: ArrayLike, confidence: Confidence) -> Forecast:
    from thetahat.inference.forecast import INTERVALS, forecast

    question = checked_horizon(horizon)
    fit._require_family()
    fit._require_rows()
    estimation, shape = fit._bounded(), question.shape
    chosen = policy.resolved(estimation, confidence, INTERVALS * question.size)
    expected, count, at_risk = forecast(estimation, np.ravel(np.asarray(question.at)), chosen)
    if not at_risk[0]:
        raise InputError(
            "A forecast is of the rows that have had no event yet, and these data have none. Mark them with event= or"
            " right_censored=; for new units, use cdf."
        )
    estimate = Estimate.of(question, expected, confidence, None if fit.has_estimate else fit.reason, shape)
    return Forecast(**vars(estimate), prediction=Interval.of(count, confidence, shape), at_risk=float(at_risk[0]))
