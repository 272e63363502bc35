"""Rows against a covariate: points, with arrows and bars for those that are censored, or means in bins."""

from typing import Any

import numpy as np
from matplotlib.lines import Line2D

from thetahat.render.plots.canvas import Canvas

SCATTERED = 1500  # rows, beyond which a sample is drawn
BINS = 15


def scatter(
    x: np.ndarray, low: np.ndarray, high: np.ndarray, canvas: Canvas, style: dict[str, Any], key: bool
) -> Line2D:
    """Each row lies between `low` and `high`. The exact ones come back, for a legend."""
    style = {"alpha": 0.9 if len(x) < 100 else 0.5} | style
    canvas.points(x[low == high], low[low == high], "data" if key else None, **style)
    exact = canvas.ax.lines[-1]
    hollow = style | {"markerfacecolor": "none", "markeredgewidth": 0.8}
    for at, y, marker, word in ((high == np.inf, low, "^", "above"), (low == -np.inf, high, "v", "below")):
        canvas.points(x[at], y[at], f"censored: lies {word}" if key else None, marker=marker, **hollow)
    if (at := (low < high) & np.isfinite(high - low)).any():
        lines = canvas.ax.vlines(x[at], low[at], high[at], linewidth=0.8, **style)
        canvas.key(lines, "interval") if key else None
    return exact


def binned(x: np.ndarray, y: np.ndarray, weights: np.ndarray | None, bins: int = BINS) -> tuple[np.ndarray, np.ndarray]:
    """The means in bins of about equal counts."""
    edges = np.unique(x)
    if len(edges) > 2 * bins:
        edges = np.unique(np.quantile(x, np.linspace(0, 1, min(bins, max(len(x) // 10, 1)) + 1)[:-1], method="lower"))
    which, weights = edges.searchsorted(x, "right") - 1, np.ones(len(x)) if weights is None else weights
    totals = np.bincount(which, weights)
    return np.bincount(which, weights * x) / totals, np.bincount(which, weights * y) / totals
