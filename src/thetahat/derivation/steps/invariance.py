"""The estimate of a function of the parameters, and its error by the delta method."""

import math

import sympy as sp
from sympy import Expr

from thetahat.derivation.board import Board
from thetahat.derivation.budget import attempt
from thetahat.derivation.functions import Function
from thetahat.derivation.notation import Call, Hat, Partial, Root, Size, Word, length, plain_roots, shortest
from thetahat.derivation.sampling import in_data
from thetahat.derivation.solve import How, ends_passed
from thetahat.derivation.steps.case import DerivationCase
from thetahat.derivation.working import estimates
from thetahat.estimation.result import Estimation

_READABLE = 50


def invariance(board: Board, case: DerivationCase) -> None:
    if not case.functions:
        return
    board.begin("Invariance")
    board.say(
        "The likelihood of a distribution does not depend on how it is named. So the estimate of a function of the"
        " parameters is that function of their estimates."
    )
    for function in case.functions:
        board.new_paragraph()
        board.say("For")
        board.show(sp.Symbol(function.name), "=", function.asked, "=", function.formula)
        if case.setting.moving and function.points:
            board.say("with {} in the support,", function.points)
        board.say("the estimate is")
        value = () if case.estimation is None else ("=", function.answers[0][1])
        board.show(Hat(function.name), *(part for side in formulas(case, function) for part in ("=", side)), *value)
        _error(board, case, function)


def formulas(case: DerivationCase, function: Function) -> list[Expr]:
    """In the estimates and, where that is short, in the data."""
    solution, sides = case.solution, [case.hatted(function.formula)]
    if case.estimation is None:
        holds = not any(len(each.roots.values) > 1 or ends_passed(case.setting, each) for each in solution.solved)
    else:
        holds = case.estimated
    whole = attempt(lambda: _shortest_in_data(case, function.formula)) if solution.closed and holds else None
    if whole is not None and length(whole) <= _READABLE:
        pairs = [(_value(case, whole, estimation), value) for estimation, value, _ in function.answers]
        sides += [case.hatted(whole)] * all(math.isclose(*pair, rel_tol=1e-5) for pair in pairs)
    return sides


def _shortest_in_data(case: DerivationCase, formula: Expr) -> Expr:
    once = formula.xreplace({each.param: each.roots.values[0] for each in case.solution.solved})
    whole = in_data(case.solution, formula)
    simpler = plain_roots(once)
    return shortest(once, None if simpler.has(sp.S.Half) else simpler, whole, case.setting.signs.factored(whole))


def _value(case: DerivationCase, formula: Expr, estimation: Estimation) -> float:
    return case.setting.data(estimation.sample).value(formula, estimates(case.setting, estimation))


def _error(board: Board, case: DerivationCase, function: Function) -> None:
    setting, name = case.setting, sp.Symbol(function.name)
    params = [param for param in setting.params if function.formula.has(param)]
    rough = setting.discrete + case.solution.found(How.BOUND) + case.solution.level
    if not params:
        return
    if set(params) & set(rough) or (case.estimation is not None and not function.answers[0][2] > 0):
        board.say("It has no standard error here; derived() on a fit gives its interval.")
        return
    slopes = {param: setting.signs.factored(plain_roots(function.formula).diff(param)) for param in params}
    board.say(
        "Close to the estimate{} the function is nearly linear, so its error follows from its slope{}. That is the"
        " delta method:",
        *["s" * (len(params) > 1)] * 2,
    )
    for param, slope in slopes.items():
        board.show(Partial(name, param), "=", slope)
    if len(params) == 1:
        rule = Size(Partial(name, params[0])) * _se(setting.hats[params[0]])
    else:
        own = [Partial(name, a) ** 2 * _se(setting.hats[a]) ** 2 for a in params]
        pairs = [(a, b) for i, a in enumerate(params) for b in params[i + 1 :]]
        mixed = [2 * Partial(name, a) * Partial(name, b) * case.hatted(Call(Word("Cov"), a, b)) for a, b in pairs]
        rule = Root(sp.Add(*own, *mixed), 2)
    formula = _by_formula(case, function, slopes)
    sides = [rule, *([] if formula is None else [case.hatted(formula)])]
    sides += [] if case.estimation is None else [function.answers[0][2]]
    board.show(_se(Hat(function.name)), *(part for side in sides for part in ("=", side)))


def _by_formula(case: DerivationCase, function: Function, slopes: dict[sp.Symbol, Expr]) -> Expr | None:
    setting, covariances = case.setting, case.working.curvature.covariances
    if not all((param, param) in covariances for param in slopes):
        return None
    (param, slope), *others = slopes.items()
    terms = ((1 + (a != b)) * slopes.get(a, 0) * slopes.get(b, 0) * each for (a, b), each in covariances.items())
    formula = Root(setting.signs.factored(sp.Add(*terms)), 2)
    if not others and (sign := setting.signs(slope)):
        apart = sign * slope * Root(covariances[param, param], 2)
        formula = apart if slope.has(sp.exp) else shortest(apart, formula)
    for estimation, _, error in function.answers:
        if error > 0 and not math.isclose(_value(case, formula, estimation), error, rel_tol=1e-3):
            return None
    return formula if length(formula) <= _READABLE else None


def _se(estimate: Expr) -> Expr:
    return Call(Word("se"), estimate)
