"""Answers that follow from a fit: quantiles, tail probabilities, the mean, and formulas in the parameters."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from thetahat.errors import InputError, NoEstimateError
from thetahat.estimation.outcome import Outcome, SampleOutcome
from thetahat.estimation.verdict import Finding
from thetahat.families.family import Family
from thetahat.inference.intervals import Bounds, Confidence, bounds, value_and_error
from thetahat.inference.quantity import Quantity, function_of
from thetahat.likelihood import distribution
from thetahat.likelihood.terms import Names
from thetahat.numerics.roots import solve_increasing
from thetahat.symbolic.algebra import Expr, lift, symbol
from thetahat.symbolic.language import express


class Answer(NamedTuple):
    """For each lane."""

    value: np.ndarray
    error: np.ndarray
    bounds: Bounds


@dataclass(frozen=True)
class Fitted:
    """A fitted distribution in each of some lanes: a fit's, each group's, or a regression's at each new row."""

    outcome: Outcome
    family: Family
    names: Names  # each parameter as an expression
    quantity: Callable[[Expr, dict[str, Any], str | None], Quantity]  # an expression, its other symbols, its scale


def fitted(outcome: SampleOutcome, count: int = 1) -> Fitted:
    """The distribution of one row, at an exposure of 1, `count` times over in each of the outcome's lanes."""
    model, known = outcome.model, outcome.sample.known
    given = dict(zip(model.constants[4 * len(model.links) :], outcome.objective.constants[4 * len(model.links) :]))
    for name in set(model.columns) - {"exposure"}:
        values = known[name]
        if (values != values[..., :1]).any():
            raise InputError(f"{name} differs from row to row, so the rows have no one distribution to describe.")
        given[name] = np.tile(values[..., 0], count)
    return Fitted(
        outcome, model.family, model.params, lambda e, more, scale: function_of(outcome, e, given | more, count, scale)
    )


def answer(outcome: Outcome, quantity: Quantity, confidence: Confidence) -> Answer:
    value, error = value_and_error(outcome, quantity)
    if quantity.constant:
        return Answer(value, np.zeros_like(value), Bounds(value, value, np.full(len(value), "exact", object)))
    return Answer(value, error, bounds(outcome, quantity, confidence))


def formula(outcome: Outcome, text: str, known: dict[str, float], confidence: Confidence) -> Answer:
    names = {name: lift(value) for name, value in known.items()} | {
        link.name: link.expression() for link in outcome.chart.links
    }
    result = answer(outcome, function_of(outcome, express(text, names), {}), confidence)
    if outcome.solution.u.ndim == 1 and outcome.solution.finding <= Finding.EDGE and np.isnan(result.value).any():
        raise InputError(f"The formula {text!r} has no value at the estimates.")
    return result


def quantile(at: Fitted, q: np.ndarray, confidence: Confidence) -> Answer:
    """`q` has an entry for each lane."""
    family = at.family
    if family.discrete:
        return _whole_quantile(at, q, confidence)
    return answer(at.outcome, _quantile(at, q), confidence)


def _quantile(at: Fitted, q: np.ndarray) -> Quantity:
    expression = distribution.quantile_expression(at.family, at.names, symbol(".q", positive=True))
    return at.quantity(expression, {".q": q}, "log" if at.family.values.low >= 0 else "line")


def _odds(at: Fitted, x: np.ndarray, upper: bool) -> Quantity:
    odds = distribution.log_odds_expression(at.family, at.names, symbol("x", positive=at.family.values.low >= 0))
    return at.quantity(-odds if upper else odds, {"x": x}, "odds")


def tail(at: Fitted, x: np.ndarray, upper: bool, confidence: Confidence) -> Answer:
    """P(X > x) if `upper`, else P(X <= x). `x` has an entry for each lane."""
    support, outcome = at.family.values, at.outcome
    x = np.floor(x) if support.whole else x
    quantity = _odds(at, x, upper)
    value, error = value_and_error(outcome, quantity)
    beneath, beyond = x <= support.low - support.whole, x >= support.high
    odds = quantity(np.reshape(outcome.solution.u, (len(outcome.names), -1))[:, quantity.owner])[0]
    certain = beneath | beyond | (np.isinf(odds) & support.whole)
    value = np.where(beneath | beyond, beneath == upper, value)
    found = Bounds(value.copy(), value.copy(), np.full(len(x), "exact", object))
    if len(index := np.flatnonzero(~certain & np.isfinite(odds))):
        for whole, part in zip(found, bounds(outcome, quantity.lanes(index), confidence)):
            whole[index] = part
    if (past := ~certain & ~np.isfinite(odds)).any():
        # x is past the fitted end of the support, but other plausible fits reach it: ask which quantiles could be x.
        flipped = replace(confidence, side=confidence.side if upper else _OTHER_SIDE[confidence.side])
        most, least = (
            _invert(lambda t: _quantile(at, expit(t)), at, x, past, end, flipped, -30.0, 30.0) for end in (0, 1)
        )
        ends = [expit(np.where(abs(t) < 30, t, t * np.inf)) for t in ((-most, -least) if upper else (least, most))]
        found.low[past], found.high[past], found.method[past] = *ends, "profile"
    return Answer(value, np.where(certain, 0.0, error), found)


_OTHER_SIDE = {"both": "both", "lower": "upper", "upper": "lower"}


def _whole_quantile(at: Fitted, q: np.ndarray, confidence: Confidence) -> Answer:
    """The quantile is at most k where P(X <= k) >= q, so its bounds are where that probability's bounds pass q."""
    params = {name: value_and_error(at.outcome, at.quantity(e, {}, None))[0] for name, e in at.names.items()}
    value = distribution.quantile(at.family, q, params)
    low, high = np.broadcast_arrays(*distribution.known_ends(at.family, params), q)[:2]
    flipped, every = replace(confidence, side=_OTHER_SIDE[confidence.side]), np.ones(len(q), bool)
    least, most = (
        _invert(lambda k: _odds(at, k, False), at, q, every, end, flipped, low, np.minimum(high, 2.0**53), value)
        for end in (1, 0)
    )
    method = bounds(at.outcome, _odds(at, np.minimum(value, high - 1), False), confidence).method
    return Answer(value, np.full(len(q), np.nan), Bounds(least, np.where(most < 2.0**53, most, np.inf), method))


def _invert(
    make: Callable[[np.ndarray], Quantity],
    at: Fitted,
    level: np.ndarray,
    wanted: np.ndarray,
    end: int,
    confidence: Confidence,
    low: Any,
    high: Any,
    guess: Any = None,
) -> np.ndarray:
    """In the wanted lanes, the argument at which one end of the interval of `make(argument)` reaches `level`."""
    one_end = replace(confidence, level=1 - confidence.misses[end] or 0.5, side=("lower", "upper")[end])

    def excess(argument: np.ndarray, lanes: np.ndarray) -> np.ndarray:
        index, everywhere = np.atleast_1d(lanes).astype(int), np.zeros(len(level))
        everywhere[index] = argument
        found = bounds(at.outcome, make(everywhere).lanes(index), one_end)[end]
        return np.reshape(found - level[index], np.shape(argument))

    lanes = np.flatnonzero(wanted).astype(float)
    if not confidence.misses[end]:
        return np.broadcast_to(low if end else high, lanes.shape)
    return solve_increasing(excess, low, high, (lanes,), integer=at.family.discrete, guess=guess)


def mean(at: Fitted, confidence: Confidence) -> Answer:
    """NaN in the lanes of a batch where the fitted distribution has no mean; a single fit raises."""
    family, outcome = at.family, at.outcome
    exists: Any = True
    if family.mean_needs:
        exists = value_and_error(outcome, at.quantity(family.express(family.mean_needs, at.names), {}, "line"))[0] > 0.5
    quantity = at.quantity(
        distribution.mean_expression(family, at.names), {}, "log" if family.values.low >= 0 else "line"
    )
    exists = exists & np.isfinite(value_and_error(outcome, quantity)[0])
    if (
        outcome.solution.u.ndim == 1
        and not np.any(exists)
        and (outcome.solution.finding <= Finding.EDGE or not family.mean)
    ):
        needs = f"; it would need {family.mean_needs}" if family.mean and family.mean_needs else ""
        raise NoEstimateError(
            f"This {family.name} has no mean: its tail is too heavy{needs}. Use quantile(0.5), the median."
        )
    result = answer(outcome, quantity, confidence)
    return result._replace(value=np.where(exists, result.value, np.nan))


AT_ARGUMENT: dict[str, Callable[[Fitted, np.ndarray, Confidence], Answer]] = {
    "quantile": quantile,
    "return_level": lambda at, period, confidence: quantile(at, 1 - 1 / period, confidence),
    "sf": lambda at, x, confidence: tail(at, x, True, confidence),
    "cdf": lambda at, x, confidence: tail(at, x, False, confidence),
}


def checked_argument(name: str, values: Any) -> np.ndarray:
    """Numbers that one of `AT_ARGUMENT` can take."""
    at = np.asarray(values, float)
    if name == "quantile" and (outside := ~((at > 0) & (at < 1))).any():
        raise InputError(f"q must lie between 0 and 1, such as 0.1 for B10; it is {at[outside][0]:g}.")
    if name == "return_level" and not ((at > 1) & (at < 1e15)).all():
        raise InputError("period counts observations, such as 100 years, and must be above 1 and below 1e15.")
    if np.isnan(at).any():
        raise InputError(f"The argument of {name} must be a number; it is nan.")
    return at
