"""A fit as plain data: the keys of its JSON and the columns of its CSV."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from thetahat.errors import NoEstimateError
from thetahat.estimation.solution import Status
from thetahat.inference.confidence import Confidence
from thetahat.results.plain import FORMAT_VERSION, plain

if TYPE_CHECKING:
    from thetahat.results.fit import Fit


def as_dict(fit: "Fit", confidence: Confidence) -> dict[str, Any]:
    estimated = fit.has_estimate
    intervals = fit._intervals(confidence) if fit.has_bounds and not _withheld(fit, confidence) else None
    limit_method = "auto" if confidence.method in ("exact", "robust") else confidence.method
    record = {
        "format_version": FORMAT_VERSION,
        "family": fit.family.name,
        "status": fit.status.value,
        "reason": fit.reason,
        "nobs": fit.nobs,
        "params": fit.params if estimated else None,
        "fixed": fit._record.fixed,
        "se": fit.se if estimated else None,
        "ci": intervals,
        "ci_method": intervals and {name: interval.method for name, interval in intervals.items()},
        "level": confidence.level,
        "side": confidence.side,
        "loglik": None if fit.status is Status.NOT_CONVERGED else fit.loglik,
        "aic": fit.aic if estimated else None,
        "bic": fit.bic if estimated else None,
        "success": fit._source.success,
        "dropped": fit._source.dropped,
        "notes": fit._source.notes,
        "limit": fit.limit and as_dict(fit.limit, replace(confidence, method=limit_method)),
    }
    if fit.formulas:
        record |= _regression_keys(fit) | {"pvalues": intervals and fit._pvalues(intervals, confidence)}
    return plain(record)


def _regression_keys(fit: "Fit") -> dict[str, object]:
    sandwich = fit._estimation.sandwich
    return {
        "formulas": fit.formulas,
        "references": fit.references,
        "errors": "model" if sandwich is None else "sandwich" if sandwich.clusters is None else "clustered",
        "penalty": "firth" if fit._estimation.penalized else None,
        "penalized_loglik": fit.penalized_loglik,
        "log_loss": fit.log_loss if (fit.family.binary or fit.family.levels) and fit.has_estimate else None,
    }


def as_columns(fit: "Fit", confidence: Confidence) -> dict[str, list[Any]]:
    if _withheld(fit, confidence):
        raise NoEstimateError(f"{fit.reason} The bounds that exist are slow to find; method='profile' gives them.")
    intervals = fit._intervals(confidence)
    pvalues = fit._pvalues(intervals, confidence)
    params, se = (fit.params, fit.se) if fit.has_estimate else ({}, {})
    return {
        "parameter": list(intervals),
        "estimate": [params.get(name, math.nan) for name in intervals],
        "se": [se.get(name, math.nan) for name in intervals],
        **{part: [getattr(each, part) for each in intervals.values()] for part in ("low", "high", "method")},
        **({"pvalue": [pvalues.get(name, math.nan) for name in intervals]} if pvalues else {}),
    }


def _withheld(fit: "Fit", confidence: Confidence) -> bool:
    """A regression gives the bounds of its summary, and no others."""
    return bool(fit.formulas) and fit._withholds_bounds(confidence)
