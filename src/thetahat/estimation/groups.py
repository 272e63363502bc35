"""The outcomes of many groups, a batch at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from thetahat.data.groups import Groups
from thetahat.estimation.estimate import estimate
from thetahat.estimation.outcome import SampleOutcome
from thetahat.estimation.verdict import Solution
from thetahat.families.family import Family
from thetahat.likelihood.chart import Chart

Solved = tuple[np.ndarray, SampleOutcome]  # the position of each lane's group, and the outcome


@dataclass
class GroupOutcomes:
    """An outcome holds its rows. So those of groups that are not in memory are not kept, but found again each time."""

    family: Family
    groups: Groups
    start: Mapping[str, Any] | None
    _kept: list[Solved] | None = None

    def __iter__(self) -> Iterator[Solved]:
        if self._kept is not None:
            yield from self._kept
            return
        kept = []
        for groups, sample in self.groups.batches():
            solved = groups, estimate(self.family, sample, self.start)
            kept += [solved] if self.groups.in_memory else []
            yield solved
        self._kept = kept or None

    def alone(self, group: int) -> SampleOutcome:
        return estimate(self.family, self.groups.sample(group), self.start)


def verdict_of_lane(outcome: SampleOutcome, lane: int) -> SampleOutcome:
    """Enough of one lane to word its verdict; the likelihood is still the whole batch's."""
    if outcome.solution.u.ndim == 1:
        return outcome

    def own(lanes: Any) -> Any:
        return lanes[..., lane][()] if np.ndim(lanes) else lanes

    chart = Chart(outcome.chart.links, list(map(own, outcome.chart.constants)))
    sample = outcome.sample.map(lambda values: values[lane])
    return SampleOutcome(outcome.objective, chart, Solution(*map(own, outcome.solution)), sample, outcome.limits)
