"""The case bootstrap of a regression: rows are resampled with their covariates, or whole clusters are."""

from dataclasses import replace

import numpy as np

from thetahat.data.stored.sample import require_in_memory
from thetahat.estimation.outcome import Outcome
from thetahat.estimation.regression.estimate import estimate_regression
from thetahat.estimation.regression.outcome import RegressionOutcome
from thetahat.inference.bootstrap import Refitter, refitter
from thetahat.inference.regression.sandwich import cluster_scores, row_scores
from thetahat.inference.resampling import Urn

_ONE_AT_A_TIME = 2**40  # a replicate of so many rows fills a batch
_MAX_SCORES = 50_000_000  # beyond this the rows are so many that their skewness no longer moves an interval


@refitter.register
def _(outcome: RegressionOutcome, lane: int) -> Refitter:
    data, clusters = outcome.likelihood.data, outcome.clusters
    require_in_memory(data.sample, "The bootstrap")
    designs = {each.name: each.frame.design for each in outcome.model.predictors}
    weights = np.ones(data.sample.rows) if data.sample.weights is None else data.sample.weights
    urn = Urn(len(weights), data.sample.weights) if clusters is None else Urn(clusters.max() + 1, None)

    def refit(_: int, rng: np.random.Generator) -> Outcome:
        positions, drawn = urn.draw(1, rng)
        counts = np.bincount(positions[0], None if drawn is None else drawn[0], urn.rows) * 1.0
        counts = counts if clusters is None else counts[clusters] * weights
        again = data._replace(sample=replace(data.sample, weights=counts)).rows(np.flatnonzero(counts))
        return estimate_regression(outcome.model.family, again, designs, firth=outcome.penalized)

    def scores() -> tuple[np.ndarray, np.ndarray]:
        if clusters is not None:
            return cluster_scores(outcome, clusters), np.ones(urn.rows)
        return np.hstack([part for _, part in row_scores(outcome)]), weights

    return Refitter(_ONE_AT_A_TIME, refit, scores if urn.rows * len(outcome.names) < _MAX_SCORES else None)
