"""A family in other parameters: those that a regression drives, or its `landmarks`."""

from dataclasses import replace
from functools import lru_cache

from thetahat.families.composed.base import Composed
from thetahat.families.family import Family
from thetahat.families.records import About, Case, Reparameterization


def reparameterized(family: Family, new: Reparameterization, report_usual: bool = False) -> Family:
    """The formulas stay as they are: each usual parameter becomes one of their named parts."""
    usual = Case(family, {name: new.own.get(name, name) for name in new.params})
    relations = replace(family.relations, cases=[usual], reported=usual if report_usual else None, for_regression=None)
    return family.changed(
        params=new.params,
        support=new.support or family.support,
        where={**new.usual, **family.where},
        sample=None,
        hints=family.hints and replace(family.hints, start={**family.hints.start, **new.own}),
        relations=relations,
        about=About(family.about.summary, family.about.advice, scipy=family.about.scipy),
    )


@lru_cache(maxsize=64)
def for_regression(family: Family) -> Family:
    """In the parameters that a regression uses, such as the gamma's mean and shape."""
    if isinstance(family, Composed):
        return family.with_parts(for_regression)
    new = family.relations.for_regression
    return family if new is None else reparameterized(family, new)
