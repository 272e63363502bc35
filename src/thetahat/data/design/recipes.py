"""The two kinds of formula, before and after they have seen the rows."""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType

from thetahat.data.design.covariates import Covariates
from thetahat.data.design.curve import Curve
from thetahat.data.design.design import Design
from thetahat.data.design.formula import Formula
from thetahat.data.given import Given

# Each by the parameter that it drives.
Formulas = Mapping[str, Formula | Curve]
Designs = Mapping[str, Design | Curve]
NO_DESIGNS: Designs = MappingProxyType({})


def learned(formulas: Formulas, given: Given, covariates: Covariates) -> dict[str, Design | Curve]:
    """As these rows define them. The values of their factors in the rows are added to `covariates`."""
    designs: dict[str, Design | Curve] = {}
    for name, formula in formulas.items():
        if isinstance(formula, Curve):
            covariates.update(formula.covariates(given))
        designs[name] = formula if isinstance(formula, Curve) else Design.learn(formula, given, covariates)
    return designs


def curves_among(designs: Designs) -> dict[str, Curve]:
    return {name: each for name, each in designs.items() if isinstance(each, Curve)}


def linear_among(designs: Designs) -> dict[str, Design]:
    return {name: each for name, each in designs.items() if isinstance(each, Design)}


def starting_from(designs: Designs, values: Mapping[str, float]) -> Designs:
    """A curve's terms may swap places, so a fit to like rows must start from the estimates that it is compared with."""
    curves = curves_among(designs).items()
    return {**designs, **{name: replace(each, start=tuple(values[n] for n in each.names)) for name, each in curves}}
