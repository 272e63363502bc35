"""The ways to look for a higher point than the one that the first start leads to, in the order that they are tried.

Each says when it applies. For each, `tests/estimation/test_heuristics.py` has a sample that needs it.
"""

from thetahat.estimation.search import Strategy
from thetahat.estimation.strategies import (
    boundary,
    breakpoints,
    enumeration,
    level_separation,
    multistart,
    poll,
    regression,
    scans,
    separation,
    steps,
)

STRATEGIES: list[Strategy] = [
    # First a point to compare with.
    poll.FEASIBLE_START,
    # Then other starts inside the space, in any order.
    multistart.OTHER_STARTS,
    multistart.SPLIT_AND_MERGE,
    scans.LOCATION_SCAN,
    scans.TRANSECTS,
    regression.ELEMENTAL_SUBSETS,
    multistart.SCATTERED_STARTS,
    steps.STEPS,
    regression.TOWARD_LIMITS,
    multistart.USERS_START,
    # Then constraints and non-differentiable points, which are tried from the best point inside.
    boundary.ACTIVE_SETS,
    breakpoints.BREAKPOINTS,
    enumeration.ENUMERATION,
    # Then, if there is still no maximum, starts from anywhere.
    poll.RANDOM_STARTS,
    # Last, those that examine the best point of all.
    poll.COMPASS_SEARCH,
    poll.JUMPS,
    regression.POLISH,
    separation.SEPARATION,
    level_separation.LEVEL_SEPARATION,
]
