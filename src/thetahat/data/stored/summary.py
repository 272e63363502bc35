"""What is kept in memory of rows that are not: totals, extremes and a pilot sample. Those of separate rows combine."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from thetahat.data.sample import BLANK, EXACT, INTERVAL, Sample, joined
from thetahat.data.subsample import subsample
from thetahat.data.ties import merge_ties
from thetahat.families.family import SIZES
from thetahat.numerics.batch import Mask, Numbers

PILOT_ROWS = 32_768


@dataclass(slots=True)
class RowSummary:
    rows: int
    counts: np.ndarray  # the total weight of each kind of row
    totals: dict[str, Numbers]  # of x, the trials, the sizes, and the finite ends of intervals and windows
    weighted: bool
    whole_weights: Mask
    extremes: Sample  # for each kind of row, the rows with the least and the greatest value of each column
    pilot: Sample  # weighted up to stand for all the rows
    complete: bool  # the pilot is all the rows

    @classmethod
    def of(cls, sample: Sample, size: int) -> tuple["RowSummary", Sample]:
        """With a pilot of about this size. Also the sample again, with equal rows merged if many are."""
        rows, weighted, whole = sample.rows, sample.weighted, sample.whole_weights
        sample = merge_ties(sample) if rows > size else sample
        counts = np.eye(BLANK + 1)[EXACT] * sample.nobs
        if sample.kind is not None:
            counts = np.array([sample.count_of(kind) for kind in range(BLANK + 1)], float)
        totals = {name: sample.total(name) for name in ("x", "trials", *SIZES)}
        upper = None if sample.upper is None else np.where(sample.kind == INTERVAL, sample.upper, np.inf)
        for name, ends in (("upper", upper), ("below", sample.below), ("above", sample.above)):
            totals[name] = np.zeros(()) if ends is None else sample.count(np.where(np.isfinite(ends), ends, 0.0))
        pilot = subsample(sample, size, with_extremes=False)
        return cls(rows, counts, totals, weighted, whole, _extremes(sample), pilot, pilot is sample), sample

    def matches(self, other: "RowSummary") -> bool:
        """Whether the rows may be the same: their totals and their extremes are."""
        ours, theirs = (
            [*each.counts, *each.totals.values(), each.extremes.x.min(), each.extremes.x.max()]
            for each in (self, other)
        )
        return bool(np.allclose(ours, theirs, rtol=1e-11, atol=0))

    @classmethod
    def combined(cls, summaries: Sequence["RowSummary"], size: int) -> "RowSummary":
        rows = joined([each.pilot for each in summaries])
        rows = merge_ties(rows) if rows.rows > size else rows
        pilot = subsample(rows, size, with_extremes=False)
        return cls(
            sum(each.rows for each in summaries),
            np.sum([each.counts for each in summaries], 0),
            {name: np.sum([each.totals[name] for each in summaries], 0) for name in summaries[0].totals},
            any(each.weighted for each in summaries),
            np.all([each.whole_weights for each in summaries], 0),
            _extremes(joined([each.extremes for each in summaries])),
            pilot,
            pilot is rows and all(each.complete for each in summaries),
        )


def _rows_by_kind(sample: Sample) -> list[np.ndarray | None]:
    if sample.kind is None:
        return [None]
    return [rows for kind in range(int(sample.kind.max()) + 1) if len(rows := np.flatnonzero(sample.kind == kind))]


def _extremes(sample: Sample) -> Sample:
    columns = [values for name, values in sample.arrays().items() if name not in ("weights", "kind")]
    found = set()
    for rows in _rows_by_kind(sample):
        for values in columns:
            own = values if rows is None else values.take(rows)
            found |= {i if rows is None else rows[i] for i in (own.argmin(), own.argmax())}
    index = np.array(sorted(found))
    return sample.take(index)
