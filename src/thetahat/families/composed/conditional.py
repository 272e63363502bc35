"""A family given that its value is above a known one. It is never fitted: it only answers questions with `given=`."""

import math
from functools import cached_property, lru_cache, partial

from thetahat.families import moments
from thetahat.families.composed.base import Combinator, Composed, Part, closed_ends
from thetahat.families.composed.wording import end_text, support_text
from thetahat.families.expressions import MovingEnd, Parameters
from thetahat.families.family import Family
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, lift
from thetahat.symbolic.write import number

START = ".start"  # the parameter that is the lower end of its support: of a count, the first that is possible


class Conditional(Combinator):
    def _given(self, params: Parameters) -> Expr:
        return params[START] - self.family.discrete

    def _log_above(self, params: Parameters, x: Expr) -> Expr:
        return self.part.family.expressions.log_tail(self.of(self.part, params), x, upper=True)

    def _log_up_to(self, params: Parameters, x: Expr) -> Expr:
        """-inf, and not NaN, before a lower end that moves."""
        inner, own = self.part.family.expressions, self.of(self.part, params)
        between = inner.log_between(own, self._given(params), x)
        return fn.where(fn.less(lift(-math.inf), between), between, lift(-math.inf))

    def log_tail_formula(self, params: Parameters, x: Expr, upper: bool) -> Expr:
        return (self._log_above if upper else self._log_up_to)(params, x) - self._log_above(params, self._given(params))

    def log_odds(self, params: Parameters, x: Expr) -> Expr:
        odds = self._log_up_to(params, x) - self._log_above(params, x)
        if self.family.values.formulas[1]:
            odds = fn.where(fn.less(x, self.ends(params)[1]), odds, lift(math.inf))
        return odds

    @cached_property
    def moving_ends(self) -> list[MovingEnd]:
        return self.part.family.expressions.moving_ends

    @property
    def has_quantile(self) -> bool:
        return self.part.family.expressions.has_quantile and not self.family.options["far"]

    def quantile(self, params: Parameters, q: Expr) -> Expr:
        if not self.has_quantile:
            return super().quantile(params, q)
        above = self._log_above(params, self._given(params))
        level = q * fn.exp(above) - fn.elementary("expm1", above)
        return self.part.family.expressions.quantile(self.of(self.part, params), level)

    def mean(self, params: Parameters) -> Expr:
        return moments.mean_above(self.part.family.expressions, self.of(self.part, params), self._given(params))


class _Unchecked(Composed):
    def __post_init__(self) -> None:
        """Any family may be its part, though no user could make another of it."""


@lru_cache(maxsize=256)
def conditional(family: Family, far: bool) -> Family:
    """So `far` out that P(X <= x) has too few digits, a quantile is a root, though the family has a formula."""
    support = family.values
    return _Unchecked(
        family.name,
        params={**family.params, START: f"({number(support.low)}, inf)"},
        support=support_text(f"`{START}`", end_text(support, 1), (False, closed_ends(family)[1]), support.whole),
        where=family.where,
        defective=family.defective,
        combinator=Conditional,
        parts=(Part.plain(family),),
        rebuilt=partial(conditional, far=far),
        options={"far": far},
    )
