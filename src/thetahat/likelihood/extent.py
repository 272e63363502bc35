"""How wide a sample's intervals are, and how far in an end of the support can come."""

from typing import Any

import numpy as np

from thetahat.data.sample import EXACT, INTERVAL, Sample
from thetahat.families.domain import Domain

NARROW_SHARE = 1e-4  # of the local scale: both the Gauss rule and the difference of tails are good to 1e-8 here
_PROBE = 512


def relative_width(support: Domain, sample: Sample, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Beside the sample's spread, or the distance from an end of the support if that is less."""
    typical = np.sort(sample.typical(support.whole)[..., :: 1 + sample.rows // _PROBE], axis=-1)
    quarter = (typical.shape[-1] - 1) // 4
    spread = typical[..., -1 - quarter, None] - typical[..., quarter, None]
    room = np.minimum(spread, np.minimum(lower - support.low, support.high - upper))
    return (upper - lower) / np.maximum(room, 0.0)


def innermost(support: Domain, sample: Sample, end: int) -> Any:
    """How far in the lower (0) or upper (1) end of the support can come and leave every row possible.

    It never pays to cut into a hairline interval, so that counts as possible only if it is whole.
    """
    lower, upper = sample.ends()
    if sample.upper is not None:
        width = relative_width(support, sample, lower, upper)
        hairline = (sample.kind == INTERVAL) & (width * np.maximum(sample.nobs / 50, 1.0)[..., None] < NARROW_SHARE)
        lower, upper = (
            np.where(hairline, upper - support.whole, lower),
            np.where(hairline, lower + support.whole, upper),
        )
    if support.whole and sample.kind is not None:
        lower = lower + (sample.kind != EXACT)
    return lower.max(-1) if end else upper.min(-1)
