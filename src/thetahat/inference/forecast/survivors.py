"""The rows that have had no event yet, and the share of them that is expected to have one within a horizon."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from thetahat.data.design.covariates import Covariates
from thetahat.data.sample import BLANK, RIGHT, Sample, joined
from thetahat.errors import InputError
from thetahat.estimation.result import Estimation
from thetahat.families import anywhere
from thetahat.inference.fitted import Fitted
from thetahat.inference.forecast.count import spread_of
from thetahat.inference.quantity import INVERSES, Quantity, Scaled
from thetahat.likelihood.model import Model
from thetahat.numerics.batch import columns
from thetahat.numerics.jets import JetFunction, pairs
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr
from thetahat.symbolic.calculus import jet
from thetahat.symbolic.codegen import elementwise

_CELLS = 50_000  # rows times elements, in one pass
_REACH = 600.0


@dataclass(frozen=True)
class Survivors:
    """Its arrays are (elements of the estimation, rows), where rows of weight 0 pad the short ones."""

    at: Fitted  # each row's distribution
    ages: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, estimation: Estimation) -> "Survivors":
        family, sample = estimation.family, estimation.sample
        if sample.above is not None:
            raise InputError(
                "With truncated_above, the units that have had no event are not in the data, so they have no forecast."
            )
        start = family.values.low - family.values.step
        rows = joined(list(estimation.observations.map_chunks(lambda chunk: _survivors(chunk, start))))
        if not rows.rows:  # a row of no weight keeps the shapes
            rows = replace(sample.take(slice(1)), weights=np.zeros(1))
        known = {name: value for name, value in rows.known.items() if np.ndim(value) and name != "cause"}
        ages, weights = rows.x, np.asarray(rows.weights)
        if ages.ndim == 1 and not (known or rows.covariates):  # a fleet has few distinct ages
            ages, which = np.unique(ages, return_inverse=True)
            weights = np.bincount(which, weights)
        by_row = {name: value.T.ravel() for name, value in known.items()}
        at = Fitted.at(estimation, ages.shape[-1], by_row, rows.covariates or Covariates())
        return cls(at, np.atleast_2d(ages), np.atleast_2d(weights))

    @property
    def total(self) -> np.ndarray:
        return self.weights.sum(1)

    def share(self, horizons: np.ndarray) -> Quantity:
        """For each horizon in turn, in each element of the estimation."""
        estimation, count = self.at.estimation, len(self.ages)
        owner = np.tile(np.arange(count), len(horizons))
        moved = np.flatnonzero(sum(each.any(1) for each in self._directions) * estimation.one_sample)
        coordinate, reach = np.full(len(owner), moved[0] if len(moved) == 1 else -1), np.full(len(owner), _REACH)
        args = [owner, horizons.repeat(count)]
        return Quantity(owner, "odds", self._scaled, INVERSES["odds"], args, coordinate, reach, not self._directions)

    def spread(self, share: Quantity) -> np.ndarray:
        """How unequal the rows' risks are at the estimates, for each element."""
        u, (owner, horizon) = columns(self.at.estimation.solution.u, share.owner), share.args
        found = []
        for some in self._batches(len(owner)):
            (lasts,) = self._log_lasting(u[:, some], owner[some], horizon[some], 0)
            found.append(spread_of(np.log(-lasts), self.weights[owner[some]]))
        return np.vstack(found)

    @cached_property
    def _logs(self) -> Expr:
        """Of the chance that a row of age x lasts to the age `upper`."""
        at, family = self.at, self.at.family
        now, later = (
            anywhere.log_tail(family.expressions, at.params, family.observed(x), True) for x in ("x", "upper")
        )
        return fn.elementary("min", later - now, Expr())

    @cached_property
    def _variables(self) -> tuple[str, ...]:
        return tuple(name for name in self.at.variables if name in self._logs.symbols)

    @cached_property
    def _directions(self) -> list[np.ndarray]:
        """Of each variable, as (coordinates, rows), or with one column for all the rows."""
        return [self.at.variables[name] for name in self._variables]

    @cached_property
    def _given(self) -> dict[str, np.ndarray]:
        wanted = {name: value for name, value in self.at.given.items() if name in self._logs.symbols}
        return {
            name: value.reshape(self.ages.shape[::-1]).T if np.ndim(value) else value for name, value in wanted.items()
        }

    def _batches(self, count: int) -> Iterator[slice]:
        step = max(1, _CELLS // self.ages.shape[1])
        return (slice(start, start + step) for start in range(0, count, step))

    def _log_lasting(self, u: np.ndarray, owner: np.ndarray, horizon: np.ndarray, order: int) -> list[np.ndarray]:
        """With its derivatives in the variables up to this order, each as (elements, rows)."""
        inputs, ages = (*self._variables, "x", "upper", *self._given), self.ages[owner]
        function = _compiled(self.at.estimation.model, self._logs.terms, inputs, len(self._variables), order)
        given = (value[owner] if np.ndim(value) else value for value in self._given.values())
        found = function(*(u.T @ each for each in self._directions), ages, ages + horizon[:, None], *given)
        return list(np.broadcast_arrays(*found, ages)[:-1])

    def _scaled(self, u: np.ndarray, with_hessian: bool, owner: np.ndarray, horizon: np.ndarray) -> Scaled:
        """The asinh of the share's log-odds."""
        parts = [
            self._log_odds(u[:, some], with_hessian, owner[some], horizon[some]) for some in self._batches(len(owner))
        ]
        odds, gradient, hessian = (np.concatenate(each, -1) for each in zip(*parts))
        slope = 1 / np.hypot(1, odds)
        curvature = slope * hessian - odds * slope**3 * gradient * gradient[:, None] if with_hessian else 0.0
        return np.arcsinh(odds), slope * gradient, curvature

    def _log_odds(
        self, u: np.ndarray, with_hessian: bool, owner: np.ndarray, horizon: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The log of the expected events, less that of the expected survivors. Each keeps its digits, however few."""
        lasts, *partials = self._log_lasting(u, owner, horizon, 1 + with_hessian)
        weights, count = self.weights[owner], len(self._variables)
        lasts = np.where(weights > 0, lasts, -np.inf)
        most = lasts.max(1, keepdims=True)
        scaled = weights * np.exp(lasts - most)
        events, survivors = (weights * -np.expm1(lasts)).sum(1), scaled.sum(1)
        odds = np.where(most[:, 0] == -np.inf, np.inf, np.log(events) - np.log(survivors) - most[:, 0])

        # The derivatives of the log of the survivors are means over them, and the events are the rest.
        shares, ratio = scaled / survivors[:, None], np.exp(-odds)
        partials = [np.where(shares > 0, each, 0.0) for each in partials]
        first = np.zeros(u.shape)
        for direction, slopes in zip(self._directions, partials):
            first += direction @ _summed_if_shared(direction, shares * slopes).T
        second = np.zeros((len(u), *u.shape) if with_hessian else (0, 0, len(owner)))
        for (i, j), bends in zip(pairs(count), partials[count:]):
            block = _crossed(self._directions[i], self._directions[j], shares * (bends + partials[i] * partials[j]))
            second += block if i == j else block + block.swapaxes(0, 1)
        if with_hessian:
            second = (1 + ratio) * ((1 - ratio) * first * first[:, None] - second)
        return odds, -(1 + ratio) * first, second


def _summed_if_shared(direction: np.ndarray, by_row: np.ndarray) -> np.ndarray:
    return by_row if direction.shape[1] > 1 else by_row.sum(1, keepdims=True)


def _crossed(left: np.ndarray, right: np.ndarray, by_row: np.ndarray) -> np.ndarray:
    """The sum over the rows of the outer products of two directions, times each element's factors."""
    if left.shape[1] == 1:
        return left[:, :, None] * (right @ _summed_if_shared(right, by_row).T)
    if right.shape[1] == 1:
        return _crossed(right, left, by_row).swapaxes(0, 1)
    return np.stack([(left * each) @ right.T for each in by_row], -1)


def _survivors(sample: Sample, start: float) -> Sample:
    """With their ages as x. A row that was censored as it entered told the fit nothing, but is at risk all the same."""
    kind = np.zeros(sample.x.shape) if sample.kind is None else sample.kind
    entry = start if sample.below is None else np.maximum(sample.below, start)
    alive = (kind == RIGHT) | ((kind == BLANK) & np.isfinite(entry))
    ages = np.where(alive & (kind == BLANK), entry, sample.x)
    weights = alive * (1.0 if sample.weights is None else sample.weights)
    rows = Sample(ages, weights=weights, known=sample.known, covariates=sample.covariates)
    if ages.ndim == 1:
        return rows.take(np.flatnonzero(weights))
    first = np.argsort(weights == 0, axis=1, kind="stable")[:, : max(1, np.count_nonzero(weights, axis=1).max())]
    return rows.map(lambda values: np.take_along_axis(values, first, 1))


@lru_cache(maxsize=256)
def _compiled(_: Model, terms: tuple, inputs: tuple[str, ...], variables: int, order: int) -> JetFunction:
    """The model is part of the key since two families may each have a primitive of the same name."""
    outputs = jet(Expr(terms), inputs[:variables] if order else ())
    return elementwise(outputs if order == 2 else outputs[: 1 + variables], inputs, ["x", "upper"])
