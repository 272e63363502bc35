"""What a search met on its way that the reader of a verdict should be told."""

from enum import Enum, auto


class Remark(Enum):
    SPIKES = auto()  # the likelihood is unbounded somewhere else
    RELABELLED = auto()  # other values of the parameters give the same distribution
    ROUNDING = auto()  # the formula cancels where the search stopped
    OUT_OF_RANGE = auto()  # the maximum cannot be reached in floating point
    AT_END = auto()  # the search stopped with an end of the support on a value of the sample
