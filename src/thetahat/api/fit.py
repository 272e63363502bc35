"""Fitting a family to one sample."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from thetahat.api.inputs import (
    FamilyLike,
    Values,
    as_family,
    checked_start,
    named_columns,
    over_threshold,
    roles_of,
    unused_flag_note,
)
from thetahat.api.levels import with_levels
from thetahat.data.changes import NOTHING_SHARED, Checksum, owned
from thetahat.data.given import gather
from thetahat.data.keywords import observed_among, peaks_among
from thetahat.data.observe import Source, observe
from thetahat.data.origin import Origin, paths_of
from thetahat.data.stored.checking import Checker, is_chunked
from thetahat.data.stored.first_pass import first_pass
from thetahat.errors import InputError
from thetahat.estimation.closed_form import closed_form
from thetahat.estimation.estimate import carry_out
from thetahat.estimation.problem import Request
from thetahat.estimation.result import Estimation
from thetahat.estimation.sufficient import SufficientStatistics
from thetahat.io import as_column, open_table
from thetahat.likelihood.links import off_boundary
from thetahat.numerics.tolerances import NOTICEABLE
from thetahat.results.fit import Fit
from thetahat.results.record import DeferredData, FitRecord


def fit(
    family: FamilyLike,
    x: Values = None,
    *,
    data: Any = None,
    fixed: Mapping[str, Values] | None = None,
    start: Mapping[str, float] | None = None,
    missing: Literal["raise", "drop"] = "raise",
    trials: Values = None,
    exposure: Values = None,
    weights: Values = None,
    variance_weights: Values = None,
    success: Any = None,
    levels: Sequence[Any] | None = None,
    right_censored: Values = None,
    event: Values = None,
    left_censored: Values = None,
    interval: tuple[Values, Values] | None = None,
    truncated_below: Values = None,
    truncated_above: Values = None,
    cause: Values = None,
    threshold: float | None = None,
    per_year: float | None = None,
    decluster: int | None = None,
    years: float | None = None,
) -> Fit:
    """Fit a family by maximum likelihood, and judge the result.

    `x` and the keywords from `trials` on take a list, array or series, a scalar, or the name of a column of `data`.

    Args:
        family: A name such as "weibull", a `Family`, or a `scipy.stats` distribution.
        x: The values. With `data` it may be left out where only one column could be meant.
        data: A data frame, a mapping of columns, a path or glob, or a `File`.
        fixed: Parameters to hold at known values, or at columns of them.
        start: Starting values to try, as well as the family's own.
        missing: "drop" leaves out the rows with a missing value, and reports how many.
        trials: The number of trials behind each count.
        exposure: Time at risk: the expected count is the rate times this.
        weights: Frequencies: a row of weight 3 is three rows.
        variance_weights: How many values each row is the average of. The parameters are those of one value.
        success: The label that counts as 1.
        levels: The labels of categorical or ordinal, in order. By default those that occur, sorted.
        right_censored: True where only X > x is known. Like `event` and `left_censored`, it may be a condition on the
            columns of `data`, such as "status == 'Running'".
        event: The opposite flag: true where x was observed, as in "status == 'Failed'".
        left_censored: True where only X <= x is known.
        interval: In place of `x`, lower < X <= upper. Equal ends are exact; a blank or infinite end is open.
        truncated_below: The row could be seen only if X was above this.
        truncated_above: The row could be seen only if X was at or below this.
        cause: Of competing risks, which one ended each life: 1, 2, ..., or labels. Blank where that is unknown.
        threshold: The values are a whole series. Those above this follow the family as excesses, and their share is the
            parameter `p_exceed`. Answers are in the units of the values, and only about what lies above it.
        per_year: With a threshold, the rows in a year. `return_level` then counts its periods in years.
        decluster: With a threshold, keep only each cluster's peak. A cluster ends after this many rows at or below it.
        years: With a threshold, the values are only the peaks of a record of this many years. Its other values, which
            are daily unless `per_year` says otherwise, were not above the threshold.

    Raises:
        InputError: The input cannot be used. Data that have no estimate do not raise; see `Fit.status`.
    """
    family = as_family(family)
    if (
        None is data is fixed is start is trials is exposure is weights is variance_weights is success is interval
        and None is right_censored is event is left_censored is truncated_below is truncated_above is cause
        and None is threshold is per_year is decluster is years is levels is family.levels
        and not family.peaks
        and missing == "raise"
        and (type(x) is list or (type(x) is np.ndarray and x.ndim == 1))
    ):
        x = as_column(x, "x")
        if found := closed_form(family, x.values):
            return Fit(FitRecord.of_closed_form(family, found), DeferredData(family, found[0]))
    observed, peaks = observed_among(locals()), peaks_among(locals())
    given = {"family": family, "x": x, "data": data, "fixed": fixed, "start": start, "missing": missing}
    data = data if data is None else open_table(data)
    family = with_levels(over_threshold(family, peaks), levels, x, data, observed)
    roles, table = roles_of(family, x, data, fixed, observed, success)
    with np.errstate(all="ignore"):
        start = checked_start(family, start)
        if table is not None and is_chunked(family, roles, table):
            sums = SufficientStatistics(family)
            observations, source = first_pass(Checker(family, success, missing), roles, table, sums)
            request = Request(family, observations, start=start, sufficient=sums.likelihood)
        else:
            observations, source = observe(family, gather(roles, table), success, missing)
            request = Request(family, observations, start=start)
        if x is None and table is not None:
            source.notes += unused_flag_note(family, table, roles, observations.at_hand)
        source.origin = Origin.of(
            "fit", given | observed | peaks | {"success": success, "levels": levels}, paths_of(table)
        )
        return fit_of(request, source, named_columns(roles) if table else {})


def fit_of(request: Request, source: Source, columns: Mapping[str, str] = {}) -> Fit:
    """The caller silences NumPy's warnings."""
    estimation, checksum = estimated(request)
    return Fit.of(estimation, source, checksum, columns)


def estimated(request: Request, checksum: Checksum = NOTHING_SHARED) -> tuple[Estimation, Checksum]:
    """The checksum that is given is of the covariates; the one that comes back, of all that is still the caller's."""
    if request.observations.in_memory:
        sample, checksum = owned(request.observations.at_hand, checksum)
        request = request._replace(observations=sample)
    estimation = carry_out(request)
    refuse_impossible(estimation)
    return estimation, checksum


def refuse_impossible(estimation: Estimation, whose: Callable[[int], str] = lambda position: "These data") -> None:
    """A value fixed on the boundary is evaluated just inside it. If that offset matters, the data cannot arise."""
    family, known = estimation.family, estimation.sample.known
    if not known:
        return
    further_in = partial(off_boundary, family.domains, times=8)
    if on_boundary := [name for name, value in further_in(known).items() if np.any(value != known[name])]:
        moved = carry_out(Request(family, estimation.observations.with_known(further_in), estimation.designs))
        for position in np.flatnonzero(moved.solution.value > estimation.solution.value + NOTICEABLE).tolist():
            raise InputError(f"{whose(position)} are impossible with {on_boundary[0]} fixed on the edge of its range.")
