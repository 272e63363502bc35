"""One row's log-likelihood and its derivatives in the predictors, kept only where they agree with the engine's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import sympy as sp
from sympy import Expr

from thetahat.data.sample import Sample
from thetahat.derivation.budget import attempt
from thetahat.derivation.notation import Unknown, length, shortest
from thetahat.derivation.regression.letters import Predictor
from thetahat.derivation.setting import Part, Setting
from thetahat.derivation.sums import terms
from thetahat.estimation.result import Estimation
from thetahat.likelihood.rowwise import RowwiseLikelihood
from thetahat.numerics.jets import pairs

_SMALL = 1000  # rows: the algebra is the same for any number, so more are thinned for its check
_LEGIBLE = 90  # as `length` counts: some three lines

ByPart = dict[Part, Expr]  # what each kind of row, and of truncation window, adds


@dataclass(frozen=True)
class RowFormulas:
    """In the setting's symbols and the predictors'. A derivative that is wrong or too long to read is absent."""

    setting: Setting
    logs: ByPart
    scores: dict[str, ByPart]  # by parameter: the slope in its predictor or, if it has none, in itself
    weights: dict[str, ByPart]  # minus the second derivative in its predictor


def row_formulas(estimation: Estimation, predictors: Sequence[Predictor]) -> RowFormulas | None:
    if estimation.parameters.reporting or estimation.family.levels or "cause" in estimation.sample.known:
        return None
    sample = estimation.sample.spaced(_SMALL)
    for formula in ("pdf", "logpdf"):
        setting = attempt(partial(Setting, estimation.family, estimation.sample, formula), 1_500_000)
        if setting is None or any(isinstance(part.log, Unknown) for part in setting.parts):
            continue
        found = _derived(setting, {each.engine.name: each for each in predictors})
        agreements = [_agreement(found, estimation, predictors, sample, u) for u in _points(estimation)]
        if agreed := [each for each in agreements if each.get(("log", ""))]:
            right = {key for each in agreed for key in each if all(other.get(key, True) for other in agreed)}
            scores = {name: each for name, each in found.scores.items() if ("score", name) in right}
            weights = {name: each for name, each in found.weights.items() if ("weight", name) in right}
            return replace(found, scores=scores, weights=weights)
    return None


def _derived(setting: Setting, predictors: dict[str, Predictor]) -> RowFormulas:
    def slopes(of: ByPart, param: sp.Symbol, sign: int) -> ByPart | None:
        found = {}
        for part, formula in of.items():
            slope = formula.diff(param)
            if each := predictors.get(param.name):  # the chain rule
                slope = slope * each.slope(param) + formula.diff(each.eta)
            found[part] = _tidied(setting, sign * slope)
        return found if max(map(length, found.values())) <= _LEGIBLE else None

    found = RowFormulas(setting, {part: part.power * part.log for part in setting.parts}, {}, {})
    for param in setting.params:
        if score := attempt(partial(slopes, found.logs, param, 1), 600_000):
            found.scores[param.name] = score
            if param.name in predictors and (weight := attempt(partial(slopes, score, param, -1), 600_000)):
                found.weights[param.name] = weight
    return found


def _tidied(setting: Setting, formula: Expr) -> Expr:
    summed = sp.Add(*terms(formula))
    return shortest(setting.signs.factored(summed), summed, sp.factor_terms(summed), formula)


def _points(estimation: Estimation) -> Iterator[np.ndarray]:
    """With nothing special about them. A link that has constraints may leave only the smaller moves possible."""
    u = np.clip(np.nan_to_num(estimation.solution.u), -3, 3)
    yield from (share * u + move for share, move in ((1, 0.07), (0.5, -0.05), (0.5, 0.001)))


def _agreement(
    found: RowFormulas, estimation: Estimation, predictors: Sequence[Predictor], sample: Sample, u: np.ndarray
) -> dict[tuple[str, str], bool]:
    """Row by row, beside the engine's kernels, which come from other formulas by other code. A textbook's formula may
    overflow in some rows, and these say nothing."""
    setting, parameters, free = found.setting, estimation.parameters, estimation.model.free
    likelihood = RowwiseLikelihood(parameters, sample)
    chunks = [likelihood.jet(chunk, variables) for chunk, _, variables in likelihood.variables(u)]
    value, *derivatives = map(np.concatenate, zip(*chunks))
    for i, j in parameters.undriven.items():
        derivatives[i] = derivatives[i] / parameters.jets(u)[1, j]
    second = dict(zip(pairs(len(free)), derivatives[len(free) :]))

    estimated = parameters.estimated_at(u, sample.covariates, sample.rows)
    at = {param: estimated[param.name] for param in setting.params}
    at |= {each.eta: each.engine.uncentred(u, sample.covariates, sample.rows) for each in predictors}
    data, numbered = setting.data(sample), setting.data(replace(sample, x=np.arange(sample.rows)))

    def in_rows(formulas: ByPart) -> np.ndarray:
        values = np.zeros(sample.rows)
        for part, formula in formulas.items():
            rows = numbered.blocks[part.rows].columns[setting.x]
            values[rows] += data.each(formula, part.rows, {s: v[rows] if np.ndim(v) else v for s, v in at.items()})
        return values

    compared = {("log", ""): (found.logs, value)}
    compared |= {("score", name): (each, derivatives[free.index(name)]) for name, each in found.scores.items()}
    compared |= {("weight", name): (each, -second[(free.index(name),) * 2]) for name, each in found.weights.items()}
    verdicts = {}
    for key, (formulas, theirs) in compared.items():
        error = abs(in_rows(formulas) - theirs)
        if (finite := np.isfinite(error)).any():
            verdicts[key] = bool(np.all(error[finite] <= 1e-6 * (abs(theirs[finite]) + abs(theirs[finite]).mean())))
    return verdicts
