"""Coordinates in which the columns of a design are orthogonal, by a QR factorization. It also shows aliasing."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from thetahat.data.design.covariates import Covariates
from thetahat.data.design.design import Design
from thetahat.data.sample import Sample
from thetahat.likelihood.predictors.matrix import Matrix, slices
from thetahat.numerics.linear import exceeds, lower_root

_PROBE, _ENOUGH = 256, 2048  # rows, for the centres and for the factorization
_REMOTE = 8.0  # a row this many typical deviations out counts for no more than one that is just so far
_ROUNDING = 2e-14  # of a column's own size: what is left of it, when it is a combination of the others
_NO_EFFECT = 1e-11  # the mean square by which an aliased direction may move the predictor
_ILL_CONDITIONED = 100.0  # beyond this condition number, sums of products of the raw columns lose too many digits


@dataclass(frozen=True)
class Preconditioner:
    """A design with coordinates in which its columns are of like size and, if dense, at right angles. Picklable.

    A chunk's `Matrix` is centred, and multiplied by `inner` where that is needed to keep its digits. Coordinates are
    turned into its coefficients by `outer` for the dense columns and `scales` for the indicators.
    """

    design: Design
    centre: np.ndarray
    inner: np.ndarray | None
    outer: np.ndarray
    scales: np.ndarray
    gram: np.ndarray  # the mean products of the columns, in the coordinates
    aliased: np.ndarray  # orthonormal directions, in the coordinates, that change no row's predictor
    constant: np.ndarray  # the coordinates whose predictor is nearest to 1 in every row
    nearest_to_offset: np.ndarray  # likewise, nearest to the offset
    sizes: np.ndarray  # the root mean square of each of the design's columns

    @classmethod
    def of(cls, design: Design, sample: Sample, pilot: Sample | None = None) -> "Preconditioner":
        """A `pilot` sample of the rows saves time, unless it leaves something aliased."""
        centre, inner, outer, null, sizes = _orthogonalize(design, pilot.spaced(_ENOUGH) if pilot else sample)
        if pilot and null.any():
            centre, inner, outer, null, sizes = _orthogonalize(design, pilot)
        covariates, rows = (pilot or sample).covariates, (pilot or sample).rows
        size, d = len(design.names), len(design.dense)
        none = np.eye(0)
        found = cls(design, centre, inner, outer, np.ones(size - d), none, np.eye(size, d)[:, null], *[none] * 3)
        products, (totals, of_offset) = np.zeros((size, size)), np.zeros((2, size))
        for part in slices(rows, d):
            matrix = found.matrix(covariates, part)
            minus = np.full(matrix.dense.shape[1], -1 / rows)
            matrix.add_products(products, minus, matrix)
            totals -= matrix.totals(minus)
            if design.offsets:
                of_offset -= matrix.totals(minus * design.offset(covariates, part))
        found = replace(found, scales=np.where(totals[d:] > 0, totals[d:], 1.0) ** -0.5)
        gram, totals = -found.pull(found.pull(products).T), found.pull(totals)
        aliased = _null_space(gram) if design.indicators else found.aliased
        if pilot and aliased.size:
            return cls.of(design, sample)
        constant = np.eye(1, size)[0] if design.has_intercept else np.linalg.lstsq(gram, totals, rcond=1e-13)[0]
        nearest = np.linalg.lstsq(gram, found.pull(of_offset), rcond=1e-13)[0] if design.offsets else of_offset
        sizes = np.append(sizes, 1 / found.scales)
        return replace(found, gram=gram, aliased=aliased, constant=constant, nearest_to_offset=nearest, sizes=sizes)

    @classmethod
    def around(
        cls, design: Design, coefficients: np.ndarray, root: np.ndarray, cut: np.ndarray | None
    ) -> "Preconditioner":
        """With no rows: the origin is at these coefficients, and the dense coordinates are uncorrelated, if the
        coefficients' covariance is `root @ root.T`. So are they with a cut that has this row of the root."""
        size, d, by_column = len(design.names), len(design.dense), design.order.argsort()
        inner, origin = lower_root(root[by_column[:d]]), coefficients[by_column]
        if not (abs(np.diagonal(inner)) > 0).all():
            inner = np.eye(d)
        centre = np.zeros(d)
        if cut is not None:
            centre = np.linalg.solve(inner.T, np.linalg.solve(inner, root[by_column[:d]]) @ cut)
        for i in range(d):  # forward substitution
            origin[i] = (origin[i] - inner[i, :i] @ origin[:i]) / inner[i, i]
        rest = np.eye(size), np.zeros((size, 0)), np.zeros(size), -origin, np.ones(size)
        return cls(design, centre, inner, np.eye(d), np.ones(size - d), *rest)

    def matrix(self, covariates: Covariates, rows: slice) -> Matrix:
        dense = self.design.dense_rows(covariates, rows, self.centre)
        sparse = [(each.columns(covariates, rows), each.size) for each in self.design.indicators]
        matrix = Matrix(int(self.design.has_intercept), dense, sparse)
        return matrix if self.inner is None else Matrix(0, self.inner.T @ matrix.with_ones(), sparse)

    def columns(self, covariates: Covariates, rows: slice) -> np.ndarray:
        """In the coordinates, as (coordinates, rows)."""
        return self.pull(self.matrix(covariates, rows).written_out())

    def times(self, u: np.ndarray, covariates: Covariates, rows: int) -> np.ndarray:
        """The columns, in these rows, times coordinates."""
        coefficients = self.push(u)
        return np.concatenate([self.matrix(covariates, s).times(coefficients) for s in slices(rows, len(self.outer))])

    def push(self, u: np.ndarray) -> np.ndarray:
        """From coordinates to the coefficients of a `Matrix`."""
        d = len(self.outer)
        return np.concatenate([self.outer @ u[:d], self.scales * u[d:]]) if len(self.scales) else self.outer @ u

    def pull(self, sums: np.ndarray) -> np.ndarray:
        """From derivatives in those coefficients, along the first axis, to those in the coordinates, in place."""
        d = len(self.outer)
        sums[:d] = self.outer.T @ sums[:d]
        if len(self.scales):
            sums[d:].T[...] *= self.scales
        return sums

    @cached_property
    def basis(self) -> np.ndarray:
        """From coordinates to the formula's coefficients, in its order."""
        d = len(self.outer)
        basis = np.diag(np.concatenate([np.ones(d), self.scales]))
        basis[:d, :d] = self.outer if self.inner is None else self.inner @ self.outer
        if self.design.has_intercept:
            basis[0, :d] -= self.centre @ basis[:d, :d]
        return basis[self.design.order]

    @cached_property
    def absorbed(self) -> np.ndarray:
        """What centring takes off the predictor for each coordinate, where no intercept makes up for it."""
        centres = np.append(self.centre, 0 * self.scales)[self.design.order]
        return centres @ self.basis if self.design.has_cuts else 0 * centres

    @property
    def slights_rows(self) -> bool:
        """Whether weighting rows down has made some column seem far smaller than it is, or seem aliased."""
        of_aliased = np.vecdot(self.aliased.T @ self.gram, self.aliased.T)
        return bool((np.diagonal(self.gram) > _ILL_CONDITIONED**2).any() or (of_aliased > _NO_EFFECT).any())

    @property
    def spans_constant(self) -> bool:
        return self.design.has_intercept or abs(self.constant @ self.gram @ self.constant - 1) < 1e-9

    def involved(self, directions: np.ndarray) -> np.ndarray:
        """Which coefficients change along some directions, beyond what rounding would do."""
        change = abs(self.basis @ directions) * self.sizes[self.design.order, None]
        return (change > 1e-8 * change.max(0)).any(1)


def preconditioners_of(
    designs: Mapping[str, Design], sample: Sample, pilot: Sample | None
) -> dict[str, Preconditioner]:
    """Designs with the first one's columns, as a multinomial's are, share its work."""
    found: dict[str, Preconditioner] = {}
    for name, design in designs.items():
        first = next(iter(found.values()), None)
        is_alike = first and first.design.has_columns_of(design)
        found[name] = replace(first, design=design) if first and is_alike else Preconditioner.of(design, sample, pilot)
    return found


def _orthogonalize(
    design: Design, sample: Sample
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray, np.ndarray, np.ndarray]:
    """The dense columns' centre, the inner and outer matrices, which coordinates have no effect, and the sizes."""
    d, covariates, rows, few = len(design.dense), sample.covariates, sample.rows, sample.spaced(_PROBE)
    if not d:
        return np.zeros(0), None, np.eye(0), np.zeros(0, bool), np.zeros(0)

    def written(covariates: Covariates, rows: slice, centre: np.ndarray) -> np.ndarray:
        return Matrix(int(design.has_intercept), design.dense_rows(covariates, rows, centre), []).with_ones()

    probe = written(few.covariates, slice(0, few.rows), np.zeros(d))
    middle = np.sort(probe)[:, probe.shape[1] // 2]
    away = np.sort(abs(probe - middle[:, None]))
    typical = away[np.arange(d), (np.count_nonzero(away == 0, axis=1) + away.shape[1] - 1) // 2]
    reach = 1 / np.where(typical > 0, _REMOTE * typical, np.inf) * design.discounts_remote_rows
    # Centring costs a copy of each chunk, so columns that are near 0 already are left alone.
    centre = middle * (abs(middle) > _REMOTE * typical) * design.has_intercept * (np.arange(d) > 0)
    centre = middle if design.has_cuts and not sample.known else centre  # a fixed cut cannot move with the centre

    # Remote rows are weighted down: they would otherwise squeeze all the rest into a point.
    triangle = np.zeros((0, d))
    for part in slices(rows, d):
        dense = written(covariates, part, centre)
        dense /= np.maximum((abs(dense - (middle - centre)[:, None]) * reach[:, None]).max(0), 1.0) * rows**0.5
        triangle = np.asarray(np.linalg.qr(np.hstack([triangle.T, dense]).T, mode="r"))
    triangle = np.vstack([triangle, np.zeros((d - len(triangle), d))])
    sizes = np.linalg.norm(triangle, axis=0)
    raw = np.where(sizes + abs(centre) > 0, np.hypot(sizes, centre), 1.0)
    _, spectrum, axes = np.linalg.svd(triangle / raw)
    null = spectrum < _ROUNDING * d**0.5 * max(spectrum[0], 1.0)
    if null.any():
        inner = axes.T / np.where(null, 1.0, spectrum) / raw[:, None]
        if design.has_intercept:  # which must stay the first coordinate
            inner[:, ~null] = inner[:, ~null] @ _turn(triangle[:, 0] @ triangle @ inner[:, ~null])
            inner[:, 0] = np.eye(1, d)[0]
        return centre, inner, np.eye(d), null, raw
    inverse = np.linalg.inv(triangle / sizes) / sizes[:, None]
    if design.has_intercept:
        inverse[:, 0] = np.eye(1, d)[0]
    if abs(inverse * sizes[:, None]).max() > _ILL_CONDITIONED:
        return centre, inverse, np.eye(d), null, raw
    return centre, None, inverse, null, raw


def _turn(first: np.ndarray) -> np.ndarray:
    """An orthogonal matrix whose first column is along this vector."""
    return np.linalg.qr(first[:, None], mode="complete")[0]


def _null_space(gram: np.ndarray) -> np.ndarray:
    if exceeds(gram, _NO_EFFECT * np.eye(len(gram))):
        return np.zeros((len(gram), 0))
    values, axes = np.linalg.eigh(gram)
    return axes[:, values < _NO_EFFECT]
