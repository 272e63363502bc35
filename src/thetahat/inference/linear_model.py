"""Exact intervals in the normal linear model, of which one normal or lognormal sample is a case.

Given the data, the truth is the estimate moved by Z s standard errors, with a spread s times the estimate's. Here Z is
standard normal and n / s^2 is chi-square. Three shapes of quantity so have exact intervals, and with them any monotone
function of one (Meeker, Hahn and Escobar 2017, "Statistical Intervals", chapter 4):

- a combination of the coefficients plus a multiple of the spread, such as a mean or a quantile: Student's t, which is
  noncentral unless the multiple is 0;
- such a combination over the spread, as in a tail probability: the same law, solved for its noncentrality;
- the spread: the chi-square.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from thetahat.data.sample import EXACT
from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import Termination
from thetahat.inference.quantity import Quantity
from thetahat.likelihood.distribution import Params
from thetahat.numerics import scipy_special as special
from thetahat.numerics.batch import Mask, columns, inner, pick
from thetahat.numerics.roots import solve_increasing

_LEVEL = 1e-6  # as a share of a standard error: the change in a quantity along what passes for one of its level sets


class Shape(IntEnum):
    OTHER = 0
    SUM = 1
    RATIO = 2
    SPREAD = 3


def is_linear_model(estimation: Estimation) -> Mask:
    """For each element."""
    family, rows, model = estimation.family, estimation.observations, estimation.model
    linear = estimation.has_rows and not model.curves and set(model.columns) <= {"variance_weights"}
    if family.exact != "student" or estimation.sandwich or estimation.sample.truncated or not linear:
        return np.zeros(np.shape(estimation.solution.value), bool)
    centre, spread = family.params
    predictors = {each.name: each for each in estimation.parameters.predictors}
    straight = centre not in predictors or predictors[centre].link.name == "identity"
    one_spread = spread not in predictors or predictors[spread].is_constant
    complete = rows.whole_weights & (rows.count_of(EXACT) == rows.nobs)
    return complete & estimation.solution.ended(Termination.INTERIOR) & straight & one_spread


def residual_df(estimation: Estimation) -> np.ndarray:
    """For each element; infinite where the spread is known."""
    spread = list(estimation.family.params)[1]
    return estimation.observations.nobs - estimation.size + (1 if spread in estimation.model.free else np.inf)


@dataclass
class Pivots:
    """Of a batch of quantities. Each rises along a line through the estimate, whose points are told by a `distance`:
    in standard errors of the combination at the estimated spread, or for the spread itself in its logarithm."""

    estimation: Estimation
    quantity: Quantity
    shape: np.ndarray
    direction: np.ndarray  # of that line, in the coordinates
    multiple: np.ndarray  # of the spread, in standard errors of the combination
    df: np.ndarray
    nobs: np.ndarray

    @classmethod
    def of(cls, estimation: Estimation, quantity: Quantity) -> "Pivots":
        slopes = quantity.linearized(columns(estimation.solution.u, quantity.owner))[1]
        is_spread = _spread_coordinate(estimation)
        in_spread, slopes = inner(is_spread + 0 * slopes, slopes), slopes * ~is_spread
        along = _times_cov(estimation, quantity, slopes) * ~is_spread
        error = np.sqrt(inner(along, slopes))
        shape = np.where(error > 0, Shape.SUM, np.where(in_spread != 0, Shape.SPREAD, Shape.OTHER))
        direction = np.where(error > 0, along / error, is_spread * np.sign(in_spread))
        sizes = (quantity.of_owners(each) for each in (residual_df(estimation), estimation.observations.nobs))
        pivots = cls(estimation, quantity, shape, direction, np.where(error > 0, in_spread / error, 0.0), *sizes)
        if quantity.scale != "coordinate":
            pivots.shape = pivots._confirmed(slopes / np.where(error > 0, error, 1.0))
        return pivots

    def _confirmed(self, slopes: np.ndarray) -> np.ndarray:
        """The shape whose level sets the quantity is level on, at two points with nothing special about them."""
        is_spread, shape = _spread_coordinate(self.estimation), self.shape
        aside = np.cos(1 + np.arange(len(slopes)) ** 2)[:, None] * ~is_spread + 0 * slopes
        moved = _times_cov(self.estimation, self.quantity, aside)
        moved = np.nan_to_num(moved / np.sqrt(inner(moved, aside))) * ~is_spread
        moved -= self.direction * inner(moved, slopes)
        estimate, fits = self._scaled(0 * moved), dict.fromkeys((Shape.SUM, Shape.RATIO), shape != Shape.OTHER)
        for distance, factor in ((1.0, 1.3), (-2.0, 0.8)):
            spread = np.where(is_spread.any() & (shape == Shape.SUM), factor, 1.0)
            wanted, others = self._scaled(distance * self.direction), moved + is_spread * np.log(spread)
            for each, scaled in ((Shape.SUM, distance), (Shape.RATIO, distance * spread)):
                found = self._scaled((scaled - self.multiple * (spread - 1)) * self.direction + others)
                fits[each] = fits[each] & (abs(found - wanted) < _LEVEL * abs(wanted - estimate))
        return np.select([fits[Shape.SUM], fits[Shape.RATIO]], [shape, Shape.RATIO], Shape.OTHER)

    def point(self, step: np.ndarray) -> np.ndarray:
        """The estimate moved by a step of the coordinates, which is taken in a straight line in the centre itself."""
        estimation, owner = self.estimation, self.quantity.owner
        u, centre = columns(estimation.solution.u, owner), next(iter(estimation.family.params))
        moved = u + step
        if centre in estimation.model.free and centre not in estimation.model.driven:
            link, constants = estimation.model.links[0], [pick(c, owner) for c in estimation.parameters.constants[:4]]
            value, slope, _ = link.jet(u[0], *constants)
            moved[0] = link.coordinate(value + slope * step[0], tuple(constants))  # type: ignore[arg-type]
        return moved

    def _scaled(self, step: np.ndarray) -> np.ndarray:
        return self.quantity.linearized(self.point(step))[0]

    def end(self, miss: float, side: int) -> np.ndarray:
        """The distance beyond which, on this side, the truth lies with this chance. NaN where none is known."""
        distance, multiple, df = np.full(len(self.df), np.nan), -side * self.multiple, self.df
        stretch = self.stretch
        if (own := self.is_central).any():
            distance[own] = stretch[own] * _for_each_distinct(lambda df: special.stdtrit(df, miss), df[own])
        if (own := (self.shape == Shape.SUM) & (multiple != 0)).any():
            distance[own] = stretch[own] * special.nctdtrit(df[own], multiple[own], miss) - multiple[own]
        if (own := self.shape == Shape.RATIO).any():

            def excess(distance: np.ndarray, df: np.ndarray, multiple: np.ndarray, stretch: np.ndarray) -> np.ndarray:
                gap = special.ndtri(_noncentral(df, multiple - distance, multiple / stretch)) - special.ndtri(miss)
                return np.where(abs(gap) < 1e-10, 0.0, gap)

            guess = special.ndtri(miss) * np.sqrt(1 + multiple**2 / (2 * df))
            known = (df[own], multiple[own], stretch[own])
            distance[own] = solve_increasing(excess, -np.inf, np.inf, known, guess=guess[own])
        if (own := self.shape == Shape.SPREAD).any():
            way = -side * self.direction.sum(0)[own]
            above = _for_each_distinct(lambda df: special.chdtri(df, miss), df[own])
            below = _for_each_distinct(lambda df: 2 * special.gammaincinv(df / 2, miss), df[own])
            distance[own] = way * np.log(self.nobs[own] / np.where(way > 0, above, below)) / 2
        return -side * distance

    def distance_to(self, target: np.ndarray) -> np.ndarray:
        """At which each quantity has this value on its scale."""

        def excess(distance: np.ndarray, index: np.ndarray) -> np.ndarray:
            index, everywhere = index.astype(int), np.zeros(len(target))
            everywhere[index] = distance
            return (self._scaled(everywhere * self.direction) - target)[index]

        return solve_increasing(excess, -np.inf, np.inf, (np.arange(len(target), dtype=float),))

    def tails(self, distance: np.ndarray) -> list[np.ndarray]:
        """The chances that the truth lies below and above this distance: the inverse of `end`."""
        df, stretch, found = self.df, self.stretch, []
        for sign in (1, -1):
            at, multiple, way = sign * distance, sign * self.multiple, sign * self.direction.sum(0)
            squares = self.nobs * np.exp(-2 * way * at)
            laws = {
                Shape.SUM: _noncentral(df, multiple, (at + multiple) / stretch),
                Shape.RATIO: _noncentral(df, multiple - at, multiple / stretch),
                Shape.SPREAD: np.where(way > 0, special.chdtrc(df, squares), special.chdtr(df, squares)),
            }
            found.append(np.select([self.shape == each for each in laws], list(laws.values()), np.nan))
        return found

    @property
    def stretch(self) -> np.ndarray:
        """From the spread's maximum likelihood estimate to the one that Student's t uses."""
        return np.sqrt(np.where(self.df < np.inf, self.nobs / self.df, 1.0))

    @property
    def is_central(self) -> np.ndarray:
        return (self.shape == Shape.SUM) & (self.multiple == 0)

    @property
    def titles(self) -> np.ndarray:
        central = np.where(self.shape == Shape.SPREAD, "exact (chi-square)", "exact (Student)")
        return np.where(self.multiple == 0, central, "exact (noncentral t)").astype(object)


def new_value_params(estimation: Estimation, centre: Quantity, params: Params, miss: float, side: int) -> Params:
    """Parameters whose median is the exact limit for one new value: it is Student's t times a standard error away."""
    pivots, (name, spread) = Pivots.of(estimation, centre), estimation.family.params
    start, stop = (centre.natural(pivots._scaled(each * pivots.direction)) for each in (0.0, 1.0))
    error = np.hypot(params[spread], np.where(pivots.shape == Shape.SUM, stop - start, 0.0))
    return {**params, name: params[name] - side * special.stdtrit(pivots.df, miss) * pivots.stretch * error}


def _spread_coordinate(estimation: Estimation) -> np.ndarray:
    """As a column of truth values. It is the last, if there is one, and is the logarithm of the spread."""
    k, spread = len(estimation.solution.u), list(estimation.family.params)[1]
    return (np.arange(k) == k - 1)[:, None] & (spread in estimation.model.free)


def _times_cov(estimation: Estimation, quantity: Quantity, vectors: np.ndarray) -> np.ndarray:
    cov = estimation.coordinate_cov
    return cov @ vectors if cov.ndim == 2 else (cov[..., quantity.owner] * vectors).sum(1)


def _noncentral(df: np.ndarray, noncentrality: np.ndarray, t: np.ndarray) -> np.ndarray:
    """The distribution function. SciPy gives NaN for some that underflow or round to 1."""
    found = np.where(noncentrality == 0, special.stdtr(df, t), special.nctdtr(df, noncentrality, t))
    return np.where(np.isnan(found), special.ndtr((t - noncentrality) / np.sqrt(1 + t * t / (2 * df))), found)


def _for_each_distinct(function: Callable[[np.ndarray], np.ndarray], df: np.ndarray) -> np.ndarray:
    distinct, each = np.unique(df, return_inverse=True)
    return function(distinct)[each]
