"""The likelihood-ratio test of one fit within another."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thetahat.data.observations import all_rows
from thetahat.errors import InputError, NoEstimateError
from thetahat.estimation.solution import Status
from thetahat.inference.candidates import estimated_ends, require_alike_at_zero
from thetahat.inference.nesting import Nesting, nesting, same_rows
from thetahat.inference.ratio import Mixture, inward_correlation, mixture
from thetahat.inference.regression.nesting import regression_law
from thetahat.inference.unidentified import simulated_ratios, unidentified
from thetahat.likelihood.links import Link
from thetahat.render.words import listed
from thetahat.results.fit import Fit
from thetahat.results.groups.fits import GroupFits
from thetahat.results.groups.pooling import pooling_test
from thetahat.results.test import Test

_OTHERWISE = "To choose between models that are not nested, compare their AIC."


class Relation(NamedTuple):
    """How a null model lies within an alternative."""

    hypothesis: str
    law: Mixture
    notes: tuple[str, ...] = ()
    irregular: str | None = None  # why the law does not hold, if it does not


def lr_test(null_fit: Fit, alternative_fit: Fit | GroupFits, rng: object = None) -> Test:
    """Test a model against a larger one that contains it, on the same data.

    The null may be the alternative with some parameters fixed, a special case of it (the exponential within the
    Weibull), an edge (the Poisson within the negative binomial), a limit (the normal within Student's t), or a chain of
    these. Within a regression it may also have fewer terms, or none. On an edge or at a limit the statistic follows a
    mixture of chi-squares, which `Test.method` spells out. If some parameter has no effect under the null, such as the
    position of a peak of height 0, the p-value is simulated. For two fits from `maximize`, the test sees only the
    numbers of parameters and rows, and whether the null is a closed bound of the alternative. It assumes that they are
    nested.

    Args:
        null_fit: The fit of the smaller model.
        alternative_fit: The fit of the larger one. If its best fit is the null model, the statistic is 0. Or the
            fits of groups, against the null's one distribution for all their rows.
        rng: A seed or a NumPy generator, for a simulated p-value. Without one a fixed seed is used.

    Raises:
        InputError: The fits are of different data, or the models are not nested.
        NoEstimateError: A likelihood has no highest value, or the data do not identify a model.
    """
    if isinstance(null_fit, Fit) and isinstance(alternative_fit, GroupFits):
        with np.errstate(all="ignore"):
            return pooling_test(null_fit, alternative_fit, rng)
    if not (isinstance(null_fit, Fit) and isinstance(alternative_fit, Fit)):
        role, wrong = ("alternative_fit", alternative_fit) if isinstance(null_fit, Fit) else ("null_fit", null_fit)
        raise InputError(f"{role} must be a fit, such as th.fit returns; it is of type {type(wrong).__name__}.")
    fits = {"null_fit": null_fit, "alternative_fit": alternative_fit}
    for role, fit in fits.items():
        if fit.status is Status.NOT_CONVERGED or fit.loglik == math.inf:
            raise _no_ratio(role, fit)
    if not math.isclose(null_fit.nobs, alternative_fit.nobs) and null_fit.nobs > 0 and alternative_fit.nobs > 0:
        raise InputError(
            f"The fits are of different data: one has {null_fit.nobs:,.15g} observations and the other"
            f" {alternative_fit.nobs:,.15g}."
        )
    with np.errstate(all="ignore"):
        hypothesis, law, notes, irregular = _relation(alternative_fit, null_fit)
    for role, fit in fits.items():
        if not (fit.has_bounds or irregular):
            raise _no_ratio(role, fit)

    increase = alternative_fit.loglik - null_fit.loglik
    rounding = 1e-8 + 50 * float(null_fit._estimation.solution.noise + alternative_fit._estimation.solution.noise)
    if increase < -1e-4 - rounding:
        raise InputError(
            f"The alternative's log-likelihood is {-increase:.3g} below the null's, so it does not contain the null on"
            " these data, or its search missed the highest maximum; start= at the null's estimates would tell."
        )
    statistic = 2 * increase if increase > rounding else 0.0
    for role, fit in (("null", null_fit), ("alternative", alternative_fit)):
        if fit.status is Status.NO_MAXIMUM:
            notes += (f"The {role} has no maximum, so the supremum of its likelihood is used.",)
    against, pvalue = str(law), law.pvalue(statistic)
    if irregular:
        notes += (f"The null {irregular}, so no chi-square law holds.",)
        against, pvalue = _simulated(null_fit, alternative_fit, statistic, rng)
    method = f"twice the log of the likelihood ratio, against {against}"
    df = degrees(null_fit, alternative_fit)
    return Test("likelihood_ratio", hypothesis, statistic, pvalue, method, df, notes=notes)


def _no_ratio(role: str, fit: Fit) -> NoEstimateError:
    return NoEstimateError(f"There is no likelihood ratio, since {role} is {fit.status}. {fit.reason}")


def _simulated(null: Fit, alternative: Fit, statistic: float, rng: object) -> tuple[str, float]:
    """What the statistic was compared with, and its p-value."""
    if not statistic:
        return "its simulated law, of which 0 is the least value", 1.0
    all_rows(null._estimation.observations, "A simulated likelihood-ratio test")
    with np.errstate(all="ignore"):
        simulated, pvalues, lost = simulated_ratios(null._with_rows, alternative._with_rows, statistic, rng)
    count = simulated.shape[1]
    if lost > count:
        raise NoEstimateError("The law of the likelihood ratio must be simulated, and most samples have no maximum.")
    left_out = f" ({lost:,} more had no maximum)" * bool(lost)
    return f"{count:,} samples simulated from the null, each refitted{left_out}", float(pvalues[0])


def degrees(null: Fit, alternative: Fit) -> int:
    return alternative._estimation.df - null._estimation.df


def _relation(alternative: Fit, null: Fit) -> Relation:
    """How the null lies within the alternative, or a refusal."""
    if alternative._estimation.is_users_function and null._estimation.is_users_function:
        return _of_functions(alternative, null)
    if alternative._estimation.is_users_function or null._estimation.is_users_function:
        raise InputError(
            "A fit from maximize can be tested only against another from maximize: a log-likelihood of your own may"
            " leave out constants that a family's includes."
        )
    if alternative.formulas:
        law, notes, idle, found = regression_law(null._with_rows, alternative._with_rows)
        hypothesis = f"the {in_words(null)} is enough, within the {in_words(alternative)}"
        return _unless_irregular(Relation(hypothesis, law, notes), found, null, alternative, idle)
    if null.formulas:
        raise InputError(
            f"A regression does not lie within a fit with no formula: give the smaller model first. {_OTHERWISE}"
        )
    return _of_families(alternative, null)


def _of_functions(alternative: Fit, null: Fit) -> Relation:
    """Only the parameters are known. The null is on an edge if the alternative, put there, has the null's height."""
    df = degrees(null, alternative)
    if df <= 0:
        raise InputError("The alternative must estimate more parameters than the null: give the smaller model first.")
    links = alternative._estimation.parameters.links
    extra = [link for link in links if link.name not in null._estimation.names]
    hypothesis = (
        f"{listed(null._estimation.names)} alone will do, within a model of {listed(link.name for link in links)}"
    )
    notes = ("The test assumes that the two functions are of the same data, keep the same constants and are nested.",)
    if null.has_estimate and len(extra) == df and (edge := _edge(alternative, null, extra)):
        where = listed(f"{name} = {value:g}" for name, value in edge.items())
        if idle := [link.name for link in extra if link.name not in edge]:
            raise InputError(
                f"The null is the edge {where}, which leaves {listed(idle)} without effect, so the law of the"
                " likelihood ratio must be simulated. That needs the density: give it to th.Family, and use th.fit."
            )
        return Relation(hypothesis, mixture(df, df), (*notes, f"The null is the edge {where}."))
    caveat = (
        "The null is taken to lie inside the alternative's space. On an edge or a limit, this p-value is too large."
    )
    return Relation(hypothesis, mixture(df, 0), (*notes, caveat))


def _edge(alternative: Fit, null: Fit, extra: Sequence[Link]) -> dict[str, float]:
    """The fewest closed ends, one or two, of the extra parameters at which the alternative has the null's height."""
    estimation = alternative._estimation
    start = dict(zip(estimation.names, estimation.parameters.values(estimation.parameters.origin())))
    ends = [
        (link.name, (link.domain.low, link.domain.high)[link.side(side) > 0])
        for link in extra
        for side in link.closed_sides
    ]
    for edge in map(dict, itertools.chain(itertools.combinations(ends, 1), itertools.combinations(ends, 2))):
        at = start | null.params | edge
        inside = all(link.domain.contains(at[link.name]) for link in estimation.parameters.links)
        if inside and math.isclose(
            alternative.loglik_at(constants=True, **at), null.loglik, rel_tol=1e-9, abs_tol=1e-6
        ):
            return edge
    return {}


def in_words(fit: Fit) -> str:
    if not fit.formulas:
        return described(fit)
    formulas = (f"{name} ~ {text.partition('~')[2].strip()}" for name, text in fit.formulas.items())
    return f"{fit.family.name} with {listed([*formulas, *(f'{n} = {v:.6g}' for n, v in fit._record.fixed.items())])}"


def _of_families(alternative: Fit, null: Fit) -> Relation:
    sample, names = alternative._with_rows.sample, (described(null), described(alternative))
    found, df = _within(null, alternative), degrees(null, alternative)
    if found is None or df <= 0:
        if df < 0 and _within(alternative, null):
            raise InputError(f"The {names[1]} lies within the {names[0]}: give the smaller model first.")
        if found is not None:
            raise InputError(f"The {names[1]} estimates no more than the {names[0]}, so there is nothing to test.")
        raise InputError(f"The models are not nested: the {names[0]} is no case of the {names[1]}. {_OTHERWISE}")
    require_alike_at_zero([null._with_rows, alternative._with_rows])
    if not same_rows(
        null.family, null._with_rows.observations, alternative.family, alternative._with_rows.observations
    ):
        raise InputError(
            "The fits are of different data: they need the same rows in the same order, with the same weights,"
            " censoring, truncation, trials and exposure."
        )
    if not found.regular:
        raise InputError(
            f"The {names[0]} is a limit of the {names[1]} at which the support gains an end, and there the likelihood"
            " ratio follows no chi-square law. Use check() on the smaller model."
        )

    notes: tuple[str, ...] = ()
    if found.on_boundary or found.limits:
        where = [f"on the edge of {listed(found.on_boundary)}"] * bool(found.on_boundary) + ["at a limit"] * bool(
            found.limits
        )
        notes += (f"The null lies {listed(where)}, which the alternative can leave on one side only.",)
    if ends := min(found.ends, estimated_ends(alternative._estimation)):
        df += ends
        notes += ("An estimated end of the support counts for two degrees of freedom.",)
    correlation = math.nan
    if len(found.on_boundary) == 2 and not found.limits and null.has_estimate:
        at = nesting(null.family, null._with_rows.sample.known | null.params, alternative.family, sample.known)
        if at and not any(np.ndim(at.values[name]) for name in alternative._estimation.names):
            point = {name: float(at.values[name]) for name in alternative._estimation.names}
            correlation = inward_correlation(alternative._estimation, point, found.on_boundary)
    law = mixture(df, len(found.on_boundary) + found.limits, correlation)
    relation = Relation(f"the {names[0]} is enough, within the {names[1]}", law, notes)
    return _unless_irregular(relation, found, null, alternative)


def _unless_irregular(
    relation: Relation, found: Nesting, null: Fit, alternative: Fit, idle: Sequence[str] = ()
) -> Relation:
    if found.idle:
        return relation._replace(notes=(), irregular="lacks a component, which may be anything")
    if found.ends and alternative.family.parts:  # the law depends on how the density rises from the threshold
        return relation._replace(notes=(), irregular="holds an end of the support that the alternative estimates")
    idle = [*idle, *unidentified(null._estimation, alternative._estimation)]
    return relation._replace(irregular=f"leaves {listed(idle)} without effect" if idle else None)


def _within(small: Fit, large: Fit) -> Nesting | None:
    sample = large._estimation.sample
    return nesting(small.family, small._estimation.sample.known, large.family, sample.known, sample.below)


def described(fit: Fit) -> str:
    known = fit._estimation.sample.known
    fixed = [
        f"{name} fixed row by row" if np.ndim(known[name]) else f"{name} = {known[name]:.6g}"
        for name in fit.family.params
        if name in known
    ]
    return fit.family.name + (f" with {listed(fixed)}" if fixed else "")
