"""Errors that stay right when the variance is misspecified, or when rows within a cluster are dependent."""

from dataclasses import replace

import numpy as np

from thetahat.estimation.regression.outcome import RegressionOutcome
from thetahat.likelihood.regression.likelihood import weighted


def with_sandwich(outcome: RegressionOutcome, clusters: np.ndarray | None = None) -> RegressionOutcome:
    """`clusters` numbers each row's cluster from 0. G of them carry the factor G / (G - 1); plain rows carry none."""
    model, k = outcome.model, len(outcome.names)
    count = 0 if clusters is None else int(clusters.max()) + 1
    meat, totals = np.zeros((k, k)), np.zeros((count, k))
    for chunk, matrices, jet in outcome.likelihood.by_row(outcome.solution.u):
        scores = np.empty((k, len(jet[0])))
        for i, coordinate in model.scalars.items():
            scores[coordinate] = jet[1 + i]
        for each in model.predictors:
            columns = each.frame.pull(matrices[each.position].written_out())
            scores[each.span] = columns * (each.width * jet[1 + each.position])
        if clusters is None:
            meat += weighted(chunk, scores) @ scores.T
        else:
            np.add.at(totals, clusters[chunk.rows], weighted(chunk, scores).T)
    return replace(
        outcome, clusters=clusters, meat=meat if clusters is None else totals.T @ totals * count / (count - 1)
    )
