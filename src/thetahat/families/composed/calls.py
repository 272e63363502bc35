"""The combinators as they are called, from Python or in text such as "cure(shifted(weibull))". Text is never run."""

import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from numbers import Integral, Real
from typing import Any

from thetahat.errors import InputError, brief
from thetahat.families.composed import competing, mixture, peaks, shares, transforms, truncation
from thetahat.families.composed.base import MAX_DEPTH
from thetahat.families.composed.components import MAX_COMPONENTS
from thetahat.families.family import Family
from thetahat.symbolic.parse import MAX_LENGTH

Lookup = Callable[[Any], Family]

_OF_SEVERAL = {"mixture": mixture.mixture, "competing": competing.competing}
_OF_ONE: dict[str, tuple[Callable[..., Family], dict[str, float]]] = {  # with the options and their defaults
    "shifted": (transforms.shifted, {}),
    "cure": (shares.cure, {}),
    "zero_inflated": (shares.zero_inflated, {}),
    "hurdle": (shares.hurdle, {}),
    "truncated": (truncation.truncated, {"below": -math.inf, "above": math.inf}),
    "negated": (transforms.negated, {}),
    "logged": (transforms.logged, {"base": math.e}),
    "peaks": (peaks.peaks, dict.fromkeys(["threshold", "per_year", "decluster", "years"], math.nan)),
}
COMBINATORS = [*_OF_SEVERAL, *_OF_ONE]
_TOKEN = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[-+]inf\b|\w[\w-]*|\S")


def call(word: str, arguments: Sequence[Any], options: dict[str, Any], lookup: Lookup) -> Family:
    if word not in COMBINATORS:
        raise InputError(f"{word!r:.40} makes no family from others; those that do are {', '.join(COMBINATORS)}.")
    lookup = partial(_of_numbers, word, lookup)
    build, defaults = _OF_ONE.get(word, (None, {"shared": 0.0}))
    options = {key: value for key, value in options.items() if value is not None}
    for key in options.keys() - defaults.keys():
        raise InputError(f"{word} takes no {key:.40}=" + f"; it takes {' and '.join(defaults)}." * bool(defaults))
    if build is None:
        return _OF_SEVERAL[word](_components(word, arguments, lookup), _names(options.get("shared", ())))
    if len(arguments) != 1 or isinstance(arguments[0], Real):
        how = "".join(f", {key}=..." for key in defaults)
        raise InputError(f"{word} takes one family, as in {word}(weibull{how}).")
    for key, value in options.items():
        if not isinstance(value, Real) or isinstance(value, bool) or math.isnan(value):
            raise InputError(f"{key} in {word} must be a number; it is {brief(value)}.")
    return build(lookup(arguments[0]), **{key: float(options.get(key, usual)) for key, usual in defaults.items()})


def _of_numbers(word: str, lookup: Lookup, part: Any) -> Family:
    if (family := lookup(part)).levels is not None:
        raise InputError(f"{word} takes families of numbers, and the values of {family.name} are labels.")
    return family


def _components(word: str, arguments: Sequence[Any], lookup: Lookup) -> tuple[Family, ...]:
    counted = len(arguments) == 2 and isinstance(arguments[1], Real)
    count = arguments[1] if counted else len(arguments)
    if not (isinstance(count, Integral) and 2 <= int(count) <= MAX_COMPONENTS):
        raise InputError(
            f"{word} takes 2 to {MAX_COMPONENTS} components, not {brief(count)}: write {word}(weibull, 2) or"
            f" {word}(weibull, lognormal)."
        )
    families = [arguments[0]] if counted else arguments
    if any(isinstance(each, Real) for each in families):
        raise InputError(f"{word} takes one family and then a count, or else a family for each component.")
    return tuple(map(lookup, families)) * (int(count) if counted else 1)


def _names(shared: Any) -> tuple[str, ...]:
    names = [shared] if isinstance(shared, str) else shared
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise InputError(f"shared must be the name of a parameter, or a list of them; it is {brief(shared)}.")
    return tuple(dict.fromkeys(names))


def from_text(text: str, lookup: Lookup) -> Family:
    if len(text) > MAX_LENGTH:
        raise InputError(f"The family's text has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
    reader = _Reader(text, lookup)
    family = reader.value(0)
    reader.expect("")
    return lookup(family)


class _Reader:
    """By recursive descent. Quotes round a name are allowed, since Python needs them."""

    def __init__(self, text: str, lookup: Lookup) -> None:
        self.text, self.lookup = text, lookup
        self.tokens = [(token[0], token.start()) for token in _TOKEN.finditer(text) if token[0] not in "'\""]
        self.tokens = [("", len(text))] * 2 + self.tokens[::-1]

    def accept(self, sign: str) -> bool:
        return self.tokens[-1][0] == sign and bool(self.tokens.pop())

    def expect(self, sign: str) -> None:
        if not self.accept(sign):
            self.refuse(repr(sign) if sign else "nothing more")

    def refuse(self, wanted: str) -> None:
        raise InputError(f"Expected {wanted} at character {self.tokens[-1][1] + 1} of the family {self.text!r:.200}.")

    def value(self, depth: int) -> Any:
        """A call, a list, a number or a name."""
        if depth > MAX_DEPTH + 1:
            raise InputError(f"Families may be nested {MAX_DEPTH} deep, and {self.text:.60}... is nested deeper.")
        if self.accept("["):
            return self.arguments("]", depth)[0]
        if not re.search(r"\w", self.tokens[-1][0]):
            self.refuse("a family, a name or a number")
        word = self.tokens.pop()[0]
        if self.accept("("):
            return call(word.lower().replace("-", "_"), *self.arguments(")", depth), self.lookup)
        for kind in (int, float):
            try:
                return kind(word)
            except ValueError:
                continue
        return math.e if word == "e" else word

    def arguments(self, closing: str, depth: int) -> tuple[list[Any], dict[str, Any]]:
        values, options = [], {}
        while not self.accept(closing):
            if self.tokens[-2][0] == "=":
                key, _ = self.tokens.pop()[0], self.tokens.pop()
                if key in options:
                    raise InputError(f"{key:.40}= is given twice in the family {self.text!r:.200}.")
                options[key] = self.value(depth + 1)
            else:
                values.append(self.value(depth + 1))
            if self.tokens[-1][0] != closing and not self.accept(","):
                self.refuse(f"',' or {closing!r}")
        return values, options
