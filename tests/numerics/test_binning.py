"""Sums on a grid, against the sums over the values themselves."""

import numpy as np
import pytest

from thetahat.numerics.binning import binned


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("centre", "unit", "low"), [(0, 1, 0), (0, 1e-60, 0), (5, 3, 5), (-7, 1e9, -np.inf), (1e4, 1, -np.inf)]
)
def test_parabolas_are_exact_and_smooth_functions_nearly(centre, unit, low, weighted):
    rng = np.random.default_rng(1)
    z = rng.standard_t(5, 100_000) if low == -np.inf else rng.gamma(2, 1, 100_000)
    x, weights = centre + unit * z, rng.uniform(0, 3, len(z)) if weighted else None
    before = x.copy()
    for rule, slack in zip(binned(x, weights, low, 10_000), (1, 8)):
        z, nodes = (x - centre) / unit, (rule.nodes - centre) / unit
        for f, error in ((np.ones_like, 1e-8), (np.square, 1e-6), (lambda z: np.log1p(z * z), 1e-7 * slack)):
            assert rule.weights @ f(nodes) == pytest.approx(
                (f(z) * (weights if weighted else 1)).sum(), abs=error, rel=0
            )
    assert (x == before).all()


def test_values_that_no_grid_suits():
    rng = np.random.default_rng(2)
    assert binned(np.exp(rng.normal(0, 30, 50_000)), None, 0.0, 5000) is None
    assert binned(1 + 1e-14 * rng.random(50_000), None, 0.0, 5000) is None
