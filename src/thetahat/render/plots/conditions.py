"""A regression's covariates as the user's own columns: degrees, and not the term that the formula makes of them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from thetahat.data.design.covariates import Covariates
from thetahat.data.design.factors import role
from thetahat.data.given import gather
from thetahat.data.sample import Sample
from thetahat.errors import InputError, brief
from thetahat.families.family import SIZES
from thetahat.io.labels import Positions
from thetahat.io.names import folded, quoted
from thetahat.numerics.batch import scalar
from thetahat.render.plots.canvas import COLOURS, GREY, Canvas
from thetahat.render.plots.view import SAMPLED

if TYPE_CHECKING:
    from thetahat.results.fit import Fit
    from thetahat.results.prediction import Prediction

_MOST_COLUMNS = 3  # of numbers; with more, a plot along one would hide too much

Values = Mapping[str, np.ndarray]  # of some columns; of one with levels, their positions


class Conditions:
    """A term whose columns were not kept stands for itself."""

    def __init__(self, fit: Fit) -> None:
        observations = fit._with_rows.observations
        self.fit, self.sample, self.notes = fit, observations.at_hand, [SAMPLED] * (not observations.in_memory)
        self.factors = {name: f for each in fit._estimation.designs.values() for name, f in each.factors.items()}
        self.columns: dict[str, np.ndarray] = {}
        self.levels: dict[str, tuple[object, ...]] = {}
        self.offsets: list[str] = []
        self._shown_as: dict[str, str] = {}  # each factor that is not worked out from columns
        covariates, known = self.sample.covariates, self.sample.known
        numbers = {name: factor for name, factor in self.factors.items() if factor.levels is None}
        used = {column for factor in numbers.values() if not factor.is_offset for column in factor.columns}
        keys = {each: each if each in numbers else role(each) for each in used}
        kept = {each: covariates[key] for each, key in keys.items() if key in covariates}
        for name, factor in self.factors.items():
            if name in numbers and not factor.bare and kept.keys() >= set(factor.columns):
                self.columns |= {each: kept[each] for each in factor.columns}
                continue
            column = factor._expression.column if factor.levels else None
            shown = self._shown_as[name] = column if column and column not in self.factors.keys() - {name} else name
            self.columns[shown] = covariates[name]
            self.levels |= {shown: factor.levels} if factor.levels else {}
            self.offsets += [shown] * factor.is_offset
        self.numeric = [name for name in self.columns if name not in self.levels and name not in self.offsets]
        # Whether the columns alone set a row's distribution, and whether they do once its size is 1.
        self.alike = not any(np.ndim(values) or name in SIZES for name, values in known.items() if name != "cause")
        self._alike_but_for_size = not any(np.ndim(known[name]) for name in known.keys() & fit.family.params.keys())

    @property
    def can_be_drawn_along_a_column(self) -> bool:
        """With a line for each level of at most one factor. The rows are moved to one value of any other column, which
        takes a fit, and values that are not bounded."""
        family, others = self.fit.family, len(self.numeric) + len(self.offsets) > 1
        movable = self.fit.has_estimate and not (
            family.binary or family.needs_trials or family.peaks or family.periodic
        )
        return (
            self._alike_but_for_size
            and 1 <= len(self.numeric) <= _MOST_COLUMNS
            and all(values.ndim == 1 for values in self.columns.values())
            and [len(levels) <= len(COLOURS) for levels in self.levels.values()] in ([], [True])
            and (movable or not others)
        )

    @cached_property
    def sizes_of_one(self) -> dict[str, np.ndarray]:
        known = {name: values for name, values in self.sample.known.items() if name != "cause"}
        return known | {name: scalar(1) for name in ("trials", *SIZES) if name in known}

    def covariates(self, values: Values) -> Covariates:
        columns = dict(zip(values, np.broadcast_arrays(*map(np.atleast_1d, values.values()))))
        given = gather({role(name): np.array(each, float) for name, each in columns.items()}, None)
        return Covariates(
            {
                name: columns[self._shown_as[name]].astype(np.int16 if factor.levels else float)
                if name in self._shown_as
                else factor.values(given)
                for name, factor in self.factors.items()
            }
        )

    def predict(self, values: Values) -> Prediction:
        """At a size of 1. There must be values for all the columns."""
        return self.fit._predict_at(self.covariates(values), self.sizes_of_one, max(map(np.size, values.values())))

    def asked(self, at: Any) -> dict[str, np.ndarray]:
        """The caller's `at`, as columns of one length."""
        if at is None:
            return {}
        if not hasattr(at, "items") or not len(at):
            raise InputError(f"at must give a column's value, as in {{{next(iter(self.columns), 'x')!r}: 1}}.")
        names, found = {folded(name): name for name in self.columns}, {}
        for key, values in at.items():
            if (name := key if key in self.columns else names.get(folded(str(key)))) is None:
                raise InputError(f"at names {key!r}, but the columns of this plot are {quoted(list(self.columns))}.")
            found[name] = np.array([self._value(name, each) for each in np.ravel(np.array(values, object))])
        lengths = {len(values) for values in found.values()}
        if len(lengths - {1}) > 1 or not 1 <= min(lengths) <= max(lengths) <= len(COLOURS):
            raise InputError(f"at must give each column one value, or all of them as many, up to {len(COLOURS)}.")
        return dict(zip(found, np.broadcast_arrays(*found.values())))

    def _value(self, name: str, value: Any) -> float:
        if levels := self.levels.get(name):
            spelled = {str(level): position for position, level in enumerate(levels)}
            if (position := spelled.get(str(value), Positions(levels).get(value))) is None:
                raise InputError(f"{name} has no level {brief(value)}; its levels are {quoted(levels)}.")
            return position
        try:
            if np.isfinite(number := float(value)):
                return number
        except (TypeError, ValueError, OverflowError):
            pass
        raise InputError(f"In at, {name} must be a finite number; it is {brief(value)}.")

    def course(self, at: Any, with_levels: bool = False) -> tuple[str, np.ndarray, dict[str, np.ndarray]]:
        """The column that a plot runs along, the values of it that were asked for, and where the others are held: as
        asked, or else at their medians, and a factor at its commonest level."""
        asked = self.asked(at)
        along = next((name for name in self.numeric if name not in asked), self.numeric[0])
        held = dict.fromkeys(self.offsets, np.array(0.0))
        for name in (each for each in (*self.numeric, *(self.levels if with_levels else ())) if each != along):
            values = self.columns[name]
            if name in asked and np.ptp(asked[name]):
                raise InputError(f"This plot runs along {along}, so at must give {name} one value.")
            usual = np.bincount(values).argmax() if name in self.levels else _round_median(values * 1.0)
            held[name] = np.array(asked[name][0] if name in asked else usual)
        return along, asked.get(along, np.empty(0)), held

    def mark(self, canvas: Canvas, name: str, values: np.ndarray) -> None:
        for value in np.unique(values):
            canvas.key(canvas.ax.axvline(value, color=GREY, linewidth=1, linestyle="--"), self.label({name: value}))

    def are_few(self, most: int) -> bool:
        """Whether the rows share no more conditions than this, with several rows at each."""
        columns = list(self.columns.values())
        if not columns or any(column.ndim > 1 for column in columns):
            return False
        if len(set(zip(*(column[:: 1 + len(column) // 1000].tolist() for column in columns)))) > most:
            return False
        return np.unique(columns, axis=1).shape[1] <= min(most, self.sample.nobs / 2)

    def groups(self) -> Iterator[tuple[dict[str, float], Sample]]:
        """Each condition that occurs, with its rows."""
        distinct, codes = np.unique(list(self.columns.values()), axis=1, return_inverse=True)
        for code, values in enumerate(distinct.T):
            yield dict(zip(self.columns, values)), self.sample.take(np.flatnonzero(codes.ravel() == code))

    def words(self, values: Mapping[str, Any]) -> dict[str, str]:
        """Of one condition."""
        return {
            name: str(self.levels[name][int(value)]) if name in self.levels else format(value, ".7g")
            for name, value in values.items()
        }

    def label(self, values: Mapping[str, Any]) -> str:
        return ", ".join(f"{name} = {word}" for name, word in self.words(values).items())


def _round_median(values: np.ndarray) -> float:
    """With few enough digits to print, unless it is one of a few values that were set."""
    median = float(np.quantile(values, 0.5, method="lower"))
    if np.count_nonzero(values == median) > 1 or not np.ptp(values):
        return median
    return round(median, 2 - int(np.floor(np.log10(np.ptp(values)))))
