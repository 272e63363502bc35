"""The intervals of quantities, by each method."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from thetahat.data.sample import EXACT, LEFT, RIGHT
from thetahat.data.support import count_of_densities
from thetahat.errors import InputError
from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import Termination
from thetahat.estimation.strategies.enumeration import listed_values
from thetahat.inference import cutoffs, policy
from thetahat.inference.confidence import Bounds, Confidence
from thetahat.inference.discrete import by_enumeration, onto_values
from thetahat.inference.exact import exact_ends
from thetahat.inference.linear_model import Pivots, is_linear_model
from thetahat.inference.modified.ends import modified_ends
from thetahat.inference.profile.ends import profile_ends
from thetahat.inference.quantity import Quantity, of_links, of_reported
from thetahat.inference.wald import ROBUST, robust, wald, wald_link, wald_link_where_sound
from thetahat.numerics.batch import Numbers, columns, inner, some
from thetahat.numerics.tolerances import BOUNDARY, NEGLIGIBLE, TINY_STEP
from thetahat.progress import track

CELLS = 2_000_000  # of the matrices that a batch of profile ends needs
STUDENT, AT_END = "calibrated (Student)", "calibrated (end of support)"
NO_EXACT = "No exact interval is known for this model and these data; use method='auto'."
_PROBES = np.linspace(0, 1, 9)  # between two exact ends, at which a quantity must be monotone
BLIND_TO_POLES = ("wald", "wald_link", "bootstrap")  # these follow no profile, and are given as they are defined

Method = Callable[[Estimation, Quantity, Confidence], Bounds]


def bounds(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Bounds:
    """Elements that the method does not suit get the next one, and say so. NaN where the fit gives no bounds."""
    result = Bounds.blank(len(quantity))
    pending = np.flatnonzero(quantity.of_owners(estimation.solution.has_bounds))
    for method in _methods(estimation, confidence):
        if not len(pending):
            break
        for index in [pending] if method in _AT_ONCE else track(batches(estimation, pending), "Intervals"):
            result.put(index, method(estimation, quantity.select(index), confidence))
        pending = pending[np.isnan(result.low[pending]) | np.isnan(result.high[pending])]
    for end, miss, side in zip(result, confidence.misses, (-1, 1)):
        if estimation.barrier:  # which stops just short of a constraint
            end[abs(end) < NEGLIGIBLE * np.nan_to_num(result.high - result.low, posinf=0)] = 0.0
        if not miss:
            end[:] = np.where(np.isnan(end), np.nan, quantity.natural(side * np.inf))
    by_default = confidence.method == "wald_link" and not estimation.has_rows
    if quantity.poles and (by_default or confidence.method not in BLIND_TO_POLES):
        _across_poles(estimation, quantity, confidence, result)
    onto_values(estimation, quantity, result)
    return result


def batches(estimation: Estimation, elements: np.ndarray) -> list[np.ndarray]:
    """For work that needs a Hessian for each element."""
    step = max(1, CELLS // max(2 * estimation.size**2, 1))
    return [elements[start : start + step] for start in range(0, len(elements), step)]


def _across_poles(estimation: Estimation, quantity: Quantity, confidence: Confidence, result: Bounds) -> None:
    """Where a divisor may be on either side of 0, the plausible values of a ratio reach both infinities (Fieller 1954,
    "Some problems in interval estimation"). A profile finds only the piece that has the estimate."""
    least, most = quantity.natural(-np.inf), quantity.natural(np.inf)
    suspect = (result.low == least) | (result.high == most) | np.isin(result.method, ["wald_link", "wald", ROBUST])
    miss = min(2 * max(confidence.misses), 0.99)
    either_side = replace(confidence, level=1 - miss, miss=miss, side="both", method="auto")
    for pole in quantity.poles if len(index := np.flatnonzero(suspect)) else ():
        if not pole.constant:
            low, high, _ = bounds(estimation, pole.select(index), either_side)
            crossed = index[(low < 0) & (high > 0)]
            result.low[crossed], result.high[crossed] = least[crossed], most[crossed]


def _methods(estimation: Estimation, confidence: Confidence) -> list[Method]:
    if estimation.has_rows:
        finite = confidence.method not in ("exact", "bootstrap") and listed_values(estimation.parameters)
        return [by_enumeration] * bool(finite) + (_IF_LARGE if confidence.large else METHODS[confidence.method])
    return [*_WITHOUT_ROWS.get(confidence.method, ()), lambda _, quantity, __: without_rows(len(quantity))]


def without_rows(count: int) -> Bounds:
    """What a loaded fit has where there is no Wald's interval."""
    return Bounds.blank(count)._replace(method=np.full(count, "none (needs the rows)", object))


def parameter_bounds(estimation: Estimation, confidence: Confidence, which: Sequence[int] | None = None) -> Bounds:
    """Of each reported parameter in turn, or of these, in every element of the estimation."""
    quantities = parameter_quantities(estimation, range(len(estimation.names)) if which is None else which)
    if len(quantities) == 1:
        return bounds(estimation, quantities[0], confidence)
    parts = [bounds(estimation, quantity, confidence) for quantity in track(quantities, "Intervals")]
    return Bounds(*map(np.concatenate, zip(Bounds.blank(0), *parts)))


def parameter_quantities(estimation: Estimation, which: Sequence[int]) -> list[Quantity]:
    """These reported parameters in order. Neighbours that are searched themselves make one quantity."""
    names, found = estimation.names, []
    links = {link.name: j for j, link in enumerate(estimation.parameters.links)}
    for is_link, run in itertools.groupby((names[j] for j in which), links.__contains__):
        own = list(run)
        found += [of_links(estimation, [links[name] for name in own])] if is_link else of_reported(estimation, own)
    return found


# The profile likelihood


def _profile(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Bounds:
    return _at_scores(estimation, quantity, confidence.normal_scores, "profile")


def _modified(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Bounds:
    count, calibration = len(quantity), cache(partial(_calibration, estimation, quantity, confidence))
    ends, lost = np.repeat(confidence.normal_scores, count), np.zeros(2 * count, bool)
    wanted = np.flatnonzero(np.isfinite(ends))
    ends[wanted], lost[wanted] = modified_ends(
        estimation, quantity.select(wanted % count), ends[wanted], lambda: np.concatenate(calibration()[0])[wanted]
    )
    titles, lost_ends = np.full(count, "modified", object), lost.reshape(2, count).sum(0)
    if lost.any():
        titles[lost_ends > 0] = "modified (one end calibrated)"
        titles = np.where(lost_ends == len(wanted) // count, calibration()[1], titles)
    return Bounds(quantity.natural(ends[:count]), quantity.natural(ends[count:]), titles)


def _calibrated(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Bounds:
    roots, titles = _calibration(estimation, quantity, confidence)
    return _at_scores(estimation, quantity, roots, "profile")._replace(method=titles)


def _calibration(
    estimation: Estimation, quantity: Quantity, confidence: Confidence
) -> tuple[list[np.ndarray], np.ndarray]:
    """The signed roots at the two ends, and what each interval is called."""
    count, df = cutoffs.measurements(estimation, quantity)
    roots = [cutoffs.student_root(miss, count, df) for miss in confidence.misses]
    parts, sides = cutoffs.error_parts(estimation, quantity), [side for side, miss in confidence.sides if miss]
    if (at_end := parts[0] != 0).any():
        root = cutoffs.root_with_ends(parts[:, at_end], sides, np.minimum(*roots)[at_end])
        for side in sides:
            roots[side > 0][at_end] = root
    return [-roots[0], roots[1]], np.select([at_end, count > 0], [AT_END, STUDENT], "profile").astype(object)


def _at_scores(
    estimation: Estimation,
    quantity: Quantity,
    scores: Sequence[Numbers | float],
    title: str,
) -> Bounds:
    """Ends where a signed root equals `scores`, given as (low, high), each for all elements or for each. An infinite
    score asks for no end."""
    count = len(quantity)
    ends = np.concatenate([np.full(count, end) for end in scores])
    if len(wanted := np.flatnonzero(np.isfinite(ends))):
        ends[wanted] = profile_ends(estimation, quantity.select(wanted % count), ends[wanted]).t
    return Bounds(quantity.natural(ends[:count]), quantity.natural(ends[count:]), np.full(count, title, object))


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
    if quantity.parameter and estimation.family.levels and estimation.family.exact:
        *ends, title = exact_ends(estimation, quantity.parameter, *confidence.misses)
        result.low[:], result.high[:] = (np.where(estimated, quantity.of_owners(end), np.nan) for end in ends)
        result.method[:] = f"exact ({title})"
        return result
    for j, name in enumerate(estimation.model.free if estimation.one_sample and estimation.family.exact else ()):
        if len(index := np.flatnonzero((quantity.coordinate == j) & estimated)):
            *ends, title = exact_ends(estimation, name, *confidence.misses)
            if not title:
                break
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
        miss = max(confidence.misses)
        ends = [exact_ends(estimation, name, miss, 0.0)[0], exact_ends(estimation, name, 0.0, miss)[1]]
    places = (quantity.of_owners(estimation.parameters.shift_to(j, end)) for end in ends)
    first, last = (np.where(np.isinf(place), np.sign(place) * BOUNDARY, place) for place in places)
    u, axis = columns(estimation.solution.u, quantity.owner), np.eye(estimation.size)[j, :, None]
    return _image(quantity, (np.where(axis, first + share * (last - first), u) for share in _PROBES), axis + 0 * u)


def _linear_model(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Bounds:
    result = Bounds.blank(len(quantity))
    if not len(index := np.flatnonzero(quantity.of_owners(is_linear_model(estimation)))):
        return result
    pivots = Pivots.of(estimation, quantity.select(index))
    first, last = (pivots.end(miss or 1 - confidence.level, side) for side, miss in confidence.sides)

    def path(shares: np.ndarray) -> Iterator[np.ndarray]:
        return (pivots.point((first + share * (last - first)) * pivots.direction) for share in shares)

    low, high = _image(
        pivots.quantity, path(_PROBES[[0, -1]] if quantity.scale == "coordinate" else _PROBES), pivots.direction
    )
    low, high = np.where(np.isnan(first) | np.isnan(last), np.nan, [low, high])
    crossed = first > last  # as one-sided bounds do below a level of a half
    result.put(index, Bounds(np.where(crossed, high, low), np.where(crossed, low, high), pivots.titles))
    return result


def _image(quantity: Quantity, path: Iterable[np.ndarray], direction: np.ndarray) -> list[np.ndarray]:
    """The least and the most of a quantity along a straight path; NaN unless it is monotone there."""
    t, slopes = map(np.array, zip(*((quantity.reached(u), inner(quantity.linearized(u)[1], direction)) for u in path)))
    monotone = ((t[1:] >= t[:-1]).all(0) | (t[1:] <= t[:-1]).all(0)) & ~((slopes > 0).any(0) & (slopes < 0).any(0))
    return [np.where(monotone, quantity.natural(end), np.nan) for end in (t.min(0), t.max(0))]


def _extreme(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Bounds:
    """When every unit survived, or every count is the least possible, the likelihood is the very tail probability that
    an exact test would use."""
    result, solution, rows = Bounds.blank(len(quantity)), estimation.solution, estimation.observations
    if not estimation.one_sample or not some(certain := abs(solution.value) < TINY_STEP):
        return result
    certain = certain & solution.ended(Termination.PERFECT_FIT, Termination.BOUNDARY)
    one_sided = np.maximum(rows.count_of(RIGHT), rows.count_of(LEFT)) == rows.nobs
    counted = (count_of_densities(estimation.family, rows) == 0) & (rows.count_of(EXACT) == rows.nobs)
    scores = [side * np.sqrt(-2 * np.log(miss)) for side, miss in zip((-1, 1), confidence.misses)]
    for suits, title in ((counted, "most extreme sample"), (one_sided, "no failures")):
        if len(index := np.flatnonzero(quantity.of_owners(certain & suits))):
            result.put(index, _at_scores(estimation, quantity.select(index), scores, f"exact ({title})"))
    return result


def _refuse_inexact(estimation: Estimation, quantity: Quantity, _: Confidence) -> Bounds:
    """In a batch, the others may have one."""
    if estimation.solution.u.ndim == 1:
        raise InputError(NO_EXACT)
    return Bounds.blank(len(quantity))


def _under_sandwich(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Bounds:
    """Rows that are not in memory are far too many to need a correction."""
    stored = estimation.sandwich and not estimation.observations.in_memory
    return (wald_link if stored else robust)(estimation, quantity, confidence)


def _modified_if_kept(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Bounds:
    result = Bounds.blank(len(quantity))
    if len(index := np.flatnonzero(policy.keeps_correction(estimation, quantity))):
        result.put(index, _modified(estimation, quantity.select(index), confidence))
    return result


# What each choice tries, in order.
_EXACT: list[Method] = [_exact, _linear_model, _extreme]
_INEXACT: list[Method] = [_under_sandwich, _modified, _calibrated]
_IF_LARGE: list[Method] = [*_EXACT, _modified_if_kept, wald_link, _calibrated]
_WITHOUT_ROWS: dict[str, list[Method]] = {"auto": [wald_link_where_sound], "wald_link": [wald_link], "wald": [wald]}
METHODS: dict[str, list[Method]] = {
    "auto": [*_EXACT, *_INEXACT],
    "exact": [*_EXACT, _refuse_inexact, *_INEXACT],
    "modified": [_modified, _calibrated],
    "calibrated": [_calibrated],
    "profile": [_profile],
    "robust": [_under_sandwich, _calibrated],
    "wald": [wald, _profile],
    "wald_link": [wald_link, _profile],
    "bootstrap": [_bootstrap, *_EXACT, *_INEXACT],
}
# These need no Hessian for each element, or take only a few of the elements.
_AT_ONCE: list[Method] = [*_EXACT, _modified_if_kept, _bootstrap, wald, wald_link]
