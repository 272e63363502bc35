"""What every family must satisfy, present and future. The expected values are SciPy's and mpmath's."""

import itertools

import composed_reference
import mpmath
import numpy as np
import pytest
import reference
from precise import in_mpmath
from scipy import integrate, stats

import thetahat as th
from thetahat.families.registry import FAMILIES, lookup
from thetahat.likelihood import distribution

NAMES = [*FAMILIES, *composed_reference.EXAMPLES]
pytestmark = pytest.mark.parametrize("family", list(map(lookup, NAMES)), ids=NAMES)

SPLICE = 10.0  # where the density of one example jumps
SHARES = np.array([0.001, 0.1, 0.37, 0.5, 0.9, 0.999])


def example(family):
    return family.about.example if family.name in FAMILIES else composed_reference.example(family)


def shares(family):
    """Of the lives that end."""
    return SHARES * (1 - example(family).get("p_cure", 0))


def points(family):
    return np.unique(distribution.quantile(family, shares(family), example(family)))


def scipy_twin(family):
    return reference.law(family)(**example(family))


def truth(family):
    return {name: example(family)[name] for name in family.params}


def test_density_adds_up_to_one(family):
    def density(x):
        return np.exp(distribution.log_density(family, x, example(family)))

    if family.discrete:
        total = density(np.arange(-100, 100_000)).sum()
    else:
        low, high = distribution.support_ends(family, example(family))
        total = sum(
            integrate.quad(density, a, b)[0]
            for a, b in itertools.pairwise(sorted({low, *points(family), np.clip(SPLICE, low, high), high}))
        )
        total += density(0.0) if family.atom else 0.0
    assert total + example(family).get("p_cure", 0) == pytest.approx(1, abs=1e-7)


def test_density_agrees_with_scipy_and_with_its_printed_formula(family):
    x, twin = points(family), scipy_twin(family)
    ours = distribution.log_density(family, x, example(family))
    assert ours == pytest.approx((twin.logpmf if family.discrete else twin.logpdf)(x), rel=1e-10, abs=1e-11)
    with mpmath.workdps(40):
        printed = [float(mpmath.log(in_mpmath(family, family.pdf, {**example(family), "x": each}))) for each in x]
    assert ours == pytest.approx(printed, rel=1e-12, abs=1e-12)


def test_tails_agree_with_scipy(family):
    x, twin = points(family), scipy_twin(family)
    start = twin.cdf(-np.pi) if family.periodic else 0.0  # SciPy cuts the circle opposite the location
    lower, upper = (np.exp(distribution.log_tail(family, x, example(family), side)) for side in (False, True))
    assert lower == pytest.approx(twin.cdf(x) - start, rel=1e-8)
    assert upper == pytest.approx(twin.sf(x) + start, rel=1e-8, abs=1e-14)  # some of these are 1 - cdf


def test_quantile_inverts_the_tail(family):
    x = distribution.quantile(family, shares(family), example(family))
    at, before = (np.exp(distribution.log_tail(family, each, example(family), False)) for each in (x, x - 1))
    if family.discrete:
        assert (before < SHARES).all()
        assert (at >= SHARES - 1e-12).all()
    else:
        least = scipy_twin(family).cdf(0.0) if family.atom else 0.0
        assert at == pytest.approx(np.maximum(shares(family), least), rel=1e-9)


def test_sampler_agrees_with_the_tail(family):
    x = distribution.draw(family, np.random.default_rng(1), 20_000, example(family))
    at = points(family)
    expected = np.exp(distribution.log_tail(family, at, example(family), False))
    for place, share in zip(at, expected):
        assert stats.binomtest(int((x <= place).sum()), len(x), share).pvalue > 1e-4


def test_score_and_hessian_agree_with_numerical_derivatives(family):
    for kind in reference.kinds_of(family):
        keywords = reference.observations(family, example(family), kind, 40, np.random.default_rng(2))
        outcome = th.fit(family, **keywords)._estimation
        k = outcome.size
        u, step = 0.05 * np.cos(np.arange(1.0, k + 1)), 1e-5
        with np.errstate(all="ignore"):
            value, gradient, hessian, _ = outcome.likelihood(u)
            params = dict(zip(outcome.names, outcome.parameters.values(u)))
            ahead, behind = ([outcome.likelihood(u + side * step * way) for way in np.eye(k)] for side in (1, -1))
        assert value == pytest.approx(reference.loglik(family, params, keywords), rel=1e-9), kind
        slopes = [(a.value - b.value) / (2 * step) for a, b in zip(ahead, behind)]
        bends = np.array([(a.gradient - b.gradient) / (2 * step) for a, b in zip(ahead, behind)])
        assert gradient == pytest.approx(slopes, rel=1e-6, abs=1e-6), kind
        assert hessian == pytest.approx(bends, rel=1e-6, abs=1e-6), kind


def test_fit_recovers_simulated_parameters(family):
    for kind in reference.kinds_of(family):
        keywords = reference.observations(family, example(family), kind, 3000, np.random.default_rng(3))
        keywords.pop("weights", None)  # random weights would make the sample look larger than it is
        fit = th.fit(family, **keywords)
        assert fit.loglik >= fit.loglik_at(**truth(family)), kind
        assert 2 * (fit.loglik - fit.loglik_at(**truth(family))) < stats.chi2.isf(1e-5, 2 * len(family.params)), kind
        if kind == "exact":
            assert fit.params == pytest.approx(truth(family), rel=0.25)


def test_mean_and_frozen_distribution_agree_with_scipy(family):
    keywords = reference.observations(
        family, example(family), reference.kinds_of(family)[0], 500, np.random.default_rng(4)
    )
    fit = th.fit(family, **keywords)
    twin = reference.law(family)(**{**example(family), **fit.params})
    if np.isfinite(twin.mean()):
        assert fit.mean(method="wald").value == pytest.approx(twin.mean(), rel=1e-7)
    else:
        with pytest.raises(th.NoEstimateError, match="no mean"):
            fit.mean()
    if family.about.scipy:
        frozen = fit.to_scipy()
        assert (frozen.logpmf if family.discrete else frozen.logpdf)(keywords["x"]).sum() == pytest.approx(fit.loglik)
