"""The algebra for one sample's kinds of row, kept only where it agrees with the engine's own arithmetic."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import sympy as sp

from thetahat.data.sample import EXACT
from thetahat.derivation.budget import attempt
from thetahat.derivation.curvature import Curvature, curvature
from thetahat.derivation.evaluate import Data
from thetahat.derivation.notation import Unknown
from thetahat.derivation.setting import Setting
from thetahat.derivation.solve import How, Solution, solve, unsolved
from thetahat.derivation.sums import total
from thetahat.errors import InputError
from thetahat.estimation.estimate import estimate
from thetahat.estimation.outcome import SampleOutcome, breakpoints
from thetahat.estimation.problem import thinned
from thetahat.estimation.verdict import Finding

_SMALL = 5000  # rows: the algebra is the same for any number, so more are thinned for its check

Point = dict[sp.Symbol, float]


@dataclass
class Working:
    setting: Setting
    solution: Solution
    witnesses: Sequence[SampleOutcome]  # the fits of small samples, to check against
    checked: bool  # the log-likelihood and its derivatives could be compared with the engine's

    @cached_property
    def curvature(self) -> Curvature:
        found = attempt(partial(curvature, self.setting, self.solution), 3_000_000)
        if found and all(_bends_alike(self.setting, found, outcome) for outcome in self.witnesses):
            return found
        return Curvature(self.setting.params)

    def candidates(self, data: Data, at: Point | None = None) -> Iterator[Point]:
        """The values of the formulas: each root in turn, and each end that belongs to the space. `at` has the
        parameters that have no formula."""
        chain = self.solution.in_order
        options = [[*each.roots.values, *self._closed_ends(each.param)] for each in chain]
        for choice in itertools.islice(itertools.product(*options), 200):
            point = dict(at or {})
            for each, formula in zip(chain, choice):
                point[each.param] = data.value(formula, point)
            yield point

    def _closed_ends(self, param: sp.Symbol) -> list[sp.Expr]:
        family = self.setting.family
        closed = family.domains[param.name].closed if param.name != family.periodic else ()
        return list(itertools.compress(self.setting.range_of(param), closed))

    def heads(self, param: sp.Symbol, side: int) -> int:
        """Whether the engine's log-likelihood rises (1) or falls (-1) far toward an end, or overflows (0)."""
        j, witness = self.setting.params.index(param), self.witnesses[0]
        u = np.where(abs(witness.solution.u) < 3, witness.solution.u, 0.0)
        values = []
        for distance in (15, 30):
            u[j] = distance * witness.chart.links[j].side(2 * side - 1)
            values.append(witness.objective.value(u))
        return int(np.nan_to_num(np.sign(values[1] - values[0])))

    def reproduces(self, outcome: SampleOutcome, data: Data) -> bool:
        """Whether the formulas give the engine's estimates."""
        best = estimates(self.setting, outcome)
        left = {param: best[param] for param in [*self.solution.left, *self.solution.level]}
        return any(agrees(point, best, outcome) for point in self.candidates(data, left))


def estimates(setting: Setting, outcome: SampleOutcome) -> Point:
    return dict(zip(setting.params, outcome.estimates.tolist()))


def agrees(point: Point, best: Point, outcome: SampleOutcome) -> bool:
    errors = dict(zip(best, np.nan_to_num(outcome.errors, posinf=0.0)))
    return all(abs(value - best[param]) <= 1e-9 * abs(value) + 1e-4 * errors[param] for param, value in point.items())


def work(outcomes: Sequence[SampleOutcome]) -> Working:
    """From the fits of one or more samples with the same kinds of row. The caller silences NumPy's warnings."""
    family, sample = outcomes[0].family, outcomes[0].sample
    small = [each if each.sample.rows <= _SMALL else estimate(family, thinned(each.sample)) for each in outcomes]
    plans = [("pdf", True), ("pdf", False), ("logpdf", True), ("logpdf", False), (None, False)]
    failed = set()
    for formula, tails in plans:
        if formula in failed or (not tails and formula and sample.kind is None and not sample.truncated):
            continue
        setting = attempt(partial(Setting, family, sample, formula, tails), 1_500_000)
        if setting is None:
            failed.add(formula)
            continue
        if tails and not setting.complete and not _inside(setting, outcomes[0]):
            continue
        verdicts = [verdict for outcome in small for verdict in _comparisons(setting, outcome)]
        if not verdicts or any(verdicts):
            return _solved(setting, small, bool(verdicts))
    raise InputError(f"The support of {family.name} is too involved to derive anything from; th.fit needs no algebra.")


def _solved(setting: Setting, outcomes: Sequence[SampleOutcome], checked: bool) -> Working:
    solution = attempt(partial(solve, setting), 3_000_000) or unsolved(setting)
    working = Working(setting, solution, outcomes, checked)
    for outcome in outcomes:
        held = {param for param, on_edge in zip(setting.params, outcome.on_edge) if on_edge}
        if outcome.solution.finding <= Finding.EDGE and held <= set(solution.found(How.BOUND)):
            data = setting.data(outcome.sample)
            first = next(working.candidates(data, estimates(setting, outcome)))
            if all(map(math.isfinite, first.values())) and not working.reproduces(outcome, data):
                return replace(working, solution=unsolved(setting))
    return working


def _bends_alike(setting: Setting, found: Curvature, outcome: SampleOutcome) -> bool:
    """Whether the variances that come of the simplified Hessian are the engine's, where it has a regular maximum."""
    smooth = [param for param, held in zip(setting.params, outcome.solution.held) if not held]
    if outcome.solution.finding > Finding.EDGE or smooth != found.params:
        return True
    data, best = setting.data(outcome.sample), estimates(setting, outcome)
    errors = dict(zip(setting.params, outcome.errors))
    return not any(abs(data.value(v, best) / errors[param] ** 2 - 1) > 1e-3 for param, v in found.variances.items())


def _inside(setting: Setting, outcome: SampleOutcome) -> bool:
    """A tail's formula holds only inside the support, whose fitted ends may have passed a censoring point."""
    if not setting.moving:
        return True
    data, at = setting.data(outcome.sample), estimates(setting, outcome)
    points = breakpoints(outcome.sample)
    points = points[np.isfinite(points)]
    return bool(data.value(setting.low, at) <= points.min() and points.max() <= data.value(setting.high, at))


def _comparisons(setting: Setting, outcome: SampleOutcome) -> Iterator[bool]:
    """The value, score and Hessian beside the engine's, which come from other formulas by other code. A textbook's
    formula may overflow at some points, and these say nothing."""
    likelihood, data = outcome.objective, setting.data(outcome.sample)
    value, score, hessian = setting.loglik + setting.constant, setting.score, {}
    if setting.explicit:
        hessian = setting.hessian or {}
    else:
        named = [part for part in setting.parts if part.kind == EXACT and not isinstance(part.log, Unknown)]
        if not named:
            return
        value, score = total(named[0].log, named[0].rows), {}
        chunks = [chunk for chunk in likelihood.chunks if chunk.key[0] == EXACT]
        likelihood = replace(likelihood, chunks=chunks)
    index = {param: i for i, param in enumerate(setting.params)}
    top = np.clip(np.nan_to_num(outcome.solution.u), -3, 3)
    for u in (top + 0.07, top - 0.05):
        there = replace(outcome, objective=likelihood, solution=outcome.solution._replace(u=u))
        at = dict(zip(setting.params, outcome.chart.natural(u)[0]))
        slopes, bends = there.derivatives()
        unit = np.sqrt(abs(np.diagonal(bends))) + abs(slopes)
        pairs = [(data.value(value, at), likelihood.value(u), 1.0)]
        pairs += [(data.value(entry, at), slopes[index[a]], unit[index[a]]) for a, entry in score.items()]
        for (a, b), entry in hessian.items():
            pairs.append((data.value(entry, at), bends[index[a], index[b]], unit[index[a]] * unit[index[b]]))
        if np.isfinite(pairs).all():
            yield all(abs(ours - theirs) <= 1e-6 * (abs(theirs) + scale) for ours, theirs, scale in pairs)
