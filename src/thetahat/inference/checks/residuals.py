"""Each row as the share of its fitted distribution that lies below it, and statistics of those shares.

If the model is right the shares are uniform. Of a count, an atom or a censored row only a range of shares is known, and
the statistics spread the row evenly over it (Czado, Gneiting and Held 2009, "Predictive model assessment for count
data").
"""

import math
from typing import NamedTuple

import numpy as np

from thetahat.data.sample import EXACT, INTERVAL, LEFT, RIGHT, Sample
from thetahat.data.support import known_ends
from thetahat.families.family import Family
from thetahat.likelihood.distribution import Params, log_tail
from thetahat.numerics.batch import Numbers, scalar
from thetahat.numerics.scipy_special import logit, ndtri

_FAR = 1e-12  # shares nearer than this to 0 or 1 have too few digits to tell apart
_STEP, _REACH = 0.1, 24.0  # of the log-odds on which ranges of shares are integrated
_GRID = 1 / (1 + np.exp(-np.arange(-_REACH, _REACH + _STEP / 2, _STEP)))
_CHUNK = 20_000


class Residuals(NamedTuple):
    """Arrays of the sample's shape. `low is high` if every share is known exactly."""

    low: np.ndarray
    high: np.ndarray
    weights: np.ndarray


def residuals(family: Family, sample: Sample, params: Params) -> Residuals:
    """Of a sample, or of a batch with parameters of shape (batch size, 1). Blank rows must have been left out."""
    x, kind = sample.x, EXACT if sample.kind is None else sample.kind
    weights = np.ones(x.shape) if sample.weights is None else sample.weights
    if family.periodic:  # cut the circle opposite the fitted direction, so that turning the data changes nothing
        x = (x - params[family.periodic] + math.pi) % (2 * math.pi) - math.pi
        params = {**params, family.periodic: scalar(0)}
    low = high = shares = share_below(family, x, params, sample.below, sample.above)
    if family.discrete:
        low = np.where(kind == EXACT, share_below(family, x - 1, params, sample.below, sample.above), low)
    else:
        # A value at the very end, such as the one that sets an estimated end or a threshold, is no outlier.
        first, last = known_ends(family, dict(params))
        first = first if sample.below is None else np.maximum(first, sample.below)
        last = last if sample.above is None else np.minimum(last, sample.above)
        half = 0.5 / weights.sum(-1, keepdims=True)
        low = high = np.select([(kind == EXACT) & (x <= first), (kind == EXACT) & (x >= last)], [half, 1 - half], low)
        if family.atom:
            zero = (kind == EXACT) & (x == family.values.low)
            low, high = np.where(zero, 0.0, low), np.where(zero, shares, high)
    if sample.kind is not None:
        if sample.upper is not None:
            upper = np.where(kind == INTERVAL, sample.upper, x)
            high = np.where(kind == INTERVAL, share_below(family, upper, params, sample.below, sample.above), high)
        low, high = np.where(kind == LEFT, 0.0, low), np.where(kind == RIGHT, 1.0, high)
    return Residuals(low, high, weights)


def share_below(
    family: Family, x: np.ndarray, params: Params, below: np.ndarray | None = None, above: np.ndarray | None = None
) -> np.ndarray:
    """P(X <= x), given that X lies in (below, above]. It works in the tail that keeps a far window's digits."""
    upper = below is not None or (above is None and bool(family.logsf))
    start, stop = (below, above) if upper else (above, below)
    origin = 0.0 if start is None else _log_tail(family, start, params, upper)
    whole = -1.0 if stop is None else np.expm1(_log_tail(family, stop, params, upper) - origin)
    share = np.clip(np.expm1(_log_tail(family, x, params, upper) - origin) / whole, 0.0, 1.0)
    return share if upper else 1 - share


def _log_tail(family: Family, x: np.ndarray, params: Params, upper: bool) -> np.ndarray:
    """At any x, infinite too, and in bounded memory even where the tail is an integral."""
    if x.ndim == 1 and len(x) > _CHUNK:
        if family.discrete and not any(map(np.ndim, params.values())):
            values, inverse = np.unique(x, return_inverse=True)
            if len(values) <= _CHUNK:
                return _log_tail(family, values, params, upper)[inverse]
        parts = (slice(start, start + _CHUNK) for start in range(0, len(x), _CHUNK))
        some = ((x[part], {name: v[part] if np.ndim(v) else v for name, v in params.items()}) for part in parts)
        return np.concatenate([_log_tail(family, values, given, upper) for values, given in some])
    inside = np.isfinite(x) & (x >= family.values.low)
    value = log_tail(family, np.where(inside, x, x[inside].min(initial=1e300) if inside.any() else 1.0), params, upper)
    return np.where(inside, value, np.where((x == np.inf) == upper, -np.inf, 0.0))


def anderson_darling(found: Residuals) -> Numbers:
    """n times the squared distance of the shares' distribution function from the uniform's, over their log-odds."""
    low, high, weights = found
    total = weights.sum(-1, keepdims=True)
    if low is not high:
        return total[..., 0] * _STEP * ((_spread_over_grid(low, high, weights / total) - _GRID) ** 2).sum(-1)
    order = np.argsort(low)
    u, step = (
        np.clip(np.take_along_axis(low, order, -1), _FAR, 1 - _FAR),
        np.take_along_axis(weights / total, order, -1),
    )
    twice = 2 * step.cumsum(-1) - step
    return total[..., 0] * (-1 - (step * (twice * np.log(u) + (2 - twice) * np.log1p(-u))).sum(-1))


def _spread_over_grid(low: np.ndarray, high: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The distribution function of the shares at each point of the grid. A range is a ramp and a point is a step."""
    samples, size = low.size // low.shape[-1], len(_GRID) + 1
    offsets = (size * np.arange(samples)).reshape(*low.shape[:-1], 1)
    first, last = (
        np.clip(np.nan_to_num(np.ceil((logit(u) + _REACH) / _STEP)), 0, size - 1).astype(int) for u in (low, high)
    )
    slope = np.where((first < last) & (high - low > 1e-7 * high), weights / (high - low), 0.0)

    def running(cells: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        sums = np.bincount((cells + offsets).ravel(), amounts.ravel(), samples * size)
        return sums.reshape(*low.shape[:-1], size)[..., :-1].cumsum(-1)

    rising = running(first, slope) - running(last, slope)
    return rising * _GRID - running(first, slope * low) + running(last, weights + slope * low)


def normal_scores(found: Residuals) -> tuple[np.ndarray, np.ndarray]:
    """The means of z and of z^2 over each row's range, where z is the share as a standard normal value."""
    low, high = found.low, found.high
    middle = ndtri(np.clip((low + high) / 2, _FAR, 1 - _FAR))
    if low is high:
        return middle, middle**2
    a, b = (np.clip(ndtri(u), -40, 40) for u in (low, high))
    at_a, at_b = (np.exp(-z * z / 2) / math.sqrt(2 * math.pi) for z in (a, b))
    wide = high - low > 1e-9
    return (
        np.where(wide, (at_a - at_b) / (high - low), middle),
        np.where(wide, 1 + (a * at_a - b * at_b) / (high - low), middle**2),
    )


def excess_spread(found: Residuals) -> Numbers:
    """The mean of z^2 is 1 under the model. This is its excess, on a scale that does not depend on n."""
    return (found.weights * (normal_scores(found)[1] - 1)).sum(-1) / np.sqrt(2 * found.weights.sum(-1))
