"""Errors that stay right when the variance is misspecified (Huber 1967; White 1982), or when rows within a cluster are
dependent (Liang and Zeger 1986)."""

from dataclasses import replace
from functools import partial

import numpy as np

from thetahat.data.sample import Sample
from thetahat.estimation.result import Estimation, Sandwich
from thetahat.likelihood.parameter_map import ParameterMap
from thetahat.likelihood.rowwise import RowwiseLikelihood


def with_sandwich(estimation: Estimation, clusters: np.ndarray | None = None) -> Estimation:
    """`clusters` numbers each row's cluster from 0. G of them carry the factor G / (G - 1); plain rows carry none."""
    if not estimation.solution.has_estimate:
        return replace(estimation, limits=[limit and with_sandwich(limit, clusters) for limit in estimation.limits])
    if clusters is None:
        work = partial(_score_products, estimation.parameters, estimation.solution.u)
        return replace(estimation, sandwich=Sandwich(np.sum(list(estimation.observations.map_chunks(work)), 0), None))
    totals = cluster_scores(estimation, clusters)
    count = totals.shape[1]
    return replace(estimation, sandwich=Sandwich(totals @ totals.T * count / (count - 1), clusters))


def _score_products(parameters: ParameterMap, u: np.ndarray, chunk: Sample) -> np.ndarray:
    return RowwiseLikelihood(parameters, chunk).score_products(u)


def cluster_scores(estimation: Estimation, clusters: np.ndarray) -> np.ndarray:
    """Of shape (coordinates, clusters)."""
    totals, done = np.zeros((estimation.size, clusters.max() + 1)), 0
    for values, scores, weights in estimation.likelihood.by_row(estimation.solution.u):
        for total, part in zip(totals, scores if weights is None else scores * weights):
            np.add.at(total, clusters[done : done + len(values)], part)
        done += len(values)
    return totals
