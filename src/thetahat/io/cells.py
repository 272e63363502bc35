"""From a file's cells to a Column. Every reader, fast or slow, ends here, so a cell means the same in all of them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from thetahat.errors import InputError
from thetahat.io.columns import encoded, objects, whole_numbers_as_integers
from thetahat.io.labels import AsLabels, AsSpelt, AsText, spellings
from thetahat.io.names import folded, quoted
from thetahat.io.numerals import (
    HOURS,
    MISSING_LABELS,
    decimal_mark,
    evidence,
    is_missing,
    mostly_numbers,
    numeral,
)
from thetahat.io.options import File, option
from thetahat.io.table import Column

_SHORT, _WITH_POINT = 0, 1  # positions among a number's `spellings`: "2" and "2.0"
_GENOTYPE = re.compile(r"(?:([a-z])\1)+")  # such as Aa or AaBb, whose letter case is all that tells them apart
_PLAIN_LIMIT = 1e15  # a label of more digits stays text


@dataclass
class Cells:
    """Part of a column: the plain numbers, read in bulk, and each distinct other cell once, to be read with care."""

    numbers: np.ndarray  # NaN where the cell is empty or among `others`
    others: list[str] = field(default_factory=list)
    codes: np.ndarray | None = None  # each row's position in `others`, or -1

    def spread(self, per_other: Sequence[object], elsewhere: object, dtype: type) -> np.ndarray:
        """One value for each of `others` -> one for each row."""
        table: np.ndarray = np.fromiter((*per_other, elsewhere), dtype, len(per_other) + 1)
        return table[np.full(len(self.numbers), -1) if self.codes is None else self.codes]

    def kept(self, keep: np.ndarray) -> "Cells":
        if self.codes is None:
            return Cells(self.numbers[keep])
        codes = self.codes[keep]
        used = np.flatnonzero(np.bincount(codes + 1, minlength=len(self.others) + 1)[1:])
        renumbered = np.full(len(self.others) + 1, -1)
        renumbered[used] = np.arange(len(used))
        return Cells(self.numbers[keep], [self.others[i] for i in used], renumbered[codes])

    def floats(self, decimal: str | None) -> np.ndarray:
        """Each cell's number, or NaN."""
        if self.codes is None:
            return self.numbers
        numerals = map(numeral, self.others)
        values = [read.value(decimal) if read else None for read in numerals]
        return np.where(self.codes < 0, self.numbers, self.spread(values, np.nan, float))


def cells_of_list(items: Sequence[Any], numeric: bool | None, decimal: str | None) -> Cells:
    """Cells from text, or from a format that also has numbers, booleans and dates of its own."""
    kinds = set(map(type, items))
    if numeric and (kinds <= {int, float} or (kinds == {str} and "_" not in "".join(items))):
        for dtype, allowed in ((np.int64, float not in kinds), (np.float64, str not in kinds or decimal == ".")):
            try:
                if allowed:
                    return Cells(np.array(items, dtype=dtype))
            except (ValueError, OverflowError):
                continue
    numbers = np.full(len(items), np.nan)
    if kinds != {str}:
        if numeric is not False:
            numbers[:] = [item if type(item) in (int, float) else np.nan for item in items]
        items = [None if number == number else _as_text(item) for item, number in zip(items, numbers.tolist())]
    positions = {item: i for i, item in enumerate(dict.fromkeys(item for item in items if item is not None))}
    return Cells(numbers, list(positions), np.array([positions.get(item, -1) for item in items], dtype=np.int64))


def _as_text(item: Any) -> object:
    """A typed cell as a CSV file would have it."""
    if isinstance(item, bool):
        return str(item).lower()
    if isinstance(item, float):
        return repr(item).removesuffix(".0")
    return None if item is None else str(item)


def cells_of_series(series: Any, numeric: bool | None, decimal: str | None) -> Cells:
    """Cells from a Polars series of text or numbers."""
    import polars as pl

    if series.dtype.is_numeric():
        return Cells(series.to_numpy())
    numbers = np.broadcast_to(np.nan, len(series))
    if numeric:
        bare = series.str.strip_chars()
        if decimal == ",":  # a point separates thousands here: spoil such cells, to have their groups checked
            bare = bare.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
        read = bare.cast(pl.Float64 if decimal else pl.Int64, strict=False)
        numbers, series = read.to_numpy(), pl.select(pl.when(read.is_null()).then(series)).to_series()
    return Cells(numbers) if series.null_count() == len(series) else Cells(numbers, *encoded(series))


class ColumnReader:
    """Reads one column, part after part and file after file, keeping to what the earlier parts decided."""

    def __init__(self, options: File) -> None:
        self._options = options
        self.name = ""
        self.numeric: bool | None = None
        self.decimal = options.decimal
        self._marks_elsewhere: Callable[[], set[str]] = set
        self._separator: str | None = None
        self._units: dict[str, str] = {}  # each unit met, "" for none -> a cell that has it
        self._declared = [code for code in options.missing_values or () if not isinstance(code, str)]
        self._codes = {folded(str(code)) for code in options.missing_values or ()}
        self._labels: dict[str, str | None] = {}  # each spelling met -> its label
        self._by_key: dict[str, str] = {}
        self._respelled: dict[str, str] = {}

    def begin(
        self,
        name: str,
        sample: Sequence[object],
        marks_elsewhere: Callable[[], set[str]] = set,
        separator: str | None = None,
    ) -> None:
        """Start on a file, given some of this column's cells in it."""
        self.name, self._marks_elsewhere, self._separator = self.name or name, marks_elsewhere, separator
        sample = [cell for cell in sample if not self._is_word_for_missing(cell)]
        if self.numeric is None:
            self.numeric = mostly_numbers(sample)
        self.decimal = self._options.decimal
        if self.numeric and not self.decimal:
            own = evidence(sample)
            self.decimal = own.shown or (decimal_mark(own, marks_elsewhere(), separator) if own.two_ways else None)

    @property
    def is_factor(self) -> bool:
        """Whether the cells are likely to be a few words, over and over."""
        return not self.numeric

    def cells_of(self, series: Any) -> Cells:
        return cells_of_series(series, self.numeric, self.decimal)

    def whole(self, column: Column) -> Column:
        """The column in its final type, once all its parts have been joined."""
        return whole_numbers_as_integers(column)

    def read(self, cells: Cells, place: Callable[[int], str]) -> Column:
        if self.numeric is None:
            self.numeric = mostly_numbers(cells.others) if np.isnan(cells.numbers).all() else True
        if self.numeric is False:
            return Column(self.name, cells.spread(self._unified(cells), None, object))
        if "" not in self._units:
            bare = cells.numbers[np.abs(cells.numbers) > 0]
            for number in bare[~np.isin(bare, self._declared)][:1].tolist():
                if clash := self._clash("", f"{number:.15g}"):
                    where = f"column {self.name!r}, {place(int(np.argmax(cells.numbers == number)))}"
                    raise InputError(f"{number:.15g} in {where}, is in another unit than {clash!r}. Write them alike.")
        if cells.codes is None or not cells.others:
            return Column(self.name, cells.numbers)
        return self._read_numbers(cells, cells.codes, place)

    def _clash(self, unit: str, cell: str) -> str | None:
        """An earlier cell whose unit cannot stand beside this one. Only a currency may be left unwritten."""
        if unit in self._units:
            return None
        self._units[unit] = cell
        clashes = (own for own in self._units if own != unit and ((own and unit) or {own, unit} & {"%", HOURS}))
        return next((self._units[own] for own in clashes), None)

    def _is_word_for_missing(self, cell: object) -> bool:
        return bool(self._codes) and isinstance(cell, str) and folded(cell) in self._codes

    def _read_numbers(self, cells: Cells, codes: np.ndarray, place: Callable[[int], str]) -> Column:
        def refusal(i: int, cause: str) -> InputError:
            where = place(int(np.argmax(codes == i)))
            return InputError(f"{cells.others[i].strip()!r} in column {self.name!r}, {where}, {cause}")

        if not self.decimal and (
            (own := evidence([*cells.others, *cells.numbers[:100].tolist()])).shown or own.two_ways
        ):
            self.decimal = own.shown or decimal_mark(own, self._marks_elsewhere(), self._separator)
            if not self.decimal:
                raise refusal(
                    [cell.strip() for cell in cells.others].index(own.two_ways[0]),
                    "is ambiguous: its mark could be a decimal mark or separate thousands. "
                    f"Name the file's decimal mark with {option('decimal', '.')}, or with ',' likewise.",
                )
        values, censoring, bad = [np.nan] * len(cells.others), [0] * len(cells.others), {}
        for i, cell in enumerate(cells.others):
            read = numeral(cell)
            if read and (value := read.value(self.decimal)) is not None:
                values[i], censoring[i] = value, read.censoring
                if (
                    (value or read.unit)
                    and value not in self._declared
                    and (clash := self._clash(read.unit, cell.strip()))
                ):
                    raise refusal(i, f"is in another currency or unit than {clash!r}. Write them alike.")
            elif not is_missing(cell) and not self._is_word_for_missing(cell):
                bad[i] = self._label(cell)
        numbers = np.where(codes < 0, cells.numbers, cells.spread(values, np.nan, float))
        if bad:  # kept in place, for the caller to name them or to take them as labels
            words = cells.spread([bad.get(i) for i in range(len(values))], None, object)
            numbers = np.where(np.isnan(numbers), words, numbers)
        return Column(self.name, numbers, cells.spread(censoring, 0, np.int8) if any(censoring) else None)

    def _unified(self, cells: Cells) -> list[Any]:
        """The label of each distinct cell. The commonest spelling goes first, and so names its label."""
        if cells.codes is not None and any(cell not in self._labels for cell in cells.others):
            counts = np.bincount(cells.codes + 1, minlength=len(cells.others) + 1)[1:]
            new = {cell: n for cell, n in zip(cells.others, counts.tolist()) if cell not in self._labels}
            for cell, _ in Counter(new).most_common():
                self._label(cell)
        return [self._label(cell) for cell in cells.others]

    def _label(self, cell: str) -> str | None:
        if cell not in self._labels:
            text = unicodedata.normalize("NFC", " ".join(cell.rstrip("\0").split()))  # fixed-width exports pad so
            key = folded(text)
            keeps_case = self._options.keep_case or _GENOTYPE.fullmatch(key)
            label = self._by_key.setdefault(text if keeps_case else key.removesuffix("."), text)
            self._labels[cell] = None if key in MISSING_LABELS or key in self._codes else label
            if self._labels[cell] not in (None, text):
                self._respelled[text] = label
        return self._labels[cell]

    def notes(self) -> list[str]:
        readings = {"%": "percentages as shares, so that 50% is 0.5", HOURS: "times as hours, so that 1:30:00 is 1.5"}
        notes = [text + "." for unit, text in readings.items() if unit in self._units]
        if self._respelled:
            spellings, labels = quoted(list(self._respelled), 5), quoted(list(self._respelled.values()), 5)
            notes.append(f"{spellings} as {labels}. To keep them apart, use {option('keep_case', True)}.")
        return [f"In column {self.name!r}, read {note}" for note in notes]


class LabelReader(ColumnReader):
    """Reads a column of labels. They are numbers if each is spelled just as its number would be, and else text.

    The first part decides. In a later part, a label that is spelled otherwise stays text beside the numbers.
    """

    def __init__(self, options: File, may_be_numbers: bool) -> None:
        super().__init__(options)
        self._styles = [_SHORT, _WITH_POINT] if may_be_numbers else []  # the spellings that suit the labels
        self._is_decided = self._among_numbers = False

    def begin(self, name: str, sample: Sequence[object], *context: Any) -> None:
        self.numeric = None
        super().begin(name, sample, *context)
        self._among_numbers, self.numeric = self._among_numbers or bool(self.numeric), False

    @property
    def is_factor(self) -> bool:
        return not (self._is_decided and _SHORT in self._styles)

    def cells_of(self, series: Any) -> Cells:
        """Whole numbers are checked in bulk, since there may be millions of distinct ones."""
        import polars as pl

        if not self.is_factor and series.dtype == pl.String:
            whole = series.cast(pl.Int64, strict=False)
            if not whole.null_count() and (largest := (numbers := whole.to_numpy()).max(initial=0)) < _PLAIN_LIMIT:
                digits = len(numbers) + sum(np.count_nonzero(numbers >= 10**k) for k in range(1, len(str(largest))))
                if series.str.len_bytes().sum() == digits:  # so none has a sign or a leading zero
                    return Cells(numbers)
        if series.dtype.is_integer() and (series.abs().max() or 0) >= _PLAIN_LIMIT:
            series = series.cast(pl.String)
        return super().cells_of(series)

    def read(self, cells: Cells, place: Callable[[int], str]) -> Column:
        if cells.codes is None:
            return Column(self.name, cells.numbers)
        labels = self._unified(cells)
        if self._among_numbers:
            labels = [None if is_missing(label) else label for label in labels]
        if not self._is_decided and (present := [label for label in labels if label is not None]):
            suited = (style for style in self._styles if all(self._number(each, style) is not None for each in present))
            self._styles, self._is_decided = list(suited)[:1], True
        if self._styles:
            labels = [label if (number := self._number(label, self._styles[0])) is None else number for label in labels]
        if self._styles and not any(isinstance(label, str) for label in labels):
            numbers = np.where(cells.codes < 0, cells.numbers, cells.spread(labels, np.nan, float))
            return whole_numbers_as_integers(Column(self.name, numbers))
        return Column(self.name, cells.spread(labels, None, object))

    def whole(self, column: Column) -> Column:
        if column.values.dtype != object or not self._styles:
            return super().whole(column)
        items = column.values.tolist()
        text = {each: self._spelled(each, self._styles[0]) for each in set(items) if isinstance(each, (int, float))}
        return replace(column, values=objects([text.get(item, item) for item in items]))

    def _spelled(self, number: float, style: int) -> str:
        return spellings(number)[style].replace(".", self.decimal or ".")

    def _number(self, label: str | None, style: int) -> float | None:
        try:
            number = float((label or "").replace(",", ".")) + 0.0  # -0 is not 0
        except ValueError:
            return None
        if not abs(number) < _PLAIN_LIMIT or self._spelled(number, style) != label:
            return None
        return int(number) if number.is_integer() else number


def reader_for(name: str, options: File, is_typed: bool = False) -> ColumnReader:
    """A typed file has said for itself which labels are numbers."""
    if isinstance(name, AsSpelt):
        options = replace(options, keep_case=True)
    if not isinstance(name, AsLabels):
        return ColumnReader(options)
    return LabelReader(options, may_be_numbers=not (is_typed or isinstance(name, AsText)))
