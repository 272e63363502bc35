"""Starts of a composed family, made from those of its parts on rows that are transformed or weighted for them.

Rows here are always a batch with weights, so that many proposals for a part cost one pass. A censored row is a value
that stands for it, and keeps its kind only where that is RIGHT.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from thetahat.data.design.covariates import Covariates
from thetahat.data.sample import BLANK, RIGHT, Sample
from thetahat.data.subsample import subsample
from thetahat.estimation.starts.declared import NO_SAY, Starts
from thetahat.estimation.starts.partitions import CURRENT, memberships
from thetahat.families.composed.base import Combinator, Part
from thetahat.families.composed.competing import Competing
from thetahat.families.composed.mixture import Mixture
from thetahat.families.composed.peaks import OverThreshold
from thetahat.families.composed.shares import Cure, Hurdle, ZeroInflated
from thetahat.families.composed.transforms import Logged, Negated, Shifted
from thetahat.families.family import Family
from thetahat.likelihood import distribution
from thetahat.likelihood.model import Model, model_for
from thetahat.likelihood.reporting import searched_values

_ROWS = 1000
_GAPS = (0.3, 0.02, 2.0, 20.0)  # from the threshold to the least failure, in standard deviations
_LEAST_SHARE = 0.02

Values = dict[str, np.ndarray]
Simple = Callable[[Model, Sample], Starts]  # of a family that has no parts
Current = Callable[[Sample], distribution.Params]  # the parameters of the best fit so far, in some rows


class Guess(NamedTuple):
    starts: list[Values]  # the first is the origin of the search
    widths: Values


def composed_starts(model: Model, sample: Sample, simple: Simple, current: Current | None = None) -> Starts:
    """With `current`, the starts are changes to the components of that fit."""
    single, usual = sample.x.ndim == 1, model.family.relations.reported
    sample = subsample(sample, _ROWS) if single else sample
    shares = (
        distribution.memberships(model.family, sample.typical(model.family.discrete), current(sample))[0]
        if current
        else ()
    )
    sample = replace(sample, covariates=Covariates({f"{CURRENT} {i}": each for i, each in enumerate(shares)}))
    sample = sample.map(lambda values: values[None]) if single else sample
    kind = np.zeros(sample.x.shape, np.int8) if sample.kind is None else sample.kind
    x, weights = sample.typical(model.family.discrete), _weights(sample) * np.where(kind == BLANK, NO_SAY, 1.0)
    rows = Sample(
        x, np.where(kind == RIGHT, kind, 0), weights=weights, known=sample.known, covariates=sample.covariates
    )
    family = model.family if usual is None or isinstance(usual.family, str) else usual.family
    starts, widths = _guess(family, rows, simple)
    scalars = {name: sample.known[name] for name in model.scalars}
    found = [searched_values(model, start | scalars) for start in starts]
    found.append([widths.get(name, np.ones(len(x))) for name in model.free])
    first, *others, units = ([value[0] if single else value for value in each] for each in found)
    return Starts(first, others, units)


def _weights(rows: Sample) -> np.ndarray:
    return np.ones(rows.x.shape) if rows.weights is None else rows.weights


def _guess(family: Family, rows: Sample, simple: Simple) -> Guess:
    rows = _inside(family, rows)
    if isinstance(family.expressions, Combinator):
        return _compose(family.expressions, rows, simple)
    known = {name: value for name, value in rows.known.items() if name in family.symbols or name == "exposure"}
    model = model_for(family, known)
    first, others, widths = simple(model, replace(rows, kind=None, known=known))
    return Guess([dict(zip(model.free, start)) for start in (first, *others)], dict(zip(model.free, widths)))


def _inside(family: Family, rows: Sample) -> Sample:
    """Rows that the family cannot give lose their weight. All that have none become copies of one that has some."""
    possible = family.values.contains(rows.x)
    weights = _weights(rows) * possible
    weights = np.where(weights.any(-1, keepdims=True), weights, possible + NO_SAY * ~possible.any(-1, keepdims=True))
    heaviest = np.take_along_axis(rows.x, weights.argmax(-1, keepdims=True), -1)
    return replace(rows, x=np.where(weights > 0, rows.x, heaviest), weights=weights)


def _of_part(part: Part, rows: Sample, simple: Simple, **changes: np.ndarray) -> Guess:
    known = part.values(rows.known) | {name: rows.known[name] for name in rows.known.keys() & {"exposure"}}
    starts, widths = _guess(part.family, replace(rows, known=known, **changes), simple)  # type: ignore[arg-type]
    named = [{part.names[name]: value for name, value in each.items()} for each in (widths, *starts)]
    return Guess(named[1:], named[0])


def _of_proposals(part: Part, rows: Sample, simple: Simple, **changes: np.ndarray) -> Guess:
    """The part's first start for each of several versions of the rows, whose arrays are (versions, batch, rows)."""
    count = len(next(iter(changes.values())))
    flat = {name: values.reshape(-1, rows.rows) for name, values in changes.items()}
    (first, *_), widths = _of_part(part, rows.map(lambda values: np.tile(values, (count, 1))), simple, **flat)
    starts = [{name: values.reshape(count, -1)[i] for name, values in first.items()} for i in range(count)]
    return Guess(starts, {name: values[: len(rows.x)] for name, values in widths.items()})


def _share(rows: Sample, which: np.ndarray) -> np.ndarray:
    return rows.count(which) / rows.nobs


def _sound(share: np.ndarray) -> np.ndarray:
    return np.clip(share, _LEAST_SHARE, 1 - _LEAST_SHARE / 100)


@singledispatch
def _compose(combinator: Combinator, rows: Sample, simple: Simple) -> Guess:
    return _of_part(combinator.part, rows, simple)


@_compose.register
def _(combinator: Negated, rows: Sample, simple: Simple) -> Guess:
    return _of_part(combinator.part, replace(rows, kind=0 * rows.x), simple, x=-rows.x)


@_compose.register
def _(combinator: Logged, rows: Sample, simple: Simple) -> Guess:
    return _of_part(combinator.part, rows, simple, x=np.log(rows.x) / combinator.log_base)


@_compose.register
def _(combinator: Shifted, rows: Sample, simple: Simple) -> Guess:
    spread = np.sqrt(_share(rows, (rows.x - _share(rows, rows.x)[:, None]) ** 2))
    spread = np.where(spread > 0, spread, abs(rows.x[:, 0]) + (rows.x[:, 0] == 0))
    failed = (rows.kind != RIGHT) | np.all(rows.kind == RIGHT, -1, keepdims=True)
    least = rows.x.min(-1, where=failed, initial=np.inf) - combinator.part.family.values.low
    thresholds = least - np.multiply.outer(_GAPS, spread)
    if "threshold" in rows.known:
        thresholds = np.broadcast_to(rows.known["threshold"], rows.x.shape)[None, :, 0]
    starts, widths = _of_proposals(combinator.part, rows, simple, x=rows.x - thresholds[..., None])
    return Guess([each | {"threshold": at} for each, at in zip(starts, thresholds)], widths | {"threshold": spread})


@_compose.register
def _(combinator: Cure, rows: Sample, simple: Simple) -> Guess:
    """Either the survivors are cured, or hardly any is."""
    alive = np.asarray(rows.kind == RIGHT)
    cured = _of_part(combinator.part, rows, simple, weights=_weights(rows) * ~alive)
    plain = _of_part(combinator.part, rows, simple).starts[0] | {"p_cure": np.full(len(rows.x), _LEAST_SHARE)}
    outlived = alive & (rows.x >= _share(rows, rows.x * ~alive)[:, None] / _share(rows, ~alive)[:, None])
    share = _sound(np.nan_to_num(_share(rows, outlived) / _share(rows, outlived | ~alive), nan=0.5))
    return Guess([*(each | {"p_cure": share} for each in cured.starts), plain], cured.widths)


@_compose.register
def _(combinator: ZeroInflated, rows: Sample, simple: Simple) -> Guess:
    part, zeros = combinator.part, _share(rows, rows.x == 0)
    starts, widths = _of_part(part, rows, simple, weights=_weights(rows) * (rows.x > 0))
    if isinstance(combinator, Hurdle):
        return Guess([each | {"p_zero": zeros} for each in starts], widths)
    at_first = {name: values[:, None] for name, values in starts[0].items()}
    own = np.exp(distribution.log_density(part.family, 0 * rows.x, distribution.by_row(part.family, rows, at_first)))
    few = [each | {"p_zero": _sound(0 * zeros)} for each in _of_part(part, rows, simple).starts[1:]]
    return Guess([starts[0] | {"p_zero": _sound(zeros - _share(rows, own))}, *few], widths)


@_compose.register
def _(combinator: OverThreshold, rows: Sample, simple: Simple) -> Guess:
    excess = rows.x - combinator.threshold
    above = (excess > 0) | (rows.kind == RIGHT)
    rough = np.where(above.any(-1, keepdims=True), excess, 1.0)  # with no peak, any start will do
    starts, widths = _of_part(combinator.part, rows, simple, x=rough, weights=_weights(rows) * (rough > 0))
    share = np.maximum(_share(rows, above), 0.5 / np.maximum(rows.nobs, 1))
    return Guess([each | {"p_exceed": share} for each in starts], widths)


@_compose.register(Mixture)
@_compose.register(Competing)
def _(combinator: Combinator, rows: Sample, simple: Simple) -> Guess:
    """Each component starts from the rows that a proposal gives it. Survivors count for a mixture's last component."""
    ((parts, weights),) = combinator.own_groups
    ranked = (
        rows if weights else _inside(combinator.family, replace(rows, weights=_weights(rows) * (rows.kind != RIGHT)))
    )
    proposals = memberships(ranked, [part.family for part in parts])
    ranked = replace(ranked, covariates=Covariates())  # which are of these components, and not of any within them
    guesses = [
        _of_proposals(part, ranked, simple, weights=_weights(ranked) * own) for part, own in zip(parts, proposals)
    ]
    sizes = (_weights(ranked) * proposals).sum(-1) + ranked.nobs / ranked.rows
    starts = [_joined([guess.starts[i] for guess in guesses]) for i in range(proposals.shape[1])]
    starts = [start | dict(zip(weights, size / size.sum(0))) for start, size in zip(starts, sizes.swapaxes(0, 1))]
    return Guess(starts, _joined([guess.widths for guess in guesses]))


def _joined(values: list[Values]) -> Values:
    """A parameter that the components share gets the mean of theirs."""
    found = {name: [other[name] for other in values if name in other] for each in values for name in each}
    return {name: sum(own[1:], own[0]) / len(own) for name, own in found.items()}
