"""Studying estimators by simulation."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from thetahat.api.inputs import FamilyLike, as_family, number_in
from thetahat.api.levels import levels_of_shares
from thetahat.data.arguments import is_float
from thetahat.data.support import known_ends
from thetahat.errors import InputError, brief
from thetahat.families.composed.simplex import completed
from thetahat.families.family import Family
from thetahat.inference.confidence import Confidence, Method, Side
from thetahat.inference.estimators import batch_estimator
from thetahat.inference.resampling import MAX_REPLICATES, checked_count, generator
from thetahat.inference.stopping import COMPLETE, Stopping
from thetahat.inference.study import MLE, Experiment, parameter_question, question
from thetahat.likelihood import distribution
from thetahat.results.study import Study

_MAX_ROWS = 10_000_000
_MAX_SIZES = 1000
_RAREST = 1e-12  # chance of a failure during the test
_MAX_FITS = 10**8  # of all sizes together; each leaves its estimates in memory
_MAX_DRAWS = 10**10  # random values in all; this many take from minutes to hours


def study(
    family: FamilyLike,
    *,
    at: Mapping[str, float],
    n: int | Sequence[int],
    of: Mapping[str, str] | None = None,
    estimators: Mapping[str, Any] | None = None,
    replicates: int = 10_000,
    rng: Any = None,
    known: Sequence[str] = (),
    level: float = 0.95,
    method: Method = "auto",
    side: Side = "both",
    censor_at: float | None = None,
    stop_after: int | None = None,
) -> Study:
    """Draw many samples from known parameters, and measure how well estimators recover them.

    Args:
        family: A name such as "normal", a `Family`, or a `scipy.stats` distribution.
        at: The true value of each parameter, and `trials` if the family has them.
        n: The size of a sample, or a list of sizes.
        of: Further quantities by name: a formula in the parameters, such as "sd^2", or "quantile(0.1)",
            "return_level(100)", "sf(5)", "cdf(5)" or "mean()".
        estimators: Alternatives to the maximum likelihood estimator, by name. Each is a pair of the quantity that it
            estimates and a function of one sample, or a formula such as "median(x)". The quantity may be left out if
            `of` has just one, or there is just one parameter, or the function returns a dict by quantity.
        replicates: How many samples to draw at each size.
        rng: A seed or a NumPy generator, to make the result repeatable.
        known: The parameters that each fit holds at their true values.
        level: The confidence level of the intervals whose coverage is measured.
        method: Their method.
        side: "lower" or "upper" measures a one-sided bound.
        censor_at: Each test ends at this time, and the units that still run are right-censored.
        stop_after: Each test ends at this failure; with `censor_at`, at whichever comes first.

    Raises:
        InputError: The input cannot be used. Replicates with no estimate do not raise; they are counted.
    """
    family, random = levels_of_shares(as_family(family), at), generator(rng)
    confidence = Confidence(level, method, side, random)
    several = np.iterable(n) and not isinstance(n, str)
    replicates = checked_count("replicates", replicates, 2, MAX_REPLICATES)
    sizes = _checked_sizes(n if several else [n], replicates)
    params, told = _true_values(family, at), _told(family, known)
    given = {name: value for name, value in params.items() if name in told}
    questions = {name: parameter_question(name) for name in params if name not in told}
    lone = list(_named("of", of) or questions)
    for name, text in _named("of", of).items():
        if name in params or not isinstance(text, str):
            raise InputError(f"of must give new names to formulas, as in {{'variance': 'sd^2'}}; it has {name!r}.")
        questions[name] = question(text, given)
    if MLE in _named("estimators", estimators):
        raise InputError(f"{MLE!r} is the name of the maximum likelihood estimator; give yours another.")
    others = {
        label: batch_estimator(label, estimator, list(questions), lone[0] if len(lone) == 1 else None)
        for label, estimator in _named("estimators", estimators).items()
    }
    experiment = Experiment(family, params, given, questions, _stopping(family, params, sizes, censor_at, stop_after))
    with np.errstate(all="ignore"):
        truths = list(map(experiment.truths, sizes)) if stop_after else [experiment.truths()] * len(sizes)
        trials = [
            experiment.run(experiment.samples(size, replicates, random), truths[0], others, confidence)
            for size in sizes
        ]
        return Study.of(experiment, sizes if several else sizes[0], truths, trials, confidence)


def _stopping(family: Family, params: dict[str, Any], sizes: list[int], time: Any, failures: Any) -> Stopping:
    if time is None and failures is None:
        return COMPLETE
    if family.periodic or family.binary:
        raise InputError(f"censor_at and stop_after end a test of lives, and {family.name} describes none.")
    if failures is not None:
        if family.discrete or family.atom:
            raise InputError(f"stop_after needs failures that come one at a time, and those of {family.name} may tie.")
        failures = checked_count("stop_after, at most n,", failures, 1, min(sizes))
    if time is None and family.defective:
        raise InputError(f"Some lives of {family.name} never end, so a test needs censor_at beside stop_after.")
    if time is None:
        return Stopping(failures=failures)
    if isinstance(time, bool) or not is_float(time) or not np.isfinite(time):
        raise InputError(f"censor_at must be a time, as one finite number; it is {brief(time)}.")
    if not distribution.log_tail(family, float(time), params, upper=False) > np.log(_RAREST):
        raise InputError(f"At these parameters no unit would fail by censor_at={time:g}; is it in the right units?")
    return Stopping(float(np.floor(time) if family.discrete else time), failures)


def _checked_sizes(given: Any, replicates: int) -> list[int]:
    sizes = [checked_count("n", size, 1, _MAX_ROWS) for size in islice(given, _MAX_SIZES + 1)]
    if not 1 <= len(sizes) <= _MAX_SIZES:
        raise InputError(f"n must be a size, or a list of 1 to {_MAX_SIZES:,} sizes.")
    totals = [("samples", len(sizes) * replicates, _MAX_FITS), ("values", sum(sizes) * replicates, _MAX_DRAWS)]
    for what, total, limit in totals:
        if total > limit:
            raise InputError(
                f"The study would draw {total:,} {what}; the limit is {limit:,}. Ask for fewer replicates, or for fewer"
                " or smaller sizes."
            )
    return sizes


def _named(keyword: str, values: Mapping[str, Any] | None) -> Mapping[str, Any]:
    if values is not None and not (isinstance(values, Mapping) and all(isinstance(name, str) for name in values)):
        raise InputError(f"{keyword} must be a dict with a name for each entry; it is {values!r:.60}.")
    return values or {}


def _true_values(family: Family, at: Mapping[str, float]) -> dict[str, Any]:
    names = [*family.params, *["trials"] * family.needs_trials]
    if set(_named("at", at)) != set(names):
        raise InputError(f"at must give {', '.join(names)} for {family.name}; it has {', '.join(at or ['nothing'])}.")
    for name, domain in family.domains.items():
        number_in(domain, f"The true {name}", at[name])
    if family.needs_trials:
        checked_count("trials", at["trials"], 1, 10**15)
    params = {name: np.float64(at[name]) for name in names}
    completed(family, params, {})  # which refuses weights that do not sum to 1
    low, high = known_ends(family, params)
    if not low < high:
        raise InputError(f"At these values the support {family.support} is empty, or a single point.")
    return params


def _told(family: Family, known: Sequence[str]) -> set[str]:
    names = {known} if isinstance(known, str) or not np.iterable(known) else set(known)
    if not names < family.params.keys():
        raise InputError(f"known must name some of {', '.join(family.params)}, and leave at least one to estimate.")
    return names | ({"trials"} if family.needs_trials else set())
