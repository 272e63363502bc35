"""A regression's rows from a table too large for memory."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from thetahat.data.design.covariates import Covariates
from thetahat.data.design.factors import Factor, distinct, role
from thetahat.data.design.formula import MAX_COLUMNS
from thetahat.data.design.recipes import Designs, Formulas, learned
from thetahat.data.design.rows import observe_rows
from thetahat.data.given import Given, Roles, gather_chunks
from thetahat.data.observations import Observations
from thetahat.data.observe import NothingToFit, Source
from thetahat.data.sample import Sample
from thetahat.data.stored.checking import Checker
from thetahat.data.stored.chunks import Partitions
from thetahat.data.stored.first_pass import first_pass
from thetahat.errors import InputError
from thetahat.io import as_column
from thetahat.io.columns import whole_numbers_as_integers
from thetahat.io.frames import DaskTable
from thetahat.io.table import Column, Rows, Table
from thetahat.progress import track


@dataclass(frozen=True)
class RowChecker(Checker):
    response: Factor | None
    designs: Designs = field(default_factory=dict)

    def observe(self, given: Given) -> tuple[Sample, Source, Given]:
        sample, source, given, _ = observe_rows(self.family, given, self.response, self.success, self.missing)
        for design in self.designs.values():
            sample.covariates.update(design.covariates(given))
        return sample, source, given


def first_pass_of_rows(
    checker: RowChecker, roles: Roles, table: Table, formulas: Formulas
) -> tuple[Observations, Source, Designs]:
    """No factor may learn anything from the rows but its levels."""
    factors = {name: factor for formula in formulas.values() for name, factor in formula.factors.items()}
    given, found = _examples(checker, roles, table, list(factors.values()))
    designs = learned(formulas, given, Covariates()) if found else {}
    return *first_pass(replace(checker, designs=designs), roles, table), designs


@dataclass
class _Example:
    """The first row in which a factor has some level."""

    place: str
    cells: dict[str, object]  # by role


_Found = tuple[dict[tuple[str, object], _Example], dict[str, Column]]  # by factor and level; the columns, with no rows


def _examples(checker: RowChecker, roles: Roles, table: Table, factors: list[Factor]) -> tuple[Given, int]:
    """A few rows that show every level of every factor, and how many.

    Without levels, the first chunk's first row is enough.
    """
    work = partial(_first_of_each, checker, factors)
    chunks: Iterable[_Found] = map(work, track(gather_chunks(roles, table), "Finding levels"))
    if isinstance(table, DaskTable):
        chunks = Partitions.of(table, roles).map(work)
    found: dict[tuple[str, object], _Example] = {}
    columns: dict[str, Column] = {}
    for own, empty in chunks:
        found |= {key: example for key, example in own.items() if key not in found}
        for key, column in empty.items():
            known = columns.setdefault(key, column)
            known.levels = column.levels and tuple(dict.fromkeys((*(known.levels or ()), *column.levels)))
        _refuse_identifiers(found)
        if len(found) == 1:
            break
    for key, column in columns.items():
        column.values = as_column([example.cells[key] for example in found.values()], key).values
        columns[key] = column if getattr(table, "has_steady_types", True) else whole_numbers_as_integers(column)
    return Given(columns, {}, Rows({}, [example.place for example in found.values()].__getitem__)), len(found)


def _first_of_each(checker: RowChecker, factors: list[Factor], given: Given) -> _Found:
    try:
        given = checker.observe(given)[2]
    except NothingToFit:
        return {}, {}
    firsts: dict[tuple[str, object], int] = {("", None): 0}
    for factor in factors:
        if (values := factor.labels(given)) is not None:
            codes, labels = distinct(values)
            rows = np.maximum.accumulate(codes).searchsorted(range(len(labels)))  # codes rise as labels are first met
            firsts |= {(factor.text, label): row for label, row in zip(labels[: 2 * MAX_COLUMNS], rows.tolist())}
    columns = {key: given.columns[key] for factor in factors for key in map(role, factor.columns)}
    found = {
        key: _Example(given.place(row), {name: column.values.item(row) for name, column in columns.items()})
        for key, row in firsts.items()
    }
    return found, {key: Column(column.name, np.empty(0), levels=column.levels) for key, column in columns.items()}


def _refuse_identifiers(found: Mapping[tuple[str, object], _Example]) -> None:
    if len(found) > 2 * MAX_COLUMNS:
        names = [name for name, _ in found]
        raise InputError(
            f"{max(set(names), key=names.count)} has thousands of levels, and a model may have {MAX_COLUMNS:,}"
            " coefficients. If that column is an identifier, leave it out or give it as cluster=."
        )
