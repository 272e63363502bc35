"""A log-likelihood that the user has written in Python."""

import inspect
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NoReturn, Self

import numpy as np

from thetahat.errors import InputError
from thetahat.likelihood.parameter_map import ParameterMap
from thetahat.likelihood.protocol import Likelihood, RowTerms
from thetahat.numerics.batch import Index, Numbers, scalar
from thetahat.numerics.differences import Stencil, gradient_and_hessian
from thetahat.numerics.linear import principal_axes
from thetahat.numerics.objective import Evaluation, stacked
from thetahat.numerics.tolerances import ROUNDING, TINY_STEP, curvature_tolerance

_DEPENDENT = 1e-5  # a curvature that is this small a part of the coordinates' own is lost in their differences
_RESOLVED = 3000.0  # times the noise, by which a line must bend over a step for its curvature to be more than error


@dataclass(frozen=True)
class UserFunction:
    """`loglik(**params)`, which gives a number or the rows' terms, and may fail outside its range."""

    loglik: Callable[..., np.ndarray]
    names: Sequence[str]

    @classmethod
    def of(cls, loglik: object, keyword: str, given: object, example: str) -> "UserFunction":
        """`given` is the argument, called `keyword`, whose keys name the parameters."""
        if not callable(loglik):
            raise InputError(f"The first argument is the log-likelihood, a function; it is {loglik!r:.60}.")
        if not isinstance(given, Mapping) or not given or not all(isinstance(name, str) for name in given):
            raise InputError(f"{keyword} must map the names of the parameters to values, such as {example}.")
        try:
            inspect.signature(loglik).bind(**given)
        except TypeError as error:
            raise InputError(
                f"The log-likelihood is called with a keyword for each name in {keyword} ({', '.join(given)}), which"
                f" it does not accept: {error}."
            ) from None
        except ValueError:  # a compiled function may have no signature
            pass
        return cls(loglik, list(given))

    def terms(self, values: Sequence[float]) -> np.ndarray:
        result = self.loglik(**dict(zip(self.names, values)))
        terms = np.ma.filled(result.astype(float), np.nan) if np.ma.is_masked(result) else np.asarray(result)
        if terms.dtype.kind == "c":  # what Python makes of a negative number to a power
            return np.where(terms.imag == 0, terms.real, np.nan)
        if terms.dtype.kind not in "fiu" or not terms.size:
            raise InputError(
                f"The log-likelihood must return a number, or one for each row; it returned {result!r:.60}."
            )
        return terms

    def __call__(self, values: Sequence[float]) -> float:
        """-inf wherever the function has no finite value. Callers silence NumPy's warnings."""
        try:
            total = float(self.terms(values).sum(dtype=float))
        except InputError:
            raise
        except (ValueError, ArithmeticError):
            return -math.inf
        except TypeError as error:
            if "complex" not in str(error):
                raise
            return -math.inf
        return total if total < math.inf else -math.inf

    def place(self, values: Sequence[float]) -> str:
        return ", ".join(f"{name} = {value:g}" for name, value in zip(self.names, values))


class FunctionLikelihood(Likelihood):
    """The function in the search's coordinates, with derivatives by finite differences."""

    def __init__(self, function: UserFunction, parameters: ParameterMap) -> None:
        self.function, self.parameters, self._stencil = function, parameters, Stencil()
        self._axes: np.ndarray | None = None  # of the last Hessian, if its coordinates were all but dependent
        # An end of a range is never passed exactly: 0 * log(0) is an error in Python.
        self._ranges = [
            (constants, math.nextafter(constants[2], math.inf), math.nextafter(constants[3], -math.inf))
            for constants in map(parameters.constants_of, range(len(parameters.links)))
        ]

    @property
    def rows(self) -> int:
        return 0

    def arguments(self, u: np.ndarray) -> list[float]:
        each = zip(self.parameters.links, u, self._ranges)
        return [min(max(float(link.jet(t, *constants)[0]), low), high) for link, t, (constants, low, high) in each]

    def _value(self, u: np.ndarray) -> float:
        return -math.inf if np.isnan(u).any() else self.function(self.arguments(u))

    def value(self, u: np.ndarray) -> Numbers:
        return np.array([self._value(point) for point in u.T]) if u.ndim > 1 else scalar(self._value(u))

    def value_at(self, values: Sequence[Numbers]) -> Numbers:
        found = [self.function(point.tolist()) for point in np.atleast_2d(np.array(values).T)]
        return np.reshape(found, np.shape(values[0]))[()]

    def __call__(self, u: np.ndarray) -> Evaluation:
        if u.ndim > 1:
            return stacked(map(self, u.T))
        had_axes = self._axes is not None
        found = self._differenced(u)
        if not np.isfinite(found.hessian).all():
            self._axes, self._stencil = None, Stencil()
            return self._differenced(u) if had_axes else found
        self._axes = _better_axes(found)
        if had_axes == (self._axes is not None):
            return found
        self._stencil = Stencil(noise=self._stencil.noise)
        again = found if had_axes else self._differenced(u)
        return again if np.isfinite(again.hessian).all() else found

    def _differenced(self, u: np.ndarray) -> Evaluation:
        stencil, axes = self._stencil, self._axes
        if axes is None:
            value, gradient, hessian = gradient_and_hessian(self._value, u, stencil)
        else:
            value, gradient, hessian = gradient_and_hessian(lambda v: self._value(u + v @ axes), 0 * u, stencil)
        noise = 10 * stencil.noise + 2 * ROUNDING * min(abs(value), 1e300)
        if axes is not None and stencil.steps is not None:
            resolved = abs(np.diagonal(hessian)) * stencil.steps**2 > _RESOLVED * (stencil.noise + ROUNDING)
            inverse = np.linalg.inv(axes)
            gradient, hessian = inverse @ gradient, inverse @ (hessian * resolved * resolved[:, None]) @ inverse.T
        return Evaluation._make([value, gradient, hessian, noise])

    def by_row(self, u: np.ndarray) -> Iterator[RowTerms]:
        """The rows are the terms that the function returns."""

        def terms(u: np.ndarray) -> np.ndarray:
            return self.function.terms(self.arguments(u)).ravel()

        step = TINY_STEP**0.5
        scores = [(terms(u + step * axis) - terms(u - step * axis)) / (2 * step) for axis in np.eye(len(u))]
        yield RowTerms(terms(u), np.array(scores), None)

    def select(self, index: Index) -> Self:
        return self

    def truncation_part(self) -> NoReturn:
        raise InputError("A log-likelihood of your own does not show its truncation windows.")


def _better_axes(found: Evaluation) -> np.ndarray | None:
    """Lines to take differences along, where the coordinates are too nearly dependent to serve: the principal axes."""
    curvatures, axes = principal_axes(found.hessian, curvature_tolerance(found.noise))
    dependent = abs(curvatures) < _DEPENDENT * (axes**2 @ abs(np.diagonal(found.hessian)))
    return axes / np.maximum(abs(curvatures), 1.0)[:, None] ** 0.5 if dependent.any() else None
