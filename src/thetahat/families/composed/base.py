"""What all composed families share."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from thetahat.errors import InputError
from thetahat.families.domain import Domain, parse_domain
from thetahat.families.expressions import Expressions, Parameters
from thetahat.families.family import Family
from thetahat.families.records import About, Peaks
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, lift

MAX_PARAMETERS, MAX_DEPTH = 60, 6
_SHARED_BY_ALL = ("trials", "cause")  # columns, which reach every part under their own names

Draw = Callable[..., np.ndarray]  # as `likelihood.distribution.draw`
Size = int | tuple[int, ...]


class Part(NamedTuple):
    family: Family
    names: Mapping[str, str]  # each of its parameters, and what the whole calls it

    @classmethod
    def plain(cls, family: Family) -> "Part":
        return cls(family, {name: name for name in family.params})

    def values(self, whole: Mapping[str, Any]) -> dict[str, Any]:
        """Those of the whole's values that are this part's, by its own names."""
        names = {**self.names, **{name: name for name in _SHARED_BY_ALL}}
        return {name: whole[outer] for name, outer in names.items() if outer in whole}

    def within(self, outer: "Part") -> "Part":
        """Under the names that they have one level further out."""
        return Part(self.family, {name: outer.names[middle] for name, middle in self.names.items()})


class Group(NamedTuple):
    """The components of one mixture, or of one set of competing risks."""

    components: Sequence[Part]
    weights: Sequence[str]  # of a mixture


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Composed(Family):
    """The engine reads only its `expressions`. Its formulas as text are for people, and for derivations."""

    combinator: type["Combinator"]
    parts: tuple[Part, ...] = ()
    defective: bool = False
    peaks: Peaks | None = None
    options: Mapping[str, float] = field(default_factory=dict)
    rebuilt: Callable[..., Family]  # the same combinator and options, from other families

    def __post_init__(self) -> None:
        if len(self.params) > MAX_PARAMETERS:
            raise InputError(f"{self.name:.80} has {len(self.params)} parameters; the limit is {MAX_PARAMETERS}.")
        if _depth(self) > MAX_DEPTH:
            raise InputError(f"Families may be nested {MAX_DEPTH} deep, and {self.name:.80} is nested deeper.")
        if any(part.family.peaks for part in self.parts):
            raise InputError(f"{self.name:.200} cannot be made: a threshold goes outside all else, and only once.")
        if any(part.family.periodic for part in self.parts):
            raise InputError(f"{self.name} cannot be made: angles have no least or greatest value to build on.")

    @cached_property
    def expressions(self) -> "Combinator":
        return self.combinator(self)

    @cached_property
    def needs_trials(self) -> bool:
        return any(part.family.needs_trials for part in self.parts)

    @cached_property
    def main(self) -> tuple[str, ...]:
        """Of every part."""
        return tuple({part.names[name]: 0 for part in self.parts for name in part.family.main})

    @cached_property
    def exposed(self) -> tuple[str, ...]:
        names = {part.names[name]: 0 for part in self.parts for name in part.family.exposed}
        return tuple(names) if all(part.family.exposed for part in self.parts) else ()

    @cached_property
    def groups(self) -> list[Group]:
        """Its own first, and then those inside each part."""
        inner = ((part, group) for part in self.parts for group in part.family.groups)
        return self.expressions.own_groups + [
            Group([each.within(part) for each in group.components], [part.names[name] for name in group.weights])
            for part, group in inner
        ]

    @property
    def costly(self) -> bool:
        return any(part.family.costly for part in self.parts)

    @property
    def held(self) -> Mapping[str, float]:
        return {part.names[name]: value for part in self.parts for name, value in part.family.held.items()}

    @property
    def must_be_fixed(self) -> Mapping[str, str]:
        jumps = {
            part.names[end.parameter]: (
                f"The likelihood of {self.name} jumps wherever {part.names[end.parameter]} passes a value, since a"
                " component's density ends there abruptly. Fix it at a known value."
            )
            for part in (self.parts if len(self.parts) > 1 else ())
            for end in part.family.expressions.moving_ends
            if closed_ends(part.family)[end.side]
        }
        return jumps | {
            part.names[name]: refusal if part.names[name] == name else f"{refusal} Here it is {part.names[name]}."
            for part in self.parts
            for name, refusal in part.family.must_be_fixed.items()
        }

    def with_parts(self, change: Callable[[Family], Family]) -> Family:
        families = [change(part.family) for part in self.parts]
        return self if families == [part.family for part in self.parts] else self.rebuilt(*families)

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[object, ...]:
        """By its text where that is enough, so that another process compiles it only once."""
        from thetahat.families.registry import lookup

        try:
            return (lookup, (self.name,)) if lookup(self.name) is self else super().__reduce__()
        except InputError:
            return super().__reduce__()


def closed_ends(family: Family) -> tuple[bool, bool]:
    """Of the support at given parameters."""
    return parse_domain(family.support, family.params).closed


def _depth(family: Family) -> int:
    return max((1 + _depth(part.family) for part in family.parts), default=0)


class Combinator(Expressions):
    """The expressions of a composed family. A subclass gives at least `log_formula`, `log_tail_formula` and `draw`."""

    family: Composed

    @property
    def has_tail(self) -> bool:
        return True  # a part that has none integrates its own

    @property
    def part(self) -> Part:
        """Of a combinator that has one."""
        return self.family.parts[0]

    @property
    def own_groups(self) -> list[Group]:
        return []

    def value(self, name: str, params: Parameters) -> Expr:
        """A parameter, though the search may have put others in its place."""
        return params[name] if name in params else self.family.express(name, params)

    def of(self, part: Part, params: Parameters) -> Parameters:
        return part.values({**params, **{name: self.value(name, params) for name in part.names.values()}})

    def inner(self, params: Parameters, x: Expr) -> Expr:
        """The value that the parts see."""
        return x

    def log_memberships(self, params: Parameters, x: Expr) -> list[list[Expr]]:
        """For each of the family's `groups`, the log of the chance that each component gave an exact row, given that
        one of them did."""
        return [
            group
            for part in self.family.parts
            if isinstance(inside := part.family.expressions, Combinator)
            for group in inside.log_memberships(self.of(part, params), self.inner(params, x))
        ]

    def draw(self, rng: np.random.Generator, size: Size, params: Mapping[str, Any], draw: Draw) -> np.ndarray:
        raise NotImplementedError

    @cached_property
    def end_movers(self) -> set[str]:
        """The parameters that move an end of some part's support."""
        found = set()
        for part in self.family.parts:
            inside = part.family.expressions
            own = {end.parameter for end in inside.moving_ends}
            found |= {part.names[name] for name in own | (inside.end_movers if isinstance(inside, Combinator) else own)}
        return found

    @cached_property
    def corners(self) -> list[Expr]:
        """A component's density that falls to 0 at its end makes none."""
        return [place for place in super().corners if not place.symbols & self.end_movers]

    def _outside(self, params: Parameters) -> Expr:
        return Expr()  # the shares that replace weights cannot leave their range

    def part_density(self, part: Part, params: Parameters, x: Expr) -> Expr:
        """-inf where the whole has values that the part has not."""
        own = self.of(part, params)
        density = part.family.expressions.log_density(own, x)
        for side, end in self._inner_ends(part, own):
            beyond = fn.less(*((end, x) if side else (x, end)), or_equal=not closed_ends(part.family)[side])
            density = fn.where(beyond, lift(-math.inf), density)
        return density

    def part_tail(self, part: Part, params: Parameters, x: Expr, upper: bool) -> Expr:
        own, support = self.of(part, params), part.family.values
        tail = part.family.expressions.log_tail(own, x, upper)
        for side, end in self._inner_ends(part, own):
            has_mass = not side and (support.whole or part.family.atom)
            beyond = fn.less(*((end, x) if side else (x, end)), or_equal=not has_mass)
            tail = fn.where(beyond, lift(-math.inf if upper == bool(side) else 0.0), tail)
        return tail

    def _inner_ends(self, part: Part, own: Parameters) -> Iterator[tuple[int, Expr]]:
        """The ends of a part's support that the whole reaches past."""
        mine, theirs = self.family.values, part.family.values
        for side, end in enumerate(part.family.expressions.ends(own)):
            if _end(mine, side, {}) != _end(theirs, side, part.names) and end.constant not in (-math.inf, math.inf):
                yield side, end


def _end(support: Domain, side: int, names: Mapping[str, str]) -> object:
    formula = support.formulas[side]
    return (names.get(formula, formula) if formula else (support.low, support.high)[side]), support.closed[side]


class Lazy(Sequence[Any]):
    """Relations that are made when first wanted, since each has relations of its own."""

    def __init__(self, make: Callable[[], Iterator[Any]]) -> None:
        self._make = make

    @cached_property
    def _items(self) -> list[Any]:
        return list(self._make())

    def __getitem__(self, index: Any) -> Any:
        return self._items[index]

    def __len__(self) -> int:
        return len(self._items)


def named(name: str, family: Family, about: About, **relations: Any) -> Family:
    """A composition that the catalogue lists under a name of its own."""
    return family.changed(name=name, about=about, relations=replace(family.relations, **relations))


def with_parameter(name: str, family: Family, new: str, values: str) -> dict[str, str]:
    if new in family.params:
        raise InputError(f"{name} cannot be made: {family.name} has a parameter {new} already.")
    return {**family.params, new: values}


def require(condition: object, name: str, cause: str) -> None:
    if not condition:
        raise InputError(f"{name:.200} cannot be made: {cause}.")


def same_hints(family: Family, *, several_starts: bool = False, same_values: bool = True) -> Any:
    """Of a wrapper that adds no singularity. The starts themselves are composed in `estimation/starts/composed.py`."""
    hints = family.hints
    if hints is None or (hints.location and not same_values):
        return None
    return replace(hints, start={}, other_starts=hints.other_starts or [{}] * several_starts)
