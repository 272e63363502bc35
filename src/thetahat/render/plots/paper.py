"""Probability paper: axes on which a family's distribution functions are straight lines."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from thetahat.errors import InputError
from thetahat.families.family import Family
from thetahat.render.plots.canvas import Canvas, padded, plain

_EDGE = 1e-15
# In the order that they get a place on the axis.
_TICKS = [0.5, *(10.0**-k for k in range(1, 10)), 0.9, 0.99, 0.999, 0.9999, 0.99999, 0.999999]
_TICKS += [0.05, 0.2, 0.02, 0.3, 0.7, 0.95, 0.8, 0.005, 0.002, 0.98, 0.03, 0.4, 0.6, 0.0005, 0.0002]


class Paper(NamedTuple):
    name: str
    log: bool  # of the values
    stretch: Callable[[Any], Any]
    share: Callable[[Any], Any]  # its inverse

    def rule(self, canvas: Canvas, shares: np.ndarray) -> None:
        """Make the side of the plot a scale of probability that takes in these."""
        heights = self.stretch(shares[(shares > 1e-12) & (shares < 1 - 1e-12)])
        heights = heights if len(heights) > 1 and np.ptp(heights) else self.stretch(np.array([0.01, 0.99]))
        low, high = padded(heights.min(), heights.max())
        ticks: list[float] = []
        for tick in _TICKS:
            height = self.stretch(tick)
            if low <= height <= high and all(abs(height - self.stretch(t)) > (high - low) / 14 for t in ticks):
                ticks.append(tick)
        canvas.ax.set_yscale("function", functions=(self._forward, self._back))
        canvas.ax.set_yticks(sorted(ticks), [plain(100 * tick) + "%" for tick in sorted(ticks)])
        canvas.ax.set_ylim(self.share(low), min(self.share(high), 1 - 1e-13))

    def _forward(self, share: Any) -> Any:
        return self.stretch(np.clip(share, _EDGE, 1 - _EDGE))

    def _back(self, height: Any) -> Any:
        return self.share(np.clip(height, *self._forward([0, 1])))


_OF_MINIMA = (lambda p: np.log(-np.log1p(-p)), lambda y: -np.expm1(-np.exp(y)))
_OF_MAXIMA = (lambda p: -np.log(-np.log(p)), lambda y: np.exp(-np.exp(-y)))

PAPERS = {
    "weibull": Paper("Weibull", True, *_OF_MINIMA),
    "gumbel_min": Paper("smallest extreme value", False, *_OF_MINIMA),
    "gumbel": Paper("Gumbel", False, *_OF_MAXIMA),
    "frechet": Paper("Fréchet", True, *_OF_MAXIMA),
    "exponential": Paper("exponential", False, lambda p: -np.log1p(-p), lambda y: -np.expm1(-y)),
    "pareto": Paper("Pareto", True, lambda p: -np.log1p(-p), lambda y: -np.expm1(-y)),
    "normal": Paper("normal", False, ndtri, ndtr),
    "lognormal": Paper("lognormal", True, ndtri, ndtr),
    "logistic": Paper("logistic", False, logit, expit),
    "loglogistic": Paper("log-logistic", True, logit, expit),
}


def paper_of(family: Family) -> Paper:
    name = family.paper or ("lognormal" if family.values.low >= 0 and family.values.high == np.inf else "normal")
    if name not in PAPERS:
        raise InputError(f"The paper of {family.name} must be one of {', '.join(PAPERS)}; it is {name!r}.")
    return PAPERS[name]
