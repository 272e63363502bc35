"""From the caller's columns to a regression's rows."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from thetahat.data.changes import NOTHING_SHARED, Checksum
from thetahat.data.design.factors import Factor, is_covariate, require_finite, role
from thetahat.data.given import Given, Roles, blanks, gather
from thetahat.data.observe import Source, observe
from thetahat.data.sample import Sample
from thetahat.families.family import Family
from thetahat.io.labels import distinct_names
from thetahat.io.table import Column, Table

OFFSET = "offset"  # the column that stands for an offset which was given as values


class Observed(NamedTuple):
    sample: Sample
    source: Source
    given: Given  # the caller's columns, in just the sample's rows
    checksum: Checksum  # of the covariates that may be the caller's own memory


def covariate_roles(columns: Iterable[str]) -> dict[str, str]:
    """As `gather` takes them."""
    return {role(column): column for column in distinct_names(columns)}


def with_covariates(roles: Roles, columns: Iterable[str], table: Table) -> Given:
    """A covariate that is among the `roles` was given beside the table."""
    return gather({**roles, **covariate_roles(columns), **roles}, table)


def observe_rows(family: Family, given: Given, response: Factor | None, success: object, missing: str) -> Observed:
    """Check the rows. A `response` that is no bare column is worked out as the values."""
    if response is not None and not response.bare:
        given = replace(given, columns=given.columns | {"x": _response(given, response)})
    covariates = {key: column for key, column in given.columns.items() if is_covariate(key)}
    checksum = Checksum.of({key: column.values for key, column in covariates.items() if column.values.dtype != object})
    whole = checksum.arrays.keys() - checksum.not_finite
    whole |= {key for key, c in covariates.items() if c.codes is not None and c.codes.min(initial=0) >= 0}
    unsure = replace(given, columns={key: column for key, column in given.columns.items() if key not in whole})
    sample, source = observe(family, unsure, success, missing)
    if source.kept is not None:
        wanted = np.zeros(len(given), bool)
        wanted[source.kept] = True
        given = given.keep(wanted)
    for key in checksum.not_finite:
        require_finite(given, key, given.columns[key].values)
    return Observed(sample, source, given, checksum if source.kept is None else NOTHING_SHARED)


def _response(given: Given, response: Factor) -> Column:
    """Blank where a column that it is made from is, so that such rows are refused or dropped like any other."""
    blank = np.logical_or.reduce([blanks(given.columns[role(name)].values) for name in response.columns])
    values = np.full(len(given), np.nan)
    values[~blank] = response.values(given.keep(~blank))
    return Column(response.text, values)
