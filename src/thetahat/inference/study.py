"""Simulation: draw many samples from known parameters, fit them as batches, and keep what each one gave."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from thetahat.data.sample import Sample
from thetahat.errors import InputError, NoEstimateError
from thetahat.estimation.estimate import estimate
from thetahat.estimation.outcome import SampleOutcome
from thetahat.estimation.verdict import Finding
from thetahat.families.family import Family
from thetahat.inference import answers
from thetahat.inference.answers import Answer
from thetahat.inference.bootstrap import nearest_turn
from thetahat.inference.information import population
from thetahat.inference.intervals import Confidence, bounds
from thetahat.inference.quantity import parameters
from thetahat.inference.resampling import batch_sizes
from thetahat.likelihood import distribution
from thetahat.progress import track

Question = Callable[[SampleOutcome, Confidence], Answer]  # one quantity, in each lane
Rival = Callable[[np.ndarray, dict[str, Any]], dict[str, np.ndarray]]  # (samples, MLEs) -> estimates by quantity
MLE = "MLE"

_CALL = re.compile(r"\s*(quantile|return_level|sf|cdf|mean)\s*\(([^()]*)\)\s*")


def parameter_question(name: str) -> Question:
    def ask(outcome: SampleOutcome, confidence: Confidence) -> Answer:
        j = outcome.names.index(name)
        found = bounds(outcome, parameters(outcome, [j]), confidence)
        return Answer(np.atleast_1d(outcome.estimates[j]), np.atleast_1d(outcome.errors[j]), found)

    return ask


def question(text: str, known: dict[str, Any]) -> Question:
    """A formula in the parameters, or one of a fit's own methods with its argument, such as "quantile(0.1)"."""
    call = _CALL.fullmatch(text)
    if not call:
        return lambda outcome, confidence: answers.formula(outcome, text, known, confidence)
    if call[1] == "mean" and not call[2].strip():
        return lambda outcome, confidence: answers.mean(answers.fitted(outcome), confidence)
    try:
        number = float(call[2])
    except ValueError:
        raise InputError(f"In {text!r}, the argument must be a number, and mean() takes none.") from None
    at = answers.checked_argument(call[1], number)
    return partial(_at_argument, call[1], at)


def _at_argument(name: str, at: np.ndarray, outcome: SampleOutcome, confidence: Confidence) -> Answer:
    return answers.AT_ARGUMENT[name](answers.fitted(outcome), np.full(np.size(outcome.solution.value), at), confidence)


class Truth(NamedTuple):
    value: float
    unit_bound: float  # the Cramér-Rao bound for one observation, or NaN


class Trials(NamedTuple):
    """For each replicate of one size of sample."""

    findings: np.ndarray
    estimates: dict[tuple[str, str], np.ndarray]  # by quantity and estimator; NaN where there is none
    covered: dict[str, np.ndarray]  # by quantity; a replicate with no interval has not covered


@dataclass(frozen=True)
class Design:
    family: Family
    params: dict[str, Any]  # the true values, with the trials
    known: dict[str, Any]  # what each fit is told
    questions: Mapping[str, Question]

    def truths(self) -> dict[str, Truth]:
        outcome, found = population(self.family, self.params, self.known), {}
        for name, ask in self.questions.items():
            try:
                value, error, _ = ask(outcome, Confidence(method="wald"))
            except NoEstimateError as refusal:
                raise InputError(f"{name} has no true value. {refusal}") from None
            found[name] = Truth(float(self.params.get(name, value[0])), float(error[0] ** 2))
        return found

    def samples(self, n: int, replicates: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        support = self.family.values
        for lanes in track(batch_sizes(replicates, n), f"n = {n:,}"):
            x = distribution.draw(self.family, rng, (lanes, n), self.params)
            if not self.family.periodic and not support.contains(x).all():
                raise InputError(
                    f"At these parameters some random values round to {x[~support.contains(x)][0]:g}, which is outside"
                    f" the support {support}; choose less extreme ones."
                )
            yield x

    def run(
        self,
        samples: Iterator[np.ndarray],
        truths: Mapping[str, Truth],
        rivals: Mapping[str, Rival],
        confidence: Confidence,
    ) -> Trials:
        parts = [self._batch(x, truths, rivals, confidence) for x in samples]
        estimates = {key: np.concatenate([part.estimates[key] for part in parts]) for key in parts[0].estimates}
        covered = {key: np.concatenate([part.covered[key] for part in parts]) for key in parts[0].covered}
        return Trials(np.concatenate([part.findings for part in parts]), estimates, covered)

    def _batch(
        self, x: np.ndarray, truths: Mapping[str, Truth], rivals: Mapping[str, Rival], confidence: Confidence
    ) -> Trials:
        outcome = estimate(self.family, Sample(x, known=self.known))
        trials = Trials(outcome.solution.finding, {}, {})
        for name, ask in self.questions.items():
            value, _, (low, high, used) = ask(outcome, confidence)
            if confidence.method == "exact" and not any(method.startswith("exact") for method in used):
                raise InputError(f"No exact interval is known for {name}; use method='profile' or 'auto'.")
            trials.estimates[name, MLE] = np.where(trials.findings <= Finding.EDGE, value, np.nan)
            truth = truths[name].value
            truth = nearest_turn(truth, (low + high) / 2) if name == self.family.periodic else truth
            trials.covered[name] = covers(low, high, truth)
        fitted = self.known | {name: trials.estimates[name, MLE] for name in outcome.names}
        for label, rival in rivals.items():
            trials.estimates.update({(name, label): values for name, values in rival(x, fitted).items()})
        for (name, label), values in trials.estimates.items():
            if name == self.family.periodic:
                trials.estimates[name, label] = nearest_turn(values, truths[name].value)
        return trials


def covers(low: np.ndarray, high: np.ndarray, truth: Any) -> np.ndarray:
    return (low <= truth) & (truth <= high)
