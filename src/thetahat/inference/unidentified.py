"""A likelihood ratio whose null leaves a parameter of the alternative without effect, as no peak leaves its place.

The alternative is then free to choose that parameter to suit the noise, and no chi-square law holds (Davies 1977,
"Hypothesis testing when a nuisance parameter is present only under the alternative"). So the law is simulated.
"""

from dataclasses import replace

import numpy as np

from thetahat.data.design.covariates import Covariates
from thetahat.data.sample import Sample
from thetahat.estimation.estimate import carry_out
from thetahat.estimation.problem import Request
from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import HAS_LOGLIK
from thetahat.families.domain import Domain
from thetahat.inference.checks.calibration import Calibration, calibrate, repeatable
from thetahat.inference.checks.replicates import Simulator
from thetahat.inference.nesting import nesting
from thetahat.likelihood.distribution import by_row, log_density
from thetahat.numerics.tolerances import TINY_STEP

_UNITS = 2000  # the law has settled by so many rows, so a larger sample is stood for by that many


def unidentified(null: Estimation, alternative: Estimation) -> list[str]:
    """The alternative's estimated parameters that change no row's density at the null's fit."""
    family, sample = alternative.family, alternative.sample
    place = nesting(null.family, null.sample.known | null.in_rows(null.sample), family, sample.known, sample.below)
    if place is None:
        return []
    x, at = sample.typical(family.discrete), {name: np.asarray(value) for name, value in place.values.items()}
    there = log_density(family, x, by_row(family, sample, at))

    def has_no_effect(name: str) -> bool:
        moved = at | {name: _elsewhere(family.domains[name], at[name])}
        return bool((abs(log_density(family, x, by_row(family, sample, moved)) - there) < TINY_STEP).all())

    # An angle and a length are polar coordinates, and their origin is a regular point.
    return [name for name in family.params if name not in (*sample.known, family.periodic) and has_no_effect(name)]


def _elsewhere(domain: Domain, value: np.ndarray) -> np.ndarray:
    """Another value in the range: toward its further end."""
    further = np.where(domain.high - value >= value - domain.low, domain.high, domain.low)
    return np.where(np.isinf(further), value + np.sign(further) * (1 + abs(value)), (value + further) / 2)


def simulated_ratios(null: Estimation, alternative: Estimation, statistic: float, rng: object) -> Calibration:
    """Both models are fitted afresh to samples from the null's fit: the parametric bootstrap."""
    sample = null.sample
    # Each simulated row carries its position, by which it finds its covariates and what each model is given.
    marked = replace(sample, covariates=Covariates(position=np.arange(sample.rows)))
    simulator = Simulator(null.family, marked, null.in_rows(sample), repeatable(rng), _UNITS)

    def ratios(drawn: Sample) -> np.ndarray:
        return np.atleast_1d(2 * np.maximum(_supremum(alternative, drawn) - _supremum(null, drawn), 0.0))

    def simulate(count: int) -> np.ndarray:
        drawn = simulator.draw(count)
        if not alternative.designs:
            return ratios(drawn)[None]
        return np.concatenate([ratios(drawn.element(i)) for i in range(count)])[None]

    return calibrate(np.array([statistic]), simulate)


def _supremum(model: Estimation, drawn: Sample) -> np.ndarray:
    rows, own = drawn.covariates["position"], model.sample
    known = {name: value[rows] if np.ndim(value) else value for name, value in own.known.items()}
    known |= {name: value for name, value in drawn.known.items() if name == "cause"}
    covariates = own.covariates.rows(rows) if model.designs else Covariates()
    solution = carry_out(
        Request(model.family, replace(drawn, known=known, covariates=covariates), model.designs)
    ).solution
    return np.where(HAS_LOGLIK[solution.termination], solution.value, np.nan)
