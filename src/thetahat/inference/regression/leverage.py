"""A small-sample correction of sandwich errors (Bell and McCaffrey 2002, "Bias reduction in standard errors for linear
regression with multi-stage samples"; for other likelihoods, Kauermann and Carroll 2001).

The fit draws each cluster's score toward 0, the more so the larger its share M of the information. So the score is
multiplied by (I - M)^(-1/2), which makes the variance unbiased under the model. That variance hangs on a few clusters,
so it gets Satterthwaite's degrees of freedom. Plain rows are clusters of one.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from thetahat.data.sample import Sample
from thetahat.estimation.result import Estimation
from thetahat.inference.regression.sandwich import cluster_scores
from thetahat.likelihood.dense import DenseRows
from thetahat.likelihood.rowwise import row_jets
from thetahat.numerics.jets import pairs

_CELLS = 2_000_000
_WHOLE = 1 - 1e-9  # a share that leaves a cluster no residual, as with a coefficient of its own


class _Shares(NamedTuple):
    """Of some clusters of one size, as the eigenvalues and eigenvectors of each one's M."""

    clusters: np.ndarray
    values: np.ndarray  # (clusters, rank)
    axes: np.ndarray  # (clusters, rank, k)

    @classmethod
    def of(cls, clusters: np.ndarray, roots: np.ndarray) -> "_Shares":
        _, singular, axes = np.linalg.svd(roots, full_matrices=False)
        return cls(clusters, singular**2, axes)

    @property
    def factors(self) -> np.ndarray:
        return np.where(self.values < _WHOLE, (1 - self.values) ** -0.5, 0.0)


class Leverage:
    """Of a fit with sandwich errors whose rows are in memory. `cov` is the corrected covariance of the coordinates."""

    def __init__(self, estimation: Estimation) -> None:
        sample, sandwich = estimation.sample, estimation.sandwich
        assert sandwich is not None
        clusters = np.arange(sample.rows) if sandwich.clusters is None else sandwich.clusters
        scores = cluster_scores(estimation, clusters).T
        self._copies = np.ones(len(scores))
        if sandwich.clusters is None and sample.weights is not None:  # a row of weight 3 is three clusters
            self._copies, scores = sample.weights, np.nan_to_num(scores / sample.weights[:, None])
            sample = replace(sample, weights=None)
        roots = list(_cluster_roots(estimation, sample, clusters))
        information = sum(
            np.tensordot(each * self._copies[own, None, None], each, ((0, 1), (0, 1))) for own, each in roots
        )
        sizes, axes = np.linalg.eigh(information)
        sizes = np.sqrt(np.maximum(sizes, 1e-15 * sizes.max()))
        whiten = axes / sizes  # to coordinates in which the information is the identity
        self._shares, scores = [_Shares.of(own, each @ whiten) for own, each in roots], scores @ whiten
        for each in self._shares:
            along = np.einsum("grk,gk->gr", each.axes, scores[each.clusters])
            scores[each.clusters] += np.einsum("grk,gr->gk", each.axes, (each.factors - 1) * along)
        self._bread = (axes * sizes).T @ estimation.model_cov
        self.cov = self._bread.T @ ((scores.T * self._copies) @ scores) @ self._bread

    def df(self, slopes: np.ndarray) -> np.ndarray:
        """Of the variance of each quantity with these slopes in the coordinates."""
        contrasts, step = self._bread @ slopes, max(1, _CELLS // (len(self._copies) * len(slopes)))
        parts = (contrasts[:, i : i + step] for i in range(0, slopes.shape[1], step))
        return np.concatenate([_satterthwaite(self._shares, self._copies, part) for part in parts])


def _cluster_roots(
    estimation: Estimation, sample: Sample, clusters: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some clusters of one size at a time, with a square root of each one's information, as (clusters, rank, k)."""
    order, sizes, k = np.argsort(clusters, kind="stable"), np.bincount(clusters), estimation.size
    starts = sizes.cumsum() - sizes
    for size in np.unique(sizes[sizes > 0]):
        alike, step = np.flatnonzero(sizes == size), max(1, _CELLS // (size * k))
        for own in np.split(alike, range(step, len(alike), step)):
            rows = sample.take(order[starts[own, None] + np.arange(size)].ravel())
            roots = _row_roots(estimation, rows).reshape(len(own), -1, k)
            yield own, np.asarray(np.linalg.qr(roots, "r")) if roots.shape[1] > k else roots


def _row_roots(estimation: Estimation, sample: Sample) -> np.ndarray:
    """As (rows, variables, k). Each variable of a row is taken apart, so its information is never negative."""
    rows, spans = DenseRows(estimation.parameters, sample), estimation.parameters.spans
    second = rows.by_row(row_jets(estimation.model), estimation.solution.u[:, None])[1 + len(spans) :]
    second *= 1.0 if sample.weights is None else sample.weights
    roots = np.zeros((sample.rows, len(spans), estimation.size))
    for (i, j), curvature in zip(pairs(len(spans)), second):
        if i == j:
            design = rows.designs[i]
            roots[:, i, spans[i]] = np.sqrt(np.fmax(-curvature, 0.0))[:, None] * (1.0 if design is None else design.T)
    return roots * ~estimation.constrained


def _satterthwaite(shares: list[_Shares], copies: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """Under the model, the clusters' terms have the covariance diag(own) - P P', where P has their `pulls` as rows."""
    k, count = contrasts.shape
    own, pulls = np.zeros((len(copies), count)), np.zeros((len(copies), k, count))
    for each in shares:
        along = (each.axes @ contrasts) * each.factors[..., None]
        own[each.clusters] = (each.values[..., None] * along**2).sum(1)
        pulls[each.clusters] = each.axes.swapaxes(1, 2) @ (each.values[..., None] * along)
    lengths, weighted = (pulls**2).sum(1), (pulls * np.sqrt(copies)[:, None, None]).T
    gram = weighted @ weighted.swapaxes(1, 2) if k < len(copies) else weighted.swapaxes(1, 2) @ weighted
    return (copies @ (own - lengths)) ** 2 / (copies @ (own * (own - 2 * lengths)) + (gram**2).sum((1, 2)))
