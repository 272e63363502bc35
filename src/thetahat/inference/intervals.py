"""The intervals of quantities, by each method."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit

from thetahat.data.sample import EXACT, LEFT, RIGHT
from thetahat.errors import InputError
from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import Termination
from thetahat.inference.adjustment import inflation, share_of_ends
from thetahat.inference.confidence import Bounds, Confidence
from thetahat.inference.exact import exact_ends
from thetahat.inference.policy import too_slow
from thetahat.inference.profile.ends import profile_ends
from thetahat.inference.quantity import Quantity, of_links, of_parameters, scaled_estimate, value_and_error
from thetahat.numerics.batch import Numbers, columns, some
from thetahat.numerics.tolerances import BOUNDARY, TINY_STEP
from thetahat.progress import track

CELLS = 2_000_000  # of the matrices that a batch of profile ends needs
_MONOTONE_PROBES = 17
_LEAST_DROP = 1e-7


def bounds(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Bounds:
    """Elements that the method does not suit get the next one, and say so. NaN where the fit gives no bounds."""
    result, single = Bounds.blank(len(quantity)), estimation.solution.u.ndim == 1
    pending = np.flatnonzero(quantity.of_owners(estimation.solution.has_bounds))
    for method in METHODS[confidence.method]:
        if not len(pending):
            break
        if method is _adjusted_profile and confidence.method == "exact" and single:
            raise InputError(
                "No exact interval is known for this model and these data; use method='profile' or 'auto'."
            )
        if (
            method is _profile
            and confidence.method != "profile"
            and too_slow(estimation, len(pending), confidence.quick)
        ):
            break
        found = method(estimation, quantity.select(pending), confidence)
        result.put(pending, found)
        pending = pending[np.isnan(found.low) | np.isnan(found.high)]
    for end, miss, side in zip(result, confidence.misses, (-1, 1)):
        if not miss:
            end[:] = np.where(np.isnan(end), np.nan, quantity.natural(side * np.inf))
    return result


def parameter_bounds(estimation: Estimation, confidence: Confidence, which: Sequence[int] | None = None) -> Bounds:
    """Of each reported parameter in turn, or of these, in every element of the estimation."""
    k = len(estimation.names)
    which = range(k) if which is None else which
    if estimation.parameters.reporting:
        expressions = list(estimation.parameters.expressions().values())
        quantities = [of_parameters(estimation, expressions[j]) for j in which]
    else:
        step = max(1, k if confidence.method.startswith("wald") else CELLS // max(2 * k * k, 1))
        quantities = [of_links(estimation, which[start : start + step]) for start in range(0, len(which), step)]
    if len(quantities) == 1:
        return bounds(estimation, quantities[0], confidence)
    parts = [bounds(estimation, quantity, confidence) for quantity in track(quantities, "Intervals")]
    return Bounds(*map(np.concatenate, zip(Bounds.blank(0), *parts)))


# The profile likelihood


def _profile(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Bounds:
    return _profile_bounds(estimation, quantity, confidence.normal_scores, "profile")


def _adjusted_profile(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Bounds:
    """The adjustment is known only for one sample."""
    if not estimation.one_sample:
        return _profile(estimation, quantity, confidence)
    factor = quantity.of_owners(inflation(estimation))
    share = share_of_ends(estimation, quantity) if estimation.model.bounds else 0.0
    from_end = -2 * np.log1p(-confidence.level)
    adjusted = [
        score if np.isinf(score) else np.sign(score) * np.sqrt(factor * (score**2 + share * (from_end - score**2)))
        for score in confidence.normal_scores
    ]
    found = _profile_bounds(estimation, quantity, adjusted, "profile")
    found.method[(factor > 1) | (share > 0)] = "profile (adjusted)"
    return found


def _profile_bounds(
    estimation: Estimation, quantity: Quantity, scores: Sequence[Numbers | float], title: str
) -> Bounds:
    """Ends where the signed root of the likelihood ratio equals `scores`, given as (low, high), each for all elements
    or for each. An infinite score asks for no end."""
    count = len(quantity)
    score = np.concatenate([np.broadcast_to(end, count) for end in scores])
    ends, wanted = score * np.inf, np.flatnonzero(np.isfinite(score))
    if len(wanted):
        side, drop = np.where(score[wanted] < 0, -1.0, 1.0), np.maximum(score[wanted] ** 2 / 2, _LEAST_DROP)
        ends[wanted] = profile_ends(estimation, quantity.select(wanted % count), side, drop)
    return Bounds(quantity.natural(ends[:count]), quantity.natural(ends[count:]), np.full(count, title, object))


# Wald's method


def _wald(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Bounds:
    value, error = value_and_error(estimation, quantity)
    value = np.where(quantity.of_owners(estimation.solution.has_estimate), value, np.nan)
    least, most = quantity.natural(-np.inf), quantity.natural(np.inf)
    low, high = (np.clip(value + score * error, least, most) for score in confidence.normal_scores)
    return Bounds(low, high, np.full(len(value), "wald", object))


def _wald_link(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Bounds:
    """On the log or the logit scale. For a quantity on the whole line that is the plain interval."""
    has_end = np.isfinite(quantity.natural(-np.inf)) | np.isfinite(quantity.natural(np.inf))
    result = Bounds.blank(len(quantity)) if has_end.all() else _wald(estimation, quantity, confidence)
    if has_end.any():
        t, error = scaled_estimate(estimation, quantity)
        t = np.where(quantity.of_owners(estimation.solution.has_estimate), t, np.nan)
        for end, score in zip(result, confidence.normal_scores):
            on_odds = quantity.scale == "odds"
            found = expit(np.sinh(t) + score * error * np.cosh(t)) if on_odds else quantity.natural(t + score * error)
            end[has_end] = found[has_end]
        result.method[has_end] = "wald_link"
    return result


def _bootstrap(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Bounds:
    from thetahat.inference.bootstrap import bca_bounds, replicates_for

    result = Bounds.blank(len(quantity))
    elements = np.unique(quantity.owner[quantity.of_owners(estimation.solution.has_estimate)]).tolist()
    for element, replicates in zip(elements, replicates_for(estimation, elements, confidence.rng)):
        index = np.flatnonzero(quantity.owner == element)
        result.put(index, bca_bounds(replicates, element, quantity.select(index), confidence.misses))
    return result


# Exact intervals


def _exact(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Bounds:
    result = Bounds.blank(len(quantity))
    estimated = quantity.of_owners(estimation.solution.has_estimate)
    for j, name in enumerate(estimation.model.free if estimation.one_sample and estimation.family.exact else ()):
        if len(index := np.flatnonzero((quantity.coordinate == j) & estimated)):
            *ends, title = exact_ends(estimation, name, *confidence.misses)
            result.low[index], result.high[index] = _carried(estimation, quantity.select(index), j, ends, confidence)
            result.method[index] = f"exact ({title})"
    return result


def _carried(
    estimation: Estimation, quantity: Quantity, j: int, ends: Sequence[Numbers], confidence: Confidence
) -> list[np.ndarray]:
    """A parameter's exact ends as those of a quantity that depends on it alone; NaN unless that is monotone."""
    name, shape = estimation.model.free[j], np.shape(estimation.solution.value)
    if quantity.scale == "coordinate" and name not in estimation.model.driven:
        return [quantity.of_owners(np.broadcast_to(end, shape)) for end in ends]
    if confidence.side != "both":  # which of the parameter's bounds is needed depends on the quantity's direction
        miss = 1 - confidence.level
        ends = [exact_ends(estimation, name, miss, 0.0)[0], exact_ends(estimation, name, 0.0, miss)[1]]
    places = (quantity.of_owners(estimation.parameters.shift_to(j, end)) for end in ends)
    first, last = (np.where(np.isinf(place), np.sign(place) * BOUNDARY, place) for place in places)
    u, path, slopes = columns(estimation.solution.u, quantity.owner).copy(), [], []
    for place in np.linspace(first, last, _MONOTONE_PROBES):
        u[j] = place
        path.append(quantity.reached(u).copy())
        slopes.append(quantity.linearized(u)[1][j])
    t = np.array(path)
    rises = (t[1:] > t[:-1]).any(0) | (np.array(slopes) > 0).any(0)
    falls = (t[1:] < t[:-1]).any(0) | (np.array(slopes) < 0).any(0)
    monotone = ~(rises & falls) & ~np.isnan(t).any(0)
    return [np.where(monotone, quantity.natural(end), np.nan) for end in (t.min(0), t.max(0))]


def _extreme(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Bounds:
    """When every unit survived, or every count is the least possible, the likelihood is the very tail probability that
    an exact test would use."""
    result, solution, rows = Bounds.blank(len(quantity)), estimation.solution, estimation.observations
    if not estimation.one_sample or not some(certain := abs(solution.value) < TINY_STEP):
        return result
    certain = certain & solution.ended(Termination.PERFECT_FIT, Termination.BOUNDARY)
    one_sided = np.maximum(rows.count_of(RIGHT), rows.count_of(LEFT)) == rows.nobs
    counted = estimation.family.discrete & (rows.count_of(EXACT) == rows.nobs)
    scores = [side * np.sqrt(-2 * np.log(miss)) for side, miss in zip((-1, 1), confidence.misses)]
    for suits, title in ((counted, "most extreme sample"), (one_sided, "no failures")):
        if len(index := np.flatnonzero(quantity.of_owners(certain & suits))):
            result.put(index, _profile_bounds(estimation, quantity.select(index), scores, f"exact ({title})"))
    return result


# What each choice tries, in order.
METHODS: dict[str, list[Callable[[Estimation, Quantity, Confidence], Bounds]]] = {
    "auto": [_exact, _extreme, _adjusted_profile],
    "exact": [_exact, _extreme, _adjusted_profile],
    "profile": [_profile],
    "wald": [_wald, _profile],
    "wald_link": [_wald_link, _profile],
    "bootstrap": [_bootstrap, _exact, _extreme, _adjusted_profile],
}
