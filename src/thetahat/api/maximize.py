"""Maximizing a log-likelihood written in Python."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from thetahat.api.inputs import number_in
from thetahat.data.observe import Source
from thetahat.data.origin import Origin
from thetahat.errors import InputError
from thetahat.estimation.function import estimate_function
from thetahat.estimation.verdict import Finding
from thetahat.families.family import Trusted
from thetahat.families.typed import parameter_range
from thetahat.likelihood.function import Function
from thetahat.likelihood.links import Link
from thetahat.results.fit import Fit

MAX_PARAMETERS = 50


def maximize(loglik: Callable[..., Any], start: Mapping[str, float], *, bounds: Mapping[str, str] | None = None) -> Fit:
    """Maximize any log-likelihood, and judge the result.

    The search climbs from `start`, and then looks for higher points along each parameter and on each closed bound.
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
    function = Function.of(loglik, "start", start, "{'lam': 1}")
    links = _links(start, {} if bounds is None else bounds)
    origin = [_inside(link, start[link.name]) for link in links]
    with np.errstate(all="ignore"):
        terms = _first_terms(function, origin)
        outcome = estimate_function(function, links, origin)
        if outcome.solution.finding in (Finding.RUNS, Finding.FAILED):
            _refuse_negative(function, links, origin)
    family = Trusted("loglik", params={link.name: str(link.domain) for link in links}, support="(-inf, inf)")
    source = Source("x", origin=Origin.of("maximize", {"loglik": loglik, "start": start, "bounds": bounds}))
    return Fit(outcome, family, terms.size if terms.size > 1 else math.nan, {}, source)


def _links(start: Mapping[str, float], bounds: Mapping[str, str]) -> list[Link]:
    if len(start) > MAX_PARAMETERS:
        raise InputError(f"There are {len(start):,} parameters; the limit is {MAX_PARAMETERS}.")
    if not isinstance(bounds, Mapping):
        raise InputError("bounds must map names of parameters to ranges, such as {'lam': '(0, inf)'}.")
    for name in bounds.keys() - start.keys():
        raise InputError(f"bounds names {name!r}, but the parameters in start are {', '.join(start)}.")
    links = [Link(name, parameter_range(name, bounds.get(name, "(-inf, inf)"), {})) for name in start]
    for link in links:
        if link.domain.whole:
            raise InputError(f"The range of {link.name} must be an interval; for whole numbers, use grid_search.")
    return links


def _inside(link: Link, value: Any) -> float:
    """A start on a closed end moves in a little, since the coordinates have no slope there."""
    low, high = link.domain.low, link.domain.high
    start = float(number_in(link.domain, f"The start of {link.name}", value))
    room = 0.01 * min(high - low, abs(start) or 1.0)
    return low + room if start == low else high - room if start == high else start


def _first_terms(function: Function, origin: list[float]) -> np.ndarray:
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


def _refuse_negative(function: Function, links: list[Link], origin: list[float]) -> None:
    def negative(values: Any) -> float:
        value = function(values)
        return -value if value > -math.inf else value

    turned = estimate_function(negative, links, origin)
    if turned.solution.finding == Finding.PEAK:
        raise InputError(
            f"The function has no maximum, but a minimum at {function.place(turned.estimates.tolist())}, so it looks"
            " like a negative log-likelihood. Return the log-likelihood itself."
        )
