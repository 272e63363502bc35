"""The log-likelihood: its profile in one parameter and its contours in two, of a fit or of a grid search."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import chdtr, chdtri

from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import Status, Termination
from thetahat.inference.confidence import Bounds, Confidence, Method
from thetahat.inference.intervals import parameter_bounds
from thetahat.inference.policy import informative_rows, resolved
from thetahat.inference.profile.surface import profile_at
from thetahat.numerics.tolerances import BOUNDARY
from thetahat.render import numbers
from thetahat.render.plots.canvas import BLUE, GREY, ORANGE, Canvas, padded, spaced
from thetahat.render.plots.view import is_costly
from thetahat.render.summaries.estimates import method_text
from thetahat.render.words import parameter_titles

if TYPE_CHECKING:
    from thetahat.results.fit import Fit
    from thetahat.results.grid import GridSearch

_OPEN = 5.0  # how far a coordinate is followed toward an end that the data do not bound
_INTERVALS = 13  # whose ends trace a profile
_TOGETHER = 5  # parameters
_FEW = 7  # points along a parameter, where rows are so many that the surface is smooth and each point is dear
_NEARLY_QUADRATIC = 1000  # informative rows, from which a log-likelihood is so


def for_curves(fit: Fit) -> Estimation:
    """In the user's parameters. A search in the ends of the support that found no estimate is shown in those ends."""
    return fit._with_rows if fit.has_estimate else fit._with_rows.as_searched()


def for_contours(fit: Fit) -> Estimation:
    """Likewise; but other parameters can be maximized over only in the parameters of the search."""
    return for_curves(fit) if fit._estimation.size == 2 else fit._with_rows.as_searched()


class Intervals:
    """For the plots of one fit. Those of a few parameters take little longer together than one does alone."""

    def __init__(self) -> None:
        self._found: dict[tuple[tuple[str, ...], int, float, Method], Bounds] = {}

    def __call__(self, estimation: Estimation, j: int, level: float, method: Method) -> Bounds:
        """The default one, as the fit prints it; or a profile interval that only sets the range of a plot."""
        names = tuple(estimation.names)
        if (names, j, level, method) not in self._found:
            if method == "auto":
                confidence = resolved(estimation, Confidence(level), estimation.size)
            else:
                confidence = Confidence(level, "wald" if is_costly(estimation) else method)
            together = len(names) <= _TOGETHER and not (is_costly(estimation) or estimation.parameters.reporting)
            which = range(len(names)) if together and not estimation.is_users_function else [j]
            found = parameter_bounds(estimation, confidence, which)
            for i, each in enumerate(which):
                self._found[names, each, level, method] = Bounds(*(field[i : i + 1] for field in found))
        return self._found[names, j, level, method]


def curve(fit: Fit, intervals: Intervals, canvas: Canvas, name: str) -> None:
    estimation = for_curves(fit)
    j, top, drop = estimation.names.index(name), float(estimation.solution.value), chdtri(1, 1 - canvas.level) / 2
    smooth = _is_smooth(estimation)
    interval = intervals(estimation, j, canvas.level, "auto") if fit.has_bounds and top < np.inf else None
    ends = np.array([end[0] for end in interval[:2]] if interval else [])
    if estimation.parameters.reporting:
        drops = 2.2 * drop * np.linspace(0, 1, _FEW if is_costly(estimation) else _INTERVALS)[1:] ** 2
        (values, heights), log = _from_intervals(estimation, j, drops), False
    else:
        values, log = _range(
            estimation, intervals, j, 2.2 * drop, _FEW if smooth else 81 if estimation.size < 3 else 41
        )
        if not smooth:
            values = np.unique([*values, *_between(ends, values), *[estimation.estimates[j]] * fit.has_estimate])
        heights = profile_at(estimation, [j], [values])
    # A calibrated or exact interval may have a cut-off of its own, in place of the chi-square's.
    own = np.array([]) if smooth else np.interp(_between(ends, values), values, heights)
    cut = own[0] if len(own) and np.ptp(own) < 0.01 and 0.99 * drop < top - own[0] < 3 * drop else top - drop
    if smooth:
        values, heights = _refined(values, heights)
    penalized = fit.penalized_loglik if fit.has_estimate else None
    shift, profile = 0.0 if penalized is None else penalized - top, estimation.size > 1
    heights, top, cut = heights + shift, top + shift, cut + shift

    limits = padded(values[0], values[-1], log, 0.02)
    possible = np.isfinite(heights)
    canvas.ax.plot(values[possible], heights[possible], color=BLUE, linewidth=1.8, zorder=3)
    if fit.has_estimate:
        best = numbers.measured(estimation.estimates[j], estimation.errors[j], (values[0], values[-1]))[0]
        canvas.points(
            [estimation.estimates[j]], [top], f"maximum, at {best}", color=ORANGE, markersize=7, clip_on=False
        )
    else:
        canvas.notes.append(f"There is no estimate ({fit.status}).")
    if interval:
        if not fit.has_estimate:
            canvas.key(canvas.ax.axhline(top, color=ORANGE, linewidth=1.2, linestyle=":"), "supremum, never reached")
        label = "χ² " * bool(abs(top - cut - drop) < 0.005) + f"cut-off, {top - cut:.2f} lower"
        canvas.key(canvas.ax.axhline(cut, color=GREY, linewidth=1, linestyle="--"), label)
        shaded = canvas.ax.axvspan(*np.clip([interval.low[0], interval.high[0]], *limits), color=BLUE, alpha=0.1, lw=0)
        canvas.key(shaded, f"{canvas.percent}, {method_text(interval.method[0])}")
    if interval and (heights > cut).any():
        canvas.ax.set_ylim(min(top - 2.6 * drop, cut - drop), top + 0.2 * drop)
    elif possible.any():
        highest = heights[possible].max()
        lowest = max(heights[possible].min(), np.median(heights) - 50)
        canvas.ax.set_ylim(padded(min(lowest, highest - 1), highest, share=0.15))
    canvas.logarithmic("x", *limits) if log else canvas.ax.set_xlim(limits)
    what = "profile " * profile + "penalized " * (penalized is not None) + "log-likelihood"
    title = parameter_titles(estimation)[j]
    canvas.name(f"{what.capitalize()} of {title}", title, "log-likelihood")


def contour(fit: Fit, intervals: Intervals, canvas: Canvas, *names: str) -> None:
    estimation = for_contours(fit)
    which, smooth = [estimation.names.index(name) for name in names], _is_smooth(estimation)
    levels = sorted({0.5, 0.8, canvas.level})
    drops = chdtri(2, 1 - np.array(levels)) / 2
    rows = estimation.likelihood.rows if estimation.size == 2 and not estimation.is_users_function else np.inf
    count = _FEW if smooth else 121 if rows < 300 else 61 if rows < 2000 else 31
    (x, log_x), (y, log_y) = (_range(estimation, intervals, j, 1.35 * drops[-1], count) for j in which)
    points = [each.ravel() for each in np.meshgrid(x, y, indexing="ij")]
    if estimation.parameters.reporting:  # there is no other parameter to maximize over
        heights = estimation.likelihood.value_at([points[k] for k in np.argsort(which)])
    else:
        heights = profile_at(estimation, which, points)
    heights = heights.reshape(len(x), len(y))
    if smooth:
        x, heights = _refined(x, heights)
        y, heights = _refined(y, heights.T)
        heights = heights.T
    # The chi-square's percentages hold only at a regular maximum.
    regular = fit.status is Status.INTERIOR and estimation.sandwich is None
    labels = [f"{100 * share:.6g}% region" if regular else f"within {d:.2f}" for share, d in zip(levels, drops)]
    _regions(canvas, x, y, estimation.solution.value - heights, drops, labels)
    if fit.has_estimate:
        across, up = estimation.estimates[which]
        canvas.points([across], [up], "maximum", color=ORANGE, markersize=7, clip_on=False)
    else:
        canvas.notes.append(f"There is no estimate ({fit.status}); the regions are measured from the supremum.")
    for axis, values, log in (("x", x, log_x), ("y", y, log_y)):
        if log:
            canvas.logarithmic(axis, values[0], values[-1])
    if estimation.size > 2:
        canvas.notes.append("The other parameters are at their best for each point.")
    canvas.name("Joint likelihood regions", *(parameter_titles(estimation)[j] for j in which))


def grid_curve(search: GridSearch, canvas: Canvas, name: str) -> None:
    heights = _best_over_others(search, name)
    marker = "o" if len(heights) <= 60 else ""
    heights = np.where(np.isfinite(heights), heights, np.nan)
    canvas.ax.plot(search.grid[name], heights, color=BLUE, linewidth=1.8, marker=marker, markersize=3.5)
    best = search.params[name]
    canvas.points([best], [search.loglik], f"best point, {best:.6g}", color=ORANGE, markersize=7)
    _grid_notes(search, canvas, 1)
    canvas.name("Log-likelihood over the grid", name, "log-likelihood")


def grid_contour(search: GridSearch, canvas: Canvas, *names: str) -> None:
    fall = search.loglik - _best_over_others(search, *names)
    reach = np.quantile(fall[np.isfinite(fall)], 0.7) or 1.0
    drops = np.unique([float(f"{share * reach:.1g}") for share in (0.02, 0.1, 0.35, 1)])
    _regions(canvas, search.grid[names[0]], search.grid[names[1]], fall, drops, [f"within {d:,.6g}" for d in drops])
    across, up = (search.params[name] for name in names)
    canvas.points([across], [up], "best point", color=ORANGE, markersize=7, clip_on=False)
    _grid_notes(search, canvas, 2)
    canvas.name("Log-likelihood over the grid", *names)


def _best_over_others(search: GridSearch, *names: str) -> np.ndarray:
    surface = np.moveaxis(search.surface, [list(search.grid).index(name) for name in names], range(len(names)))
    return surface.max(tuple(range(len(names), surface.ndim)))


def _grid_notes(search: GridSearch, canvas: Canvas, shown: int) -> None:
    canvas.notes += ["The other parameters are at their best for each point."] * (len(search.grid) > shown)
    canvas.notes += ["The best point is on the edge of the grid; the maximum may lie beyond."] * search.on_edge


def _regions(
    canvas: Canvas, x: np.ndarray, y: np.ndarray, fall: np.ndarray, drops: np.ndarray, labels: list[str]
) -> None:
    # The root of the fall is nearly a cone, so a coarse grid gives smooth outlines.
    depth, levels = np.sqrt(np.clip(fall, 0, 9 * drops[-1])).T, np.sqrt(drops)
    shades: Any = [(BLUE, alpha) for alpha in np.linspace(0.5, 0.12, len(drops))]
    filled = canvas.ax.contourf(x, y, depth, [-1, *levels], colors=shades)
    if depth.min() < levels[-1] < depth.max():
        canvas.ax.contour(x, y, depth, levels[-1:], colors=BLUE, linewidths=1.2)
    for patch, label in zip(filled.legend_elements()[0], labels):
        canvas.key(patch, label)


def bounded_first(fit: Fit, intervals: Intervals) -> list[str]:
    """The parameters of a fit with no estimate: first those that the data bound, then by how far each ran."""
    estimation = fit._with_rows.as_searched()
    basis, u = estimation.parameters.basis, estimation.solution.u
    if estimation.solution.termination == Termination.RIDGE and np.isfinite(estimation.solution.hessian).all():
        u = np.linalg.eigh(estimation.solution.hessian)[1][:, -1]  # along the ridge
    rank = -abs(u if basis is None else basis @ u)
    if estimation.solution.has_finite_supremum and len(u) <= 4 and not is_costly(estimation):
        for j, link in enumerate(estimation.parameters.links):
            low, high, _ = intervals(estimation, j, 0.95, "profile")
            rank[j] -= 1e9 * (low[0] > link.domain.low or high[0] < link.domain.high)
    return [estimation.names[j] for j in np.argsort(rank, kind="stable")]


def _is_smooth(estimation: Estimation) -> bool:
    regular = estimation.solution.termination == Termination.INTERIOR and not estimation.parameters.reporting
    large = not estimation.is_users_function and informative_rows(estimation) >= _NEARLY_QUADRATIC
    return (large or is_costly(estimation)) and regular


def _between(points: np.ndarray, values: np.ndarray) -> np.ndarray:
    return points[(points > values[0]) & (points < values[-1])]


def _from_intervals(estimation: Estimation, j: int, drops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The profile of a parameter that is no coordinate of the search, where it has fallen by each of `drops`: at the
    ends of profile intervals."""
    found = [parameter_bounds(estimation, Confidence(chdtr(1, 2 * each), "profile"), [j]) for each in drops]
    lows, highs = np.array([each[:2] for each in found])[:, :, 0].T
    values = np.array([*lows[::-1], estimation.estimates[j], *highs])
    heights = estimation.solution.value - np.array([*drops[::-1], 0, *drops])
    return values[np.isfinite(values)], heights[np.isfinite(values)]


def _refined(values: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from scipy.interpolate import make_interp_spline

    if not np.isfinite(heights).all():
        return values, heights
    fine = np.linspace(values[0], values[-1], 101)
    return fine, make_interp_spline(values, heights)(fine)


def _range(estimation: Estimation, intervals: Intervals, j: int, drop: float, count: int) -> tuple[np.ndarray, bool]:
    """Values of a parameter out to where its profile has fallen so far, and whether they suit a log scale."""
    parameters, solution = estimation.parameters, estimation.solution
    if parameters.reporting:
        values = _from_intervals(estimation, j, np.array([drop]))[0]
        return np.linspace(*padded(values[0], values[-1]), count), False
    link, constants = parameters.links[j], parameters.constants_of(j)
    places = np.array([-np.inf, np.inf])
    if solution.has_finite_supremum:
        found = intervals(estimation, j, chdtr(1, 2 * drop), "profile")
        places = np.sort(link.coordinate(np.array([found.low[0], found.high[0]]), constants))
    here, unit = solution.u[j] if parameters.basis is None else parameters.basis[j] @ solution.u, 1.0
    if parameters.basis is not None and link.linear:
        runs = not solution.has_estimate and not solution.ended(Termination.LIMIT)
        unit = max(
            2 * float(np.linalg.norm(parameters.basis[j])),
            runs * max(abs(places[np.isfinite(places)]), default=abs(here) / 50),
        )
    known = [*places[np.isfinite(places)], *[here] * bool(solution.has_estimate and abs(here) < 30 * unit)]
    for end, side in enumerate((-1, 1)):
        closed = side in link.closed_sides
        if not np.isfinite(places[end]):
            places[end] = side * np.inf if closed else side * (max(side * np.array(known or [0.0])) + _OPEN * unit)
    low, high = np.sort(np.broadcast_to(link.jet(np.clip(places, -BOUNDARY, BOUNDARY), *constants)[0], 2))
    log = bool(link.domain.low == 0 and not link.closed_sides and not link.linear and high > 12 * low > 0)
    values = spaced(low, high, count, log)
    return np.unique(link.domain.nearest(values)) if link.domain.discrete else values, log
