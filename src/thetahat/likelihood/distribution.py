"""A family at given parameters: its density, tails, quantiles, mean and random values.

`params` maps each parameter, and "trials" where the family has them, to numbers or arrays that broadcast.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache

import numpy as np

from thetahat.data.sample import Sample
from thetahat.data.support import known_ends
from thetahat.errors import InputError
from thetahat.families.composed.base import Combinator
from thetahat.families.family import Family
from thetahat.families.records import SciPyDistribution
from thetahat.families.registry import lookup
from thetahat.likelihood.links import off_boundary
from thetahat.numerics.batch import Numbers, scalar
from thetahat.numerics.jets import JetFunction
from thetahat.numerics.roots import solve_increasing
from thetahat.numerics.scipy_special import expit, logit
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, lift, symbol
from thetahat.symbolic.codegen import elementwise

Params = Mapping[str, Numbers]
EVER = 1e300  # a time by which every life that ends has ended
_TABULATED = 100  # draws, from which a table of quantiles pays for itself


def by_row(family: Family, sample: Sample, estimates: Params) -> dict[str, np.ndarray]:
    """The parameters as each row has them: with what is known, and at its size."""
    params = sample.known | dict(estimates)
    for size in family.scaling.keys() & params.keys():
        times = params.pop(size)
        params |= {name: params[name] * times**power for name, power in family.scaling[size].items()}
    return params


def with_weights(family: Family, params: Params) -> Params:
    """With the weights of its mixtures, where the family has shares in their place."""
    names = tuple(name for group in family.groups for name in group.weights if name not in params)
    return (
        {**params, **dict(zip(names, _compiled_parts(family, names)(*_arguments(family, params))))} if names else params
    )


@lru_cache(maxsize=256)
def _compiled_parts(family: Family, names: tuple[str, ...]) -> JetFunction:
    return elementwise([family.express(name, family.symbols) for name in names], list(family.symbols))


def memberships(family: Family, x: np.ndarray, params: Params) -> list[np.ndarray]:
    """For each of the family's `groups`, the chance that each component gave each exact value, components first."""
    found = iter(_compiled_memberships(family)(x, params.get("cause", scalar(0)), *_arguments(family, params)))
    return [np.exp(np.broadcast_arrays(x, *(next(found) for _ in group.components))[1:]) for group in family.groups]


@lru_cache(maxsize=256)
def _compiled_memberships(family: Family) -> JetFunction:
    assert isinstance(family.expressions, Combinator)
    groups = family.expressions.log_memberships(family.symbols | {"cause": symbol("cause")}, family.observed())
    return elementwise([each for group in groups for each in group], ["x", "cause", *family.symbols], ["x", "cause"])


def log_density(family: Family, x: Numbers | float, params: Params) -> Numbers:
    x = np.asarray(x, float)
    value = _evaluate(family, "density", x, params)
    if family.periodic:
        return value
    low, high = known_ends(family, dict(params))
    possible = family.values.contains(x) & (x >= low) & (x <= high) & (value == value)
    return np.where(possible & ((np.floor(x) == x) | (not family.discrete)), value, -np.inf)[()]


def log_tail(family: Family, x: Numbers | float, params: Params, upper: bool) -> Numbers:
    """log P(X > x) if `upper`, else log P(X <= x)."""
    x, support = np.floor(x) if family.discrete else np.asarray(x, float), family.values
    value = np.minimum(_evaluate(family, "upper" if upper else "lower", x, params), 0.0)
    value = np.where(x <= support.low - support.step, 0.0 if upper else -np.inf, value)
    return np.where(x >= support.high, -np.inf if upper else 0.0, value)[()]


def quantile(family: Family, q: Numbers | float, params: Params) -> Numbers:
    """The least x with P(X <= x) >= q."""
    q = np.asarray(q, float)
    if not family.discrete:
        return _evaluate(family, "quantile", q, params)

    def excess(x: Numbers, q: Numbers, *values: Numbers) -> Numbers:
        given = dict(zip(params, values))
        # The slack keeps a q that the distribution function meets exactly from being missed by rounding.
        lower = log_tail(family, x, given, upper=False) - np.log(q) + 1e-13
        return np.where(q < 0.5, lower, np.log1p(-q) - log_tail(family, x, given, upper=True) + 1e-13)

    low, high = known_ends(family, dict(params))
    with np.errstate(all="ignore"):
        return solve_increasing(
            excess, low, high, (q, *(np.asarray(v, float)[()] for v in params.values())), integer=True
        )


def mean(family: Family, params: Params) -> Numbers:
    """Not finite where there is none."""
    with np.errstate(all="ignore"):
        return _compiled_mean(family)(*_arguments(family, params))[0]


def mean_expression(family: Family) -> Expr:
    formula, needs = family.expressions.mean(family.symbols), family.mean_needs
    return fn.where(family.express(needs, family.symbols), formula, lift(np.inf)) if needs else formula


@lru_cache(maxsize=256)
def _compiled_mean(family: Family) -> JetFunction:
    return elementwise([mean_expression(family)], list(family.symbols))


def draw(
    family: Family,
    rng: np.random.Generator,
    size: int | tuple[int, ...],
    params: Params,
    below: Numbers | None = None,
    above: Numbers | None = None,
) -> np.ndarray:
    """Random values, confined to the window (below, above] if there is one."""
    if isinstance(family.expressions, Combinator):
        x = np.array(family.expressions.draw(rng, size, with_weights(family, params), draw))
    elif family.sample is None:
        q = rng.random(size)
        invert = _from_table if _table_pays(family, q, params) else quantile
        x = np.array(np.broadcast_to(invert(family, q, params), size))
    else:
        arguments = {name: np.asarray(v).astype(np.int64) if name == "trials" else v for name, v in params.items()}
        x = np.asarray(family.sample(rng, size, **arguments), float)
    if below is None and above is None:
        return x
    below = scalar(-np.inf) if below is None else below
    above = scalar(np.inf) if above is None else above
    outside = (x <= below) | (x > above)
    if outside.any():
        below, above, *values = (
            np.broadcast_to(v, x.shape)[outside] if np.ndim(v) else v for v in (below, above, *params.values())
        )
        x[outside] = _within(family, rng.random(np.count_nonzero(outside)), dict(zip(params, values)), below, above)
    return x


def _table_pays(family: Family, q: np.ndarray, params: Params) -> bool:
    return not family.expressions.has_quantile and np.size(q) > _TABULATED and not any(map(np.ndim, params.values()))


def _from_table(family: Family, q: np.ndarray, params: Params) -> np.ndarray:
    """Many quantiles that have no formula. A root for each would be slow, so they are read from a fine table.

    Counts come out exactly, and other values to about 1e-5 of their log-odds, which is plenty for random draws.
    """
    with np.errstate(all="ignore"):
        knots = quantile(family, expit(np.linspace(-12, 12, 2 if family.discrete else 25)), params)
        if not np.isfinite(knots).all():
            return quantile(family, q, params)
        if family.discrete:
            x = np.arange(knots[0] - 1, min(knots[1], knots[0] + 10_000) + 1)
        else:
            x = np.unique(np.linspace(knots[:-1], knots[1:], 513))
        odds, wanted = log_tail(family, x, params, False) - log_tail(family, x, params, True), logit(q)
        found = x[np.minimum(odds.searchsorted(wanted), len(x) - 1)] if family.discrete else np.interp(wanted, odds, x)
        covered = (wanted > odds[0]) | (family.atom and x[0] == family.values.low)
        if (rest := ~(covered & (wanted < odds[-1]) & np.isfinite(found))).any():
            found[rest] = quantile(family, q[rest], params)
    return found


def _within(family: Family, shares: np.ndarray, params: Params, below: Numbers, above: Numbers) -> Numbers:
    """The values at these shares of a window, which may be so far out that its probability underflows."""
    with np.errstate(all="ignore"):
        upper = np.broadcast_to(
            log_tail(family, below, params, True) < log_tail(family, above, params, False), shares.shape
        )
        ends = [
            np.where(upper, *(log_tail(family, end, params, side) for side in (True, False))) for end in (below, above)
        ]
        target = np.logaddexp(ends[0] + np.log1p(-shares), ends[1] + np.log(shares))
        q = np.where(upper, -np.expm1(target), np.exp(target))
        if family.expressions.has_quantile and np.all((q > 1e-300) & (q < 1 - 1e-8)):
            return np.clip(quantile(family, q, params), below, above)
        beyond_atom = family.atom and np.all((below == family.values.low) & (above == np.inf) & (q < 1 - 1e-8))
        if beyond_atom and _table_pays(family, q, params):  # rare amounts are drawn this way
            return np.maximum(_from_table(family, q, params), family.values.above_atom)

        def excess(x: Numbers, target: Numbers, upper: Numbers, *values: Numbers) -> Numbers:
            given = dict(zip(params, values))
            return np.where(
                upper, target - log_tail(family, x, given, True), log_tail(family, x, given, False) - target
            )

        low, high = known_ends(family, dict(params))
        low, high = np.maximum(low, below + family.discrete), np.minimum(high, above)
        return solve_increasing(excess, low, high, (target, upper * 1.0, *params.values()), integer=family.discrete)


def _evaluate(family: Family, what: str, at: np.ndarray, params: Params) -> np.ndarray:
    with np.errstate(all="ignore"):
        return _compiled(family, what)(at[()], *_arguments(family, params))[0] + np.zeros_like(at)


def _arguments(family: Family, params: Params) -> Iterable[Numbers]:
    values = {name: np.asarray(params[name], float)[()] for name in family.symbols}
    return off_boundary(family.domains, values).values()


@lru_cache(maxsize=256)
def _compiled(family: Family, what: str) -> JetFunction:
    params, x, expressions = family.symbols, family.observed(), family.expressions
    if what == "quantile":
        expression = expressions.quantile(params, symbol("x", positive=True))
    elif what == "density":
        expression = expressions.log_density(params, x)
    else:
        expression = expressions.log_tail(params, x, upper=what == "upper")
    return elementwise([expression], ["x", *params], rows=["x"])


def support_ends(family: Family, params: Params) -> tuple[np.ndarray, np.ndarray]:
    low, high = _compiled_ends(family)(*(params[name] for name in family.symbols))
    return low, high


@lru_cache(maxsize=256)
def _compiled_ends(family: Family) -> JetFunction:
    return elementwise(family.expressions.ends(family.symbols), list(family.symbols))


def to_scipy(family: Family, params: Params) -> SciPyDistribution:
    from scipy import stats

    if family.about.scipy is None:
        raise InputError(f"SciPy has no counterpart of {family.name}; use the fit's own sf, cdf and quantile.")
    for name, (simpler, renamed) in family.relations.on_boundary.items():
        if np.all(params[name] == family.domains[name].low):  # SciPy's form has no such boundary
            return to_scipy(lookup(simpler), {renamed.get(key, key): v for key, v in params.items() if key != name})
    name, formulas = family.about.scipy
    names = family.symbols
    arguments = elementwise([family.express(formula, names) for formula in formulas.values()], list(names))
    with np.errstate(all="ignore"):
        values = dict(zip(formulas, arguments(*(np.asarray(params[name], float)[()] for name in names))))
    if np.any(np.isinf(values.get("scale", 1.0)) | (values.get("scale", 1.0) < np.finfo(float).tiny)):
        raise InputError(f"SciPy's form of {family.name} overflows here; use the fit's own sf, cdf and quantile.")
    return (getattr(stats, name) if isinstance(name, str) else name)(**values)
