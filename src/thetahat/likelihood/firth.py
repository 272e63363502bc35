"""Firth's penalty: half the log-determinant of the information (Firth 1993; Heinze and Schemper 2002)."""

from functools import lru_cache

import numpy as np

from thetahat.data.sample import EXACT, Sample
from thetahat.errors import InputError
from thetahat.likelihood.model import Model
from thetahat.likelihood.parameter_map import ParameterMap
from thetahat.likelihood.predictors.link_functions import link_function
from thetahat.likelihood.rowwise import RowChunk, RowwiseLikelihood, compiled_by_row
from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import Jet, JetFunction
from thetahat.numerics.objective import Evaluation
from thetahat.numerics.tolerances import ROUNDING
from thetahat.symbolic.calculus import differentiator, jet

# One part of the Hessian takes rows times coefficients cubed. Beyond this a bound on it serves, which is exact for a
# saturated model; the search then takes more steps to the same end.
EXACT_WORK = 3e8


class FirthLikelihood(RowwiseLikelihood):
    """For a canonical link, where a row's information is the slope of its mean in the predictor."""

    penalized = True

    def __init__(self, parameters: ParameterMap, sample: Sample) -> None:
        super().__init__(parameters, sample)
        family = parameters.model.family
        usual = all(each.link is link_function(each.domain) for each in parameters.predictors)
        linear = len(family.params) == 1 and not parameters.curves
        if not (linear and usual and family.mean and sample.complete and self._is_canonical()):
            raise InputError(
                "penalty='firth' is for bernoulli, binomial and poisson regressions with their usual links, a linear"
                " formula, and no censoring or truncation."
            )

    def _is_canonical(self) -> bool:
        chunk, _, (predictor,) = next(self.variables(self.parameters.origin()))
        return np.allclose(-self.jet(chunk, [predictor])[2], self._information(chunk, predictor)[0], 1e-9, 0)

    def _value(self, u: np.ndarray) -> Numbers:
        return self._evaluate(u).value

    def _evaluate(self, u: np.ndarray) -> Evaluation:
        k, (value, gradient, hessian, noise) = len(u), super()._evaluate(u)
        try:
            root = np.linalg.cholesky(-hessian)
        except np.linalg.LinAlgError:
            return Evaluation(value - np.inf, gradient, hessian, noise)
        (predictor,) = self.parameters.predictors
        whiten = np.linalg.solve(root, predictor.width * predictor.preconditioner.pull(np.eye(k)))
        exact = self.rows * k**3 <= EXACT_WORK
        slope, curvature, cube = np.zeros(k), np.zeros((k, k)), np.zeros((k * exact, k, k))
        for chunk, (matrix,), (values,) in self.variables(u):
            assert matrix is not None
            z = whiten @ matrix.written_out()  # in which the information is the identity
            weight, first, second = map(chunk.weighted, self._information(chunk, values))
            if not exact:
                second = second - first * np.nan_to_num(first / weight)
            leverage = np.einsum("ij,ij->j", z, z)
            slope += z @ (first * leverage)
            curvature += (z * (second * leverage)) @ z.T
            for layer, column in zip(cube, z):
                layer += (z * (first * column)) @ z.T
        if exact:
            curvature -= np.tensordot(cube, cube, ((1, 2), (1, 2)))
        penalty = np.log(np.diagonal(root)).sum()
        return Evaluation(
            value + penalty, gradient + root @ slope / 2, hessian + root @ curvature @ root.T / 2, noise + ROUNDING * k
        )

    def _information(self, chunk: RowChunk, predictor: np.ndarray) -> Jet:
        """Each row's, with its first two derivatives."""
        model, sample = self.parameters.model, self.sample
        columns = [sample.x[chunk.rows], *(each[chunk.rows] for each in model.inputs_of(sample))]
        return _compiled(model)(predictor, *self.parameters.constants, *columns)


@lru_cache(maxsize=32)
def _compiled(model: Model) -> JetFunction:
    mean = model.family.expressions.mean(model.by_row)
    return compiled_by_row(model, jet(differentiator(model.variables[0])(mean), model.variables), EXACT)
