"""The arguments that the entry points share."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from thetahat.data.arguments import is_float
from thetahat.data.causes import labels_beforehand
from thetahat.data.conditions import is_operand, with_conditions
from thetahat.data.keywords import FLAGS
from thetahat.data.observe import FIXED
from thetahat.data.sample import Sample
from thetahat.errors import InputError, brief
from thetahat.families.domain import Domain
from thetahat.families.family import Family
from thetahat.families.registry import lookup
from thetahat.io import open_table
from thetahat.io.labels import as_labels_of
from thetahat.io.table import Table

Values: TypeAlias = Any  # a list, array or series; a scalar; or, with `data`, the name of a column
FamilyLike: TypeAlias = str | Family | Any  # or a distribution from `scipy.stats`


def as_family(family: FamilyLike) -> Family:
    if isinstance(family, str):
        return lookup(family)
    if isinstance(family, Family):
        return family
    classes = (family if isinstance(family, type) else type(family)).__mro__
    if any(each.__module__.startswith("scipy.stats") for each in classes):
        from thetahat.families.from_scipy import from_scipy

        return from_scipy(family)
    raise InputError(
        "The first argument is the family, such as 'weibull', and the values come second; it is of type"
        f" {type(family).__name__}."
    )


def over_threshold(family: Family, given: dict[str, Any]) -> Family:
    """The family of the peaks, if any of the keywords for them is given."""
    if not given:
        return family
    from thetahat.families.composed.calls import call

    if "threshold" not in given:
        raise InputError(f"{next(iter(given))} describes peaks over a threshold, so it needs threshold= (--threshold).")
    return call("peaks", [family], given, as_family)


def roles_of(
    family: Family,
    x: Values,
    data: Any,
    fixed: Mapping[str, Values] | None,
    observed: Mapping[str, Any],
    success: Any = None,
) -> tuple[dict[str, Any], Table | None]:
    """What plays each role, and the table that names refer to. `observed` maps keywords to their columns."""
    roles = {role: value for role, value in observed.items() if value is not None}
    table = None if data is None else open_table(data)
    if "interval" in roles:
        interval = roles.pop("interval")
        if not isinstance(interval, (tuple, list)) or len(interval) != 2:
            raise InputError("interval must be a pair (lower, upper) of columns, not a list of intervals.")
        roles["lower"], roles["upper"] = interval
    if fixed is not None:
        roles |= {FIXED + name: value for name, value in named_parameters(family, "fixed", fixed).items()}
    roles |= {FIXED + name: value for name, value in family.held.items() if FIXED + name not in roles}
    for name, refusal in family.must_be_fixed.items():
        if FIXED + name not in roles:
            raise InputError(refusal)
    if x is not None:
        roles["x"] = x
    if table is not None:
        roles = with_conditions(_with_numbered_columns(roles, table), table)
        roles |= labels_beforehand(family, roles, table)
    if x is None and "lower" not in roles:
        if table is None:
            raise InputError("There are no values to fit: give x, or interval=(lower, upper).")
        roles["x"] = _only_column(family, table, roles)
    if (success is not None or family.levels is not None) and isinstance(roles.get("x"), str):
        roles["x"] = as_labels_of(roles["x"], family.levels or ())
    return roles, table


def _with_numbered_columns(roles: dict[str, Any], table: Table) -> dict[str, Any]:
    """A frame made from a matrix has columns named 0, 1, 2, ..., and such a name must not pass for a scalar."""
    for role, value in roles.items():
        if isinstance(value, (str, bool)) or not (is_float(value) or type(value) is tuple):
            continue
        is_name = str(value) in table.names
        if role == "x" and is_float(value) and all(np.isscalar(v) and not isinstance(v, str) for v in roles.values()):
            is_name = True  # or else data would play no part
        if is_name and role in ("x", "cluster", "cause", *FLAGS):
            roles[role] = str(value)
        elif is_name and not isinstance(value, float):
            number = f", or {float(value)} for the number" if is_float(value) else ""
            raise InputError(
                f"{role} is {value}, which also names a column of data. Write '{value}' for the column{number}."
            )
    return roles


def named_columns(roles: Mapping[str, Any]) -> dict[str, str]:
    """The column that plays each role, or gives each fixed parameter, where it was given by name."""
    return {role.removeprefix(FIXED): value for role, value in roles.items() if isinstance(value, str)}


def checked_start(family: Family, start: Mapping[str, float] | None) -> dict[str, Any] | None:
    if start is None:
        return None
    given = named_parameters(family, "start", start)
    return {name: number_in(family.domains[name], f"The start of {name}", value) for name, value in given.items()}


def number_in(domain: Domain, title: str, value: Any, or_else: str = "") -> np.float64:
    if not is_float(value) or not domain.contains(value):
        raise InputError(f"{title} must be a number in {domain}{or_else}; it is {brief(value)}.")
    return np.float64(value)


def named_parameters(family: Family, keyword: str, values: Mapping[str, Any]) -> Mapping[str, Any]:
    if not isinstance(values, Mapping):
        raise InputError(
            f"{keyword} must map names of parameters to values, such as {{{next(iter(family.params))!r}: 1}}."
        )
    for name in values:
        if name not in family.params:
            raise InputError(
                f"{keyword} names {name!r}, but the parameters of {family.name} are {', '.join(family.params)}."
            )
    return values


def unused_flag_note(family: Family, table: Table, roles: Mapping[str, Any], sample: Sample) -> tuple[str, ...]:
    """For a caller who left the choice of column to us, and may have expected the same of a censoring flag."""
    unused = _unused(table, roles)
    if family.discrete or sample.kind is not None or not unused or any(map(is_operand, roles)):
        return ()
    names = ", ".join(map(repr, unused[:5]))
    return (f"Every row was taken as exact. Not used: {names}. For a censoring flag, give event= (--event).",)


def _unused(table: Table, roles: Mapping[str, Any]) -> list[str]:
    """A column in a condition may hold the values too, as in "hours < 1000"."""
    used = {name.strip().casefold() for role, name in roles.items() if isinstance(name, str) and not is_operand(role)}
    return [name for name in table.names if name.strip().casefold() not in used]


def _only_column(family: Family, table: Table, roles: Mapping[str, Any]) -> str:
    unused = _unused(table, roles)
    if len(unused) > 1 and not family.binary and family.levels is None:  # whose outcomes may be labels
        unused = [name for name in table.numeric_names() if name in unused] or unused
    if len(unused) != 1:
        choices = ", ".join(map(repr, (unused or table.names)[:20]))
        raise InputError(f"Say which column holds the values, with x (-x on the command line): {choices}.")
    return unused[0]
