"""Paths and globs as a Table: finding the files, telling their formats and joining their rows."""

import glob
import os
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Protocol

import numpy as np

from thetahat.errors import InputError
from thetahat.io.cells import ColumnReader, reader_for
from thetahat.io.columns import integers_as_floats
from thetahat.io.delimited import open_delimited
from thetahat.io.labels import AsLabels
from thetahat.io.missing import MissingCodes
from thetahat.io.options import File
from thetahat.io.stream import Stream
from thetahat.io.table import LARGE_BYTES, Column, Rows


class Format(Protocol):
    """One open file."""

    source: str
    names: list[str]
    cell_count: int  # an estimate
    is_typed: bool  # whether it tells integers from floats

    def numeric_names(self) -> list[str]: ...

    def pieces(self, readers: Mapping[str, ColumnReader], whole: bool) -> Iterator[Rows]:
        """The rows of the columns that `readers` names, in pieces of bounded size unless `whole` allows one."""


def open_files(options: File) -> "FileTable":
    pattern = os.fsdecode(options.path)
    return FileTable([None] if options.path == "-" else _find(pattern), options)


def _find(pattern: str) -> list[Path | None]:
    if re.match(r"[a-zA-Z][a-zA-Z0-9+]+:/", pattern):
        raise InputError(f"{pattern} is a URL, and only local files are read. Download it first.")
    expanded = os.path.expanduser(pattern)  # noqa: PTH111 (Path's version raises for an unknown user)
    if os.path.isdir(expanded):  # noqa: PTH112 (Path's version raises for a name that is too long)
        example = Path(pattern) / "*.csv"
        raise InputError(f"{pattern} is a folder. Name a file in it, or several with a pattern such as '{example}'.")
    if os.path.exists(expanded):  # noqa: PTH110
        return [Path(expanded)]
    if not re.search(r"[*?[]", pattern) or "\0" in pattern:
        raise InputError(f"There is no file {pattern!r}.")
    matches = [Path(match) for match in sorted(glob.glob(expanded, recursive=True))]  # noqa: PTH207
    files: list[Path | None] = [match for match in matches if match.is_file()]
    if not files:
        raise InputError(f"No file matches {pattern!r}.")
    return files


def _open(stream: Stream, options: File) -> Format:
    """A file's first bytes tell its format more surely than its name does, and a pipe has no name."""
    if stream.start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from thetahat.io.workbook import open_workbook

        return open_workbook(stream, options)
    if options.sheet is not None:
        raise InputError(f"{stream.source} is not a workbook, so it has no sheet {options.sheet!r}.")
    if stream.start and (re.match(rb"PAR1(\x15|$)", stream.start) or stream.path.suffix.lower() == ".parquet"):
        from thetahat.io.parquet import Parquet

        return Parquet(stream)
    data, is_whole = next(stream.blocks(quoted=True))
    head = stream.text(data)
    if not head.strip():
        raise InputError(f"{stream.source} is empty.")
    if 20 * len(re.findall(r"[\x00-\x08]", head[:4000])) > len(head[:4000]):
        raise stream.not_text()
    if re.match(r'((#|//|```).*\n)*\s*(\[\s*)?\{\s*"', head):
        from thetahat.io.jsonlines import JsonLines

        return JsonLines(stream)
    return open_delimited(stream, head, is_whole, options)


class FileTable:
    """The rows of one file or several, in order. The first file gives the names; each is laid out on its own."""

    def __init__(self, paths: Sequence[Path | None], options: File) -> None:
        self.paths, self._options = [path for path in paths if path], options  # `paths` lets output avoid the input
        self._first = self._open(paths[0])
        self.names = self._first.names

    def _open(self, path: Path | None) -> Format:
        source = "standard input" if path is None else path.name if len(self.paths) == 1 else str(path)
        return _open(Stream(path, source, self._options.encoding), self._options)

    @cached_property
    def is_large(self) -> bool:
        cells = float(self._first.cell_count)
        if len(self.paths) > 1:  # the largest file is the best guide to the cells that a byte holds
            sizes = {path: path.stat().st_size for path in self.paths}
            largest = max(sizes, key=sizes.__getitem__)
            cells = self._open(largest).cell_count * sum(sizes.values()) / sizes[largest]
        return 8 * cells > LARGE_BYTES

    def numeric_names(self) -> list[str]:
        return self._first.numeric_names()

    def read(self, names: Sequence[str]) -> Rows:
        readers = self._readers(names)
        pieces = list(self._pieces(readers, whole=True))
        starts = [0, *accumulate(map(_length, pieces))]
        places = [piece.place for piece in pieces]

        def place(position: int) -> str:
            k = min(bisect_right(starts, position), len(places)) - 1
            return places[k](position - starts[k])

        columns = {name: _joined([piece.columns[name] for piece in pieces]) for name in names}
        if not self._first.is_typed:
            columns = {name: readers[name].whole(column) for name, column in columns.items()}
        return Rows(columns, place, tuple(note for piece in pieces for note in piece.notes))

    @property
    def has_steady_types(self) -> bool:
        """A gap or a fraction may come in any later chunk, unless a single typed file has been checked for it."""
        return self._first.is_typed and len(self.paths) <= 1 and not self._options.missing_values

    def chunks(self, names: Sequence[str]) -> Iterator[Rows]:
        for piece in self._pieces(self._readers(names), whole=False):
            columns = {name: integers_as_floats(column) for name, column in piece.columns.items()}
            yield piece if self.has_steady_types else replace(piece, columns=columns)

    def _readers(self, names: Sequence[str]) -> dict[str, ColumnReader]:
        return {name: reader_for(name, self._options, self._first.is_typed) for name in names}

    def _pieces(self, readers: Mapping[str, ColumnReader], whole: bool) -> Iterator[Rows]:
        """Pieces that have rows; the last one carries all the notes."""
        codes = {name: MissingCodes(self._options, isinstance(name, AsLabels)) for name in readers}
        held: Rows | None = None
        notes: list[str] = []
        for k in range(max(len(self.paths), 1)):
            for piece in (self._open(self.paths[k]) if k else self._first).pieces(readers, whole):
                notes += piece.notes
                if _length(piece) or not readers:
                    if held:
                        yield held
                    columns = {name: codes[name].blanked(piece.columns[name], piece.place) for name in readers}
                    held = Rows(columns, piece.place)
        for each in codes.values():
            each.refuse_undeclared()
        if held is None:
            source = self._first.source if len(self.paths) <= 1 else os.fsdecode(self._options.path)
            raise InputError(f"There are no rows of data in {source}.")
        if len(notes) > 10:
            notes[8:] = [f"There are {len(notes) - 8:,} more such notes on these files."]
        yield replace(held, notes=(*notes, *(note for reader in readers.values() for note in reader.notes())))


def _length(rows: Rows) -> int:
    return max((len(column.values) for column in rows.columns.values()), default=0)


def _joined(parts: list[Column]) -> Column:
    if len(parts) == 1:
        return parts[0]
    arrays = [part.values for part in parts]
    if any(array.dtype == object for array in arrays):
        blank: list = [None]
        arrays = [array if array.dtype == object else np.where(np.isnan(array), blank, array) for array in arrays]
    column = Column(parts[0].name, np.concatenate(arrays))
    if any(part.censoring is not None for part in parts):
        signs = [np.zeros(len(part.values), np.int8) if part.censoring is None else part.censoring for part in parts]
        column.censoring = np.concatenate(signs)
    if all(part.levels is not None for part in parts):
        column.levels = tuple(dict.fromkeys(level for part in parts for level in part.levels or ()))
        column.ordered = all(part.ordered and part.levels == column.levels for part in parts)
    return column
