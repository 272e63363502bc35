"""The probability of each level of an outcome, in any rows."""

from functools import lru_cache

import numpy as np

from thetahat.data.sample import Sample
from thetahat.likelihood.model import Model
from thetahat.likelihood.parameter_map import ParameterMap
from thetahat.numerics.jets import JetFunction
from thetahat.symbolic.codegen import elementwise


def chances(parameters: ParameterMap, u: np.ndarray, rows: Sample) -> dict[str, np.ndarray]:
    """From the predictors themselves, since the odds may overflow."""
    model, variables = parameters.model, parameters.firsts(u)
    for each in parameters.predictors:
        variables[each.position] = each.at(u, rows.covariates, rows.rows)
    return dict(zip(model.family.chances, _compiled(model)(*variables, *parameters.constants, *model.inputs_of(rows))))


@lru_cache(maxsize=64)
def _compiled(model: Model) -> JetFunction:
    outputs = [model.family.express(name, model.params) for name in model.family.chances]
    return elementwise(outputs, [*model.variables, *model.constants, *model.inputs])
