"""A user's formula in the parameters, which may also call the distribution: "sf(730) / sf(365)"."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from thetahat.errors import InputError
from thetahat.estimation.result import Estimation
from thetahat.families.expressions import Parameters
from thetahat.families.family import Family
from thetahat.inference.answers import calls
from thetahat.inference.answers.answer import Answer, answer
from thetahat.inference.answers.box import FINE, of_distribution
from thetahat.inference.answers.moments import require_line
from thetahat.inference.confidence import Confidence
from thetahat.inference.fitted import Fitted
from thetahat.inference.quantity import corners_of, of_formula
from thetahat.symbolic.algebra import Expr, symbol
from thetahat.symbolic.calculus import differentiator, substitute
from thetahat.symbolic.language import FUNCTIONS, express
from thetahat.symbolic.parse import parse, walk
from thetahat.symbolic.shape import poles


def calls_distribution(text: str) -> bool:
    return any(node.kind == "call" and node.text in calls.CALLS for node in walk(parse(text)))


def lone_call(text: str) -> tuple[str, float | None] | None:
    """The name and the argument of a formula such as "sf(1000)" or "mean()"."""
    call = parse(text)
    if call.kind == "call" and call.text in calls.OF_ALL and not call.args:
        return call.text, None
    at_number = call.text in calls.CALLS.keys() - calls.OF_ALL.keys() and [arg.kind for arg in call.args] == ["number"]
    return (call.text, float(call.args[0].text)) if at_number else None


def formula(estimation: Estimation, text: str, known: Mapping[str, float], confidence: Confidence) -> Answer:
    """In the reported parameters, and the known ones."""
    return _with_value(estimation, text, answer(estimation, of_formula(estimation, text, known), confidence))


def of_each(at: Fitted, read: "Formula", confidence: Confidence) -> Answer:
    """In the family's parameters, as each of these distributions has them."""
    if read.names & {"limited_mean", "tvar", "variance"}:
        require_line(at, "such moment")
    known = {name: np.full(len(at.owner), value) for name, value in read.numbers.items()}
    found = of_distribution(
        at,
        read.expression,
        None,
        confidence,
        jumps=read.jumps,
        points=FINE,
        switches=read.corners,
        poles=read.divisors,
        known=known,
    )
    return _with_value(at.estimation, read.text, found)


def _with_value(estimation: Estimation, text: str, found: Answer) -> Answer:
    if estimation.solution.u.ndim == 1 and estimation.solution.has_estimate and np.isnan(found.value).any():
        raise InputError(f"The formula {text!r} has no value at the estimates.")
    return found


@dataclass
class Formula:
    """With a symbol in place of each call, so that the corners inside the calls are not taken for the user's."""

    family: Family
    text: str
    outline: Expr = field(default_factory=Expr)
    calls: dict[str, tuple[str, tuple[Expr, ...]]] = field(default_factory=dict)  # by symbol; the innermost first
    numbers: dict[str, float] = field(default_factory=dict)  # arguments; as symbols, one kernel serves for all

    @classmethod
    def of(cls, family: Family, text: str) -> "Formula":
        read = cls(family, text)
        functions = {name: (int(name not in calls.OF_ALL), partial(read._call, name)) for name in calls.CALLS}
        names = {
            name: symbol(f".{name} here", each.positive) for name, each in read._parameters(family.symbols).items()
        }
        read.outline = express(text, names, functions={**FUNCTIONS, **functions})
        return read

    def _parameters(self, params: Parameters) -> dict[str, Expr]:
        """With those that the search has put others in place of."""
        replaced = {
            name: self.family.express(name, params)
            for name in (*self.family.expressions.replaced, *self.family.chances)
        }
        return {**params, **replaced}

    def _call(self, name: str, *args: Expr) -> Expr:
        if self.family.chances:
            raise InputError(
                f"Labels have no {name}() in a formula. Write it in `{self.family.chances[0]}` and the like."
            )
        if args and (number := args[0].constant) is not None:
            if name == "return_level" and not self.family.peaks and number <= 1:
                raise InputError(f"In the formula, the period of return_level must be above 1; it is {number:g}.")
            if name in ("quantile", "tvar") and not 0 < number < 1:
                raise InputError(f"In the formula, the argument of {name} must lie between 0 and 1; it is {number:g}.")
            if np.isfinite(number):
                self.numbers[known := f"{calls.KNOWN}{len(self.numbers)}"] = number
                args = (symbol(known, positive=number > 0),)
        self.calls[stand_in := f".call {len(self.calls)}"] = name, args
        return symbol(stand_in)

    @property
    def names(self) -> set[str]:
        return {name for name, _ in self.calls.values()}

    def arguments(self, name: str) -> np.ndarray:
        """Of the calls of one function, where they are plain numbers."""
        given = (args[0] for called, args in self.calls.values() if called == name)
        return np.array([self.numbers[key] for each in given for key in each.symbols & self.numbers.keys()])

    @property
    def jumps(self) -> bool:
        """A count's quantile does, and so does anything at an argument that moves with the parameters."""
        moving = any(arg.symbols - self.numbers.keys() for _, args in self.calls.values() for arg in args)
        return self.family.discrete and (moving or bool(self.names & calls.OF_SHARES.keys()))

    @property
    def has_only_layers(self) -> bool:
        """Whether its limited means come only as differences, which do not depend on the values below their limits."""
        moved = {key: symbol(key) + symbol(".shift") for key, (name, _) in self.calls.items() if name == "limited_mean"}
        parts = [self.outline, *(arg for _, args in self.calls.values() for arg in args)]
        return all(differentiator(".shift")(substitute(part, moved)).constant == 0 for part in parts)

    def _meanings(self, params: Parameters) -> dict[str, Expr]:
        meanings = {f".{name} here": each for name, each in self._parameters(params).items()}
        for stand_in, (name, args) in self.calls.items():
            function = calls.CALLS[name]
            meanings[stand_in] = function(self.family.expressions, params, *(substitute(a, meanings) for a in args))
        return meanings

    def expression(self, params: Parameters) -> Expr:
        return substitute(self.outline, self._meanings(params))

    def corners(self, params: Parameters) -> list[Expr]:
        found = corners_of(self.outline)
        return [substitute(each, self._meanings(params)) for each in found]

    def divisors(self, params: Parameters) -> list[Expr]:
        found = (substitute(each, self._meanings(params)) for each in poles(self.outline))
        return [each for each in found if not each.positive]
