"""The expected information, and the Cramér-Rao bound that follows from it."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import sympy as sp
from sympy import Expr

from thetahat.derivation.budget import TooHardError
from thetahat.derivation.curvature import Entries, inverse
from thetahat.derivation.evaluate import Data
from thetahat.derivation.expectations import Expectations
from thetahat.derivation.notation import length

_MOST_PARAMETERS, _READABLE, _WORKABLE = 3, 60, 180


@dataclass(frozen=True)
class Fisher:
    params: list[sp.Symbol]
    of_row: Entries
    of_sample: Entries
    bounds: Entries  # the inverse, unless it is singular
    by_squares: bool  # the likelihood has corners, so this comes of the scores' products and not their slopes

    @property
    def needs(self) -> list[str]:
        """The names in its formulas."""
        return sorted(symbol.name for symbol in sp.Tuple(*self.of_row.values()).free_symbols)

    def of_one(self, values: Mapping[str, float]) -> np.ndarray:
        symbols = sp.Tuple(*self.of_row.values()).free_symbols
        data = Data({}, {symbol: values[symbol.name] for symbol in symbols if symbol.name in values})
        entries = self.of_row | {(b, a): entry for (a, b), entry in self.of_row.items()}
        return np.array([[data.value(entries[a, b]) for b in self.params] for a in self.params])


def fisher(mean: Expectations) -> Fisher:
    """For a support that stays put. Raises TooHardError where it has no formula."""
    setting, of_row = mean.setting, {}
    if len(setting.params) > _MOST_PARAMETERS:
        raise TooHardError
    for a, b in itertools.combinations_with_replacement(setting.params, 2):
        function = mean.log.diff(a) * mean.log.diff(b) if setting.nondifferentiable else -mean.log.diff(a, b)
        if length(function) > _WORKABLE and not (setting.tabulated and len(setting.params) == 1):
            raise TooHardError
        of_row[a, b] = mean(function)
    if mean.take_needs() or max(map(length, of_row.values())) > _READABLE:
        raise TooHardError
    of_sample = {pair: setting.signs.factored(setting.total(entry)) for pair, entry in of_row.items()}
    return Fisher(
        setting.params, of_row, of_sample, inverse(setting, setting.params, of_sample), setting.nondifferentiable
    )


def mean_score(mean: Expectations, param: sp.Symbol) -> Expr:
    return mean.setting.signs.factored(mean.setting.total(mean(mean.log.diff(param))))
