"""Several fits of the same data, ranked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from thetahat.data.arguments import numeric
from thetahat.data.origin import Origin
from thetahat.errors import NoEstimateError
from thetahat.inference.confidence import Confidence, Method, Side
from thetahat.results.estimate import Estimate
from thetahat.results.fit import Fit
from thetahat.results.plain import FORMAT_VERSION, frame, plain
from thetahat.results.shown import Plotted

if TYPE_CHECKING:
    import pandas

    from thetahat.render.plots.catalogue import Kind
    from thetahat.render.summary import Summary


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Sequence[Fit], Plotted):
    """The fits that have an estimate, best first by AIC. A position or one of `names` picks one."""

    _fits: tuple[Fit, ...]
    names: tuple[str, ...]  # each one's family, with any formulas and fixed values
    _excluded: tuple[tuple[str, str], ...]
    reading: str  # "counts" or "measurements"
    notes: tuple[str, ...] = ()
    _origin: Origin | None = None

    @property
    def best(self) -> Fit:
        if not self._fits:
            raise NoEstimateError("No family has an estimate for these data; `excluded` has each one's reason.")
        return self._fits[0]

    @property
    def excluded(self) -> dict[str, str]:
        """The families that are not ranked, each with the reason."""
        return dict(self._excluded)

    def __len__(self) -> int:
        return len(self._fits)

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return self._fits[key]
        if key in self.names:
            return self._fits[self.names.index(key)]
        raise KeyError(f"{key} is not ranked. {self.excluded.get(key, 'It was not among the families.')}")

    def __contains__(self, item: object) -> bool:
        return any(item is fit or item == name for name, fit in zip(self.names, self._fits))

    def quantile(
        self, q: ArrayLike, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> dict[str, Estimate]:
        """Each family's quantile. Models that fit alike may disagree in the tail."""
        return {name: fit.quantile(q, level, method, side, rng) for name, fit in zip(self.names, self._fits)}

    def _quantiles(self, quantile: ArrayLike | None, confidence: Confidence) -> dict[float, list[Estimate]]:
        shares = [] if quantile is None else numeric("quantile", quantile).ravel().tolist()
        arguments: Any = (confidence.level, confidence.method, confidence.side, confidence.rng)
        return {q: list(self.quantile(q, *arguments).values()) for q in shares}

    def to_columns(
        self,
        quantile: ArrayLike | None = None,
        level: float = 0.95,
        method: Method = "auto",
        side: Side = "both",
        rng: object = None,
    ) -> dict[str, list[Any]]:
        """A row for each ranked family. `weight` is Akaike's, and `aicc` is AIC corrected for a small sample."""
        fits = self._fits
        sizes, delta = [fit._size for fit in fits], np.array([fit.aic - fits[0].aic for fit in fits])
        columns: dict[str, list[Any]] = {
            "family": [fit.family.name for fit in fits],
            "status": [fit.status.value for fit in fits],
            "parameters": sizes,
            "loglik": [fit.loglik for fit in fits],
            "aic": [fit.aic for fit in fits],
            "delta_aic": delta.tolist(),
            "weight": (np.exp(-delta / 2) / np.exp(-delta / 2).sum()).tolist(),
            "aicc": [
                fit.aic + 2 * k * (k + 1) / (fit.nobs - k - 1) if fit.nobs > k + 1 else math.nan
                for fit, k in zip(fits, sizes)
            ],
            "bic": [fit.bic for fit in fits],
        }
        if list(self.names) != columns["family"]:
            columns = {"model": list(self.names)} | columns
        for q, estimates in self._quantiles(quantile, Confidence(level, method, side, rng)).items():
            columns[f"quantile({q})"] = [each.value for each in estimates]
            columns |= {f"{end}({q})": [getattr(each.ci, end) for each in estimates] for end in ("low", "high")}
        return columns

    def to_frame(
        self,
        quantile: ArrayLike | None = None,
        level: float = 0.95,
        method: Method = "auto",
        side: Side = "both",
        rng: object = None,
    ) -> "pandas.DataFrame":
        return frame(self.to_columns(quantile, level, method, side, rng))

    def to_dict(
        self,
        quantile: ArrayLike | None = None,
        level: float = 0.95,
        method: Method = "auto",
        side: Side = "both",
        rng: object = None,
    ) -> dict[str, Any]:
        columns, quantiles = self.to_columns(), self._quantiles(quantile, Confidence(level, method, side, rng))
        ranking = [
            {name: column[i] for name, column in columns.items()}
            | {"params": fit.params, "se": fit.se, "quantiles": [each[i].to_dict() for each in quantiles.values()]}
            for i, fit in enumerate(self._fits)
        ]
        return plain(
            {
                "format_version": FORMAT_VERSION,
                "reading": self.reading,
                "nobs": self.best.nobs if self else None,
                "best": self.names[0] if self else None,
                "ranking": ranking,
                "excluded": self.excluded,
                "notes": self.notes,
            }
        )

    def summary(
        self,
        quantile: ArrayLike | None = None,
        level: float = 0.95,
        method: Method = "auto",
        side: Side = "both",
        rng: object = None,
    ) -> str:
        """What `print` shows; with `quantile`, each family's estimate of it too."""
        from thetahat.render.text import summary_text

        return summary_text(self._summary(Confidence(level, method, side, rng), quantile))

    def _summary(self, confidence: Confidence, quantile: ArrayLike | None = None) -> "Summary":
        from thetahat.render.summaries.comparison import comparison_summary

        return comparison_summary(self, confidence, quantile)

    def _plots(self) -> "dict[str, Kind]":
        from thetahat.render.plots import catalogue

        return catalogue.of_comparison(self)
