"""What the search needs, beyond the likelihood, of a sample that is not in memory."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from thetahat.data.sample import Sample
from thetahat.data.stored import digest as digests
from thetahat.data.stored.digest import Digest, joined
from thetahat.data.stored.sample import StoredSample
from thetahat.estimation.starts import Starts
from thetahat.families.family import Family
from thetahat.likelihood.chart import Chart
from thetahat.likelihood.likelihood import Likelihood
from thetahat.likelihood.links import off_edges
from thetahat.likelihood.model import Model, model_for
from thetahat.likelihood.stored import added, likelihood_of, reduced

_NEAR = 11.0  # coordinates this close to their origin do not count as running away
_MARGIN = 8.0  # standard errors of a pilot's median
_RETURNED = 2_000_000  # rows that one pass may bring back


class Summer:
    """Reduces a file to sufficient statistics as it is read.

    They are centred on the first part. If that is a share p of the rows, its mean is within 1 / sqrt(p) standard
    deviations of theirs however they are sorted, which costs few digits. `estimate` still checks the rounding error,
    and goes back to the rows if there is any doubt.
    """

    def __init__(self, family: Family) -> None:
        self.family = family
        self.summed: Likelihood | None = None

    def add(self, part: Sample) -> bool:
        part = part.knowing(partial(off_edges, self.family.domains))
        if self.summed is None:
            model, bounds = model_for(self.family, part)
            if not model.sufficient:
                return False
            constants = Starts(model, part, bounds).constants(part, bounds)
            for name, side in bounds:  # not known until the end, so no sum may depend on them
                constants[4 * model.free.index(name) + 2 + side] = np.float64(np.nan)
            self.summed = Likelihood(model, constants, [])
        chunks = reduced(self.summed.model, self.summed.constants, False, part)
        if chunks is None or not all(np.isfinite(chunk.statistics.get("jet", 0.0)).all() for chunk in chunks):
            return False
        self.summed.chunks = added([*self.summed.chunks, *chunks])
        return True


def prepare(
    model: Model,
    bounds: Mapping[tuple[str, int], Any],
    sample: StoredSample,
    careful: bool,
    start: Mapping[str, Any] | None,
) -> tuple[Starts, Likelihood, Likelihood]:
    """The starts, the likelihood, and the pilot's likelihood."""
    starts = Starts(model, _exact_in_the_middle(sample) if model.sharp else sample.pilot, bounds, start)
    constants = starts.constants(sample, bounds)
    if (summed := sample.summed) is not None and summed.model is model and not careful:
        centred = [own if np.isnan(early) else early for early, own in zip(summed.constants, constants)]
        first = Chart(model.links, constants).natural(np.zeros(len(model.links)))[0]
        if np.linalg.norm(Chart(model.links, centred).coordinates(first)) < _NEAR:
            return starts, replace(summed, constants=centred), Likelihood.of(model, centred, sample.pilot)
    pilot = Likelihood.of(model, constants, sample.pilot, careful)
    return starts, likelihood_of(sample, pilot, careful), pilot


def _exact_in_the_middle(sample: StoredSample) -> Sample:
    """A pilot whose median is that of all the rows, so that a search among corners starts on the right one.

    Each pass narrows a window about the median some twentyfold, until the rows inside can all be kept. If the median
    slips out of it, the plain pilot will do: the search then takes more passes to the same answer.
    """
    pilot, half = sample.pilot, sample.nobs / 2
    if sample.kind is not None or sample.truncated:  # then the median is not the estimate
        return pilot
    inside, beneath, rows = pilot, 0.0, sample.digest.rows
    while True:
        order = inside.x.argsort()
        weights = np.ones(inside.rows) if inside.weights is None else inside.weights[order]
        margin = _MARGIN / 2 * np.sqrt(weights @ weights)
        ranks = (beneath + weights.cumsum()).searchsorted([half - margin, half + margin])
        low, high = inside.x[order[np.minimum(ranks, inside.rows - 1)]]
        found = list(sample.each(partial(_window, low, high, sample.digest.rows)))
        beneath = sum(weight for weight, _ in found)
        digest = Digest.combined([each for _, each in found if each], 4 * digests.PILOT_ROWS)
        inside, beyond = digest.pilot, sample.nobs - beneath - digest.counts.sum()
        if max(beneath, beyond) >= half or digest.complete or digest.rows >= rows:
            break
        rows = digest.rows
    sides = [(_rows(pilot, pilot.x < low), beneath), (_rows(pilot, pilot.x > high), beyond)]
    return joined([inside, *(replace(s, weights=s.weights * (total / s.nobs)) for s, total in sides if s.rows)])


def _window(low: float, high: float, rows: int, part: Sample) -> tuple[float, Digest | None]:
    """The weight below the window, and the rows inside it."""
    inside = _rows(part, (part.x >= low) & (part.x <= high))
    size = int(np.clip(_RETURNED * part.rows / rows, 64, 4096))
    return part.count(part.x < low), Digest.of(inside, size)[0] if inside.rows else None


def _rows(sample: Sample, wanted: np.ndarray) -> Any:
    return sample.take(np.flatnonzero(wanted))
