"""A family given that its value lies in a window."""

import math
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any

import numpy as np

from thetahat.families.composed.base import Combinator, Composed, Draw, Part, Size, closed_ends, require
from thetahat.families.composed.relations import carried
from thetahat.families.composed.wording import Wording, end_text, factor, support_text
from thetahat.families.expressions import Parameters, log_between_tails
from thetahat.families.family import Family
from thetahat.families.records import About
from thetahat.symbolic.algebra import Expr, lift
from thetahat.symbolic.write import number


class Truncated(Combinator):
    @property
    def window(self) -> tuple[float, float]:
        """Infinite where it does not cut the support."""
        return self.family.options["below"], self.family.options["above"]

    def log_formula(self, params: Parameters, x: Expr, textbook: bool = False) -> Expr:
        own = self.of(self.part, params)
        density = self.part.family.expressions.log_density(own, x, textbook)
        if any(self.part.family.values.formulas):
            density = self.part_density(self.part, params, x)
        return density - self._log_chance(params, *map(lift, self.window))

    def log_tail_formula(self, params: Parameters, x: Expr, upper: bool) -> Expr:
        below, above = map(lift, self.window)
        return self._log_chance(params, *((x, above) if upper else (below, x))) - self._log_chance(params, below, above)

    def _log_chance(self, params: Parameters, lower: Expr, upper: Expr) -> Expr:
        tail = partial(self.part.family.expressions.log_tail, self.of(self.part, params))
        if lower.constant == -math.inf:
            return tail(upper, False)
        return tail(lower, True) if upper.constant == math.inf else log_between_tails(tail, lower, upper)

    def draw(self, rng: np.random.Generator, size: Size, params: Mapping[str, Any], draw: Draw) -> np.ndarray:
        return draw(self.part.family, rng, size, self.part.values(params), *map(np.float64, self.window))


@lru_cache(maxsize=256)
def truncated(family: Family, below: float, above: float) -> Family:
    given = {key: number(end) for key, end in (("below", below), ("above", above)) if not math.isinf(end)}
    name = f"truncated({', '.join([family.name, *(f'{key}={end}' for key, end in given.items())])})"
    support, part, rebuilt = family.values, Part.plain(family), partial(truncated, below=below, above=above)
    require(given, name, "give below=, above= or both")
    if support.whole:
        below, above = float(np.floor(below)), float(np.floor(above))
    least, greatest = max(below + support.whole, support.low), min(above, support.high)
    require(least < greatest, name, f"the window leaves at most one value of the support, {support}")
    cuts_below = below >= support.low if support.whole or family.atom else below > support.low
    below, above = below if cuts_below else -math.inf, above if above < support.high else math.inf
    low = number(least) if cuts_below else end_text(support, 0)
    high = number(above) if above < math.inf else end_text(support, 1)
    closed = (closed_ends(family)[0] and not cuts_below, closed_ends(family)[1] or above < math.inf)
    text = Wording.of(part)
    return Composed(
        name,
        params=without_certain_zero(family) if cuts_below else family.params,
        support=support_text(low, high, closed, support.whole),
        pdf=f"{factor(text.pdf)} / {factor(chance_text(part, below, above))}",
        where=text.where | {key: each for end in (below, above) for key, each in _at(part, end).where.items()},
        mean_needs=text.mean_needs if above == math.inf else None,
        paper=family.paper,
        atom=family.atom and not cuts_below,
        defective=family.defective and above == math.inf,
        relations=carried(rebuilt, [part], family.params, truncates=cuts_below),
        about=About(f"A {family.name}, given that it lies in a window.", example=family.about.example),
        combinator=Truncated,
        parts=(part,),
        rebuilt=rebuilt,
        options={"below": below, "above": above},
    )


def _at(part: Part, end: float) -> Wording:
    return Wording.of(part, factor(number(end)), "_" + number(end).replace("-", "m").replace(".", "_").replace("+", ""))


def chance_text(part: Part, below: float, above: float) -> str:
    """Of the window."""
    first, last = _at(part, below), _at(part, above)
    if below == -math.inf and above == math.inf:
        return "1"
    if part.family.discrete and below == part.family.values.low and above == math.inf:
        return f"1 - {factor(first.pdf)}"
    if not (first.sf and first.cdf and last.cdf):
        return f"P({number(below)} < X <= {number(above)})"
    return first.sf if above == math.inf else last.cdf if below == -math.inf else f"{last.cdf} - {factor(first.cdf)}"


def without_certain_zero(family: Family) -> dict[str, str]:
    """The ranges, with each closed end opened at which every value is the least one, as at a Poisson's rate of 0."""
    ranges = dict(family.params)
    for name, domain in family.domains.items() if family.discrete else ():
        ends = zip((domain.low, domain.high), domain.closed)
        at = (family.symbols | {name: lift(end)} if closed else None for end, closed in ends)
        keep = [bool(each and family.expressions.mean(each).constant != family.values.low) for each in at]
        if tuple(keep) != domain.closed:
            ranges[name] = support_text(end_text(domain, 0), end_text(domain, 1), (keep[0], keep[1]), domain.whole)
    return ranges
