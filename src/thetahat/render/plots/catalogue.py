"""Which plots suit which result, the most telling first."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from thetahat.data.sample import Sample
from thetahat.families.family import Family
from thetahat.render.plots import (
    along,
    intervals,
    levels,
    likelihood,
    papers,
    regression,
    residuals,
    simulation,
    tails,
    threshold,
)
from thetahat.render.plots.canvas import COLOURS
from thetahat.render.plots.conditions import Conditions
from thetahat.render.plots.density import density
from thetahat.render.plots.view import View, is_costly, short_name

if TYPE_CHECKING:
    from thetahat.results.bootstrap import Bootstrap
    from thetahat.results.comparison import Comparison
    from thetahat.results.fit import Fit
    from thetahat.results.grid import GridSearch
    from thetahat.results.groups.fits import GroupFits
    from thetahat.results.study import Study

_OF_EXTREMES = ("gumbel", "frechet", "exponential")  # the papers of maxima and of excesses
_COMPARED = 4  # families, whose curves can still be told apart


class Kind(NamedTuple):
    draw: Callable[..., None]  # (canvas, *names)
    takes: int = 0  # how many of the `names` one plot is of
    names: Sequence[str] = ()
    reported: bool = True
    height: float = 1.0  # as a multiple of the usual
    numbers: Sequence[float] = ()  # it has a line for each of these, or for each of the caller's
    conditional: bool = False  # it can be drawn `at` some values of the covariates
    panels: bool = False  # it shows all its `names` unless one is asked for

    @property
    def usual(self) -> Sequence[str | float]:
        return self.numbers or (self.names if self.panels else self.names[: self.takes])

    def suits(self, asked: Sequence[object]) -> bool:
        numeric = not any(isinstance(each, str) for each in asked)
        return not asked or (bool(self.numbers) if numeric else self.takes == len(asked) and not self.panels)


def of_fit(fit: Fit) -> dict[str, Kind]:
    if fit._estimation.is_users_function:
        return _of_likelihood(fit)
    if fit.formulas:
        return _of_regression(fit)
    if fit.family.levels:
        return _of_levels(Conditions(fit)) | {
            name: k._replace(reported=False) for name, k in _of_likelihood(fit).items()
        }
    return _of_sample(fit)


def _of_levels(conditions: Conditions) -> dict[str, Kind]:
    count, found = len(conditions.fit.family.levels or ()), {}
    if conditions.numeric and all(values.ndim == 1 for values in conditions.columns.values()):
        found["curve"] = Kind(partial(levels.probabilities, conditions), conditional=True)
    if count <= len(COLOURS) and conditions.are_few(intervals.NAMED):
        rows = sum(1 for _ in conditions.groups())
        return found | {"shares": Kind(partial(levels.by_condition, conditions), height=_height(rows + 4))}
    return found | {"shares": Kind(partial(levels.shares, conditions), height=_height(count + 2))}


def _of_likelihood(fit: Fit) -> dict[str, Kind]:
    estimation, shared, found = fit._estimation, likelihood.Intervals(), {}
    names = estimation.names if fit.has_estimate else likelihood.bounded_first(fit, shared)
    if names:
        found["likelihood"] = Kind(partial(likelihood.curve, fit, shared), 1, names)
    if len(names) > 1 and estimation.solution.has_finite_supremum:
        reported = len(names) == 2 and fit.has_estimate and not is_costly(estimation)
        found["contour"] = Kind(
            partial(likelihood.contour, fit, shared), 2, likelihood.for_contours(fit).names, reported
        )
    return found


def _of_sample(fit: Fit) -> dict[str, Kind]:
    view = View(fit)
    found = _of_distribution([view], view.subject, view.subject)
    if "probability" in found and _has_return_levels(view.family, view.sample):
        found["return_level"] = Kind(partial(tails.return_levels, view), reported=view.family.paper in _OF_EXTREMES)
        if view.family.peaks:
            found = {"return_level": found["return_level"]} | found
    if view.family.peaks and (series := threshold.series_of(fit)):
        draw = partial(threshold.stability, series, view.family.peaks, view.name)
        found["threshold"] = Kind(draw, 1, threshold.PANELS, height=1.4, panels=True)
    if view.params is None or view.nobs == 1 or view.family.binary:
        return _of_likelihood(fit) | {name: k._replace(reported=not i) for i, (name, k) in enumerate(found.items())}
    found["residuals"] = Kind(partial(residuals.of_sample, view), reported=not view.alike)
    return found | _of_likelihood(fit)


def _has_return_levels(family: Family, sample: Sample) -> bool:
    """Excesses that are all truncated do not tell how often they come."""
    return bool(family.peaks) or not (family.of_excesses and sample.below is not None and sample.below.min() > -np.inf)


def _of_distribution(views: list[View], subject: str, title: str) -> dict[str, Kind]:
    view, found = views[0], {}
    family, censored = view.family, view.sample.kind is not None
    if view.alike or (family.discrete and not censored):
        found["density"] = Kind(partial(density, views, title), reported=family.discrete or not censored)
    if not view.alike or family.periodic or family.binary:
        return found
    if not family.discrete:
        found["probability"] = Kind(partial(papers.probability, views, f"Probability plot: {subject}"))
    telling = not family.peaks and (censored or (family.values.low >= 0 and not family.discrete))
    found["survival"] = Kind(partial(tails.survival, views, f"Survival: {subject}"), reported=telling)
    if censored and not family.discrete:
        first = "probability" if view.params is not None and len(views) == 1 else "survival"
        return {first: found[first]} | found
    return found


def _of_regression(fit: Fit) -> dict[str, Kind]:
    conditions = Conditions(fit)
    along_a_column = _along_a_column(conditions)
    found = dict(along_a_column) if len(conditions.numeric) == 1 else {}  # or else the coefficients say more
    found |= _of_levels(conditions) if fit.family.levels else {}
    if papers.suits(conditions):
        lives = fit.family.paper not in _OF_EXTREMES and (conditions.sample.kind is not None or fit.family.paper)
        found["probability"] = Kind(partial(papers.of_regression, conditions), reported=bool(lives), conditional=True)
    if "return_level" in found and not found["return_level"].reported:
        del found["return_level"]  # so that it comes later
    count = len(regression.slopes(fit))
    if fit.has_estimate or (fit._estimation.solution.has_finite_supremum and not is_costly(fit._estimation)):
        alike = count > 1 and not fit._estimation.model.curves  # a curve's coefficients each have their own unit
        found["coefficients"] = Kind(partial(regression.coefficients, fit), reported=alike, height=_height(count))
    found |= along_a_column
    if fit.has_estimate and (fit.family.cuts or not fit.family.levels):  # levels in no order have no residuals
        found["residuals"] = Kind(partial(regression.normal_plot, fit))
        found["trend"] = Kind(partial(regression.trend, fit), reported=fit._estimation.parameters.has_covariates)
    rising = (
        not (fit.has_estimate or fit.family.levels) and fit._estimation.size <= 4 and not is_costly(fit._estimation)
    )
    return found | {name: k._replace(reported=rising and k.reported) for name, k in _of_likelihood(fit).items()}


def _along_a_column(conditions: Conditions) -> dict[str, Kind]:
    if conditions.fit.family.levels or not conditions.can_be_drawn_along_a_column:
        return {}
    fit, family, found = conditions.fit, conditions.fit.family, {}
    extreme, censored = family.paper in _OF_EXTREMES, conditions.sample.kind is not None
    if not family.peaks:
        found["curve"] = Kind(partial(along.centre, conditions), conditional=True)
    if family.discrete or family.periodic or not (fit.has_estimate and conditions.alike):
        return found
    if not family.peaks:
        draw = partial(along.quantiles, conditions)
        found["quantiles"] = Kind(draw, reported=censored and not extreme, numbers=(0.1, 0.5, 0.9), conditional=True)
    if _has_return_levels(family, conditions.sample):
        draw, periods = partial(along.return_levels, conditions), along.usual_periods(conditions)
        found["return_level"] = Kind(draw, reported=extreme, numbers=periods, conditional=True)
    return found


def of_comparison(comparison: Comparison) -> dict[str, Kind]:
    if not comparison:
        return {}
    ranking = Kind(partial(intervals.ranking, comparison), height=max(_height(len(comparison)), 1))
    if any(fit.formulas or fit.family.levels for fit in comparison):
        return {"ranking": ranking}
    views = [View(fit) for fit in comparison[:_COMPARED]]
    for view, name in zip(views, comparison.names):
        view.label = view.label if view.family.peaks and name == view.family.name else name
    subject = "best fits" + (f" of {views[0].name}" if views[0].name != "x" else "")
    return _of_distribution(views, subject, "The " + subject) | {"ranking": ranking}


def of_groups(fits: GroupFits) -> dict[str, Kind]:
    found, named = {}, len(fits) <= intervals.NAMED
    if fits._names and (named or fits.has_estimate.any()):
        found["intervals"] = Kind(
            partial(intervals.groups, fits), 1, fits._names, height=_height(len(fits)) if named else 1
        )
    if len(fits) <= len(COLOURS) and not (fits.family.discrete or fits.family.periodic):
        views, labels, name = (
            [View(fits[label]) for label in fits],
            intervals.group_labels(fits),
            fits._source.name_or("x"),
        )
        title = f"{short_name(fits.family)} fits by {', '.join(each.name for each in fits._keys.columns)}"
        survival = partial(tails.survival_of_groups, views, labels, f"Survival: {title}", name)
        if all(view.alike for view in views):
            found["survival"] = Kind(survival, reported=not fits.family.peaks)
            found["probability"] = Kind(partial(papers.of_groups, views, labels, title, name))
    return found


def of_grid(search: GridSearch) -> dict[str, Kind]:
    names = [name for name, values in search.grid.items() if len(values) > 1] or list(search.grid)[:1]
    found = {"contour": Kind(partial(likelihood.grid_contour, search), 2, names)} if len(names) > 1 else {}
    return found | {"likelihood": Kind(partial(likelihood.grid_curve, search), 1, names)}


def of_bootstrap(boot: Bootstrap) -> dict[str, Kind]:
    names = boot._estimation.names
    return {"replicates": Kind(partial(simulation.replicates, boot), 1, names)} if names else {}


def of_study(study: Study) -> dict[str, Kind]:
    names = list(dict.fromkeys(each.quantity for each in study.values()))
    found = {"estimates": Kind(partial(simulation.estimates, study), 1, names)}
    if np.size(study.n) == 1:
        return found
    error, coverage = Kind(partial(simulation.error, study), 1, names), Kind(partial(simulation.coverage, study))
    return {"error": error, "coverage": coverage} | found


def _height(rows: int) -> float:
    return 0.4 + 0.045 * min(rows, intervals.NAMED)
