"""One problem or a batch of them, in the same code.

A quantity with one value for each problem (each *lane*) is a plain number for a single problem and an array for a
batch. Vectors and matrices put the lanes last: (k,) or (k, lanes), and (k, k) or (k, k, lanes). A single problem so
runs at the speed of scalar arithmetic, and a batch at that of NumPy.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

Lanes: TypeAlias = Any  # a number or truth value for each lane
Index: TypeAlias = np.ndarray | None  # some lanes of a batch, or None for the single problem
Record = TypeVar("Record", bound=tuple)  # a named tuple whose fields all have the lanes last

_ARRAY = np.ndarray


def where(condition: Lanes, yes: Any, no: Any) -> Any:
    if type(condition) is _ARRAY:
        return np.where(condition, yes, no)
    return yes if condition else no


def some(condition: Lanes) -> bool:
    return bool(condition.any() if type(condition) is _ARRAY else condition)


def every(condition: Lanes) -> bool:
    return bool(condition.all() if type(condition) is _ARRAY else condition)


def negate(condition: Lanes) -> Lanes:
    return ~condition if type(condition) is _ARRAY else not condition


def full(value: Any, like: Lanes) -> Lanes:
    return np.full(like.shape, value) if type(like) is _ARRAY else value


def inner(a: np.ndarray, b: np.ndarray) -> Lanes:
    return float(a.dot(b)) if a.ndim == 1 else np.einsum("il,il->l", a, b)


def diagonal(matrix: np.ndarray) -> np.ndarray:
    """A view that can be written to."""
    return np.einsum("ii...->i...", matrix)


def pick(values: Any, index: Index) -> Any:
    """Some lanes of a quantity; one that all lanes share stays as it is."""
    return values[..., index] if index is not None and type(values) is _ARRAY else values


def take(record: Record, index: Index) -> Record:
    return record if index is None else type(record)(*(pick(field, index) for field in record))


def choose(condition: Lanes, yes: Record, no: Record) -> Record:
    if type(condition) is not _ARRAY:
        return yes if condition else no
    if not condition.any():
        return no
    if condition.all() and all(type(field) is _ARRAY for field in yes):
        return yes
    return type(no)(*(np.where(condition, a, b) for a, b in zip(yes, no)))


def revise(condition: Lanes, record: Record, work: Callable[[Index], Record]) -> Record:
    """The record, with `work(index)` in the lanes where the condition holds. The other lanes cost nothing."""
    if not some(condition):
        return record
    if type(condition) is not _ARRAY:
        return work(None)
    index = np.flatnonzero(condition)
    fields = [field.copy() for field in record]
    for field, part in zip(fields, work(index)):
        field[..., index] = part
    return type(record)(*fields)
