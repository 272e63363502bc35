"""A function of one variable that is slow to evaluate, replaced by Chebyshev interpolants on panels.

A panel is halved until its last coefficients are negligible (Pachón, Platte and Trefethen 2010, "Piecewise-smooth
chebfuns"). Only panels that are asked for are made, and none depends on what was asked before.
"""

import numpy as np
from numpy.polynomial import chebyshev

from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import Jet, JetFunction

_NODES = chebyshev.chebpts2(13)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, len(_NODES) - 1))
_TOLERANCE = 1e-9
_HALVINGS = 20  # a panel that is still rough has a corner or a jump in it, and is left to the exact function


class Interpolant:
    """A jet function. Its widest panels have a length of 1 in asinh(x), so far out they grow in proportion to x."""

    def __init__(self, exact: JetFunction) -> None:
        self._exact = exact
        self._series: dict[tuple[int, float], np.ndarray | None] = {}

    def __call__(self, x: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
        flat = np.ravel(x).astype(float)
        jet = np.full((1 + 2 * len(wrt), flat.size), np.nan)
        pending = np.flatnonzero(np.isfinite(flat))
        for level in range(_HALVINGS):
            panels = np.floor(np.arcsinh(flat[pending]) * 2**level)
            done = np.zeros(len(pending), bool)
            for panel in np.unique(panels):
                low, high = np.sinh((panel + np.arange(2)) / 2**level)
                if (level, panel) not in self._series:
                    self._series[level, panel] = self._fitted(low, high)
                if (series := self._series[level, panel]) is not None:
                    done |= (inside := panels == panel)
                    t = 2 * (flat[pending[inside]] - low) / (high - low) - 1
                    jet[:, pending[inside]] = chebyshev.chebval(t, series[:, : len(jet)])
            if not len(pending := pending[~done]):
                break
        else:
            jet[:, pending] = self._exact(flat[pending], wrt=wrt)
        return tuple(jet.reshape(len(jet), *np.shape(x)))

    def _fitted(self, low: float, high: float) -> np.ndarray | None:
        """The series of the function and of its two derivatives, as columns."""
        (values,) = self._exact(low + (high - low) * (_NODES + 1) / 2, wrt=())
        if not np.isfinite(values).any():
            return np.full((1, 3), -np.inf)
        series = _TO_SERIES @ values
        if not abs(series[-2:]).max() < _TOLERANCE * (1 + abs(series[0])):
            return None
        return np.transpose([np.pad(chebyshev.chebder(series, m, 2 / (high - low)), (0, m)) for m in range(3)])
