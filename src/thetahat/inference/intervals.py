"""Estimates, errors and intervals of quantities, by each method."""

import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import ndtri

from thetahat.data.sample import EXACT, LEFT, RIGHT
from thetahat.errors import InputError
from thetahat.estimation.outcome import Outcome, SampleOutcome
from thetahat.estimation.verdict import Finding
from thetahat.inference.adjustment import inflation, share_of_ends
from thetahat.inference.exact import exact_ends
from thetahat.inference.profile import profile_ends
from thetahat.inference.quantity import Quantity, delta_variance, parameters
from thetahat.likelihood.links import EDGE
from thetahat.likelihood.stored import StoredLikelihood
from thetahat.numerics.lanes import some
from thetahat.numerics.objective import lanes_of

Side = Literal["both", "lower", "upper"]
Method = Literal["auto", "exact", "profile", "wald", "bootstrap"]


@dataclass(frozen=True)
class Confidence:
    level: float = 0.95
    method: str = "auto"
    side: str = "both"
    rng: Any = None

    def __post_init__(self) -> None:
        if not isinstance(self.level, numbers.Real) or not 0 < self.level < 1:
            raise InputError(f"level must lie between 0 and 1, such as 0.95 for 95%; it is {self.level!r}.")
        for name, allowed in (("method", list(METHODS)), ("side", ["both", "lower", "upper"])):
            if getattr(self, name) not in allowed:
                raise InputError(f"{name} must be one of {', '.join(allowed)}; it is {getattr(self, name)!r}.")

    @property
    def misses(self) -> tuple[float, float]:
        """The chance that the truth is below the interval, and above it."""
        miss = 1 - self.level
        return {"both": (miss / 2, miss / 2), "lower": (miss, 0.0), "upper": (0.0, miss)}[self.side]


class Bounds(NamedTuple):
    """For each lane of a quantity. A method gives NaN in the lanes that it does not suit."""

    low: np.ndarray
    high: np.ndarray
    method: np.ndarray  # "exact (Garwood)", "profile", ...


def put(result: Bounds, index: np.ndarray, found: Bounds) -> None:
    for whole, part in zip(result, found):
        whole[index] = part


def _blank(quantity: Quantity) -> Bounds:
    count = len(quantity.owner)
    return Bounds(np.full(count, np.nan), np.full(count, np.nan), np.full(count, "", object))


def value_and_error(outcome: Outcome, quantity: Quantity) -> tuple[np.ndarray, np.ndarray]:
    """The estimate, and its standard error by the delta method: NaN where an edge holds the quantity still."""
    u = lanes_of(outcome.solution.u, quantity.owner)
    t, along, _ = quantity(u)
    variance = delta_variance(outcome, quantity, along)
    if (abs(u) == EDGE).any():
        t = quantity.reached(u)
    value, slope = quantity.from_scale(t, *quantity.args)
    return value, np.where((variance > 0) & np.isfinite(t), np.sqrt(variance) * abs(slope), np.nan)


def bounds(outcome: Outcome, quantity: Quantity, confidence: Confidence) -> Bounds:
    """Lanes that the method does not suit get the next one, and say so. NaN where the fit gives no bounds."""
    result = _blank(quantity)
    pending = np.flatnonzero(np.atleast_1d(outcome.solution.finding)[quantity.owner] <= Finding.UNBOUNDED)
    # A profile over a corner at every row would take thousands of passes over a file.
    too_slow = confidence.method == "auto" and outcome.corners[1] and isinstance(outcome.objective, StoredLikelihood)
    for method in METHODS["wald" if too_slow else confidence.method]:
        if not len(pending):
            break
        found = method(outcome, quantity.lanes(pending), confidence)
        put(result, pending, found)
        pending = pending[np.isnan(found.low) | np.isnan(found.high)]
        if outcome.wald_on_scale:  # which has no likelihood to fall back on
            break
        if len(pending) and confidence.method == "exact" and method is _extreme and outcome.solution.u.ndim == 1:
            raise InputError(
                "No exact interval is known for this model and these data; use method='profile' or 'auto'."
            )
    for end, miss, side in zip(result, confidence.misses, (-1, 1)):
        if not miss:
            end[:] = np.where(np.isnan(end), np.nan, quantity.natural(side * np.inf))
    return result


def profile_bounds(outcome: Outcome, quantity: Quantity, scores: Any, method: str) -> Bounds:
    """Ends where the signed root of the likelihood ratio equals `scores`, given as (low, high), each for all lanes or
    for each. An infinite score asks for no end."""
    count = len(quantity.owner)
    score = np.concatenate([np.broadcast_to(end, count) for end in scores])
    ends = score * np.inf
    index = np.flatnonzero(np.isfinite(score))
    wanted = quantity.lanes(index % count)
    side, drop = np.where(score[index] < 0, -1.0, 1.0), np.maximum(score[index] ** 2 / 2, 1e-7)
    ends[index] = side * np.inf
    bounded = np.flatnonzero(~_open_toward_limit(outcome, wanted, side, drop))
    if len(bounded):
        ends[index[bounded]] = profile_ends(outcome, wanted.lanes(bounded), side[bounded], drop[bounded])
    return Bounds(quantity.natural(ends[:count]), quantity.natural(ends[count:]), np.full(count, method, object))


def normal_scores(confidence: Confidence) -> tuple[float, float]:
    low, high = confidence.misses
    return ndtri(low), -ndtri(high)


def _open_toward_limit(outcome: Outcome, quantity: Quantity, side: np.ndarray, drop: np.ndarray) -> np.ndarray:
    """Parameters have no bound toward a limit of the family that fits well enough, even beyond a dip."""
    is_open = np.zeros(len(side), bool)
    if isinstance(outcome, SampleOutcome) and quantity.is_parameter:
        for limit, fit in zip(outcome.family.limits, outcome.limits):
            if fit is not None:
                gap = np.atleast_1d(outcome.solution.value - fit.solution.value)[quantity.owner]
                runs = np.array([limit.runs.get(name, 0) for name in outcome.names])
                is_open |= (gap < drop) & (runs[quantity.parameter] == side)
    return is_open


def _profile(outcome: Outcome, quantity: Quantity, confidence: Confidence) -> Bounds:
    return profile_bounds(outcome, quantity, normal_scores(confidence), "profile")


def _adjusted_profile(outcome: Outcome, quantity: Quantity, confidence: Confidence) -> Bounds:
    if not isinstance(outcome, SampleOutcome):
        return _profile(outcome, quantity, confidence)
    scores, factor = normal_scores(confidence), np.atleast_1d(inflation(outcome))[quantity.owner]
    share = share_of_ends(outcome, quantity) if outcome.model.bounds else 0.0
    from_end = -2 * np.log1p(-confidence.level)
    adjusted = [
        score if np.isinf(score) else np.sign(score) * np.sqrt(factor * (score**2 + share * (from_end - score**2)))
        for score in scores
    ]
    found = profile_bounds(outcome, quantity, adjusted, "profile")
    found.method[(factor > 1) | (share > 0)] = "profile (adjusted)"
    return found


def _bootstrap(outcome: Outcome, quantity: Quantity, confidence: Confidence) -> Bounds:
    from thetahat.inference.bootstrap import bca_ends, replicates_for

    result, finding = _blank(quantity), np.atleast_1d(outcome.solution.finding)
    lanes = [lane for lane in np.unique(quantity.owner) if finding[lane] <= Finding.EDGE]
    for lane, replicates in zip(lanes, replicates_for(outcome, lanes, confidence.rng)):
        index = np.flatnonzero(quantity.owner == lane)
        result.low[index], result.high[index], title = bca_ends(
            replicates, lane, quantity.lanes(index), confidence.misses
        )
        result.method[index] = f"bootstrap ({title})"
    return result


def _wald(outcome: Outcome, quantity: Quantity, confidence: Confidence) -> Bounds:
    value, error = value_and_error(outcome, quantity)
    value = np.where(np.atleast_1d(outcome.solution.finding)[quantity.owner] <= Finding.EDGE, value, np.nan)
    least, most = quantity.natural(-np.inf), quantity.natural(np.inf)
    low, high = (np.clip(value + score * error, least, most) for score in normal_scores(confidence))
    if outcome.wald_on_scale and np.isfinite(least).all():
        t, along, _ = quantity(lanes_of(outcome.solution.u, quantity.owner))
        spread = np.sqrt(delta_variance(outcome, quantity, along))
        low, high = (quantity.natural(t + score * spread) for score in normal_scores(confidence))
    return Bounds(low, high, np.full(len(value), "wald", object))


def _exact(outcome: Outcome, quantity: Quantity, confidence: Confidence) -> Bounds:
    result = _blank(quantity)
    if not isinstance(outcome, SampleOutcome):
        return result
    finding = np.atleast_1d(outcome.solution.finding)[quantity.owner]
    for j, name in enumerate(outcome.names if outcome.family.exact else ()):
        index = np.flatnonzero((quantity.parameter == j) & (finding <= Finding.EDGE))
        if len(index):
            *ends, title = exact_ends(outcome, name, *confidence.misses)
            result.low[index], result.high[index] = _carried(outcome, quantity.lanes(index), j, ends, confidence)
            result.method[index] = f"exact ({title})"
    return result


def _extreme(outcome: Outcome, quantity: Quantity, confidence: Confidence) -> Bounds:
    """When every unit survived, or every count is the least possible, the likelihood is the very tail probability that
    an exact test would use."""
    result, solution = _blank(quantity), outcome.solution
    if not isinstance(outcome, SampleOutcome) or not some(certain := abs(solution.value) < 1e-9):
        return result
    sample, finding = outcome.sample, solution.finding
    one_sided = np.maximum(sample.count_of(RIGHT), sample.count_of(LEFT)) == sample.nobs
    counted = outcome.family.discrete & (sample.count_of(EXACT) == sample.nobs)
    certain = certain & ((finding == Finding.CERTAIN) | (finding == Finding.EDGE))
    scores = [side * np.sqrt(-2 * np.log(miss)) for side, miss in zip((-1, 1), confidence.misses)]
    for suits, title in ((counted, "most extreme sample"), (one_sided, "no failures")):
        if len(index := np.flatnonzero(np.atleast_1d(certain & suits)[quantity.owner])):
            put(result, index, profile_bounds(outcome, quantity.lanes(index), scores, f"exact ({title})"))
    return result


def _carried(outcome: SampleOutcome, quantity: Quantity, j: int, ends: list[Any], confidence: Confidence) -> Any:
    """A parameter's exact ends as those of a quantity that depends on it alone; NaN unless that is monotone."""
    owner = quantity.owner
    if quantity.is_parameter:
        return [np.broadcast_to(end, np.shape(outcome.solution.value)).reshape(-1)[owner] for end in ends]
    if confidence.side != "both":  # which of the parameter's bounds is needed depends on the quantity's direction
        miss, name = 1 - confidence.level, outcome.names[j]
        ends = [exact_ends(outcome, name, miss, 0.0)[0], exact_ends(outcome, name, 0.0, miss)[1]]
    link, constants = outcome.chart.links[j], outcome.chart.constants_of(j)
    first, last = (np.atleast_1d(np.clip(link.coordinate(end, constants), -EDGE, EDGE))[owner] for end in ends)
    u = lanes_of(outcome.solution.u, owner).copy()
    path = []
    for place in np.linspace(first, last, 17):
        u[j] = place
        path.append(quantity.reached(u).copy())
    t = np.array(path)
    monotone = (t[1:] >= t[:-1]).all(0) | (t[1:] <= t[:-1]).all(0)
    return [np.where(monotone, quantity.natural(end), np.nan) for end in (t.min(0), t.max(0))]


# What each choice tries, in order.
METHODS: dict[str, list[Callable[[Outcome, Quantity, Confidence], Bounds]]] = {
    "auto": [_exact, _extreme, _adjusted_profile],
    "exact": [_exact, _extreme, _adjusted_profile],
    "profile": [_profile],
    "wald": [_wald, _profile],
    "bootstrap": [_bootstrap, _exact, _extreme, _adjusted_profile],
}


def parameter_bounds(outcome: Outcome, confidence: Confidence) -> dict[str, Bounds]:
    """Each estimated parameter's bounds, in every lane."""
    names = outcome.names
    if not names:
        return {}
    found = bounds(outcome, parameters(outcome, range(len(names))), confidence)
    return {name: Bounds(*(field.reshape(len(names), -1)[j] for field in found)) for j, name in enumerate(names)}
