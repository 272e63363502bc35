"""Any one-dimensional collection of values, as a Column."""

import numbers
import struct
import sys
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import replace
from operator import length_hint
from typing import Any

import numpy as np

from thetahat.errors import InputError
from thetahat.io.table import Column

_FLOAT = np.dtype(np.float64)
_EXACT = 2**53  # whole numbers past this, such as serial numbers, would merge as floats
_LONGEST_RANGE = 10**9


def as_column(values: Any, name: str) -> Column:
    """Take in a list, iterable, array or series. Float64 memory is shared, and never changed."""
    if type(values) is np.ndarray:
        if values.dtype is _FLOAT and values.ndim == 1:
            return Column(name, values)
        return _from_array(values, name)
    if isinstance(values, (list, tuple)):
        return _from_list(values, name)
    if isinstance(values, range):
        return _from_range(values, name)
    if isinstance(values, np.ndarray):
        return blanked(_from_array(np.asarray(values), name), np.ma.getmaskarray(values).ravel())
    if hasattr(values, "__array__") and not isinstance(values, np.generic):
        return _from_series(values, name)
    if isinstance(values, (str, bytes, Mapping)) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a list, array or series of values; it is of type {type(values).__name__}.")
    if isinstance(values, Set):
        raise InputError(f"{name} is a set, which has no order and keeps no repeated values; pass a list.")
    return _from_list(list(values), name)


def objects(items: Any) -> np.ndarray:
    """An object array of exactly these items, even if they are sequences themselves."""
    return np.fromiter(items, object, len(items))


def _not_one_column(name: str, shape: tuple[int, ...]) -> InputError:
    return InputError(f"{name} must be one column of values; it has shape {shape}.")


def _from_range(values: range, name: str) -> Column:
    if values[_LONGEST_RANGE:]:
        raise InputError(f"{name} is a range of more than {_LONGEST_RANGE:,} values.")
    if max(map(abs, (values.start, values.stop, values.step))) > _EXACT:
        return _from_list(list(values), name)
    return Column(name, np.arange(values.start, values.stop, values.step, dtype=np.int64))


def _from_list(values: list | tuple, name: str) -> Column:
    first = values[0] if values else None
    if isinstance(first, (list, tuple, np.ndarray)):  # rows of one value each are a column
        values = [item[0] if type(item) is type(first) and length_hint(item) == 1 else item for item in values]
    for code in "d" if type(first) is float else "qd" if type(first) is int else "":
        try:  # as fast as NumPy's conversions, and unlike them it refuses text and never rounds to an integer
            packed = struct.Struct(f"{len(values)}{code}").pack(*values)
        except (struct.error, TypeError, OverflowError):
            continue
        array = np.frombuffer(packed, np.float64 if code == "d" else np.int64)
        if code == "q" or type(first) is float or not _has_huge(array):
            return Column(name, array)
    return _from_objects(objects(values), name)


def _from_array(array: np.ndarray, name: str) -> Column:
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise _not_one_column(name, array.shape)
    kind = array.dtype.kind
    if kind == "b":
        return Column(name, array)
    if kind == "f":
        return Column(name, array.astype(np.float64, copy=False))
    if kind == "i" or (kind == "u" and array.max(initial=0) <= np.iinfo(np.int64).max):
        return Column(name, array.astype(np.int64, copy=False))
    if kind in "mM":
        # Python's types stop at microseconds, and NumPy turns finer times into bare integers.
        unit = np.datetime_data(array.dtype)[0]
        if unit in ("ns", "ps", "fs", "as"):
            array = array.astype(f"{kind}8[us]")
        elif kind == "m" and unit in ("Y", "M", "generic"):
            return Column(name, objects([None if np.isnat(item) else item for item in array]))
        return Column(name, array.astype(object))
    if kind == "S":
        array = np.strings.decode(array, "utf-8", "replace")
    return _from_objects(array.astype(object, copy=False), name)


def _has_huge(array: np.ndarray) -> bool:
    return bool((abs(array) >= _EXACT).any())


def whole_numbers_as_integers(column: Column) -> Column:
    values = column.values
    if values.dtype.kind != "f":
        return column
    is_whole = all(np.array_equal(part, np.rint(part)) and not _has_huge(part) for part in (values[:100], values))
    return replace(column, values=values.astype(np.int64)) if is_whole else column


def integers_as_floats(column: Column) -> Column:
    """For a chunk of a column that may have a gap in another. Serial numbers too long for a float stay distinct."""
    if column.values.dtype.kind in "ib" and not _has_huge(column.values):
        return replace(column, values=column.values.astype(np.float64))
    return column


def blanked(column: Column, missing: np.ndarray) -> Column:
    if not missing.any():
        return column
    values = column.values
    blank: Any = None if values.dtype == object or (values.dtype.kind == "i" and _has_huge(values)) else np.nan
    return replace(column, values=np.where(missing, blank, values))


def _is_number(kind: type) -> bool:
    if issubclass(kind, np.timedelta64):  # NumPy registers it as an integer
        return False
    return issubclass(kind, (numbers.Real, np.bool_)) or kind.__name__ == "Decimal"


def _from_objects(array: np.ndarray, name: str) -> Column:
    items = array.tolist()
    kinds = set(map(type, items))
    if any(issubclass(kind, (list, tuple, dict, set)) or kind is np.ndarray for kind in kinds):
        row = next((i for i, item in enumerate(items) if np.iterable(item) and not isinstance(item, str)), None)
        if row is None:
            return _from_objects(objects([np.asanyarray(item)[()] for item in items]), name)
        raise InputError(f"{name} must be one column of single values; row {row + 1} holds {items[row]!r:.60}.")
    blanks = {kind for kind in kinds if kind.__name__ in ("NoneType", "NAType", "NaTType", "MaskedConstant")}
    if blanks - {type(None)}:
        array = objects([None if type(item) in blanks else item for item in items])
    if all(map(_is_number, kinds - blanks)):
        return Column(name, _numbers(array, kinds - blanks, name, has_gaps=bool(blanks)))
    if any(issubclass(kind, (float, np.generic)) for kind in kinds):
        array = objects([None if item != item else _plain(item) for item in array.tolist()])
    return Column(name, array)


def _plain(item: Any) -> object:
    return item.item() if isinstance(item, (np.str_, np.floating, np.bool_)) else item


def _numbers(array: np.ndarray, kinds: set[type], name: str, has_gaps: bool) -> np.ndarray:
    if kinds and kinds <= {bool, np.bool_} and not has_gaps:
        return array.astype(bool)
    whole = bool(kinds) and all(issubclass(kind, (int, np.integer)) for kind in kinds)
    if whole and not has_gaps:
        with suppress(OverflowError):
            return array.astype(np.int64)
    try:
        floats = array.astype(np.float64)
    except (OverflowError, ValueError) as error:
        raise InputError(f"{name} holds a number that does not fit a 64-bit float: {error}.") from None
    if [kind.__name__ for kind in kinds] == ["Decimal"] and _has_huge(floats) and not np.isinf(floats).any():
        integers = objects([int(item) if is_number else None for item, is_number in zip(array, floats == floats)])
        if (integers == array).all():  # as a database holds serial numbers
            return _from_objects(integers, name).values
    return array if whole and _has_huge(floats) else floats


def _from_series(series: Any, name: str) -> Column:
    """Any library's series, or a frame of one column."""
    if _library(series) == "dask":
        series = series.compute()
    if is_frame(series) and series.shape[1] == 1:
        series = series[names_of(series)[0]]
    dtype = getattr(series, "type" if _library(series) == "pyarrow" else "dtype", None)
    column = _labels(series, dtype, name) or as_column(series.__array__(), name)
    # NumPy makes floats of whole numbers that have a gap.
    is_whole = not isinstance(dtype, np.dtype) and str(dtype).lower().startswith(("int", "uint", "decimal"))
    if is_whole and column.values.dtype is _FLOAT and _has_huge(column.values):
        column = _from_list(series.to_pylist() if _library(series) == "pyarrow" else list(series), name)
    if "pandas" in sys.modules and isinstance(series, sys.modules["pandas"].Series):
        column.index = series.index
    return column


def _library(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def is_frame(value: Any) -> bool:
    """Whether it is an eager frame of one of the usual libraries."""
    return _library(value) in ("pandas", "polars", "pyarrow") and len(getattr(value, "shape", ())) == 2


def names_of(frame: Any) -> list[Any]:
    names = frame.column_names if _library(frame) == "pyarrow" else frame.columns
    return names if isinstance(names, list) else names.tolist()


def _labels(series: Any, dtype: Any, name: str) -> Column | None:
    """Text and categoricals, by way of each library's own codes, which neither NumPy nor Narwhals hands over."""
    library = _library(dtype)
    if library == "polars":
        return _polars_labels(series, name)
    if library == "pyarrow":
        return _arrow_labels(series, name)
    if library != "pandas" or dtype.name != "category":
        return None
    categories, codes = series.dtype.categories, np.asarray(getattr(series, "cat", series).codes)
    column = _from_codes(categories.astype(str) if categories.dtype.name == "interval" else categories, codes, name)
    return replace(column, ordered=bool(series.dtype.ordered))


def _from_codes(categories: Any, codes: np.ndarray, name: str, declared: bool = True) -> Column:
    """A categorical column; code -1 is missing."""
    levels = as_column(categories, name).values
    values = levels[codes] if len(levels) else np.full(len(codes), np.nan)
    column = Column(name, values, levels=tuple(levels.tolist()), codes=codes) if declared else Column(name, values)
    return blanked(column, codes < 0)


def _polars_labels(series: Any, name: str) -> Column | None:
    import polars as pl

    dtype = series.dtype
    if isinstance(dtype, (pl.Datetime, pl.Struct, pl.Int128, pl.UInt128)):  # NumPy would lose part of these
        return _from_list(series.to_list(), name)
    if not isinstance(dtype, (pl.String, pl.Categorical, pl.Enum)):
        return None
    labels, codes = encoded(series)
    levels = tuple(dtype.categories.to_list()) if isinstance(dtype, pl.Enum) else None
    return Column(name, objects([*labels, None])[codes], levels=levels, ordered=levels is not None)


def encoded(series: Any) -> tuple[list[str], np.ndarray]:
    """A Polars series of text as its distinct strings and each row's position among them, -1 for a null."""
    import polars as pl

    if series.dtype == pl.String:
        series = series.cast(pl.Categorical)
    distinct = series.unique(maintain_order=True).drop_nulls()
    keys = distinct.to_physical().to_numpy()
    null = int(keys.max(initial=0)) + 1
    positions = np.full(null + 1, -1)
    positions[keys] = np.arange(len(keys))
    return distinct.to_list(), positions.take(series.to_physical().cast(pl.UInt32).fill_null(null).to_numpy())


def _arrow_labels(array: Any, name: str) -> Column | None:
    import pyarrow as pa

    if array.type in (pa.string(), pa.large_string()):
        array = array.dictionary_encode()
    if not isinstance(array.type, pa.DictionaryType):
        return None
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    codes = array.indices.cast(pa.int64()).fill_null(-1).to_numpy()
    column = _from_codes(array.dictionary.to_pylist(), codes, name, declared=array.type.ordered)
    return replace(column, ordered=array.type.ordered)
