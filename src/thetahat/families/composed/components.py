"""What mixtures and competing risks share: numbered components, and the smaller model that lacks one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

from thetahat.errors import InputError
from thetahat.families.composed.base import Lazy, Part, closed_ends, require
from thetahat.families.composed.relations import carried
from thetahat.families.composed.wording import Wording, end_text, renamed, support_text
from thetahat.families.domain import parse_domain
from thetahat.families.family import Family
from thetahat.families.records import Case, Limit, Relations
from thetahat.symbolic.write import number

MAX_COMPONENTS = 10


def call_text(word: str, families: Sequence[Family], shared: Sequence[str]) -> str:
    alike = all(family is families[0] for family in families)
    arguments = [families[0].name, str(len(families))] if alike else [family.name for family in families]
    sharing = shared[0] if len(shared) == 1 else f"[{', '.join(shared)}]"
    return f"{word}({', '.join(arguments + [f'shared={sharing}'] * bool(shared))})"


def numbered(name: str, families: Sequence[Family], shared: Sequence[str]) -> tuple[Part, ...]:
    for each in shared:
        lacking = [family for family in families if each not in family.params]
        require(not lacking, name, f"shared names {each!r}, which is no parameter of {lacking and lacking[0]!r}")
        ranges = {family.params[each] for family in families}
        require(len(ranges) == 1, name, f"{each} has different ranges in the components, so it cannot be shared")
        require(not any(each in group.weights for f in families for group in f.groups), name, "weights are not shared")
    parts = tuple(
        Part(family, {own: own if own in shared else f"{own}_{i}" for own in family.params})
        for i, family in enumerate(families, 1)
    )
    distinct = {(part.family, *part.names.values()) for part in parts}
    require(len(distinct) == len(parts), name, "with every parameter shared, the components are one and the same")
    return parts


def ranges_of(part: Part) -> dict[str, str]:
    return {part.names[name]: text for name, text in part.family.params.items()}


def example_of(parts: Sequence[Part]) -> dict[str, float]:
    """The parts' own, drawn apart."""
    example: dict[str, float] = {}
    for i, part in enumerate(parts):
        for name, value in part.family.about.example.items():
            factor = 1.0 if name not in part.family.main else 3.0 ** (-i if part.family.domains[name].high == 1 else i)
            example.setdefault(part.names.get(name, name), value * factor)
    return example


def wordings(parts: Sequence[Part]) -> tuple[list[Wording], dict[str, str]]:
    """Of each component, and the named parts of all."""
    texts = [Wording.of(part, suffix=f"_{i}") for i, part in enumerate(parts, 1)]
    return texts, {name: text for each in texts for name, text in each.where.items()}


def joint_support(parts: Sequence[Part], greatest: Callable[..., float]) -> str:
    """From the least of the lower ends to the `greatest` of the upper ones, or that end which all the parts have."""
    supports, ends, closed = [part.family.values for part in parts], [], []
    least: Callable[..., float] = min
    for side, pick in enumerate([least, greatest]):
        texts = {renamed(end_text(support, side), part.names) for support, part in zip(supports, parts)}
        extreme = pick((each.low, each.high)[side] for each in supports)
        ends.append(texts.pop() if len(texts) == 1 else number(extreme))
        there = [(each, part) for each, part in zip(supports, parts) if (each.low, each.high)[side] == extreme]
        closed.append(all(each.closed[side] for each, _ in there) or any(part.family.atom > side for _, part in there))
    return support_text(ends[0], ends[1], (closed[0], closed[1]), supports[0].whole)


def relations_of(rebuilt: partial[Family], parts: Sequence[Part], params: Mapping[str, str]) -> Relations:
    limits, cases = (Lazy(partial(make, rebuilt, parts, params)) for make in (_smaller, _sharing_more))
    return carried(rebuilt, parts, params, limits=limits, cases=cases)


def _sharing_more(rebuilt: partial[Family], parts: Sequence[Part], params: Mapping[str, str]) -> Iterator[Case]:
    for name in (name for name, outer in parts[0].names.items() if name != outer):
        with suppress(InputError):
            whole = rebuilt(*(part.family for part in parts), shared=(*rebuilt.keywords["shared"], name))
            yield Case(whole, {each: each if each in whole.params else name for each in params})


def _smaller(rebuilt: Callable[..., Family], parts: Sequence[Part], params: Mapping[str, str]) -> Iterator[Limit]:
    """Without the last component of each family."""
    shared = set.intersection(*(set(part.names.values()) for part in parts))
    for gone in {part.family: i for i, part in enumerate(parts)}.values():
        rest = [part for i, part in enumerate(parts) if i != gone]
        whole = rebuilt(*(part.family for part in rest)) if len(rest) > 1 else rest[0].family
        others = whole.parts if len(rest) > 1 else [Part.plain(whole)]
        keeps = {part.names[name]: other.names[name] for part, other in zip(rest, others) for name in part.names}
        needed = {name for part in rest if part.family is not parts[gone].family for name in part.names.values()}
        yield Limit(whole, {}, keeps, idle=[name for name in params if name not in shared | needed])


def confinement(part: Part, support: str) -> str:
    """The factors that make a component's density 0 beyond its own ends."""
    own, whole = part.family.values, parse_domain(support, part.names.values())
    ends = [renamed(end_text(own, side), part.names) for side in (0, 1)]
    signs = [sign + "=" * closed for sign, closed in zip("><", closed_ends(part.family))]
    return "".join(f" * (x {signs[side]} {ends[side]})" for side in (0, 1) if ends[side] != end_text(whole, side))
