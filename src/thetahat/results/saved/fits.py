"""From a fit to what is saved of it, and back."""

import math
from typing import Any

import numpy as np

from thetahat.data.changes import NOTHING_SHARED
from thetahat.data.observe import Source
from thetahat.data.sample import Known
from thetahat.errors import InputError
from thetahat.estimation.restored import Findings, restored
from thetahat.estimation.solution import Status
from thetahat.families.family import SIZES, Family
from thetahat.families.reparameterization import for_regression
from thetahat.numerics.linear import lower_root
from thetahat.render.summaries.fit import data_fact
from thetahat.results.fit import Fit
from thetahat.results.record import FitData, FitRecord
from thetahat.results.saved.families import restored_family, saved_family
from thetahat.results.saved.formulas import restored_design, saved_formula
from thetahat.results.saved.layout import ByRow, Data, Estimated, Fixed, Penalty, Ranges, Sandwich, SavedFit


def saved_fit(fit: Fit) -> SavedFit:
    estimation, record, source = fit._estimation, fit._record, fit._source
    found, is_function, links = Findings.of(estimation), estimation.is_users_function, estimation.model.link_functions
    params, se = (fit.params, fit.se) if fit.has_estimate else ({}, {})

    def estimated(name: str) -> Estimated:
        limits = found.limits.get(name, (None, None))
        return Estimated(params.get(name, math.nan), se.get(name, math.nan), *limits, found.end_errors.get(name))

    parameters: dict[str, Estimated | Fixed] = {
        name: estimated(name) if value is None else Fixed(value) for name, value in estimation.reported.items()
    }
    description = "" if is_function else data_fact(fit)
    return SavedFit(
        Ranges(dict(fit.family.params)) if is_function else saved_family(fit.family),
        {fit.family.owner(name): saved_formula(each, links[name].name) for name, each in estimation.designs.items()},
        _saved_given(fit),
        Data(source.name, source.success, description, record.nobs, source.dropped, list(source.notes)),
        record.status.value,
        fit.reason,
        math.nan if record.status is Status.NOT_CONVERGED else record.loglik,
        parameters,
        _triangle(found.root) if fit.has_estimate else [],
        None if found.model_root is None else Sandwich(found.clusters, _triangle(found.model_root) * fit.has_estimate),
        None if fit.penalized_loglik is None else Penalty("firth", fit.penalized_loglik),
        found.level_directions.T.tolist(),
        found.point.tolist() if fit.has_estimate and not np.isfinite(record.estimates or ()).all() else None,
        saved_fit(fit.limit) if fit.limit else None,
    )


def _saved_given(fit: Fit) -> dict[str, float | ByRow]:
    """A parameter that is fixed at one number stands among the others, and a cause is an outcome."""
    given: dict[str, float | ByRow] = {}
    for name, values in fit._estimation.sample.known.items():
        if np.ndim(values) and name != "cause":
            given[name] = ByRow(fit._data.columns.get(name), float(values[0]) if np.ptp(values) == 0 else None)
        elif name != "cause" and name not in fit.family.params:
            given[name] = float(values)
    return given


def _triangle(root: np.ndarray) -> list[list[float]]:
    return [row[: i + 1].tolist() for i, row in enumerate(lower_root(root))]


def restored_fit(saved: SavedFit) -> Fit:
    """Raises `InputError` where its parts do not agree. The caller silences NumPy's warnings."""
    family, status, data = restored_family(saved.family), Status(saved.status), saved.data
    family = for_regression(family) if saved.formulas else family
    fixed = {name: each.fixed for name, each in saved.parameters.items() if isinstance(each, Fixed)}
    free = {name: each for name, each in saved.parameters.items() if isinstance(each, Estimated)}
    driven = {family.owner(name): name for name in family.params}
    _require(saved.formulas.keys() <= driven.keys(), f"formulas must name parameters of {family.name}")
    _require(not data.nobs <= 0 and data.dropped >= 0, "The counts of the data cannot be negative")
    designs = {driven[key]: restored_design(each, family, driven[key], fixed) for key, each in saved.formulas.items()}
    found = _findings(saved, status, free)
    estimation = restored(family, designs, _known(saved, family, fixed), found, isinstance(saved.family, Ranges))
    reported = estimation.reported
    _require(list(reported) == list(saved.parameters), f"The parameters of this model are {', '.join(reported):.200}")

    nobs = int(data.nobs) if data.nobs % 1 == 0 else data.nobs
    record = FitRecord(family, nobs, status, saved.loglik, estimation.names, reported)
    if estimation.solution.has_estimate:
        estimates, errors = found.estimates.tolist(), found.errors.tolist()
        record = record._replace(estimates=estimates, errors=errors, scaled_cov=estimation.scaled_cov)
    source = Source(data.response, tuple(data.notes), data.success, data.dropped, has_rows=False)
    columns = {name: each.column for name, each in saved.given.items() if isinstance(each, ByRow) and each.column}
    fit = Fit(record, FitData(estimation, source, NOTHING_SHARED, columns))
    fit._data.description = data.description
    vars(fit).update(reason=saved.reason, limit=saved.limit and restored_fit(saved.limit))  # which it would work out
    return fit


def _known(saved: SavedFit, family: Family, fixed: dict[str, float]) -> Known:
    """One row stands for those of a column. NaN there differs from every value, as they did from each other."""
    known: dict[str, Any] = {name: np.float64(value) for name, value in fixed.items() if name in family.params}
    sizes = [size for size in SIZES if family.scaling[size]] + ["trials"] * family.needs_trials
    for name, each in saved.given.items():
        allowed = name in sizes or (name in family.params and isinstance(each, ByRow) and name not in known)
        _require(allowed, f"{family.name} cannot be given {name!r:.60}")
        known[name] = np.array([each.value], float) if isinstance(each, ByRow) else np.float64(each)
    _require("trials" in known or not family.needs_trials, "given must have the trials")
    for name, value in known.items():
        inside = value >= 0 if name in sizes else family.domains[name].contains(value)
        _require(np.all(inside | np.isnan(value)), f"{name} is outside its range")
    return known


def _findings(saved: SavedFit, status: Status, free: dict[str, Estimated]) -> Findings:
    has_estimate, count = status in (Status.INTERIOR, Status.BOUNDARY), len(free)
    estimates, errors = np.array([(each.estimate, each.se) for each in free.values()]).reshape(count, 2).T
    point = estimates if saved.far_point is None else np.array(saved.far_point)
    _require({len(point), *map(len, saved.level_directions)} == {count}, f"A point must have {count} numbers")
    numbers = np.isfinite(point).all() and math.isfinite(saved.loglik) if has_estimate else np.isnan(point).all()
    _require(numbers, f"The estimates do not suit the status {status}")

    def square(rows: list[list[float]], name: str) -> np.ndarray:
        lengths = list(range(1, count + 1)) if has_estimate else []
        _require(list(map(len, rows)) == lengths, f"{name} must be a triangle of {len(lengths)} rows")
        matrix = np.zeros((count, count))
        for whole, row in zip(matrix, rows):
            whole[: len(row)] = row
        return matrix

    root, sandwich = square(saved.covariance_root, "covariance_root"), saved.sandwich
    agree = np.isclose(np.hypot.reduce(abs(root), axis=1, initial=0), errors, rtol=1e-4, atol=0)
    _require((agree | ~np.isfinite(errors)).all(), "The standard errors are not those of covariance_root")
    _require(not sandwich or sandwich.clusters is None or sandwich.clusters > 1, "There must be several clusters")
    return Findings(
        status,
        list(free),
        estimates,
        errors,
        point,
        {name: (each.at_least, each.at_most) for name, each in free.items()},
        {name: each.end_error for name, each in free.items() if each.end_error is not None},
        root,
        square(sandwich.model_covariance_root, "model_covariance_root") if sandwich else None,
        sandwich.clusters if sandwich else None,
        np.reshape(saved.level_directions, (len(saved.level_directions), count)).T,
        saved.penalty.penalized_loglik if saved.penalty else saved.loglik,
        bool(saved.penalty),
    )


def _require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)
