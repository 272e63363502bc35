"""What every fit has: its verdict, its estimates with their intervals, and its link to the data."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from thetahat.data.observe import Source
from thetahat.errors import InputError, NoEstimateError
from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import Status
from thetahat.families.composed.simplex import simplexes
from thetahat.families.family import Family
from thetahat.inference import policy
from thetahat.inference.confidence import Bounds, Confidence, Method, Side
from thetahat.inference.intervals import parameter_bounds
from thetahat.results import reasons
from thetahat.results.distribution import quietly
from thetahat.results.estimate import Interval
from thetahat.results.names import ByName
from thetahat.results.plain import frame
from thetahat.results.record import FitData, FitRecord

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, eq=False, repr=False)
class FitCore:
    _record: FitRecord
    _data: FitData

    # The verdict

    @property
    def family(self) -> Family:
        return self._record.family

    @property
    def nobs(self) -> float:
        """The number of observations: the rows' total weight."""
        return self._record.nobs

    @property
    def status(self) -> Status:
        """The verdict."""
        return self._record.status

    @cached_property
    @quietly
    def reason(self) -> str:
        """Why the status is what it is, and what to do."""
        return reasons.reason(self._with_rows if self._estimation.separation else self._estimation)

    @property
    def has_estimate(self) -> bool:
        """Whether the status is `interior` or `boundary`."""
        return self._record.estimates is not None

    @property
    def has_bounds(self) -> bool:
        """Whether `ci` answers: with an estimate, and under `no_maximum` unless the fit was loaded."""
        return self.has_estimate or (self.status is Status.NO_MAXIMUM and self._estimation.has_rows)

    # The estimates

    @property
    def params(self) -> dict[str, float]:
        """The estimates, and the parameters that were fixed at a single value."""
        record = self._record
        if record.estimates is None:
            raise NoEstimateError(self.reason)
        estimates = ByName(zip(record.names, record.estimates))
        if not record.reported:
            return estimates
        return ByName((name, estimates[name] if value is None else value) for name, value in record.reported.items())

    @property
    def se(self) -> dict[str, float]:
        """Standard errors, from the observed information. NaN on an edge; the others' are taken with it fixed there."""
        record = self._record
        if record.estimates is None:
            raise NoEstimateError(self.reason)
        return ByName(zip(record.names, record.errors))

    @property
    @quietly
    def cov(self) -> np.ndarray:
        """The covariance matrix of the estimates, in the order of `se`."""
        self._require_estimate()
        matrix, scales = map(np.asarray, self._record.scaled_cov)
        return matrix * scales * scales[:, None]

    def cov_frame(self) -> "pandas.DataFrame":
        """`cov` as a pandas frame, with the parameters' names on its rows and columns."""
        names = list(self._record.names)
        return frame(dict(zip(names, self.cov.T))).set_axis(names)

    @property
    def loglik(self) -> float:
        """With every constant, and without any penalty. Under `no_maximum` it is the supremum."""
        if self._record.estimates is None and self.status is Status.NOT_CONVERGED:
            raise NoEstimateError(self.reason)
        return self._record.loglik

    @property
    @quietly
    def likelihood(self) -> float:
        """exp(loglik). Beyond some hundreds of rows it is too small for a float, and is 0."""
        return float(np.exp(self.loglik))

    @property
    def aic(self) -> float:
        """2k - 2 loglik, for k estimated parameters."""
        return 2 * self._size - 2 * self.loglik

    @property
    def bic(self) -> float:
        """k log(nobs) - 2 loglik."""
        return math.log(self.nobs) * self._size - 2 * self.loglik

    @property
    def _size(self) -> int:
        """How many parameters are free: of each mixture's weights, all but one."""
        return len(self.se) - sum(any(name in self.se for name in each) for each in simplexes(self.family))

    def ci(
        self, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> dict[str, Interval]:
        """An interval for each estimated parameter. Under `no_maximum`, the one-sided bounds that exist."""
        return self._intervals(Confidence(level, method, side, rng))

    @quietly
    def _intervals(self, confidence: Confidence) -> dict[str, Interval]:
        estimation, names = self._bounded(), self._record.names
        found = parameter_bounds(estimation, policy.resolved(estimation, confidence, len(names)))
        each = (Bounds(*(field[j : j + 1] for field in found)) for j in range(len(names)))
        return ByName((name, Interval.of(bounds, confidence)) for name, bounds in zip(names, each))

    # The link to the data, and what each use requires of it

    @property
    def _source(self) -> Source:
        return self._data.source

    @property
    def _estimation(self) -> Estimation:
        return self._data.estimation

    @property
    def _with_rows(self) -> Estimation:
        """For work that goes back to the rows, which the caller may have changed."""
        self._require_rows()
        return self._unchanged

    @property
    def _unchanged(self) -> Estimation:
        """For work that uses the rows if there are any."""
        self._data.checksum.require_unchanged()
        return self._data.estimation

    def _require_rows(self) -> None:
        if not self._estimation.has_rows:
            from thetahat.estimation.restored import refuse_without_rows

            refuse_without_rows()

    def _require_estimate(self) -> None:
        if not self.has_estimate:
            raise NoEstimateError(self.reason)

    def _estimated(self) -> Estimation:
        self._require_estimate()
        return self._with_rows

    def _bounded(self) -> Estimation:
        if not self.has_bounds:
            raise NoEstimateError(self.reason)
        return self._unchanged

    def _require_family(self) -> None:
        if self._estimation.is_users_function:
            raise InputError(
                "A log-likelihood of your own does not tell the distribution of a row. Write the quantity in the"
                " parameters, for derived(); or give the density to th.Family."
            )

    def _require_one_distribution(self) -> None:
        self._require_family()
        if self._estimation.parameters.has_covariates:
            raise InputError(
                "In a regression the distribution differs from row to row. Ask it of some rows, as in"
                " fit.predict(new_data).quantile(0.1)."
            )
