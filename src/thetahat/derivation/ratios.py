"""The ratio L(N) / L(N - 1), which does for a whole number what the score does for a continuous parameter."""

from typing import NamedTuple

import sympy as sp
from sympy import Expr

from thetahat.derivation.budget import TooHardError, attempt
from thetahat.derivation.notation import Holds, Row, kept, length, opened
from thetahat.derivation.products import base_of, powers_in
from thetahat.derivation.roots import roots
from thetahat.derivation.setting import Setting
from thetahat.derivation.sums import spread, terms

_LONGEST_STEP = 3  # of a gamma function's argument, which is written out in that many factors


class Ratio(NamedTuple):
    """Of one row's likelihoods. Both sides are positive."""

    top: Expr
    bottom: Expr
    side: int | None  # whether it is proved to stay above 1, or below (-1)
    falls: bool  # proved, as the parameter grows
    line: tuple[Expr, Expr] | None  # (a, b), if it is at least 1 just where a N <= b
    log: Expr  # of the whole sample's ratio
    root: Expr | None  # where that falls through 0

    @property
    def value(self) -> Expr:
        return opened(self.top) / opened(self.bottom)

    @property
    def by_row(self) -> bool:
        return bool(self.value.atoms(Row))


def ratio(setting: Setting, param: sp.Symbol) -> Ratio:
    """For exact rows."""
    log, signs = setting.log_density, setting.signs
    if not (setting.complete and setting.explicit) or any(each.has(param) for each in log.atoms(Holds)):
        raise TooHardError
    difference = sp.Add(*(_difference(term, param) for term in terms(log) if term.has(param)))
    sides = {True: sp.S.One, False: sp.S.One}
    for logged, exponent in powers_in(difference, [param]).items():
        negative, base = exponent.could_extract_minus_sign(), base_of(logged) or sp.E
        sides[not negative] *= kept(base) ** (-exponent if negative else exponent)
    top, bottom = sides[True], sides[False]
    gap, line = sp.expand(opened(top) - opened(bottom)), None
    if gap.is_polynomial(param) and sp.degree(gap, param) == 1 and signs(gap.coeff(param)) == -1:
        line = signs.factored(-gap.coeff(param)), signs.factored(gap.coeff(param, 0))
    falls = signs(signs.factored(difference.diff(param))) == -1
    whole = setting.collected(spread(setting.total(difference), [param]))
    root = attempt(lambda: _root(setting, whole, param)) if falls else None
    return Ratio(top, bottom, signs(gap), falls, line, whole, root)


def _root(setting: Setting, log: Expr, param: sp.Symbol) -> Expr | None:
    logs = sorted((each for each in log.atoms(sp.log) if each.has(param)), key=length)
    if len(logs) == 2 and sp.expand(log.coeff(logs[0]) + log.coeff(logs[1])) == 0:
        quotient = sp.log(logs[0].args[0] / logs[1].args[0], evaluate=False)
        log = log.xreplace({logs[0]: quotient, logs[1]: sp.S.Zero})
    found = roots(log, param, setting.range_of(param), setting.signs)
    return found.values[0] if found and len(found.values) == 1 else None


def _difference(term: Expr, param: sp.Symbol) -> Expr:
    """The term at N, less that at N - 1."""
    factor, function = term.as_independent(param, as_Add=False)
    step = function.args[0].diff(param) if isinstance(function, sp.loggamma) else sp.S.Half
    if step.is_Integer and 0 < abs(step) <= _LONGEST_STEP:
        greater = function.args[0] - min(step, 0)
        return sp.sign(step) * factor * sp.Add(*(sp.log(greater - j) for j in range(1, abs(step) + 1)))
    return term - term.xreplace({param: param - 1})
