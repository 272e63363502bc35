"""Link functions: each parameter as a function of one unbounded number `u` that has no units.

`u = 0` is the start, so a change of units changes the constants here and nothing in the search. Far out, every link
is a logarithm, which makes the ridges that lead to infinity straight.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TypeVar

import numpy as np

from thetahat.data.sample import Known
from thetahat.families.domain import Domain
from thetahat.numerics.batch import Numbers, where
from thetahat.numerics.jets import Jet
from thetahat.numerics.tolerances import BOUNDARY
from thetahat.symbolic.algebra import Expr, atoms, lift, symbol
from thetahat.symbolic.calculus import jet
from thetahat.symbolic.codegen import elementwise
from thetahat.symbolic.functions import elementary, log

_MARGINS = (0.0, 2.0**-51, 2.0**-50, 2.0**-48)

Direction = TypeVar("Direction", int, float, np.ndarray)
Constants = tuple[Numbers, Numbers, Numbers, Numbers]  # anchor, width, low, high


@dataclass(frozen=True)
class Link:
    name: str
    domain: Domain
    bounded: tuple[bool, bool] = (False, False)  # the sample sets this end, since the support moves with the parameter
    linear: bool = False  # just anchor + u, for an angle, a cut or a regression coefficient
    margin: float = 0.0  # the share of its size by which the parameter stops short of an end; see `kept_inside`

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Link, (self.name, self.domain, self.bounded, self.linear, self.margin)  # without the compiled `jet`

    @cached_property
    def periodic(self) -> bool:
        return self.linear and self.domain.high < math.inf

    @cached_property
    def jet(self) -> Callable[..., Jet]:
        """(u, *constants) -> the parameter with its first and second derivatives."""
        return _compiled(replace(self, name=""))

    @cached_property
    def finite(self) -> tuple[bool, bool]:
        if self.linear:
            return False, False
        return self.bounded[0] or self.domain.low > -math.inf, self.bounded[1] or self.domain.high < math.inf

    @cached_property
    def closed_sides(self) -> tuple[int, ...]:
        """The signs of the coordinate that lead to an end which belongs to the space."""
        ends = zip((-1, 1), self.domain.closed, self.bounded)
        return () if self.linear else tuple(self.side(side) for side, closed, bounded in ends if closed or bounded)

    @property
    def variable(self) -> str:
        return f"{self.name}.u"

    @property
    def constants(self) -> list[str]:
        return [f"{self.name}.{part}" for part in ("anchor", "width", "low", "high")]

    @property
    def ends(self) -> tuple[float, float]:
        low, high = self.domain.low, self.domain.high
        low_size, high_size = (abs(end) if math.isfinite(end) else 0.0 for end in (low, high))
        return low + self.margin * low_size, high - self.margin * max(low_size, high_size)

    def expression(self) -> Expr:
        u = symbol(self.variable)
        anchor = symbol(self.constants[0], positive=self.finite[0] != self.finite[1])
        low, high = (
            symbol(name, positive=self.domain.low >= 0) if bounded else lift(end)
            for name, bounded, end in zip(self.constants[2:], self.bounded, self.ends)
        )
        match self.finite:
            case True, True:
                return low + (high - low) * elementary("expit", anchor + u)
            case True, False:
                return low + anchor * elementary("exp", u)
            case False, True:
                return high - anchor * elementary("exp", u)
        return anchor + (u if self.linear else symbol(self.constants[1], positive=True) * elementary("sinh", u))

    def anchored(self, start: Numbers, width: Numbers, low: Numbers | float, high: Numbers | float) -> Constants:
        """Constants that put `u = 0` at the start, or somewhere sane if the start is not inside the range."""
        width = where((width > 0) & (width < math.inf), width, np.float64(1))
        inside = (start > low) & (start < high)
        match self.finite:
            case True, True:
                inside = inside & (high - start > 1e-13 * (high - low))  # a mean of ones may round to just under 1
                anchor = where(inside, np.log((start - low) / (high - start)), np.float64(0))
            case True, False:
                anchor = where(inside, start - low, width)
            case False, True:
                anchor = where(inside, high - start, width)
            case _:
                anchor = where(abs(start) < math.inf, start, np.float64(0))
        return anchor, width, low, high  # type: ignore[return-value]

    def anchored_expressions(self, start: Expr, width: Expr) -> dict[str, Expr]:
        """As `anchored`, for a start that is inside a range with ends of its own."""
        low, high = lift(self.domain.low), lift(self.domain.high)
        anchors = {
            (True, True): lambda: log((start - low) / (high - start)),
            (True, False): lambda: start - low,
            (False, True): lambda: high - start,
        }
        return dict(zip(self.constants, (anchors.get(self.finite, lambda: start)(), width)))

    def coordinate(self, value: Numbers, constants: Constants) -> Numbers:
        """The inverse of `expression`: infinite on an end of the range, and NaN beyond it."""
        anchor, width, low, high = constants
        match self.finite:
            case True, True:
                return np.log((value - low) / (high - value)) - anchor
            case True, False:
                return np.log((value - low) / anchor)
            case False, True:
                return np.log((high - value) / anchor)
        return value - anchor if self.linear else np.arcsinh((value - anchor) / width)

    def placed(self, value: Numbers, constants: Constants) -> Numbers:
        """As `coordinate`, with an end of the range at BOUNDARY."""
        return np.clip(self.coordinate(value, constants), -BOUNDARY, BOUNDARY)

    def side(self, direction: Direction) -> Direction:
        """The sign of the coordinate that moves the parameter in this direction; it is its own inverse."""
        return -direction if self.finite == (False, True) else direction


@lru_cache(maxsize=256)
def _compiled(link: Link) -> Callable[..., Jet]:
    return elementwise(jet(link.expression(), [link.variable]), [link.variable, *link.constants])


def kept_inside(link: Link, log_density: Callable[[Expr], Expr]) -> Link:
    """With the least margin at which the density, given as a function of the parameter, has a value on the boundary.

    BOUNDARY is 1e-40 from an end, which beside any end but 0 rounds to the end itself. Unless the algebra has
    cancelled that, a factor such as (1 - p)^(1 - x) is then 0 * log(0) in the very rows that are possible.
    """
    u = BOUNDARY * np.array(link.closed_sides)
    for margin in _MARGINS:
        trial = replace(link, margin=margin)
        own = [link.variable, link.constants[0]]
        found = atoms([log_density(trial.expression())])
        logs = [lift(each) for each in found if each.op in ("log", "log1p") and each.symbols <= set(own)]
        with np.errstate(all="ignore"):
            if not logs or all(np.isfinite(each).all() for each in elementwise(logs, own)(u, np.float64(1))):
                return trial
    return link


def without_offset(loglik: Numbers) -> Numbers:
    """A log-likelihood that differs from 0 only because the boundary is evaluated just inside, as 0."""
    return where(abs(loglik) <= 1e-25, 0.0, loglik)


def off_boundary(domains: Mapping[str, Domain], known: Mapping[str, np.ndarray], times: float = 1.0) -> Known:
    """Known values, each moved just inside if it is on a closed end, for the same reason as BOUNDARY."""
    return {name: _moved_inside(domains[name], v, times) if name in domains else v for name, v in known.items()}


def _moved_inside(domain: Domain, value: np.ndarray, times: float) -> np.ndarray:
    for end, closed, inward in zip((domain.low, domain.high), domain.closed, (times, -times)):
        if closed:
            value = np.where(value == end, end + inward * max(math.exp(-BOUNDARY), abs(end) * 2.0**-52), value)[()]
    return value
