"""What exp(coefficient) is a ratio of."""

from thetahat.families.labelled import Labelled
from thetahat.likelihood.model import Model
from thetahat.likelihood.predictors.linear import LinearPredictor
from thetahat.symbolic.algebra import symbol
from thetahat.symbolic.calculus import differentiator
from thetahat.symbolic.functions import log

_OF_CHANCES = {"logit": "odds ratio", "log": "risk ratio", "cloglog": "hazard ratio"}


def ratio_name(model: Model, predictor: LinearPredictor) -> str | None:
    """What exp(coefficient) multiplies, or None if nothing."""
    family = model.family
    if isinstance(family, Labelled):  # of a level against the first, or of being above any one cut
        return "odds ratio" if family.link == "logit" else None
    if predictor.link.name in _OF_CHANCES and family.domains[predictor.name].high <= 1:
        return _OF_CHANCES[predictor.link.name]
    if family.expressions.has_quantile and family.values.low == 0:  # it stretches every quantile alike
        quantile = family.expressions.quantile(model.params, symbol("q", positive=True))
        if differentiator(model.variables[predictor.position])(log(quantile)).constant == 1:
            return "time ratio"
    if predictor.link.name == "log":
        return f"{'rate' if predictor.name in family.exposed else predictor.name} ratio"
    return None
