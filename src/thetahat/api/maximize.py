"""Maximizing a log-likelihood written in Python."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from thetahat.api.inputs import number_in
from thetahat.data.changes import NOTHING_SHARED
from thetahat.data.observe import Source
from thetahat.data.origin import Origin
from thetahat.errors import InputError
from thetahat.estimation.estimate import estimate_function, minimum_of
from thetahat.estimation.solution import Termination
from thetahat.families.domain import Domain
from thetahat.families.family import BuiltIn, Family
from thetahat.families.typed import parameter_range
from thetahat.likelihood.function import UserFunction
from thetahat.results.fit import Fit
from thetahat.results.record import FitData, FitRecord

MAX_PARAMETERS = 50


def maximize(loglik: Callable[..., Any], start: Mapping[str, float], *, bounds: Mapping[str, str] | None = None) -> Fit:
    """Maximize any log-likelihood, and judge the result.

    The search ascends from `start`, and then looks for higher points along each parameter and on each closed bound.
    Where the likelihood may have several maxima, try other starts, or take one from `grid_search`.

    Args:
        loglik: Called with a float for each parameter, by keyword. It returns the log-likelihood, never its negative,
            or the terms of its rows, which also give `nobs` and `bic`. A point where it is not finite, or raises
            `ValueError` or `ArithmeticError`, counts as impossible.
        start: A possible value of each parameter, such as `{"lam": 1}`.
        bounds: Ranges, such as `{"lam": "(0, inf)"}`. A square bracket includes the end, which the estimate can then
            equal. A parameter that is not named may be any number.

    Raises:
        InputError: The function fails at the start, or looks like a negative log-likelihood.
    """
    function = UserFunction.of(loglik, "start", start, "{'lam': 1}")
    ranges = _ranges(start, {} if bounds is None else bounds)
    origin = [_inside(name, domain, start[name]) for name, domain in ranges.domains.items()]
    with np.errstate(all="ignore"):
        terms = _first_terms(function, origin)
        estimation = estimate_function(function, ranges, origin)
        if estimation.solution.ended(Termination.DIVERGES, Termination.FAILED):
            _refuse_negative(function, ranges, origin)
        record = FitRecord.of(estimation, nobs=terms.size if terms.size > 1 else math.nan)
    source = Source("x", origin=Origin.of("maximize", {"loglik": loglik, "start": start, "bounds": bounds}))
    return Fit(record, FitData(estimation, source, NOTHING_SHARED, {}))


def _ranges(start: Mapping[str, float], bounds: Mapping[str, str]) -> Family:
    """A family that declares only its parameters."""
    if len(start) > MAX_PARAMETERS:
        raise InputError(f"There are {len(start):,} parameters; the limit is {MAX_PARAMETERS}.")
    if not isinstance(bounds, Mapping):
        raise InputError("bounds must map names of parameters to ranges, such as {'lam': '(0, inf)'}.")
    for name in bounds.keys() - start.keys():
        raise InputError(f"bounds names {name!r}, but the parameters in start are {', '.join(start)}.")
    domains = {name: parameter_range(name, bounds.get(name, "(-inf, inf)"), {}) for name in start}
    for name, domain in domains.items():
        if domain.whole:
            raise InputError(f"The range of {name} must be an interval; for whole numbers, use grid_search.")
    return BuiltIn(
        "loglik", params={name: str(each) for name, each in domains.items()}, support="(-inf, inf)", logpdf="0"
    )


def _inside(name: str, domain: Domain, value: object) -> float:
    """A start on a closed end moves in a little, since the coordinates have no slope there."""
    low, high = domain.low, domain.high
    start = float(number_in(domain, f"The start of {name}", value))
    room = 0.01 * min(high - low, abs(start) or 1.0)
    return low + room if start == low else high - room if start == high else start


def _first_terms(function: UserFunction, origin: list[float]) -> np.ndarray:
    place = function.place(origin)
    try:
        terms = function.terms(origin)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"The log-likelihood fails at the start, {place}, with {error!r}.") from error
    if not np.isfinite(total := terms.sum()):
        row = f" (the first such term is at position {np.isfinite(terms).argmin()})" if terms.size > 1 else ""
        raise InputError(
            f"The log-likelihood is {total} at the start, {place}{row}; start where the data are possible."
        )
    if function(origin) != float(terms.sum(dtype=float)) and not math.isclose(function(origin), total, rel_tol=1e-9):
        raise InputError("The log-likelihood gave two values at the same point; draw any random numbers outside it.")
    return terms


def _refuse_negative(function: UserFunction, ranges: Family, origin: list[float]) -> None:
    if (lowest := minimum_of(function, ranges, origin)) is not None:
        raise InputError(
            f"The function has no maximum, but a minimum at {function.place(lowest)}, so it looks"
            " like a negative log-likelihood. Return the log-likelihood itself."
        )
