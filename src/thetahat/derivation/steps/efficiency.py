"""How good the estimator is over all samples: the Cramér-Rao bound, and its own bias and variance."""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np
import sympy as sp
from sympy import Expr

from thetahat.derivation.board import Board, Math, Step, math_of, prose
from thetahat.derivation.budget import attempt
from thetahat.derivation.fisher import Fisher, mean_score
from thetahat.derivation.notation import (
    Call,
    Hat,
    Kept,
    Mean,
    Partial,
    Total,
    Word,
    as_fraction,
    length,
    plain_roots,
    shortest,
)
from thetahat.derivation.sampling import Moments, in_data, moments
from thetahat.derivation.steps.case import DerivationCase, slope
from thetahat.derivation.sums import statistics, terms

_READABLE = 45


def _applies(case: DerivationCase) -> bool:
    """Censoring and truncation have a law of their own, which the sample does not show."""
    return (
        case.setting.complete
        and (case.setting.explicit or case.setting.mass is None)
        and (case.estimation is None or case.estimated)
    )


def _targets(case: DerivationCase) -> list[tuple[sp.Symbol, Expr]]:
    """The name of each thing that is estimated, and its formula."""
    own = [(sp.Symbol(each.name), plain_roots(each.formula)) for each in case.functions]
    return [(param, param) for param in case.setting.params] + [
        each for each in own if each[1].has(*case.setting.params)
    ]


def cramer_rao(board: Board, case: DerivationCase) -> None:
    setting = case.setting
    if not _applies(case) or (case.solution.level and not setting.moving):
        return
    if setting.moving:
        _support_moves(board, case)
    elif case.fisher is not None:
        board.begin("The expected information and the Cramér-Rao bound")
        _information(board, case, case.fisher)
        _bounds(board, case, case.fisher)
    elif case.estimation is None:
        board.begin("The expected information and the Cramér-Rao bound")
        board.say(
            "The expected (Fisher) information is the mean, over all samples, of minus the second derivative. Its"
            " inverse is the least variance that an unbiased estimator can have. No formula was found for that mean;"
            " information(n, ...) on this derivation works it out numerically."
        )


def _support_moves(board: Board, case: DerivationCase) -> None:
    board.begin("The Cramér-Rao bound does not apply")
    board.say(
        "The bound on an unbiased estimator's variance rests on the score having the mean 0. That comes of"
        " differentiating the total probability, which is 1, under the {} sign. But the support moves with {}, so its"
        " ends would have to be differentiated too.",
        "summation" if case.setting.family.discrete else "integral",
        case.setting.moving,
    )
    means = {param: attempt(partial(mean_score, case.expectations, param)) for param in case.setting.moving}
    if wrong := {param: mean for param, mean in means.items() if mean is not None and mean != 0}:
        board.say("Here the mean is not 0:")
        for param, mean in wrong.items():
            board.show(Mean(slope(param)), "=", mean)
    board.say("So an estimator may do better than the bound's formula would allow.")


def _information(board: Board, case: DerivationCase, fisher: Fisher) -> None:
    setting, one = case.setting, len(fisher.params) == 1
    if fisher.by_squares:
        board.say("The expected (Fisher) information is the mean, over all samples, of the square of the score.")
    else:
        board.say("The expected (Fisher) information is the mean, over all samples, of minus the second derivative.")
        sums = [each for each in statistics(sp.Tuple(*(setting.hessian or {}).values())) if each.has(setting.x)]
        means = [
            (each.body, attempt(partial(case.expectations, each.body))) for each in sums if isinstance(each, Total)
        ]
        if setting.tabulated:
            means = [
                (Total(body, setting.all), mean and setting.signs.factored(setting.total(mean))) for body, mean in means
            ]
        if not sums:
            board.say("No data appear in that, so it is its own mean.")
        elif len(sums) <= 6 and all(mean is not None and length(mean) <= _READABLE for _, mean in means):
            board.say("With {},", [math_of(Mean(body), "=", mean) for body, mean in means])
    if not one:
        board.say("{} entries of its matrix are", "The" if board.ends_sentence else "the")
    for (a, b), entry in fisher.of_sample.items():
        name = Mean(slope(a) * slope(b)) if fisher.by_squares else -Mean(slope(a, b))
        board.show(*((Call(Word("I_n"), a), "=") if one else ()), name, "=", entry)
    if sp.Tuple(*fisher.of_sample.values()).has(sp.EulerGamma):
        board.say("Here {} is Euler's constant.", math_of(sp.EulerGamma, "=", float(sp.EulerGamma)))


def _bound(case: DerivationCase, formula: Expr) -> Expr | None:
    if case.fisher is None or not case.fisher.bounds:
        return None
    parts = ((1 + (a != b)) * formula.diff(a) * formula.diff(b) * each for (a, b), each in case.fisher.bounds.items())
    return case.setting.signs.factored(sp.Add(*parts))


def _bounds(board: Board, case: DerivationCase, fisher: Fisher) -> None:
    if not fisher.bounds:
        board.say("It has no inverse, so it gives no bound.")
        return
    one = len(fisher.params) == 1
    board.say(
        "No unbiased estimator can have a variance below {}. That is the Cramér-Rao bound.",
        "one over this" if one else "its entry on the diagonal of the inverse matrix",
    )
    taken = {*case.setting.family.params, *(each.name for each in case.functions)}
    rival = Word(next((letter for letter in "TWUV" if letter not in taken), "Y"))
    for name, formula in _targets(case):
        if (bound := _bound(case, formula)) is None or length(bound) > _READABLE:
            continue
        top = 1 if name in fisher.params else Partial(name, fisher.params[0]) ** 2
        rule = (top / Call(Word("I_n"), *fisher.params), "=") if one else ()
        board.say("For an unbiased estimator {} of {},", rival, name)
        board.show(Call(Word("Var"), rival), ">=", *rule, bound)
        if (
            case.estimation is not None
            and not case.on_edge
            and 0 < (value := case.data.value(bound, case.best)) < math.inf
        ):
            board.say("At the estimate{} that is {}.", "s" * (not one), value)


def information_at(size: float, at: Mapping[str, float], names: list[str], matrix: np.ndarray) -> Step:
    board, params = Board(), list(map(sp.Symbol, names))
    board.begin("The expected information, in numbers")
    board.say("For {} rows, at {}, it is", size, [math_of(sp.Symbol(name), "=", value) for name, value in at.items()])
    board.table(["", *params], [[param, *row] for param, row in zip(params, matrix.tolist())])
    return board.steps[0]


def bias(board: Board, case: DerivationCase) -> None:
    if not _applies(case) or not case.setting.explicit:
        return
    board.begin("The bias")
    opening = board.steps[-1]
    for name, formula in _targets(case):
        if (found := moments(case.expectations, case.solution, formula)) is not None:
            board.new_paragraph()
            _mean(board, case, Hat(name.name), formula, found)
            _variance(board, case, Hat(name.name), formula, found)
    board.drop_if(opening)


def _mean(board: Board, case: DerivationCase, hat: Hat, truth: Expr, found: Moments) -> None:
    setting, signs = case.setting, case.setting.signs
    if found.gamma is not None:
        board.say(
            "Over all samples, {} has a gamma distribution, with the shape {} and the scale {}. So",
            case.hatted(found.gamma.statistic),
            *map(as_fraction, found.gamma[1:]),
        )
    elif found.extreme is not None:
        board.say(
            "A value {} is the most extreme if each of the others is less so, which has the chance {}. Integrating,",
            setting.x,
            Kept(found.extreme) ** (setting.n - 1),
        )
    else:
        board.say("Taking the mean of each term over all samples,")
    written = signs.factored(in_data(case.solution, truth)) if found.gamma is None else None
    between = ("=", Mean(written)) if written is not None and length(written) <= _READABLE / 2 else ()
    board.show(Mean(hat), *between, "=", found.mean)
    _provided(board, case, found.needs[0])
    if (gap := case.expectations.simplified(found.mean - truth)) == 0:
        board.say("So {} is unbiased.", hat)
        return
    gap = shortest(gap, found.mean - truth)
    board.say("So {} is biased{}.", hat, "" if gap.has(sp.gamma) else prose(", by {}", gap))
    ratio = signs.factored(truth / found.mean)
    if not ratio.has(*setting.params, sp.gamma):
        board.say("The estimator {} has no bias.", ratio * hat)
    elif not gap.has(*setting.params):
        board.say("The estimator {} has no bias.", hat - gap)


def _variance(board: Board, case: DerivationCase, hat: Hat, truth: Expr, found: Moments) -> None:
    if found.variance is None:
        return
    signs = case.setting.signs
    board.say("Its variance is")
    board.show(Call(Word("Var"), hat), "=", found.variance)
    _provided(board, case, found.needs[1] - found.needs[0])
    if (gap := signs.factored(found.mean - truth)) != 0:
        if length(error := signs.factored(found.variance + gap**2)) <= _READABLE:
            board.say("With the square of the bias, that makes a mean squared error of {}.", error)
    elif (bound := _bound(case, truth)) is not None and signs.factored(found.variance - bound) == 0:
        board.say("That equals the Cramér-Rao bound: it is efficient, and no unbiased estimator does better.")


def _provided(board: Board, case: DerivationCase, needs: set[Expr]) -> None:
    n = case.setting.n
    if needs := {need for need in needs if need.free_symbols != n.free_symbols or not need.xreplace({n: 1}) > 0}:
        board.say("provided that {}.", [_positive(need) for need in sorted(needs, key=sp.default_sort_key)])


def _positive(need: Expr) -> Math:
    """n/2 - 1 > 0 as n > 2."""
    constant, rest = sp.Add(*terms(need)).as_coeff_Add()
    factor, rest = rest.as_coeff_Mul()
    return math_of(rest, ">" if factor > 0 else "<", -constant / factor)
