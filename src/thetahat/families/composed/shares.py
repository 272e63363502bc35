"""Families in which a share of the rows is set apart: those that never fail, or those that are 0."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from thetahat.families.composed.base import Combinator, Composed, Draw, Part, Size, require, same_hints, with_parameter
from thetahat.families.composed.relations import carried
from thetahat.families.composed.truncation import without_certain_zero
from thetahat.families.composed.wording import Wording, end_text, factor, log_of, support_text
from thetahat.families.expressions import MovingEnd, Parameters, log_between_tails
from thetahat.families.family import Family
from thetahat.families.records import About
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, lift
from thetahat.symbolic.shape import log_sum_exp


class Share(Combinator):
    """With the chance `share` a row is `value_apart`, and else it follows the rest of the distribution."""

    share: str
    value_apart: float
    subtracts_tails = False  # both may be all but the share

    def log_rest(self, params: Parameters) -> Expr:
        """What the part's probabilities are multiplied by."""
        return fn.log(1 - self.value(self.share, params))

    def log_tail_formula(self, params: Parameters, x: Expr, upper: bool) -> Expr:
        rest = self.log_rest(params) + self.tail_of_rest(params, x, upper)
        holds_share = upper == (self.value_apart > 0)
        return log_sum_exp([fn.log(self.value(self.share, params)), rest]) if holds_share else rest

    def log_between(self, params: Parameters, a: Expr, b: Expr) -> Expr:
        return self.log_rest(params) + log_between_tails(partial(self.tail_of_rest, params), a, b)

    def tail_of_rest(self, params: Parameters, x: Expr, upper: bool) -> Expr:
        return self.part_tail(self.part, params, x, upper)

    @property
    def has_quantile(self) -> bool:
        return self.part.family.expressions.has_quantile

    def mean(self, params: Parameters) -> Expr:
        return fn.exp(self.log_rest(params)) * self.part.family.expressions.mean(self.of(self.part, params))

    def draw(self, rng: np.random.Generator, size: Size, params: Mapping[str, Any], draw: Draw) -> np.ndarray:
        x = self.draw_rest(rng, size, params, draw)
        return np.where(rng.random(size) < params[self.share], self.value_apart, x)

    def draw_rest(self, rng: np.random.Generator, size: Size, params: Mapping[str, Any], draw: Draw) -> np.ndarray:
        return draw(self.part.family, rng, size, self.part.values(params))


class Cure(Share):
    share, value_apart = "p_cure", math.inf

    def log_formula(self, params: Parameters, x: Expr, textbook: bool = False) -> Expr:
        return self.log_rest(params) + self.part.family.expressions.log_density(self.of(self.part, params), x, textbook)

    def quantile(self, params: Parameters, q: Expr) -> Expr:
        level = q / (1 - self.value(self.share, params))
        finite = self.part.family.expressions.quantile(self.of(self.part, params), level)
        return fn.where(fn.less(level, 1.0), finite, lift(math.inf))

    def mean(self, params: Parameters) -> Expr:
        return lift(math.inf)


@lru_cache(maxsize=256)
def cure(family: Family) -> Family:
    name, part = f"cure({family.name})", Part.plain(family)
    params = with_parameter(name, family, "p_cure", "[0, 1)")
    require(not family.discrete, name, f"a cured share is for lifetimes, and {family.name} has counts")
    require(end_text(family.values, 1) == "inf", name, f"{family.name} has an upper end, and a cured life has none")
    text = Wording.of(part)
    return Composed(
        name,
        params=params,
        support=family.support,
        pdf=f"(1 - p_cure) * {factor(text.pdf)}",
        logsf=log_of(text.sf and f"p_cure + (1 - p_cure) * {factor(text.sf)}"),
        where=text.where,
        paper=family.paper,
        atom=family.atom,
        defective=True,
        hints=same_hints(family, several_starts=True),
        relations=replace(carried(cure, [part], params), on_boundary={"p_cure": (family, {})}),
        about=About(
            f"A share p_cure never has the event, and the rest are {family.name}.",
            family.about.advice,
            example={**family.about.example, "p_cure": 0.3},
        ),
        combinator=Cure,
        parts=(part,),
        rebuilt=cure,
    )


class ZeroInflated(Share):
    share, value_apart = "p_zero", 0.0

    def log_formula(self, params: Parameters, x: Expr, textbook: bool = False) -> Expr:
        rest = self.log_rest(params) + self.part.family.expressions.log_density(self.of(self.part, params), x, textbook)
        return fn.where(fn.elementary("==", x, lift(0.0)), self.log_zero(params), rest)

    def log_zero(self, params: Parameters) -> Expr:
        own = self.part.family.expressions.log_density(self.of(self.part, params), lift(0.0))
        return log_sum_exp([fn.log(self.value(self.share, params)), self.log_rest(params) + own])


@lru_cache(maxsize=256)
def zero_inflated(family: Family) -> Family:
    name, part = f"zero_inflated({family.name})", Part.plain(family)
    params = with_parameter(name, family, "p_zero", "[0, 1)") | without_certain_zero(family)
    has_zeros = family.discrete and end_text(family.values, 0) == "0" and not family.binary
    require(has_zeros, name, f"{family.name} is no count from 0 up; for zeros beside other values, use hurdle")
    text = Wording.of(part)
    return Composed(
        name,
        params=params,
        support=family.support,
        pdf=f"p_zero * (x == 0) + (1 - p_zero) * {factor(text.pdf)}",
        logsf=log_of(text.sf and f"(1 - p_zero) * {factor(text.sf)}"),
        where=text.where,
        mean_needs=text.mean_needs,
        hints=same_hints(family),
        relations=replace(carried(zero_inflated, [part], params), on_boundary={"p_zero": (family, {})}),
        about=About(
            f"Counts that are {family.name}, with a share p_zero of extra zeros.",
            example={**family.about.example, "p_zero": 0.3},
        ),
        combinator=ZeroInflated,
        parts=(part,),
        rebuilt=zero_inflated,
    )


class Hurdle(ZeroInflated):
    @property
    def part_has_zeros(self) -> bool:
        family = self.part.family
        return family.values.low == 0 and (family.discrete or family.atom)

    @cached_property
    def moving_ends(self) -> list[MovingEnd]:
        """Its own lower end is 0, but the part's is still bounded by the other rows."""
        return self.part.family.expressions.moving_ends if self.family.atom else super().moving_ends

    def log_rest(self, params: Parameters) -> Expr:
        inner, own = self.part.family.expressions, self.of(self.part, params)
        if not self.part_has_zeros:
            return super().log_rest(params)
        return super().log_rest(params) - fn.log1mexp(inner.log_density(own, lift(0.0)))

    def log_zero(self, params: Parameters) -> Expr:
        return fn.log(self.value(self.share, params))

    def log_formula(self, params: Parameters, x: Expr, textbook: bool = False) -> Expr:
        if self.part.family.values.low <= self.family.discrete and not self.part.family.values.formulas[0]:
            return super().log_formula(params, x, textbook)
        rest = self.log_rest(params) + self.part_density(self.part, params, x)
        return fn.where(fn.elementary("==", x, lift(0.0)), self.log_zero(params), rest)

    def log_tail_formula(self, params: Parameters, x: Expr, upper: bool) -> Expr:
        if upper or not self.part_has_zeros:
            return super().log_tail_formula(params, x, upper)
        return fn.log1mexp(self.log_tail_formula(params, x, True))

    def quantile(self, params: Parameters, q: Expr) -> Expr:
        inner, own, share = self.part.family.expressions, self.of(self.part, params), self.value(self.share, params)
        level = 1 - (1 - q) * fn.exp(-self.log_rest(params)) if self.part_has_zeros else (q - share) / (1 - share)
        return fn.where(fn.less(share, q), inner.quantile(own, level), lift(0.0))

    def draw_rest(self, rng: np.random.Generator, size: Size, params: Mapping[str, Any], draw: Draw) -> np.ndarray:
        return draw(self.part.family, rng, size, self.part.values(params), np.float64(0))


@lru_cache(maxsize=256)
def hurdle(family: Family) -> Family:
    name, support, part = f"hurdle({family.name})", family.values, Part.plain(family)
    params = with_parameter(name, family, "p_zero", "[0, 1]") | without_certain_zero(family)
    advice = f"use hurdle(truncated({family.name}, below=0))"
    require(support.low >= 0, name, f"{family.name} can be negative; for its positive values, {advice}")
    require(not family.binary, name, f"{family.name} has only one value above 0")
    text, at_zero = Wording.of(part), Wording.of(part, "0", "_0")
    cut = support.low == 0 and (family.discrete or family.atom)
    rest = f"(1 - p_zero) / (1 - {factor(at_zero.pdf)})" if cut else "(1 - p_zero)"
    return Composed(
        name,
        params=params,
        support=support_text("0", end_text(support, 1), (True, support.closed[1]), support.whole),
        pdf=f"where(x == 0, p_zero, {rest} * {factor(text.pdf)})",
        logsf=log_of(text.sf and f"{rest} * {factor(text.sf)}"),
        where=text.where | (at_zero.where if cut else {}),
        mean_needs=text.mean_needs,
        paper=family.paper,
        atom=not family.discrete,
        defective=family.defective,
        hints=None if any(support.formulas) else same_hints(family),
        relations=carried(hurdle, [part], params, truncates=family.discrete and cut),
        about=About(
            f"0 with the chance p_zero, and else a {family.name} that is above 0.",
            example={**family.about.example, "p_zero": 0.3},
        ),
        combinator=Hurdle,
        parts=(part,),
        rebuilt=hurdle,
    )
