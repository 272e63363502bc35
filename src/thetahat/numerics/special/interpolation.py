"""Many values of a costly function of shapes and one variable, read from a table where all rows share the shapes."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev

from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import Jet
from thetahat.numerics.special import tails

_PANELS, _NODES = 48, 8
FEWEST = 3 * _PANELS * _NODES  # rows, from which the table pays for itself
_STRAY = 1e-3  # the share of the rows at each end that may lie far out, and would stretch the table
_BLOCK = 4096
# Of a panel's values, the size of the highest Chebyshev coefficient. The error is that of the next, which is far less.
_VALUE_TOLERANCE, _PARTIAL_TOLERANCE = 1e-11, 1e-8


def interpolated(function: Callable[..., Numbers], shapes: Sequence[Numbers], t: Numbers, wrt: tuple[int, ...]) -> Jet:
    """The jet of `function(*shapes, t, wrt)`, as `tails.by_blocks` gives it. A row is worked out by itself unless the
    table is seen to have converged in its panel."""

    def directly(at: Numbers) -> Jet:
        return tails.by_blocks(function, shapes, at, wrt)

    if t.size < FEWEST:
        return directly(t)
    if any(shape.ndim for shape in shapes):
        if t.shape[-1] < FEWEST or np.broadcast(*shapes).shape[1:] != (1,) or t.ndim > 2:
            return directly(t)
        batch = zip(*np.broadcast_arrays(*shapes, t))  # each of whose elements has a table of its own
        each = [interpolated(function, [shape[0] for shape in own], at, wrt) for *own, at in batch]
        return tuple(np.array(each).swapaxes(0, 1))
    rows = t.ravel()
    some = np.sort(rows[:: max(1, rows.size // 2000)])
    some = some[np.isfinite(some)]
    stray = int(_STRAY * len(some))
    if not len(some) or not (width := (some[-1 - stray] - some[stray]) / (_PANELS - 4)) > 0:
        return directly(t)

    start = some[stray] - 2 * width
    nodes, to_powers, to_highest = _rule()
    table = np.array(directly(start + width * (np.arange(_PANELS) + 0.5 + nodes[:, None])))
    tolerance = np.append(_VALUE_TOLERANCE, np.full(len(table) - 1, _PARTIAL_TOLERANCE))[:, None]
    converged = (abs(to_highest @ table) <= tolerance * abs(table).max(1)).all(0) & np.isfinite(table).all((0, 1))
    powers = (to_powers @ table).swapaxes(0, 1).copy()

    place = (rows - start) / width
    panel = np.fmin(np.fmax(place, 0), _PANELS - 1).astype(np.intp)
    place -= panel + 0.5
    jet = np.empty((len(table), rows.size))
    for block in (slice(first, first + _BLOCK) for first in range(0, rows.size, _BLOCK)):
        total = powers[-1].take(panel[block], 1, mode="clip")
        for coefficients in powers[-2::-1]:
            total *= place[block]
            total += coefficients.take(panel[block], 1, mode="clip")
        jet[:, block] = total
    if len(others := np.flatnonzero(~(converged[panel] & (abs(place) <= 0.5)))):
        jet[:, others] = directly(rows[others])
    return tuple(jet.reshape(len(jet), *t.shape))


@cache
def _rule() -> tuple[Numbers, Numbers, Numbers]:
    """Chebyshev's nodes on [-1/2, 1/2], and the maps from values there to powers and to the highest coefficient."""
    nodes = chebyshev.chebpts1(_NODES)
    to_series = np.linalg.inv(chebyshev.chebvander(nodes, _NODES - 1))
    return nodes / 2, np.linalg.inv(np.vander(nodes / 2, increasing=True)), to_series[-1]
