"""How an end of the support, or a corner of the density, ties a parameter to the values of the sample."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from thetahat.families.family import Family
from thetahat.likelihood import terms
from thetahat.symbolic.algebra import symbol
from thetahat.symbolic.calculus import differentiator
from thetahat.symbolic.codegen import elementwise
from thetahat.symbolic.shape import crossing, switches


def bound(family: Family, end: int, name: str, known: Mapping[str, Any], reach: Any) -> tuple[int, Any] | None:
    """The side (0 below, 1 above) and the value at which a parameter brings an end of the support to `reach`.

    None unless that parameter alone moves the end. The density's own wall then keeps the search inside.
    """
    scalars = {key: value for key, value in known.items() if not np.ndim(value)}
    inverse = _inverse(family, end, name, tuple(scalars))
    if inverse is None:
        return None
    value, slope = inverse(reach, *scalars.values())
    if not np.isfinite(value).all() or not (np.all(slope > 0) or np.all(slope < 0)):
        return None
    return int(np.all(slope > 0) == (end == 0)), value


@lru_cache(maxsize=256)
def _inverse(family: Family, end: int, name: str, known: tuple[str, ...]) -> Callable[..., Any] | None:
    expression = terms.support_ends(family, terms.plain_symbols(family))[end]
    value = crossing(expression - symbol("x"), name) if expression.symbols <= {name, *known} else None
    return elementwise([value, differentiator("x")(value)], ["x", *known]) if value else None


@lru_cache(maxsize=256)
def corners(family: Family, free: tuple[str, ...]) -> dict[str, Callable[..., Any] | None]:
    """For each corner, the parameter that moves it. With it comes the function (x, **params) that gives its value when
    the corner is at x, or None if that value is x itself."""
    names, x = terms.plain_symbols(family), terms.observed(family, "x")
    found: dict[str, Callable[..., Any] | None] = {}
    for switch in switches(family.log_density({**names, "x": x})):
        place = crossing(switch, "x") if "x" in switch.symbols else None
        # In abs((x - loc) / scale) only the location moves the corner.
        if place and (movers := [name for name in free if name in place.symbols]):
            name = min(movers, key=lambda name: family.domains[name].low > -np.inf)
            value = crossing(switch, name)
            plain = place.terms == names[name].terms or value is None
            found[name] = None if plain or value is None else elementwise([value], ["x", *names])
    return found
