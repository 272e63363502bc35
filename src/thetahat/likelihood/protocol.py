"""What the search, the classifier and every interval ask of a log-likelihood."""

import copy
from collections.abc import Iterator, Sequence
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from thetahat.likelihood.parameter_map import ParameterMap
from thetahat.numerics.batch import Numbers
from thetahat.numerics.objective import Objective
from thetahat.numerics.tolerances import BOUNDARY, NEGLIGIBLE, NOTICEABLE


class RowTerms(NamedTuple):
    """Some consecutive rows, each at a weight of 1."""

    values: np.ndarray
    scores: np.ndarray  # (coordinates, rows)
    weights: np.ndarray | None


class Likelihood(Objective, Protocol):
    """An objective that is a sum over rows, in the coordinates of its parameter map."""

    parameters: ParameterMap
    penalized: ClassVar[bool] = False  # a penalty is added to the value, though not to the rows' terms

    @property
    def rows(self) -> int:
        """How many rows an evaluation goes through; none where sufficient statistics stand for them."""

    def value(self, u: np.ndarray) -> Numbers:
        """The value alone, which is quicker; -inf where it is not defined."""

    def by_row(self, u: np.ndarray) -> Iterator[RowTerms]:
        """Each row's value and score, in order, for a single problem."""

    def truncation_part(self) -> "Likelihood":
        """Only the terms that the truncation windows add."""

    def squared_scores(self, u: np.ndarray) -> np.ndarray:
        """For each coordinate, an estimate of the expected information that needs no second derivative."""
        parts = [scores**2 @ (np.ones(len(values)) if w is None else w) for values, scores, w in self.by_row(u)]
        return np.sum(parts, 0)

    def in_parameters(self, parameters: ParameterMap) -> Self:
        """With other names for the same coordinates."""
        same = copy.copy(self)
        same.parameters = parameters.as_searched()
        return same

    def value_at(self, values: Sequence[Numbers]) -> Numbers:
        """For a single problem, at values of the parameters as they are reported, or at vectors of them.
        NaN where rounding leaves it no digits."""
        u = self.parameters.coordinates(values)
        on_boundary = np.isinf(u)
        value, gradient, _, noise = self(np.where(on_boundary, np.sign(u) * BOUNDARY, u))
        value = np.where(still_falling(gradient, on_boundary) | np.isnan(value), -np.inf, value)
        return np.where(noise > NOTICEABLE * (1 + abs(value)), np.nan, value)[()]


def still_falling(gradient: np.ndarray, on_boundary: np.ndarray) -> np.ndarray:
    """Toward a boundary on which the data are possible, the likelihood levels off. Otherwise it keeps its slope."""
    return (on_boundary & (abs(gradient) > NEGLIGIBLE)).any(0)
