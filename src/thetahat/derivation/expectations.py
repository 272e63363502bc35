"""The expected value of a function of one row, as a formula that is checked against the engine's own density."""

import math
from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy as sp
from sympy import Expr

from thetahat.data.sample import Sample
from thetahat.data.support import known_ends
from thetahat.derivation.budget import TooHardError, attempt
from thetahat.derivation.evaluate import Data, RowValues
from thetahat.derivation.examples import points
from thetahat.derivation.integrals import Integrals
from thetahat.derivation.notation import Holds, Sign, Word, length, plain_roots
from thetahat.derivation.setting import Setting
from thetahat.derivation.sums import separate, terms
from thetahat.likelihood.distribution import by_row, log_density
from thetahat.numerics.batch import scalar
from thetahat.numerics.integrate import log_integral

_READABLE, _MOST_TERMS = 60, 4000
_POINTS, _CHECKS = 8, 2  # how many values of the parameters are tried, and at how many a formula must be right
_SIZE = 7  # of the samples that a formula in their size is checked for


class Expectations:
    """For rows that are exact and have no window. `size` stands for their number. Integrals are slow."""

    def __init__(self, setting: Setting, sample: Sample, integrate: bool = True) -> None:
        self.setting, self._sample, self._integrate = setting, sample, integrate
        self.size = sp.Dummy("n", positive=True)
        self.log = setting.log_density
        self._needs: dict[Expr, set[Expr]] = {}  # what must be positive for each expectation to be finite
        self._needed: set[Expr] = set()
        self._found: dict[Expr, Expr | None] = {}

    def __call__(self, function: Expr) -> Expr:
        """Raises TooHardError if it has no formula that is found, and right."""
        if function.has(sp.nan):
            raise TooHardError
        parts = (term.as_independent(self.setting.x, as_Add=False) for term in terms(function))
        return self.simplified(sp.Add(*(outside * self.whole(inside) for outside, inside in parts)))

    def take_needs(self) -> set[Expr]:
        """Of the expectations that have been asked for since the last call."""
        needed, self._needed = self._needed, set()
        return needed

    def simplified(self, expression: Expr) -> Expr:
        return Integrals(self.setting.signs).simplified(expression)

    def chance(self, low: Expr, high: Expr) -> Expr:
        """Of a value between these, which lie in the support."""
        t = sp.Dummy(**self.setting.x.assumptions0)
        return Integrals(self.setting.signs).over(self.density.xreplace({self.setting.x: t}), t, low, high)

    @cached_property
    def density(self) -> Expr:
        setting = self.setting
        return plain_roots(setting.density) if setting.formula == "pdf" else sp.exp(self.log)

    def whole(self, function: Expr) -> Expr:
        """Likewise, without taking it apart."""
        if function == 1:
            return function
        if function not in self._found:
            self._found[function] = None
            for way in (self._by_cases, self._by_identities, self._by_integral):
                found = attempt(partial(way, function), 600_000)
                if found is not None and length(found) <= _READABLE and self._agrees(function, found):
                    self._found[function] = found
                    break
        if (found := self._found[function]) is None:
            raise TooHardError
        self._needed |= self._needs.get(function, set())
        return found

    def _by_cases(self, function: Expr) -> Expr | None:
        setting, x = self.setting, self.setting.x
        if function.is_Pow and isinstance(function.base, Sign) and function.exp.is_even:
            return sp.S.One
        if not setting.family.discrete:
            return None
        factors = (each.as_base_exp()[0] for each in sp.Mul.make_args(function))
        values = [each.args[2] for each in factors if isinstance(each, Holds) and each.args[:2] == (x, Word("="))]
        if not (values := values[:1] or setting.outcomes):
            return None
        return self.simplified(sp.Add(*((function * self.density).xreplace({x: value}) for value in values)))

    def _by_identities(self, function: Expr) -> Expr | None:
        parts = self._opened(function)
        if parts.keys() - {1} <= self._identities.keys():
            return self.simplified(sp.Add(*(factor * self._identities.get(key, 1) for key, factor in parts.items())))
        return None

    def _opened(self, function: Expr) -> dict[Expr, Expr]:
        """As the factor of each function of x."""
        parts: dict[Expr, Expr] = {}
        for outside, inside in separate(function, deep=True):
            factor, key = inside.as_independent(self.setting.x, as_Add=False)
            parts[key] = parts.get(key, sp.S.Zero) + outside * factor
        return parts

    @cached_property
    def _identities(self) -> dict[Expr, Expr]:
        """Bartlett's: a score has the mean 0, and its square that of minus its slope. Each may give one expectation."""
        setting, found = self.setting, {}
        smooth = [param for param in setting.params if param not in setting.moving + setting.discrete]
        equations = [self.log.diff(param) for param in smooth]
        if setting.family.discrete and len(smooth) == 1:  # where no integral will give a variance
            equations += [score**2 + score.diff(*smooth) for score in equations]
        opened = [self._opened(each) for each in equations if length(each) <= 2 * _READABLE]
        for key in {key for parts in opened for key in parts if key.has(Holds)}:
            if (value := self._by_cases(key)) is not None:
                found[key] = value
        for parts in opened * len(opened):
            unknown = [key for key in parts.keys() - found.keys() - {1} if setting.signs.factored(parts[key]) != 0]
            if len(unknown) == 1:
                rest = sp.Add(*(factor * found.get(key, int(key == 1)) for key, factor in parts.items()))
                found[unknown[0]] = setting.signs.factored(-rest / parts[unknown[0]])
        return found

    def _by_integral(self, function: Expr) -> Expr | None:
        """As a ratio, in which the density's constant factor cancels."""
        setting = self.setting
        if setting.family.discrete or setting.family.atom or not self._integrate:
            return None
        integrals, (kernel, mass) = Integrals(setting.signs), self._kernel
        found = integrals.simplified(integrals.over(kernel, setting.x, setting.low, setting.high, function) / mass)
        self._needs[function] = integrals.needs
        return found

    @cached_property
    def _kernel(self) -> tuple[Expr, Expr]:
        setting = self.setting
        kernel = self.density.as_independent(setting.x, as_Add=False)[1]
        return kernel, Integrals(setting.signs).over(kernel, setting.x, setting.low, setting.high)

    def _agrees(self, function: Expr, formula: Expr) -> bool:
        agreed = 0
        for params, values in self._points:
            data = Data({}, values)
            if all(data.value(need) > 0.5 for need in self._needs.get(function, ())):
                mean, spread = self._numerically(function, params, values)
                if math.isfinite(mean) and not abs(data.value(formula) - mean) < 1e-6 * spread:
                    return False
                agreed += math.isfinite(mean)
                if agreed == _CHECKS:
                    break
        return agreed > 0

    @cached_property
    def _points(self) -> list[tuple[dict[str, Any], dict[sp.Symbol, float]]]:
        """Ordinary values of the parameters, as the engine takes them and by symbol."""
        setting, found = self.setting, []
        known = {name: float(np.ravel(value)[0]) for name, value in self._sample.known.items()}
        for point, _ in zip(points(setting.family, known, np.random.default_rng(1)), range(_POINTS)):
            symbols = {each: point[each.name] for each in (*setting.params, *setting.known.values()) if each.is_Symbol}
            given = {name: scalar(value) for name, value in point.items()}
            found.append((by_row(setting.family, Sample(np.empty(0)), given), symbols | {self.size: _SIZE}))
        return found

    def _numerically(
        self, function: Expr, params: dict[str, Any], values: Mapping[sp.Symbol, float]
    ) -> tuple[float, float]:
        """The mean, and that of a bound on its size, which also keeps the integrand positive."""
        setting, family = self.setting, self.setting.family

        def weighted(x: np.ndarray, share: np.ndarray, wrt: tuple[int, ...]) -> tuple[np.ndarray]:
            rows = RowValues(np.size(x), {setting.x: np.ravel(x)}, None)
            value = Data({setting.all: rows}, values).each(function, setting.all, {}).reshape(np.shape(x))
            return (log_density(family, x, params) + np.log(2 * np.hypot(1, value) + share * value),)

        low, high = map(float, known_ends(family, params))
        if family.discrete:
            x = np.arange(max(low, -_MOST_TERMS), min(high, _MOST_TERMS) + 1)
            each = np.nan_to_num(np.exp(weighted(x, np.array([[1.0], [0.0]]), ())[0]))
            (shifted, bound), rest = each.sum(1), each[1, abs(x) > _MOST_TERMS / 2].sum()
        else:
            (shifted, bound), rest = (
                np.exp(log_integral(weighted, np.full(2, low), np.full(2, high), [np.array([1.0, 0.0])])[0]),
                0.0,
            )
        return float(shifted - bound) if bound > 1 and rest < 1e-9 else math.nan, float(bound)
