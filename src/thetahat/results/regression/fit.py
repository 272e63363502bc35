"""The fit of a regression."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from thetahat.data.design.rows import Guard
from thetahat.data.observe import Source
from thetahat.data.stored.sample import refuse_stored, require_in_memory
from thetahat.errors import InputError, NoEstimateError
from thetahat.estimation.regression.outcome import RegressionOutcome
from thetahat.inference.intervals import Confidence, Method, Side
from thetahat.inference.regression.coefficients import chosen, coefficient_bounds, is_slow, ratio_name
from thetahat.results.estimate import Estimate, Interval
from thetahat.results.fit import Fit, fixed_values, quietly
from thetahat.results.plain import plain
from thetahat.results.regression import reasons
from thetahat.results.regression.prediction import Prediction

if TYPE_CHECKING:
    from thetahat.results.checks import Checks


@dataclass(frozen=True, eq=False, repr=False)
class RegressionFit(Fit):
    """A `Fit` whose parameters are coefficients. The distribution differs by row, so `predict` describes it."""

    _outcome: RegressionOutcome
    _columns: dict[str, str]  # the column that played each role, where it was given by name
    _guard: Guard

    @classmethod
    def of(cls, outcome: RegressionOutcome, source: Source, columns: dict[str, str], guard: Guard) -> "RegressionFit":
        family, sample = outcome.model.family, outcome.likelihood.data.sample
        fixed = fixed_values(family, sample)
        nobs = float(sample.nobs)
        return cls(outcome, family, int(nobs) if nobs % 1 == 0 else nobs, fixed, source, columns, guard)

    @cached_property
    @quietly
    def reason(self) -> str:
        """Why the status is what it is, and what to do."""
        return reasons.reason(self._evidence if self._outcome.separation else self._outcome)

    @cached_property
    def limit(self) -> "RegressionFit | None":
        """The same regression on the simpler family that the likelihood runs toward."""
        position = self._outcome.solution.limit
        outcome = self._outcome.limits[position] if position >= 0 else None
        if outcome is None:
            return None
        columns = {self.family.limits[position].keeps.get(role, role): name for role, name in self._columns.items()}
        return RegressionFit.of(outcome, self._source, columns, self._guard)

    @property
    def formulas(self) -> dict[str, str]:
        """For each parameter that has one."""
        return {each.name: each.frame.design.formula for each in self._outcome.model.predictors}

    @property
    def references(self) -> dict[str, Any]:
        """The level of each factor that its other levels are compared with."""
        designs = (each.frame.design for each in self._outcome.model.predictors)
        return {name: level for design in designs for name, level in design.references.items()}

    @cached_property
    @quietly
    def loglik(self) -> float:
        """With every constant, and without any penalty. Under `no_maximum` it is the supremum."""
        value = super().loglik
        return self._outcome.likelihood.value(self._outcome.solution.u) if self._outcome.penalized else value

    @property
    def penalized_loglik(self) -> float | None:
        """With Firth's penalty, half the log-determinant of the coefficients' information; None without one."""
        if not self._outcome.penalized:
            return None
        return float(self._outcome.solution.value - np.linalg.slogdet(self._outcome.model.chart.basis)[1])  # type: ignore[arg-type]

    def loglik_at(self, **params: Any) -> Any:
        """The log-likelihood, without any penalty, at other values: `fit.loglik_at(**{"p:age": 0})`."""
        if not self._outcome.penalized:
            return super().loglik_at(**params)
        return replace(self, _outcome=replace(self._outcome, objective=self._outcome.likelihood)).loglik_at(**params)

    @property
    def log_loss(self) -> float:
        """Of a regression on a binary outcome: minus the mean log of the probability given to what happened."""
        if not self.family.binary:
            raise InputError(f"Log loss is for binary outcomes, not {self.family.name}; compare loglik or aic.")
        self._estimated(self._outcome)
        return -self.loglik / self.nobs

    @quietly
    def ci(
        self, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: Any = None
    ) -> dict[str, Interval]:
        """An interval for each coefficient: by profile likelihood, or Wald's under sandwich errors.

        Under `no_maximum`, the one-sided bounds that exist.
        """
        confidence = chosen(self._outcome, Confidence(level, method, side, rng))
        found = coefficient_bounds(self._bounded(), confidence)
        return {name: Interval.of(bounds, confidence) for name, bounds in found.items()}

    def derived(
        self, formula: str, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: Any = None
    ) -> Estimate:
        """Any formula in the coefficients, with their names in backticks: "-`p:Intercept` / `p:dose`"."""
        method = chosen(self._outcome, Confidence(level, method, side, rng)).method  # type: ignore[assignment]
        return super().derived(formula, level, method, side, rng)

    def ratios(
        self, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: Any = None
    ) -> dict[str, Estimate]:
        """The odds, rate or time ratio, exp(coefficient), of each term that has one. `Estimate.name` says which."""
        return self._ratios(self.ci(level, method, side, rng))

    @quietly
    def _ratios(self, intervals: dict[str, Interval]) -> dict[str, Estimate]:
        params, se, reason = (self.params, self.se, None) if self.has_estimate else ({}, {}, self.reason)
        model, found = self._outcome.model, {}
        for each in model.predictors:
            if (title := ratio_name(model, each)) is None:
                continue
            for name in self._outcome.names[each.span][each.frame.design.has_intercept :]:
                ends, value = intervals[name], float(np.exp(params.get(name, math.nan)))
                interval = Interval(
                    float(np.exp(ends.low)), float(np.exp(ends.high)), ends.description, ends.level, ends.side
                )
                found[name] = Estimate(title, None, interval, value, value * se.get(name, math.nan), reason)
        return found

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
        if new_data is None and not self._source.has_rows:
            refuse_stored("predict() without new_data")
        return Prediction.of(self, new_data, {"trials": trials, "exposure": exposure})

    @quietly
    def residuals(self, rng: Any = None) -> np.ndarray:
        """Randomized quantile residuals, one for each fitted row: standard normal if the model is right.

        A count or a censored row gives a range of them, from which one is drawn (Dunn and Smyth 1996).
        """
        from thetahat.inference.regression.checks import quantile_residuals

        self._estimated(self._outcome)
        if not self._source.has_rows:
            refuse_stored("residuals()")
        return quantile_residuals(self._evidence, rng)

    @quietly
    def check(self, rng: Any = None) -> "Checks":
        """Test the model's assumptions on the quantile residuals: their shape and trend, the spread of counts, and the
        independence of the rows. Without `rng` a fixed seed is used, so the p-values are the same each time."""
        from thetahat.inference.regression.checks import check_regression
        from thetahat.results.checks import Checks

        self._estimated(self._outcome)
        require_in_memory(self._outcome.likelihood.data.sample, "check()")
        return Checks.of(f"{self.family.name} regression", *check_regression(self._evidence, rng))

    def quantile(self, *_: Any, **__: Any) -> NoReturn:
        """Each row has its own; see `predict`."""
        raise InputError(
            "In a regression the distribution differs from row to row. Ask it of some rows, as in"
            " fit.predict(new_data).quantile(0.1)."
        )

    sf = cdf = mean = return_level = to_scipy = quantile

    def to_dict(
        self, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: Any = None
    ) -> dict[str, Any]:
        """Plain data. As in the summary, "auto" means Wald's intervals where the profile would take over a second."""
        record = self._record(level, self._printable(method), side, rng, self.has_bounds and not self._too_slow(method))
        outcome = self._outcome
        errors = "model" if outcome.meat is None else "sandwich" if outcome.clusters is None else "clustered"
        more = {"formulas": self.formulas, "references": self.references, "errors": errors}
        more |= {"penalty": "firth" if outcome.penalized else None, "penalized_loglik": self.penalized_loglik}  # type: ignore[dict-item]
        return record | plain(more | {"log_loss": self.log_loss if self.family.binary and self.has_estimate else None})

    def to_columns(
        self, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: Any = None
    ) -> dict[str, list[Any]]:
        """A row for each coefficient, as lists, with the intervals of `to_dict`."""
        if self._too_slow(method):
            raise NoEstimateError(f"{self.reason} The bounds that exist are slow to find; method='profile' gives them.")
        return super().to_columns(level, self._printable(method), side, rng)

    def summary(self, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: Any = None) -> str:
        """What `print` shows, with a choice of intervals."""
        import thetahat.render.summaries.regression  # noqa: F401  (it registers how a regression is told)

        return super().summary(level, method, side, rng)

    def _printable(self, method: Any) -> Any:
        return chosen(self._outcome, Confidence(), len(self._outcome.names)).method if method == "auto" else method

    def _too_slow(self, method: str) -> bool:
        """Whether the default bounds of a fit with no estimate are too slow to print."""
        return method == "auto" and not self.has_estimate and is_slow(self._outcome, len(self._outcome.names))

    @property
    def _evidence(self) -> RegressionOutcome:
        self._guard.check()
        return self._outcome
