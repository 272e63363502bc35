"""Families of a value that follows another family once it is shifted, negated or logged."""

import math
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any

import numpy as np

from thetahat.families.composed.base import (
    Combinator,
    Composed,
    Draw,
    Part,
    Size,
    closed_ends,
    require,
    same_hints,
    with_parameter,
)
from thetahat.families.composed.relations import carried
from thetahat.families.composed.wording import Wording, end_text, factor, log_of, support_text
from thetahat.families.expressions import Parameters
from thetahat.families.family import Family
from thetahat.families.records import About, Case, Limit
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, apply, lift
from thetahat.symbolic.write import number

_MIRRORED_PAPER = {"gumbel": "gumbel_min", "gumbel_min": "gumbel", "logistic": "logistic"}
_LOGGED_PAPER = {"gumbel": "frechet", "gumbel_min": "weibull", "logistic": "loglogistic", "exponential": "pareto"}


class Transform(Combinator):
    """`inner` takes a value to the part's, and `outer` back."""

    def outer(self, params: Parameters, y: Expr) -> Expr:
        raise NotImplementedError

    def log_formula(self, params: Parameters, x: Expr, textbook: bool = False) -> Expr:
        return self.part.family.expressions.log_density(self.of(self.part, params), self.inner(params, x), textbook)

    def log_tail_formula(self, params: Parameters, x: Expr, upper: bool) -> Expr:
        return self.part.family.expressions.log_tail(self.of(self.part, params), self.inner(params, x), upper)

    @property
    def has_quantile(self) -> bool:
        return self.part.family.expressions.has_quantile

    def quantile(self, params: Parameters, q: Expr) -> Expr:
        return self.outer(params, self.part.family.expressions.quantile(self.of(self.part, params), q))

    def mean(self, params: Parameters) -> Expr:
        return self.outer(params, self.part.family.expressions.mean(self.of(self.part, params)))


class Shifted(Transform):
    def inner(self, params: Parameters, x: Expr) -> Expr:
        """The least row less the bound that it sets is exactly 0, so the gap that is left keeps all its digits."""
        threshold = self.value("threshold", params)
        bound = Expr(term for term in threshold.terms if Expr([term]).lone("symbol"))
        return apply("sum", (x - bound).sealed() - (threshold - bound), positive=self.part.family.values.low >= 0)

    def outer(self, params: Parameters, y: Expr) -> Expr:
        return self.value("threshold", params) + y

    def draw(self, rng: np.random.Generator, size: Size, params: Mapping[str, Any], draw: Draw) -> np.ndarray:
        return params["threshold"] + draw(self.part.family, rng, size, self.part.values(params))


@lru_cache(maxsize=256)
def shifted(family: Family) -> Family:
    name, support, part = f"shifted({family.name})", family.values, Part.plain(family)
    params = with_parameter(name, family, "threshold", "(-inf, inf)")
    has_start = support.low > -math.inf and not support.formulas[0]
    require(has_start, name, f"{family.name} has no fixed lower end for a threshold to move; it can shift by itself")
    require(
        not (family.atom or family.discrete), name, f"a threshold is for measurements, and {family.name} has counts"
    )
    low, high = ("threshold" if end == "0" else f"threshold + {end}" for end in map(end_text, [support] * 2, (0, 1)))
    text, far = Wording.of(part, "(x - threshold)"), family.relations.far_from_threshold
    return Composed(
        name,
        params=params,
        support=support_text(low, "inf" if end_text(support, 1) == "inf" else high, closed_ends(family), False),
        pdf=text.pdf,
        where=text.where,
        mean_needs=text.mean_needs,
        paper=family.paper or "lognormal",
        relations=carried(
            shifted,
            [part],
            params,
            limits=[Limit(far.family, {"threshold": -1, **far.runs})] if far else [],
            cases=[Case(family, {**part.names, "threshold": "0"})],
        ),
        about=About(f"X - threshold is {family.name}.", example={**family.about.example, "threshold": 5.0}),
        combinator=Shifted,
        parts=(part,),
        rebuilt=shifted,
    )


class Negated(Transform):
    def inner(self, params: Parameters, x: Expr) -> Expr:
        return apply("sum", -x, positive=self.part.family.values.low >= 0)

    def outer(self, params: Parameters, y: Expr) -> Expr:
        return -y

    def log_tail_formula(self, params: Parameters, x: Expr, upper: bool) -> Expr:
        return super().log_tail_formula(params, x + self.family.discrete, not upper)

    def quantile(self, params: Parameters, q: Expr) -> Expr:
        return super().quantile(params, 1 - q)

    def draw(self, rng: np.random.Generator, size: Size, params: Mapping[str, Any], draw: Draw) -> np.ndarray:
        return 0.0 - draw(self.part.family, rng, size, self.part.values(params))


@lru_cache(maxsize=256)
def negated(family: Family) -> Family:
    name, support, part = f"negated({family.name})", family.values, Part.plain(family)
    require(not (family.atom or family.defective), name, f"{family.name} has mass at an end of its support")
    low, high = (
        f"-{factor(formula)}" if formula else number(0.0 - end)
        for formula, end in zip(support.formulas[::-1], (support.high, support.low))
    )
    text = Wording.of(part, "(-x)")
    return Composed(
        name,
        params=family.params,
        support=support_text(low, high, closed_ends(family)[::-1], support.whole),
        pdf=text.pdf,
        logsf=None if support.whole else log_of(text.cdf),
        where=text.where,
        mean_needs=text.mean_needs,
        paper=_MIRRORED_PAPER.get(family.paper or ""),
        hints=None if any(support.formulas) else same_hints(family, same_values=False),
        relations=carried(negated, [part], family.params),
        about=About(f"-X is {family.name}.", spike=family.about.spike, example=family.about.example),
        combinator=Negated,
        parts=(part,),
        rebuilt=negated,
    )


class Logged(Transform):
    @property
    def log_base(self) -> float:
        return math.log(self.family.options["base"])

    def inner(self, params: Parameters, x: Expr) -> Expr:
        return apply("sum", fn.log(x) / self.log_base, positive=self.part.family.values.low >= 0)

    def outer(self, params: Parameters, y: Expr) -> Expr:
        return fn.exp(y * self.log_base)

    def log_formula(self, params: Parameters, x: Expr, textbook: bool = False) -> Expr:
        return super().log_formula(params, x, textbook) - fn.log(x) - fn.log(lift(self.log_base))

    def mean(self, params: Parameters) -> Expr:
        return Combinator.mean(self, params)

    def draw(self, rng: np.random.Generator, size: Size, params: Mapping[str, Any], draw: Draw) -> np.ndarray:
        return np.exp(self.log_base * draw(self.part.family, rng, size, self.part.values(params)))


@lru_cache(maxsize=256)
def logged(family: Family, base: float) -> Family:
    natural, written = base == math.e, number(base)
    name = f"logged({family.name}{'' if natural else f', base={written}'})"
    support, part, rebuilt = family.values, Part.plain(family), partial(logged, base=base)
    require(1 < base < math.inf, name, "the base must be a number above 1")
    require(not (family.discrete or family.atom), name, f"{family.name} is not a density")
    with np.errstate(over="ignore"):
        low, high = (
            (f"exp({formula})" if natural else f"{written}^({formula})") if formula else number(np.power(base, end))
            for formula, end in zip(support.formulas, (support.low, support.high))
        )
    text = Wording.of(part, "log(x)" if natural else "log10(x)" if base == 10 else f"(log(x) / log({written}))")
    return Composed(
        name,
        params=family.params,
        support=support_text(low, high, closed_ends(family), False),
        pdf=f"{factor(text.pdf)} / " + ("x" if natural else f"(x * log({written}))"),
        logsf=log_of(text.sf),
        where=text.where,
        paper=_LOGGED_PAPER.get(family.paper or "", "lognormal"),
        hints=None if any(support.formulas) else same_hints(family, same_values=False),
        relations=carried(rebuilt, [part], family.params),
        about=About(f"The logarithm of X is {family.name}.", spike=family.about.spike, example=family.about.example),
        combinator=Logged,
        parts=(part,),
        rebuilt=rebuilt,
        options={"base": base},
    )
