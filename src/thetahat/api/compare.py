"""Fitting several families to the same data, and ranking them."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np

from thetahat.api.fit import fit_of
from thetahat.api.inputs import FamilyLike, Values, as_family, over_threshold, roles_of
from thetahat.api.lr_test import in_words
from thetahat.data.given import Given, gather
from thetahat.data.keywords import observed_among, peaks_among
from thetahat.data.observe import observe
from thetahat.data.origin import Origin, paths_of
from thetahat.errors import InputError
from thetahat.estimation.problem import Request
from thetahat.families.family import SIZES, Family
from thetahat.families.registry import FAMILIES
from thetahat.inference.candidates import (
    END_SURCHARGE,
    OF_EXCESSES,
    Reading,
    candidates,
    estimated_ends,
    has_density_at_zero,
    of_life_data,
    reading,
    require_alike_at_zero,
)
from thetahat.inference.nesting import same_rows
from thetahat.progress import track
from thetahat.render.words import listed
from thetahat.results.comparison import Comparison
from thetahat.results.fit import Fit

_READINGS = ("measurements", "counts")


def compare(
    x: Values | Sequence[Fit] = None,
    *,
    families: Iterable[FamilyLike] | Literal["counts", "measurements"] | None = None,
    data: Any = None,
    missing: Literal["raise", "drop"] = "raise",
    trials: Values = None,
    exposure: Values = None,
    weights: Values = None,
    variance_weights: Values = None,
    success: Any = None,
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
) -> Comparison:
    """Fit the families that suit the data, and rank them by AIC. Or rank a list of fits of the same rows.

    Fits may be regressions, and then no other argument is taken. Otherwise the arguments but `families` are those of
    `fit`, so a flag may be a condition, as in `event="status == 2"`. A family that cannot take the values, or has no
    estimate, is listed in `Comparison.excluded` with the reason.

    Args:
        families: The families to try, all of counts or all of measurements, since a probability cannot be ranked
            against a density. "counts" or "measurements" stands for the built-in families of that kind. By default
            the values decide, and the result says how whole numbers were read.

    Raises:
        InputError: No family can take the input, `families` mixes the two kinds, or the fits are of different rows.
    """
    observed, peaks = observed_among(locals()), peaks_among(locals())
    if isinstance(x, (list, tuple, Comparison)) and any(isinstance(each, Fit) for each in (*x[:1], *x[-1:])):
        others = observed | peaks | {"families": families, "data": data, "success": success}
        if given_too := [name for name, value in others.items() if value is not None]:
            raise InputError(f"Fits already have their rows, so a list of them cannot go with {listed(given_too)}.")
        return _of_fits(list(x))
    kind = families.strip().lower() if isinstance(families, str) else None
    named = None if families is None or kind in _READINGS else _named(families)
    asked = named or families
    if peaks:
        named = [over_threshold(family, peaks) for family in named or _named(OF_EXCESSES)]
    # Only the choice of a column depends on the family here: outcomes may be labels, and other values may not.
    like = next(family for family in FAMILIES.values() if family.binary == (success is not None))
    roles, table = roles_of(like, x, data, None, observed | {"cause": None})
    roles |= {} if cause is None else {"cause": cause}
    with np.errstate(all="ignore"):
        given = gather(roles, table)
        if named:
            read = Reading(named[0].discrete)
        else:
            read = Reading(kind != "measurements") if kind or success is not None else reading(given)
        simple = [] if cause is not None else candidates(given, read.counts)
        tried = named or simple + ([] if read.counts else of_life_data(given))
        if not tried:
            extras = listed(role for role in ("trials", *SIZES) if role in roles)
            raise InputError(f"No family of {_READINGS[read.counts]} takes {extras}.")
        fits, excluded = _fit_each(tried, given, success, missing, quiet=not named)
        require_alike_at_zero([fit._estimation for fit in fits])
        fits.sort(key=lambda fit: round(fit.aic, 7))  # so that equal models keep their order
        notes = [*(fits[0]._source.notes if fits else ()), *filter(None, [read.note])]
        if not named:
            excluded |= _set_aside_chance_components(fits) | _set_aside_narrow_leads(fits)
            notes += _on_zeros(fits, given)
    notes += _on_ends(fits)
    arguments = {"x": x, "families": asked, "data": data, "missing": missing, "success": success}
    origin = Origin.of("compare", arguments | observed | peaks, paths_of(table))
    for fit in fits:
        fit._source.origin = origin._replace(item=fit.family.name)
    ranked = {fit.family.name: fit for fit in fits}
    return Comparison(
        tuple(ranked.values()), tuple(ranked), tuple(excluded.items()), _READINGS[read.counts], tuple(notes), origin
    )


def _of_fits(fits: list[Any]) -> Comparison:
    for position, fit in enumerate(fits, 1):
        if not isinstance(fit, Fit):
            raise InputError(f"Item {position} is of type {type(fit).__name__}; give only fits, or only values.")
        if fit._estimation.is_users_function or fit._estimation.penalized:
            raise InputError(
                f"Fit {position} has no AIC that can be ranked: a penalized fit is not at its likelihood's maximum, and"
                " a log-likelihood of your own may leave out constants."
            )
        first, rows = fits[0]._with_rows, fit._with_rows
        _require_one_kind([first.family, rows.family])
        if not any(
            same_rows(a.family, a.observations, b.family, b.observations) for a, b in ((first, rows), (rows, first))
        ):
            raise InputError(
                f"Fits 1 and {position} are of different data: they need the same rows in the same order, with the same"
                " response, weights, censoring, truncation, trials and exposure."
            )
    require_alike_at_zero([fit._estimation for fit in fits])
    names = [in_words(fit) for fit in fits]
    named = {
        name if names.count(name) == 1 else f"{name} (fit {i})": fit
        for i, (name, fit) in enumerate(zip(names, fits), 1)
    }
    ranked = sorted(
        (name for name, fit in named.items() if fit.has_estimate), key=lambda name: round(named[name].aic, 7)
    )
    excluded = tuple((name, f"{fit.status}. {fit.reason}") for name, fit in named.items() if not fit.has_estimate)
    best_first = tuple(named[name] for name in ranked)
    paths = tuple(path for fit in fits if fit._origin for path in fit._origin.paths)
    kind, notes = _READINGS[fits[0].family.discrete], tuple(_on_ends(best_first))
    return Comparison(best_first, tuple(ranked), excluded, kind, notes, Origin("", {}, paths))


def _on_ends(fits: Sequence[Fit]) -> list[str]:
    irregular = dict.fromkeys(fit.family.name for fit in fits if estimated_ends(fit._estimation))
    note = (
        f"AIC flatters {listed(irregular)}, by about 2 for each end of the support that is estimated."
        if irregular
        else ""
    )
    return [note] if note else []


def _named(families: Any) -> list[Family]:
    several = isinstance(families, Iterable) and not isinstance(families, str)
    named = list(dict.fromkeys(map(as_family, families if several else [families])))
    for family in (family for family in named if family.levels is not None):
        raise InputError(f"To rank {family.name} among other models, fit each, and give compare the list of fits.")
    if len({family.peaks for family in named}) > 1:
        raise InputError("Families can be ranked only on the same peaks: give all of them one threshold, or none.")
    if not named:
        raise InputError("families is empty; leave it out to try all that suit the data.")
    names = [family.name for family in named]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two of the families are called {twice[0]!r}; give them different names.")
    _require_one_kind(named)
    return named


def _require_one_kind(families: list[Family]) -> None:
    counts, measurements = ([family.name for family in families if family.discrete == kind] for kind in (True, False))
    if counts and measurements:
        raise InputError(
            f"A probability ({listed(counts)}) cannot be ranked against a density ({listed(measurements)}), whose"
            " log-likelihood changes with the unit. Compare one kind at a time."
        )


def _fit_each(
    families: list[Family], given: Given, success: Any, missing: str, quiet: bool
) -> tuple[list[Fit], dict[str, str]]:
    """The fits with an estimate, and why the others have none. If `quiet`, two outcomes are tried without remark."""
    fits, excluded, refusals = [], {}, {}
    for family in track(families, "Fitting"):
        try:
            sample, source = observe(family, given, success, missing)
        except InputError as error:
            refusals[family] = error
            continue
        fit = fit_of(Request(family, sample), source)
        if fit.has_estimate:
            fits.append(fit)
        else:
            excluded[family.name] = f"{fit.status}. {fit.reason}"
    if len(refusals) == len(families):
        # The family that takes the most has the objection that the others share.
        labelled = success is not None or ("x" in given.columns and given.columns["x"].values.dtype == object)
        raise refusals[min(families, key=lambda f: (f.binary != labelled, f.values.low, -f.values.high))]
    return fits, excluded | {f.name: str(error) for f, error in refusals.items() if not (quiet and f.binary)}


def _on_zeros(fits: list[Fit], given: Given) -> list[str]:
    """Zeros among amounts may be true ones, which the densities that are ranked cannot describe."""
    amounts = fits and fits[0]._estimation.sample.x.min() == 0 and has_density_at_zero(fits[0]._estimation)
    if not (amounts and (atoms := candidates(given, False, atom=True))):
        return []
    return [
        "These families give the zeros a density. If they are true zeros, and no rounded values, fit a family that"
        f" gives them a probability, such as {atoms[0].name}; it cannot be ranked with these."
    ]


def _set_aside_chance_components(fits: list[Fit]) -> dict[str, str]:
    """A component can go wherever it gains most, which AIC does not charge for; BIC does (Keribin 2000, "Consistent
    estimation of the order of mixture models"). So a family with components leads the others only by both."""
    single = [fit for fit in fits if not fit.family.groups]
    aside = [fit for fit in fits[: fits.index(single[0])] if fit.bic > single[0].bic] if single else []
    fits[:] = [fit for fit in fits if fit not in aside]
    why = "but it does not lead by BIC, and AIC flatters a second component. Name it in families to have it ranked."
    return {fit.family.name: f"Its AIC is {fit.aic:,.2f}, {why}" for fit in aside}


def _set_aside_narrow_leads(fits: list[Fit]) -> dict[str, str]:
    """Take out a leader that owes its place to what AIC fails to charge for an estimated end of the support.

    Otherwise the uniform would win many small samples, and rule out any value beyond those seen.
    """
    aside = {}
    while len(fits) > 1:
        charged = [fit.aic + END_SURCHARGE * estimated_ends(fit._estimation) for fit in fits]
        if charged[0] == fits[0].aic or charged[0] < min(charged[1:]):
            break
        fit = fits.pop(0)
        aside[fit.family.name] = (
            f"Its AIC is {fit.aic:,.2f}, but it leads by less than AIC flatters an estimated end of the support."
            " Name it in families to have it ranked."
        )
    return aside
