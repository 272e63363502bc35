"""Fitting a family to each of many groups."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from thetahat.api.fit import refuse_impossible
from thetahat.api.inputs import FamilyLike, Values, as_family, checked_start, over_threshold, roles_of
from thetahat.api.levels import with_levels
from thetahat.data.given import Given, gather
from thetahat.data.groups import Groups, HeldGroups
from thetahat.data.keys import BY, Keys, encode, key_columns, labelled_rows, note_on_lost_groups
from thetahat.data.keywords import observed_among, peaks_among
from thetahat.data.observe import Source, observe
from thetahat.data.origin import Origin, paths_of
from thetahat.data.peaks import whole_record
from thetahat.data.stored.checking import Checker, is_chunked
from thetahat.data.stored.groups import first_pass_of_groups
from thetahat.errors import InputError
from thetahat.estimation.groups import GroupEstimations, Solved
from thetahat.io import as_column, open_table
from thetahat.io.table import Column, Table
from thetahat.progress import track
from thetahat.results.groups.fits import GroupFits


def fit_groups(
    family: FamilyLike,
    x: Values = None,
    *,
    by: Values | Sequence[Values] | Mapping[str, Values],
    data: Any = None,
    fixed: Mapping[str, Values] | None = None,
    start: Mapping[str, float] | None = None,
    missing: Literal["raise", "drop"] = "raise",
    trials: Values = None,
    exposure: Values = None,
    weights: Values = None,
    variance_weights: Values = None,
    success: Any = None,
    levels: Sequence[Any] | None = None,
    right_censored: Values = None,
    event: Values = None,
    left_censored: Values = None,
    interval: tuple[Values, Values] | None = None,
    truncated_below: Values = None,
    truncated_above: Values = None,
    cause: Values = None,
    threshold: float | None = None,
    per_year: float | None = None,
    decluster: int | None = None,
    years: float | None = None,
) -> GroupFits:
    """Fit a family to each group of rows, all at once. Each group gets what `fit` would give it, verdict included.

    The other arguments are those of `fit`, so a flag may be a condition, as in `event="status == 2"`.

    Args:
        by: Each row's label: a list, array or series, or the name of a column of `data`. For several columns, a list
            of names or of arrays, or a mapping from names to arrays.

    Raises:
        InputError: The input cannot be used. A group that has no estimate does not raise; see `GroupFits.status`.
    """
    observed, peaks = observed_among(locals()), peaks_among(locals())
    family, table = over_threshold(asked := as_family(family), peaks), None if data is None else open_table(data)
    family = with_levels(family, levels, x, table, columns := observed | _key_roles(by, table))
    roles, table = roles_of(family, x, table, fixed, columns, success)
    first_guess = checked_start(family, start)
    with np.errstate(all="ignore"):
        checker = Checker(family, success, missing)
        if table is not None and is_chunked(family, roles, table):
            groups, keys, source = first_pass_of_groups(checker, roles, table)
        else:
            groups, keys, source = _in_memory(checker, gather(roles, table))
        given = {"family": asked, "x": x, "by": by, "data": data, "fixed": fixed, "start": start, "missing": missing}
        source.origin = Origin.of(
            "fit_groups", given | observed | peaks | {"success": success, "levels": levels}, paths_of(table)
        )
        estimations = GroupEstimations(family, groups, first_guess)
        return GroupFits.of(estimations, _possible(estimations, keys), keys, source)


def _in_memory(checker: Checker, given: Given) -> tuple[Groups, Keys, Source]:
    sample, source = observe(checker.family, given, checker.success, checker.missing)
    codes, keys = encode(key_columns(given, source.kept))
    if source.kept is not None:
        source.notes += note_on_lost_groups(encode(key_columns(given, labelled_rows(given)))[1], keys)
    if (peaks := checker.family.peaks) and peaks.years:
        sample, codes = whole_record(peaks, sample, codes), np.append(codes, np.arange(len(keys)))
    return HeldGroups.of(sample, codes), keys, replace(source, kept=None)


def _possible(estimations: GroupEstimations, keys: Keys) -> Iterator[Solved]:
    for groups, estimation in track(estimations, "Fitting groups"):
        refuse_impossible(estimation, lambda i: f"The data of group {keys.shown(groups[i])}")  # noqa: B023
        yield groups, estimation


def _key_roles(by: Any, table: Table | None) -> dict[str, Any]:
    """The names of the columns of labels, or the columns themselves, under their roles."""
    if table is not None and isinstance(by, (int, np.integer)):  # the name of a numbered column
        by = str(by)
    if isinstance(by, Mapping):
        named = dict(by)
    else:
        items = _several(by, table) or [by]
        own = [item if isinstance(item, str) else getattr(item, "name", None) for item in items]
        if not all(isinstance(name, str) and name for name in own) or len(set(own)) < len(own):
            own = ["group"] if len(items) == 1 else [f"group_{i + 1}" for i in range(len(items))]
        named = dict(zip(own, items))
    if by is None or not named:
        raise InputError("by must give each row's group: a column's name, or the labels themselves.")
    columns = [item if isinstance(item, (str, Column)) else as_column(item, str(name)) for name, item in named.items()]
    return {BY if len(columns) == 1 else f"{BY}[{i}]": column for i, column in enumerate(columns)}


def _several(by: Any, table: Table | None) -> list[Any]:
    """The columns, if `by` is a list of them rather than of labels."""
    if not isinstance(by, (list, tuple)) or not by:
        return []
    if isinstance(by, list) and all(isinstance(item, tuple) for item in by) and len(set(map(len, by))) == 1:
        return list(zip(*by))  # a tuple of labels for each row
    if not all(hasattr(item, "__len__") or isinstance(item, Column) for item in by):
        return []
    if not all(isinstance(item, (str, bytes)) for item in by):
        return list(by)
    return list(by) if table is not None and len(set(by)) == len(by) <= len(table.names) else []
