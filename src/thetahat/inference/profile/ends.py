"""The ends of profile-likelihood intervals, for any quantity, a whole batch of ends at once.

Each end is settled by the first of these that can:

1. There is none if the likelihood is unbounded, or if a limit of the family on that side fits well enough.
2. Newton's method on the equations of the end (`newton.py`) takes a few steps from a regular maximum.
3. Continuation (`continuation.py`) follows the profile outward until the end is bracketed, or there proves to be none.

Both of those follow one branch of the likelihood. Where there may be another that stays high for longer, the end is
approached again from outside (`restart.py`), and continuation goes on along any branch that is found. Where a user's
function hides a constraint or a ridge from both, the end is found from its values alone (`sampling.py`). Where a
formula puts constraints on its coefficients, the barrier method (`piecewise.py`) takes the place of continuation.
"""

import numpy as np

from thetahat.data.support import count_of_densities
from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import Termination
from thetahat.inference.profile.continuation import Stop, follow_branch
from thetahat.inference.profile.newton import Ends, newton_ends
from thetahat.inference.profile.path import ProfilePath
from thetahat.inference.profile.piecewise import piecewise_ends
from thetahat.inference.profile.restart import inside_beyond, may_be_multimodal
from thetahat.inference.profile.sampling import sampled_ends
from thetahat.inference.profile.without_hessians import ends_without_hessians, has_costly_hessians
from thetahat.inference.quantity import Quantity, scaled_estimate
from thetahat.numerics.batch import Mask, diagonal, negate
from thetahat.numerics.tolerances import BOUNDARY

_LEAST_DROP = 1e-7
_BRANCHES = 4  # that one end may pass through
_POORLY_DETERMINED = 0.15  # a coordinate with more variance than this ranges over distributions of different shapes
_JAGGED_ROWS = 200  # among more breakpoints than this, neighbouring branches are as good as one


def profile_ends(
    estimation: Estimation, quantity: Quantity, root: np.ndarray, found: Ends | None = None, doubting: bool = True
) -> Ends:
    """Where the signed root of the likelihood ratio, which rises with the quantity, is `root`; perhaps infinite.

    `found` has the ends of the first branch, if Newton's method has been tried already. Without `doubting`, a branch
    that crosses the cut-off is taken to be the only one.
    """
    solution, side, drop = estimation.solution, np.where(root < 0, -1.0, 1.0), np.maximum(root**2 / 2, _LEAST_DROP)
    if quantity.switches:
        return Ends(*piecewise_ends(ProfilePath.of(estimation, quantity, side, drop)))
    endless = (quantity.of_owners(solution.value) == np.inf) | _open_toward_limit(estimation, quantity, side, drop)
    t, u = found or Ends.blank(estimation, quantity)
    t = np.where(endless, side * np.inf, t)

    if not found and suits_newton(estimation, quantity):
        score = side * np.sqrt(2 * drop)
        if has_costly_hessians(estimation):
            t, u = ends_without_hessians(estimation, quantity, score)
        if len(index := np.flatnonzero(_has_regular_top(estimation, quantity) & np.isnan(t))):
            (t[index], u[:, index]), _ = newton_ends(estimation, quantity.select(index), score[index])

    if estimation.barrier and len(index := np.flatnonzero(np.isnan(t))):
        t[index], u[:, index] = piecewise_ends(
            ProfilePath.of(estimation, quantity.select(index), side[index], drop[index])
        )
    doubted = quantity.of_owners(may_have_other_branches(estimation)) & doubting
    if len(index := np.flatnonzero(np.isnan(t) | (doubted & np.isfinite(t)))):
        path = ProfilePath.of(estimation, quantity.select(index), side[index], drop[index])
        stalls = estimation.is_users_function and estimation.nondifferentiable.possibly
        so_far = Ends(t[index], u[:, index])
        t[index], u[:, index] = sampled_ends(path) if stalls else _along_branches(path, so_far, doubted[index])
    return Ends(t, u)


def suits_newton(estimation: Estimation, quantity: Quantity) -> bool:
    """A corner that is only possible, where an end of the support passes a censored row, merely stalls it."""
    surely, possibly = estimation.nondifferentiable
    return not (surely or (possibly and estimation.is_users_function) or quantity.switches)


def _has_regular_top(estimation: Estimation, quantity: Quantity) -> np.ndarray:
    """Inside the space; or where some coefficients are infinite, for a quantity that they have no bearing on."""
    if estimation.level_directions is not None:
        return np.isfinite(scaled_estimate(estimation, quantity)[1]) & ~estimation.solution.active.any()
    return quantity.of_owners(estimation.solution.ended(Termination.INTERIOR))


def _along_branches(path: ProfilePath, found: Ends, doubted: np.ndarray) -> Ends:
    """The ends, with each NaN found by continuation, and each that is `doubted` tried from outside."""
    ends = found.t
    starts_inside = (path.likelihood(path.start).value > path.cutoff) & np.isfinite(path.start_value)
    no_start = np.isnan(ends) & ~starts_inside
    distances = np.where(
        no_start, np.inf, path.side * (ends - path.start_value)
    )  # NaN while a branch is to be followed
    u, so_far, reach = np.where(np.isnan(ends), path.start, found.u), np.zeros(len(ends)), path.quantity.reach
    for _ in range(_BRANCHES):
        stop = np.full(len(ends), Stop.CROSSES)
        if len(index := np.flatnonzero(np.isnan(distances))):
            distances[index], stop[index], u[:, index] = follow_branch(path.select(index), u[:, index], so_far[index])
        broke_off = (stop == Stop.BREAKS_OFF) | (stop == Stop.FORKS)
        if path.estimation.is_users_function and len(index := np.flatnonzero(broke_off | (stop == Stop.UNPROVED))):
            t, u[:, index] = sampled_ends(path.select(index))  # it has met something that it hides
            distances[index], broke_off[index] = path.side[index] * (t - path.start_value[index]), False
        if not len(index := np.flatnonzero((doubted | broke_off) & (distances < reach))):
            break
        other = inside_beyond(path.select(index), distances[index], broke_off[index])
        further = other.distance > distances[index]
        index = index[further]  # these move to the other branch, whose end is doubted in its turn
        u[:, index], so_far[index], distances[index] = other.u[:, further], other.distance[further], np.nan
        doubted = np.isin(np.arange(len(ends)), index)

    # No bound is claimed where there was no start, where branches were still being found, or beyond the range.
    unbounded = np.isnan(distances) | (distances > reach)
    whole_way = np.where(reach == np.pi, np.pi, np.inf)  # for an angle, half a turn
    ends = path.start_value + path.side * np.where(unbounded, whole_way, distances)
    return Ends(np.where(no_start, path.side * np.inf, ends), u)


def _open_toward_limit(estimation: Estimation, quantity: Quantity, side: np.ndarray, drop: np.ndarray) -> np.ndarray:
    """A parameter has no bound toward a limit of the family that is above the cut-off, even beyond a dip. Nor has
    a function of it alone that runs off with it."""
    is_open, parameters = np.zeros(len(side), bool), estimation.parameters
    names = [link.name for link in parameters.links] if parameters.has_covariates else estimation.model.free
    for limit, fit in zip(estimation.family.relations.limits, estimation.limits):
        if fit is None:
            continue
        fits_well = quantity.of_owners(estimation.solution.value - fit.solution.value) < drop
        for j, (name, link) in enumerate(zip(names, parameters.links)):
            if name.partition(":")[0] in limit.idle:
                is_open |= fits_well & (quantity.coordinate == j) & (quantity.scale == "coordinate")
            if name in limit.runs and (toward_it := fits_well & (quantity.coordinate == j)).any():
                far = np.zeros((len(names), len(side)))
                far[j] = link.side(limit.runs[name]) * BOUNDARY
                is_open |= toward_it & (quantity.reached(far) == side * np.inf)
    return is_open


def may_have_other_branches(estimation: Estimation) -> Mask:
    """Above the cut-off, beside the one that leads from the top. They are looked for only in one sample."""
    solution, sample, hints = estimation.solution, estimation.sample, estimation.family.hints
    no_estimate = negate(solution.has_estimate)
    if not estimation.one_sample or len(solution.u) < 2:
        return np.zeros(np.shape(solution.value), bool)
    if sample.truncated and estimation.nondifferentiable.possibly:  # each breakpoint may be a branch
        return no_estimate | (sample.rows <= _JAGGED_ROWS)
    if not may_be_multimodal(estimation):
        return no_estimate
    loose = solution.ended(Termination.BOUNDARY) | (diagonal(estimation.coordinate_cov).max(0) > _POORLY_DETERMINED)
    # Where a plain sample has a singularity, a search further afield would only find its slopes.
    has_densities = count_of_densities(estimation.family, estimation.observations) > 0
    singular = bool(hints and hints.singular and not sample.truncated) & has_densities
    return no_estimate | (loose & negate(singular))
