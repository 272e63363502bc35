"""The checks of a family's fit to one sample."""

import numpy as np

from thetahat.data.sample import BLANK, Sample
from thetahat.data.support import density_rows
from thetahat.estimation.estimate import estimate
from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import Termination
from thetahat.families.family import Family
from thetahat.inference.checks import advice
from thetahat.inference.checks.calibration import LEVEL, Check, calibrate, repeatable
from thetahat.inference.checks.common import (
    FEW_REPLICATES,
    FEWEST_REPLICATES,
    NAMES,
    NO_RESIDUALS,
    notes_on_weights,
    variance_of_residuals,
    why_no_dispersion,
)
from thetahat.inference.checks.recording import rounding_step, unrounded
from thetahat.inference.checks.refits import refit, refit_nearby
from thetahat.inference.checks.replicates import UNITS, Simulator
from thetahat.inference.checks.residuals import Residuals, anderson_darling, excess_spread, residuals
from thetahat.inference.checks.serial import independence
from thetahat.likelihood.distribution import Params, by_row

_FEWEST = 3
_COARSE = 0.03  # n times the mean squared probability of a rounding step, from which rounding moves the statistic


def check_sample(estimation: Estimation, rng: object) -> tuple[dict[str, Check | str], list[str]]:
    """Each check or why it does not apply, and notes on them all. The caller silences NumPy's warnings."""
    checks, notes = without_advice(estimation, rng)
    for name, check in checks.items():
        if isinstance(check, Check) and check.pvalue <= LEVEL:
            checks[name] = check._replace(advice=advice.AFTER[name](estimation))
    return checks, notes


def without_advice(estimation: Estimation, rng: object) -> tuple[dict[str, Check | str], list[str]]:
    family, sample, rng = estimation.family, estimation.sample, repeatable(rng)
    if sample.kind is not None:
        informative = sample.kind != BLANK
        sample = sample if informative.all() else sample.map(lambda values: values[informative])
    if sample.nobs < _FEWEST:
        return dict.fromkeys(NAMES, f"It takes at least {_FEWEST} observations; weights count as frequencies."), []
    notes = notes_on_weights(sample)
    estimates: Params = dict(zip(estimation.names, estimation.estimates))
    found = residuals(family, sample, by_row(family, sample, estimates))
    order = independence(family, sample, found, rng)

    if rounded := _as_rounded(family, sample, estimates):
        step, sample, estimates = rounded
        found = residuals(family, sample, by_row(family, sample, estimates))
        notes.append(f"The values are tied at steps of {step:.15g}, so the fit was checked as of values so rounded.")
    regular = bool(estimation.solution.ended(Termination.INTERIOR) and not estimation.nondifferentiable.surely)
    return _by_simulation(family, sample, estimates, found, rng, notes, regular) | {"independence": order}, notes


def _by_simulation(
    family: Family,
    sample: Sample,
    estimates: Params,
    found: Residuals,
    rng: np.random.Generator,
    notes: list[str],
    regular: bool,
) -> dict[str, Check | str]:
    no_dispersion = why_no_dispersion(family, sample, estimates)
    statistics = [anderson_darling] + [excess_spread] * (not no_dispersion)
    simulator = Simulator(family, sample, estimates, rng)
    large = simulator.size > UNITS / 2
    integrated = not (family.expressions.has_tail or family.discrete)
    many_starts = len(estimates) > 2 and bool(family.groups or sample.truncated or not family.hints)
    nearby = regular and ((large and many_starts) or (integrated and sample.truncated))

    def simulate(count: int) -> np.ndarray:
        batch, fitted = simulator.draw(count), {}
        if estimates:
            kept, found = refit_nearby(family, batch, estimates) if nearby else refit(family, batch)
            if not kept.any():
                return np.empty((len(statistics), 0))
            batch = batch.map(lambda values: values[kept])
            fitted = {name: values[kept, None] for name, values in found.items()}
        simulated = residuals(family, batch, by_row(family, batch, fitted))
        return np.array([statistic(simulated) for statistic in statistics])

    def neither(reason: str) -> dict[str, Check | str]:
        return {"goodness_of_fit": reason, "dispersion": no_dispersion or reason}

    observed = np.array([statistic(found) for statistic in statistics])
    if not np.isfinite(observed).all():
        return neither(NO_RESIDUALS)
    # Rare events make the statistic small, so what counts as none is in proportion to them.
    none = 1e-7 * np.average(1 - (found.high - found.low), weights=found.weights) + 1e-24 * sample.nobs
    if observed[0] <= none and np.mean(simulate(40)[0] > none) < 0.25:
        return neither("The model can match these frequencies whatever they are, so they cannot count against it.")
    slow = (large and (len(estimates) > 2 or sample.truncated)) or integrated
    simulated, pvalues, lost = calibrate(observed, simulate, 3 if large else 5, slow)
    if simulated.shape[1] < FEWEST_REPLICATES:
        return neither(FEW_REPLICATES)

    against = f"against {simulated.shape[1]:,} simulated samples"
    if simulator.size < 0.75 * sample.nobs:
        against += f" of {simulator.size:,}"
    against += ", each refitted" * bool(estimates)
    if lost > 0.05 * simulated.shape[1]:
        notes.append(f"Another {lost:,} simulated samples had no estimate, unlike this one, and were left out.")
    hypothesis = f"the values follow the {family.name}"
    fit = Check(hypothesis, float(observed[0]), float(pvalues[0]), f"Anderson-Darling, {against}")
    if no_dispersion:
        return {"goodness_of_fit": fit, "dispersion": no_dispersion}
    spread = Check(
        f"the counts vary no more than the {family.name} allows",
        variance_of_residuals(observed[1], sample),
        float(pvalues[1]),
        f"variance of the residuals (1 under the model), {against}",
    )
    return {"goodness_of_fit": fit, "dispersion": spread}


def _as_rounded(family: Family, sample: Sample, estimates: Params) -> tuple[float, Sample, Params] | None:
    """The step, the sample as ranges and its estimates, if ties from rounding would otherwise count as a misfit."""
    if family.discrete or family.periodic or not (step := rounding_step(family, sample)):
        return None
    probe = sample.map(lambda values: values[:: 1 + sample.rows // 5000])
    low, high, weights = residuals(family, unrounded(family, probe, step), by_row(family, probe, estimates))
    exact = density_rows(family, probe)
    if not sample.nobs * np.average(exact * (high - low) ** 2, weights=weights) > _COARSE:
        return None
    estimation = estimate(family, unrounded(family, sample, step))
    if not estimation.solution.has_estimate:
        return None
    return step, estimation.sample, dict(zip(estimation.names, estimation.estimates))
