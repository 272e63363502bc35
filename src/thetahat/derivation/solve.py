"""From the score to the estimates: solve for what can be solved, eliminate what can be, and keep the rest."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial

import sympy as sp
from sympy import Expr

from thetahat.data.sample import EXACT
from thetahat.derivation.budget import attempt
from thetahat.derivation.notation import (
    Greatest,
    Kept,
    Least,
    Median,
    Nth,
    Sign,
    Size,
    Statistic,
    Total,
    by_row,
    length,
    plain_roots,
    shortest,
)
from thetahat.derivation.ratios import Ratio, ratio
from thetahat.derivation.roots import Roots, roots
from thetahat.derivation.setting import Setting
from thetahat.derivation.signs import Signs
from thetahat.derivation.sums import spread

_READABLE = 130  # an elimination that leaves a longer equation helps nobody
_FEW_TERMS = 6


class How(Enum):
    ROOT = auto()  # of its equation, whatever the parameters not yet found may be
    ELIMINATED = auto()  # a root in terms of parameters that are found later
    BOUND = auto()  # the likelihood is monotone, up to where the support would leave out a value
    MEDIAN = auto()
    RATIO = auto()  # the last whole number at which the likelihood has risen


@dataclass
class Solved:
    param: sp.Symbol
    how: How
    equation: Expr  # its score, with the parameters eliminated before it put in
    roots: Roots
    slope: int = 0  # of a monotone likelihood; 0 where it is monotone in the two ends, which the parameters share


@dataclass
class SymbolicSolution:
    solved: list[Solved] = field(default_factory=list)
    left: dict[sp.Symbol, Expr] = field(default_factory=dict)  # the equations that only numbers can solve
    polynomial: Expr | None = None  # what a single one of them comes to, if it is algebraic
    level: list[sp.Symbol] = field(default_factory=list)  # parameters that the log-likelihood does not depend on
    separate: list[sp.Symbol] = field(default_factory=list)  # discrete ones with no formula, whose values are tried
    ratios: dict[sp.Symbol, Ratio] = field(default_factory=dict)

    @property
    def open(self) -> list[sp.Symbol]:
        """The parameters that have no formula."""
        return [*self.left, *self.level, *self.separate]

    @property
    def closed(self) -> bool:
        return not self.open

    @property
    def shared_ends(self) -> bool:
        """Whether two parameters set the ends of the support between them, which lie on the extreme values."""
        return bool(self.solved) and all(each.how is How.BOUND and not each.slope for each in self.solved)

    @property
    def in_order(self) -> list[Solved]:
        """So that each formula needs only the estimates before it, and those of `left`."""
        later = [each for each in self.solved if each.how is How.ELIMINATED]
        waiting, found = [each for each in self.solved if each not in later] + later[::-1], []
        while waiting:
            params = [each.param for each in waiting]
            found.append(next(each for each in waiting if not sp.Tuple(*each.roots.values).has(*params)))
            waiting.remove(found[-1])
        return found

    def found(self, *ways: How) -> list[sp.Symbol]:
        return [each.param for each in self.solved if each.how in ways]


def unsolved(setting: Setting) -> SymbolicSolution:
    smooth = {param: setting.score[param] for param in setting.continuous}
    return SymbolicSolution(left=smooth, separate=setting.discrete)


def solve(setting: Setting, few: int = 0) -> SymbolicSolution:
    """`few` is the number of rows, if the sums can be written out; it is 1 if they are all alike."""
    if not setting.explicit:
        return unsolved(setting)
    if not setting.discrete and (both := attempt(partial(_both_ends, setting))):
        return both
    solution = SymbolicSolution()
    for param, score in setting.score.items():
        if param in setting.discrete:
            _whole(setting, solution, param, few == 1)
        elif score == 0 and (param not in setting.moving or len(setting.moving) == 1):
            solution.level.append(param)
        elif special := (param in setting.moving and _bound(setting, param, setting.signs(score))) or _median(
            setting, param
        ):
            solution.solved.append(special)
        else:
            solution.left[param] = score
    while solution.left and _advance(setting, solution):
        pass
    if few and setting.complete and len(solution.left) == 1 and not setting.nondifferentiable:
        single = replace(
            solution, solved=[], left={param: written_out(setting, each, few) for param, each in solution.left.items()}
        )
        if _advance(setting, single):
            solution.solved, solution.left = solution.solved + single.solved, single.left
    for each in solution.solved:
        later = solution.separate + solution.found(How.ELIMINATED) * bool(solution.separate)
        if each.how is How.ROOT and sp.Tuple(*each.roots.values).has(*later):
            each.how = How.ELIMINATED
    for each in solution.solved:
        if each.how is How.ROOT and len(each.roots.values) == 1:
            solution.left = {
                param: shortest(equation, attempt(partial(_using, setting, equation, each)))
                for param, equation in solution.left.items()
            }
    return solution


def limits_from_support(setting: Setting, param: sp.Symbol) -> Iterator[tuple[int, Expr]]:
    """What keeps each exact value inside the support: (1, b) for param <= b, and (-1, b) for param >= b."""
    exact_rows = [part.rows for part in setting.parts if part.kind == EXACT]
    for end, extreme, side in ((setting.low, Least, 1), (setting.high, Greatest, -1)):
        if exact_rows and end.has(param) and not by_row(end) and (slope := setting.signs(end.diff(param))):
            equation = end - extreme(setting.x, exact_rows[0])
            # The setting's signs take it for granted that the values are inside.
            found = attempt(partial(roots, equation, param, setting.range_of(param), Signs({})))
            if found and len(found.values) == 1:
                yield side * slope, found.values[0]


def ends_passed(setting: Setting, solved: Solved) -> list[int]:
    """The lower (0) and upper (1) end of the range, where the formula is not proved to stay on their inner side."""
    if solved.roots.other is not None or solved.param.name == setting.family.periodic:
        return []
    formula, ends = solved.roots.values[0], setting.range_of(solved.param)
    formula = formula.replace(lambda node: isinstance(node, (sp.floor, sp.ceiling)), lambda node: node.args[0])
    if solved.how is How.BOUND:
        least, greatest = Least(setting.x, setting.all), Greatest(setting.x, setting.all)
        if not solved.slope:
            formula = formula.xreplace({least: setting.x, greatest: setting.x + sp.Dummy(positive=True)})
        formula = formula.xreplace({sp.Max(greatest, -least, evaluate=False): Size(setting.x)})
        if len(formula.atoms(Statistic)) == 1:
            formula = formula.xreplace({least: setting.x, greatest: setting.x})
    sides = (side for side in (0, 1) if ends[side].is_finite)
    return [side for side in sides if setting.signs(setting.signs.factored(formula - ends[side])) != 1 - 2 * side]


def midpoint(setting: Setting, param: sp.Symbol) -> Expr | None:
    """Of the values that the sample allows, where it limits them on both sides and the range does not."""
    limits = dict(limits_from_support(setting, param))
    if len(limits) < 2 or any(end.is_finite for end in setting.range_of(param)) or len(setting.params) > 1:
        return None
    return shortest(middle := (limits[1] + limits[-1]) / 2, Kept(2 * middle) / 2)


def written_out(setting: Setting, equation: Expr, rows: int) -> Expr:
    values = [{setting.x: Nth(setting.x, setting.all, k)} for k in (range(1, rows + 1) if rows > 1 else [0])]
    found = equation.replace(Total, lambda body, _: sp.Add(*(body.xreplace(each) for each in values)))
    return sp.Add(*map(setting.signs.factored, sp.Add.make_args(found)))


def _whole(setting: Setting, solution: SymbolicSolution, param: sp.Symbol, alike: bool) -> None:
    found = None if setting.few_values(param) else attempt(partial(ratio, setting, param))
    if found is not None:
        solution.ratios[param] = found
    if found is not None and (bound := _bound(setting, param, found.side or setting.signs(setting.score[param]))):
        (value,) = bound.roots.values
        if not (setting.family.discrete and all(number.is_Integer for number in value.atoms(sp.Number))):
            bound.roots = Roots([(sp.floor if bound.slope > 0 else sp.ceiling)(value, evaluate=False)])
        solution.solved.append(bound)
    elif found is not None and found.line and (alike or not found.by_row) and len(setting.params) == 1:
        limit = (found.line[1] / found.line[0]).xreplace({setting.x: Nth(setting.x, setting.all, 0)})
        solution.solved.append(Solved(param, How.RATIO, setting.score[param], Roots([sp.floor(limit, evaluate=False)])))
    elif found is not None and found.root is not None and len(setting.params) == 1:
        solution.solved.append(Solved(param, How.RATIO, found.log, Roots([sp.floor(found.root, evaluate=False)])))
    else:
        solution.separate.append(param)
        if len(setting.params) > 1:  # the others move with it, and the ratio holds them still
            solution.ratios.pop(param, None)


def _bound(setting: Setting, param: sp.Symbol, slope: int | None) -> Solved | None:
    limits = list(limits_from_support(setting, param))
    reached = [limit for side, limit in limits if side == slope]
    if not slope or not reached or any(limit.has(*setting.params) for limit in reached):
        return None
    value = reached[0] if len(reached) == 1 else (sp.Min if slope > 0 else sp.Max)(*reached, evaluate=False)
    return Solved(param, How.BOUND, setting.score[param], Roots([value]), slope)


def _both_ends(setting: Setting) -> SymbolicSolution | None:
    """Two parameters that set the ends between them, as a centre and a width do: each end moves in as far as it can."""
    low, high, params = setting.low, setting.high, setting.params
    if len(params) != 2 or not setting.complete or not any(all(map(end.has, params)) for end in (low, high)):
        return None
    slopes = sp.Matrix([low, high]).jacobian(params)
    if slopes.has(*params, sp.nan, sp.oo) or by_row(low - high) or slopes.det() == 0:
        return None
    inverse = slopes.adjugate() / slopes.det()
    if [setting.signs(each) for each in inverse.T * sp.Matrix(list(setting.score.values()))] != [1, -1]:
        return None
    extremes = sp.Matrix([Least(setting.x, setting.all), Greatest(setting.x, setting.all)])
    values = inverse * (extremes - sp.Matrix([low, high]).xreplace(dict.fromkeys(params, sp.S.Zero)))
    pairs = zip(params, map(sp.factor_terms, values))
    return SymbolicSolution([Solved(param, How.BOUND, setting.score[param], Roots([value])) for param, value in pairs])


def _median(setting: Setting, param: sp.Symbol) -> Solved | None:
    """A score that counts the values above the parameter against those below it."""
    score = setting.score[param]
    coefficient, count = score.as_independent(param, as_Add=False)
    if not (isinstance(count, Total) and isinstance(count.body, Sign)):
        return None
    for side in (1, -1):
        middle = side * count.body.args[0] + param
        if not middle.has(*setting.params) and setting.signs(coefficient) == side:
            return Solved(param, How.MEDIAN, score, Roots([Median(middle, count.rows)]))
    return None


def _advance(setting: Setting, solution: SymbolicSolution) -> bool:
    """Find one more parameter."""
    left, options = solution.left, []
    for param, equation in left.items():
        found = attempt(partial(roots, equation, param, setting.range_of(param), setting.signs), 700_000)
        if found and found.values and not any(value.has(*left) for value in found.values):
            solution.solved.append(Solved(param, How.ROOT, left.pop(param), found))
            return True
        if found and len(found.values) == 1:
            options.append(Solved(param, How.ELIMINATED, equation, found))
        elif found and len(left) == 1:
            solution.polynomial = found.polynomial
    for option in sorted(options, key=lambda each: length(each.roots.values[0])):
        others = [param for param in left if param != option.param]
        if any(length(left[param]) > _READABLE for param in others):
            continue
        rest = {param: attempt(partial(_substituted, setting, left[param], option), 700_000) for param in others}
        if all(equation is not None and length(equation) <= _READABLE for equation in rest.values()):
            solution.solved.append(option)
            solution.left = {param: equation for param, equation in rest.items() if equation != 0}
            solution.level += [param for param, equation in rest.items() if equation == 0]
            return True
    return False


def _substituted(setting: Setting, equation: Expr, solved: Solved) -> Expr | None:
    equation = spread(equation, [solved.param])
    if any(each.has(solved.param) for each in equation.atoms(Statistic)):
        return None
    equation = equation.xreplace({solved.param: plain_roots(solved.roots.values[0])})
    merged = setting.collected(sp.powsimp(sp.powdenest(equation)))
    opened = setting.collected(sp.expand_log(merged))
    each_factored = sp.Add(*map(setting.signs.factored, sp.Add.make_args(equation)))
    best = shortest(merged, opened, each_factored)
    whole = setting.signs.factored(opened)
    return whole if 2 * length(whole) < length(best) else attempt(partial(_gathered, setting, best)) or best


def _gathered(setting: Setting, equation: Expr) -> Expr:
    """With two terms, or all but one, made into one fraction wherever that is much shorter."""
    parts = sp.Add.make_args(equation)
    if not 2 < len(parts) <= _FEW_TERMS:
        return equation
    for size in (len(parts) - 1, 2):
        for chosen in itertools.combinations(parts, size):
            joined = setting.signs.factored(sp.Add(*chosen))
            if length(joined) < 0.7 * length(sp.Add(*chosen)):
                return _gathered(setting, sp.Add(joined, *(part for part in parts if part not in chosen)))
    return equation


def _using(setting: Setting, equation: Expr, solved: Solved) -> Expr:
    """With a sum written in the estimate that it gives: sum(x) as n * mean."""
    for statistic in solved.roots.values[0].atoms(Total) - {setting.n}:
        if not (slope := solved.roots.values[0] / statistic).has(statistic):
            merged = setting.collected(equation.xreplace({statistic: solved.param / slope}))
            rational = sp.Add(*(term for term in sp.Add.make_args(merged) if term.atoms(sp.Function) <= {setting.n}))
            return merged - rational + setting.signs.factored(rational)
    return equation
