"""Which of the built-in families may be set against each other on some data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thetahat.data.causes import causes_in
from thetahat.data.given import Given
from thetahat.data.sample import EXACT
from thetahat.data.support import density_rows
from thetahat.errors import InputError
from thetahat.estimation.result import Estimation
from thetahat.families.composed.components import MAX_COMPONENTS
from thetahat.families.family import Family
from thetahat.families.registry import FAMILIES, lookup

# By chance alone a regular parameter adds 1/2 to the log-likelihood, and AIC charges it 2. An estimated end of the
# support adds 1, so in proportion it should be charged 2 more.
END_SURCHARGE = 2.0
_SMALL_COUNT = 30
_OF_LIVES = ("shifted(weibull)", "cure(weibull)", "cure(lognormal)", "mixture(weibull, 2)", "competing(weibull, 2)")
OF_EXCESSES = ("generalized_pareto", "exponential", "gamma", "weibull", "lognormal")
_RISKS = ("exponential", "weibull", "lognormal", "loglogistic")


class Reading(NamedTuple):
    counts: bool
    note: str | None = None  # where the values could have been read the other way


def candidates(given: Given, counts: bool, atom: bool = False) -> list[Family]:
    """The families that take what is given. Angles cannot be told from other numbers, so theirs are left out."""
    roles = given.columns.keys() | given.scalars.keys()
    return [
        family
        for family in FAMILIES.values()
        if family.discrete == counts
        and family.atom == atom
        and not family.periodic
        and family.needs_trials == ("trials" in roles)
        and all(scaled or size not in roles for size, scaled in family.scaling.items())
    ]


def of_life_data(given: Given) -> list[Family]:
    """The usual composed families, where some lives may be unfinished. Known causes leave only competing risks."""
    if "cause" in given.columns:
        count = max(len(causes_in([given], MAX_COMPONENTS).labels), 2)
        return [lookup(f"competing({name}, {count})") for name in _RISKS]
    return list(map(lookup, _OF_LIVES)) if given.columns.keys() & {"event", "right_censored"} else []


def reading(given: Given) -> Reading:
    """Whether the values are counts or measurements. Whole numbers may be either."""
    roles = given.columns.keys() | given.scalars.keys()
    columns = [given.columns[role].values for role in ("x", "lower", "upper") if role in given.columns]
    if roles & {"trials", "exposure"} or any(column.dtype == bool for column in columns):
        return Reading(True)
    if "variance_weights" in roles:
        return Reading(False)
    if any(column.dtype == object for column in columns):
        return Reading("x" in roles)
    values = np.concatenate(columns)
    weights = given.columns["weights"].values if "weights" in roles else np.ones(1)
    weights = np.resize(weights if weights.dtype != object else 1.0, len(values))
    used = np.isfinite(values) & (weights > 0) & (weights < np.inf)
    values, weights = values[used], weights[used]
    if not len(values) or values.min() < 0 or (np.floor(values) != values).any():
        return Reading(False)

    mean = np.average(values, weights=weights)
    variance = np.average((values - mean) ** 2, weights=weights)
    small = np.average(values <= _SMALL_COUNT, weights=weights) >= 0.5
    if roles & {"event", "lower", "cause"}:
        counts, why = False, "they are censored as times are"
    elif small or values.min() == 0:
        counts, why = True, "they are small" if small else "some are 0"
    elif 2 / 3 < variance / mean < 3 / 2:
        counts, why = True, "their variance is near their mean"
    else:
        counts, why = False, "they are large"
    chosen, other = ("counts", "measurements") if counts else ("measurements", "counts")
    return Reading(
        counts,
        f"The values are whole numbers, read as {chosen} since {why}. For the other reading, give families={other!r}"
        f" (--families {other}).",
    )


def has_density_at_zero(estimation: Estimation) -> bool:
    """Whether some row is an exact 0 that the family gives a density, where one with an atom gives a probability."""
    sample = estimation.sample
    return bool((density_rows(estimation.family, sample) & (sample.x == 0)).any())


def require_alike_at_zero(estimations: Sequence[Estimation]) -> None:
    masses = dict.fromkeys(each.family.name for each in estimations if each.family.atom)
    densities = dict.fromkeys(each.family.name for each in estimations if masses and has_density_at_zero(each))
    if densities:
        raise InputError(
            f"Some values are 0. A probability there ({', '.join(masses)}) cannot be set against a density there"
            f" ({', '.join(densities)}), whose log-likelihood changes with the unit. Take one kind at a time, or flag"
            " the zeros with left_censored at the limit below which they were recorded so."
        )


def estimated_ends(estimation: Estimation) -> int:
    """How many ends of the support rest on a value of the sample. AIC's theory does not cover those."""
    resting = sum(
        any(link.bounded) and bool(held) for link, held in zip(estimation.model.links, estimation.solution.active)
    )
    return resting if resting and estimation.sample.count_of(EXACT) else 0
