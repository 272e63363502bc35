"""A few rows, weighted up to stand for many.

It is systematic sampling with probability proportional to weight (Madow 1949), post-stratified by the kind of row, so
that a few failures among many survivors are not lost, nor a few amounts among many zeros.
"""

from dataclasses import replace

import numpy as np

from thetahat.data.sample import Sample

_RARE = 16  # each kind of row gets at least 1 in this many of the rows that are drawn
_GOLDEN = (5**0.5 - 1) / 2  # its multiples have no period for one in the rows to fall in with


def subsample(sample: Sample, size: int, with_extremes: bool = True) -> Sample:
    """About `size` rows of a single sample. The least and the greatest decide what is possible if the support moves."""
    if sample.rows <= size:
        return sample
    drawn, least = systematic(sample.rows, sample.weights, size), size // _RARE + 1
    strata = [_stratum(drawn, float(sample.nobs), sample.weighted)]
    kinds, values = sample.kind, sample.x[drawn]
    if kinds is None and np.count_nonzero(values != values.min()) < least:
        kinds = (sample.x != values.min()).view(np.int8)
    if kinds is not None:
        strata = []
        for kind in range(int(kinds.max()) + 1):
            among = kinds == kind
            total = np.count_nonzero(among) if sample.weights is None else sample.weights @ among
            if len(own := drawn[among[drawn]]) >= least:
                strata.append(_stratum(own, float(total), sample.weighted))
            elif total:
                strata.append(_rare_stratum(sample, np.flatnonzero(among), least))
    if with_extremes:
        extremes = np.array([sample.x.argmin(), sample.x.argmax()])
        strata.append((extremes, np.ones(2) if sample.weights is None else np.minimum(sample.weights[extremes], 1.0)))
    positions, weights = map(np.concatenate, zip(*strata))
    return replace(sample.take(positions), weights=weights)


def condensed(x: np.ndarray, size: int) -> Sample:
    """About `size` weighted values whose sums are those of `x` to some six digits, where a subsample's are to two.

    Each block of neighbours becomes two values with its mean and variance. The outermost values stay as they are.
    """
    x, length = np.sort(x), 3 * len(x) // size + 1
    outer = size // 6
    last = outer + (len(x) - 2 * outer) // length * length
    blocks = x[outer:last].reshape(-1, length)
    ends, means = blocks[:, [0, -1]], blocks.mean(1, keepdims=True)
    blocks -= means
    pairs = means + np.outer(np.sqrt(np.vecdot(blocks, blocks) / length), [-1, 1])
    values = np.r_[x[:outer], pairs.clip(ends[:, :1], ends[:, 1:]).ravel(), x[last:]]
    return Sample(values, weights=np.r_[np.ones(outer), np.full(pairs.size, length / 2), np.ones(len(x) - last)])


def systematic(rows: int, weights: np.ndarray | None, size: int, offsets: np.ndarray | None = None) -> np.ndarray:
    """A row from each of `size` equal slices of the total weight, at these shares of the way through it."""
    slices = np.arange(size)
    shares = (slices + (np.modf(slices * _GOLDEN)[0] if offsets is None else offsets)) / size
    if weights is None:
        return np.minimum((shares * rows).astype(np.intp), rows - 1)
    cumulative = weights.cumsum()
    return np.minimum(cumulative.searchsorted(shares * cumulative[-1], "right"), rows - 1)


def _stratum(drawn: np.ndarray, total: float, may_repeat: bool) -> tuple[np.ndarray, np.ndarray]:
    """The positions, each once, and the weights that they stand for."""
    positions, times = np.unique(drawn, return_counts=True) if may_repeat else (drawn, np.ones(len(drawn)))
    return positions, times * (total / len(drawn))


def _rare_stratum(sample: Sample, rows: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    weights = np.ones(len(rows)) if sample.weights is None else sample.weights[rows]
    if len(rows) <= size:
        return rows, weights
    return _stratum(rows[systematic(len(rows), weights, size)], weights.sum(), may_repeat=True)
