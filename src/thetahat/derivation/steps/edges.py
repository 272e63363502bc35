"""The ends of the parameter space, where a maximum needs no root, and where there may be none."""

import numpy as np
import sympy as sp

from thetahat.derivation.board import Board, Math, math_of, number, prose
from thetahat.derivation.ends import limit, pole
from thetahat.derivation.solve import How
from thetahat.derivation.steps.case import ELL, DerivationCase, slope
from thetahat.families.records import Limit


def ends(board: Board, case: DerivationCase) -> None:
    setting, family = case.setting, case.setting.family
    if case.solution.level and not case.estimated:
        return
    board.begin("The ends of the space")
    board.say("A maximum on an edge need not be a root of the score, so the ends are looked at apart.")
    opening = board.steps[-1]
    if bound := case.solution.found(How.BOUND):
        board.say("The maximum in {} is on the edge that the data set, as was shown.", bound)
    runs: dict[sp.Expr | None, list[Math]] = {-sp.oo: [], sp.oo: [], None: []}
    for param in setting.params:
        if param.name == family.periodic:
            board.say("{} is an angle, and a circle has no ends.", param)
        elif param not in bound:
            for side, end in enumerate(setting.range_of(param)):
                if family.domains[param.name].closed[side]:
                    _closed(board, case, param, side)
                elif param not in setting.moving:
                    runs[_limit(case, param, side)].append(math_of(param, "->", end))
    others = ", with the rest held still" * (len(setting.params) > 1)
    if runs[-sp.oo]:
        proviso = ", unless the sample makes a coefficient in it 0" * (case.estimation is None)
        board.say(
            "As {}{}, {}{}.",
            _either(runs[-sp.oo]),
            others,
            math_of(ELL, "->", -sp.oo),
            proviso,
        )
    if runs[sp.oo]:
        board.say("As {}{}, it grows without bound.", _either(runs[sp.oo]), others)
    if runs[None] and case.certain and (case.estimation is None or case.by_formula):
        board.say("It cannot rise again as {}, since the score has no further root.", _either(runs[None]))
    elif runs[None] and (case.estimation is None or case.estimated):
        board.admit("What it does as {} is not proved here.", _either(runs[None]))
    _limits(board, case)
    if case.estimation is not None and not case.estimated:
        board.admit(
            "For this sample the search finds no single highest point. That rests on numbers, and is not a proof."
        )
    board.drop_if(opening)


def _either(options: list[Math]) -> object:
    return prose("{}, " * (len(options) - 2) + "{} or " * (len(options) > 1) + "{}", *options)


def _limit(case: DerivationCase, param: sp.Symbol, side: int) -> sp.Expr | None:
    setting = case.setting
    if not setting.explicit or (case.estimation is not None and not case.estimated and len(setting.params) > 1):
        return None
    loglik = setting.loglik if case.estimation is None else setting.loglik.xreplace(case.constants(setting.loglik))
    found = limit(setting, loglik, param, side)
    return None if found is None or case.working.heads(param, side) == -sp.sign(found) else found


def _closed(board: Board, case: DerivationCase, param: sp.Symbol, side: int) -> None:
    setting = case.setting
    end = setting.range_of(param)[side]
    there = math_of(param, "=", end)
    simpler = setting.family.relations.on_boundary.get(param.name) if side == 0 else None
    found = pole(setting, param, side) if setting.explicit else None
    if case.estimation is not None and param in case.active and case.best[param] == float(end):
        _on_edge(board, case, param, there, found.coefficient if found else None)
    elif found and case.estimation is not None and (value := case.data.value(found.coefficient)) > 0:
        board.say("At {} the likelihood is 0, since {}.", there, math_of(found.coefficient, "=", value, ">", 0))
    elif found and case.estimation is None:
        board.say("At {} the likelihood is 0, unless {}.", there, math_of(found.coefficient, "=", 0))
        if found.score is not None:
            board.say("Then the score is {}, which has no root, and the maximum is at that end.", found.score)
    elif case.estimation is None:
        board.say("The end {} belongs to the space{}.", there, f", and is the {simpler[0]}" if simpler else "")
        board.say("The maximum is there if the score points outward at it and no peak inside is higher.")
    elif case.estimated:
        values = list(np.array([*(case.best | {param: float(end)}).values()]))
        value = float(case.fit.likelihood.in_parameters(case.fit.parameters).value_at(values))
        board.say(
            "At {}{} the log-likelihood is {}, against {} at the estimate.",
            there,
            ", with the rest held still," * (len(setting.params) > 1),
            number(value, 8),
            number(float(case.fit.solution.value), 8),
        )


def _on_edge(board: Board, case: DerivationCase, param: sp.Symbol, there: Math, coefficient: sp.Expr | None) -> None:
    if coefficient is not None:
        board.say("Since {}, the end {} is possible.", math_of(coefficient, "=", 0), there)
    score = case.derivatives[0][case.setting.params.index(param)]
    board.say(
        "At {} the slope is {}, which does not point into the space: no step inward raises the likelihood, and the"
        " maximum is on this edge.",
        there,
        math_of(slope(param), "=", number(score, 4)),
    )


def _limits(board: Board, case: DerivationCase) -> None:
    """The simpler families that the ends of this one lead to."""
    setting, family = case.setting, case.setting.family
    fits = case.fit.limits if case.estimation is not None else [None] * len(family.relations.limits)
    for each, fit in zip(family.relations.limits, fits):
        if fit is None and (case.estimation is not None or each.truncated or setting.known.keys() - each.keeps.keys()):
            continue
        how = "a component vanishes" if each.idle else _runs(case, each)
        board.say("As {}, the {} tends to the {}.", how, family.name, _name(each))
        if fit is None:
            board.say("If that fits better than any root, there is no maximum.")
        elif fit.solution.has_estimate:
            board.say("Its log-likelihood is at best {}", number(float(fit.solution.value), 8))
            if case.estimated:
                board.say("against {} here.", number(float(case.fit.solution.value), 8))
            else:
                board.say("for these data.")
    if (family.hints and family.hints.singular) and (case.estimation is None or case.estimated):
        board.say(
            "Where {}, the likelihood of any sample has spikes, at which the distribution collapses onto a value; they"
            " are not counted as maxima.",
            (family.hints and family.hints.singular),
        )


def _runs(case: DerivationCase, each: Limit) -> list[Math]:
    params = [param for param in case.setting.params if param.name in each.runs]
    return [math_of(param, "->", case.setting.range_of(param)[each.runs[param.name] > 0]) for param in params]


def _name(each: Limit) -> str:
    return each.family if isinstance(each.family, str) else each.family.name
