"""The distribution that a fit gives a row, as quantities that can be given intervals."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from thetahat.data.design.covariates import Covariates
from thetahat.data.sample import Known
from thetahat.data.support import known_ends
from thetahat.errors import InputError
from thetahat.estimation.result import Estimation
from thetahat.families.composed.conditional import START, conditional
from thetahat.families.expressions import Parameters
from thetahat.families.family import SIZES, Family
from thetahat.inference.quantity import Quantity, Scale, of_expression, value_and_error
from thetahat.numerics.batch import pick
from thetahat.symbolic.algebra import Expr, symbol


@dataclass(frozen=True)
class Fitted:
    """A batch of distributions: a fit's, each group's, or a regression's at each of some rows."""

    estimation: Estimation
    family: Family
    params: Parameters  # in the variables
    variables: Mapping[str, np.ndarray]  # each as a direction in the coordinates
    given: Mapping[str, np.ndarray]  # the other symbols
    owner: np.ndarray

    @classmethod
    def at(cls, estimation: Estimation, count: int, known: Known, covariates: Covariates) -> "Fitted":
        """Of `count` rows in each element of the estimation. What is known is a number, or one for each."""
        parameters, model = estimation.parameters, estimation.model
        owner = np.tile(np.arange(np.size(estimation.solution.value)), count)
        given = {name: pick(value, owner) for name, value in zip(model.constants, parameters.constants)} | known
        axes = np.eye(len(parameters.links))
        variables = {model.variables[i]: axes[j, :, None] for i, j in parameters.undriven.items()}
        predictors, given = {}, given | {name: covariates[key] for name, key in model.covariates.items()}
        for each in parameters.predictors:
            variable = model.variables[each.position]
            variables[variable] = np.zeros((len(axes), count))
            variables[variable][each.span], given[f"{each.name}.offset"] = each.affine(covariates, count)
            predictors[each.name] = symbol(variable) + symbol(f"{each.name}.offset")
            if model.family.cuts:  # the same is added to all, so that each is what is reported
                absorbed = np.zeros((len(axes), 1))
                absorbed[each.span, 0], at_origin = each.absorbed
                variables = {name: direction + absorbed for name, direction in variables.items()}
                given |= {name: given[name] + at_origin for name in given if name.endswith((".offset", ".anchor"))}
        params = model.scaled(model.parameters(predictors), [size for size in SIZES if size in known])
        return cls(estimation, model.family, params, variables, given, owner)

    @classmethod
    def of(cls, estimation: Estimation, count: int = 1) -> "Fitted":
        """The one distribution that all the rows share, at a size of 1, `count` times over."""
        known: Known = {}
        for name in set(estimation.model.columns) - {*SIZES, "cause"}:
            values = estimation.sample.known[name]
            if (values != values[..., :1]).any():
                raise InputError(f"{name} differs from row to row, so the rows have no one distribution to describe.")
            known[name] = np.tile(values[..., 0], count)
        return cls.at(estimation, count, known, Covariates())

    def above(self, x: np.ndarray, far: bool) -> "Fitted":
        """Each of them given that its value is above its x."""
        start = np.floor(x) + 1 if self.family.discrete else x
        family, given = conditional(self.family, far), {**self.given, START: start}
        return replace(self, family=family, params={**self.params, START: family.symbols[START]}, given=given)

    def estimates(self) -> dict[str, np.ndarray]:
        """The parameters of each."""
        return {name: value_and_error(self.estimation, self.quantity(each))[0] for name, each in self.params.items()}

    def known_ends(self) -> tuple[np.ndarray, np.ndarray]:
        """Of each support, as far as it does not depend on what is estimated."""
        low, high = known_ends(self.family, {name: value for name, value in self.given.items() if name in self.params})
        return low + np.zeros(len(self.owner)), high + np.zeros(len(self.owner))

    def select(self, index: np.ndarray) -> "Fitted":
        variables = {name: each[:, index] if each.shape[1] > 1 else each for name, each in self.variables.items()}
        given = {name: value[index] if np.ndim(value) else value for name, value in self.given.items()}
        return replace(self, variables=variables, given=given, owner=self.owner[index])

    def quantity(self, expression: Expr, scale: Scale | None = None, **more: np.ndarray) -> Quantity:
        """`more` has further symbols, with an entry for each element."""
        return of_expression(self.estimation, expression, self.variables, {**self.given, **more}, self.owner, scale)
