"""The fit that `estimation.shortcut` found."""

from dataclasses import FrozenInstanceError
from functools import cached_property
from typing import Any

import numpy as np

from thetahat.data.observe import Source
from thetahat.data.origin import Origin
from thetahat.data.sample import Sample
from thetahat.estimation.estimate import estimate
from thetahat.estimation.outcome import SampleOutcome
from thetahat.estimation.shortcut import Shortcut
from thetahat.estimation.verdict import Status
from thetahat.families.family import Family
from thetahat.results.sample_fit import SampleFit


class QuickFit(SampleFit):
    """It has its verdict, estimates and errors at once, and makes the general outcome when anything else is asked."""

    status: Any = Status.INTERIOR
    has_estimate: Any = True
    _found: Shortcut

    def __init__(self, family: Family, found: Shortcut) -> None:
        self.__dict__.update(family=family, nobs=len(found.x), _found=found, _fixed={})

    def __setattr__(self, name: str, value: Any) -> None:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")  # a dataclass guards only its own fields here

    @property
    def params(self) -> dict[str, float]:
        return dict(zip(self.family.params, self._found.numbers))

    @property
    def se(self) -> dict[str, float]:
        names = self.family.params
        return dict(zip(names, self._found.numbers[len(names) :]))

    @property
    def loglik(self) -> float:
        return self._found.loglik

    @cached_property
    def _source(self) -> Source:
        return Source("x", origin=Origin.of("fit", {"family": self.family, "x": self._found.x}))

    @cached_property
    def _outcome(self) -> SampleOutcome:
        with np.errstate(all="ignore"):
            return estimate(self.family, Sample(self._found.x))
