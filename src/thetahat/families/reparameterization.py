"""A family in other parameters: those that a regression drives, or its `landmarks`."""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from thetahat.families.composed.base import Composed
from thetahat.families.family import Family
from thetahat.families.records import About, Case, Reparameterization
from thetahat.numerics.batch import Numbers
from thetahat.symbolic.codegen import elementwise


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
    if new is None:
        return family
    return reparameterized(family, new).changed(sample=family.sample and partial(_draw_as_usual, family))


def _draw_as_usual(family: Family, rng: np.random.Generator, size: int | tuple[int, ...], **own: Numbers) -> np.ndarray:
    """From a regression's parameters, by the family's own sampler. A quantile for each row would be far slower."""
    assert family.sample
    form = for_regression(family)
    usual = elementwise([form.express(name, form.symbols) for name in family.params], list(form.params))
    values = usual(*(np.asarray(own[name], float) for name in form.params))
    return family.sample(rng, size, **dict(zip(family.params, values)))
