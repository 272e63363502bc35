"""The formulas of a composed family as text, from those of its parts."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from thetahat.families.composed.base import Part
from thetahat.families.domain import Domain
from thetahat.symbolic.parse import parse
from thetahat.symbolic.write import number

_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*+(?!\s*\()")  # that is not called
_ALONE = re.compile(r"\(\(([^()]*)\)\)")


def renamed(text: str, names: Mapping[str, str]) -> str:
    return _ALONE.sub(r"(\1)", _NAME.sub(lambda word: names.get(word[0], word[0]), text))


def factor(text: str) -> str:
    """In brackets, if it is a sum."""
    return f"({text})" if parse(text).text in ("+", "-", "neg") else text


class Wording(NamedTuple):
    """A part's formulas. A tail is None where the part declares none."""

    pdf: str
    sf: str | None
    cdf: str | None
    where: dict[str, str]
    mean_needs: str | None

    @classmethod
    def of(cls, part: Part, x: str = "x", suffix: str = "") -> "Wording":
        """In the whole's names, and at this value of x. The suffix keeps its named parts apart from another's."""
        family = part.family
        names = {**{name: name + suffix for name in family.where}, **part.names, "x": x}
        sf, cdf = (
            renamed(plain or f"exp({log})", names) if plain or log else None
            for plain, log in ((family.sf, family.logsf), (family.cdf, family.logcdf))
        )
        pdf = renamed(family.pdf or f"exp({family.logpdf})", names)
        return cls(
            f"{factor(pdf)} / total{suffix}" if family.normalize else pdf,
            sf or (cdf and f"1 - {factor(cdf)}"),
            cdf or (sf and f"1 - {factor(sf)}"),
            {names[name]: renamed(text, names) for name, text in family.where.items()},
            family.mean_needs and renamed(family.mean_needs, names),
        )


def log_of(text: str | None) -> str | None:
    if text is None:
        return None
    return text[4:-1] if parse(text).text == "exp" and text.startswith("exp(") else f"log({text})"


def end_text(support: Domain, side: int) -> str:
    return support.formulas[side] or number((support.low, support.high)[side])


def support_text(low: str, high: str, closed: tuple[bool, bool], whole: bool) -> str:
    if not whole:
        return (
            f"{'[' if closed[0] and low != '-inf' else '('}{low}, {high}{']' if closed[1] and high != 'inf' else ')'}"
        )
    if low == "-inf":
        return "..., -1, 0, 1, ..." if high == "inf" else f"..., {_moved(high, -1)}, {high}"
    second = _moved(low, +1)
    return f"{low}, {second}" + ("" if second == high else ", ..." if high == "inf" else f", ..., {high}")


def _moved(end: str, by: int) -> str:
    try:
        return number(float(end) + by)
    except ValueError:
        return f"{end} {'+' if by > 0 else '-'} 1"
