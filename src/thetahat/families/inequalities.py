"""Ranges as books write them: "0 < x < 1", "theta >= 0", "|x| < a", "x = 0, 1, ..."."""

import re

from thetahat.errors import InputError
from thetahat.families.domain import between_commas

_SIGN = re.compile(r"\s*([<>]=?)\s*")
_NAME = re.compile(r"[^\W\d]\w*")
_BELONGS = r"\s*(?:=|∈|\bin\b)\s*"


def as_range(text: str, name: str) -> str:
    """The range of this name, in the form that `parse_domain` reads. Other text stays as it is."""
    if not isinstance(text, str):
        return text
    spelled = _spelled(text)
    if named := re.match(re.escape(name) + _BELONGS, spelled):
        return spelled[named.end() :]
    parts = _SIGN.split(spelled)
    sides, signs = parts[::2], parts[1::2]
    if not signs or not all(sides) or any(len(between_commas(each)) > 1 for each in (spelled, spelled[1:-1])):
        return text
    if signs[0][0] == ">":
        sides, signs = sides[::-1], [sign.translate(str.maketrans("<>", "><")) for sign in signs[::-1]]
    if len(sides) == 2 and sides[0].replace(" ", "") in (f"|{name}|", f"abs({name})"):
        sides, signs = [f"-{_grouped(sides[1])}", name, sides[1]], signs * 2
    elif len(sides) == 2:
        sides, signs = (["-inf", *sides], ["<", *signs]) if sides[0] == name else ([*sides, "inf"], [*signs, "<"])
    if len(sides) != 3 or sides[1] != name or any(sign[0] != "<" for sign in signs):
        raise InputError(f"{text!r:.60} is not a range of {name}: write it as '0 < {name} < 1' or '{name} >= 0'.")
    return f"{'[' if signs[0] == '<=' else '('}{sides[0]}, {sides[2]}{']' if signs[1] == '<=' else ')'}"


def named_range(text: str) -> tuple[str, str]:
    """The name and the range in "theta > 0", "0 < p < 1", "p in [0, 1]" or "g=(0,inf)"."""
    spelled = _spelled(text)
    if named := re.match(f"({_NAME.pattern}){_BELONGS}", spelled):
        return named[1], spelled[named.end() :]
    sides = [side.strip("| ") for side in _SIGN.split(spelled)[::2]]
    names = [side for side in (sides[1:2] if len(sides) == 3 else sides) if _NAME.fullmatch(side)]
    names = [name for name in names if name not in ("inf", "pi")]
    if len(sides) < 2 or not names:
        raise InputError(f"{text!r:.60} names no parameter and its range: write it as 'g > 0' or 'g=(0,inf)'.")
    return names[0], text


def _spelled(text: str) -> str:
    return text.strip().replace("≤", "<=").replace("≥", ">=")


def _grouped(text: str) -> str:
    return text if re.fullmatch(r"[\w.]+", text) else f"({text})"
