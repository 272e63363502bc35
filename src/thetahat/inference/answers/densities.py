"""The density and the hazard. Where x has a mass of its own, they are probabilities."""

from collections.abc import Callable

import numpy as np

from thetahat.families import anywhere
from thetahat.families.expressions import Expressions, Parameters
from thetahat.inference.answers.answer import Answer
from thetahat.inference.answers.box import FINE, of_distribution
from thetahat.inference.confidence import Confidence
from thetahat.inference.fitted import Fitted
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr


def pdf(at: Fitted, x: np.ndarray, confidence: Confidence) -> Answer:
    return _of_logarithm(anywhere.log_density, at, x, confidence)


def hazard(at: Fitted, x: np.ndarray, confidence: Confidence) -> Answer:
    """The density over P(X >= x). NaN where the fitted distribution has no value so large."""
    return _of_logarithm(anywhere.log_hazard, at, x, confidence)


def _of_logarithm(
    logarithm: Callable[[Expressions, Parameters, Expr], Expr], at: Fitted, x: np.ndarray, confidence: Confidence
) -> Answer:
    family, found = at.family, Answer.blank(len(x))

    def density(params: Parameters) -> Expr:
        return fn.elementary("exp", logarithm(family.expressions, params, family.observed()))

    def odds(params: Parameters) -> Expr:
        chance = fn.elementary("min", logarithm(family.expressions, params, family.observed()), Expr())
        return chance - fn.log1mexp(chance)

    has_mass = family.values.has_mass(x)
    if len(index := np.flatnonzero(has_mass)):
        found.put(
            index, of_distribution(at.select(index), odds, "odds", confidence, points=FINE, known={"x": x[index]})
        )
    if len(index := np.flatnonzero(~has_mass)):
        found.put(
            index, of_distribution(at.select(index), density, "log", confidence, points=FINE, known={"x": x[index]})
        )
    return found
