"""A regression's distribution at some rows, in the form that `answers` works on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from thetahat.data.design.covariates import Covariates
from thetahat.estimation.outcome import Outcome
from thetahat.estimation.regression.outcome import RegressionOutcome
from thetahat.estimation.verdict import Finding
from thetahat.inference.answers import Answer, Fitted
from thetahat.inference.intervals import Bounds, Confidence
from thetahat.inference.quantity import Quantity, expressed
from thetahat.inference.regression.coefficients import CELLS
from thetahat.progress import track
from thetahat.symbolic.algebra import Expr, symbol


@dataclass
class _ByRow(Outcome):
    """A lane for each row, whose coordinates are just its own predictors and the other parameters. That is all that
    Wald's method needs, however many coefficients there are."""

    by_lane: np.ndarray
    wald_on_scale: ClassVar[bool] = True

    @property
    def names(self) -> list[str]:
        return [""] * len(self.by_lane)

    @property
    def coordinate_cov(self) -> np.ndarray:
        return self.by_lane


def answer_rows(
    outcome: RegressionOutcome,
    covariates: Covariates,
    known: Mapping[str, Any],
    rows: np.ndarray,
    arguments: np.ndarray,
    confidence: Confidence,
    ask: Callable[[Fitted, np.ndarray, Confidence], Answer],
) -> Answer:
    """Ask something of the distribution at each of these rows, a batch of them at a time."""
    k, wald = len(outcome.names), confidence.method == "wald" and outcome.solution.finding <= Finding.EDGE
    step = max(1, CELLS // (k * len(outcome.model.spans) * 4 if wald else 2 * k * k))
    answers = []
    for start in track(range(0, len(rows), step), "Predicting"):
        lanes = slice(start, start + step)
        own = {name: values[rows[lanes]] if np.ndim(values) else values for name, values in known.items()}
        at = _fitted(outcome, covariates.rows(rows[lanes]), own, len(rows[lanes]), wald)
        answers.append(ask(at, arguments[lanes], confidence))
    value, error, bounds = zip(*answers)
    return Answer(np.concatenate(value), np.concatenate(error), Bounds(*map(np.concatenate, zip(*bounds))))


def _fitted(
    outcome: RegressionOutcome, covariates: Covariates, known: dict[str, Any], count: int, wald: bool
) -> Fitted:
    model, row, u = outcome.model, outcome.model.row, outcome.solution.u
    directions = np.zeros((len(model.spans), len(u), count))
    given = dict(zip(row.constants, model.row_constants)) | known
    for i, coordinate in model.scalars.items():
        directions[i, coordinate] = 1.0
    variables = {}
    for each in model.predictors:
        columns = each.frame.pull(each.frame.matrix(covariates, slice(0, count)).written_out())
        directions[each.position, each.span] = each.width * columns
        given[f"{each.name}.offset"] = each.anchor * (each.frame.constant @ columns)
        variables[each.name] = symbol(row.variables[each.position]) + symbol(f"{each.name}.offset")
    names = row.parameters(variables, exposed="exposure" in known)

    owner, source = np.zeros(count, int), outcome
    if wald:
        source, owner = _by_row(outcome, directions), np.arange(count)
        directions, u = np.eye(len(directions))[..., None], source.solution.u

    def quantity(expression: Expr, more: dict[str, Any], scale: str | None) -> Quantity:
        used = [i for i, variable in enumerate(row.variables) if variable in expression.symbols]
        inputs = {name: values for name, values in (given | more).items() if name in expression.symbols}
        return expressed(expression, [row.variables[i] for i in used], directions[used], inputs, owner, u, scale)

    return Fitted(source, model.family, names, quantity)


def _by_row(outcome: RegressionOutcome, directions: np.ndarray) -> Any:
    solution, count = outcome.solution, directions.shape[-1]
    u = np.einsum("ial,a->il", directions, solution.u)
    cov = np.einsum("ial,jal->ijl", directions, outcome.coordinate_cov @ directions)
    lanes = solution._replace(u=u, finding=np.full(count, solution.finding), value=np.full(count, solution.value))
    return _ByRow(outcome.objective, outcome.chart, lanes, cov)
