"""Intervals for coefficients: which method, at what cost, and what exp(coefficient) is a ratio of."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from thetahat.data.sample import EXACT
from thetahat.errors import InputError
from thetahat.estimation.regression.outcome import RegressionOutcome
from thetahat.estimation.verdict import Finding
from thetahat.inference.bootstrap import replicates_for
from thetahat.inference.intervals import Bounds, Confidence, bounds
from thetahat.inference.quantity import parameters
from thetahat.inference.regression import bootstrap  # noqa: F401  (it registers how a regression is resampled)
from thetahat.likelihood.regression.firth import EXACT_WORK
from thetahat.likelihood.regression.model import Predictor, RegressionModel, RowModel
from thetahat.likelihood.terms import log_probability
from thetahat.progress import track
from thetahat.symbolic.algebra import atoms, symbol
from thetahat.symbolic.calculus import differentiator
from thetahat.symbolic.functions import log

CELLS = 2_000_000  # of the matrices that a batch of profile ends needs
_PATIENCE = 1.0  # seconds


def chosen(outcome: RegressionOutcome, confidence: Confidence, count: int = 0) -> Confidence:
    """What "auto" means here. With a `count` of intervals, it means Wald's if their profiles would be slow."""
    if outcome.meat is not None and confidence.method == "profile":
        raise InputError(
            "A profile interval trusts the model's own variance, which sandwich errors do not; use method='wald' or"
            " 'bootstrap'."
        )
    if confidence.method == "bootstrap" and outcome.solution.finding <= Finding.EDGE:  # the same for every batch
        return replace(confidence, rng=next(replicates_for(outcome, [0], confidence.rng)))
    wald = outcome.meat is not None or (outcome.solution.finding <= Finding.EDGE and is_slow(outcome, count))
    return replace(confidence, method="wald") if wald and confidence.method == "auto" else confidence


def is_slow(outcome: RegressionOutcome, count: int) -> bool:
    """Whether so many profile intervals would take over a second. It is reckoned, not timed, so that output repeats."""
    model, likelihood, k = outcome.model, outcome.likelihood, len(outcome.names)
    dense = sum(len(each.frame.design.dense) + 3 * len(each.frame.scales[:1]) for each in model.predictors)
    row = 2e-8 * len(model.spans) ** 2 + 1e-9 * dense + 4e-11 * dense**2
    if outcome.penalized:
        row += 2e-8 * k + 1e-10 * k * k + 5e-11 * k**3 * (likelihood.rows * k**3 <= EXACT_WORK)
    # Stored rows are judged by their pilot.
    held = likelihood if likelihood.chunks else likelihood.in_memory()
    blocks = [block for chunk in held.chunks for block, _ in chunk.blocks if block.kind != EXACT]
    series = sum(len(block.columns[0]) * _series(model.row, block.kind) for block in blocks) / held.rows
    one_pass = 1e-4 * len(model.spans) + 1e-3 * (series > 0) + likelihood.rows * (row + 1e-6 * series) + 5e-8 * k * k
    return (8 if outcome.solution.finding == Finding.PEAK else 40) * count * one_pass > _PATIENCE


@lru_cache(maxsize=256)
def _series(row: RowModel, kind: int) -> int:
    """How many incomplete functions, sums and integrals a kind of row needs; each costs far more than all else."""
    found = atoms([log_probability(row.family, kind, row.by_row)])
    return sum(atom.op == "call" and len(atom.args) > 1 for atom in found)


def coefficient_bounds(outcome: RegressionOutcome, confidence: Confidence) -> dict[str, Bounds]:
    names = outcome.names
    k = len(names)
    step = k if confidence.method == "wald" else max(1, CELLS // (2 * k * k))
    batches = [range(start, min(start + step, k)) for start in range(0, k, step)]
    parts = [bounds(outcome, parameters(outcome, which), confidence) for which in track(batches, "Intervals")]
    found = Bounds(*map(np.concatenate, zip(*parts)))
    return {name: Bounds(*(field[j : j + 1] for field in found)) for j, name in enumerate(names)}


def ratio_name(model: RegressionModel, predictor: Predictor) -> str | None:
    """What exp(coefficient) multiplies, or None if nothing."""
    family, row = model.family, model.row
    if predictor.link == "logit":
        return "odds ratio"
    if family.quantile and family.values.low == 0:  # it stretches every quantile alike
        quantile = family.express(family.quantile, {**row.params, "q": symbol("q", positive=True)})
        if differentiator(row.variables[predictor.position])(log(quantile)).constant == 1:
            return "time ratio"
    if predictor.link == "log":
        return f"{'rate' if predictor.name == family.exposure else predictor.name} ratio"
    return None
