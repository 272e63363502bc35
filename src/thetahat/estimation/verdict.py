"""The judge. The search proposes a point; this decides what it is, on evidence of its own.

A small gradient proves nothing, since it is small on the way to infinity too. A maximum needs a vanishing Newton step
and a definite Hessian, and must beat the family's limits.
"""

from collections.abc import Sequence
from enum import IntEnum, StrEnum
from functools import partial
from typing import NamedTuple

import numpy as np

from thetahat.data.sample import EXACT, Sample
from thetahat.estimation.climb import collapsed, discount_spike, tolerance, values_at
from thetahat.estimation.problem import Problem
from thetahat.estimation.remarks import Remark
from thetahat.estimation.unaided import in_spike
from thetahat.likelihood.likelihood import Likelihood
from thetahat.likelihood.links import EDGE
from thetahat.numerics.lanes import (
    Index,
    Lanes,
    choose,
    diagonal,
    every,
    full,
    inner,
    negate,
    pick,
    revise,
    some,
    take,
    where,
)
from thetahat.numerics.newton import Run, maximize
from thetahat.numerics.objective import Objective, Tethered, without
from thetahat.numerics.swarm import swarm

_SUSPECT = 6.0  # from here on, a maximum must show that it is not made of rounding errors
_FAR = 12.0  # a factor of 160,000 from the start


class Status(StrEnum):
    """The verdict on a fit, equal to its name as text. The first two have an estimate."""

    INTERIOR = "interior"
    BOUNDARY = "boundary"
    NO_MAXIMUM = "no_maximum"
    NOT_IDENTIFIED = "not_identified"
    NOT_CONVERGED = "not_converged"


class Finding(IntEnum):
    """The grounds for a status. Those up to EDGE have an estimate."""

    PEAK = 0
    FLAT_TOP = 1  # level along a stretch of one parameter
    EDGE = 2
    LIMIT = 3  # the supremum is the maximum of a simpler family
    RUNS = 4  # some parameters run to the ends of their ranges
    CERTAIN = 5  # and the probability of the whole sample runs to 1
    UNBOUNDED = 6  # the distribution collapses onto a point
    RIDGE = 7
    TIE = 8
    FAILED = 9


STATUSES = [Status.INTERIOR] * 2 + [Status.BOUNDARY] + [Status.NO_MAXIMUM] * 4
STATUSES += [Status.NOT_IDENTIFIED] * 2 + [Status.NOT_CONVERGED]


class Solution(NamedTuple):
    finding: Lanes
    u: np.ndarray
    value: Lanes  # the maximum or the supremum
    hessian: np.ndarray  # with the held coordinates cut loose
    noise: Lanes
    held: np.ndarray
    drift: np.ndarray  # the way that the coordinates run, where they do
    limit: Lanes  # the position of the limit that is reached among the family's, or -1


def judge(problem: Problem, run: Run, tied: Lanes, limits: Sequence[Solution | None]) -> Solution:
    """`limits` has the solution of each of the family's limits that applies."""
    beaten: Lanes = False
    for other in filter(None, limits):
        beaten = beaten | (other.value > run.value + 1000 * tolerance(run))
    if not every(run.settled):  # the search stops a slow climb early, and it may have been on its way to a far maximum
        unfinished = negate(run.settled | beaten) & (run.value > -np.inf)
        run = revise(unfinished, run, partial(_climb_on, problem.likelihood, run))

    run, far, spiking = _cross_examine(problem, run)
    solution = examine(problem.likelihood, run, gone=beaten | (far & (negate(run.settled) | spiking)))
    if _is_declared(problem) and not every(run.regular):
        solution = _follow_up(problem, run, solution, negate(run.settled | beaten | far))
    solution = solution._replace(finding=where(tied & run.regular, Finding.TIE, solution.finding))
    if not every(solution.finding == Finding.PEAK):
        solution = _in_terms_of_the_sample(problem, run, solution, spiking)
    for i, limit in enumerate(limits):
        if limit is not None:
            solution = _against_limit(solution, limit, i, tolerance(run) + 20 * limit.noise)
    if some(lost := solution.value == -np.inf):  # every climb ran into a spike, and there is no limit to fall back on
        spiked = in_spike(problem, run) if problem.unaided else bool(problem.family.spike) & (inner(run.u, run.u) > 0)
        solution = choose(lost & spiked, solution._replace(finding=Finding.UNBOUNDED, value=np.inf), solution)
    return solution


def _is_declared(problem: Problem) -> bool:
    """Whether the family declares its starts and spikes, which holds of neither a regression nor a typed density."""
    return isinstance(problem, Problem) and not problem.unaided


def _follow_up(problem: Problem, run: Run, solution: Solution, crawling: Lanes) -> Solution:
    """Take up the climbs that stalled, and keep what was gained in a spike out of the supremum."""
    if len(run.u) > 1 and not problem.model.sharp and not problem.pilot:  # it takes thousands of passes
        stalled = (crawling & (solution.finding > Finding.EDGE)) | (solution.finding == Finding.FAILED)
        stalled = stalled & (solution.value > -np.inf)
        solution = revise(stalled, solution, partial(_along_crease, problem.likelihood, solution))
    if problem.family.spike and some(adrift := solution.finding == Finding.RUNS):
        ended = discount_spike(problem, run._replace(u=solution.u, regular=negate(adrift), value=solution.value))
        solution = solution._replace(value=where(adrift & (ended.value == -np.inf), run.value, solution.value))
    return solution


def _cross_examine(problem: Problem, run: Run) -> tuple[Run, Lanes, Lanes]:
    """Far from the start, rounding can imitate a maximum. Gives the run with such lanes no longer regular; the lanes
    that are far; and those of them where the distribution is shrinking onto a value of the sample."""
    free = run.u * ~run.held
    distance = inner(free, free) ** 0.5
    far, spiking = (distance > _FAR) | (negate(run.regular) & (run.noise > 0.1)), False  # or as far as its digits go
    if some(far) and not problem.family.discrete:
        spiking = far & (problem.sample.count_of(EXACT) > 0) & (collapsed(problem, run) | _common_point(problem.sample))
        run = run._replace(regular=run.regular & negate(spiking))
    if some(suspect := run.regular & (distance > _SUSPECT)):
        run = run._replace(regular=run.regular & negate(suspect & _made_of_rounding(problem.likelihood, run)))
    return run, far, spiking


def _in_terms_of_the_sample(problem: Problem, run: Run, solution: Solution, spiking: Lanes) -> Solution:
    """Sharpen a finding that would hold of any objective, by what is known of likelihoods."""
    sample, model, finding, value = problem.sample, problem.model, solution.finding, solution.value
    # A corner of the density is inside the space, unless it lies on an edge too.
    on_edge = np.delete(solution.held, model.sharp, 0).any(0) | (solution.held & (abs(solution.u) == EDGE)).any(0)
    finding = where((finding == Finding.EDGE) & negate(on_edge), Finding.PEAK, finding)

    densities = (not problem.family.discrete) & (sample.count_of(EXACT) > 0)
    unbounded = spiking & (negate(run.settled) | (run.noise > 1e-3) | collapsed(problem, run))
    if some(unbounded):  # heavy tails can lose as much on the other rows as they gain on one
        back = np.where(~run.held & (abs(run.u) > _SUSPECT), run.u - 3 * np.sign(run.u), run.u)
        unbounded = unbounded & ((problem.likelihood.value(back) < run.value - 0.01) | _common_point(sample))
    if len(model.bounds) > 1:  # both ends of the support close in on the one value
        unbounded = unbounded | (densities & _common_point(sample))
    finding, value = where(unbounded, Finding.UNBOUNDED, finding), where(unbounded, np.inf, value)

    if some(lost := densities & (finding >= Finding.RUNS) & (finding <= Finding.RIDGE)):
        lost = lost & _out_of_range(problem, run) & negate(_common_point(sample))
        problem.remarks.update([Remark.OUT_OF_RANGE] * some(lost))
        finding, value = where(lost, Finding.FAILED, finding), where(lost, run.value, value)

    certain = negate(densities) & (abs(value) < 1e-6) & (finding > Finding.EDGE) & (inner(run.u, run.u) > 0)
    return solution._replace(finding=where(certain, Finding.CERTAIN, finding), value=where(certain, 0.0, value))


def _out_of_range(problem: Problem, run: Run) -> Lanes:
    """Where exact values that differ seem to have no maximum, whether that is the fault of floating point."""
    model, sample = problem.model, problem.sample
    if not _is_declared(problem) or sample.truncated:
        return False
    if model.sufficient and not model.faces:  # a regular exponential family always has one
        return sample.count_of(EXACT) == sample.nobs
    sizes = abs(problem.likelihood.chart.natural(run.u)[0])
    return ((sizes > 0) & (sizes < 1e-280)).any(0)


def _climb_on(objective: Objective, run: Run, index: Index) -> Run:
    return maximize(objective.lanes(index), pick(run.u, index), pick(run.held, index))


def examine(objective: Objective, run: Run, gone: Lanes) -> Solution:
    """What a run found, on any objective. Lanes that are `gone` are known to be running away."""
    finding = where(
        run.regular, where(run.held.any(0), Finding.EDGE, Finding.PEAK), where(gone, Finding.RUNS, Finding.FAILED)
    )
    solution = Solution(
        finding, run.u, run.value, run.hessian, run.noise, run.held, run.u * ~run.held, full(-1, run.value)
    )
    if every(run.regular):
        return solution
    return revise(negate(run.regular | gone) & (run.value > -np.inf), solution, partial(_tether, objective, run))


def _tether(objective: Objective, run: Run, index: Index) -> Solution:
    """Tie the coordinates to the start with a spring, and slacken it.

    If the supremum is attained, the point that balances the spring comes to rest. If not, it keeps moving.
    """
    objective, run = objective.lanes(index), take(run, index)
    home = (np.zeros_like(run.u).T + 0.1 * np.cos(1 + 2 * np.arange(len(run.u)))).T  # off any line of symmetry
    home = np.where(run.held, run.u, home)
    slack = 1e-8 + 1e4 * run.noise
    taut = maximize(Tethered(objective, home, 1000 * slack), run.u, run.held)
    loose = maximize(Tethered(objective, home, slack), taut.u, run.held)
    free = maximize(objective, loose.u, run.held)

    drift, away = loose.u - taut.u, loose.u - home
    moving = inner(drift, drift) > 1e-4 * np.minimum(inner(away, away), 1.0) + 1e-12
    best = choose(
        (free.value > run.value) | (free.regular & (free.value > run.value - 100 * tolerance(run))), free, run
    )
    # In a thin, bent valley the spring may never be balanced. Then the evidence is what the pull cost in height.
    cost = best.value - objective(taut.u).value
    running = where(
        taut.regular & loose.regular, moving, (cost > where(moving, 5, 100) * slack) | (inner(away, away) > _SUSPECT**2)
    )
    level = best.settled & (abs(free.value - run.value) < 10 * tolerance(run))
    finding = where(running, Finding.RUNS, where(level, Finding.RIDGE, Finding.FAILED))
    finding = where(best.regular, where(run.held.any(0), Finding.EDGE, Finding.PEAK), finding)
    return Solution(finding, best.u, best.value, best.hessian, best.noise, run.held, drift, full(-1, run.value))


def _along_crease(likelihood: Likelihood, solution: Solution, index: Index) -> Solution:
    """An end of the support that several parameters move puts a crease in the likelihood at each censoring point."""
    likelihood, solution = likelihood.lanes(index), take(solution, index)
    shape = solution.u.shape

    def value(points: np.ndarray) -> np.ndarray:
        points = np.where(solution.held, solution.u, points.reshape(-1, *shape))
        return values_at(likelihood, points).reshape(len(points), -1)

    u, shrunk = swarm(value, (solution.u * ~solution.held).reshape(len(solution.u), -1), _FAR)
    u, shrunk = np.where(solution.held, solution.u, u.reshape(shape)), shrunk.reshape(shape[1:])[()]
    run = maximize(likelihood, u, solution.held, iterations=20)
    free = run.u * ~run.held
    found = examine(likelihood, run, gone=full(True, run.value))
    running = negate(run.regular) & (inner(free, free) > where(shrunk, _FAR - 1, _SUSPECT) ** 2)
    on_crease = shrunk & negate(run.regular | running)  # a maximum, but with no curvature to take errors from
    held = run.held | on_crease
    found = found._replace(
        finding=where(on_crease, Finding.EDGE, found.finding), held=held, hessian=without(run.hessian, held)
    )
    return choose((run.regular | running | on_crease) & (run.value > solution.value - 1e-9), found, solution)


def _made_of_rounding(objective: Objective, run: Run) -> Lanes:
    """A difference of tails may have cancelled. A real curvature survives a tiny step; noise does not."""
    curvature = diagonal(run.hessian)
    step = np.where(run.held, 0.0, 1e-3 * np.minimum(abs(curvature) ** -0.5, 1.0))
    change = diagonal(objective(run.u + step).hessian) / curvature - 1
    return (~run.held & ~(abs(change) < 0.3)).any(0)


def _against_limit(solution: Solution, limit: Solution, position: int, slack: Lanes) -> Solution:
    finding = solution.finding
    running = (finding == Finding.RUNS) | (finding == Finding.FAILED)
    reached = (limit.value > solution.value + slack) | (running & (limit.value > solution.value - 1000 * slack))
    reached = reached & (limit.finding != Finding.FAILED) & (finding != Finding.CERTAIN)
    if not some(reached):
        return solution
    # A limit without an estimate is not offered; its own finding says more.
    estimated = limit.finding <= Finding.EDGE
    inherited = where(
        (limit.finding == Finding.UNBOUNDED) | (limit.finding == Finding.CERTAIN), limit.finding, Finding.RUNS
    )
    return solution._replace(
        finding=where(reached, where(estimated, Finding.LIMIT, inherited), finding),
        value=where(reached, limit.value, solution.value),
        limit=where(reached, where(estimated, position, -1), solution.limit),
    )


def _common_point(sample: Sample) -> Lanes:
    """Whether one value agrees with every row."""
    lower, upper = sample.ends()
    if sample.kind is not None:  # a row that reaches an end of its window agrees with all that lies beyond that end
        censored = sample.kind != EXACT
        lower = lower if sample.below is None else np.where(censored & (lower == sample.below), -np.inf, lower)
        upper = upper if sample.above is None else np.where(censored & (upper == sample.above), np.inf, upper)
    return lower.max(-1) <= upper.min(-1)
