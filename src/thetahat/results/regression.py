"""The members of a fit that concern its formulas. With no formula they are empty."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from thetahat.errors import InputError
from thetahat.inference.confidence import Confidence, Method, Side
from thetahat.inference.regression.ratios import ratio_name
from thetahat.results.core import FitCore
from thetahat.results.distribution import quietly
from thetahat.results.estimate import Estimate, Interval
from thetahat.results.names import ByName

if TYPE_CHECKING:
    from thetahat.results.anova import Anova
    from thetahat.results.margins import Margins


class RegressionView(FitCore):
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
        """Of a binary outcome, or one with levels: minus the mean log of the probability given to what happened."""
        if not (self.family.binary or self.family.levels):
            raise InputError(
                f"Log loss is for binary outcomes and levels, not {self.family.name}; compare loglik or aic."
            )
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
        found = ByName[Estimate]()
        for each in self._estimation.parameters.predictors:
            title = ratio_name(self._estimation.model, each)
            for name in each.names[each.design.has_intercept :] if title else ():
                ends, value = intervals[name], float(np.exp(params.get(name, math.nan)))
                interval = Interval(
                    float(np.exp(ends.low)), float(np.exp(ends.high)), ends.description, ends.level, ends.side
                )
                found[name] = Estimate(str(title), None, interval, value, value * se.get(name, math.nan), reason)
        return found

    @quietly
    def margins(
        self, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> "Margins":
        """The effect of each variable on the mean, averaged over the fitted rows: a slope, or a level's difference
        from the reference. For an outcome of labels, the effects on the probability of each."""
        from thetahat.results.margins import Margins

        return Margins.of(self._estimated(), Confidence(level, method, side, rng))

    @property
    def pvalues(self) -> dict[str, float]:
        """For each coefficient, the two-sided p-value for 0 that agrees with its default interval."""
        return self._pvalues(self.ci() if self.formulas else {}, Confidence())

    @quietly
    def _pvalues(self, intervals: dict[str, Interval], confidence: Confidence) -> dict[str, float]:
        if not self.formulas:
            return {}
        from thetahat.results.hypothesis import coefficient_pvalues

        return ByName(coefficient_pvalues(self, intervals, confidence))

    @quietly
    def anova(self) -> "Anova":
        """A test of each term: of dropping it from the model that has every term which does not contain it (type II).

        The test is F in the normal linear model, Wald's under `sandwich` or `cluster`, and else the likelihood ratio.
        """
        from thetahat.results.anova import Anova

        if not self._estimation.parameters.predictors:
            raise InputError(
                "anova() tests the terms of a linear formula. To test a parameter, write test('shape = 1')."
            )
        return Anova.of(self._bounded() if self.loglik < math.inf else self._estimated())
