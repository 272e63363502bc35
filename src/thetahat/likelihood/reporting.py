"""From the parameters that a search is made in to those that the user asked for, where the two differ."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from thetahat.families.family import Family
from thetahat.families.registry import lookup
from thetahat.likelihood.bounds import LAST_PLACES
from thetahat.likelihood.model import Model
from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import JetFunction, pairs
from thetahat.symbolic.algebra import Expr, lift
from thetahat.symbolic.calculus import jet
from thetahat.symbolic.codegen import elementwise


class _Maps(NamedTuple):
    """Each takes the estimated parameters of one kind, and then the known numbers."""

    family: Family
    names: list[str]
    forward: JetFunction  # the jet of each reported parameter in turn
    back: JetFunction


class Reporting:
    def __init__(self, model: Model, known: Mapping[str, float]) -> None:
        self.model, self.known = model, known
        self.family, self.names = _maps(model)[:2]

    def expressions(self, params: Mapping[str, Expr]) -> dict[str, Expr]:
        """Each reported parameter, in these for the searched ones."""
        params = {name: lift(value) for name, value in self.known.items()} | dict(params)
        return {name: self.model.family.express(name, params) for name in self.names}

    def reported(self, searched: np.ndarray) -> np.ndarray:
        """One that rounding has left beside a closed end of its range is put on it."""
        values = self._jets(searched)[:, 0]
        for i, name in enumerate(self.names):
            domain = self.family.domains[name]
            for end, closed in zip((domain.low, domain.high), domain.closed):
                if closed and name in self.model.family.expressions.replaced:
                    values[i] = np.where(abs(values[i] - end) <= LAST_PLACES * np.spacing(abs(end)), end, values[i])
        return values

    def jacobian(self, searched: np.ndarray) -> np.ndarray:
        """As (reported, searched), or with the batch last."""
        return self._jets(searched)[:, 1 : 1 + len(searched)]

    def curvature(self, searched: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The Hessian in the searched parameters of a weighted sum of the reported ones, for a single problem."""
        k = len(searched)
        hessian = np.empty((k, k))
        for (i, j), entry in zip(pairs(k), weights @ self._jets(searched)[:, 1 + k :]):
            hessian[i, j] = hessian[j, i] = entry
        return hessian

    def searched(self, reported: Sequence[Numbers]) -> list[Numbers]:
        return list(_maps(self.model).back(*reported, *self.known.values()))

    def _jets(self, searched: np.ndarray) -> np.ndarray:
        entries = np.broadcast_arrays(*_maps(self.model).forward(*searched, *self.known.values()), searched[0])[:-1]
        return np.reshape(entries, (len(self.names), -1, *searched.shape[1:]))


def reporting_of(model: Model, constants: Sequence[Numbers]) -> Reporting | None:
    """`constants` are the values of `model.constants`, of which the known numbers come last."""
    if model.family.relations.reported is None:
        return None
    return Reporting(model, dict(zip(model.scalars, map(np.float64, constants[4 * len(model.links) :]))))


@lru_cache(maxsize=512)
def _maps(model: Model) -> _Maps:
    usual = model.family.relations.reported
    assert usual is not None
    family = lookup(usual.family)
    names = [name for name in family.params if name not in (*model.scalars, *model.columns)]
    forward = [part for name in names for part in jet(model.family.express(name, model.family.symbols), model.free)]
    back = [family.express(usual.at[name], family.symbols) for name in model.free]
    return _Maps(
        family, names, elementwise(forward, [*model.free, *model.scalars]), elementwise(back, [*names, *model.scalars])
    )
