"""A part's limits, special cases and edges are the whole's too, with the simpler family in that part's place."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain

from thetahat.errors import InputError
from thetahat.families.composed.base import Lazy, Part
from thetahat.families.composed.wording import renamed
from thetahat.families.family import Family
from thetahat.families.records import Case, Limit, Relations

Rebuilt = Callable[..., Family]


def carried(
    rebuilt: Rebuilt,
    parts: Sequence[Part],
    params: Mapping[str, str],
    *,
    limits: Sequence[Limit] = (),
    cases: Sequence[Case] = (),
    truncates: bool = False,
) -> Relations:
    """With the whole's own `limits` and `cases`. If it `truncates` its part below, the limits under truncation hold."""
    return Relations(
        limits=Lazy(partial(_limits, limits, rebuilt, parts, params, truncates)),
        cases=Lazy(partial(_cases, cases, rebuilt, parts, params)),
    )


def _limits(
    own: Sequence[Limit], rebuilt: Rebuilt, parts: Sequence[Part], params: Mapping[str, str], truncates: bool
) -> Iterator[Limit]:
    yield from own
    for i, part in enumerate(parts):
        for limit in part.family.relations.limits:
            if (truncates or not limit.truncated) and (whole := _with_part(rebuilt, parts, i, limit.family)):
                inner = whole.parts[i].names
                keeps = _others(params, part, whole) | {part.names[a]: inner[b] for a, b in limit.keeps.items()}
                fixed = {inner[name]: value for name, value in limit.fixed.items()}
                if limit.truncated and (end := whole.parts[i].family.values.formulas[0]):
                    fixed[inner[end]] = whole.values.low
                runs = {part.names[name]: side for name, side in limit.runs.items()}
                idle = [part.names[name] for name in limit.idle]
                yield replace(limit, family=whole, runs=runs, keeps=keeps, fixed=fixed, truncated=False, idle=idle)


def _cases(own: Sequence[Case], rebuilt: Rebuilt, parts: Sequence[Part], params: Mapping[str, str]) -> Iterator[Case]:
    yield from own
    for i, part in enumerate(parts):
        for case in chain(part.family.relations.cases, _edges(part.family)):
            if whole := _with_part(rebuilt, parts, i, case.family):
                inner = whole.parts[i].names
                at = _others(params, part, whole) | {part.names[a]: renamed(b, inner) for a, b in case.at.items()}
                if at.keys() == params.keys():
                    yield Case(whole, at, {inner[name]: value for name, value in case.fixed.items()})


def _edges(family: Family) -> Iterator[Case]:
    for name, (simpler, names) in family.relations.on_boundary.items():
        yield Case(simpler, {own: names.get(own, own) for own in family.params} | {name: f"{family.domains[name].low}"})


def _with_part(rebuilt: Rebuilt, parts: Sequence[Part], i: int, simpler: str | Family) -> Family | None:
    """None where the combinator does not take that family."""
    from thetahat.families.registry import lookup

    with suppress(InputError):
        return rebuilt(*(lookup(simpler) if j == i else part.family for j, part in enumerate(parts)))
    return None


def _others(params: Mapping[str, str], part: Part, whole: Family) -> dict[str, str]:
    return {name: name for name in params if name in whole.params and name not in part.names.values()}
