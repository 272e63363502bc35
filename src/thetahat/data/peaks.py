"""A series as a model of its peaks sees it: every value that is no peak stands at the threshold."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from thetahat.data.changes import NOTHING_SHARED, Checksum, owned
from thetahat.data.given import Given
from thetahat.data.keys import BY, encode, key_columns
from thetahat.data.sample import EXACT, RIGHT, Sample, joined
from thetahat.errors import InputError
from thetahat.families.records import Peaks
from thetahat.numerics.batch import Numbers

_UNKNOWN = "so it is not known whether the value is a peak"
_GAPS = 20
_HIGHER = "Raise the threshold to the highest such value."


class Series(NamedTuple):
    """Exact values in the order that they came, from which the peaks over any threshold can be taken."""

    x: np.ndarray
    weights: np.ndarray | None = None
    times: np.ndarray | None = None  # each row's position, where some were left out
    checksum: Checksum = NOTHING_SHARED  # of arrays that are still the caller's
    floor: float = -np.inf  # below which it is not known in full

    def peaks(self, threshold: float, decluster: int) -> np.ndarray:
        """Their positions. A run ends after `decluster` rows that are not above the threshold, or are missing, and
        its peak is the first of its highest values."""
        above = np.flatnonzero(self.x > threshold)
        if not (decluster and len(above)):
            return above
        times, values = above if self.times is None else self.times[above], self.x[above]
        starts = np.diff(times, prepend=-decluster - 1) > decluster
        run = starts.cumsum() - 1
        highest = np.flatnonzero(values == np.maximum.reduceat(values, np.flatnonzero(starts))[run])
        return above[highest[np.diff(run[highest], prepend=-1) > 0]]


def as_peaks(peaks: Peaks, given: Given, sample: Sample, below: Numbers | None) -> tuple[Sample, Series | None]:
    """Also the series itself, if it is one sample in which every value above the threshold is exact."""
    threshold, x, floor = peaks.threshold, sample.x, -np.inf
    if below is not None:
        advice = "Leave truncated_below out: p_exceed is then a share of the rows that could be seen."
        good = (below >= threshold) | (below == -np.inf)
        given.require("truncated_below", good, "lies below the threshold, where the model says nothing", advice)
    if sample.upper is not None:
        beneath = sample.upper <= threshold
        good = beneath | ~((x > -np.inf) & (x < threshold))
        given.require("lower", good, f"starts below the threshold and ends above it, {_UNKNOWN}", _HIGHER)
        given.require("lower", ~(x > sample.upper), "must not exceed the interval's upper end")
        lower, upper = (np.where(beneath, threshold, end) for end in (x, sample.upper))
        sample = replace(sample, x=lower, upper=upper)
    else:
        if not x[x.argmin()] > -np.inf:
            given.refuse("x", x == -np.inf, "must be finite")
        sample = replace(sample, x=np.maximum(x, threshold))
        if sample.kind is not None:
            open_above = sample.kind == RIGHT
            cause = f"is right-censored below the threshold, {_UNKNOWN}"
            given.require("x", ~(open_above & (x < threshold)), cause, _HIGHER)
            kind = np.where(open_above | (x > threshold), sample.kind, np.int8(EXACT))
            floor = x.max(where=kind != sample.kind, initial=floor)
            sample.kind = kind if kind.any() else None
    plain = sample.kind is None and sample.upper is None and below is None
    groups = has_groups(given)
    if peaks.decluster:
        if not plain or sample.weights is not None:
            raise InputError(
                "decluster needs a series of exact values in the order of time, with no weights, intervals or"
                " truncation, and no censoring above the threshold."
            )
        series = Series(x, times=given.kept)
        top = _peaks_of_groups(peaks, given, x) if groups else series.peaks(threshold, peaks.decluster)
        sample.x[:], sample.x[top] = threshold, x[top]
    if groups or not plain:
        return sample, None
    own, checksum = owned(Sample(x, weights=sample.weights))
    return sample, Series(own.x, own.weights, given.kept, checksum, floor)


def has_groups(given: Given) -> bool:
    return any(role.partition("[")[0] == BY for role in given.columns)


def whole_record(peaks: Peaks, listed: Sample, codes: np.ndarray | None = None) -> Sample:
    """A list of peaks with one more row, or one for each group, that stands for all the days that it leaves out."""
    assert peaks.years and peaks.per_year
    counts = np.atleast_1d(listed.nobs) if codes is None else np.bincount(codes, listed.weights)
    rest = round(peaks.years * peaks.per_year) - counts
    if rest.min() <= 0:
        raise InputError(
            f"years={peaks.years:.15g} at {peaks.per_year:.15g} values a year leaves no room beside the"
            f" {counts.max():,.15g} that are listed. For a whole series, leave years out and give per_year; if peaks"
            " can come more often than that, give a larger per_year."
        )
    # If the list began at the threshold, a gap as wide as the next 20 would have a chance of about 2^-20.
    lowest = np.unique(listed.x)[: _GAPS + 1]
    if len(lowest) > _GAPS and lowest[0] - peaks.threshold > lowest[-1] - lowest[0]:
        raise InputError(
            f"The list starts at {lowest[0]:.15g}, well above the threshold of {peaks.threshold:.15g}. With years it"
            " must have every peak above the threshold, so raise that to the level above which the list is complete."
        )
    if any(map(np.ndim, listed.known.values())):
        raise InputError("With years, a fixed parameter must be one number: the days that are not listed have no row.")
    return joined([listed, Sample(np.full(len(rest), peaks.threshold), weights=rest.astype(float))])


def known_peaks(peaks: Peaks, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Which of a checked sample's rows are peaks, and which may or may not be."""
    lower, upper = sample.ends()
    above = upper > peaks.threshold
    return above & (lower >= peaks.threshold), above & (lower < peaks.threshold)


def _peaks_of_groups(peaks: Peaks, given: Given, x: np.ndarray) -> np.ndarray:
    """Each group is a series of its own. They are laid end to end, with more than a run's gap between them."""
    codes = encode(key_columns(given, None))[0]
    order = np.argsort(codes, kind="stable")
    run = min(peaks.decluster, len(x))
    times = np.arange(len(x)) + run * codes[order].astype(np.int64)
    return order[Series(x[order], times=times).peaks(peaks.threshold, run)]
