"""Small regressions of the kinds on which other packages fail, and a judge of their fits that uses only SciPy."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special, stats

DROP = stats.chi2.ppf(0.95, 1) / 2


class Twin(NamedTuple):
    family: str
    formula: str
    data: dict
    columns: list  # of the design, after the intercept
    keywords: dict = {}  # noqa: RUF012


def _site(rng, n, levels="abc"):
    site = rng.permutation(np.resize(list(levels), n))
    return site, [site == level for level in levels[1:]]


def _binary(rng, eta):
    return (rng.random(len(eta)) < special.expit(eta)) * 1


def complete_separation(rng):
    u, v = rng.uniform(0, 10, (2, rng.integers(8, 300))).round(rng.integers(1, 6))
    score = u + rng.uniform(0.3, 2) * v
    return Twin("bernoulli", "y ~ u + v", {"y": (score > np.median(score)) * 1, "u": u, "v": v}, [u, v])


def quasi_separation_tie(rng):
    low, high, tied = rng.integers(1, 30, 3)
    dose = np.concatenate([-rng.exponential(3, low), np.zeros(tied + 1), rng.exponential(3, high)])
    y = np.concatenate([np.zeros(low + 1), rng.integers(2, size=tied - 1), np.ones(high + 1)])
    dose = (dose + rng.choice([0, 4, 2000])) * 10.0 ** rng.integers(-4, 5)
    return Twin("bernoulli", "y ~ dose", {"y": y, "dose": dose}, [dose])


def _with_a_level(rng, family, draw, alter):
    n = rng.integers(15, 200)
    (site, dummies), age = _site(rng, n), rng.integers(20, 70, n)
    data = draw((age - 45) / 30) | {"age": age, "site": site}
    data[alter[0]][site == rng.choice(list("abc"))] = alter[1]
    return Twin(family, "y ~ age + C(site)", data, [age, *dummies], {"event": "event"} if "event" in data else {})


def quasi_separation_level(rng):
    return _with_a_level(rng, "bernoulli", lambda z: {"y": _binary(rng, z)}, ("y", rng.integers(2)))


def poisson_zero_level(rng):
    size = rng.uniform(0, 6)
    return _with_a_level(rng, "poisson", lambda z: {"y": rng.poisson(np.exp(size + z))}, ("y", 0))


def weibull_level_no_events(rng):
    def draw(z):
        life, stop = 100 * np.exp(z) * rng.weibull(10 ** rng.uniform(-0.3, 1.2), len(z)), rng.uniform(80, 400, len(z))
        return {"y": np.minimum(life, stop), "event": life < stop}

    return _with_a_level(rng, "weibull", draw, ("event", False))


def near_separation(rng):
    half, gap = rng.integers(3, 60), 10 ** rng.uniform(-5, -1)
    dose = np.concatenate([5 - rng.uniform(0.2, 5, half), [5 - gap, 5 + gap], 5 + rng.uniform(0.2, 5, half)])
    return Twin("bernoulli", "y ~ dose", {"y": np.repeat([0, 1, 0, 1], [half, 1, 1, half]), "dose": dose}, [dose])


def extreme_fitted_probability(rng):
    dose = np.append(np.arange(1.0, rng.integers(10, 40)), 10 ** rng.uniform(3, 8))
    y = _binary(rng, 4 * (dose / len(dose) - 0.5))
    return Twin("bernoulli", "y ~ dose", {"y": y, "dose": dose}, [dose])


def aliased_columns(rng):
    a, b = rng.uniform(0, 5, (2, rng.integers(8, 60))).round(rng.integers(3)) + rng.choice([0, 2000])
    data = {"y": rng.poisson(3, len(a)), "a": a, "b": b, "c": (a + 2 * b).round(5)}
    return Twin("poisson", "y ~ a + b + c", data, [a, b, a + 2 * b])


def empty_cell(rng):
    cells = np.repeat(np.delete(np.arange(6), rng.integers(6)), 3)
    site, line = cells // 2, cells % 2
    columns = [site == 1, site == 2, line, (site == 1) * line, (site == 2) * line]
    return Twin("poisson", "y ~ C(site) * C(line)", {"y": rng.poisson(6, 15), "site": site, "line": line}, columns)


def calendar_years(rng):
    year = rng.integers(1950, 2020) + np.arange(rng.integers(6, 40))
    y = rng.poisson(20 * np.exp(-(((year - year.mean()) / len(year)) ** 2) * 3))
    return Twin("poisson", "y ~ year + I(year**2)", {"y": y, "year": year}, [year, year**2])


def covariate_scales(rng):
    a, b = rng.uniform(1, 9, (2, rng.integers(20, 80)))
    big, small = a * 10.0 ** rng.integers(6, 15), b * 10.0 ** -rng.integers(6, 15)
    return Twin(
        "bernoulli", "y ~ big + small", {"y": _binary(rng, (a - b) / 2), "big": big, "small": small}, [big, small]
    )


def timestamp_covariate(rng):
    z = rng.random(rng.integers(10, 50))
    stamp = (1.7e9 + z * 10 ** rng.uniform(2, 6)).astype(int) * 1000 ** rng.integers(2)
    return Twin("poisson", "y ~ stamp", {"y": rng.poisson(np.exp(1 + z)), "stamp": stamp}, [stamp])


def binomial_trials(rng):
    dose = np.arange(rng.integers(4, 9))
    n = (10 ** rng.uniform(0, 5, len(dose))).astype(int)
    data = {"y": rng.binomial(n, special.expit(1.2 * dose - 3.5)), "n": n, "dose": dose}
    return Twin("binomial", "y ~ dose", data, [dose], {"trials": "n"})


def _exposed(rng, family, mixing):
    n = rng.integers(14, 50)
    years, age = 10 ** rng.uniform(1, 6, n), rng.integers(20, 80, n)
    y = rng.poisson(years * np.exp(rng.uniform(-11, -5) + 0.04 * age) * mixing(n))
    return Twin(family, "y ~ age", {"y": y, "age": age, "years": years}, [age], {"exposure": "years"})


def poisson_exposure(rng):
    return _exposed(rng, "poisson", np.ones)


def negative_binomial_exposure(rng):
    return _exposed(rng, "negative_binomial", lambda n: rng.gamma(10 ** rng.uniform(-0.5, 1), size=n))


def negative_binomial_underdispersed(rng):
    x = rng.uniform(0, 4, rng.integers(10, 50))
    y = rng.binomial(np.exp(1.5 + x / 4).astype(int) * rng.integers(1, 4), rng.uniform(0.05, 0.9))
    return Twin("negative_binomial", "y ~ x", {"y": y, "x": x}, [x])


def tobit(rng):
    income = rng.uniform(20, 90, rng.integers(20, 60))
    y = (0.1 * income - rng.uniform(4, 7) + rng.normal(size=len(income))) * 10.0 ** rng.integers(-6, 7)
    data = {"y": np.maximum(y, 0), "none": y <= 0, "income": income}
    return Twin("normal", "y ~ income", data, [income], {"left_censored": "none"})


def heteroscedastic_normal(rng):
    x = rng.uniform(0, 10, rng.integers(20, 60))
    y = 5 + 2 * x + np.exp(rng.uniform(-6, 0) + rng.uniform(0.3, 0.9) * x) * rng.normal(size=len(x))
    return Twin("normal", "y ~ x", {"y": y, "x": x}, [x], {"formulas": {"sd": "~ x"}})


def accelerated_life(rng):
    cold = 1 / np.repeat([353.0, 393, 413, 433], rng.integers(4, 12))
    life = np.exp(-11.5 + 7400 * cold) * rng.weibull(rng.uniform(1, 8), len(cold))
    data = {"y": np.minimum(life, 1500), "event": life < 1500, "cold": cold}
    return Twin("weibull", "y ~ cold", data, [cold], {"event": "event"})


def interval_regression(rng):
    age, edges = rng.integers(25, 70, rng.integers(20, 60)), np.array([0, 8, 12, 18, 24, np.inf])
    cell = edges.searchsorted(np.exp(4.6 - 0.04 * age + rng.uniform(0.2, 0.9) * rng.normal(size=len(age))))
    data = {"lower": edges[cell - 1], "upper": edges[cell], "age": age}
    return Twin("lognormal", "~ age", data, [age], {"interval": ("lower", "upper")})


def gamma_regression(rng):
    size, shape = rng.uniform(1, 9, rng.integers(12, 50)), 10 ** rng.uniform(-1, 3)
    return Twin("gamma", "y ~ size", {"y": rng.gamma(shape, np.exp(7 + size / 2) / shape), "size": size}, [size])


KINDS = [
    *(complete_separation, quasi_separation_tie, quasi_separation_level, poisson_zero_level, weibull_level_no_events),
    *(near_separation, extreme_fitted_probability, aliased_columns, empty_cell, calendar_years, covariate_scales),
    *(timestamp_covariate, binomial_trials, poisson_exposure, negative_binomial_exposure),
    *(negative_binomial_underdispersed, tobit, heteroscedastic_normal, accelerated_life, interval_regression),
    gamma_regression,
]


def by_row(twin, eta, other):
    """Each row's log-probability. `other` is the log of the second parameter."""
    d, second = twin.data, np.exp(other)
    match twin.family:
        case "bernoulli" | "binomial":
            y, n = d["y"], d.get("n", 1)
            choose = -special.betaln(y + 1, n - y + 1) - np.log(n + 1)
            return choose + y * special.log_expit(eta) + (n - y) * special.log_expit(-eta)
        case "poisson":
            return stats.poisson.logpmf(d["y"], np.exp(eta) * d.get("years", 1))
        case "negative_binomial":
            return stats.nbinom.logpmf(d["y"], 1 / second, 1 / (1 + second * np.exp(eta) * d.get("years", 1)))
        case "weibull":
            arguments = d["y"], second, 0, np.exp(eta)
            return np.where(d["event"], stats.weibull_min.logpdf(*arguments), stats.weibull_min.logsf(*arguments))
        case "normal":
            return np.where(
                d.get("none", False), *(f(d["y"], eta, second) for f in (stats.norm.logcdf, stats.norm.logpdf))
            )
        case "lognormal":
            return np.log(np.subtract(*(stats.norm.cdf(np.log(d[end]), eta, second) for end in ("upper", "lower"))))
    return stats.gamma.logpdf(d["y"], second, scale=np.exp(eta) / second)


def separated_rows(twin, design):
    """By a linear program that moves as many rows as it can toward their likelier side."""
    d, n = twin.data, len(design)
    if twin.family in ("bernoulli", "binomial"):
        side = 1 * (d["y"] == d.get("n", 1)) - (d["y"] == 0)
    elif twin.family == "lognormal":
        side = 1 * (d["upper"] == np.inf) - (d["lower"] == 0)
    else:
        counts = twin.family in ("poisson", "negative_binomial")
        side = 1 * ~d.get("event", np.ones(n, bool)) - d.get("none", False) - counts * (d["y"] == 0)
    k = design.shape[1]
    rules = np.hstack([-side[:, None] * design, np.eye(n)])
    still = np.hstack([design, np.zeros((n, n))])[side == 0]
    bounds = [(None, None)] * k + [(0, 1)] * n
    found = optimize.linprog(np.repeat([0, -1], [k, n]), rules, np.zeros(n), still, np.zeros(len(still)), bounds)
    return found.x[k:] > 0.5


def derivatives(function, k, h=0.01):
    """At 0, by Richardson's extrapolation of central differences."""

    def at(step):
        axes = step * np.eye(k)
        gradient = [(function(a) - function(-a)) / (2 * step) for a in axes]
        cross = [[function(a + b) - function(a - b) - function(b - a) + function(-a - b) for a in axes] for b in axes]
        return np.array(gradient), np.array(cross) / (4 * step**2)

    return [(4 * fine - coarse) / 3 for fine, coarse in zip(at(h), at(2 * h))]


@np.errstate(all="ignore")
def judge(twin, fit, intervals=True):
    """Assert that the verdict, the estimates, their errors and their profile intervals are right."""
    raw = np.column_stack([np.ones(len(twin.columns[0])), *twin.columns]).astype(float)
    centre = np.append(0, np.median(raw[:, 1:], axis=0))
    centred = raw - centre
    unit = np.array([np.median(abs(column[column != 0])) if column.any() else 1 for column in centred.T])
    design = centred / unit
    if np.linalg.matrix_rank(design, 1e-9) < design.shape[1]:
        assert fit.status == "not_identified"
        return
    apart = separated_rows(twin, design)
    if apart.any():
        assert fit.status == "no_maximum"
        if fit.loglik < np.inf:
            start = np.append(np.eye(1, len(unit)) * 4.5 * (twin.family == "weibull"), 0)
            rest = _highest(lambda b: by_row(twin, design @ b[:-1], b[-1])[~apart].sum(), start)
            assert abs(fit.loglik - rest) < 1e-6, (fit.loglik, rest)
        return
    if fit.status == "boundary":
        assert fit.params["dispersion"] == 0
        mean = np.exp(raw @ list(fit.params.values())[:-1]) * twin.data.get("years", 1)
        assert ((twin.data["y"] - mean) ** 2 - twin.data["y"]).sum() <= 0  # the score at the edge
        twin = twin._replace(family="poisson")
    else:
        assert fit.status == "interior", fit.reason
    _judge_maximum(twin, fit, centred, centre, intervals)


def _highest(function, start):
    for method in ("BFGS", "Nelder-Mead", "BFGS"):
        start = optimize.minimize(lambda b: -function(b), start, method=method, tol=1e-9).x
    return function(start)


def _judge_maximum(twin, fit, centred, centre, intervals):
    k, names = len(centre), [name for name, error in fit.se.items() if error > 0]
    main = [i for i, name in enumerate(names) if name.partition(":")[0] == fit.family.regress]
    rest = [i for i in range(len(names)) if i not in main]
    estimates, errors = (np.array([values[name] for name in names]) for values in (fit.params, fit.se))
    # The estimates and the steps from them are kept apart, so that raw years lose no digits.
    base = (centred + centre).astype(np.longdouble) @ estimates[main]
    shift = np.eye(len(names))
    shift[main[0], main[1:]] = centre[1:]  # to the coefficients of the centred columns
    cov = fit.cov[: len(names), : len(names)]
    axes = np.linalg.cholesky(cov / errors / errors[:, None]) * errors[:, None]

    def loglik(step):
        values = estimates + axes @ step
        other = (centred + centre) @ values[rest] if len(rest) == k else np.log(values[rest].sum())
        return by_row(twin, (base + centred @ (shift @ axes @ step)[main]).astype(float), other).sum()

    assert abs(loglik(np.zeros(len(names))) - fit.loglik) < 1e-6
    # Near separation the likelihood is far from quadratic even within a small part of a standard error.
    sharp = twin.family == "bernoulli" and fit.loglik > -2
    gradient, hessian = derivatives(loglik, len(names), 3e-4 if sharp else 3e-3)
    assert abs(gradient).max() < 1e-5, gradient
    assert abs(np.sqrt(np.diagonal(axes @ np.linalg.inv(-hessian) @ axes.T)) / errors - 1).max() < 1e-4
    if not intervals or len(names) < len(fit.se):
        return
    found = fit.ci(method="profile")
    for j, name in enumerate(names):
        along = axes[j] / errors[j]
        across = np.linalg.svd(along[None])[2][1:]
        for end in found[name]:
            if end == 0 and name == "dispersion":
                continue
            assert np.isfinite(end)
            held = along * (end - estimates[j]) / errors[j]
            top = _highest(lambda w, held=held, across=across: loglik(held + w @ across), np.zeros(len(across)))
            assert abs(fit.loglik - top - DROP) < 1e-4, (name, end, fit.loglik - top)
