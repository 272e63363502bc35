"""Newton's method on what the algebra left."""

import itertools
import math

from thetahat.derivation.board import Board, number
from thetahat.derivation.budget import attempt
from thetahat.derivation.newton import iterates, root_steps
from thetahat.derivation.notation import Call, Word
from thetahat.derivation.solve import How
from thetahat.derivation.steps.case import DerivationCase
from thetahat.derivation.steps.solving import monotone, show_formula
from thetahat.estimation.solution import Termination

_MOST_ITERATIONS_SHOWN = 12


def newton(board: Board, case: DerivationCase) -> None:
    if case.estimation is None or (case.solution.closed and (case.by_formula or not case.estimated)):
        return
    if (
        case.termination == Termination.RIDGE
        or all(case.fit.solution.active)
        or (monotone(case) and not case.estimated)
    ):
        return
    if case.by_formula and set(case.solution.left) <= set(case.active):
        going_back(board, case)
        return
    board.begin("Newton's method")
    if not _newton_in_one(board, case):
        _newton_in_all(board, case)
    going_back(board, case)


def going_back(board: Board, case: DerivationCase) -> None:
    later = [each for each in case.solution.in_order if each.how is How.ELIMINATED]
    if later and case.by_formula and not {each.param for each in later} & set(case.active):
        board.say("Going back,")
        for each in later:
            show_formula(board, case, each, case.best)


def _newton_in_one(board: Board, case: DerivationCase) -> bool:
    setting, left = case.setting, case.solution.left
    if len(left) != 1 or not (setting.explicit and case.by_formula) or setting.nondifferentiable:
        return False
    ((param, equation),) = left.items()
    slope = attempt(lambda: setting.derivative(equation, param))
    if slope is None or set(case.active) - set(case.solution.found(How.BOUND, How.MEDIAN)):
        return False

    def function(value: float) -> tuple[float, float]:
        at = case.best | {param: value}
        return case.data.value(equation, at), case.data.value(slope, at)

    j, parameters = setting.params.index(param), case.fit.parameters
    start = float(f"{parameters.jets(0 * case.fit.solution.u)[0][j]:.2g}")
    _, _, low, high = map(float, parameters.constants_of(j))
    steps = root_steps(function, start, (low, high), case.best[param], case.errors[param])
    if steps is None:
        return False
    g, g_prime = Call(Word("g"), param), Call(Word("g'"), param)
    board.say("Call the left side of that equation {}. From a rough start, each step follows its tangent to 0:", g)
    board.show(param, "->", param - g / g_prime)
    rows = [
        (i, case.shown(param, here), number(value, 4), number(rise, 4)) for i, (here, value, rise) in enumerate(steps)
    ]
    board.table(["step", param, g, g_prime], rows)
    if any(not math.isclose(b[0], a[0] - a[1] / a[2], rel_tol=1e-9) for a, b in itertools.pairwise(steps)):
        board.say("A step that would leave the space is halved until it does not.")
    board.say("So {}.", case.estimate(param))
    return True


def _newton_in_all(board: Board, case: DerivationCase) -> None:
    params = case.setting.params
    path, from_start = iterates(case.fit, case.estimated)
    if case.active:
        board.say("With {} held, on an edge or a corner that the search found,", case.active)
    board.say(
        "{} step fits a quadratic to the log-likelihood and moves toward its top. The steps are taken on a scale that"
        " has no ends, such as the logarithm of a positive parameter, and are shortened where the quadratic is a"
        " poor fit.",
        "each" if case.active else "Each",
    )
    if not from_start:
        board.say("The usual start leads elsewhere, so these begin nearer the highest point that the search found.")
    rows: list[list[object]] = [
        [
            i,
            *(case.best[p] if p in case.active else case.shown(p, v) for p, v in zip(params, values)),
            number(value, 10),
        ]
        for i, (values, value) in enumerate(path)
    ]
    if len(rows) > _MOST_ITERATIONS_SHOWN:
        rows[_MOST_ITERATIONS_SHOWN // 2 - 1 : -_MOST_ITERATIONS_SHOWN // 2] = [["...", *[""] * (len(params) + 1)]]
    board.table(["step", *params, "log-likelihood"], rows)
    if not case.estimated:
        board.say("These are the first steps only, and none of them is an estimate.")
