"""The column that says which competing risk ended each life, as codes: 1, 2, ..., and 0 where none is given."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from thetahat.data.given import Given, Roles, blanks, gather_chunks, shown
from thetahat.data.keywords import Causes
from thetahat.data.labels import label_key, means_alive
from thetahat.errors import InputError
from thetahat.families.composed.competing import Competing
from thetahat.families.family import Family
from thetahat.io.labels import in_order
from thetahat.io.names import quoted
from thetahat.io.table import Column, Table

LABELS = "causes"  # the role of those that were learned beforehand


def labels_beforehand(family: Family, roles: Roles, table: Table) -> dict[str, Causes]:
    """A large table is checked a chunk at a time, and a chunk may lack a label."""
    if not (isinstance(roles.get("cause"), str) and table.is_large):
        return {}
    return {LABELS: _causes(family, gather_chunks({"cause": roles["cause"]}, table))}


def with_causes_coded(family: Family, given: Given) -> tuple[Given, tuple[str, ...]]:
    """Also a note of the numbers that labels got."""
    causes, column = given.scalars.get(LABELS) or _causes(family, [given]), given.columns["cause"]
    assert isinstance(causes, Causes)
    numbers = {label_key(label): code for code, label in enumerate(causes.labels, 1)}
    codes, named = np.zeros(len(given)), ~blanks(column.values)
    by_value = {value: numbers.get(label_key(value), 0) for value in set(column.values[named].tolist())}
    codes[named] = list(map(by_value.__getitem__, column.values[named].tolist()))
    told = ", ".join(f"{code} is {shown(label)}" for code, label in enumerate(causes.labels, 1) if label != code)
    scalars = {role: value for role, value in given.scalars.items() if role != LABELS}
    columns = given.columns | {"cause": Column(column.name, codes)}
    return replace(given, columns=columns, scalars=scalars), (f"The causes are numbered: {told}.",) * bool(told)


def _causes(family: Family, chunks: Iterable[Given]) -> Causes:
    if not isinstance(family.expressions, Competing):
        raise InputError(f"cause= is for competing risks, such as competing(weibull, 2), and not for {family.name}.")
    return causes_in(chunks, len(family.parts))


def causes_in(chunks: Iterable[Given], most: int) -> Causes:
    found = dict[str, object]()
    for given in chunks:
        values = given.columns["cause"].values
        for label in dict.fromkeys(values[~blanks(values)].tolist()):
            if not means_alive(label):
                found.setdefault(label_key(label), label)
        if len(found) > most:
            raise InputError(
                f"{given.title('cause')} has {len(found):,} causes ({quoted(list(found.values()), 6)}), for at most"
                f" {most} components. Leave it blank where a row is censored or its cause is unknown."
            )
    if found.keys() <= set(map(label_key, range(1, most + 1))):
        return Causes(tuple(range(1, max(map(int, found), default=0) + 1)))
    return Causes(tuple(found[key] for key in in_order(list(found))))
