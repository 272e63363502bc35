"""A response that is labels: which levels it has, and each row's position among them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from thetahat.data.arguments import is_float
from thetahat.data.design.expression import spelling
from thetahat.data.given import Given, blanks, is_missing, shown
from thetahat.errors import InputError, brief
from thetahat.io.labels import Positions, in_order, is_numeral
from thetahat.io.names import quoted
from thetahat.io.table import Column

_GIVE_LEVELS = "list them all in levels= (--levels)"


def checked_levels(levels: Any, most: int) -> tuple[object, ...]:
    if isinstance(levels, str) or not np.iterable(levels) or isinstance(levels, (set, frozenset)):
        raise InputError(f"levels must list the labels in order, such as ['low', 'high']; it is {brief(levels)}.")
    found = tuple(map(_plain, levels))
    if any(not np.isscalar(level) or is_missing(level) for level in found):
        raise InputError(f"Each of levels must be text or a number; they are {brief(found)}.")
    if len(set(found)) < len(found) or len(set(map(str, found))) < len(found):
        raise InputError(f"levels has a label twice: {quoted(found, 10)}.")
    return _within(found, "levels", most)


def levels_in(chunks: Iterable[Given], most: int, ordered: bool) -> tuple[object, ...]:
    """In the order that the column declares, and else sorted. If they must be `ordered`, sorted text will not do."""
    found: dict[object, None] = {}
    declared: dict[object, None] = {}
    title, has_order = "x", False
    for given in chunks:
        column, title = given.columns["x"], given.title("x")
        found |= dict.fromkeys(label for label in _distinct(column)[1] if not is_missing(label))
        declared |= dict.fromkeys(map(_plain, column.levels or ()))
        has_order = column.ordered
        if len(found) > most:
            break
    every = list(declared | found) if declared else in_order(list(found))
    levels = _within(every if len(every) <= most else [level for level in every if level in found], title, most)
    if ordered and not has_order:
        if not all(map(is_numeral, levels)):
            raise InputError(
                f"The labels of {title} have no order of their own: {quoted(levels, 10)}. Give them from the lowest to"
                " the highest in levels= (--levels), or as an ordered categorical."
            )
        levels = tuple(in_order(list(levels)))
    seen: dict[str, object] = {}
    for level in levels:
        if (twin := seen.setdefault(spelling(str(level)), level)) is not level:
            raise InputError(
                f"{title} has the labels {shown(twin)} and {shown(level)}, which differ only in letter case, spaces or"
                f" type. Spell them alike or, if they are different levels, {_GIVE_LEVELS}."
            )
    return levels


def coded(given: Given, levels: Sequence[object]) -> Column:
    """The response, which has no blanks, as positions."""
    codes, labels = _distinct(column := given.columns["x"])
    table = np.array(_positions(labels, levels), float)
    if table.min() < 0 and (unknown := table[codes] < 0).any():
        given.refuse("x", unknown, "has a label that is not one of the levels", f"Those are {quoted(levels, 20)}.")
    return Column(column.name, table.take(codes))


def position_of(label: object, levels: Sequence[object]) -> int:
    if not np.isscalar(label) or (position := _positions([_plain(label)], levels)[0]) < 0:
        raise InputError(f"Give one of the levels, {quoted(levels, 20)}; it is {brief(label)}.")
    return position


def _positions(labels: Iterable[object], levels: Sequence[object]) -> list[int]:
    """-1 for a label that is no level. A file's True is the command line's "True"."""
    position, by_text = Positions(levels), {str(level): j for j, level in enumerate(levels)}
    return [position.get(label, by_text.get(str(label), -1)) for label in labels]


def _distinct(column: Column) -> tuple[np.ndarray, list[object]]:
    """Each row's position among the labels that occur."""
    import pandas

    if column.codes is None or column.levels is None or blanks(column.values[column.codes < 0]).any():
        codes, labels = pandas.factorize(column.as_labels())
        return codes, list(map(_plain, labels.tolist()))
    codes, used = pandas.factorize(column.codes)
    return codes, [_plain(column.levels[j]) for j in used]


def _plain(label: Any) -> object:
    """A column of whole numbers turns to floats once it has a blank, which must not rename the parameters."""
    label = label.item() if isinstance(label, np.generic) else label
    return int(label) if is_float(label) and isinstance(label, float) and label.is_integer() else label


def _within(levels: Sequence[object], title: str, most: int) -> tuple[object, ...]:
    if len(levels) > most:
        raise InputError(
            f"{title} has over {most} labels, which is the most that this model takes. Merge the rare ones or, if they"
            " are measurements, fit another family."
        )
    if len(levels) < 2:
        has = f"only the label {shown(levels[0])}" if levels else "no labels"
        raise InputError(f"{title} has {has}, and a model needs two or more; {_GIVE_LEVELS}.")
    return tuple(levels)
