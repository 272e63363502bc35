"""A formula whose link reaches past a closed end of its parameter's range, as the log does for a probability, puts a
constraint on the coordinates for each row. Their logarithmic barrier is a sum over rows like any other."""

from functools import lru_cache, partial

from thetahat.data.observations import Observations
from thetahat.data.sample import EXACT, Sample
from thetahat.likelihood.chunked import ChunkedLikelihood
from thetahat.likelihood.model import Model
from thetahat.likelihood.parameter_map import ParameterMap
from thetahat.likelihood.protocol import Likelihood
from thetahat.likelihood.rowwise import RowwiseLikelihood, compiled_by_row
from thetahat.numerics.jets import JetFunction
from thetahat.symbolic.calculus import jet


def barrier_of(parameters: ParameterMap, observations: Observations) -> Likelihood | None:
    """None if there are no such constraints."""
    if not parameters.model.log_slack.terms:
        return None
    of_chunk = partial(_Barrier, parameters)
    return (
        of_chunk(observations.at_hand)
        if observations.in_memory
        else ChunkedLikelihood(parameters, observations, of_chunk)
    )


class _Barrier(RowwiseLikelihood):
    def __init__(self, parameters: ParameterMap, sample: Sample) -> None:
        super().__init__(parameters, Sample(sample.x, known=sample.known, covariates=sample.covariates))
        self._tally = None

    def _kernel(self, kind: int, order: int) -> JetFunction:
        return _compiled(self.parameters.model, order)


@lru_cache(maxsize=64)
def _compiled(model: Model, order: int) -> JetFunction:
    return compiled_by_row(model, jet(model.log_slack, model.variables, order), EXACT)
