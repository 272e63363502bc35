"""P-values from simulated statistics."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from thetahat.inference.checks.common import FEWEST_REPLICATES
from thetahat.inference.resampling import generator
from thetahat.progress import track

LEVEL = 0.05  # a check with a p-value at or below this has failed
_BATCH, _PARTS = 200, (60, 60, 80)
_ENOUGH = 20  # simulated values above the real one, beyond half the level's share, to show that the check has passed


class Check(NamedTuple):
    hypothesis: str
    statistic: float
    pvalue: float
    method: str
    advice: str | None = None
    notes: tuple[str, ...] = ()


class Calibration(NamedTuple):
    simulated: np.ndarray  # (statistics, replicates)
    pvalues: np.ndarray
    lost: int  # replicates that had no statistic


def repeatable(rng: object) -> np.random.Generator:
    """Without a seed, one that the caller is unlikely to have made the data with."""
    return generator(0x7E7A_4A7 if rng is None else rng)


def calibrate(
    observed: np.ndarray, simulate: Callable[[int], np.ndarray], batches: int = 5, slow: bool = False
) -> Calibration:
    """How often `simulate(count)` reaches each observed statistic. It may return fewer samples than it is asked for.

    It stops once no p-value can be small, which leaves the test's size as it is (Besag and Clifford 1991, "Sequential
    Monte Carlo p-values"). Where refits are `slow`, the first batch is taken in parts, since most checks pass plainly.
    """
    simulated, tried = np.empty((len(observed), 0)), 0
    bar = (observed - 1e-7 * abs(observed))[:, None]  # a tie counts as reaching it
    for count in track([*(_PARTS if slow else [_BATCH]), *[_BATCH] * (batches - 1)], "Simulating"):
        batch = simulate(count)
        simulated, tried = np.hstack([simulated, batch[:, np.isfinite(batch).all(0)]]), tried + count
        if (simulated >= bar).sum(1).min() >= _ENOUGH + tried * LEVEL / 2 and simulated.shape[1] >= FEWEST_REPLICATES:
            break
    count = simulated.shape[1]
    return Calibration(simulated, (1 + (simulated >= bar).sum(1)) / (1 + count), tried - count)
