"""The likelihood and its logarithm."""

import sympy as sp
from sympy import Expr

from thetahat.data.sample import EXACT, INTERVAL, LEFT, RIGHT
from thetahat.derivation.board import Board, Math, figure, math_of, number, rounded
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
)
from thetahat.derivation.parts import Part
from thetahat.derivation.products import powers_in, product_of, with_numbers
from thetahat.derivation.solve import limits_from_support
from thetahat.derivation.steps.case import DerivationCase
from thetahat.derivation.steps.model import density_of
from thetahat.derivation.sums import spread, statistics

_READABLE, _LARGEST, _FEW_ROWS = 70, 1e12, 5
_KINDS = {
    RIGHT: "A right-censored row is only known to lie above {}",
    LEFT: "A left-censored row is only known to lie at or below {}",
    INTERVAL: "An interval-censored row is only known to lie between {}",
}
_WINDOWS = {RIGHT: "above {}", LEFT: "at or below {}", INTERVAL: "between {}"}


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


def _chance(case: DerivationCase, part: Part) -> Expr:
    if part.kind == INTERVAL:
        return Call(Word("F"), part.ends[1]) - Call(Word("F"), part.ends[0])
    return density_of(case) if part.kind == EXACT else Call(Word("S" if part.kind == RIGHT else "F"), part.ends[0])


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
