"""The Bessel and hypergeometric functions of several arguments, against mpmath."""

import mpmath as mp
import numpy as np
import pytest

from thetahat.numerics import special
from thetahat.numerics.jets import pairs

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
