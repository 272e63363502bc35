"""The functions that carry a parameter to the scale of its predictor."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from thetahat.families.domain import Domain
from thetahat.numerics import scipy_special as special
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr

_log_ndtr = fn.primitive("log_ndtr")


class LinkFunction(NamedTuple):
    name: str
    predictor: Callable[..., np.ndarray]  # of the parameter
    parameter: Callable[..., np.ndarray]  # of the predictor
    expression: Callable[[Expr], Expr]  # the same
    reach: tuple[float, float]  # the values that it can give the parameter

    def __reduce__(self) -> tuple[object, ...]:
        return _named, (self.name,)

    def of(self, name: str) -> str:
        return name if self.name == "identity" else f"{self.name}({name})"


def _from_log_odds(log_odds: Callable[[Expr], Expr]) -> Callable[[Expr], Expr]:
    """Written so, both p and 1 - p keep their digits."""
    return lambda predictor: fn.elementary("expit", log_odds(predictor))


LINK_FUNCTIONS = {
    each.name: each
    for each in (
        LinkFunction("identity", np.asarray, np.asarray, lambda eta: eta, (-math.inf, math.inf)),
        LinkFunction("log", np.log, np.exp, lambda eta: fn.elementary("exp", eta), (0, math.inf)),
        LinkFunction("logit", special.logit, special.expit, _from_log_odds(lambda eta: eta), (0, 1)),
        LinkFunction(
            "probit", special.ndtri, special.ndtr, _from_log_odds(lambda eta: _log_ndtr(eta) - _log_ndtr(-eta)), (0, 1)
        ),
        LinkFunction(
            "cloglog",
            lambda p: np.log(-np.log1p(-p)),
            lambda eta: -np.expm1(-np.exp(eta)),
            _from_log_odds(lambda eta: fn.log_cloglog(eta) + fn.elementary("exp", eta)),
            (0, 1),
        ),
    )
}


def _named(name: str) -> LinkFunction:
    return LINK_FUNCTIONS[name]


def link_function(domain: Domain, name: str | None = None) -> LinkFunction:
    """By default, the one that keeps a parameter with this range inside it."""
    is_probability = domain.low >= 0 and domain.high <= 1
    return LINK_FUNCTIONS[name or ("logit" if is_probability else "log" if domain.low >= 0 else "identity")]


def suitable_links(domain: Domain) -> list[str]:
    """Those of a probability suit nothing else."""
    return list(LINK_FUNCTIONS) if link_function(domain).name == "logit" else ["identity", *["log"] * (domain.high > 0)]
