"""The changes to a regression's covariates whose effects are averaged: a slope in a number, or a change of level.

A variable moves every factor that is made from it, as in R's `margins`, so that `age + I(age^2)` has one slope.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from thetahat.data.design.covariates import Covariates
from thetahat.data.design.curve import Curve
from thetahat.data.design.design import Design
from thetahat.data.design.factors import Factor, role
from thetahat.data.design.slopes import slope
from thetahat.data.given import Given
from thetahat.errors import InputError
from thetahat.io import as_column
from thetahat.io.table import Column, Rows


class Variable(NamedTuple):
    """A column of the data, or a factor that is moved by itself."""

    name: str
    own: Factor | None  # the factor that is just this
    made: Sequence[Factor]  # the others that move with it
    plain: Mapping[str, Factor]  # each factor that is just a column, by that column
    interacts: bool

    @property
    def is_uniform(self) -> bool:
        """Whether it changes the columns of the designs by as much in every row."""
        return not (self.interacts or self.made)

    def inputs(self, factor: Factor, covariates: Covariates, changed: Mapping[str, np.ndarray] = {}) -> Given:
        """The columns that a factor is made from."""
        values = {name: changed[name] if name in changed else self._column(name, covariates) for name in factor.columns}
        columns = {role(name): Column(name, each) for name, each in values.items()}
        return Given(columns, {}, Rows({}, lambda _: f"a row with {self.name} changed"))

    def _column(self, name: str, covariates: Covariates) -> np.ndarray:
        if role(name) in covariates:
            return covariates[role(name)]
        if (factor := self.plain.get(name)) is None:
            raise InputError(
                f"margins() cannot follow {self.name} through a term that also uses the labels of {name}. Write that"
                " term as an interaction, or make it a column of the data."
            )
        values = covariates[factor.text]
        return values if factor.levels is None else as_column(list(factor.levels), name).values[values]


class Slope(NamedTuple):
    name: str
    variable: Variable

    def tangents(self, covariates: Covariates) -> dict[str, np.ndarray]:
        """The slope of each factor that moves."""
        variable = self.variable
        found = {f.text: slope(f.text, self.name, variable.inputs(f, covariates), f.learnt) for f in variable.made}
        return found | ({variable.own.text: np.ones(())} if variable.own else {})


class Change(NamedTuple):
    name: str
    variable: Variable
    first: int  # positions among the levels; or, of a truth value, 0 and 1
    second: int

    def at(self, position: int, covariates: Covariates) -> Covariates:
        """With every row at this level, and all else as it is."""
        variable, own = self.variable, self.variable.own
        assert own is not None
        changed = Covariates(covariates | {own.text: np.full_like(covariates[own.text], position)})
        for factor in variable.made:
            labels = as_column([(own.levels or (False, True))[position]], variable.name).values
            given = variable.inputs(factor, covariates, {variable.name: labels.repeat(len(changed[own.text]))})
            changed[factor.text] = factor.values(given)
        return changed


Effect = Slope | Change


def effects_of(designs: Iterable[Design | Curve], covariates: Covariates) -> list[Effect]:
    """In the order of the formulas. A column that is only in an offset has none."""
    designs = list(designs)
    factors = {name: factor for design in designs for name, factor in design.factors.items()}
    crossed = {n for each in designs if isinstance(each, Design) for term in each.as_written if term[1:] for n in term}
    discrete = {name for name, each in factors.items() if each.levels is not None or covariates[name].dtype == bool}
    # Where a column is both a number and a factor, its levels move both.
    in_order = sorted(factors.values(), key=lambda each: each.text not in discrete)
    plain = {column: each for each in reversed(in_order) if (column := each._expression.column)}
    with_levels = {column for column, each in plain.items() if each.text in discrete}

    def users(column: str) -> list[Factor]:
        return [each for each in factors.values() if column in each.columns]

    def of_column(column: str) -> Variable:
        own = plain.get(column)
        made = [f for f in users(column) if f is not own and (column in with_levels or f.text not in discrete)]
        return Variable(column, own, made, plain, own is not None and own.text in crossed)

    def brought_by(factor: Factor) -> Iterator[Effect]:
        column, alone = factor._expression.column, Variable(factor.text, factor, [], plain, factor.text in crossed)
        if column in with_levels:
            yield from _changes(of_column(column), plain[column])
        elif with_levels.issuperset(factor.columns):
            return
        elif factor.text in discrete:
            yield from _changes(alone, factor)
        else:
            for each in (Slope(name, of_column(name)) for name in factor.columns if _is_number(name, with_levels)):
                if any(map(np.any, each.tangents(covariates).values())):  # which a staircase has not
                    yield each
            if not (column or factor.parts) and all(users(name) == [factor] for name in factor.columns):
                yield Slope(factor.text, alone)

    found = (effect for factor in factors.values() if not factor.is_offset for effect in brought_by(factor))
    return list({effect.name: effect for effect in found}.values())


def _is_number(column: str, with_levels: set[str]) -> bool:
    return type(column) is str and column not in with_levels  # the name of a column of labels is of a subclass


def _changes(variable: Variable, factor: Factor) -> Iterator[Change]:
    if factor.levels is None:
        yield Change(factor.text, variable, 0, 1)
    for i, level in enumerate(factor.levels or ()):
        if i != factor.reference:
            yield Change(f"{factor.text}[T.{level}]", variable, factor.reference, i)
