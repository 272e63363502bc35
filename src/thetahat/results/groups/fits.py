"""The fits of one family to each of many groups."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from thetahat.data.keys import Keys
from thetahat.data.observe import Source
from thetahat.errors import InputError, NoEstimateError
from thetahat.estimation.groups import GroupEstimations, Solved
from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import HAS_BOUNDS, HAS_ESTIMATE, HAS_LOGLIK, STATUS, Termination
from thetahat.families.family import Family
from thetahat.inference import answers
from thetahat.inference.answers import Answer
from thetahat.inference.answers.formulas import calls_distribution
from thetahat.inference.confidence import Bounds, Confidence, Method, Side
from thetahat.inference.fitted import Fitted
from thetahat.inference.intervals import NO_EXACT
from thetahat.inference.questions import Question
from thetahat.likelihood.links import without_offset
from thetahat.progress import track
from thetahat.results import reasons
from thetahat.results.distribution import DistributionView, quietly
from thetahat.results.estimate import Interval
from thetahat.results.fit import Fit
from thetahat.results.forecast import checked_horizon
from thetahat.results.groups.estimate import GroupEstimate, estimate_columns, frozen, with_keys
from thetahat.results.plain import FORMAT_VERSION, frame
from thetahat.results.shown import Plotted

if TYPE_CHECKING:
    import pandas

    from thetahat.render.plots.catalogue import Kind
    from thetahat.render.summary import Summary

Ask = Callable[[Estimation, Confidence], Answer]  # some quantities, each in every element of the estimation


@dataclass(frozen=True, eq=False, repr=False)
class GroupFits(DistributionView[GroupEstimate], Plotted):
    """A verdict and an estimate for each group, as arrays sorted by group. `fits[label]` is one group's `Fit`.

    A group without an estimate has NaN for it, and its `reason` says why. An array of arguments, as for
    `quantile`, adds its axes after the groups'.
    """

    family: Family
    nobs: np.ndarray
    loglik: np.ndarray  # under `no_maximum`, the supremum
    _keys: Keys
    _terminations: np.ndarray
    _names: list[str]  # of the estimated parameters
    _estimates: np.ndarray  # (parameters, groups)
    _errors: np.ndarray
    _fixed: dict[str, float]
    _source: Source
    _estimations: GroupEstimations

    @classmethod
    def of(cls, estimations: GroupEstimations, solved: Iterable[Solved], keys: Keys, source: Source) -> "GroupFits":
        """`solved` goes through the estimations once."""
        family, parts = estimations.family, []
        for groups, estimation in solved:
            solution, names = estimation.solution, estimation.names
            fixed = {name: value for name, value in estimation.reported.items() if value is not None}
            rows = (
                groups,
                solution.termination,
                estimation.observations.nobs,
                solution.value,
                *estimation.estimates,
                *estimation.errors,
            )
            parts.append(np.vstack(rows, dtype=float))
        table = np.hstack(parts)
        _, terminations, nobs, loglik, *numbers = table[:, table[0].argsort()]
        nobs = nobs if (nobs % 1).any() else nobs.astype(np.int64)
        terminations = terminations.astype(np.int8)
        loglik = np.where(HAS_LOGLIK[terminations], without_offset(loglik), np.nan)
        estimates, errors = frozen(
            np.where(HAS_ESTIMATE[terminations], np.reshape(numbers, (2, -1, len(keys))), np.nan)
        )
        return cls(
            family,
            frozen(nobs),
            frozen(loglik),
            keys,
            terminations,
            names,
            estimates,
            errors,
            fixed,
            source,
            estimations,
        )

    @property
    def groups(self) -> np.ndarray:
        """The labels; tuples if there are several columns."""
        return frozen(self._keys.labels)

    @cached_property
    def status(self) -> np.ndarray:
        return frozen(STATUS[self._terminations])

    @property
    def has_estimate(self) -> np.ndarray:
        return HAS_ESTIMATE[self._terminations]

    @cached_property
    @quietly
    def reason(self) -> np.ndarray:
        """Why each status is what it is, and what to do."""
        found = np.empty(len(self), object)
        for groups, estimation in self._estimations:
            remarked = estimation.met_singularity | estimation.relabelled | estimation.solution.active.any(0)
            usual = (self._terminations[groups] == Termination.INTERIOR) & ~np.atleast_1d(remarked)
            if usual.any():
                found[groups[usual]] = reasons.reason(estimation.element(int(usual.argmax())))
            for position in np.flatnonzero(~usual).tolist():
                found[groups[position]] = reasons.reason(estimation.element(position))
        return frozen(found)

    @property
    def params(self) -> dict[str, np.ndarray]:
        """The estimates, and the parameters that were fixed at a single value."""
        values = dict(zip(self._names, self._estimates))
        values |= {name: np.broadcast_to(value, len(self)) for name, value in self._fixed.items()}
        return {name: values[name] for name in self.family.params if name in values}

    @property
    def se(self) -> dict[str, np.ndarray]:
        """Standard errors; NaN on an edge too."""
        return dict(zip(self._names, self._errors))

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._keys.positions)

    def __contains__(self, label: Hashable) -> bool:
        return label in self._keys.positions

    @quietly
    def __getitem__(self, label: Hashable) -> Fit:
        if label not in self:
            raise KeyError(f"There is no group {label!r}; the first is {self._keys.shown(0)}.")
        position = self._keys.positions[label]
        name = f"{self._source.name} in group {self._keys.shown(position)}"
        origin = self._origin and self._origin._replace(item=self.groups.item(position))
        return Fit.of(self._estimations.alone(position), Source(name, success=self._source.success, origin=origin))

    def ci(self, level: float = 0.95, method: Method = "auto", side: Side = "both") -> dict[str, Interval]:
        """For each estimated parameter, arrays `low, high`. Under `no_maximum`, the one-sided bounds that exist."""
        return self._intervals(Confidence(level, method, side))

    def _intervals(self, confidence: Confidence, only: Sequence[int] | None = None) -> dict[str, Interval]:
        if not self._names:
            return {}
        found = self._gather(answers.estimates, len(self._names), confidence, only).bounds
        return {
            name: Interval.of(Bounds(*(field[:, j] for field in found)), confidence, (len(self),))
            for j, name in enumerate(self._names)
        }

    def _answer(self, question: Question, confidence: Confidence) -> GroupEstimate:
        def ask(estimation: Estimation, confidence: Confidence) -> Answer:
            if question.is_formula and not calls_distribution(question.name):
                return answers.formula(estimation, question.name, self._fixed, confidence)
            fitted, count = Fitted.of(estimation, question.size), np.size(estimation.solution.value)
            found = question.map(lambda each: each.repeat(count)).answer(fitted, confidence)
            absent = np.isnan(found.value) & np.atleast_1d(estimation.solution.has_estimate)[fitted.owner]
            error, low, high = np.where(absent, np.nan, [found.error, *found.bounds[:2]])
            return Answer(found.value, error, Bounds(low, high, np.where(absent, "", found.bounds.method)))

        return self._estimate(question, self._gather(ask, question.size, confidence), confidence)

    def forecast(
        self, horizon: ArrayLike, level: float = 0.95, method: Method = "auto", side: Side = "both"
    ) -> GroupEstimate:
        """As `Fit.forecast`, for each group. Its `prediction` has the intervals for the counts themselves."""
        from thetahat.inference.forecast import Survivors, forecast

        question, confidence = checked_horizon(horizon), Confidence(level, method, side)

        def ask(estimation: Estimation, confidence: Confidence) -> Answer:
            """The expected numbers, and after them the counts, with the numbers at risk as their values."""
            expected, count, at_risk = forecast(Survivors.of(estimation), np.ravel(np.asarray(question.at)), confidence)
            value, error = np.append(expected.value, at_risk), np.append(expected.error, at_risk)
            return Answer(value, error, Bounds(*map(np.append, expected.bounds, count)))

        both = self._gather(ask, 2 * question.size, confidence)
        expected, counts = (
            Answer(value, error, Bounds(*bounds))
            for value, error, *bounds in zip(*(np.hsplit(field, 2) for field in (*both[:2], *both.bounds)))
        )
        prediction = self._estimate(question, counts, confidence).ci
        estimate = self._estimate(question, expected, confidence)
        return replace(estimate, prediction=prediction, at_risk=frozen(counts.value[:, 0]))

    def _estimate(self, question: Question, found: Answer, confidence: Confidence) -> GroupEstimate:
        shape = (len(self), *question.shape)
        value, se = (frozen(np.where(self.has_estimate[:, None], part, np.nan).reshape(shape)) for part in found[:2])
        interval = Interval.of(Bounds(*map(np.ravel, found.bounds)), confidence, shape)
        asked = question.map(lambda each: frozen(each.copy())[()])
        return GroupEstimate(question.name, asked.at, value, se, interval, self._keys, asked.given)

    @quietly
    def _gather(self, ask: Ask, count: int, confidence: Confidence, only: Sequence[int] | None = None) -> Answer:
        """The answers of all groups, or `only` of some, as (groups, count)."""
        if confidence.method == "bootstrap":
            raise InputError("The bootstrap takes one group at a time: fits[label].ci(method='bootstrap').")
        # Groups with no exact interval get the default, and say so.
        lenient = replace(confidence, method="auto") if confidence.method == "exact" else confidence
        fields = [*np.full((4, len(self), count), np.nan), np.full((len(self), count), "", object)]
        solved = self._estimations if only is None else ((np.array([g]), self._estimations.alone(g)) for g in only)
        for groups, estimation in track(solved, "Intervals"):
            try:
                value, error, bounds = ask(estimation, lenient)
            except NoEstimateError:  # of a group that was fitted alone
                continue
            for field, part in zip(fields, (value, error, *bounds)):
                field[groups] = part.reshape(count, len(groups)).T
        for field in fields:
            field[~HAS_BOUNDS[self._terminations]] = "" if field.dtype == object else np.nan
        used = set(fields[-1].flat) - {""} if confidence.method == "exact" and only is None else set()
        if used and not any(each.startswith("exact") for each in used):
            raise InputError(NO_EXACT)
        return Answer(fields[0], fields[1], Bounds(*fields[2:]))

    def to_columns(self, level: float = 0.95, method: Method = "auto", side: Side = "both") -> dict[str, Any]:
        """A row for each group. The reason is left blank where the maximum is a regular one."""
        columns = {"status": self.status.astype(str), "nobs": self.nobs, "loglik": self.loglik}
        for name, interval in self.ci(level, method, side).items():
            columns |= estimate_columns(name, self.params[name], self.se[name], interval)
        usual = self._terminations == Termination.INTERIOR
        return with_keys(self._keys, columns | {"reason": np.where(usual, "", "" if usual.all() else self.reason)})

    def to_frame(self, level: float = 0.95, method: Method = "auto", side: Side = "both") -> "pandas.DataFrame":
        """A row for each group, as a pandas frame."""
        return frame(self.to_columns(level, method, side))

    def to_dict(self, level: float = 0.95, method: Method = "auto", side: Side = "both") -> dict[str, Any]:
        """Plain data. Each entry of "groups" has its keys as `Fit.to_dict` has them."""
        intervals = self.ci(level, method, side)

        def records(columns: dict[str, Any], wanted: np.ndarray) -> list[Any]:
            lists = {name: column.tolist() for name, column in columns.items()}
            return [{name: each[i] for name, each in lists.items()} if has else None for i, has in enumerate(wanted)]

        estimated, bounded = self.has_estimate, HAS_BOUNDS[self._terminations]
        fields = {
            "group": [list(label) if isinstance(label, tuple) else label for label in self],
            "status": [status.value for status in self.status],
            "reason": self.reason.tolist(),
            "nobs": self.nobs.tolist(),
            "params": records(self.params, estimated),
            "se": records(self.se, estimated),
            "ci": records({name: np.stack(ends, 1) for name, ends in intervals.items()}, bounded),
            "ci_method": records({n: np.broadcast_to(i.method, len(self)) for n, i in intervals.items()}, bounded),
            "loglik": [None if value != value else value for value in self.loglik.tolist()],
        }
        return {
            "format_version": FORMAT_VERSION,
            "family": self.family.name,
            "by": [column.name for column in self._keys.columns],
            "fixed": dict(self._fixed),
            "level": level,
            "side": side,
            "success": self._source.success,
            "dropped": self._source.dropped,
            "notes": list(self._source.notes),
            "groups": [dict(zip(fields, row)) for row in zip(*fields.values())],
        }

    def summary(self, level: float = 0.95, method: Method = "auto", side: Side = "both") -> str:
        """What `print` shows, with a choice of intervals. Of many groups, it shows the first and the last."""
        return self._text(Confidence(level, method, side))

    def _summary(self, confidence: Confidence) -> "Summary":
        from thetahat.render.summaries.groups import groups_summary

        return groups_summary(self, confidence)

    def _plots(self) -> "dict[str, Kind]":
        from thetahat.render.plots import catalogue

        return catalogue.of_groups(self)
