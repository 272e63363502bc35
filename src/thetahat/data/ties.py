"""Equal rows as one row with a weight."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thetahat.data.sample import Sample

PROBE = 512  # rows that are looked at to see whether merging would pay
_MAX_CELLS = 1 << 22  # of a table of counts
_SLICE = 1 << 15  # rows that stay in the cache

Merged = tuple[list[np.ndarray], np.ndarray]  # the distinct rows' columns, and their weights


def merge_ties(sample: Sample) -> Sample:
    """Of one sample or a batch, if that would at least halve the rows."""
    columns = [values for name, values in sample.arrays().items() if name != "weights"]
    merged = merged_rows(columns, sample.weights) if all(c.ndim == sample.x.ndim for c in columns) else None
    if merged is None:
        return sample
    distinct = iter(merged[0])
    return replace(replace(sample, weights=None).map(lambda _: next(distinct)), weights=merged[1])


def merged_rows(columns: Sequence[np.ndarray], weights: np.ndarray | None, whole: bool = False) -> Merged | None:
    """None if few rows are tied. Columns that are known to be `whole` numbers are counted whenever that is quick."""
    first = columns[0]
    if first.ndim > 1:
        return _by_sorting(columns, weights) if 2 * len(np.unique(first[0])) <= first.shape[1] else None
    limit = min(_MAX_CELLS, 4 * len(first))
    ranges = [_range(column, limit) for column in columns] if whole else []
    if whole and math.prod(map(len, ranges)) in range(1, limit + 1):
        return _by_counting(columns, weights, ranges)
    probe = [column[:: 1 + len(first) // PROBE].tolist() for column in columns]
    if len(set(zip(*probe))) > len(probe[0]) // 2:
        return None
    if len(columns) == 1 and weights is None and 2 * probe[0].count(least := min(probe[0])) > len(probe[0]):
        others = first[first != least]  # most are zeros, or no peaks, and the rest need no sorting unless they are tied
        rest = merged_rows([others], None) if len(others) > PROBE else None
        (values,), counts = rest or ([others], np.ones(len(others)))
        return [np.append(least, values)], np.append(len(first) - len(others), counts)
    levels = [_range(column, limit) if (np.floor(column) == column).all() else range(0) for column in columns]
    if len(columns) == 1 and weights is None and not levels[0]:
        values, counts = np.unique(first, return_counts=True)
        return [values], counts.astype(float)
    values_of = [whole_numbers or np.unique(column) for whole_numbers, column in zip(levels, columns)]
    if math.prod(map(len, values_of)) <= _MAX_CELLS:
        return _by_counting(columns, weights, values_of)
    batch, totals = _by_sorting([column[None] for column in columns], None if weights is None else weights[None])
    return [column[0] for column in batch], totals[0]


def _range(column: np.ndarray, limit: int) -> range:
    """From the least whole number to the greatest; empty if they are further apart than the limit."""
    low, high = float(column.min()), float(column.max())
    return range(int(low), int(high) + 1) if high - low < limit and abs(low) < 2**53 else range(0)


def _by_counting(
    columns: Sequence[np.ndarray], weights: np.ndarray | None, levels: Sequence[range | np.ndarray]
) -> Merged:
    """In a table with a cell for each combination of the columns' possible values."""
    shape = [len(each) for each in levels]
    totals = np.zeros(math.prod(shape))
    step = max(len(totals), _SLICE)
    for start in range(0, len(columns[0]), step):
        rows = slice(start, start + step)
        cells, *others = (
            np.subtract(column[rows], each.start, dtype=float)
            if isinstance(each, range)
            else each.searchsorted(column[rows])
            for column, each in zip(columns, levels)
        )
        for codes, size in zip(others, shape[1:]):
            cells = cells * size + codes
        totals += np.bincount(cells.astype(np.intp), None if weights is None else weights[rows], len(totals))
    filled = np.flatnonzero(totals)
    distinct = [
        (codes + each.start if isinstance(each, range) else each[codes]).astype(column.dtype)
        for column, each, codes in zip(columns, levels, np.unravel_index(filled, shape))
    ]
    return distinct, totals[filled]


def _by_sorting(columns: Sequence[np.ndarray], weights: np.ndarray | None) -> Merged:
    """Of a batch. A sample with fewer distinct rows than the others is padded with its first, at a weight of 0."""
    count, rows = columns[0].shape
    order = np.lexsort(columns)
    differs = np.zeros((count, rows), bool)
    for column in (np.take_along_axis(column, order, -1) for column in columns):
        differs[:, 1:] |= column[:, 1:] != column[:, :-1]
    group = differs.cumsum(-1)
    size = group.max() + 1
    kept = np.repeat(order[:, :1], size, -1)
    np.put_along_axis(kept, group, order, -1)
    ordered = None if weights is None else np.take_along_axis(weights, order, -1).ravel()
    totals = np.bincount((group + size * np.arange(count)[:, None]).ravel(), ordered, count * size)
    return [np.take_along_axis(column, kept, -1) for column in columns], totals.reshape(count, size).astype(float)
