"""A termination in one plain sentence: why, and what to do."""

from collections.abc import Iterable, Mapping

import numpy as np

from thetahat.data.sample import BLANK, EXACT, LEFT, RIGHT
from thetahat.data.support import count_of_densities
from thetahat.estimation.result import Estimation
from thetahat.estimation.singularities import has_common_point
from thetahat.estimation.solution import Termination
from thetahat.families.domain import Domain
from thetahat.numerics.tolerances import NEAR, NEGLIGIBLE, SMALL_STEP, curvature_tolerance
from thetahat.render.words import listed, parameter_titles
from thetahat.results import separation
from thetahat.symbolic.algebra import lift

_USE_BOUNDS = "use the one-sided bounds, fix a parameter at a known value, or collect more data"
_OTHER_ERRORS = (
    " The other standard errors take {} as known, and so may be too small; their intervals do not.",
    " The other standard errors and intervals allow for the uncertainty in {}.",
)
_ALWAYS_THE_SAME = {
    Termination.UNBOUNDED_AT_END: (
        "The likelihood grows without bound as an end of the support closes on a value of the sample, and has no"
        " regular maximum besides; fix that end at a known value, or give rounded values as intervals."
    ),
    Termination.TIE: (
        "The likelihood has two separate maxima of the same height, and the data cannot choose between them; collect"
        " more data."
    ),
    Termination.FAILED: (
        "The search did not find a maximum, which says nothing about the data; try start=, or other units if the"
        " values are extreme."
    ),
    Termination.STUCK_AT_END: (
        "The search stopped where an end of the support meets a value of the sample, and it cannot follow an end"
        " that several parameters move; fix all but one of them, or make that end a parameter of its own."
    ),
    Termination.FORMULA_AT_END: (
        "The search stopped where a formula takes its parameter to an end of its range in some row, and found no"
        " maximum short of that; use fewer terms for that parameter, or none."
    ),
    Termination.RIPPLES: (
        "The function has ripples, as from numerical integration, and the search ended on one of them; work it out to"
        " more digits."
    ),
    Termination.TOO_SLOW: (
        "SciPy takes so long over each value of this density that a search would take minutes or hours, so none was"
        " made; fix its shapes, or give start= for every estimated parameter to search from there however long"
        " that takes."
    ),
    Termination.OUT_OF_RANGE: (
        "The values lie so close together, for their size, that the maximum is beyond the reach of floating-point"
        " numbers; fit normal or gumbel, or measure them from a nearer origin."
    ),
    Termination.LOST_TO_ROUNDING: (
        "The formula loses its digits to rounding near the highest point found, so nothing can be said of it;"
        " write it so that nearly equal terms are not subtracted, or fit the simpler family that it nears."
    ),
}


def reason(estimation: Estimation) -> str:
    """For a single problem."""
    for predictor in estimation.parameters.predictors:
        if predictor.preconditioner.aliased.size:
            return separation.aliased(predictor)
    text = _grounds(estimation)
    if estimation.solution.ended(Termination.DIVERGES) and estimation.solution.limit >= 0:
        text += " The estimates that stay finite are in `limit`."
    if estimation.solution.has_estimate:
        text += _of_discrete(estimation)
    if estimation.solution.has_estimate and estimation.relabelled:
        text += " Other values of the parameters give the very same distribution; start= chooses among them."
    if estimation.solution.has_estimate and estimation.met_singularity and estimation.family.groups:
        text += " Components that collapse onto a few rows were ignored."
    elif estimation.solution.has_estimate and estimation.met_singularity:
        text += " The likelihood also has unbounded spikes at single values, which are no estimates."
    if estimation.solution.has_estimate and _is_among_spikes(estimation):
        text += f" But it may be one of many, since the likelihood has spikes as {estimation.family.about.spike}."
    for name, value in estimation.family.held.items():
        if np.all(estimation.sample.known.get(name) == value):
            text += f" Its {name} is held at {value:g}, since that sets the period and cannot be estimated."
    return text


def _of_discrete(estimation: Estimation) -> str:
    """What more there is to say of parameters that are whole numbers, or from a set."""
    links, text = estimation.parameters.links, ""
    discrete = np.array([link.domain.discrete for link in links], bool)
    if estimation.neighbours_tie:
        name, value = next(each for each, own in zip(zip(estimation.names, estimation.estimates), discrete) if own)
        tied = f"{name} = {value - 1:.15g}" if discrete.sum() == 1 else "the whole number just below"
        text += f" It is a tie: {tied} is just as likely."
    if discrete.any() and (~discrete & ~estimation.constrained).any():
        text += _OTHER_ERRORS[estimation.allows_for(discrete)].format(_named(estimation, discrete))
    return text


def _is_among_spikes(estimation: Estimation) -> bool:
    family = estimation.family
    if not (family.about.spike and family.hints and family.hints.singular):
        return False
    if not count_of_densities(family, estimation.observations):
        return False
    estimates = {name: lift(value) for name, value in zip(estimation.names, estimation.estimates)}
    return bool(family.express(family.hints.singular, family.symbols | estimates).constant)


def _grounds(estimation: Estimation) -> str:
    """What the search rests on is told in its own parameters, each written in the user's. The rest is in the user's."""
    solution = estimation.solution
    estimation = estimation.as_searched() if solution.has_estimate else estimation
    match termination := Termination(int(solution.termination)):
        case Termination.INTERIOR:
            return _interior(estimation)
        case Termination.FLAT_TOP:
            ends = "the least and the greatest value that the sample allows"
            between = ends if estimation.constrained.any() else "the two middle values"
            name = _named(estimation, solution.active)
            return f"The top of the likelihood is flat in {name} between {between}, and the estimate is their midpoint."
        case Termination.BOUNDARY:
            return _boundary(estimation)
        case Termination.UNBOUNDED_AT_END if estimation.family.parts and "threshold" in estimation.names:
            return (
                "The likelihood grows without bound as the threshold closes on the least value, and has no regular"
                " maximum besides; fix the threshold at a known value, fit the family without one or"
                " shifted(exponential), or give rounded values as intervals."
            )
        case Termination.ON_CONSTRAINT:
            return _on_constraint(estimation)
        case Termination.EXTENDED:
            return separation.extended(estimation)
        case Termination.LIMIT:
            return _limit(estimation)
        case Termination.DIVERGES | Termination.PERFECT_FIT if estimation.separation:
            return separation.separated(estimation, estimation.separation)
        case Termination.DIVERGES:
            rises = f"The likelihood keeps rising{_as(estimation)}"
            return f"{rises}, so it has no maximum; try a simpler family, {_USE_BOUNDS}."
        case Termination.PERFECT_FIT:
            why = _why_certain(estimation)
            return f"{why} the likelihood rises toward 1 without reaching it{_as(estimation)}; {_USE_BOUNDS}."
        case Termination.UNBOUNDED if estimation.family.about.spike and not has_common_point(estimation.sample):
            return f"The likelihood grows without bound as {estimation.family.about.spike}."
        case Termination.UNBOUNDED if estimation.parameters.has_covariates:
            return (
                "The likelihood grows without bound, since the formula can fit some rows exactly while their spread"
                " shrinks to nothing; use fewer terms, fix the spread or shape at a known value, or give rounded values"
                " as intervals."
            )
        case Termination.UNBOUNDED:
            return (
                "The likelihood grows without bound as the distribution collapses onto a single value, which the data"
                " cannot rule out; fix the spread or shape at a known value, give rounded values as intervals, or"
                " collect values that differ."
            )
        case Termination.RIDGE:
            names = _flat(estimation)
            what = f"tell values of {names[0]} apart" if len(names) == 1 else f"separate {listed(names)}"
            fix = "it" if len(names) == 1 else "one of them"
            return (
                f"The data cannot {what}, since many values fit equally well; fix {fix} at a known value, or collect"
                " data of another kind."
            )
    return _ALWAYS_THE_SAME[termination]


def _named(estimation: Estimation, which: Iterable[object]) -> str:
    return listed(name for name, chosen in zip(parameter_titles(estimation), which) if chosen)


def _interior(estimation: Estimation) -> str:
    if not estimation.names:
        return "Every parameter is fixed, so there is nothing to estimate; the log-likelihood is that of their values."
    discrete = [link.domain.discrete for link in estimation.parameters.links] & estimation.solution.active
    if discrete.any():
        what = (
            "value of its set" if any(link.domain.members for link in estimation.parameters.links) else "whole number"
        )
        return (
            f"The likelihood is highest at this {what} for {_named(estimation, discrete)}, which has no standard"
            " error; use the interval."
        )
    if estimation.constrained.any():
        names = _named(estimation, estimation.constrained)
        return f"The maximum is at a corner in {names}, where there is no standard error; use the interval."
    if estimation.penalized:
        return "The penalized likelihood has a regular maximum, so the estimates and intervals can be used."
    return (
        "The likelihood has a regular maximum inside the parameter space, so the estimates and intervals can be used."
    )


def _boundary(estimation: Estimation) -> str:
    no_closed_end = not any(link.closed_sides for link in estimation.parameters.links)
    if estimation.solution.active.all() and no_closed_end and not estimation.is_users_function:
        return (
            "The maximum lies where an end of the support meets a censoring or truncation point, and standard"
            " errors have no meaning there; use the intervals."
        )
    each = zip(parameter_titles(estimation), estimation.estimates, estimation.constrained)
    where = listed(f"{name} = {value:.15g}" for name, value, constrained in each if constrained)
    return f"The maximum is on an edge, at {where}, where a standard error has no meaning; use the interval."


def _on_constraint(estimation: Estimation) -> str:
    sample, places = estimation.sample, []
    for name, values in estimation.in_rows(sample).items():
        domain, near = estimation.family.domains[name], NEGLIGIBLE * np.max(abs(values))
        for end in (domain.low, domain.high) if name in estimation.designs else ():
            places += [f"{name} = {end:g}"] * bool(np.any(abs(values - end) <= near))
    return (
        f"The maximum is on an edge, where the formula gives {listed(places) or 'the end of a range'} in some row."
        " The standard errors take no account of that; use the intervals."
    )


def _limit(estimation: Estimation) -> str:
    position, known = int(estimation.solution.limit), estimation.sample.known
    limit, fit = estimation.family.relations.limits[position], estimation.limits[position]
    assert fit is not None
    sides, smaller = dict(limit.runs), bool(limit.idle)
    while fit.solution.u.ndim == 1 and fit.solution.ended(Termination.LIMIT):  # which leads on to a yet simpler one
        position = int(fit.solution.limit)
        further, fit = fit.family.relations.limits[position], fit.limits[position] or fit
        sides, smaller = sides | dict(further.runs), smaller or bool(further.idle)
    if smaller:
        return (
            f"No regular maximum is higher than that of the {fit.family.name}, which this model becomes as a component"
            " vanishes or two coincide; fit that instead, as `limit` has done."
        )
    domains = {name: domain for name, domain in estimation.family.domains.items() if name not in known}
    runs, name = _runs(domains, [sides.get(name, 0) for name in domains]), fit.family.name
    model = f"a {name} regression" if fit.designs else name
    advice = f"fit {model} instead, as `limit` has done" if isinstance(limit.family, str) else "`limit` has that fit"
    return f"The likelihood is highest as {runs}, where the {estimation.family.name} becomes the {name}; {advice}."


def running(estimation: Estimation) -> np.ndarray:
    """For each estimated parameter, the end that it runs to: -1, +1, or 0 for neither."""
    parameters, u = estimation.parameters, estimation.solution.u
    basis, direction = parameters.basis, estimation.solution.direction
    if basis is not None:
        direction = basis @ direction / np.linalg.norm(basis, axis=1)
    if parameters.reporting:
        direction = parameters.travelled(u - direction, u)
        if abs(direction).max() < SMALL_STEP:  # only an end crept up to its row, so the run itself was over already
            direction = parameters.travelled(0 * u, u)
    else:
        direction = np.array([link.side(d) for link, d in zip(parameters.links, direction)])
    fastest = abs(direction).max(initial=0.0)
    moving = abs(direction) > (fastest / 10 if basis is not None else min(NEAR, fastest / 5))
    return np.sign(direction) * moving


def _as(estimation: Estimation) -> str:
    domains = {link.name: link.domain for link in estimation.parameters.links} | estimation.family.domains
    runs = _runs({name: domains[name] for name in estimation.names}, running(estimation))
    return f" as {runs}" if runs else ""


def _runs(domains: Mapping[str, Domain], sides: Iterable[float]) -> str:
    each = zip(domains.items(), sides)
    ends = ((name, domain.high if side > 0 else domain.low) for (name, domain), side in each if side)
    words = {np.inf: "infinity", -np.inf: "minus infinity"}
    return listed(f"{name} runs to {words.get(end, f'{end:g}')}" for name, end in ends)


def _why_certain(estimation: Estimation) -> str:
    rows = estimation.observations
    for kind, words in (
        (RIGHT, "No failure was observed (every row is right-censored)"),
        (LEFT, "Every row is left-censored"),
        (EXACT, "Every value is the same extreme one"),
    ):
        if np.isclose(rows.count_of(kind), rows.nobs - rows.count_of(BLANK)):
            return f"{words}, so"
    return (
        "One value agrees with every row, so"
        if has_common_point(rows.at_hand)
        else "Every row can be made all but certain, so"
    )


def _flat(estimation: Estimation) -> list[str]:
    """The parameters that change along the ridge."""
    solution, basis = estimation.solution, estimation.parameters.basis
    scale = (abs(np.diagonal(solution.hessian)) + 1e6 * curvature_tolerance(solution.noise)) ** -0.5
    curvature, axes = np.linalg.eigh(np.nan_to_num(-solution.hessian * scale * scale[:, None]))
    flat = axes[:, abs(curvature) <= max(1e-5, abs(curvature).min())]
    if basis is not None:
        flat = basis @ (flat * scale[:, None]) / np.linalg.norm(basis * scale, axis=1)[:, None]
    if estimation.parameters.reporting:
        steps = (SMALL_STEP * way / abs(way).max() for way in flat.T * scale)
        moves = [estimation.parameters.travelled(solution.u, solution.u + step) for step in steps]
        flat = np.transpose(moves) / SMALL_STEP
    return [name for name, share in zip(estimation.names, abs(flat).max(1)) if share > 1e-3]
