"""The map from the search's coordinates to each row's parameters, and to the parameters that are reported.

    coordinates u --(predictors)--> a row's variables --(Model.params)--> the row's parameters
    coordinates u --(basis, links)--> estimated parameters and coefficients --(reporting)--> what is reported

A parameter with a formula has a coordinate for each coefficient, and any other that is estimated has one. With no
formulas, the coordinates are the variables.
"""

import copy
import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from thetahat.data.design.covariates import Covariates
from thetahat.data.design.curve import Curve
from thetahat.data.design.design import Design
from thetahat.data.sample import Sample
from thetahat.families.family import Family
from thetahat.likelihood import distribution
from thetahat.likelihood.bounds import LAST_PLACES
from thetahat.likelihood.links import Constants, Link
from thetahat.likelihood.model import LINE, Model
from thetahat.likelihood.predictors.linear import LinearPredictor
from thetahat.likelihood.predictors.link_functions import LinkFunction
from thetahat.likelihood.predictors.preconditioner import Preconditioner
from thetahat.likelihood.reporting import reporting_of
from thetahat.numerics.batch import Index, Numbers, pick, scalar
from thetahat.numerics.nondifferentiable import Nondifferentiable
from thetahat.numerics.tolerances import BOUNDARY, ROUNDING
from thetahat.symbolic.algebra import Expr

_BELOW_ONE = 1 - 1e-12  # a start that rounds to 1 has no logit
_RIDGE = 1e-12  # for a direction that changes nothing reported, as the sum of a categorical's rates does


class ParameterMap:
    """It holds no rows, so any process can apply it to any of them."""

    links: Sequence[Link]  # one for each coordinate: parameter i is `links[i]` of entry i of `basis @ u`
    predictors: Sequence[LinearPredictor] = ()
    basis: np.ndarray | None = None  # which undoes the preconditioners

    def __init__(
        self,
        model: Model,
        constants: Sequence[Numbers],
        preconditioners: Mapping[str, Preconditioner] | None = None,
        curves: Mapping[str, Curve] = {},
    ) -> None:
        """`constants` are the values of `model.constants`, which put the origin at the first start."""
        self.model, self.constants, self.curves = model, constants, curves
        self.links, self._link_constants = model.links, constants
        if preconditioners:
            self._add_predictors(preconditioners)
        self.reporting = reporting_of(model, constants, self.links)

    def _add_predictors(self, preconditioners: Mapping[str, Preconditioner]) -> None:
        links: list[Link] = []
        constants: list[Numbers] = []
        predictors = []
        for i, link in enumerate(self.model.links):
            own = self.constants[4 * i : 4 * i + 4]
            if (preconditioner := preconditioners.get(link.name)) is None:
                links.append(link)
                constants += own
                continue
            function, span = (
                self.model.link_functions[link.name],
                slice(len(links), len(links) + len(preconditioner.gram)),
            )
            scale = _anchor_and_width(link, own, function)
            predictors.append(
                each := LinearPredictor(link.name, link.domain, function, i, span, preconditioner, *scale)
            )
            for name, coefficient in zip(each.names, preconditioner.basis @ each.origin):
                links.append(Link(name, LINE, linear=True))
                constants += list(np.array([coefficient, 1.0, -math.inf, math.inf]))
        self.links, self._link_constants, self.predictors, self.basis = links, constants, predictors, np.eye(len(links))
        for each in predictors:
            self.basis[each.span, each.span] = each.width * each.preconditioner.basis
            for j in (j for j, link in enumerate(links) if link.name in self.model.family.cuts):
                self.basis[j, each.span], at_origin = each.absorbed
                constants[4 * j] = constants[4 * j] + at_origin

    # The layout

    @cached_property
    def spans(self) -> list[slice]:
        """The coordinates behind each variable of a row."""
        sizes = np.ones(len(self.model.links), int)
        for each in self.predictors:
            sizes[each.position] = len(each.names)
        return [slice(end - size, end) for size, end in zip(sizes.tolist(), sizes.cumsum().tolist())]

    @cached_property
    def undriven(self) -> dict[int, int]:
        """The coordinate of each of a row's variables that has no formula."""
        return {i: self.spans[i].start for i, name in enumerate(self.model.free) if name not in self.model.driven}

    @property
    def has_covariates(self) -> bool:
        """If not, every row has the same variables, and they are the coordinates."""
        return bool(self.curves) or not all(each.is_constant for each in self.predictors)

    @cached_property
    def designs(self) -> dict[str, Design | Curve]:
        """For each parameter that has a formula."""
        found: dict[str, Design | Curve] = {each.name: each.design for each in self.predictors}
        found |= self.curves
        return {name: found[name] for name in self.model.family.params if name in found}

    @property
    def coefficients(self) -> list[str]:
        """Those that are estimated."""
        every = {name: value for each in self.designs.values() for name, value in each.coefficients.items()}
        return [link.name for link in self.links if link.name in every]

    def rounding(self, u: np.ndarray, hessian: np.ndarray) -> Numbers | float:
        """Rounding a large predictor or coefficient shifts each row's value by its score times that rounding."""
        sizes = {}
        for each in filter(lambda each: each.names, self.predictors):
            sizes[each.span.start] = abs(each.anchor) / each.width + abs(u[each.span]).max(0)
        noise, squares = sum(size * abs(hessian[j, j]) ** 0.5 for j, size in sizes.items()), 0.0
        for j, link in enumerate(self.links if self.curves else ()):  # whose terms are rounded independently
            if link.name not in self.model.family.params and not link.linear:
                value, slope, _ = link.jet(u[j], *self.constants_of(j))
                squares = squares + (value / slope) ** 2 * abs(hessian[j, j])
        return ROUNDING * (noise + squares**0.5)

    @property
    def nondifferentiable(self) -> Nondifferentiable:
        if not self.predictors:
            return self.model.nondifferentiable
        return Nondifferentiable(*([self.undriven[i] for i in each] for each in self.model.nondifferentiable))

    def firsts(self, u: np.ndarray) -> list[np.ndarray]:
        """A coordinate for each variable of a row: its own, if it has no formula."""
        return [u[span.start] if span.stop > span.start else scalar(0) for span in self.spans]

    def origin(self, batch: tuple[int, ...] = ()) -> np.ndarray:
        return np.zeros((len(self.links), *batch))

    def constants_of(self, j: int) -> Constants:
        anchor, width, low, high = self._link_constants[4 * j : 4 * j + 4]
        return anchor, width, low, high

    def select(self, index: Index | int) -> "ParameterMap":
        """Some elements of a batch, or one as a single problem. A model with formulas is never a batch."""
        if isinstance(index, int):
            return ParameterMap(self.model, [each[index] if np.ndim(each) else each for each in self.constants])
        return ParameterMap(self.model, [pick(each, index) for each in self.constants])

    # The estimated parameters, and the reported ones

    @property
    def family(self) -> Family:
        return self.reporting.family if self.reporting else self.model.family

    @property
    def names(self) -> list[str]:
        return self.reporting.names if self.reporting else [link.name for link in self.links]

    def as_searched(self) -> "ParameterMap":
        """One that reports the parameters of its links."""
        same = copy.copy(self)
        same.reporting = None
        return same

    def jets(self, u: np.ndarray) -> np.ndarray:
        """The links' parameters, then their first and their second derivatives, each in its own link's argument."""
        linear, constants = u if self.basis is None else self.basis @ u, self._link_constants
        jets = [link.jet(linear[j], *constants[4 * j : 4 * j + 4]) for j, link in enumerate(self.links)]
        if u.ndim > 1:
            jets = [np.broadcast_arrays(*jet, u[0])[:3] for jet in jets]
        return np.array(jets).reshape(len(jets), 3, *u.shape[1:]).swapaxes(0, 1)

    def values(self, u: np.ndarray) -> np.ndarray:
        """Of the reported parameters."""
        return self.reporting.reported(self.jets(u)[0]) if self.reporting else self.jets(u)[0]

    def jacobian(self, u: np.ndarray) -> np.ndarray:
        """Of the reported parameters in the coordinates, for a single problem."""
        searched, slopes, _ = self.jets(u)
        found = np.diag(slopes) if self.basis is None else slopes[:, None] * self.basis
        return self.reporting.jacobian(searched) @ found if self.reporting else found

    def steps(self, u: np.ndarray, changes: np.ndarray) -> np.ndarray:
        """Of the coordinates, that make these small changes to the reported parameters; both as columns. A coordinate
        on the boundary stays there."""
        searched, slopes, _ = self.jets(u)
        jacobian = self.reporting.jacobian(searched) if self.reporting else None
        free = (abs(u) != BOUNDARY) & (True if jacobian is None else jacobian.any(0))
        steps = np.zeros((len(u), changes.shape[1]))
        if jacobian is None:
            steps[free] = changes[free]
        else:  # the normal equations keep its zeros, which part parameters of any two sizes
            normal = jacobian[:, free].T @ jacobian[:, free]
            steps[free] = np.linalg.solve(normal + _RIDGE * np.diag(np.diagonal(normal)), jacobian[:, free].T @ changes)
        steps[free] /= slopes[free, None]
        if self.basis is None:
            return steps
        sizes = abs(self.basis).max(1, keepdims=True, initial=0)
        return np.linalg.solve(self.basis / sizes, steps / sizes)

    def travelled(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """How far up each parameter of `reporting` goes between two points, as a link of its own would see it."""
        assert self.reporting is not None
        searched, slopes, _ = self.jets(start)
        widths, distances = abs(self.reporting.jacobian(searched)) @ abs(slopes), []
        for name, first, last, width in zip(self.names, self.values(start), self.values(end), widths):
            link = Link(name, domain := self.family.domains[name])
            own = link.anchored(first, width, domain.low, domain.high)
            distances.append(0.0 if first == last else link.side(link.placed(last, own) - link.placed(first, own)))
        return np.nan_to_num(distances)

    def expressions(self) -> dict[str, Expr]:
        """Each reported parameter, in the links' variables and constants."""
        own = {link.name: link.expression() for link in self.links}
        return self.reporting.expressions(own) if self.reporting else own

    def coordinates(self, values: Sequence[Numbers]) -> np.ndarray:
        """The inverse of `values`: infinite on an end of a range, and NaN beyond it."""
        if self.reporting:
            searched = enumerate(self.reporting.searched(values))
            values = [self._onto_bounds(j, v, values) if any(self.links[j].bounded) else v for j, v in searched]
        linear = [link.coordinate(values[j], self.constants_of(j)) for j, link in enumerate(self.links)]
        u = np.array(np.broadcast_arrays(*linear))
        return u if self.basis is None else np.linalg.solve(self.basis, u)

    def _onto_bounds(self, j: int, value: Numbers, made_from: Sequence[Numbers]) -> Numbers:
        """Rounding must not push an end of the support past the row that it rests on."""
        rounding = LAST_PLACES * np.spacing(np.max(np.abs(np.broadcast_arrays(value, *made_from)), 0))
        for bound in self.constants_of(j)[2:]:
            value = np.where(abs(value - bound) <= rounding, bound, value)[()]
        return value

    # The parameters of the rows

    def spread(self, shifts: np.ndarray) -> np.ndarray:
        """From a number for each variable to the coordinates that move it by that much in every row."""
        if not self.predictors:
            return shifts
        u = self.origin(shifts.shape[1:])
        u[list(self.undriven.values())] = shifts[list(self.undriven)]
        for each in self.predictors:
            u[each.span] = np.multiply.outer(each.preconditioner.constant, shifts[each.position])
        return u

    def shift_to(self, i: int, value: Numbers) -> Numbers:
        """The shift of variable i from the origin that gives its parameter this value."""
        for each in self.predictors:
            if each.position == i:
                return each.shift_to(value)
        anchor, width, low, high = self.constants[4 * i : 4 * i + 4]
        return self.model.links[i].coordinate(value, (anchor, width, low, high))

    def uniform(self, values: Sequence[Numbers]) -> np.ndarray:
        """The coordinates at which every row has these values of the model's links."""
        return self.spread(np.array(np.broadcast_arrays(*(self.shift_to(i, value) for i, value in enumerate(values)))))

    def estimated_at(self, u: np.ndarray, covariates: Covariates, rows: int) -> dict[str, np.ndarray]:
        """The model's estimated parameters in these rows, at a size of 1, shaped to meet the rows."""
        values = self.jets(u)[0] if self.undriven else u
        params = {self.model.free[i]: values[j][:, None] if u.ndim > 1 else values[j] for i, j in self.undriven.items()}
        for each in self.predictors:
            predictor = each.at(u, covariates, 1)[0] if each.is_constant else each.uncentred(u, covariates, rows)
            params[each.name] = each.link.parameter(predictor)
        for name, curve in self.model.curves.items():
            params[name] = curve.at([params[each] for each in curve.coefficients], covariates)[0] + np.zeros(rows)
        return {name: values for name, values in params.items() if name in self.model.family.params}

    def main_predictor(self, u: np.ndarray, sample: Sample) -> tuple[str, np.ndarray]:
        """What the main formula gives, such as "logit(p)", and its value in each row."""
        name = next((name for name in self.designs if name in self.model.family.main), next(iter(self.designs)))
        for each in self.predictors:
            if each.name == name:
                return each.link.of(name), each.uncentred(u, sample.covariates, sample.rows)
        return name, self.estimated_at(u, sample.covariates, sample.rows)[name]

    def in_rows(self, u: np.ndarray, sample: Sample) -> dict[str, np.ndarray]:
        """All the parameters as each row has them: with what is known, and at its size."""
        return distribution.by_row(self.model.family, sample, self.estimated_at(u, sample.covariates, sample.rows))


def _anchor_and_width(link: Link, constants: Sequence[Numbers], function: LinkFunction) -> tuple[float, float]:
    """The predictor that gives a parameter its start, and the predictor's natural unit."""
    start, slope, _ = link.jet(np.float64(0), *constants)
    if function.name == "identity":
        return float(start), float(constants[1] if link.domain.low < 0 else abs(slope))
    inside = start if start > 0 else abs(slope)  # a mean that is given a log link may start below 0
    return float(function.predictor(min(inside, function.reach[1] * _BELOW_ONE))), 1.0
