"""The telling of a derivation, in the order of a lecture."""

from thetahat.derivation.board import Board, Step
from thetahat.derivation.steps import (
    discrete,
    edges,
    efficiency,
    invariance,
    iterating,
    likelihood,
    model,
    precision,
    result,
    solving,
)
from thetahat.derivation.steps.case import DerivationCase

_ORDER = (
    model.model,
    likelihood.product,
    likelihood.logarithm,
    solving.score,
    solving.solution,
    iterating.newton,
    precision.second_derivative,
    edges.ends,
    precision.information,
    invariance.invariance,
    efficiency.cramer_rao,
    efficiency.bias,
    result.result,
)
_WITH_DISCRETE = (
    model.model,
    likelihood.product,
    likelihood.logarithm,
    solving.score,
    solving.solution,
    discrete.ratios,
    discrete.table,
    discrete.errors,
    invariance.invariance,
    result.result,
)


def tell(case: DerivationCase) -> tuple[Step, ...]:
    """The caller silences NumPy's warnings."""
    board = Board()
    order = _WITH_DISCRETE if case.setting.discrete else _ORDER
    for step in order if case.setting.params and case.setting.parts else (model.model, result.result):
        step(board, case)
    return tuple(board.steps)
