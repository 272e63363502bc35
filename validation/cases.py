"""Random samples, and the ways to put a model to them: built in, typed, composed, as a regression and as a function."""

import functools
import zlib
from collections.abc import Callable
from typing import NamedTuple

import composed_reference
import numpy as np
import reference
from scipy.special import expit, logit

import thetahat as th
from thetahat.families.registry import FAMILIES, lookup
from thetahat.families.reparameterization import for_regression


def random_parameters(family, rng):
    def spread(low, high):
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    unit, shape = spread(1e-12, 1e12), spread(0.15, 40)
    loc = unit * rng.choice([0, 1, -1]) * spread(0.1, 1e6)
    by_name = {
        "p": expit(rng.uniform(-5, 5)),
        "rho": spread(1e-3, 0.8),
        "trials": int(spread(2, 300)),
        "p_zero": rng.uniform(0, 0.8),
        "dispersion": spread(1e-3, 20),
        "exponent": 1 + spread(1.2, 8),
        "kappa": spread(0.05, 1e6),
        "df": spread(0.4, 100),
        "loc": rng.uniform(-3, 3) if family.periodic else loc,
        "mean": spread(0.1, 1e5) if family.discrete else unit if family.values.low == 0 else loc,
        "rate": spread(0.05, 1e6) if family.discrete else 1 / unit,
        "meanlog": np.log(unit),
        "sdlog": spread(1e-3, 6),
        "low": loc,
        "high": loc + unit,
        "a": spread(0.2, 1e4),
        "b": spread(0.2, 1e4),
        "shape": shape,
        "shape1": spread(0.2, 10),
        "shape2": spread(0.4, 15),
    }
    share = by_name["p_zero"] / 0.8  # uniform on (0, 1)
    rest = 0.1 + 0.75 * share
    special = {
        "gev": {"shape": rng.uniform(-0.9, 1.5)},
        "generalized_pareto": {"shape": rng.uniform(-0.9, 2)},
        "gompertz": {"shape": 1 / unit, "rate": spread(1e-6, 30) / unit},
        "inverse_gaussian": {"shape": unit * spread(0.01, 1e4)},
        "generalized_gamma": {"mu": np.log(unit), "sigma": by_name["sdlog"] / 2, "shape": 4.5 * share - 2},
        "pearson3": {"skew": 4.4 * share - 2.2},
        "log_pearson3": {"mean": np.log10(unit), "sd": by_name["sdlog"] / 6, "skew": 4.4 * share - 2.2},
        "skew_normal": {"shape": np.sign(share - 0.5) * shape / 2},
        "tweedie": {"power": 2 - rest, "dispersion": unit**rest / (rest * by_name["shape1"])},
        "gamma": {"shape": spread(0.05, 1e6)},
    }
    by_name |= special.get(family.name, {})
    return {name: float(by_name.get(name, unit)) for name in family.about.example} | (
        {"trials": by_name["trials"]} if family.needs_trials else {}
    )


def _generator(name, kind, n, repeat, seed):
    return np.random.default_rng([seed, zlib.crc32(f"{name} {kind} {n} {repeat}".encode())])


def draw_case(name, kind, n, repeat, seed=0):
    rng = _generator(name, kind, n, repeat, seed)
    family = FAMILIES[name]
    truth = random_parameters(family, rng)
    keywords = reference.observations(family, truth, kind, n, rng)
    held = rng.choice(list(family.params)) if len(family.params) > 1 and rng.random() < 0.2 else None
    return family, truth, keywords, {str(held): truth[held]} if held else {}, rng


class Case(NamedTuple):
    fit: Callable  # takes `start=`
    names: list  # of the estimated parameters
    params: Callable  # from coordinates, as (points, k), to their values, each as (points, 1)
    loglik: Callable  # of those, by SciPy
    spikes: bool  # whether a higher point may be on the way to one
    rng: np.random.Generator


def built_in(*case, family_to_fit=None):
    family, truth, keywords, fixed, rng = draw_case(*case)
    names = [name for name in family.params if name not in fixed]

    def params(z):
        return {name: _moved(family, truth, name, column) for name, column in zip(names, z.T[..., None])}

    fit = functools.partial(th.fit, family_to_fit or family, fixed=fixed, **keywords)
    spikes = bool(family.hints.singular)
    return Case(fit, names, params, lambda values: reference.loglik(family, fixed | values, keywords), spikes, rng)


def _width(truth, name):
    if name in ("shape", "skew"):
        return 1.0
    width = next((truth[name] for name in ("scale", "sd", "sdlog", "sigma") if name in truth), None)
    return width or (truth["high"] - truth["low"] if "high" in truth else 1.0)


def _moved(family, truth, name, by):
    domain = family.domains[name]
    if domain.low == -np.inf or name == family.periodic:
        return truth[name] + _width(truth, name) * np.sinh(by)
    if domain.high == np.inf:
        return domain.low + (truth[name] - domain.low) * np.exp(by)
    return domain.low + expit(logit(truth[name] - domain.low) + by)


TWINS = [
    *("weibull", "lognormal", "normal", "logistic", "laplace", "cauchy", "student_t", "uniform", "pareto", "lomax"),
    *("gumbel", "gompertz", "loglogistic", "burr", "gamma", "poisson", "negative_binomial", "zero_inflated_poisson"),
]


@functools.cache
def twin(name):
    family = FAMILIES[name]
    formulas = {key: getattr(family, key) for key in ("params", "support", "where", "logsf", "logcdf")}
    return th.Family(name, **formulas, **({"logpdf": family.logpdf} if family.logpdf else {"pdf": family.pdf}))


def typed(name, *case):
    """The family's formulas, without its starts, its limits or its singularities."""
    return built_in(name, *case, family_to_fit=twin(name))


def function(*case):
    """From a start about a factor of two from the truth. SciPy's digits give out at extreme units, so it has none."""
    family, rng = FAMILIES[case[0]], _generator(*case)
    truth = family.about.example
    keywords, names = reference.observations(family, truth, *case[1:3], rng), list(family.params)

    def params(z):
        return {name: _moved(family, truth, name, column) for name, column in zip(names, z.T[..., None])}

    def loglik(values):
        return reference.loglik(family, values, keywords)

    starts = ({name: v.item() for name, v in params(rng.normal(0, size, (1, len(names)))).items()} for size in (0.7, 0))
    first = next(start for start in starts if np.isfinite(loglik(start)))

    def fit(start=first):
        return th.maximize(lambda **values: loglik(values), start, bounds=family.params)

    return Case(fit, names, params, loglik, True, rng)


# The usual parameters, from those that a regression has.
_USUAL = {
    "gamma": lambda mean, shape: {"shape": shape, "rate": shape / mean},
    "beta": lambda mean, precision: {"a": mean * precision, "b": (1 - mean) * precision},
}


def regression(name, kind, n, repeat, seed):
    """A covariate that follows the order of the rows drives the main parameter and, in turn, each of the others."""
    family, truth, keywords, _, rng = draw_case(name, kind, n, repeat, seed)
    model = for_regression(family)
    if name in _USUAL:
        total = truth["a"] + truth["b"] if name == "beta" else truth["rate"]
        truth = truth | {"mean": truth.get("a", truth.get("shape")) / total, "precision": total}
    lower, upper = keywords["interval"] if "interval" in keywords else (keywords["x"],) * 2
    order = np.where(np.isfinite(lower), lower, upper).argsort().argsort()
    z = rng.normal(size=len(order)) + rng.choice([0, 1, 2]) * (order / len(order) - 0.5)
    driven = {model.regress, list(model.params)[(repeat + zlib.crc32(f"{kind} {n}".encode())) % len(model.params)]}
    links = {each: _link(model.domains[each]) for each in model.params if each in driven}
    names = [
        f"{each}:{term}" if each in links else each for each in model.params for term in _TERMS[: 1 + (each in links)]
    ]

    def params(coordinates):
        values = {}
        for title, column in zip(names, coordinates.T[..., None]):
            each, _, term = title.partition(":")
            width = _width(truth, each) if model.domains[each].low == -np.inf else 1.0
            centre = links[each][0](truth[each]) if term == "Intercept" else 0.0
            values[title] = centre + width * column if term else _moved(model, truth, each, column)
        return values

    def loglik(values):
        rows = {each: values[each] for each in model.params if each not in links}
        rows |= {each: link[1](values[f"{each}:Intercept"] + values[f"{each}:z"] * z) for each, link in links.items()}
        return reference.loglik(family, _USUAL.get(name, dict)(**rows), keywords)

    response = {"y": keywords["x"]} if "x" in keywords else {}
    others = {key: value for key, value in keywords.items() if key != "x"}
    formulas = dict.fromkeys(driven - {model.regress}, "~ z")
    fit = functools.partial(
        th.regress, name, "y " * len(response) + "~ z", {"z": z, **response}, formulas=formulas, **others
    )
    return Case(fit, names, params, loglik, not family.discrete and kind != "interval", rng)


_TERMS = ("Intercept", "z")


def _link(domain):
    """With its inverse."""
    return (
        (logit, expit)
        if domain.low >= 0 and domain.high <= 1
        else (np.log, np.exp)
        if domain.low >= 0
        else (float, np.asarray)
    )


def composed(name, *case):
    """Its parameters lie about those of the tests' example. A mixture's last weight is what the others leave."""
    family, rng = lookup(name), _generator(name, *case)
    truth = composed_reference.example(family)
    weights = [each for each in truth if each.startswith("weight_")]
    names = [each for each in family.params if each not in weights[-1:]]
    units = {each: 1.0 + abs(truth[each]) / 5 for each in names if family.domains[each].low == -np.inf}

    def params(z):
        moves = dict(zip(names, z.T[..., None]))
        values = {
            each: truth[each] + units[each] * by if each in units else _moved(family, truth, each, by)
            for each, by in moves.items()
        }
        if weights:
            sizes = [truth[each] * np.exp(moves.get(each, 0.0)) for each in weights]
            values |= {each: size / sum(sizes) for each, size in zip(weights, sizes)}
        return values

    truth |= {each: value.item() for each, value in params(rng.normal(0, 0.3, (1, len(names)))).items()}
    keywords = reference.observations(family, truth, *case[:2], rng)
    fit = functools.partial(th.fit, family, **keywords)
    spikes = not family.discrete and (family.hints is None or bool(family.hints.singular))
    return Case(fit, names, params, lambda values: reference.loglik(family, values, keywords), spikes, rng)
