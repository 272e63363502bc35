"""The law of the likelihood-ratio statistic: a chi-square, or a mixture of them where the null is on the boundary.

The mixtures are those of Self and Liang (1987), "Asymptotic properties of maximum likelihood estimators and likelihood
ratio tests under nonstandard conditions".
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from thetahat.estimation.result import Estimation
from thetahat.numerics.batch import scalar
from thetahat.numerics.scipy_special import chdtrc
from thetahat.numerics.tolerances import BOUNDARY


class Mixture(NamedTuple):
    shares: dict[int, float]  # degrees of freedom -> weight
    bound: bool = False  # the true weights are not known, and these give the highest p-value that any could

    def pvalue(self, statistic: float) -> float:
        if statistic <= 0:
            return 1.0
        return float(sum(share * chdtrc(df, statistic) for df, share in self.shares.items() if df))

    def __str__(self) -> str:
        if len(self.shares) == 1:
            return f"chi-square({next(iter(self.shares))})"
        law = " + ".join(f"{share:.2g} chi-square({df})" for df, share in self.shares.items())
        return law + (", an upper bound" if self.bound else "")


def mixture(df: int, boundaries: int, correlation: float = math.nan) -> Mixture:
    """Of `df` constraints, `boundaries` can be left on one side only; `correlation` is that of two such estimates."""
    if not boundaries:
        return Mixture({df: 1.0})
    if boundaries == 2 <= df and abs(correlation) < 1:
        both = 0.25 + math.asin(correlation) / (2 * math.pi)
        return Mixture({df - 2: 0.5 - both, df - 1: 0.5, df: both})
    return Mixture({df - 1: 0.5, df: 0.5}, bound=boundaries > 1)


def inward_correlation(estimation: Estimation, at: Mapping[str, float], on_boundary: Sequence[str]) -> float:
    """The correlation of two estimates, each measured inward from its boundary, by the curvature at the null's fit.

    NaN where the likelihood does not curve down there.
    """
    u = np.clip(estimation.parameters.coordinates([scalar(at[name]) for name in estimation.names]), -BOUNDARY, BOUNDARY)
    information = -replace(estimation, solution=estimation.solution._replace(u=u)).derivatives()[1]
    if not np.isfinite(information).all() or np.linalg.eigvalsh(information).min() <= 0:
        return math.nan
    i, j = (estimation.names.index(name) for name in on_boundary)
    inward = math.prod(estimation.parameters.links[k].side(np.sign(u[k])) for k in (i, j))
    cov = np.linalg.inv(information)
    return float(inward * cov[i, j] / math.sqrt(cov[i, i] * cov[j, j]))
