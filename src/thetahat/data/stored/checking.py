"""Checking rows a chunk at a time, to the same effect as checking them all at once."""

from dataclasses import dataclass, field, replace

import numpy as np

from thetahat.data import labels
from thetahat.data.given import Given, Roles
from thetahat.data.keywords import FLAGS, Causes, Condition
from thetahat.data.observe import NothingToFit, Source, marks_note, observe
from thetahat.data.sample import Sample
from thetahat.families.family import Family
from thetahat.io.columns import as_column
from thetahat.io.table import Column, Rows, Table


def is_chunked(family: Family, roles: Roles, table: Table | None) -> bool:
    """Whether to read in chunks. An array that is given beside the table shows that its rows fit in memory."""
    if family.peaks and (family.peaks.decluster or family.peaks.years):  # each is about all the rows at once
        return False
    if table is None or not all(
        np.isscalar(value) or isinstance(value, str | Condition | Causes | None) for value in roles.values()
    ):
        return False
    return any(isinstance(value, str) for value in roles.values()) and table.is_large


@dataclass
class Remarks:
    """What some chunks have to say of themselves, apart from their rows."""

    name: str = ""
    notes: tuple[str, ...] = ()
    dropped: int = 0
    marked: int = 0  # cells written with < or >
    # A chunk's labels may be fine alone and clash with another's: (role, column) -> label -> where it was first met.
    labels: dict[tuple[str, str], dict[object, str]] = field(default_factory=dict)
    nothing: NothingToFit | None = None  # why a chunk had no usable row

    def add(self, other: "Remarks") -> None:
        self.name = self.name or other.name
        self.notes = tuple(dict.fromkeys(self.notes + other.notes))
        self.dropped, self.marked = self.dropped + other.dropped, self.marked + other.marked
        self.nothing = other.nothing if other.dropped or not self.nothing else self.nothing
        for column, places in other.labels.items():
            known = self.labels.setdefault(column, {})
            known |= {label: place for label, place in places.items() if label not in known}


@dataclass(frozen=True)
class Checker:
    family: Family
    success: object
    missing: str

    def observe(self, given: Given) -> tuple[Sample, Source, Given]:
        """Also the columns, in just the sample's rows."""
        sample, source = observe(self.family, given, self.success, self.missing)
        if source.kept is not None:
            given = given.keep(np.bincount(source.kept, minlength=len(given)))
        return sample, source, given

    def check(self, given: Given) -> tuple[Sample | None, np.ndarray | None, Remarks]:
        """The chunk's sample, unless it has no usable row, and which of its rows that kept."""
        try:
            sample, source, given = self.observe(given)
        except NothingToFit as error:
            nothing = NothingToFit(str(error), error.dropped)  # without the traceback, which holds the chunk
            return None, np.arange(0), Remarks("", given.rows.notes, error.dropped, nothing=nothing)
        notes = tuple(note for note in source.notes if note != marks_note(source.marked))
        remarks = Remarks(source.name, notes, source.dropped, source.marked)
        for role in given.columns.keys() & {*FLAGS, *["x"] * self.family.binary}:
            remarks.labels[role, given.columns[role].name] = _first_places(given, role)
        return sample, source.kept, remarks

    def source(self, remarks: Remarks) -> Source:
        """Of all the chunks, once their labels are found to agree."""
        if not remarks.name:
            raise remarks.nothing or NothingToFit("The data have no rows: there is nothing to fit.")
        source = Source(remarks.name, remarks.notes, dropped=remarks.dropped)
        for (role, name), places in remarks.labels.items():
            column = Column(name, as_column(list(places), name).values)
            given = Given({role: column}, {}, Rows({}, list(places.values()).__getitem__))
            if role == "x":
                source.success = labels.outcomes(given, self.success)[1]
            else:
                labels.flag(given, role)
        return replace(source, notes=(*source.notes, marks_note(remarks.marked))) if remarks.marked else source


def _first_places(given: Given, role: str) -> dict[object, str]:
    """The column has passed as one of two outcomes, so it has few labels."""
    values = given.columns[role].values
    places, unseen = {}, np.ones(len(values), bool)
    while unseen[first := int(unseen.argmax())]:
        places[values.item(first)] = given.place(first)
        unseen &= values != values[first]
    return places
