import numpy as np
import pytest
from scipy import special, stats

from thetahat.numerics.roots import solve_increasing

INF = np.inf


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize(
    ("f", "lower", "upper", "root", "budget"),
    [
        (lambda x: x**3 - 2, -INF, INF, 2 ** (1 / 3), 14),
        (lambda x: special.log_ndtr(x) - np.log(0.01), -INF, INF, special.ndtri(0.01), 14),
        (lambda x: np.log(x / 1e-200), 0, INF, 1e-200, 20),
        (lambda x: x / 1e200 - 1, -INF, INF, 1e200, 30),
        (lambda x: x - 1e-200, -5, 7, 1e-200, 30),
        (lambda x: special.log_ndtr((x - (1e9 + 0.3)) / 1e-3) + np.log(2), -INF, INF, 1e9 + 0.3, 60),
        (lambda x: np.log(1e-12) - np.log1p(-x), 0, 1, 1 - 1e-12, 12),
        (lambda x: np.where(x < -3.7, -INF, INF), -INF, INF, -3.7, 70),
        (lambda x: np.where(x > 2000, np.nan, x - 1999), 0, INF, 1999, 30),
        (lambda x: np.log(x - 5e4) - 12, -INF, INF, 5e4 + np.exp(12), 30),
    ],
)
def test_finds_a_root_at_any_scale_in_few_steps(f, lower, upper, root, budget):
    calls = []
    found = solve_increasing(lambda x: calls.append(x) or f(x), lower, upper)
    assert found == pytest.approx(root, rel=2e-15, abs=0)
    assert len(calls) <= budget
    assert all(lower < x < upper for (x,) in calls)


@pytest.mark.parametrize("guessed", [False, True])
def test_gamma_quantiles_broadcast(guessed):
    shape, q = np.array([[0.05], [1], [30], [1e4]]), np.random.default_rng(0).uniform(0.001, 0.99, 50)
    expected = special.gammaincinv(shape, q)
    guess = 1.1 * expected if guessed else None
    found = solve_increasing(lambda x, a, q: np.log(special.gammainc(a, x) / q), 0, INF, (shape, q), guess=guess)
    np.testing.assert_allclose(found, expected, rtol=1e-12)


def test_poisson_quantiles():
    mean, q = np.array([[0.01], [3], [1e3], [1e5]]), np.random.default_rng(1).uniform(size=50)
    found = solve_increasing(lambda k, m, q: special.pdtr(k, m) - q, 0, INF, (mean, q), integer=True)
    np.testing.assert_array_equal(found, stats.poisson.ppf(q, mean))


def test_the_smallest_integer_on_a_plateau_and_at_the_ends():
    at = np.array([-50, -7, 0, 3, 9, 50])
    found = solve_increasing(lambda k, at: np.minimum(k - at, 0), -7, 9, (at,), integer=True)
    np.testing.assert_array_equal(found, [-7, -7, 0, 3, 9, 9])


def test_no_crossing_gives_an_end_and_nan_gives_nan():
    level = np.array([-2, 2, np.nan])
    for lower, upper in [(0, 1), (-INF, INF)]:
        found = solve_increasing(lambda x, level: np.tanh(x) - level, lower, upper, (level,))
        np.testing.assert_array_equal(found, [lower, upper, np.nan])
    assert np.isnan(solve_increasing(lambda x: np.where(x > 5, np.nan, -1.0), 0, INF))
    assert np.isnan(solve_increasing(lambda x: x, np.nan, 1))
    assert solve_increasing(lambda x, a: x - a, 0, 1, (np.empty(0),)).shape == (0,)
