"""Columns of two outcomes, as truth values."""

from typing import Any

import numpy as np

from thetahat.data.given import Given, shown
from thetahat.errors import InputError

_PAIRS = [("1", "0"), ("yes", "no"), ("pass", "fail"), ("y", "n"), ("success", "failure")]


def flag(given: Given, role: str) -> tuple[np.ndarray, str | None]:
    """The truth values of a flag, and the word that counted as true, if it is written in words."""
    values = given.columns[role].values
    if values.dtype != object:
        return _zero_or_one(given, role, "must be 0 or 1, true or false", ""), None
    labels = _Labels(values)
    pair = max(_PAIRS, key=lambda pair: len(labels.keys.keys() & set(pair)))
    given.require(role, labels.among(*pair), "must be 0 or 1, true or false, yes or no, or pass or fail")
    return labels.among(pair[0]), pair[0]


def outcomes(given: Given, success: Any) -> tuple[np.ndarray, str]:
    """Which rows of `x` are successes, and the label that counted as one."""
    values = given.columns["x"].values
    if success is None and values.dtype != object:
        advice = "For two other labels, name one with success=; for counts out of trials, the family is binomial."
        return _zero_or_one(given, "x", "must be 0 or 1", advice), "True" if values.dtype == bool else "1"
    labels = _Labels(values)
    listed = ", ".join(map(shown, list(labels.keys.values())[:5]))
    if len(labels.keys) > 2:
        common = sorted(labels.keys, key=lambda key: (key != _key(success), -labels.among(key).sum()))[:2]
        given.refuse("x", ~labels.among(*common), f"must have two outcomes at most, but has {len(labels.keys)}")
    if success is None:
        key = next((pair[0] for pair in _PAIRS if labels.keys.keys() <= set(pair)), None)
        if key is None:
            raise InputError(
                f"{given.title('x')} has the labels {listed}. Say which one counts with success= (--success)."
            )
        return labels.among(key), shown(labels.keys.get(key, key))
    key = _key(success)
    if key not in labels.keys and len(labels.keys) == 2:
        raise InputError(f"success={success!r} is not among the labels of {given.title('x')}, which are {listed}.")
    return labels.among(key), shown(labels.keys.get(key, success))


def _zero_or_one(given: Given, role: str, cause: str, advice: str) -> np.ndarray:
    values = given.columns[role].values
    if values.dtype == bool:
        return values
    ones = values == 1
    if np.count_nonzero(ones) + np.count_nonzero(values == 0) < len(values):
        given.refuse(role, ~ones & (values != 0), cause, advice)
    return ones


def _key(label: Any) -> str:
    """What makes labels the same: not their letter case, stray spaces, or how a number or truth value is written."""
    text = str(label).strip().casefold()
    text = {"true": "1", "false": "0"}.get(text, text)
    try:
        return f"{float(text):.15g}"
    except ValueError:
        return text


class _Labels:
    _MANY = 50

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        self.distinct = list(dict.fromkeys(values.tolist()))[: self._MANY]
        self.keys = {_key(label): label for label in reversed(self.distinct)}
        self.keys = {_key(label): self.keys[_key(label)] for label in self.distinct}

    def among(self, *keys: str) -> np.ndarray:
        found = np.zeros(len(self.values), bool)
        for label in self.distinct:
            if _key(label) in keys:
                found |= self.values == label
        return found
