"""The effect of a change on the mean of each of some rows, summed, with its derivatives in the coordinates.

A row's mean is a function of a few inputs: its predictors, its other parameters, and the columns of its curves. Each
input is affine in the coordinates, and so is its slope in a variable. The rest is the chain rule.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from thetahat.data.design.covariates import Covariates
from thetahat.data.sample import Sample
from thetahat.estimation.result import Estimation
from thetahat.inference.fitted import Fitted
from thetahat.inference.regression.effects import Change, Effect, Slope
from thetahat.likelihood.model import Model
from thetahat.numerics.jets import JetFunction, pairs
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, lift, symbol
from thetahat.symbolic.calculus import jet
from thetahat.symbolic.codegen import elementwise

_STEP = 1e-6  # of an input's natural unit, for third derivatives, which only a profile's search uses


class Sums(NamedTuple):
    value: Any
    gradient: Any
    hessian: Any
    curved: Any  # 0 where it is linear in the coordinates


def outcomes(at: Fitted) -> dict[str, Expr]:
    """What the effects are on: the mean, which is NaN in a row that has none, or the probability of each level."""
    family = at.family
    if family.chances:
        return {name: family.express(name, at.params) for name in family.chances}
    mean = family.expressions.mean(at.params)
    if family.mean_needs:
        mean = mean * fn.where(family.express(family.mean_needs, at.params), lift(1.0), symbol(".none"))
    return {"mean": mean}


class _Affine(NamedTuple):
    """`u @ direction + offset`. Each is for every row, or the same for all."""

    direction: np.ndarray  # (coordinates of the span, rows or 1)
    offset: Any
    span: slice

    def at(self, u: np.ndarray) -> np.ndarray:
        return u[self.span] @ self.direction + self.offset

    def plus(self, other: "_Affine", times: float) -> "_Affine":
        return _Affine(self.direction + times * other.direction, self.offset + times * other.offset, self.span)

    def add_total(self, gradient: np.ndarray, values: np.ndarray) -> None:
        """Add the gradient of its sum with these weights."""
        by_row = self.direction.shape[1] > 1
        gradient[self.span] += self.direction @ values if by_row else self.direction[:, 0] * values.sum()

    def add_products(self, hessian: np.ndarray, values: np.ndarray, other: "_Affine") -> None:
        right = np.broadcast_to(other.direction, (len(other.direction), len(values)))
        hessian[self.span, other.span] += (self.direction * values) @ right.T


class _Jet(NamedTuple):
    """Of each row's outcome in its inputs, times its weight. Derivatives that are 0 are left out."""

    value: np.ndarray
    first: dict[str, np.ndarray]
    second: dict[tuple[str, str], np.ndarray]  # in both orders


Inputs = Mapping[str, _Affine]


class RowEffects:
    def __init__(self, estimation: Estimation, sample: Sample, with_hessian: bool, zero: float) -> None:
        """`zero` stands for 0 in a curve's column."""
        self.parameters, self.model, self.sample = estimation.parameters, estimation.model, sample
        self.with_hessian, self.zero = with_hessian, zero
        self.weights = np.ones(sample.rows) if sample.weights is None else sample.weights
        at = Fitted.at(estimation, 1, (one := sample.take(slice(1))).known, one.covariates)
        self.outcomes = outcomes(at)
        offsets = {f"{each.name}.offset": np.float64(0) for each in self.parameters.predictors}  # the inputs have them
        self.given = {**at.given, **sample.known, **offsets, ".none": np.float64(np.nan)}
        self.observed = self._inputs(sample.covariates, sample.rows)
        self._jets: dict[str, tuple[np.ndarray, _Jet]] = {}  # at the observed inputs, which all the slopes share
        self._reference: tuple[str, Inputs] = "", {}  # which all the levels of a factor share

    def of(self, effect: Effect) -> Callable[[str, np.ndarray], Sums]:
        """As a function of the outcome's name and the coordinates."""
        if isinstance(effect, Slope):
            return partial(self._slope, self._tangents(effect))
        if self._reference[0] != effect.variable.name:
            self._reference = effect.variable.name, self._at_level(effect, effect.first)
        return partial(self._difference, self._reference[1], self._at_level(effect, effect.second))

    def _inputs(self, covariates: Covariates, rows: int) -> Inputs:
        model, parameters = self.model, self.parameters
        inputs = {
            model.variables[i]: _Affine(np.ones((1, 1)), 0, slice(j, j + 1)) for i, j in parameters.undriven.items()
        }
        for each in parameters.predictors:
            inputs[model.variables[each.position]] = _Affine(*each.affine(covariates, rows), each.span)
        for name, column in model.covariates.items():
            values = np.where(covariates[column] == 0, self.zero, covariates[column])
            inputs[name] = _Affine(np.zeros((0, 1)), values, slice(0))
        return inputs

    def _at_level(self, effect: Change, position: int) -> Inputs:
        return self._inputs(effect.at(position, self.sample.covariates), self.sample.rows)

    def _tangents(self, effect: Slope) -> Inputs:
        """Of the inputs that move. They are linear in each factor, so a step in one at a time is exact."""
        some = self.sample.take(slice(1)) if effect.variable.is_uniform else self.sample
        covariates, found = some.covariates, dict[str, _Affine]()
        start = self.observed if some is self.sample else self._inputs(covariates, 1)
        for factor, tangent in effect.tangents(covariates).items():
            step = (1 + abs(covariates[factor]).max()) / (abs(tangent).mean() or 1.0)  # long, to keep the digits
            moved = self._inputs(Covariates(covariates | {factor: covariates[factor] + step * tangent}), some.rows)
            for name, each in moved.items():
                direction, offset, span = each.plus(start[name], -1.0)
                if np.any(direction) or np.any(offset):
                    own = _Affine(direction / step, offset / step, span)
                    found[name] = own.plus(found[name], 1.0) if name in found else own
        return found

    def _jet(self, outcome: str, values: Mapping[str, np.ndarray], order: int) -> _Jet:
        function, given, first, second = _compiled(self.model, self.outcomes[outcome].terms, tuple(values), order)
        value, *rest = (self.weights * each for each in function(*values.values(), *(self.given[n] for n in given)))
        mixed = dict(zip(second, rest[len(first) :]))
        return _Jet(value, dict(zip(first, rest)), mixed | {(b, a): each for (a, b), each in mixed.items()})

    def _empty(self, outcome: str, u: np.ndarray) -> Sums:
        curved = bool(_compiled(self.model, self.outcomes[outcome].terms, tuple(self.observed), 2)[3])
        return Sums(0.0, np.zeros(len(u)), np.zeros((len(u) * self.with_hessian,) * 2), curved)

    def _difference(self, before: Inputs, after: Inputs, outcome: str, u: np.ndarray) -> Sums:
        value, gradient, hessian, curved = self._empty(outcome, u)
        for sign, inputs in ((-1, before), (1, after)):
            found = self._jet(outcome, _values(inputs, u), 1 + self.with_hessian)
            value = value + sign * found.value
            for name, each in found.first.items():
                inputs[name].add_total(gradient, sign * each)
            for (a, b), each in found.second.items():
                inputs[a].add_products(hessian, sign * each, inputs[b])
        return Sums(value.sum(), gradient, hessian, curved)

    def _slope(self, tangents: Inputs, outcome: str, u: np.ndarray) -> Sums:
        value, gradient, hessian, curved = self._empty(outcome, u)
        inputs, rates = self.observed, _values(tangents, u)
        if outcome not in self._jets or not np.array_equal(self._jets[outcome][0], u):
            self._jets[outcome] = u, self._jet(outcome, _values(inputs, u), 2)
        found = self._jets[outcome][1]
        for name in rates.keys() & found.first.keys():
            tangents[name].add_total(gradient, found.first[name])
        value = sum((found.first[name] * rates[name]).sum() for name in rates if name in found.first)
        for a, each in inputs.items():
            if len(each.direction) and (
                terms := [found.second[a, b] * rates[b] for b in rates if (a, b) in found.second]
            ):
                each.add_total(gradient, sum(terms[1:], terms[0]))
        if self.with_hessian and rates:
            mixed = np.zeros_like(hessian)
            for (a, b), third in self._second_along(outcome, u, rates, found).items():
                inputs[a].add_products(hessian, third, inputs[b])
                if b in tangents:
                    inputs[a].add_products(mixed, found.second[a, b], tangents[b])
            hessian += mixed + mixed.T
        return Sums(value + 0 * found.value.sum(), gradient, hessian, curved)  # NaN if some row has no mean

    def _second_along(
        self, outcome: str, u: np.ndarray, rates: Mapping[str, np.ndarray], here: _Jet
    ) -> dict[tuple[str, str], np.ndarray]:
        """How the second derivatives change as the inputs move at these rates. A primitive has no third derivative."""
        values = _values(self.observed, u)
        units = {
            name: abs(self.observed[name].direction).sum(0) if name not in self.model.covariates else abs(values[name])
            for name in rates
        }
        speed = sum(abs(rates[name]) / np.where(units[name] > 0, units[name], 1.0) for name in rates)
        step = _STEP / np.where(speed > 0, speed, 1.0)
        there = self._jet(outcome, values | {name: values[name] + step * rates[name] for name in rates}, 2)
        return {pair: (there.second[pair] - each) / step for pair, each in here.second.items()}


def _values(inputs: Inputs, u: np.ndarray) -> dict[str, np.ndarray]:
    return {name: each.at(u) for name, each in inputs.items()}


@lru_cache(maxsize=256)
def _compiled(
    model: Model, terms: tuple, inputs: tuple[str, ...], order: int
) -> tuple[JetFunction, Sequence[str], Sequence[str], Sequence[tuple[str, str]]]:
    """The function; the other symbols that it takes; and which derivatives it gives after the value."""
    outcome, *parts = jet(Expr(terms), inputs)
    first = {name: each for name, each in zip(inputs, parts) if each.terms}
    mixed = zip(pairs(len(inputs)), parts[len(inputs) :] if order > 1 else ())
    second = {(inputs[i], inputs[j]): each for (i, j), each in mixed if each.terms}
    given = sorted(outcome.symbols - set(inputs))
    return (
        elementwise([outcome, *first.values(), *second.values()], [*inputs, *given]),
        given,
        list(first),
        list(second),
    )
