"""From a regression's arguments to a formula for each parameter that has one."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from thetahat.api.inputs import number_in
from thetahat.data.design.curve import Curve, is_nonlinear
from thetahat.data.design.formula import Formula, parse_formula
from thetahat.data.design.recipes import Designs
from thetahat.data.observe import FIXED
from thetahat.errors import InputError, brief
from thetahat.families.composed.simplex import simplexes
from thetahat.families.family import Family
from thetahat.io.names import folded, quoted
from thetahat.io.table import Table
from thetahat.likelihood.model import LINE
from thetahat.likelihood.predictors.link_functions import suitable_links
from thetahat.render.words import listed


class Specification(NamedTuple):
    """The model as it was asked for."""

    formula: str
    others: Mapping[str, str]  # the formulas of the parameters that are not the main ones
    link: str | None
    offset: str | None  # the name of a column
    start: Mapping[str, Any]
    held: Mapping[str, Any]  # the fixed coefficients

    def formulas(self, family: Family, roles: Mapping[str, Any], table: Table) -> dict[str, Formula | Curve]:
        """A dot stands for the columns that play no other role."""
        main = _main(family, roles)
        for name in self.others:
            _require_other(family, name, main)
        if self.link is not None and self.link not in (links := suitable_links(family.domains[main[0]])):
            raise InputError(f"The link for {main[0]} must be one of {quoted(links)}; it is {brief(self.link)}.")
        used = {folded(value) for value in (*roles.values(), self.offset) if isinstance(value, str)}
        unused = [name for name in table.names if folded(name) not in used]
        texts = dict.fromkeys(main, self.formula) | dict(self.others)
        parsed = {name: self._parsed(family, name, text, name in main, table, unused) for name, text in texts.items()}
        for name, each in parsed.items():
            if name not in main and each.response is not None:
                raise InputError(f"The formula for {name} takes no response: write it as '~ age'.")
            if (response := parsed[main[0]].response) and response.text in each.factors:
                raise InputError(f"{response.text} is the response, so it cannot be a term of {name} too.")
            if FIXED + name in roles:
                raise InputError(f"{name} has a formula, so it cannot be fixed too.")
        if family.levels and isinstance(parsed[main[0]], Curve):
            raise InputError(f"{family.name} takes only a linear formula.")
        if len(main) > 1 and isinstance(parsed[main[0]], Curve):
            raise InputError(f"One nonlinear formula cannot drive {listed(main)}, which would then be equal.")
        return parsed

    def _parsed(
        self, family: Family, name: str, text: str, is_main: bool, table: Table, unused: list[str]
    ) -> Formula | Curve:
        link, offset = (self.link, self.offset) if is_main else (None, None)
        if is_nonlinear(text, {*self.start, *self.held}, table.names):
            if offset:
                raise InputError("A nonlinear formula takes no offset=; add that column in the formula.")
            return self._curve(family, text, link, table)
        if offset:
            parse_formula(text, unused)  # so that a fault is told in the user's own text
            text += f" + offset({offset if offset.isidentifier() else f'`{offset}`'})"
        owner = family.owner(name)
        held = {
            key.removeprefix(f"{owner}:"): v
            for key, v in self._numbers(self.held, "fixed").items()
            if key.startswith(f"{owner}:")
        }
        formula = parse_formula(text, unused)
        _refuse_curve_without_start(formula, table)
        return replace(formula, owner=owner, link=link, held=held, has_cuts=bool(family.cuts))

    def _curve(self, family: Family, text: str, link: str | None, table: Table) -> Curve:
        curve = Curve.of(text, self._numbers(self.start, "start"), self._numbers(self.held, "fixed"), link)
        for name in curve.coefficients:
            if name in family.params or name in table.names:
                other = f"a parameter of {family.name}" if name in family.params else "a column of the data"
                raise InputError(f"The coefficient {name} in {text!r:.80} is also {other}; give it another name.")
        curve.require_columns(table.names)
        return curve

    @staticmethod
    def _numbers(values: Mapping[str, Any], keyword: str) -> dict[str, float]:
        return {name: float(number_in(LINE, f"In {keyword}, {name}", value)) for name, value in values.items()}

    def checked_start(self, family: Family, designs: Designs) -> dict[str, Any] | None:
        """Once the designs are known, so are the names. None unless it says more than the curves have in them."""
        coefficients = {name: value for design in designs.values() for name, value in design.coefficients.items()}
        names = [*coefficients, *(name for name in family.params if name not in designs)]
        for keyword, given in (("start", self.start), ("fixed", self.held)):
            _require_among(keyword, given, names)
        on_curves = {name for each in designs.values() if isinstance(each, Curve) for name in each.coefficients}
        domains = dict.fromkeys(names, LINE) | family.domains
        start = {name: number_in(domains[name], f"The start of {name}", value) for name, value in self.start.items()}
        return None if start.keys() <= on_curves else start


def _require_among(keyword: str, given: Collection[str], names: list[str]) -> None:
    for name in given:
        if name not in names:
            meant = [each for each in names if each.partition(":")[2] == name]
            advice = f"Did you mean {meant[0]!r}?" if meant else f"The names here are {quoted(names)}."
            raise InputError(f"{keyword} names {name!r}, which is no parameter or coefficient of this model. {advice}")


def _main(family: Family, roles: Mapping[str, Any]) -> list[str]:
    if not family.main:
        raise InputError(
            f"{family.name} has no parameter that a regression drives. A built-in family needs a smooth likelihood: try"
            " student_t, logistic or beta. In a family of your own, name the parameter with regress=."
        )
    return [name for name in family.main if FIXED + name not in roles] or list(family.main)


def _require_other(family: Family, name: str, main: list[str]) -> None:
    if name in main or name not in family.params or name in family.cuts:
        rest = quoted([name for name in family.params if name not in (*main, *family.cuts)]) or "none"
        raise InputError(
            f"formulas names {name!r}. The main formula drives {listed(main)}; the other parameters of a"
            f" {family.name} regression are {rest}."
        )
    if any(name in weights and (len(weights) > 2 or name != weights[0]) for weights in simplexes(family)):
        raise InputError(f"A formula can drive the first of two weights, but not {name} of {family.name}.")


def _refuse_curve_without_start(formula: Formula, table: Table) -> None:
    present = set(map(folded, table.names))
    unknown = [name for name in formula.columns if folded(name) not in present]
    if len(unknown) > 1 and re.search(r"[*/^]", formula.text):
        raise InputError(
            f"There is no column {quoted(unknown)} in the data. If they are the coefficients of a nonlinear formula,"
            f" give each a value in start= (--start). The columns are {quoted(table.names)}."
        )
