"""A mass function that is given as a table, as the declaration that it stands for."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from thetahat.errors import InputError, brief
from thetahat.families.domain import MAX_MEMBERS
from thetahat.symbolic.parse import MAX_LENGTH, parse
from thetahat.symbolic.write import number

MAX_ENTRIES = 30


def declared_by(table: Any) -> dict[str, Any]:
    """The fields of a `Family`. Whole numbers are values, and any other keys are labels."""
    if not isinstance(table, Mapping) or not 2 <= len(table) <= MAX_ENTRIES:
        raise InputError(
            f"table must map from 2 to {MAX_ENTRIES} labels or numbers to their probabilities, such as {{'yes': 'p',"
            f" 'no': '1 - p'}}; it is {brief(table)}."
        )
    entries = {_key(key): _formula(key, value) for key, value in table.items()}
    if len(set(map(str, entries))) < len(table):
        raise InputError("Two keys of table are written alike.")
    values = [key for key in entries if type(key) is int]
    if len(values) == len(entries) and max(values) - min(values) < MAX_MEMBERS:
        by_value, levels = {value: entries[value] for value in sorted(values)}, None
    else:
        by_value, levels = dict(enumerate(entries.values())), tuple(entries)
    *first, (_, pdf) = by_value.items()
    for value, formula in reversed(first):
        pdf = f"where(x == {value}, {formula}, {pdf})"
    if len(pdf) > MAX_LENGTH:
        raise InputError("The formulas of table are too long in all. Give their common parts names, in where=.")
    return {"table": entries, "support": "{" + ", ".join(map(str, by_value)) + "}", "pdf": pdf, "levels": levels}


def _key(key: Any) -> object:
    key = key.item() if hasattr(key, "item") else key
    if not isinstance(key, (str, int, float)) or key != key or key == "":
        raise InputError(f"Each key of table must be a label or a number; one is {brief(key)}.")
    return int(key) if isinstance(key, float) and key.is_integer() else key


def _formula(key: object, value: Any) -> str:
    text = number(float(value)) if isinstance(value, Real) else value
    try:
        parse(text)
    except InputError as error:
        raise InputError(f"In table, for {key!r:.40}: {error}") from None
    return text
