"""Plots of results. Only `plot` without axes uses pyplot; files and reports are drawn on figures of their own."""

from __future__ import annotations

import io
import warnings
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from thetahat.errors import InputError, NoEstimateError
from thetahat.inference.confidence import Confidence
from thetahat.progress import stage
from thetahat.render.plots.canvas import COLOURS, Canvas
from thetahat.render.plots.catalogue import Kind

if TYPE_CHECKING:
    from thetahat.results.shown import Plotted

SIZE = (6.4, 4.4)  # inches
FORMATS = ("png", "svg", "pdf")
_ALSO_CALLED = {"life_stress": "quantiles"}

At = Mapping[str, Any] | None  # a regression's columns, each with a value or several


def kinds(result: Plotted) -> dict[str, Kind]:
    """Those that suit the result, the most telling first."""
    with np.errstate(all="ignore"):
        return result._plots()


def plot(result: Plotted, kind: str | None, ax: Axes | None, of: Any, level: float, at: At = None) -> Axes:
    chosen, names = _choice(result, kind, of, at)
    Confidence(level)
    if ax is None:
        from matplotlib import pyplot

        size = mpl.rcParams["figure.figsize"]
        size = (SIZE[0], SIZE[1] * max(chosen.height, 1)) if size == mpl.rcParamsDefault["figure.figsize"] else size
        ax = pyplot.figure(figsize=size, layout="constrained").add_subplot()
    elif not isinstance(ax, Axes):
        raise InputError(f"ax must be one Matplotlib Axes; it is of type {type(ax).__name__}.")
    _draw(chosen, ax, names, level, at)
    return ax


def picture(
    result: Plotted, kind: str | None, of: Sequence[str] | None, level: float, form: str, at: At = None
) -> bytes:
    """A plot as the contents of a file."""
    return rendered(*_choice(result, kind, of, at), level, form, at=at)[0]


def rendered(
    kind: Kind, names: Sequence[Any], level: float, form: str, size: Sequence[float] = SIZE, at: At = None, **style: Any
) -> tuple[bytes, Canvas]:
    file, figure = io.BytesIO(), Figure(figsize=(size[0], size[1] * kind.height), layout="constrained")
    undated = {"png": {}, "pdf": {"CreationDate": None}, "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"])}
    settings: Any = {"svg.hashsalt": "thetahat"} | style
    with mpl.rc_context(settings), warnings.catch_warnings():
        if style.get("svg.fonttype") == "none":  # the browser has the letters that Matplotlib's font lacks
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        canvas = _draw(kind, figure.add_subplot(), names, level, at)
        with np.errstate(all="ignore"):
            figure.savefig(file, format=form, dpi=150, metadata=undated[form])
    return file.getvalue(), canvas


def format_of(path: str | PathLike[str]) -> str:
    if (form := Path(path).suffix.lower().removeprefix(".")) not in FORMATS:
        raise InputError(f"A plot's file must end in .png, .svg or .pdf; it is {path}.")
    return form


@stage("Plotting")
def _draw(kind: Kind, ax: Axes, names: Sequence[Any], level: float, at: At) -> Canvas:
    canvas = Canvas(ax, level, at)
    with np.errstate(all="ignore"):
        kind.draw(canvas, *names)
        canvas.finish()
    return canvas


def _choice(result: Plotted, name: str | None, of: Any, at: At) -> tuple[Kind, Sequence[Any]]:
    offered, asked = kinds(result), [] if of is None else list(of) if np.ndim(of) else [of]
    if not offered:
        raise NoEstimateError("There is nothing to plot, since nothing here has an estimate.")
    if name is None:
        suited = (key for key, each in offered.items() if each.suits(asked) and (at is None or each.conditional))
        name = next(suited, next(iter(offered)))
    key = str(name).strip().lower().replace("-", "_")
    kind = offered.get(_ALSO_CALLED.get(key, key))
    if kind is None:
        raise InputError(f"There is no {name!r} plot of this result. Its kinds are {', '.join(offered)}.")
    if at is not None and not kind.conditional:
        others = ", ".join(key for key, each in offered.items() if each.conditional)
        raise InputError(f"The {name} plot takes no `at`; " + (f"{others} do." if others else "it is for regressions."))
    if kind.numbers:
        return kind, _numbers(name, asked) or kind.numbers
    if asked and not kind.takes:
        raise InputError(f"The {name} plot shows no one parameter, so it takes no `of`.")
    if asked and not (len(asked) == kind.takes == len(set(asked) & set(kind.names))):
        count = ("one", "two")[kind.takes - 1]
        raise InputError(f"The {name} plot is of {count} of {', '.join(kind.names)}; it was asked of {of!r}.")
    return kind, asked or kind.usual


def _numbers(name: str, asked: Sequence[Any]) -> list[float]:
    try:
        found = [float(each) for item in asked for each in (item.split(",") if isinstance(item, str) else [item])]
    except (TypeError, ValueError):
        raise InputError(f"The {name} plot is of numbers, one for each line; it was asked of {asked!r:.60}.") from None
    if len(found) > len(COLOURS):
        raise InputError(f"The {name} plot has room for {len(COLOURS)} lines, not {len(found):,}.")
    return sorted(set(found))
