"""The model: its density or table, its parameters, and what is known."""

import sympy as sp
from sympy import Expr

from thetahat.data.sample import BLANK
from thetahat.derivation.board import Board, math_of, number, prose
from thetahat.derivation.notation import (
    Call,
    Row,
    Where,
    Word,
    put,
)
from thetahat.derivation.steps.case import DerivationCase
from thetahat.derivation.translate import exact

_KNOWN = {
    "trials": "number of trials",
    "exposure": "exposure",
    "variance_weights": "number of values averaged",
    "cause": "cause",
}


def model(board: Board, case: DerivationCase) -> None:
    setting, family = case.setting, case.setting.family
    board.begin("The model")
    board.say("The {} values {} are taken to be independent, each with the", setting.n, setting.x)
    if setting.tabulated:
        _table(board, case)
    else:
        _formula(board, case)
    if family.normalize and setting.kernel is not None:
        _factor(board, case)
    if family.atom:
        board.say("At {} it is a probability, and not a density.", f"{family.values.low:.15g}")
    if setting.formula == "pdf" and not setting.moving and (bases := _must_be_positive(case)):
        board.say("It is 0 unless {}.", [math_of(base, ">", 0) for base in bases])
    if setting.params:
        ranges = [prose("{} in {}", param, range_text(case, param)) for param in setting.params]
        board.say("The parameter space is {}.", ranges)
    if weights := [name for group in family.groups for name in group.weights if name not in family.params]:
        board.say("The weights sum to 1, so {}.", [f"{name} = {family.where[name]}" for name in weights])
    for name, symbol in setting.known.items():
        what: object = f"The {_KNOWN[name]}" if name in _KNOWN and name not in family.params else None
        what, own = what or prose("The parameter {}", sp.Symbol(name)), what is None
        if isinstance(symbol, Row):
            board.say("{} is known for each row, as {}.", what, symbol)
        elif name not in setting.scalars:
            board.say("{} is known{}.", what, "" if own else prose(", as {}", symbol))
        else:
            board.say("{} is known to be {}.", what, number(setting.scalars[name], 12))
    if setting.source is not family:
        board.say("That makes it the {}.", setting.source.name)
    if case.estimation is None:
        return
    sample = case.fit.sample
    if case.restated is not None and not family.parts:
        places = [f"{name} = {formula}" for name, formula in family.relations.cases[0].at.items() if name != formula]
        if places:
            board.say("Ends of the support and corners stand in for the parameters that set them: {}.", places)
    if sample.weights is not None:
        board.say("Every sum and product below counts a row as often as its weight.")
    if blank := sample.count_of(BLANK):
        board.say("Rows that say only what was certain anyway are left out: {} of them.", blank)
    board.say("Here {}.", math_of(setting.n, "=", case.data.value(setting.n)))


def _formula(board: Board, case: DerivationCase) -> None:
    setting, family = case.setting, case.setting.family
    board.say("log-" * (setting.formula == "logpdf") + ("probability" if family.discrete else "density"))
    density, support = density_of(case), family.values.text
    if setting.density is None:
        board.say("{}, which has no formula that the algebra here can use,", density)
    else:
        written = setting.normalized(setting.typed, named=True) if family.normalize else setting.typed
        board.show(density if setting.formula == "pdf" else sp.log(density), "=", written)
    board.say(
        "for x {} {}", "=" if family.discrete and support[0] != "{" else "in", support + "." * (support[-1] != ".")
    )


def _table(board: Board, case: DerivationCase) -> None:
    setting, rows = case.setting, []
    board.say("probabilities in this table.")
    # An entry that goes by cases of the parameter gets a column for each.
    param = next(
        (each for each in setting.discrete if setting.log_density.has(Where) and setting.few_values(each)), None
    )
    columns = [{}] if param is None else [{param: exact(value)} for value in setting.few_values(param)]
    for outcome, count in zip(setting.outcomes, setting.counts):
        seen = math_of(count) if case.estimation is None else math_of(count, "=", case.data.value(count))
        rows.append(
            [
                setting.label(outcome),
                *(put(setting.chance_of(outcome), at) for at in columns),
                *[seen] * setting.complete,
            ]
        )
    chances = ["probability" if param is None else math_of(param, "=", at[param]) for at in columns]
    board.table(["value", *chances, *["count"] * setting.complete], rows)


def _factor(board: Board, case: DerivationCase) -> None:
    setting, whole = case.setting, "sum" if case.setting.family.discrete else "integral"
    name = case.function("Z")
    board.say(
        "The factor {} is the {} of the formula over the support, so that the total probability is 1.", name, whole
    )
    if setting.mass is None:
        board.say("No closed form was found for it, so it is worked out numerically.")
    else:
        board.show(name, "=", setting.mass)


def range_text(case: DerivationCase, param: sp.Symbol) -> str:
    text = case.setting.family.domains[param.name].text
    return text if text[0] in "([{" else f"{{{text}}}"


def _must_be_positive(case: DerivationCase) -> list[Expr]:
    """The bases of powers that some values would make negative, as in the GEV."""
    setting = case.setting
    powers = () if setting.density is None else setting.density.atoms(sp.Pow)
    bases = {each.base for each in powers if not each.exp.is_Integer and each.base.has(setting.x)}
    moving = (base for base in bases if base.is_polynomial(setting.x) and base.has(*setting.params))
    return sorted((base for base in moving if setting.signs(base) is None), key=sp.default_sort_key)


def density_of(case: DerivationCase) -> Expr:
    return Call(Word("P" if case.setting.family.discrete else "f"), case.setting.x)
