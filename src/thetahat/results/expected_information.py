"""A derivation's expected information, at values of the parameters."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from thetahat.data.arguments import is_float
from thetahat.derivation.fisher import Fisher
from thetahat.errors import InputError, brief
from thetahat.families.family import Family
from thetahat.inference.information import population
from thetahat.numerics.batch import scalar


def information_of(
    family: Family,
    fisher: Fisher | None,
    n: Any,
    given: Mapping[str, Any],
    fixed: Mapping[str, Any],
    letters: Collection[str],
) -> np.ndarray:
    if not is_float(n) or not 0 < n < math.inf:
        raise InputError(
            f"The first argument of information is the number of rows, which is positive; it is {brief(n)}."
        )
    estimated = [name for name in family.params if name not in fixed and name not in letters]
    if whole := [name for name in estimated if family.domains[name].discrete]:
        raise InputError(f"{whole[0]} takes separate values, so there is no slope in it and no Fisher information.")
    values = _values(family, given, fixed, fisher)
    if fisher is None and (sizes := fixed.keys() - family.symbols.keys()):
        raise InputError(f"No formula was found for the expected information of rows with {sizes.pop()}.")
    found = _numerically(family, values, estimated) if fisher is None else fisher.of_one(values)
    if not np.isfinite(found).all():
        raise InputError(
            f"{family.name} has no expected information there. It needs a support that does not move with the"
            " parameters, values that are on no edge, and a score of finite variance."
        )
    return n * found


def _numerically(family: Family, values: Mapping[str, float], estimated: list[str]) -> np.ndarray:
    params = {name: scalar(value) for name, value in values.items()}
    truth = population(family, params, {name: value for name, value in params.items() if name not in estimated})
    (cov, scales), index = truth.scaled_cov, [truth.names.index(name) for name in estimated]
    cov = (cov * scales * scales[:, None])[np.ix_(index, index)]
    return np.linalg.inv(cov) if np.isfinite(cov).all() and np.linalg.slogdet(cov)[0] > 0 else cov * np.nan


def _values(
    family: Family, given: Mapping[str, Any], fixed: Mapping[str, Any], fisher: Fisher | None
) -> dict[str, float]:
    values = {name: float(value) for name, value in fixed.items() if not np.ndim(value)}
    wanted = list(dict.fromkeys([*family.params, *(fisher.needs if fisher else family.symbols)]))
    for name, value in given.items():
        domain = family.domains.get(name)
        if name not in wanted and name not in family.symbols:
            raise InputError(f"information takes {', '.join(wanted)}; it was given {name!r}.")
        if not is_float(value) or not (domain.contains(value) if domain else 0 < value < math.inf):
            raise InputError(f"{name} must be a number in {domain or '(0, inf)'}; it is {brief(value)}.")
        if values.setdefault(name, float(value)) != value:
            raise InputError(
                f"{name} is fixed at {values[name]:g} in this derivation; to vary it, use th.derive with known."
            )
    if missing := [name for name in wanted if name not in values]:
        raise InputError(f"information needs a value of {', '.join(missing)}.")
    return values
