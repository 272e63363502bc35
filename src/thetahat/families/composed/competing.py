"""Competing risks: the least of independent lives. A column `cause` may say which one it was, with 0 for unknown."""

import math
from collections.abc import Mapping
from functools import lru_cache, partial, reduce
from typing import Any

import numpy as np

from thetahat.families.composed import components
from thetahat.families.composed.base import Combinator, Composed, Draw, Group, Size, require
from thetahat.families.composed.wording import factor
from thetahat.families.expressions import Parameters
from thetahat.families.family import Family
from thetahat.families.records import About
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, lift
from thetahat.symbolic.shape import log_sum_exp


class Competing(Combinator):
    @property
    def own_groups(self) -> list[Group]:
        return [Group(self.family.parts, ())]

    def log_hazards(self, params: Parameters, x: Expr) -> list[Expr]:
        """Of each cause that the row may have."""
        hazards, marginal = [], _without_cause(params)
        for code, part in enumerate(self.family.parts, 1):
            hazard = self.part_density(part, marginal, x) - self.part_tail(part, marginal, x, True)
            if "cause" in params:
                possible = fn.elementary("==", params["cause"] * (params["cause"] - code), lift(0.0))
                hazard = fn.where(possible, hazard, lift(-math.inf))
            hazards.append(hazard)
        return hazards

    def log_formula(self, params: Parameters, x: Expr, textbook: bool = False) -> Expr:
        return log_sum_exp(self.log_hazards(params, x)) + self.log_tail_formula(params, x, True)

    def log_tail_formula(self, params: Parameters, x: Expr, upper: bool) -> Expr:
        survival = sum((self.part_tail(part, _without_cause(params), x, True) for part in self.family.parts), Expr())
        return survival if upper else fn.log1mexp(survival)

    def log_memberships(self, params: Parameters, x: Expr) -> list[list[Expr]]:
        hazards = self.log_hazards(params, x)
        return [[each - log_sum_exp(hazards) for each in hazards], *super().log_memberships(_without_cause(params), x)]

    def draw(self, rng: np.random.Generator, size: Size, params: Mapping[str, Any], draw: Draw) -> np.ndarray:
        return reduce(np.minimum, (draw(part.family, rng, size, part.values(params)) for part in self.family.parts))


def _without_cause(params: Parameters) -> Parameters:
    return {name: value for name, value in params.items() if name != "cause"}


def _rebuilt(*families: Family, shared: tuple[str, ...]) -> Family:
    return competing(families, shared)


@lru_cache(maxsize=256)
def competing(families: tuple[Family, ...], shared: tuple[str, ...]) -> Family:
    name = components.call_text("competing", families, shared)
    for family in families:
        require(not (family.discrete or family.atom), name, f"risks are lifetimes, and {family.name} is not a density")
    parts, rebuilt = components.numbered(name, families, shared), partial(_rebuilt, shared=shared)
    params = {name: text for part in parts for name, text in components.ranges_of(part).items()}
    texts, where = components.wordings(parts)
    support, numbers = components.joint_support(parts, min), range(1, len(parts) + 1)
    for i, part, text in zip(numbers, parts, texts):
        inside = components.confinement(part, support)
        where[f"f_{i}"] = text.pdf + inside
        where[f"S_{i}"] = text.sf if text.sf and not inside else f"P(X_{i} > x)"
    survival = " * ".join(f"S_{i}" for i in numbers)
    return Composed(
        name,
        params=params,
        support=support,
        pdf=f"{factor(' + '.join(f'f_{i} / S_{i}' for i in numbers))} * {survival}",
        logsf=f"log({survival})",
        where=where,
        paper=next((family.paper for family in families if family.paper), None),
        defective=all(family.defective for family in families),
        relations=components.relations_of(rebuilt, parts, params),
        about=About("The least of independent lives.", families[-1].about.advice, example=components.example_of(parts)),
        combinator=Competing,
        parts=parts,
        rebuilt=rebuilt,
    )
