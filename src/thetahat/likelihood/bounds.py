"""The bounds that a sample puts on the parameters that move an end of the support: every row must stay possible."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from thetahat.data.sample import EXACT, INTERVAL, Known, Sample
from thetahat.errors import InputError
from thetahat.families.domain import Domain
from thetahat.families.expressions import MovingEnd
from thetahat.families.family import Family
from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import JetFunction
from thetahat.symbolic.algebra import symbol
from thetahat.symbolic.calculus import differentiator
from thetahat.symbolic.codegen import elementwise
from thetahat.symbolic.shape import crossing

NARROW_SHARE = 1e-4  # of the local scale: both the Gauss rule and the difference of tails are good to 1e-8 here
LAST_PLACES = 16  # by which rounding may move an end of the support, on its way through other parameters
_PROBE = 512

SupportBounds = Mapping[tuple[str, int], Numbers]  # by parameter and side: 0 below, 1 above


def support_bounds(family: Family, sample: Sample) -> SupportBounds:
    bounds: dict[tuple[str, int], Numbers] = {}
    for end in family.expressions.moving_ends:
        name = end.parameter
        reach = None if name in sample.known else _reach(family.values, sample, end.side)
        if reach is None or (found := _bound(family, end, sample.known, reach)) is None:
            continue
        (side, value), domain = found, family.domains[name]
        tighter, so_far = (np.minimum, domain.high) if side else (np.maximum, domain.low)
        value = tighter(value, domain.inward(value, 2 * side - 1)) if domain.discrete else value
        bounds[name, side] = tighter(value, bounds.get((name, side), so_far))
        low, high = bounds.get((name, 0), domain.low), bounds.get((name, 1), domain.high)
        if sample.x.ndim == 1 and low > high:
            raise InputError(
                f"No value of {name} makes every row possible: with the support {family.values} it would have to be at"
                f" least {low:g} and at most {high:g}."
            )
    return _with_corners(family, sample, bounds) if bounds and family.hints is None else bounds


def _with_corners(family: Family, sample: Sample, bounds: dict[tuple[str, int], Numbers]) -> SupportBounds:
    """A triangle may be most likely with its mode on one of its ends, and both on the extreme row.

    So a corner that may meet an end is bounded by that row too, since no row could tell where it lay beyond. Both
    stop a few last places short of the row, which is then on the inner side of the corner however they are rounded.
    """
    expressions = family.expressions
    corners = [atom.name for place in expressions.corners if (atom := place.lone("symbol"))]
    corners = [name for name in corners if name not in sample.known and not {(name, 0), (name, 1)} & bounds.keys()]
    may_meet = corners or len(expressions.switch_places) > len(expressions.corners)
    if not may_meet or not any(any(domain.closed) for domain in expressions.replaced.values()):
        return bounds
    lower, upper = sample.ends()
    gap = LAST_PLACES / 2 * np.spacing(abs(sample.x).max(-1, where=np.isfinite(sample.x), initial=0.0))
    for end in expressions.moving_ends:
        inner, outward = (end.parameter, 1 - end.side), 2 * end.side - 1
        extreme = upper.max(-1) if end.side else lower.min(-1)
        if (end.slope, end.intercept) == (1, 0) and inner in bounds and np.isfinite(extreme).all():
            bounds[inner] = bounds[inner] + outward * gap
            bounds |= {(name, end.side): extreme + outward * gap for name in corners}
    return bounds


def _reach(support: Domain, sample: Sample, side: int) -> Numbers | None:
    reach = innermost(support, sample, side)
    if np.isfinite(reach).all():
        return reach
    if not np.isfinite(reach).any():
        return None
    # One model serves a whole batch, so a sample with no bound gets one that is out of the way.
    far = sample.x.min(-1) if side else sample.x.max(-1)
    return np.where(np.isfinite(reach), reach, far + (-0.5 if side else 0.5) * (np.abs(far) + (far == 0)))


def _bound(family: Family, end: MovingEnd, known: Known, reach: Numbers) -> tuple[int, Numbers] | None:
    """The side and the value at which the parameter brings the end to `reach`.

    None unless that parameter alone moves the end. The density is -inf beyond it, which then keeps the search inside.
    """
    if end.slope:
        return int((end.slope > 0) == (end.side == 0)), (reach - end.intercept) / end.slope
    scalars = {name: value for name, value in known.items() if not np.ndim(value)}
    if (inverse := _inverse(family, end, tuple(scalars))) is None:
        return None
    value, slope = inverse(reach, *scalars.values())
    if not np.isfinite(value).all() or not (np.all(slope > 0) or np.all(slope < 0)):
        return None
    return int(np.all(slope > 0) == (end.side == 0)), value


@lru_cache(maxsize=256)
def _inverse(family: Family, end: MovingEnd, known: tuple[str, ...]) -> JetFunction | None:
    place = family.expressions.ends(family.symbols)[end.side]
    value = crossing(place - symbol("x"), end.parameter) if place.symbols <= {end.parameter, *known} else None
    return elementwise([value, differentiator("x")(value)], ["x", *known]) if value else None


def innermost(support: Domain, sample: Sample, side: int) -> Numbers:
    """How far in the lower (0) or upper (1) end of the support can come and leave every row possible.

    It never pays to cut into a very narrow interval, so that counts as possible only if it is whole.
    """
    lower, upper = sample.ends()
    if sample.upper is not None:
        width = relative_width(support, sample, lower, upper)
        narrow = (sample.kind == INTERVAL) & (width * np.maximum(sample.nobs / 50, 1.0)[..., None] < NARROW_SHARE)
        lower, upper = np.where(narrow, upper - support.whole, lower), np.where(narrow, lower + support.whole, upper)
    if support.whole and sample.kind is not None:
        lower = lower + (sample.kind != EXACT)
    return lower.max(-1) if side else (np.where(upper > support.low, upper, np.inf) if support.atom else upper).min(-1)


def relative_width(support: Domain, sample: Sample, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Beside the sample's spread, or the distance from an end of the support if that is less."""
    typical = np.sort(sample.spaced(_PROBE).typical(support.whole), axis=-1)
    quarter = (typical.shape[-1] - 1) // 4
    room = np.minimum(lower - support.low, typical[..., -1 - quarter, None] - typical[..., quarter, None])
    if support.high < np.inf:
        np.minimum(room, support.high - upper, out=room)
    np.maximum(room, 0.0, out=room)
    return np.divide(upper - lower, room, out=room)
