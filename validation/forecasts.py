"""How often a forecast's 90% interval holds the count of failures that then follows.

    python validation/forecasts.py [--samples 1000] [--only WORD]

Each design draws whole lives, hides what happens after the data freeze, and counts the failures in the horizon. The
plug-in interval, which takes the estimates for the truth, is shown where the survivors have one age.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import stats

import thetahat as th

LEVEL, LEAST = 0.9, 0.87
WEIBULL, LOGNORMAL = stats.weibull_min(2), stats.lognorm(1)


class Trials(NamedTuple):
    failures: np.ndarray  # in the data
    count: np.ndarray  # that followed
    limits: np.ndarray
    plug_in: np.ndarray | None = None


def grouped(family, ages, failed, weights, horizon, **keywords):
    """The forecasts of samples that are the rows of these arrays."""
    by, kept = np.arange(len(ages)).repeat(ages.shape[1]), weights.ravel() > 0
    columns = {"x": ages, "event": failed, "weights": weights, "by": by, **keywords}
    return th.fit_groups(family, **{name: np.ravel(each)[kept] for name, each in columns.items()}).forecast(
        horizon, LEVEL
    )


def one_cohort(family, law, units, failures, to_come, stop_at_failure, samples, rng) -> Trials:
    """So many failures are expected by the freeze, and so many more in the horizon."""
    freeze, end = law.ppf(np.array([failures, failures + to_come]) / units)
    most = min(units, 3 * failures + 20)
    lives = law.ppf(-np.expm1(-np.cumsum(rng.exponential(size=(samples, most)) / (units - np.arange(most)), 1)))
    now = lives[:, failures - 1] if stop_at_failure else np.full(samples, freeze)
    failed = lives <= now[:, None]
    alive, horizon = units - failed.sum(1), end - freeze
    rows = (np.column_stack(each) for each in ((lives, now), (failed, 0 * now), (failed, alive)))
    forecast = grouped(family, *rows, horizon)
    count = rng.binomial(alive, 1 - law.sf(now + horizon) / law.sf(now))
    plug_in = stats.binom.ppf(np.array([[1 - LEVEL], [1 + LEVEL]]) / 2, alive, forecast.value / alive)
    return Trials(failed.sum(1), count, np.array(forecast.prediction), plug_in)


def fleet(units, oldest, horizon, late, samples, rng) -> Trials:
    """Units of all ages up to the oldest. If `late`, the records begin at half of each one's age."""
    ages = oldest * rng.uniform(0.05, 1, (samples, units))
    entry = ages / 2 * late
    lives = WEIBULL.isf(WEIBULL.sf(entry) * rng.random(ages.shape))
    failed, more = lives <= ages, {"truncated_below": entry} if late else {}
    forecast = grouped("weibull", np.minimum(lives, ages), failed, np.ones(ages.shape), horizon, **more)
    return Trials(failed.sum(1), (~failed & (lives <= ages + horizon)).sum(1), np.array(forecast.prediction))


def regression(units, freeze, horizon, samples, rng) -> Trials:
    """Each takes a fit of its own, so there are half as many."""
    stress, found = np.linspace(-1, 1, units), []
    for _ in range(samples // 2):
        lives = WEIBULL.rvs(units, random_state=rng) * np.exp(-stress / 2)
        data = {"age": np.minimum(lives, freeze), "failed": lives <= freeze, "stress": stress}
        fit = th.regress("weibull", "age ~ stress", data, event="failed")
        limits = fit.forecast(horizon, LEVEL).prediction if fit.has_bounds else (np.nan, np.nan)
        found.append([data["failed"].sum(), np.sum((lives > freeze) & (lives <= freeze + horizon)), *limits])
    failures, count, *limits = np.array(found).T
    return Trials(failures, count, np.array(limits))


def designs() -> Iterator[tuple[str, Callable[..., Trials]]]:
    for stop, words in ((False, "at a time"), (True, "at a failure")):
        for units, failures, to_come in (
            (20, 5, 8),
            (1000, 5, 10),
            (100_000, 5, 500),
            (100_000, 15, 500),
            (200, 50, 50),
        ):
            title = f"Weibull, {units:,} units, stopped {words}, {to_come} to come"
            yield title, partial(one_cohort, "weibull", WEIBULL, units, failures, to_come, stop)
    yield "lognormal, 1,000 units, 50 to come", partial(one_cohort, "lognormal", LOGNORMAL, 1000, 5, 50, False)
    yield "exponential, 1,000 units, 50 to come", partial(one_cohort, "exponential", stats.expon(), 1000, 5, 50, False)
    yield "Weibull, 100 units of all ages", partial(fleet, 100, 0.39, 0.5, False)
    yield "Weibull, 100 units that entered late", partial(fleet, 100, 0.65, 0.5, True)
    yield "Weibull regression, 100 units", partial(regression, 100, 0.21, 0.4)


def held(trials: Trials, limits: np.ndarray, which: np.ndarray) -> float:
    """A sample with no interval has not held the count."""
    return float(np.mean(((limits[0] <= trials.count) & (trials.count <= limits[1]))[which]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--only", default="")
    options, worst = parser.parse_args(), 1.0
    print(f"{'':60}failures   all   5 or more   plug-in")
    for seed, (title, design) in enumerate(designs()):
        if options.only in title:
            trials = design(options.samples, np.random.default_rng(seed))
            every, enough = (held(trials, trials.limits, trials.failures >= least) for least in (0, 5))
            plug_in = "" if trials.plug_in is None else f"{held(trials, trials.plug_in, trials.failures >= 5):.1%}"
            print(f"{title:60}{trials.failures.mean():8.0f} {every:6.1%} {enough:10.1%} {plug_in:>9}", flush=True)
            worst = min(worst, enough)
    return int(worst < LEAST)


if __name__ == "__main__":
    raise SystemExit(main())
