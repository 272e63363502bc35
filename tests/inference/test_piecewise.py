"""Formulas with corners, jumps, folds and flat stretches: the interval is their range over the likelihood region."""

import numpy as np
import pytest
from scipy import stats

import thetahat as th

DROP = stats.chi2.ppf(0.95, 1) / 2
CAPABILITY = "min(13 - mean, mean - 7) / (3 * sd)"


@pytest.mark.parametrize(
    ("formula", "image"),
    [
        ("max(shape, 1.5)", lambda low, high: (1.5, high)),
        ("min(shape, 1.5)", lambda low, high: (low, 1.5)),
        ("max(shape, 10)", lambda low, high: (10, 10)),
        ("abs(shape - 1.4)", lambda low, high: (0, high - 1.4)),
        ("(shape - 1.4)^2", lambda low, high: (0, (high - 1.4) ** 2)),
        ("1 / abs(shape - 1)", lambda low, high: (1 / (high - 1), np.inf)),
        ("where(shape > 1, 1, 0)", lambda low, high: (0, 1)),
        ("where(shape > 2, shape, -shape)", lambda low, high: (-2, high)),
        ("max(max(shape, 1.5), 1.5) / 1e12", lambda low, high: (1.5e-12, high / 1e12)),
    ],
)
def test_a_function_of_one_parameter_has_the_image_of_its_interval(formula, image):
    fit = th.fit("weibull", [1, 2, 3, 5, 8, 13])
    expected = image(*fit.ci(method="profile")["shape"])
    assert tuple(fit.derived(formula, method="profile").ci) == pytest.approx(expected, rel=1e-7, abs=0)


def test_an_estimate_on_the_corner():
    low, high = th.fit("bernoulli", [0, 1] * 5).derived("min(p, 1 - p)", method="profile").ci
    assert (low, high) == pytest.approx(((1 - np.sqrt(1 - np.exp(-DROP / 5))) / 2, 0.5))


def test_an_open_end_stays_open_unless_the_formula_caps_it():
    fit = th.fit("weibull", [1500] * 10, event=False, fixed={"shape": 2})
    low = 1500 * np.sqrt(10 / DROP)
    assert tuple(fit.derived("min(scale, 1e4)", method="profile").ci) == pytest.approx((low, 1e4))
    assert tuple(fit.derived("max(scale, 1e4)", method="profile").ci) == pytest.approx((1e4, np.inf))


def test_a_capability_index_in_groups():
    """At each sd, the normal's likelihood region is a stretch of means that has a closed form."""
    samples = np.random.default_rng(0).normal(10, 1, (12, 20))
    fits = th.fit_groups("normal", samples.ravel(), by=np.repeat(np.arange(12), 20))
    for x, *ends in zip(samples, *fits.derived(CAPABILITY, method="profile").ci):
        sd = x.std() * np.exp(np.linspace(-0.5, 0.5, 100_001))
        squared = (2 * DROP / 20 - 2 * np.log(sd / x.std()) + 1) * sd**2 - x.var()
        sd, half, off = sd[squared > 0], np.sqrt(squared[squared > 0]), abs(x.mean() - 10)
        expected = ((3 - off - half) / (3 * sd)).min(), ((3 - np.maximum(off - half, 0)) / (3 * sd)).max()
        assert ends == pytest.approx(expected, rel=2e-5)
