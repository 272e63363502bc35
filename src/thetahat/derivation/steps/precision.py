"""The second derivatives: first as proof of a maximum, then as the information."""

import numpy as np
import sympy as sp
from sympy import Expr

from thetahat.derivation.board import Board, math_of
from thetahat.derivation.curvature import determinant
from thetahat.derivation.notation import Call, Root, Word, length
from thetahat.derivation.solve import How
from thetahat.derivation.steps.case import DerivationCase, slope

_READABLE, _SHORT = 90, 28


def _smooth(case: DerivationCase) -> list[sp.Symbol]:
    """The parameters in which the top is a smooth peak."""
    if case.estimation is None:
        return case.working.curvature.params
    return [param for param in case.setting.params if param not in case.active] if case.estimated else []


def _formulas_apply(case: DerivationCase) -> bool:
    return _smooth(case) == case.working.curvature.params


def _hessian(case: DerivationCase) -> np.ndarray:
    index = [case.setting.params.index(param) for param in _smooth(case)]
    return case.derivatives[1][np.ix_(index, index)]


def second_derivative(board: Board, case: DerivationCase) -> None:
    params, found = _smooth(case), case.working.curvature
    if not params or case.solution.level:
        return
    one = len(params) == 1
    board.begin("The second derivative" if one else "The Hessian")
    board.say(
        "A root of the score is a maximum if the curve bends down there."
        if one
        else "A root of the score is a maximum if the surface bends down in every direction, which is when the matrix"
        " of second derivatives, the Hessian, is negative definite."
    )
    entries = {pair: entry for pair, entry in (found.hessian or {}).items() if set(pair) <= set(params)}
    if entries and len(params) <= 2 and max(map(length, entries.values())) <= _READABLE:
        for pair, entry in entries.items():
            board.show(slope(*pair), "=", entry)
    elif case.setting.explicit:
        board.say("The formulas are too long to be worth reading.")
    proved = _formulas_apply(case) and _proof(board, case)

    if case.estimation is not None:
        _in_numbers(board, case, params)
    elif not proved:
        board.admit("That this holds at every root is not proved here; th.fit checks it on each sample.")
    if case.certain and _formulas_apply(case):
        if not found.concave:
            board.say(
                "A second peak would need a dip between the two, and no root is one. So nothing is higher."
                if case.solution.left
                else "As the score has no other root, nothing in the space is higher."
                if one
                else "Each equation in turn has just the one root, so nothing in the space is higher."
            )
    elif case.estimation is None:
        board.admit("It is not proved that no other point is higher{}.", "" if proved else ", either")
    else:
        board.admit("That no other point is higher is not proved, but the search found none.")


def _proof(board: Board, case: DerivationCase) -> bool:
    found = case.working.curvature
    if found.concave and (len(found.params) > 1 or case.setting.signs(*(found.hessian or {}).values()) != -1):
        board.say(
            "No data appear here, so this equals its own expected value, which is minus the {} of the score. It is"
            " therefore negative{} over the whole space: the log-likelihood is concave, and a root is its highest"
            " point.",
            *_spread(case),
        )
        return True
    if found.concave:
        board.say(
            "This is negative over the whole space. So the log-likelihood is concave, and a root is its highest point."
        )
        return True
    if found.at_root is None or (not found.expected and max(map(length, found.at_root.values())) > _SHORT):
        return False
    if found.at_root != found.hessian:
        board.say("Where the score is 0, {} to", "this comes" if len(found.params) == 1 else "these come")
        for pair, entry in found.at_root.items():
            board.show(slope(*pair), "=", case.hatted(entry))
    if found.definite and len(found.params) == 1:
        board.say("This is negative, so the root is a maximum.")
    elif found.definite and len(found.params) == 2:
        whole = case.hatted(case.setting.signs.factored(determinant(found.params, found.at_root)))
        board.say("The diagonal is negative and the determinant, {}, is positive, so the root is a maximum.", whole)
    elif found.definite:
        board.say("The leading minors alternate in sign, beginning with a negative one, so the root is a maximum.")
    elif found.expected:
        board.say(
            "No data are left in this, so it equals its own expected value, which is minus the {} of the score. That"
            " makes it negative{} wherever the data can tell the values of the parameters apart.",
            *_spread(case),
        )
    return found.definite or found.expected


def _spread(case: DerivationCase) -> tuple[str, str]:
    return ("variance", "") if len(case.working.curvature.params) == 1 else ("covariance matrix", " definite")


def _in_numbers(board: Board, case: DerivationCase, params: list[sp.Symbol]) -> None:
    hessian = _hessian(case)
    if len(params) == 1:
        value = hessian.item()
        board.say("At the estimate, {}.", math_of(slope(*params * 2), "=", value, *(("<", 0) if value < 0 else ())))
        return
    board.say("At the estimates the Hessian is")
    unit = np.sqrt(abs(np.diagonal(hessian)))
    scaled = hessian / unit / unit[:, None]
    cleaned = np.where(abs(scaled) < 1e-7, 0.0, hessian)  # what is left of 0 by rounding
    board.table(["", *params], [[param, *row] for param, row in zip(params, cleaned.tolist())])
    if np.isfinite(scaled).all() and np.linalg.eigvalsh(scaled).max() < 0:
        board.say("All its eigenvalues are negative, so this is a maximum.")


def information(board: Board, case: DerivationCase) -> None:
    if (case.estimation is not None and not case.estimated) or case.solution.level:
        return
    params, found = _smooth(case), case.working.curvature
    board.begin("The information and the standard error")
    opening = board.steps[-1]
    if len(params) == 1:
        _single(board, case, params[0])
    elif params:
        _several(board, case, params)
    for param, square in found.squared_scores.items():
        board.say(
            "A corner has no curvature, so the information on {} is taken as the sum of the rows' squared scores:",
            param,
        )
        board.show(Call(Word("I"), param), "=", square)
        _error(board, case, param, case.setting.signs.factored(1 / square))
    edges = (
        case.solution.found(How.BOUND)
        if case.estimation is None
        else [p for p in case.active if np.isnan(case.errors[p])]
    )
    if edges:
        board.say(
            "An estimate on an edge, as for {}, is not at a smooth peak. It is not close to normal, and a standard"
            " error has no meaning for it; use the interval from ci().",
            edges,
        )
    for param in case.active if case.estimation is not None else ():
        if param not in edges and param not in found.squared_scores:
            board.say("At its corner, the rows' squared scores stand for the information on {}:", param)
            _error(board, case, param, None)
    board.drop_if(opening)


def _single(board: Board, case: DerivationCase, param: sp.Symbol) -> None:
    found, name = case.working.curvature, case.hatted(Call(Word("I"), param))
    board.say(
        "The sharper the peak, the more the data say. The observed information is minus the second derivative there:"
    )
    entry = (found.at_root or {}).get((param, param)) if _formulas_apply(case) else None
    formula = None if entry is None or length(entry) > _SHORT else case.setting.signs.factored(-entry)
    value = () if case.estimation is None else ("=", -_hessian(case).item())
    board.show(name, "=", -slope(param, param), *(() if formula is None else ("=", case.hatted(formula))), *value)
    if found.expected and formula is not None:
        board.say("Here it is also the expected (Fisher) information, taken at the estimate.")
    if case.setting.moving and param in case.setting.moving:
        board.admit("The support depends on {}, so the usual theory behind what follows is not proved to hold.", param)
    board.say("In large samples the estimate is close to normal, with a variance of one over the information:")
    _error(board, case, param, found.variances.get(param) if formula is not None else None, 1 / Root(name, 2))


def _several(board: Board, case: DerivationCase, params: list[sp.Symbol]) -> None:
    found = case.working.curvature
    variances = found.variances if _formulas_apply(case) else {}
    board.say("The sharper the peak, the more the data say. The observed information is minus the Hessian there.")
    if found.expected and variances:
        board.say("Here it is also the expected (Fisher) information, taken at the estimates.")
    board.say(
        "In large samples the estimates are close to normal, and its inverse is their covariance matrix. The standard"
        " errors are the square roots of that matrix's diagonal."
    )
    if set(params) & set(case.setting.moving):
        board.admit("The support depends on {}, so that theory is not proved to hold.", case.setting.moving)
    short = variances and max(map(length, variances.values())) <= _SHORT
    for param in params if short or case.estimation is not None else ():
        _error(board, case, param, variances[param] if short else None)


def _error(
    board: Board, case: DerivationCase, param: sp.Symbol, variance: Expr | None, rule: Expr | None = None
) -> None:
    sides = [side for side in (rule, None if variance is None else case.hatted(Root(variance, 2))) if side is not None]
    sides += [] if case.estimation is None else [case.errors[param]]
    board.show(Call(Word("se"), case.setting.hats[param]), *(part for side in sides for part in ("=", side)))
