"""How wide a sample's intervals are, and how far in an end of the support can come."""

from typing import Any

import numpy as np

from thetahat.data.sample import EXACT, INTERVAL, Sample
from thetahat.families.domain import Domain

NARROW_SHARE = 1e-4  # of the local scale: both the Gauss rule and the difference of tails are good to 1e-8 here
_PROBE = 512


def relative_width(support: Domain, sample: Sample, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Beside the sample's spread, or the distance from an end of the support if that is less."""
    some = slice(None, None, 1 + sample.rows // _PROBE)
    kind, ends = (None if values is None else values[..., some] for values in (sample.kind, sample.upper))
    probe = Sample(sample.x[..., some], kind, ends)
    typical = np.sort(probe.typical(support.whole), axis=-1)
    quarter = (typical.shape[-1] - 1) // 4
    room = np.minimum(lower - support.low, typical[..., -1 - quarter, None] - typical[..., quarter, None])
    if support.high < np.inf:
        np.minimum(room, support.high - upper, out=room)
    np.maximum(room, 0.0, out=room)
    return np.divide(upper - lower, room, out=room)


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
