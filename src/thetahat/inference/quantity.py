"""Anything that gets an interval: a parameter, or a smooth function of the parameters."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from typing import Literal

import numpy as np

from thetahat.estimation.result import Estimation
from thetahat.families.composed.simplex import simplexes
from thetahat.likelihood.model import Model
from thetahat.likelihood.parameter_map import ParameterMap
from thetahat.numerics.batch import Index, Numbers, columns, inner, pick
from thetahat.numerics.jets import JetFunction, pairs
from thetahat.numerics.scipy_special import expit
from thetahat.numerics.tolerances import BOUNDARY, FAR, NEAR, TINY_STEP
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, atoms, lift, symbol
from thetahat.symbolic.calculus import jet
from thetahat.symbolic.codegen import elementwise
from thetahat.symbolic.language import express
from thetahat.symbolic.shape import poles, switches, turns

# How `t` is made of a quantity: a parameter's coordinate; the log of a positive one; the asinh of a probability's
# log-odds; the asinh of one whose sign matters; or, for any other, the asinh of its distance from the estimate.
Scale = Literal["coordinate", "log", "odds", "signed", "line"]
Scaled = tuple[np.ndarray, np.ndarray, np.ndarray | float]  # t, with its gradient and its Hessian (or 0)
_REACH = 600.0  # beyond which exp overflows


@dataclass(slots=True)
class Quantity:
    """A batch of quantities, each handled on a scale `t` that has no units and no ends and rises with it."""

    owner: np.ndarray  # the element of the estimation that each belongs to; 0 for a single problem
    scale: Scale
    to_scale: Callable[..., Scaled]  # (u, whether the Hessian is wanted, *args)
    from_scale: Callable[..., tuple[np.ndarray, np.ndarray]]  # (t, *args) -> the quantity and its slope in t
    args: list[np.ndarray]
    coordinate: np.ndarray  # the only one that it depends on, or -1
    reach: np.ndarray  # t goes no further than this from the estimate
    constant: bool = False
    # It has no corner, jump or fold where each of these keeps its sign. The innermost come first.
    switches: Sequence["Quantity"] = ()
    poles: Sequence["Quantity"] = ()  # the divisors of a formula, which may pass through 0
    parameter: str | None = None  # the reported one that it is, if the search had others in its place

    def __len__(self) -> int:
        return len(self.owner)

    def __bool__(self) -> bool:
        return True

    def __call__(self, u: np.ndarray) -> Scaled:
        return self.to_scale(u, True, *self.args)

    def linearized(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`t` and its gradient."""
        return self.to_scale(u, False, *self.args)[:2]

    def reached(self, u: np.ndarray) -> np.ndarray:
        """`t` alone. What keeps moving as the boundary is approached is at an end of its own range, and so infinite."""
        t, on_boundary = self.linearized(u)[0], abs(u) == BOUNDARY
        if not on_boundary.any():
            return t
        further, furthest = (self.linearized(np.where(on_boundary, times * u, u))[0] for times in (1.5, 2.25))
        slowing = abs(furthest - further) < 0.9 * abs(further - t)
        return np.where((abs(further - t) > TINY_STEP) & ~slowing, (further - t) * np.inf, t)

    def natural(self, t: np.ndarray | float) -> np.ndarray:
        return self.from_scale(t + np.zeros(len(self)), *self.args)[0]

    def select(self, index: Index) -> "Quantity":
        args = [pick(arg, index) for arg in self.args]
        owner, coordinate, reach = (pick(field, index) for field in (self.owner, self.coordinate, self.reach))
        cuts = {name: [each.select(index) for each in getattr(self, name)] for name in ("switches", "poles")}
        return replace(self, owner=owner, args=args, coordinate=coordinate, reach=reach, **cuts)  # type: ignore[arg-type]

    def of_owners(self, numbers: Numbers) -> np.ndarray:
        """From a number for each element of the estimation to one for each of these."""
        return np.atleast_1d(numbers)[self.owner]


def delta_variance(estimation: Estimation, quantity: Quantity, gradient: np.ndarray) -> np.ndarray:
    """The variance of `t`."""

    def from_cov(cov: np.ndarray) -> np.ndarray:
        return inner(gradient, cov @ gradient if cov.ndim == 2 else (cov[..., quantity.owner] * gradient).sum(1))

    return estimation.variances(from_cov)


def scaled_estimate(estimation: Estimation, quantity: Quantity) -> tuple[np.ndarray, np.ndarray]:
    """`t`, and its standard error by the delta method: NaN where a constraint holds the quantity still."""
    u = columns(estimation.solution.u, quantity.owner)
    t, gradient = quantity.linearized(u)
    variance = delta_variance(estimation, quantity, gradient)
    if (abs(estimation.solution.u) == BOUNDARY).any():
        t = quantity.reached(u)
    return t, np.where((variance > 0) & np.isfinite(t), np.sqrt(variance), np.nan)


def value_and_error(estimation: Estimation, quantity: Quantity) -> tuple[np.ndarray, np.ndarray]:
    t, error = scaled_estimate(estimation, quantity)
    value, slope = quantity.from_scale(t, *quantity.args)
    return value, error * abs(slope)


def of_links(estimation: Estimation, which: Sequence[int]) -> Quantity:
    """The parameters of these links, each in every element of the estimation."""
    parameters, count = estimation.parameters, np.size(estimation.solution.value)
    owner, link = np.tile(np.arange(count), len(which)), np.repeat(which, count).astype(int)
    basis = np.eye(len(parameters.links)) if parameters.basis is None else parameters.basis
    lengths = np.linalg.norm(basis, axis=1)
    stretch = np.array([each.side(length) for each, length in zip(parameters.links, lengths)])[link]
    constants = [
        np.concatenate([np.broadcast_to(parameters.constants_of(j)[i], count) for j in which]) for i in range(4)
    ]
    reach = np.array([np.pi if each.periodic else np.inf if each.linear else _REACH for each in parameters.links])
    args = [basis[link].T / stretch, stretch, link, *constants]
    return Quantity(owner, "coordinate", _linear, partial(_through_link, parameters), args, link, reach[link])


def _linear(u: np.ndarray, _: bool, direction: np.ndarray, *__: np.ndarray) -> Scaled:
    return (direction * u).sum(0), direction, 0.0


def _through_link(
    parameters: ParameterMap,
    t: np.ndarray,
    _: np.ndarray,
    stretch: np.ndarray,
    link: np.ndarray,
    *constants: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    value, slope = np.empty_like(t), np.empty_like(t)
    for j in np.unique(link):
        own = link == j
        value[own], slope[own], _ = parameters.links[j].jet((t * stretch)[own], *(each[own] for each in constants))
    return value, slope * stretch


def of_parameters(estimation: Estimation, expression: Expr, scale: Scale | None = None) -> Quantity:
    """An expression in the variables and constants of the links, in each element of the estimation."""
    parameters, owner = estimation.parameters, np.arange(np.size(estimation.solution.value))
    used = [j for j, link in enumerate(parameters.links) if link.variable in expression.symbols]
    given = {name: c for j in used for name, c in zip(parameters.links[j].constants, parameters.constants_of(j))}
    basis = np.eye(len(parameters.links)) if parameters.basis is None else parameters.basis
    variables = {parameters.links[j].variable: basis[j, :, None] for j in used}
    return of_expression(estimation, expression, variables, given, owner, scale)


def of_reported(estimation: Estimation, names: Iterable[str]) -> list[Quantity]:
    """Parameters that the search had others in place of."""
    expressions, shares = estimation.parameters.expressions(), set().union(*simplexes(estimation.family))

    def of_one(name: str) -> Quantity:
        if name in shares:
            return of_parameters(estimation, fn.logit(expressions[name]), "odds")
        return of_parameters(estimation, expressions[name])

    return [replace(of_one(name), parameter=name) for name in names]


def of_formula(
    estimation: Estimation, text: str, known: Mapping[str, float], rewrite: Callable[[Expr], Expr] = lift
) -> Quantity:
    """A user's formula in the reported parameters, and the known ones."""
    names = {name: lift(value) for name, value in known.items()} | estimation.parameters.expressions()
    expression = rewrite(express(text, names))
    cuts, divisors = (
        [of_parameters(estimation, each, "signed") for each in find(expression)] for find in (corners_of, poles)
    )
    return replace(of_parameters(estimation, expression), switches=cuts, poles=divisors)


def corners_of(formula: Expr) -> list[Expr]:
    """What changes its sign at each corner, jump or fold. The innermost come first."""
    return sorted(switches(formula) + turns(formula), key=lambda each: len(atoms([each])))


def of_expression(
    estimation: Estimation,
    expression: Expr,
    variables: Mapping[str, np.ndarray],
    given: Mapping[str, np.ndarray],
    owner: np.ndarray,
    scale: Scale | None = None,
) -> Quantity:
    """Each variable is its direction, of shape (coordinates, batch or 1), times the coordinates. `given` has the other
    symbols, as numbers or with an entry for each element. For the scale "odds", the expression is the log-odds."""
    u, names = estimation.solution.u, [name for name in variables if name in expression.symbols]
    given = {name: values for name, values in given.items() if name in expression.symbols}
    directions = np.empty((len(names), len(u), len(owner)))
    for direction, name in zip(directions, names):
        direction[...] = variables[name]

    def compiled(t: Expr) -> Callable[..., Scaled]:
        """On first use, since an exact interval may need none of it."""
        function = cache(
            partial(_compiled, estimation.model, t.terms, (*names, *given, ".centre", ".unit"), len(names))
        )
        return lambda u, with_hessian, *rest: _chain(function(with_hessian), u, with_hessian, *rest)

    scale = scale or ("log" if expression.positive and names else "line")
    args = [directions, *given.values(), *np.array([0.0, 1.0])]
    if scale == "line":  # centre it on the estimate, and measure it by how much a step of the coordinates changes it
        at, plain = columns(u, owner), compiled(expression)
        unit = np.sqrt((plain(np.clip(at, -NEAR, NEAR), False, *args)[1] ** 2).sum(0))
        centre = plain(np.where(abs(at) < FAR, at, 0.0), False, *args)[0]
        args[-2:] = np.where(np.isfinite(centre), centre, 0.0), np.where((unit > 0) & (unit < np.inf), unit, 1.0)
        expression = (expression - symbol(".centre")) / symbol(".unit")
    # Far out in a light tail even the log-odds grow exponentially, so they get the asinh too.
    t = fn.log(expression) if scale == "log" else fn.elementary("asinh", expression)
    moved = np.flatnonzero(directions.any((0, 2)) & estimation.one_sample)
    coordinate, reach = np.full(len(owner), moved[0] if len(moved) == 1 else -1), np.full(len(owner), _REACH)
    return Quantity(owner, scale, compiled(t), INVERSES[scale], args, coordinate, reach, constant=not names)


INVERSES: dict[str, Callable[..., tuple[np.ndarray, np.ndarray]]] = {
    "log": lambda t, *_: (np.exp(t), np.exp(t)),
    "odds": lambda t, *_: (p := expit(np.sinh(t)), p * expit(-np.sinh(t)) * np.cosh(t)),
    "signed": lambda t, *_: (np.sinh(t), np.cosh(t)),
    "line": lambda t, *args: (args[-2] + args[-1] * np.sinh(t), args[-1] * np.cosh(t)),
}


@lru_cache(maxsize=256)
def _compiled(model: Model, terms: tuple, inputs: tuple[str, ...], variables: int, with_hessian: bool) -> JetFunction:
    """The model is part of the key since two families may each have a primitive of the same name."""
    return elementwise(jet(Expr(terms), inputs[:variables], 2 if with_hessian else 1), inputs)


def _chain(
    function: JetFunction, u: np.ndarray, with_hessian: bool, directions: np.ndarray, *given: np.ndarray
) -> Scaled:
    count = len(directions)
    t, *partials, _ = np.broadcast_arrays(*function(*(directions * u).sum(1), *given), np.empty(u.shape[1]))
    gradient = np.einsum("il,ial->al", np.reshape(partials[:count], (count, len(t))), directions)
    if not with_hessian:
        return t, gradient, 0.0
    second = np.empty((count, count, len(t)))
    for (i, j), entry in zip(pairs(count), partials[count:]):
        second[i, j] = second[j, i] = entry
    return t, gradient, np.einsum("ial,ibl->abl", directions, np.einsum("ijl,jbl->ibl", second, directions))
