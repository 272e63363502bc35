"""Ways to deal the rows among components, as starts for a mixture or for competing risks.

Components lie side by side, or one stands as a peak on the others. So each proposal cuts the ranks of the rows into
stretches, and may lay one component over a window of them. The cuts depend on the rows alone, so a fit repeats.
"""

import itertools
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from thetahat.data.sample import Sample
from thetahat.families.family import Family

_CUTS, _WINDOWS = 3, 2  # proposals of each kind, for each component
CURRENT = "membership"  # with its number, the column of the chances that the best fit so far gives a component
_SPARE = 3  # components that are tried elsewhere
_ROLES = 6  # the most ways to assign different families to the stretches


def memberships(rows: Sample, families: Sequence[Family]) -> np.ndarray:
    """How much of each row belongs to each component, as (components, proposals, batch, rows)."""
    k, order = len(families), rows.x.argsort(-1, kind="stable")
    if f"{CURRENT} 0" in rows.covariates:
        return _split_and_merged(rows, np.array([rows.covariates[f"{CURRENT} {i}"] for i in range(k)]))
    x, weights = (np.take_along_axis(values, order, -1) for values in (rows.x, rows.weights))
    passed = weights.cumsum(-1) / weights.sum(-1, keepdims=True)
    ranks = np.empty(x.shape)
    np.put_along_axis(ranks, order, passed - weights / weights.sum(-1, keepdims=True) / 2, -1)

    scales = [x, np.log(x)] if (x > 0).all() else [x]
    stretches = [_between(_at_widest_gaps(each, passed, k)) for each in scales if x.shape[-1] >= k]
    fixed = np.broadcast_to(_designed(k)[..., None], (*_designed(k).shape, len(x)))
    low, high = np.concatenate([fixed[:1], *(each[None] for each in stretches), fixed[1:]]).transpose(1, 2, 0, 3)
    belongs = (ranks >= low[..., None]) & (ranks < high[..., None])
    found = np.concatenate([belongs[list(role)] for role in _roles(tuple(families))], 1)
    if (cause := rows.known.get("cause")) is not None:  # which decides where it is known
        named = cause == np.arange(1, k + 1)[:, None, None, None]
        found = np.where(cause > 0, named, found)[:, : 1 if np.all(rows.count(cause == 0) == 0) else None]
    return found


def _split_and_merged(rows: Sample, current: np.ndarray) -> np.ndarray:
    """A component that the others could stand in for gives them its rows, and takes half of another's (Ueda, Nakano,
    Ghahramani and Hinton 2000, "SMEM algorithm for mixture models")."""
    k, current = len(current), np.nan_to_num(current) + 1e-300
    alone = rows.count(current**2)  # how many rows are clearly its own
    found = []
    for spare in alone.argsort(0)[:_SPARE]:
        is_spare = (np.arange(k)[:, None] == spare)[..., None]
        merged = np.where(is_spare, 0.0, current) / np.where(is_spare, 0.0, current).sum(0)
        for step in range(1, k):
            is_split = np.roll(is_spare, step, 0)
            own = (merged * is_split).sum(0)
            upper = own * (rows.x > (rows.count(own * rows.x) / rows.count(own))[:, None])
            found.append(merged + upper * (is_spare * 1.0 - is_split))
    return np.stack(found, 1)


def _at_widest_gaps(x: np.ndarray, passed: np.ndarray, k: int) -> np.ndarray:
    widest = np.sort(np.diff(x).argsort(-1)[:, 1 - k :], -1)
    return np.take_along_axis(passed, widest, -1).T


def _between(cuts: np.ndarray) -> np.ndarray:
    """The lower and the upper end of each stretch of ranks."""
    edges = np.concatenate([np.zeros((1, *cuts.shape[1:])), cuts, np.ones((1, *cuts.shape[1:]))])
    return np.array([edges[:-1], edges[1:]])


@lru_cache(maxsize=16)
def _designed(k: int) -> np.ndarray:
    """As (proposals, ends, components): equal stretches, then cuts and windows that are spread evenly at random."""
    rng = np.random.default_rng(0)

    def spread(count: int, size: int) -> np.ndarray:
        """A Latin hypercube, drawn toward both ends, where a small component is seen most often."""
        even = np.array([rng.permutation(count) + 0.5 for _ in range(size)]).reshape(size, count).T / count
        return (even + np.sin(even * np.pi / 2) ** 2) / 2

    found = [_between(np.arange(1, k) / k), *(_between(np.sort(cuts)) for cuts in spread(_CUTS * k, k - 1))]
    found.append(np.c_[_between(np.arange(1, k - 1) / (k - 1)), [0.25, 0.75]])
    for centre, *cuts in spread(_WINDOWS * k, k - 1):
        found.append(np.c_[_between(np.sort(cuts)), centre + np.array([-0.25, 0.25]) / k])
    return np.array(found)


@lru_cache(maxsize=64)
def _roles(families: tuple[Family, ...]) -> list[tuple[int, ...]]:
    """Which stretch each component takes, in ways that differ in the order of the families."""
    k, rng = len(families), np.random.default_rng(0)
    shuffled = itertools.chain([range(k)], (rng.permutation(k).tolist() for _ in range(20 * _ROLES)))
    ways: dict[tuple[Family, ...], tuple[int, ...]] = {}
    for role in shuffled:
        ways.setdefault(tuple(families[i] for i in np.argsort(role)), tuple(role))
    return list(ways.values())[:_ROLES]
