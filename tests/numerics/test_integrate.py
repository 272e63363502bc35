import mpmath as mp
import numpy as np
import pytest
from scipy import special

from thetahat.numerics.integrate import log_integral

INF = np.inf
ROOT = 0.5 * np.log(2 * np.pi)


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def plain(g, lower, upper):
    return log_integral(lambda x, wrt: (g(x),), lower, upper, (), ())[0]


def normal(x, mean, sd, wrt=()):
    z = (x - mean) / sd
    value = -z * z / 2 - np.log(sd) - ROOT
    return (value, z / sd, (z * z - 1) / sd, -1 / sd**2, -2 * z / sd**2, (1 - 3 * z * z) / sd**2) if wrt else (value,)


def normal_tail(x, mean, sd):
    """The jet of the log of the upper tail."""
    z = (x - mean) / sd
    h = np.sqrt(2 / np.pi) / special.erfcx(z / np.sqrt(2))
    slope = h * (h - z)
    second = (-slope, -slope * z - h, -slope * z * z - 2 * h * z)
    return special.log_ndtr(-z), h / sd, h * z / sd, *(part / sd**2 for part in second)


CASES = {
    "normal": (lambda x: -x * x / 2, -INF, INF, ROOT),
    "far": (lambda x: -((x - 1e9) ** 2) / 2, -INF, INF, ROOT),
    "far tail": (lambda x: -((x - 1e9) ** 2) / 2, 1e9 + 0.5, INF, ROOT + special.log_ndtr(-0.5)),
    "tiny": (lambda x: -((x / 1e-12 + 3) ** 2) / 2, -INF, INF, ROOT + np.log(1e-12)),
    "huge": (lambda x: -x / 1e80, 0, INF, np.log(1e80)),
    "40 sd": (lambda x: -x * x / 2, -INF, -40, ROOT + special.log_ndtr(-40)),
    "singular": (lambda x: -0.95 * np.log(x) - x, 0, INF, special.gammaln(0.05)),
    "more singular": (lambda x: -0.999 * np.log(x) - x, 0, INF, special.gammaln(0.001)),
    "both ends": (lambda x: -0.95 * np.log(x) - 0.95 * np.log1p(-x), 0, 1, special.betaln(0.05, 0.05)),
    "arcsine": (lambda x: -0.5 * np.log((x - 2) * (5 - x)), 2, 5, np.log(np.pi)),
    "pareto": (lambda x: -1.01 * np.log(x), 1, INF, np.log(100)),
    "overflow": (lambda x: -0.51 * np.log1p(x * x), -INF, INF, special.betaln(0.5, 0.01)),
    "far cauchy": (lambda x: -np.log1p((x - 1e9) ** 2), -INF, INF, np.log(np.pi)),
    "kink": (lambda x: -abs(x - 3.3), -INF, INF, np.log(2)),
    "two modes": (lambda x: np.logaddexp(-x * x / 2, -((x - 1e4) ** 2) / 2), -INF, INF, ROOT + np.log(2)),
    "underflow": (lambda x: np.log(np.exp(-x * x / 2) + np.exp(-((x - 90) ** 2) / 2)), -INF, INF, ROOT + np.log(2)),
    "island": (lambda x: np.log(np.exp(-((x - 5000) ** 2) / 2)), -INF, INF, ROOT),
    "nan outside": (lambda x: 0.5 * np.log(1 - (x - 7) ** 2), -INF, INF, np.log(np.pi / 2)),
    "jump": (lambda x: np.where(x < 2.7, 0.0, -INF), 0, INF, np.log(2.7)),
    "sinh": (lambda x: np.log(np.sinh(x)) - 2 * x, 0, INF, -np.log(3)),
    "gumbel": (lambda x: -x - np.exp(-x), -INF, INF, 0),
    "lognormal": (lambda x: -(np.log(x) ** 2) / 800 - np.log(x), 0, INF, ROOT + np.log(20)),
    "huge gumbel": (lambda x: -x / 1e25 - np.exp(-x / 1e25), -INF, INF, np.log(1e25)),
    "nonsense far out": (lambda x: 4 * np.log(1 - (x / np.sqrt(1 + x * x)) ** 2), -INF, INF, special.betaln(0.5, 3.5)),
    "cancellation at an end": (lambda x: -0.2 * np.log(1 - np.exp(-x)) - x, 0, INF, -np.log(0.8)),
    "far mean": (lambda x: np.log(x) - (x - 1e9) ** 2 / 2, 0, INF, ROOT + np.log(1e9)),
}


@pytest.mark.parametrize("name", CASES)
def test_finds_the_mass(name):
    g, lower, upper, expected = CASES[name]
    assert plain(g, lower, upper) == pytest.approx(expected, abs=1e-10, rel=0)


def test_normals_anywhere():
    rng = np.random.default_rng(0)
    sd = 10 ** rng.uniform(-30, 30, 300)
    mean = sd * 10 ** rng.uniform(-2, 9, 300) * rng.choice([-1, 1], 300)
    np.testing.assert_allclose(log_integral(normal, -INF, INF, (mean, sd), ())[0], 0, atol=1e-10)


@pytest.mark.parametrize(
    ("g", "lower", "upper"),
    [
        (lambda x: -np.log(x), 1, INF),
        (lambda x: -np.log(x), 0, 1),
        (lambda x: -np.log1p(-x), 0, 1),
        (lambda x: np.log(1 / x**2), 0, 1),
        (lambda x: np.log(x) - np.log1p(x * x), 0, INF),
        (lambda x: -np.log(x * np.log(x)), 2, INF),
        (lambda x: -np.log(abs(x - 0.3)), 0, 1),
        (lambda x: 0 * x, -INF, INF),
        (lambda x: x, 0, INF),
        (lambda x: x * x, 0, INF),
        (lambda x: np.log(np.exp(x)), 0, INF),
        (lambda x: np.sin(x), 0, INF),
    ],
)
def test_divergence_is_never_finite(g, lower, upper):
    assert not plain(g, lower, upper) < INF


@pytest.mark.parametrize(
    ("mean", "rows", "reach"),
    [(1.0, 3, 40), (1.0, 3000, 5), (1.0, 500, 60), (np.array([[0.0], [2.0]]), 40, 8), (np.linspace(0, 1, 150), 150, 8)],
)
def test_tails_and_their_derivatives(mean, rows, reach):
    x = 2 * np.random.default_rng(1).uniform(-reach, reach, rows)
    found, expected = log_integral(normal, x, INF, (mean, 2.0), (0, 1)), normal_tail(x, mean, 2.0)
    np.testing.assert_allclose(found[0], expected[0], atol=1e-10, rtol=0)
    np.testing.assert_allclose(found[1:], expected[1:], atol=1e-9, rtol=1e-8)
    below = log_integral(normal, -INF, x, (mean, 2.0), ())[0]
    np.testing.assert_allclose(below, special.log_ndtr((x - mean) / 2), atol=1e-10, rtol=0)


def test_overlapping_intervals():
    rng = np.random.default_rng(2)
    lower = rng.uniform(0, 2000, 400)
    upper = lower + 10 ** rng.uniform(-12, 3, 400)
    expected = -lower + np.log(-np.expm1(lower - upper))
    np.testing.assert_allclose(plain(lambda x: -x, lower, upper), expected, atol=1e-10, rtol=0)


@pytest.mark.parametrize("shape", [0.002, 0.05, 3.0])
def test_derivatives_reach_into_a_singular_end(shape):
    def gamma(x, a, wrt):
        return ((a - 1) * np.log(x) - x, np.log(x), 0.0)[: 1 + 2 * len(wrt)]

    with mp.workdps(40):
        expected = [float(d) for d in mp.diffs(lambda a: mp.log(mp.gammainc(a, 0, 2)), shape, 2)]
    np.testing.assert_allclose(log_integral(gamma, 0, 2, (shape,), (0,)), expected, rtol=1e-9)


def test_empty_and_nan():
    jet = log_integral(normal, np.array([1, np.nan, 0]), 1, (np.array([0, 0, np.nan]), 1.0), (0, 1))
    np.testing.assert_array_equal(jet, [[-INF, np.nan, np.nan]] + [[0, np.nan, np.nan]] * 5)
    assert np.isnan(log_integral(normal, 0, INF, (0.0, -1.0), (0, 1))).all()
    assert plain(lambda x: x - INF, 0, INF) == -INF
    assert log_integral(normal, np.empty(0), INF, (0.0, 1.0), ())[0].shape == (0,)
