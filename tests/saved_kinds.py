"""One fit of each kind that can be saved, with new rows to predict for. tests/api/saved has each as a file."""

import datetime
from functools import cache

import numpy as np
import pandas as pd
from scipy import stats

import thetahat as th

SITES = {"north": "t^2", "south": "2 * t * (1 - t)", "west": "(1 - t)^2"}


@cache
def rows():
    rng, n = np.random.default_rng(5), 120
    x, z, site = rng.uniform(1, 5, n), rng.normal(size=n), rng.choice(["north", "south", "west"], n)
    years, trials = rng.uniform(0.5, 2, n), rng.integers(5, 12, n)
    life = 10 * np.exp(0.2 * z) * rng.weibull(2.5, n)
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "site": site,
            "rig": rng.choice([1, 2, 10], n),
            "wet": rng.random(n) < 0.5,
            "day": rng.choice([datetime.date(2024, 1, 1), datetime.date(2024, 7, 1)], n),
            "band": pd.cut(z, [-9, 0, 9]),
            "lot": np.arange(n) % 20,
            "years": years,
            "trials": trials,
            "y": np.sin(x) + z / 2 + (site == "west") + rng.normal(0, 0.5, n),
            "rate": 8 * x / (2 + x) + rng.normal(0, 0.3, n),
            "claims": rng.poisson(years * np.exp(0.3 * x)),
            "hits": rng.binomial(trials, stats.norm.cdf(z / 2)),
            "won": (rng.random(n) < stats.logistic.cdf(z)) * 1,
            "life": life,
            "failed": life < 13,
            "two": rng.normal(6 * (rng.random(n) < 0.4), 1),
        }
    ).assign(grade=lambda d: pd.cut(d.y, [-9, 0, 1, 9], labels=["low", "mid", "high"]))


def fit(family, column="life", **keywords):
    return th.fit(family, column, data=rows(), **keywords)


def regress(family, formula, **keywords):
    return th.regress(family, formula, rows(), **keywords)


def rayleigh():
    return th.Family("mine", params={"s": "(0, inf)"}, support="(0, inf)", pdf="2*x/s * exp(-x^2/s)", sf="exp(-x^2/s)")


def own_loglik(beta, sd):
    return stats.norm.logpdf(rows().y.to_numpy(), beta[0] + beta[1] * rows().z.to_numpy(), sd)


KINDS = {
    "built_in": lambda: fit("weibull", event="failed"),
    "closed_form": lambda: th.fit("normal", rows().y.to_numpy()),
    "fixed": lambda: fit("gamma", fixed={"shape": 4}),
    "trials": lambda: fit("binomial", "hits", trials="trials"),
    "mixture": lambda: fit("mixture(normal, 2, shared=sd)", "two"),
    "shifted": lambda: fit("shifted(weibull)"),
    "peaks": lambda: fit("generalized_pareto", threshold=6, per_year=12),
    "typed": lambda: fit(rayleigh()),
    "composed_of_typed": lambda: fit(th.truncated(rayleigh(), above=40.123456789)),
    "scipy": lambda: fit(stats.logistic),
    "maximize": lambda: th.maximize(own_loglik, {"beta": np.zeros(2), "sd": 1}, bounds={"sd": (0, None)}),
    "end_on_a_row": lambda: fit("pareto"),
    "boundary": lambda: th.fit("zero_inflated_poisson", [1, 2, 0, 3, 2, 1, 2, 4]),
    "no_maximum": lambda: fit("lomax"),
    "not_identified": lambda: regress("normal", "y ~ x + I(2 * x)"),
    "levels": lambda: regress(
        "normal", "y ~ C(site, contr.treatment('west')) * wet + C(rig, contr.sum) + C(day) + band"
    ),
    "splines": lambda: regress(
        "normal", "y ~ bs(x, df=5) + cr(z, df=3, constraints='center') + poly(center(years), 2) + scale(trials)"
    ),
    "two_formulas": lambda: regress("gamma", "life ~ z", formulas={"shape": "~ wet"}, event="failed"),
    "offset": lambda: regress("poisson", "claims ~ x + z + offset(log(years))", fixed={"rate:z": 0.1}),
    "exposure": lambda: regress("poisson", "claims ~ x + C(lot)", exposure="years"),
    "link": lambda: regress("binomial", "hits ~ z", trials="trials", link="probit"),
    "variance_weights": lambda: regress("normal", "y ~ z", variance_weights="trials"),
    "curve": lambda: regress("normal", "rate ~ top * x^h / (K + x^h)", start={"top": 5, "K": 1}, fixed={"h": 1}),
    "clusters": lambda: regress("poisson", "claims ~ x + site", cluster="lot"),
    "constraint": lambda: regress("poisson", "I((x > 2) * claims) ~ x", link="identity"),
    "categorical": lambda: fit("categorical", "site"),
    "multinomial": lambda: regress("categorical", "rig ~ z + site", levels=[10, 1, 2]),
    "ordinal": lambda: regress("ordinal", "grade ~ z + site", link="probit"),
    "table": lambda: fit(th.Family("sites", params={"t": "0 < t < 1"}, table=SITES), "site"),
    "normalized": lambda: fit(
        th.Family("tilted", params={"t": "t > 0"}, support="1 <= x <= 5", pdf="x^t", normalize=True), "x"
    ),
    "finite_space": lambda: fit(th.Family("sites", params={"t": "{0.25, 0.5, 0.75}"}, table=SITES), "site"),
    "firth": lambda: regress("bernoulli", "won ~ z", penalty="firth"),
    "separated": lambda: th.regress(
        "bernoulli", "won ~ z + site", rows().assign(won=lambda d: d.won * (d.site != "west"))
    ),
}
