"""What results share: printing, HTML in a notebook, plots and a report. Each is imported only when it is wanted."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thetahat.data.origin import Origin
from thetahat.errors import InputError, brief
from thetahat.inference.confidence import Confidence, Method, Side

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from thetahat.render.assessment import Assessment
    from thetahat.render.plots.catalogue import Kind
    from thetahat.render.summary import Summary


class Shown:
    def __repr__(self) -> str:
        return self._text(Confidence())

    def _repr_html_(self) -> str:
        from thetahat.render.html import summary_html

        return summary_html(self._summary(Confidence()))

    def _text(self, confidence: Confidence) -> str:
        from thetahat.render.text import summary_text

        return summary_text(self._summary(confidence))

    def _summary(self, confidence: Confidence) -> "Summary":
        raise NotImplementedError


class Plotted(Shown):
    def plot(
        self,
        kind: str | None = None,
        ax: "Axes | None" = None,
        *,
        of: str | float | Sequence[str] | Sequence[float] | None = None,
        at: Mapping[str, Any] | None = None,
        level: float = 0.95,
    ) -> "Axes":
        """Draw the result with Matplotlib, and return the axes.

        Args:
            kind: One of `plot_kinds`; by default the first.
            ax: The axes to draw on; by default those of a new pyplot figure.
            of: The parameter or quantity to show, in a plot that shows one; two of them for "contour". For a
                regression's "quantiles" and "return_level", the shares or the periods.
            at: A regression's columns at a further condition, such as the one of use: `{"temp": 130}`.
            level: The confidence level of bands and intervals.
        """
        from thetahat.render.plots import plot

        return plot(self, kind, ax, of, level, at)

    @property
    def plot_kinds(self) -> list[str]:
        """The plots that suit this result."""
        from thetahat.render.plots import kinds

        return list(kinds(self))

    def report(
        self,
        path: str | PathLike[str],
        level: float = 0.95,
        method: Method = "auto",
        side: Side = "both",
        rng: object = None,
        *,
        answers: Any = (),
        at: Any = None,
    ) -> Path:
        """Write one HTML page that needs no network, with the plots, and a fit's checks and derivation.

        Args:
            answers: What the page leads with, such as `[fit.quantile(0.1), fit.forecast(3000)]`.
            at: A condition at which to draw a regression too, as for `plot`.

        Raises:
            InputError: The file cannot be written, or is the one that the data came from.
        """
        from thetahat.render.report import write_report

        confidence = Confidence(level, method, side, rng)
        listed = answers if type(answers) in (list, tuple) else [answers]
        return write_report(self, path, confidence, [_summary_of(each, confidence) for each in listed], at)

    def _plots(self) -> "dict[str, Kind]":
        raise NotImplementedError

    def _assessment(self, confidence: Confidence) -> "Assessment":
        from thetahat.render.assessment import Assessment

        return Assessment()

    @property
    def _origin(self) -> Origin | None:
        return getattr(getattr(self, "_source", None), "origin", None)


def _summary_of(answer: object, confidence: Confidence) -> "Summary":
    """Of a result, of a prediction interval, or of a comparison's estimates by name."""
    from thetahat.render.summaries.comparison import answer_tables
    from thetahat.render.summaries.estimates import new_value_summary
    from thetahat.render.summary import Summary
    from thetahat.results.estimate import Estimate, NewValueInterval

    if isinstance(answer, Shown):
        return answer._summary(confidence)
    if isinstance(answer, NewValueInterval):
        return new_value_summary(answer, answer._names)
    if isinstance(answer, Mapping) and all(isinstance(each, Estimate) for each in answer.values()):
        return Summary("", tables=list(answer_tables(list(answer), list(answer.values()))))
    raise InputError(f"answers takes a list such as [fit.quantile(0.1), fit.mean()]; it has {brief(answer)}.")
