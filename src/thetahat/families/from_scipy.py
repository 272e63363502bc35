"""A distribution from `scipy.stats` as a family. Where there is no formula, its own functions are differenced."""

import math
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Required, TypedDict

import numpy as np

from thetahat.errors import InputError
from thetahat.families.family import BuiltIn
from thetahat.families.records import About, Hints, Relations, SciPyDistribution
from thetahat.families.scipy_formulas import BOUNDED_PARTS, CONCAVE, FORMULAS, HELD, SLOW, SPECIAL, WITH_VECTORS
from thetahat.families.scipy_limits import LIMITS
from thetahat.families.scipy_ranges import interval, shape_names, shape_ranges, standard_ends
from thetahat.families.scipy_tails import TAILS, Tails
from thetahat.numerics.batch import Numbers
from thetahat.numerics.differences import differentiate
from thetahat.numerics.interpolation import Interpolant
from thetahat.numerics.jets import Jet, JetFunction
from thetahat.symbolic.algebra import Expr, symbol
from thetahat.symbolic.functions import Primitive
from thetahat.symbolic.language import FUNCTIONS, Functions
from thetahat.symbolic.write import written

_LARGEST_SHAPE = 1e9  # past it and its inverse, SciPy's formulas cancel, and a few hang or abort
_ROUNDING = 1e-9  # of a standardized value, beside an end of the support that it was meant to be on


class _Declared(TypedDict, total=False):
    """The keywords of a family that depend on whether it is discrete."""

    support: Required[str]
    where: dict[str, str]
    logpdf: str
    quantile: str | None
    mean: str
    regress: str
    hints: Hints


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SciPyFamily(BuiltIn):
    distribution: SciPyDistribution
    is_scipys_own: bool  # and not a subclass that has taken its name

    @cached_property
    def functions(self) -> Functions:
        wrapped = {"standard_logpdf": "logpmf" if self.discrete else "logpdf", "standard_mean": "mean"}
        wrapped |= {f"standard_{method}": method for method in ("logsf", "logcdf", "ppf")}
        return {**FUNCTIONS, **SPECIAL, **{name: (None, self._primitive(method)) for name, method in wrapped.items()}}

    @property
    def costly(self) -> bool:
        series = ("log_hyp", "log_range", "log_shifted_chi", "log_tukey")
        return any(name in str(self.logpdf) for name in ("standard_logpdf", *series))

    @property
    def opaque(self) -> bool:
        return not self.discrete and "standard_logpdf" in str(self.logpdf)

    def slow_shapes(self, with_tails: bool) -> frozenset[str]:
        slow = self.is_scipys_own and self.name in SLOW and (with_tails or self.name not in FORMULAS)
        return frozenset(shape_names(self.distribution) if slow else ())

    @property
    def side_of_support(self) -> Callable[[np.ndarray, Mapping[str, np.ndarray]], np.ndarray] | None:
        names = shape_names(self.distribution)

        def side(x: np.ndarray, params: Mapping[str, np.ndarray]) -> np.ndarray:
            z, shapes = (x - params["loc"]) / params["scale"], [params[name] for name in names]
            with warnings.catch_warnings(action="ignore"):  # the Erlang warns of a shape that is not whole
                low, high = self.distribution.support(*shapes)
                outside = np.subtract(z >= high, z <= low, dtype=int)  # only some supports include their ends
                return outside * (self.distribution.logpdf(z, *shapes) == -np.inf) if outside.any() else outside

        in_scipys_form = self.name == self.distribution.name and self.params.keys() == {*names, "loc", "scale"}
        return side if in_scipys_form else None

    @property
    def held(self) -> Mapping[str, float]:
        return HELD.get(self.name, {}) if self.is_scipys_own else {}

    @property
    def must_be_fixed(self) -> Mapping[str, str]:
        return {  # SciPy has no value in between
            name: f"{name} is a whole number that {self.name} cannot estimate; give it in fixed=."
            for name, domain in self.domains.items()
            if domain.whole
        }

    def _primitive(self, method: str) -> Primitive:
        call = _method(self.distribution, method)

        first_shape = int(method != "mean")
        positive = [domain.low == 0 and not domain.closed[0] for domain in self.domains.values()]

        def value(*args: np.ndarray) -> np.ndarray:
            arrays = np.broadcast_arrays(*args)
            sane = ~np.isnan(arrays[0])
            for shape, is_positive in zip(arrays[first_shape:], positive):
                sane &= (abs(shape) < _LARGEST_SHAPE) & ((shape > 1 / _LARGEST_SHAPE) | (not is_positive))
            result = np.full(sane.shape, np.nan)
            # The search tries absurd values too, of which SciPy warns and on which it may give up.
            with warnings.catch_warnings(action="ignore"), suppress(ArithmeticError, ValueError, RuntimeError):
                result[sane] = call(*(array[sane] for array in arrays))
                if method == "logpdf" and (beyond := result == -np.inf).any():
                    z, *shapes = (array[beyond] for array in arrays)
                    end = np.clip(z, *self.distribution.support(*shapes))
                    result[beyond] = call(np.where(abs(z - end) <= _ROUNDING * abs(end), end, z), *shapes)
            return result[()]

        jet = differentiate(value)
        if self.slow_shapes(with_tails=True) and method.startswith("log"):
            jet = _interpolated(jet, lambda: getattr(self.distribution, "parameterization", None))
        # The name orders the terms of a formula, and so decides its last digits: it must be the same in every process.
        return Primitive(f"{method} of {self.name}", jet)

    def __reduce__(self) -> tuple[object, ...]:
        from scipy import stats

        if self.sample is None:  # it has been reparameterized, and has no sampler to stand in the way
            return super().__reduce__()
        if getattr(stats, self.name, None) is self.distribution:
            return _by_name, (self.name,)
        return from_scipy, (self.distribution,)


def _interpolated(exact: JetFunction, setting: Callable[[], object]) -> JetFunction:
    """In the first argument, where the others are constants. `setting` gives whatever else the function depends on."""

    @lru_cache(maxsize=16)
    def interpolant(_: object, *shapes: float) -> Interpolant:
        return Interpolant(lambda z, wrt=(): exact(z, *shapes, wrt=wrt))

    def jet(z: Numbers, *shapes: Numbers, wrt: tuple[int, ...] = ()) -> Jet:
        if any(wrt) or any(map(np.ndim, shapes)):
            return exact(z, *shapes, wrt=wrt)
        return interpolant(setting(), *map(float, shapes))(z, wrt=wrt)

    return jet


def _method(distribution: SciPyDistribution, name: str) -> Callable[..., np.ndarray]:
    """SciPy's generic logarithm of a tail finds the median for each row, which may take a search. The tails suffice."""
    from scipy import stats

    generic = getattr(type(distribution), f"_{name}", None) is getattr(stats.rv_continuous, f"_{name}", None)
    if name not in ("logsf", "logcdf") or not generic:
        return getattr(distribution, name)
    own, other = (getattr(distribution, each) for each in (("sf", "cdf") if name == "logsf" else ("cdf", "sf")))

    def log_tail(*args: np.ndarray) -> np.ndarray:
        tail = own(*args)
        found, large = np.log(tail), tail > 0.5
        found[large] = np.log1p(-other(*(each[large] for each in args)))
        return found

    return log_tail


def _by_name(name: str) -> SciPyFamily:
    from scipy import stats

    return from_scipy(getattr(stats, name))


def from_scipy(distribution: object) -> SciPyFamily:
    from scipy import stats

    if isinstance(distribution, (stats.rv_continuous, stats.rv_discrete)):
        return _wrapped(distribution)
    if isinstance(inner := getattr(distribution, "dist", None), (stats.rv_continuous, stats.rv_discrete)):
        raise InputError(
            f"This distribution is frozen, so it has nothing to estimate. Pass scipy.stats.{inner.name} itself, without"
            " calling it, and hold any parameters with fixed=, such as fixed={'loc': 0}."
        )
    raise InputError(
        "From SciPy, the family must be an rv_continuous or rv_discrete of one variable, such as scipy.stats.norm"
        f" (not scipy.stats.Normal); it is {distribution!r:.60}."
    )


@lru_cache(maxsize=256)
def _wrapped(distribution: SciPyDistribution) -> SciPyFamily:
    from scipy import stats

    name, discrete = str(distribution.name), isinstance(distribution, stats.rv_discrete)
    own = getattr(stats, name, None) is distribution
    if own and name in WITH_VECTORS:
        raise InputError(f"The shape of {name} is a vector, and a family's parameters are numbers; use th.maximize.")
    params = shape_ranges(distribution)
    shapes = list(params)
    if clash := {"x", "upper", "trials", "exposure"} & params.keys():
        raise InputError(f"The shape {clash.pop()!r} of {name} needs another name, since that one is taken.")

    def call(function: str, *first: str) -> str:
        return f"standard_{function}({', '.join([*first, *shapes])})"

    ends = standard_ends(distribution, shapes)
    low, high = (side * math.inf if end.constant is None else end.constant for side, end in zip((-1, 1), ends))
    variable = "x" if discrete else next(letter for letter in ("z", "y", "w", "standardized") if letter not in params)
    if discrete:  # whose `loc` is a whole number, and stays 0
        if not shapes:
            raise InputError(f"{name} has no parameter to estimate.")
        first = f"{low:.0f}, {low + 1:.0f}" if low > -math.inf else "..., -1, 0, 1"
        declared: _Declared = {
            "support": first + ("" if high == low + 1 else ", ..." if high == math.inf else f", ..., {high:.0f}"),
            "logpdf": call("logpdf", "x"),
            "mean": call("mean"),
        }
    else:
        params |= {"loc": "(-inf, inf)", "scale": "(0, inf)"}
        declared = {
            "support": interval(_placed(ends[0]), _placed(ends[1]), (True, True)),
            "where": {variable: "(x - loc) / scale"},
            "logpdf": f"{(own and FORMULAS.get(name)) or call('logpdf', variable)} - log(scale)",
            "quantile": None if "q" in params else f"loc + scale * {call('ppf', 'q')}",
            "regress": "loc" if low == -math.inf and high == math.inf else "scale",
        }
        if shapes or own:  # of a subclass, SciPy may take many minutes to integrate the quantiles for this constant
            declared["mean"] = f"loc + scale * {call('mean') if shapes else _number(distribution.mean())}"
        if own and name in CONCAVE:
            mean, sd = _number(distribution.mean()), _number(distribution.std())
            centre = "median(x)" if "abs" in CONCAVE[name] else f"mean(x) - {mean} * scale"
            declared["hints"] = Hints({"scale": f"sd(x) / {sd}", "loc": centre}, widths={"loc": "scale"})
    tails = TAILS[name] if own and name in TAILS else Tails(call("logsf", variable), call("logcdf", variable))
    family = SciPyFamily(
        name,
        distribution=distribution,
        is_scipys_own=own,
        params=params,
        logsf=tails.logsf,
        logcdf=tails.logcdf,
        sample=lambda rng, size, **values: distribution.rvs(size=size, random_state=rng, **_whole(values)),
        about=About(f"The distribution {name} of scipy.stats.", scipy=(distribution, {key: key for key in params})),
        **declared,
    )
    return family.changed(relations=_relations(family)) if own else family


def _relations(family: SciPyFamily) -> Relations:
    limits = [replace(limit, family=scipy_named(str(limit.family))) for limit in LIMITS.get(family.name, ())]
    if family.name not in BOUNDED_PARTS:
        return Relations(limits)
    ranges, support, density = BOUNDED_PARTS[family.name]
    declared = {"params": {**family.params, **ranges}, "support": support, "logpdf": f"{density} - log(scale)"}
    return Relations(limits, bounded_part=family.changed(sample=None, **declared))


@lru_cache(maxsize=64)
def scipy_named(name: str) -> SciPyFamily:
    """One of SciPy's, or its mirror image about `loc`."""
    family = _by_name(name.removeprefix("mirrored "))
    if family.name == name:
        return family
    low, high = standard_ends(family.distribution, shape_names(family.distribution))
    return family.changed(
        name=name,
        support=interval(_placed(-high), _placed(-low), (True, True)),
        where=dict.fromkeys(family.where, "(loc - x) / scale"),
        logsf=family.logcdf,
        logcdf=family.logsf,
        quantile=None,
        mean=f"2 * loc - ({family.mean})",
        sample=None,
        hints=None,
        relations=Relations(),
        about=About(f"The mirror image about loc of the distribution {family.name} of scipy.stats."),
    )


def _whole(values: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """SciPy's generators refuse a float for a number of trials."""
    return {
        name: np.asarray(v).astype(int) if np.all(v % 1 == 0) and np.max(np.abs(v)) < 2**53 else v
        for name, v in values.items()
    }


def _placed(end: Expr) -> str:
    """An end of the standard support, moved and stretched."""
    if end.constant in (-math.inf, math.inf):
        return str(end.constant)
    return written(symbol("loc") + end.expanded_times(symbol("scale")))


def _number(value: float) -> str:
    return repr(float(value)) if math.isfinite(value) else "inf"
