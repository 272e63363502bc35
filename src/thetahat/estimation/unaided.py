"""What a built-in family declares about its likelihood, found out for one that declares nothing: where other maxima
lie, which runs end in a spike, and which ties are one distribution under two labels."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from thetahat.data.sample import EXACT
from thetahat.estimation.problem import Problem, thinned
from thetahat.likelihood import terms
from thetahat.likelihood.distribution import log_density, log_tail
from thetahat.likelihood.likelihood import Likelihood
from thetahat.likelihood.model import Model
from thetahat.numerics.lanes import Index, Lanes, diagonal, every, full, inner, negate, pick, some, where
from thetahat.numerics.linear import covariance
from thetahat.numerics.newton import Run, maximize
from thetahat.numerics.objective import Held
from thetahat.symbolic.algebra import atoms
from thetahat.symbolic.codegen import elementwise

_ROWS = 600  # enough to show where the maxima are
_STEPS = 40
_KEPT = 5
_SPIKE = 12.0  # a row's log-density this far above the start's highest


def explored(problem: Problem, best: Run, starts: list[np.ndarray]) -> list[np.ndarray]:
    """The distinct places that the starts lead to, other than the best so far. NaN in lanes that have no more."""
    model, sample = problem.model, problem.sample
    if not starts or (every(best.regular) and not _rugged(model) and len(model.links) > 1):
        return []
    likelihood = problem.likelihood
    if sample.x.ndim == 1 and likelihood.rows > 2 * _ROWS:
        likelihood = Likelihood.of(model, likelihood.constants, thinned(sample, _ROWS), problem.careful)
    if sample.x.ndim == 1:
        run = maximize(likelihood, np.array(starts).T, iterations=_STEPS)
        places, values, regular = run.u.T, run.value, run.regular
    else:
        runs = [maximize(likelihood, u, iterations=_STEPS) for u in starts]
        places, values, regular = (np.array(field) for field in zip(*((r.u, r.value, r.regular) for r in runs)))
    # A run that has not come to rest matters if it is already the highest, or has stalled on a corner.
    top = np.where(best.value > -np.inf, likelihood.value(best.u), -np.inf)
    worthy = regular | (values > top + 1e-3) | (bool(model.sharp) & (values > top - 3))
    rank = np.where(worthy & (values > -np.inf), values.argsort(0).argsort(0) + 1.0, 0.0)
    found, last = [], np.where(best.value > -np.inf, best.u, np.inf)
    for turn in range(2 if model.sharp else _KEPT):  # a climb over corners is slow
        rank = np.where(abs(places - last).max(1) < 0.02, 0.0, rank)
        # The regular ones take turns with the others, since spikes are always the highest.
        choice = (rank + (rank > 0) * (regular != turn % 2) * len(starts)).argmax(0)
        if not some(left := rank.max(0) > 0):
            break
        last = np.take_along_axis(places, np.asarray(choice)[None, None], 0)[0]
        found.append(np.where(left, last, np.nan))
    return found


@lru_cache(maxsize=256)
def _rugged(model: Model) -> bool:
    """Whether to expect several maxima. Rows that meet two parameters only in powers and exponentials have one."""
    density = terms.log_density(model.family, model.by_row, terms.observed(model.family, "x"))
    mixed = (atom for atom in atoms([density]) if "x" in atom.symbols and atom.symbols & set(model.variables))
    return len(model.links) > 2 or jagged(model) or any(atom.op not in ("exp", "sum", "abs") for atom in mixed)


@lru_cache(maxsize=256)
def jagged(model: Model) -> bool:
    """Whether each corner may be a maximum of its own. Only a sum of plain distances, as the Laplace's, is concave."""
    density = terms.log_density(model.family, model.by_row, terms.observed(model.family, "x"))
    moved = {model.variables[j] for j in model.sharp}
    factors = (item for monomial, _ in density.terms for item in monomial if item[0].symbols & moved)
    return any(atom.op != "abs" or n != 1 for atom, n in factors)


def params_at(problem: Problem, u: np.ndarray, index: Index = None) -> dict[str, Any]:
    """Each parameter, shaped to meet the rows."""
    model, known = problem.model, problem.sample.known
    values = problem.likelihood.lanes(index).chart.natural(u)[0]
    params = {name: _rows(value, index) if np.ndim(value) else value for name, value in known.items()}
    params |= {name: value[:, None] if np.ndim(value) else value for name, value in zip(model.free, values)}
    if "exposure" in params and (name := model.family.exposure):
        params[name] = params[name] * params.pop("exposure")
    return params


def _rows(values: np.ndarray, index: Index) -> np.ndarray:
    return values if index is None else values[index]


def in_spike(problem: Problem, run: Run, index: Index = None) -> Lanes:
    """Whether the density at some row is on its way to infinity."""
    family, sample = problem.family, problem.sample
    suspect = negate(run.regular) | run.held.any(0) | (abs(run.u).max(0, initial=0.0) > _SPIKE)
    if family.discrete or not some(suspect):
        return full(False, run.value)
    x, params = _rows(sample.x, index), params_at(problem, run.u, index)
    exact = True if sample.kind is None else _rows(sample.kind, index) == EXACT

    def highest(params: dict[str, Any]) -> Lanes:
        return log_density(family, x, params).max(-1, where=exact, initial=-np.inf)

    start = highest(params_at(problem, pick(problem.origin(), index), index))
    shrunk = negate(run.regular | run.settled) & (highest(params) > start + _SPIKE)
    # Toward a pole the log-density rises by equal amounts at each step closer; toward a finite value, by less.
    for j in problem.model.sharp:
        step, value = 2e-8 * (np.arange(len(run.u)) == j), problem.likelihood.lanes(index).value
        near, middle, far = (sum(value((run.u.T + way * step).T) for way in (-t, t)) for t in (1, 5, 25))
        shrunk = shrunk | (near - middle > np.maximum(1e-4 + 100 * run.noise, 0.7 * (middle - far)))
    for inward, end in _touched_ends(problem, x, params):
        step = inward * np.maximum(1e-11 * np.ptp(x, axis=-1, keepdims=True), 1e3 * np.spacing(abs(end)))
        near, middle, far = (log_density(family, end + times * step, params) for times in (1, 30, 900))
        touching = exact & (abs(x - end) < np.where(run.regular, 1e3, 1e7)[..., None] * abs(step))
        shrunk = shrunk | (touching & (near - middle > np.maximum(1e-6, 0.2 * (middle - far)))).any(-1)
    return suspect & shrunk


def unsteady(problem: Problem, u: np.ndarray, held: np.ndarray, estimated: Lanes) -> Lanes:
    """Whether a change in the last digits of the parameters changes an estimate's value or errors. Where there is no
    estimate, whether such noise, and not a long run, is what stopped the search."""
    objective = Held((problem.pilot or problem).likelihood, held)
    step = (~held.T * 1e-9 * np.cos(1 + np.arange(len(u)))).T
    here, there = objective(u), objective(u + step)
    first, second = (diagonal(covariance(point.hessian)) for point in (here, there))
    jump = abs(there.value - here.value - inner(here.gradient, step))
    doubtful = (abs(first - second) > 2e-3 * abs(first)).any(0) | (jump > 1e-5 + 100 * here.noise) | (here.noise > 1e-3)
    stalled = (jump > 1e-11 + 1e3 * here.noise) & (abs(u * ~held).max(0, initial=0.0) < 6)
    return where(estimated, doubtful, stalled)


def swamped(problem: Problem, run: Run, index: Index = None) -> Lanes:
    """Whether a run has only climbed rounding errors, so that its height cannot be had a second time."""
    noisy = (run.noise > 0.1) | _mass_missed(problem, run, index)
    if every(run.regular):
        return noisy
    likelihood = (problem.pilot or problem).likelihood.lanes(index)
    step = (~run.held.T * 1e-13 * np.cos(1 + np.arange(len(run.u)))).T * (1 + abs(run.u))
    here, *beside = (likelihood.value(run.u + way * step) for way in (0, -1, 1))
    return noisy | (negate(run.regular) & (np.minimum(*(abs(value - here) for value in beside)) > 0.1))


def _mass_missed(problem: Problem, run: Run, index: Index) -> Lanes:
    """A quadrature can miss a narrow part of a mixture, and a search would make the most of that."""
    family, sample = problem.family, problem.sample
    if family.logsf or family.logcdf or family.discrete or (sample.kind is None and not sample.truncated):
        return False
    cuts = [_rows(ends, index) for ends in (sample.x, sample.below, sample.above) if ends is not None]
    points = np.concatenate([extreme(ends, -1, keepdims=True) for ends in cuts for extreme in (np.min, np.max)], -1)
    params = params_at(problem, run.u, index)
    if any(np.shape(value)[-1:] == (sample.rows,) for value in params.values()):
        return False  # each row has a distribution of its own
    total = np.logaddexp(*(log_tail(family, points, params, upper) for upper in (True, False)))
    return (abs(total) > 1e-4).any(-1)


def against_end(problem: Problem, u: np.ndarray) -> bool:
    """Whether an end of the support that moves has come to rest on a value of a single sample."""
    x = problem.sample.x
    ends = _touched_ends(problem, x, params_at(problem, u))
    return any((abs(x - end) < 1e-6 * np.ptp(x) + 1e4 * np.spacing(abs(x))).any() for _, end in ends)


def _touched_ends(problem: Problem, x: np.ndarray, params: dict[str, Any]) -> list[tuple[int, np.ndarray]]:
    """Each end of the support that moves, with the way inward from it."""
    ends = _ends(problem.model)(*(params[name] for name in terms.plain_symbols(problem.family)))
    moving = zip((1, -1), ends, problem.family.values.formulas)
    return [(inward, end + np.zeros_like(x[..., :1])) for inward, end, formula in moving if formula]


@lru_cache(maxsize=256)
def _ends(model: Model) -> Callable[..., Any]:
    names = terms.plain_symbols(model.family)
    return elementwise(terms.support_ends(model.family, names), list(names))


def relabelled(problem: Problem, one: Run, other: Run) -> Lanes:
    """Whether two points give the same density throughout the sample, as a mixture's parts do when they swap."""
    x = problem.sample.x
    between = x if problem.family.discrete else (2 * x + np.roll(x, 1, -1)) / 3
    first, second = (log_density(problem.family, between, params_at(problem, run.u)) for run in (one, other))
    return np.isclose(first, second, rtol=1e-5, atol=1e-4).all(-1)


def comes_first(one: Run, other: Run) -> Lanes:
    """Of two labellings, the one that is higher in the first parameter in which they differ."""
    gap = one.u - other.u
    return np.take_along_axis(gap, (abs(gap) > 1e-3).argmax(0, keepdims=True), 0)[0] > 0
