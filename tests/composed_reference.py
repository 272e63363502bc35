"""Composed distributions from SciPy's, by the textbook's rules and with none of thetahat's expressions."""

import math

import numpy as np
from scipy import special

# Each combinator over several families, and nested, with values of the parameters in their order.
EXAMPLES = {
    "mixture(normal, 2)": (0.35, 2, 1, 0.65, 7, 1.5),
    "mixture(normal, 3, shared=sd)": (0.3, 2, 0.8, 0.45, 6, 0.25, 11),
    "mixture(weibull, lognormal)": (0.55, 7, 60, 0.45, 1.6, 0.5),
    "mixture(poisson, 2)": (0.4, 2, 0.6, 11),
    "mixture(binomial, 2)": (0.5, 0.15, 0.5, 0.7, 20),
    "mixture(truncated(lognormal, above=10), truncated(exponential, below=10))": (0.6, 1.2, 0.6, 0.4, 0.1),
    "competing(weibull, 2)": (8, 20, 0.8, 40),
    "competing(exponential, lognormal)": (0.02, 3.5, 0.15),
    "shifted(weibull)": (2.6, 10, 20),
    "shifted(lognormal)": (1, 0.6, -8),
    "shifted(exponential)": (0.4, 7),
    "cure(weibull)": (1.6, 10, 0.4),
    "cure(loglogistic)": (4, 10, 0.25),
    "cure(shifted(weibull))": (2.6, 10, 20, 0.3),
    "zero_inflated(binomial)": (0.4, 0.3, 12),
    "zero_inflated(geometric_failures)": (0.2, 0.3),
    "zero_inflated(mixture(poisson, 2))": (0.5, 4, 0.5, 18, 0.2),
    "hurdle(poisson)": (2.5, 0.3),
    "hurdle(negative_binomial)": (5, 0.4, 0.3),
    "hurdle(gamma)": (2.5, 0.5, 0.3),
    "hurdle(mixture(lognormal, 2))": (0.6, 1, 0.4, 0.4, 4, 0.6, 0.2),
    "truncated(normal, below=8, above=15)": (10, 2),
    "truncated(poisson, below=0)": (2,),
    "truncated(weibull, above=15)": (1.5, 10),
    "negated(gev)": (10, 2, 0.2),
    "negated(poisson)": (3.5,),
    "negated(shifted(weibull))": (2.6, 10, 20),
    "logged(logistic, base=10)": (2, 0.1),
    "logged(gamma)": (4, 5),
    "logged(mixture(normal, 2))": (0.4, 1, 0.3, 0.6, 3, 0.4),
}


def example(family):
    values = EXAMPLES[family.name]
    return dict(zip(family.params, map(float, values))) | ({"trials": values[-1]} if family.needs_trials else {})


def law(family, simple):
    """From the parameters to the distribution. `simple` has that for each family without parts."""
    if family.name in simple:
        return simple[family.name]
    rule = RULES[family.name.partition("(")[0]]
    return lambda **params: rule(
        family,
        params,
        *(Complete(law(part.family, simple)(**part.values(params)), part.family) for part in family.parts),
    )


class Complete:
    """A distribution with the same methods, whether of counts or of measurements."""

    def __init__(self, law, family):
        self.cdf, self.sf, self.rvs = law.cdf, law.sf, law.rvs
        self.logpdf = law.logpmf if family.discrete else law.logpdf


class Law:
    def __init__(self, family, logpdf, cdf, sf, rvs):
        self.family, self.logpdf, self.logpmf, self.cdf, self.sf, self._rvs = family, logpdf, logpdf, cdf, sf, rvs

    def rvs(self, size, random_state):
        return self._rvs(size, random_state)

    def mean(self):
        if self.family.defective:
            return math.inf
        if self.family.discrete:
            x = np.arange(-500, 500)
            return x @ np.exp(self.logpdf(x))
        edges = np.unique(np.r_[0:60:0.5, np.geomspace(60, 1e6, 100)])  # the examples' corners are among them
        nodes, weights = special.roots_legendre(60)
        x = edges[:-1, None] + np.outer(np.diff(edges), (nodes + 1) / 2)
        return np.diff(edges) @ (self.sf(x) - self.cdf(-x)) @ weights / 2


def mixture(family, params, *parts):
    weights = [params[f"weight_{i + 1}"] for i in range(len(parts))]

    def logpdf(x):
        return special.logsumexp(np.broadcast_arrays(*(np.log(w) + f.logpdf(x) for w, f in zip(weights, parts))), 0)

    def mixed(name):
        return lambda x: sum(weight * getattr(part, name)(x) for weight, part in zip(weights, parts))

    def rvs(size, rng):
        return np.choose(rng.choice(len(parts), size, p=weights), [part.rvs(size, rng) for part in parts])

    return Law(family, logpdf, mixed("cdf"), mixed("sf"), rvs)


def competing(family, _, first, second):
    def logpdf(x):
        return np.logaddexp(first.logpdf(x) + np.log(second.sf(x)), second.logpdf(x) + np.log(first.sf(x)))

    return Law(
        family,
        logpdf,
        lambda x: first.cdf(x) + first.sf(x) * second.cdf(x),
        lambda x: first.sf(x) * second.sf(x),
        lambda size, rng: np.minimum(first.rvs(size, rng), second.rvs(size, rng)),
    )


def shifted(family, params, part):
    at = params["threshold"]
    moved = (lambda x, f=f: f(x - at) for f in (part.logpdf, part.cdf, part.sf))
    return Law(family, *moved, lambda size, rng: at + part.rvs(size, rng))


def negated(family, _, part):
    tails = (lambda x, f=f: f(-x - family.discrete) for f in (part.sf, part.cdf))
    return Law(family, lambda x: part.logpdf(-x), *tails, lambda size, rng: -part.rvs(size, rng))


def logged(family, _, part):
    unit = math.log(family.options["base"])
    tails = (lambda x, f=f: f(np.log(np.maximum(x, 1e-300)) / unit) for f in (part.cdf, part.sf))
    return Law(
        family,
        lambda x: part.logpdf(np.log(x) / unit) - np.log(x * unit),
        *tails,
        lambda size, rng: np.exp(unit * part.rvs(size, rng)),
    )


def truncated(family, _, part, window=None):
    a, b = window or (family.options["below"], family.options["above"])

    def between(low, high):
        return np.where(part.cdf(high) < part.sf(low), part.cdf(high) - part.cdf(low), part.sf(low) - part.sf(high))

    def rvs(size, rng):
        pool = part.rvs(200 * np.prod(size), rng)
        return np.resize(pool[(pool > a) & (pool <= b)], size)

    a, b = max(a, -1e300), min(b, 1e300)
    return Law(
        family,
        lambda x: np.where((x > a) & (x <= b), part.logpdf(x) - np.log(between(a, b)), -np.inf),
        lambda x: between(a, np.clip(x, a, b)) / between(a, b),
        lambda x: between(np.clip(x, a, b), b) / between(a, b),
        rvs,
    )


def _with_share(family, share, at, part):
    def logpdf(x):
        return np.logaddexp(np.where(x == at, np.log(share), -np.inf), np.log1p(-share) + part.logpdf(x))

    return Law(
        family,
        logpdf,
        lambda x: share * (x >= at) + (1 - share) * part.cdf(x),
        lambda x: share * (x < at) + (1 - share) * part.sf(x),
        lambda size, rng: np.where(rng.random(size) < share, at, part.rvs(size, rng)),
    )


RULES = {
    **{rule.__name__: rule for rule in (mixture, competing, shifted, negated, logged, truncated)},
    "cure": lambda family, params, part: _with_share(family, params["p_cure"], np.inf, part),
    "zero_inflated": lambda family, params, part: _with_share(family, params["p_zero"], 0, part),
    "hurdle": lambda family, params, part: _with_share(
        family, params["p_zero"], 0, truncated(family, params, part, (0, np.inf))
    ),
}
