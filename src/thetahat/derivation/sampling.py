"""The mean and the variance of an estimator over all samples, where its formula gives them in closed form."""

import itertools
from functools import partial
from typing import NamedTuple

import sympy as sp
from sympy import Expr

from thetahat.derivation.budget import TooHardError, attempt
from thetahat.derivation.expectations import Expectations
from thetahat.derivation.notation import (
    Greatest,
    Least,
    Row,
    Size,
    Statistic,
    Total,
    as_fraction,
    length,
    opened,
    plain_roots,
    shortest,
)
from thetahat.derivation.solve import How, Solved, SymbolicSolution, ends_passed
from thetahat.derivation.sums import spread, statistics, terms

_READABLE = 45


class Gamma(NamedTuple):
    """A statistic that has a gamma distribution."""

    statistic: Expr
    shape: Expr
    scale: Expr


class Moments(NamedTuple):
    mean: Expr
    variance: Expr | None
    needs: tuple[set[Expr], set[Expr]]  # what must be positive for each to be finite
    gamma: Gamma | None = None  # what they follow from
    extreme: Expr | None = None  # or, for an extreme value, the chance that a row is less extreme than x


def moments(mean: Expectations, solution: SymbolicSolution, function: Expr) -> Moments | None:
    """Of a function of the estimates, which is written in the parameters."""
    setting, used = mean.setting, [each for each in solution.in_order if function.has(each.param)]
    if not solution.closed or any(len(each.roots.values) > 1 or ends_passed(setting, each) for each in solution.solved):
        return None
    for way in (_of_gamma, _of_sums, _of_extremes):
        mean.take_needs()
        found = attempt(partial(way, mean, solution, function, used), 1_000_000)
        if found is not None and length(found.mean) <= _READABLE:
            plain = (
                found.variance is not None and length(found.variance) <= _READABLE and not found.variance.has(sp.gamma)
            )
            return found._replace(
                mean=shortest(found.mean, sp.Add(*terms(found.mean))), variance=found.variance if plain else None
            )
    return None


def in_data(solution: SymbolicSolution, function: Expr) -> Expr:
    """With each parameter's formula in its place."""
    for each in reversed(solution.in_order):
        function = spread(function, [each.param]).xreplace({each.param: plain_roots(opened(each.roots.values[0]))})
    return function


def _random(mean: Expectations, expression: Expr) -> list[Statistic]:
    return [each for each in statistics(expression) if each.has(mean.setting.x)]


def _of_sums(mean: Expectations, solution: SymbolicSolution, function: Expr, used: list[Solved]) -> Moments:
    """An estimator that is linear or quadratic in sums of independent terms."""
    setting, formula = mean.setting, in_data(solution, function)
    sums = _random(mean, formula)
    if not sums or not all(isinstance(each, Total) and not each.body.has(Statistic) for each in sums):
        raise TooHardError
    stand_ins = [sp.Dummy() for _ in sums]
    masked = formula.xreplace(dict(zip(sums, stand_ins)))
    masked = masked if masked.is_polynomial(*stand_ins) else setting.signs.factored(masked)
    if not masked.is_polynomial(*stand_ins) or (degree := sp.total_degree(masked, *stand_ins)) > 2:
        raise TooHardError
    means = {stand_in: setting.total(mean(each.body)) for stand_in, each in zip(stand_ins, sums)}
    pairs = list(itertools.product(zip(stand_ins, sums), repeat=2))

    def covariance(a: Total, b: Total) -> Expr:
        return setting.total(mean(a.body * b.body) - mean(a.body) * mean(b.body))

    def variance() -> Expr:
        return mean.simplified(
            sp.Add(*(masked.diff(s) * masked.diff(t) * covariance(a, b) for (s, a), (t, b) in pairs))
        )

    bend = (masked.diff(s, t) / 2 * covariance(a, b) for (s, a), (t, b) in pairs if masked.diff(s, t) != 0)
    first = mean.simplified(masked.xreplace(means) + sp.Add(*bend))
    needs = _needs(mean)
    return Moments(first, attempt(variance) if degree == 1 else None, (needs, _needs(mean)))


def _of_gamma(mean: Expectations, solution: SymbolicSolution, function: Expr, used: list[Solved]) -> Moments:
    """A power of a sum of gamma variables. A row's term is one if the score is linear in it, and its variance is in
    proportion to the square of its mean, since that fixes a natural exponential family."""
    setting, x = mean.setting, mean.setting.x
    if len(used) != 1 or used[0].how is not How.ROOT:
        raise TooHardError
    param, formula = (
        used[0].param,
        setting.signs.factored(function.xreplace({used[0].param: plain_roots(used[0].roots.values[0])})),
    )
    shift, factor, statistic, power = _as_power(mean, formula)
    if not all(isinstance(each, Total) for each in statistics(statistic)):
        raise TooHardError
    term = statistic.replace(Total, lambda body, rows: body)
    if setting.signs.factored(setting.total(term) - statistic) != 0:
        raise TooHardError
    score = mean.log.diff(param)
    slope = setting.signs.factored(sp.expand(score.diff(x)) / sp.expand(term.diff(x)))
    centre = mean(term)
    shape = mean.simplified(slope * centre**2 / centre.diff(param))
    if shape.has(x, *setting.params) or shape.atoms(Row) or centre.atoms(Row) or setting.signs(shape) != 1:
        raise TooHardError

    # Estimating where the term is least uses up one row, in the normal, the inverse Gaussian and the exponential.
    others = [each for each in solution.solved if statistic.has(each.param)]
    if (shift + factor).has(*setting.params) or [(each.how, shape) for each in others] not in (
        [],
        [(How.ROOT, sp.S.Half)],
        [(How.BOUND, sp.S.One)],
    ):
        raise TooHardError
    sign = setting.signs(centre) or 1
    gamma = Gamma(sign * statistic, (setting.n - len(others)) * shape, mean.simplified(sign * centre / shape))

    def moment(order: Expr) -> Expr:
        ratio = sp.gamma(gamma.shape + order * power) / sp.gamma(gamma.shape)
        return factor**order * (sign * gamma.scale) ** (order * power) * ratio

    needs = tuple({gamma.shape + order * power} if power < 0 else set() for order in (1, 2))
    first, second = (mean.simplified(moment(order)) for order in (1, 2))
    plain = mean.simplified(shift + first)
    if plain.has(sp.gamma):
        plain = shift + moment(1).replace(sp.gamma, lambda u: sp.gamma(as_fraction(u)))
    return Moments(plain, mean.simplified(second - first**2), (needs[0], needs[1]), gamma)


def _as_power(mean: Expectations, formula: Expr) -> tuple[Expr, Expr, Expr, Expr]:
    """As shift + factor * statistic^power."""
    for form in (formula, sp.Add(*terms(formula))):
        shift = sp.Add(*(term for term in sp.Add.make_args(form) if not _random(mean, term)))
        product = sp.powdenest(sp.expand_power_base(form - shift, force=True), force=True)
        moving = [factor for factor in sp.Mul.make_args(product) if _random(mean, factor)]
        if len(moving) == 1 and not _random(mean, moving[0].as_base_exp()[1]):
            return shift, product / moving[0], *moving[0].as_base_exp()
    raise TooHardError


def _of_extremes(mean: Expectations, solution: SymbolicSolution, function: Expr, used: list[Solved]) -> Moments:
    """A row is the most extreme with the chance that each of the n - 1 others is less so."""
    setting, x, n = mean.setting, mean.setting.x, mean.size
    least, greatest = Least(x, setting.all), Greatest(x, setting.all)
    formula, w = in_data(solution, function), sp.Dummy(positive=True)
    both = [each for each in formula.atoms(sp.Max) if set(each.args) == {greatest, -least}]
    kinds = {least: (x, x, setting.high), greatest: (x, setting.low, x), **dict.fromkeys(both, (Size(x), -w, w))}
    parts = both or _random(mean, formula)
    if setting.family.discrete or any(isinstance(each, Row) for each in setting.known.values()):
        raise TooHardError
    chances = {part: mean.chance(*kinds[part][1:]).xreplace({w: Size(x)}) for part in parts if part in kinds}

    def expected(expression: Expr) -> Expr:
        found = sp.S.Zero
        for term in terms(expression):
            inside = [part for part in parts if term.has(part)]
            if len(inside) == 1 and inside[0] in chances:
                own = term.xreplace({inside[0]: kinds[inside[0]][0]}).xreplace({setting.n: n})
                term = mean(n * own * chances[inside[0]] ** (n - 1))
            elif inside:
                outside, statistic = term.as_independent(*inside, as_Add=False)
                if not isinstance(statistic, Total) or statistic.body.has(Statistic):
                    raise TooHardError
                term = outside * setting.total(mean(statistic.body))
            found += term
        return mean.simplified(found.xreplace({n: setting.n}))

    if not chances:
        raise TooHardError
    first, needs = expected(formula), _needs(mean)
    if len(parts) > 1:
        return Moments(first, None, (needs, needs))
    (part,), slope = parts, formula.xreplace({parts[0]: w}).diff(w)
    # Measured from an end of the support, each moment is a single integral.
    value, *ends = kinds[part]
    end = next((each for each in ends if each in (setting.low, setting.high) and each.is_finite), sp.S.Zero)

    def variance() -> Expr:
        one, two = (mean.whole(n * (value - end) ** order * chances[part] ** (n - 1)) for order in (1, 2))
        return mean.simplified(slope**2 * (two - one**2).xreplace({n: setting.n}))

    return Moments(
        first, None if slope.has(w) else attempt(variance, 1_000_000), (needs, _needs(mean)), extreme=chances[part]
    )


def _needs(mean: Expectations) -> set[Expr]:
    return {need.xreplace({mean.size: mean.setting.n}) for need in mean.take_needs()}
