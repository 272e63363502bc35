"""From the caller's columns to a regression's rows."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from thetahat.data.design.factors import Factor, role
from thetahat.data.given import Given, gather, is_missing
from thetahat.data.observe import Source, observe
from thetahat.data.ownership import owned, require_unchanged
from thetahat.data.sample import Sample
from thetahat.data.table import Column, Table
from thetahat.families.family import Family

Covariates = Mapping[str, np.ndarray]  # the values of each factor, with the rows last


class Data(NamedTuple):
    """Rows of a regression."""

    sample: Sample
    covariates: Covariates

    def rows(self, index: np.ndarray | slice) -> "Data":
        return Data(self.sample.map(lambda values: values[index]), rows_of(self.covariates, index))

    def owned(self) -> tuple["Data", list[int] | None]:
        """As `ownership.owned`: a copy, or else these rows and their checksums."""
        data = Data(self.sample, {name: np.ascontiguousarray(values) for name, values in self.covariates.items()})
        sample, checksums = owned(data._as_sample())
        covariates = {name: sample.known[role(name)].reshape(values.shape) for name, values in self.covariates.items()}
        known = {name: sample.known[name] for name in self.sample.known}
        return Data(replace(sample, known=known), covariates), checksums

    def require_unchanged(self, checksums: list[int] | None) -> None:
        require_unchanged(self._as_sample(), checksums)

    def _as_sample(self) -> Sample:
        covariates = {role(name): values.ravel() for name, values in self.covariates.items()}
        return replace(self.sample, known=self.sample.known | covariates)


def rows_of(covariates: Covariates, index: np.ndarray | slice) -> dict[str, np.ndarray]:
    return {name: values[..., index] for name, values in covariates.items()}


def covariate_roles(columns: Iterable[str]) -> dict[str, str]:
    """As `gather` takes them."""
    return {role(column): column for column in columns}


def with_covariates(roles: Mapping[str, Any], columns: Iterable[str], table: Table) -> Given:
    return titled(gather({**roles, **covariate_roles(columns)}, table))


def titled(given: Given) -> Given:
    """A covariate's role already names its column, so messages need not name it twice."""
    own = {key: replace(column, name=key) for key, column in given.columns.items() if key.startswith(role("")[:-2])}
    return replace(given, columns=given.columns | own)


def observe_rows(
    family: Family, given: Given, response: Factor | None, success: Any, missing: str
) -> tuple[Sample, Source, Given]:
    """The checked sample, and the caller's columns in just its rows. A `response` is worked out as the values."""
    if response is not None and not response.bare:
        given = replace(given, columns=given.columns | {"x": _response(given, response)})
    sample, source = observe(family, given, success, missing)
    if source.kept is not None:
        wanted = np.zeros(len(given), bool)
        wanted[source.kept] = True
        given = given.keep(wanted)
    return sample, source, given


def _response(given: Given, response: Factor) -> Column:
    """Blank where a column that it is made from is, so that such rows are refused or dropped like any other."""
    blank = np.logical_or.reduce([blanks(given.columns[role(name)].values) for name in response.columns])
    values = np.full(len(given), np.nan)
    values[~blank] = response.values(given.keep(~blank))
    return Column(response.text, values)


def blanks(values: np.ndarray) -> np.ndarray:
    return np.fromiter(map(is_missing, values), bool, len(values)) if values.dtype == object else values != values
