"""Rows, designs and a family, made ready for the search."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from thetahat.data.design.design import Design
from thetahat.data.design.rows import Data
from thetahat.data.sample import Sample
from thetahat.data.stored.sample import StoredSample
from thetahat.errors import InputError
from thetahat.estimation.problem import thinned
from thetahat.estimation.remarks import Remark
from thetahat.estimation.starts import Starts
from thetahat.families.family import Family, Limit
from thetahat.families.registry import lookup
from thetahat.likelihood.links import off_edges
from thetahat.likelihood.model import model_for, moving_ends
from thetahat.likelihood.regression.frame import Frame
from thetahat.likelihood.regression.likelihood import RegressionLikelihood
from thetahat.likelihood.regression.model import RegressionModel, link_name, row_model
from thetahat.likelihood.regression.stored import StoredRegressionLikelihood

_ROWS_PER_COEFFICIENT = 100
_POSITION = ".position"


class Pilot(NamedTuple):
    """Thinned rows, weighted up to stand for them all."""

    sample: Sample
    likelihood: RegressionLikelihood
    thinning: float


class RegressionProblem:
    """It has what `climb`, `try_face` and `judge` ask of a `Problem`.

    The origin of the coordinates gives every row the family's start.
    """

    unaided = False  # a typed family's guessed starts are tried, but the hunt for its spikes is for one sample

    def __init__(self, family: Family, data: Data, designs: Mapping[str, Design]) -> None:
        sample = data.sample
        sample = sample.knowing(partial(off_edges, family.domains))
        self.family, self.sample, self.designs, data = family, sample, designs, Data(sample, data.covariates)
        plain, bounds = model_for(family, sample)
        rough = {plain.free[i] for i in plain.sharp} | {name for _, name, _, _ in moving_ends(family)} & designs.keys()
        if rough:
            raise InputError(
                f"The likelihood of {family.name} has corners in {min(rough)}, so it is not smooth enough for this"
                " regression. For outliers, try student_t or logistic."
            )
        thin = _thinned(data, sum(len(design.names) for design in designs.values()))
        self.starts = Starts(plain, (thin or data).sample, bounds)
        constants = self.starts.constants(sample, bounds)
        first = (link.jet(np.float64(0), *constants[4 * i : 4 * i + 4])[0] for i, link in enumerate(plain.links))
        some = thin and (thin.covariates, thin.sample.rows)
        frames = {name: Frame.of(design, data.covariates, sample.rows, some) for name, design in designs.items()}
        row = row_model(family, plain.scalars, plain.columns, plain.bounds, frozenset(designs))
        anchors = {name: _inside(family, name, value) for name, value in zip(plain.free, first)}
        self.model = RegressionModel(row, constants, frames, anchors)
        self.likelihood = (
            StoredRegressionLikelihood(self.model, data, [], sample=sample)
            if isinstance(sample, StoredSample)
            else RegressionLikelihood.of(self.model, data)
        )
        self.remarks: set[Remark] = set()
        self.pilot: Pilot | None = None
        if thin:
            thinning = self.likelihood.rows / thin.sample.rows
            self.pilot = Pilot(thin.sample, RegressionLikelihood.of(self.model, thin), thinning)

    def origin(self) -> np.ndarray:
        return np.zeros(len(self.model.links))


def carried_over(problem: RegressionProblem, limit: Limit) -> dict[str, str] | None:
    """The parameter of the limit that each formula drives. A scale that runs away leaves its slopes behind.

    None where the limit is no smooth regression on the same columns.
    """
    simpler = lookup(limit.family)
    family, fixed = problem.family, problem.sample.known.keys() & problem.family.params.keys()
    if (
        limit.truncated
        or simpler.values.formulas != (None, None)
        or not fixed <= limit.keeps.keys() - limit.runs.keys()
    ):
        return None
    names = dict(limit.keeps)
    for each in problem.model.predictors:
        if each.name not in names:
            logs = simpler.regress and each.link == link_name(simpler.domains[simpler.regress]) == "log"
            if not (logs and each.name == family.regress and each.frame.spans_constant):
                return None
            names[each.name] = str(simpler.regress)
    return names


def _inside(family: Family, name: str, value: float) -> float:
    """A start that rounds to an end of the range has no logit."""
    return min(value, 1 - 1e-12) if link_name(family.domains[name]) == "logit" else value


def _thinned(data: Data, coefficients: int) -> Data | None:
    sample = data.sample
    if isinstance(sample, StoredSample):
        return Data(sample.pilot, data.covariates)
    size = max(3000, sample.rows // 40, _ROWS_PER_COEFFICIENT * coefficients)
    if sample.rows < 6 * size:
        return None
    thin = thinned(replace(sample, known={**sample.known, _POSITION: np.arange(sample.rows, dtype=np.int32)}), size)
    return Data(thin, data.covariates.rows(thin.known.pop(_POSITION)))
