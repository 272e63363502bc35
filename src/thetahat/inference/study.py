"""Simulation: draw many samples from known parameters, fit them as batches, and keep what each one gave."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from thetahat.data.sample import EXACT, Known
from thetahat.errors import InputError, NoEstimateError
from thetahat.estimation.estimate import estimate
from thetahat.estimation.result import Estimation
from thetahat.families.family import Family
from thetahat.inference import answers, questions
from thetahat.inference.answers import Answer
from thetahat.inference.answers.formulas import calls_distribution
from thetahat.inference.bootstrap import nearest_turn
from thetahat.inference.confidence import Confidence
from thetahat.inference.fitted import Fitted
from thetahat.inference.information import population
from thetahat.inference.resampling import batch_sizes
from thetahat.inference.stopping import COMPLETE, Stopping
from thetahat.likelihood import distribution
from thetahat.progress import track

Question = Callable[[Estimation, Confidence], Answer]  # one quantity, in each element
Estimator = Callable[[np.ndarray, Known], dict[str, np.ndarray]]  # (samples, MLEs) -> estimates by quantity
MLE = "MLE"


def parameter_question(name: str) -> Question:
    return lambda estimation, confidence: answers.estimates(estimation, confidence, [estimation.names.index(name)])


def question(text: str, known: Known) -> Question:
    """A formula in the parameters, which may call a fit's own answers, such as "quantile(0.1)"."""
    if calls_distribution(text):
        asked = questions.Question(text, is_formula=True)
        return lambda estimation, confidence: asked.answer(Fitted.of(estimation), confidence)
    numbers = {name: float(value) for name, value in known.items()}
    return lambda estimation, confidence: answers.formula(estimation, text, numbers, confidence)


class Truth(NamedTuple):
    value: float
    unit_bound: float  # the Cramér-Rao bound for one observation, or NaN


class Trials(NamedTuple):
    """For each replicate of one size of sample."""

    terminations: np.ndarray
    estimates: dict[tuple[str, str], np.ndarray]  # by quantity and estimator; NaN where there is none
    covered: dict[str, np.ndarray]  # by quantity; a replicate with no interval has not covered
    bounds: dict[str, np.ndarray]  # likewise, as (replicates, 2)
    failures: np.ndarray
    durations: np.ndarray


@dataclass(frozen=True)
class Experiment:
    family: Family
    params: Known  # the true values, with the trials
    known: Known  # what each fit is told
    questions: Mapping[str, Question]
    stopping: Stopping = COMPLETE

    def truths(self, n: int = 1) -> dict[str, Truth]:
        """The size matters only to a test that stops at a failure."""
        estimation, found = population(self.family, self.params, self.known, self.stopping, n), {}
        for name, ask in self.questions.items():
            try:
                value, error, _ = ask(estimation, Confidence(method="wald"))
            except NoEstimateError as refusal:
                raise InputError(f"{name} has no true value. {refusal}") from None
            found[name] = Truth(float(self.params.get(name, value[0])), float(error[0] ** 2))
        return found

    def samples(self, n: int, replicates: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        support = self.family.values
        for count in track(batch_sizes(replicates, n), f"n = {n:,}"):
            x = distribution.draw(self.family, rng, (count, n), self.params)
            if (
                not self.family.periodic
                and not (possible := support.contains(x) | (self.family.defective & (x == np.inf))).all()
            ):
                raise InputError(
                    f"At these parameters some random values round to {x[~possible][0]:g}, which is outside"
                    f" the support {support}; choose less extreme ones."
                )
            yield x

    def run(
        self,
        samples: Iterator[np.ndarray],
        truths: Mapping[str, Truth],
        others: Mapping[str, Estimator],
        confidence: Confidence,
    ) -> Trials:
        parts = [self._batch(x, truths, others, confidence) for x in samples]
        return Trials(*map(_joined, zip(*parts)))

    def _batch(
        self, x: np.ndarray, truths: Mapping[str, Truth], others: Mapping[str, Estimator], confidence: Confidence
    ) -> Trials:
        sample = self.stopping.observed(x, self.known)
        estimation = estimate(self.family, sample)
        trials = Trials(estimation.solution.termination, {}, {}, {}, sample.count_of(EXACT), sample.x.max(-1))
        x = x if self.stopping == COMPLETE else sample.x
        for name, ask in self.questions.items():
            value, _, (low, high, used) = ask(estimation, confidence)
            if confidence.method == "exact" and not any(method.startswith("exact") for method in used):
                raise InputError(f"No exact interval is known for {name}; use method='auto'.")
            trials.estimates[name, MLE] = np.where(estimation.solution.has_estimate, value, np.nan)
            truth, turns = truths[name].value, name == self.family.periodic
            trials.covered[name] = covers(low, high, nearest_turn(truth, (low + high) / 2) if turns else truth)
            trials.bounds[name] = np.column_stack([low, high])
        fitted = self.known | {name: trials.estimates[name, MLE] for name in estimation.names}
        for label, other in others.items():
            trials.estimates.update({(name, label): values for name, values in other(x, fitted).items()})
        for (name, label), values in trials.estimates.items():
            if name == self.family.periodic:
                trials.estimates[name, label] = nearest_turn(values, truths[name].value)
        return trials


def _joined(parts: Sequence[Any]) -> Any:
    if isinstance(parts[0], dict):
        return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    return np.concatenate(parts)


def covers(low: np.ndarray, high: np.ndarray, truth: np.ndarray | float) -> np.ndarray:
    return (low <= truth) & (truth <= high)
