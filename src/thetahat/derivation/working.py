"""The algebra for one sample's kinds of row, kept only where it agrees with the engine's own arithmetic."""

import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress

import numpy as np
import sympy as sp

from thetahat.data.sample import EXACT
from thetahat.data.subsample import subsample
from thetahat.derivation.budget import attempt
from thetahat.derivation.curvature import Curvature, curvature
from thetahat.derivation.evaluate import Data
from thetahat.derivation.notation import Row, Total, Unknown
from thetahat.derivation.setting import Setting
from thetahat.derivation.solve import How, SymbolicSolution, solve, unsolved
from thetahat.derivation.sums import total
from thetahat.errors import InputError
from thetahat.estimation.breakpoints import breakpoints
from thetahat.estimation.estimate import estimate
from thetahat.estimation.result import Estimation
from thetahat.likelihood.distribution import by_row, log_density
from thetahat.likelihood.fused import FusedLikelihood
from thetahat.numerics.batch import scalar

_SMALL = 5000  # rows: the algebra is the same for any number, so more are thinned for its check
_FEW = 3

Point = dict[sp.Symbol, float]


@dataclass
class Working:
    setting: Setting
    solution: SymbolicSolution
    witnesses: Sequence[Estimation]  # the fits of small samples, to check against
    checked: bool  # the log-likelihood and its derivatives could be compared with the engine's

    @cached_property
    def curvature(self) -> Curvature:
        found = attempt(partial(curvature, self.setting, self.solution), 3_000_000)
        if found and all(_second_alike(self.setting, found, estimation) for estimation in self.witnesses):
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
            u[j] = distance * witness.parameters.links[j].side(2 * side - 1)
            values.append(witness.likelihood.value(u))
        return int(np.nan_to_num(np.sign(values[1] - values[0])))

    def reproduces(self, estimation: Estimation, data: Data) -> bool:
        """Whether the formulas give the engine's estimates."""
        best = estimates(self.setting, estimation)
        left = {param: best[param] for param in self.solution.open}
        return any(agrees(point, best, estimation) for point in self.candidates(data, left))


def estimates(setting: Setting, estimation: Estimation) -> Point:
    return dict(zip(setting.params, estimation.estimates.tolist()))


def agrees(point: Point, best: Point, estimation: Estimation) -> bool:
    errors = dict(zip(best, np.nan_to_num(estimation.errors, posinf=0.0)))
    return all(abs(value - best[param]) <= 1e-9 * abs(value) + 1e-4 * errors[param] for param, value in point.items())


def work(estimations: Sequence[Estimation], letters: Collection[str] = ()) -> Working:
    """From the fits of one or more samples with the same kinds of row. The caller silences NumPy's warnings."""
    family, sample = estimations[0].family, estimations[0].sample
    small = [
        each if each.sample.rows <= _SMALL else estimate(family, subsample(each.sample, _SMALL // 2))
        for each in estimations
    ]
    plans = [("pdf", True), ("pdf", False), ("logpdf", True), ("logpdf", False), (None, False)]
    # The formulas are those of a life that ends by any cause.
    failed: set[str | None] = {"pdf", "logpdf"} if "cause" in sample.known else set()
    for formula, tails in plans:
        if formula in failed or (not tails and formula and sample.complete and not family.normalize):
            continue
        setting = attempt(partial(Setting, family, sample, formula, tails, letters), 1_500_000)
        if setting is None:
            failed.add(formula)
            continue
        if tails and not setting.complete and not _inside(setting, estimations[0]):
            continue
        verdicts = [verdict for estimation in small for verdict in _comparisons(setting, estimation)]
        if not verdicts or any(verdicts):
            return _solved(setting, small, bool(verdicts))
    raise InputError(f"The support of {family.name} is too involved to derive anything from; th.fit needs no algebra.")


def work_on_fit(estimation: Estimation) -> tuple[Estimation, Working]:
    """In the user's own parameters where the algebra can follow them; else with letters for the ends and corners that
    stood in for them in the search."""
    if estimation.parameters.reporting and not estimation.family.parts and len(estimation.names) == 2:
        working = work([estimation])
        if working.solution.shared_ends:
            return estimation, working
    estimation = estimation.in_letters()
    return estimation, work([estimation])


def _solved(setting: Setting, estimations: Sequence[Estimation], checked: bool) -> Working:
    solution = attempt(partial(solve, setting, _few(setting, estimations)), 3_000_000) or unsolved(setting)
    working = Working(setting, solution, estimations, checked)
    for estimation in estimations:
        constrained = set(compress(setting.params, estimation.constrained))
        if estimation.solution.has_estimate and constrained <= {*solution.found(How.BOUND), *setting.discrete}:
            data = setting.data(estimation.sample)
            first = next(working.candidates(data, estimates(setting, estimation)))
            if all(map(math.isfinite, first.values())) and not working.reproduces(estimation, data):
                return replace(working, solution=unsolved(setting))
    return working


def _few(setting: Setting, estimations: Sequence[Estimation]) -> int:
    sample = estimations[0].sample
    if len(estimations) > 1 or any(isinstance(each, Row) for each in setting.known.values()):
        return 0
    return 1 if np.ptp(sample.x) == 0 else sample.rows if sample.rows <= _FEW and not sample.weighted else 0


def _second_alike(setting: Setting, found: Curvature, estimation: Estimation) -> bool:
    """Whether the variances that come of the simplified Hessian are the engine's, where it has a regular maximum."""
    smooth = [param for param, active in zip(setting.params, estimation.solution.active) if not active]
    if not estimation.solution.has_estimate or smooth != found.params:
        return True
    data, best = setting.data(estimation.sample), estimates(setting, estimation)
    errors = dict(zip(setting.params, estimation.errors))
    return not any(abs(data.value(v, best) / errors[param] ** 2 - 1) > 1e-3 for param, v in found.variances.items())


def _inside(setting: Setting, estimation: Estimation) -> bool:
    """A tail's formula holds only inside the support, whose fitted ends may have passed a censoring point."""
    if not setting.moving:
        return True
    data, at = setting.data(estimation.sample), estimates(setting, estimation)
    points = breakpoints(estimation.sample)
    points = points[np.isfinite(points)]
    return bool(data.value(setting.low, at) <= points.min() and points.max() <= data.value(setting.high, at))


def _values_alike(setting: Setting, estimation: Estimation, data: Data) -> Iterator[bool]:
    """Between the values of a discrete parameter a formula need mean nothing, and it has no slope."""
    top = np.clip(np.nan_to_num(estimation.solution.u), -3, 3)
    domains = [setting.family.domains[param.name] for param in setting.params]
    for step in (0.0, 0.5, -0.5):
        values = estimation.parameters.values(top + step)
        point = [
            scalar(float(domain.nearest(each) if domain.discrete else each)) for domain, each in zip(domains, values)
        ]
        at = dict(zip(setting.params, map(float, point)))
        ours = data.value(setting.loglik + setting.constant, at)
        if math.isnan(ours) and setting.complete and setting.formula == "pdf":  # an impossible value, never seen
            ours = data.value(Total(sp.log(setting.density), setting.all), at)
        if math.isfinite(ours + (theirs := float(estimation.likelihood.value_at(point)))):
            yield abs(ours - theirs) <= 1e-6 * (abs(theirs) + 1)


def _kernel_alike(setting: Setting, estimation: Estimation, data: Data) -> Iterator[bool]:
    """Where the factor has no formula, the rest must differ from the engine's density by the same in every row."""
    at, sample = estimates(setting, estimation), estimation.sample
    ours = data.each(setting.log_density.replace(Unknown, lambda *_: sp.S.Zero), setting.all, at)
    if sample.complete and not any(map(np.ndim, sample.known.values())):
        gaps = ours - log_density(
            setting.family, sample.x, by_row(setting.family, sample, {p.name: scalar(v) for p, v in at.items()})
        )
        if np.isfinite(gaps).all():
            yield bool(np.ptp(gaps) <= 1e-6 * (1 + abs(ours).max()))


def _comparisons(setting: Setting, estimation: Estimation) -> Iterator[bool]:
    """The value, score and Hessian beside the engine's, which come from other formulas by other code. A textbook's
    formula may overflow at some points, and these say nothing."""
    likelihood, data = estimation.likelihood, setting.data(estimation.sample)
    value, score, hessian = setting.loglik + setting.constant, setting.score, {}
    if setting.mass is None or (setting.discrete and setting.explicit):
        yield from (_kernel_alike if setting.mass is None else _values_alike)(setting, estimation, data)
        return
    if setting.explicit:
        hessian = setting.hessian or {}
    else:
        named = [part for part in setting.parts if part.kind == EXACT and not isinstance(part.log, Unknown)]
        if not named or not isinstance(likelihood, FusedLikelihood):
            return
        value, score = total(named[0].log, named[0].rows), {}
        likelihood = likelihood.with_chunks([chunk for chunk in likelihood.chunks if chunk.form.kind == EXACT])
    index = {param: i for i, param in enumerate(setting.params)}
    top = np.clip(np.nan_to_num(estimation.solution.u), -3, 3)
    for u in (top + 0.07, top - 0.05):
        there = replace(estimation, likelihood=likelihood, solution=estimation.solution._replace(u=u))
        at = dict(zip(setting.params, estimation.parameters.values(u)))
        slopes, second = there.derivatives()
        unit = np.sqrt(abs(np.diagonal(second))) + abs(slopes)
        if estimation.parameters.reporting:  # one of two that move the ends may have no effect of its own
            unit[:] = unit.max()
        pairs = [(data.value(value, at), float(likelihood.value(u)), 1.0)]
        pairs += [(data.value(entry, at), slopes[index[a]], unit[index[a]]) for a, entry in score.items()]
        for (a, b), entry in hessian.items():
            pairs.append((data.value(entry, at), second[index[a], index[b]], unit[index[a]] * unit[index[b]]))
        if np.isfinite(pairs).all():
            yield all(abs(ours - theirs) <= 1e-6 * (abs(theirs) + scale) for ours, theirs, scale in pairs)
