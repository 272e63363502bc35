"""Whether each row's residual says anything about the next one's."""

import math

import numpy as np

from thetahat.data.sample import Sample
from thetahat.families.family import Family
from thetahat.inference.checks.calibration import Check
from thetahat.inference.checks.residuals import Residuals, normal_scores
from thetahat.numerics.scipy_special import gammaln, ndtr

_FEWEST = 6
_SHUFFLED_ROWS = 1000
_SHUFFLES = 999
_HARDLY = math.log(500)  # orders, of which chance will hardly give the one that is sorted
_SORTED = "The rows are sorted, so their order says nothing. If they were collected so, they are not independent."


def independence(family: Family, sample: Sample, found: Residuals, rng: np.random.Generator) -> Check | str:
    """The check, or why it does not apply. For two outcomes it comes to a test of the number of runs."""
    if family.peaks and family.peaks.decluster:
        return "Declustering has left no two peaks side by side."
    if (found.weights != 1).any():
        return "The rows have weights, and the order of a frequency table means nothing."
    if sample.rows < _FEWEST:
        return f"It takes at least {_FEWEST} rows."
    scores = normal_scores(found)[0]
    if np.ptp(scores) < 1e-9:
        return "Every row is the same."
    notes: tuple[str, ...] = ()
    if _is_sorted_within_conditions(sample):
        return _SORTED
    if _is_sorted(sample):
        if np.count_nonzero(np.diff(scores)) > 1:
            return _SORTED
        notes = ("The rows form just two runs. If they were sorted, this check means nothing.",)

    scores = scores - scores.mean()
    observed = _standardized(scores)
    if sample.rows <= _SHUFFLED_ROWS:
        shuffled = _standardized(rng.permuted(np.tile(scores, (_SHUFFLES, 1)), axis=1))
        reached = min(int(np.count_nonzero(side * (shuffled - observed) > -1e-9)) for side in (1, -1))
        pvalue, against = min(2 * (1 + reached) / (1 + _SHUFFLES), 1.0), f"{_SHUFFLES} shuffles of the rows"
    else:
        pvalue, against = float(2 * ndtr(-abs(observed))), "the normal law"
    correlation = float(scores[1:] @ scores[:-1] / (scores @ scores))
    method = f"correlation of neighbouring residuals, against {against}"
    return Check("the rows are independent", correlation, pvalue, method, notes=notes)


def _standardized(scores: np.ndarray) -> np.ndarray:
    """The sum of neighbours' products over its error.

    The error is the larger of two estimates: one holds where the spread drifts along the rows, as it does with the
    exposure or the censoring, and the other where large residuals are too rare to have met.
    """
    rows, products = scores.shape[-1], scores[..., 1:] * scores[..., :-1]
    variance = np.vecdot(scores, scores) / rows
    error = np.maximum(np.sqrt(np.vecdot(products, products)), variance * math.sqrt(rows))
    return (products.sum(-1) + variance) / error


def _is_sorted(sample: Sample) -> bool:
    """By value, or with the rows of each kind together where chance would hardly have put them so."""
    steps = np.diff(sample.x)
    if steps.any() and ((steps >= 0).all() or (steps <= 0).all()):
        return True
    if sample.kind is None:
        return False
    counts = np.bincount(sample.kind)
    together = bool(np.count_nonzero(np.diff(sample.kind)) < np.count_nonzero(counts))
    return together and math.lgamma(sample.rows + 1) - sum(math.lgamma(count + 1) for count in counts) > _HARDLY


def _is_sorted_within_conditions(sample: Sample) -> bool:
    """In each stretch of rows with the same covariates, as the lives at each stress of a test are listed."""
    same = np.ones(sample.rows - 1, bool)
    for values in sample.covariates.values():
        same &= np.atleast_2d(values[..., 1:] == values[..., :-1]).all(0)
    steps = np.diff(sample.x)
    if same.all() or ((steps[same] > 0).any() and (steps[same] < 0).any()):
        return False
    stretches, ties = (np.bincount(np.append(0, np.cumsum(~joins))) for joins in (same, same & (steps == 0)))
    return bool(gammaln(stretches + 1).sum() - gammaln(ties + 1).sum() > _HARDLY)
