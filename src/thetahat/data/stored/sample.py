"""A sample whose rows are not in memory."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, NoReturn

import numpy as np

from thetahat.data.sample import Known, Sample
from thetahat.data.stored.digest import Digest, joined
from thetahat.data.stored.parts import Parts, Result
from thetahat.errors import InputError


@dataclass(slots=True, kw_only=True)
class StoredSample(Sample):
    """Its arrays are only a pilot with the extreme rows, which settles every question of bounds. Its counts and totals
    are those of all the rows, and `each` reaches the rows themselves. Whatever else would need them is refused."""

    digest: Digest
    parts: Parts
    summed: Any = None  # the likelihood, if the first pass could reduce it to sums
    changes: tuple[Callable[[Known], Known], ...] = ()  # still to be made to each part

    @classmethod
    def of(cls, digest: Digest, parts: Parts, summed: Any = None) -> "StoredSample":
        once = np.minimum(
            np.ones(digest.extremes.rows), 1 if digest.extremes.weights is None else digest.extremes.weights
        )
        pilot = joined([digest.pilot, replace(digest.extremes, weights=once)])
        return cls(**_fields_of(pilot), digest=digest, parts=parts, summed=summed)

    @property
    def pilot(self) -> Sample:
        return Sample(**_fields_of(self))

    def with_pilot(self, pilot: Sample) -> "StoredSample":
        return replace(self, **_fields_of(pilot))

    def each(self, work: Callable[[Sample], Result]) -> Iterable[Result]:
        """One pass over all the rows."""
        return self.parts.map(partial(_changed, self.changes, work))

    def knowing(self, change: Callable[[Known], Known]) -> "StoredSample":
        known = change(self.known)
        if known.keys() == self.known.keys() and all(np.all(known[name] == self.known[name]) for name in known):
            return self
        return replace(self, known=known, changes=(*self.changes, change), summed=None)

    @property
    def nobs(self) -> float:
        return self.digest.counts.sum()

    @property
    def weighted_rows(self) -> int | None:
        return self.digest.rows if self.digest.weighted else None

    @property
    def whole_weights(self) -> bool:
        return self.digest.whole_weights

    def count_of(self, kind: int) -> float:
        return self.digest.counts[kind]

    def total(self, name: str) -> float:
        return self.digest.totals[name]

    def count(self, rows: np.ndarray) -> NoReturn:
        refuse_stored("This")

    def map(self, change: Callable[[np.ndarray], np.ndarray]) -> NoReturn:
        refuse_stored("This")


def require_in_memory(sample: Sample, what: str) -> None:
    if isinstance(sample, StoredSample):
        refuse_stored(what)


def refuse_stored(what: str) -> NoReturn:
    raise InputError(
        f"{what} needs all the rows in memory, and these data were too large, so they were fitted in chunks. Load the"
        " columns, or a random part of their rows, into a data frame, and fit that."
    )


def _fields_of(sample: Sample) -> dict[str, Any]:
    return {field.name: getattr(sample, field.name) for field in fields(Sample)}


def _changed(changes: Iterable[Callable[[Known], Known]], work: Callable[[Sample], Result], part: Sample) -> Result:
    for change in changes:
        part = part.knowing(change)
    return work(part)
