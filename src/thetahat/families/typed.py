"""The checks on a family that a user has typed: that it can be read, and that it is a distribution."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from thetahat.errors import InputError
from thetahat.families.domain import MAX_MEMBERS, Domain, parse_domain
from thetahat.families.expressions import Expressions
from thetahat.families.family import SIZES
from thetahat.families.inequalities import as_range
from thetahat.families.tables import declared_by
from thetahat.numerics.integrate import log_integral
from thetahat.numerics.jets import JetFunction
from thetahat.numerics.summation import log_sum
from thetahat.symbolic.algebra import Expr, atoms, lift, symbol
from thetahat.symbolic.calculus import jet
from thetahat.symbolic.codegen import elementwise, jet_function
from thetahat.symbolic.parse import parse, refuse, walk
from thetahat.symbolic.shape import crossing, switches

if TYPE_CHECKING:
    from thetahat.families.family import Family

MAX_PARAMETERS = 10
MAX_PARTS = 20
MAX_BREAKPOINTS = 3
_MAX_FACTORS = 30_000  # in the second derivatives; a mixture of three normals is within it
_MAX_LEVELS = 45
_TOLERANCE = 1e-6
_RESERVED = {"x": "the observed value", "inf": "infinity"} | dict.fromkeys(
    ("trials", *SIZES, "upper"), "a column of the data"
)
# Long sums, which inside an integral take minutes.
_SERIES = ("log_harmonic1p", "log_hurwitz1p", "log_tweedie_cdf", "log_tweedie_sf")
_TAILS = ("sf", "logsf", "cdf", "logcdf")
# Distances from an end of a range. The last few only probe: a formula may overflow there without being wrong.
_SIZES = np.array([1.3, 0.7, 2.6, 4.4, 0.35, 1.9, 3.3, 7.1, 0.11, 23.0, 0.013, 170.0])
_MODERATE = 8


def in_standard_form(family: "Family") -> dict[str, Any]:
    """The fields that may have been written in another way."""
    found: dict[str, Any] = {"support": as_range(family.support, "x")}
    if isinstance(family.where, Mapping):
        found["where"] = dict(family.where)
    if isinstance(family.params, Mapping):
        found["params"] = {name: as_range(text, str(name)) for name, text in family.params.items()}
    for name in ("sf", "cdf"):
        if getattr(family, name) is not None and getattr(family, "log" + name) is None:
            found["log" + name] = f"log({getattr(family, name)})"
    if family.table is not None:
        found |= declared_by(family.table)
        if family.support not in ("", found["support"]) or family.pdf not in (None, found["pdf"]) or family.logpdf:
            raise InputError("A table gives both the support and the mass function; leave those out.")
    elif family.support == "":
        raise InputError("Give the support, such as 'x > 0' or '0, 1, ...'; or a table.")
    return found


def check(family: "Family") -> None:
    _check_declaration(family)
    try:
        with np.errstate(all="ignore"):
            probe = _Probe(family)
            probe.check_size()
            probe.check_total()
            probe.check_corners()
            probe.check_extras()
    except (OverflowError, ZeroDivisionError):
        raise InputError("A number in the formula, or in its derivatives, overflows.") from None


def _check_declaration(family: "Family") -> None:
    if not isinstance(family.name, str) or not family.name.strip():
        raise InputError(f"The first argument is the family's name, such as 'mine'; it is {family.name!r:.60}.")
    for keyword, limit, example in (
        ("params", MAX_PARAMETERS, {"g": "(0, inf)"}),
        ("where", MAX_PARTS, {"z": "(x - loc) / scale"}),
    ):
        mapping = getattr(family, keyword)
        if not isinstance(mapping, Mapping) or (keyword == "params" and not mapping):
            raise InputError(f"{keyword} must be a mapping such as {example}; it is {mapping!r:.60}.")
        if len(mapping) > limit:
            raise InputError(f"{keyword} has {len(mapping):,} entries; the limit is {limit}.")
        for name in mapping:
            if not isinstance(name, str) or not re.fullmatch(r"[^\W\d]\w*", name):
                raise InputError(f"{name!r:.60} in {keyword} is not a name: use letters, digits and _.")
            if name in _RESERVED or (name == "q" and family.quantile) or (keyword == "where" and name in family.params):
                meaning = _RESERVED.get(name, "a parameter" if name != "q" else "the probability in quantile")
                raise InputError(f"{name!r} in {keyword} needs another name: it already stands for {meaning}.")
    for name, text in family.params.items():
        parameter_range(name, text, family.params)
    if family.pdf is None and family.logpdf is None:
        raise InputError("Give the density as pdf, or its logarithm as logpdf.")
    support = family.values
    if support.members and not (
        all(m.is_integer() for m in support.members) and support.high - support.low < MAX_MEMBERS
    ):
        raise InputError(
            f"A support that is a set must be whole numbers within {MAX_MEMBERS:,} of each other; else give a table."
        )
    if family.normalize and (family.atom or (support.whole and set(support.formulas) - {None, "trials"})):
        raise InputError(
            "normalize takes no atom, and no counts whose support moves with a parameter; write the factor out."
        )
    if family.atom and (support.whole or support.low != 0 or support.formulas[0] or not support.closed[0]):
        raise InputError(f"With an atom the support must be an interval that starts at [0, not {support}.")
    for plain, logged in (("sf", "logsf"), ("cdf", "logcdf")):
        if getattr(family, plain) is not None and getattr(family, logged) != f"log({getattr(family, plain)})":
            raise InputError(f"Give {plain} or {logged}, not both.")
    for keyword in ("regress", "exposure"):
        if (name := getattr(family, keyword)) is not None and (not isinstance(name, str) or name not in family.params):
            raise InputError(f"{keyword} must name one of the parameters: {', '.join(family.params)}.")


def parameter_range(name: str, text: str, names: Mapping[str, object]) -> Domain:
    try:
        domain = parse_domain(as_range(text, name), names)
    except InputError as error:
        raise InputError(f"In the range of {name}: {error}") from None
    if any(domain.formulas):
        raise InputError(
            f"The range of {name}, {domain}, must have numbers for ends. To keep one parameter above another, make"
            " their difference a parameter in (0, inf)."
        )
    return domain


class _Probe:
    """The family at some values of its parameters, as a batch."""

    def __init__(self, family: "Family") -> None:
        self.family, self.support = family, family.values
        self.total: np.ndarray | float = 1.0  # of a formula that is right up to a factor
        self.noun = "mass function" if family.discrete else "density"
        self.names = {name: symbol(name, positive=domain.low >= 0) for name, domain in family.domains.items()}
        self.names["x"] = symbol("x", positive=self.support.low >= 0)
        self.formulas = {
            keyword: self._read(keyword, getattr(family, keyword))
            for keyword in ("pdf", "logpdf", *_TAILS, "quantile", "mean")
            if getattr(family, keyword) is not None
        }
        for text in family.where.values():
            self._read("where", text)
        self.ends = [
            self._read("support", formula) if formula else lift(number)
            for formula, number in zip(self.support.formulas, (self.support.low, self.support.high))
        ]
        self.density = self.formulas.get("logpdf") or self.formulas["pdf"]
        used = self.density.symbols.union(*(end.symbols for end in self.ends))
        if unused := [name for name in family.params if name not in used]:
            raise InputError(f"The parameter {unused[0]} has no effect on the {self.noun} or its support.")
        if family.needs_trials:
            self.names["trials"] = symbol("trials", positive=True)
        self.inputs = ["x", *(name for name in self.names if name != "x")]
        columns = [_probes(domain, i) for i, domain in enumerate(family.domains.values())]
        self.values = np.array(columns + [np.full(len(columns[0]), 7.0)] * family.needs_trials)
        self.moderate = np.arange(self.values.shape[1]) < 3 * _MODERATE

    def _read(self, keyword: str, text: str) -> Expr:
        names = dict(self.names)
        if keyword in ("pdf", "logpdf", "where", "support") or self.family.needs_trials:
            names["trials"] = symbol("trials", positive=True)
        if keyword == "where" and "q" not in names:
            names["q"] = names["x"]
        if keyword in ("support", "mean", "quantile"):
            del names["x"]
        try:
            for node in walk(parse(text)):
                if node.kind == "call" and node.text in _SERIES:
                    refuse(text, node.at, f"{node.text} is for the built-in families only")
            return self.family.express(text, names | ({"q": symbol("x", True)} if keyword == "quantile" else {}))
        except InputError as error:
            raise InputError(f"In {keyword}: {error}".replace(", trials, pi)", ", pi)")) from None

    def at(self, expression: Expr, x: ArrayLike = 0.0) -> np.ndarray:
        value = elementwise([expression], self.inputs)(np.asarray(x, float)[()], *self.values)[0]
        return value + np.zeros(np.broadcast(x, self.values[0]).shape)

    def keep(self, wanted: np.ndarray) -> None:
        self.values, self.moderate = self.values[:, wanted], self.moderate[wanted]

    def place(self, case: int) -> str:
        return ", ".join(f"{name} = {value:.4g}" for name, value in zip(self.inputs[1:], self.values[:, case]))

    def check_size(self) -> None:
        levels: dict[object, int] = {}

        def depth(expression: Expr) -> int:
            for atom in {atom for monomial, _ in expression.terms for atom, _ in monomial} - levels.keys():
                levels[atom] = 1 + max(map(depth, atom.args), default=0)
            return max((levels[atom] for monomial, _ in expression.terms for atom, _ in monomial), default=0)

        logarithm = Expressions(self.family).log_formula(self.names, self.names["x"])
        for expression in (logarithm, *(each for key, each in self.formulas.items() if "pdf" not in key), *self.ends):
            if depth(expression) > _MAX_LEVELS:
                raise InputError(f"The formula nests more than {_MAX_LEVELS} functions, one inside another.")
            parts = jet(expression, self.inputs)
            parts += [arg for atom in atoms(parts) for arg in atom.args]
            if sum(len(monomial) for part in parts for monomial, _ in part.terms) > _MAX_FACTORS:
                raise InputError(
                    f"The formula is too intricate: its second derivatives pass the limit of {_MAX_FACTORS:,} factors."
                    " Write the log-likelihood in Python, for `maximize`."
                )
        self.logarithm = logarithm
        self.function = jet_function(logarithm, self.inputs, rows=["x"])

    def points(self) -> np.ndarray:
        """Values inside the support, as (points, batch)."""
        low, high = (self.at(end) for end in self.ends)
        steps = np.geomspace(1e-3, 1e3, 37)[:, None] * 1.0123
        x = np.select(
            [np.isfinite(high - low), np.isfinite(low), np.isfinite(high)],
            [low + (high - low) * steps / (1 + steps), low + steps, high - steps],
            np.sinh(np.log(steps)),
        )
        return self.support.nearest(x) if self.family.discrete else x

    def mass(self, lower: np.ndarray, upper: np.ndarray, function: JetFunction | None = None) -> np.ndarray:
        """From `lower` to `upper`, both included."""
        total = log_sum if self.family.discrete else log_integral
        function, values = function or self.function, list(self.values)
        if not self.family.atom:
            return np.exp(total(function, lower, upper, values)[0]) / self.total
        at_zero = np.where(lower <= 0, np.exp(function(np.zeros(np.shape(lower)), *values, wrt=())[0]), 0.0)
        return at_zero + np.exp(total(function, np.maximum(lower, self.support.above_atom), upper, values)[0])

    def check_total(self) -> None:
        low, high = (self.at(end) for end in self.ends)
        room = low <= high if self.family.discrete else low < high
        if not (room & self.moderate).any():
            raise InputError(f"The support {self.support} is empty at {self.place(0)}, and wherever else it was tried.")
        self.keep(room)
        x = self.points()
        logs = self.at(self.logarithm, x)
        plain = self.at(self.formulas["pdf"], x) if "pdf" in self.formulas else np.exp(logs)
        advice = "Check the formula, the support and the ranges of the parameters."
        constrains = self.family.table and len(self.family.params) > 1  # which its ranges alone cannot do
        for case, point in np.argwhere((np.isnan(logs) & (plain < -1e-9) & (not constrains)).T)[:1]:
            raise InputError(
                f"The {self.noun} is negative, {plain[point, case]:.4g}, at x = {x[point, case]:.4g} with"
                f" {self.place(case)}. {advice}"
            )
        # Parameters for which the formula has no value at all are outside the space, as where it needs a < b.
        defined = ~np.isnan(logs).all(0)
        if not (defined & self.moderate).any():
            raise InputError(
                f"The {self.noun} has no value at {self.place(0)}, or wherever else it was tried. {advice}"
            )
        self.keep(defined)
        first = np.sort(np.unique(self.values, axis=1, return_index=True)[1])
        self.keep(np.concatenate([first[self.moderate[first]][:_MODERATE], first[~self.moderate[first]][:4]]))
        total = self.mass(self.at(self.ends[0]), self.at(self.ends[1]))
        verb = "sum" if self.family.discrete else "integrate"
        if self.family.normalize:  # where it diverges, the parameters are outside the space
            if not (finite := self.moderate & (total > 0) & (total < math.inf)).any():
                raise InputError(
                    f"The formula does not {verb} to any number over {self.support} at {self.place(0)}, or wherever"
                    f" else it was tried. {advice}"
                )
            self.keep(finite)
            self.total = total[finite]
            return
        # Rounding may spoil the total here and there, where a rounded constant spoils it everywhere.
        right = abs(total - 1) < (100 if (abs(total - 1) < _TOLERANCE).any() else 1) * _TOLERANCE
        # Far out a quadrature may miss a narrow peak, or drown in rounding, so only a modest excess counts.
        wrong = np.where(self.moderate, ~right & ~np.isnan(total), (total > 1.01) & (total < 1e9))
        for case in np.flatnonzero(wrong)[:1]:
            same = np.ptp(total) < _TOLERANCE * total[case]
            raise InputError(
                f"The {self.noun} {verb}s to {total[case]:.7g}, not 1, over {self.support}"
                + (". Divide it by that number." if same else f" at {self.place(case)}. {advice}")
                + " If it is right up to a factor, give normalize=True (--normalize)." * (self.family.table is None)
            )
        if 2 * np.count_nonzero(right & self.moderate) < np.count_nonzero(self.moderate):
            raise InputError(
                f"The {self.noun} does not {verb} to any number over {self.support} at"
                f" {self.place(int(right.argmin()))}: it diverges, or its terms cancel. {advice}"
            )
        self.keep(self.moderate & (abs(total - 1) < _TOLERANCE))

    def check_corners(self) -> None:
        """A search by slopes can find a non-differentiable point that moves with a parameter, but not a jump."""
        moving = [s for s in switches(self.logarithm) if "x" in s.symbols and s.symbols & self.family.params.keys()]
        if len(moving) > MAX_BREAKPOINTS:
            raise InputError(f"The formula has {len(moving)} corners that move; the limit is {MAX_BREAKPOINTS}.")
        low, high = (self.at(end) for end in self.ends)
        for switch in moving:
            if (place := crossing(switch, "x")) is None:
                raise InputError(
                    "A corner of the formula cannot be located. In abs, min, max or a comparison that has a parameter"
                    " in it, let x stand just once, as in abs(x - loc) or x < mode."
                )
            x = self.at(place)
            near, far = (abs(np.subtract(*self.at(self.logarithm, [x - h, x + h]))) for h in (1e-11, 1e-9))
            for case in np.flatnonzero((low < x) & (x < high) & (near > 1e-4) & (near >= 0.9 * far))[:1]:
                raise InputError(
                    f"The {self.noun} jumps at x = {x[case]:.4g} with {self.place(case)}, and the jump moves with a"
                    " parameter. If it is 0 on one side, make that point an end of the support; otherwise use"
                    " `grid_search` for the place of the jump."
                )

    def check_extras(self) -> None:
        """The formulas that could be derived from the density must agree with it."""
        low, high = (self.at(end) for end in self.ends)
        for keyword, argument, given, expected in self._extras(low, high):
            for case, point in np.argwhere((~(abs(given - expected) < 10 * _TOLERANCE) & np.isfinite(expected)).T)[:1]:
                raise InputError(
                    f"{keyword} disagrees with the {self.noun} at {argument[point, case]:.4g} with {self.place(case)}:"
                    f" a probability is {given[point, case]:.6g} by one and {expected[point, case]:.6g} by the other."
                )
        if "pdf" in self.formulas and "logpdf" in self.formulas:
            x = self.points()[12:25]
            plain, logged = self.at(self.formulas["pdf"], x), np.exp(self.at(self.logarithm, x))
            for case, point in np.argwhere((abs(plain - logged) > _TOLERANCE * (logged + 1e-3)).T)[:1]:
                raise InputError(f"pdf and logpdf disagree at x = {x[point, case]:.4g} with {self.place(case)}.")
        if "mean" in self.formulas:
            given = self.at(self.formulas["mean"])
            above, below = (
                self.mass(np.maximum(low, a), np.minimum(high, b), self._times_x(sign))
                for a, b, sign in ((0, math.inf, 1), (-math.inf, 0, -1))
            )
            gap = abs(given - (above - below))
            for case in np.flatnonzero((gap > 1e-4 * (above + below)) & (gap < math.inf))[:1]:
                raise InputError(
                    f"mean disagrees with the {self.noun} at {self.place(case)}: it is {given[case]:.6g}, not"
                    f" {above[case] - below[case]:.6g}."
                )

    def _times_x(self, sign: int) -> JetFunction:
        return lambda x, *args, wrt: (self.function(x, *args)[0] + np.log(sign * x),)

    def _extras(self, low: np.ndarray, high: np.ndarray) -> Iterator[tuple[str, np.ndarray, np.ndarray, np.ndarray]]:
        """Each formula's name and arguments, with P(X <= x) by it and by the density."""
        for keyword in (name for name in _TAILS if name in self.formulas):
            x = self.points()[10:28:3]
            given = self.at(self.formulas[keyword], x)
            given = np.exp(given) if keyword.startswith("log") else given
            yield keyword, x, 1 - given if "sf" in keyword else given, np.where(x < high, self.mass(low, x), np.nan)
        if "quantile" in self.formulas and not self.family.discrete:
            q = np.array([[0.1], [0.45], [0.8]]) + np.zeros_like(low)
            x = self.at(self.formulas["quantile"], q)
            reached = np.nan_to_num(self.mass(low, x))
            yield "quantile", q, q, np.where(self.support.has_mass(x), np.minimum(reached, q), reached)


def _probes(domain: Domain, position: int) -> np.ndarray:
    """Values of one parameter, in an order of its own: first moderate ones, then some near the ends of its range."""
    rng = np.random.default_rng(position)
    orders = [np.roll(np.arange(_MODERATE), -2 * position - position // 4), *(rng.permutation(_MODERATE) for _ in "ab")]
    sizes = _SIZES[list(itertools.chain(*orders, _MODERATE + np.roll(np.arange(4), position)))]
    low, high = domain.low, domain.high
    if high - low < math.inf:
        values = low + (high - low) * sizes / (1.7 + sizes)
    elif low > -math.inf or high < math.inf:
        sizes = sizes * (3 if domain.whole else 1)
        values = low + sizes if low > -math.inf else high - sizes
    else:
        values = sizes * np.where((np.arange(len(sizes)) + position) % (3 + position % 2) == 2, -1, 1)
    values = domain.nearest(values) if domain.members else np.ceil(values) if domain.whole else values
    inward = 1.0 * (values == low) - (values == high)  # as the search does, since x^0 has no logarithm at x = 0
    return values + inward * np.maximum(1e-40, 2.0**-51 * abs(values))
