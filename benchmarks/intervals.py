"""What a fit's default intervals cost beside the plain profile's, and how long it takes to print."""

import numpy as np
import reference
from timing import best_time

import thetahat as th
from thetahat.families.registry import FAMILIES


def sample(name, kind, n):
    def make(rng):
        family = FAMILIES[name]
        return th.fit(name, **reference.observations(family, family.about.example, kind, n, rng))

    return f"{name}, {kind}, {n:,} rows", make


def groups(name, censored):
    def make(rng):
        x, limit = rng.weibull(1.7, (2, 500_000))
        flags = {"right_censored": x > 1.5 * limit} if censored else {}
        return th.fit_groups(name, np.minimum(x, 1.5 * limit) if censored else x, by=np.arange(len(x)) // 50, **flags)

    return f"{name}, {'right' if censored else 'exact'}, 10,000 groups of 50", make


def regression(name, n, covariates):
    def make(rng):
        data = {f"x{j}": rng.normal(size=n) for j in range(covariates)}
        predictor = sum(data.values()) / 5
        if name == "bernoulli":
            return th.regress(name, "y ~ .", data | {"y": rng.logistic(predictor) > 0})
        life, limit = np.exp(predictor) * rng.weibull(1.7, n), 1.5 * rng.weibull(1.7, n)
        return th.regress(name, "y ~ .", data | {"y": np.minimum(life, limit)}, event=life < limit)

    return f"{name} regression, {'exact' if name == 'bernoulli' else 'right'}, {n:,} x {covariates}", make


CASES = [
    *(sample("weibull", kind, n) for kind in ("exact", "right") for n in (20, 5000, 1_000_000)),
    *(sample(name, "exact", n) for name in ("gamma", "student_t", "gev", "negative_binomial") for n in (100, 5000)),
    groups("weibull", False),
    groups("weibull", True),
    groups("gamma", False),
    *(regression(name, *size) for name in ("bernoulli", "weibull") for size in ((60, 3), (5000, 8))),
]


def measure(fit):
    """Seconds for the default intervals, for the plain profile's, and for the printed summary."""
    return [best_time(work, budget=0.2)[0] for work in (fit.ci, lambda: fit.ci(method="profile"), fit.summary)]
