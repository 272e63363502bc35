"""Families whose values are labels. In the rows, a label is its position among the `levels`: 0, 1, ...

Their parameters are named after the labels, so each is made once the data have shown those. A label may be any text, so
their mathematics is written as expressions, and their `pdf` only serves readers.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, reduce
from typing import Any

import numpy as np

from thetahat.errors import InputError, brief
from thetahat.families.expressions import Expressions, Parameters, log_between_tails
from thetahat.families.family import BuiltIn, Family
from thetahat.families.records import About, Case, Hints, Relations
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, lift, symbol
from thetahat.symbolic.codegen import jet_function

MAX_LEVELS, MAX_IN_REGRESSION = 100, 30
_PSEUDO = 1e-5  # a share that a start lends each level, since a few rows may miss a rare one
_log_ndtr = fn.primitive("log_ndtr")


@dataclass(frozen=True, eq=False, repr=False)
class Labelled(BuiltIn):
    """With no `levels`, it is what a family's name stands for until the data have been seen."""

    link: str | None = None  # of the form for regression

    @property
    def needs_trials(self) -> bool:
        return False

    def express(self, formula: str, names: Mapping[str, Expr]) -> Expr:
        return names[formula] if formula in names else super().express(formula, names)

    @cached_property
    def expressions(self) -> "_OfLevels":
        return _Shares(self)

    def with_levels(self, levels: Sequence[object]) -> "Labelled":
        return _made(self.name, None, *levels)

    def for_regression(self, link: str | None) -> "Labelled":
        return _made(self.name, link or "logit", *(self.levels or ()))

    @property
    def margins(self) -> list[np.ndarray]:
        """For each level, the linear functions of a regression's predictors and cuts that its probability rises with,
        to 1 as they all run up. Each is an array of (functions, parameters)."""
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        return _made, (self.name, self.link, *(self.levels or ()))


class _OfLevels(Expressions):
    @property
    def has_tail(self) -> bool:
        return True


# Levels in no order


class _Shares(_OfLevels):
    """Each level's probability is in proportion to a weight."""

    def weights(self, params: Parameters) -> list[Expr]:
        return [params[name] for name in self.family.params]

    def chance(self, params: Parameters, level: int) -> Expr:
        weights = self.weights(params)
        return weights[level] / _total(weights)

    def log_odds_of(self, params: Parameters, level: int) -> Expr:
        weights = self.weights(params)
        return fn.log(weights.pop(level)) - fn.log(_total(weights))

    def log_formula(self, params: Parameters, x: Expr, textbook: bool = False) -> Expr:
        weights = self.weights(params)
        return _chosen(x, map(fn.log, weights)) - fn.log(_total(weights))

    def log_tail_formula(self, params: Parameters, x: Expr, upper: bool) -> Expr:
        weights = self.weights(params)
        inside = (fn.less(x, j) if upper else fn.less(lift(j), x, or_equal=True) for j in range(len(weights)))
        return fn.log(_total([each * weight for each, weight in zip(inside, weights)])) - fn.log(_total(weights))


class _Rates(_Shares):
    """The probabilities that are estimated, as the rates of independent Poisson counts with the same likelihood at the
    top and along each profile (Baker 1994, "The multinomial-Poisson transformation"). Unlike a constraint that they sum
    to 1, that lets any of them be 0."""

    def _split(self, params: Parameters) -> tuple[list[bool], Expr, Expr]:
        """Which levels have rates, the sum of those, and the probability that the others leave."""
        values, has_rate = super().weights(params), [name.startswith("rate") for name in self.family.params]
        fixed = (value for value, own in zip(values, has_rate) if not own)
        return has_rate, _total(list(itertools.compress(values, has_rate))), (1 - sum(fixed, Expr())).sealed()

    def weights(self, params: Parameters) -> list[Expr]:
        has_rate, total, left = self._split(params)
        return [value * left / total if own else value for value, own in zip(super().weights(params), has_rate)]

    def chance(self, params: Parameters, level: int) -> Expr:
        """One of `weights`, without the cost of making the others."""
        has_rate, total, left = self._split(params)
        value = super().weights(params)[level]
        return value * left / total if has_rate[level] else value

    def log_odds_of(self, params: Parameters, level: int) -> Expr:
        if all(self._split(params)[0]):
            return _Shares(self.family).log_odds_of(params, level)
        return fn.logit(self.chance(params, level))

    def log_formula(self, params: Parameters, x: Expr, textbook: bool = False) -> Expr:
        has_rate, total, left = self._split(params)
        with_rate = lift(1.0) if all(has_rate) else _chosen(x, map(lift, map(float, has_rate)))
        return _chosen(x, map(fn.log, super().weights(params))) + with_rate * (fn.log(left) + 1 - total)


class _Searched(Labelled):
    @cached_property
    def expressions(self) -> _OfLevels:
        return _Rates(self)

    def __reduce__(self) -> tuple[Any, ...]:
        assert self.relations.reported
        return by_rates, (self.relations.reported.family, frozenset(self.params) & frozenset(self.chances))


@lru_cache(maxsize=64)
def by_rates(family: Labelled, fixed: frozenset[str]) -> Family:
    """The form that a plain categorical is searched in."""
    rates = dict(zip(family.chances, _named("rate", family.levels or ())))
    names = [name if name in fixed else rate for name, rate in rates.items()]
    if fixed.issuperset(rates):
        return family
    return _Searched(
        family.name,
        params={name: "[0, 1]" if name in fixed else "[0, inf)" for name in names},
        support=family.support,
        pdf=family.pdf,
        levels=family.levels,
        hints=Hints({name: f"mean(x == {j})" for j, name in enumerate(names)}),
        relations=Relations(reported=Case(family, dict(zip(names, rates)))),
        about=family.about,
    )


class _Odds(_Shares):
    def weights(self, params: Parameters) -> list[Expr]:
        return [lift(1.0), *super().weights(params)]

    def chance(self, params: Parameters, level: int) -> Expr:
        return fn.exp(self.log_formula(params, lift(level)))

    def log_odds_of(self, params: Parameters, level: int) -> Expr:
        logs = [fn.log(weight) for weight in self.weights(params)]
        return logs.pop(level) - _log_total(logs)

    def log_formula(self, params: Parameters, x: Expr, textbook: bool = False) -> Expr:
        logs = [fn.log(weight) for weight in self.weights(params)]
        return _chosen(x, logs) - _log_total(logs)


class Multinomial(Labelled):
    """The multinomial logit. Each parameter is the odds of a level against the first."""

    @cached_property
    def expressions(self) -> _OfLevels:
        return _Odds(self)

    @cached_property
    def main(self) -> tuple[str, ...]:
        return tuple(self.params)

    def owner(self, name: str) -> str:
        return self.chances[1 + list(self.params).index(name)]

    @property
    def margins(self) -> list[np.ndarray]:
        predictors = np.eye(len(self.chances))[:, 1:]
        return [own - np.delete(predictors, j, 0) for j, own in enumerate(predictors)]


# Levels in order

# For each link, the logarithms of F(z) and of 1 - F(z); and the z at which F is m, near enough for a start.
_LATENT: dict[str, tuple[Any, Any, str]] = {
    "logit": (lambda z: -fn.softplus(-z), lambda z: -fn.softplus(z), "logit({})"),
    "probit": (_log_ndtr, lambda z: _log_ndtr(-z), "ndtri({})"),
    "cloglog": (fn.log_cloglog, lambda z: -fn.exp(z), "log(-log(1 - {}))"),
}
_DISTRIBUTIONS = {"logit": "1 / (1 + exp(-z))", "probit": "Phi(z)", "cloglog": "1 - exp(-exp(z))"}


@cache
def _log_between(link: str) -> fn.Primitive:
    """As a function of its own, its branches are taken once, and not again for each pair of cuts."""
    names = ["has_low", "has_high", "low", "high"]
    has_low, has_high, low, high = map(symbol, names)
    log_cdf, log_sf, _ = _LATENT[link]
    inner = log_between_tails(lambda z, upper: log_sf(z) if upper else log_cdf(z), low, high)
    value = fn.where(has_low, fn.where(has_high, inner, log_sf(low)), log_cdf(high))
    return fn.Primitive(f"between {link} cuts", jet_function(value, names, names))


class _Cumulative(_OfLevels):
    family: "Ordinal"

    def _above(self, params: Parameters, x: Expr) -> Expr:
        """The cut above level x, less the location. It means nothing for the last level, or before the first."""
        return (_chosen(x, (params[name] for name in self.family.cuts)) - params["loc"]).sealed()

    def log_formula(self, params: Parameters, x: Expr, textbook: bool = False) -> Expr:
        cuts = [params[name] for name in self.family.cuts]
        low, high = (_chosen(x, [Expr(), *cuts]) - params["loc"]).sealed(), self._above(params, x)
        has_low, has_high = fn.less(lift(0.0), x), fn.less(x, len(cuts))
        crossed = sum((fn.where(fn.less(a, b), Expr(), lift(-math.inf)) for a, b in itertools.pairwise(cuts)), Expr())
        if self.family.link != "logit":
            return _log_between(self.family.link)(has_low, has_high, low, high) + crossed
        # The logistic's F(b) - F(a) is F(b) (1 - F(a)) (1 - exp(a - b)), which needs no branch.
        gaps = _chosen(x, [Expr(), *(fn.log1mexp(a - b) for a, b in itertools.pairwise(cuts))])
        return gaps - has_high * fn.softplus(-high) - has_low * fn.softplus(low) + crossed

    def log_tail_formula(self, params: Parameters, x: Expr, upper: bool) -> Expr:
        log_cdf, log_sf, _ = _LATENT[str(self.family.link)]
        return (log_sf if upper else log_cdf)(self._above(params, x))

    def log_odds_of(self, params: Parameters, level: int) -> Expr:
        below = [self.log_tail_formula(params, lift(level - 1), False)] if level else []
        above = [self.log_tail_formula(params, lift(level), True)] if level < len(self.family.cuts) else []
        return self.log_formula(params, lift(level)) - reduce(fn.log_add, below + above)


class Ordinal(Labelled):
    """The cumulative link model (McCullagh 1980, "Regression models for ordinal data")."""

    @cached_property
    def expressions(self) -> _OfLevels:
        return _Cumulative(self)

    @cached_property
    def cuts(self) -> tuple[str, ...]:
        return tuple(self.params)[1:]

    @property
    def margins(self) -> list[np.ndarray]:
        loc, *cuts = np.eye(len(self.params))
        above = np.array(cuts) - loc
        return [np.vstack([above[j : j + 1], -above[max(j - 1, 0) : j]]) for j in range(len(self.chances))]


# The declarations

categorical = Labelled(
    "categorical",
    params={"p[label]": "[0, 1]"},
    support="0, 1, ...",
    pdf="p[x]",
    levels=(),
    exact="share_of_level",
    about=About("One of several labels, each with its probability. A regression is the multinomial logit."),
)
ordinal = Ordinal(
    "ordinal",
    params={"loc": "(-inf, inf)", "cut[label|next]": "(-inf, inf)"},
    support="0, 1, ...",
    pdf="F(cut above x - loc) - F(cut below x - loc)",
    levels=(),
    regress="loc",
    about=About("One of several labels in order, such as a rating. It is for regression."),
)
FOR_LABELS = {each.name: each for each in (categorical, ordinal)}


@lru_cache(maxsize=64, typed=True)
def _made(name: str, link: str | None, *levels: object) -> Labelled:
    """A `link` asks for the form for regression."""
    plain = FOR_LABELS[name]
    if not levels:
        return plain
    common: dict[str, Any] = {"levels": levels, "support": f"0, 1, ..., {len(levels) - 1}"}
    shares = [f"(mean(x == {j}) + {_PSEUDO})" for j in range(len(levels))]
    chances = _named("p", levels)
    if plain is ordinal:
        link = link or "logit"
        if link not in _LATENT:
            raise InputError(f"The link of ordinal must be 'logit', 'probit' or 'cloglog'; it is {brief(link)}.")
        start = {"loc": "0"}
        for j, (low, high) in enumerate(itertools.pairwise(levels)):
            below = f"(mean(x <= {j}) + {(j + 1) * _PSEUDO}) / {1 + len(levels) * _PSEUDO}"
            start[f"cut[{low}|{high}]"] = _LATENT[link][2].format(below)
        common |= {"pdf": f"{plain.pdf}, with F(z) = {_DISTRIBUTIONS[link]}", "link": link}
        hints = Hints(start, widths=dict.fromkeys(start, "1"))
        return replace(plain, params=dict.fromkeys(start, "(-inf, inf)"), hints=hints, **common)
    if link is None:
        return replace(
            plain, params=dict.fromkeys(chances, "[0, 1]"), hints=Hints(dict(zip(chances, shares))), **common
        )
    if link != "logit":
        raise InputError(f"A categorical regression has only the link 'logit'; for {brief(link)}, see ordinal.")
    start = {f"{chance} / {chances[0]}": f"{share} / {shares[0]}" for chance, share in zip(chances[1:], shares[1:])}
    params = dict.fromkeys(start, "(0, inf)")
    return Multinomial(name, params=params, pdf=plain.pdf, hints=Hints(start), about=plain.about, link=link, **common)


def _named(prefix: str, levels: Sequence[object]) -> list[str]:
    return [f"{prefix}[{level}]" for level in levels]


def _total(terms: Sequence[Expr]) -> Expr:
    return Expr(term for each in terms for term in each.terms).sealed()


def _log_total(logs: Sequence[Expr]) -> Expr:
    """The largest term is divided out, so that none overflows."""
    most = reduce(lambda a, b: fn.elementary("level", a, b), logs)
    return most + fn.log(_total([fn.exp(each - most) for each in logs])) if len(logs) > 1 else most


def _chosen(x: Expr, values: Any) -> Expr:
    """The one at position x, or 0 if there is none."""
    return sum((fn.elementary("==", x, lift(j)) * value for j, value in enumerate(values)), Expr())
