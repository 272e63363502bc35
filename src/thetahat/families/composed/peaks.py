"""Peaks over a threshold: a family for the top of a series, which says nothing of the rest.

It is the distribution of max(X, threshold), whose atom holds every value that is no peak. So its likelihood is the
binomial's for the number of peaks times the family's for their excesses (Davison and Smith 1990, "Models for
exceedances over high thresholds"), and above the threshold its tail is that of X.
"""

import math
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any

import numpy as np

from thetahat.families.composed.base import Combinator, Composed, Draw, Part, Size, require, same_hints, with_parameter
from thetahat.families.composed.relations import carried
from thetahat.families.composed.wording import Wording, end_text, factor, log_of, support_text
from thetahat.families.expressions import Parameters
from thetahat.families.family import Family
from thetahat.families.records import About, Peaks
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, apply, lift
from thetahat.symbolic.write import number

_LARGEST = 1e70
_DAYS = 365.25


class OverThreshold(Combinator):
    @property
    def threshold(self) -> float:
        return self.family.values.low

    def inner(self, params: Parameters, x: Expr) -> Expr:
        return apply("sum", x - self.threshold, positive=True)

    def _at_threshold(self, x: Expr, there: Expr, above: Expr) -> Expr:
        return fn.where(fn.less(lift(self.threshold), x), above, there)

    def log_formula(self, params: Parameters, x: Expr, textbook: bool = False) -> Expr:
        share = self.value("p_exceed", params)
        excess = self.part.family.expressions.log_density(self.of(self.part, params), self.inner(params, x), textbook)
        return self._at_threshold(x, fn.log(1 - share), fn.log(share) + excess)

    def log_tail_formula(self, params: Parameters, x: Expr, upper: bool) -> Expr:
        share = self.value("p_exceed", params)
        excess = self.part.family.expressions.log_tail(self.of(self.part, params), self.inner(params, x), upper)
        if upper:
            return fn.log(share) + self._at_threshold(x, Expr(), excess)
        return self._at_threshold(x, fn.log(1 - share), fn.log_add(fn.log(1 - share), fn.log(share) + excess))

    @property
    def has_quantile(self) -> bool:
        return self.part.family.expressions.has_quantile

    def quantile(self, params: Parameters, q: Expr) -> Expr:
        beyond = (1 - q) / self.value("p_exceed", params)
        excess = self.part.family.expressions.quantile(self.of(self.part, params), 1 - beyond)
        return self.threshold + fn.where(fn.less(beyond, 1.0), excess, Expr())

    def mean(self, params: Parameters) -> Expr:
        excess = self.part.family.expressions.mean(self.of(self.part, params))
        return self.threshold + self.value("p_exceed", params) * excess

    def draw(self, rng: np.random.Generator, size: Size, params: Mapping[str, Any], draw: Draw) -> np.ndarray:
        x, above = np.full(size, self.threshold), rng.random(size) < params["p_exceed"]
        own = {name: np.broadcast_to(v, size)[above] if np.ndim(v) else v for name, v in params.items()}
        x[above] += draw(self.part.family, rng, np.count_nonzero(above), self.part.values(own))
        return x


@lru_cache(maxsize=256)
def peaks(family: Family, threshold: float, per_year: float, decluster: float, years: float) -> Family:
    """An option that was not given is NaN."""
    if math.isnan(per_year) and not math.isnan(years):
        per_year = _DAYS
    options = {"threshold": threshold, "per_year": per_year, "decluster": decluster, "years": years}
    given = {key: value for key, value in options.items() if not math.isnan(value)}
    name = _name(family, given)
    require(abs(threshold) < _LARGEST, name, "it needs threshold= (--threshold), a finite number")
    require(0 < given.get("per_year", 1) < _LARGEST, name, "per_year, the rows in a year, must be above 0")
    runs = given.get("decluster", 1.0)
    require(1 <= runs < 1e15 and runs % 1 == 0, name, "decluster, a number of rows, must be a whole number from 1 up")
    if "years" in given:
        require(
            0 < years * per_year < 1e15, name, "years, the length of the record, must be above 0 and of a real size"
        )
        require("decluster" not in given, name, "years is for a list of peaks, and decluster for a whole series")
    support = family.values
    require(
        support.low == 0 and not (support.formulas[0] or support.whole or family.atom or family.defective),
        name,
        f"excesses are amounts from 0 up, which {family.name} does not describe; try generalized_pareto or exponential",
    )
    return _peaks(family, **given)


def _name(family: Family, options: Mapping[str, float]) -> str:
    return f"peaks({', '.join([family.name, *(f'{key}={number(value)}' for key, value in options.items())])})"


@lru_cache(maxsize=256)
def _peaks(family: Family, **options: float) -> Family:
    """A limit of the family may have a lower end that is a parameter, which is then held at 0."""
    name, part, rebuilt = _name(family, options), Part.plain(family), partial(_peaks, **options)
    params, threshold = with_parameter(name, family, "p_exceed", "(0, 1]"), options["threshold"]
    low, high = number(threshold), end_text(family.values, 1)
    text = Wording.of(part, f"(x {'+-'[threshold >= 0]} {number(abs(threshold))})")
    return Composed(
        name,
        params=params,
        support=support_text(low, high if high == "inf" else f"{low} + {high}", (True, family.values.closed[1]), False),
        pdf=f"where(x > {low}, p_exceed * {factor(text.pdf)}, 1 - p_exceed)",
        logsf=log_of(text.sf and f"p_exceed * {factor(text.sf)}"),
        where=text.where,
        mean_needs=text.mean_needs,
        paper="exponential",
        atom=True,
        peaks=Peaks(threshold, options.get("per_year"), int(options.get("decluster", 0)), options.get("years")),
        hints=None if any(family.values.formulas) else same_hints(family, same_values=False),
        relations=carried(rebuilt, [part], params),
        about=About(
            f"A share p_exceed of the values is above {low}, by an excess that is {family.name}.",
            spike=family.about.spike,
            example={**family.about.example, "p_exceed": 0.3},
        ),
        combinator=OverThreshold,
        parts=(part,),
        rebuilt=rebuilt,
    )
