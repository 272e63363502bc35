"""What to try after a check has failed."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from thetahat.data.given import Given, gather
from thetahat.data.observe import observe
from thetahat.data.sample import RIGHT, Sample
from thetahat.data.subsample import subsample
from thetahat.errors import InputError
from thetahat.estimation.estimate import estimate
from thetahat.estimation.result import Estimation
from thetahat.families.composed.base import Composed
from thetahat.families.family import SIZES, Family
from thetahat.families.registry import FAMILIES
from thetahat.inference.candidates import END_SURCHARGE, OF_EXCESSES, candidates, estimated_ends

_ROWS = 4000  # the families are compared on about this many
_CLEARLY = 2.0  # of AIC


def _after_misfit(estimation: Estimation) -> str:
    family, sample = estimation.family, estimation.sample
    if sample.rows > _ROWS:
        thin = subsample(sample, _ROWS // 2)
        # AIC should count the evidence in the rows that are kept, and survivors hold little of it.
        kept, rows = (
            each.rows if each.kind is None else np.count_nonzero(each.kind != RIGHT) for each in (thin, sample)
        )
        sample = replace(thin, weights=np.asarray(thin.weights) * (kept + 1) / (rows + 1))
        estimation = estimate(family, sample)
    if "cause" in sample.known:
        return "Try other families for the risks; compare ranks the usual ones, and takes cause= too."
    fixed = [name for name in family.params if name in sample.known]
    others = [other for other in _alternatives(family, sample) if fixed or other.family is not family]
    if not others:
        return "No other built-in family has an estimate here. Look for outliers, or for groups that differ."
    best = min(others, key=_score)
    best = next((other for other in others if other.family is family and _score(other) < _score(best) + _CLEARLY), best)
    name = best.family.name + (f" with {', '.join(fixed)} estimated" if best.family is family else "")
    if _score(best) < _score(estimation) - _CLEARLY:
        return f"Try {name}, which fits better by AIC; compare ranks all the families."
    return (
        f"No built-in family fits clearly better by AIC; the next to try is {name}. Look for outliers, or for groups"
        " that differ."
    )


def _after_overdispersion(estimation: Estimation) -> str:
    wider = estimation.family.relations.overdispersed
    if wider is None:
        return _after_misfit(estimation)
    return f"The counts vary more than the model allows, so its intervals are too narrow. Try {wider}."


def _after_dependence(estimation: Estimation) -> str:
    if estimation.family.peaks:
        return "The peaks come in runs, so the intervals do not hold. Keep one of each with decluster= (--decluster)."
    return (
        "Neighbouring rows are related, so the intervals do not hold, and no other family would mend that. Regress"
        f" {estimation.family.name} on the time or the batch, or keep only rows that lie far apart."
    )


AFTER: dict[str, Callable[[Estimation], str]] = {
    "goodness_of_fit": _after_misfit,
    "dispersion": _after_overdispersion,
    "independence": _after_dependence,
}


def _score(estimation: Estimation) -> float:
    return 2 * estimation.df + END_SURCHARGE * estimated_ends(estimation) - 2 * float(estimation.solution.value)


def _alternatives(family: Family, sample: Sample) -> Iterator[Estimation]:
    """The families of the same kind, and this one with nothing fixed, wherever they have an estimate."""
    given = _as_given(family, sample)
    others = [] if family.periodic else candidates(given, family.discrete, family.atom)
    if isinstance(family, Composed) and family.peaks:
        others = [family.rebuilt(FAMILIES[name]) for name in OF_EXCESSES]
    for other in dict.fromkeys([family, *others]):
        try:
            estimation = estimate(other, observe(other, given)[0])
        except InputError:
            continue
        if estimation.solution.has_estimate:
            yield estimation


def _as_given(family: Family, sample: Sample) -> Given:
    roles: dict[str, np.ndarray | None] = (
        {"x": sample.x} if sample.kind is None else dict(zip(("lower", "upper"), sample.ends()))
    )
    roles |= {"weights": sample.weights, "truncated_below": sample.below, "truncated_above": sample.above}
    roles |= {name: sample.known.get(name) for name in ("trials", *SIZES)}
    return gather({role: np.asarray(values) for role, values in roles.items() if values is not None}, None)
