"""The answer, and what it was checked against."""

import sympy as sp

from thetahat.derivation.board import Board, math_of, number
from thetahat.derivation.notation import Hat
from thetahat.derivation.solve import How, Solved, ends_passed, midpoint
from thetahat.derivation.steps.case import DerivationCase
from thetahat.derivation.steps.invariance import formulas
from thetahat.estimation.solution import STATUS
from thetahat.likelihood.links import without_offset


def result(board: Board, case: DerivationCase) -> None:
    board.begin("The result")
    if case.estimation is None:
        _in_general(board, case)
        return
    status = STATUS[case.fit.solution.termination].value
    if not case.estimated:
        board.say("There is no estimate; the verdict is {}. {}", status, case.reason)
        return
    for param in case.setting.params:
        board.show(*case.estimate(param).parts)
    for function in case.functions:
        board.show(Hat(function.name), "=", function.answers[0][1])
    if own := {name: value for name, value in (case.restated or {}).items() if name not in case.setting.family.params}:
        estimates = [math_of(Hat(name), "=", value) for name, value in own.items()]
        board.say("In the family's own parameters, that is {}.", estimates)
    board.say(
        "The log-likelihood there, with its constant, is {}.", number(float(without_offset(case.fit.solution.value)), 8)
    )
    board.say("The verdict is {}. {}", status, case.reason)


def _in_general(board: Board, case: DerivationCase) -> None:
    solution = case.solution
    if solution.level and (middle := midpoint(case.setting, solution.level[0])) is not None:
        board.say("The estimate is not unique. th.fit reports the midpoint of all that are equally likely:")
        board.show(case.setting.hats[solution.level[0]], "=", middle)
    elif solution.level:
        board.say("There is no single estimate of {} to be had from the score.", solution.level)
    else:
        if solution.left:
            board.say("There is no closed form for {}: th.fit finds the maximum numerically,", list(solution.left))
            board.say("and explain() on its result shows the steps.")
        for param, ratio in solution.ratios.items():
            if ratio.line is not None and param in solution.separate and len(case.setting.params) == 1:
                limit = (ratio.line[1] / ratio.line[0]).xreplace({case.setting.x: sp.Symbol("x")})
                board.say("From a single value,")
                board.show(case.setting.hats[param], "=", sp.floor(limit, evaluate=False))
        if solution.separate:
            board.say(
                "In general there is no formula for {}. It is where the likelihood is highest, which explain() on a"
                " fit shows in a table.",
                [case.hatted(each) for each in solution.separate],
            )
        for each in solution.in_order:
            if len(each.roots.values) > 1:
                board.say("Whichever has the higher likelihood:")
            for formula in each.roots.values:
                board.show(case.setting.hats[each.param], "=", case.hatted(formula))
            if each.how is not How.ELIMINATED:
                _range(board, case, each)
        for function in case.functions:
            board.show(Hat(function.name), "=", formulas(case, function)[-1])
    if case.working.checked:
        board.say("The formulas were checked against th.fit's own arithmetic on {} simulated samples.", case.simulated)
    else:
        board.admit("The formulas could not be checked numerically.")


def _range(board: Board, case: DerivationCase, each: Solved) -> None:
    """What to do where a formula is not proved to stay in the space."""
    setting, hat = case.setting, case.setting.hats[each.param]
    for side in ends_passed(setting, each):
        end = setting.range_of(each.param)[side]
        passed = math_of(hat, "><"[1 - side], end)
        if setting.family.domains[each.param.name].closed[side] and (
            case.certain or each.how in (How.RATIO, How.BOUND)
        ):
            board.say("Should that give {}, it is outside the space, and the estimate is {} itself.", passed, end)
        else:
            board.say("Should that give {}, it is outside the space, and no estimate.", passed)
