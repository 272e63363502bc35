"""Deriving a family's estimates, with no data."""

from collections.abc import Iterable, Mapping

import numpy as np

from thetahat.api.inputs import FamilyLike, Values, as_family, named_parameters, number_in
from thetahat.derivation.examples import simulated_fits
from thetahat.derivation.steps.case import DerivationCase
from thetahat.derivation.working import work
from thetahat.errors import InputError, brief
from thetahat.families.family import Family
from thetahat.families.labelled import Labelled, Ordinal
from thetahat.results.derivation import Derivation
from thetahat.results.derivation_functions import Functions, functions_of
from thetahat.results.share_derivation import ShareDerivation


def derive(
    family: FamilyLike,
    *,
    fixed: Mapping[str, Values] | None = None,
    known: str | Iterable[str] = (),
    of: Functions = (),
) -> Derivation:
    """Derive a family's maximum likelihood estimates, step by step.

    The steps are worked out from the family's density, and checked against `fit` on simulated samples. Where there is
    no closed form, they end at the equations that are left. For the same steps with numbers, see `Fit.explain`.

    Args:
        family: A name such as "poisson", or a `Family`.
        fixed: Parameters whose values are given: a number, or a list with a value for each row.
        known: Parameters that are known, and stay symbols. "trials" gives every row the same number of trials.
        of: A function of the parameters to estimate too, such as "exp(-rate)", "variance = sd^2" or "sf(2)"; or a list
            of them, or a `dict` that names them.

    Raises:
        InputError: The family has no formula, or `fixed`, `known` or `of` cannot be used.
    """
    family = as_family(family)
    if isinstance(family, Labelled):
        return _of_labels(family, bool(fixed or known or of))
    fixed = dict(named_parameters(family, "fixed", {} if fixed is None else fixed))
    letters = _letters(family, known, fixed)
    if family.params.keys() <= {*fixed, *letters}:
        raise InputError(f"Every parameter of {family.name} is fixed or known, so there is nothing to derive.")
    with np.errstate(all="ignore"):
        fits = simulated_fits(family, {name: _known(family, name, value) for name, value in fixed.items()}, letters)
        working = work([each.in_letters() for each in fits] if family.parts else fits, letters)
        if working.setting.formula is None:
            raise InputError(
                f"{family.name} has no formula that the algebra can work from. Type its density into th.Family, in"
                " plain functions, or see the numerical steps with th.fit(...).explain()."
            )
        case = DerivationCase(working, simulated=len(fits))
        case.functions = functions_of(case, fits, of)
        return Derivation.of_family(case, fixed, letters)


def _of_labels(family: Family, more: bool) -> Derivation:
    if isinstance(family, Ordinal):
        raise InputError("ordinal is for regression; explain() on th.regress's result shows its steps.")
    if more:
        raise InputError(
            "A categorical is derived with no fixed, known or of. To tie"
            " its probabilities together, give them as th.Family(table=...)."
        )
    return ShareDerivation.in_general(family)


def _letters(family: Family, known: str | Iterable[str], fixed: Mapping[str, Values]) -> tuple[str, ...]:
    if isinstance(known, Mapping) or not isinstance(known, Iterable):
        raise InputError(f"known must be a list of parameters' names; it is {brief(known)}. For values, use fixed.")
    names = [known] if isinstance(known, str) else list(known)
    for name in names:
        if not isinstance(name, str) or name not in family.symbols:
            raise InputError(
                f"known names {brief(name)}, but the parameters of {family.name} are {', '.join(family.params)}."
            )
        if name in fixed:
            raise InputError(f"{name} is both known and fixed. Fixed, it has a value; known, it stays a symbol.")
    return tuple(dict.fromkeys(names))


def _known(family: Family, name: str, value: Values) -> float | None:
    """The number, or None for a column of them."""
    if not isinstance(value, str) and hasattr(value, "__len__") and np.ndim(value) == 1:
        return None
    return float(number_in(family.domains[name], f"The fixed {name}", value, ", or a list of them"))
