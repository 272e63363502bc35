"""Tables as CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Mapping
from typing import Any

from thetahat.results.plain import plain

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def to_csv(columns: Mapping[str, Any]) -> str:
    text = io.StringIO()
    rows = (list(columns), *zip(*plain(list(columns.values()))))
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, str):  # an apostrophe keeps a label from being run as a formula
        return "'" + value if value.lstrip(" ").startswith(_FORMULA_STARTS) else value
    return value if value == value else None
