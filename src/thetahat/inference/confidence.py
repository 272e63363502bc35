"""What an interval is asked to be, and what comes back."""

import numbers
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, NamedTuple, get_args

import numpy as np

from thetahat.errors import InputError, brief

Side = Literal["both", "lower", "upper"]
Method = Literal["auto", "exact", "modified", "calibrated", "profile", "robust", "wald", "wald_link", "bootstrap"]


@dataclass(frozen=True)
class Confidence:
    level: float = 0.95
    method: str = "auto"
    side: str = "both"
    rng: object = None
    large: bool = False  # set by `policy.py`: Wald's interval will do
    miss: float | None = None  # 1 - level, where that would lose its digits

    def __post_init__(self) -> None:
        if not isinstance(self.level, numbers.Real) or not 0 < self.level < 1:
            raise InputError(f"level must lie between 0 and 1, such as 0.95 for 95%; it is {brief(self.level)}.")
        for name, allowed in (("method", get_args(Method)), ("side", get_args(Side))):
            if not isinstance(given := getattr(self, name), str) or given not in allowed:
                raise InputError(f"{name} must be one of {', '.join(allowed)}; it is {brief(given)}.")

    @property
    def misses(self) -> tuple[float, float]:
        """The chance that the truth is below the interval, and above it."""
        miss = self.miss or 1 - self.level
        return {"both": (miss / 2, miss / 2), "lower": (miss, 0.0), "upper": (0.0, miss)}[self.side]

    @property
    def sides(self) -> tuple[tuple[int, float], ...]:
        """-1 and +1, each with its chance of a miss."""
        return tuple(zip((-1, 1), self.misses))

    @property
    def normal_scores(self) -> tuple[float, float]:
        low, high = (NormalDist().inv_cdf(miss) if 0 < miss < 1 else (miss - 0.5) * np.inf for miss in self.misses)
        return np.float64(low), np.float64(-high)


class Bounds(NamedTuple):
    """For each element of a quantity. A method gives NaN in those that it does not suit."""

    low: np.ndarray
    high: np.ndarray
    method: np.ndarray  # "exact (Garwood)", "profile", ...

    @classmethod
    def blank(cls, count: int) -> "Bounds":
        return cls(np.full(count, np.nan), np.full(count, np.nan), np.full(count, "", object))

    def put(self, index: np.ndarray, found: "Bounds") -> None:
        for whole, part in zip(self, found):
            whole[index] = part
