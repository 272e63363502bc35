"""Weights that sum to 1, searched as the shares of a stick that is broken piece by piece (Sethuraman 1994).
The probabilities of labels have a way of their own."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from thetahat.errors import InputError
from thetahat.families.family import Family
from thetahat.families.labelled import Labelled, by_rates
from thetahat.families.records import Reparameterization
from thetahat.families.reparameterization import reparameterized
from thetahat.numerics.batch import Numbers

_ROUNDING = 1e-9  # of weights that were typed


def by_shares(family: Family, known: Mapping[str, np.ndarray]) -> Family:
    """The family itself, if it has no weights or is in shares already."""
    if not simplexes(family) or any(name not in family.params for each in simplexes(family) for name in each):
        return family
    for weights in simplexes(family):
        if any(np.ndim(known.get(name, 0)) for name in weights):
            raise InputError(f"A weight of {family.name} can be fixed at one number, but not row by row.")
        _left_for_others(weights, known)
    return (by_rates if isinstance(family, Labelled) else _by_shares)(family, frozenset(known))


def simplexes(family: Family) -> list[Sequence[str]]:
    """Each set of parameters that sum to 1."""
    if family.chances:
        return [family.chances] * (family.chances[0] in family.params)
    return [group.weights for group in family.groups if group.weights]


@lru_cache(maxsize=256)
def _by_shares(family: Family, known: frozenset[str]) -> Family:
    params, usual, own = dict(family.params), {}, {}
    for weights in simplexes(family):
        taken, free = [name for name in weights if name in known], [name for name in weights if name not in known]
        left = [f"({' - '.join(['1', *taken])})"] * bool(taken)  # as factors
        for name in free[:-1]:
            share = name.replace("weight", "share") if left else name
            if left:
                usual[name], own[share] = " * ".join([*left, share]), f"{name} / ({' - '.join(['1', *taken])})"
                params = {share if each == name else each: text for each, text in params.items()}
            taken, left = [*taken, name], [*left, f"(1 - {share})"]
        for name in free[-1:]:
            usual[name] = " * ".join(left) if len(left) > 1 else left[0][1:-1]
            del params[name]
    if not usual:
        return family
    return reparameterized(family, Reparameterization(params, usual, own), report_usual=True)


def completed(family: Family, given: Mapping[str, Any], others: Mapping[str, Numbers | float]) -> dict[str, Any]:
    """All the values, with the weights that are not given scaled so that each set sums to 1."""
    values = {**others, **given}
    for weights in simplexes(family):
        if not given.keys() & set(weights):
            continue
        rest = [name for name in weights if name not in given]
        left, total = _left_for_others(weights, given), sum(others.get(name, 1.0) for name in rest)
        values |= {name: left * others.get(name, 1.0) / total for name in rest}
    return values


def _left_for_others(weights: Collection[str], given: Mapping[str, Numbers]) -> Numbers | float:
    named = [name for name in weights if name in given]
    left = 1 - sum((given[name] for name in named), 0.0)
    if np.any(abs(left) > _ROUNDING if len(named) == len(weights) else left <= 0):
        rule = "must be 1" if len(named) == len(weights) else "must be under 1, to leave some for the other weights"
        raise InputError(f"{' + '.join(named)} {rule}; it is {np.max(1 - left):g}.")
    return left
