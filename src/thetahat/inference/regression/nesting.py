"""Whether a model lies within a regression. The columns decide, so it does not matter how the terms are spelt."""

import numpy as np

from thetahat.data.observations import all_rows
from thetahat.data.sample import Sample
from thetahat.errors import InputError
from thetahat.estimation.result import Estimation
from thetahat.families.labelled import Labelled
from thetahat.inference.nesting import Nesting, nesting, same_rows
from thetahat.inference.ratio import Mixture, mixture
from thetahat.likelihood.distribution import with_weights
from thetahat.likelihood.predictors.link_functions import link_function
from thetahat.likelihood.predictors.matrix import slices
from thetahat.likelihood.predictors.preconditioner import Preconditioner
from thetahat.numerics.batch import Numbers, scalar


def regression_law(null: Estimation, alternative: Estimation) -> tuple[Mixture, tuple[str, ...], list[str], Nesting]:
    """The law of the likelihood ratio, notes on it, the formulas that the null leaves idle, and the nesting."""
    for estimation in (null, alternative):
        if estimation.penalized or estimation.sandwich:
            raise InputError(
                "A likelihood ratio needs plain fits: it holds neither for a penalty nor for the dependence or wrong"
                " variance that sandwich errors allow. Use the intervals of the coefficients."
            )
    for rows in (null.observations, alternative.observations):  # nesting is tested row by row
        all_rows(rows, "A likelihood-ratio test of regressions")
    if not same_rows(null.family, null.sample, alternative.family, alternative.sample):
        raise InputError(
            "The fits are of different data: they need the same rows in the same order, with the same response,"
            " weights, censoring, truncation, trials and exposure."
        )
    found, df = _within(null, alternative), alternative.df - null.df
    if found is None:
        if null.designs and df < 0 and _within(alternative, null):
            raise InputError("The alternative lies within the null: give the smaller model first.")
        raise InputError(
            "The models are not nested: the alternative cannot give every distribution that the null can. To choose"
            " between them, compare their AIC."
        )
    if df <= 0:
        raise InputError("The alternative estimates no more than the null, so there is nothing to test.")
    lost = [
        f"the slopes of {each.name}"
        for each in alternative.parameters.predictors
        if each.name in found.on_boundary and not each.is_constant
    ]
    if not found.regular or (found.ends and not alternative.family.parts):
        raise InputError(
            "The null lies where the alternative gains an end of its support, and there the likelihood ratio follows"
            " no chi-square law. Compare their AIC."
        )
    boundaries = len(found.on_boundary) + found.limits
    notes = ("The null lies on an edge or at a limit, which the alternative can leave on one side only.",)
    return mixture(df, boundaries), notes * bool(boundaries), lost, found


def _within(small: Estimation, large: Estimation) -> Nesting | None:
    """The families must nest, and the larger model must be able to match an arbitrary point of the smaller one."""
    family, sample, data = small.family, small.sample, large.sample
    if (
        isinstance(large.family, Labelled) and not small.designs and set(family.chances) == set(large.family.chances)
    ):  # any one set of shares needs only a constant
        is_free = not data.known and not any(each.design.offsets for each in large.parameters.predictors)
        constant = large.family.cuts or all(each.preconditioner.spans_constant for each in large.parameters.predictors)
        return nesting(large.family, {}, large.family, {}, None) if is_free and constant else None
    found = nesting(family, sample.known, large.family, data.known, data.below)
    values = _somewhere(small)
    point = nesting(family, sample.known | values, large.family, data.known, data.below)
    if found is None or point is None:
        return None
    predictors = {each.name: each for each in large.parameters.predictors}
    if not all(_lies_on_curve(large, name, point.values[name]) for name in large.parameters.curves):
        return None
    running = np.zeros(0)  # what the slopes of a parameter that runs to a limit must match
    if family.regress in values and np.ndim(values[family.regress]):
        running = link_function(family.domains[family.regress]).predictor(values[family.regress])
    for name in filter(large.family.params.__contains__, large.model.free):
        wanted = np.asarray(point.values[name])
        if np.isnan(wanted).all():
            wanted = running if name == large.model.family.regress and len(running) else scalar(1)
        elif name in predictors and name not in found.on_boundary:
            offset = predictors[name].design.offset(data.covariates, slice(0, data.rows))
            wanted = predictors[name].link.predictor(wanted) - offset
        if not (
            _spans(predictors[name].preconditioner, data, wanted)
            if name in predictors
            else np.ptp(wanted) <= 1e-10 * np.max(abs(wanted))
        ):
            return None
    return found


def _lies_on_curve(large: Estimation, name: str, values: Numbers | float) -> bool:
    """Whether a nonlinear formula can come as near as one likes to these values, by least squares."""
    from scipy.optimize import least_squares

    function, data = large.model.curves[name], large.sample
    columns = [data.covariates[key] for key in function.covariates.values()]
    estimates = dict(zip(large.names, large.estimates))
    start, size = np.array([estimates[each] for each in function.coefficients]), np.max(np.abs(values))

    def misses(coefficients: np.ndarray) -> np.ndarray:
        return np.nan_to_num((function.jet(*coefficients, *columns)[0] - values) / size + np.zeros(data.rows), nan=1e3)

    if len(start):
        start = least_squares(misses, start, x_scale="jac", ftol=1e-15, xtol=1e-15, gtol=1e-15).x
    return bool(abs(misses(start)).max() < 1e-7)


def _somewhere(estimation: Estimation) -> dict[str, np.ndarray]:
    """The estimated parameters, row by row, at a point with nothing special about it."""
    u = np.cos(1 + np.arange(estimation.size) ** 2) / (1 + estimation.size) ** 0.5
    if not estimation.designs:
        return dict(zip(estimation.names, estimation.parameters.values(u)))
    data = estimation.sample
    for each in estimation.parameters.predictors:  # no further than keeps a remote row's digits
        u[each.span] /= max(1.0, abs(each.preconditioner.times(u[each.span], data.covariates, data.rows)).max())
    if estimation.parameters.curves or any(np.isfinite(each.range).any() for each in estimation.parameters.predictors):
        u = next(
            filter(lambda u: estimation.likelihood.value(u) > -np.inf, np.outer(0.3 ** np.arange(1, 12), u)), 0 * u
        )
    values = estimation.parameters.estimated_at(u, data.covariates, data.rows)
    return dict(with_weights(estimation.model.family, data.known | values))


def _spans(preconditioner: Preconditioner, data: Sample, values: np.ndarray | float) -> bool:
    """Whether some combination of the columns has these values."""
    rows, size = data.rows, len(preconditioner.gram)
    values = np.broadcast_to(values, rows)
    shifted = values - values.mean() * preconditioner.spans_constant
    products, totals = np.zeros((size, size)), np.zeros(size)
    for part in slices(rows, len(preconditioner.outer)):
        matrix = preconditioner.matrix(data.covariates, part)
        matrix.add_products(products, np.ones(len(values[part])), matrix)
        totals += matrix.totals(shifted[part])
    nearest = np.linalg.lstsq(
        preconditioner.pull(preconditioner.pull(products).T), preconditioner.pull(totals), rcond=1e-14
    )[0]
    left = shifted - preconditioner.times(nearest, data.covariates, rows)
    return bool(abs(left).max() <= 1e-6 * abs(shifted).max() + 1e-12 * abs(values).max())
