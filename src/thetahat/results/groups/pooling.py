"""The test of whether groups share one distribution."""

import math

import numpy as np

from thetahat.errors import InputError, NoEstimateError
from thetahat.inference.candidates import estimated_ends
from thetahat.inference.nesting import same_family
from thetahat.inference.pooling import heights_at, mean_ratio, needs_scaling
from thetahat.inference.ratio import mixture
from thetahat.results.fit import Fit
from thetahat.results.groups.fits import GroupFits
from thetahat.results.test import Test


def pooling_test(pooled: Fit, fits: GroupFits, rng: object) -> Test:
    """The caller silences NumPy's warnings."""
    null, count = pooled._estimated(), len(fits)
    _require_same_rows(pooled, fits)
    if count < 2 or not null.names:
        raise InputError("The groups estimate no more than the pooled fit, so there is nothing to test.")
    if len(lacking := np.flatnonzero(~np.isfinite(fits.loglik))):
        first = int(lacking[0])
        raise NoEstimateError(
            f"There is no likelihood ratio, since group {fits._keys.shown(first)} is {fits.status[first]}."
            f" {fits.reason[first]}"
        )
    notes, each = [], null.df + (ends := estimated_ends(null))
    if ends:
        notes.append("An estimated end of the support counts for two degrees of freedom.")
    if without := count - int(fits.has_estimate.sum()):
        notes.append(f"For the {without:,} groups with no estimate, the supremum of the likelihood is used.")
    statistic, law = max(2 * float(fits.loglik.sum() - pooled.loglik), 0.0), mixture((count - 1) * each, 0)
    factor, against = 1.0, str(law)
    if needs_scaling((estimation for _, estimation in fits._estimations), (count - 1) * each):
        factor = max(mean_ratio(null, fits._estimations, count, rng) - each, 1.0) / ((count - 1) * each)
        against = f"{factor:.4g} times {law}"
        notes.append("The groups are small, so the law is scaled to the statistic's mean in simulated samples.")
    hypothesis = f"one {pooled.family.name} serves all {count:,} groups"
    method, df = f"twice the log of the likelihood ratio, against {against}", (count - 1) * null.df
    return Test(
        "likelihood_ratio", hypothesis, statistic, law.pvalue(statistic / factor), method, df, notes=tuple(notes)
    )


def _require_same_rows(pooled: Fit, fits: GroupFits) -> None:
    """In whatever order: then the groups' likelihoods at the pooled estimates add up to the pooled one."""
    null = pooled._estimation
    if (
        not null.one_sample
        or pooled.formulas
        or not same_family(pooled.family, fits.family)
        or null.names != fits._names
    ):
        raise InputError(
            f"The null must be a fit of {fits.family.name} to all the groups' rows, with no formula and with the same"
            " parameters fixed."
        )
    total = sum(heights_at(estimation, null).sum() for _, estimation in fits._estimations)
    if not (
        math.isclose(fits.nobs.sum(), pooled.nobs) and math.isclose(total, pooled.loglik, rel_tol=1e-9, abs_tol=1e-6)
    ):
        raise InputError(
            "The fits are of different data: they need the same rows, with the same weights, censoring, truncation,"
            " trials, exposure and fixed values."
        )
