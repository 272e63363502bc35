"""What the steps are told from: the algebra and, for a fit, its numbers."""

import itertools
import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import sympy as sp
from sympy import Expr

from thetahat.derivation.board import Math, figure, math_of, number, rounded
from thetahat.derivation.budget import attempt
from thetahat.derivation.evaluate import Data
from thetahat.derivation.expectations import Expectations
from thetahat.derivation.fisher import Fisher, fisher
from thetahat.derivation.functions import Function
from thetahat.derivation.notation import Call, Kept, Partial, Root, Statistic, Word, length, opened, plain_roots
from thetahat.derivation.setting import Setting
from thetahat.derivation.solve import How, SymbolicSolution
from thetahat.derivation.sums import statistics
from thetahat.derivation.working import Point, Working, estimates
from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import Termination

ELL = Word("l")
_SMALL_FRACTION, _LONG = 10_000, 20


def slope(*params: sp.Symbol) -> Expr:
    """A derivative of the log-likelihood, by name."""
    return Partial(ELL, *params)


@dataclass
class DerivationCase:
    working: Working
    estimation: Estimation | None = None  # the fit to explain
    reason: str = ""  # its verdict in words
    restated: dict[str, float] | None = None  # the user's own estimates, if the fit is in the ends of the support
    simulated: int = 0  # without a fit, the number of samples that the algebra was checked on
    functions: list[Function] = field(default_factory=list)

    @property
    def setting(self) -> Setting:
        return self.working.setting

    @property
    def solution(self) -> SymbolicSolution:
        return self.working.solution

    @property
    def fit(self) -> Estimation:
        assert self.estimation is not None
        return self.estimation

    @property
    def termination(self) -> Termination | None:
        return None if self.estimation is None else Termination(int(self.estimation.solution.termination))

    @property
    def estimated(self) -> bool:
        return self.termination is not None and self.termination <= Termination.BOUNDARY

    @cached_property
    def data(self) -> Data:
        return self.setting.data(self.fit.sample)

    @cached_property
    def best(self) -> Point:
        return estimates(self.setting, self.fit)

    @cached_property
    def errors(self) -> Point:
        return dict(zip(self.setting.params, self.fit.errors.tolist()))

    @cached_property
    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        return self.fit.derivatives()

    @cached_property
    def active(self) -> list[sp.Symbol]:
        """The parameters whose estimates lie on the boundary, or where the likelihood is not differentiable."""
        return [
            param for param, active in zip(self.setting.params, self.fit.solution.active) if active and self.estimated
        ]

    @property
    def on_edge(self) -> bool:
        return self.termination is Termination.BOUNDARY

    @cached_property
    def by_formula(self) -> bool:
        """Whether the formulas give this fit's estimates."""
        return self.estimated and self.working.reproduces(self.fit, self.data)

    @cached_property
    def expectations(self) -> Expectations:
        """Integrals in several parameters would keep a fit's report waiting, and seldom make short formulas."""
        few = 1 if self.estimation is not None and not self.solution.closed else 2
        return Expectations(self.setting, self.working.witnesses[0].sample, len(self.setting.params) <= few)

    @cached_property
    def fisher(self) -> Fisher | None:
        setting = self.setting
        regular = setting.params and setting.complete and setting.explicit and not (setting.moving or setting.discrete)
        return attempt(lambda: fisher(self.expectations), 3_000_000) if regular else None

    @property
    def flat(self) -> bool:
        """Whether the likelihood is the same wherever it is not 0."""
        return self.setting.loglik == 0 and bool(self.setting.moving)

    @property
    def certain(self) -> bool:
        """Whether it is proved that the solution is the highest point of all."""
        solved, curvature = self.solution.solved, self.working.curvature
        if self.solution.level or (self.setting.nondifferentiable and not self.solution.found(How.MEDIAN)):
            return False
        smooth = [each for each in solved if each.param in curvature.params]
        single = not self.solution.left and all(each.how is How.ROOT and len(each.roots.values) == 1 for each in smooth)
        # On a line, two peaks would have a root between them that is not one.
        alone = (
            len(self.setting.params) == 1
            and not solved
            and not self.setting.has_pole(sp.Add(*self.setting.score.values()))
        )
        peaks = curvature.definite or curvature.expected
        return bool(not curvature.params or curvature.concave or ((single or alone) and peaks))

    def function(self, name: str) -> Expr:
        return Call(Word(name), *self.setting.params)

    def hatted(self, expression: Expr) -> Expr:
        return expression.xreplace(self.setting.hats)

    def constants(self, expression: Expr, at: Point | None = None) -> dict[Expr, Expr]:
        """The sample's values of what is known, of the parameters in `at`, and of the statistics that hold no other."""
        free = [param for param in self.setting.params if param not in (at or {})]
        parts = [each for each in expression.atoms(Statistic) if not each.has(*free)]
        parts += [symbol for symbol in (*self.data.known, *(at or ())) if expression.has(symbol)]
        values = {part: self.data.value(part, at) for part in parts}
        if any(value % 1 for value in values.values()):  # beside decimals, log(3) is one too
            values |= {each: self.data.value(each) for each in expression.atoms(sp.log) if each.is_number}
        # They are put in with all their digits, since differences of them may be taken.
        return {part: number(value, 15) for part, value in values.items() if math.isfinite(value)}

    def numerical(self, expression: Expr, at: Point | None = None) -> Expr:
        """With this sample's numbers put in."""
        return rounded(expression.xreplace(self.constants(expression, at)))

    def figures(self, expression: Expr, at: Point | None = None) -> list[Math]:
        """Each of those statistics with its value, but for the size of the sample."""
        found = statistics(sp.Tuple(*self.constants(expression, at)))
        return [math_of(self.hatted(each), "=", self.numerical(each, at)) for each in found if each != self.setting.n]

    def worked(self, formula: Expr, at: Point, param: sp.Symbol | None = None) -> list[Expr | str]:
        """The formula with its figures in place, then as a fraction if it is a small one, then as a decimal."""
        parts = formula.atoms(Statistic) | (formula.free_symbols & {*at, *self.data.known})
        values = {part: self.shown(part, self.data.value(part, at)) for part in parts}
        sides: list[Expr | str] = []
        if all(value.is_finite for value in values.values()):
            sides += ["=", self._in_figures(formula, values, at)]
            whole = all(value.is_Integer and abs(value) < 1e9 for value in values.values())
            powers = formula.atoms(sp.Pow, sp.exp, sp.gamma) if whole else ()
            if whole and all(each.is_Pow and each.exp.is_Integer and abs(each.exp) < 9 for each in powers):
                fraction = plain_roots(opened(formula).xreplace(values))
                if fraction.is_Rational and max(abs(fraction.p), fraction.q) < _SMALL_FRACTION:
                    sides += ["=", fraction]
        value = self.data.value(formula, at)
        return [*sides, "=", self.shown(param, value)] if math.isfinite(value) else sides

    def _in_figures(self, formula: Expr, values: dict[Expr, Expr], at: Point) -> Expr:
        """In a long formula, such as a quadratic's, each run of plain terms is added up first."""
        long, order = length(formula) > _LONG, sorted(values, key=lambda part: (length(part), part.sort_key()))
        places = itertools.count(len(order))

        def written(node: Expr) -> Expr:
            if node in values:
                return figure(values[node], order.index(node))
            plain = [term for term in node.args if not term.has(Root)] if node.is_Add and long else []
            if len(plain) > 1 and math.isfinite(value := self.data.value(sp.Add(*plain), at)):
                added = figure(number(abs(value)), next(places)) * (-1 if value < 0 else 1)
                return Kept(sp.Add(added, *(written(term) for term in node.args if term not in plain)))
            rebuilt = node.func(*map(written, node.args)) if node.args else node
            return Kept(rebuilt) if node.is_Add else rebuilt

        return written(formula)

    def shown(self, param: Expr | None, value: float) -> Expr:
        """To six digits, or more where the standard error is that small."""
        error = self.errors.get(param, math.nan) if self.estimated else math.nan
        ratio = abs(value) / error if error > 0 else 0.0
        digits = math.ceil(math.log10(ratio)) + 3 if 1000 < ratio < math.inf else 6
        return number(value, min(digits, 15) if error == error else 10 if param in self.active else 6)

    def estimate(self, param: sp.Symbol) -> Math:
        return math_of(self.setting.hats[param], "=", self.shown(param, self.best[param]))
