"""Tests of a regression's terms, of type II: each is dropped from the model that has every term which does not contain
it (Fox and Weisberg 2019, "An R Companion to Applied Regression", section 5.3.4)."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from thetahat.estimation.estimate import carry_out
from thetahat.estimation.problem import Request
from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import HAS_LOGLIK
from thetahat.families.labelled import Multinomial
from thetahat.inference.linear_model import is_linear_model, residual_df
from thetahat.inference.profile.surface import profile_at
from thetahat.inference.regression.leverage import Leverage
from thetahat.likelihood.predictors.linear import LinearPredictor
from thetahat.numerics.scipy_special import chdtrc, fdtrc
from thetahat.numerics.tolerances import NOTICEABLE

_FEW_CLUSTERS = 30  # with fewer, Wald's statistic is far from its chi-square law
_SINGULAR = 1e-10

Terms = frozenset[tuple[str, ...]]


class TermTest(NamedTuple):
    statistic: float
    pvalue: float  # NaN if there is no test, and the method then says why
    df: int
    method: str


def term_tests(estimation: Estimation) -> Iterator[tuple[str, TermTest]]:
    leverage = Leverage(estimation) if _has_few_clusters(estimation) else None
    predictors, together = estimation.parameters.predictors, isinstance(estimation.family, Multinomial)
    for each in [predictors] if together else [[one] for one in predictors]:  # a term is dropped from every level
        height = cache(partial(_height_without, estimation, each))
        terms = dict.fromkeys(term for one in each for term in one.design.terms)
        for term in filter(None, terms):
            containing = frozenset(other for other in terms if set(other) > set(term))
            own, others = _coefficients(each, frozenset([term])), _coefficients(each, containing)
            if estimation.sandwich or is_linear_model(estimation):
                found = _by_wald(estimation, own, others, leverage)
            else:
                found = _by_ratio(estimation, height(containing) - height(containing | {term}), len(own))
            yield f"{'p' if together else each[0].name}:{':'.join(term)}", found


def _coefficients(predictors: Sequence[LinearPredictor], terms: Terms) -> list[int]:
    return [j for each in predictors for j, term in enumerate(each.design.terms, each.span.start) if term in terms]


def _by_ratio(estimation: Estimation, increase: float, df: int) -> TermTest:
    if not increase > -NOTICEABLE:
        return TermTest(math.nan, math.nan, df, "no test, since the search for a smaller model's maximum failed")
    statistic, title = 2 * max(increase, 0.0), "penalized likelihood" if estimation.penalized else "likelihood"
    return TermTest(statistic, float(chdtrc(df, statistic)), df, f"{title} ratio, against chi-square({df})")


def _height_without(estimation: Estimation, predictors: Sequence[LinearPredictor], terms: Terms) -> float:
    if not terms:
        return float(estimation.solution.value)
    if estimation.penalized:  # the penalty must stay that of the whole model
        which = _coefficients(predictors, terms)
        return float(profile_at(estimation, which, [np.zeros(1)] * len(which))[0])
    designs = estimation.designs | {each.name: each.design.without(terms) for each in predictors}
    solution = carry_out(Request(estimation.family, estimation.observations, designs)).solution
    return float(solution.value) if HAS_LOGLIK[solution.termination] else math.nan


def _has_few_clusters(estimation: Estimation) -> bool:
    if estimation.sandwich is None or not estimation.observations.in_memory:
        return False
    clusters = estimation.sandwich.clusters
    return bool((estimation.observations.nobs if clusters is None else clusters.max() + 1) < _FEW_CLUSTERS)


def _by_wald(estimation: Estimation, own: list[int], others: list[int], leverage: Leverage | None) -> TermTest:
    """Of what the term's coefficients would be with the `others` held at 0. In the linear model that is exactly F."""
    basis, df = estimation.parameters.basis, len(own)
    assert basis is not None
    cov = estimation.coordinate_cov if leverage is None else estimation.model_cov
    # Orthonormal contrasts in the coordinates, so that the scales of the covariates cost no digits.
    axes, triangle = np.linalg.qr(basis[others + own].T)
    values = np.linalg.solve(triangle.T, estimation.estimates[others + own])
    cov, first = axes.T @ cov @ axes, len(others)
    too_few = TermTest(math.nan, math.nan, df, "no test, since there are too few clusters for so many coefficients")
    if not _is_definite(cov):
        return too_few
    whiten = np.linalg.inv(np.linalg.cholesky(cov))[first:]
    values, contrasts = whiten @ values, axes @ whiten.T
    if leverage is None:
        statistic, residual = (
            float(values @ values),
            math.inf if estimation.sandwich else float(residual_df(estimation)),
        )
        if residual == math.inf:
            return TermTest(statistic, float(chdtrc(df, statistic)), df, f"Wald, against chi-square({df})")
        statistic *= residual / float(estimation.observations.nobs) / df
        return TermTest(statistic, float(fdtrc(df, residual, statistic)), df, f"F({df}, {residual:.15g})")
    # Hotelling's law, as in Pustejovsky and Tipton (2018), with the harmonic mean of the contrasts' degrees of freedom.
    cov, each = contrasts.T @ leverage.cov @ contrasts, 1 / np.mean(1 / leverage.df(contrasts))
    if not ((residual := each - df + 1) > 0 and _is_definite(cov)):
        return too_few
    statistic = float(values @ np.linalg.solve(cov, values) * residual / (each * df))
    method = f"Wald with Bell and McCaffrey's correction, against F({df}, {residual:.3g})"
    return TermTest(statistic, float(fdtrc(df, residual, statistic)), df, method)


def _is_definite(cov: np.ndarray) -> bool:
    sizes = np.linalg.eigvalsh(np.nan_to_num(cov))
    return bool(sizes[0] > _SINGULAR * sizes[-1])
