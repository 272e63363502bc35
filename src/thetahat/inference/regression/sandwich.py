"""Errors that stay right when the variance is misspecified, or when rows within a cluster are dependent."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from thetahat.estimation.regression.outcome import RegressionOutcome
from thetahat.estimation.verdict import Finding
from thetahat.likelihood.regression.likelihood import Chunk, finished, weighted


def with_sandwich(outcome: RegressionOutcome, clusters: np.ndarray | None = None) -> RegressionOutcome:
    """`clusters` numbers each row's cluster from 0. G of them carry the factor G / (G - 1); plain rows carry none."""
    if outcome.solution.finding > Finding.EDGE:
        return replace(outcome, limits=[limit and with_sandwich(limit, clusters) for limit in outcome.limits])
    if clusters is None:
        u = outcome.solution.u
        return replace(outcome, meat=-finished(outcome.model, outcome.likelihood.sums(u, squares=True), u).hessian)
    totals = cluster_scores(outcome, clusters)
    count = totals.shape[1]
    return replace(outcome, clusters=clusters, meat=totals @ totals.T * count / (count - 1))


def cluster_scores(outcome: RegressionOutcome, clusters: np.ndarray) -> np.ndarray:
    """Of shape (coordinates, clusters)."""
    totals = np.zeros((len(outcome.names), clusters.max() + 1))
    for chunk, scores in row_scores(outcome):
        for total, part in zip(totals, weighted(chunk, scores)):
            np.add.at(total, clusters[chunk.rows], part)
    return totals


def row_scores(outcome: RegressionOutcome) -> Iterator[tuple[Chunk, np.ndarray]]:
    """Each chunk's, as (coordinates, rows), not yet weighted."""
    model = outcome.model
    for chunk, matrices, jet in outcome.likelihood.by_row(outcome.solution.u):
        scores = np.empty((len(model.links), len(jet[0])))
        for i, coordinate in model.scalars.items():
            scores[coordinate] = jet[1 + i]
        for each in model.predictors:
            columns = each.frame.pull(matrices[each.position].written_out())
            scores[each.span] = columns * (each.width * jet[1 + each.position])
        yield chunk, scores
