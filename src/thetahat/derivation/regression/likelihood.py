"""A regression's model, its log-likelihood and its score."""

import sympy as sp
from sympy import Expr

from thetahat.data.sample import EXACT, INTERVAL, LEFT, RIGHT
from thetahat.derivation.board import Board, math_of, number, prose
from thetahat.derivation.budget import attempt
from thetahat.derivation.notation import Call, Factors, Partial, Row, Total, Word, length
from thetahat.derivation.regression.case import LISTED, WRITTEN_OUT, RegressionCase
from thetahat.derivation.regression.formulas import ByPart
from thetahat.derivation.regression.letters import Predictor
from thetahat.derivation.setting import Part
from thetahat.derivation.sums import terms, total

_KNOWN = {"trials": "number of trials", "exposure": "exposure", "variance_weights": "number of values averaged"}
_ROWS = {
    EXACT: "an exact row",
    RIGHT: "a right-censored row",
    LEFT: "a left-censored row",
    INTERVAL: "an interval-censored row",
}
_BRINGS = {
    RIGHT: "A right-censored row brings the chance of a value above {}.",
    LEFT: "A left-censored row brings the chance of a value at or below {}.",
    INTERVAL: "An interval-censored row brings the chance of a value between {} and its upper end.",
}
_WINDOWS = {RIGHT: "below", LEFT: "above", INTERVAL: "on both sides"}
_ROW_LOG = Row("l")
_BRIEF = 24  # as `length` counts: a formula that is worth repeating, or keeping in one sum


def model(board: Board, case: RegressionCase) -> None:
    board.begin("The model")
    _distribution(board, case)
    for each in case.predictors[:WRITTEN_OUT]:
        _predictor(board, case, each)
    if len(case.predictors) > WRITTEN_OUT:
        board.say("The other {} predictors are made likewise.", len(case.predictors) - WRITTEN_OUT)
    rows = [
        [b, name, x]
        for each in case.predictors
        for b, name, x in zip(each.coefficients, each.engine.names, each.columns)
    ]
    board.say("The letters stand for these:")
    board.table(["coefficient", "name", "multiplies"], rows[:LISTED] + [["...", "", ""]] * (len(rows) > LISTED))
    if case.others:
        board.say("All the rows have the same {}, which {} estimated too.", case.others[:LISTED], _verb(case.others))
    for name, value in case.sample.known.items():
        if name in _KNOWN or name in case.family.params:
            what = sp.Symbol(name) if name in case.family.params else f"The {_KNOWN[name]}"
            known = (
                prose("for each row, as {}", Row(name)) if value.ndim else prose("to be {}", number(float(value), 12))
            )
            board.say("{} is known {}.", what, known)
    if case.sample.weights is not None:
        board.say("Every sum and product below counts a row as often as its weight.")
    board.say("Here {}.", math_of(case.n, "=", float(case.sample.nobs)))


def _verb(symbols: list[sp.Symbol]) -> str:
    return "is" if len(symbols) == 1 else "are"


def _distribution(board: Board, case: RegressionCase) -> None:
    family, formulas, density = case.family, case.formulas, _density(case)
    board.say("Each row has a response {}{}.", case.y, _response(case))
    board.say("Given their covariates the rows are taken to be independent, each with the")
    kind = "probability" if family.discrete else "density"
    if formulas and formulas.setting.density is not None:
        logged = formulas.setting.formula == "logpdf"
        board.say("log-" * logged + kind)
        board.show(sp.log(density) if logged else density, "=", case.by_row(formulas.setting.density))
    elif family.levels:
        board.say("{} {} of its level, which for the level x is {}.", kind, density, family.pdf)
    else:
        board.say("{} {} of the family {}.", kind, density, family.name)


def _response(case: RegressionCase) -> str:
    name, success = case.source.name_or(""), case.source.success
    if success not in (None, "1"):
        return f", which is 1 where {name} is {success}, and else 0"
    return "" if name in ("", case.y.name) else f", which stands for {name}"


def _predictor(board: Board, case: RegressionCase, each: Predictor) -> None:
    link, value = each.engine.link.name, case.value(each)
    few = len(each.coefficients) <= WRITTEN_OUT
    board.say(
        "Each row has its own {}, which {} a linear predictor{}",
        sp.Symbol(each.engine.name),
        "is" if link == "identity" else f"the {link} link ties to",
        ":" if few else prose(", the sum of {} coefficients times their columns:", len(each.coefficients)),
    )
    if few:
        board.show(each.eta, "=", each.formula)
    board.show(value if value.name.isidentifier() else sp.Symbol(value.name), "=", each.inverse_link)
    if each.offset != 0:
        board.say("The predictor has a part that is known, {}.", each.offset)


def _density(case: RegressionCase) -> Expr:
    return Call(Word("P" if case.family.discrete else "f"), case.y)


def logarithm(board: Board, case: RegressionCase) -> None:
    board.begin("The log-likelihood")
    board.say("By independence the likelihood is a product over the rows.")
    if case.sample.complete:
        board.show(Word("L"), "=", Factors(_density(case), case.all))
    for kind, sentence in _BRINGS.items():
        if case.sample.count_of(kind):
            board.say(sentence, case.y)
    if case.sample.truncated:
        board.say("A truncated row is divided by the chance that it could be seen at all.")
    board.say("The logarithm has its maximum at the same place, and is a sum of a term {} for each row:", _ROW_LOG)
    written, constant = _summed(case) if case.formulas else (None, False)
    sides = () if written is None else ("=", written + Word("C") if constant else written)
    board.show(case.ell, "=", Total(_ROW_LOG, case.all), *sides)
    if constant:
        board.say("{} is a constant, which moves the whole surface but not its top.", Word("C"))
    if case.has_log_loss:
        board.say(
            "The log loss, or cross-entropy, is minus the mean log of the probability that was given to what happened."
            " To minimize it is to maximize the likelihood:"
        )
        board.show(Word("loss"), "=", -case.ell / case.n)
    if case.fit.penalized:
        board.say("Firth's penalty adds half the log-determinant of the information. That sum is what is maximized.")


def _summed(case: RegressionCase) -> tuple[Expr, bool]:
    """The terms that hold a parameter, and whether there are others."""
    assert case.formulas
    whole, constant = sp.S.Zero, False
    for part, log in case.formulas.logs.items():
        rest, moving = log.as_independent(*case.formulas.setting.params, as_Add=True)
        whole += _total(case, moving, part)
        constant |= rest != 0
    return whole, constant


def _total(case: RegressionCase, formula: Expr, part: Part) -> Expr:
    """What all the rows share is taken out of the sum."""
    shown = case.by_row(formula)
    opened = attempt(lambda: sp.Add(*terms(total(shown, part.rows)))) if case.others or length(shown) > _BRIEF else None
    return Total(shown, part.rows) if opened is None else opened


def score(board: Board, case: RegressionCase) -> None:
    board.begin("The score")
    scores = case.formulas.scores if case.formulas else {}
    board.say("A coefficient reaches a row's term only through the row's predictor, so start with the slope in that.")
    for each in case.predictors[:WRITTEN_OUT]:
        value, name = case.value(each), each.engine.name
        if each.engine.link.name != "identity" and name in scores:
            board.say("The chain rule needs the slope of {}:", value)
            board.show(Partial(value, each.eta), "=", each.slope(value))
            board.say("With it,")
        show_by_kind(board, case, (each.score, "=", Partial(_ROW_LOG, each.eta)), scores.get(name))
    if any(each.engine.name not in scores for each in case.predictors):
        board.say("No formula for it is derived here; the fit works it out in each row.")
    board.say("A predictor's slope in a coefficient is that coefficient's column. So the score weights each column:")
    for each in case.predictors[:WRITTEN_OUT]:
        _weighted_columns(board, case, each, case.single(scores.get(each.engine.name)))
    for symbol in (each for each in case.others if each.name in scores):
        board.say("For {}, which the rows share:", symbol)
        board.show(
            Partial(case.ell, symbol), "=", sp.Add(*(_total(case, f, p) for p, f in scores[symbol.name].items()))
        )
    if case.fit.penalized:
        board.say("The slopes of the penalty are added to these.")
    board.say("At a smooth maximum inside the space, every part of the score is 0.")


def _weighted_columns(board: Board, case: RegressionCase, each: Predictor, formula: Expr | None) -> None:
    if not case.written_out:
        board.show(Partial(case.ell, Word("b")), "=", Word("X'") * Word(each.score.name))
        board.say("Here {} has the columns side by side, and {} is their coefficients.", Word("X"), Word("b"))
        return
    brief = formula is not None and length(formula) <= _BRIEF and not case.by_row(formula).has(*case.others, each.eta)
    for b, x in zip(each.coefficients, each.columns):
        written = ("=", Total(x * case.by_row(formula), case.all)) if brief else ()
        board.show(Partial(case.ell, b), "=", Total(x * each.score, case.all), *written)


def show_by_kind(board: Board, case: RegressionCase, head: tuple[Expr | str, ...], formulas: ByPart | None) -> None:
    """A row's derivative, which has a formula for each kind of row."""
    if (single := case.single(formulas)) is not None:
        board.show(*head, "=", case.by_row(single))
        return
    board.show(*head)
    for part, formula in (formulas or {}).items():
        if part.power > 0:
            board.say("For {},", _ROWS[part.kind])
            board.show(head[0], "=", case.by_row(formula))
        else:
            board.say("A row that is truncated {} adds", _WINDOWS[part.kind])
            board.show(case.by_row(formula))
