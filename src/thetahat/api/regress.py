"""Regression: parameters that depend on covariates."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from thetahat.api.fit import estimated
from thetahat.api.formulas import Specification
from thetahat.api.inputs import FamilyLike, Values, as_family, named_columns, over_threshold, roles_of
from thetahat.api.levels import levels_without_rows, with_levels
from thetahat.data.changes import NOTHING_SHARED, Checksum
from thetahat.data.design.curve import response_of
from thetahat.data.design.factors import Factor, distinct, role
from thetahat.data.design.recipes import Designs, Formulas, learned, linear_among
from thetahat.data.design.rows import OFFSET, covariate_roles, observe_rows, with_covariates
from thetahat.data.design.stored import RowChecker, first_pass_of_rows
from thetahat.data.given import Given
from thetahat.data.keywords import observed_among, peaks_among
from thetahat.data.observations import Observations
from thetahat.data.observe import Source
from thetahat.data.origin import Origin, paths_of
from thetahat.data.stored.checking import is_chunked
from thetahat.data.stored.observations import StoredObservations
from thetahat.errors import InputError, brief
from thetahat.estimation.problem import Request
from thetahat.families.family import Family
from thetahat.families.labelled import Labelled
from thetahat.families.reparameterization import for_regression
from thetahat.inference.regression.sandwich import with_sandwich
from thetahat.io import open_table
from thetahat.io.names import folded, quoted
from thetahat.io.table import Table
from thetahat.likelihood.predictors.rank import of_full_rank
from thetahat.numerics.threads import one_blas_thread
from thetahat.results.fit import Fit


def regress(
    family: FamilyLike,
    formula: str,
    data: Any,
    *,
    formulas: Mapping[str, str] | None = None,
    link: Literal["identity", "log", "logit", "probit", "cloglog"] | None = None,
    offset: Values = None,
    penalty: Literal["firth"] | None = None,
    sandwich: bool = False,
    cluster: Values = None,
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
    """Fit a family whose parameters depend on covariates, and judge the result.

    A formula's link is the logit for a probability, the log for a positive parameter, and otherwise the identity.
    Coefficients are named `parameter:term`. `offset`, `cluster` and the keywords from `trials` on take the
    name of a column, or a list, array or series.

    Where `start` names symbols of a formula that are not columns, as in "rate ~ Vm * conc / (K + conc)", the formula is
    arithmetic and gives the parameter itself. Those coefficients keep their names.

    Args:
        family: A name such as "weibull", a `Family`, or a `scipy.stats` distribution.
        formula: Such as "y ~ age + C(site)", or "~ age" beside `interval`. It models the family's main parameter.
        data: A data frame, a mapping of columns, a path or glob, or a `File`.
        formulas: For other parameters, such as `{"sd": "~ age"}`.
        link: For the main parameter, in place of its usual one.
        offset: Added to the main linear predictor, as `offset(...)` in a formula is.
        penalty: "firth" gives finite estimates under separation, for bernoulli, binomial and poisson.
        sandwich: Use errors that stay right if the model's variance is wrong.
        cluster: Use sandwich errors that also allow rows with the same label to be dependent.
        fixed: Parameters to hold at known values, or at columns of them; and coefficients, such as `{"p:age": 0}`.
        start: Starting values. A nonlinear formula needs one for each coefficient. Otherwise they are optional.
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
        interval: In place of a response, lower < X <= upper. Equal ends are exact; a blank or infinite end is open.
        truncated_below: The row could be seen only if X was above this.
        truncated_above: The row could be seen only if X was at or below this.
        cause: Of competing risks, which one ended each life: 1, 2, ..., or labels. Blank where that is unknown.
        threshold: The values are a whole series. Those above this follow the family as excesses, and their share is the
            parameter `p_exceed`. Answers are in the units of the values, and only about what lies above it.
        per_year: With a threshold, the rows in a year. `return_level` then counts its periods in years.
        decluster: With a threshold, keep only each cluster's peak. A cluster ends after this many rows at or below it.
        years: Refused, since the days without a peak need their covariates too.

    Raises:
        InputError: The input cannot be used. Data that have no estimate do not raise; see `Fit.status`.
    """
    observed, peaks = observed_among(locals()) | {"cluster": cluster}, peaks_among(locals())
    if penalty not in (None, "firth"):
        raise InputError(f"penalty must be 'firth' or None; it is {penalty!r:.60}.")
    if data is None:
        raise InputError("A regression needs data: a data frame, a mapping of columns or a path.")
    for keyword, named in (("formulas", formulas), ("fixed", fixed), ("start", start)):
        if not (named is None or (isinstance(named, Mapping) and all(isinstance(name, str) for name in named))):
            raise InputError(f"{keyword} must map names to {'formulas' if keyword == 'formulas' else 'numbers'}.")
    family, table = for_regression(over_threshold(asked := as_family(family), peaks)), open_table(data)
    if family.peaks and family.peaks.years:
        raise InputError(
            "A regression takes no years (--years), since the days without a peak need their covariates too. Give each"
            " year a row at the threshold, with its number of other days as its weight."
        )
    response, (column, values) = _response(formula, interval, family), _offset(offset, table)
    x = response and response.columns[0]

    def prepared(family: Family) -> tuple[Family, Specification, _Read]:
        family, main_link = (family.for_regression(link), None) if isinstance(family, Labelled) else (family, link)
        held = {name: value for name, value in (fixed or {}).items() if name not in family.params}
        of_family = {name: value for name, value in (fixed or {}).items() if name not in held}
        roles, _ = roles_of(family, x, table, of_family, observed, success)
        model = Specification(formula, formulas or {}, main_link, column, start or {}, held)
        checker, parsed = RowChecker(family, success, missing, response), model.formulas(family, roles, table)
        return family, model, _read(checker, parsed, roles | values, table, whole=bool(penalty))

    with np.errstate(all="ignore"), one_blas_thread():
        family, model, read = prepared(with_levels(family, levels, x, table, observed, regression=True))
        if absent := levels_without_rows(family, read.observations):
            present = [level for level in family.levels or () if level not in absent]
            family, model, read = prepared(with_levels(family, present, x, table, observed, regression=True))
            read.source.notes += (f"Levels that no row has were left out: {quoted(absent, 10)}.",)
        request = Request(
            family, read.observations, read.designs, model.checked_start(family, read.designs), firth=bool(penalty)
        )
        estimation, checksum = estimated(request, read.checksum)
        if sandwich or cluster is not None:
            estimation = with_sandwich(estimation, read.clusters)
        given = {"family": asked, "formula": formula, "data": data, "formulas": formulas, "link": link}
        given |= {"offset": offset, "fixed": fixed, "levels": levels}
        given |= {"start": start, "penalty": penalty, "sandwich": sandwich, "missing": missing, "success": success}
        read.source.origin = Origin.of("regress", given | observed | peaks, read.paths)
        return Fit.of(estimation, read.source, checksum, read.columns)


class _Read(NamedTuple):
    observations: Observations
    designs: Designs
    source: Source
    columns: dict[str, str]
    checksum: Checksum
    paths: tuple[Path, ...]
    clusters: np.ndarray | None = None


def _read(checker: RowChecker, parsed: Formulas, roles: dict[str, Any], table: Table, whole: bool) -> _Read:
    """The checked rows and their designs. They stay on file if they are very many, unless they are needed `whole`."""
    response = checker.response
    named = named_columns(roles)
    columns = [column for each in parsed.values() for column in each.columns]
    columns += response.columns if response and not response.bare else ()
    learns = any(factor.learns for each in parsed.values() for factor in each.factors.values())
    if is_chunked(checker.family, roles, table) and not (whole or learns or "cluster" in roles):
        rows, source, designs = first_pass_of_rows(checker, roles | covariate_roles(columns), table, parsed)
        rows = of_full_rank(rows, linear_among(designs)) if isinstance(rows, StoredObservations) else rows
        return _Read(rows, designs, source, named, NOTHING_SHARED, paths_of(table))
    given = with_covariates(roles, columns, table)
    sample, source, given, checksum = observe_rows(checker.family, given, response, checker.success, checker.missing)
    designs = learned(parsed, given, sample.covariates)
    clusters = _clusters(given) if "cluster" in roles else None
    return _Read(sample, designs, source, named, checksum, paths_of(table), clusters)


def _response(formula: str, interval: Any, family: Family) -> Factor | None:
    response = response_of(formula)
    if response is None and interval is None:
        raise InputError(f"The formula {formula!r:.80} has no response: write 'y ~ ...', or give interval=.")
    if response is not None and interval is not None:
        raise InputError("Beside interval= the formula has no response: write it as '~ age'.")
    if response is not None and not response.is_plain:
        raise InputError(f"The response {response.text} must be a column, or arithmetic on columns.")
    if response and not response.bare and family.levels is not None:
        raise InputError(
            f"The response of {family.name} is a column of labels: write its name in place of {response.text}."
        )
    return response


def _offset(offset: Values, table: Table) -> tuple[str | None, dict[str, Values]]:
    """The name of its column, and its role if it was given as values."""
    if offset is None or isinstance(offset, str):
        return offset, {}
    if np.isscalar(offset):
        raise InputError(f"offset must be a column; it is {brief(offset)}, which would only move the intercept.")
    if OFFSET in map(folded, table.names):
        raise InputError(f"The data have a column named {OFFSET!r} already. Add the offset to them, and give its name.")
    return OFFSET, {role(OFFSET): offset}


def _clusters(given: Given) -> np.ndarray:
    codes, labels = distinct(given.columns["cluster"].values) if "cluster" in given.columns else (None, [None])
    if codes is None or len(labels) < 2:
        raise InputError("cluster must label at least two clusters, and some dozens for its errors to be trusted.")
    return codes
