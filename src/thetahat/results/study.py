"""What a simulation study found."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from thetahat.families.family import Family
from thetahat.inference.confidence import Confidence
from thetahat.inference.study import MLE, Experiment, Trials, Truth
from thetahat.results.bootstrap import count_statuses
from thetahat.results.plain import FORMAT_VERSION, frame, plain
from thetahat.results.shown import Plotted

Key = str | tuple[str, str]  # a quantity, an estimator, or both

if TYPE_CHECKING:
    import pandas

    from thetahat.render.plots.catalogue import Kind
    from thetahat.render.summary import Summary


@dataclass(frozen=True, eq=False)
class Performance:
    """How one estimator did on one quantity. With a list of sizes, each figure is an array with an entry for each.

    Each `_se` is the Monte Carlo error of the figure before it: how much that would vary from seed to seed.

    Attributes:
        truth: The quantity's true value.
        bias: The mean error. Like `variance`, `mse` and `skewness`, it describes the replicates that had an estimate.
        coverage: The share of all replicates whose interval held the truth. NaN for an estimator of your own.
        cramer_rao: The least variance of an unbiased estimator; NaN where the bound does not apply.
        skewness: Of the estimates; it falls toward 0 as they become normal.
        no_estimate: How many replicates had no estimate, or no finite one.
        low: The median of the intervals' lower ends, over all replicates: the bound that a typical sample gives.
        high: The median of their upper ends.
        precision: For a positive quantity, the median of sqrt(high / low): a typical interval runs from its middle over
            this to its middle times this. For a one-sided bound, the factor between it and the estimate.
        estimates: Each replicate's, with NaN where there was none.
    """

    quantity: str
    estimator: str
    n: Any
    truth: float
    bias: Any
    bias_se: Any
    variance: Any
    variance_se: Any
    mse: Any
    mse_se: Any
    coverage: Any
    coverage_se: Any
    cramer_rao: Any
    skewness: Any
    no_estimate: Any
    low: Any
    high: Any
    precision: Any
    estimates: np.ndarray = field(repr=False)


_COLUMNS = [item.name for item in fields(Performance) if item.repr]


@dataclass(frozen=True, eq=False, repr=False)
class Study(Mapping[Key, Performance], Plotted):
    """`study["sd"]` is the maximum likelihood estimator of a quantity, and `study["sd", "mine"]` one of yours; so
    is `study["mine"]`, if it estimates just one quantity.

    Attributes:
        at: The true parameters.
        known: The parameters that each fit held at their true values.
        statuses: How many replicates had each verdict; a list, with a list of sizes.
        failures: The mean number of values that were not censored; likewise a list.
        duration: The median time at which a test ended, or the greatest value; likewise.
    """

    family: Family
    at: dict[str, float]
    known: tuple[str, ...]
    n: Any
    replicates: int
    level: float
    method: str
    side: str
    statuses: Any
    censor_at: float | None
    stop_after: int | None
    failures: Any
    duration: Any
    _results: dict[tuple[str, str], Performance]

    @classmethod
    def of(
        cls,
        experiment: Experiment,
        n: Any,
        truths: Sequence[Mapping[str, Truth]],
        trials: Sequence[Trials],
        confidence: Confidence,
    ) -> "Study":
        keys = sorted(trials[0].estimates, key=lambda key: list(truths[0]).index(key[0]))
        results = {
            key: _performance(*key, n, [each[key[0]] for each in truths], trials, confidence.side) for key in keys
        }
        statuses = [count_statuses(each.terminations) for each in trials]
        failures = [float(each.failures.mean()) for each in trials]
        duration = [float(np.median(each.durations)) for each in trials]
        time, stop_after = experiment.stopping
        known = tuple(name for name in experiment.known if name in experiment.family.params)
        settings = len(trials[0].terminations), confidence.level, confidence.method, confidence.side
        return cls(
            experiment.family,
            plain(experiment.params),
            known,
            n,
            *settings,
            statuses if np.ndim(n) else statuses[0],
            time if time < np.inf else None,
            stop_after,
            failures if np.ndim(n) else failures[0],
            duration if np.ndim(n) else duration[0],
            results,
        )

    def __getitem__(self, key: Key) -> Performance:
        found = [pair for pair in self._results if key in (pair, self._name(pair))]
        if not found:
            raise KeyError(f"{key!r} is not in this study, which has {', '.join(map(repr, self))}.")
        return self._results[found[0]]

    def _name(self, pair: tuple[str, str]) -> Key:
        quantity, estimator = pair
        if estimator == MLE:
            return quantity
        return estimator if sum(other.count(estimator) for other in self._results) == 1 else pair

    def __iter__(self) -> Iterator[Key]:
        return map(self._name, self._results)

    def __len__(self) -> int:
        return len(self._results)

    def to_columns(self) -> dict[str, list[Any]]:
        """A row for each quantity, estimator and size, as lists."""
        sizes = np.size(self.n)
        return {
            name: [v for each in self.values() for v in np.broadcast_to(getattr(each, name), sizes).tolist()]
            for name in _COLUMNS
        }

    def to_frame(self) -> "pandas.DataFrame":
        """`to_columns` as a pandas frame."""
        return frame(self.to_columns())

    def to_dict(self) -> dict[str, Any]:
        """Plain data, without the replicates' estimates."""
        settings = ("at", "known", "n", "replicates", "level", "method", "side", "statuses")
        test = ("censor_at", "stop_after", "failures", "duration")
        return plain(
            {"format_version": FORMAT_VERSION, "family": self.family.name}
            | {name: getattr(self, name) for name in settings + test}
            | {"results": [dict(zip(_COLUMNS, row)) for row in zip(*self.to_columns().values())]}
        )

    def summary(self) -> str:
        """What `print` shows."""
        return self._text(Confidence())

    def _summary(self, confidence: Confidence) -> "Summary":
        from thetahat.render.summaries.simulation import study_summary

        return study_summary(self)

    def _plots(self) -> "dict[str, Kind]":
        from thetahat.render.plots import catalogue

        return catalogue.of_study(self)


def _typical(bounds: np.ndarray, estimates: np.ndarray, side: str) -> np.ndarray:
    """The medians of the ends and of the precision, for each size. A replicate with no bound counts as the worst."""
    low, high = np.where(np.isnan(bounds), [-np.inf, np.inf], bounds).transpose(2, 0, 1)
    factor = {"both": np.sqrt(high / low), "lower": estimates / low, "upper": high / estimates}[side]
    factor = np.where((factor > 0) & (high > 0), factor, np.inf)
    positive = ~(np.where(np.isfinite(low), low, estimates) < 0).any(1, keepdims=True)
    return np.quantile(np.array([low, high, np.where(positive, factor, np.nan)]), 0.5, axis=-1, method="lower")


def _performance(
    quantity: str, estimator: str, n: Any, truths: Sequence[Truth], trials: Sequence[Trials], side: str
) -> Performance:
    truth = truths[0]
    estimates = np.array([each.estimates[quantity, estimator] for each in trials])
    covered = np.array([each.covered[quantity] for each in trials], float)
    bounds = np.array([each.bounds[quantity] for each in trials])
    found = np.isfinite(estimates)

    def mean(values: np.ndarray, among: np.ndarray | bool = found) -> tuple[np.ndarray, np.ndarray]:
        """With its Monte Carlo error."""
        count = np.broadcast_to(among, values.shape).sum(1)
        centre = values.sum(1, where=among) / count
        return centre, np.sqrt(((values - centre[:, None]) ** 2).sum(1, where=among) / (count * (count - 1.0)))

    errors, count = estimates - truth.value, found.sum(1, keepdims=True)
    bias = mean(errors)
    centred = errors - bias[0][:, None]
    figures = (
        *bias,
        *mean(centred**2 * (count / (count - 1))),
        *mean(errors**2),
        *mean(covered if estimator == MLE else covered * np.nan, True),
        np.array([each.unit_bound for each in truths]) / n,
        mean(centred**3)[0] / mean(centred**2)[0] ** 1.5,
        (~found).sum(1),
        *(_typical(bounds, estimates, side) if estimator == MLE else np.full((3, len(trials)), np.nan)),
    )
    for array in (*figures, estimates):
        array.flags.writeable = False
    shaped = [*figures, estimates] if np.ndim(n) else [*(figure.item() for figure in figures), estimates[0]]
    return Performance(quantity, estimator, n, truth.value, *shaped)
