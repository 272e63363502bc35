"""The numerical value of a derived expression on a sample."""

import math
import operator
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
import scipy.special
import sympy as sp
from sympy import Expr

from thetahat.derivation import notation as nt
from thetahat.numerics.special import log_zeta1p

_WHOLE = 1e-12  # 3 / 0.3 is 10, whichever way it is rounded


def _zeta(s: Any, order: float) -> Any:
    log, first, second = log_zeta1p(s - 1, wrt=(0,))
    return np.exp(log) * (1, first, second + first**2)[int(order)]


def _log_choose(n: Any, k: Any) -> Any:
    return scipy.special.gammaln(n + 1) - scipy.special.gammaln(k + 1) - scipy.special.gammaln(n - k + 1)


def _product(*factors: Any) -> Any:
    return reduce(operator.mul, sorted(factors, key=np.ndim))


_FUNCTIONS: dict[object, Callable[..., Any]] = {
    sp.Add: lambda *terms: reduce(operator.add, terms),
    sp.Mul: _product,
    sp.Pow: operator.pow,
    sp.Max: lambda *args: reduce(np.maximum, args),
    sp.Min: lambda *args: reduce(np.minimum, args),
    **{getattr(sp, name): getattr(np, name) for name in ["exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh"]},
    **{getattr(sp, "a" + name): getattr(np, "arc" + name) for name in ["tan", "tan2", "sinh"]},
    **{getattr(sp, name): getattr(scipy.special, name) for name in ["gamma", "beta", "erf", "erfc"]},
    sp.loggamma: scipy.special.gammaln,
    sp.polygamma: lambda order, u: scipy.special.polygamma(int(order), u) if order else scipy.special.psi(u),
    sp.factorial: lambda u: scipy.special.gamma(u + 1),
    sp.binomial: scipy.special.binom,
    sp.besseli: scipy.special.iv,
    sp.floor: lambda u: np.floor(u + _WHOLE * abs(u)),
    sp.ceiling: lambda u: np.ceil(u - _WHOLE * abs(u)),
    nt.Kept: lambda inside: inside,
    nt.Size: np.abs,
    nt.Sign: np.sign,
    nt.Where: np.where,
    nt.Root: lambda radicand, degree: np.cbrt(radicand) if np.all(degree == 3) else radicand ** (1 / degree),
    nt.Phi: scipy.special.ndtr,
    nt.Probit: scipy.special.ndtri,
    nt.Bell: lambda z: np.exp(-z * z / 2) / math.sqrt(2 * math.pi),
    nt.Zeta: _zeta,
}
_LOGS: dict[object, Callable[..., Any]] = {  # of functions that overflow long before their logarithms do
    sp.factorial: lambda u: scipy.special.gammaln(u + 1),
    sp.binomial: _log_choose,
    nt.Phi: scipy.special.log_ndtr,
}
_RELATIONS = {"<": np.less, "<=": np.less_equal, "=": np.equal}


@dataclass
class RowValues:
    """The values of one set of rows."""

    size: int
    columns: Mapping[nt.Row, np.ndarray]
    weights: np.ndarray | None


@dataclass
class Data:
    """Callers silence NumPy's warnings. Whatever has no value is NaN."""

    blocks: Mapping[nt.RowSet, RowValues]
    known: Mapping[sp.Symbol, float]
    _statistics: dict[Hashable, float] = field(default_factory=dict)

    def value(self, expression: Expr, at: Mapping[sp.Symbol, float] | None = None) -> float:
        values = {symbol: np.float64(value) for symbol, value in {**self.known, **(at or {})}.items()}
        return float(self._value(expression, values, {}))

    def each(self, expression: Expr, rows: nt.RowSet, at: Mapping[sp.Symbol, Any]) -> np.ndarray:
        """The value in each of the rows."""
        block = self.blocks[rows]
        values = {symbol: np.float64(value) for symbol, value in {**self.known, **at}.items()} | dict(block.columns)
        return np.broadcast_to(self._value(expression, values, {}), block.size)

    def _value(self, node: Expr, values: Mapping[sp.Symbol, Any], seen: dict[Expr, Any]) -> Any:
        if isinstance(node, nt.Figure):
            return np.float64(node.digits)
        if node.is_Symbol:
            return values.get(node, np.float64("nan"))
        if node.is_Atom:
            return np.float64(node if node.is_extended_real else "nan")
        if isinstance(node, nt.Statistic):
            at = {symbol: values[symbol] for symbol in node.free_symbols if symbol in values}
            key = node, frozenset(at.items())
            if key not in self._statistics:
                self._statistics[key] = self._statistic(node, at)
            return np.float64(self._statistics[key])
        if node not in seen:
            function, args = _FUNCTIONS.get(node.func), node.args
            if isinstance(node, nt.Holds):
                function, args = _RELATIONS[args[1].name], args[::2]
            elif isinstance(node, sp.log) and args[0].func in _LOGS:
                function, args = _LOGS[args[0].func], args[0].args
            found = function(*(self._value(arg, values, seen) for arg in args)) if function else "nan"
            seen[node] = np.asarray(found, float)[()]
        return seen[node]

    def _statistic(self, node: nt.Statistic, at: Mapping[sp.Symbol, Any]) -> float:
        block = self.blocks[node.rows]
        if not block.size:
            return 0.0 if isinstance(node, nt.Total) else math.nan
        values, weights = self.each(node.body, node.rows, at), block.weights
        if isinstance(node, nt.Total):
            return (values if weights is None else values * weights).sum()
        if isinstance(node, nt.Nth):
            return values[int(node.args[2]) - 1]
        if isinstance(node, nt.Median):
            if weights is None:
                return float(np.median(values))
            halves = (
                np.quantile(side * values, 0.5, weights=weights, method="inverted_cdf") * side for side in (1, -1)
            )
            return sum(halves) / 2
        return values.min() if isinstance(node, nt.Least) else values.max()
