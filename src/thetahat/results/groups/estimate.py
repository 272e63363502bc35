"""A quantity with its error and interval, for each of many groups."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from thetahat.data.keys import Keys
from thetahat.inference.confidence import Confidence
from thetahat.results.estimate import Interval, label
from thetahat.results.plain import FORMAT_VERSION, frame, plain
from thetahat.results.shown import Shown

if TYPE_CHECKING:
    import pandas

    from thetahat.render.summary import Summary


@dataclass(frozen=True, eq=False, repr=False)
class GroupEstimate(Shown):
    """Arrays with the groups on their first axis. A group without an estimate has NaN, but may still have bounds."""

    name: str
    at: Any  # the argument, such as the q of a quantile, or None
    value: np.ndarray
    se: np.ndarray
    ci: Interval
    _keys: Keys
    given: Any = None  # the value that X is given to be above
    prediction: Interval | None = None  # of a forecast: for the count itself
    at_risk: np.ndarray | None = None  # likewise, the weight of each group's rows that have had no event

    @property
    def groups(self) -> np.ndarray:
        return frozen(self._keys.labels)

    def _first_names(self, most: int) -> list[str]:
        return [self._keys.shown(group) for group in range(min(most, len(self._keys)))]

    def entries(self) -> dict[str, tuple[np.ndarray, np.ndarray, Interval]]:
        """The values, errors and intervals at each argument, under names such as "quantile(0.1)"."""
        names = [label(self.name, self.at, self.given, i) for i in range(self.value.size // len(self._keys))]
        parts = np.broadcast_arrays(self.value, self.se, *self.ci, self.ci.description)
        each = zip(names, *(part.reshape(len(self._keys), -1).T for part in parts))
        return {
            name: (value, se, Interval(low, high, method, self.ci.level, self.ci.side))
            for name, value, se, low, high, method in each
        }

    def to_columns(self) -> dict[str, Any]:
        """A row for each group."""
        columns: dict[str, Any] = {}
        for position, (name, entry) in enumerate(self.entries().items()):
            columns |= estimate_columns(name, *entry)
            for side, end in zip(("low", "high"), self.prediction or ()):
                columns[f"{name}_count_{side}"] = end.reshape(len(self._keys), -1)[:, position]
        return with_keys(self._keys, columns)

    def to_frame(self) -> "pandas.DataFrame":
        return frame(self.to_columns())

    def to_dict(self) -> dict[str, Any]:
        record = {"format_version": FORMAT_VERSION, "name": self.name, "at": self.at, "groups": self.groups}
        record |= {"value": self.value, "se": self.se, "ci": np.stack(self.ci, -1), "ci_method": self.ci.method}
        record |= {} if self.given is None else {"given": self.given}
        if self.prediction:
            record |= {"prediction": np.stack(self.prediction, -1), "at_risk": self.at_risk}
        return plain(record | {"level": self.ci.level, "side": self.ci.side})

    def _summary(self, confidence: Confidence) -> "Summary":
        from thetahat.render.summaries.groups import group_estimate_summary

        return group_estimate_summary(self)


def estimate_columns(name: str, value: np.ndarray, se: np.ndarray, interval: Interval) -> dict[str, np.ndarray]:
    method = np.where(np.isnan(interval.low), "", interval.method)
    return {name: value, f"{name}_se": se, f"{name}_low": interval.low, f"{name}_high": interval.high} | {
        f"{name}_method": method
    }


def with_keys(keys: Keys, columns: dict[str, Any]) -> dict[str, Any]:
    """The labels first, under their own names unless the table already has such a column."""
    return {f"group_{c.name}" if c.name in columns else c.name: c.values for c in keys.columns} | columns


def frozen(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array
