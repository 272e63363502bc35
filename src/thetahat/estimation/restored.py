"""An estimation without its rows: what it found, in the parameters that are reported, and the way back from that."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, NoReturn, cast

import numpy as np

from thetahat.data.design.recipes import Designs, curves_among, linear_among
from thetahat.data.sample import Known, Sample
from thetahat.errors import InputError
from thetahat.estimation.result import Estimation, Sandwich
from thetahat.estimation.solution import STATUS, Solution, Status, Termination
from thetahat.families.composed.simplex import by_shares
from thetahat.families.family import Family
from thetahat.likelihood.links import off_boundary
from thetahat.likelihood.model import Model, model_for
from thetahat.likelihood.parameter_map import ParameterMap
from thetahat.likelihood.predictors.preconditioner import Preconditioner
from thetahat.numerics.batch import full, scalar
from thetahat.numerics.linear import covariance_root
from thetahat.numerics.tolerances import BOUNDARY

_CANCELLED = 1e-14  # of the sum of its terms' own variances: a variance that is made of rounding

Limits = Mapping[str, tuple[float | None, float | None]]


class Findings(NamedTuple):
    """Arrays follow `names`. A root R stands for the covariance R R', which would keep half as many digits where
    coefficients are nearly collinear."""

    status: Status
    names: list[str]
    estimates: np.ndarray
    errors: np.ndarray
    point: np.ndarray  # the estimates; or, where some are infinite, a point far along their way
    limits: Limits  # that the data put on a parameter which moves the support
    end_errors: Mapping[str, float]  # of those that rest on such a limit: the step inside that costs 1 in height
    root: np.ndarray
    model_root: np.ndarray | None  # where `root` is a sandwich's
    clusters: int | None
    level_directions: np.ndarray  # as columns
    value: float  # of the log-likelihood, with any penalty
    penalized: bool

    @classmethod
    def of(cls, estimation: Estimation) -> "Findings":
        if isinstance(estimation, Restored):
            return estimation.findings
        parameters, solution, sandwich, names = (
            estimation.parameters,
            estimation.solution,
            estimation.sandwich,
            estimation.names,
        )
        estimates = errors = point = np.full(len(names), np.nan)
        root = model_root = level = np.zeros((len(names), 0))
        if solution.has_estimate:
            estimates, errors, point = estimation.estimates, estimation.errors, parameters.values(solution.u)
            slopes = parameters.jacobian(solution.u)
            root = model_root = slopes @ covariance_root(estimation.model_cov)
            root = slopes @ covariance_root(estimation.coordinate_cov) if sandwich else root
            level = level if estimation.level_directions is None else slopes @ estimation.level_directions
        limits = {
            link.name: (low if link.bounded[0] else None, high if link.bounded[1] else None)
            for j, link in enumerate(parameters.links)
            for low, high in [map(float, parameters.constants_of(j)[2:])]
        }
        clusters = int(sandwich.clusters.max()) + 1 if sandwich and sandwich.clusters is not None else None
        spread = root, model_root if sandwich else None, clusters, level
        top = float(solution.value), estimation.penalized
        return cls(
            STATUS[solution.termination],
            names,
            estimates,
            errors,
            point,
            limits,
            _end_errors(estimation),
            *spread,
            *top,
        )


def _end_errors(estimation: Estimation) -> dict[str, float]:
    links, u = estimation.parameters.links, estimation.solution.u
    resting = [j for j, link in enumerate(links) if any(link.bounded) and abs(u[j]) == BOUNDARY]
    if not (resting and estimation.solution.has_estimate):
        return {}
    steps = abs(estimation.parameters.jets(u)[1] / estimation.likelihood(u).gradient)
    return {links[j].name: float(steps[j]) for j in resting if steps[j] < math.inf}


def refuse_without_rows() -> NoReturn:
    raise InputError(
        "This needs the rows that were fitted, and a loaded fit has none. Fit the data again for it. A loaded fit"
        " prints, predicts for new rows and gives answers, with Wald's intervals."
    )


@dataclass
class _NoRows:
    """Stands for the observations and for their likelihood, so that whatever goes back to either is refused."""

    at_hand: Sample  # only what is known
    penalized: bool

    def __getattr__(self, name: str) -> Any:
        return object.__getattribute__(self, name) if name.startswith("_") else refuse_without_rows()


@dataclass
class Restored(Estimation):
    findings: Findings = field(kw_only=True)
    of_function: bool = field(kw_only=True)
    has_rows: ClassVar[bool] = False

    @property
    def is_users_function(self) -> bool:
        return self.of_function

    @cached_property
    def barrier(self) -> None:
        return None

    @cached_property
    def estimates(self) -> np.ndarray:
        return self.findings.estimates

    @property
    def errors(self) -> np.ndarray:
        return self.findings.errors

    @cached_property
    def scaled_cov(self) -> tuple[np.ndarray, np.ndarray]:
        errors = np.where(self.errors < np.inf, np.where(self.errors > 0, self.errors, 1.0), np.nan)
        root = self.findings.root / errors[:, None]
        return root @ root.T, errors

    @cached_property
    def coordinate_cov(self) -> np.ndarray:
        root = self.parameters.steps(self.solution.u, self.findings.root)
        return root @ root.T

    @cached_property
    def model_cov(self) -> np.ndarray:
        if self.findings.model_root is None:
            return self.coordinate_cov
        root = self.parameters.steps(self.solution.u, self.findings.model_root)
        return root @ root.T

    def variances(self, from_cov: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """An end of the support that rests on a row has none, though the parameters that it is made of may."""
        found = super().variances(from_cov)
        return np.where(found <= _CANCELLED * from_cov(np.diag(np.diagonal(self.coordinate_cov))), 0.0, found)


def restored(family: Family, designs: Designs, known: Known, found: Findings, of_function: bool) -> Restored:
    """Its coordinates are its own, with their origin at the estimates."""
    sides = [(name, side) for name, ends in found.limits.items() for side in (0, 1) if ends[side] is not None]
    model = model_for(by_shares(family, known), known, sides, designs)
    parameters = _anchored(model, designs, known, found, {})
    if parameters.names != found.names:
        raise InputError(f"The estimated parameters of this model are {', '.join(parameters.names):.200}")
    u, level = parameters.origin(), None
    if has_estimate := bool(np.isfinite(found.point).all()):
        _require_inside(family, found)
        searched = parameters.reporting.searched(list(found.point)) if parameters.reporting else found.point
        values = {link.name: value for link, value in zip(parameters.links, searched)}
        parameters = _anchored(model, designs, known, found, values)
        for j, link in enumerate(parameters.links):  # only an end of a range is not at the origin
            u[j] = np.nan_to_num(link.placed(values[link.name], parameters.constants_of(j))) if any(link.finite) else 0
    if has_estimate and found.level_directions.size:
        level = np.linalg.qr(parameters.steps(u, found.level_directions)).Q
    basis = parameters.basis if found.penalized else None
    value = scalar(found.value + (0 if basis is None else np.linalg.slogdet(basis)[1]))
    termination = next(each for each in Termination if STATUS[each] is found.status)
    solution = Solution(
        full(termination, value), u, value, -np.eye(len(u)), scalar(0), abs(u) == BOUNDARY, 0 * u, full(-1, value)
    )
    last_label = None if found.clusters is None else np.array([found.clusters - 1])
    sandwich = None if found.model_root is None else Sandwich(np.eye(0), last_label)
    absent = cast(Any, _NoRows(Sample(np.empty(0), known=known), found.penalized))
    return Restored(
        absent,
        parameters,
        absent,
        solution,
        sandwich=sandwich,
        level_directions=level,
        findings=found,
        of_function=of_function,
    )


def _require_inside(family: Family, found: Findings) -> None:
    values = dict(zip(found.names, found.point))
    for name in values.keys() & family.params.keys():
        domain, (least, most) = family.domains[name], found.limits[name]
        low, high = domain.low if least is None else least, domain.high if most is None else most
        if not (low <= values[name] <= high or math.isclose(values[name], np.clip(values[name], low, high))):
            raise InputError(f"The estimate of {name} is outside its range")


def _anchored(model: Model, designs: Designs, known: Known, found: Findings, values: Mapping[str, Any]) -> ParameterMap:
    """With its origin at these values of the searched parameters; anywhere, for those that have none."""
    position = {name: i for i, name in enumerate(found.names)}
    root = (found.root if found.model_root is None else found.model_root)[:, : len(position) * bool(values)]
    cuts = [name for name in model.family.cuts if name in position]
    cut = root[position[cuts[0]]] if cuts and len(cuts) == len(model.family.cuts) else None
    preconditioners, values = {}, dict(values)
    for owner, design in linear_among(designs).items():
        names = [name for name, fixed in design.coefficients.items() if fixed is None]
        coefficients = np.array([values.get(name, 0.0) for name in names])
        preconditioners[owner] = each = Preconditioner.around(
            design, coefficients, root[[position[n] for n in names]], cut
        )
        values |= {name: values[name] + each.absorbed @ each.nearest_to_offset for name in cuts if name in values}
    constants: list[Any] = []
    for link in model.links:
        given = found.limits.get(link.name, (None, None))
        ends = (np.float64(own if end is None else end) for end, own in zip(given, (link.domain.low, link.domain.high)))
        width = found.errors[position[link.name]] if link.name in position else np.nan
        constants += link.anchored(scalar(values.get(link.name, np.nan)), scalar(width), *ends)
    inside = off_boundary(model.family.domains, known)
    return ParameterMap(
        model, constants + [inside[name] for name in model.scalars], preconditioners, curves_among(designs)
    )
