"""Intervals whose coverage is known exactly, under the names that families declare them by.

Each takes the chance that it may miss on the low side and on the high side, and gives both ends in every element: NaN
where the data are not of the kind that it is exact for.
"""

from collections.abc import Callable

import numpy as np

from thetahat.data.sample import EXACT, RIGHT
from thetahat.estimation.result import Estimation
from thetahat.numerics import scipy_special as special
from thetahat.numerics.batch import Numbers, scalar

Ends = tuple[Numbers, Numbers]


def exact_ends(estimation: Estimation, name: str, low: float, high: float) -> tuple[Numbers, Numbers, str]:
    """The ends, and the name of the method."""
    sample, rows = estimation.sample, estimation.observations
    if estimation.family.exact not in _METHODS or estimation.family.params.keys() & set(estimation.model.columns):
        return scalar(np.nan), scalar(np.nan), ""
    method, title = _METHODS[str(estimation.family.exact)]
    suits = rows.whole_weights
    if method is not _chi_square:
        suits = suits & (rows.count_of(EXACT) == rows.nobs) & (not sample.truncated)
    estimates = estimation.in_rows(sample)
    ends = method(estimation, estimates, name, low, high)
    return np.where(suits, ends[0], np.nan), np.where(suits, ends[1], np.nan), title


def _clopper_pearson(estimation: Estimation, _: dict[str, Numbers], __: str, low: float, high: float) -> Ends:
    sample = estimation.observations
    successes = sample.total("x")
    return _binomial_ends(successes, sample.total("trials") - successes, low, high)


def _binomial_ends(successes: Numbers, failures: Numbers, low: float, high: float) -> Ends:
    return (
        np.where(successes > 0, special.betaincinv(successes, failures + 1, low), 0.0),
        np.where(failures > 0, special.betainccinv(successes + 1, failures, high), 1.0),
    )


def _share_of_level(estimation: Estimation, estimates: dict[str, Numbers], name: str, low: float, high: float) -> Ends:
    """The count of one level is binomial. Once other shares are fixed, it is not all that the rows say of this one."""
    total = estimation.observations.nobs
    if estimation.sample.known:
        return scalar(np.nan), scalar(np.nan)
    count = np.rint(estimates[name] * total)
    return _binomial_ends(count, total - count, low, high)


def _garwood(estimation: Estimation, _: dict[str, Numbers], __: str, low: float, high: float) -> Ends:
    sample = estimation.observations
    events, exposure = sample.total("x"), sample.total("exposure")
    return np.where(events > 0, special.gammaincinv(events, low), 0.0) / exposure, special.gammainccinv(
        events + 1, high
    ) / exposure


def _chi_square(estimation: Estimation, estimates: dict[str, Numbers], name: str, low: float, high: float) -> Ends:
    """A constant hazard, with any late entry. If the test did not end at a failure, the failures are a Poisson count
    in the time on test, and the upper end allows for one more."""
    rows, sample = estimation.observations, estimation.sample
    failures, survivors = rows.count_of(EXACT), rows.count_of(RIGHT)
    suits, at_failure = (failures > 0) & (sample.above is None) & (failures + survivors == rows.nobs), survivors == 0
    if sample.kind is not None:
        last = sample.x.max(-1, where=sample.kind == EXACT, initial=-np.inf, keepdims=True)
        at_failure = ((sample.kind == EXACT) | (sample.x == last)).all(-1)
    per_failure, at_most = (
        np.where(suits, estimates[name] / failures, np.nan),
        np.where(at_failure, failures, failures + 1),
    )
    return special.gammaincinv(failures, low) * per_failure, special.gammainccinv(at_most, high) * per_failure


def _ends(estimation: Estimation, estimates: dict[str, Numbers], name: str, low: float, high: float) -> Ends:
    """A uniform's end lies beyond the extreme value by more than c ranges with chance (1 + c)^-df."""
    first, last = ({**estimation.sample.known, **estimates}[end] for end in estimation.family.params)
    df = estimation.observations.nobs - len(estimates) + 1
    outward = 1 if name == list(estimation.family.params)[1] else -1
    chances = _chances_beyond(low, high, outward)
    near, far = (estimates[name] + outward * (last - first) * np.expm1(-np.log(p) / df) for p in chances)
    return (near, far) if outward > 0 else (far, near)


def _log_excesses(estimation: Estimation, estimates: dict[str, Numbers], name: str, low: float, high: float) -> Ends:
    """The logarithms of a Pareto's values are exponential from that of its minimum, with the shape as their rate. Their
    total excess over the least is a gamma variable, and is independent of the least."""
    shape_name, minimum_name = estimation.family.params
    shape, n = {**estimation.sample.known, **estimates}[shape_name], estimation.observations.nobs
    df = n - (minimum_name in estimates)
    if name == shape_name:
        return special.gammaincinv(df, low) * shape / n, special.gammainccinv(df, high) * shape / n
    excesses = (-np.log(p) for p in _chances_beyond(low, high, -1))
    gaps = (np.expm1(each / df) if shape_name in estimates else each / n for each in excesses)
    near, far = (estimates[name] * np.exp(-gap / shape) for gap in gaps)
    return far, near


def _chances_beyond(low: float, high: float, outward: int) -> tuple[float, float]:
    """That an end of the support lies further out than the near end of its interval, and than the far one."""
    inner, outer = (low, high)[::outward]
    return (1.0, inner + outer) if inner and outer else (1 - inner, outer)  # the shortest starts at the estimate


# Each method with its title. The one named "student" is in `linear_model.py`.
_METHODS: dict[str, tuple[Callable[..., Ends], str]] = {
    "clopper_pearson": (_clopper_pearson, "Clopper-Pearson"),
    "share_of_level": (_share_of_level, "Clopper-Pearson"),
    "garwood": (_garwood, "Garwood"),
    "chi_square": (_chi_square, "chi-square"),
    "ends": (_ends, "from the range"),
    "log_excesses": (_log_excesses, "from the log excesses"),
}
