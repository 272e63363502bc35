"""Interpolants of slow functions."""

import numpy as np
import pytest

from thetahat.numerics.differences import differentiate
from thetahat.numerics.interpolation import Interpolant

X = np.array([1e-9, 0.003, 0.4, 1.2999, 1.3001, 7.0, 1e6])


def kinked(x):
    return np.log(x) + abs(x - 1.3)


@np.errstate(all="ignore")
def test_values_and_derivatives_beside_a_corner_and_an_end():
    value, slope, curvature = Interpolant(differentiate(kinked))(X, wrt=(0,))
    assert value == pytest.approx(kinked(X), rel=1e-8)
    assert slope == pytest.approx(1 / X + np.sign(X - 1.3), rel=1e-5)
    assert curvature[:3] == pytest.approx(-1 / X[:3] ** 2, rel=1e-4)


@np.errstate(all="ignore")
def test_a_value_does_not_depend_on_earlier_calls():
    fresh, used = (Interpolant(differentiate(kinked)) for _ in range(2))
    used(np.linspace(-1, 3, 50))
    assert np.array_equal(fresh(X), used(X))
    assert used(-5.0) == (-np.inf,)
