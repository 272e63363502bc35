"""The kinds of row in a sample, each of which brings its own factor to the likelihood."""

from typing import NamedTuple

import numpy as np
from sympy import Expr

from thetahat.data.sample import BLANK, EXACT, INTERVAL, LEFT, RIGHT, Sample, classify
from thetahat.derivation.notation import RowSet

SET_NAMES = {
    1: {EXACT: "exact", RIGHT: "right", LEFT: "left", INTERVAL: "interval"},
    -1: {RIGHT: "below", LEFT: "above", INTERVAL: "window"},
}


class Part(NamedTuple):
    """The rows of one kind, each of which multiplies the likelihood by a chance, or divides it by its window's."""

    kind: int
    power: int  # 1, or -1 for a truncation window
    rows: RowSet
    ends: tuple[Expr, ...]
    log: Expr


def informative_rows(sample: Sample) -> np.ndarray | None:
    return None if sample.kind is None or not (sample.kind == BLANK).any() else sample.kind != BLANK


def masks_of(sample: Sample) -> dict[tuple[int, int], np.ndarray | None]:
    """The rows of each kind, and of each kind of window, that occurs; None where that is all that say anything."""
    informative = informative_rows(sample)
    count = sample.rows if informative is None else informative.sum()
    kinds = {1: np.zeros(sample.rows, np.int8) if sample.kind is None else sample.kind}
    if sample.truncated:
        ends = (-np.inf if sample.below is None else sample.below, np.inf if sample.above is None else sample.above)
        windows = classify(*np.broadcast_arrays(*ends))[0]
        kinds[-1] = windows if informative is None else np.where(informative, windows, BLANK)
    masks = {(kind, power): codes == kind for power, codes in kinds.items() for kind in SET_NAMES[power]}
    return {key: None if mask.sum() == count else mask for key, mask in masks.items() if mask.any()}
