"""Families made from families. Each call takes names, `Family` objects, SciPy's distributions or other such calls."""

import math
from collections.abc import Sequence

from thetahat.api.inputs import FamilyLike, as_family
from thetahat.families.composed.calls import call
from thetahat.families.family import Family


def mixture(*components: FamilyLike | int, shared: str | Sequence[str] = ()) -> Family:
    """Each row comes from one of up to 10 components: `mixture("normal", 3)` or `mixture("weibull", "lognormal")`.

    The parameters are `weight_1`, `weight_2`, ..., and each component's own with `_1`, `_2`, .... Components of the
    same family are numbered by rising median. A `shared` parameter has one value in all, under its plain name.
    """
    return call("mixture", components, {"shared": shared}, as_family)


def competing(*components: FamilyLike | int, shared: str | Sequence[str] = ()) -> Family:
    """The least of up to 10 independent lives, given and named as in `mixture`. A fit may take their `cause=`."""
    return call("competing", components, {"shared": shared}, as_family)


def shifted(family: FamilyLike) -> Family:
    """`X - threshold` follows the family."""
    return call("shifted", [family], {}, as_family)


def cure(family: FamilyLike) -> Family:
    """A share `p_cure` never has the event, and the rest follow the family."""
    return call("cure", [family], {}, as_family)


def zero_inflated(family: FamilyLike) -> Family:
    """A share `p_zero` of extra zeros, beside those of the family of counts."""
    return call("zero_inflated", [family], {}, as_family)


def hurdle(family: FamilyLike) -> Family:
    """0 with the chance `p_zero`, and else the family given that it is above 0. For counts or amounts."""
    return call("hurdle", [family], {}, as_family)


def truncated(family: FamilyLike, below: float | None = None, above: float | None = None) -> Family:
    """The family given `below < X <= above`. Unlike with `truncated_below=`, answers describe the truncated one."""
    return call("truncated", [family], {"below": below, "above": above}, as_family)


def peaks(family: FamilyLike, threshold: float, per_year: float | None = None, decluster: int | None = None) -> Family:
    """A share `p_exceed` of a series lies above the threshold, by an excess that follows the family. It is what
    `threshold=` makes of the family in a fit, and serves where there is no such keyword, as in `study`."""
    return call("peaks", [family], {"threshold": threshold, "per_year": per_year, "decluster": decluster}, as_family)


def negated(family: FamilyLike) -> Family:
    """`-X` follows the family, as the lowest flows of each year follow `negated("gev")`."""
    return call("negated", [family], {}, as_family)


def logged(family: FamilyLike, base: float = math.e) -> Family:
    """The logarithm of `X` follows the family. The log-likelihood and the answers are those of `X`."""
    return call("logged", [family], {"base": base}, as_family)
