"""The result of maximizing a likelihood."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from thetahat.data.arguments import broadcast, numeric
from thetahat.data.changes import NOTHING_SHARED, Checksum
from thetahat.data.design.covariates import Covariates
from thetahat.data.observations import all_rows, refuse_stored
from thetahat.data.observe import Source
from thetahat.data.sample import Known
from thetahat.errors import InputError, brief
from thetahat.estimation.result import Estimation
from thetahat.families.composed.simplex import completed
from thetahat.families.family import SIZES
from thetahat.inference import answers, policy
from thetahat.inference.answers.formulas import calls_distribution
from thetahat.inference.confidence import Confidence, Method, Side
from thetahat.inference.fitted import Fitted
from thetahat.inference.questions import Question
from thetahat.likelihood import distribution
from thetahat.likelihood.constants import constant_terms
from thetahat.likelihood.links import without_offset
from thetahat.results import export
from thetahat.results.distribution import DistributionView, quietly
from thetahat.results.estimate import Estimate, shaped
from thetahat.results.forecast import Forecast, forecast_of
from thetahat.results.names import ByName
from thetahat.results.plain import frame
from thetahat.results.prediction import Prediction
from thetahat.results.record import FitData, FitRecord
from thetahat.results.regression import RegressionView
from thetahat.results.shown import Plotted
from thetahat.results.test import Test

if TYPE_CHECKING:
    import pandas

    from thetahat.render.assessment import Assessment
    from thetahat.render.plots.catalogue import Kind
    from thetahat.render.summary import Summary
    from thetahat.results.bootstrap import Bootstrap
    from thetahat.results.checks import Checks
    from thetahat.results.derivation import Derivation
    from thetahat.results.derivation_functions import Functions

_WITHOUT_ESTIMATE = 10  # a bound then takes as long as so many intervals


@dataclass(frozen=True, eq=False, repr=False)
class Fit(RegressionView, DistributionView[Estimate], Plotted):
    """A verdict and, where there is one, an estimate with its uncertainty: from `fit`, `regress` or `maximize`.

    Under `no_maximum`, `not_identified` and `not_converged`, whatever needs an estimate raises `NoEstimateError`.
    Quantiles and the like describe one row, before any truncation and at an exposure of 1. With covariates, each row
    has its own: see `predict`.
    """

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

    @cached_property
    @quietly
    def limit(self) -> "Fit | None":
        """Under `no_maximum`, the fit of the simpler family that fits better. If only some coefficients go to infinity,
        it is the regression with those infinite and the others estimated."""
        position = -1 if self.has_estimate else int(self._estimation.solution.limit)
        if position < 0 or (simpler := self._with_rows.limits[position]) is None:
            return None
        kept = {} if simpler.family is self.family else self.family.relations.limits[position].keeps
        columns = {kept.get(role, role): name for role, name in self._data.columns.items()}
        found = Fit.of(simpler, self._source, self._data.checksum, columns)
        return found if found.has_estimate else found.limit

    # The likelihood

    @property
    @quietly
    def score(self) -> dict[str, float]:
        """The slope of the log-likelihood in each estimated parameter: 0 inside the space, and outward on an edge."""
        return ByName(zip(self._record.names, self._estimated().derivatives()[0].tolist()))

    @property
    @quietly
    def hessian(self) -> np.ndarray:
        """The second derivatives of the log-likelihood at the estimates, in the order of `se`."""
        return self._estimated().derivatives()[1]

    @quietly
    def loglik_at(self, *, constants: bool = True, **params: ArrayLike) -> Any:
        """The log-likelihood, without any penalty, at other values or arrays of them. Parameters that are not named
        keep their estimates, and weights their proportions.

        For a coefficient, write `fit.loglik_at(**{"p:age": 0})`. `constants=False` leaves out the terms that hold no
        estimated parameter, as books do.
        """
        names, fixed = self._record.names, self._record.fixed
        for name, value in params.items():
            if name not in names and (name not in fixed or np.any(np.not_equal(value, fixed[name]))):
                known = "is fixed in this fit; fit again to change it" if name in fixed else "is not estimated here"
                raise InputError(f"{name!r} {known}. The estimated parameters are {', '.join(names)}.")
        arrays = dict(zip(params, broadcast(params))) | {name: np.array(value) for name, value in fixed.items()}
        given = completed(self.family, arrays, {} if params.keys() >= set(names) else self.params)
        values = broadcast({name: given[name] for name in names})
        for name, array in zip(names, values):
            domain = self.family.domains.get(name)
            if not (domain or np.isfinite(array).all()):
                raise InputError(f"loglik_at needs a finite value of {name}.")
            if domain and name != self.family.periodic and not domain.contains(array).all():
                raise InputError(f"{name} must lie in {domain}; it is {array[~domain.contains(array)][0]:g}.")
        shape = values[0].shape if values else ()
        found = self._with_rows.unpenalized.value_at([array.ravel() if shape else array[()] for array in values])
        if not constants:
            self._require_family()
            found = found - constant_terms(self.family, self._estimation.observations)
        return shaped(np.ravel(without_offset(found)), shape)

    # Intervals and answers

    def _withholds_bounds(self, confidence: Confidence) -> bool:
        """Whether the default bounds of a fit with no estimate are too slow for someone who is waiting."""
        wanted = confidence.method == "auto" and not self.has_estimate
        return wanted and policy.is_costly(self._estimation, _WITHOUT_ESTIMATE * len(self._record.names))

    @quietly
    def test(self, hypothesis: str, method: Method = "auto", rng: object = None) -> Test:
        """A two-sided test of one equation in the parameters, such as "shape = 1" or "`p:age` = `p:dose`". Its p-value
        is below 0.05 just when the 95% interval by the same method leaves the value out."""
        from thetahat.results.hypothesis import test_of_value

        return test_of_value(self, hypothesis, Confidence(method=method, rng=rng))

    @quietly
    def forecast(
        self,
        horizon: ArrayLike,
        level: float = 0.95,
        method: Method = "auto",
        side: Side = "both",
        rng: object = None,
        *,
        new_data: Any = None,
        age: Any = None,
        units: Any = None,
    ) -> Forecast:
        """The expected number of events among the right-censored rows in their next `horizon`, each from its own age
        and at its own covariates, with no unit replaced. Its `prediction` is an interval for the count itself.

        Args:
            new_data: The covariates of other units to forecast for, as `predict` takes them.
            age: The present age of those units, or 0 for new ones: a number, a list, or a column of `new_data`.
            units: How many units there are of each age, given in the same ways; by default 1.
        """
        return forecast_of(self, horizon, Confidence(level, method, side, rng), new_data, age, units)

    def _answer(self, question: Question, confidence: Confidence) -> Estimate:
        of_parameters = question.is_formula and not calls_distribution(question.name)
        if not of_parameters:
            self._require_one_distribution()
        if question.name == "new_value":
            self._require_estimate()
        estimation = self._bounded()
        chosen = policy.resolved(estimation, confidence, question.size * question.cost(self.family.discrete))
        if of_parameters:
            found = answers.formula(estimation, question.name, self._record.fixed, chosen)
        else:
            found = question.answer(Fitted.of(estimation, question.size), chosen)
        return Estimate.of(question, found, confidence, None if self.has_estimate else self.reason, question.shape)

    def to_scipy(self) -> Any:
        """The fitted distribution, frozen, from `scipy.stats`. Columns of trials or fixed values stay arrays."""
        self._require_one_distribution()
        self._require_estimate()
        estimation = self._unchanged
        known = {name: value for name, value in estimation.sample.known.items() if name not in SIZES}
        known = {name: value.flat[0] if np.ptp(value) == 0 else value for name, value in known.items()}
        if any(map(np.ndim, known.values())):
            all_rows(estimation.observations, "A distribution that differs from row to row")
        return distribution.to_scipy(self.family, known | estimation.in_rows(estimation.sample))

    @quietly
    def predict(
        self,
        new_data: Any = None,
        *,
        trials: Any = None,
        exposure: Any = None,
        variance_weights: Any = None,
        offset: Any = None,
    ) -> Prediction:
        """The fitted distribution at each row of `new_data`, or at the rows that were fitted.

        Args:
            new_data: A data frame, a mapping of columns or a path, with the columns that the formulas use.
            trials: For each new row. By default the column that the fit used, if `new_data` has it, and else 1.
            exposure: As for `trials`.
            variance_weights: As for `trials`.
            offset: For each new row, where the fit was given its offset as values and not by name.

        Raises:
            InputError: A column is absent or has a missing value, or a factor has a level that the fit did not see.
        """
        self._require_family()
        if new_data is None and not self._source.has_rows:
            self._require_rows()
            refuse_stored("predict() without new_data")
        given = {"trials": trials, "exposure": exposure, "variance_weights": variance_weights, "offset": offset}
        return Prediction.of(self, new_data, given)

    def _predict_at(self, covariates: Covariates, known: Known, rows: int) -> Prediction:
        """At rows that are already coded as the fitted ones are."""
        return Prediction(self, covariates, known, rows)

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
    def residuals(
        self, rng: object = None, *, kind: Literal["quantile", "pearson", "deviance"] = "quantile"
    ) -> np.ndarray:
        """One for each fitted row, whatever its weight.

        Args:
            rng: A seed or a NumPy generator, for quantile residuals.
            kind: Quantile residuals are standard normal if the model is right. A count or a censored row gives a range
                of them, from which one is drawn (Dunn and Smyth 1996). "pearson" and "deviance" are those of R's `glm`,
                for rows that are neither censored nor truncated.
        """
        from thetahat.inference.checks.regression import quantile_residuals
        from thetahat.inference.regression.residuals import deviance, pearson

        if isinstance(rng, str):
            raise InputError(f"The first argument of residuals is a seed; write residuals(kind={brief(rng)}).")
        if not isinstance(kind, str) or kind not in ("quantile", "pearson", "deviance"):
            raise InputError(f"kind must be 'quantile', 'pearson' or 'deviance'; it is {brief(kind)}.")
        self._require_family()
        estimation = self._estimated()
        if not self._source.has_rows:
            refuse_stored("residuals()")
        if kind == "quantile":
            return quantile_residuals(estimation, rng)
        return pearson(estimation) if kind == "pearson" else deviance(estimation)

    @quietly
    def memberships(self, x: ArrayLike | None = None) -> np.ndarray:
        """The chance that each value came from each component, as (values, components). Without `x`, of the fitted
        rows, given what is known of each. NaN for a row that no component gave, such as a survivor of all the risks."""
        from thetahat.inference.memberships import memberships

        self._require_estimate()
        estimation = self._with_rows if x is None else self._unchanged
        if x is None and not self._source.has_rows:
            refuse_stored("memberships() without x")
        return memberships(estimation, None if x is None else np.ravel(numeric("x", x)))

    @quietly
    def explain(self, of: "Functions" = ()) -> "Derivation":
        """The derivation, with the sample's numbers; or of why there is no estimate. Formulas must be linear.

        For one sample, `of` adds functions of the parameters, as in `th.derive`.
        """
        from thetahat.results.derivation import Derivation
        from thetahat.results.regression_derivation import RegressionDerivation
        from thetahat.results.share_derivation import ShareDerivation

        if self._estimation.is_users_function:
            raise InputError(
                "explain() derives the fit of a family, and a log-likelihood of your own shows none. The evidence for"
                " this maximum is in its reason, score and hessian."
            )
        all_rows(self._estimation.observations, "explain()")
        plain = ShareDerivation if self.family.params.keys() == set(self.family.chances) else Derivation
        return (RegressionDerivation if self.formulas else plain).of_fit(self, of)

    # As data and as text

    def save(self, path: str | PathLike[str]) -> Path:
        """Write the model as JSON with no rows in it, for `load` and `thetahat predict`. Every later release opens it.

        Raises:
            InputError: The file cannot be written, or is the one that the data came from; or the family is a subclass
                of SciPy's, which is code.
        """
        from thetahat.results.saved.files import write

        return write(self, path, self._origin.paths if self._origin else ())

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

        self._require_rows()
        return catalogue.of_fit(self)

    def _assessment(self, confidence: Confidence) -> "Assessment":
        from thetahat.render.assessment import assess

        self._require_rows()
        return assess(self, confidence)

    @property
    def _title(self) -> str:
        return f"{self.family.name} {'regression' if self.formulas else 'fit'}"
