"""Variances, limited means and means above a value, as expressions that are infinite where these are.

Each comes from the family's `Moments`, from those of its parts, or else from a sum or an integral of the density.
"""

import math
from collections.abc import Callable
from functools import singledispatch

from thetahat.families import anywhere
from thetahat.families.anywhere import INFINITE, held, last_value
from thetahat.families.composed.base import Combinator
from thetahat.families.composed.mixture import Mixture
from thetahat.families.composed.peaks import OverThreshold
from thetahat.families.composed.shares import Share
from thetahat.families.composed.transforms import Negated, Shifted
from thetahat.families.expressions import Expressions, Parameters
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, lift, symbol
from thetahat.symbolic.calculus import substitute

_EVER = 1e300
_NO_SHARE = math.log(1e-30)  # the search stands at 1e-40 for a share of 0


def mean(of: Expressions, params: Parameters) -> Expr:
    """The limit of the limited mean, so -inf if the lower tail is too heavy."""
    value, beyond = of.mean(params), INFINITE
    if of.ends(params)[0].constant == -math.inf:
        start = fn.elementary("min", Expr(), of.ends(params)[1] - 1)
        lower_part = substitute(_limited_mean(of, params, symbol("x")), {"x": start})
        beyond = fn.where(fn.less(-INFINITE, lower_part), INFINITE, -INFINITE)
    return _unless_endless(of, params, fn.where(_has_mean(of, params), value, beyond))


def variance(of: Expressions, params: Parameters) -> Expr:
    """Infinite too where there is no mean, since the mean square about every point then is."""
    value = _needing(of, params, of.family.moments.variance_needs, _variance(of, params))
    return _unless_endless(of, params, value)


def limited_mean(of: Expressions, params: Parameters, x: Expr) -> Expr:
    """E[min(X, x)], for any finite x."""
    (low, high), last = of.ends(params), last_value(of, x)
    value = _limited_mean(of, params, last)
    if of.family.discrete:
        value += (x - last) * fn.exp(of.log_tail(params, last, upper=True))
    if high.constant != math.inf:
        value = fn.where(fn.less(x, high), value, mean(of, params))
    return value if low.constant == -math.inf else fn.where(fn.less(low, x), value, x)


def mean_above(of: Expressions, params: Parameters, x: Expr) -> Expr:
    """E[X given X > x], for any finite x that some values are above."""
    value = _mean_above(of, params, last_value(of, x))
    if of.ends(params)[0].constant != -math.inf:  # so it is the upper tail that may leave no mean
        value = fn.where(anywhere.is_beneath(of, params, x), of.mean(params), value)
        value = _needing(of, params, of.family.mean_needs, value)
    return _unless_endless(of, params, value)


def _needing(of: Expressions, params: Parameters, condition: str | None, value: Expr) -> Expr:
    return fn.where(of.family.express(condition, params), value, INFINITE) if condition else value


def _has_mean(of: Expressions, params: Parameters) -> Expr:
    finite = fn.less(fn.elementary("abs", of.mean(params)), INFINITE)
    return finite * of.family.express(of.family.mean_needs or "1", params)


def _unless_endless(of: Expressions, params: Parameters, value: Expr) -> Expr:
    """The density leaves out the lives that never end."""
    if not of.family.defective:
        return value
    return fn.where(fn.less(of.log_tail(params, lift(_EVER), upper=True), _NO_SHARE), value, INFINITE)


# Of a family that is made from no others, or whose parts are no help. x is a value inside the support.


@singledispatch
def _variance(of: Expressions, params: Parameters) -> Expr:
    family, centre, (low, high) = of.family, symbol("x"), of.ends(params)
    if family.moments.variance:
        return family.express(family.moments.variance, params)
    ranges = [(low - 1, high)] if family.discrete else [(low, centre), (centre, high)]
    logs = (of.log_mass(params, *ends, lambda t: 2 * fn.log(fn.elementary("abs", t - centre))) for ends in ranges)
    square = sum(map(fn.exp, logs), fn.exp(of.log_density(params, low)) * centre**2 if family.atom else Expr())
    # The mean square about a centre that is held at the mean: the second term is 0, but its curvature is not.
    value = substitute(square - (symbol(".mean") - centre) ** 2, {"x": held(m := of.mean(params)), ".mean": m})
    return fn.where(_has_mean(of, params), value, INFINITE)


@singledispatch
def _limited_mean(of: Expressions, params: Parameters, x: Expr) -> Expr:
    family, low = of.family, of.ends(params)[0]
    if family.moments.limited_mean:
        return family.express(family.moments.limited_mean, {**params, "x": x})
    above = fn.exp(of.log_tail(params, x, upper=True))
    if family.moments.stein_kernel:
        below = of.mean(params) * fn.exp(of.log_tail(params, x, upper=False)) - _stein_term(of, params, x, Expr())
        return fn.where(family.express(family.mean_needs or "1", params), below + x * above, -INFINITE)
    if low.constant != -math.inf:
        return low + _total(of, params, low, x, lambda t: fn.log(t - low)) + (x - low) * above
    negative = _total(of, params, low, fn.elementary("min", x, Expr()), lambda t: fn.log(-t))
    positive = fn.where(fn.less(Expr(), x), _total(of, params, Expr(), x, fn.log), Expr())
    return positive - negative + x * above


def _total(of: Expressions, params: Parameters, lower: Expr, upper: Expr, log_weight: Callable[[Expr], Expr]) -> Expr:
    """0, and not NaN, where the range lies past an end that only the formulas know of, as a GEV's."""
    total = fn.exp(of.log_mass(params, lower, upper, log_weight))
    for end, is_upper in ((upper, False), (lower, True)) if of.has_tail else ():
        if end.terms != of.ends(params)[0].terms:
            total = fn.where(fn.less(-INFINITE, anywhere.log_tail(of, params, end, is_upper)), total, Expr())
    return total


@singledispatch
def _mean_above(of: Expressions, params: Parameters, x: Expr) -> Expr:
    family, survival = of.family, of.log_tail(params, x, upper=True)
    if family.moments.mean_above:
        value = family.express(family.moments.mean_above, {**params, "x": x})
    elif family.moments.stein_kernel:
        value = of.mean(params) + _stein_term(of, params, x, survival)
    else:
        value = x + fn.exp(of.log_mass(params, x, of.ends(params)[1], lambda t: fn.log(t - x)) - survival)
    return value if family.parts else _needing(of, params, family.mean_needs, value)


def _stein_term(of: Expressions, params: Parameters, x: Expr, log_divisor: Expr) -> Expr:
    """The mean of X - mean, counted only where X > x."""
    kernel = of.family.express(str(of.family.moments.stein_kernel), {**params, "x": x})
    return kernel * fn.exp(anywhere.log_density(of, params, x) - log_divisor)


# From the parts


def _only_part(of: Combinator, params: Parameters) -> tuple[Expressions, Parameters]:
    return of.part.family.expressions, of.of(of.part, params)


@_variance.register
def _(of: Shifted | Negated, params: Parameters) -> Expr:
    return variance(*_only_part(of, params))


@_limited_mean.register
def _(of: Shifted, params: Parameters, x: Expr) -> Expr:
    return of.outer(params, limited_mean(*_only_part(of, params), of.inner(params, x)))


@_limited_mean.register
def _(of: OverThreshold, params: Parameters, x: Expr) -> Expr:
    return of.threshold + of.value("p_exceed", params) * limited_mean(*_only_part(of, params), of.inner(params, x))


@_mean_above.register
def _(of: OverThreshold, params: Parameters, x: Expr) -> Expr:
    return of.threshold + mean_above(*_only_part(of, params), of.inner(params, x))


@_mean_above.register
def _(of: Shifted, params: Parameters, x: Expr) -> Expr:
    return of.outer(params, mean_above(*_only_part(of, params), of.inner(params, x)))


@_variance.register
def _(of: Share, params: Parameters) -> Expr:
    """About 0. A share that is apart at infinity counts only where it is none."""
    part, rest = _only_part(of, params), of.log_rest(params)
    within = variance(*part)
    between = -fn.elementary("expm1", rest) * part[0].mean(part[1]) ** 2
    return fn.where(fn.less(within, INFINITE), fn.exp(rest) * (within + between), INFINITE)


@_limited_mean.register
def _(of: Share, params: Parameters, x: Expr) -> Expr:
    apart = of.value(of.share, params) * x if of.value_apart else Expr()
    return apart + fn.exp(of.log_rest(params)) * limited_mean(*_only_part(of, params), x)


@_mean_above.register
def _(of: Share, params: Parameters, x: Expr) -> Expr:
    return mean_above(*_only_part(of, params), x)


def _components(of: Mixture, params: Parameters) -> list[tuple[Expr, Expressions, Parameters]]:
    """Each with its weight. One integral over them all might miss a peak."""
    ((parts, weights),) = of.own_groups
    return [(of.value(w, params), part.family.expressions, of.of(part, params)) for w, part in zip(weights, parts)]


@_variance.register
def _(of: Mixture, params: Parameters) -> Expr:
    components, centre = _components(of, params), of.mean(params)
    within = sum((weight * variance(part, own) for weight, part, own in components), Expr())
    between = sum((weight * (part.mean(own) - centre) ** 2 for weight, part, own in components), Expr())
    return fn.where(fn.less(within, INFINITE), within + between, INFINITE)


@_limited_mean.register
def _(of: Mixture, params: Parameters, x: Expr) -> Expr:
    return sum((weight * limited_mean(part, own, x) for weight, part, own in _components(of, params)), Expr())


@_mean_above.register
def _(of: Mixture, params: Parameters, x: Expr) -> Expr:
    total, survival = Expr(), of.log_tail(params, x, upper=True)
    for weight, part, own in _components(of, params):
        tail = anywhere.log_tail(part, own, x, upper=True)
        share = weight * fn.exp(tail - survival)
        total += fn.where(fn.less(Expr(), share), share * mean_above(part, own, x), Expr())
    return total
