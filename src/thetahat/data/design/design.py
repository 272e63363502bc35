"""The columns of a linear predictor, as a picklable recipe that can be applied to any rows."""

import itertools
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from thetahat.data.design.covariates import Covariates
from thetahat.data.design.factors import Factor, role
from thetahat.data.design.formula import MAX_COLUMNS, Coded, Formula, coded_terms
from thetahat.data.given import Given
from thetahat.errors import InputError
from thetahat.io.labels import distinct_names

_MANY_LEVELS = 16  # from here on, a factor's indicator columns are never written out


class Piece(NamedTuple):
    """One of the things multiplied in a column: a factor's numbers, a part of its basis, or whether it has a level."""

    factor: str
    part: int | None = None
    level: int | None = None
    against: int | None = None  # the level in which it is -1

    def values(self, covariates: Covariates, rows: slice) -> np.ndarray:
        values = covariates[self.factor][rows] if self.part is None else covariates[self.factor][self.part, rows]
        if self.against is not None:
            return np.subtract(values == self.level, values == self.against, dtype=float)
        return values if self.level is None else values == self.level


Column = tuple[Piece, ...]  # their product; the intercept has none


class Indicators(NamedTuple):
    """Columns of which each row has a 1 in one at most."""

    factors: tuple[str, ...]
    table: np.ndarray  # for each combination of levels, its column; `size` for none
    size: int

    def columns(self, covariates: Covariates, rows: slice) -> np.ndarray:
        codes = tuple(covariates[name][rows] for name in self.factors)
        return self.table.take(codes[0]) if len(codes) == 1 else self.table[codes]


@dataclass(frozen=True)
class Design:
    """Its columns are the dense ones, with any intercept first, and then each set of indicators."""

    formula: str
    owner: str  # what its coefficients are named after
    link: str | None  # if it is not the parameter's usual one
    factors: dict[str, Factor]
    dense: list[Column]
    indicators: list[Indicators]
    names: list[str]  # of the estimated coefficients, in the formula's order
    terms: list[tuple[str, ...]]  # the factors of the term that each name belongs to
    order: np.ndarray  # the column that each name belongs to
    references: dict[str, object]  # the level that the others of each factor are compared with
    offsets: list[tuple[Column, float]]  # the columns whose coefficients are known
    coefficients: dict[str, float | None]  # all that are reported, by their full names, each with any fixed value
    as_written: tuple[tuple[str, ...], ...]  # the formula's terms, with its offsets and whatever a dot stood for
    has_cuts: bool = False  # which stand in place of an intercept
    discounts_remote_rows: bool = True  # in choosing the search's coordinates; see `estimation/remote.py`

    @classmethod
    def learn(cls, formula: Formula, given: Given, covariates: Covariates) -> "Design":
        """The design that these rows define. The values of its factors in them are added to `covariates`."""
        factors = {}
        for name, factor in formula.factors.items():
            factors[name], covariates[name] = factor.learn(given)
        covariates.update(_sources(factors, given))
        return cls.of(formula, factors)

    @classmethod
    def of(cls, formula: Formula, factors: dict[str, Factor]) -> "Design":
        """The factors know their levels and their transforms' constants."""
        offsets: list[tuple[Column, float]] = [((Piece(n),), 1.0) for n, each in factors.items() if each.is_offset]
        wanted = tuple(term for term in formula.terms if not (term and factors[term[0]].is_offset))
        wanted = tuple(dict.fromkeys([(), *wanted])) if formula.has_cuts else wanted
        coded = coded_terms(wanted, frozenset(name for name, each in factors.items() if each.levels))[
            formula.has_cuts :
        ]
        terms = [product for _, product in coded]
        choices = [[_pieces(factors[name], reduced) for name, reduced in term] for term in terms]
        _check_size(formula, terms, [math.prod(map(len, term)) for term in choices])

        names: list[str] = []
        owners: list[tuple[str, ...]] = []
        coefficients: dict[str, float | None] = {}
        dense: dict[int, Column] = {}
        indicators: list[Indicators] = []
        later: list[int] = []  # the places of their columns among the names
        for (owner, _), term in zip(coded, choices):
            first, columns = len(names), []
            for product in itertools.product(*term[::-1]):  # the first factor varies fastest, as in formulaic and R
                name = ":".join(name for name, _ in product[::-1]) or "Intercept"
                column = tuple(piece for _, piece in product[::-1])
                if f"{formula.owner}:{name}" in coefficients:
                    raise InputError(f"Two columns of {formula.text!r:.80} would be named {name!r}; rename one.")
                coefficients[f"{formula.owner}:{name}"] = formula.held.get(name)
                if name in formula.held:
                    offsets.append((column, formula.held[name]))
                else:
                    names.append(name)
                    owners.append(owner)
                    columns.append(column)
            if len(columns) >= _MANY_LEVELS and all(p.level is not None and p.against is None for p in columns[0]):
                indicators.append(_indicators(factors, columns))
                later += range(first, len(names))
            else:
                dense |= enumerate(columns, first)
        compared = (factors[name] for term in terms for name, reduced in term if reduced)
        references = {f.text: (f.levels or ())[f.reference] for f in compared if not f.sums_to_zero}
        columns_of = list(dense.values()), indicators, names, owners, np.argsort([*dense, *later])
        reported = references, offsets, coefficients, formula.terms, formula.has_cuts
        return cls(formula.text, formula.owner, formula.link, factors, *columns_of, *reported)

    def driving(self, owner: str) -> "Design":
        """The same formula for another parameter."""
        renamed = {owner + name.removeprefix(self.owner): value for name, value in self.coefficients.items()}
        return replace(self, owner=owner, coefficients=renamed)

    def has_columns_of(self, other: "Design") -> bool:
        """For two designs of the same rows."""
        same = (self.names, self.dense, self.offsets, self.has_cuts) == (
            other.names,
            other.dense,
            other.offsets,
            other.has_cuts,
        )
        return same and self.terms == other.terms

    def without(self, dropped: Collection[tuple[str, ...]]) -> "Design":
        """With the columns of these terms left out, and the others coded as they were."""
        kept = [i for i, term in enumerate(self.terms) if term not in dropped]
        columns = set(self.order[kept].tolist())
        firsts = itertools.accumulate((each.size for each in self.indicators), initial=len(self.dense))
        return replace(
            self,
            dense=[pieces for column, pieces in enumerate(self.dense) if column in columns],
            indicators=[each for column, each in zip(firsts, self.indicators) if column in columns],
            names=[self.names[i] for i in kept],
            terms=[self.terms[i] for i in kept],
            order=self.order[kept].argsort().argsort(),
        )

    @cached_property
    def columns(self) -> list[str]:
        """Those of the data that it reads."""
        return distinct_names(column for factor in self.factors.values() for column in factor.columns)

    @property
    def has_intercept(self) -> bool:
        return bool(self.dense) and not self.dense[0]

    def covariates(self, given: Given) -> Covariates:
        """For any checked rows. A level that the design does not have is refused."""
        values = {name: factor.values(given) for name, factor in self.factors.items()}
        return Covariates(values | _sources(self.factors, given))

    @cached_property
    def _plain(self) -> tuple[str, ...]:
        """The factors that the dense columns are, if each is just one of numbers."""
        columns = self.dense[self.has_intercept :]
        plain = all(pieces == (Piece(pieces[0].factor),) for pieces in columns)
        return tuple(pieces[0].factor for pieces in columns) if plain else ()

    def dense_rows(self, covariates: Covariates, rows: slice, centre: np.ndarray) -> np.ndarray:
        """The dense columns but any intercept, less their centres, as (columns, rows). Not to be written to.

        The slice must have both its ends.
        """
        centre = centre[self.has_intercept :]
        if (whole := covariates.matrix(self._plain)) is not None:
            return whole[:, rows] - centre[:, None] if centre.any() else whole[:, rows]
        matrix = np.empty((len(centre), rows.stop - rows.start))
        for out, pieces, middle in zip(matrix, self.dense[self.has_intercept :], centre.tolist()):
            np.subtract(_product(pieces, covariates, rows), middle, out=out)
        return matrix

    def offset(self, covariates: Covariates, rows: slice) -> np.ndarray | float:
        """The part of the predictor that is known."""
        return sum((times * _product(column, covariates, rows) for column, times in self.offsets), 0.0)


def _sources(factors: Mapping[str, Factor], given: Given) -> dict[str, np.ndarray]:
    """By their roles, the columns of numbers that enter only through other factors, as x does in log(x)."""
    made = (name for each in factors.values() if not each._expression.column for name in each.columns)
    columns = {role(name): given.columns[role(name)].values for name in made if name not in factors}
    return {key: values.astype(float, copy=False) for key, values in columns.items() if values.dtype != object}


def _product(column: Column, covariates: Covariates, rows: slice) -> np.ndarray | float:
    values: np.ndarray | float = 1.0
    for i, piece in enumerate(column):
        own = piece.values(covariates, rows)
        values = np.multiply(values, own, dtype=float) if i else own
    return values


def _pieces(factor: Factor, reduced: bool) -> list[tuple[str, Piece]]:
    text = factor.text
    if factor.parts is not None:
        return [(f"{text}[{part}]", Piece(text, part=i)) for i, part in enumerate(factor.parts)]
    if factor.levels is None:
        return [(text, Piece(text))]
    if reduced and factor.sums_to_zero:
        *levels, _ = factor.levels
        return [(f"{text}[S.{level}]", Piece(text, level=i, against=len(levels))) for i, level in enumerate(levels)]
    kept = ((i, level) for i, level in enumerate(factor.levels) if not (reduced and i == factor.reference))
    return [(f"{text}[{'T.' * reduced}{level}]", Piece(text, level=i)) for i, level in kept]


def _indicators(factors: Mapping[str, Factor], columns: list[Column]) -> Indicators:
    names = tuple(piece.factor for piece in columns[0])
    table = np.full([len(factors[name].levels or ()) for name in names], len(columns))
    table[tuple(np.array([[piece.level for piece in column] for column in columns]).T)] = range(len(columns))
    return Indicators(names, table, len(columns))


def _check_size(formula: Formula, terms: list[Coded], widths: list[int]) -> None:
    if sum(widths) > MAX_COLUMNS:
        name = ":".join(name for name, _ in terms[int(np.argmax(widths))])
        raise InputError(
            f"{formula.text!r:.80} has {sum(widths):,} coefficients, {max(widths):,} of them for {name}; a model may"
            f" have {MAX_COLUMNS:,}. If that column is an identifier, leave it out or give it as cluster=."
        )
    if 0 in widths:
        name = ":".join(name for name, _ in terms[widths.index(0)])
        raise InputError(f"{name} has a factor with only one level in these rows, so nothing to compare; leave it out.")
