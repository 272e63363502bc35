"""A fit in two parts: the numbers that it found, which hold no rows, and its link to the data."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from thetahat.data.changes import NOTHING_SHARED, Checksum
from thetahat.data.observe import Source
from thetahat.data.origin import Origin
from thetahat.data.sample import Sample
from thetahat.estimation.closed_form import ClosedForm
from thetahat.estimation.estimate import estimate
from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import STATUS, Status
from thetahat.families.family import Family
from thetahat.likelihood.links import without_offset


class FitRecord(NamedTuple):
    family: Family
    nobs: float
    status: Status
    loglik: float  # without any penalty
    names: Collection[str]  # of the estimated parameters
    # All the parameters and coefficients in order, each with any fixed value. It may be empty if none is fixed.
    reported: Mapping[str, float | None]
    estimates: Sequence[float] | None = None
    errors: Sequence[float] = ()
    # The covariance is this matrix, scaled on both sides by this vector. Its own entries may underflow.
    scaled_cov: tuple[ArrayLike, ArrayLike] = (), ()

    @property
    def fixed(self) -> dict[str, float]:
        return {name: value for name, value in self.reported.items() if value is not None}

    @classmethod
    def of(cls, estimation: Estimation, nobs: float | None = None) -> "FitRecord":
        """The caller silences NumPy's warnings."""
        solution, nobs = estimation.solution, float(estimation.observations.nobs) if nobs is None else nobs
        loglik = estimation.unpenalized.value(solution.u) if estimation.penalized else solution.value
        verdict = estimation.family, int(nobs) if nobs % 1 == 0 else nobs, STATUS[solution.termination]
        model = float(without_offset(loglik)), estimation.names, estimation.reported
        if not solution.has_estimate:
            return cls(*verdict, *model)
        return cls(*verdict, *model, estimation.estimates.tolist(), estimation.errors.tolist(), estimation.scaled_cov)

    @classmethod
    def of_closed_form(cls, family: Family, found: ClosedForm) -> "FitRecord":
        x, loglik, estimates, errors, r = found
        correlation = ((1.0, r), (r, 1.0)) if len(errors) == 2 else 1.0
        status = _BOUNDARY if math.isnan(sum(errors)) else _INTERIOR
        return cls._make((family, len(x), status, loglik, family.params, {}, estimates, errors, (correlation, errors)))


_INTERIOR, _BOUNDARY = Status.INTERIOR, Status.BOUNDARY


class FitData:
    """All that needs the rows: the likelihood, and where they came from."""

    checksum: Checksum = NOTHING_SHARED  # of the arrays that are still the caller's
    columns: Mapping[str, str] = {}  # the column that played each role, where it was given by name
    description = ""  # of the rows, which is all that a saved fit keeps of them

    def __init__(self, estimation: Estimation, source: Source, checksum: Checksum, columns: Mapping[str, str]) -> None:
        self.estimation, self.source, self.checksum, self.columns = estimation, source, checksum, columns


class DeferredData(FitData):
    """Of a closed form. The general estimation is made only if more is asked for than the record has."""

    def __init__(self, family: Family, x: np.ndarray) -> None:
        self._family, self._x = family, x

    @cached_property
    def estimation(self) -> Estimation:  # type: ignore[override]
        with np.errstate(all="ignore"):
            return estimate(self._family, Sample(self._x))

    @cached_property
    def source(self) -> Source:  # type: ignore[override]
        return Source("x", origin=Origin.of("fit", {"family": self._family, "x": self._x}))
