"""How often each end of an interval misses the truth: the default beside the plain profile.

    python validation/coverage.py [--replicates 4000] [--seed 16180] [--only weibull]

Prints Markdown tables. A figure in bold is outside 3.5 to 6.5% by more than twice its Monte Carlo error. Every sample
counts: one with no maximum is judged by its bounds, and one with no bounds is a miss at both ends.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

import thetahat as th
from thetahat.data.sample import EXACT, INTERVAL, LEFT, RIGHT, Sample
from thetahat.estimation.estimate import estimate
from thetahat.families.registry import lookup
from thetahat.inference.confidence import Confidence
from thetahat.inference.fitted import Fitted
from thetahat.inference.questions import QUESTIONS
from thetahat.inference.study import Experiment, parameter_question, question
from thetahat.likelihood import distribution

LEVEL, GOAL = 0.9, (0.035, 0.065)
NEW = "a new value"
_EVERY = 8  # its chance of a miss is known in each sample, so one in this many is enough

Quantile = Callable[[np.ndarray | float], np.ndarray]
Observe = Callable[[np.ndarray, Quantile, np.random.Generator], Sample]
Misses = dict[tuple[str, str], np.ndarray]  # by quantity and method: how often the truth was below, and above

# One sample


def complete(x: np.ndarray, *_: object) -> Sample:
    return Sample(x)


def stopped(x: np.ndarray, end: np.ndarray) -> Sample:
    return Sample(np.minimum(x, end), kind=np.where(x > end, RIGHT, EXACT).astype(np.int8))


def at_time(failing: float) -> Observe:
    return lambda x, quantile, _: stopped(x, quantile(failing))


def at_failure(number: int) -> Observe:
    return lambda x, *_: stopped(x, np.sort(x)[:, number - 1, None])


def at_random(x: np.ndarray, quantile: Quantile, rng: np.random.Generator) -> Sample:
    return stopped(x, quantile(rng.random(x.shape)))


def detection_limit(x: np.ndarray, quantile: Quantile, _: object) -> Sample:
    return Sample(np.maximum(x, quantile(0.4)), kind=np.where(x < quantile(0.4), LEFT, EXACT).astype(np.int8))


def inspected(x: np.ndarray, quantile: Quantile, _: object) -> Sample:
    times = quantile(np.array([0.1, 0.3, 0.5, 0.7]))
    after = times.searchsorted(x)
    kind = np.select([after == 0, after == len(times)], [LEFT, RIGHT], INTERVAL).astype(np.int8)
    return Sample(times[np.maximum(after - 1, 0)], kind=kind, upper=times[np.minimum(after, len(times) - 1)])


def late_entry(x: np.ndarray, quantile: Quantile, rng: np.random.Generator) -> Sample:
    entry = rng.uniform(0, 0.3, x.shape)
    return Sample(quantile(rng.uniform(entry, 1)), below=quantile(entry))


class Setting(NamedTuple):
    family: str
    n: int
    rows: str = "complete"
    observe: Observe = complete
    also: tuple[str, ...] = ("quantile(0.1)",)

    @property
    def title(self) -> str:
        truth = ", ".join(f"{value:g}" for value in lookup(self.family).about.example.values())
        return f"{self.family}({truth}), {self.n} {self.rows}"

    def measure(self, replicates: int, rng: np.random.Generator) -> Misses:
        family, misses = lookup(self.family), defaultdict(lambda: np.zeros(2))
        params = {name: np.float64(value) for name, value in family.about.example.items()}
        questions = {name: parameter_question(name) for name in params}
        questions |= {text: question(text, {}) for text in self.also if text != NEW}
        design = Experiment(family, params, {}, questions)
        truths = design.truths()
        for x in design.samples(self.n, replicates, rng):
            fits = estimate(family, self.observe(x, lambda q: distribution.quantile(family, q, params), rng))
            for name, ask in questions.items():
                for method in ("auto", "profile"):
                    misses[name, method] += missed(*ask(fits, Confidence(LEVEL, method)).bounds[:2], truths[name].value)
            if NEW in self.also:
                some = np.arange(0, len(x), _EVERY)
                low, high, _ = QUESTIONS["new_value"](Fitted.of(fits).select(some), some, Confidence(LEVEL)).bounds
                tails = (
                    distribution.log_tail(family, low, params, False),
                    distribution.log_tail(family, high, params, True),
                )
                misses[NEW, "auto"] += np.nan_to_num(np.exp(tails), nan=1.0).mean(1) * len(x)
        return {key: counts / replicates for key, counts in misses.items()}


def missed(low: np.ndarray, high: np.ndarray, truth: float) -> list[int]:
    return [np.count_nonzero(~np.less_equal(low, truth)), np.count_nonzero(~np.greater_equal(high, truth))]


B10_AND_NEW, HIGH = ("quantile(0.1)", NEW), ("quantile(0.99)",)
SAMPLES = [
    Setting("weibull", 8, also=B10_AND_NEW),
    Setting("weibull", 20, "stopped at the 5th failure", at_failure(5), B10_AND_NEW),
    Setting("weibull", 10, "half censored at random", at_random, B10_AND_NEW),
    Setting("weibull", 20, "half censored at random", at_random),
    Setting("weibull", 10, "stopped at a time, 5 failures expected", at_time(0.5)),
    Setting("weibull", 100, "stopped at a time, 5 failures expected", at_time(0.05)),
    Setting("weibull", 50, "stopped at a time, 10 failures expected", at_time(0.2)),
    Setting("weibull", 20, "inspected four times", inspected),
    Setting("weibull", 15, "with late entry", late_entry),
    Setting("exponential", 25, "stopped at a time, 5 failures expected", at_time(0.2), ()),
    Setting("lognormal", 12, "40% below a limit", detection_limit, ("quantile(0.95)",)),
    Setting("lognormal", 8, also=("mean()", "sf(5)")),
    Setting("gamma", 8, also=(*HIGH, NEW)),
    Setting("loglogistic", 8),
    Setting("gumbel", 8, also=HIGH),
    *(Setting(name, 8, also=()) for name in ("logistic", "cauchy", "beta", "inverse_gaussian", "gompertz", "lomax")),
    Setting("student_t", 30, also=()),
    Setting("gev", 30, also=HIGH),
    Setting("generalized_pareto", 30, also=HIGH),
    Setting("negative_binomial", 20, also=("sf(10)",)),
    Setting("laplace", 10),
    Setting("pareto", 10),
]

# Regressions


class Regression(NamedTuple):
    """The covariates are standard normal, and drawn anew each time. Only the first has a slope, of 0.5."""

    family: str
    n: int
    covariates: int
    draw: Callable[[np.ndarray, np.random.Generator], np.ndarray]  # from the predictor
    spread: Mapping[str, float] = {}
    b10: float | None = None  # at covariates of 0
    rows: str = "complete"
    censor: Callable[[np.ndarray, np.random.Generator], np.ndarray] | None = None  # gives each row's limit

    @property
    def title(self) -> str:
        return f"{self.family} on {self.covariates} covariates, {self.n} {self.rows}"

    def measure(self, replicates: int, rng: np.random.Generator) -> Misses:
        misses, names = defaultdict(lambda: np.zeros(2)), [f"x{j}" for j in range(self.covariates)]
        truths = {f"{lookup(self.family).regress}:x0": 0.5} | dict(self.spread)
        for _ in range(replicates):
            data = dict(zip(names, rng.normal(size=(self.covariates, self.n))))
            y = self.draw(0.5 * data["x0"], rng)
            limit = self.censor(y, rng) if self.censor else np.inf
            fit = th.regress(self.family, "y ~ .", data | {"y": np.minimum(y, limit)}, right_censored=y > limit)
            for method in ("auto", "profile"):
                found = fit.ci(LEVEL, method) if fit.has_bounds else defaultdict(lambda: (np.nan, np.nan))
                for name, truth in truths.items():
                    misses[name, method] += missed(*found[name], truth)
                if self.b10:
                    at = fit.predict(dict.fromkeys(names, 0.0)) if fit.has_bounds else None
                    ends = at.quantile(0.1, LEVEL, method).ci if at else (np.nan, np.nan)
                    misses["quantile(0.1)", method] += missed(*ends, self.b10)
        return {key: counts / replicates for key, counts in misses.items()}


def lives(predictor: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.exp(predictor) * rng.weibull(2, len(predictor))


WEIBULL = lives, {"shape": 2.0}, (-np.log(0.9)) ** 0.5
REGRESSIONS = [
    Regression("normal", 30, 10, lambda eta, rng: rng.normal(eta), {"sd": 1.0}, ndtri(0.1)),
    Regression("weibull", 20, 3, *WEIBULL),
    Regression("weibull", 20, 3, *WEIBULL, "30% censored at a time", lambda y, _: 1.15 + 0 * y),
    Regression("weibull", 40, 7, *WEIBULL, "30% censored at random", lambda y, rng: 1.7 * rng.weibull(2, len(y))),
    Regression("gamma", 20, 3, lambda eta, rng: rng.gamma(2.5, np.exp(eta) / 2.5), {"shape": 2.5}),
    Regression("poisson", 20, 3, lambda eta, rng: rng.poisson(np.exp(1 + eta))),
    Regression("bernoulli", 40, 3, lambda eta, rng: rng.binomial(1, expit(eta))),
]


class Clusters(NamedTuple):
    """Of 10 rows each. Half the variance of the covariate is between clusters, and so is an effect on the predictor."""

    family: str
    count: int
    draw: Callable[[np.ndarray, np.random.Generator], np.ndarray]

    @property
    def title(self) -> str:
        return f"{self.family}, {self.count} clusters"

    def measure(self, replicates: int, rng: np.random.Generator) -> Misses:
        misses, cluster = defaultdict(lambda: np.zeros(2)), np.arange(self.count).repeat(10)
        name = f"{lookup(self.family).regress}:x"
        for _ in range(replicates):
            x = (rng.normal(size=self.count)[cluster] + rng.normal(size=len(cluster))) / 2**0.5
            y = self.draw(0.5 * rng.normal(size=self.count)[cluster], rng)
            fit = th.regress(self.family, "y ~ x", {"x": x, "y": y}, cluster=cluster)
            for method in ("auto", "wald"):
                misses[name, method] += missed(
                    *(fit.ci(0.95, method)[name] if fit.has_estimate else (np.nan,) * 2), 0.0
                )
        return {key: counts / replicates for key, counts in misses.items()}


CLUSTERS = [
    Clusters(family, count, draw)
    for family, draw in {
        "normal": lambda eta, rng: rng.normal(eta),
        "poisson": lambda eta, rng: rng.poisson(np.exp(1 + eta)),
        "bernoulli": lambda eta, rng: rng.binomial(1, expit(eta)),
    }.items()
    for count in (5, 10)
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--replicates", type=int, default=4000, help="a regression takes half as many")
    parser.add_argument("--seed", type=int, default=16180)
    parser.add_argument("--only", default="", metavar="TEXT", help="the settings whose name has this in it")
    args = parser.parse_args()

    def measured(settings: list, replicates: int):
        for position, setting in enumerate(settings):
            if args.only in setting.title:
                yield setting.title, setting.measure(replicates, np.random.default_rng([args.seed, position]))

    for settings, replicates in ((SAMPLES, args.replicates), (REGRESSIONS, args.replicates // 2)):
        print("| Family and rows | Quantity | Default | Plain profile |\n|---|---|---|---|")
        margin = 2 * np.sqrt(0.05 * 0.95 / replicates)
        for title, misses in measured(settings, replicates):
            for name in dict.fromkeys(name for name, _ in misses):
                marks = ["" if GOAL[0] - margin <= each <= GOAL[1] + margin else "**" for each in misses[name, "auto"]]
                default = ", ".join(f"{mark}{100 * each:.1f}{mark}" for mark, each in zip(marks, misses[name, "auto"]))
                plain = ", ".join(f"{100 * each:.1f}" for each in misses.get((name, "profile"), ()))
                print(f"| {title} | {name if name == NEW else f'`{name}`'} | {default} | {plain} |", flush=True)
                title = ""
        print()
    print("| Family and clusters | Default | Wald |\n|---|---|---|")
    for title, misses in measured(CLUSTERS, args.replicates // 2):
        print(f"| {title} | {' | '.join(f'{100 - 100 * each.sum():.1f}' for each in misses.values())} |", flush=True)


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
