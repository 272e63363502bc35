"""The caller's arguments as columns of one length, each under the role that it plays."""

import numbers
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from itertools import combinations
from typing import NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from thetahat.data.arguments import is_float
from thetahat.data.keywords import FLAGS, Causes, Condition
from thetahat.errors import InputError, brief
from thetahat.io import as_column
from thetahat.io.labels import AsLabels, distinct_names
from thetahat.io.table import Column, PandasIndex, Rows, Table, counted_from

Roles: TypeAlias = Mapping[str, object]  # what the caller gave for each role, not yet checked

_LABEL_ROLES = ("by", "cluster")
_SHOWN = 3
_ROW = counted_from(1)


@dataclass(slots=True)
class Given:
    """Roles are "x", "lower", "upper", the other keywords, and any that the caller adds."""

    columns: dict[str, Column]
    scalars: dict[str, object]
    rows: Rows
    kept: np.ndarray | None = None  # the rows' first positions, once some have been set aside

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).values)

    def keep(self, wanted: np.ndarray | slice) -> "Given":
        index = wanted if isinstance(wanted, slice) else np.flatnonzero(wanted)
        columns = {
            role: Column(c.name, c.values[index], None if c.censoring is None else c.censoring[index], c.levels)
            for role, c in self.columns.items()
        }
        if self.kept is not None:
            return Given(columns, self.scalars, self.rows, self.kept[index])
        kept = np.arange(*index.indices(len(self))) if isinstance(index, slice) else index
        return Given(columns, self.scalars, self.rows, kept)

    def title(self, role: str) -> str:
        column = self.columns.get(role)
        if column is None or column.name == role or role.endswith(repr(column.name)):
            return role
        return f"{role} (column {column.name!r})"

    def refuse(self, role: str, bad: ArrayLike, cause: str, advice: str = "") -> NoReturn:
        """Raise for the rows marked bad, showing the first few with their values in `role`."""
        if role in self.scalars:
            found = f"it is {shown(self.scalars[role])}"
            if np.ndim(bad) and not np.all(bad):
                found += f", which does not suit {self.place(int(np.argmax(bad)))}"
        else:
            values = self.columns[role].values
            index = np.flatnonzero(np.broadcast_to(bad, values.shape))
            found = ", ".join(f"{shown(values[i])} in {self.place(i)}" for i in index[:_SHOWN])
            found = f"found {found}" + (f" and {len(index) - _SHOWN:,} more" if len(index) > _SHOWN else "")
        raise InputError(f"{self.title(role)} {cause}; {found}. {advice}".strip())

    def require(self, role: str, good: ArrayLike, cause: str, advice: str = "") -> None:
        if not np.all(good):
            self.refuse(role, np.logical_not(good), cause, advice)

    def plain(self, role: str) -> np.ndarray:
        """A column that may not mark censored cells."""
        column = self.columns[role]
        if column.censoring is not None:
            self.require(role, column.censoring == 0, "must hold plain numbers, with no < or > before them")
        return column.values

    def require_numbers(self, role: str) -> None:
        if (values := self.columns[role].values).dtype == object:
            durations = any(isinstance(value, (timedelta, np.timedelta64)) for value in values[:_SHOWN])
            advice = "Divide durations by one unit, such as np.timedelta64(1, 'h')." if durations else ""
            self.require(role, [value is None or is_float(value) for value in values], "must hold numbers", advice)

    def place(self, position: int) -> str:
        return self.rows.place(int(position if self.kept is None else self.kept[position]))


def shown(value: object) -> str:
    if is_missing(value):
        return "a blank"
    if isinstance(value, (bool, np.bool_)):
        return str(value)
    return f"{float(value):.15g}" if is_float(value) else brief(value)


def is_missing(value: object) -> bool:
    return value is None or value != value


def blanks(values: np.ndarray) -> np.ndarray:
    """`is_missing`, of each value."""
    return (values != values) | (values == None) if values.dtype == object else values != values  # noqa: E711


def gather(roles: Roles, table: Table | None) -> Given:
    """Each role is values, a scalar or, with a table, the name of a column."""
    names = _names(roles, table)
    return _assemble(roles, table.read(names) if table and names else Rows({}, _ROW))


def gather_chunks(roles: Roles, table: Table) -> Iterator[Given]:
    """As `gather`, a bounded number of rows at a time. Each role must be a column's name or a scalar."""
    return (_assemble(roles, rows) for rows in table.chunks(_names(roles, table)))


def _names(roles: Roles, table: Table | None) -> list[str]:
    names = {value: role for role, value in roles.items() if isinstance(value, str)}
    if names and table is None:
        name, role = next(iter(names.items()))
        raise InputError(f"{role} is the text {name!r}, which names a column, but there is no data= to find it in.")
    return distinct_names(
        AsLabels(name) if role.partition("[")[0] in _LABEL_ROLES else name
        for role, name in roles.items()
        if isinstance(name, str)
    )


def _assemble(roles: Roles, rows: Rows) -> Given:
    columns, scalars, conditions = {}, {}, {}
    for role, value in roles.items():
        if isinstance(value, np.ndarray) and value.ndim:
            columns[role] = as_column(value, role)
        elif isinstance(value, str):
            columns[role] = rows.columns[value]
        elif isinstance(value, Column):
            columns[role] = value
        elif isinstance(value, Condition | Causes):
            conditions[role] = value
        elif value is None or isinstance(value, (numbers.Number, np.generic, np.ndarray)):
            scalars[role] = as_column([value[()] if isinstance(value, np.ndarray) else value], role).values[0]
        else:
            columns[role] = as_column(value, role)
    given = Given(columns, scalars, rows)
    length = len(given) if columns else 1
    if len(columns) > 1 and any(len(column.values) != length for column in columns.values()):
        lengths = ", ".join(f"{given.title(role)} has {len(c.values):,}" for role, c in columns.items())
        raise InputError(f"The columns must have the same number of rows, but {lengths}.")
    if len(columns) > 1:
        _require_aligned(given)
    for role in scalars.keys() & {"x", "lower", "upper", "weights", "cause", *FLAGS}:
        columns[role] = Column(role, np.full(length, scalars.pop(role)))
    scalars |= conditions
    return given


def _require_aligned(given: Given) -> None:
    """Rows are paired by position, and pandas would pair them by label. Where the two differ, either may be meant."""
    indexes: dict[str, PandasIndex] = {}
    for role, column in given.columns.items():
        if column.index is not None and not any(map(column.index.equals, indexes.values())):
            indexes[role] = column.index
    for first, second in combinations(indexes, 2):
        if _labels_conflict(indexes[first], indexes[second]):
            raise InputError(
                f"{given.title(first)} and {given.title(second)} have pandas indexes with the same labels in different"
                " places, so their rows may not belong together. To pair them by label, use b.reindex(a.index); by"
                " position, b.to_numpy()."
            )


def _labels_conflict(first: PandasIndex, second: PandasIndex) -> bool:
    """For unequal indexes. The default 0, 1, 2, ... of a new Series conflicts only with itself in another order."""
    if first.nlevels != second.nlevels or not (shared := first.isin(second)).any():
        return False
    is_default = any(np.array_equal(index, np.arange(len(index))) for index in (first, second))
    return not is_default or (shared.all() and second.isin(first).all())
