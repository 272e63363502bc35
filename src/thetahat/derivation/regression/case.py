"""What the steps of a regression's derivation share."""

import math
from functools import cached_property

import numpy as np
import sympy as sp
from sympy import Expr

from thetahat.data.observe import Source
from thetahat.derivation.board import number
from thetahat.derivation.notation import Hat, Row, RowSet, Total, Word
from thetahat.derivation.regression.formulas import ByPart, row_formulas
from thetahat.derivation.regression.letters import Predictor, lettered, unused
from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import Termination

WRITTEN_OUT = 6  # coefficients; more are left to the notation of matrices
LISTED = 30  # in a table with a row for each


class RegressionCase:
    def __init__(self, estimation: Estimation, source: Source, reason: str) -> None:
        self.fit, self.source, self.reason = estimation, source, reason
        self.family, self.sample = estimation.family, estimation.sample
        taken = {*self.family.params, *estimation.model.family.params}
        self.predictors = lettered(estimation.parameters.predictors, taken)
        self.formulas = row_formulas(estimation, self.predictors)
        self.y = Row(unused("y t", taken), real=True)
        self.all = self.formulas.setting.all if self.formulas else RowSet(unused("n m", taken))
        self.n, self.ell = Total(1, self.all), Word("l")
        letters = {name: b for each in self.predictors for name, b in zip(each.engine.names, each.coefficients)}
        self.coefficients = list(letters.values())
        self.symbols = [letters.get(name, sp.Symbol(name)) for name in estimation.names]  # of all that is estimated
        self.others = [symbol for symbol in self.symbols if symbol not in letters.values()]

    @property
    def estimated(self) -> bool:
        return bool(self.fit.solution.has_estimate)

    @property
    def interior(self) -> bool:
        return bool(self.fit.solution.ended(Termination.INTERIOR))

    @property
    def written_out(self) -> bool:
        return len(self.coefficients) <= WRITTEN_OUT

    @property
    def has_log_loss(self) -> bool:
        return bool(self.family.binary or self.family.levels)

    @property
    def only(self) -> Predictor | None:
        """The predictor, if there is just one."""
        return self.predictors[0] if len(self.predictors) == 1 else None

    @cached_property
    def best(self) -> dict[sp.Symbol, float]:
        return dict(zip(self.symbols, self.fit.estimates.tolist()))

    @cached_property
    def errors(self) -> dict[sp.Symbol, float]:
        return dict(zip(self.symbols, self.fit.errors.tolist())) if self.estimated else {}

    def value(self, predictor: Predictor) -> Row:
        """The parameter that a predictor drives, as each row has it."""
        return Row(predictor.engine.name, real=True)

    def by_row(self, formula: Expr) -> Expr:
        """One of the row formulas, as it is shown."""
        assert self.formulas
        setting, driven = self.formulas.setting, {each.engine.name: self.value(each) for each in self.predictors}
        symbols = {param: driven.get(param.name, sp.Symbol(param.name)) for param in setting.params}
        return formula.xreplace(symbols | {setting.x: self.y})

    def single(self, formulas: ByPart | None) -> Expr | None:
        """The formula, if one holds for every row."""
        distinct = set((formulas or {}).values())
        return distinct.pop() if len(distinct) == 1 and not self.sample.truncated else None

    def shown(self, symbol: sp.Symbol, value: float) -> Expr:
        """To six digits, or more where the standard error is that small; and rounding error as 0."""
        error = self.errors.get(symbol, math.nan)
        ratio = abs(value) / error if error > 0 else 1.0
        digits = math.ceil(math.log10(ratio)) + 3 if 1000 < ratio < math.inf else 6
        return number(value * (ratio > 1e-10), min(digits, 15))

    def hat(self, symbol: sp.Symbol) -> Hat:
        return Hat(symbol.name)

    @property
    def frequencies(self) -> np.ndarray:
        return np.ones(self.sample.rows) if self.sample.weights is None else self.sample.weights
