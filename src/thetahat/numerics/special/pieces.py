"""Tools for writing a piecewise formula once, for scalars and arrays alike."""

from collections.abc import Callable, Sequence

import numpy as np

from thetahat.numerics.batch import Mask, Numbers
from thetahat.numerics.jets import Jet, pairs

_BLOCK = 384  # elements, whose terms then stay in the cache


def either(chosen: Mask, first: Callable[..., Jet], second: Callable[..., Jet], *args: object) -> Jet:
    """The jet `first(*args)` where `chosen` holds, and `second(*args)` elsewhere.

    The commoner formula runs on everything and the other is patched in, so each must return new, distinct arrays.
    """
    if not chosen.ndim:
        return first(*args) if chosen else second(*args)
    count = np.count_nonzero(chosen)
    if count == chosen.size:
        return first(*args)
    if not count:
        return second(*args)
    if 2 * count > chosen.size:
        chosen, first, second = ~chosen, second, first
    jet = second(*args)
    places = chosen.ravel().nonzero()[0]
    for part, patch in zip(jet, first(*[pick(arg, chosen.shape, places) for arg in args])):
        part.put(places, patch)
    return jet


def pick(arg: object, shape: tuple[int, ...], places: np.ndarray) -> object:
    """The elements of a broadcast array at flat `places`. Anything but an array stands for all places."""
    if not isinstance(arg, np.ndarray):
        return arg
    return (arg if arg.shape == shape else np.broadcast_to(arg, shape)).take(places)


def in_blocks(function: Callable[..., Jet], counts: Numbers, args: Sequence[Numbers], wrt: tuple[int, ...]) -> Jet:
    """The jet `function(*args, wrt)` of a sum along a last axis, which is added to the arguments.

    Every element of a call gets as many terms as the neediest, so those with like `counts` are taken together.
    """
    if counts.size <= _BLOCK:
        return function(*(np.asarray(arg)[..., None] for arg in args), wrt)
    jet = np.empty((1 + len(wrt) + len(pairs(len(wrt))), counts.size))
    flat = [np.broadcast_to(arg, counts.shape).reshape(-1, 1) if np.size(arg) > 1 else np.ravel(arg) for arg in args]
    for places in np.array_split(counts.argsort(None, kind="stable"), -(-counts.size // _BLOCK)):
        jet[:, places] = function(*(arg[places] if arg.ndim > 1 else arg for arg in flat), wrt)
    return tuple(jet.reshape(len(jet), *counts.shape))


def undefined(x: Numbers, wrt: tuple[int, ...]) -> Jet:
    """The jet of a unary function outside its domain."""
    return (x * np.nan, x * np.nan, x * np.nan) if wrt else (x * np.nan,)


def horner(coefficients: Sequence[float], x: Numbers) -> Numbers:
    """A polynomial of degree one or more, highest power first."""
    if not x.ndim:
        point, value = float(x), 0.0
        for coefficient in coefficients:
            value = value * point + coefficient
        return np.float64(value)  # type: ignore[return-value]  # as `scalar`, without the cost of a call
    total = x * coefficients[0]
    for coefficient in coefficients[1:-1]:
        total += coefficient
        total *= x
    total += coefficients[-1]
    return total


def power_series(coefficients: Sequence[float]) -> Callable[[Numbers, tuple[int, ...]], Jet]:
    """The jet of a polynomial, lowest power first."""
    value, slope, curve = (np.polyder(np.array(coefficients[::-1], float), order).tolist() for order in range(3))

    def jet(x: Numbers, wrt: tuple[int, ...]) -> Jet:
        return (horner(value, x), horner(slope, x), horner(curve, x)) if wrt else (horner(value, x),)

    return jet
