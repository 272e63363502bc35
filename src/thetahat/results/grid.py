"""The result of a grid search."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from thetahat.inference.confidence import Confidence
from thetahat.render.words import listed
from thetahat.results.plain import FORMAT_VERSION, frame, plain
from thetahat.results.shown import Plotted

if TYPE_CHECKING:
    import pandas

    from thetahat.render.plots.catalogue import Kind
    from thetahat.render.summary import Summary


@dataclass(frozen=True, eq=False, repr=False)
class GridSearch(Plotted):
    """The log-likelihood at every point of a grid, and the best of them.

    Attributes:
        grid: The values of each parameter, in ascending order.
        surface: The log-likelihood, with an axis for each parameter; -inf where it has no value.
    """

    grid: dict[str, np.ndarray]
    surface: np.ndarray

    @property
    def params(self) -> dict[str, float]:
        """The best point; the first, if several are as good."""
        best = np.unravel_index(self.surface.argmax(), self.surface.shape)
        return {name: values[i].item() for (name, values), i in zip(self.grid.items(), best)}

    @property
    def loglik(self) -> float:
        return float(self.surface.max())

    @property
    def on_edge(self) -> bool:
        """Whether a best point has the least or the greatest value of a parameter, so that better may lie beyond."""
        return bool(self._edges)

    @property
    def skipped(self) -> int:
        """How many points were skipped, since the function has no finite value there."""
        return int(np.count_nonzero(self.surface == -np.inf))

    @property
    def reason(self) -> str:
        """Whether the best point can be trusted, and what to do next."""
        if self.on_edge:
            text = (
                "The best point is on the edge of the grid, so the maximum may lie beyond it; widen the grid"
                f" {listed(self._edges)}, unless the range itself ends there."
            )
        else:
            text = "The best point is inside the grid, and only as exact as its spacing; maximize refines it."
        ties = np.count_nonzero(self._best)
        return text + (f" {ties:,} points are equally good, and the first is shown." if ties > 1 else "")

    @property
    def _best(self) -> np.ndarray:
        return self.surface == self.loglik

    @property
    def _edges(self) -> list[str]:
        best = self._best
        return [
            f"{way} {name} = {values[end]:g}"
            for axis, (name, values) in enumerate(self.grid.items())
            for way, end in (("below", 0), ("above", -1))
            if len(values) > 1 and best.take(end, axis).any()
        ]

    def to_dict(self) -> dict[str, Any]:
        keys = ("params", "loglik", "on_edge", "reason", "skipped", "grid", "surface")
        return plain({"format_version": FORMAT_VERSION} | {key: getattr(self, key) for key in keys})

    def to_columns(self) -> dict[str, Any]:
        """A row for each point."""
        points = np.meshgrid(*self.grid.values(), indexing="ij")
        return {name: values.ravel() for name, values in zip([*self.grid, "loglik"], [*points, self.surface])}

    def to_frame(self) -> "pandas.DataFrame":
        return frame(self.to_columns())

    def summary(self) -> str:
        """What `print` shows."""
        return self._text(Confidence())

    def _summary(self, confidence: Confidence) -> "Summary":
        from thetahat.render.summaries.grid import grid_summary

        return grid_summary(self)

    def _plots(self) -> "dict[str, Kind]":
        from thetahat.render.plots import catalogue

        return catalogue.of_grid(self)
