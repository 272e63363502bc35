"""Regression: parameters that depend on covariates."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from thetahat.api.fit import estimated
from thetahat.api.inputs import FamilyLike, Values, as_family, named_columns, number_in, roles_of
from thetahat.data.changes import NOTHING_SHARED, Checksum
from thetahat.data.design.design import Design
from thetahat.data.design.factors import distinct
from thetahat.data.design.formula import Formula, parse_formula
from thetahat.data.design.rows import covariate_roles, observe_rows, with_covariates
from thetahat.data.design.stored import RowChecker, first_pass_of_rows
from thetahat.data.given import Given
from thetahat.data.keywords import observed_among
from thetahat.data.observations import Observations
from thetahat.data.observe import FIXED, Source
from thetahat.data.origin import Origin, paths_of
from thetahat.data.stored.checking import is_chunked
from thetahat.data.stored.observations import StoredObservations
from thetahat.errors import InputError
from thetahat.estimation.problem import Request
from thetahat.families.composed.simplex import simplexes
from thetahat.families.domain import parse_domain
from thetahat.families.family import Family
from thetahat.families.reparameterization import for_regression
from thetahat.inference.regression.sandwich import with_sandwich
from thetahat.io import open_table
from thetahat.io.names import folded, quoted
from thetahat.io.table import Table
from thetahat.likelihood.predictors.rank import of_full_rank
from thetahat.numerics.threads import one_blas_thread
from thetahat.render.words import listed
from thetahat.results.fit import Fit


def regress(
    family: FamilyLike,
    formula: str,
    data: Any,
    *,
    formulas: Mapping[str, str] | None = None,
    penalty: Literal["firth"] | None = None,
    sandwich: bool = False,
    cluster: Values = None,
    fixed: Mapping[str, Values] | None = None,
    start: Mapping[str, float] | None = None,
    missing: Literal["raise", "drop"] = "raise",
    trials: Values = None,
    exposure: Values = None,
    weights: Values = None,
    success: Any = None,
    right_censored: Values = None,
    event: Values = None,
    left_censored: Values = None,
    interval: tuple[Values, Values] | None = None,
    truncated_below: Values = None,
    truncated_above: Values = None,
    cause: Values = None,
) -> Fit:
    """Fit a family whose parameters depend on covariates, and judge the result.

    A formula drives its parameter through the logit for a probability, the log for a positive parameter, and else the
    identity. Coefficients are named `parameter:term`. `cluster` and the keywords from `trials` on take the name of a
    column, a list, array or series, or a scalar.

    Args:
        family: A name such as "weibull", a `Family`, or a `scipy.stats` distribution.
        formula: Such as "y ~ age + C(site)", or "~ age" beside `interval`. It drives the family's main parameter.
        data: A data frame, a mapping of columns, a path or glob, or a `File`.
        formulas: For other parameters, such as `{"sd": "~ age"}`.
        penalty: "firth" gives finite estimates under separation, for bernoulli, binomial and poisson.
        sandwich: Use errors that stay right if the model's variance is wrong.
        cluster: Use sandwich errors that also allow rows with the same label to be dependent.
        fixed: Parameters to hold at known values, or at columns of them.
        start: A further place to search from, by coefficient. The usual starts are always tried.
        missing: "drop" leaves out the rows with a missing value, and reports how many.
        trials: The number of trials behind each count.
        exposure: Time at risk: the expected count is the rate times this.
        weights: Frequencies: a row of weight 3 is three rows.
        success: The label that counts as 1.
        right_censored: True where only X > x is known. Like `event` and `left_censored`, it may be a condition on the
            columns of `data`, such as "status == 'Running'".
        event: The opposite flag: true where x was observed, as in "status == 'Failed'".
        left_censored: True where only X <= x is known.
        interval: In place of a response, lower < X <= upper. Equal ends are exact; a blank or infinite end is open.
        truncated_below: The row could be seen only if X was above this.
        truncated_above: The row could be seen only if X was at or below this.
        cause: Of competing risks, which one ended each life: 1, 2, ..., or labels. Blank where that is unknown.

    Raises:
        InputError: The input cannot be used. Data that have no estimate do not raise; see `Fit.status`.
    """
    observed = observed_among(locals()) | {"cluster": cluster}
    if penalty not in (None, "firth"):
        raise InputError(f"penalty must be 'firth' or None; it is {penalty!r:.60}.")
    if data is None:
        raise InputError("A regression needs data: a data frame, a mapping of columns or a path.")
    family = for_regression(asked := as_family(family))
    with np.errstate(all="ignore"), one_blas_thread():
        read = _read(family, formula, formulas, data, fixed, observed, success, missing, whole=bool(penalty))
        start = _checked_start(family, start, read.designs)
        request = Request(family, read.observations, read.designs, start, firth=bool(penalty))
        estimation, checksum = estimated(request, read.checksum)
        if sandwich or cluster is not None:
            estimation = with_sandwich(estimation, read.clusters)
        given = {"family": asked, "formula": formula, "data": data, "formulas": formulas, "fixed": fixed}
        given |= {"start": start, "penalty": penalty, "sandwich": sandwich, "missing": missing, "success": success}
        read.source.origin = Origin.of("regress", given | observed, read.paths)
        return Fit.of(estimation, read.source, checksum, read.columns)


class _Read(NamedTuple):
    observations: Observations
    designs: dict[str, Design]
    source: Source
    columns: dict[str, str]
    checksum: Checksum
    paths: tuple[Path, ...]
    clusters: np.ndarray | None = None


def _read(
    family: Family,
    formula: str,
    formulas: Mapping[str, str] | None,
    data: Any,
    fixed: Mapping[str, Values] | None,
    observed: Mapping[str, Any],
    success: Any,
    missing: str,
    whole: bool,
) -> _Read:
    """The checked rows and their designs. They stay on file if they are very many, unless they are needed `whole`."""
    table, response = open_table(data), _response(formula, observed.get("interval"))
    roles, _ = roles_of(family, response and response.columns[0], table, fixed, observed, success)
    parsed = _formulas(family, formula, formulas, roles, table)
    named = named_columns(roles)
    columns = [column for each in parsed.values() for column in each.columns]
    columns += response.columns if response and not response.bare else ()
    learns = any(factor.learns for each in parsed.values() for factor in each.factors.values())
    if is_chunked(roles, table) and not (whole or learns or "cluster" in roles):
        checker = RowChecker(family, success, missing, response)
        rows, source, designs = first_pass_of_rows(checker, roles | covariate_roles(columns), table, parsed)
        rows = of_full_rank(rows, designs) if isinstance(rows, StoredObservations) else rows
        return _Read(rows, designs, source, named, NOTHING_SHARED, paths_of(table))
    given = with_covariates(roles, columns, table)
    sample, source, given, checksum = observe_rows(family, given, response, success, missing)
    designs = {name: Design.learn(each, given, sample.covariates) for name, each in parsed.items()}
    clusters = _clusters(given) if "cluster" in roles else None
    return _Read(sample, designs, source, named, checksum, paths_of(table), clusters)


def _response(formula: str, interval: Any) -> Any:
    response = parse_formula(formula, ["."]).response
    if response is None and interval is None:
        raise InputError(f"The formula {formula!r:.80} has no response: write 'y ~ ...', or give interval=.")
    if response is not None and interval is not None:
        raise InputError("Beside interval= the formula has no response: write it as '~ age'.")
    if response is not None and not response.is_plain:
        raise InputError(f"The response {response.text} must be a column, or arithmetic on columns.")
    return response


def _formulas(
    family: Family, formula: str, formulas: Mapping[str, str] | None, roles: Mapping[str, Any], table: Table
) -> dict[str, Formula]:
    """For each parameter that has one. A dot stands for the columns that play no other role."""
    main = [name for name in family.main if FIXED + name not in roles] or family.main
    if not main:
        raise InputError(
            f"{family.name} has no parameter that a regression drives. A built-in family needs a smooth likelihood: try"
            " student_t, logistic or beta. In a family of your own, name the parameter with regress=."
        )
    if not isinstance(formulas or {}, Mapping):
        raise InputError("formulas must map names of parameters to formulas, such as {'sd': '~ age'}.")
    used = {folded(value) for value in roles.values() if isinstance(value, str)}
    others = [name for name in table.names if folded(name) not in used]
    parsed = dict.fromkeys(main, parse_formula(formula, others))
    for name, text in (formulas or {}).items():
        if name in main or name not in family.params:
            rest = quoted([name for name in family.params if name not in main]) or "none"
            raise InputError(
                f"formulas names {name!r}. The main formula drives {listed(main)}; the other parameters of a"
                f" {family.name} regression are {rest}."
            )
        if any(name in weights and (len(weights) > 2 or name != weights[0]) for weights in simplexes(family)):
            raise InputError(f"A formula can drive the first of two weights, but not {name} of {family.name}.")
        parsed[name] = parse_formula(text, others)
        if parsed[name].response is not None:
            raise InputError(f"The formula for {name} takes no response: write it as '~ age'.")
    for name, each in parsed.items():
        if (response := parsed[main[0]].response) and response.text in each.factors:
            raise InputError(f"{response.text} is the response, so it cannot be a term of {name} too.")
        if FIXED + name in roles:
            raise InputError(f"{name} has a formula, so it cannot be fixed too.")
    return parsed


def _checked_start(family: Family, start: Mapping[str, float] | None, designs: Mapping[str, Design]) -> Any:
    if start is None:
        return None
    names = [f"{name}:{term}" for name, design in designs.items() for term in design.names]
    names += [name for name in family.params if name not in designs]
    if not isinstance(start, Mapping) or not start.keys() <= set(names):
        raise InputError(f"start must map names to numbers; the names here are {quoted(names)}.")
    domains = dict.fromkeys(names, parse_domain("(-inf, inf)")) | family.domains
    return {name: number_in(domains[name], f"The start of {name}", value) for name, value in start.items()}


def _clusters(given: Given) -> np.ndarray:
    codes, labels = distinct(given.columns["cluster"].values) if "cluster" in given.columns else (None, [None])
    if codes is None or len(labels) < 2:
        raise InputError("cluster must label at least two clusters, and some dozens for its errors to be trusted.")
    return codes
