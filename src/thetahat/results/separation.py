"""Aliasing and separation in one plain sentence that names the terms."""

import itertools

import numpy as np

from thetahat.data.sample import LEFT, RIGHT
from thetahat.estimation.result import Estimation
from thetahat.estimation.search import Separation
from thetahat.io.names import quoted
from thetahat.likelihood.predictors.linear import LinearPredictor
from thetahat.likelihood.predictors.link_functions import link_function
from thetahat.render.words import listed

_NAMED = 6


def _some(names: list[str]) -> str:
    return listed(names if len(names) <= _NAMED else [*names[:_NAMED], f"{len(names) - _NAMED:,} more"])


def aliased(predictor: LinearPredictor) -> str:
    preconditioner = predictor.preconditioner
    names = [predictor.names[i] for i in np.flatnonzero(preconditioner.involved(preconditioner.aliased))]
    spare = preconditioner.aliased.shape[1]
    if len(names) <= spare:
        return (
            f"The data say nothing of {_some(names)}, since that column is 0 in every row (for an interaction, the"
            " combination never occurs); drop the term, or merge levels."
        )
    return (
        f"The columns of {_some(names)} are aliased: {'one is' if spare == 1 else f'{spare:,} are'} a combination of"
        " the others in these rows, so many coefficients fit equally well; drop a term, or merge levels."
    )


def separated(estimation: Estimation, separation: Separation) -> str:
    family, sample = estimation.family, estimation.sample
    predictors = [each for each in estimation.parameters.predictors if each.name in separation.parameters]
    predictor, moved = predictors[0], separation.rows != 0
    involved = (each.preconditioner.involved(separation.direction[each.span, None]) for each in predictors)
    names = [name for each, some in zip(predictors, involved) for name in itertools.compress(each.names, some)]
    binary = len(family.params) == 1 and (family.binary or family.needs_trials)
    outcomes = _alike(estimation, moved, binary)
    if sample.rows < estimation.observations.rows:  # only the rows at hand were looked at one by one
        cause = "The terms separate the outcomes of some or all of the rows"
    elif moved.all() and outcomes:
        cause = f"The rows have {outcomes}"
    elif (levels := _whole_levels(estimation, predictor, moved)) and outcomes:
        cause = f"The rows where {levels} have {outcomes}"
    elif moved.all() and family.levels and estimation.solution.value < 0:
        cause = "The terms separate some levels from the others"
    elif moved.all():
        cause = "The terms separate the outcomes completely"
    else:
        cause = f"The terms separate the outcomes of {np.count_nonzero(moved):,} of the {sample.rows:,} rows"
    advice = "drop or merge what separates, use the one-sided bounds, or collect more data"
    canonical = predictor.link is link_function(predictor.domain)
    if (binary or (family.exposure and len(family.params) == 1)) and sample.complete and canonical:
        advice = 'use penalty="firth" (--penalty firth) for finite estimates, or ' + advice.partition(",")[0]
    runs = "runs" if len(names) == 1 else "run"
    return f"{cause}, so the likelihood keeps rising as {_some(names)} {runs} off to infinity; {advice}."


def extended(estimation: Estimation) -> str:
    names = [name for name, chosen in zip(estimation.names, estimation.undetermined) if chosen]
    have = "has" if len(names) == 1 else "have"
    return (
        f"This is the limit that the likelihood rises toward, in which {_some(names)} {have} no finite estimate; the"
        " other estimates and all the intervals can be used."
    )


def _alike(estimation: Estimation, rows: np.ndarray, binary: bool) -> str | None:
    """What the separated rows have in common."""
    sample = estimation.sample
    kinds = np.zeros(1) if sample.kind is None else sample.kind[rows]
    if (kinds == RIGHT).all():
        return "no events (all are right-censored)"
    if (kinds == LEFT).all():
        return "only left-censored values"
    if kinds.any():
        return None
    x, levels = sample.x[rows], estimation.family.levels
    if levels:
        present = [levels[j] for j in np.unique(x).astype(int)]
        absent = [level for level in levels if level not in present]
        return (
            f"only the level {quoted(present)}"
            if len(present) == 1
            else f"no {quoted(absent, _NAMED)}"
            if absent
            else None
        )
    if not x.any():
        return "no successes" if binary else "only zeros"
    if binary:
        return "only successes" if (sample.x == sample.known.get("trials", 1))[rows].all() else None
    return f"only the value {x[0]:g}" if (x == x[0]).all() else "no zeros" if x.all() else None


def _whole_levels(estimation: Estimation, predictor: LinearPredictor, rows: np.ndarray) -> str | None:
    """The levels of one factor that hold just these rows."""
    for name, factor in predictor.design.factors.items():
        if factor.levels:
            codes = estimation.sample.covariates[name]
            levels = np.unique(codes[rows])
            if not np.isin(codes[~rows], levels).any():
                among = quoted([factor.levels[i] for i in levels], _NAMED)
                return f"{name} is {'one of ' * (len(levels) > 1)}{among}"
    return None
