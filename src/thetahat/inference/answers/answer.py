"""A quantity with its error and its interval, in each element of a batch."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from thetahat.estimation.result import Estimation
from thetahat.families.domain import parse_domain
from thetahat.inference.confidence import Bounds, Confidence
from thetahat.inference.fitted import Fitted
from thetahat.inference.intervals import bounds, parameter_bounds
from thetahat.inference.quantity import Quantity, Scale, value_and_error
from thetahat.symbolic.algebra import symbol

_CHANCE = parse_domain("[0, 1]")


class Answer(NamedTuple):
    """For each element."""

    value: np.ndarray
    error: np.ndarray
    bounds: Bounds

    @classmethod
    def blank(cls, count: int) -> "Answer":
        return cls(np.full(count, np.nan), np.full(count, np.nan), Bounds.blank(count))

    def put(self, index: np.ndarray, found: "Answer") -> None:
        self.value[index], self.error[index] = found.value, found.error
        self.bounds.put(index, found.bounds)


def answer(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Answer:
    value, error = value_and_error(estimation, quantity)
    if quantity.constant:
        return Answer(
            value, np.zeros_like(value), Bounds(value.copy(), value.copy(), np.full(len(value), "exact", object))
        )
    return Answer(value, error, bounds(estimation, quantity, confidence))


def estimates(estimation: Estimation, confidence: Confidence, which: list[int] | None = None) -> Answer:
    """Each reported parameter in turn, or these."""
    rows = slice(None) if which is None else which
    found = parameter_bounds(estimation, confidence, which)
    return Answer(estimation.estimates[rows].ravel(), estimation.errors[rows].ravel(), found)


def parameter(at: Fitted, name: str, confidence: Confidence) -> Answer:
    """One of the family's, as these rows have it."""
    family, expression = at.family, at.family.express(name, at.params)
    if name in family.chances:
        log_odds = family.expressions.log_odds_of(at.params, family.chances.index(name))
        quantity = replace(at.quantity(log_odds, "odds"), parameter=name)
    else:
        odds = expression.lone("expit")
        quantity = at.quantity(odds.args[0], "odds") if odds else at.quantity(expression)
    domain = at.family.domains.get(name, _CHANCE)
    return within(answer(at.estimation, quantity, confidence), domain.low, domain.high)


def within(found: Answer, least: np.ndarray | float, most: np.ndarray | float) -> Answer:
    """A link may reach further than what it gives can."""
    low, high = (np.clip(end, least, most) for end in found.bounds[:2])
    return found._replace(bounds=Bounds(low, high, found.bounds.method))


def scale_of_values(at: Fitted) -> Scale:
    """The log, if the family or a fixed parameter allows no negative value."""
    return "log" if np.all(at.known_ends()[0] >= 0) else "line"


def smooth_quantile(at: Fitted, q: np.ndarray) -> Quantity:
    expression = at.family.expressions.quantile(at.params, symbol(".q", positive=True))
    return at.quantity(expression, scale_of_values(at), **{".q": q})
