"""Sorting a sample into blocks, each of one kind of row, so that each kernel runs with no branch."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from thetahat.data.sample import BLANK, EXACT, INTERVAL, Sample, classify
from thetahat.data.ties import PROBE, merged_rows
from thetahat.likelihood.bounds import NARROW_SHARE, innermost, relative_width
from thetahat.likelihood.model import Model
from thetahat.likelihood.terms import NARROW
from thetahat.numerics.binning import binned

_BINS, _ROWS_PER_BIN = 10_000, 8  # at most, and at least on average, or else a grid saves no time
_BINNED_FROM = 30_000  # rows


class Block(NamedTuple):
    kind: int
    sign: int  # -1 for truncation windows, whose probability divides
    columns: list[np.ndarray]  # x, then upper for intervals, then the model's columns
    weights: np.ndarray | None
    empty: np.ndarray | None = None  # the elements of a batch that have no row of this kind


def blocks_of(model: Model, sample: Sample, from_rows: bool) -> Iterator[Block]:
    blocks = by_kind(model, sample, model.inputs_of(sample))
    return (_merged(model, block, from_rows) for block in blocks)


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
        # Elements with no window are padded from these rows, so they need a finite value.
        parts.append((-1, kind, x if x.ndim == 1 else np.where(kind == BLANK, sample.x, x), above))
    for sign, kinds, x, upper in parts:
        if sign < 0 and "cause" in model.columns:  # a window holds the lives that end by any cause
            extra = [0 * each if i == model.columns.index("cause") else each for i, each in enumerate(extra)]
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
    # Each element's own rows first, padded with copies of its first one at a weight of 0.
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
        least, greatest = (innermost(support, sample, side)[..., None] for side in (0, 1))
        narrow &= (lower >= least) & (upper <= greatest)
    return narrow


def _merged(model: Model, block: Block, from_rows: bool) -> Block:
    """Equal rows as one row with a weight, where there are enough of them to pay for finding them."""
    x = block.columns[0]
    if x.ndim > 1:
        return block
    if block.kind != EXACT and all(column[0] == column[-1] and (column == column[0]).all() for column in block.columns):
        total = len(x) if block.weights is None else block.weights.sum()
        return block._replace(columns=[column[:1].copy() for column in block.columns], weights=np.full(1, total, float))
    if len(x) <= PROBE:
        return block
    whole = model.family.discrete and set(model.inputs) <= {"trials"}
    summed_once = block.kind == EXACT and not from_rows and model.sufficient and not whole
    merged = None if summed_once else merged_rows(block.columns, block.weights, whole)
    if merged is None and model.nondifferentiable.surely and block.weights is None and len(block.columns) == 1:
        return (
            block._replace(columns=[np.sort(x)]) if block.kind != EXACT else block
        )  # whose tails branch at the corner
    return block if merged is None else block._replace(columns=merged[0], weights=merged[1])


def on_grids(model: Model, block: Block) -> list[Block]:
    """The block as the weighted nodes of a grid and of a coarser one, if it is long and its terms may be smooth."""
    (x, *others), support = block.columns, model.family.values
    if others or x.ndim > 1 or len(x) < _BINNED_FROM or model.family.discrete or model.family.atom:
        return []
    if model.nondifferentiable.possibly or support.high < np.inf:
        return []
    if model.family.hints is None and len(model.family.expressions.corners) > 1:  # a piece may lie between two nodes
        return []
    rules = binned(x, block.weights, support.low, min(_BINS, len(x) // _ROWS_PER_BIN))
    return [block._replace(columns=[nodes], weights=weights) for nodes, weights in rules or ()]
