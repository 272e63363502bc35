"""What is kept in memory of rows that are not: totals, extremes and a pilot. Those of separate rows combine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from thetahat.data.sample import BLANK, EXACT, INTERVAL, Sample, spaced_rows
from thetahat.data.ties import merge_ties

PILOT_ROWS = 32_768
_RARE = 16  # each kind of row gets at least 1 in this many of a pilot's rows


@dataclass(slots=True)
class Digest:
    rows: int
    counts: np.ndarray  # the total weight of each kind of row
    totals: dict[str, float]  # of x, the trials, the exposure, and the finite ends of intervals and windows
    weighted: bool
    whole_weights: bool
    extremes: Sample  # for each kind of row, the rows with the least and the greatest value of each column
    pilot: Sample  # weighted up to stand for all the rows
    complete: bool  # the pilot is all the rows

    @classmethod
    def of(cls, sample: Sample, size: int) -> tuple["Digest", Sample]:
        """With a pilot of about this size. Also the sample again, with equal rows merged if many are."""
        rows, weighted, whole = sample.rows, sample.weights is not None, bool(sample.whole_weights)
        sample = merge_ties(sample) if rows > size else sample
        counts = np.eye(BLANK + 1)[EXACT] * sample.nobs
        if sample.kind is not None:
            counts = np.array([sample.count_of(kind) for kind in range(BLANK + 1)], float)
        totals = {name: float(sample.total(name)) for name in ("x", "trials", "exposure")}
        upper = None if sample.upper is None else np.where(sample.kind == INTERVAL, sample.upper, np.inf)
        for name, ends in (("upper", upper), ("below", sample.below), ("above", sample.above)):
            totals[name] = 0.0 if ends is None else float(sample.count(np.where(np.isfinite(ends), ends, 0.0)))
        pilot = resampled(sample, size)
        return cls(rows, counts, totals, weighted, whole, _extremes(sample), pilot, pilot is sample), sample

    def matches(self, other: "Digest") -> bool:
        """Whether the rows may be the same: their totals and their extremes are."""
        ours, theirs = (
            [*each.counts, *each.totals.values(), each.extremes.x.min(), each.extremes.x.max()]
            for each in (self, other)
        )
        return bool(np.allclose(ours, theirs, rtol=1e-11, atol=0))

    @classmethod
    def combined(cls, digests: Sequence["Digest"], size: int) -> "Digest":
        rows = joined([each.pilot for each in digests])
        rows = merge_ties(rows) if rows.rows > size else rows
        pilot = resampled(rows, size)
        return cls(
            sum(each.rows for each in digests),
            np.sum([each.counts for each in digests], 0),
            {name: sum(each.totals[name] for each in digests) for name in digests[0].totals},
            any(each.weighted for each in digests),
            all(each.whole_weights for each in digests),
            _extremes(joined([each.extremes for each in digests])),
            pilot,
            pilot is rows and all(each.complete for each in digests),
        )


def joined(samples: Sequence[Sample]) -> Sample:
    """The rows of each in turn. One may lack an array that another has."""

    def join(name: str, absent: float | np.generic) -> np.ndarray | None:
        arrays = [getattr(sample, name) for sample in samples]
        if all(array is None for array in arrays):
            return None
        return np.concatenate([np.full(s.rows, absent) if a is None else a for s, a in zip(samples, arrays)])

    known = {
        name: np.concatenate([sample.known[name] for sample in samples]) if np.ndim(value) else value
        for name, value in samples[0].known.items()
    }
    return Sample(
        np.concatenate([sample.x for sample in samples]),
        join("kind", np.int8(EXACT)),
        join("upper", np.inf),
        join("weights", 1.0),
        join("below", -np.inf),
        join("above", np.inf),
        known,
    )


def resampled(sample: Sample, size: int) -> Sample:
    """About `size` rows that stand for the sample: one from each equal slice of the total weight of each kind, so the
    order of the rows does not matter."""
    if sample.rows <= size:
        return sample
    jitter = np.random.default_rng(sample.rows).random(size)  # against a period in the rows
    picked, weights = [], []
    for rows in _rows_by_kind(sample):
        own = None if sample.weights is None else sample.weights if rows is None else sample.weights[rows]
        count = sample.rows if rows is None else len(rows)
        total = count if own is None else own.sum()
        draws = min(int(size * max(total / sample.nobs, 1 / _RARE)), size) or 1
        index, times = np.unique(spaced_rows(count, own, jitter[:draws]), return_counts=True)
        picked.append(index if rows is None else rows[index])
        weights.append(times * (total / draws))
    index = np.concatenate(picked)
    return replace(sample.take(index), weights=np.concatenate(weights))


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
