"""Moments of a distribution that has only `sf` and `cdf`, by summing or integrating those."""

import numpy as np

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(24)
_DISTANCES = np.append(0, np.geomspace(1e-10, 1e11, 190))


def area(function, start, stop, whole, breaks=()):
    """Under a function from `start` to `stop`. If `whole`, it is a step function with its steps at whole numbers."""
    if start >= stop:
        return 0.0
    if whole:
        edges = np.unique(np.clip([start, *range(-3000, 3001), stop], max(start, -3000), min(stop, 3000)))
        return float(function(np.floor(edges[:-1])) @ np.diff(edges))
    places = [place for place in (start, stop, *breaks) if np.isfinite(place)]
    edges = np.unique(np.clip([place + side * _DISTANCES for place in places for side in (-1, 1)], start, stop))
    half = np.diff(edges)[:, None] / 2
    with np.errstate(all="ignore"):
        return float(
            (
                np.nan_to_num(function((edges[:-1, None] + half * (1 + _NODES)).ravel())).reshape(len(half), -1)
                * half
                * _WEIGHTS
            ).sum()
        )


def limited_mean(law, limit, whole, breaks=()):
    return limit - area(law.cdf, -np.inf, limit, whole, breaks)


def mean_above(law, x, whole, breaks=()):
    return x + area(law.sf, x, np.inf, whole, breaks) / float(law.sf(np.floor(x) if whole else np.float64(x)))


def variance(law, centre, whole, breaks=()):
    """`centre` is any value of the support."""
    above, below = (area(law.sf, centre, np.inf, whole, breaks), area(law.cdf, -np.inf, centre, whole, breaks))
    square = area(lambda x: (2 * (x - centre) + whole) * law.sf(x), centre, np.inf, whole, breaks)
    square += area(lambda x: (2 * (centre - x) - whole) * law.cdf(x), -np.inf, centre, whole, breaks)
    return square - (above - below) ** 2
