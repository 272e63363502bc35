"""Tables that the caller already holds: mappings of columns, and data frames both eager and lazy."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from thetahat.errors import InputError
from thetahat.io.columns import as_column, integers_as_floats, is_frame, names_of
from thetahat.io.names import position_of
from thetahat.io.table import CHUNK_CELLS, LARGE_BYTES, Column, Rows, Table, counted_from

_FROM_ONE = counted_from(1)


def open_frame(data: Any) -> Table:
    if isinstance(data, Mapping):
        return _by_key(data, list(data))
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _by_key(data, data.dtype.names)
    # These all give a column by name. Wrapping them for Narwhals would add half again to the time of a small fit.
    if is_frame(data):
        return _by_key(data, names_of(data))

    import narwhals as nw

    if isinstance(data, (nw.DataFrame, nw.LazyFrame)):
        return open_frame(data.to_native())
    if nw.dependencies.is_dask_dataframe(data):
        return DaskTable(data)
    frame = nw.from_native(data, pass_through=True)
    if not isinstance(frame, (nw.DataFrame, nw.LazyFrame)):
        raise InputError(
            f"data must be a data frame, a mapping of columns or a path; it is of type {type(data).__name__}. "
            "Pass a plain list or array of values as x, without data."
        )
    return LazyTable(frame) if isinstance(frame, nw.LazyFrame) else _by_key(data, frame.columns)


def _by_key(data: Any, keys: Sequence[Any]) -> Table:
    return MemoryTable(keys, lambda i: data[keys[i]])


class MemoryTable:
    """Columns in memory; `column_at` fetches one by position."""

    is_large = False  # reading shares the caller's memory

    def __init__(self, names: Sequence[object], column_at: Callable[[int], Any]) -> None:
        self.names = list(map(str, names))
        self._column_at = column_at
        self._taken: dict[int, Column] = {}  # a generator gives its values only once

    def _column(self, position: int) -> Column:
        if position not in self._taken:
            self._taken[position] = as_column(self._column_at(position), self.names[position])
        return self._taken[position]

    def numeric_names(self) -> list[str]:
        if len(set(self.names)) < len(self.names):
            raise InputError("Some columns of data share a name. Say which column holds the values, with x.")
        return [name for i, name in enumerate(self.names) if self._column(i).values.dtype.kind in "fi"]

    def read(self, names: Sequence[str]) -> Rows:
        columns = {name: self._column(position_of(name, self.names)) for name in names}
        if len(columns) > 1 and len({len(column.values) for column in columns.values()}) > 1:
            lengths = ", ".join(f"{column.name!r} has {len(column.values):,}" for column in columns.values())
            raise InputError(f"The columns differ in their number of rows: {lengths}.")
        return Rows(columns, _FROM_ONE)

    def chunks(self, names: Sequence[str]) -> Iterator[Rows]:
        columns = self.read(names).columns
        length = max((len(column.values) for column in columns.values()), default=0)
        step = rows_per_chunk(len(columns))
        for start in range(0, max(length, 1), step):
            part = {name: _sliced(column, slice(start, start + step)) for name, column in columns.items()}
            yield Rows(part, counted_from(start + 1))


def rows_per_chunk(columns: int) -> int:
    return max(CHUNK_CELLS // max(columns, 1), 1)


def _sliced(column: Column, rows: slice) -> Column:
    censoring = None if column.censoring is None else column.censoring[rows]
    return Column(column.name, column.values[rows], censoring, column.levels, ordered=column.ordered)


class LazyTable:
    """A Narwhals lazy frame, such as a Polars or DuckDB query. It is run for just the columns that are asked for."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self._schema = frame.collect_schema()
        self.names: list[str] = self._schema.names()

    @cached_property
    def is_large(self) -> bool:
        """Only Polars can hand over its rows a batch at a time."""
        import narwhals as nw

        if not self._frame.implementation.is_polars():
            return False
        limit = LARGE_BYTES // (8 * max(len(self.names), 1))
        return self._frame.head(limit + 1).select(nw.len()).collect(engine="streaming").item() > limit

    def numeric_names(self) -> list[str]:
        return [name for name, dtype in self._schema.items() if dtype.is_numeric()]

    def read(self, names: Sequence[str]) -> Rows:
        return open_frame(self._select(names).collect()).read(names)

    def chunks(self, names: Sequence[str]) -> Iterator[Rows]:
        query = self._select(names).to_native()
        # Polars calls collect_batches unstable, but slices would run the whole query once for each.
        return _numbered(query.collect_batches(chunk_size=rows_per_chunk(len(names))), names, integers_with_gaps(query))

    def _select(self, names: Sequence[str]) -> Any:
        import narwhals as nw

        return self._frame.select(nw.nth(_positions(names, self.names)))


def _positions(wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    return sorted({position_of(name, names) for name in wanted})


def _numbered(frames: Iterable[Any], names: Sequence[str], with_gaps: set[str]) -> Iterator[Rows]:
    """The consecutive parts of one table. Integers that may have a gap in some part are floats in all."""
    first = 1
    for frame in frames:
        columns = open_frame(frame).read(names).columns
        columns |= {name: integers_as_floats(column) for name, column in columns.items() if column.name in with_gaps}
        yield Rows(columns, counted_from(first))
        first += len(frame)


def integers_with_gaps(query: Any) -> set[str]:
    """The names of a Polars query's integers and booleans that have a gap anywhere."""
    import polars.selectors as cs

    gaps = query.select((cs.integer() | cs.boolean()).null_count()).collect(engine="streaming")
    return {column.name for column in gaps if column.item()}


class DaskTable:
    """A Dask frame. `chunks` brings its partitions here one by one; `select` lets work go to them instead."""

    is_large = True

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self.names = list(map(str, frame.columns))

    def numeric_names(self) -> list[str]:
        return [name for name, dtype in zip(self.names, self._frame.dtypes) if dtype.kind in "iuf"]

    def select(self, names: Sequence[str]) -> Any:
        """The Dask frame of these columns; `open_table(partition).read(names)` reads each of its partitions."""
        return self._frame[[self._frame.columns[i] for i in _positions(names, self.names)]]

    def read(self, names: Sequence[str]) -> Rows:
        return open_frame(self.select(names).compute()).read(names)

    def chunks(self, names: Sequence[str]) -> Iterator[Rows]:
        frame = self.select(names)
        nullable = {str(key) for key, dtype in frame.dtypes.items() if hasattr(dtype, "na_value")}
        return _numbered((part.compute() for part in frame.to_delayed()), names, nullable)
