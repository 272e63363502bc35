"""A nonlinear formula: arithmetic on columns and coefficients, which gives a parameter itself."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from thetahat.data.design.covariates import Covariates
from thetahat.data.design.factors import Factor, role
from thetahat.data.design.formula import parse_formula
from thetahat.data.given import Given
from thetahat.errors import InputError
from thetahat.io.names import folded, quoted
from thetahat.symbolic.language import CONSTANTS
from thetahat.symbolic.parse import parse, walk

MAX_COEFFICIENTS = 40
_NAME = re.compile(r"`([^`]+)`|(?<![\w.])([^\W\d]\w*)(?![\w.]|\s*\()")


@dataclass(frozen=True)
class Curve:
    """It has nothing to learn from the rows, so it serves as a `Formula` and as a `Design`."""

    formula: str
    names: tuple[str, ...]  # of the estimated coefficients
    held: tuple[tuple[str, float], ...] = ()  # the fixed ones
    link: str | None = None  # if the formula gives a link of the parameter
    start: tuple[float, ...] = field(default=(), compare=False)
    unguarded: bool = False  # the rows are known to need no care, so a kernel may have the formula as it stands

    @classmethod
    def of(cls, text: str, start: Mapping[str, float], fixed: Mapping[str, float], link: str | None) -> "Curve":
        """Its coefficients are the symbols that `start` or `fixed` names."""
        used = _symbols(text)
        names = tuple(name for name in start if name in used and name not in fixed)
        if len(names) > MAX_COEFFICIENTS:
            raise InputError(f"A nonlinear formula may have {MAX_COEFFICIENTS} coefficients; this has {len(names)}.")
        held = tuple((name, float(value)) for name, value in fixed.items() if name in used)
        return cls(text.strip(), names, held, link, tuple(float(start[name]) for name in names))

    @property
    def right_side(self) -> str:
        return _right_side(self.formula)

    @property
    def response(self) -> Factor | None:
        return response_of(self.formula)

    @cached_property
    def coefficients(self) -> dict[str, float | None]:
        """All that are reported, each with any fixed value."""
        return dict.fromkeys(self.names) | dict(self.held)

    @cached_property
    def columns(self) -> list[str]:
        return [name for name in _symbols(self.formula) if name not in self.coefficients and name not in _CONSTANTS]

    @cached_property
    def factors(self) -> dict[str, Factor]:
        return {name: Factor(name, bare=True) for name in self.columns}

    @property
    def references(self) -> dict[str, object]:
        return {}

    def driving(self, owner: str) -> "Curve":
        """The same formula for another parameter."""
        return self

    def require_columns(self, present: Collection[str]) -> None:
        known = set(map(folded, present))
        if unknown := [name for name in self.columns if folded(name) not in known]:
            raise InputError(
                f"In {self.formula!r:.80}, {quoted(unknown)} is no column of the data. If it is a coefficient, give it"
                f" a value in start=. The columns are {quoted(list(present), 20)}."
            )

    def covariates(self, given: Given) -> Covariates:
        """For any checked rows."""
        for name in self.columns:
            if given.columns[role(name)].values.dtype == object:
                advice = "A nonlinear formula takes only numbers: give each level a column of 0 and 1."
                numbers = [not isinstance(value, str) for value in given.columns[role(name)].values]
                given.require(role(name), numbers, "must hold numbers", advice)
        return Covariates({name: each.values(given).astype(float, copy=False) for name, each in self.factors.items()})


_CONSTANTS = CONSTANTS.keys() - {"e", "inf"}  # e is a usual name for a column, or for a coefficient without a start


def is_nonlinear(text: object, named: Collection[str], columns: Collection[str]) -> bool:
    """Whether the right side has any of the `named` symbols that is no column."""
    found = _NAME.findall(_right_side(text)) if isinstance(text, str) and named else ()
    return any((name := "".join(parts)) in named and name not in columns for parts in found)


def response_of(text: str) -> Factor | None:
    """Of either kind of formula."""
    has_sides = isinstance(text, str) and _right_side(text)
    return parse_formula(text.partition("~")[0] + "~ 1" if has_sides else text).response


def _right_side(text: str) -> str:
    return text.partition("~")[2].strip()


def _symbols(text: str) -> list[str]:
    return list(dict.fromkeys(node.text for node in walk(parse(_right_side(text))) if node.kind == "name"))
