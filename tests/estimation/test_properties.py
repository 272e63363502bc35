"""Invariances that hold for every family and kind of observation."""

import zlib

import numpy as np
import pytest
import reference

import thetahat as th
from thetahat.families.registry import FAMILIES

EVERY = pytest.mark.parametrize("family", FAMILIES.values(), ids=list(FAMILIES))
WITH_UNITS = [family for family in FAMILIES.values() if not family.discrete and family.values.high == np.inf]
WITH_INTERVALS = [family for family in FAMILIES.values() if not family.discrete and not family.periodic]


@pytest.fixture(params=range(3))
def seed(request):
    """Seeds of each test's own, so that the tests between them meet every kind of observation."""
    return zlib.crc32(request.node.name.encode())


def sample(family, seed, n=40):
    rng = np.random.default_rng(seed)
    return reference.observations(family, family.about.example, rng.choice(reference.kinds_of(family)), n, rng)


def by_row(keywords, change):
    def changed(value):
        return tuple(map(changed, value)) if isinstance(value, tuple) else change(value) if np.ndim(value) else value

    return {name: changed(value) for name, value in keywords.items()}


def assert_same_status(fit, other):
    if fit.family.name.endswith("pearson3") and "not_converged" in (fit.status, other.status):
        pytest.xfail("In narrow windows the mean and sd can run off while the end stays, and the search stalls.")
    assert other.status == fit.status


def assert_same(fit, other):
    assert_same_status(fit, other)
    assert other.loglik == pytest.approx(fit.loglik, abs=1e-6)
    if fit.has_estimate:
        assert other.params == pytest.approx(fit.params, rel=1e-6)
        assert other.se == pytest.approx(fit.se, rel=1e-4, nan_ok=True)


@pytest.mark.parametrize("family", WITH_UNITS, ids=[family.name for family in WITH_UNITS])
def test_a_change_of_units_changes_only_the_units(family, seed):
    keywords, unit = sample(family, seed), (1e-12, 0.3048, 1e12)[seed % 3]
    scaled = keywords | by_row(
        {name: value for name, value in keywords.items() if not name.endswith(("censored", "weights"))},
        lambda values: values * unit,
    )
    fit, other = th.fit(family, **keywords), th.fit(family, **scaled)
    exact = np.equal(*keywords["interval"]) if "interval" in keywords else np.ones(len(keywords["x"]), bool)
    exact &= ~(keywords.get("right_censored", np.False_) | keywords.get("left_censored", np.False_))
    exact &= ~family.values.has_mass(keywords["interval"][1] if "interval" in keywords else keywords["x"])
    densities = np.sum(exact * keywords.get("weights", 1))
    assert_same_status(fit, other)
    assert other.loglik + densities * np.log(unit) == pytest.approx(fit.loglik, abs=1e-6)
    if fit.has_estimate:
        ours, theirs = (each.quantile([0.2, 0.9], method="wald") for each in (fit, other))
        assert theirs.value / unit == pytest.approx(ours.value, rel=1e-6)
        assert theirs.se / unit == pytest.approx(ours.se, rel=1e-4, nan_ok=True)


@EVERY
def test_row_order_changes_nothing(family, seed):
    keywords = sample(family, seed)
    order = np.random.default_rng(seed).permutation(40)
    assert_same(th.fit(family, **keywords), th.fit(family, **by_row(keywords, lambda values: values[order])))


@EVERY
def test_a_weight_of_k_is_k_rows(family, seed):
    keywords = sample(family, seed)
    keywords.pop("weights", None)
    weights = np.random.default_rng(seed).integers(0, 4, 40)
    repeated = by_row(keywords, lambda values: np.repeat(values, weights))
    assert_same(th.fit(family, **repeated), th.fit(family, weights=weights, **keywords))


@pytest.mark.parametrize("family", WITH_INTERVALS, ids=[family.name for family in WITH_INTERVALS])
def test_a_shrinking_interval_tends_to_the_exact_value(family, seed):
    x = reference.observations(family, family.about.example, "exact", 41, np.random.default_rng(seed))["x"]
    exact = th.fit(family, x)
    for width in (1e-4, 1e-7, 1e-10):
        lower, upper = x - width * abs(x), x + width * abs(x)
        fit = th.fit(family, interval=(lower, upper))
        assert fit.status == exact.status
        assert fit.loglik - np.log((upper - lower)[x != 0]).sum() == pytest.approx(
            exact.loglik, abs=1e-5 + 2000 * width
        )
        if exact.has_estimate:
            assert fit.params == pytest.approx(exact.params, rel=1e-6 + 100 * width)
            if exact.status == "interior":  # a Laplace's median row has a score of 0 once it is an interval
                assert fit.se == pytest.approx(exact.se, rel=0.02)


@EVERY
def test_no_nearby_point_beats_the_estimate(family, seed):
    keywords, rng = sample(family, seed), np.random.default_rng(seed)
    fit = th.fit(family, **keywords)
    centre = fit.params if fit.has_estimate else {name: family.about.example[name] for name in family.params}
    steps = rng.normal(size=(len(centre), 60, 1)) * 10.0 ** rng.uniform(-4, -1, (60, 1))
    points = {
        name: value + step * abs(family.about.example[name]) for (name, value), step in zip(centre.items(), steps)
    }
    inside = np.all([family.domains[name].contains(values[:, 0]) for name, values in points.items()], 0)
    values = reference.loglik(family, {name: values[inside] for name, values in points.items()}, keywords)
    assert np.nanmax(values) <= fit.loglik + 1e-7
