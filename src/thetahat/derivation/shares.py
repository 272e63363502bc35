"""The derivation for labels whose probabilities are free but for their sum, by a Lagrange multiplier."""

import math
from collections.abc import Mapping

import numpy as np
import sympy as sp
from sympy import Expr

from thetahat.derivation.board import Board, Step, figure, math_of, number, prose
from thetahat.derivation.evaluate import Data, RowValues
from thetahat.derivation.notation import Call, Factors, Hat, Kept, Mean, Partial, Root, Row, RowSet, Total, Word
from thetahat.derivation.sums import total
from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import STATUS

_COUNT, _CHANCE, _LABELS = Row("n", positive=True), Row("p", positive=True), RowSet("k")
_MULTIPLIER, _HAT = sp.Symbol("lambda", positive=True), Hat("p_i")
_MOST_FACTORS = 12


class _Shares:
    """With some probabilities fixed, the sums go over the other labels, which share what is `left`."""

    def __init__(self, estimation: Estimation | None, fixed: Mapping[str, float]) -> None:
        self.fit, self.fixed = estimation, fixed
        self.size = Word("m" if fixed else "n")
        self.left: Expr = Word("q") if fixed else sp.S.One
        self.term = _COUNT * sp.log(_CHANCE)
        self.slope = (self.term - _MULTIPLIER * _CHANCE).diff(_CHANCE)
        (self.root,) = sp.solve(self.slope, _CHANCE)
        self.constraint = total(self.root, _LABELS).xreplace({Total(_COUNT, _LABELS): self.size})
        (self.multiplier,) = sp.solve(self.constraint - self.left, _MULTIPLIER, check=False)
        self.formula = self.root.xreplace({_MULTIPLIER: self.multiplier})
        # Given their sum, each count is binomial, and the estimate is a multiple of it.
        share = _CHANCE / self.left
        self.variance = self.formula.diff(_COUNT) ** 2 * self.size * share * Kept(1 - share)

    @property
    def counts(self) -> dict[str, float]:
        assert self.fit is not None
        return {
            name: float(self.fit.sample.count(self.fit.sample.x == j)) for j, name in enumerate(self.fit.family.chances)
        }

    def values(self, expression: Expr) -> np.ndarray:
        """For each label that is estimated."""
        assert self.fit is not None
        counts = np.array([self.counts[name] for name in self.fit.names])
        rows = RowValues(len(counts), {_COUNT: counts, _CHANCE: self.fit.estimates}, None)
        known = {self.size: counts.sum(), self.left: 1 - sum(self.fixed.values())}
        return Data({_LABELS: rows}, known).each(expression, _LABELS, {})


def tell(estimation: Estimation | None, fixed: Mapping[str, float], reason: str = "") -> tuple[Step, ...]:
    """Of a fit's exact rows, or in general. The caller silences NumPy's warnings."""
    board, shares = Board(), _Shares(estimation, fixed)
    _model(board, shares)
    if estimation is None or (estimation.names and estimation.solution.has_estimate):
        _likelihood(board, shares)
        _solving(board, shares)
        _precision(board, shares)
    board.begin("The result")
    if estimation is None:
        board.show(_HAT, "=", shares.formula)
    else:
        if estimation.names and estimation.solution.has_estimate:
            _result(board, shares, estimation)
        board.say("The verdict is {}. {}", STATUS[estimation.solution.termination].value, reason)
    return tuple(board.steps)


def _model(board: Board, shares: _Shares) -> None:
    board.begin("The model")
    board.say(
        "The {} rows are taken to be independent. Each has the label {} with the probability {}, and these are free but"
        " that they sum to 1. {} rows have that label.",
        Word("n"),
        Word("i"),
        _CHANCE,
        _COUNT,
    )
    if shares.fit is not None:
        rows = enumerate(zip(shares.fit.family.levels or (), shares.counts.values()), 1)
        board.table(
            ["label", "probability", "count"],
            [[str(label), Word(f"p_{j}"), math_of(Word(f"n_{j}"), "=", count)] for j, (label, count) in rows],
        )
    if shares.fixed:
        board.say(
            "The known probabilities, {}, bring only a constant factor. So the sums below go over the other labels,"
            " whose counts sum to {} and whose probabilities sum to {}.",
            [prose("{} = {}", name, value) for name, value in shares.fixed.items()],
            shares.size,
            math_of(shares.left, "=", 1 - sum(shares.fixed.values())),
        )


def _likelihood(board: Board, shares: _Shares) -> None:
    board.begin("The likelihood")
    board.say("Each label's probability comes into the product as often as the label was seen:")
    numerical: tuple[object, ...] = ()
    if shares.fit is not None and len(shares.counts) <= _MOST_FACTORS:
        counts = enumerate(shares.counts.items(), 1)
        numerical = (
            "=",
            sp.Mul(*(Word(f"p_{j}") ** number(count) for j, (name, count) in counts if name not in shares.fixed)),
        )
    board.show(Word("L"), "=", Factors(sp.exp(shares.term).rewrite(sp.Pow), _LABELS), *numerical)
    board.say("The logarithm turns the product into a sum, and has its maximum at the same place:")
    board.show(Word("l"), "=", Total(shares.term, _LABELS))


def _solving(board: Board, shares: _Shares) -> None:
    lagrangian = Word("F")
    board.begin("Solving")
    board.say(
        "Alone, each term would rise without end, so the constraint must come in. With a Lagrange multiplier {}, the"
        " maximum is where each slope of this is 0:",
        _MULTIPLIER,
    )
    board.show(lagrangian, "=", Total(shares.term, _LABELS) - _MULTIPLIER * Kept(Total(_CHANCE, _LABELS) - shares.left))
    board.show(Partial(lagrangian, _CHANCE), "=", shares.slope, "=", 0)
    board.say("Multiply by {}, and divide by {}:", _CHANCE, _MULTIPLIER)
    board.show(_CHANCE, "=", shares.root)
    board.say("Add these up over the labels, and use the constraint:")
    board.show(Total(_CHANCE, _LABELS), "=", shares.constraint, "=", shares.left)
    board.say("So {}, and", math_of(_MULTIPLIER, "=", shares.multiplier))
    board.show(_HAT, "=", shares.formula)
    board.say(
        "Each term has the second derivative {}, which is not positive. So the log-likelihood is concave, and this is"
        " its highest point. A label that was never seen gets the probability 0, on an edge of the space.",
        shares.term.diff(_CHANCE, 2),
    )


def _precision(board: Board, shares: _Shares) -> None:
    board.begin("The bias and the standard error")
    mean = shares.formula.xreplace({_COUNT: shares.size * _CHANCE / shares.left})
    board.say("Each count is binomial, out of {}. So", shares.size)
    board.show(Mean(_HAT), "=", mean)
    board.say("and the estimate is unbiased. Its variance, with the estimate put in, gives the standard error:")
    board.show(Call(Word("se"), _HAT), "=", Root(shares.variance.xreplace({_CHANCE: _HAT}), 2))


def _result(board: Board, shares: _Shares, fit: Estimation) -> None:
    values, errors = shares.values(shares.formula), shares.values(Root(shares.variance, 2))
    size, rows = sum(shares.counts[name] for name in fit.names), []
    for name, value, error in zip(fit.names, fit.estimates.tolist(), fit.errors.tolist()):
        fraction = () if shares.fixed else (figure(number(shares.counts[name])) / figure(number(size), 1), "=")
        rows.append([name, math_of(*fraction, value), "none" if math.isnan(error) else error])
    board.table(["", "estimate", "standard error"], rows)
    if not (np.allclose(values, fit.estimates, atol=1e-7) and not (abs(errors - fit.errors) > 1e-3 * errors).any()):
        board.admit("These are the search's numbers. The formulas above are not proved to hold for these rows.")
