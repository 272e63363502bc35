"""A result outlives the call that made it, and the caller may then change the arrays that it was given."""

import numpy as np

from thetahat.data.sample import Sample
from thetahat.errors import InputError

_COPIED_ROWS = 100_000
CHANGED = (
    "An array that this fit was made from has been changed since. Large arrays are not copied: fit again,"
    " passing a copy if the array is to be used for something else."
)


def owned(sample: Sample) -> tuple[Sample, list[int] | None]:
    """A copy of the sample or, where copying would cost as much as fitting, the sample and its checksums."""
    if type(sample) is not Sample:  # a stored sample shares nothing with the caller
        return sample, None
    if sample.rows > _COPIED_ROWS:
        return sample, _checksums(sample)
    if sample.kind is None and sample.weights is None and not sample.known and not sample.truncated:
        return Sample(sample.x.copy()), None
    return sample.map(np.ndarray.copy), None


def require_unchanged(sample: Sample, checksums: list[int] | None) -> None:
    if checksums is not None and checksums != _checksums(sample):
        raise InputError(CHANGED)


def _checksums(sample: Sample) -> list[int]:
    sums = []

    def add(array: np.ndarray) -> np.ndarray:
        words = array.view(np.uint8)[: array.nbytes // 16 * 16].view(np.uint64)
        half = len(words) // 2  # halves apart, so that sorting in place is noticed
        sums.extend([int(words[:half].sum()), int(words[half:].sum()), *array[-16:].view(np.uint8).tolist()])
        return array

    sample.map(add)
    return sums
