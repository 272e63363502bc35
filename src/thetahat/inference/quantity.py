"""Anything that gets an interval: a parameter, or a smooth function of the parameters."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from scipy.special import expit

from thetahat.estimation.outcome import Outcome
from thetahat.likelihood.chart import Chart
from thetahat.likelihood.links import EDGE
from thetahat.numerics.jets import pairs
from thetahat.numerics.lanes import Index, Lanes, inner, pick
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, symbol
from thetahat.symbolic.calculus import jet
from thetahat.symbolic.codegen import elementwise

Scaled = tuple[np.ndarray, np.ndarray, Any]  # t, with its gradient and its Hessian (or 0) in the coordinates
_REACH = 600.0


@dataclass(slots=True)
class Quantity:
    """One quantity in each lane, handled on a scale `t` that has no units and no ends and rises with it."""

    owner: np.ndarray  # the lane of the outcome that each lane belongs to; 0 for a single problem
    to_scale: Callable[..., Scaled]  # (u, *args)
    from_scale: Callable[..., tuple[np.ndarray, np.ndarray]]  # (t, *args) -> the quantity and its slope in t
    args: list[Lanes]
    parameter: Lanes = -1  # the only parameter that it depends on, or -1
    reach: Lanes = _REACH  # t goes no further than this from the estimate
    constant: bool = False

    def __call__(self, u: np.ndarray) -> Scaled:
        return self.to_scale(u, *self.args)

    def reached(self, u: np.ndarray) -> np.ndarray:
        """`t` alone. What keeps moving as an edge is approached is at an end of its own range, so it is infinite."""
        t, edge = self(u)[0], abs(u) == EDGE
        if not edge.any():
            return t
        further, furthest = (self(np.where(edge, stretch * u, u))[0] for stretch in (1.5, 2.25))
        moving = (abs(further - t) > 1e-9) & ~(abs(furthest - further) < 0.9 * abs(further - t))
        return np.where(moving, (further - t) * np.inf, t)

    @property
    def is_parameter(self) -> bool:
        return self.to_scale is _linear

    def natural(self, t: Any) -> np.ndarray:
        return self.from_scale(t + np.zeros(len(self.owner)), *self.args)[0]

    def lanes(self, index: Index) -> "Quantity":
        args = [pick(arg, index) for arg in self.args]
        owner, parameter, reach = (pick(field, index) for field in (self.owner, self.parameter, self.reach))
        return replace(self, owner=owner, args=args, parameter=parameter, reach=reach)


def delta_variance(outcome: Outcome, quantity: Quantity, along: np.ndarray) -> np.ndarray:
    """The variance of `t`, whose gradient is `along`."""
    cov = outcome.coordinate_cov
    return inner(along, cov @ along if cov.ndim == 2 else (cov[..., quantity.owner] * along).sum(1))


def parameters(outcome: Outcome, which: Sequence[int]) -> Quantity:
    """These parameters, each in every lane of the outcome."""
    chart, count = outcome.chart, np.size(outcome.solution.value)
    owner, parameter = np.tile(np.arange(count), len(which)), np.repeat(which, count).astype(int)
    basis = np.eye(len(chart.links)) if chart.basis is None else chart.basis
    lengths = np.linalg.norm(basis, axis=1)
    stretch = np.array([link.side(length) for link, length in zip(chart.links, lengths)])[parameter]
    constants = [np.concatenate([np.broadcast_to(chart.constants_of(j)[i], count) for j in which]) for i in range(4)]
    reach = np.array([np.pi if link.periodic else np.inf if link.linear else _REACH for link in chart.links])
    args = [basis[parameter].T / stretch, stretch, parameter, *constants]
    return Quantity(owner, _linear, partial(_through_link, chart), args, parameter, reach[parameter])


def _linear(u: np.ndarray, direction: np.ndarray, *_: Any) -> Scaled:
    return (direction * u).sum(0), direction, 0.0


def _through_link(chart: Chart, t: np.ndarray, _: Any, stretch: Any, parameter: Any, *constants: Any) -> Any:
    value, slope = np.empty_like(t), np.empty_like(t)
    for j in np.unique(parameter):
        own = parameter == j
        value[own], slope[own], _ = chart.links[j].jet((t * stretch)[own], *(constant[own] for constant in constants))
    return value, slope * stretch


def function_of(
    outcome: Outcome, expression: Expr, given: Mapping[str, Any], count: int = 1, scale: str | None = None
) -> Quantity:
    """An expression in the chart's links, `count` times in each lane of the outcome.

    `given` has its other symbols, as numbers or with an entry for each lane of the quantity. The scale is "log" for
    a positive quantity, "line" for any other, or "odds" where the expression is already a probability's log-odds.
    """
    chart, lanes = outcome.chart, np.size(outcome.solution.value)
    owner = np.tile(np.arange(lanes), count)
    used = [i for i, link in enumerate(chart.links) if link.variable in expression.symbols]
    given = {
        name: pick(c, owner) for i in used for name, c in zip(chart.links[i].constants, chart.constants_of(i))
    } | dict(given)
    directions = (np.eye(len(chart.links)) if chart.basis is None else chart.basis)[used]
    variables = [chart.links[i].variable for i in used]
    quantity = expressed(expression, variables, directions[..., None], given, owner, outcome.solution.u, scale)
    return replace(quantity, parameter=used[0] if len(used) == 1 else -1)


def expressed(
    expression: Expr,
    variables: Sequence[str],
    directions: np.ndarray,
    given: Mapping[str, Any],
    owner: np.ndarray,
    u: np.ndarray,
    scale: str | None = None,
) -> Quantity:
    """As `function_of`, where variable i is `directions[i] . u`; they are (variables, coordinates, lanes or 1)."""
    scale = scale or ("log" if expression.positive and variables else "line")
    inputs = (*variables, *given, ".centre", ".unit")
    directions = np.broadcast_to(directions, (*directions.shape[:2], len(owner)))
    args: list[Any] = [directions, *given.values(), np.float64(0), np.float64(1)]
    if scale == "line":  # centre it on the estimate, and measure it by how much a step of the coordinates changes it
        at = np.broadcast_to(u[:, None], (len(u), len(owner))) if u.ndim == 1 else u[:, owner]
        plain = partial(_chain, _compiled(expression.terms, inputs, len(variables)))
        unit = np.sqrt((plain(np.clip(at, -3, 3), *args)[1] ** 2).sum(0))
        centre = plain(np.where(abs(at) < 12, at, 0.0), *args)[0]
        args[-2:] = np.where(np.isfinite(centre), centre, 0.0), np.where((unit > 0) & (unit < np.inf), unit, 1.0)
        expression = fn.elementary("asinh", (expression - symbol(".centre")) / symbol(".unit"))
    elif scale == "log":
        expression = fn.log(expression)
    else:  # far out in a light tail even the log-odds grow exponentially
        expression = fn.elementary("asinh", expression)
    to_scale = partial(_chain, _compiled(expression.terms, inputs, len(variables)))
    return Quantity(owner, to_scale, _INVERSES[scale], args, constant=not variables)


_INVERSES: dict[str, Callable[..., Any]] = {
    "log": lambda t, *_: (np.exp(t), np.exp(t)),
    "odds": lambda t, *_: (p := expit(np.sinh(t)), p * expit(-np.sinh(t)) * np.cosh(t)),
    "line": lambda t, *args: (args[-2] + args[-1] * np.sinh(t), args[-1] * np.cosh(t)),
}


@lru_cache(maxsize=256)
def _compiled(terms: Any, inputs: tuple[str, ...], variables: int) -> Callable[..., Any]:
    return elementwise(jet(Expr(terms), inputs[:variables]), inputs)


def _chain(function: Callable[..., Any], u: np.ndarray, directions: np.ndarray, *given: Any) -> Scaled:
    count = len(directions)
    t, *partials, _ = np.broadcast_arrays(*function(*(directions * u).sum(1), *given), np.empty(u.shape[1]))
    first, second = np.reshape(partials[:count], (count, len(t))), np.empty((count, count, len(t)))
    for (i, j), entry in zip(pairs(count), partials[count:]):
        second[i, j] = second[j, i] = entry
    half = np.einsum("ijl,jbl->ibl", second, directions)
    return t, np.einsum("il,ial->al", first, directions), np.einsum("ial,ibl->abl", directions, half)
