"""A parameter that is a link of a linear function of covariates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thetahat.data.design.covariates import Covariates
from thetahat.data.design.design import Design
from thetahat.families.domain import Domain
from thetahat.likelihood.predictors.link_functions import LinkFunction
from thetahat.likelihood.predictors.preconditioner import Preconditioner
from thetahat.numerics.batch import Numbers


@dataclass(frozen=True)
class LinearPredictor:
    """It is `columns . (width * coordinates + origin) + offset`, which at the origin is nearest to the anchor."""

    name: str
    domain: Domain
    link: LinkFunction
    position: int  # among the variables of a row
    span: slice  # of the coordinates
    preconditioner: Preconditioner
    anchor: float
    width: float

    @property
    def design(self) -> Design:
        return self.preconditioner.design

    @property
    def names(self) -> list[str]:
        """Of the estimated coefficients."""
        return [f"{self.design.owner}:{term}" for term in self.design.names]

    @property
    def is_constant(self) -> bool:
        """Whether it is just an intercept."""
        return self.design.has_intercept and len(self.design.names) == 1 and not self.design.offsets

    @cached_property
    def range(self) -> list[float]:
        """Of the predictor; finite where its link reaches further than the parameter may."""
        return self.link.predictor(np.clip([self.domain.low, self.domain.high], *self.link.reach)).tolist()

    @cached_property
    def origin(self) -> np.ndarray:
        """In the preconditioner's coordinates."""
        return self.anchor * self.preconditioner.constant - self.preconditioner.nearest_to_offset

    def coordinates(self, u: np.ndarray) -> np.ndarray:
        """Those of the preconditioner."""
        return self.width * u[self.span] + self.origin

    def affine(self, covariates: Covariates, rows: int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's slopes in its coordinates, as (coordinates, rows), and its value at the origin."""
        columns = self.preconditioner.columns(covariates, slice(0, rows))
        return self.width * columns, self.origin @ columns + self.design.offset(covariates, slice(0, rows))

    def at(self, u: np.ndarray, covariates: Covariates, rows: int) -> np.ndarray:
        values = self.preconditioner.times(self.coordinates(u), covariates, rows)
        return values + self.design.offset(covariates, slice(0, rows))

    @property
    def absorbed(self) -> tuple[np.ndarray, float]:
        """Beside cuts, its columns are centred, and the cuts with them. This is what that takes off: its slopes in the
        coordinates, and its value at the origin."""
        slopes = self.preconditioner.absorbed
        return self.width * slopes, float(slopes @ self.origin)

    def uncentred(self, u: np.ndarray, covariates: Covariates, rows: int) -> np.ndarray:
        """As the coefficients give it."""
        slopes, at_origin = self.absorbed
        return self.at(u, covariates, rows) + (slopes @ u[self.span] + at_origin)

    def shift_to(self, value: Numbers) -> Numbers:
        """How far the predictor of every row must move from the origin, in widths, to give the parameter this value."""
        return (self.link.predictor(value) - self.anchor) / self.width
