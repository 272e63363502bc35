"""Maximizing a log-likelihood written in Python."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from thetahat.api.function_inputs import keywords_among, read_parameters
from thetahat.data.changes import NOTHING_SHARED
from thetahat.data.observe import Source
from thetahat.data.origin import Origin
from thetahat.errors import InputError
from thetahat.estimation.estimate import estimate_function, minimum_of
from thetahat.estimation.solution import Termination
from thetahat.likelihood.function import UserFunction, check_callable
from thetahat.results.fit import Fit
from thetahat.results.record import FitData, FitRecord


def maximize(
    loglik: Callable[..., Any],
    start: Mapping[str, Any],
    bounds: Mapping[str, Any] | None = None,
    fixed: Mapping[str, Any] | None = None,
    gradient: Callable[..., Mapping[str, Any]] | None = None,
) -> Fit:
    """Maximize any log-likelihood, and judge the result.

    The search ascends from `start`, and then looks for higher points along each parameter and on each closed bound.
    Where the likelihood may have several maxima, try other starts, or take one from `grid_search`.

    Args:
        loglik: Called with each parameter by keyword: a float, or an array of the start's shape. It returns the
            log-likelihood, never its negative, or the terms of its rows, which also give `nobs` and `bic`. A point
            where it is not finite, or raises `ValueError` or `ArithmeticError`, counts as impossible.
        start: A possible value of each parameter, such as `{"beta": numpy.zeros(3), "sd": 1}`. The entries of an array
            are named `beta[0]`, `beta[1]` and so on, and those of a pandas Series by its labels.
        bounds: Ranges of parameters, arrays or entries: pairs such as `{"sd": (0, None)}`, which include their ends, or
            text such as "(0, inf)", where a square bracket does. An estimate can equal an end that is included.
        fixed: Values to hold parameters, arrays or entries at, such as `{"beta[2]": 0}`.
        gradient: Called as `loglik` is. It returns a `dict` of the derivatives of the whole log-likelihood, with the
            keys and shapes of `start`. It saves calls where there are many parameters, and is checked.

    Raises:
        InputError: The function fails at the start, or looks like a negative log-likelihood, or the gradient is wrong.
    """
    for keyword, given, example in ("bounds", bounds, "ranges, such as {'lam': (0, None)}"), ("fixed", fixed, "values"):
        if not (given is None or isinstance(given, Mapping)):
            raise InputError(f"{keyword} must map names of parameters to {example}.")
    if not (gradient is None or callable(gradient)):
        raise InputError(
            f"gradient must be a function that takes what the log-likelihood does; it is {gradient!r:.60}."
        )
    check_callable(loglik, "start", start, "{'lam': 1}", keywords_among(fixed or {}))
    arguments, ranges, origin, known = read_parameters(start, bounds or {}, fixed or {})
    function = UserFunction(loglik, arguments, gradient)
    with np.errstate(all="ignore"):
        terms = _first_terms(function, origin)
        estimation = estimate_function(function, ranges, origin, known)
        unsettled = estimation.solution.ended(Termination.DIVERGES, Termination.FAILED)
        if unsettled and (lowest := minimum_of(function, ranges, origin, known)) is not None:
            raise InputError(
                f"The function has no maximum, but a minimum at {function.place(lowest)}, so it looks"
                " like a negative log-likelihood. Return the log-likelihood itself."
            )
        record = FitRecord.of(estimation, nobs=terms.size if terms.size > 1 else math.nan)
    call = {"loglik": loglik, "start": start, "bounds": bounds, "fixed": fixed, "gradient": gradient}
    return Fit(record, FitData(estimation, Source("x", origin=Origin.of("maximize", call)), NOTHING_SHARED, {}))


def _first_terms(function: UserFunction, origin: np.ndarray) -> np.ndarray:
    try:
        terms = function.terms(origin)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"The log-likelihood fails at the start, {function.place(origin)}, with {error!r}.") from error
    if not math.isfinite(total := terms.sum(dtype=float)):
        row = f" (the first such term is at position {np.isfinite(terms).argmin()})" if terms.size > 1 else ""
        raise InputError(
            f"The log-likelihood is {total} at the start, {function.place(origin)}{row}; start where the data are"
            " possible."
        )
    if not math.isclose(function(origin[None])[0], total, rel_tol=1e-9):
        raise InputError("The log-likelihood gave two values at the same point; draw any random numbers outside it.")
    return terms
