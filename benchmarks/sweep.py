"""Every family, kind of observation and size, each beside the fastest peer that can fit it."""

import zlib

import numpy as np
import reference
import statsmodels.api as sm
import surpyval
from scipy import stats
from timing import Peer, Race, whole_fit

from thetahat.families.registry import FAMILIES

SIZES = (30, 3000, 300_000)
KINDS = ("exact", "right", "left", "interval", "late entry")

_SURPYVAL = {
    "weibull": "Weibull",
    "exponential": "Exponential",
    "normal": "Normal",
    "lognormal": "LogNormal",
    "logistic": "Logistic",
    "loglogistic": "LogLogistic",
    "gamma": "Gamma",
    "beta": "Beta",
    "rayleigh": "Rayleigh",
    "uniform": "Uniform",
    "gumbel": "GumbelLEV",
    "gumbel_min": "Gumbel",
}
_STATSMODELS = {
    "poisson": sm.Poisson,
    "bernoulli": sm.Logit,
    "negative_binomial": sm.NegativeBinomial,
    "zero_inflated_poisson": sm.ZeroInflatedPoisson,
    "zero_inflated_negative_binomial": sm.ZeroInflatedNegativeBinomialP,
}


def peers(family, keywords):
    """The peers that do this job. Keywords that a peer cannot take rule it out."""
    lower, upper = keywords["interval"] if "interval" in keywords else (keywords["x"],) * 2
    lower = np.where(keywords.get("left_censored", False), -np.inf, lower)
    upper = np.where(keywords.get("right_censored", False), np.inf, upper)
    exact, truncated = (lower == upper).all(), keywords.keys() & {"truncated_below", "truncated_above"}
    if keywords.keys() & {"trials", "exposure", "weights", "fixed"}:
        return {}
    found = {}
    if family.about.scipy and not family.discrete and not truncated:
        name, arguments = family.about.scipy
        distribution = getattr(stats, name)
        fixed = {f"f{key}": value for key, value in (("loc", 0), ("scale", 1)) if key not in arguments}
        if exact:
            found["SciPy"] = Peer(lambda: -distribution.nnlf(distribution.fit(lower, **fixed), lower))
        else:
            found["SciPy"] = Peer(
                lambda: distribution.fit(stats.CensoredData.interval_censored(lower, upper), **fixed),
                lambda fitted: _scipy_loglik(distribution(*fitted), lower, upper),
            )
    if family.name in _SURPYVAL:
        code = np.select([lower == upper, upper == np.inf, lower == -np.inf], [0, 1, -1], 2)
        x = np.column_stack([np.where(code == -1, upper, lower), np.where(code == 1, lower, upper)])
        x = x if (code == 2).any() else x[:, 0]
        window = {"tl": keywords.get("truncated_below"), "tr": keywords.get("truncated_above")}
        if window["tl"] is not None and x.ndim == 1:
            watched = x > window["tl"]  # surpyval refuses rows censored as they enter, which add nothing
            x, code = x[watched], code[watched]
            window = {
                side: None if at is None else np.broadcast_to(at, watched.shape)[watched] for side, at in window.items()
            }
        found["surpyval"] = Peer(lambda: -getattr(surpyval, _SURPYVAL[family.name]).fit(x, c=code, **window).neg_ll())
    if family.name in _STATSMODELS and exact and not truncated:
        found["statsmodels"] = Peer(lambda: _STATSMODELS[family.name](lower, np.ones(len(lower))).fit(disp=0).llf)
    return found


def _scipy_loglik(frozen, lower, upper):
    exact, top = lower == upper, frozen.support()[1]
    on_a_pole = frozen.dist.name == "genpareto" and frozen.args[0] < -1 and np.isclose(lower[exact], top).any()
    if on_a_pole:  # every sample's likelihood is unbounded there, so the point is no maximum to compare with
        return -np.inf
    return frozen.logpdf(lower[exact]).sum() + np.log(frozen.cdf(upper[~exact]) - frozen.cdf(lower[~exact])).sum()


def races(seed, names):
    for family in (FAMILIES[name] for name in names or FAMILIES):
        for kind in (kind for kind in KINDS if kind in reference.kinds_of(family)):
            for n in SIZES:
                rng = np.random.default_rng([seed, zlib.crc32(f"{family.name} {kind} {n}".encode())])
                params = {
                    name: value if name == "trials" else value * rng.uniform(0.75, 1.2)
                    for name, value in family.about.example.items()
                }
                keywords = reference.observations(family, params, kind, n, rng)
                race = Race(lambda f=family.name, k=keywords: whole_fit(f, **k), peers(family, keywords))
                yield family.name, kind, n, race
