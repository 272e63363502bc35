"""How long a user waits for a fit of up to 5,000 rows to print, and for its report, over many kinds of fit."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import reference
from scipy import special, stats

import thetahat as th
from thetahat.families.registry import FAMILIES

PRINT, REPORT = 1.0, 3.0  # the goals, in seconds
_SIZES = (25, 300, 5000)
_KINDS = ("exact", "right", "interval", "late entry")


def observed(x, kind, rng):
    """Keywords for these values, as rows of this kind."""
    limit = rng.permutation(x) + x.std()
    if kind == "right":
        return {"x": np.minimum(x, limit), "event": x <= limit}
    if kind == "late entry":
        entry = rng.uniform(x.min() - x.std() / 10, np.median(x), len(x)).clip(0 if x.min() > 0 else None)
        return {"x": x[x > entry], "truncated_below": entry[x > entry]}
    if kind == "interval":
        edges = np.r_[-np.inf, np.quantile(x, np.arange(1, 9) / 9), np.inf]
        return {"interval": (edges[edges.searchsorted(x) - 1], edges[edges.searchsorted(x)])}
    return {"x": x}


def built_in(name, kind, n, rng):
    family = FAMILIES[name]
    return th.fit(name, **reference.observations(family, family.about.example, kind, n, rng))


def of_values(family, draw, kind, n, rng):
    return th.fit(family(), **observed(draw(rng, n), kind, rng))


def _lives(rng, n):
    return 5 + 10 * rng.weibull(2.5, n)


def _two_kinds(rng, n):
    return np.where(rng.random(n) < 0.4, 3 * rng.weibull(1.5, n), 12 * rng.weibull(5, n))


def _counts(rng, n):
    return rng.negative_binomial(3, 0.4, n) * (rng.random(n) > 0.25)


def _typed(pdf, support="(0, inf)", **params):
    return partial(th.Family, "typed", params=params, support=support, pdf=pdf)


_POSITIVE, _REAL = "(0, inf)", "(-inf, inf)"
_OTHER_FAMILIES = {
    "shifted(weibull)": (partial(th.shifted, "weibull"), _lives),
    "shifted(gamma)": (partial(th.shifted, "gamma"), lambda rng, n: 5 + rng.gamma(4, 2, n)),
    "shifted(lognormal)": (partial(th.shifted, "lognormal"), lambda rng, n: 5 + rng.lognormal(1, 0.4, n)),
    "mixture(normal, 2)": (partial(th.mixture, "normal", 2), _two_kinds),
    "mixture(normal, 3)": (partial(th.mixture, "normal", 3), _two_kinds),
    "mixture(weibull, 2)": (partial(th.mixture, "weibull", 2), _two_kinds),
    "competing(weibull, 2)": (partial(th.competing, "weibull", 2), _two_kinds),
    "truncated(normal)": (partial(th.truncated, "normal", 0, 40), _two_kinds),
    "typed Lindley": (_typed("t^2 / (1 + t) * (1 + x) * exp(-t * x)", t=_POSITIVE), _lives),
    "typed Dagum": (
        _typed("a * p * (x / b)^(a * p) / (x * (1 + (x / b)^a)^(p + 1))", a=_POSITIVE, b=_POSITIVE, p=_POSITIVE),
        _lives,
    ),
    "typed shifted Rayleigh": (
        _typed("(x - m) / s^2 * exp(-(x - m)^2 / (2 * s^2))", "(m, inf)", m=_REAL, s=_POSITIVE),
        _lives,
    ),
    **{
        f"stats.{name}": (partial(getattr, stats, name), _lives)
        for name in ("weibull_min", "lognorm", "fisk", "johnsonsu", "exponnorm", "gengamma", "triang", "nakagami")
    },
}


def regression(name, n, columns, rng, **keywords):
    data = {f"x{j}": rng.normal(size=n) for j in range(columns)}
    eta = sum(data.values()) / (2 * columns**0.5)
    if name in ("categorical", "ordinal"):
        levels = keywords.pop("levels")
        y = np.digitize(rng.logistic(eta), special.logit(np.arange(1, levels) / levels))
    elif name == "bernoulli":
        y = rng.logistic(eta - 1) > 0
    elif FAMILIES[name].discrete:
        y = rng.negative_binomial(3, 3 / (3 + np.exp(1 + eta))) * (rng.random(n) > 0.2)
    else:
        y = np.exp(eta) * rng.weibull(2, n)
    if keywords.pop("censored", False):
        limit = 2 * rng.weibull(2, n)
        y, keywords["event"] = np.minimum(y, limit), y < limit
    return th.regress(name, "y ~ .", data | {"y": y}, **keywords)


def many_levels(name, n, levels, rng):
    site = rng.integers(levels, size=n)
    eta = rng.normal(1.5, 0.3, levels)[site]
    y = rng.poisson(np.exp(eta)) if name == "poisson" else rng.gamma(4, np.exp(eta) / 4)
    return th.regress(name, "y ~ C(site)", {"y": y, "site": site})


def empty_level(name, n, rng):
    level = rng.integers(4, size=n)
    formulas = {"p_zero": "~ C(level)"} if "p_zero" in FAMILIES[name].params else None
    return th.regress(name, "y ~ C(level)", {"y": _counts(rng, n) * (level > 0), "level": level}, formulas=formulas)


def separated(n, rng):
    data = {f"x{j}": rng.normal(size=n) for j in range(4)}
    return th.regress("bernoulli", "y ~ .", data | {"y": data["x0"] + data["x1"] > 0})


def curve(n, rng):
    dose = np.exp(rng.uniform(-3, 3, n))
    y = 10 + 80 / (1 + (1.5 / dose) ** 1.2) + rng.normal(0, 8, n)
    start = {"low": 0, "top": 100, "half": 1, "hill": 1}
    return th.regress("normal", "y ~ low + (top - low) / (1 + (half / dose)^hill)", {"y": y, "dose": dose}, start=start)


def groups(family, count, n, rng):
    return th.fit_groups(family(), rng.gamma(12, 10, count * n), by=np.arange(count * n) // n)


def own_function(separate, rng):
    x = rng.normal(size=(60, 2))
    sign = np.sign(x[:, 0] + (not separate) * rng.logistic(size=60))

    def loglik(a, b, c):
        return -np.logaddexp(0, -sign * (a + b * x[:, 0] + c * x[:, 1])).sum()

    return th.maximize(loglik, {"a": 0, "b": 0, "c": 0})


def cases():
    """Each is a name, and a function of a random generator that makes the fit."""
    several = [name for name, family in FAMILIES.items() if len(family.params) > 1 and not family.periodic]
    for i, name in enumerate(several):  # every kind and size comes up for families of each sort
        for j, n in enumerate(_SIZES):
            kind = _KINDS[(i + j) % len(_KINDS)]
            yield f"{name}, {kind}, {n}", partial(built_in, name, kind, n)
    for i, (name, (family, draw)) in enumerate(_OTHER_FAMILIES.items()):
        for j, n in enumerate(_SIZES):
            kind = ("exact", "right", "exact", "late entry", "right", "interval")[(i + 2 * j + j // 2) % 6]
            yield f"{name}, {kind}, {n}", partial(of_values, family, draw, kind, n)
    for n in _SIZES:
        yield f"cure(weibull), right, {n}", partial(of_values, partial(th.cure, "weibull"), _two_kinds, "right", n)
        yield (
            f"hurdle(negative_binomial), {n}",
            partial(of_values, partial(th.hurdle, "negative_binomial"), _counts, "", n),
        )
        yield f"student_t of normal values, {n}", partial(of_values, lambda: "student_t", _lives, "exact", n)
        yield (
            f"burr of Weibull values, {n}",
            partial(of_values, lambda: "burr", lambda r, n: r.weibull(2, n), "right", n),
        )
        yield f"regress curve, {n}", partial(curve, n)
        yield f"regress separated, {n}", partial(separated, n)
    for n, columns in ((40, 2), (300, 5), (5000, 7)):
        for name in ("bernoulli", "negative_binomial", "zero_inflated_poisson", "gamma", "student_t", "gev", "tweedie"):
            yield f"regress {name}, {n} x {columns}", partial(regression, name, n, columns)
        for name in ("weibull", "lognormal", "generalized_gamma"):
            yield f"regress {name}, right, {n} x {columns}", partial(regression, name, n, columns, censored=True)
        for title, keywords in (("Firth", {"penalty": "firth"}), ("log link", {"link": "log"})):
            yield (
                f"regress bernoulli, {title}, {n} x {columns}",
                partial(regression, "bernoulli", n, columns, **keywords),
            )
        yield f"regress ordinal, 4 levels, {n} x {columns}", partial(regression, "ordinal", n, columns, levels=4)
    for name in ("poisson", "negative_binomial", "zero_inflated_negative_binomial"):
        for n in (150, 3000):
            yield f"regress {name}, a level of zeros, {n}", partial(empty_level, name, n)
    for name, family in {
        "gev": lambda: "gev",
        "student_t": lambda: "student_t",
        "shifted(weibull)": partial(th.shifted, "weibull"),
        "stats.fisk": lambda: stats.fisk,
    }.items():
        yield f"groups of {name}, 40 of 35", partial(groups, family, 40, 35)
    yield "maximize", partial(own_function, False)
    yield "maximize, no maximum", partial(own_function, True)
    # These have more than 10 parameters, and so no goal.
    yield "wide categorical, 100 levels", lambda rng: th.fit("categorical", rng.integers(100, size=3000))
    yield "wide ordinal, 30 levels, 3000 x 2", partial(regression, "ordinal", 3000, 2, levels=30)
    yield "wide multinomial, 11 levels, 2000 x 2", partial(regression, "categorical", 2000, 2, levels=11)
    yield "wide poisson, 100 levels, 1000", partial(many_levels, "poisson", 1000, 100)
    yield "wide gamma, 1,000 levels, 5000", partial(many_levels, "gamma", 5000, 1000)


def seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def measure(fit):
    """Processor seconds for the first printing and the first report. Only the imports have been done before."""
    with tempfile.TemporaryDirectory() as folder:
        return seconds(fit.summary), seconds(partial(fit.report, Path(folder, "report.html")))
