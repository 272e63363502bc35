"""The derivation of a regression with linear predictors, in the order of a lecture."""

from thetahat.derivation.board import Board, Step
from thetahat.derivation.regression import iterating, least_squares, likelihood, result
from thetahat.derivation.regression.case import RegressionCase


def tell(case: RegressionCase) -> tuple[tuple[Step, ...], bool]:
    """The steps, and whether every estimate has a formula. The caller silences NumPy's warnings."""
    board, squares = Board(), least_squares.LeastSquares.of(case)
    likelihood.model(board, case)
    likelihood.logarithm(board, case)
    likelihood.score(board, case)
    if squares:
        least_squares.normal_equations(board, case, squares)
        least_squares.spread(board, case, squares)
        least_squares.errors(board, case, squares)
    else:
        iterating.curvature(board, case)
        iterating.newton(board, case)
        result.errors(board, case)
    result.result(board, case)
    return tuple(board.steps), squares is not None
