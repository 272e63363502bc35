"""The questions that can be put to a fitted distribution, by name."""

from collections.abc import Callable
from functools import partial

import numpy as np

from thetahat.errors import InputError
from thetahat.inference.answers import Answer, mean, quantile, tail
from thetahat.inference.confidence import Confidence
from thetahat.inference.fitted import Fitted
from thetahat.inference.new_value import new_value
from thetahat.inference.threshold import above_threshold, require_above, require_whole, return_level


def _quantile(at: Fitted, q: np.ndarray, confidence: Confidence) -> Answer:
    return above_threshold(at, "quantile", q, quantile(at, q, confidence))


def _tail(name: str, at: Fitted, x: np.ndarray, confidence: Confidence) -> Answer:
    require_above(at, name, x)
    return tail(at, x, name == "sf", confidence)


def _mean(at: Fitted, _: np.ndarray, confidence: Confidence) -> Answer:
    require_whole(at, "The mean")
    return mean(at, confidence)


def _new_value(at: Fitted, nothing: np.ndarray, confidence: Confidence) -> Answer:
    require_whole(at, "The interval for a new value")
    return new_value(at, nothing, confidence)


# Each takes the distributions, an argument for each, and the confidence.
QUESTIONS: dict[str, Callable[[Fitted, np.ndarray, Confidence], Answer]] = {
    "quantile": _quantile,
    "return_level": return_level,
    "sf": partial(_tail, "sf"),
    "cdf": partial(_tail, "cdf"),
    "mean": _mean,
    "new_value": _new_value,
}


def checked_argument(name: str, values: np.ndarray | float) -> np.ndarray:
    """Numbers that one of `QUESTIONS` can take."""
    at = np.asarray(values, float)
    if name == "quantile" and (outside := ~((at > 0) & (at < 1))).any():
        raise InputError(f"q must lie between 0 and 1, such as 0.1 for B10; it is {at[outside][0]:g}.")
    if np.isnan(at).any():
        raise InputError(f"The argument of {name} must be a number; it is nan.")
    return at
