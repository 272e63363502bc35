"""Whether a model lies within a regression. The columns decide, so it does not matter how the terms are spelt."""

from typing import Any

import numpy as np

from thetahat.data.design.rows import Data
from thetahat.data.sample import Sample
from thetahat.data.stored.sample import require_in_memory
from thetahat.errors import InputError
from thetahat.estimation.outcome import SampleOutcome
from thetahat.estimation.regression.outcome import RegressionOutcome
from thetahat.families.family import Family
from thetahat.inference.nesting import Nesting, nesting, same_rows
from thetahat.inference.ratio import Mixture, mixture
from thetahat.likelihood.regression.frame import Frame
from thetahat.likelihood.regression.matrix import slices
from thetahat.likelihood.regression.model import linked

Either = SampleOutcome | RegressionOutcome


def regression_law(null: Either, alternative: RegressionOutcome) -> tuple[Mixture, tuple[str, ...]]:
    """The law of the likelihood ratio, and notes on it; or a refusal."""
    for outcome in (null, alternative):
        if isinstance(outcome, RegressionOutcome) and (outcome.penalized or outcome.meat is not None):
            raise InputError(
                "A likelihood ratio needs plain fits: it holds neither for a penalty nor for the dependence or wrong"
                " variance that sandwich errors allow. Use the intervals of the coefficients."
            )
    family, sample = _model(null)
    for rows in (sample, alternative.likelihood.data.sample):  # nesting is tested row by row
        require_in_memory(rows, "A likelihood-ratio test of regressions")
    if not same_rows(family, sample, alternative.likelihood.data.sample):
        raise InputError(
            "The fits are of different data: they need the same rows in the same order, with the same response,"
            " weights, censoring, truncation, trials and exposure."
        )
    found, df = _within(null, alternative), len(alternative.names) - len(null.names)
    if found is None:
        if isinstance(null, RegressionOutcome) and df < 0 and _within(alternative, null):
            raise InputError("The alternative lies within the null: give the smaller model first.")
        raise InputError(
            "The models are not nested: the alternative cannot give every distribution that the null can. To choose"
            " between them, compare their AIC."
        )
    if df <= 0:
        raise InputError("The alternative estimates no more than the null, so there is nothing to test.")
    lost = [each.name for each in alternative.model.predictors if each.name in found.edges and len(each.frame.gram) > 1]
    if lost or not found.regular or found.ends:
        raise InputError(
            "The null lies where the alternative loses a formula or gains an end of its support, and there the"
            " likelihood ratio follows no chi-square law. Compare their AIC."
        )
    boundaries = len(found.edges) + found.limits
    notes = ("The null lies on an edge or at a limit, which the alternative can leave on one side only.",)
    return mixture(df, boundaries), notes * bool(boundaries)


def _model(outcome: Either) -> tuple[Family, Sample]:
    if isinstance(outcome, SampleOutcome):
        return outcome.family, outcome.sample
    return outcome.model.family, outcome.likelihood.data.sample


def _within(small: Either, large: RegressionOutcome) -> Nesting | None:
    """The families must nest, and the larger model must be able to match an arbitrary point of the smaller one."""
    (family, sample), data = _model(small), large.likelihood.data
    found = nesting(family, sample.known, large.model.family, data.sample.known, data.sample.below)
    values = _somewhere(small)
    point = nesting(family, sample.known | values, large.model.family, data.sample.known, data.sample.below)
    if found is None or point is None:
        return None
    frames = {each.name: each.frame for each in large.model.predictors}
    running = np.zeros(0)  # what the slopes of a parameter that runs to a limit must match
    if family.regress in values and np.ndim(values[family.regress]):
        running = linked(family.domains[family.regress], values[family.regress])
    for name in large.model.row.free:
        wanted = point.values[name]
        if np.isnan(wanted).all():
            wanted = running if name == large.model.family.regress and len(running) else 1.0
        elif name in frames and name not in found.edges:
            wanted = linked(large.model.family.domains[name], wanted)
        if not (
            _spans(frames[name], data, wanted) if name in frames else np.ptp(wanted) <= 1e-10 * np.max(abs(wanted))
        ):
            return None
    return found


def _somewhere(outcome: Either) -> dict[str, Any]:
    """The estimated parameters, row by row, at a point with nothing special about it."""
    u = np.cos(1 + np.arange(len(outcome.names)) ** 2) / (1 + len(outcome.names)) ** 0.5
    if isinstance(outcome, SampleOutcome):
        return dict(zip(outcome.names, outcome.chart.natural(u)[0]))
    data = outcome.likelihood.data
    for each in outcome.model.predictors:  # no further than keeps a remote row's digits
        u[each.span] /= max(1.0, abs(each.frame.times(u[each.span], data.covariates, data.sample.rows)).max())
    return outcome.model.parameters_at(u, data.covariates, data.sample.rows)


def _spans(frame: Frame, data: Data, values: Any) -> bool:
    """Whether some combination of the columns has these values."""
    rows, size = data.sample.rows, len(frame.gram)
    values = np.broadcast_to(values, rows)
    shifted = values - values.mean() * frame.spans_constant
    products, totals = np.zeros((size, size)), np.zeros(size)
    for part in slices(rows, len(frame.outer)):
        matrix = frame.matrix(data.covariates, part)
        matrix.add_products(products, np.ones(len(values[part])), matrix)
        totals += matrix.totals(shifted[part])
    nearest = np.linalg.lstsq(frame.pull(frame.pull(products).T), frame.pull(totals), rcond=1e-14)[0]
    left = shifted - frame.times(nearest, data.covariates, rows)
    return bool(abs(left).max() <= 1e-6 * abs(shifted).max() + 1e-12 * abs(values).max())
