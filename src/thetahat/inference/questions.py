"""The questions that can be put to a fitted distribution, by name."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from thetahat.data.levels import position_of
from thetahat.errors import InputError
from thetahat.families.family import Family
from thetahat.inference import answers
from thetahat.inference.answers import Answer
from thetahat.inference.answers.formulas import Formula, lone_call, of_each
from thetahat.inference.confidence import Bounds, Confidence
from thetahat.inference.fitted import Fitted
from thetahat.inference.new_value import INTERVALS, new_value
from thetahat.inference.threshold import above_threshold, require_above, require_tail, require_whole, return_level
from thetahat.likelihood import distribution
from thetahat.progress import stage

Ask = Callable[[Fitted, np.ndarray, Confidence], Answer]  # the distributions, an argument for each, the confidence


def _at_share(name: str, ask: Ask, at: Fitted, q: np.ndarray, confidence: Confidence) -> Answer:
    return above_threshold(at, name, q, ask(at, q, confidence))


def _tvar(at: Fitted, q: np.ndarray, confidence: Confidence) -> Answer:
    found = answers.tvar(at, q, confidence)
    if at.family.peaks:  # the quantile must be above the threshold, and so must its lower bound
        quantile = _at_share("tvar", answers.quantile, at, q, confidence)
        found.value[np.isnan(quantile.value)] = np.nan
        found.bounds.low[quantile.bounds.low == -np.inf] = -np.inf
    return found


def _tail(name: str, at: Fitted, x: np.ndarray, confidence: Confidence) -> Answer:
    require_above(at, name, x)
    return answers.tail(at, x, name == "sf", confidence)


def _density(name: str, ask: Ask, at: Fitted, x: np.ndarray, confidence: Confidence) -> Answer:
    require_above(at, name, x, or_at=False)
    return ask(at, x, confidence)


def _of_whole(title: str, ask: Ask, at: Fitted, x: np.ndarray, confidence: Confidence) -> Answer:
    require_whole(at, title)
    return ask(at, x, confidence)


QUESTIONS: dict[str, Ask] = {
    "quantile": partial(_at_share, "quantile", answers.quantile),
    "return_level": return_level,
    "sf": partial(_tail, "sf"),
    "cdf": partial(_tail, "cdf"),
    "pdf": partial(_density, "pdf", answers.pdf),
    "hazard": partial(_density, "hazard", answers.hazard),
    "mean": partial(_of_whole, "The mean", lambda at, _, confidence: answers.mean(at, confidence)),
    "variance": partial(_of_whole, "The variance", lambda at, _, confidence: answers.variance(at, confidence)),
    "limited_mean": partial(_of_whole, "A limited mean", answers.limited_mean),
    "tvar": _tvar,
    "new_value": partial(_of_whole, "The interval for a new value", new_value),
}
_FAR = np.log(1e-6)  # of the chance of a given value
_TAILS_TRIED = 8  # for the quantile of a count, each with an interval of its own


def checked_argument(name: str, values: np.ndarray | float) -> np.ndarray:
    """Numbers that one of `QUESTIONS` can take."""
    at = np.asarray(values, float)
    if name in ("quantile", "tvar") and (outside := ~((at > 0) & (at < 1))).any():
        example = "0.1 for B10" if name == "quantile" else "0.99"
        raise InputError(f"q must lie between 0 and 1, such as {example}; it is {at[outside][0]:g}.")
    if np.isnan(at).any():
        raise InputError(f"The argument of {name} must be a number; it is nan.")
    return at


@dataclass(frozen=True)
class Question:
    """One of `QUESTIONS`, or a formula, as it was asked. Its arrays have one shape."""

    name: str
    at: np.ndarray | None = None
    given: np.ndarray | None = None  # that X is above this
    is_formula: bool = False
    of_level: bool = False  # the argument is the position of a label

    @classmethod
    def about_label(cls, family: Family, name: str, label: object) -> "Question":
        """Its probability; or, where the levels have an order, that of being above it or not."""
        if name != "pdf" and not (family.cuts and name in ("sf", "cdf")):
            raise InputError(_no_such_answer(family, name))
        position = position_of(label, family.levels or ())
        return cls(family.chances[position]) if name == "pdf" else cls(name, np.array(float(position)), of_level=True)

    @property
    def shape(self) -> tuple[int, ...]:
        return next((each.shape for each in (self.at, self.given) if each is not None), ())

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    def map(self, change: Callable[[np.ndarray], np.ndarray]) -> "Question":
        at, given = (None if each is None else change(each) for each in (self.at, self.given))
        return replace(self, at=at, given=given)

    def cost(self, discrete: bool) -> int:
        """In intervals, for each distribution."""
        searched = discrete and self.name in ("quantile", "return_level")
        return INTERVALS if self.name == "new_value" else _TAILS_TRIED if searched else 1

    @stage("Intervals")
    def answer(self, at: Fitted, confidence: Confidence) -> Answer:
        """Its arrays have an entry for each of the distributions."""
        count = len(at.owner)
        if self.is_formula:
            return _formula(at, self.name, confidence)
        if self.name in at.family.chances:
            return answers.parameter(at, self.name, confidence)
        if at.family.chances and not self.of_level:
            raise InputError(_no_such_answer(at.family, self.name))
        arguments = np.zeros(count) if self.at is None else self.at.ravel()
        if self.given is None:
            found = QUESTIONS[self.name](at, arguments, confidence)
        else:
            found = _conditional(QUESTIONS[self.name], at, arguments, self.given.ravel(), confidence)
        if self.name == "hazard":
            found = _only_where(at, ~np.isnan(found.value), found, f"hazard({arguments[0]:.15g})")
        return found


def _no_such_answer(family: Family, name: str) -> str:
    asks = "pdf, cdf or sf" if family.cuts else "pdf"
    return f"The values of {family.name} are labels, which have no {name.replace('_', ' ')}. Ask {asks} of a label."


def _formula(at: Fitted, text: str, confidence: Confidence) -> Answer:
    """One that is just a call is that question, with all its special cases."""
    if call := lone_call(text):
        name, number = call
        arguments = None if number is None else checked_argument(name, np.full(len(at.owner), number))
        return Question(name, arguments).answer(at, confidence)
    formula = Formula.of(at.family, text)
    require_tail(at, formula)
    return of_each(at, formula, confidence)


def _conditional(ask: Ask, at: Fitted, arguments: np.ndarray, given: np.ndarray, confidence: Confidence) -> Answer:
    """NaN where the fitted distribution has no value above the given one."""
    require_above(at, "given", given)
    answers.require_line(at, "value given that it is above another")
    support, found = at.family.values, Answer.blank(len(given))
    chance = distribution.log_tail(at.family, given, at.estimates(), upper=True)
    estimated = np.atleast_1d(at.estimation.solution.has_estimate)[at.owner]
    possible = (chance > -np.inf) | (~estimated & (given < at.known_ends()[1]))
    certain = given < support.low if support.step else given <= support.low
    if len(index := np.flatnonzero(certain)):
        found.put(index, ask(at.select(index), arguments[index], confidence))
    for far in (False, True):
        if len(index := np.flatnonzero(possible & ~certain & ((chance < _FAR) == far))):
            found.put(index, ask(at.select(index).above(given[index], far), arguments[index], confidence))
    return _only_where(at, possible, found, f"given={given[0]:.15g}")


def _only_where(at: Fitted, reached: np.ndarray, found: Answer, asked: str) -> Answer:
    """A single fit raises if that is nowhere."""
    if not reached.any() and at.estimation.solution.u.ndim == 1 and at.estimation.solution.has_estimate:
        raise InputError(f"{asked} has no answer: the fitted {at.family.name} has no value so large.")
    value, error, low, high = np.where(reached, [found.value, found.error, *found.bounds[:2]], np.nan)
    return Answer(value, error, Bounds(low, high, np.where(reached, found.bounds.method, "")))
