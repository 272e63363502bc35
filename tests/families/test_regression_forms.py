"""Families in the parameters that a regression uses."""

import pickle

import numpy as np
import pytest
from scipy import stats

from thetahat.families.registry import FAMILIES
from thetahat.families.reparameterization import for_regression
from thetahat.likelihood.distribution import draw

MEANS = np.linspace(0.1, 0.9, 3000)


@pytest.mark.parametrize(
    ("name", "params", "law"),
    [
        ("gamma", {"mean": MEANS, "shape": 2.5}, stats.gamma(2.5, scale=MEANS / 2.5)),
        ("beta", {"mean": MEANS, "precision": 7.0}, stats.beta(7 * MEANS, 7 * (1 - MEANS))),
    ],
)
def test_each_row_is_drawn_at_its_own_mean(name, params, law):
    family = pickle.loads(pickle.dumps(for_regression(FAMILIES[name])))
    x = draw(family, np.random.default_rng(0), len(MEANS), params)
    assert stats.kstest(law.cdf(x), "uniform").pvalue > 0.01
