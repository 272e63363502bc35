"""The model, the likelihood and its logarithm."""

import sympy as sp
from sympy import Expr

from thetahat.data.sample import BLANK, EXACT, INTERVAL, LEFT, RIGHT
from thetahat.derivation.board import Board, Math, figure, math_of, number, prose, rounded
from thetahat.derivation.budget import attempt
from thetahat.derivation.notation import (
    Call,
    Factors,
    Greatest,
    InTurn,
    Kept,
    Least,
    Row,
    Total,
    Unknown,
    Where,
    Word,
    length,
    put,
)
from thetahat.derivation.products import powers_in, product_of, with_numbers
from thetahat.derivation.setting import Part
from thetahat.derivation.solve import limits_from_support
from thetahat.derivation.steps.case import DerivationCase
from thetahat.derivation.sums import spread, statistics
from thetahat.derivation.translate import exact

_READABLE, _LARGEST, _FEW_ROWS = 70, 1e12, 5
_KNOWN = {
    "trials": "number of trials",
    "exposure": "exposure",
    "variance_weights": "number of values averaged",
    "cause": "cause",
}
_KINDS = {
    RIGHT: "A right-censored row is only known to lie above {}",
    LEFT: "A left-censored row is only known to lie at or below {}",
    INTERVAL: "An interval-censored row is only known to lie between {}",
}
_WINDOWS = {RIGHT: "above {}", LEFT: "at or below {}", INTERVAL: "between {}"}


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
    density, support = _density(case), family.values.text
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


def product(board: Board, case: DerivationCase) -> None:
    setting = case.setting
    board.begin("The likelihood")
    for part in setting.parts:
        if part.kind != EXACT:
            _describe(board, case, part)
    whole = "probability" if setting.family.discrete else "density"
    board.say(
        "By independence, the {} of the whole sample is a product. With the data held fixed and the parameter{} free,"
        " it is the likelihood:",
        "chance" if not setting.complete or setting.family.atom else whole,
        "s" * (len(setting.params) > 1),
    )
    factors = sp.Mul(*(Factors(_chance(case, part), part.rows) ** part.power for part in setting.parts))
    written = (
        Factors(setting.normalized(setting.typed), setting.all)
        if setting.complete and setting.formula == "pdf"
        else factors
    )
    if setting.complete and setting.tabulated:
        chances = zip(map(setting.chance_of, setting.outcomes), setting.counts)
        powers = [Kept(chance) ** count for chance, count in chances if chance != 0]
        written = factors if setting.log_density.has(Where) else InTurn(*powers)
    board.show(case.function("L"), "=", factors, "=", written)
    few = _written_out(case)
    _as_powers(board, case, numbers=few is None)
    if few is not None:
        board.say("With {} written out,", "each value's factor" if isinstance(few, InTurn) else "the value")
        board.show(case.function("L"), "=", few)
    if setting.moving:
        board.say("This holds while every value lies in the support, which depends on {}.", setting.moving)
        if len(setting.moving) == 1 and (limits := constraints(case, setting.moving[0])):
            board.say("That needs {}.", limits)
        board.say("Otherwise the likelihood is 0.")
        ends = ((setting.low, setting.family.values.text[0]), (setting.high, setting.family.values.text[-1]))
        if not setting.family.discrete and any(end.has(*setting.params) and bracket in "()" for end, bracket in ends):
            board.say("An end that moves is counted as inside, which changes no probability.")


def _as_powers(board: Board, case: DerivationCase, numbers: bool) -> None:
    setting = case.setting
    powers = attempt(lambda: powers_in(setting.loglik + setting.constant, setting.params)) if setting.explicit else None
    if powers is None or length(whole := setting.signs.tidy(product_of(powers))) > _READABLE or whole.has(Where):
        return
    counted = [each for each in whole.atoms(sp.gamma) if each.has(*setting.discrete)]  # which were plainer as typed
    if counted or any(abs(each) > _LARGEST for each in whole.atoms(sp.Integer)):
        return
    board.say("Gathering like factors,")
    board.show(case.function("L"), "=", whole)
    if case.estimation is None or not powers or not numbers:
        return
    held = sp.Tuple(*powers, *powers.values())
    numerical = attempt(lambda: rounded(with_numbers(powers, setting.params, case.constants(held), case.data)))
    if numerical is not None and numerical != whole and not numerical.has(sp.nan, sp.oo, sp.zoo):
        board.say("With {}:", _figures(case))
        board.show(case.function("L"), "=", numerical)


def _written_out(case: DerivationCase) -> Expr | None:
    """Where totals will not do, a few rows' own factors."""
    setting = case.setting
    opened = attempt(lambda: spread(setting.loglik, setting.params)) or setting.loglik
    inside = setting.explicit and any(each.has(*setting.params) for each in opened.atoms(Total))
    if case.estimation is None or not (inside and setting.complete and setting.formula == "pdf") or setting.tabulated:
        return None
    sample, density = case.fit.sample, case.numerical(setting.normalized(setting.typed))
    if sample.rows <= _FEW_ROWS and not sample.weighted and density.atoms(Row) == {setting.x}:
        factors = [density.xreplace({setting.x: figure(number(x))}) for x in sample.x.tolist()]
        if length(InTurn(*factors)) <= 2 * _READABLE:
            return InTurn(*factors) if sample.rows > 1 else factors[0]
    return None


def range_text(case: DerivationCase, param: sp.Symbol) -> str:
    text = case.setting.family.domains[param.name].text
    return text if text[0] in "([{" else f"{{{text}}}"


def _figures(case: DerivationCase) -> list[Math]:
    setting = case.setting
    return [math_of(setting.n, "=", case.numerical(setting.n)), *case.figures(setting.loglik)]


def constraints(case: DerivationCase, param: sp.Symbol) -> list[Math]:
    """What keeps every value in the support."""
    found = []
    for side, limit in limits_from_support(case.setting, param):
        value = () if case.estimation is None or limit.has(*case.setting.params) else ("=", case.data.value(limit))
        found.append(math_of(param, "<=" if side > 0 else ">=", limit, *value))
    return found


def logarithm(board: Board, case: DerivationCase) -> None:
    setting, ell = case.setting, case.function("l")
    if case.flat or not setting.continuous:
        return
    board.begin("The log-likelihood")
    board.say("The logarithm turns the product into a sum, and has its maximum at the same place:")
    board.show(ell, "=", setting.loglik)
    if setting.constant != 0:
        board.say("This leaves out a constant, which moves the whole curve but not its top:")
        value = () if case.estimation is None else ("=", case.data.value(setting.constant))
        board.show(Word("C"), "=", setting.constant, *value)

    opened = attempt(lambda: setting.collected(spread(setting.loglik, setting.params)))
    if opened is not None and not any(each.has(*setting.params) for each in statistics(opened)):
        _sufficient(board, case, opened)
    elif setting.explicit:
        opened = setting.loglik
        board.say(
            "The parameters do not all come out of the sums, so the values themselves are needed, not just totals."
        )
    opened = setting.loglik if opened is None else opened
    if case.estimation is not None and (numerical := case.numerical(opened)) != opened:
        board.say("With {}:", case.figures(opened) or _figures(case))
        board.show(ell, "=", numerical)


def _sufficient(board: Board, case: DerivationCase, opened: Expr) -> None:
    setting = case.setting
    if set(statistics(opened)) != set(statistics(setting.loglik)):
        board.say("Multiplied out, the log-likelihood is")
        board.show(case.function("l"), "=", opened)
    moving = opened.as_independent(*setting.params, as_Add=True)[1]
    needed: list[Expr] = [each for each in statistics(moving) if each != setting.n]
    for end, extreme in ((setting.low, Least), (setting.high, Greatest)):
        if end.has(*setting.params):
            if not setting.complete:
                return
            needed.append(extreme(setting.x, setting.all))
    if any(each.has(setting.x) for each in needed):
        board.say(
            "The data meet the parameter{} only through {}, so {} sufficient: nothing else about the sample can"
            " change the estimate.",
            "s" * (len(setting.params) > 1),
            needed,
            "that statistic is" if len(needed) == 1 else "these statistics are",
        )


def _must_be_positive(case: DerivationCase) -> list[Expr]:
    """The bases of powers that some values would make negative, as in the GEV."""
    setting = case.setting
    powers = () if setting.density is None else setting.density.atoms(sp.Pow)
    bases = {each.base for each in powers if not each.exp.is_Integer and each.base.has(setting.x)}
    moving = (base for base in bases if base.is_polynomial(setting.x) and base.has(*setting.params))
    return sorted((base for base in moving if setting.signs(base) is None), key=sp.default_sort_key)


def _density(case: DerivationCase) -> Expr:
    return Call(Word("P" if case.setting.family.discrete else "f"), case.setting.x)


def _chance(case: DerivationCase, part: Part) -> Expr:
    if part.kind == INTERVAL:
        return Call(Word("F"), part.ends[1]) - Call(Word("F"), part.ends[0])
    return _density(case) if part.kind == EXACT else Call(Word("S" if part.kind == RIGHT else "F"), part.ends[0])


def _describe(board: Board, case: DerivationCase, part: Part) -> None:
    chance = _chance(case, part)
    if part.power > 0:
        board.say(_KINDS[part.kind] + ", so it brings the chance of that, {}.", list(part.ends), chance)
    else:
        board.say(
            "A truncated row could only be seen "
            + _WINDOWS[part.kind]
            + ", so it is divided by the chance of that, {}.",
            list(part.ends),
            chance,
        )
    if part.rows != case.setting.all:
        count = Total(1, part.rows)
        board.say("Here {}.", math_of(count, "=", case.data.value(count)))
    if isinstance(part.log, Unknown):
        board.say("That chance has no simple formula, so it and its derivatives are worked out numerically.")
    else:
        board.show(sp.log(chance), "=", part.log)
