"""Newton steps: solving with a Hessian, for a single problem or a batch."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple, cast

import numpy as np

from thetahat.numerics.batch import Mask, Numbers, add_to_diagonal, diagonal, inner, norm

_WRITTEN_OUT = 5  # up to this size, elimination written out in full beats LAPACK, in a batch and alone
_FEW = 12  # elements of a batch, up to which Python's own arithmetic beats NumPy's
_MANY = 200  # matrices, from which a small determinant written out beats LAPACK
_ROUNDING = 1e-14  # the share of a diagonal entry below which its pivot is rounding error
# A curvature is told from none when it is this many times the floor and the slope.
_CLEAR = 100.0


class NewtonStep(NamedTuple):
    step: np.ndarray  # solves (floor - hessian) @ step = gradient
    increase: Numbers  # that the quadratic model predicts of the step
    length: Numbers
    concave: Mask
    definite: Mask  # concave beyond doubt, in every direction
    conditioning: Numbers  # near 1 for independent coordinates, near 0 on a thin ridge or a nearly level top


def solve(hessian: np.ndarray, gradient: np.ndarray, floor: Numbers | float = 0.0) -> NewtonStep:
    """The Newton step, with `floor` added to the curvature in every direction."""
    k = len(gradient)
    if k <= _WRITTEN_OUT:
        if gradient.ndim == 1:
            return _elimination(k)(hessian.tolist(), gradient.tolist(), floor)
        if gradient.ndim == 2 and 0 < gradient.shape[1] <= _FEW and hessian.shape[2:] == gradient.shape[1:] and k:
            floors = (floor + np.zeros(gradient.shape[1])).tolist()
            solved = map(_elimination(k), hessian.transpose(2, 0, 1).tolist(), gradient.T.tolist(), floors)
            steps, *others = map(np.array, zip(*solved))
            return NewtonStep(steps.T, *others)
        return _elimination(k)(hessian, gradient, floor)
    if gradient.ndim == 1:
        return _cholesky(hessian, gradient, floor)
    floors = np.broadcast_to(floor, gradient.shape[1:])
    with suppress(np.linalg.LinAlgError):
        return _all_concave(hessian, gradient, floors)
    each = [_cholesky(hessian[..., i], gradient[:, i], floors[i]) for i in range(len(floors))]
    return NewtonStep(*(np.stack(field, axis=-1) for field in zip(*each)))


def covariance(hessian: np.ndarray) -> np.ndarray:
    """The inverse of minus a definite Hessian."""
    k = len(hessian)
    if k <= _WRITTEN_OUT:
        rows = hessian.tolist() if hessian.ndim == 2 else hessian
        columns = [_elimination(k)(rows, [float(i == j) for j in range(k)], 0.0).step for i in range(k)]
        return np.array(columns).reshape(hessian.shape)
    scale = np.abs(diagonal(hessian)) ** -0.5
    scales = scale * scale[:, None]
    return np.linalg.inv((-hessian * scales).T).T * scales


def log_determinant(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of a batch: each determinant's sign, and the logarithm of its size."""
    if len(matrix) > 3 or matrix[0, 0].size < _MANY:
        sign, size = np.linalg.slogdet(matrix.T)
        return sign.T, size.T
    value = _expanded(matrix, range(len(matrix)))
    return np.sign(value), np.log(abs(value))


def _expanded(rows: np.ndarray, columns: Sequence[int]) -> np.ndarray:
    """A determinant, by the cofactors of its first row."""
    if len(columns) == 1:
        return rows[0, columns[0]]
    terms = [rows[0, j] * _expanded(rows[1:], [i for i in columns if i != j]) for j in columns]
    return sum(terms[2::2], terms[0]) - sum(terms[3::2], terms[1])


def exceeds(matrix: np.ndarray, other: np.ndarray) -> bool:
    """Whether the difference of two symmetric matrices is positive definite."""
    try:
        return bool(np.isfinite(np.linalg.cholesky(matrix - other)[-1, -1]))
    except np.linalg.LinAlgError:
        return False


def principal_axes(hessian: np.ndarray, floor: Numbers) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors that are conjugate in the Hessian, as (axes, k) or (axes, k, batch), and the curvature along each.
    They are found with each coordinate scaled by its own curvature, and the least determined comes first."""
    scale = (np.abs(diagonal(hessian).T) + _CLEAR * np.asarray(floor)[..., None]) ** -0.5
    scaled = -hessian.T * scale[..., None] * scale[..., None, :]
    curvature, axes = np.linalg.eigh(np.where(np.isfinite(scaled), scaled, 0.0))
    axes *= scale[..., None]
    squared = (axes * axes).sum(-2)
    return (curvature / squared).T, (axes / np.sqrt(squared)[..., None, :]).T


def modified_step(hessian: np.ndarray, gradient: np.ndarray, floor: Numbers, radius: Numbers) -> np.ndarray:
    """An ascent step for any Hessian, by eigenvalue modification: Newton's along each eigenvector with the curvature
    made negative, and no longer than `radius`.

    Limiting each axis alone lets well-determined directions converge while a flat one is still on its way.
    """
    g, floor, radius = gradient.T, np.asarray(floor)[..., None], np.asarray(radius)[..., None]
    scale = (np.abs(diagonal(hessian).T) + np.abs(g) + floor) ** -0.5
    scaled = -hessian.T * scale[..., None] * scale[..., None, :]
    curvature, axes = np.linalg.eigh(np.where(np.isfinite(scaled), scaled, 0.0))
    axes *= scale[..., None]
    slope = (g[..., None] * axes).sum(-2)
    squared = (axes * axes).sum(-2)
    magnitude = np.abs(curvature) + floor * squared + 1e-15
    length = np.abs(slope) / magnitude
    length = np.where(
        curvature < -0.2, np.maximum(length, magnitude**-0.5), length
    )  # leave a saddle or a trough briskly
    length = np.copysign(np.minimum(length, radius / np.sqrt(squared)), slope)
    return (axes * length[..., None, :]).sum(-1).T


@cache
def _elimination(k: int) -> Callable[..., NewtonStep]:
    """LDL elimination for size k with its loops unrolled; the entries may be numbers or arrays."""
    span = range(k)
    lines = ["increase = size = 0.0 * floor", "concave = definite = increase == 0", "conditioning = increase + 1.0"]
    for j in span:
        for i in range(j, k):
            lines.append(f"c{i}_{j} = -h[{i}][{j}]" + "".join(f" - l{i}_{p} * c{j}_{p}" for p in range(j)))
        lines += [
            # The floor in earlier pivots seeps into this one.
            f"f{j} = floor" + "".join(f" + l{j}_{p} * l{j}_{p} * f{p}" for p in range(j)),
            f"top = abs(h[{j}][{j}])",
            f"concave = concave & (c{j}_{j} + floor > 0)",
            f"definite = definite & (c{j}_{j} > {_CLEAR} * (f{j} + abs(g[{j}])) + {_ROUNDING} * top)",
            f"d{j} = abs(c{j}_{j} + floor) + 1e-300",
            f"conditioning = conditioning * (d{j} / (top + floor + 0.1))",
            f"y{j} = g[{j}]" + "".join(f" - l{j}_{p} * y{p}" for p in range(j)),
            *(f"l{i}_{j} = c{i}_{j} / d{j}" for i in range(j + 1, k)),
        ]
    for j in reversed(span):
        lines += [
            f"s{j} = y{j} / d{j}" + "".join(f" - l{i}_{j} * s{i}" for i in range(j + 1, k)),
            f"increase, size = increase + g[{j}] * s{j}, size + s{j} * s{j}",
        ]
    step = f"array([{', '.join(f's{j}' for j in span)}])" if k else "array(g)"
    lines.append(f"return NewtonStep({step}, increase / 2, size**0.5, concave, definite, conditioning)")
    namespace: dict[str, Callable[..., object]] = {"NewtonStep": NewtonStep, "array": np.array}
    exec("\n    ".join(["def eliminate(h, g, floor):", *lines]), namespace)
    return cast(Callable[..., NewtonStep], namespace["eliminate"])


def _all_concave(hessian: np.ndarray, gradient: np.ndarray, floor: np.ndarray) -> NewtonStep:
    """A batch in one call, which fails if any element is not concave."""
    matrix, top = -hessian, np.abs(diagonal(hessian))
    add_to_diagonal(matrix, floor)
    pivots = diagonal(np.linalg.cholesky(matrix.T).T) ** 2
    step = np.linalg.solve(matrix.T, gradient.T[..., None])[..., 0].T
    definite = (pivots > _CLEAR * (floor + np.abs(gradient)) + _ROUNDING * top).all(0)
    conditioning = (pivots / (top + floor + 0.1)).min(0)
    return NewtonStep(step, inner(gradient, step) / 2, norm(step), (pivots > 0).all(0), definite, conditioning)


def _cholesky(hessian: np.ndarray, gradient: np.ndarray, floor: Numbers | float) -> NewtonStep:
    from scipy.linalg import lapack

    top = np.abs(np.diagonal(hessian))
    matrix = np.negative(hessian, order="C").T  # in LAPACK's order, so that it is not copied again
    add_to_diagonal(matrix, floor)
    factor, failed = lapack.dpotrf(matrix, lower=True, clean=False, overwrite_a=True)
    if failed:
        return NewtonStep._make([gradient, 0.0 * float(gradient.sum() + hessian.sum()), np.inf, False, False, 0.0])
    step, _ = lapack.dpotrs(factor, gradient, lower=True)
    pivots = np.diagonal(factor) ** 2
    definite = bool((pivots > _CLEAR * (floor + np.abs(gradient)) + _ROUNDING * top).all())
    conditioning = float((pivots / (top + floor + 0.1)).min())
    increase, length = float(gradient @ step) / 2, float(np.linalg.norm(step))
    return NewtonStep._make([step, increase, length, True, definite, conditioning])


def lower_root(root: np.ndarray) -> np.ndarray:
    """The square, lower triangular L with `L @ L.T == root @ root.T`. That product would lose twice the digits."""
    triangle = np.asarray(np.linalg.qr(root.T, mode="r")).T if root.size else root[:, :0]
    return (
        np.pad(triangle * np.where(np.diagonal(triangle) < 0, -1, 1), ((0, 0), (0, len(root) - triangle.shape[1])))
        + 0.0
    )


def covariance_root(cov: np.ndarray) -> np.ndarray:
    """An R with `R @ R.T == cov`, which may be singular. The row of a variance that is 0 is exactly 0."""
    sd = np.sqrt(np.diagonal(cov))
    root, varies = np.zeros(cov.shape), np.flatnonzero((sd > 0) & (sd < np.inf))
    correlation = cov[np.ix_(varies, varies)] / sd[varies] / sd[varies, None]
    try:
        factor = np.linalg.cholesky(correlation)
    except np.linalg.LinAlgError:
        values, axes = np.linalg.eigh(correlation)
        factor = axes * np.sqrt(values.clip(0))
    root[np.ix_(varies, varies)] = sd[varies, None] * factor
    return root
