"""Columns of two outcomes, as truth values."""

import re
from collections.abc import Callable, Collection
from typing import NoReturn

import numpy as np

from thetahat.data.given import Given, shown
from thetahat.data.keywords import FLAGS
from thetahat.errors import InputError
from thetahat.io.names import quoted

_TRUTH_VALUES = [("1", "0"), ("yes", "no"), ("y", "n")]
_OUTCOMES = [*_TRUTH_VALUES, ("pass", "fail"), ("success", "failure")]

# Words for a value that was observed. Each set is one kind of event: "failed" beside "dead" leaves open which is meant.
_EVENTS = [
    {"failed", "failure", "failures", "fail", "f"},
    {"broken", "broke", "fracture", "fractured"},
    {"dead", "died", "death", "deceased"},
    {"relapse", "relapsed", "recurrence"},
    {"event"},
    {"observed", "exact", "uncensored", "not censored", "complete", "detected", "detect"},
]
_CENSORED = {"censored", "censoring", "censor", "cens", "c"}  # on whichever side the keyword says
_CENSORED_ON = {
    "right": {"right censored", "right", "suspended", "suspension", "suspensions", "s", "running", "working"}
    | {"operating", "in service", "unfailed", "not failed", "no event", "alive", "living", "survived", "surviving"}
    | {"survivor", "survival", "withdrawn", "lost to follow up", "lost to followup", "susp", "rc", "no failure"}
    | {"still running", "still working", "still alive", "runout", "run out", "intact", "unbroken", "not broken"},
    "left": {"left censored", "left", "nondetect", "non detect", "not detected", "undetected", "nd", "bdl"},
}
_PASSED = {"pass", "passed", "p", "success", "ok"}  # the event in some studies, and its absence in others


def flag(given: Given, role: str) -> tuple[np.ndarray, tuple[str, ...]]:
    """Which rows a flag marks as censored, and notes on how its words were read.

    A word means the same whichever others occur, so a chunk of the rows is read as the whole would be.
    """
    values = given.columns[role].values
    if values.dtype != object:
        true, others = _ones(values)
        if others is not None:
            _refuse_flag(given, role, others)
        return ~true if role == "event" else true, ()

    labels, side, title = _Labels(values, _word), FLAGS[role], given.title(role)
    censored = _CENSORED | _CENSORED_ON[side]
    vocabularies: list[Collection[str]] = [*_TRUTH_VALUES, *(event | censored for event in _EVENTS)]
    words = max(vocabularies, key=lambda words: len(labels.keys.keys() & words))
    if not (known := labels.among(*words)).all():
        _refuse_flag(given, role, ~known)
    if isinstance(words, tuple):
        notes = () if words[0] == "1" else (f"In {title}, {words[0]!r} counted as true.",)
        return labels.among(words[role == "event"]), notes
    meanings = {key: f"{side}-censored" if key in censored else "observed" for key in labels.keys}
    return labels.among(*censored), tuple(f"In {title}, {key!r} counted as {to}." for key, to in meanings.items())


def _refuse_flag(given: Given, role: str, unknown: np.ndarray) -> NoReturn:
    """Show the condition that would say what the labels do not."""
    column = given.columns[role]
    found = _Labels(column.values, _word).keys
    events = [label for word, label in found.items() if any(word in event for event in _EVENTS)]
    label = found.get("t", events[0] if events else column.values[unknown.argmax()])  # beside T, F is false
    observed = role == "event" if "t" in found else _word(label) not in _PASSED.union(_CENSORED, *_CENSORED_ON.values())
    test = f"{'==' if observed == (role == 'event') else '!='} {shown(label)}"
    if column.name == role and role not in given.rows.columns:
        written = f"{role}=(np.asarray(labels) {test})"
    else:
        condition = f"{column.name if column.name.isidentifier() else f'`{column.name}`'} {test}"
        written = f'{role}="{condition}" (--{role.replace("_", "-")} "{condition}")'
    given.refuse(
        role,
        unknown,
        f"must be 0 or 1, true or false, yes or no, or words that say which rows are {FLAGS[role]}-censored",
        f"If {shown(label)} marks the rows that {'were observed' if observed else 'are censored'}, write {written}.",
    )


def outcomes(given: Given, success: object) -> tuple[np.ndarray, str]:
    """Which rows of `x` are successes, and the label that counted as one."""
    values = given.columns["x"].values
    if success is None and values.dtype != object:
        advice = "For two other labels, name one with success=; for counts out of trials, the family is binomial."
        ones, others = _ones(values)
        if others is not None:
            given.refuse("x", others, "must be 0 or 1", advice)
        return ones, "True" if values.dtype == bool else "1"
    labels = _Labels(values)
    listed = ", ".join(map(shown, list(labels.keys.values())[:5]))
    if len(labels.keys) > 2:
        common = sorted(labels.keys, key=lambda key: (key != label_key(success), -labels.among(key).sum()))[:2]
        given.refuse("x", ~labels.among(*common), f"must have two outcomes at most, but has {len(labels.keys)}")
    if success is None:
        key = next((pair[0] for pair in _OUTCOMES if labels.keys.keys() <= set(pair)), None)
        if key is None:
            raise InputError(
                f"{given.title('x')} has the labels {listed}. Say which one counts with success= (--success)."
            )
        return labels.among(key), shown(labels.keys.get(key, key))
    key = label_key(success)
    alike = {str(label).strip().casefold() for label in labels.spellings.get(key, ())}
    if len(alike) > 1 and key not in ("0", "1"):
        raise InputError(
            f"success={success!r} has the value of each of {quoted(sorted(alike))} in {given.title('x')}. Spell them"
            " alike or, if they are different outcomes, name them by words."
        )
    cases = {str(label).strip() for label in labels.spellings.get(key, ())}
    if len(labels.keys) == len(key) == 1 and len(cases) > 1 and key.isalpha() and key not in "yn":
        raise InputError(
            f"{given.title('x')} has only {quoted(sorted(cases))}, which differ just in letter case. If they are two"
            " outcomes, name them by words; if they are one, spell them alike."
        )
    if key not in labels.keys and len(labels.keys) == 2:
        raise InputError(f"success={success!r} is not among the labels of {given.title('x')}, which are {listed}.")
    return labels.among(key), shown(labels.keys.get(key, success))


def _ones(values: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Which numbers are 1, and which are neither 0 nor 1, if any is."""
    if values.dtype == bool:
        return values, None
    ones, zeros = values == 1, values == 0
    return ones, None if np.count_nonzero(ones) + np.count_nonzero(zeros) == len(values) else ~(ones | zeros)


def label_key(label: object) -> str:
    """What makes labels the same: not their letter case, stray spaces, or how a number or truth value is written."""
    text = str(label).strip().casefold()
    text = {"true": "1", "false": "0"}.get(text, text)
    try:
        return f"{float(text.replace(',', '.')):.15g}"
    except ValueError:
        return text


def means_alive(label: object) -> bool:
    """As a column of causes may say of a row that has not failed."""
    return _word(label) in {"", "0", "none", *_CENSORED, *_CENSORED_ON["right"]} - {"c", "s"}


def _word(label: object) -> str:
    """As `label_key`, for which "right-censored" and "right_censored" would be two labels."""
    return re.sub(r"(?<=[a-z])[-_ ]+(?=[a-z])", " ", label_key(label))


class _Labels:
    _MANY = 50

    def __init__(self, values: np.ndarray, key: Callable[[object], str] = label_key) -> None:
        self.values = values
        self.spellings: dict[str, list[object]] = {}
        for label in list(dict.fromkeys(values.tolist()))[: self._MANY]:
            self.spellings.setdefault(key(label), []).append(label)
        self.keys = {key: labels[0] for key, labels in self.spellings.items()}

    def among(self, *keys: str) -> np.ndarray:
        found = np.zeros(len(self.values), bool)
        for key in self.spellings.keys() & keys:
            for label in self.spellings[key]:
                found |= self.values == label
        return found
