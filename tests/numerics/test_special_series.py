"""The special functions that are sums or integrals of positive terms, against mpmath and closed forms."""

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

from thetahat.families.from_scipy import from_scipy
from thetahat.likelihood.distribution import log_density
from thetahat.numerics import special
from thetahat.numerics.differences import differentiate
from thetahat.numerics.jets import pairs

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:thetahat")  # callers silence NumPy


def shifted_chi(k, m):
    """By the parabolic cylinder function (DLMF 12.5.1)."""
    return mp.log(mp.pcfd(-k, -m)) + mp.loggamma(k) - m * m / 4 + k / 2 * (1 - mp.log(k))


def tukey(z, lam):
    def excess(t):
        return ((1 + mp.exp(-t)) ** -lam - (1 + mp.exp(t)) ** -lam) / lam - z

    t = mp.findroot(excess, 0.0)
    return -mp.log((1 + mp.exp(-t)) ** (1 - lam) + (1 + mp.exp(t)) ** (1 - lam))


EXACT = {
    "log_euler_integral": lambda a, b, c, z: mp.log(mp.beta(a, b) * mp.hyp2f1(c, a, a + b, -z)),
    "log_shifted_chi": shifted_chi,
    "log_tukey": tukey,
    "log_kve": lambda order, t: mp.log(mp.besselk(order, mp.exp(t))) + mp.exp(t),
    "log_hyp0f1": lambda b, t: mp.log(mp.hyp0f1(b, mp.exp(t))),
    "log_hyp1f1": lambda a, b, t: mp.log(mp.hyp1f1(a, b, mp.exp(t))),
}
POINTS = {
    "log_euler_integral": [(13.8, 3.1, 2.5, 5.2), (0.01, 0.3, -4.1, -0.7), (200.3, 0.05, 90.1, 0.6)],
    "log_shifted_chi": [(1.01, -0.7), (2.2, 7), (15.3, 0.2), (60.4, -3)],
    "log_tukey": [(-6, -0.8), (1.5, 0.14), (-0.6, 1.5), (0.25, 3.1)],
    "log_kve": [(0.3, -12), (-2.3, 0.5), (40.2, 1), (1.2, 9)],
    "log_hyp0f1": [(0.05, -6), (2.5, 1), (0.7, 8), (30, 15)],
    "log_hyp1f1": [(0.6, 0.1, -5), (27, 13.5, 0), (300, 2, 1), (4, 1.5, 7)],
}


def exact_jet(name, points):
    count = len(points[0])
    once = np.eye(count, dtype=int)
    orders = [0 * once[0], *once, *(once[i] + once[j] for i, j in pairs(count))]
    with mp.workdps(20):
        return [[float(mp.diff(EXACT[name], point, order.tolist())) for point in points] for order in orders]


@pytest.mark.parametrize("name", EXACT)
def test_jets_match_mpmath(name):
    points = np.transpose(POINTS[name]).astype(float)
    jet = getattr(special, name)(*points, wrt=tuple(range(len(points))))
    np.testing.assert_allclose(jet, exact_jet(name, POINTS[name]), rtol=1e-8, atol=1e-11)


@pytest.mark.parametrize(("df", "error"), [(0.7, 1e-4), (3, 1e-6), (10, 1e-9), (1e7, 1e-9)])
def test_the_studentized_range_of_two_is_a_folded_t(df, error):
    q, params = np.array([0.01, 1, 4, 15]), {"k": 2.0, "df": df, "loc": 0.0, "scale": 1.0}
    found = log_density(from_scipy(stats.studentized_range), q, params)
    assert found == pytest.approx(stats.t.logpdf(q, df, scale=2**0.5) + np.log(2), abs=error)


@pytest.mark.parametrize(("k", "df"), [(1.5, 4), (20, 5), (100, 300)])
def test_the_studentized_range_is_a_density_with_these_derivatives(k, df):
    q, params = np.exp(np.arange(-40, 8, 0.05)), {"k": k, "df": df, "loc": 0.0, "scale": 1.0}
    assert 0.05 * q @ np.exp(log_density(from_scipy(stats.studentized_range), q, params)) == pytest.approx(1, abs=1e-6)
    point = np.array([1.3, k, df])
    differenced = differentiate(lambda *values: special.log_range_integral(*values)[0])(*point, wrt=(0, 1, 2))
    np.testing.assert_allclose(special.log_range_integral(*point, wrt=(0, 1, 2)), differenced, rtol=1e-4, atol=1e-7)


def test_rows_of_one_order_share_their_nodes():
    log_x = np.array([-3.0, 0.5, 2.0])
    jet = special.log_kve(np.float64(-2.3), log_x, wrt=(0, 1))
    np.testing.assert_allclose(jet, exact_jet("log_kve", [(-2.3, each) for each in log_x]), rtol=1e-8, atol=1e-11)


@pytest.mark.parametrize("name", EXACT)
def test_many_elements_are_taken_in_blocks(name):
    function, points = getattr(special, name), np.transpose(POINTS[name]).astype(float)
    for wrt in ((), (1,)):
        alone = np.transpose([function(*point, wrt=wrt) for point in points.T])
        together = function(*np.repeat(points[:, None], 300, 1), wrt=wrt)
        np.testing.assert_allclose(together, np.repeat(alone[:, None], 300, 1), rtol=1e-9, atol=1e-12)


def test_a_bessel_function_that_overflows():
    assert special.log_kve(np.float64(300), np.float64(-2))[0] == pytest.approx(float(EXACT["log_kve"](300, -2)))


def test_the_sum_of_three_uniform_values():
    """Its density is z^2 / 2 up to 1, and 3/4 - (z - 3/2)^2 from there to 2."""
    jet = special.log_irwin_hall(np.array([0.5, 1.5]), np.float64(3), wrt=(0,))
    np.testing.assert_allclose(jet, [np.log([1 / 8, 3 / 4]), [4, 0], [-8, -8 / 3]], atol=1e-14)
