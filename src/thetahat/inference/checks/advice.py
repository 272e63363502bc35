"""What to try after a check has failed."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from thetahat.data.given import Given, gather
from thetahat.data.observe import observe
from thetahat.data.sample import RIGHT, Sample
from thetahat.errors import InputError
from thetahat.estimation.estimate import estimate
from thetahat.estimation.outcome import SampleOutcome
from thetahat.estimation.problem import thinned
from thetahat.estimation.verdict import Finding
from thetahat.families.family import Family
from thetahat.inference.candidates import END_SURCHARGE, candidates, estimated_ends

_ROWS = 4000  # the families are compared on about this many
_CLEARLY = 2.0  # of AIC


def _after_misfit(outcome: SampleOutcome) -> str:
    family, sample = outcome.family, outcome.sample
    if sample.rows > _ROWS:
        thin = thinned(sample)
        # AIC should count the evidence in the rows that are kept, and survivors hold little of it.
        kept, rows = (
            each.rows if each.kind is None else np.count_nonzero(each.kind != RIGHT) for each in (thin, sample)
        )
        sample = replace(thin, weights=np.asarray(thin.weights) * (kept + 1) / (rows + 1))
        outcome = estimate(family, sample)
    fixed = [name for name in family.params if name in sample.known]
    others = [other for other in _rivals(family, sample) if fixed or other.family is not family]
    if not others:
        return "No other built-in family has an estimate here. Look for outliers, or for groups that differ."
    best = min(others, key=_score)
    best = next((other for other in others if other.family is family and _score(other) < _score(best) + _CLEARLY), best)
    name = best.family.name + (f" with {', '.join(fixed)} estimated" if best.family is family else "")
    if _score(best) < _score(outcome) - _CLEARLY:
        return f"Try {name}, which fits better by AIC; compare ranks all the families."
    return (
        f"No built-in family fits clearly better by AIC; the next to try is {name}. Look for outliers, or for groups"
        " that differ."
    )


def _after_overdispersion(outcome: SampleOutcome) -> str:
    wider = outcome.family.overdispersed
    if wider is None:
        return _after_misfit(outcome)
    return f"The counts vary more than the model allows, so its intervals are too narrow. Try {wider}."


def _after_dependence(outcome: SampleOutcome) -> str:
    return (
        "Neighbouring rows are related, so the intervals do not hold, and no other family would mend that. Regress"
        f" {outcome.family.name} on the time or the batch, or keep only rows that lie far apart."
    )


AFTER: dict[str, Callable[[SampleOutcome], str]] = {
    "goodness_of_fit": _after_misfit,
    "dispersion": _after_overdispersion,
    "independence": _after_dependence,
}


def _score(outcome: SampleOutcome) -> float:
    return 2 * len(outcome.names) + END_SURCHARGE * estimated_ends(outcome) - 2 * float(outcome.solution.value)


def _rivals(family: Family, sample: Sample) -> Iterator[SampleOutcome]:
    """The families of the same kind, and this one with nothing fixed, wherever they have an estimate."""
    given = _as_given(family, sample)
    for other in dict.fromkeys([family, *([] if family.periodic else candidates(given, family.discrete))]):
        try:
            outcome = estimate(other, observe(other, given)[0])
        except InputError:
            continue
        if outcome.solution.finding <= Finding.EDGE:
            yield outcome


def _as_given(family: Family, sample: Sample) -> Given:
    roles: dict[str, Any] = {"x": sample.x} if sample.kind is None else dict(zip(("lower", "upper"), sample.ends()))
    roles |= {"weights": sample.weights, "truncated_below": sample.below, "truncated_above": sample.above}
    roles |= {name: sample.known.get(name) for name in ("trials", "exposure")}
    return gather({role: np.asarray(values) for role, values in roles.items() if values is not None}, None)
