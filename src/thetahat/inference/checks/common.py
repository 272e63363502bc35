"""What the checks of one sample and of a regression have in common."""

import math

import numpy as np

from thetahat.data.sample import Sample
from thetahat.families.family import Family
from thetahat.families.registry import lookup
from thetahat.likelihood.distribution import Params

NAMES = ("goodness_of_fit", "dispersion", "independence")
FEWEST_REPLICATES = 40

NO_RESIDUALS = "The fitted distribution function could not be computed at every row."
FEW_REPLICATES = "Too few samples simulated from this fit have an estimate."


def notes_on_weights(sample: Sample) -> list[str]:
    if sample.whole_weights:
        return []
    return ["The weights are read as frequencies. If they are survey weights, the p-values do not hold."]


def has_two_outcomes(family: Family, sample: Sample) -> bool:
    return bool(family.binary or len(family.levels or ()) == 2 or np.max(sample.known.get("trials", 2)) < 2)


def variance_of_residuals(excess_spread: float, sample: Sample) -> float:
    """The statistic as it is shown: 1 under the model."""
    return float(1 + excess_spread * math.sqrt(2 / sample.nobs))


def why_no_dispersion(family: Family, sample: Sample, estimates: Params) -> str | None:
    if not family.discrete or family.levels:
        return "It is for counts."
    if has_two_outcomes(family, sample):
        return "Single trials cannot show that p varies; count the successes in batches, and check a binomial."
    for name, (simpler, _) in family.relations.on_boundary.items():
        if name in estimates and lookup(simpler).relations.overdispersed == family.name:
            return f"The model fits the spread itself, with {name}."
    return None
