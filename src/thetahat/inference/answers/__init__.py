"""Answers that follow from a fit, each for a batch of fitted distributions at once."""

from thetahat.inference.answers.answer import Answer, estimates, parameter
from thetahat.inference.answers.densities import hazard, pdf
from thetahat.inference.answers.formulas import formula
from thetahat.inference.answers.moments import limited_mean, mean, require_line, tvar, variance
from thetahat.inference.answers.quantiles import above_atom, quantile
from thetahat.inference.answers.tails import tail

__all__ = [
    "Answer",
    "above_atom",
    "estimates",
    "formula",
    "hazard",
    "limited_mean",
    "mean",
    "parameter",
    "pdf",
    "quantile",
    "require_line",
    "tail",
    "tvar",
    "variance",
]
