import numpy as np
import pytest
from scipy import special, stats

from thetahat.numerics import differences
from thetahat.numerics.differences import Stencil, differentiate


def gradient_and_hessian(g, *others):
    return differences.gradient_and_hessian(lambda points: np.array([g(u) for u in points.T]), *others)


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def assert_close(found, gradient, hessian, tolerance=1.0):
    """To 1e-7 of a standard error, and to 1e-6 of the curvature."""
    unit = np.sqrt(abs(np.diag(hessian)))
    np.testing.assert_allclose(found[1] / unit, gradient / unit, atol=1e-7 * tolerance, rtol=0)
    np.testing.assert_allclose((found[2] - hessian) / np.outer(unit, unit), 0, atol=1e-6 * tolerance)


@pytest.mark.parametrize(
    ("loc", "scale"), [(0, 1), (1e9, 1), (0, 1e-9), (0, 1e9), (1e-17, 3), (-5, 1e3), (3e-40, 1e-40)]
)
def test_cauchy_rows_at_any_scale(loc, scale):
    x = loc + scale * np.append([0, 1, 1e4], np.random.default_rng(0).standard_cauchy(200))
    z = (x - loc) / scale
    w = 1 / (1 + z * z)
    expected = [2 * z * w, 1 - 2 * w, 2 * w - 4 * w * w, -4 * z * w * w, 4 * w * w - 2 * w - 1]
    jet = differentiate(stats.cauchy.logpdf)(x, np.float64(loc), np.float64(scale), wrt=(1, 2))
    np.testing.assert_allclose(np.array(jet[1:]) * scale ** np.array([[1.0], [1], [2], [2], [2]]), expected, atol=1e-7)


def test_broadcasts_in_few_calls():
    calls = []
    a, x = np.array([[0.01], [1], [50]]), np.random.default_rng(1).gamma(2, size=100)
    jet = differentiate(lambda x, a: calls.append(1) or stats.gamma.logpdf(x, a))(x, a, wrt=(1,))
    np.testing.assert_allclose(jet[1], np.log(x) - special.digamma(a), atol=1e-9)
    np.testing.assert_allclose(jet[2], -special.polygamma(1, a) + 0 * x, rtol=1e-7)
    assert len(calls) <= 5


def test_flat_and_steep_tails():
    z = np.linspace(-45, 45, 91)
    hazard = np.sqrt(2 / np.pi) / special.erfcx(z / np.sqrt(2))
    bend = hazard * (hazard - z)
    expected = [hazard, hazard * z, -bend, -bend * z - hazard, -bend * z * z - 2 * hazard * z]
    jet = differentiate(stats.norm.logsf)(z, 0.0, 1.0, wrt=(1, 2))
    np.testing.assert_allclose(jet[1:], expected, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("x", [0, 1e-10, 1e-4])
def test_an_argument_that_matters_only_jointly(x):
    jet = differentiate(lambda x, a: special.log_ndtr(a * x) - x * x / 2)(x, 0.0, wrt=(0, 1))
    assert jet[4] == pytest.approx(np.sqrt(2 / np.pi), rel=1e-6)


def test_nan_stays_in_its_place():
    jet = differentiate(np.log)(np.array([np.nan, -1, 0, 2]), wrt=(0,))
    np.testing.assert_allclose(jet[1:], [[np.nan] * 3 + [0.5], [np.nan] * 3 + [-0.25]])
    assert differentiate(np.log)(np.empty(0), wrt=(0,))[2].shape == (0,)
    assert np.isnan(gradient_and_hessian(lambda u: -np.inf, np.zeros(2))[2]).all()
    assert np.isnan(gradient_and_hessian(lambda u: np.nan if u.any() else 0.0, np.zeros(2))[1]).all()


@pytest.mark.parametrize("rows", [3, 20_000])
@pytest.mark.parametrize(("mean", "sd"), [(0, 1), (0, 1e-9), (0, 1e4), (1e9, 1), (1, 1e-9)])
def test_normal_likelihood(rows, mean, sd):
    x = np.random.default_rng(2).normal(mean, sd, rows)
    z = (x - mean) / sd
    found = gradient_and_hessian(
        lambda u: -rows * u[1] - (((x - u[0]) / np.exp(u[1])) ** 2).sum() / 2, [mean, np.log(sd)]
    )
    mixed = -2 * z.sum() / sd
    assert_close(found, [z.sum() / sd, z @ z - rows], np.array([[-rows / sd**2, mixed], [mixed, -2 * z @ z]]))


def test_logistic_regression_and_carried_steps():
    rng = np.random.default_rng(3)
    scales = 10 ** rng.uniform(-4, 8, 12)
    x, y, u = rng.normal(size=(300, 12)) * scales, rng.integers(2, size=300), rng.normal(size=12) / scales / 3
    p, calls, stencil = special.expit(x @ u), [], Stencil()

    def g(u):
        calls.append(1)
        return y @ (x @ u) - np.logaddexp(0, x @ u).sum()

    for _ in range(2):
        calls.clear()
        assert_close(gradient_and_hessian(g, u, stencil), (y - p) @ x, -(x.T * p * (1 - p)) @ x)
    assert len(calls) <= 3 * 12 * 13 + 30
    assert 1e-15 < stencil.noise < 1e-12


@pytest.mark.parametrize("gap", [0, 1e-12, 1e-3])
def test_smooth_up_to_a_wall(gap):
    def g(u):
        return -np.exp(u[0] + 2 * u[1]) - u[1] ** 2 if u[0] >= -gap and u[1] <= gap else -np.inf

    assert_close(gradient_and_hessian(g, np.zeros(2)), [-1, -2], -np.array([[1, 2], [2, 6]]))


@pytest.mark.parametrize("gap", [1e-9, 1e-3])
def test_singular_at_a_wall(gap):
    gap = (1 + gap) - 1
    found = gradient_and_hessian(lambda u: np.log(u[0] - 1), [1 + gap])
    assert_close(found, [1 / gap], np.array([[-1 / gap**2]]))


@pytest.mark.parametrize("noise", [1e-10, 1e-7])
@pytest.mark.parametrize("width", [1e-4, 1, 1e3])
@pytest.mark.parametrize("seed", range(3))
def test_noise_is_measured_and_stepped_over(noise, width, seed):
    rng, stencil = np.random.default_rng(seed), Stencil()
    found = gradient_and_hessian(lambda u: -np.exp(u / width).sum() + noise * rng.normal(), np.zeros(3), stencil)
    np.testing.assert_allclose(found[2] * width**2, -np.eye(3), atol=300 * noise ** (2 / 3))
    assert noise / 10 < stencil.noise < noise * 10


def test_noise_carried_from_far_away_is_dropped():
    found = gradient_and_hessian(lambda u: -np.cosh(u[0]), [1.0], Stencil(np.array([4.0]), 1e-3))
    assert_close(found, [-np.sinh(1)], np.array([[-np.cosh(1)]]))
