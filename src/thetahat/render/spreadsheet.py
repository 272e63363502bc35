"""Tables as CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Mapping, Sequence

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def to_csv(columns: Mapping[str, Sequence[object]]) -> str:
    """The cells are of Python's own types."""
    text = io.StringIO()
    rows = (list(columns), *zip(*columns.values()))
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def numbers_to_csv(columns: Sequence[Sequence[float]]) -> bytes:
    """With no header. Polars writes many numbers ten times as fast as Python does."""
    import polars

    table = polars.DataFrame(columns, orient="col").fill_nan(None)
    return table.write_csv(include_header=False).encode()


def _cell(value: object) -> object:
    if isinstance(value, str):  # an apostrophe keeps a label from being run as a formula
        return "'" + value if value.lstrip(" ").startswith(_FORMULA_STARTS) else value
    return value if value == value else None
