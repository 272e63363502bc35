"""Parameters that take separate values: the ratio of neighbours' likelihoods for whole numbers, and a table."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import sympy as sp
from sympy import Expr

from thetahat.derivation.board import Board, figure, math_of, number, prose, rounded
from thetahat.derivation.budget import attempt
from thetahat.derivation.notation import Call, Factors, Greatest, InOrder, Kept, Total, Word, length, opened, put
from thetahat.derivation.products import powers_in, product_of
from thetahat.derivation.ratios import Ratio
from thetahat.derivation.solve import How, Solved
from thetahat.derivation.steps.case import DerivationCase
from thetahat.derivation.steps.iterating import going_back
from thetahat.derivation.steps.likelihood import constraints
from thetahat.derivation.steps.solving import show_formula
from thetahat.derivation.sums import total
from thetahat.derivation.translate import exact
from thetahat.derivation.working import Point
from thetahat.estimation.estimate import estimate
from thetahat.likelihood.links import without_offset
from thetahat.numerics.batch import scalar

_MOST_ROWS, _REACH, _READABLE, _MOST_COLUMNS = 25, 3, 60, 8
_X = sp.Symbol("x")


def _at(case: DerivationCase, param: sp.Symbol, value: Expr) -> Expr:
    return Call(Word("L"), *(value if each == param else each for each in case.setting.params))


def ratios(board: Board, case: DerivationCase) -> None:
    solution = case.solution
    for param, ratio in solution.ratios.items():
        quotient = _at(case, param, param) / _at(case, param, param - 1)
        board.begin("The ratio of neighbouring likelihoods" + f", in {param.name}" * (len(solution.ratios) > 1))
        board.say(
            "{} is a whole number, so there is no slope to set to 0. Instead, compare the likelihood at each value with"
            " that at the one before. Most factors cancel:",
            param,
        )
        each = Kept(ratio.top / ratio.bottom)
        if not ratio.by_row:
            board.show(quotient, "=", each**case.setting.n)
        elif case.estimation is not None and case.data.value(case.setting.n) == 1:
            board.show(quotient, "=", each, "=", _in_numbers(case, each))
        else:
            board.show(quotient, "=", Factors(each, case.setting.all))
        solved = next((each for each in solution.solved if each.param == param), None)
        if solved is not None and solved.how is How.BOUND:
            _monotone(board, case, solved)
            continue
        board.say("The likelihood rises to {} if this is above 1, and falls if it is below.", param)
        if ratio.side:
            board.say(
                "It is always {} 1, so the maximum is at the {} value that is allowed.",
                *(("above", "largest") if ratio.side > 0 else ("below", "smallest")),
            )
        elif solved is not None and solved.equation == ratio.log:
            _by_logarithm(board, case, solved, ratio, quotient)
        elif ratio.line is not None and (solved is not None or case.estimation is None):
            _inequality(board, case, param, ratio, solved)
        if solved is None and not ratio.side:
            _by_trial(board, case, param, ratio)


def _in_numbers(case: DerivationCase, expression: Expr) -> Expr:
    """For rows that are all alike; in general, for a single value x."""
    x = case.setting.x
    if case.estimation is None:
        return expression.xreplace({x: _X})
    found = expression.xreplace({x: Greatest(x, case.setting.all)})
    return rounded(put(found, case.constants(found)))


def _monotone(board: Board, case: DerivationCase, solved: Solved) -> None:
    words = ("above", "rises", "largest") if solved.slope > 0 else ("below", "falls", "smallest")
    board.say("This is {} 1, so the likelihood {} as {} grows.", *words[:2], solved.param)
    board.say("But every value must stay in the support, which needs {}.", constraints(case, solved.param))
    board.say("So the maximum is at the {} value allowed:", words[2])
    show_formula(board, case, solved, case.best if case.estimated else {})


def _inequality(board: Board, case: DerivationCase, param: sp.Symbol, ratio: Ratio, solved: Solved | None) -> None:
    assert ratio.line is not None
    top, bottom, a, b = (_in_numbers(case, each) for each in (ratio.top, ratio.bottom, *ratio.line))
    if solved is None and ratio.by_row:
        board.say("For a single value {},", _X)
    board.say("{} at least 1 where", "it is" if solved is None and ratio.by_row else "It is")
    board.show(top, ">=", bottom)
    if (sides := [rounded(sp.expand(opened(side))) for side in (top, bottom)]) != [opened(top), opened(bottom)]:
        board.say("Expand the brackets:")
        board.show(_falling(sides[0], param), ">=", _falling(sides[1], param))
    board.say("Collect like terms:")
    board.show(Kept(a) * param if a.is_Add else a * param, "<=", b)
    if a == 0 and b.is_positive:
        board.say("That always holds, so the likelihood never stops rising.")
        return
    limit = figure(b) / figure(a, 1) if a.is_Number and b.is_Number and a != 1 else rounded(b / a)
    board.say("So the likelihood rises as far as the whole part of {}, and falls after it:", limit)
    if solved is None:
        board.show(case.setting.hats[param], "=", sp.floor(limit, evaluate=False))
        board.say("If {} is itself whole, the ratio there is 1, and the value before it is just as likely.", limit)
    else:
        _estimate(board, case, solved)


def _by_logarithm(board: Board, case: DerivationCase, solved: Solved, ratio: Ratio, quotient: Expr) -> None:
    numerical = () if case.estimation is None else ("=", case.numerical(ratio.log))
    board.say("Its logarithm is")
    board.show(sp.log(quotient, evaluate=False), "=", ratio.log, *numerical)
    board.say("This falls as {} grows, and is 0 at", solved.param)
    board.show(solved.param, "=", ratio.root, *(() if case.estimation is None else ("=", case.data.value(ratio.root))))
    board.say("So the likelihood rises as far as the whole part of that, and falls after it:")
    _estimate(board, case, solved)


def _estimate(board: Board, case: DerivationCase, solved: Solved) -> None:
    show_formula(board, case, solved, case.best if case.estimated else {})
    if case.estimated and case.fit.neighbours_tie:
        before = math_of(solved.param, "=", case.best[solved.param] - 1)
        board.say("The ratio there is exactly 1, so {} is just as likely.", before)


def _falling(polynomial: Expr, param: sp.Symbol) -> Expr:
    return InOrder(*sorted(sp.Add.make_args(polynomial), key=lambda term: -term.as_coeff_exponent(param)[1]))


def _by_trial(board: Board, case: DerivationCase, param: sp.Symbol, ratio: Ratio) -> None:
    if ratio.by_row and case.estimation is None:
        board.say("With several values the product has to be worked out at one {} after another.", param)
    if ratio.falls:
        board.say("The ratio falls as {} grows, so the estimate is the last value at which it is at least 1.", param)
    else:
        board.admit("At the estimate the ratio passes from above 1 to below. That it does so just once is not proved.")


def table(board: Board, case: DerivationCase) -> None:
    setting = case.setting
    if not case.solution.separate and (case.estimation is None or not case.solution.found(How.RATIO)):
        return
    if case.estimation is None:
        _in_general(board, case)
        return
    every = [setting.few_values(param) for param in setting.discrete]
    whole = all(every) and math.prod(map(len, every)) <= _MOST_ROWS
    if not (whole or case.estimated):
        return
    choices = every if whole else [_around(case, param) for param in setting.discrete]
    points = [
        _best_at(case, dict(zip(setting.discrete, each)))
        for each in itertools.islice(itertools.product(*choices), _MOST_ROWS + 2)
    ]
    board.begin("The likelihood at each value" if whole else "The likelihood near its top")
    if whole:
        board.say(
            "The space has just {} points, so work out the likelihood at each, and take the highest.", len(points)
        )
    else:
        board.say("These are the values beside the estimate.")
    if others := setting.continuous:
        board.say("At each, {} {} as it then fits best.", others, "is taken" if len(others) == 1 else "are each taken")
    _rows(board, case, points)
    if not whole and not case.solution.ratios.keys() >= set(setting.discrete):
        board.admit("That no value further off is higher is not proved, but the search found none.")
    if case.estimated and case.solution.separate:
        board.say("So {}.", [case.estimate(param) for param in case.solution.separate])
        going_back(board, case)


def _around(case: DerivationCase, param: sp.Symbol) -> list[float]:
    domain, best = case.setting.family.domains[param.name], case.best[param]
    reach = _REACH if len(case.setting.discrete) == 1 else 1
    if domain.members:
        at = domain.members.index(best)
        return list(domain.members[max(at - reach, 0) : at + reach + 1])
    return [value for step in range(-reach, reach + 1) if domain.contains(value := best + step)]


def _best_at(case: DerivationCase, point: Point) -> tuple[Point, float]:
    """With the continuous parameters at their best there, and the engine's log-likelihood."""
    fit, params = case.fit, case.setting.params
    if len(point) == len(params):
        value = without_offset(fit.likelihood.value_at([scalar(point[param]) for param in params]))
        return point, float(np.nan_to_num(value, nan=-np.inf, neginf=-np.inf))
    held = {param.name: scalar(value) for param, value in point.items()}
    rest = estimate(fit.family, fit.sample.with_known(lambda known: known | held))
    found = dict(zip((param for param in params if param not in point), rest.estimates.tolist()))
    if not rest.solution.has_estimate:
        return point, -math.inf if rest.solution.value == -math.inf else math.nan
    return point | found, float(without_offset(rest.solution.value))


def _rows(board: Board, case: DerivationCase, points: Sequence[tuple[Point, float]]) -> None:
    params, top = case.setting.params, float(np.nanmax([value for _, value in points]))
    plain = abs(top) < 600  # and else the likelihood itself is too small to write
    header = [*params, *[case.function("L")] * plain, "log-likelihood", ""]
    rows = []
    for point, value in points:
        highest = math.isclose(value, top, rel_tol=1e-12, abs_tol=1e-10) and top > -math.inf
        numbers = ["no maximum"] * (1 + plain) if math.isnan(value) else [*[math.exp(value)] * plain, number(value, 8)]
        rows.append([*(point.get(param, "") for param in params), *numbers, "highest" * highest])
    board.table(header, rows)


def _in_general(board: Board, case: DerivationCase) -> None:
    setting, separate = case.setting, [each for each in case.solution.separate if each not in case.solution.ratios]
    if not separate:
        return
    board.begin("The likelihood at each value")
    board.say(
        "{} {} separate values, so there is no slope to set to 0. Work out the likelihood at each, and take the"
        " highest.",
        separate,
        "takes" if len(separate) == 1 else "take",
    )
    values = setting.few_values(separate[0])
    if len(setting.params) > 1 or not 0 < len(values) <= _MOST_COLUMNS or not setting.explicit:
        return
    formulas = [attempt(lambda: _likelihood_at(case, value)) for value in values]  # noqa: B023
    if all(each is not None and length(each) <= _READABLE and not each.has(sp.zoo, sp.nan) for each in formulas):
        for value, formula in zip(values, formulas):
            board.show(Call(Word("L"), number(value)), "=", formula)
    if setting.outcomes and setting.complete and not setting.known:
        _one_value(board, case, values)


def _likelihood_at(case: DerivationCase, value: float) -> Expr:
    setting = case.setting
    log = (setting.loglik + setting.constant).xreplace({setting.params[0]: exact(value)}).replace(Total, total)
    return setting.signs.tidy(product_of(powers_in(log, [])))


def _one_value(board: Board, case: DerivationCase, values: Sequence[float]) -> None:
    setting, (param,) = case.setting, case.setting.params
    board.say(
        "For a single value, the likelihoods are that value's probabilities, and the estimate goes with the greatest:"
    )
    rows = []
    for outcome in setting.outcomes:
        chances = [put(setting.chance_of(outcome), {param: exact(value)}) for value in values]
        best = [value for value, chance in zip(values, chances) if math.isclose(chance, max(chances), rel_tol=1e-12)]
        rows.append(
            [
                setting.label(outcome),
                *chances,
                prose(" or ".join(["{}"] * len(best)), *best) if max(chances) > 0 else "",
            ]
        )
    board.table([_X, *(math_of(param, "=", value) for value in values), setting.hats[param]], rows)


def errors(board: Board, case: DerivationCase) -> None:
    setting = case.setting
    if case.estimation is not None and not case.estimated:
        return
    board.begin("The uncertainty")
    board.say(
        "With no slope or curvature in {}, there is no Fisher information, no standard error and no Cramér-Rao bound."
        " The interval from ci() holds the values whose likelihood is near enough to the highest.",
        setting.discrete,
    )
    if case.estimation is not None and (smooth := [param for param in setting.continuous if case.errors[param] > 0]):
        allows = case.fit.allows_for(np.array([param in setting.discrete for param in setting.params]))
        board.say(
            "The errors of the rest allow for that of {}, by taking the curvature as if it were continuous:"
            if allows
            else "The errors of the rest take {} as known, so they are too small; their intervals allow for it:",
            setting.discrete,
        )
        for param in smooth:
            board.show(Call(Word("se"), setting.hats[param]), "=", case.errors[param])
