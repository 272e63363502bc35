"""Samples from a fitted model, with the real sample's trials, exposures, windows and censoring.

A large sample is stood for by smaller ones. The statistics are scaled so that their laws settle as n grows, so the
real sample keeps all its power and the simulation costs no more than for a few hundred rows.
"""

from dataclasses import replace

import numpy as np

from thetahat.data.sample import RIGHT, Sample
from thetahat.data.subsample import systematic
from thetahat.data.support import known_ends
from thetahat.data.ties import merge_ties
from thetahat.families.family import Family
from thetahat.inference.checks.recording import Recording, Watch, window
from thetahat.inference.checks.residuals import share_below
from thetahat.likelihood.distribution import Params, by_row, draw, memberships

UNITS = 400


class Simulator:
    def __init__(
        self, family: Family, sample: Sample, estimates: Params, rng: np.random.Generator, units: int = UNITS
    ) -> None:
        """`estimates` are numbers, or arrays with an entry for each row."""
        self.family, self.rng, self.recording = family, rng, Recording(family, sample)
        self.total = float(sample.nobs)
        self.size = count = min(round(self.total), units)
        # One unit from each equal stretch of the weights: every unit once, if there are no more than that.
        self.rows = rows = systematic(sample.rows, sample.weights, count, rng.random(count))
        self.units = replace(sample.map(lambda values: values[rows]), kind=None, upper=None, weights=None)
        self.params = by_row(family, self.units, {name: _at(value, rows) for name, value in estimates.items()})
        self.copies = 1
        self.longest, self.named = sample.x.max(), _share_with_cause(sample)
        if self.total >= 2 * count and self.named is None:
            self._allow_for_rare_events()

    def draw(self, samples: int) -> Sample:
        """With ties merged, since counts and bins take few values and their tails are dear."""
        return merge_ties(self._draw_rare(samples) if self.copies > 1 else self._draw_each(samples))

    def _draw_each(self, samples: int) -> Sample:
        units, stop_at = self.units, self.recording.stop_at
        x = draw(self.family, self.rng, (samples, self.size), self.params, units.below, units.above)
        watch = self.recording.watch(self.rows, samples, self.rng)
        if stop_at and self.size == self.total:
            watch = watch._replace(last=np.sort(x)[:, stop_at - 1, None])
        if self.family.defective:  # no unit is watched for ever
            watch = watch._replace(last=np.where(np.minimum(x, watch.last) == np.inf, self.longest, watch.last))
        units = replace(units.map(lambda values: np.tile(values, (samples, 1))), x=x)
        if self.named is not None:
            units.known["cause"] = self._causes(x) * (x <= watch.last) * (self.rng.random(x.shape) < self.named)
        return self.recording.record(units, watch)

    def _causes(self, x: np.ndarray) -> np.ndarray:
        """Each in proportion to its hazard when the life ended."""
        chances = memberships(self.family, x, self.params | {"cause": np.zeros(())})[0]
        return 1.0 + (chances[:-1].cumsum(0) < self.rng.random(x.shape)).sum(0)

    def _allow_for_rare_events(self) -> None:
        """Where nearly every row is a survivor, or a zero, a few hundred rows would hold no events at all.

        Each unit then stands for many copies. Those with the common outcome are one weighted row.
        """
        family, units, whole = self.family, self.units, self.family.discrete
        self.watch = Watch(*(part[0] for part in self.recording.watch(self.rows, 1, self.rng)))
        (low, high), (below, above) = known_ends(family, units.known), window(units)
        first, last = self.watch.first, self.watch.last
        if whole:
            first = np.maximum(first, np.maximum(low, below + 1))
            last = np.minimum(last, np.minimum(high, above) - 1)
        elif family.atom:
            first = np.maximum(first, low)
        before, after = (share_below(family, cut, self.params, units.below, units.above) for cut in (last, first))
        if before.mean() < 1 - after.mean():
            self.chance, self.common = before, last + 1 if whole else np.nextafter(last, np.inf)
            self.rare = below, np.minimum(last, above)
        else:
            self.chance, self.common, self.rare = 1 - after, first, (np.maximum(first, below), above)
        self.common = np.where(self.chance < 1, self.common, units.x)
        self.copies = max(round(min(self.total / self.size, 0.6 / (self.chance.mean() + 1e-15))), 1)
        self.size *= self.copies

    def _draw_rare(self, samples: int) -> Sample:
        count = len(self.rows)
        events = self.rng.binomial(self.copies, self.chance, (samples, count))
        happened = np.arange(events.sum(-1).max()) < events.sum(-1, keepdims=True)
        whose = np.repeat(np.tile(np.arange(count), samples), events.ravel())
        owners = np.full(happened.shape, self.chance.argmin())
        owners[happened] = whose
        x = self.common[owners]
        params = {name: _at(value, whose) for name, value in self.params.items()}
        x[happened] = draw(self.family, self.rng, len(whose), params, *(end[whose] for end in self.rare))

        owners = np.hstack([np.tile(np.arange(count), (samples, 1)), owners])
        units = replace(
            self.units.map(lambda values: values[owners]),
            x=np.hstack([np.tile(self.common, (samples, 1)), x]),
            weights=np.hstack([self.copies - events, happened]).astype(float),
        )
        return self.recording.record(units, Watch(*(part[owners] for part in self.watch)))


def _share_with_cause(sample: Sample) -> float | None:
    """Of the failures."""
    if "cause" not in sample.known:
        return None
    return float(sample.count(sample.known["cause"] > 0) / (sample.nobs - sample.count_of(RIGHT)))


def _at(value: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return value[rows] if np.ndim(value) else value
