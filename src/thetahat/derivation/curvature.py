"""The second derivatives where the score is zero: whether that is a maximum, and the information there."""

import itertools
from dataclasses import dataclass, field

import sympy as sp
from sympy import Expr

from thetahat.derivation.budget import attempt
from thetahat.derivation.notation import Sign, Total, length
from thetahat.derivation.setting import Setting
from thetahat.derivation.solve import How, SymbolicSolution
from thetahat.derivation.sums import spread, statistics, total

Entries = dict[tuple[sp.Symbol, sp.Symbol], Expr]  # the upper triangle of a symmetric matrix

_READABLE = 90


@dataclass
class Curvature:
    params: list[sp.Symbol]  # those in which the log-likelihood is smooth at its top
    hessian: Entries | None = None
    concave: bool = False  # proved, over the whole space
    at_root: Entries | None = None  # simplified by the score equations
    definite: bool = False  # `at_root` is proved negative definite
    expected: bool = False  # no data are left in `at_root`, so it is the Hessian's expected value too
    covariances: Entries = field(default_factory=dict)
    squared_scores: dict[sp.Symbol, Expr] = field(default_factory=dict)  # the information where there is no curvature

    @property
    def variances(self) -> dict[sp.Symbol, Expr]:
        return {a: entry for (a, b), entry in self.covariances.items() if a == b}


def curvature(setting: Setting, solution: SymbolicSolution) -> Curvature:
    rough = solution.found(How.BOUND, How.MEDIAN) + solution.level
    found = Curvature([param for param in setting.params if param not in rough])
    for param in solution.found(How.MEDIAN):
        if setting.complete:
            square = (setting.parts[0].log.diff(param) ** 2).replace(Sign, lambda _: sp.S.One)
            found.squared_scores[param] = total(square, setting.all)
    if not found.params or not setting.explicit or setting.hessian is None:
        return found
    hessian = found.hessian = {pair: entry for pair, entry in setting.hessian.items() if not set(pair) & set(rough)}
    if len(found.params) > 3 or any(length(entry) > _READABLE for entry in hessian.values()):
        return found
    found.concave = (
        len(found.params) == 1
        and not (setting.nondifferentiable and not rough)
        and _negative(setting, found.params, hessian)
    )
    found.concave = found.concave and not any(map(setting.has_pole, hessian.values()))
    found.at_root = attempt(lambda: _at_root(setting, found.params, hessian), 1_000_000)
    if found.at_root is not None:
        found.definite = _negative(setting, found.params, found.at_root)
        regular = setting.complete and not (rough or setting.moving or setting.nondifferentiable)
        found.expected = regular and not _random(setting, *found.at_root.values())
        found.concave |= found.expected and not _random(setting, *hessian.values())
        information = {pair: -entry for pair, entry in found.at_root.items()}
        found.covariances = attempt(lambda: inverse(setting, found.params, information)) or {}
    return found


def determinant(params: list[sp.Symbol], entries: Entries, columns: list[sp.Symbol] | None = None) -> Expr:
    columns = params if columns is None else columns

    def entry(a: sp.Symbol, b: sp.Symbol) -> Expr:
        return entries[a, b] if (a, b) in entries else entries[b, a]

    return sp.Add(
        *(
            sp.LeviCivita(*order) * sp.Mul(*(entry(params[i], columns[j]) for i, j in enumerate(order)))
            for order in itertools.permutations(range(len(params)))
        )
    )


def _negative(setting: Setting, params: list[sp.Symbol], entries: Entries) -> bool:
    """Sylvester's criterion: the leading minors alternate in sign."""
    minors = (determinant(params[:size], entries) for size in range(1, len(params) + 1))
    return all(
        (setting.signs(minor) or setting.signs(setting.signs.factored(minor))) == (-1) ** size
        for size, minor in enumerate(minors, 1)
    )


def _random(setting: Setting, *expressions: Expr) -> list[Total]:
    return [each for each in statistics(sp.Tuple(*expressions)) if each.has(setting.x)]


def _at_root(setting: Setting, params: list[sp.Symbol], hessian: Entries) -> Entries | None:
    """Each score equation is linear in the sums, so it gives one of them in terms of the parameters."""
    equations = [spread(setting.score[param], params) for param in params]
    entries = {pair: spread(entry, params) for pair, entry in hessian.items()}
    if setting.complete and setting.tabulated:
        equations.insert(0, sp.Add(*setting.counts) - setting.n)
    sums = _random(setting, *equations)
    if not set(_random(setting, *entries.values())) <= set(sums) or len(sums) > len(equations) + 2:
        return None
    options = []
    for chosen in itertools.combinations(sums, min(len(equations), len(sums))):
        if (reduced := _without(setting, list(chosen), equations, entries)) is not None:
            options.append(reduced)
    options = [each for each in options if len(params) == 1 or not _random(setting, *each.values())]

    def merit(option: Entries) -> tuple[bool, int]:
        return not _negative(setting, params, option), sum(map(length, option.values()))

    return min(options, key=merit, default=None)


def _without(setting: Setting, sums: list[Total], equations: list[Expr], entries: Entries) -> Entries | None:
    unknowns = {each: sp.Dummy() for each in sums}
    equations = [equation.xreplace(unknowns) for equation in equations]
    entries = {pair: entry.xreplace(unknowns) for pair, entry in entries.items()}
    for unknown in unknowns.values():
        usable = [each for each in equations if setting.signs.factored(each.diff(unknown)) != 0]
        if not usable:
            return None
        equations.remove(usable[0])
        value = {unknown: -usable[0].xreplace({unknown: sp.S.Zero}) / usable[0].diff(unknown)}
        equations = [equation.xreplace(value) for equation in equations]
        entries = {pair: entry.xreplace(value) for pair, entry in entries.items()}
    return {pair: _simplified(setting, entry) for pair, entry in entries.items()}


def _simplified(setting: Setting, entry: Expr) -> Expr:
    entry = setting.signs.factored(entry)
    squares = {sine**2: 1 - sp.cos(sine.args[0]) ** 2 for sine in entry.atoms(sp.sin)}
    return setting.signs.factored(entry.xreplace(squares)) if squares else entry


def inverse(setting: Setting, params: list[sp.Symbol], entries: Entries) -> Entries:
    """Empty if there is none."""
    if (whole := setting.signs.factored(determinant(params, entries))) == 0:
        return {}
    found = {}
    for (i, a), (j, b) in itertools.combinations_with_replacement(enumerate(params), 2):
        minor = determinant(params[:i] + params[i + 1 :], entries, params[:j] + params[j + 1 :])
        found[a, b] = setting.signs.factored((-1) ** (i + j) * minor / whole)
    return found
