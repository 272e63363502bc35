"""Giving a family of labels its levels."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from thetahat.api.inputs import Values, roles_of
from thetahat.data.given import gather, gather_chunks
from thetahat.data.levels import checked_levels, levels_in
from thetahat.data.observations import Observations
from thetahat.data.sample import Sample
from thetahat.data.stored.checking import is_chunked
from thetahat.errors import InputError
from thetahat.families.family import Family
from thetahat.families.labelled import MAX_IN_REGRESSION, MAX_LEVELS, Labelled
from thetahat.io.table import Table


def with_levels(
    family: Family, levels: Any, x: Values, table: Table | None, others: Mapping[str, Any], regression: bool = False
) -> Family:
    """Any other family stays as it is. `others` are the columns that play other roles."""
    if not isinstance(family, Labelled):
        if levels is not None:
            raise InputError(f"levels= orders the labels of categorical and ordinal; {family.name} takes none.")
        return family
    if family.cuts and not regression:
        raise InputError("ordinal is for regression. With no covariates it is the same model as categorical; fit that.")
    if "interval" in others:
        raise InputError(f"{family.name} takes one label for each row, and no interval=.")
    most = MAX_IN_REGRESSION if regression else MAX_LEVELS
    if levels is not None or family.levels:
        return family.with_levels(checked_levels(family.levels if levels is None else levels, most))
    response = {"x": roles_of(family, x, table, None, others)[0]["x"]}
    chunks = (
        gather_chunks(response, table) if table and is_chunked(family, response, table) else [gather(response, table)]
    )
    return family.with_levels(levels_in(chunks, most, ordered=bool(family.cuts)))


def levels_of_shares(family: Family, shares: Any) -> Family:
    """Where there are no data, the names of the probabilities show the levels."""
    if not isinstance(family, Labelled):
        return family
    names = list(map(str, shares)) if isinstance(shares, Mapping) else [""]
    if family.cuts or not all(name.startswith("p[") and name.endswith("]") for name in names):
        raise InputError(
            "Labels are simulated from categorical, with the probability of each: {'p[a]': 0.3, 'p[b]': 0.7}."
        )
    return family.with_levels(family.levels or checked_levels([name[2:-1] for name in names], MAX_LEVELS))


def levels_without_rows(family: Family, observations: Observations) -> list[object]:
    """A regression leaves them out, as it does those of a factor."""
    if not (isinstance(family, Labelled) and family.levels):
        return []
    found = _positions(observations.at_hand)
    if len(found) < len(family.levels):
        found = found.union(*observations.map_chunks(_positions))
    if len(found) < 2:
        raise InputError(f"Every row has the level {family.levels[found.pop()]!r}, so there is nothing to explain.")
    return [level for j, level in enumerate(family.levels) if j not in found]


def _positions(sample: Sample) -> set[int]:
    return set(np.flatnonzero(np.bincount(sample.x.astype(np.intp))).tolist())
