"""A fit's distribution at some rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from thetahat.data.design.covariates import Covariates
from thetahat.data.design.new_rows import new_rows
from thetahat.data.given import gather
from thetahat.data.sample import Known, Sample
from thetahat.errors import InputError, NoEstimateError
from thetahat.families.family import SIZES, Family
from thetahat.families.labelled import Multinomial
from thetahat.inference import answers, policy
from thetahat.inference.answers import Answer
from thetahat.inference.confidence import Confidence, Method, Side
from thetahat.inference.fitted import Fitted
from thetahat.inference.intervals import CELLS
from thetahat.inference.linear_model import is_linear_model
from thetahat.inference.questions import Question
from thetahat.io.table import counted_from
from thetahat.likelihood.chances import chances
from thetahat.progress import track
from thetahat.results.distribution import DistributionView, quietly
from thetahat.results.estimate import Estimate, Interval, shaped
from thetahat.results.names import ByName
from thetahat.results.plain import FORMAT_VERSION, frame, plain
from thetahat.results.rows import PredictedRows
from thetahat.results.shown import Shown

if TYPE_CHECKING:
    import pandas

    from thetahat.render.summary import Summary
    from thetahat.results.fit import Fit


_FROM_ONE = counted_from(1)


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(DistributionView[Estimate], Shown):
    """Each answer is an `Estimate` of arrays with an entry for each row, at its trials or exposure and before any
    truncation.

    An argument such as `q` is one number, or one for each row; for a single row it may be any list.
    """

    fit: "Fit"
    _covariates: Covariates
    _known: Known
    _rows: int
    notes: tuple[str, ...] = ()
    _labels: "pandas.Index | None" = None  # of the rows, if they came from a pandas frame
    _positions: np.ndarray | None = None  # of the rows among the caller's, where some are left out

    @classmethod
    def of(cls, fit: "Fit", new_data: Any, given: Mapping[str, Any]) -> "Prediction":
        estimation = fit._bounded()
        designs = list(estimation.designs.values())
        rows = new_rows(fit.family, designs, estimation.sample, fit._data.columns, new_data, given)
        prediction = cls(fit, *rows[:4], _labels(new_data), fit._source.kept if new_data is None else None)
        return prediction._in_range(rows.place) if fit.has_estimate else prediction

    def _in_range(self, place: Callable[[int], str] = _FROM_ONE) -> "Prediction":
        estimation = self.fit._estimation
        for name, values in self._values.items():
            if (domain := self.fit.family.domains.get(name)) is None:
                continue
            outside = np.flatnonzero(~((values >= domain.low) & (values <= domain.high)))
            if len(outside) and (name in estimation.model.curves or not np.isnan(values[outside[0]])):
                raise InputError(f"In {place(outside[0])} the formula gives {name} no value in its range, {domain}.")
        return self

    def _head(self, rows: int) -> "Prediction":
        return replace(self._some(slice(rows)), _rows=min(self._rows, rows))

    def _some(self, rows: np.ndarray | slice) -> "Prediction":
        known = {name: values[rows] if np.ndim(values) else values for name, values in self._known.items()}
        return replace(self, _covariates=self._covariates.rows(rows), _known=known)

    @property
    def _family(self) -> Family:
        return self.fit.family

    def __len__(self) -> int:
        return self._rows

    @cached_property
    def _described(self) -> PredictedRows:
        designs, columns = self.fit._estimation.designs.values(), self.fit._data.columns
        known = {columns.get(name, name): values for name, values in self._known.items() if np.ndim(values)}
        known.pop(columns.get("cause", "cause"), None)  # an outcome, on which no answer depends
        return PredictedRows.of(self._rows, designs, self._covariates, known, self._labels, self._positions)

    @cached_property
    @quietly
    def _values(self) -> dict[str, np.ndarray]:
        estimation, family = self.fit._estimation, self.fit.family
        rows = Sample(np.empty(self._rows), known=self._known, covariates=self._covariates)
        values = self._known | estimation.in_rows(rows)
        if not values.keys() >= set(family.chances):
            values |= chances(estimation.parameters, estimation.solution.u, rows)
        return {name: np.broadcast_to(values[name], self._rows) for name in self._names}

    @property
    def _names(self) -> list[str]:
        """Of `params`. The probabilities of levels say all that the odds between them do."""
        family = self.fit.family
        return list(dict.fromkeys([*(() if isinstance(family, Multinomial) else family.params), *family.chances]))

    @property
    def params(self) -> dict[str, np.ndarray]:
        """The family's parameters in each row. A rate is for one unit of exposure, and a spread for one value. An
        outcome with levels has the probability of each, `p[label]`."""
        if not self.fit.has_estimate:
            raise NoEstimateError(self.fit.reason)
        return ByName((name, shaped(values, values.shape)) for name, values in self._values.items())

    def parameter(
        self, name: str, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> Estimate:
        """One of `params`, with its error and interval."""
        family = self.fit.family
        if name not in self._names:
            raise InputError(
                f"There is no parameter {name!r}; those of this {family.name} are {', '.join(self._names)}."
            )
        if name in self.fit._record.names and name not in family.chances:  # the same in every row
            one = self.fit.derived(f"`{name}`", level, method, side, rng)
            value, se, low, high = (
                shaped(np.full(self._rows, each), (self._rows,)) for each in (one._value, one._se, *one.ci)
            )
            interval = Interval(low, high, one.ci.description, level, side)
            return Estimate(name, None, interval, value, se, one.reason, self._described)
        unexposed = replace(self, _known={key: values for key, values in self._known.items() if key not in SIZES})
        confidence = Confidence(level, method, side, rng)
        found = unexposed._ask(Question(name), lambda _, at, each: answers.parameter(at, name, each), confidence)
        return replace(found, _rows=self._described)

    def _asked(
        self, name: str, argument: Mapping[str, ArrayLike], confidence: Confidence, given: ArrayLike | None = None
    ) -> Estimate:
        for key, at in {**argument, "given": given}.items():
            if self._labels is not None and (labels := _labels(at)) is not None and len(labels) == self._rows:
                import pandas

                # Gathered as two columns, they are refused where pairing by position and by label would differ.
                gather({"new_data": pandas.Series(0.0, self._labels), key: pandas.Series(0.0, labels)}, None)
        return super()._asked(name, argument, confidence, given)

    def _answer(self, question: Question, confidence: Confidence) -> Estimate:
        if question.name == "new_value":
            self.fit._require_estimate()
        if len(question.shape) > 1 or (self._rows > 1 and question.size not in (1, self._rows)):
            raise InputError(
                f"Give {question.name} one number, or one for each of the {self._rows:,} rows; it has"
                f" {question.size:,}."
            )
        return self._ask(question, Question.answer, confidence)

    @quietly
    def _ask(
        self, question: Question, ask: Callable[[Question, Fitted, Confidence], Answer], confidence: Confidence
    ) -> Estimate:
        """A batch of rows at a time."""
        estimation, count = self.fit._bounded(), max(self._rows, question.size)
        question, k = question.map(lambda each: np.broadcast_to(each, count)), len(estimation.solution.u)
        chosen = policy.resolved(estimation, confidence, count * question.cost(self.fit.family.discrete))
        closed_form = (
            chosen.large or chosen.method.startswith("wald") or estimation.sandwich or is_linear_model(estimation)
        )
        step = max(
            1,
            CELLS
            // max(4 * k * len(estimation.model.links) if closed_form and self.fit.has_estimate else 2 * k * k, 1),
        )
        found = Answer.blank(count)
        for start in track(range(0, count, step), "Predicting"):
            rows = np.arange(start, min(start + step, count))
            some = self._some(rows % self._rows)
            at = Fitted.at(estimation, len(rows), some._known, some._covariates)
            found.put(rows, ask(question.map(itemgetter(rows)), at, chosen))
        reason = None if self.fit.has_estimate else self.fit.reason
        return replace(Estimate.of(question, found, confidence, reason, (count,)), _rows=self._described)

    def estimates(
        self, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> list[Estimate]:
        """Each parameter that has a formula, and the mean where it exists and is none of them. With neither, the
        median. Of an outcome with levels, the probability of each."""
        if self.fit.family.chances:
            return [self.parameter(name, level, method, side, rng) for name in self.fit.family.chances]
        found = [self.parameter(name, level, method, side, rng) for name in self.fit.formulas]
        if self.fit.family.peaks:  # which have no mean to tell
            return found or [self.parameter("p_exceed", level, method, side, rng)]
        family, names = self.fit._estimation.model.family, self.fit._estimation.model.by_row
        formula = family.mean and family.express(family.mean, names).terms
        if "exposure" in self._known or all(formula != names[name].terms for name in self.fit.formulas):
            try:
                mean = self.mean(level, method, side, rng)
            except NoEstimateError:
                return found or [self.quantile(0.5, level, method, side, rng)]
            found.append(replace(mean, name="expected") if "mean" in self.fit.formulas else mean)
        return found

    def to_columns(
        self, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> dict[str, list[Any]]:
        """A row for each row: each of `estimates`, with its error and the ends of its interval."""
        return estimate_columns(self.estimates(level, method, side, rng))

    def to_frame(
        self, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> "pandas.DataFrame":
        """`to_columns` as a pandas frame, with the index of `new_data`."""
        return self._described.indexed(frame(self.to_columns(level, method, side, rng)))

    def to_dict(
        self, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None
    ) -> dict[str, Any]:
        """Plain data."""
        estimates = [each.to_dict() for each in self.estimates(level, method, side, rng)]
        params = self.params if self.fit.has_estimate else None
        record = {"format_version": FORMAT_VERSION, "family": self.fit.family.name, "rows": self._rows}
        return plain(record | {"params": params, "estimates": estimates, "notes": self.notes})

    def summary(self, level: float = 0.95, method: Method = "auto", side: Side = "both", rng: object = None) -> str:
        """What `print` shows, with a choice of intervals."""
        return self._text(Confidence(level, method, side, rng))

    def _summary(self, confidence: Confidence) -> "Summary":
        from thetahat.render.summaries.regression import prediction_summary

        return prediction_summary(self, confidence)


def _labels(values: object) -> "pandas.Index | None":
    """The index of a pandas frame or series."""
    return getattr(values, "index", None) if hasattr(values, "iloc") else None


def estimate_columns(estimates: list[Estimate]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for each in estimates:
        name = each._label(0)
        value, se = (np.full(len(each.ci.low), np.nan),) * 2 if each.reason else (each.value, each.se)
        parts = {"": value, "_se": se, "_low": each.ci.low, "_high": each.ci.high}
        columns |= {name + part: values.tolist() for part, values in parts.items()}
    return columns
