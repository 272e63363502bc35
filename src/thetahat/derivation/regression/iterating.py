"""A regression's second derivatives, and Newton's steps to its maximum."""

import itertools
from dataclasses import replace

import numpy as np
import sympy as sp

from thetahat.derivation.board import Board, number
from thetahat.derivation.newton import iterates
from thetahat.derivation.notation import Partial, Total, Word
from thetahat.derivation.regression.case import WRITTEN_OUT, RegressionCase
from thetahat.derivation.regression.likelihood import show_by_kind
from thetahat.estimation.solution import STATUS, Status
from thetahat.numerics.linear import solve

_MOST_STEPS, _MOST_HALVINGS = 15, 30
_FIRST_STEPS = 7  # that are shown of a search which has no end
_CLOSE = 1e-10  # in the log-likelihood

Path = list[tuple[np.ndarray, float]]  # points, with the log-likelihood at each


def curvature(board: Board, case: RegressionCase) -> None:
    each, formulas = case.only, case.formulas
    if not (each and formulas and (weights := formulas.weights.get(each.engine.name))):
        return
    board.begin("The Hessian")
    board.say("Differentiate once more. Minus the second derivative of a row's term is the row's weight:")
    show_by_kind(board, case, (each.weight, "=", -Partial(each.score, each.eta)), weights)
    board.say("The second derivative in two coefficients is minus the weighted sum of the products of their columns:")
    for (a, x), (b, z) in itertools.combinations_with_replacement(list(zip(each.coefficients, each.columns))[:2], 2):
        board.show(Partial(case.ell, a, b), "=", -Total(each.weight * x * z, case.all))
    if len(each.columns) > 2:
        board.say("And so on.")
    board.say("With the columns side by side in {} and the weights on the diagonal of {},", Word("X"), Word("W"))
    board.say("the Hessian of the coefficients is")
    board.show(Word("H"), "=", -Word("X'WX"))
    if all(formulas.setting.signs(weight) in (0, 1) for weight in weights.values()) and not case.fit.penalized:
        board.say("No weight is negative, so the log-likelihood is concave in the coefficients.")
        if not case.others:
            board.say("Any root of the score is therefore the maximum.")


def newton(board: Board, case: RegressionCase) -> None:
    fit, status = case.fit, STATUS[case.fit.solution.termination]
    if not case.symbols or fit.barrier or not (case.estimated or (status is Status.NO_MAXIMUM and fit.separation)):
        return
    board.begin("Newton's method")
    board.say("The equations are not linear, so they are solved by steps.")
    if plain := _plain_steps(case):
        _first_step(board, case, plain[0])
        path = [(fit.parameters.values(u), value) for u, value in plain[0]]
    else:
        path = _searched_steps(board, case)
    _table(board, case, path)
    if plain and plain[1]:
        board.say("A step that would lower the likelihood is halved until it does not.")
    if not case.estimated:
        board.say("The steps never settle: the likelihood keeps rising as some coefficients grow without end.")


def _plain_steps(case: RegressionCase) -> tuple[Path, bool] | None:
    """As a book takes them, and whether any was halved; None unless they lead to the engine's estimates.

    Newton's steps are the same in any linear coordinates, so the search's serve, in which rounding does less harm.
    """
    fit = case.fit
    if case.others or fit.penalized:
        return None
    # A probability starts near one half. Another parameter may be of any size, so it starts at that of the data.
    of_chances = all(each.engine.link.reach == (0, 1) and each.offset == 0 for each in case.predictors)
    u = fit.parameters.coordinates(list(np.zeros(fit.size))) if of_chances else fit.parameters.origin()
    path, halved = [], False
    for _ in range(_MOST_STEPS if case.estimated else _FIRST_STEPS + 1):
        value, gradient, hessian, _ = fit.likelihood(u)
        path.append((u, float(value)))
        if case.estimated and abs(fit.solution.value - value) < _CLOSE * (1 + 1e-3 * abs(value)):
            return [*path[:-1], (fit.solution.u, float(fit.solution.value))] if len(path) > 1 else path, halved
        step, _, _, concave, *_ = solve(hessian, gradient)
        if not concave:
            return None
        halvings = next((k for k in range(_MOST_HALVINGS) if fit.likelihood.value(u + step / 2**k) >= value), None)
        if halvings is None:
            return None
        u, halved = u + step / 2**halvings, halved or halvings > 0
    return None if case.estimated else (path, halved)


def _first_step(board: Board, case: RegressionCase, path: Path) -> None:
    b, step, each = Word("b"), Word("h"), case.only
    board.say("Each moves to the top of the quadratic that has the same score and Hessian. The step {} solves", step)
    if each and case.formulas and each.engine.name in case.formulas.weights:
        board.show(Word("X'WX") * step, "=", Word("X'") * Word(each.score.name))
        board.show(b, "->", b + step)
        board.say(
            "That is a weighted least-squares fit whose weights change at each step, which gives the method its other"
            " name: iteratively reweighted least squares."
        )
    else:
        board.show(-Word("H") * step, "=", Word("score"))
        board.show(b, "->", b + step)
    if len(path) == 1:
        board.say("Here the start is the maximum already.")
    elif case.written_out:
        u = path[0][0]
        score, hessian = replace(case.fit, solution=case.fit.solution._replace(u=u)).derivatives()
        steps = [sp.Symbol("h" + each.name.lstrip("bc")) for each in case.coefficients]
        board.say("At the start, which is step 0 below, the equations for the step are")
        for row, right in zip(_cleaned(-hessian), _cleaned(score)):
            board.show(sp.Add(*(number(value, 8) * each for value, each in zip(row, steps))), "=", number(right, 8))
        board.say("Solve them, add the step, and do the same again:")


def _cleaned(values: np.ndarray) -> np.ndarray:
    """With what is only rounding error as 0, and what is whole but for that as whole."""
    sizes = np.sqrt(abs(np.diagonal(values))) if values.ndim == 2 else None
    noise = 1e-11 * (abs(values).max() if sizes is None else np.outer(sizes, sizes))
    return np.where(abs(values - values.round()) <= noise, values.round() + 0.0, values)


def _searched_steps(board: Board, case: RegressionCase) -> Path:
    path, from_start = iterates(case.fit, case.estimated)
    board.say("Each fits a quadratic to the log-likelihood, in all the parameters at once, and moves toward its top.")
    if case.others:
        board.say("A parameter whose range has ends is moved on a scale that has none, such as its logarithm.")
    board.say("A step is shortened where the quadratic is a poor fit.")
    if not from_start:
        board.say("The usual start leads elsewhere, so these begin nearer the highest point that the search found.")
    reporting = case.fit.parameters.reporting
    path = [(reporting.reported(values) if reporting else values, value) for values, value in path]
    if case.estimated and not reporting:  # what rests on an edge is held there
        held = case.fit.solution.active
        path = [(np.where(held, case.fit.estimates, values), value) for values, value in path]
    return path


def _table(board: Board, case: RegressionCase, path: Path) -> None:
    symbols, with_loss = case.symbols[:WRITTEN_OUT], case.has_log_loss and not case.fit.penalized
    more = ["..."] * (len(case.symbols) > WRITTEN_OUT)
    basis = case.fit.parameters.basis  # a penalty depends on the coordinates by a constant
    excess = np.linalg.slogdet(basis)[1] if case.fit.penalized and basis is not None else 0.0
    rows: list[list[object]] = []
    for i, (values, value) in enumerate(path):
        loss = [number(-value / float(case.sample.nobs))] * with_loss
        rows.append(
            [i, *map(case.shown, symbols, _without_noise(values, path)), *more, number(value - excess, 10), *loss]
        )
    if len(rows) > _MOST_STEPS:
        rows[6:-6] = [["...", *[""] * (len(rows[0]) - 1)]]
    title = "penalized " * case.fit.penalized + "log-likelihood"
    board.table(["step", *symbols, *more, title, *["log loss"] * with_loss], rows)


def _without_noise(values: np.ndarray, path: Path) -> np.ndarray:
    """A start at 0 comes back from the coordinates with their rounding error."""
    return np.where(abs(values) < 1e-10 * abs(path[-1][0]), 0.0, values)
