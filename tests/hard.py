"""Inputs of the kinds on which fitting commonly goes wrong, each built so that its verdict is known."""

from typing import NamedTuple

import numpy as np
from scipy import stats


class Case(NamedTuple):
    name: str
    family: str
    keywords: dict
    status: str = "interior"
    loglik: float | None = None  # a supremum, from a closed form
    edge: dict | None = None


def cases(seed=0):
    rng = np.random.default_rng(seed)

    def near(distribution, n):
        """One random value from each of n equal slices, so that the sample is typical of the distribution."""
        return rng.permutation(distribution.ppf((np.arange(n) + rng.uniform(0.2, 0.8, n)) / n))

    def plain(name, family, x, *expected, edge=None, **keywords):
        return Case(name, family, {"x": np.asarray(x, float), **keywords}, *expected, edge=edge)

    def cut(name, family, x, limit, **keywords):
        return plain(name, family, np.minimum(x, limit), right_censored=x > limit, **keywords)

    standard = {
        "normal": stats.norm(5, 1.5),
        "logistic": stats.logistic(5, 1.5),
        "cauchy": stats.cauchy(5, 1.5),
        "student_t": stats.t(2, 5, 1.5),
        "gumbel": stats.gumbel_r(5, 1.5),
        "gev": stats.genextreme(-0.2, 5, 1.5),
    }
    for family, distribution in standard.items():
        yield plain(f"{family} at 1e-12", family, 1e-12 * near(distribution, 24))
        yield plain(f"{family} at 1e12", family, 1e12 * near(distribution, 24))
        yield plain(f"{family} offset by 1e9", family, 1e9 + near(distribution, 24))
    for family in ("weibull", "gamma", "lognormal", "loglogistic", "inverse_gamma", "inverse_gaussian"):
        yield plain(f"{family} at 1e-12", family, 1e-12 * near(stats.gamma(3), 14))
        yield plain(f"{family} at 1e12", family, 1e12 * near(stats.gamma(3), 14))
        yield plain(f"{family} with a spread of 0.1%", family, near(stats.norm(800, 0.8), 12))
    yield plain("weibull of shape 1e6", "weibull", near(stats.norm(1e9, 1e3), 12))
    yield plain("gamma of shape 1e10", "gamma", near(stats.norm(1e9, 1e4), 12))
    yield plain("gamma of shape 0.02", "gamma", near(stats.gamma(0.02), 16))
    yield plain("beta of shapes near 1e6", "beta", near(stats.beta(6e5, 1.4e6), 12))
    yield plain("beta near its ends", "beta", near(stats.beta(0.05, 0.12), 10))
    yield plain("beta of tiny values", "beta", near(stats.beta(2, 1e7), 12))
    yield plain("gompertz at old ages", "gompertz", near(stats.gompertz(2e-4, scale=10), 18))
    yield plain("logistic with an outlier", "logistic", [*near(stats.norm(20), 14), 3000])
    yield plain("cauchy in two clusters", "cauchy", [*near(stats.norm(-9, 0.2), 5), *near(stats.norm(9, 0.2), 6)])
    yield plain("student_t of df 0.5", "student_t", near(stats.t(0.5), 32))
    yield plain("lomax in two clusters", "lomax", [*near(stats.uniform(1e-4, 9e-4), 4), *near(stats.uniform(5, 5), 6)])
    yield plain("burr on a ridge", "burr", near(stats.burr12(2, 1.5, scale=1e5), 40))
    for shape in (-0.55, 0.0, 1.2):
        yield plain(f"gev of shape {shape}", "gev", near(stats.genextreme(-shape, 30, 7), 60))
        yield plain(
            f"generalized_pareto of shape {shape}", "generalized_pareto", near(stats.genpareto(shape, 0, 5), 60)
        )
    yield plain("von_mises across pi", "von_mises", (near(stats.norm(3.1, 0.5), 14) + np.pi) % (2 * np.pi) - np.pi)
    yield plain("von_mises of kappa 1e7", "von_mises", near(stats.norm(0.8, 3e-4), 12))
    yield plain("poisson near 1e12", "poisson", near(stats.norm(1e12, 1e6), 8).round())
    yield plain("negative_binomial near 1e9", "negative_binomial", near(stats.gamma(7, scale=1e8), 12).round())
    yield plain("negative_binomial of mostly zeros", "negative_binomial", [0, 1, 3, 50, 700], weights=[70, 2, 1, 1, 1])
    yield plain("binomial of 1e12 trials", "binomial", [2, 0, 9, 1], trials=np.array([1e12, 3e11, 3e12, 7e11]))
    yield plain("beta_binomial of many trials", "beta_binomial", near(stats.norm(6000, 300), 10).round(), trials=1e5)
    yield plain("geometric near 1e12", "geometric", near(stats.expon(scale=1e12), 7).round())
    yield plain("zipf near its pole", "zipf", (10 ** near(stats.uniform(0, 12), 8)).round())
    yield plain("logarithmic near 1", "logarithmic", (10 ** near(stats.uniform(0, 6), 9)).round())
    yield plain("zero_inflated_poisson of rate 900", "zero_inflated_poisson", [0] * 5 + [*near(stats.poisson(900), 9)])

    failures = near(stats.uniform(100, 1800), 5)
    yield cut("weibull, 99.9% censored", "weibull", np.r_[failures, 3000], 2000, weights=[1] * 5 + [5000])
    yield cut("weibull, steep and censored", "weibull", near(stats.weibull_min(200, scale=5200), 14), 5205)
    yield cut("weibull, censored at 1e9", "weibull", near(stats.weibull_min(3, scale=1e9), 16), 1.1e9)
    yield cut("inverse_gaussian, tight and censored", "inverse_gaussian", near(stats.norm(255, 9), 16), 255)
    yield cut("beta, censored", "beta", near(stats.beta(0.6, 0.9), 20), 0.85)
    many = [3000, 12000, 17000, 12000, 3000, 1]
    yield cut("normal, censored 45 sd out", "normal", np.array([8, 9, 10, 11, 12, 99]), 57, weights=many)
    yield cut("gamma, censored far out", "gamma", np.array([1, 2, 3, 4, 6, 999]), 800, weights=many)
    yield cut("exponential, truncated far out", "exponential", near(stats.expon(3000), 8), 3002, truncated_below=3000)
    losses = 500 + near(stats.lomax(2, scale=4000), 36)
    for family in ("lomax", "lognormal"):
        yield cut(f"{family}, deductible and limit", family, losses, 20_000, truncated_below=500)
    ages = near(stats.gompertz(1e-3, scale=12), 30)
    yield cut("gompertz, late entry", "gompertz", ages, 95, truncated_below=np.minimum(ages, 95) * 0.6)
    readings = near(stats.lognorm(2, scale=0.003), 30)
    yield plain("lognormal, detection limit", "lognormal", np.maximum(readings, 0.01), left_censored=readings <= 0.01)
    lives = near(stats.weibull_min(2.5, scale=120), 10)
    yield Case("weibull, narrow intervals", "weibull", {"interval": (lives, lives + 1e-9)})
    decades = 10.0 ** np.arange(-2, 9, 2)
    yield Case("weibull, decades", "weibull", {"interval": (decades[:-1], decades[1:]), "weights": [1, 3, 4, 2, 1]})
    yield plain("poisson, zero-truncated", "poisson", [1, 2, 3], weights=[900, 21, 1], truncated_below=0)

    tight = near(stats.binom(8, 0.45), 16)
    yield plain("underdispersed counts", "negative_binomial", tight, "boundary", edge={"dispersion": 0})
    yield plain("too few zeros", "zero_inflated_poisson", [0, *(1 + tight // 3)], "boundary", edge={"p_zero": 0})
    yield plain("one common p", "beta_binomial", tight, "boundary", edge={"rho": 0}, trials=40)
    yield plain("falling hazard", "gompertz", near(stats.weibull_min(0.6), 14), "boundary", edge={"shape": 0})

    even = near(stats.uniform(2, 8), 24)
    n, top = len(even), even.max()
    normal = stats.norm.logpdf(even, even.mean(), even.std()).sum()
    yield plain("student_t runs to the normal", "student_t", even, "no_maximum", normal)
    yield plain("lomax runs to the exponential", "lomax", even, "no_maximum", -n * np.log(even.mean()) - n)
    yield plain("generalized_pareto runs to the uniform", "generalized_pareto", even, "no_maximum", -n * np.log(top))
    crowded = 50 - near(stats.gamma(0.6), 16)
    yield plain("gev runs to shape -1", "gev", crowded, "no_maximum", -16 * np.log(crowded.max() - crowded.mean()) - 16)
    power = near(stats.pareto(2.5, scale=4), 16)
    pareto = stats.pareto.logpdf(power, 1 / np.log(power / power.min()).mean(), scale=power.min()).sum()
    yield plain("burr runs to the pareto", "burr", power, "no_maximum", pareto)
    yield plain("burr runs to the weibull", "burr", even, "no_maximum")
    for family in ("normal", "gamma", "weibull", "beta", "lognormal", "gumbel", "von_mises"):
        yield plain(f"{family} of one repeated value", family, [rng.uniform(0.1, 0.9)] * 5, "no_maximum", np.inf)
    yield plain("no failures", "weibull", even, "no_maximum", 0.0, right_censored=np.ones(n, bool))
    yield plain("all below detection", "lognormal", even, "no_maximum", 0.0, left_censored=np.ones(n, bool))
    yield plain("the only failure is last", "weibull", even, "no_maximum", np.inf, right_censored=even < top)
    yield Case("overlapping intervals", "weibull", {"interval": (even / 5, even + 1)}, "no_maximum", 0.0)
    touching = {"interval": ([10.0, 20], [20.0, 30]), "weights": [3, 5]}
    yield Case("touching intervals", "weibull", touching, "no_maximum", 3 * np.log(3 / 8) + 5 * np.log(5 / 8))
    yield plain("zero-truncated, all ones", "poisson", [1] * 9, "no_maximum", 0.0, truncated_below=0)
    yield plain("zipf, all ones", "zipf", [1] * 9, "no_maximum", 0.0)
    excess = near(stats.gamma(0.5), 12)
    exponential = -12 * np.log(excess.mean()) - 12
    yield plain("truncated normal runs away", "normal", 5 + excess, "no_maximum", exponential, truncated_below=5)
    once = {"left_censored": np.array([True, False]), "right_censored": np.array([False, True])}
    yield plain("one inspection", "weibull", [even[0]] * 2, "not_identified", weights=rng.integers(2, 30, 2), **once)
    yield plain("single trials", "beta_binomial", [1, 0, 0, 1, 1, 0, 1], "not_identified", trials=1)
    yield plain("cauchy of two values", "cauchy", even[:2], "not_identified")
