"""An equation, and each move that solves it."""

import sympy as sp
from sympy import Expr

from thetahat.derivation.board import Board, Prose, math_of, prose, rounded
from thetahat.derivation.budget import attempt
from thetahat.derivation.moves import Move, Verb, moves
from thetahat.derivation.notation import Statistic
from thetahat.derivation.steps.case import DerivationCase
from thetahat.derivation.sums import spread
from thetahat.derivation.working import Point

_WORDS = {
    Verb.REARRANGE: "Rearrange:",
    Verb.EXPAND: "Expand the brackets:",
    Verb.COLLECT: "Collect like terms:",
}


def show_equation(board: Board, case: DerivationCase, equation: Expr, settled: Point | None) -> None:
    """With a fit, also with its numbers and the `settled` estimates, unless that is None."""
    board.show(equation, "=", 0)
    if case.estimation is None or settled is None:
        return
    if (numerical := case.numerical(equation, settled)) not in (equation, 0) and not numerical.has(sp.nan, sp.zoo):
        if used := [param for param in settled if equation.has(param)]:
            inside = sp.Tuple(*(each for each in equation.atoms(Statistic) if each.has(*used)))
            board.say(
                "With {}:",
                [
                    *(math_of(case.hatted(p), "=", case.shown(p, settled[p])) for p in used),
                    *case.figures(inside, settled),
                ],
            )
        board.show(numerical, "=", 0)


def algebra(
    board: Board, case: DerivationCase, equation: Expr, unknown: sp.Symbol, settled: Point | None
) -> Prose | None:
    """Up to the last move, whose words are returned, since it gives the formula."""
    setting = case.setting
    if (opened := spread(equation, [unknown])) != equation:
        board.show(equation, "=", 0)
        board.say("Take {} out of the sums:", unknown)
        equation = setting.collected(opened)
    show_equation(board, case, equation, settled)
    values = {} if case.estimation is None or settled is None else case.constants(equation, settled)
    last = None
    for move in attempt(lambda: moves(equation, unknown, setting.signs, values)) or ():
        if move.verb is Verb.DIVIDE and move.left == unknown:
            return _words(move) if move.by != 1 else prose("That is")
        if move.verb is Verb.DIVIDE:
            last = _undoing(move.left, unknown)
        if move.verb is not Verb.DIVIDE or move.by != 1:
            board.say("{}{}", _words(move), ":" * (move.verb not in _WORDS))
            board.show(rounded(move.left), "=", rounded(move.right))
    return last


def _words(move: Move) -> Prose:
    if move.verb in _WORDS:
        return prose(_WORDS[move.verb])
    top, bottom = sp.fraction(rounded(move.by))
    if move.verb is Verb.DIVIDE:
        return prose("Divide by {}", rounded(move.by))
    rearrange = ", and rearrange" * (0 not in (move.left, move.right))
    if top == 1:
        return prose("Divide by {}{}", bottom, rearrange)
    return prose("Multiply by {} to clear the fractions{}", rounded(move.by), rearrange)


def _undoing(function: Expr, unknown: sp.Symbol) -> Prose:
    base, exponent = function.as_base_exp()
    if base == unknown and exponent in (2, 3):
        return prose("Take the {} root", "square" if exponent == 2 else "cube")
    if base == unknown:
        return prose("Raise both sides to the power {}", 1 / exponent)
    return prose("Take logarithms, and solve for {}" if exponent.has(unknown) else "Solve for {}", unknown)
