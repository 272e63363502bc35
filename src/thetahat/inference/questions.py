"""The questions that can be put to a fitted distribution, by name."""

from collections.abc import Callable

import numpy as np

from thetahat.errors import InputError
from thetahat.inference.answers import Answer, mean, quantile, tail
from thetahat.inference.confidence import Confidence
from thetahat.inference.fitted import Fitted
from thetahat.inference.new_value import new_value

# Each takes the distributions, an argument for each, and the confidence.
QUESTIONS: dict[str, Callable[[Fitted, np.ndarray, Confidence], Answer]] = {
    "quantile": quantile,
    "return_level": lambda at, period, confidence: quantile(at, 1 - 1 / period, confidence),
    "sf": lambda at, x, confidence: tail(at, x, True, confidence),
    "cdf": lambda at, x, confidence: tail(at, x, False, confidence),
    "mean": lambda at, _, confidence: mean(at, confidence),
    "new_value": new_value,
}


def checked_argument(name: str, values: np.ndarray | float) -> np.ndarray:
    """Numbers that one of `QUESTIONS` can take."""
    at = np.asarray(values, float)
    if name == "quantile" and (outside := ~((at > 0) & (at < 1))).any():
        raise InputError(f"q must lie between 0 and 1, such as 0.1 for B10; it is {at[outside][0]:g}.")
    if name == "return_level" and not ((at > 1) & (at < 1e15)).all():
        raise InputError("period counts observations, such as 100 years, and must be above 1 and below 1e15.")
    if np.isnan(at).any():
        raise InputError(f"The argument of {name} must be a number; it is nan.")
    return at
