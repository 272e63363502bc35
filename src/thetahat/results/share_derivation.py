"""The steps from labels to their probabilities."""

from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np

from thetahat.data.arguments import is_float
from thetahat.derivation.shares import tell
from thetahat.errors import InputError
from thetahat.families.family import Family
from thetahat.results.derivation import Derivation
from thetahat.results.derivation_functions import Functions
from thetahat.results.fit import Fit


class ShareDerivation(Derivation):
    """Of the `categorical`, whose parameters are named after the labels."""

    @classmethod
    def in_general(cls, family: Family) -> "ShareDerivation":
        return cls(family, f"Maximum likelihood for {family!r}", tell(None, {}), True, {})

    @classmethod
    def of_fit(cls, fit: Fit, of: Functions = ()) -> "ShareDerivation":
        estimation = fit._with_rows
        fixed = {name: float(np.ravel(value)[0]) for name, value in estimation.sample.known.items()}
        if of:
            raise InputError("A categorical's derivation takes no of; derived() gives a function of its probabilities.")
        if not estimation.sample.complete or any(map(np.ndim, estimation.sample.known.values())):
            raise InputError(
                "explain() derives a categorical from exact labels, with no probability that differs by row."
            )
        title = f"Maximum likelihood for {fit.family!r}, with this sample's numbers"
        return cls(fit.family, title, tell(estimation, fixed, fit.reason), True, fixed)

    def estimate(self, *values: Any, **keywords: Any) -> NoReturn:
        raise InputError("Each estimate is its label's share of the rows; th.fit counts them.")

    def information(self, n: float | None = None, /, **params: float) -> np.ndarray:
        """Of every label's probability but the last that is given, which the others determine."""
        size = params.pop("n", None) if n is None else n
        chances = _chances(params)
        if size is None or not (is_float(size) and 0 < size < np.inf) or chances is None or self._fixed:
            raise InputError(
                "A categorical's information needs the number of rows and every label's probability, none of them 0 or"
                " fixed, as in information(10, **{'p[a]': 0.3, 'p[b]': 0.7})."
            )
        return size * (np.diag(1 / chances[:-1]) + 1 / chances[-1])


def _chances(params: Mapping[str, Any]) -> np.ndarray | None:
    if len(params) < 2 or not all(is_float(value) and value > 0 for value in params.values()):
        return None
    return np.array(list(params.values()), float) if np.isclose(sum(params.values()), 1) else None
