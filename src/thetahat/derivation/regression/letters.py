"""The letters that stand for a regression's columns and coefficients, whose own names are too long for equations."""

import itertools
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp
from sympy import Expr

from thetahat.data.sample import Sample
from thetahat.derivation.notation import Bell, Phi, Row
from thetahat.likelihood.predictors.linear import LinearPredictor

_INVERSE_LINKS = {
    "identity": lambda eta: eta,
    "log": sp.exp,
    "logit": lambda eta: 1 / (1 + sp.exp(-eta)),
    "probit": Phi,
    "cloglog": lambda eta: 1 - sp.exp(-sp.exp(eta)),
}
# Their slopes, in the parameter itself wherever books write them so.
_SLOPES = {
    "identity": lambda eta, value: sp.S.One,
    "log": lambda eta, value: value,
    "logit": lambda eta, value: value * (1 - value),
    "probit": lambda eta, value: Bell(eta),
    "cloglog": lambda eta, value: (1 - value) * sp.exp(eta),
}


@dataclass(frozen=True)
class Predictor:
    """A linear predictor in letters: eta_i = b0 + b1 x_i."""

    engine: LinearPredictor
    eta: Row
    score: Row  # the slope of a row's log-likelihood in eta
    weight: Row  # minus its second derivative
    coefficients: list[sp.Symbol]
    columns: list[Expr]  # 1 for the intercept
    offset: Expr

    @property
    def inverse_link(self) -> Expr:
        return _INVERSE_LINKS[self.engine.link.name](self.eta)

    def slope(self, value: Expr) -> Expr:
        """Of the parameter in the predictor, where the parameter has this value."""
        return _SLOPES[self.engine.link.name](self.eta, value)

    @property
    def formula(self) -> Expr:
        return sp.Add(*(b * x for b, x in zip(self.coefficients, self.columns)), self.offset)

    def matrix(self, sample: Sample) -> np.ndarray:
        """The design as (rows, coefficients), neither centred nor scaled."""
        design, rows = self.engine.design, slice(0, sample.rows)
        ones = np.ones((int(design.has_intercept), sample.rows))
        dense = design.dense_rows(sample.covariates, rows, np.zeros(len(design.dense)))
        levels = [np.arange(each.size)[:, None] == each.columns(sample.covariates, rows) for each in design.indicators]
        return np.vstack([ones, dense, *levels])[design.order].T


def unused(choices: str, taken: Collection[str]) -> str:
    """The first that is none of these names, with or without a number after it."""
    stems = {re.sub(r"\d+$", "", name) for name in taken}
    longer = (choices.split()[0] * times for times in itertools.count(2))
    return next(each for each in itertools.chain(choices.split(), longer) if each not in stems)


def lettered(predictors: Sequence[LinearPredictor], taken: Collection[str]) -> list[Predictor]:
    """A term that several formulas have is one column, and their coefficients are numbered on from each other's."""
    x, b, eta, u, w, o = (unused(each, taken) for each in ("x z", "b c", "eta nu", "u s", "w v", "offset"))
    terms = list(dict.fromkeys(name for each in predictors for name in _terms(each) if name is not None))
    columns = {name: Row(x + str(j) * (len(terms) > 1), real=True) for j, name in enumerate(terms, 1)}
    numbers, found = itertools.count(0 if predictors[0].design.has_intercept else 1), []
    for position, each in enumerate(predictors, 1):
        mark = str(position) * (len(predictors) > 1)
        own = [sp.S.One if name is None else columns[name] for name in _terms(each)]
        coefficients = [sp.Symbol(f"{b}{next(numbers)}", real=True) for _ in own]
        offset = Row(o + mark, real=True) if each.design.offsets else sp.S.Zero
        predictor, score, weight = (Row(name + mark, real=True) for name in (eta, u, w))
        found.append(Predictor(each, predictor, score, weight, coefficients, own, offset))
    return found


def _terms(predictor: LinearPredictor) -> list[str | None]:
    """None for the intercept."""
    return [name if term else None for name, term in zip(predictor.design.names, predictor.design.terms)]
