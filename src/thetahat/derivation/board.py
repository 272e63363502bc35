"""What a derivation says: steps made of sentences, equations and tables, in no particular notation."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp
from sympy import Expr

from thetahat.derivation.notation import Figure, opened


@dataclass(frozen=True)
class Math:
    """An equation in a `Step`: SymPy expressions with relations ("=", "<", "<=", ">", ">=", "->", "~") between them."""

    parts: tuple[Expr | str, ...]


@dataclass(frozen=True)
class Prose:
    """A paragraph in a `Step`: plain text, which is not escaped, and `Math` in line."""

    parts: tuple[str | Math, ...]


@dataclass(frozen=True)
class Grid:
    """A table in a `Step`, whose first row is its header."""

    rows: tuple[tuple[Prose, ...], ...]


@dataclass(frozen=True)
class Step:
    """One step of a `Derivation`.

    Attributes:
        items: Its paragraphs, equations and tables, in order: each a `Prose`, a `Math` or a `Grid`.
        proved: False if some claim in it rests on numbers alone, which its text then says.
    """

    title: str
    items: tuple[Prose | Math | Grid, ...] = ()
    proved: bool = True


class Board:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._apart = False

    def begin(self, title: str) -> None:
        self.steps.append(Step(title))

    def drop_if(self, said: Step) -> None:
        """Take back a step that has not got beyond this."""
        if self.steps[-1] == said:
            self.steps.pop()

    @property
    def ends_sentence(self) -> bool:
        last = self.steps[-1].items[-1]
        return not isinstance(last, Prose) or str(last.parts[-1]).endswith(".")

    def say(self, template: str, *values: Any) -> None:
        """Sentences that follow each other make one paragraph."""
        said, items = prose(template, *values), self.steps[-1].items
        joined, self._apart = not self._apart, False
        if items and isinstance(items[-1], Prose) and joined:
            said, items = Prose((*items[-1].parts, " ", *said.parts)), items[:-1]
        self.steps[-1] = replace(self.steps[-1], items=(*items, said))

    def new_paragraph(self) -> None:
        self._apart = True

    def admit(self, template: str, *values: Any) -> None:
        """Say what is not proved."""
        self.say(template, *values)
        self.steps[-1] = replace(self.steps[-1], proved=False)

    def show(self, *parts: Any) -> None:
        self._add(math_of(*parts))

    def table(self, header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> None:
        self._add(Grid(tuple(tuple(prose("{}", cell) for cell in row) for row in (header, *rows))))

    def _add(self, item: Math | Grid) -> None:
        self.steps[-1] = replace(self.steps[-1], items=(*self.steps[-1].items, item))


def math_of(*parts: Any) -> Math:
    """A side that only repeats the one before it is left out."""
    kept: list[Expr | str] = []
    for part in parts:
        part = part if isinstance(part, (str, sp.Basic)) else number(part)
        if len(kept) > 1 and kept[-1] == "=" and _same(kept[-2], part):
            kept.pop()
        else:
            kept.append(part)
    return Math(tuple(kept))


def prose(template: str, *values: Any) -> Prose:
    """Each {} takes text, mathematics, a number, or a list of them."""
    texts = template.split("{}")
    parts: list[str | Math] = [texts[0]]
    for value, text in zip(values, texts[1:], strict=True):
        parts += [*_inline(value), text]
    return Prose(tuple(part for part in parts if part != ""))


def number(value: float, digits: int = 6) -> Expr:
    if not math.isfinite(value):
        return sp.nan if math.isnan(value) else sp.oo if value > 0 else -sp.oo
    return sp.Integer(int(value)) if value % 1 == 0 and abs(value) < 1e15 else sp.Float(value, digits)


def figure(value: Expr, place: int = 0) -> Figure:
    return Figure(f"{place:03} {spelled(value)}")


def rounded(expression: Expr) -> Expr:
    return expression.xreplace({each: number(float(each)) for each in expression.atoms(sp.Float)})


def spelled(value: Expr) -> str:
    """A number, with as many digits as it was given."""
    return f"{float(value):.{round(value._prec * math.log10(2)) - 1}g}" if value.is_Float else str(value)


def _same(first: Expr | str, second: Expr | str) -> bool:
    """Whether they would be written alike, as the figures 7 over 12 and the fraction 7/12 are."""
    if isinstance(second, sp.Number) and isinstance(first, Expr):
        written = opened(first).xreplace({each: sp.Symbol(each.digits) for each in first.atoms(Figure)})
        if first.is_Number:
            return spelled(first) == spelled(second)
        return bool(written.free_symbols) and str(written) == spelled(second)  # those of 6/6 have cancelled
    return first == second


def _inline(value: Any) -> list[str | Math]:
    if isinstance(value, (str, Math)):
        return [value]
    if isinstance(value, Prose):
        return list(value.parts)
    if not isinstance(value, list):
        return [math_of(value)]
    joints = [*[", "] * (len(value) - 2), *[" and "] * (len(value) > 1), ""]
    return [part for item, joint in zip(value, joints) for part in (*_inline(item), joint)]
