"""A family and the kinds of row in a sample, as symbols: the log-likelihood and its derivatives."""

import itertools
import math
from collections.abc import Callable, Collection, Mapping
from functools import cached_property

import numpy as np
import sympy as sp
from sympy import Expr

from thetahat.data.sample import EXACT, INTERVAL, LEFT, RIGHT, Sample
from thetahat.derivation.budget import TooHardError, attempt
from thetahat.derivation.evaluate import Data, RowValues
from thetahat.derivation.integrals import mass
from thetahat.derivation.logs import Logs, by_cases, with_logs_joined
from thetahat.derivation.notation import (
    Call,
    Hat,
    Holds,
    Outcome,
    Row,
    RowSet,
    Size,
    Total,
    Unknown,
    Where,
    Word,
    opened,
    plain_roots,
    put,
)
from thetahat.derivation.parts import SET_NAMES, Part, informative_rows, masks_of
from thetahat.derivation.signs import Signs, sweep
from thetahat.derivation.sums import collected, terms, total
from thetahat.derivation.translate import AS_TYPED, exact, translate
from thetahat.families.family import Family
from thetahat.families.registry import lookup

_FEW_OUTCOMES, _SHORT_RUN = 30, 12
_FEW_VALUES = 4  # a tail with no more is written out as their sum


class Setting:
    """`formula` is the declaration to work from: "pdf", "logpdf", or None to leave the density unnamed. Without
    `tails` they are left unnamed too. What is known stays a symbol if it is among the `letters`."""

    def __init__(
        self, family: Family, sample: Sample, formula: str | None, tails: bool = True, letters: Collection[str] = ()
    ) -> None:
        self.family, self.formula, self._tails = family, formula, tails
        self.x = Row("x", **_assumed(family.values.low))
        self.all = RowSet(next((name for name in ("n", "m", "N") if name not in family.params), "size"))
        self.n = Total(1, self.all)
        self.known = {name: _known(family, name, value, name in letters) for name, value in sample.known.items()}
        self.scalars = {
            name: float(value) for name, value in sample.known.items() if not np.ndim(value) and name not in letters
        }
        self.params = [
            sp.Symbol(name, **_assumed(domain.low)) for name, domain in family.domains.items() if name not in self.known
        ]
        self.hats = {param: Hat(param.name, **param.assumptions0) for param in self.params}
        self.names = {param.name: param for param in self.params} | self.known
        for size in family.scaling.keys() & self.known.keys():
            for name, power in family.scaling[size].items():
                self.names[name] *= self.known[size] ** sp.Rational(power)
        self.low, self.high = (
            plain_roots(translate(text, self.names, family.where)) if text else exact(end)
            for text, end in zip(family.values.formulas, (family.values.low, family.values.high))
        )
        self._ends = {name: Row(name, **_assumed(family.values.low)) for name in ("upper", "below", "above")}
        self.signs = Signs(self._sweeps(), self.counts)
        self._logs = Logs(self.params, self.signs)
        self.source, self._source_names = self._on_edge()
        self.kernel = self._translated(formula, self.x) if formula else None
        self.mass = self._mass() if family.normalize and self.kernel is not None else sp.S.One
        self.density = None if self.kernel is None else self.normalized(self.kernel)
        masks = masks_of(sample)
        self.parts = [self._part(sample, kind, power, mask) for (kind, power), mask in masks.items()]

        parts = self._terms()
        self.loglik = self.collected(sp.Add(*(term for term in parts if term.has(*self.params))))
        self.constant = self.signs.tidy(with_logs_joined([term for term in parts if not term.has(*self.params)]))
        self.score = {param: self.derivative(self.loglik, param) for param in self.params}

    @cached_property
    def hessian(self) -> dict[tuple[sp.Symbol, sp.Symbol], Expr] | None:
        """The upper triangle, unless it is too much work."""
        pairs = itertools.combinations_with_replacement(self.params, 2)
        return attempt(lambda: {(a, b): self.derivative(self.score[a], b) for a, b in pairs}, 1_500_000)

    @cached_property
    def log_density(self) -> Expr:
        if self.mass is None:
            return self._log_density(self.kernel) - Unknown(Word("Z"), sp.Tuple(*self.params), *self.params)
        return sp.nan if self.density is None else self._log_density(self.density)

    @property
    def explicit(self) -> bool:
        return not self.loglik.has(Unknown)

    @property
    def complete(self) -> bool:
        """Whether every row is exact, with no window."""
        return [part.kind for part in self.parts] == [EXACT]

    @property
    def moving(self) -> list[sp.Symbol]:
        """The parameters that the support depends on."""
        return [param for param in self.params if self.low.has(param) or self.high.has(param)]

    @property
    def discrete(self) -> list[sp.Symbol]:
        """The parameters that are whole numbers, or from a finite set."""
        return [param for param in self.params if self.family.domains[param.name].discrete]

    @property
    def continuous(self) -> list[sp.Symbol]:
        return [param for param in self.params if param not in self.discrete]

    @cached_property
    def outcomes(self) -> list[Expr]:
        """Every value that a row can have, if they are few."""
        if members := self.family.values.members:
            return list(map(exact, members)) if len(members) <= _FEW_OUTCOMES else []
        few = (
            self.family.discrete
            and self.low.is_Integer
            and self.high.is_Integer
            and self.high - self.low < _FEW_OUTCOMES
        )
        return list(map(sp.Integer, range(self.low, self.high + 1))) if few else []

    @cached_property
    def counts(self) -> list[Total]:
        """Of each outcome. They are numbered by their values, unless those are labels or negative."""
        own = not self.family.levels and all(each >= 0 for each in self.outcomes)
        indices = self.outcomes if own else range(1, len(self.outcomes) + 1)
        return [Total(Outcome(self.x, Word("="), *each), self.all) for each in zip(self.outcomes, indices)]

    @property
    def tabulated(self) -> bool:
        """Whether the formula goes value by value."""
        return self.log_density.has(Outcome)

    @property
    def nondifferentiable(self) -> bool:
        """Whether the score may jump."""
        return any(each.has(*self.params) for each in self.loglik.atoms(Size, Holds))

    def has_pole(self, expression: Expr) -> bool:
        """Whether a denominator might change sign inside the space, and so cut it in two."""
        below = [each.base for each in expression.atoms(sp.Pow) if each.exp.is_negative and each.base.has(*self.params)]
        return any(self.signs(base) is None for base in below)

    def collected(self, expression: Expr) -> Expr:
        return collected(expression, self.continuous or self.params, self.signs)

    def total(self, expression: Expr) -> Expr:
        return total(expression, self.all)

    def few_values(self, param: sp.Symbol) -> list[float]:
        """Those of a finite set, or of a short run of whole numbers."""
        domain = self.family.domains[param.name]
        if domain.members or not domain.whole or domain.high - domain.low >= _SHORT_RUN:
            return list(domain.members)
        return [
            float(each) for each in range(math.ceil(domain.low), math.floor(domain.high) + 1) if domain.contains(each)
        ]

    @cached_property
    def typed(self) -> Expr:
        """The formula with its brackets where they were written, and without any factor that normalizes it."""
        return self._translated(str(self.formula), self.x, AS_TYPED)

    def chance_of(self, outcome: Expr) -> Expr:
        density = put(self.normalized(self.typed), {self.x: outcome})
        return density if self.formula == "pdf" else sp.exp(density)

    def label(self, outcome: Expr) -> str | Expr:
        return str(self.family.levels[int(outcome)]) if self.family.levels else outcome

    def derivative(self, expression: Expr, param: sp.Symbol) -> Expr:
        return self.collected(expression.diff(param).replace(Total, total))

    def range_of(self, param: sp.Symbol) -> tuple[Expr, Expr]:
        domain = self.family.domains[param.name]
        return exact(domain.low), exact(domain.high)

    def data(self, sample: Sample) -> Data:
        """The values of the symbols in a sample that has the same kinds of row."""
        columns = {self.x: sample.x} | {symbol: getattr(sample, name) for name, symbol in self._ends.items()}
        columns |= {symbol: sample.known[name] for name, symbol in self.known.items() if isinstance(symbol, Row)}
        masks, blocks = masks_of(sample), {}
        chosen = {part.rows: masks.get((part.kind, part.power), np.zeros(sample.rows, bool)) for part in self.parts}
        for rows, mask in (chosen | {self.all: informative_rows(sample)}).items():
            index = slice(None) if mask is None else np.flatnonzero(mask)
            values = {symbol: column[index] for symbol, column in columns.items() if column is not None}
            blocks[rows] = RowValues(
                len(values[self.x]), values, None if sample.weights is None else sample.weights[index]
            )
        scalars = {
            symbol: float(sample.known[name]) for name, symbol in self.known.items() if type(symbol) is sp.Symbol
        }
        return Data(blocks, scalars)

    def _sweeps(self) -> dict[sp.Symbol, Expr]:
        sweeps = {symbol: sweep(*self.range_of(symbol)) for symbol in self.params}
        for name, symbol in self.known.items():
            if symbol.is_Symbol and name in self.family.domains:
                sweeps[symbol] = sweep(*self.range_of(symbol))
        # An end that is a parameter also lies beyond the other end.
        if self.high in self.params and not self.low.has(self.high) and _says_more(self.low, self.high, 0, self.family):
            sweeps[self.high] = sweep(self.low.xreplace(sweeps), sp.oo)
        elif (
            self.low in self.params and not self.high.has(self.low) and _says_more(self.high, self.low, 1, self.family)
        ):
            sweeps[self.low] = sweep(-sp.oo, self.high.xreplace(sweeps))
        ends = self.low.xreplace(sweeps), self.high.xreplace(sweeps)
        return sweeps | {symbol: sweep(*ends) for symbol in (self.x, *self._ends.values())}

    def _on_edge(self) -> tuple[Family, dict[str, Expr]]:
        """The family whose formulas apply: with a parameter fixed on an edge, its own may be 0/0."""
        family, names = self.family, self.names
        while edges := [
            name for name in family.relations.on_boundary if names[name] == exact(family.domains[name].low)
        ]:
            simpler, renamed = family.relations.on_boundary[edges[0]]
            family, names = lookup(simpler), {renamed.get(name, name): value for name, value in names.items()}
        return family, names

    def _translated(self, declaration: str, at: Expr, calls: Mapping[str, Callable[..., Expr]] = {}) -> Expr:
        text = getattr(self.source, declaration)
        if not isinstance(text, str):
            raise TooHardError
        return translate(text, self._source_names | {"x": at}, self.source.where, calls)

    def _mass(self) -> Expr | None:
        """What a formula that is right up to a factor must be divided by, if that has a formula."""
        assert self.kernel is not None
        kernel = plain_roots(self.kernel if self.formula == "pdf" else sp.exp(self.kernel))
        ends = self.outcomes or (self.low, self.high)
        return (
            attempt(lambda: mass(kernel, self.x, ends, self.family.discrete, self.signs), 700_000)
            if self._tails
            else None
        )

    def normalized(self, kernel: Expr, named: bool = False) -> Expr:
        mass = Call(Word("Z"), *self.params) if self.mass is None or named else self.mass
        return kernel / mass if self.formula == "pdf" else kernel - sp.log(mass)

    def _part(self, sample: Sample, kind: int, power: int, mask: np.ndarray | None) -> Part:
        rows = self.all if mask is None else RowSet(f"{self.all.name}_{SET_NAMES[power][kind]}")
        ends: tuple[Expr, ...] = (self.x, self._ends["upper"]) if kind == INTERVAL else (self.x,)
        if power < 0:
            names = {RIGHT: ["below"], LEFT: ["above"], INTERVAL: ["below", "above"]}[kind]
            ends = tuple(_one_value(getattr(sample, name), mask, self._ends[name]) for name in names)
        if kind == EXACT:
            log = None if self.density is None else self.log_density
        else:
            log = attempt(lambda: self._log_chance(kind, ends)) if self._tails and self.formula else None
        if log is None:
            word = {EXACT: "P" if self.family.discrete else "f", RIGHT: "S", LEFT: "F", INTERVAL: "between"}[kind]
            log = Unknown(Word(word), sp.Tuple(*ends), self.x, *self.params)
        return Part(kind, power, rows, ends, log)

    def _log_density(self, density: Expr) -> Expr:
        log = self._logs.of if self.formula == "pdf" else self._logs.within
        density = plain_roots(density)
        return (
            by_cases(density, log, self.x, [each.body for each in self.counts])
            if self.family.discrete
            else log(density)
        )

    def _log_chance(self, kind: int, ends: tuple[Expr, ...]) -> Expr:
        if kind == INTERVAL:
            upper = not self.source.logcdf or bool(self.source.logsf)
            first, second = (self.tail(end, upper) for end in ends)
            return sp.log(first - second if upper else second - first)
        return self._logs.of(self.tail(ends[0], kind == RIGHT))

    def tail(self, at: Expr, upper: bool) -> Expr:
        if self.mass is None:
            raise TooHardError
        if self.outcomes and at.is_Number:
            chances = (self.chance_of(each) for each in self.outcomes if bool(each > at) == upper)
            return plain_roots(opened(sp.Add(*chances)))
        if (
            self.family.discrete
            and self.formula == "pdf"
            and (at - self.low).is_Integer
            and at - self.low < _FEW_VALUES
        ):
            below = sp.Add(*(self.chance_of(self.low + k) for k in range(at - self.low + 1)))
            return plain_roots(opened(1 - below if upper else below))
        own, other = ("logsf", "logcdf") if upper else ("logcdf", "logsf")
        if not (getattr(self.source, own) or getattr(self.source, other)):
            return self._integrated(at, upper)
        tail = sp.exp(plain_roots(self._translated(own if getattr(self.source, own) else other, at)))
        if tail.has(Where):
            raise TooHardError
        return tail if getattr(self.source, own) else 1 - tail

    def _integrated(self, at: Expr, upper: bool) -> Expr:
        if self.family.discrete or self.density is None:
            raise TooHardError
        t = sp.Dummy(**self.x.assumptions0)
        density = plain_roots(self.density).xreplace({self.x: t})
        limits = (t, at, self.high) if upper else (t, self.low, at)
        tail = sp.integrate(density if self.formula == "pdf" else sp.exp(density), limits, meijerg=False, manual=False)
        if any(not isinstance(each, (sp.exp, sp.log)) for each in tail.atoms(sp.Function)) or tail.has(
            t, sp.oo, sp.nan
        ):
            raise TooHardError
        return sp.powsimp(sp.factor_terms(tail))

    def _terms(self) -> list[Expr]:
        """Of the log-likelihood. One that every kind of row has becomes a single sum over all rows."""
        each = [set(terms(sp.Add(*terms(part.power * total(part.log, self.all))))) for part in self.parts]
        kinds = [found for part, found in zip(self.parts, each) if part.power > 0]
        shared = set.intersection(*kinds) if kinds else set()
        return list(shared) + [
            term.xreplace({self.all: part.rows})
            for part, found in zip(self.parts, each)
            for term in (found - shared if part.power > 0 else found)
        ]


def _says_more(bound: Expr, param: sp.Symbol, side: int, family: Family) -> bool:
    """Whether a lower (0) or upper (1) bound may be tighter than the parameter's own."""
    domain = family.domains[param.name]
    return not bound.is_number or bool(bound < domain.high if side else bound > domain.low)


def _assumed(low: float) -> Mapping[str, bool]:
    return {"positive": True} if low >= 0 else {"real": True}


def _known(family: Family, name: str, value: np.ndarray, letter: bool) -> Expr:
    """A whole number is put in; any other keeps its name, which is easier to read."""
    assumed = _assumed(family.domains[name].low if name in family.domains else 0)
    if np.ndim(value):
        return Row(name, **assumed)
    return exact(float(value)) if exact(float(value)).is_Integer and not letter else sp.Symbol(name, **assumed)


def _one_value(column: np.ndarray, mask: np.ndarray | None, symbol: Row) -> Expr:
    values = column if mask is None else column[mask]
    return exact(values[0]) if exact(values[0]).is_Integer and (values == values[0]).all() else symbol
