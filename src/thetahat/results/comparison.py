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

Formulas = str | Sequence[str]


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

    def derived(
        self, formula: str, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> dict[str, Estimate]:
        """Each family's value of any answer, given as a formula such as "return_level(100)"."""
        return {name: fit.derived(formula, level, method, side, rng) for name, fit in zip(self.names, self._fits)}

    def _answers(
        self, quantile: ArrayLike | None, derived: Formulas, confidence: Confidence
    ) -> dict[float | str, list[Estimate]]:
        """Each fit's, by the share of a quantile or by a formula."""
        shares = [] if quantile is None else numeric("quantile", quantile).ravel().tolist()
        formulas: Any = derived if isinstance(derived, (list, tuple)) else [derived]
        arguments: Any = (confidence.level, confidence.method, confidence.side, confidence.rng)
        found: dict[Any, list[Estimate]] = {q: list(self.quantile(q, *arguments).values()) for q in shares}
        return found | {text: list(self.derived(text, *arguments).values()) for text in formulas}

    def to_columns(
        self,
        quantile: ArrayLike | None = None,
        level: float = 0.95,
        method: Method = "auto",
        side: Side = "both",
        rng: object = None,
        *,
        derived: Formulas = (),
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
        for asked, estimates in self._answers(quantile, derived, Confidence(level, method, side, rng)).items():
            columns[asked if isinstance(asked, str) else f"quantile({asked})"] = [each.value for each in estimates]
            columns |= {f"{end}({asked})": [getattr(each.ci, end) for each in estimates] for end in ("low", "high")}
        return columns

    def to_frame(
        self,
        quantile: ArrayLike | None = None,
        level: float = 0.95,
        method: Method = "auto",
        side: Side = "both",
        rng: object = None,
        *,
        derived: Formulas = (),
    ) -> "pandas.DataFrame":
        return frame(self.to_columns(quantile, level, method, side, rng, derived=derived))

    def to_dict(
        self,
        quantile: ArrayLike | None = None,
        level: float = 0.95,
        method: Method = "auto",
        side: Side = "both",
        rng: object = None,
        *,
        derived: Formulas = (),
    ) -> dict[str, Any]:
        columns, answers = self.to_columns(), self._answers(quantile, derived, Confidence(level, method, side, rng))
        quantiles = [each for asked, each in answers.items() if not isinstance(asked, str)]
        ranking = [
            {name: column[i] for name, column in columns.items()}
            | {"params": fit.params, "se": fit.se, "quantiles": [each[i].to_dict() for each in quantiles]}
            | ({"answers": [each[i].to_dict() for each in answers.values()]} if answers else {})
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
        *,
        derived: Formulas = (),
    ) -> str:
        """What `print` shows; with `quantile`, each family's estimate of it too. `derived` does the same for a formula
        or a list of them, such as "return_level(100)"."""
        from thetahat.render.summaries.comparison import answer_tables
        from thetahat.render.text import summary_text

        summary, confidence = self._summary(Confidence()), Confidence(level, method, side, rng)
        for estimates in self._answers(quantile, derived, confidence).values():
            summary.tables.extend(answer_tables(self.names, estimates))
        return summary_text(summary)

    def _summary(self, confidence: Confidence) -> "Summary":
        from thetahat.render.summaries.comparison import comparison_summary

        return comparison_summary(self)

    def _plots(self) -> "dict[str, Kind]":
        from thetahat.render.plots import catalogue

        return catalogue.of_comparison(self)
