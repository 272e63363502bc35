"""Pearson and deviance residuals (McCullagh and Nelder 1989, "Generalized Linear Models", section 2.4).

Both follow from the family's density. In an exponential dispersion family, such as the normal or the gamma, they are
not divided by a dispersion that all the rows share, since R's `glm` and statsmodels do not divide them.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from thetahat.data.sample import Sample
from thetahat.errors import InputError
from thetahat.estimation.result import Estimation
from thetahat.families.family import Family
from thetahat.families.reparameterization import for_regression
from thetahat.likelihood import distribution
from thetahat.likelihood.links import off_boundary
from thetahat.numerics.jets import JetFunction
from thetahat.numerics.roots import solve_increasing
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, symbol
from thetahat.symbolic.calculus import differentiator, substitute
from thetahat.symbolic.codegen import elementwise
from thetahat.symbolic.shape import crossing

Params = Mapping[str, np.ndarray]

_AGREE = 1e-6  # two ways to the same number, of which one may be a quadrature
_SAME = 1e-9  # two quadratures of one shape
_PROBES = 7  # rows
_FURTHEST = 1e150  # and its inverse: where a parameter stands for an end of its range
_ANY_FIT = 'The default, kind="quantile", suits every fit.'


def pearson(estimation: Estimation) -> np.ndarray:
    """The distance from the row's mean, in its standard deviations."""
    rows = _Rows.of(estimation, "Pearson")
    mean = rows.value("mean")
    variance = rows.value("variance") if rows.is_exponential_family else _summed_variance(rows)
    if not np.isfinite(mean + variance).all():
        raise InputError(
            f"This {rows.family.name} has no finite variance, or none that can be worked out, and so no Pearson"
            f" residuals. {_ANY_FIT}"
        )
    return np.where(rows.x == mean, 0.0, (rows.x - mean) * np.sqrt(rows.dispersion / variance))


def deviance(estimation: Estimation) -> np.ndarray:
    """The signed root of twice what the row's log-likelihood would gain with a main parameter of its own."""
    rows = _Rows.of(estimation, "deviance")
    family, x = rows.family, rows.x
    if not _has_smooth_main(family):
        raise InputError(
            "Deviance residuals compare each row with its own best value of the one parameter that a regression"
            f" drives, and {family.name} has no single parameter that suits. {_ANY_FIT}"
        )
    best = {**rows.params, family.main[0]: _saturated(rows)}
    gain = distribution.log_density(family, x, best) - distribution.log_density(family, x, rows.params)
    if rows.is_exponential_family:
        side = x - rows.value("mean")
    else:  # a row that is too high pulls the distribution up, which leaves less of it below the row
        side = _share_below(family, x, rows.params) - _share_below(family, x, best)
    return np.sign(side) * np.sqrt(2 * rows.dispersion * np.maximum(gain, 0.0))


class _Rows(NamedTuple):
    family: Family
    x: np.ndarray
    params: Params
    is_exponential_family: bool = False
    dispersion: float = 1.0

    @classmethod
    def of(cls, estimation: Estimation, kind: str) -> "_Rows":
        sample, family = estimation.sample, estimation.family
        if not sample.complete:
            raise InputError(f"Censored or truncated rows have no {kind} residuals here. {_ANY_FIT}")
        if family.periodic or family.defective or family.levels:
            raise InputError(f"{family.name} has no mean to measure {kind} residuals from. {_ANY_FIT}")
        family, estimates = _as_regression(family, sample.known | estimation.in_rows(sample))
        rows = cls(family, sample.x, _by_row(family, sample, estimates))
        if not _has_linear_score(rows):
            return rows
        return rows._replace(is_exponential_family=True, dispersion=_dispersion(family, sample, estimates))

    def value(self, what: str) -> np.ndarray:
        return _compiled(self.family, what)(self.x, *map(self.params.get, self.family.symbols))[0] + 0 * self.x


def _as_regression(family: Family, params: Params) -> tuple[Family, Params]:
    """A plain gamma fit has the residuals of a regression with no covariates."""
    if (new := family.relations.for_regression) is None:
        return family, params
    own = elementwise([family.express(text, family.symbols) for text in new.own.values()], list(family.symbols))
    return for_regression(family), {**params, **dict(zip(new.own, own(*map(params.get, family.symbols))))}


def _by_row(family: Family, sample: Sample, estimates: Params) -> Params:
    params = distribution.by_row(family, sample, estimates)
    return off_boundary(family.domains, {name: params[name] for name in family.symbols})


def _has_smooth_main(family: Family) -> bool:
    if family.parts or len(family.main) != 1:
        return False
    rough = [*family.expressions.ends(family.symbols), *family.expressions.corners]
    return not any(family.main[0] in each.symbols for each in rough)


def _has_linear_score(rows: _Rows) -> bool:
    """Whether the score for the mean is (x - mean) / variance, which marks an exponential family."""
    if not _has_smooth_main(rows.family):
        return False
    score = rows.value("score") / rows.value("slope of mean")
    gap, variance = rows.x - rows.value("mean"), rows.value("variance")
    agrees = abs(score * variance - gap) <= _AGREE * (abs(gap) + np.sqrt(variance))
    return bool((agrees | (gap == 0)).all())


def _dispersion(family: Family, sample: Sample, estimates: Params) -> float:
    """The factor by which a parameter that all the rows share multiplies the variance, whatever the mean; else 1."""
    first, main = sample.take(np.zeros(2, int)), family.main[0]
    at = {name: values[0] if np.ndim(values) else values for name, values in estimates.items() if name in family.params}
    at[main] = at[main] * np.array([1.0, 0.5])
    for name in family.params:
        if name != main and np.ptp(estimates[name]) == 0 and family.domains[name].contains(1.0):
            fitted, at_one = (
                _Rows(family, first.x, _by_row(family, first, each)).value("variance")
                for each in (at, at | {name: np.ones(2)})
            )
            if abs((ratio := fitted / at_one)[1] / ratio[0] - 1) < _AGREE:
                return float(ratio[0])
    return 1.0


def _summed_variance(rows: _Rows) -> np.ndarray:
    """A few rows stand for all where they differ only in a location or a scale."""
    mean = rows.value("mean")
    columns = np.array(np.broadcast_arrays(mean, *rows.params.values()))

    def of(columns: np.ndarray) -> np.ndarray:
        """NaN where the quadrature misses some of the mass."""
        some = _Rows(rows.family, columns[0], dict(zip(rows.params, columns[1:])))
        return np.where(abs(some.value("mass") - 1) < _AGREE, some.value("spread"), np.nan)

    if np.count_nonzero(np.ptp(columns[1:], axis=1)) <= 1:
        few = np.argsort(mean)[np.linspace(0, len(mean) - 1, _PROBES).astype(int)]
        found = of(columns[:, few])
        for factor in (np.ones(len(mean)), mean**2):
            if np.ptp(ratio := found / factor[few]) < _SAME * ratio[0]:
                return ratio[0] * factor
    distinct, back = np.unique(columns, axis=1, return_inverse=True)
    return of(distinct)[back.ravel()]


def _saturated(rows: _Rows) -> np.ndarray:
    """The value of the main parameter that makes each row most likely."""
    family, name = rows.family, rows.family.main[0]
    domain, others = family.domains[name], [each for each in family.symbols if each != name]
    least = np.nextafter(max(domain.low, -_FURTHEST) + 1 / _FURTHEST, np.inf)
    most = np.nextafter(min(domain.high, _FURTHEST) - 1 / _FURTHEST, -np.inf)

    def falling(value: np.ndarray, x: np.ndarray, *values: np.ndarray) -> np.ndarray:
        return -_Rows(family, x, {name: value, **dict(zip(others, values))}).value("score")

    if rows.is_exponential_family and _expression(family, "main at mean"):
        found = np.where(rows.x == rows.value("mean"), rows.params[name], rows.value("main at mean"))
    else:
        given = (rows.x, *(rows.params[each] for each in others))
        found = solve_increasing(falling, least, most, given, guess=rows.params[name])
    inside = (found > least) & (found < most)
    if len(bad := np.flatnonzero(np.isnan(found) | ~(inside | family.discrete | family.values.has_mass(rows.x)))):
        raise InputError(
            f"No value of {name} makes x = {rows.x[bad[0]]:g} most likely, so it has no deviance residual. {_ANY_FIT}"
        )
    return np.clip(found, least, most)


def _share_below(family: Family, x: np.ndarray, params: Params) -> np.ndarray:
    """With half of any mass at x."""
    ends = (x, x - 1) if family.discrete else (x,)
    return np.mean([np.exp(distribution.log_tail(family, end, params, upper=False)) for end in ends], 0)


@lru_cache(maxsize=256)
def _compiled(family: Family, what: str) -> JetFunction:
    return elementwise([_expression(family, what) or Expr()], ["x", *family.symbols], ["x"])


@lru_cache(maxsize=256)
def _expression(family: Family, what: str) -> Expr | None:
    symbols, expressions, x = family.symbols, family.expressions, family.observed()
    if what in ("mass", "spread"):
        return _moment(family, 0 if what == "mass" else 2)
    mean = expressions.mean(symbols)
    if what == "mean":
        return distribution.mean_expression(family)
    if what == "main at mean":
        return crossing(mean - x, family.main[0])
    slope = differentiator(family.main[0])
    score = slope(expressions.log_density(symbols, x, textbook=True))
    if what == "variance":  # in an exponential family, the information of a row at the mean is the expected one
        return slope(mean) ** 2 / -substitute(slope(score), {"x": mean})
    return score if what == "score" else slope(mean)


def _moment(family: Family, power: int) -> Expr:
    """About `x`, by a sum, or by an integral on each side of it."""
    expressions, symbols, centre = family.expressions, family.symbols, symbol("x")
    low, high = expressions.ends(symbols)
    ranges = [(low - 1, high)] if family.discrete else [(low, centre), (centre, high)]
    logs = (
        expressions.log_mass(symbols, *ends, lambda t: power * fn.log(fn.elementary("abs", t - centre)))
        for ends in ranges
    )
    atom = fn.exp(expressions.log_density(symbols, low)) * (centre - low) ** power if family.atom else Expr()
    return sum(map(fn.exp, logs), atom)
