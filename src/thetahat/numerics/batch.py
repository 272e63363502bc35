"""One problem or a batch of them, in the same code.

A quantity with one value for each problem (each *element* of the batch) is a scalar for a single problem and an array
for a batch. Vectors and matrices put the batch last: (k,) or (k, batch), and (k, k) or (k, k, batch). A single problem
so runs at the speed of scalar arithmetic, and a batch at that of NumPy.
"""

from collections.abc import Callable
from typing import TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

# A scalar is typed as an array of no dimensions, since only these functions need to tell the two apart.
Numbers: TypeAlias = np.ndarray  # a number for each element
Mask: TypeAlias = np.ndarray  # a truth value for each element
Condition: TypeAlias = np.ndarray | np.bool_ | bool
Index: TypeAlias = np.ndarray | None  # some elements of a batch, or None for the single problem
Record = TypeVar("Record", bound=tuple)  # a named tuple whose fields all have the batch last
Field = TypeVar("Field")

YES, NO = cast(Mask, True), cast(Mask, False)  # in every element
_ARRAY = np.ndarray


def scalar(value: float) -> Numbers:
    """With NumPy's arithmetic, which gives infinities where Python's raises."""
    return np.float64(value)  # type: ignore[return-value]


def where(condition: Condition, yes: ArrayLike, no: ArrayLike) -> Numbers:
    if type(condition) is _ARRAY:
        return np.where(condition, yes, no)
    return yes if condition else no  # type: ignore[return-value]


def some(condition: Condition) -> bool:
    return bool(np.count_nonzero(condition) if type(condition) is _ARRAY else condition)


def every(condition: Condition) -> bool:
    return bool(condition.all() if type(condition) is _ARRAY else condition)


def negate(condition: Condition) -> Mask:
    return ~condition if type(condition) is _ARRAY else not condition  # type: ignore[return-value]


def full(value: float, like: Numbers) -> Numbers:
    return np.full(like.shape, value) if type(like) is _ARRAY else value  # type: ignore[return-value]


def inner(a: np.ndarray, b: np.ndarray) -> Numbers:
    return float(a.dot(b)) if a.ndim == 1 else np.einsum("il,il->l", a, b)  # type: ignore[return-value]


def norm(vector: np.ndarray) -> Numbers:
    return inner(vector, vector) ** 0.5


def diagonal(matrix: np.ndarray) -> np.ndarray:
    return matrix.diagonal().T


def add_to_diagonal(matrix: np.ndarray, entries: ArrayLike) -> None:
    np.einsum("ii...->i...", matrix)[...] += entries


def in_each(vector: np.ndarray, like: np.ndarray) -> np.ndarray:
    """One vector, of shape (k,), for every element of another."""
    return (np.zeros(like.shape, vector.dtype).T + vector).T


def replaced(vector: np.ndarray, j: int | np.ndarray, entry: ArrayLike) -> np.ndarray:
    """A copy with another entry j, or other entries where a mask holds."""
    vector = vector.copy()
    vector[j] = entry
    return vector


def columns(vector: np.ndarray, index: Index) -> np.ndarray:
    """Some elements of a vector, where a single problem's vector stands for element 0."""
    return vector if index is None else (vector[:, None] if vector.ndim == 1 else vector)[:, index]


def pick(values: Field, index: Index) -> Field:
    """Some elements of a quantity; one that all elements share stays as it is."""
    return values[..., index] if index is not None and type(values) is _ARRAY else values  # type: ignore[index]


def take(record: Record, index: Index) -> Record:
    return record if index is None else type(record)(*(pick(field, index) for field in record))


def choose(condition: Condition, yes: Record, no: Record) -> Record:
    if type(condition) is not _ARRAY:
        return yes if condition else no
    if not condition.any():
        return no
    if condition.all() and all(type(field) is _ARRAY for field in yes):
        return yes
    return type(no)(*(np.where(condition, a, b) for a, b in zip(yes, no)))


def revise(condition: Condition, record: Record, work: Callable[[Index], Record]) -> Record:
    """The record, with `work(index)` in the elements where the condition holds. The others cost nothing."""
    if not some(condition):
        return record
    if type(condition) is not _ARRAY:
        return work(None)
    index = np.flatnonzero(condition)
    fields = [field.copy() for field in record]
    for field, part in zip(fields, work(index)):
        field[..., index] = part
    return type(record)(*fields)
