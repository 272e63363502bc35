"""Parquet, read by Polars."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from thetahat.errors import InputError
from thetahat.io.cells import ColumnReader
from thetahat.io.columns import as_column, integers_as_floats
from thetahat.io.frames import integers_with_gaps, rows_per_chunk
from thetahat.io.names import position_of
from thetahat.io.stream import Stream
from thetahat.io.table import Rows, counted_from

_CHUNKS_PER_SLICE = 4


class Parquet:
    is_typed = True

    def __init__(self, stream: Stream) -> None:
        import polars as pl

        self._stream, self.source = stream, stream.source
        with self._errors():
            self._scan = pl.scan_parquet(stream.plain_path().absolute(), glob=False, hive_partitioning=False)
            self._schema = self._scan.collect_schema()
            self._length = self._scan.select(pl.len()).collect().item()
        self.names: list[str] = self._schema.names()
        self.cell_count = self._length * len(self.names)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        import polars as pl

        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"{self.source} is a damaged or truncated Parquet file: {cause}") from None

    def numeric_names(self) -> list[str]:
        return [name for name, dtype in self._schema.items() if dtype.is_numeric()]

    def pieces(self, readers: Mapping[str, ColumnReader], whole: bool) -> Iterator[Rows]:
        import polars as pl

        positions = {name: position_of(name, self.names, self.source) for name in readers}
        query = self._scan.select(pl.nth(sorted(set(positions.values()))))
        self._notes: list[str] = []
        levels = {name: self._levels(self.names[position]) for name, position in positions.items()}
        with self._errors():
            with_gaps = set() if whole else integers_with_gaps(query)
        first = 1
        for frame in self._frames(query, self._length if whole else rows_per_chunk(len(readers))):
            place, columns = counted_from(first, self.source), {}
            for name, reader in readers.items():
                series = frame.get_column(self.names[positions[name]])
                if series.dtype != pl.String:
                    column = as_column(series, series.name)
                    column = integers_as_floats(column) if series.name in with_gaps else column
                    columns[name] = replace(column, codes=None, **levels[name]) if levels[name] else column
                    continue
                if first == 1:
                    # The file has a type for numbers, so text is labels unless detection limits made it text.
                    has_limits = series.head(rows_per_chunk(len(readers))).str.contains(r"^\s*[<>]").any()
                    reader.begin(series.name, series.drop_nulls().head(1000).to_list() if has_limits else ["label"])
                columns[name] = reader.read(reader.cells_of(series), place)
            yield Rows(columns, place, tuple(self._notes) if first == 1 else ())
            first += frame.height

    def _levels(self, name: str) -> dict[str, Any]:
        """The order that pandas or R gave a categorical. It is in a dictionary that Polars does not show."""
        import polars as pl

        if self._schema[name] != pl.Categorical or not self._length:
            return {}
        if find_spec("pyarrow") is None:
            self._notes.append(f"The levels of {name!r} are in sorted order. To read their own, install pyarrow.")
            return {}
        import pyarrow.parquet as pq

        with self._errors(), pq.ParquetFile(self._stream.plain_path(), buffer_size=2**20, pre_buffer=False) as file:
            column = next(file.iter_batches(1, columns=[name])).column(0)
            writers = (file.metadata.metadata or {}).keys() & {b"pandas", b"r"}
        is_declared = hasattr(column, "dictionary") and (column.type.ordered or writers)
        return {"levels": tuple(column.dictionary.to_pylist()), "ordered": column.type.ordered} if is_declared else {}

    def _frames(self, query: Any, step: int) -> Iterator[Any]:
        with self._errors():
            if self._length <= step:
                yield query.collect()
                return
            # Polars' own batches read ahead by the number of cores; slices bound the memory on any machine.
            span = _CHUNKS_PER_SLICE * step
            for start in range(0, self._length, span):
                yield from query.slice(start, span).collect().iter_slices(step)
