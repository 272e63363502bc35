"""The start of a model with nonlinear formulas: the user's coefficients, and a unit for each."""

from collections.abc import Mapping, Sequence

import numpy as np

from thetahat.data.design.curve import Curve
from thetahat.data.sample import Sample
from thetahat.errors import InputError
from thetahat.estimation.starts.declared import Starts
from thetahat.likelihood.model import Model
from thetahat.likelihood.predictors.nonlinear import CurveFunction
from thetahat.numerics.batch import Numbers


def with_coefficients(
    model: Model, curves: Mapping[str, Curve], plain: Model, starts: Starts, sample: Sample, few: Sample
) -> Starts:
    """From the `starts` of the `plain` model, which has no formulas. `few` rows are enough for the units.

    A coefficient's unit is its own size, or less if less would move the curve by as much as it misses the plain fit.
    """
    own: dict[str, Numbers] = {}
    widths = dict(zip(plain.free, starts.widths))
    for name, curve in curves.items():
        function, start, i = model.curves[name], np.array(curve.start), plain.free.index(name)
        _require_values(name, curve, function, sample)
        value, *slopes = function.at(start, few.covariates, wrt=tuple(range(len(start))))
        link, level = plain.links[i], starts.first[i]
        unit = link.jet(np.float64(0), *link.anchored(level, widths[name], link.domain.low, link.domain.high))[1]
        reach = np.hypot(unit, _size(value - level)) / np.array([_size(each) for each in slopes[: len(start)]])
        own |= dict(zip(curve.names, start))
        widths |= dict(zip(curve.names, np.fmin(reach, np.where(start == 0, np.inf, abs(start)))))

    def in_order(values: Sequence[Numbers]) -> list[Numbers]:
        named = dict(zip(plain.free, values)) | own
        return [named[name] for name in model.free]

    return Starts(in_order(starts.first), list(map(in_order, starts.others)), [widths[name] for name in model.free])


def _size(values: np.ndarray) -> Numbers:
    return np.sqrt(np.mean(values * values))


def _require_values(name: str, curve: Curve, function: CurveFunction, sample: Sample) -> None:
    if len(rows := np.flatnonzero(np.isnan(function.at(np.array(curve.start), sample.covariates)[0]))):
        place = ", ".join(f"{column} = {sample.covariates[column][rows[0]]:.15g}" for column in curve.columns)
        raise InputError(
            f"At the start, {curve.right_side!r:.80} gives {name} no value in {function.domain}"
            + f" where {place}" * bool(place)
            + ". Give other values in start=, or mend the formula."
        )
