"""Each family's likelihood and random samples from SciPy alone, for holding thetahat against."""

from types import SimpleNamespace

import composed_reference
import numpy as np
from scipy import special, stats


def _inflated(base, p_zero):
    def logpmf(x):
        return np.logaddexp(np.where(x == 0, np.log(p_zero), -np.inf), np.log1p(-p_zero) + base.logpmf(x))

    def sf(x):
        return np.where(x < 0, 1.0, (1 - p_zero) * base.sf(x))

    def rvs(size, random_state):
        return base.rvs(size, random_state=random_state) * (random_state.random(size) >= p_zero)

    return SimpleNamespace(
        logpmf=logpmf, sf=sf, cdf=lambda x: 1 - sf(x), rvs=rvs, mean=lambda: (1 - p_zero) * base.mean()
    )


class _Bound:
    """Like a frozen distribution, without the millisecond that freezing takes."""

    def __init__(self, distribution, *args, **keywords):
        self.distribution, self.args, self.keywords = distribution, args, keywords

    def __getattr__(self, name):
        method = getattr(self.distribution, name)
        return lambda *at, **more: method(*at, *self.args, **self.keywords, **more)

    def rvs(self, size, random_state):
        return self.distribution.rvs(*self.args, **self.keywords, size=size, random_state=random_state)


def _summed(base):
    """Tails from a table of the masses, where SciPy's own take a loop for each value."""

    def cdf(x):
        x = np.asarray(x)
        top = int(x.max(initial=0))
        table = np.cumsum(np.nan_to_num(base.pmf(np.arange(-1, top + 1))), -1)
        return table[..., np.clip(x, -1, top).astype(int) + 1]

    return SimpleNamespace(logpmf=base.logpmf, cdf=cdf, sf=lambda x: 1 - cdf(x), rvs=base.rvs, mean=base.mean)


def _generalized_gamma(mu, sigma, shape):
    """By way of log(x), since SciPy's own form overflows near shape 0. Very near it, the lognormal stands in."""
    normal = abs(shape) < 1e-5
    q = np.where(normal, 1.0, shape)
    k = q**-2

    def logpdf(x):
        w = (np.log(x) - mu) / sigma
        at_mode = np.where(k < 1e4, k * np.log(k) - k - special.gammaln(k), np.log(k / (2 * np.pi)) / 2 - 1 / (12 * k))
        own = np.log(abs(q)) + at_mode - k * (np.expm1(q * w) - q * w)
        return np.where(normal, stats.norm.logpdf(w), own) - np.log(sigma * x)

    def tail(x, upper):
        w = (np.log(np.maximum(x, 0)) - mu) / sigma
        own = (method(np.log(k) + q * w, k) for method in (stats.loggamma.sf, stats.loggamma.cdf))
        return np.where(normal, stats.norm.sf(w if upper else -w), np.where((q > 0) == upper, *own))

    def rvs(size, random_state):
        return np.exp(mu + sigma / q * (stats.loggamma.rvs(k, size=size, random_state=random_state) - np.log(k)))

    def mean():
        return np.exp(mu + special.gammaln(k + sigma / q) - special.gammaln(k) - sigma / q * np.log(k))

    return SimpleNamespace(logpdf=logpdf, cdf=lambda x: tail(x, False), sf=lambda x: tail(x, True), rvs=rvs, mean=mean)


def _skew_normal(loc, scale, shape):
    """SciPy's tails take an integral for each small value. Owen's T is quick, and where it cancels this gives 0."""
    base = _Bound(stats.skewnorm, shape, loc, scale)

    def sf(z, shape):
        tail = special.ndtr(-z) + 2 * special.owens_t(z, shape)
        return np.where(tail > 1e-6 * special.ndtr(-z), tail, 0.0)

    tails = {"sf": lambda x: sf((x - loc) / scale, shape), "cdf": lambda x: sf((loc - x) / scale, -shape)}
    return SimpleNamespace(logpdf=base.logpdf, rvs=base.rvs, mean=base.mean, **tails)


def _tweedie(mean, dispersion, power, terms=100):
    """As a Poisson mixture of gammas. NaN where these terms are too few."""
    events, k = mean ** (2 - power) / (dispersion * (2 - power)), (2 - power) / (power - 1)
    size = mean / (events * k)

    def mixed(log_gamma, x, at_zero):
        """The terms are centred between the mean number of gammas and the number that x suggests."""
        peak = np.maximum(x, 0) ** (2 - power) / (dispersion * (2 - power))
        least, most = (peak, peak) if at_zero is None else (np.minimum(peak, events), np.maximum(peak, events))
        first, last = np.maximum(np.floor(least - 8 * least**0.5), 1), most + 8 * most**0.5 + 12
        needed = last - first
        j = np.add.outer(np.arange(needed.max(initial=1, where=needed < terms)), first + 0 * size * events)
        logs = j * np.log(events) - events - special.gammaln(j + 1) + log_gamma(j * k, np.maximum(x, 0) / size)
        return np.where(needed < terms, special.logsumexp(logs, 0), np.nan)

    def logpdf(x):
        positive = mixed(lambda a, y: special.xlogy(a - 1, y) - y - special.gammaln(a), np.where(x > 0, x, mean), None)
        return np.where(x == 0, -events, positive - np.log(size))

    @np.errstate(divide="ignore")
    def cdf(x):
        return np.exp(-events) * (x >= 0) + np.exp(mixed(lambda a, y: np.log(special.gammainc(a, y)), x, 1))

    @np.errstate(divide="ignore")
    def sf(x):
        return np.where(x < 0, 1.0, np.exp(mixed(lambda a, y: np.log(special.gammaincc(a, y)), x, 0)))

    def rvs(size_of_sample, random_state):
        return random_state.gamma(k * random_state.poisson(events, size_of_sample), size)

    return SimpleNamespace(logpdf=logpdf, cdf=cdf, sf=sf, rvs=rvs, mean=lambda: mean)


def _negative_binomial(mean, dispersion):
    return _Bound(stats.nbinom, 1 / dispersion, 1 / (1 + dispersion * mean))


DISTRIBUTIONS = {
    "bernoulli": lambda p: _Bound(stats.bernoulli, p),
    "binomial": lambda p, trials: _Bound(stats.binom, trials, p),
    "beta_binomial": lambda p, rho, trials: _summed(
        _Bound(stats.betabinom, trials, p * (1 / rho - 1), (1 - p) * (1 / rho - 1))
    ),
    "geometric": lambda p: _Bound(stats.geom, p),
    "geometric_failures": lambda p: _Bound(stats.geom, p, loc=-1),
    "poisson": lambda rate: _Bound(stats.poisson, rate),
    "negative_binomial": _negative_binomial,
    "zero_inflated_poisson": lambda rate, p_zero: _inflated(_Bound(stats.poisson, rate), p_zero),
    "zero_inflated_negative_binomial": lambda mean, dispersion, p_zero: _inflated(
        _negative_binomial(mean, dispersion), p_zero
    ),
    "logarithmic": lambda p: _summed(_Bound(stats.logser, p)),
    "zipf": lambda exponent: _summed(_Bound(stats.zipf, exponent)),
    "normal": lambda mean, sd: _Bound(stats.norm, mean, sd),
    "logistic": lambda loc, scale: _Bound(stats.logistic, loc, scale),
    "laplace": lambda loc, scale: _Bound(stats.laplace, loc, scale),
    "cauchy": lambda loc, scale: _Bound(stats.cauchy, loc, scale),
    "student_t": lambda loc, scale, df: _Bound(stats.t, df, loc, scale),
    "uniform": lambda low, high: _Bound(stats.uniform, low, high - low),
    "beta": lambda a, b: _Bound(stats.beta, a, b),
    "exponential": lambda rate: _Bound(stats.expon, scale=1 / rate),
    "weibull": lambda shape, scale: _Bound(stats.weibull_min, shape, scale=scale),
    "rayleigh": lambda scale: _Bound(stats.rayleigh, scale=scale),
    "lognormal": lambda meanlog, sdlog: _Bound(stats.lognorm, sdlog, scale=np.exp(meanlog)),
    "loglogistic": lambda shape, scale: _Bound(stats.fisk, shape, scale=scale),
    "gamma": lambda shape, rate: _Bound(stats.gamma, shape, scale=1 / rate),
    "inverse_gamma": lambda shape, scale: _Bound(stats.invgamma, shape, scale=scale),
    "inverse_gaussian": lambda mean, shape: _Bound(stats.invgauss, mean / shape, scale=shape),
    "gompertz": lambda shape, rate: _Bound(stats.gompertz, rate / shape, scale=1 / shape),
    "pareto": lambda shape, minimum: _Bound(stats.pareto, shape, scale=minimum),
    "lomax": lambda shape, scale: _Bound(stats.lomax, shape, scale=scale),
    "burr": lambda shape1, shape2, scale: _Bound(stats.burr12, shape2, shape1, scale=scale),
    "gumbel": lambda loc, scale: _Bound(stats.gumbel_r, loc, scale),
    "gumbel_min": lambda loc, scale: _Bound(stats.gumbel_l, loc, scale),
    "frechet": lambda shape, scale: _Bound(stats.invweibull, shape, scale=scale),
    "gev": lambda loc, scale, shape: _Bound(stats.genextreme, -shape, loc, scale),
    "generalized_pareto": lambda scale, shape: _Bound(stats.genpareto, shape, scale=scale),
    "generalized_gamma": _generalized_gamma,
    "pearson3": lambda mean, sd, skew: _Bound(stats.pearson3, skew, mean, sd),
    "log_pearson3": lambda **params: composed_reference.logged(
        SimpleNamespace(options={"base": 10}, discrete=False, defective=False),
        None,
        DISTRIBUTIONS["pearson3"](**params),
    ),
    "skew_normal": _skew_normal,
    "tweedie": _tweedie,
    "von_mises": lambda loc, kappa: _Bound(stats.vonmises, kappa, loc),
}

SUMMED = ("beta_binomial", "logarithmic", "zipf")  # whose tails need parameters that all rows share
KINDS = ["exact", "weighted", "right", "left", "interval", "late entry", "truncated above", "mixed"]


def law(family):
    return composed_reference.law(family, DISTRIBUTIONS)


def kinds_of(family):
    """A circle has no tails, the tails of a single trial are its outcomes, and a cure shows only in survivors."""
    if family.defective:
        return ["right", "late entry", "interval"]
    return KINDS[:2] if family.periodic or family.binary else KINDS


def observations(family, params, kind, n, rng):
    """Keywords of `fit` for n rows of this kind."""
    cut_below, cut_above = kind in ("late entry", "mixed"), kind in ("truncated above", "mixed")
    pool = law(family)(**params).rvs((3 if cut_below or cut_above else 1) * n + 100, random_state=rng).astype(float)
    if family.defective:  # a cured unit outlives every limit
        cured, pool = np.mean(pool == np.inf), pool[pool < np.inf]
    pool = pool if family.periodic else pool[family.values.contains(pool)]
    keywords = {"trials": params["trials"]} if "trials" in params else {}
    ordered, middle = np.sort(pool), len(pool) // 2
    below = rng.choice(ordered[middle // 25 : middle], len(pool)) - family.discrete
    above = rng.choice(ordered[middle : -middle // 25], len(pool))
    seen = np.flatnonzero(((pool > below) | (not cut_below)) & ((pool <= above) | (not cut_above)))[:n]
    x, n = pool[seen], len(seen)
    x = np.where(rng.random(n) < cured, np.finfo(float).max, x) if family.defective else x
    keywords |= {"truncated_below": below[seen]} if cut_below else {}
    keywords |= {"truncated_above": above[seen]} if cut_above else {}
    if kind in ("weighted", "mixed"):
        keywords["weights"] = rng.choice([0.5, 1, 2, 7], n)
    limit = np.maximum(rng.choice(pool, n), below[seen] if cut_below else -np.inf)
    if kind in ("right", "late entry"):
        censored = limit < x
        return keywords | {"x": np.where(censored, limit, x), "right_censored": censored}
    if kind == "left":
        censored = limit >= x
        return keywords | {"x": np.where(censored, limit, x), "left_censored": censored}
    if kind in ("interval", "mixed"):
        edges = np.r_[-np.inf, np.unique(rng.choice(pool, 7)), np.inf]
        bins = edges.searchsorted(x)
        exact = (rng.random(n) < 0.5) & (kind == "mixed")
        return keywords | {"interval": (np.where(exact, x, edges[bins - 1]), np.where(exact, x, edges[bins]))}
    return keywords | {"x": x}


def _rows(keywords):
    """The ends of each row and of its window, and its weight."""
    lower, upper = keywords["interval"] if "interval" in keywords else (keywords["x"],) * 2
    lower = np.where(keywords.get("left_censored", False), -np.inf, lower)
    upper = np.where(keywords.get("right_censored", False), np.inf, upper)
    others = {"truncated_below": -np.inf, "truncated_above": np.inf, "weights": 1.0}
    return lower, upper, *(np.broadcast_to(keywords.get(name, absent), lower.shape) for name, absent in others.items())


def loglik(family, params, keywords):
    """The log-likelihood of those keywords. Parameters of shape (points, 1) give a value for each point, and those of
    shape (points, rows) are each row's own."""
    params = params | ({"trials": keywords["trials"]} if "trials" in keywords else {})
    lower, upper, below, above, weights = _rows(keywords)
    varying = {name for name, value in params.items() if np.shape(value)[-1:] > (1,)}

    def in_rows(rows):
        return law(family)(**params | {name: params[name][..., rows] for name in varying})

    def tails(distribution, ends):
        finite, index = np.where(np.isfinite(ends), ends, 0), slice(None)
        if not varying:
            finite, index = np.unique(finite, return_inverse=True)
        cdf, sf = distribution.cdf(finite)[..., index], distribution.sf(finite)[..., index]
        return np.where(np.isfinite(ends), cdf, ends > 0), np.where(np.isfinite(ends), sf, ends < 0)

    def log_between(a, b, rows):
        if not rows.any():
            return 0.0
        (cdf_a, sf_a), (cdf_b, sf_b) = (tails(in_rows(rows), ends[rows]) for ends in (a, b))
        return np.log(np.where(cdf_b < sf_a, cdf_b - cdf_a, sf_a - sf_b)) @ weights[rows]

    exact, cut = lower == upper, np.isfinite(below) | np.isfinite(above)
    with np.errstate(all="ignore"):
        density = in_rows(exact).logpmf if family.discrete else in_rows(exact).logpdf
        total = density(lower[exact]) @ weights[exact]
        total += log_between(np.maximum(lower, below), np.minimum(upper, above), ~exact)
        return total - log_between(below, above, cut)
