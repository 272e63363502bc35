"""Deriving a family's estimates, with no data."""

from collections.abc import Mapping

import numpy as np

from thetahat.api.inputs import FamilyLike, Values, as_family, named_parameters, number_in
from thetahat.derivation.examples import simulated_fits
from thetahat.derivation.steps.case import DerivationCase
from thetahat.derivation.working import work
from thetahat.errors import InputError
from thetahat.families.family import Family
from thetahat.results.derivation import Derivation


def derive(family: FamilyLike, *, fixed: Mapping[str, Values] | None = None) -> Derivation:
    """Derive a family's maximum likelihood estimates, step by step.

    The steps are worked out from the family's density, and checked against `fit` on simulated samples. Where there is
    no closed form, they end at the equations that are left. For the same steps with numbers, see `Fit.explain`.

    Args:
        family: A name such as "poisson", or a `Family`.
        fixed: Parameters that are known: a number, or a list with a value for each row.

    Raises:
        InputError: The family has no formula, or `fixed` cannot be used.
    """
    family = as_family(family)
    fixed = dict(named_parameters(family, "fixed", {} if fixed is None else fixed))
    if len(fixed) == len(family.params):
        raise InputError(f"Every parameter of {family.name} is fixed, so there is nothing to derive.")
    with np.errstate(all="ignore"):
        fits = simulated_fits(family, {name: _known(family, name, value) for name, value in fixed.items()})
        working = work([each.in_letters() for each in fits] if family.parts else fits)
        if working.setting.formula is None:
            raise InputError(
                f"{family.name} has no formula that the algebra can work from. Type its density into th.Family, in"
                " plain functions, or see the numerical steps with th.fit(...).explain()."
            )
        return Derivation.of_family(DerivationCase(working, simulated=len(fits)), fixed)


def _known(family: Family, name: str, value: Values) -> float | None:
    """The number, or None for a column of them."""
    if not isinstance(value, str) and hasattr(value, "__len__") and np.ndim(value) == 1:
        return None
    return float(number_in(family.domains[name], f"The fixed {name}", value, ", or a list of them"))
