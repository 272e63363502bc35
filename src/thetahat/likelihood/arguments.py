"""The arguments of a user's function, which are numbers and arrays, as the flat list of parameters that is searched."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Argument:
    name: str
    values: np.ndarray  # with no dimensions for a number
    labels: Sequence[Any] = ()  # the axes of a pandas Series or frame
    kind: Callable[..., Any] | None = None  # and its type

    @cached_property
    def entries(self) -> list[str]:
        if not self.values.ndim:
            return [self.name]
        places = itertools.product(*(self.labels or map(range, self.values.shape)))
        return [f"{self.name}[{','.join(map(str, place))}]" for place in places]

    def each(self, rows: np.ndarray) -> Any:
        """As the function takes it, from each row of entries. Nothing that the function does to it is seen here."""
        if not self.values.ndim:
            return rows[:, 0].tolist()
        arrays = rows.reshape(-1, *self.values.shape).copy()
        return (self.kind(array, *self.labels) for array in arrays) if self.kind else arrays

    def flattened(self, given: Any) -> np.ndarray:
        """A number for each entry, from something shaped like the argument. Labels go by name, as pandas has it."""
        if self.labels and hasattr(given, "reindex"):
            given = given.reindex(**dict(zip(("index", "columns"), self.labels)))
        array = np.asarray(given, float)
        if array.shape != self.values.shape and not array.size == self.values.size == 1:
            raise ValueError(f"its shape is {array.shape}, and that of {self.name} is {self.values.shape}")
        return array.ravel()


class Arguments:
    def __init__(self, varying: Sequence[Argument], fixed: Mapping[str, float], constants: Mapping[str, Any]) -> None:
        """`fixed` has the entries that are held. `constants` are the numbers that are passed on as they were given."""
        self.varying, self.constants = varying, constants
        entries = [entry for each in varying for entry in each.entries]
        self.names = [entry for entry in entries if entry not in fixed]
        self.free = np.array([entry not in fixed for entry in entries], bool)
        self._held = (
            np.array([[fixed.get(entry, 0.0) for entry in entries]]) if len(self.names) < len(entries) else None
        )
        ends = itertools.accumulate(each.values.size for each in varying)
        self._spans = [slice(end - each.values.size, end) for each, end in zip(varying, ends)]
        self._keywords = [*(each.name for each in varying), *constants]
        self._plain = self._keywords == self.names and not any(each.values.ndim for each in varying)

    def at(self, points: np.ndarray) -> Iterator[dict[str, Any]]:
        """The keywords at each row of free entries."""
        if self._plain:
            return (dict(zip(self.names, row)) for row in points.tolist())
        if self._held is not None:
            free, points = points, np.repeat(self._held, len(points), 0)
            points[:, self.free] = free
        columns = [each.each(points[:, span]) for each, span in zip(self.varying, self._spans)]
        columns += [[value] * len(points) for value in self.constants.values()]
        return (dict(zip(self._keywords, row)) for row in zip(*columns))
