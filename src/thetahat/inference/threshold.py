"""What may be asked of a model of peaks over a threshold. It says nothing of what lies below, so that is refused."""

import numpy as np

from thetahat.errors import InputError, NoEstimateError
from thetahat.families.family import Family
from thetahat.inference.answers import Answer, quantile
from thetahat.inference.answers.calls import OF_SHARES, OF_VALUES
from thetahat.inference.answers.formulas import Formula
from thetahat.inference.confidence import Bounds, Confidence
from thetahat.inference.fitted import Fitted
from thetahat.inference.quantity import value_and_error

_ROUNDING = 1e-13  # of a value that went through its logarithm
_LONGEST = 1e15  # observations; 1 - 1 / period has no digits beyond


def silence(at: Fitted) -> str:
    return f"the model says nothing below its threshold of {at.family.values.low:.15g}"


def require_above(at: Fitted, name: str, x: np.ndarray, or_at: bool = True) -> None:
    """Of the argument of a question."""
    if at.family.peaks and (beneath := x < at.family.values.low if or_at else x <= at.family.values.low).any():
        asked = f"given={x[beneath][0]:.15g}" if name == "given" else f"{name}({x[beneath][0]:.15g})"
        raise InputError(f"{asked} has no answer: {silence(at)}. Fit with a lower one.")


def require_whole(at: Fitted, name: str) -> None:
    """Of a question about all the values."""
    if at.family.peaks:
        raise InputError(
            f"{name} depends on all the values, and {silence(at)}. Ask about the tail, as with sf, quantile or"
            " return_level."
        )


def require_tail(at: Fitted, formula: Formula) -> None:
    """Of each call in a formula."""
    for period in formula.arguments("return_level"):  # which is refused wherever it would be alone
        return_level(at, np.full(len(at.owner), period), Confidence(method="wald"))
    if not at.family.peaks:
        return
    if formula.names & {"mean", "variance"} or not formula.has_only_layers:
        require_whole(at, "A mean, a variance or a limited mean alone")
    for name in formula.names & OF_VALUES.keys():
        require_above(at, name, formula.arguments(name), or_at=name not in ("pdf", "hazard"))
    for name in formula.names & OF_SHARES.keys():
        for asked in (np.full(len(at.owner), each) for each in formula.arguments(name)):
            q = 1 - 1 / rows_in(at.family, asked) if name == "return_level" else asked
            found = above_threshold(at, name, asked, quantile(at, q, Confidence()))
            if not np.isfinite(found.bounds.low).all():
                raise NoEstimateError(f"{name}({asked[0]:.15g}) may not be above the threshold, and {silence(at)}.")


def above_threshold(at: Fitted, name: str, asked: np.ndarray, found: Answer) -> Answer:
    """Of an answer in the units of x. A single fit raises where it is not above the threshold, and a group has NaN. A
    lower bound that is not above it is no bound at all."""
    if not at.family.peaks:
        return found
    low, high, method = found.bounds
    threshold = at.family.values.low + _ROUNDING * abs(at.family.values.low)
    beneath = np.where(np.isnan(found.value), high, found.value) <= threshold
    if beneath.any() and at.estimation.solution.u.ndim == 1:
        first = np.flatnonzero(beneath)[:1]
        some, per_year = at.select(first), at.family.peaks.per_year
        share = value_and_error(at.estimation, some.quantity(some.params["p_exceed"]))[0][0]
        period = f"{1 / (share * per_year):.3g} years" if per_year else f"{1 / share:.4g} observations"
        often = f" A share {share:.3g} of the values is above it, or one in {period}." if share > 0 else ""
        raise NoEstimateError(f"{name}({asked[first[0]]:.15g}) is not above the threshold, and {silence(at)}.{often}")
    ends = (np.where(low <= threshold, -np.inf, low), high)
    value, error, low, high = (np.where(beneath, np.nan, each) for each in (found.value, found.error, *ends))
    return Answer(value, error, Bounds(low, high, method))


def rows_in(family: Family, period: np.ndarray) -> np.ndarray:
    """The observations in a return period."""
    per_year = family.peaks and family.peaks.per_year
    rows = period * (per_year or 1.0)
    if not ((rows > 1) & (rows < _LONGEST)).all():
        if per_year:
            raise InputError(
                f"period counts years, and must be above {1 / per_year:.3g} and below {_LONGEST / per_year:.3g}."
            )
        raise InputError("period counts observations, such as 100 years, and must be above 1 and below 1e15.")
    return rows


def return_level(at: Fitted, period: np.ndarray, confidence: Confidence) -> Answer:
    """Where every row is truncated below, the period counts values that could not be seen too. That suits the maxima
    of years, but not excesses, and never a level that no row could have had."""
    _require_other_days(at)
    found = above_threshold(at, "return_level", period, quantile(at, 1 - 1 / rows_in(at.family, period), confidence))
    below = at.estimation.sample.below
    if below is not None and not at.family.peaks:
        least = np.atleast_1d(below.min(-1))[at.owner]
        if (wrong := (found.value < least) | (at.family.of_excesses & (least > -np.inf))).any():
            raise InputError(
                f"Every row is truncated below, at {least[wrong][0]:.15g} or more, so the fit does not know how often"
                " that is exceeded and has no such return level. For peaks over a threshold, give"
                f" threshold={least[wrong][0]:.15g} (--threshold) in place of truncated_below, with per_year= for a"
                " whole series or years= for a list of peaks. For a value before truncation, use quantile."
            )
    return found


def _require_other_days(at: Fitted) -> None:
    """A list of peaks that passed for a whole series would have a peak every day."""
    if at.family.peaks and (at.family.peaks.per_year or 1) > 1 and (at.estimates()["p_exceed"] > 1 - _ROUNDING).all():
        raise InputError(
            "Every row is above the threshold, so the rows do not say how often peaks come. For a list of peaks, give"
            " the length of the record as years= (--years)."
        )
