"""A function of the parameters whose estimate is wanted too, such as "exp(-rate)" or "sf(2)"."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import sympy as sp
from sympy import Expr

from thetahat.derivation.budget import TooHardError, attempt
from thetahat.derivation.expectations import Expectations
from thetahat.derivation.notation import Call, Figure, Word, by_row, plain_roots
from thetahat.derivation.roots import roots
from thetahat.derivation.translate import exact, translate
from thetahat.derivation.working import Working, estimates
from thetahat.estimation.result import Estimation

_OF_DISTRIBUTION = ("sf", "cdf", "pdf", "quantile", "mean", "variance")


@dataclass
class Function:
    name: str
    asked: Expr  # as it was written
    formula: Expr  # in the parameters alone
    points: list[Expr]  # the values that it takes to lie in the support
    answers: list[tuple[Estimation, float, float]] = field(default_factory=list)  # the engine's value and error


def function_of(working: Working, mean: Expectations, name: str, text: str) -> Function | None:
    """None if it has no formula in the parameters."""
    setting, points = working.setting, []
    names = {param.name: param for param in setting.params} | setting.known

    def declared(formula: str | None, **more: Expr) -> Expr:
        if formula is None:
            raise TooHardError
        return plain_roots(translate(formula, names | more, setting.family.where))

    def inside(at: Expr) -> Expr:
        points.append(at)
        return at

    def tail(at: Expr, upper: bool) -> Expr:
        return sp.Add(*map(setting.signs.factored, sp.Add.make_args(setting.tail(inside(at), upper))))

    def quantile(q: Expr) -> Expr:
        if setting.family.quantile or setting.family.discrete:
            return declared(setting.family.quantile, q=q)
        t = sp.Dummy(**setting.x.assumptions0)
        found = roots(setting.tail(t, False) - q, t, (setting.low, setting.high), setting.signs)
        if found is None or len(found.values) != 1:
            raise TooHardError
        return plain_roots(found.values[0])

    def variance() -> Expr:
        return mean.simplified(mean(setting.x**2) - mean(setting.x) ** 2)

    calls: dict[str, Callable[..., Expr]] = {
        "sf": partial(tail, upper=True),
        "cdf": partial(tail, upper=False),
        "pdf": lambda at: mean.density.xreplace({setting.x: inside(at)}),
        "quantile": quantile,
        "mean": lambda: declared(setting.family.mean) if setting.family.mean else mean(setting.x),
        "variance": lambda: attempt(partial(declared, setting.family.moments.variance)) or variance(),
    }
    named = {call: partial(Call, Word(call)) for call in _OF_DISTRIBUTION}
    asked, formula = (
        attempt(partial(translate, text, names, setting.family.where, each | {"number": _as_written}), 2_000_000)
        for each in (named, calls)
    )
    if asked is None or formula is None or by_row(formula):
        return None
    return Function(name, asked, formula, points)


def _as_written(value: float) -> Expr:
    """1.645 stays so, and does not become 329/200."""
    return exact(value) if value % 0.25 == 0 else Figure(f"000 {value!r}", positive=True)


def answered(working: Working, function: Function, answers: Sequence[tuple[Estimation, float, float]]) -> bool:
    """Keep the engine's answers that the formula should give, and say whether it does."""
    setting = working.setting
    for estimation, value, error in answers:
        data, at = setting.data(estimation.sample), estimates(setting, estimation)
        low, high = data.value(setting.low, at), data.value(setting.high, at)
        if math.isfinite(value) and all(low <= data.value(point, at) <= high for point in function.points):
            if not math.isclose(data.value(function.formula, at), value, rel_tol=1e-6, abs_tol=1e-12):
                return False
            function.answers.append((estimation, value, error))
    return True
