"""The result of maximizing a likelihood."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from thetahat.data.arguments import broadcast
from thetahat.data.changes import NOTHING_SHARED, Checksum
from thetahat.data.design.covariates import Covariates
from thetahat.data.observations import all_rows, refuse_stored
from thetahat.data.observe import Source
from thetahat.data.sample import Known
from thetahat.errors import InputError, NoEstimateError
from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import Status
from thetahat.families.family import Family
from thetahat.inference import answers, policy
from thetahat.inference.confidence import Bounds, Confidence, Method, Side
from thetahat.inference.fitted import Fitted
from thetahat.inference.intervals import parameter_bounds
from thetahat.inference.regression.ratios import ratio_name
from thetahat.likelihood import distribution
from thetahat.likelihood.links import without_offset
from thetahat.results import export, reasons
from thetahat.results.distribution import DistributionView, quietly
from thetahat.results.estimate import Estimate, Interval, shaped
from thetahat.results.plain import frame
from thetahat.results.prediction import Prediction
from thetahat.results.record import FitData, FitRecord
from thetahat.results.shown import Plotted

if TYPE_CHECKING:
    import pandas

    from thetahat.render.assessment import Assessment
    from thetahat.render.plots.catalogue import Kind
    from thetahat.render.summary import Summary
    from thetahat.results.bootstrap import Bootstrap
    from thetahat.results.checks import Checks
    from thetahat.results.derivation import Derivation


@dataclass(frozen=True, eq=False, repr=False)
class Fit(DistributionView[Estimate], Plotted):
    """A verdict and, where there is one, an estimate with its uncertainty: from `fit`, `regress` or `maximize`.

    Under `no_maximum`, `not_identified` and `not_converged`, whatever needs an estimate raises `NoEstimateError`.
    Quantiles and the like describe one row, before any truncation and at an exposure of 1. With covariates, each row
    has its own: see `predict`.
    """

    _record: FitRecord
    _data: FitData

    @classmethod
    def of(
        cls,
        estimation: Estimation,
        source: Source,
        checksum: Checksum = NOTHING_SHARED,
        columns: Mapping[str, str] = {},
    ) -> "Fit":
        """The caller silences NumPy's warnings."""
        return cls(FitRecord.of(estimation), FitData(estimation, source, checksum, columns))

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
        """Whether `ci` answers: with an estimate, and under `no_maximum`."""
        return self.has_estimate or self.status is Status.NO_MAXIMUM

    @cached_property
    @quietly
    def limit(self) -> "Fit | None":
        """The fit of the simpler family that the likelihood runs toward; or, where only some coefficients run off, the
        regression with those infinite and the others at their estimates."""
        position = -1 if self.has_estimate else int(self._estimation.solution.limit)
        if position < 0 or (simpler := self._with_rows.limits[position]) is None:
            return None
        kept = {} if simpler.family is self.family else self.family.relations.limits[position].keeps
        columns = {kept.get(role, role): name for role, name in self._data.columns.items()}
        return Fit.of(simpler, self._source, self._data.checksum, columns)

    # The estimates

    @property
    def params(self) -> dict[str, float]:
        """The estimates, and the parameters that were fixed at a single value."""
        record = self._record
        if record.estimates is None:
            raise NoEstimateError(self.reason)
        estimates = dict(zip(record.names, record.estimates))
        if not record.fixed:
            return estimates
        order = {name: i for i, name in enumerate(self.family.params)}
        return dict(sorted({**estimates, **record.fixed}.items(), key=lambda item: order[item[0].partition(":")[0]]))

    @property
    def se(self) -> dict[str, float]:
        """Standard errors, from the observed information. NaN on an edge; the others' are taken with it fixed there."""
        record = self._record
        if record.estimates is None:
            raise NoEstimateError(self.reason)
        return dict(zip(record.names, record.errors))

    @property
    @quietly
    def cov(self) -> np.ndarray:
        """The covariance matrix of the estimates, in the order of `se`."""
        self._require_estimate()
        matrix, scales = map(np.asarray, self._record.scaled_cov)
        return matrix * scales * scales[:, None]

    @property
    def loglik(self) -> float:
        """With every constant, and without any penalty. Under `no_maximum` it is the supremum."""
        if self._record.estimates is None and self.status is Status.NOT_CONVERGED:
            raise NoEstimateError(self.reason)
        return self._record.loglik

    @property
    def aic(self) -> float:
        """2k - 2 loglik, for k estimated parameters."""
        return 2 * len(self.se) - 2 * self.loglik

    @property
    def bic(self) -> float:
        """k log(nobs) - 2 loglik."""
        return math.log(self.nobs) * len(self.se) - 2 * self.loglik

    @property
    @quietly
    def score(self) -> dict[str, float]:
        """The slope of the log-likelihood in each estimated parameter: 0 inside the space, and outward on an edge."""
        return dict(zip(self._record.names, self._estimated().derivatives()[0].tolist()))

    @property
    @quietly
    def hessian(self) -> np.ndarray:
        """The second derivatives of the log-likelihood at the estimates, in the order of `se`."""
        return self._estimated().derivatives()[1]

    @quietly
    def loglik_at(self, **params: ArrayLike) -> Any:
        """The log-likelihood, without any penalty, at other values or arrays of them. Parameters that are not named
        keep their estimates. For a coefficient, write `fit.loglik_at(**{"p:age": 0})`."""
        names, fixed = self._record.names, self._record.fixed
        for name, value in params.items():
            if name not in names and (name not in fixed or np.any(np.not_equal(value, fixed[name]))):
                known = "is fixed in this fit; fit again to change it" if name in fixed else "is not estimated here"
                raise InputError(f"{name!r} {known}. The estimated parameters are {', '.join(names)}.")
        given = params if params.keys() >= set(names) else {**self.params, **params}
        values = broadcast({name: given[name] for name in names})
        for name, array in zip(names, values):
            domain = self.family.domains.get(name)
            if not (domain or np.isfinite(array).all()):
                raise InputError(f"loglik_at needs a finite value of {name}.")
            if domain and name != self.family.periodic and not domain.contains(array).all():
                raise InputError(f"{name} must lie in {domain}; it is {array[~domain.contains(array)][0]:g}.")
        shape = values[0].shape if values else ()
        found = self._with_rows.unpenalized.value_at([array.ravel() if shape else array[()] for array in values])
        return shaped(np.ravel(without_offset(found)), shape)

    # Intervals and answers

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
        return {name: Interval.of(bounds, confidence) for name, bounds in zip(names, each)}

    def _withholds_bounds(self, confidence: Confidence) -> bool:
        """Whether the default bounds of a fit with no estimate are too slow for someone who is waiting."""
        wanted = confidence.quick and confidence.method == "auto" and not self.has_estimate
        return wanted and policy.too_slow(self._estimation, len(self._record.names))

    @quietly
    def derived(
        self, formula: str, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> Estimate:
        """Any formula in the parameters, such as "shape * scale". Put a name with odd characters in `backticks`, as a
        coefficient's: "-`p:Intercept` / `p:dose`"."""
        estimation, confidence = self._bounded(), Confidence(level, method, side, rng)
        found = answers.formula(estimation, formula, self._record.fixed, policy.resolved(estimation, confidence, 1))
        return self._estimate(formula, None, found, confidence)

    def _answer(self, name: str, at: np.ndarray | None, confidence: Confidence) -> Estimate:
        self._require_one_distribution()
        estimation, arguments = self._bounded(), np.zeros(1) if at is None else at.ravel()
        chosen = policy.resolved(estimation, confidence, len(arguments))
        found = answers.QUESTIONS[name](Fitted.of(estimation, len(arguments)), arguments, chosen)
        return self._estimate(name, at, found, confidence)

    def _estimate(self, name: str, at: np.ndarray | None, answer: answers.Answer, confidence: Confidence) -> Estimate:
        shape = np.shape(at) if at is not None else ()
        interval, reason = Interval.of(answer.bounds, confidence, shape), None if self.has_estimate else self.reason
        argument = None if at is None else shaped(at.ravel(), shape)
        return Estimate(name, argument, interval, shaped(answer.value, shape), shaped(answer.error, shape), reason)

    def to_scipy(self) -> Any:
        """The fitted distribution, frozen, from `scipy.stats`. Columns of trials or fixed values stay arrays."""
        self._require_one_distribution()
        estimation = self._estimated()
        known = {name: value for name, value in estimation.sample.known.items() if name != "exposure"}
        known = {name: value.flat[0] if np.ptp(value) == 0 else value for name, value in known.items()}
        if any(map(np.ndim, known.values())):
            all_rows(estimation.observations, "A distribution that differs from row to row")
        return distribution.to_scipy(self.family, known | estimation.in_rows(estimation.sample))

    @quietly
    def predict(self, new_data: Any = None, *, trials: Any = None, exposure: Any = None) -> Prediction:
        """The fitted distribution at each row of `new_data`, or at the rows that were fitted.

        Args:
            new_data: A data frame, a mapping of columns or a path, with the columns that the formulas use.
            trials: For each new row. By default the column that the fit used, if `new_data` has it, and else 1.
            exposure: Likewise.

        Raises:
            InputError: A column is absent or has a missing value, or a factor has a level that the fit did not see.
        """
        self._require_family()
        if new_data is None and not self._source.has_rows:
            refuse_stored("predict() without new_data")
        return Prediction.of(self, new_data, {"trials": trials, "exposure": exposure})

    def _predict_at(self, covariates: Covariates, known: Known, rows: int) -> Prediction:
        """At rows that are already coded as the fitted ones are."""
        return Prediction(self, covariates, known, rows)

    # Of a regression

    @property
    def formulas(self) -> dict[str, str]:
        """For each parameter that has one."""
        return {name: design.formula for name, design in self._estimation.designs.items()}

    @property
    def references(self) -> dict[str, Any]:
        """The level of each factor that its other levels are compared with."""
        return {name: level for each in self._estimation.designs.values() for name, level in each.references.items()}

    @property
    def penalized_loglik(self) -> float | None:
        """With Firth's penalty, half the log-determinant of the coefficients' information; None without one."""
        estimation, basis = self._estimation, self._estimation.parameters.basis
        if not estimation.penalized or basis is None:
            return None
        return float(estimation.solution.value - np.linalg.slogdet(basis)[1])

    @property
    def log_loss(self) -> float:
        """Of a binary outcome: minus the mean log of the probability given to what happened."""
        if not self.family.binary:
            raise InputError(f"Log loss is for binary outcomes, not {self.family.name}; compare loglik or aic.")
        self._require_estimate()
        return -self.loglik / self.nobs

    def ratios(
        self, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> dict[str, Estimate]:
        """The odds, rate or time ratio, exp(coefficient), of each term that has one. `Estimate.name` says which."""
        return self._ratios(self.ci(level, method, side, rng))

    @quietly
    def _ratios(self, intervals: dict[str, Interval]) -> dict[str, Estimate]:
        params, se, reason = (self.params, self.se, None) if self.has_estimate else ({}, {}, self.reason)
        found = {}
        for each in self._estimation.parameters.predictors:
            title = ratio_name(self._estimation.model, each)
            for name in each.names[each.design.has_intercept :] if title else ():
                ends, value = intervals[name], float(np.exp(params.get(name, math.nan)))
                interval = Interval(
                    float(np.exp(ends.low)), float(np.exp(ends.high)), ends.description, ends.level, ends.side
                )
                found[name] = Estimate(str(title), None, interval, value, value * se.get(name, math.nan), reason)
        return found

    # Going back to the rows

    @quietly
    def bootstrap(self, replicates: int = 2000, rng: object = None) -> "Bootstrap":
        """Refit to resampled rows, each with its own censoring and truncation; a row of weight 3 is three rows.

        Args:
            replicates: How many resamples to fit.
            rng: A seed or a NumPy generator, to make the result repeatable.
        """
        from thetahat.results.bootstrap import Bootstrap

        return Bootstrap.of(self, replicates, rng)

    @quietly
    def check(self, rng: object = None) -> "Checks":
        """Test the model's assumptions: its shape, any trend, the spread of counts, and the independence of the rows.

        The p-values come from simulation. Without `rng` a fixed seed is used, so they are the same each time.
        """
        from thetahat.inference.checks.regression import check_regression
        from thetahat.inference.checks.sample import check_sample
        from thetahat.results.checks import Checks

        if self._estimation.is_users_function:
            raise InputError("check() needs a family and its rows, and a log-likelihood of your own shows neither.")
        estimation = self._estimated()
        all_rows(estimation.observations, "check()")
        if estimation.designs:
            return Checks.of(f"{self.family.name} regression", *check_regression(estimation, rng))
        return Checks.of(self.family.name, *check_sample(estimation, rng))

    @quietly
    def residuals(self, rng: object = None) -> np.ndarray:
        """Randomized quantile residuals, one for each fitted row: standard normal if the model is right.

        A count or a censored row gives a range of them, from which one is drawn (Dunn and Smyth 1996).
        """
        from thetahat.inference.checks.regression import quantile_residuals

        self._require_family()
        estimation = self._estimated()
        if not self._source.has_rows:
            refuse_stored("residuals()")
        return quantile_residuals(estimation, rng)

    @quietly
    def explain(self) -> "Derivation":
        """The derivation of a fit with no formula, with the sample's numbers; or of why there is no estimate."""
        from thetahat.results.derivation import Derivation

        if self._estimation.is_users_function or self._estimation.designs:
            raise InputError(
                "explain() derives the fit of a family to one sample, as th.fit makes it. The evidence for this maximum"
                " is in its reason, score and hessian."
            )
        all_rows(self._estimation.observations, "explain()")
        return Derivation.of_fit(self)

    # As data and as text

    def to_dict(
        self, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> dict[str, Any]:
        """Plain data, with None for whatever the verdict leaves without a value. A regression has the intervals that
        it prints."""
        return export.as_dict(self, Confidence(level, method, side, rng))

    def to_columns(
        self, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> dict[str, list[Any]]:
        """A row for each estimated parameter, as lists, with the intervals of `to_dict`. Under `no_maximum` only the
        bounds are numbers."""
        return export.as_columns(self, Confidence(level, method, side, rng))

    def to_frame(
        self, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> "pandas.DataFrame":
        """The estimates as a pandas frame."""
        self._require_estimate()
        return frame(self.to_columns(level, method, side, rng))

    def summary(self, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None) -> str:
        """What `print` shows, with a choice of intervals."""
        return self._text(Confidence(level, method, side, rng))

    def _summary(self, confidence: Confidence) -> "Summary":
        from thetahat.render.summaries.fit import fit_summary

        return fit_summary(self, confidence)

    def _plots(self) -> "dict[str, Kind]":
        from thetahat.render.plots import catalogue

        return catalogue.of_fit(self)

    def _assessment(self, confidence: Confidence) -> "Assessment":
        from thetahat.render.assessment import assess

        return assess(self, confidence)

    # The link to the data, and what each use requires of it

    @property
    def _title(self) -> str:
        return f"{self.family.name} {'regression' if self.formulas else 'fit'}"

    @property
    def _source(self) -> Source:
        return self._data.source

    @property
    def _estimation(self) -> Estimation:
        return self._data.estimation

    @property
    def _with_rows(self) -> Estimation:
        """For work that goes back to the rows, which the caller may have changed."""
        self._data.checksum.require_unchanged()
        return self._data.estimation

    def _require_estimate(self) -> None:
        if not self.has_estimate:
            raise NoEstimateError(self.reason)

    def _estimated(self) -> Estimation:
        self._require_estimate()
        return self._with_rows

    def _bounded(self) -> Estimation:
        if not self.has_bounds:
            raise NoEstimateError(self.reason)
        return self._with_rows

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
