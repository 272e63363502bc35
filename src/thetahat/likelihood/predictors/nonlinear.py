"""A parameter that is a nonlinear function of coefficients and covariates, with exact derivatives."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from thetahat.data.design.covariates import Covariates
from thetahat.data.design.curve import Curve
from thetahat.families.domain import Domain
from thetahat.likelihood.links import off_boundary
from thetahat.likelihood.predictors.link_functions import LINK_FUNCTIONS
from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import Jet
from thetahat.symbolic.algebra import Expr, lift, symbol
from thetahat.symbolic.calculus import substitute
from thetahat.symbolic.codegen import jet_function
from thetahat.symbolic.functions import Primitive
from thetahat.symbolic.language import express

_PROBED = 100  # rows


class CurveFunction:
    """To the family's formulas it is one primitive, so they neither rewrite it nor hide a value outside the range."""

    def __init__(self, curve: Curve, domain: Domain) -> None:
        self.coefficients, self.domain, self.link = curve.names, domain, LINK_FUNCTIONS[curve.link or "identity"]
        self.covariates = {f"{column}.column": column for column in curve.columns}  # each symbol, and its column
        names = {name: symbol(name) for name in curve.names} | {name: lift(value) for name, value in curve.held}
        names |= {column: symbol(name) for name, column in self.covariates.items()}
        formula = self.link.expression(express(curve.right_side, names))
        self._formula, self.unguarded = formula, curve.unguarded
        self._jet = jet_function(formula, [*curve.names, *self.covariates], self.covariates)
        self._primitive = Primitive(repr((curve, domain)), self.jet, positive=domain.low >= 0)

    def expression(self, coefficients: Mapping[str, Expr], written_out: bool = False) -> Expr:
        """Written out, its derivatives share their sums over rows, which halves the time of a pass."""
        if written_out:
            return substitute(self._formula, {name: coefficients[name] for name in self.coefficients}).sealed()
        return self._primitive(*(coefficients[name] for name in self.coefficients), *map(symbol, self.covariates))

    def at(self, coefficients: Iterable[Numbers], covariates: Covariates, wrt: tuple[int, ...] = ()) -> Jet:
        return self.jet(*coefficients, *(covariates[column] for column in self.covariates.values()), wrt=wrt)

    def needs_care(self, coefficients: Sequence[float], covariates: Covariates) -> bool:
        """Whether it can leave its parameter's range, or lacks a derivative in some rows, such as those nearest 0."""
        if self.link.reach[0] < self.domain.low or self.link.reach[1] > self.domain.high:
            return True
        columns = [covariates[column] for column in self.covariates.values()]
        rows = [i for each in columns for i in (abs(each).argmin(), *range(0, len(each), 1 + len(each) // _PROBED))]
        found = self._jet(
            *np.array(coefficients), *(each[rows] for each in columns), wrt=tuple(range(len(coefficients)))
        )
        return not all(np.isfinite(each).all() for each in found)

    def jet(self, *arguments: np.ndarray, wrt: tuple[int, ...] = ()) -> Jet:
        """Of the coefficients and then the covariates. NaN where the value is outside the parameter's range."""
        value, *derivatives = self._jet(*arguments, wrt=wrt)
        shape, domain = np.broadcast_shapes(*map(np.shape, arguments)), self.domain
        if not domain.low < np.min(value, initial=np.inf) <= np.max(value, initial=-np.inf) < domain.high:
            value = off_boundary({"": domain}, {"": np.where(domain.contains(value), value, np.nan)[()]})[""]
        # At a dose of 0 a curve has levelled off, and its derivatives come to 0 times infinity.
        derivatives = [np.where(np.isnan(each), 0.0, each) if np.isnan(each.sum()) else each for each in derivatives]
        return tuple(each if each.shape == shape else np.full(shape, each) for each in (value, *derivatives))
