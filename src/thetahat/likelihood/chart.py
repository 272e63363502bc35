"""The map between the search's coordinates and the parameters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from thetahat.likelihood.links import Constants, Link
from thetahat.numerics.lanes import Lanes


@dataclass(slots=True)
class Chart:
    """Parameter i is `links[i]` of entry i of `basis @ u`. Only a regression needs a basis, to untangle its columns."""

    links: Sequence[Link]
    constants: Sequence[Lanes]  # four for each link, in order; any further ones are not the chart's
    basis: np.ndarray | None = None

    def constants_of(self, i: int) -> Constants:
        anchor, width, low, high = self.constants[4 * i : 4 * i + 4]
        return anchor, width, low, high

    def natural(self, u: np.ndarray) -> np.ndarray:
        """The parameters, then their first and their second derivatives, each in its own link's argument."""
        linear, constants = u if self.basis is None else self.basis @ u, self.constants
        jets = [link.jet(linear[i], *constants[4 * i : 4 * i + 4]) for i, link in enumerate(self.links)]
        if u.ndim > 1:
            jets = [np.broadcast_arrays(*jet, u[0])[:3] for jet in jets]
        return np.array(jets).reshape(len(jets), 3, *u.shape[1:]).swapaxes(0, 1)

    def coordinates(self, values: Sequence[Lanes]) -> np.ndarray:
        linear = [link.coordinate(values[i], self.constants_of(i)) for i, link in enumerate(self.links)]
        u = np.array(np.broadcast_arrays(*linear))
        return u if self.basis is None else np.linalg.solve(self.basis, u)
