"""Simulated samples, for checking a derivation that has no data of its own."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from thetahat.data.sample import Sample
from thetahat.data.support import known_ends
from thetahat.errors import InputError
from thetahat.estimation.estimate import estimate
from thetahat.estimation.result import Estimation
from thetahat.families.domain import Domain
from thetahat.families.family import Family
from thetahat.likelihood.distribution import log_density
from thetahat.numerics.batch import scalar

_SAMPLES, _ROWS, _TRIES, _GRID = 3, 40, 40, 2000


def simulated_fits(
    family: Family, fixed: Mapping[str, float | None], letters: Collection[str] = ()
) -> list[Estimation]:
    """A fixed value of None is known, but differs from row to row; the `letters` are known, but differ from sample to
    sample. The caller silences NumPy's warnings."""
    rng, estimations = np.random.default_rng(0), []
    for params in points(family, fixed, rng):
        x = _draw(family, params, rng)
        if x is not None:
            known = {name: np.full(_ROWS, params[name]) if v is None else scalar(v) for name, v in fixed.items()}
            known |= {"trials": np.full(_ROWS, params["trials"])} if family.needs_trials else {}
            known |= {name: scalar(params[name]) for name in letters}
            estimations.append(estimate(family, Sample(x, known=known)))
            if len(estimations) == _SAMPLES:
                break
    if not estimations:
        raise InputError(f"No values of the parameters were found at which {family.name} has a density to work from.")
    return estimations


def points(family: Family, fixed: Mapping[str, float | None], rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    given = {"trials": 12.0} if family.needs_trials else {}
    given |= {name: value for name, value in fixed.items() if value is not None}
    for i in range(_TRIES):
        width = 0.5 + i / 8
        point = {name: _within(domain, rng.normal(0.5, width)) for name, domain in family.domains.items()}
        yield point | (dict(family.about.example) if i < 2 * _SAMPLES else {}) | given


def _within(domain: Domain, y: Any) -> Any:
    value = _between(domain.low, domain.high, y)
    return float(domain.nearest(value + 3 * (domain.whole and domain.high == np.inf))) if domain.discrete else value


def _between(low: float, high: float, y: Any) -> Any:
    if np.isfinite(low):
        return low + ((high - low) / (1 + np.exp(-y)) if np.isfinite(high) else np.exp(y))
    return high - np.exp(-y) if np.isfinite(high) else np.sinh(y)


def _draw(family: Family, params: dict[str, Any], rng: np.random.Generator) -> np.ndarray | None:
    """From a grid, in proportion to the density: rough, but it needs no integral, and any sample serves as a check."""
    low, high = map(float, known_ends(family, params))
    if not low < high:
        return None
    if family.discrete:
        start = np.ceil(low) if np.isfinite(low) else min(high, _GRID // 2) - _GRID + 1
        grid, widths = start + np.arange(_GRID), 1.0
    else:
        grid = _between(low, high, np.linspace(-12, 12, _GRID))
        widths = np.gradient(grid)
    logs = log_density(family, grid, params)
    logs = np.where(np.isfinite(logs), logs, -np.inf)
    chances = np.exp(logs - logs.max()) * widths
    return rng.choice(grid, _ROWS, p=chances / chances.sum()) if chances.sum() > 0 else None
