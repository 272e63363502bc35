"""A forecast of the events to come."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from thetahat.data.arguments import numeric
from thetahat.data.design.new_rows import table_of
from thetahat.data.given import Given, gather
from thetahat.data.observe import numbers_of
from thetahat.errors import InputError
from thetahat.inference import policy
from thetahat.inference.confidence import Confidence
from thetahat.inference.fitted import Fitted
from thetahat.inference.questions import Question
from thetahat.results.estimate import Estimate, Interval

if TYPE_CHECKING:
    import pandas

    from thetahat.inference.forecast import Survivors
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


def forecast_of(
    fit: "Fit", horizon: ArrayLike, confidence: Confidence, new_data: Any, age: Any, units: Any
) -> Forecast:
    from thetahat.inference.forecast import INTERVALS, forecast

    question = checked_horizon(horizon)
    fit._require_family()
    survivors = _fitted_units(fit) if None is new_data is age is units else _other_units(fit, new_data, age, units)
    chosen, shape = policy.resolved(survivors.at.estimation, confidence, INTERVALS * question.size), question.shape
    expected, count, at_risk = forecast(survivors, np.ravel(np.asarray(question.at)), chosen)
    estimate = Estimate.of(question, expected, confidence, None if fit.has_estimate else fit.reason, shape)
    return Forecast(**vars(estimate), prediction=Interval.of(count, confidence, shape), at_risk=float(at_risk[0]))


def _fitted_units(fit: "Fit") -> "Survivors":
    from thetahat.inference.forecast import Survivors

    fit._require_rows()
    survivors = Survivors.of(fit._bounded())
    if not survivors.total[0]:
        raise InputError(
            "A forecast is of the rows that have had no event yet, and these data have none. Mark them with event= or"
            " right_censored=; for other units, give age= and units= (--age, --units)."
        )
    return survivors


def _other_units(fit: "Fit", new_data: Any, age: Any, units: Any) -> "Survivors":
    from thetahat.inference.forecast import Survivors

    if age is None:
        raise InputError("A forecast for other units needs their age= (--age), which is 0 for new ones.")
    if new_data is None and fit.formulas and any(design.columns for design in fit._estimation.designs.values()):
        raise InputError("In a regression, other units need their covariates: give new_data= (--predict FILE).")
    table = None if new_data is None else table_of(new_data)
    rows = None if table is None else fit.predict(table)
    roles = {"age": age, "units": 1 if units is None else units}
    if table is not None and rows is not None and len(rows) > 1:  # so that the lengths and any indexes must agree
        roles["new_data"] = table.names[0]
    ages, weights = _ages_and_units(gather(roles, table))
    if rows is None:
        at = Fitted.of(fit._bounded(), len(ages))
    else:
        some = rows._some(np.arange(len(ages)) % len(rows))
        at = Fitted.at(fit._bounded(), len(ages), some._known, some._covariates)
    return Survivors(at, ages[None], weights[None])


def _ages_and_units(given: Given) -> tuple[np.ndarray, np.ndarray]:
    count = len(given) if given.columns else 1
    ages, units = (np.broadcast_to(numbers_of(given, role), count) for role in ("age", "units"))
    given.require("age", np.isfinite(ages), "must be finite")
    given.require("units", np.isfinite(units) & (units >= 0), "must be counts, finite and not negative")
    if not units.any():
        raise InputError("There are no units to forecast for.")
    return ages, units
