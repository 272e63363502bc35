"""The look that plots share. All text goes through here, so that a user's `$` is never read as mathematics."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any
from weakref import WeakKeyDictionary

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.container import Container
from matplotlib.lines import Line2D
from matplotlib.ticker import Formatter, LogLocator, MaxNLocator, NullFormatter, ScalarFormatter
from numpy.typing import ArrayLike

from thetahat.render.text import printable

INK, GREY, PALE, GRID = "#1f2933", "#66727f", "#c9d1d9", "#e9edf1"
COLOURS = BLUE, ORANGE, *_ = ("#0b6bb5", "#d55e00", "#009e73", "#b05fa0", "#c99700", "#56b4e9")  # safe for all eyes
DASHES = ("-", (0, (5, 1.5)), (0, (1, 1.2)), (0, (5, 1.5, 1, 1.5)), (0, (2.5, 2.5)), (0, (8, 2)))  # and for print
MARKERS = "osD^vPX<>*hp"
_LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
MOST_POINTS = 400
_PLOTS_ON: "WeakKeyDictionary[Axes, tuple[str, int]]" = WeakKeyDictionary()  # the last title, and how many curves


class Canvas:
    """It draws on its axes alone, and keeps what the caller gave them: a title, labels and a legend's entries. Text
    follows Matplotlib's settings of size and colour."""

    def __init__(self, ax: Axes, level: float, at: Mapping[str, Any] | None = None) -> None:
        self.ax, self.level, self.percent = ax, level, f"{100 * level:.6g}%"
        self.at = at  # the conditions that a regression is to be drawn at
        self.size = mpl.rcParams["font.size"] / 10
        self.ink = (
            INK if mpl.rcParams["text.color"] == mpl.rcParamsDefault["text.color"] else mpl.rcParams["text.color"]
        )
        # A second plot on the same axes takes the next colour, and leaves the first in view.
        self._last_title, self.first = _PLOTS_ON.get(ax, ("", 0)) if ax.has_data() else ("", 0)
        self._earlier = [(ax.get_xscale(), ax.get_xlim()), (ax.get_yscale(), ax.get_ylim())] * bool(self.first)
        self._curves = self.first
        self.title, self.legend_place = "", "best"
        self.notes: list[str] = []
        self._keys: list[tuple[Any, str]] = list(zip(*ax.get_legend_handles_labels()))
        if legend := ax.get_legend():
            shown = zip(legend.legend_handles, (text.get_text() for text in legend.get_texts()))
            self._keys = [(handle, label) for label, handle in {b: a for a, b in (*shown, *self._keys)}.items()]
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[["left", "bottom"]].set_color(PALE)
        ax.tick_params(which="both", color=PALE, labelcolor=self.ink, labelsize=9 * self.size)
        ax.grid(
            color=GRID if self.ink == INK else mpl.rcParams["grid.color"],
            alpha=1 if self.ink == INK else 0.3,
            linewidth=0.8,
        )
        ax.set_axisbelow(True)
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
            axis.set_major_formatter(Plain())

    def name(self, title: str, x: str, y: str) -> None:
        self.title = printable(title)
        style = {"color": self.ink, "fontsize": 10 * self.size, **_LITERAL}
        if not self.ax.get_xlabel():
            self.ax.set_xlabel(clipped(x, 60), **style)
        if not self.ax.get_ylabel():
            self.ax.set_ylabel(clipped(y, 44), **style)

    def colour(self, position: int = 0) -> str:
        return COLOURS[(self.first + position) % len(COLOURS)]

    @property
    def has_room_outside(self) -> bool:
        """Whether the figure's layout will make room for what is drawn beside the axes."""
        figure = self.ax.get_figure(root=True)
        return figure is not None and figure.get_layout_engine() is not None

    def remark(self, text: str) -> None:
        """A line of the legend with no symbol."""
        self.key(Line2D([], [], linestyle="none"), text)

    def key(self, artist: Artist | Container | list[Line2D], label: str) -> None:
        """Enter it in the legend."""
        if not (self.first and any(label == other for _, other in self._keys)):
            self._keys.append((artist[0] if isinstance(artist, list) else artist, clipped(label, 56)))

    def curve(self, x: ArrayLike, y: ArrayLike, label: str | None, position: int = 0, **style: Any) -> None:
        place = self.first + position
        dashes = DASHES[(place + place // len(DASHES)) % len(DASHES)]
        usual: dict[str, Any] = {"color": self.colour(position), "linestyle": dashes, "linewidth": 1.8, "zorder": 3}
        self._curves = max(self._curves, place + 1)
        drawn = self.ax.plot(x, y, **(usual | style))
        if label:
            self.key(drawn, label)

    def points(self, x: ArrayLike, y: ArrayLike, label: str | None, **style: Any) -> None:
        size = 4.5 if np.size(x) < 50 else 3.2 if np.size(x) < 300 else 2.4
        usual: dict[str, Any] = {"marker": "o", "markersize": size, "markeredgewidth": 0, "zorder": 4}
        usual["in_layout"] = False  # an empty set that is not clipped would ask for room at the figure's corner
        usual["color"] = self.colour() if self.first else self.ink
        drawn = self.ax.plot(x, y, linestyle="none", **(usual | style))
        if label and np.size(x):
            self.key(drawn, label)

    def band(
        self, x: ArrayLike, low: ArrayLike, high: ArrayLike, label: str | None, colour: str | None = None, **style: Any
    ) -> None:
        drawn = self.ax.fill_between(x, low, high, color=colour or self.colour(), alpha=0.15, linewidth=0, **style)
        if label:
            self.key(drawn, label)

    def bars(self, edges: np.ndarray, heights: np.ndarray, label: str, share: float = 1.0) -> None:
        widths = np.diff(edges)
        style = {"color": PALE, "edgecolor": "white", "linewidth": 0.6}
        self.key(self.ax.bar(edges[:-1] + widths / 2, heights, share * widths, **style), label)  # type: ignore[arg-type]

    def rows(self, labels: Sequence[str]) -> None:
        """Name the places 0, 1, ... down the side."""
        self.ax.set_yticks(range(len(labels)), [clipped(label, 28) for label in labels], **_LITERAL)
        self.ax.set_ylim(len(labels) - 0.4, -0.6)
        self.ax.tick_params(axis="y", length=0)
        self.ax.grid(False, axis="y")

    def say(self, text: str, x: float, y: float, **style: Any) -> None:
        self.ax.text(x, y, text, color=GREY, fontsize=8.5 * self.size, va="center", **_LITERAL, **style)

    def in_percent(self, which: str = "y") -> None:
        getattr(self.ax, f"{which}axis").set_major_formatter(lambda share, _: plain(round(100 * share, 10)) + "%")

    def logarithmic(self, which: str, low: float, high: float) -> None:
        self.ax.set(**{f"{which}scale": "log", f"{which}lim": (low, high)})
        axis, decades = getattr(self.ax, f"{which}axis"), math.log10(high) - math.log10(low)
        subs = (1, 2, 5) if decades < 2.3 or 0.5 < low < high < 2000 else (1, 3) if decades < 3.2 else (1,)
        even = MaxNLocator(5, steps=[1, 2, 5, 10])
        axis.set_major_locator(LogLocator(subs=subs, numticks=6) if decades > 0.9 else even)
        axis.set_major_formatter(Plain())
        axis.set_minor_formatter(NullFormatter())

    def finish(self) -> None:
        ax = self.ax
        if np.ptp(ax.get_xlim()) < 1e-5 * abs(ax.get_xlim()[0]):  # whole numbers would be too long to fit
            ax.xaxis.set_major_formatter(ScalarFormatter())
        for which, (scale, limits) in zip("xy", self._earlier):
            if scale == getattr(ax, f"get_{which}scale")() and (now := getattr(ax, f"get_{which}lim")())[0] < now[1]:
                ax.set(**{f"{which}lim": (min(*now, *limits), max(*now, *limits))})
        inches = ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi / self.size
        title = textwrap.fill(self.title, max(int(11.5 * inches), 20), max_lines=2, placeholder="…")
        if not (ax.get_title() or ax.get_title("left") not in ("", self._last_title)):
            ax.set_title(title, loc="left", color=self.ink, fontsize=11 * self.size, fontweight="bold", **_LITERAL)
        _PLOTS_ON[ax] = title, self._curves
        if self._keys:
            handles, labels = zip(*self._keys)
            style: dict[str, Any] = {"edgecolor": "none", "framealpha": 0.85, "labelcolor": self.ink}
            style |= {"fontsize": (8.5 if len(labels) < 9 else 7.5) * self.size, "labelspacing": 0.35}
            # The labels are set afterwards, since a legend leaves out those that start with an underscore.
            legend = ax.legend(handles, ["-"] * len(labels), loc=self.legend_place, **style)  # type: ignore[call-overload]
            for text, label in zip(legend.get_texts(), labels):
                text.set(text=label, **_LITERAL)
        if self.notes:
            note = textwrap.fill(printable(" ".join(dict.fromkeys(self.notes))), max(int(16.5 * inches), 30))
            place: dict[str, Any] = {"xycoords": (ax.transAxes, ax.xaxis.label), "textcoords": "offset points"}
            if self.has_room_outside:
                place |= {"xytext": (0, -5), "va": "top"}
            else:  # where it would be cut off, or run into the next axes
                box = {"facecolor": ax.get_facecolor(), "edgecolor": "none", "alpha": 0.8, "pad": 1}
                place |= {"xycoords": "axes fraction", "xytext": (4, 12), "va": "bottom", "bbox": box, "zorder": 6}
            ax.annotate(note, (0, 0), color=GREY, fontsize=8 * self.size, **place, **_LITERAL)


class Plain(Formatter):
    """Each tick as the whole number that it is, with no offset or power of ten set apart. An axis that stays
    within four digits has no thousands mark, so that years read as years."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        if isinstance(self.axis, Axis) and self.axis.get_scale() == "linear":
            x = 0.0 if abs(x) < 1e-9 * np.ptp(self.axis.get_view_interval()) else x
        short = isinstance(self.axis, Axis) and np.abs(self.axis.get_view_interval()).max() < 10_000
        return plain(x).replace(",", "") if short else plain(x)


def plain(x: float) -> str:
    if 1e-5 <= abs(x) < 1e9 or x == 0:
        return f"{Decimal(f'{x + 0.0:.12g}'):,f}".replace("-", "−")
    digits, _, power = f"{x:.11e}".partition("e")
    return f"{float(digits):.12g}e{int(power or 0)}".replace("-", "−")


def clipped(text: str, most: int) -> str:
    text = printable(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"


def padded(low: float, high: float, log: bool = False, share: float = 0.05) -> tuple[float, float]:
    if log:
        factor = (high / low) ** share if high > low * (1 + 1e-9) else 2.0
        return low / factor, high * factor
    room = share * (high - low) or abs(low) / 2 or 1.0
    return low - room, high + room


def spaced(low: float, high: float, count: int, log: bool = False) -> np.ndarray:
    return (np.geomspace if log else np.linspace)(low, high, count)


def thinned(*paths: np.ndarray) -> np.ndarray:
    """The positions to draw of points along a rising path: all that the eye can tell apart, so the tails stay whole."""
    if len(paths[0]) <= MOST_POINTS:
        return np.arange(len(paths[0]))
    travelled = sum(abs(path - path[0]) / (np.ptp(path) or 1.0) for path in paths) / len(paths)
    return np.union1d(np.unique(np.floor(MOST_POINTS * travelled), return_index=True)[1], [len(paths[0]) - 1])
