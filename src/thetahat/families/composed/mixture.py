"""Finite mixtures: each row comes from one of the components."""

import math
import operator
from collections.abc import Mapping
from functools import lru_cache, partial, reduce
from typing import Any

import numpy as np

from thetahat.families.composed import components
from thetahat.families.composed.base import Combinator, Composed, Draw, Group, Size, require
from thetahat.families.composed.wording import factor
from thetahat.families.expressions import Parameters, log_between_tails
from thetahat.families.family import Family
from thetahat.families.records import About
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, lift
from thetahat.symbolic.shape import log_sum_exp


def _weights(count: int) -> list[str]:
    return [f"weight_{i + 1}" for i in range(count)]


class Mixture(Combinator):
    subtracts_tails = False  # between two components, both are all but the weight of one

    @property
    def own_groups(self) -> list[Group]:
        return [Group(self.family.parts, _weights(len(self.family.parts)))]

    def _weighted(self, params: Parameters, logs: list[Expr]) -> list[Expr]:
        return [fn.log(self.value(weight, params)) + each for weight, each in zip(_weights(len(logs)), logs)]

    def log_joint(self, params: Parameters, x: Expr) -> list[Expr]:
        """Of each component and this value."""
        return self._weighted(params, [self.part_density(part, params, x) for part in self.family.parts])

    def log_formula(self, params: Parameters, x: Expr, textbook: bool = False) -> Expr:
        return log_sum_exp(self.log_joint(params, x))

    def log_tail_formula(self, params: Parameters, x: Expr, upper: bool) -> Expr:
        return log_sum_exp(
            self._weighted(params, [self.part_tail(part, params, x, upper) for part in self.family.parts])
        )

    def log_between(self, params: Parameters, a: Expr, b: Expr) -> Expr:
        logs = []
        for part in self.family.parts:
            tail = partial(self.part_tail, part, params)
            reaches = fn.less(lift(-math.inf), fn.elementary("min", tail(a, True), tail(b, False)))
            logs.append(fn.where(reaches, log_between_tails(tail, a, b), lift(-math.inf)))
        return log_sum_exp(self._weighted(params, logs))

    def log_memberships(self, params: Parameters, x: Expr) -> list[list[Expr]]:
        own = [each - self.log_formula(params, x) for each in self.log_joint(params, x)]
        return [own, *super().log_memberships(params, x)]

    def mean(self, params: Parameters) -> Expr:
        means = [part.family.expressions.mean(self.of(part, params)) for part in self.family.parts]
        return reduce(operator.add, (self.value(w, params) * mean for w, mean in zip(_weights(len(means)), means)))

    def draw(self, rng: np.random.Generator, size: Size, params: Mapping[str, Any], draw: Draw) -> np.ndarray:
        x, left = np.empty(size), rng.random(size)
        for part, weight in zip(self.family.parts, _weights(len(self.family.parts))):
            x = np.where(left >= 0, draw(part.family, rng, size, part.values(params)), x)
            left = left - params[weight]
        return x


def _rebuilt(*families: Family, shared: tuple[str, ...]) -> Family:
    return mixture(families, shared)


@lru_cache(maxsize=256)
def mixture(families: tuple[Family, ...], shared: tuple[str, ...]) -> Family:
    name, weights = components.call_text("mixture", families, shared), _weights(len(families))
    kinds = {(family.discrete, family.atom) for family in families}
    require(len(kinds) == 1, name, "it would add probabilities to densities; for a mass at 0, use hurdle(mixture(...))")
    parts, rebuilt = components.numbered(name, families, shared), partial(_rebuilt, shared=shared)
    params: dict[str, str] = {}
    for weight, part in zip(weights, parts):
        params |= {weight: "(0, 1)", **components.ranges_of(part)}
    texts, where = components.wordings(parts)
    support = components.joint_support(parts, max)
    for i, (part, text) in enumerate(zip(parts, texts), 1):
        where[f"f_{i}"] = text.pdf + components.confinement(part, support)
    needs = [f"({text.mean_needs})" for text in texts if text.mean_needs]
    tails = [
        f"{w} * {factor(text.sf)}" for w, text in zip(weights, texts) if text.sf and where[f"f{w[6:]}"] == text.pdf
    ]
    return Composed(
        name,
        params=params,
        support=support,
        pdf=" + ".join(f"{weight} * f_{i}" for i, weight in enumerate(weights, 1)),
        logsf=f"log({' + '.join(tails)})" if len(tails) == len(parts) else None,
        where=where,
        mean_needs=" * ".join(needs) or None,
        paper=families[0].paper if len({family.values.low for family in families}) == 1 else None,
        atom=families[0].atom,
        defective=any(family.defective for family in families),
        relations=components.relations_of(rebuilt, parts, params),
        about=About(
            "Each row comes from one of the components.",
            example=dict.fromkeys(weights, 1 / len(parts)) | components.example_of(parts),
        ),
        combinator=Mixture,
        parts=parts,
        rebuilt=rebuilt,
    )
