"""A regression's standard errors, its answer, and what that was checked against."""

import numpy as np

from thetahat.derivation.board import Board, math_of, number
from thetahat.derivation.notation import Word
from thetahat.derivation.regression.case import LISTED, WRITTEN_OUT, RegressionCase
from thetahat.estimation.solution import STATUS


def errors(board: Board, case: RegressionCase) -> None:
    if not (case.estimated and case.symbols):
        return
    fit = case.fit
    board.begin("The information and the standard errors")
    board.say(
        "The observed information is minus the Hessian{} at the estimates.", ", without the penalty," * fit.penalized
    )
    if case.interior and len(case.symbols) <= WRITTEN_OUT and not (fit.penalized or fit.parameters.reporting):
        information = -fit.derivatives()[1]
        sizes = np.sqrt(abs(np.diagonal(information)))
        information[abs(information) < 1e-7 * np.outer(sizes, sizes)] = 0.0
        board.table(["", *case.symbols], [[symbol, *row] for symbol, row in zip(case.symbols, information.tolist())])
    if fit.sandwich:
        board.say(
            "Its inverse is the covariance only if the model's variance is right. The sandwich does not assume that: it"
            " puts the sum of the outer products of each {}'s score between two such inverses.",
            "row" if fit.sandwich.clusters is None else "cluster",
        )
    else:
        board.say("In large samples the estimates are close to normal, and its inverse is their covariance matrix.")
    board.say("The standard errors are the square roots of that matrix's diagonal.")
    if not case.interior:
        board.say("On an edge they are only a guide, and the intervals do not use them.")


def result(board: Board, case: RegressionCase) -> None:
    fit = case.fit
    board.begin("The result")
    status = STATUS[fit.solution.termination].value
    if not case.estimated:
        board.say("There is no estimate; the verdict is {}. {}", status, case.reason)
        return
    if fit.barrier:
        board.say(
            "This link could take a row's parameter out of its range, so the maximum is sought numerically among the"
            " coefficients that do not.{}",
            "" if case.interior else " It rests on that limit, where the score need not be 0.",
        )
    rows = [
        [case.hat(symbol), name, case.shown(symbol, case.best[symbol]), "-" if np.isnan(error) else error]
        for name, (symbol, error) in zip(fit.names, case.errors.items())
    ]
    board.table(["", "name", "estimate", "std. error"], rows[:LISTED] + [["...", "", "", ""]] * (len(rows) > LISTED))
    loglik = float(fit.unpenalized.value(fit.solution.u) if fit.penalized else fit.solution.value)
    board.say("The log-likelihood there, with any constant, is {}.", number(loglik, 8))
    if case.has_log_loss:
        board.say("So {}.", math_of(Word("loss"), "=", -loglik / float(case.sample.nobs)))
    if case.formulas:
        board.say("The formulas were checked against the fit's own arithmetic, row by row.")
    board.say("The verdict is {}. {}", status, case.reason)
