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

EXACT = {
    "log_kve": lambda order, t: mp.log(mp.besselk(order, mp.exp(t))) + mp.exp(t),
    "log_hyp0f1": lambda b, t: mp.log(mp.hyp0f1(b, mp.exp(t))),
    "log_hyp1f1": lambda a, b, t: mp.log(mp.hyp1f1(a, b, mp.exp(t))),
}
POINTS = {
    "log_kve": [(0.3, -12), (-2.3, 0.5), (40.2, 1), (1.2, 9)],
    "log_hyp0f1": [(0.05, -6), (2.5, 1), (0.7, 8), (30, 15)],
    "log_hyp1f1": [(0.6, 0.1, -5), (27, 13.5, 0), (300, 2, 1), (4, 1.5, 7)],
}


@pytest.mark.parametrize("name", EXACT)
def test_jets_match_mpmath(name):
    count = len(POINTS[name][0])
    once = np.eye(count, dtype=int)
    orders = [0 * once[0], *once, *(once[i] + once[j] for i, j in pairs(count))]
    with mp.workdps(20):
        expected = [[float(mp.diff(EXACT[name], point, order.tolist())) for point in POINTS[name]] for order in orders]
    jet = getattr(special, name)(*np.transpose(POINTS[name]).astype(float), wrt=tuple(range(count)))
    np.testing.assert_allclose(jet, expected, rtol=1e-8, atol=1e-11)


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
