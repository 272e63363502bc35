"""From the parameters that a search is made in to those that the user asked for, where the two differ."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from thetahat.families.family import Family
from thetahat.families.registry import lookup
from thetahat.likelihood.bounds import LAST_PLACES
from thetahat.likelihood.links import Link
from thetahat.likelihood.model import Model
from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import JetFunction, pairs
from thetahat.symbolic.algebra import Expr, lift
from thetahat.symbolic.calculus import differentiator, jet
from thetahat.symbolic.codegen import elementwise


class _Maps(NamedTuple):
    """Between the parameters that only one of the two families has. Each also takes the known numbers, last."""

    family: Family
    made: list[str]  # the reported parameters that are not searched
    inputs: list[str]  # the searched ones that they depend on
    forward: JetFunction  # from the inputs to the value and the slopes of each that is made
    second: Callable[[], JetFunction]  # to their second derivatives, which are many and seldom wanted
    new: list[str]  # the searched parameters that are not reported
    back: JetFunction  # from all the reported ones that have no formula to those


class Reporting:
    def __init__(self, model: Model, known: Mapping[str, float], links: Sequence[str]) -> None:
        """`links` names what is searched, with a parameter's coefficients in its place."""
        self.model, self.known, self.links, maps = model, known, list(links), _maps(model)
        self.family = maps.family
        self.names: list[str] = []
        for name in self.family.params:
            own = model.curves[name].coefficients if name in model.curves else [name]
            self.names += own if name in maps.made else [e for e in links if e in own or e.partition(":")[0] in own]
        self._made = [self.names.index(name) for name in maps.made]
        self._inputs = [self.links.index(name) for name in maps.inputs]
        self._kept = [(i, self.links.index(name)) for i, name in enumerate(self.names) if name not in maps.made]

    def expressions(self, params: Mapping[str, Expr]) -> dict[str, Expr]:
        """Each reported parameter, in these for the searched ones."""
        params = {name: lift(value) for name, value in self.known.items()} | dict(params)
        return {name: params.get(name) or self.model.family.express(name, params) for name in self.names}

    def reported(self, searched: np.ndarray) -> np.ndarray:
        """One that rounding has left beside a closed end of its range is put on it."""
        values = np.empty((len(self.names), *searched.shape[1:]))
        for i, j in self._kept:
            values[i] = searched[j]
        for i, value in zip(self._made, self._jets(searched)[:, 0]):
            domain, values[i] = self.family.domains[self.names[i]], value
            for end, closed in zip((domain.low, domain.high), domain.closed):
                if closed:
                    values[i] = np.where(abs(value - end) <= LAST_PLACES * np.spacing(abs(end)), end, values[i])
        return values

    def jacobian(self, searched: np.ndarray) -> np.ndarray:
        """As (reported, searched), or with the batch last."""
        slopes = np.zeros((len(self.names), *searched.shape))
        for i, j in self._kept:
            slopes[i, j] = 1.0
        slopes[np.ix_(self._made, self._inputs)] = self._jets(searched)[:, 1:]
        return slopes

    def curvature(self, searched: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The Hessian in the searched parameters of a weighted sum of the reported ones, for a single problem."""
        inputs, hessian = self._inputs, np.zeros((len(searched), len(searched)))
        second = self._table(_maps(self.model).second(), searched, len(pairs(len(inputs))))
        for (i, j), entry in zip(pairs(len(inputs)), weights[self._made] @ second):
            hessian[inputs[i], inputs[j]] = hessian[inputs[j], inputs[i]] = entry
        return hessian

    def searched(self, reported: Sequence[Numbers]) -> list[Numbers]:
        values = _with_new(self.model, {**self.known, **dict(zip(self.names, reported))})
        return [values[name] for name in self.links]

    def _jets(self, searched: np.ndarray) -> np.ndarray:
        return self._table(_maps(self.model).forward, searched, 1 + len(self._inputs))

    def _table(self, function: JetFunction, searched: np.ndarray, width: int) -> np.ndarray:
        """A row for each parameter that is made."""
        found = function(*searched[self._inputs], *self.known.values())
        entries = np.broadcast_arrays(*found, np.zeros(searched.shape[1:]))[:-1] if searched.ndim > 1 else found
        return np.reshape(entries, (len(self._made), width, *searched.shape[1:]))


def reporting_of(model: Model, constants: Sequence[Numbers], links: Sequence[Link]) -> Reporting | None:
    """`constants` are the values of `model.constants`, of which the known numbers come last."""
    if model.family.relations.reported is None:
        return None
    known = dict(zip(model.scalars, map(np.float64, constants[4 * len(model.links) :])))
    return Reporting(model, known, [link.name for link in links])


def searched_values(model: Model, reported: Mapping[str, Numbers]) -> list[Numbers]:
    """Of a model with no formulas. `reported` has the known numbers too."""
    values = _with_new(model, reported) if model.family.relations.reported else reported
    return [values[name] for name in model.free]


def _with_new(model: Model, values: Mapping[str, Any]) -> Mapping[str, Numbers]:
    maps = _maps(model)
    return {**values, **dict(zip(maps.new, maps.back(*(values.get(name) for name in maps.family.params))))}


@lru_cache(maxsize=512)
def _maps(model: Model) -> _Maps:
    usual, searched = model.family.relations.reported, model.family
    assert usual is not None
    family = lookup(usual.family)
    gone = (name for name in family.params if name not in (*searched.params, *model.scalars, *model.columns))
    made = {name: searched.express(name, searched.symbols) for name in gone}
    by_row = {*model.driven, *model.curves}
    made = {name: each for name, each in made.items() if not each.symbols & by_row}
    inputs = [name for name in model.free if any(name in each.symbols for each in made.values())]
    slopes, arguments = list(map(differentiator, inputs)), [*inputs, *model.scalars]
    forward = elementwise([part for each in made.values() for part in (each, *(d(each) for d in slopes))], arguments)

    @cache
    def second() -> JetFunction:
        return elementwise([part for each in made.values() for part in jet(each, inputs)[1 + len(inputs) :]], arguments)

    new = [name for name in model.free if name in searched.params and name not in family.params]
    back = elementwise([family.express(usual.at[name], family.symbols) for name in new], list(family.params))
    return _Maps(family, list(made), inputs, forward, second, new, back)
