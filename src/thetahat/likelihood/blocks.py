"""Sorting a sample into blocks, each of one kind of row, so that each kernel runs with no branch."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from thetahat.data.sample import BLANK, EXACT, INTERVAL, Sample, classify
from thetahat.likelihood.extent import NARROW_SHARE, innermost, relative_width
from thetahat.likelihood.model import Model
from thetahat.likelihood.terms import NARROW

_PROBE = 512
_MAX_TALLY = 1 << 22


class Block(NamedTuple):
    kind: int
    sign: int  # -1 for truncation windows, whose probability divides
    columns: list[np.ndarray]  # x, then upper for intervals, then the model's columns
    weights: np.ndarray | None
    empty: np.ndarray | None = None  # the lanes that have no row of this kind


def blocks_of(model: Model, sample: Sample, careful: bool) -> Iterator[Block]:
    blocks = by_kind(model, sample, [sample.known[name] for name in model.columns])
    return (_merge_ties(model, block, careful) for block in blocks)


def by_kind(model: Model, sample: Sample, extra: list[np.ndarray]) -> Iterator[Block]:
    """The rows as they are, each with its values in the `extra` columns; then their truncation windows."""
    parts = [(1, sample.kind, sample.x, sample.upper)]
    if sample.below is not None or sample.above is not None:
        below, above = np.broadcast_arrays(
            -np.inf if sample.below is None else sample.below, np.inf if sample.above is None else sample.above
        )
        kind, x = classify(below, above)
        if sample.kind is not None:
            kind[sample.kind == BLANK] = BLANK
        # Lanes with no window are padded from these rows, so they need a finite value.
        parts.append((-1, kind, x if x.ndim == 1 else np.where(kind == BLANK, sample.x, x), above))
    for sign, kinds, x, upper in parts:
        if kinds is None:
            yield Block(EXACT, sign, [x, *extra], sample.weights)
            continue
        if upper is not None and (bounded := kinds == INTERVAL).any():
            kinds = kinds + (NARROW - INTERVAL) * (bounded & _narrow(model, sample, x, upper)).view(np.int8)
        for code in range(int(kinds.min()), int(kinds.max()) + 1):
            rows = kinds == code
            if code != BLANK and rows.any():
                columns = [x, *([upper] if code in (INTERVAL, NARROW) and upper is not None else []), *extra]
                yield _select(Block(code, sign, columns, sample.weights), rows)


def _select(block: Block, rows: np.ndarray) -> Block:
    if rows.all():
        return block
    if rows.ndim == 1:
        index = np.flatnonzero(rows)
        weights = None if block.weights is None else block.weights.take(index)
        return block._replace(columns=[column.take(index) for column in block.columns], weights=weights)
    # Each lane's own rows first, padded with copies of its first one at a weight of 0.
    counts = rows.sum(-1, keepdims=True)
    order = np.argsort(~rows, axis=-1, kind="stable")[:, : counts.max()]
    real = np.arange(order.shape[1]) < counts
    flat = np.where(real, order, order[:, :1]) + np.arange(0, rows.size, rows.shape[1])[:, None]
    weights = real * (1.0 if block.weights is None else block.weights.take(flat))
    empty = counts[:, 0] == 0
    columns = [column.take(flat) for column in block.columns]
    return block._replace(columns=columns, weights=weights, empty=empty if empty.any() else None)


def _narrow(model: Model, sample: Sample, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    support = model.family.values
    narrow = relative_width(support, sample, lower, upper) < NARROW_SHARE
    if model.bounds:  # an end of the support may fall inside the outermost ones
        narrow &= (lower >= innermost(support, sample, 0)[..., None]) & (
            upper <= innermost(support, sample, 1)[..., None]
        )
    return narrow


def _merge_ties(model: Model, block: Block, careful: bool) -> Block:
    """Equal rows as one row with a weight, where there are enough of them to pay for finding them."""
    x = block.columns[0]
    if x.ndim > 1 or (block.kind == EXACT and len(x) <= _PROBE):
        return block
    if block.kind != EXACT and all(column[0] == column[-1] and (column == column[0]).all() for column in block.columns):
        total = len(x) if block.weights is None else block.weights.sum()
        return block._replace(columns=[column[:1].copy() for column in block.columns], weights=np.full(1, total, float))
    whole = model.family.discrete and set(model.columns) <= {"trials"}
    if len(x) <= _PROBE or (block.kind == EXACT and not careful and model.sufficient and not whole):
        return block
    if whole:
        lows = [column.min() for column in block.columns]
        spans = [int(column.max() - low) + 1 for column, low in zip(block.columns, lows)]
        if np.prod(spans, dtype=float) <= min(_MAX_TALLY, 4 * len(x)):
            return _tally(block, lows, spans)
    probe = [column[:: len(x) // _PROBE] for column in block.columns]
    if len(set(zip(*(column.tolist() for column in probe)))) > len(probe[0]) // 2:
        return block
    if len(block.columns) == 1 and block.weights is None:
        values, counts = np.unique(x, return_counts=True)
        return block._replace(columns=[values], weights=counts.astype(float))
    levels = [np.unique(column) for column in block.columns]
    spans = [len(level) for level in levels]
    if np.prod(spans, dtype=float) > _MAX_TALLY:
        return block
    codes = block._replace(columns=[level.searchsorted(column) for level, column in zip(levels, block.columns)])
    merged = _tally(codes, [0] * len(spans), spans)
    return merged._replace(columns=[level[code.astype(int)] for level, code in zip(levels, merged.columns)])


def _tally(block: Block, lows: list[float], spans: list[int]) -> Block:
    """Merge rows of whole numbers by counting them."""
    size = int(np.prod(spans))
    step = max(size, 1 << 15)
    totals = np.zeros(size)
    for start in range(0, len(block.columns[0]), step):
        part = slice(start, start + step)
        cell = block.columns[0][part] - lows[0]
        for column, low, span in zip(block.columns[1:], lows[1:], spans[1:]):
            cell = cell * span + (column[part] - low)
        totals += np.bincount(cell.astype(np.intp), None if block.weights is None else block.weights[part], size)
    cells = np.flatnonzero(totals)
    columns = [codes + float(low) for codes, low in zip(np.unravel_index(cells, spans), lows)]
    return block._replace(columns=columns, weights=totals[cells])
