"""Labels that look like numbers. Firmware 3.1 and 3.10 are two labels, while rigs 1, 2 and 10 sort as numbers."""

import numbers
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import Any

from thetahat.io.names import folded


class AsLabels(str):
    """The name of a column that serves as labels. A file gives them as numbers only if no spelling is lost so."""


class AsText(AsLabels):
    """The name of a column whose labels are to be matched with text. A file gives them as it spells them."""


class AsSpelt(AsLabels):
    """The name of a column whose labels differ in letter case on purpose, as the genotypes Aa and aa do."""


def as_labels_of(name: str, levels: Iterable[object]) -> AsLabels:
    """The name of a column that holds those levels."""
    spelt = set(map(str, levels))
    return AsSpelt(name) if len(set(map(folded, spelt))) < len(spelt) else AsLabels(name)


class Printed:
    """A label, such as a date, of which a saved fit has kept only the text. It equals whatever prints the same."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text

    def __eq__(self, other: object) -> bool:
        return self.text == str(other)

    def __hash__(self) -> int:
        return hash(self.text)


def distinct_names(names: Iterable[str]) -> list[str]:
    """Each name once. A column that serves as numbers anywhere is read as numbers."""
    precedence: dict[type, int] = {AsLabels: 0, AsText: 1, AsSpelt: 1}
    chosen: dict[str, str] = {}
    for name in names:
        chosen[name] = max(chosen.get(name, name), name, key=lambda each: precedence.get(type(each), 2))
    return list(chosen.values())


def spellings(number: float) -> tuple[str, str]:
    """A number written plainly: as spreadsheets and R write it, and as pandas writes a float."""
    text = repr(float(number))
    return text.removesuffix(".0"), text


def _number_in(label: Any) -> Decimal | None:
    """Exact, so that long serial numbers stay apart."""
    if isinstance(label, numbers.Real) or (isinstance(label, str) and label[-1:].isdigit()):
        with suppress(InvalidOperation):
            number = Decimal(str(label))
            return None if number.is_nan() else number
    return None


def is_numeral(label: Any) -> bool:
    return isinstance(label, bool) or _number_in(label) is not None


def in_order(labels: list[Any]) -> list[Any]:
    """The order of groups, and of a factor's levels, where none is declared."""

    def numbers_first(label: Any) -> tuple[bool, Any, str]:
        number = _number_in(label)
        return number is None, number or 0, str(label)

    if not all(isinstance(label, str) and _number_in(label) is not None for label in labels):
        with suppress(TypeError):  # such as numbers among words
            return sorted(labels)
    return sorted(labels, key=numbers_first)


class Positions(dict[Any, int]):
    """Where each label stands. A number also finds the text that spells it, and plain text finds its number."""

    def __init__(self, labels: Sequence[Any]) -> None:
        super().__init__(zip(labels, range(len(labels))))

    def __missing__(self, label: Any) -> int:
        found = self._equivalents(label)
        if len(found) != 1:
            raise KeyError(label)
        return self[found[0]]

    def __contains__(self, label: Any) -> bool:
        return super().__contains__(label) or len(self._equivalents(label)) == 1

    def get(self, label: Any, default: Any = None) -> Any:
        return self[label] if label in self else default  # noqa: SIM401

    def _equivalents(self, label: Any) -> list[Any]:
        if str(label) in self._printed:
            return [str(label)]
        return [own for own in self._by_number.get(_value_of(label), ()) if _stands_for(label, own)]

    @cached_property
    def _printed(self) -> set[str]:
        return {label.text for label in self if isinstance(label, Printed)}

    @cached_property
    def _by_number(self) -> dict[Any, list[Any]]:
        found: dict[Any, list[Any]] = {}
        for label in self:
            found.setdefault(_value_of(label), []).append(label)
        return found


def _value_of(label: Any) -> Any:
    if isinstance(label, tuple):
        return tuple(map(_value_of, label))
    return label if (number := _number_in(label)) is None else number


def _stands_for(label: Any, own: Any) -> bool:
    """For two labels of equal value. The text "3.10" stands for neither "3.1" nor 3.1."""
    if isinstance(label, tuple):
        return all(map(_stands_for, label, own))
    if not isinstance(label, str) or label == own:
        return True
    return not isinstance(own, str) and label in spellings(own)
