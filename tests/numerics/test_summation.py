import mpmath as mp
import numpy as np
import pytest
from scipy import special

from thetahat.numerics.summation import log_sum

INF = np.inf


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"), mp.workdps(40):
        yield


def plain(g, first, last):
    return log_sum(lambda k, wrt: (g(k),), first, last, (), ())[0]


def geometric(k, rate, wrt=()):
    return (-rate * k, -k, 0.0)[: 1 + 2 * len(wrt)]


def power(k, s, wrt=()):
    return (-s * np.log(k), -np.log(k), 0.0)[: 1 + 2 * len(wrt)]


@pytest.mark.parametrize("rate", [1e-12, 1e-4, 0.05, 0.3, 1.0, 30.0, np.array([[1e-3], [2.0]])])
@pytest.mark.parametrize("rows", [2, 600])
def test_geometric_tails_and_their_derivatives(rate, rows):
    first = np.floor(10 ** np.random.default_rng(0).uniform(-1, 4, rows))
    value, slope, bend = log_sum(geometric, first, INF, (rate,), (0,))
    np.testing.assert_allclose(value, -rate * first - np.log(-np.expm1(-rate)), atol=1e-11, rtol=1e-15)
    np.testing.assert_allclose(slope, -first - 1 / np.expm1(rate), rtol=1e-10, atol=1e-14)
    np.testing.assert_allclose(bend, np.broadcast_to(0.25 / np.sinh(rate / 2) ** 2, bend.shape), rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("s", [1.001, 1.5, 4.0])
@pytest.mark.parametrize("first", [1, 1e12])
def test_hurwitz_zeta(s, first):
    z, z1, z2 = (mp.zeta(s, int(first), order) for order in range(3))
    expected = [float(v) for v in (mp.log(z), z1 / z, z2 / z - (z1 / z) ** 2)]
    np.testing.assert_allclose(log_sum(power, first, INF, (s,), (0,)), expected, rtol=1e-9)
    assert log_sum(power, first, INF, (s,), ())[0] == pytest.approx(expected[0], abs=1e-11, rel=0)


@pytest.mark.parametrize(("rate", "first"), [(1e-12, 1), (1e-12, 1e12), (1e-3, 5000), (0.7, 3)])
def test_logarithmic_series(rate, first):
    integral = mp.quad(lambda t: mp.exp(-first * t) / -mp.expm1(-rate - t), [0, *np.logspace(-14, 3, 18)])
    expected = float(mp.log(integral)) - rate * first
    assert plain(lambda k: -rate * k - np.log(k), first, INF) == pytest.approx(expected, abs=1e-11, rel=0)


@pytest.mark.parametrize(("a", "b"), [(0.05, 0.05), (2, 3), (50, 4e3), (3e3, 50), (1e3, 1e3)])
@pytest.mark.parametrize("n", [1, 30, 1100, 5000])
def test_beta_binomial_against_every_term(a, b, n):
    def g(k):
        return special.gammaln(k + a) - special.gammaln(k + 1) + special.gammaln(n - k + b) - special.gammaln(n - k + 1)

    for first, last in [(0, n), (0, n // 2), (n // 3, n)]:
        expected = special.logsumexp(g(np.arange(first, last + 1)))
        assert plain(g, first, last) == pytest.approx(expected, abs=1e-11, rel=1e-15)


def test_u_shape_over_a_trillion_trials():
    n, a = 1e12, 0.25
    found = plain(lambda k: np.log(special.poch(k + 1, a - 1) * special.poch(n - k + 1, a - 1)), 0, n)
    assert found == pytest.approx(float(mp.log(mp.beta(a, a) * mp.rf(n + 1, 2 * a - 1))), abs=1e-11, rel=0)


@pytest.mark.parametrize("centre", [47.3, 60.1, 777.7, 1e9 + 0.3])
@pytest.mark.parametrize("width", [0.1, 0.7, 2, 5, 40])
@pytest.mark.parametrize("exponent", [1, 2])
def test_narrow_peaks_and_kinks(centre, width, exponent):
    def g(k):
        return -(abs((k - centre) / width) ** exponent)

    expected = special.logsumexp(g(np.arange(max(0, int(centre) - 3000), int(centre) + 3000)))
    assert plain(g, 0, INF) == pytest.approx(expected, abs=1e-11, rel=0)


@pytest.mark.parametrize(("shape", "first", "tolerance"), [(0.5, 1, 1e-9), (2, 1, 1e-11), (2, 1000, 1e-9)])
def test_a_power_law_typed_with_log_gammas(shape, first, tolerance):
    found = plain(lambda k: special.gammaln(k) - special.gammaln(k + shape + 1), first, INF)
    assert found == pytest.approx(float(-mp.log(shape * mp.rf(first, shape))), abs=tolerance, rel=0)


def test_both_ends_infinite():
    assert plain(lambda k: -np.log1p(k * k), -INF, INF) == pytest.approx(np.log(np.pi / np.tanh(np.pi)), abs=1e-11)


def test_empty_nan_and_divergent():
    jet = log_sum(geometric, np.array([3, np.nan, 0, 2]), 2, (np.array([1, 1, np.nan, 1]),), (0,))
    np.testing.assert_array_equal(np.transpose(jet), [[-INF, 0, 0], [np.nan] * 3, [np.nan] * 3, [-2, -2, 0]])
    assert log_sum(power, 1, INF, (1.0,), ())[0] == INF
    assert not plain(lambda k: special.gammaln(k) - special.gammaln(k + 1), 1, INF) < INF
