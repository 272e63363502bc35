"""A file, with the options that settle how to read it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from typing import Any

import numpy as np

from thetahat.errors import InputError
from thetahat.io.numerals import numeral

_NEEDS_NO_QUOTES = r"-?\w[\w.,-]*"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " ", "pipe": "|"}


@dataclass(frozen=True)
class File:
    """A path, a glob or "-" for standard input. An option left at None is worked out from the file.

    Attributes:
        sheet: The sheet of a workbook, by name or by position from 1.
        encoding: The text encoding, if it is not UTF-8, UTF-16 or cp1252.
        separator: The character between fields, or "tab" or "space".
        decimal: The decimal mark, "." or ",". The other one then separates thousands.
        header: The number of the row that holds the column names, from 1; 0 if there is none.
        missing_values: The numbers or words that stand for a missing value, such as [-999]; [] if no number does.
        keep_totals: True reads all rows that look like totals as data. False leaves out even the doubtful ones.
        keep_case: Keep labels apart that differ only in letter case, such as "M" and "m".
    """

    path: str | PathLike[str]
    _: KW_ONLY
    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: int | None = None
    missing_values: Sequence[float | str] | None = None
    keep_totals: bool | None = None
    keep_case: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.path, (str, PathLike)):
            raise InputError(f"A file's path must be a string or a Path; it is of type {type(self.path).__name__}.")
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator, self.separator)
            if not (isinstance(separator, str) and len(separator) == 1 and separator.isascii()) or separator in '"\r\n':
                raise InputError(f"separator must be one character, 'tab' or 'space', not {self.separator!r}.")
            object.__setattr__(self, "separator", separator)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.header is not None and (not isinstance(self.header, int) or self.header < 0):
            raise InputError(f"header must be a row number from 1, or 0 for no header, not {self.header!r}.")
        if (codes := self.missing_values) is not None:
            listed = codes if isinstance(codes, Iterable) and not isinstance(codes, str) else [codes]
            object.__setattr__(self, "missing_values", tuple(_code(code, self.decimal) for code in listed))


def _code(code: Any, decimal: str | None) -> float | str:
    """A code that is a number matches that number however a cell spells it."""
    if isinstance(code, str):
        read = numeral(code)
        value = read.value(decimal) if read and not (read.censoring or read.unit) else None
        if value is None:
            return code.strip()
        code = value
    if not isinstance(code, (int, float, np.integer, np.floating)) or not -1e308 < code < 1e308:
        raise InputError(f"missing_values must list finite numbers or words, such as [-999]; it holds {code!r:.60}.")
    return int(number) if (number := float(code)).is_integer() and abs(number) < 1e15 else number


def option(name: str, value: object) -> str:
    """How to give an option, for messages that both the command line and Python show."""
    flag, text = "--" + name.replace("_", "-"), ",".join(map(str, value)) if isinstance(value, list) else str(value)
    if isinstance(value, bool):
        typed = flag if value else flag.replace("keep", "drop")
    else:
        typed = f"{flag} {text if re.fullmatch(_NEEDS_NO_QUOTES, text) else repr(text)}"
    return f"{typed} (in Python, th.File(path, {name}={value!r}))"
