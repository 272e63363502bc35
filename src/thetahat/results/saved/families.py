"""A family as it is saved: by its name, its declaration, or the call that makes it from others."""

import math
from dataclasses import fields

from thetahat.errors import InputError
from thetahat.families.composed.base import Composed
from thetahat.families.composed.calls import call
from thetahat.families.family import BuiltIn, Family
from thetahat.families.labelled import FOR_LABELS, MAX_LEVELS, Labelled
from thetahat.families.registry import FAMILIES, lookup
from thetahat.results.saved.formulas import restored_label, saved_label
from thetahat.results.saved.layout import Combined, Declared, Entry, FromSciPy, OfLabels, Ranges, SavedFamily
from thetahat.results.saved.typed_json import keys_of


def saved_family(family: Family) -> SavedFamily:
    """In its usual parameters, though a regression may have others."""
    if isinstance(family, Labelled):
        return OfLabels(
            "ordinal" if family.cuts else "categorical", list(map(saved_label, family.levels or ())), family.link
        )
    if FAMILIES.get(family.name) is family or (type(family) is BuiltIn and family.name in FAMILIES):
        return family.name
    if isinstance(family, Composed):
        options = getattr(family.rebuilt, "keywords", {})
        options = {key: list(v) if isinstance(v, tuple) else v for key, v in options.items() if _is_set(v)}
        return Combined(family.name.partition("(")[0], [saved_family(part.family) for part in family.parts], options)
    if distribution := getattr(family, "distribution", None):
        if not getattr(family, "is_scipys_own", False):
            raise InputError(
                f"{family.name} is a subclass of SciPy's, and a saved fit holds no code. Give its density to th.Family,"
                " or keep the estimates with to_dict()."
            )
        return FromSciPy(distribution.name, family.name != distribution.name, _setting(distribution))
    declared = {field.name: getattr(family, field.name) for field in fields(Declared)}
    declared["table"] = family.table and [Entry(*each) for each in family.table.items()]
    return Declared(**declared)


def _is_set(option: tuple[str, ...] | float | None) -> bool:
    return bool(option) if option is None or isinstance(option, tuple) else math.isfinite(option)


def _setting(distribution: object) -> str | None:
    return getattr(distribution, "parameterization", None)


def restored_family(saved: SavedFamily | Ranges) -> Family:
    """A declaration is checked as when it was typed."""
    match saved:
        case Combined():
            return call(saved.combinator, list(map(restored_family, saved.of)), saved.options, lookup)
        case Declared():
            declared = keys_of(saved)
            declared["table"] = saved.table and {entry.key: entry.probability for entry in saved.table}
            return Family(**declared)
        case FromSciPy():
            return _from_scipy(saved)
        case OfLabels():
            return _of_labels(saved)
        case Ranges():
            return BuiltIn("loglik", params=saved.ranges, support="(-inf, inf)", logpdf="0")
    if (family := lookup(saved)).levels is not None:
        raise InputError(f"{family.name} must have its levels")
    return family


def _of_labels(saved: OfLabels) -> Family:
    levels = list(map(restored_label, saved.levels))
    if not 2 <= len(set(map(str, levels))) == len(levels) <= MAX_LEVELS:
        raise InputError(f"{saved.name} must have from 2 to {MAX_LEVELS} different levels")
    family = FOR_LABELS[saved.name].with_levels(levels)
    return family if saved.link is None else family.for_regression(saved.link)


def _from_scipy(saved: FromSciPy) -> Family:
    from scipy import stats

    from thetahat.families.from_scipy import scipy_named

    distribution = vars(stats).get(saved.scipy)
    if not isinstance(distribution, stats.rv_continuous | stats.rv_discrete):
        raise InputError(f"This version of SciPy has no distribution {saved.scipy!r:.60}")
    if _setting(distribution) != saved.parameterization:
        raise InputError(f"It needs scipy.stats.{saved.scipy}.parameterization to be {saved.parameterization!r:.60}")
    return scipy_named("mirrored " * saved.mirrored + saved.scipy)
