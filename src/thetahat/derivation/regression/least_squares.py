"""The normal equations, of any model whose score in its predictor is a multiple of a residual."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import sympy as sp
from sympy import Expr

from thetahat.derivation.board import Board, figure, math_of, number
from thetahat.derivation.budget import attempt
from thetahat.derivation.notation import Call, Root, Row, Total, Word, by_row
from thetahat.derivation.regression import result
from thetahat.derivation.regression.case import RegressionCase
from thetahat.derivation.regression.letters import Predictor
from thetahat.derivation.sums import total

_DIGITS = 10  # of sums that a reader goes on from, since solving cancels many
_RSS = sp.Symbol("RSS", positive=True)


@dataclass
class LeastSquares:
    """A row's score is `weight * (target - predictor)`, times a factor that all the rows share."""

    case: RegressionCase
    predictor: Predictor
    target: Expr  # in the setting's symbols, as the next two are
    weight: Expr
    factor: Expr

    @classmethod
    def of(cls, case: RegressionCase) -> "LeastSquares | None":
        """None unless the model has this form, and its formulas give the engine's estimates."""
        each, formulas = case.only, case.formulas
        if not (each and formulas and each.engine.link.name == "identity" and case.interior and len(case.others) < 2):
            return None
        setting, name = formulas.setting, each.engine.name
        score, curvature = case.single(formulas.scores.get(name)), case.single(formulas.weights.get(name))
        mean = next(param for param in setting.params if param.name == name)
        if score is None or curvature is None or curvature.has(mean, setting.x):
            return None
        weight = sp.Mul(*filter(by_row, sp.Mul.make_args(curvature)))
        found = cls(case, each, sp.expand(score / curvature + mean), weight, curvature / weight)
        if sp.Tuple(found.target, weight).has(*setting.params) or (case.others and found.spread is None):
            return None
        return found if found._reproduces() else None

    def _each(self, formula: Expr) -> np.ndarray:
        assert self.case.formulas
        return self.case.formulas.setting.data(self.case.sample).each(formula, self.case.all, {})

    @cached_property
    def weights(self) -> np.ndarray:
        return self._each(self.weight) * self.case.frequencies

    @cached_property
    def targets(self) -> np.ndarray:
        sample = self.case.sample
        return self._each(self.target) - self.predictor.engine.design.offset(sample.covariates, slice(0, sample.rows))

    @cached_property
    def residual_squares(self) -> float:
        sample = self.case.sample
        fitted = self.predictor.engine.at(self.case.fit.solution.u, sample.covariates, sample.rows)
        return float(self.weights @ (self._each(self.target) - fitted) ** 2)

    @cached_property
    def spread(self) -> tuple[Expr, Expr] | None:
        """The score of the one other parameter, in the sum of squares; and its root."""
        return attempt(self._spread, 1_000_000)

    def _spread(self) -> tuple[Expr, Expr] | None:
        case, formulas = self.case, self.case.formulas
        assert formulas
        mean, other = sorted(formulas.setting.params, key=lambda param: param.name != self.predictor.engine.name)
        if (score := case.single(formulas.scores.get(other.name))) is None:
            return None
        residual, n = Row("residual", real=True), sp.Dummy(positive=True)
        summed = total(sp.expand(score.xreplace({mean: self.target - residual})), case.all)
        summed = summed.xreplace({Total(self.weight * residual**2, case.all): _RSS, case.n: n})
        roots = [] if summed.has(Total) else sp.solve(summed, other)
        if len(roots) != 1:
            return None
        root = (
            Root(roots[0] ** 2, 2) if (roots[0] ** 2).is_rational_function() and roots[0].has(sp.S.Half) else roots[0]
        )
        return summed.xreplace({n: case.n}), root.xreplace({n: case.n})

    def _reproduces(self) -> bool:
        case, sample = self.case, self.case.sample
        assert case.formulas
        found = {}
        if case.written_out:  # with more columns, the check of each row's score has to do
            roots = np.sqrt(self.weights)
            matrix = self.predictor.matrix(sample) * roots[:, None]
            sizes = np.linalg.norm(matrix, axis=0)
            found = dict(zip(case.coefficients, np.linalg.lstsq(matrix / sizes, self.targets * roots)[0] / sizes))
        if case.others and self.spread:
            data = case.formulas.setting.data(sample)
            found[case.others[0]] = data.value(self.spread[1], {_RSS: self.residual_squares})
        errors = replace(case.fit, sandwich=None).errors
        allowed = dict(zip(case.symbols, 1e-4 * errors))
        return all(abs(value - case.best[each]) <= allowed[each] + 1e-9 * abs(value) for each, value in found.items())

    @property
    def is_line(self) -> bool:
        return len(self.predictor.columns) == 2 and self.predictor.engine.design.has_intercept

    @property
    def shown_target(self) -> Expr:
        return self.case.by_row(self.target) - self.predictor.offset

    def total(self, body: Expr) -> Total:
        return Total(self.weight * body, self.case.all)


def normal_equations(board: Board, case: RegressionCase, squares: LeastSquares) -> None:
    each, weighted = squares.predictor, squares.weight != 1
    board.begin("The normal equations")
    board.say(
        "Each row's score is its residual{}, times a factor that cannot be 0. So the equations say that the residuals"
        " are at right angles to every column. They are also those that make the sum of squares least, so here maximum"
        " likelihood is {}least squares:",
        " with a known weight" * weighted,
        "weighted " * weighted,
    )
    board.show(_RSS, "=", squares.total((case.by_row(squares.target) - case.value(each)) ** 2))
    if case.written_out:
        _written_out(board, case, squares)
    w = "W" * (weighted or case.sample.weighted)
    if not squares.is_line:
        board.say("With the columns side by side in {}, and the {} in {},", Word("X"), squares.shown_target, Word("y"))
        if w:
            board.say("and each row's weight on the diagonal of {},", Word("W"))
        board.say("the equations are")
        board.show(Word(f"X'{w}X") * Word("b"), "=", Word(f"X'{w}") * Word("y"))
        board.say("No column is a combination of the others, so they have one solution.")
        for b in case.coefficients if case.written_out else ():
            board.show(case.hat(b), "=", case.shown(b, case.best[b]))
    board.say("A sum of squares is convex, so this is the maximum, and no other point is as high.")


def _written_out(board: Board, case: RegressionCase, squares: LeastSquares) -> None:
    each, y = squares.predictor, squares.shown_target
    board.say("Put the predictor in, and take the coefficients out of the sums. There is an equation for each column:")
    for x in each.columns:
        left = sp.Add(*(b * squares.total(x * other) for b, other in zip(each.coefficients, each.columns)))
        board.show(left, "=", squares.total(x * y))
    board.say("With this sample's sums:")
    matrix = each.matrix(case.sample)
    weighted = matrix.T * squares.weights
    for products, right in zip(weighted @ matrix, weighted @ squares.targets):
        left = sp.Add(*(number(value, _DIGITS) * b for b, value in zip(each.coefficients, products)))
        board.show(left, "=", number(right, _DIGITS))
    if squares.is_line:
        _straight_line(board, case, squares)


def _line_sums(squares: LeastSquares) -> tuple[float, float, float, float]:
    """The means of the column and of the target, and the sums of squares and of products about them."""
    x, y, weights = squares.predictor.matrix(squares.case.sample)[:, 1], squares.targets, squares.weights
    x_bar, y_bar = np.average(x, weights=weights), np.average(y, weights=weights)
    return x_bar, y_bar, weights @ (x - x_bar) ** 2, weights @ ((x - x_bar) * (y - y_bar))


def _line_symbols(squares: LeastSquares) -> tuple[Expr, Expr, Expr, Expr]:
    x_bar, y_bar = (Call(Word("mean"), each) for each in (sp.Symbol(squares.predictor.columns[1].name), Word("y")))
    return x_bar, y_bar, sp.Symbol("Sxx"), sp.Symbol("Sxy")


def _straight_line(board: Board, case: RegressionCase, squares: LeastSquares) -> None:
    (b0, b1), x, y = squares.predictor.coefficients, squares.predictor.columns[1], squares.shown_target
    x_bar, y_bar, s_xx, s_xy = symbols = _line_symbols(squares)
    values = {symbol: number(value, 8) for symbol, value in zip(symbols, _line_sums(squares))}
    figures, count = {symbol: figure(value) for symbol, value in values.items()}, squares.total(sp.S.One)
    board.say("Divided by {}, the first says that the line passes through the means:", count)
    board.show(x_bar, "=", squares.total(x) / count, "=", values[x_bar])
    board.show(y_bar, "=", squares.total(y) / count, "=", values[y_bar])
    board.show(b0, "=", y_bar - b1 * x_bar)
    board.say("Put that into the second, and collect. What is left is {}, with", math_of(b1 * s_xx, "=", s_xy))
    board.show(s_xx, "=", squares.total((x - x_bar) ** 2), "=", values[s_xx])
    board.show(s_xy, "=", squares.total((x - x_bar) * (y - y_bar)), "=", values[s_xy])
    board.say("So")
    slope, intercept = (case.shown(b, case.best[b]) for b in (b1, b0))
    board.show(case.hat(b1), "=", s_xy / s_xx, "=", *_worked(s_xy / s_xx, figures), slope)
    formula = y_bar - case.hat(b1) * x_bar
    board.show(case.hat(b0), "=", formula, "=", *_worked(formula, figures | {case.hat(b1): figure(slope)}), intercept)


def _worked(formula: Expr, figures: dict[Expr, Expr]) -> tuple[Expr | str, ...]:
    """With the figures in place of the symbols, unless like figures would cancel."""
    used = [value for symbol, value in figures.items() if formula.has(symbol)]
    return (formula.xreplace(figures), "=") if len(set(used)) == len(used) else ()


def spread(board: Board, case: RegressionCase, squares: LeastSquares) -> None:
    if not (case.others and squares.spread):
        return
    (other,), (score, root) = case.others, map(case.by_row, squares.spread)
    rss = number(squares.residual_squares, 8)
    board.begin("The spread")
    board.say("The coefficients did not depend on {}. With them in place {}, and", other, math_of(_RSS, "=", rss))
    board.say("the last part of the score gives")
    board.show(score, "=", 0)
    figures = {_RSS: figure(rss), case.n: figure(number(float(case.sample.nobs)))}
    board.show(case.hat(other), "=", root, "=", *_worked(root, figures), case.shown(other, case.best[other]))
    board.say(
        "The fitted values follow the rows a little, so the residuals are too small on average. Books on least squares"
        " therefore divide by {}, and not by {}, which makes the estimate of the variance unbiased.",
        case.n - len(case.coefficients),
        case.n,
    )


def errors(board: Board, case: RegressionCase, squares: LeastSquares) -> None:
    result.errors(board, case)
    if case.fit.sandwich:
        return
    variance = case.by_row(1 / squares.factor).xreplace({each: case.hat(each) for each in case.others})
    w = "W" * (squares.weight != 1 or case.sample.weighted)
    board.say("For the coefficients, the covariance is {} times the inverse of {}.", variance, Word(f"X'{w}X"))
    if squares.is_line:
        (b0, b1), (x_bar, _, s_xx, _) = case.coefficients, _line_symbols(squares)
        board.say("For a straight line that comes to")
        for b, share in ((b0, 1 / squares.total(sp.S.One) + x_bar**2 / s_xx), (b1, 1 / s_xx)):
            board.show(Call(Word("se"), case.hat(b)), "=", Root(variance * share, 2), "=", case.errors[b])
    if case.others:
        board.say(
            "With the unbiased variance they are larger by the factor {}. The fit's intervals and p-values allow for"
            " that.",
            Root(case.n / (case.n - len(case.coefficients)), 2),
        )
