"""A family in which some parameters are links of linear predictors."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy.special import expit

from thetahat.data.design.covariates import Covariates
from thetahat.families.domain import Domain, parse_domain
from thetahat.families.family import Case, Family, Trusted
from thetahat.likelihood import terms
from thetahat.likelihood.chart import Chart
from thetahat.likelihood.links import Link
from thetahat.likelihood.model import Bounds, Model
from thetahat.likelihood.regression.frame import Frame
from thetahat.symbolic.algebra import Expr, symbol
from thetahat.symbolic.calculus import jet
from thetahat.symbolic.codegen import elementwise
from thetahat.symbolic.functions import elementary

MOVING, STEADY = -1, -2  # as kinds of row: the two parts of an exact count's log-probability
_LINE = parse_domain("(-inf, inf)")


def link_name(domain: Domain) -> str:
    if domain.low >= 0 and domain.high <= 1:
        return "logit"
    return "log" if domain.low >= 0 else "identity"


def linked(domain: Domain, value: Any) -> Any:
    """The predictor that gives a parameter this value."""
    name = link_name(domain)
    return value if name == "identity" else np.log(value) - (np.log1p(-value) if name == "logit" else 0.0)


@lru_cache(maxsize=64)
def for_regression(family: Family) -> Family:
    """The family in the parameters that a regression uses, such as the gamma's mean and shape."""
    recast = family.recast
    if recast is None:
        return family
    usual = {name: formula for name, formula in recast.usual.items() if name not in recast.params}
    own = {name: formula for name, formula in recast.own.items() if name not in family.params}
    declaration: dict[str, Any] = {item.name: getattr(family, item.name) for item in fields(family)}
    declaration |= {
        "params": recast.params,
        "where": usual | dict(family.where),
        "start": {**(family.start or {}), **own},
    }
    declaration |= {"recast": None, "sample": None, "example": {}, "cases": [Case(family, recast.own)]}
    return Trusted(**declaration)


class RowModel(Model):
    """One row's likelihood. The variable of each parameter in `driven` is its linear predictor in that row."""

    def __init__(
        self, family: Family, scalars: tuple[str, ...], columns: tuple[str, ...], bounds: Bounds, driven: frozenset[str]
    ) -> None:
        super().__init__(family, scalars, columns, bounds)
        self.driven = driven
        self.params = self.parameters({link.name: symbol(link.variable) for link in self.links if link.name in driven})
        self._rows: dict[tuple[int, bool], Callable[..., Any]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return row_model, (self.family, self.scalars, self.columns, self.bounds, self.driven)

    def parameters(self, predictors: Mapping[str, Expr], exposed: bool = False) -> dict[str, Expr]:
        """Each parameter, given these linear predictors; if `exposed`, with the exposure multiplied in."""
        params = dict(self.params)
        for name, predictor in predictors.items():
            inverse = {"logit": "expit", "log": "exp"}.get(link_name(self.family.domains[name]))
            params[name] = elementary(inverse, predictor) if inverse else predictor
        if exposed and self.family.exposure:
            params[self.family.exposure] *= symbol("exposure", positive=True)
        return params

    def row_jet(self, kind: int, derivatives: bool = True) -> Callable[..., Any]:
        """(*variables, *constants, *a block's columns) -> each row's log-probability and its derivatives."""
        if (kind, derivatives) not in self._rows:
            parted = kind in (MOVING, STEADY)
            row = self._parts[kind == STEADY] if parted else terms.log_probability(self.family, kind, self.by_row)
            self._rows[kind, derivatives] = self.compiled(jet(row, self.variables if derivatives else []), kind)
        return self._rows[kind, derivatives]

    @property
    def can_tally(self) -> bool:
        return self.family.discrete and bool(self._parts[1].terms)

    @cached_property
    def _parts(self) -> tuple[Expr, Expr]:
        """A small count's log-probability, as the terms that need its row and those that need only the count."""
        x = terms.observed(self.family, "x")
        by_row = {*self.columns, *(link.variable for link in self.links if link.name in self.driven)}
        # With one parameter the textbook's form is quicker, and small counts leave it nothing to cancel.
        for textbook in (len(self.family.params) == 1 and not self.family.needs_trials, False):
            whole = terms.log_density(self.family, self.by_row, x, textbook)
            steady = Expr(term for term in whole.terms if not Expr([term]).symbols & by_row)
            if steady.terms:
                break
        return whole - steady, steady

    def compiled(self, outputs: Sequence[Expr], kind: int) -> Callable[..., Any]:
        columns = [*terms.own_columns(kind), *self.columns]
        predictors = [link.variable for link in self.links if link.name in self.driven]
        return elementwise(outputs, [*self.variables, *self.constants, *columns], [*predictors, *columns])


@lru_cache(maxsize=256)
def row_model(
    family: Family, scalars: tuple[str, ...], columns: tuple[str, ...], bounds: Bounds, driven: frozenset[str]
) -> RowModel:
    return RowModel(family, scalars, columns, bounds, driven)


@dataclass(frozen=True)
class Predictor:
    """A parameter's linear predictor: `width * (columns . coordinates) + anchor * (the columns nearest to 1)`."""

    name: str
    link: str
    position: int  # among the variables of a row
    span: slice  # of the coordinates
    frame: Frame
    anchor: float
    width: float
    limits: tuple[float, float]  # of the predictor, where its link reaches further than the parameter may

    def coordinates(self, u: np.ndarray) -> np.ndarray:
        """Those of the frame."""
        return self.width * u[self.span] + self.anchor * self.frame.constant

    def at(self, u: np.ndarray, covariates: Covariates, rows: int) -> np.ndarray:
        return self.frame.times(self.coordinates(u), covariates, rows)


class RegressionModel:
    """Everything about a regression but its rows, so that any process can sum any chunk of them. Picklable.

    Each coefficient, and each parameter that has no formula, is a coordinate, in the order of the family.
    """

    sharp: Sequence[int] = ()
    sufficient = None  # every pass needs the rows

    def __init__(self, row: RowModel, constants: list[Any], frames: dict[str, Frame], anchors: dict[str, Any]) -> None:
        """`constants` are the row model's; `anchors` has the value that each driven parameter starts from."""
        self.row, self.row_constants, self.family, self.bounds = row, constants, row.family, row.bounds
        self.predictors: list[Predictor] = []
        self.spans: list[slice] = []  # the coordinates behind each variable of a row
        self.links: list[Link] = []
        self.constants: list[Any] = []
        for i, link in enumerate(row.links):
            frame, own = frames.get(link.name), constants[4 * i : 4 * i + 4]
            self.spans.append(slice(len(self.links), len(self.links) + (len(frame.design.names) if frame else 1)))
            if frame is None:
                self.links.append(link)
                self.constants += own
                continue
            domain = link.domain
            anchor, width = linked(domain, anchors[link.name]), own[1] if link_name(domain) == "identity" else 1.0
            limits = linked(domain, np.float64(domain.low)), linked(domain, np.float64(domain.high))
            self.predictors.append(
                Predictor(link.name, link_name(domain), i, self.spans[-1], frame, anchor, width, limits)
            )
            for term, start in zip(frame.design.names, anchor * (frame.basis @ frame.constant)):
                self.links.append(Link(f"{link.name}:{term}", _LINE, linear=True))
                self.constants += [start, 1.0, -math.inf, math.inf]

    @cached_property
    def chart(self) -> Chart:
        basis = np.eye(len(self.links))
        for each in self.predictors:
            basis[each.span, each.span] = each.width * each.frame.basis
        return Chart(self.links, self.constants, basis)

    @cached_property
    def scalars(self) -> dict[int, int]:
        """The coordinate of each of a row's variables that has no formula."""
        return {i: self.spans[i].start for i, name in enumerate(self.row.free) if name not in self.row.driven}

    @cached_property
    def faces(self) -> list[np.ndarray]:
        """As `Model.faces`. A predictor has no edge."""
        driven = [each.position for each in self.predictors]
        return [self.spread(face) for face in self.row.faces if not face[driven].any()]

    @cached_property
    def kinked(self) -> list[int]:
        return [self.scalars[i] for i in self.row.kinked]

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From a number for each variable of a row to the coordinates that move it by that much in every row."""
        u = np.zeros(len(self.links))
        u[list(self.scalars.values())] = values[list(self.scalars)]
        for each in self.predictors:
            u[each.span] = values[each.position] * each.frame.constant
        return u

    def parameters_at(self, u: np.ndarray, covariates: Covariates, rows: int) -> dict[str, Any]:
        """Each estimated parameter, for one unit of exposure: a number, or an array if it has a formula."""
        natural = self.chart.natural(u)[0] if self.scalars else u
        values = {self.row.free[i]: natural[j] for i, j in self.scalars.items()}
        for each in self.predictors:
            inverse = {"logit": expit, "log": np.exp}.get(each.link, np.asarray)
            values[each.name] = inverse(each.at(u, covariates, rows))
        return values

    def level(self, values: Any) -> np.ndarray:
        """The coordinates at which every row has these values of the estimated parameters."""
        moves = Chart(self.row.links, self.row_constants).coordinates(values)
        for each in self.predictors:
            predictor = linked(self.family.domains[each.name], values[each.position])
            moves[each.position] = (predictor - each.anchor) / each.width
        return self.spread(moves)
