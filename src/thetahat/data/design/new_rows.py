"""Rows to predict for."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from thetahat.data.design.covariates import Covariates
from thetahat.data.design.curve import Curve
from thetahat.data.design.design import Design
from thetahat.data.design.factors import require_finite, role
from thetahat.data.design.rows import OFFSET, with_covariates
from thetahat.data.given import blanks
from thetahat.data.observe import FIXED, checked_known
from thetahat.data.sample import Sample
from thetahat.errors import InputError
from thetahat.families.family import Family
from thetahat.io import open_table
from thetahat.io.names import folded
from thetahat.io.table import Column, Table, counted_from
from thetahat.numerics.batch import Numbers, scalar


class NewRows(NamedTuple):
    covariates: Covariates
    known: dict[str, Numbers]
    rows: int
    notes: tuple[str, ...]
    place: Callable[[int], str] = counted_from(1)


def table_of(data: object) -> Table:
    if isinstance(data, Mapping) and not any(np.iterable(v) and not isinstance(v, str) for v in data.values()):
        data = {name: [value] for name, value in data.items()}  # one row
    return open_table(data)


def new_rows(
    family: Family,
    designs: Sequence[Design | Curve],
    fitted: Sample,
    columns: Mapping[str, str],
    data: object,
    keywords: Mapping[str, object],
) -> NewRows:
    """`columns` names those that gave the fit its trials, sizes and fixed values; `keywords` take their place.
    With no `data`, the fitted rows serve."""
    keywords = {name: value for name, value in keywords.items() if value is not None}
    used = [column for design in designs for column in design.columns]
    for name in keywords:
        if name == OFFSET and OFFSET not in used:
            raise InputError("offset= is for a fit that was given its offset as values; others read it from new_data.")
        if name != OFFSET and not (family.needs_trials if name == "trials" else family.scaling[name]):
            raise InputError(f"{family.name} takes no {name}.")
    if data is None:
        if keywords:
            raise InputError(f"{next(iter(keywords))}= describes the rows of new_data; give those too.")
        return NewRows(fitted.covariates, fitted.known, fitted.rows, ())
    table, known, notes = table_of(data), dict(fitted.known), []
    known.pop("cause", None)  # an outcome, as the response is
    offset = {role(OFFSET): keywords.pop(OFFSET)} if OFFSET in keywords else {}
    roles, present = dict(keywords), set(map(folded, table.names))
    if OFFSET in used and not (offset or OFFSET in present):
        raise InputError(
            "The fit was given an offset, so the new rows need theirs: give offset=, or a column of that name."
        )
    for name in [name for name, values in known.items() if np.ndim(values) and name not in keywords]:
        if name in columns and folded(columns[name]) in present:
            roles[FIXED * (name in family.params) + name] = columns[name]
        elif name in family.params:
            raise InputError(
                f"{name} was fixed row by row, so the new rows need a column of it, given to the fit by name."
            )
        else:
            known[name] = scalar(1)
            notes.append(f"The new rows have no {name}, so it is taken as 1.")

    if not used and not table.names:
        raise InputError("new_data has no columns, so it has no rows to predict for.")
    given = with_covariates(roles | offset, used or table.names[:1], table)
    if not len(given):
        raise InputError("new_data has no rows.")
    if offset.keys() & given.scalars.keys():
        given.columns[role(OFFSET)] = Column(OFFSET, np.full(len(given), given.scalars.pop(role(OFFSET))))
    for name in map(role, used):
        given.require(name, ~blanks(given.columns[name].values), "has missing values")
        if given.columns[name].values.dtype == float:
            require_finite(given, name, given.columns[name].values)
    known |= {name.removeprefix(FIXED): np.array(checked_known(family, given, name))[()] for name in roles}
    covariates = {name: values.copy() for design in designs for name, values in design.covariates(given).items()}
    return NewRows(Covariates(covariates), known, len(given), (*notes, *given.rows.notes), given.place)
