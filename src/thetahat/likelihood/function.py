"""A log-likelihood that the user has written in Python."""

import inspect
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from thetahat.errors import InputError
from thetahat.likelihood.arguments import Arguments
from thetahat.likelihood.parameter_map import ParameterMap
from thetahat.likelihood.protocol import Likelihood, RowTerms
from thetahat.numerics.batch import Numbers, replaced
from thetahat.numerics.box import ClosedEnds
from thetahat.numerics.differenced import Differenced
from thetahat.numerics.sampled import Sampled
from thetahat.numerics.tolerances import TINY_STEP

_LISTED = 10  # parameters, in a message

Vector = Sequence[float] | np.ndarray


def check_callable(loglik: object, keyword: str, given: object, example: str, others: Iterable[str] = ()) -> None:
    """`given` is the argument, called `keyword`, whose keys name the parameters, beside any `others`."""
    if not callable(loglik):
        raise InputError(f"The first argument is the log-likelihood, a function; it is {loglik!r:.60}.")
    if not isinstance(given, Mapping) or not given or not all(isinstance(name, str) for name in given):
        raise InputError(f"{keyword} must map the names of the parameters to values, such as {example}.")
    names = dict.fromkeys([*given, *others])
    try:
        inspect.signature(loglik).bind(**names)
    except TypeError as error:
        raise InputError(
            f"The log-likelihood is called with a keyword for each name in {keyword} ({', '.join(names)}), which"
            f" it does not accept: {error}."
        ) from None
    except ValueError:  # a compiled function may have no signature
        pass


def as_terms(result: Any) -> np.ndarray:
    """What a log-likelihood has returned: a number, or the rows' terms."""
    terms = np.ma.filled(result.astype(float), np.nan) if np.ma.is_masked(result) else np.asarray(result)
    if terms.dtype.kind == "c":  # what Python makes of a negative number to a power
        return np.where(terms.imag == 0, terms.real, np.nan)
    if terms.dtype.kind not in "fiu" or not terms.size:
        raise InputError(f"The log-likelihood must return a number, or one for each row; it returned {result!r:.60}.")
    return terms


def total(loglik: Callable[..., Any], keywords: Mapping[str, Any]) -> float:
    """-inf wherever the function has no finite value. Callers silence NumPy's warnings."""
    try:
        result = loglik(**keywords)
        value = result if isinstance(result, float) else float(as_terms(result).sum(dtype=float))
    except InputError:
        raise
    except (ValueError, ArithmeticError):
        return -math.inf
    except TypeError as error:
        if "complex" not in str(error):
            raise
        return -math.inf
    return value if value < math.inf else -math.inf


def place(names: Iterable[str], values: Iterable[float]) -> str:
    parts = [f"{name} = {value:g}" for name, value in zip(names, values)]
    return ", ".join(parts if len(parts) <= _LISTED else [*parts[:_LISTED], "..."])


@dataclass(frozen=True)
class UserFunction:
    """`loglik(**params)`, which gives a number or the rows' terms, and may fail outside its range."""

    loglik: Callable[..., Any]
    arguments: Arguments
    gradient: Callable[..., Any] | None = None

    def _keywords(self, values: Vector) -> dict[str, Any]:
        return next(self.arguments.at(np.array([values], float)))

    def terms(self, values: Vector) -> np.ndarray:
        return as_terms(self.loglik(**self._keywords(values)))

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """At each row of free entries."""
        return np.array([total(self.loglik, keywords) for keywords in self.arguments.at(points)], float)

    def slopes(self, values: Vector) -> np.ndarray:
        """The user's gradient, in the free entries."""
        assert self.gradient
        given, varying = self.gradient(**self._keywords(values)), self.arguments.varying
        if not isinstance(given, Mapping):
            names = ", ".join(each.name for each in varying)
            raise InputError(f"The gradient must return a dict with the keys {names}; it returned {given!r:.60}.")
        parts = []
        for each in varying:
            if each.name not in given:
                raise InputError(f"The dict that the gradient returns has no key {each.name!r}.")
            try:
                parts.append(each.flattened(given[each.name]))
            except (ValueError, TypeError) as error:
                raise InputError(f"The gradient's {each.name!r} does not match the start's: {error}.") from None
        return np.concatenate(parts)[self.arguments.free]

    def negated(self) -> "UserFunction":
        return UserFunction(lambda **params: -as_terms(self.loglik(**params)), self.arguments)

    def place(self, values: Vector) -> str:
        return place(self.arguments.names, values)


class FunctionLikelihood(Differenced, Likelihood):
    """The function in the search's coordinates."""

    def __init__(self, function: UserFunction, parameters: ParameterMap) -> None:
        self.function, self.parameters = function, parameters
        count = len(parameters.links)
        constants = np.reshape(parameters.constants[: 4 * count], (count, 4)).T
        ends = ClosedEnds(
            np.array([[side in link.closed_sides for link in parameters.links] for side in (-1, 1)], bool),
            np.where([all(link.finite) for link in parameters.links], constants[0], math.nan),
        )
        super().__init__(Sampled(self._values, self._gradient if function.gradient else None), ends)
        # An end of a range is never passed exactly: 0 * log(0) is an error in Python.
        self._low, self._high = np.nextafter(constants[2], math.inf), np.nextafter(constants[3], -math.inf)
        self._runs, first = [], 0  # of neighbours with one range, which are mapped together
        for _, run in itertools.groupby(parameters.links, lambda link: link.domain):
            span = slice(first, first := first + len(list(run)))
            self._runs.append((parameters.links[span.start], span, tuple(constants[:, span])))

    @property
    def rows(self) -> int:
        return 0

    def _linked(self, u: np.ndarray, order: int) -> np.ndarray:
        parts = [link.jet(u[..., span], *constants)[order] for link, span, constants in self._runs]
        return parts[0] if len(parts) == 1 else np.concatenate([u[..., :0], *parts], -1)

    def arguments(self, u: np.ndarray) -> np.ndarray:
        """Of one point, or of each row."""
        return np.minimum(np.maximum(self._linked(u, 0), self._low), self._high)

    def _values(self, points: np.ndarray) -> np.ndarray:
        if math.isnan(np.vdot(points, points)):
            lost = np.isnan(points).any(1)
            return replaced(np.full(len(points), -math.inf), ~lost, self._values(points[~lost]))
        return self.function(self.arguments(points))

    def _gradient(self, u: np.ndarray) -> np.ndarray:
        try:
            return self.function.slopes(self.arguments(u)) * self._linked(u, 1)
        except InputError:
            raise
        except (ValueError, ArithmeticError):
            return u * math.nan

    def value_at(self, values: Sequence[Numbers]) -> Numbers:
        found = self.function(np.atleast_2d(np.array(values, float).T))
        return np.reshape(found, np.shape(values[0]) if len(values) else ())[()]

    def by_row(self, u: np.ndarray) -> Iterator[RowTerms]:
        """The rows are the terms that the function returns."""

        def terms(u: np.ndarray) -> np.ndarray:
            return self.function.terms(self.arguments(u)).ravel()

        step = TINY_STEP**0.5
        scores = [(terms(u + step * axis) - terms(u - step * axis)) / (2 * step) for axis in np.eye(len(u))]
        yield RowTerms(terms(u), np.array(scores), None)

    def truncation_part(self) -> NoReturn:
        raise InputError("A log-likelihood of your own does not show its truncation windows.")
