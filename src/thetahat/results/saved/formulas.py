"""A formula as it is saved: its text, with all that it learnt from the rows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from thetahat.data.design.curve import Curve
from thetahat.data.design.design import Design
from thetahat.data.design.expression import MAX_BASIS
from thetahat.data.design.factors import Factor
from thetahat.data.design.formula import MAX_FACTORS_IN_TERM, Formula
from thetahat.errors import InputError
from thetahat.families.family import Family
from thetahat.io.labels import Printed
from thetahat.likelihood.predictors.link_functions import suitable_links
from thetahat.results.saved.layout import Label, Linear, Nonlinear, OtherLabel, SavedFactor


def saved_formula(design: Design | Curve, link: str) -> Linear | Nonlinear:
    if isinstance(design, Curve):
        return Nonlinear(design.formula, link, list(design.coefficients))
    factors = {
        text: SavedFactor(
            factor.bare,
            None if factor.levels is None else list(map(saved_label, factor.levels)),
            factor.reference,
            [factor.learnt[call] for call in factor._expression.transforms],
        )
        for text, factor in design.factors.items()
    }
    return Linear(design.formula, link, list(map(list, design.as_written)), factors)


def saved_label(label: object) -> Label:
    if isinstance(label, np.generic) and str(label.item()) == str(label):
        label = label.item()
    is_plain = type(label) in (str, bool, int) or (type(label) is float and np.isfinite(label))
    return label if is_plain else OtherLabel(str(label))  # type: ignore[return-value]


def restored_label(label: Label) -> object:
    return Printed(label.printed) if isinstance(label, OtherLabel) else label


def restored_design(saved: Linear | Nonlinear, family: Family, name: str, fixed: Mapping[str, float]) -> Design | Curve:
    """`fixed` has the fixed coefficients of all the formulas."""
    owner = family.owner(name)
    if saved.link not in suitable_links(family.domains[name]):
        raise InputError(f"{owner} can have no link {saved.link!r:.60}")
    if isinstance(saved, Nonlinear):
        held = {key: fixed[key] for key in saved.coefficients if key in fixed}
        link = None if saved.link == "identity" else saved.link
        return Curve.of(saved.formula, dict.fromkeys(saved.coefficients, 0.0), held, link)
    terms = tuple(map(tuple, saved.terms))
    if {text for term in terms for text in term} != saved.factors.keys() or not terms:
        raise InputError(f"The terms of {owner} are not made of its factors")
    if max(map(len, terms)) > MAX_FACTORS_IN_TERM:
        raise InputError(f"A term of {owner} has more than {MAX_FACTORS_IN_TERM} factors")
    factors = {text: _restored_factor(text, each) for text, each in saved.factors.items()}
    held = {key.removeprefix(f"{owner}:"): value for key, value in fixed.items() if key.startswith(f"{owner}:")}
    return Design.of(Formula(saved.formula, None, terms, factors, owner, saved.link, held, bool(family.cuts)), factors)


def _restored_factor(text: str, saved: SavedFactor) -> Factor:
    levels = None if saved.levels is None else tuple(map(restored_label, saved.levels))
    if not 0 <= saved.reference < (1 if levels is None else len(levels)) or len(set(levels or ())) < len(levels or ()):
        raise InputError(f"The levels of {text:.60} must differ, and have the reference among them")
    factor = Factor(text, saved.is_column, levels, saved.reference)
    if len(calls := factor._expression.transforms) != len(saved.transforms):  # new rows would teach it anew
        raise InputError(f"{text:.60} has {len(calls)} transforms, and the constants of {len(saved.transforms)}")
    parts = None
    for transform in saved.transforms:
        if (
            not 0 <= getattr(transform, "degree", 0) <= MAX_BASIS
            or len(getattr(transform, "knots", ())) > 2 * MAX_BASIS
        ):
            raise InputError(f"{text:.60} must have from 1 to {MAX_BASIS} columns")
        columns = transform(np.empty(0))
        parts = tuple(columns) if isinstance(columns, dict) else None
    return replace(factor, parts=parts, learnt=dict(zip(calls, saved.transforms)))
