"""The score, and the solution of its equations."""

import math

import sympy as sp

from thetahat.data.sample import EXACT
from thetahat.derivation.board import Board, prose
from thetahat.derivation.notation import Greatest, Least, Mean, Nth, Row, Total, Unknown
from thetahat.derivation.solve import How, Solved, midpoint
from thetahat.derivation.steps.algebra import algebra, show_equation
from thetahat.derivation.steps.case import DerivationCase, slope
from thetahat.derivation.steps.likelihood import constraints
from thetahat.derivation.steps.model import range_text
from thetahat.derivation.sums import statistics
from thetahat.derivation.working import Point, agrees


def score(board: Board, case: DerivationCase) -> None:
    setting = case.setting
    smooth = setting.continuous
    if case.flat or not smooth:
        return
    board.begin("The score")
    which = " in each" + " continuous" * bool(setting.discrete) + " parameter"
    board.say("The score is the slope of the log-likelihood{}:", which * (len(setting.params) > 1))
    for param in smooth:
        board.show(slope(param), "=", setting.score[param])
    if setting.mass is None and setting.complete and not setting.moving:
        _matching_means(board, case, smooth)


def _matching_means(board: Board, case: DerivationCase, params: list[sp.Symbol]) -> None:
    setting, whole = case.setting, "summation" if case.setting.family.discrete else "integral"
    (factor,) = setting.log_density.atoms(Unknown)
    slopes = {param: (setting.log_density + factor).diff(param) for param in params}
    board.say("Differentiating under the {} sign makes the slope of {} an expected value:", whole, factor)
    for param, each in slopes.items():
        board.show(factor.diff(param), "=", Mean(each))
    board.say("So the score is 0 where the model's mean matches the sample's:")
    for each in slopes.values():
        statistic = each.as_independent(setting.x, as_Add=True)[1].as_independent(setting.x, as_Add=False)[1]
        mean = Total(statistic, setting.all) / setting.n
        value = () if case.estimation is None or statistic.has(*setting.params) else ("=", case.data.value(mean))
        board.show(Mean(statistic), "=", mean, *value)


def solution(board: Board, case: DerivationCase) -> None:
    found, discrete = case.solution, case.setting.discrete
    if not case.setting.continuous:
        return
    board.begin("Solving")
    if discrete:
        board.say("First hold {} still.", discrete)
    if found.left or found.found(How.ROOT, How.ELIMINATED):
        board.say("At a smooth maximum inside the space the score is 0.")
    at = _values(case)
    eliminated: list[sp.Symbol] = []
    settled: Point = {}
    for each in (each for each in found.solved if each.param not in discrete):
        if each.how is How.BOUND:
            _bound(board, case, each)
        elif each.how is How.MEDIAN:
            _median(board, each)
        else:
            _root(board, case, each, eliminated, settled)
        if each.how is How.ELIMINATED:
            eliminated.append(each.param)
        else:
            show_formula(board, case, each, at)
            settled |= {param: value for param, value in at.items() if param == each.param and math.isfinite(value)}
    for param in found.level:
        _level(board, case, param, eliminated)
    if found.left:
        _left(board, case, eliminated, settled)
    elif not found.open:
        for each in found.in_order[len(found.solved) - len(eliminated) :]:
            board.say("Going back,")
            show_formula(board, case, each, at)
    if case.termination is not None and found.closed and not case.by_formula:
        board.say(
            "For this sample that is not the maximum; the ends of the space, below, have it."
            if case.estimated
            else "For this sample that gives no single maximum inside the space."
        )
    elif case.estimation is not None and found.closed:
        _pooled(board, case)
        _over_time(board, case)


def _values(case: DerivationCase) -> Point:
    """The values of the formulas: the fit's own root where there are several."""
    if case.estimation is None:
        return {}
    left = {param: case.best[param] for param in case.solution.open if case.estimated}
    points = list(case.working.candidates(case.data, left))
    return next((point for point in points if case.estimated and agrees(point, case.best, case.fit)), points[0])


def _root(board: Board, case: DerivationCase, each: Solved, eliminated: list[sp.Symbol], settled: Point) -> None:
    param, roots = each.param, each.roots
    if eliminated:
        board.say("With that put in, the equation for {} is", param)
    elif len(case.setting.params) > 1:
        board.say("For {}:", param)
    if values := statistics(sp.Tuple(*each.equation.atoms(Nth))):
        board.say("With just the value{} {}, the sums can be written out:", "s" * (len(values) > 1), values)
    last = algebra(board, case, each.equation, param, None if each.how is How.ELIMINATED else settled)
    if each.how is How.ELIMINATED:
        board.say("{}, which gives {} in terms of the rest:", last or "Solve", param)
        board.show(param, "=", roots.values[0])
    elif len(roots.values) > 1:
        board.say("It has more than one root. The estimate is the one in the space with the highest likelihood:")
    elif roots.other is not None:
        board.say(
            "This quadratic has opposite signs at the two ends of the range of {}, so just one root is in it.", param
        )
        if case.estimation is not None and math.isfinite(other := case.data.value(roots.other, settled)):
            board.say("The other, {}, is set aside.", other)
        board.say("By the quadratic formula,")
    else:
        board.say("{}:", last or prose("Solve for {}", param))


def show_formula(board: Board, case: DerivationCase, each: Solved, at: Point) -> None:
    """A value that is not the estimate gets no hat."""
    param, hat = each.param, case.setting.hats[each.param]
    if case.estimation is None:
        for formula in each.roots.values:
            board.show(hat, "=", case.hatted(formula))
        return
    domain = case.setting.family.domains[param.name]
    values = [case.data.value(formula, at) for formula in each.roots.values]
    taken = [case.by_formula and agrees({param: value}, case.best, case.fit) for value in values]
    for formula, is_estimate in zip(each.roots.values, taken):
        board.show(
            hat if is_estimate else param,
            "=",
            case.hatted(formula),
            *case.worked(formula, at, param if is_estimate else None),
        )
    for value, is_estimate in zip(values, taken):
        if not is_estimate and math.isfinite(value) and not domain.contains(value):
            board.say("The value {} lies outside the space, {}, so it is set aside.", value, range_text(case, param))
    if case.by_formula and param in case.setting.discrete and not any(taken):
        board.say("The nearest value that is allowed is the estimate:")
        board.show(*case.estimate(param).parts)
    elif case.by_formula and param in case.active and each.how in (How.ROOT, How.ELIMINATED):
        board.say(
            "For this sample the score has no root inside the space, so the likelihood rises all the way to an end"
        )
        board.say("of it{}", "." if any(taken) else ":")
        if not any(taken):
            board.show(*case.estimate(param).parts)


def _bound(board: Board, case: DerivationCase, each: Solved) -> None:
    setting, rising = case.setting, each.slope > 0
    if not each.slope:
        if each is case.solution.solved[0]:
            board.say("The likelihood rises as either end of the support moves in, so the score has no root.")
            board.say("But every value must stay inside, so the maximum has the ends on the extreme values:")
            board.show(setting.low, "=", Least(setting.x, setting.all))
            board.show(setting.high, "=", Greatest(setting.x, setting.all))
            board.say("Solving these,")
        return
    board.say(
        "The score for {} is {} everywhere, so it has no root: the likelihood {} as {} grows. But every value must stay"
        " in the support, which needs {}. So the maximum is at the {} value allowed:",
        each.param,
        "positive" if rising else "negative",
        "rises" if rising else "falls",
        each.param,
        constraints(case, each.param),
        "largest" if rising else "smallest",
    )


def _median(board: Board, each: Solved) -> None:
    board.say(
        "The score for {} counts the values above it against those below. It is positive while most are above and"
        " negative once most are below, so the top is a corner at the median. With an even number of values it is level"
        " between the middle two, and their midpoint is taken:",
        each.param,
    )


def _level(board: Board, case: DerivationCase, param: sp.Symbol, eliminated: list[sp.Symbol]) -> None:
    if case.flat:
        board.say("The likelihood has no slope to set to 0: where it is not 0, it is constant.")
    else:
        board.say("{} score for {} is 0 whatever its value.", "With that put in, the" if eliminated else "The", param)
    if case.setting.nondifferentiable:
        board.admit("The likelihood can only change by jumps, which the algebra here does not follow.")
    elif limits := constraints(case, param):
        board.say("Every value with {} is as likely as any other, so each of them is a maximum.", limits)
        if (middle := midpoint(case.setting, param)) is not None and (case.estimation is None or case.estimated):
            board.say("The estimate is not unique; the one that is reported is their midpoint:")
            worked = [] if case.estimation is None else case.worked(middle, {}, param)
            board.show(case.setting.hats[param], "=", middle, *worked)
    else:
        board.say("The data cannot tell its values apart, so there is no single estimate.")


def _left(board: Board, case: DerivationCase, eliminated: list[sp.Symbol], settled: Point) -> None:
    found = case.solution
    left, one = list(found.left), len(found.left) == 1
    if found.solved:
        lead = "With that put in, what" if eliminated else "What"
        board.say("{} is left is {} in {}:", lead, "one equation" if one else "a system", left)
    elif not one:
        board.say("That makes {} equations in {}.", len(left), left)
    if one and found.polynomial is not None:
        algebra(board, case, found.left[left[0]], left[0], settled)
    elif one or found.solved:
        for equation in found.left.values():
            show_equation(board, case, equation, settled)
    if one and (sign := monotone(case)):
        board.say(
            "The left side is {} everywhere, so there is no root: the likelihood keeps rising as {} {}.",
            "positive" if sign > 0 else "negative",
            left[0],
            "grows" if sign > 0 else "falls",
        )
        return
    if found.polynomial is not None:
        board.say("The degree of this polynomial is too high for a useful formula.")
    board.say("No closed form was found, so {} solved numerically, by Newton's method.", "it is" if one else "they are")
    if case.by_formula and set(left) <= set(case.active):
        board.say("For this sample no root is as high as {}, where the search ends.", [case.estimate(p) for p in left])
    for param in left:
        if limits := constraints(case, param):
            board.admit(
                "The support needs {}. The score is not proved to keep one sign, so the maximum may be at a root or at"
                " that limit.",
                limits,
            )
    if case.setting.nondifferentiable:
        board.admit("The log-likelihood has corners, and its top may be on one, where the score jumps past 0.")


def monotone(case: DerivationCase) -> int | None:
    """The sign of the one equation that is left, if it is proved to keep it."""
    left = list(case.solution.left.values())
    return case.setting.signs(left[0]) if len(left) == 1 and not case.setting.nondifferentiable else None


def _over_time(board: Board, case: DerivationCase) -> None:
    setting = case.setting
    counts = [Total(1, part.rows) for part in setting.parts if part.kind == EXACT and part.rows != setting.all]
    if counts and case.solution.solved[0].roots.values == [counts[0] / Total(setting.x, setting.all)]:
        board.say("That is the failures over the total time: a censored row adds its time at risk, but no failure.")


def _pooled(board: Board, case: DerivationCase) -> None:
    """Where the estimate is a ratio of totals, the tempting mean of the rows' own ratios is something else."""
    setting = case.setting
    sizes = [
        symbol for name, symbol in setting.known.items() if isinstance(symbol, Row) and name in ("trials", "exposure")
    ]
    formula = case.solution.solved[0].roots.values[0]
    for size in sizes:
        if formula != Total(setting.x, setting.all) / Total(size, setting.all):
            continue
        mean = Total(setting.x / size, setting.all) / setting.n
        value = case.data.value(mean)
        if math.isfinite(value) and not math.isclose(value, case.data.value(formula), rel_tol=1e-9):
            fraction = sp.Rational(value).limit_denominator(1000)
            exact = ("=", fraction) if abs(float(fraction) - value) < 1e-14 * value else ()
            unit, own = ("trial", "shares") if size.name == "trials" else ("unit of exposure", "rates")
            board.say("This pools the rows. It is not the mean of their own {},", own)
            board.show(mean, *exact, "=", value)
            board.say(
                "which would give a small row the same say as a large one. The likelihood counts every {} once, so it"
                " weights each row by its {}.",
                unit,
                size.name,
            )
