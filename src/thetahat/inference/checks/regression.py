"""A regression's quantile residuals, and the checks that are made of them."""

from dataclasses import replace

import numpy as np

from thetahat.data.design.covariates import Covariates
from thetahat.data.sample import BLANK, Sample
from thetahat.estimation.result import Estimation
from thetahat.inference.checks.calibration import LEVEL, Check, calibrate, repeatable
from thetahat.inference.checks.common import (
    FEW_REPLICATES,
    FEWEST_REPLICATES,
    NAMES,
    NO_RESIDUALS,
    has_two_outcomes,
    notes_on_weights,
    variance_of_residuals,
    why_no_dispersion,
)
from thetahat.inference.checks.replicates import UNITS, Simulator
from thetahat.inference.checks.residuals import Residuals, anderson_darling, excess_spread, normal_scores, residuals
from thetahat.inference.checks.serial import independence
from thetahat.inference.resampling import generator
from thetahat.likelihood.parameter_map import ParameterMap
from thetahat.likelihood.rowwise import RowwiseLikelihood
from thetahat.numerics.newton import maximize
from thetahat.numerics.scipy_special import ndtri

_UNITS_PER_COEFFICIENT = 20
_SPARE = 3  # observations, beyond the coefficients
_TREND_ADVICE = "The residuals bend with the fitted values. Add a square, a spline or an interaction, or take a log."


def quantile_residuals(estimation: Estimation, rng: object) -> np.ndarray:
    data = estimation.sample
    low, high, _ = _residuals(estimation.parameters, data, estimation.solution.u)
    if data.kind is not None:
        low, high = (np.where(data.kind == BLANK, end, shares) for end, shares in enumerate((low, high)))
    return ndtri(np.clip(low + generator(rng).random(len(low)) * (high - low), 2.0**-53, 1 - 2.0**-53))


def _residuals(parameters: ParameterMap, data: Sample, u: np.ndarray) -> Residuals:
    return residuals(parameters.model.family, data, parameters.in_rows(u, data))


def check_regression(estimation: Estimation, rng: object) -> tuple[dict[str, Check | str], list[str]]:
    """Each check or why it does not apply, and notes on them all. The caller silences NumPy's warnings."""
    data, rng = _informative(estimation.sample), repeatable(rng)
    if data.nobs < estimation.size + _SPARE:
        return dict.fromkeys(NAMES, f"It takes at least {_SPARE} more observations than coefficients."), []
    notes = notes_on_weights(data)
    order = independence(estimation.family, data, _residuals(estimation.parameters, data, estimation.solution.u), rng)
    if isinstance(order, Check) and order.pvalue <= LEVEL:
        order = order._replace(advice="Neighbouring rows are related. Add a term for time or place, or use cluster=.")
    return _by_simulation(estimation, data, rng) | {"independence": order}, notes


def _informative(sample: Sample) -> Sample:
    telling = np.broadcast_to(sample.known.get("trials", 1) > 0, sample.rows)
    telling = telling if sample.kind is None else telling & (sample.kind != BLANK)
    return sample if telling.all() else sample.take(np.flatnonzero(telling))


def _by_simulation(estimation: Estimation, data: Sample, rng: np.random.Generator) -> dict[str, Check | str]:
    parameters, sample, u = estimation.parameters, data, estimation.solution.u
    family, estimates = estimation.family, parameters.estimated_at(u, sample.covariates, sample.rows)
    no_dispersion = why_no_dispersion(family, sample, estimates)
    # Two outcomes have no shape to get wrong.
    shaped = not has_two_outcomes(family, sample)

    def statistics(data: Sample, u: np.ndarray) -> np.ndarray:
        found = _residuals(parameters, data, u)
        trend = _trend(found, parameters.main_predictor(u, data)[1])
        return np.array([anderson_darling(found) if shaped else 0, trend, 0 if no_dispersion else excess_spread(found)])

    # Each simulated row carries its position, by which it finds its covariates.
    marked = replace(sample, covariates=Covariates(position=np.arange(sample.rows)))
    simulator = Simulator(family, marked, estimates, rng, max(UNITS, _UNITS_PER_COEFFICIENT * len(u)))

    def simulate(count: int) -> np.ndarray:
        found = np.full((3, count), np.nan)
        for i in range(count):
            one = simulator.draw(1).element(0)
            again = _informative(replace(one, covariates=sample.covariates.rows(one.covariates["position"])))
            if again.rows:
                refit = maximize(RowwiseLikelihood(parameters, again), u, estimation.solution.active, iterations=40)
                found[:, i] = statistics(again, refit.u) if refit.converged else np.nan
        return found

    observed = statistics(data, u)
    reason = NO_RESIDUALS
    if np.isfinite(observed).all():
        simulated, pvalues, _ = calibrate(observed, simulate, 3 if len(u) <= 20 else 1, slow=len(family.params) > 1)
        reason = FEW_REPLICATES
    if not np.isfinite(observed).all() or simulated.shape[1] < FEWEST_REPLICATES:
        return {"goodness_of_fit": reason, "dispersion": no_dispersion or reason}

    against = f"against {simulated.shape[1]:,} simulated samples, each refitted"
    tests = [
        (0, "Anderson-Darling on the quantile residuals", f"Try a family other than {family.name}, or more terms.")
    ]
    tests = tests * shaped + [(1, "the bend of the quantile residuals in the predictor", _TREND_ADVICE)] * bool(
        observed[1]
    )
    fit: Check | str = "The model has a probability of its own for each kind of row, so it cannot fail to fit."
    if tests:
        i, title, advice = min(tests, key=lambda test: pvalues[test[0]])
        pvalue, both = min(len(tests) * float(pvalues[i]), 1.0), "; the worse of shape and bend, p doubled"
        method = f"{title}, {against}{both * (len(tests) - 1)}"
        hypothesis = f"the values follow the {family.name} regression"
        fit = Check(hypothesis, float(observed[i]), pvalue, method, advice if pvalue <= LEVEL else None)
    if no_dispersion:
        return {"goodness_of_fit": fit, "dispersion": no_dispersion}
    wider = f"Try {family.relations.overdispersed}, or" if family.relations.overdispersed else "Try"
    advice = f"The counts vary more than the model allows, so its intervals are too narrow. {wider} sandwich=True."
    spread = Check(
        f"the counts vary no more than the {family.name} regression allows",
        variance_of_residuals(observed[2], sample),
        float(pvalues[2]),
        f"variance of the quantile residuals (1 under the model), {against}",
        advice if pvalues[2] <= LEVEL else None,
    )
    return {"goodness_of_fit": fit, "dispersion": spread}


def _trend(found: Residuals, predictor: np.ndarray) -> float:
    """The squared score for adding the predictor's square and cube, as in Ramsey's RESET; 0 if they add nothing."""
    z = normal_scores(found)[0]
    share = found.weights * z * z
    centred = predictor - np.average(predictor, weights=share)
    spread = np.sqrt(np.average(centred**2, weights=share))
    if not spread > 1e-9 * abs(predictor).max():
        return 0.0
    powers = np.vander(centred / spread, 4, increasing=True)
    axes, triangle = np.linalg.qr(powers * (np.sqrt(found.weights) * z)[:, None])
    new = abs(np.diagonal(triangle)) > 1e-6 * abs(triangle[0, 0])
    statistic = float((((np.sqrt(found.weights) @ axes) * new)[2:] ** 2).sum())
    return statistic if statistic > 1e-9 else 0.0
