"""Intervals from r*: against its textbook formulas, and against the exact intervals that it approximates."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special, stats

import thetahat as th

RNG = np.random.default_rng(7)
LIVES = np.sort(10 * RNG.weibull(1.5, 12))
Z = stats.norm.ppf(0.95)


def modified_root(r, q):
    return r + np.log(q / r) / r


def test_the_rate_of_an_exponential_by_the_formula():
    n, fit = len(LIVES), th.fit("exponential", LIVES)
    ratios = np.array(fit.ci(0.9, "modified")["rate"]) * LIVES.mean()
    r = np.sign(1 - ratios) * np.sqrt(2 * n * (ratios - 1 - np.log(ratios)))
    assert modified_root(r, np.sqrt(n) * (1 - ratios)) == pytest.approx([Z, -Z], abs=1e-4)
    assert ratios == pytest.approx(stats.gamma.ppf([0.05, 0.95], n) / n, rel=2e-4)


def test_the_mean_of_a_normal_by_the_formula():
    n, ends = len(LIVES), th.fit("normal", LIVES).ci(0.9, "modified")["mean"]
    t = (LIVES.mean() - np.array(ends)) / LIVES.std()
    r = np.sign(t) * np.sqrt(n * np.log1p(t * t))
    assert modified_root(r, np.sqrt(n) * t / (1 + t * t)) == pytest.approx([Z, -Z], abs=1e-4)


def test_the_shape_of_a_gamma_by_the_formula():
    n, fit = len(LIVES), th.fit("gamma", LIVES)
    best, interval = stats.gamma.fit(LIVES, floc=0)[0], fit.ci(0.9)["shape"]
    ends = np.array(interval)
    top, *heights = (stats.gamma.logpdf(LIVES, a, scale=LIVES.mean() / a).sum() for a in (best, *ends))
    r = np.sign(best - ends) * np.sqrt(2 * (top - np.array(heights)))
    q = (best - ends) * np.sqrt(n * (special.polygamma(1, best) - 1 / best) * ends / best)
    assert interval.method == "modified" and modified_root(r, q) == pytest.approx([Z, -Z], abs=1e-4)


def conditional_chances(x, failures, shape, b10):
    """That the truth is below each of these, exactly, given the configuration of a Weibull sample that is stopped at a
    failure. It is the posterior under the invariant prior, with the scale integrated out."""
    shapes = np.geomspace(0.02, 30, 20_001)
    totals = (x ** shapes[:, None]).sum(1)
    weights = special.softmax(
        (failures - 1) * np.log(shapes) + shapes * np.log(x[:failures]).sum() - failures * np.log(totals)
    )
    below = np.cumsum(weights) - weights / 2
    of_b10 = [weights @ special.gammaincc(failures, -np.log(0.9) * totals / end**shapes) for end in b10]
    return [*np.interp(shape, shapes, below), *of_b10]


@pytest.mark.parametrize("failures", [12, 6])
def test_a_weibull_is_near_its_exact_conditional_bounds_at_each_end(failures):
    x = np.minimum(LIVES, LIVES[failures - 1])
    fit = th.fit("weibull", x, event=np.arange(12) < failures)
    default, plain = (
        conditional_chances(x, failures, fit.ci(0.9, method)["shape"], fit.quantile(0.1, 0.9, method).ci)
        for method in ("auto", "profile")
    )
    assert default == pytest.approx([0.05, 0.95] * 2, abs=0.006)
    assert plain[0] > 0.08 and plain[2] > 0.08


def test_a_sample_that_is_censored_at_a_time_by_severinis_formula():
    x, failed = np.minimum(LIVES, 9.0), LIVES < 9

    def by_row(shape, scale):
        return np.where(failed, stats.weibull_min.logpdf(x, shape, scale=scale), -((x / scale) ** shape))

    def slopes(function, at, h=1e-4):
        return np.array([(function(*(at + step)) - function(*(at - step))) / (2 * h) for step in h * np.eye(2)])

    def information(at):
        return -slopes(lambda *point: slopes(by_row, np.array(point)).sum(1), at)

    fit = th.fit("weibull", x, event=failed)
    top, found = np.array(list(fit.params.values())), []
    scores = slopes(by_row, top)
    for shape in fit.ci(0.9)["shape"]:
        held = np.array([shape, ((x**shape).sum() / failed.sum()) ** (1 / shape)])
        r = np.sign(top[0] - shape) * np.sqrt(2 * (by_row(*top) - by_row(*held)).sum())
        departure = scores @ np.array([by_row(*top) - by_row(*held), slopes(by_row, held)[1]]).T
        volume = np.sqrt(np.linalg.det(information(top)) / information(held)[1, 1])
        found.append(modified_root(r, np.linalg.det(departure) / np.linalg.det(scores @ scores.T) * volume))
    assert found == pytest.approx([Z, -Z], abs=1e-3)


def test_a_logistic_coefficient_by_the_formula():
    dose, outcomes = np.arange(4.0), [[1, 5], [2, 4], [2, 4], [5, 1]]
    top = sm.GLM(outcomes, sm.add_constant(dose), sm.families.Binomial()).fit(tol=1e-12)
    found = []
    for end in th.regress("binomial", "y ~ dose", {"y": [1, 2, 2, 5], "dose": dose}, trials=6).ci(0.9)["p:dose"]:
        held = sm.GLM(outcomes, np.ones(4), sm.families.Binomial(), offset=end * dose).fit(tol=1e-12)
        q = (top.params[1] - end) * np.sqrt(held.cov_params().item() / np.linalg.det(top.cov_params()))
        found.append(modified_root(np.sign(q) * np.sqrt(held.deviance - top.deviance), q))
    assert found == pytest.approx([Z, -Z], abs=3e-4)


def test_a_regression_is_near_the_exact_linear_model():
    data = dict(zip("abcy", np.random.default_rng(1).normal(size=(4, 20))))
    fit = th.regress("normal", "y ~ a + b + c", data)
    exact, modified = (fit.ci(0.9, method) for method in ("exact", "modified"))
    for name, ends in exact.items():
        assert tuple(modified[name]) == pytest.approx(tuple(ends), abs=0.02 * np.ptp(ends)), name


@pytest.mark.parametrize("formula", ["log(shape)", "1 / shape", "shape^3"])
def test_it_is_the_same_on_any_scale(formula):
    fit = th.fit("weibull", LIVES)
    shape = np.array(fit.ci()["shape"])
    expected = {"log(shape)": np.log(shape), "1 / shape": 1 / shape[::-1], "shape^3": shape**3}[formula]
    assert tuple(fit.derived(formula).ci) == pytest.approx(expected, rel=1e-4)


def test_bounds_are_in_order_through_the_estimate():
    """r* is 0/0 where r is 0."""
    fit = th.fit("weibull", LIVES)
    bounds = [fit.ci(level, side="lower")["shape"].low for level in np.linspace(0.3, 0.7, 41)]
    steps = np.diff(bounds)
    assert min(bounds) < fit.params["shape"] < max(bounds) and 1.3 * steps.max() < steps.min() < 0


@pytest.mark.parametrize("failures", [2, 4])
def test_a_fit_a_group_and_a_regression_agree_on_few_failures(failures):
    rows = {"event": np.arange(12) < failures}
    x = np.minimum(LIVES, LIVES[failures - 1] + 0.1)
    plain = th.fit("weibull", x, **rows).ci()
    grouped = th.fit_groups("weibull", np.tile(x, 2), by=np.arange(24) // 12, event=np.tile(rows["event"], 2)).ci()
    regression = th.regress("weibull", "t ~ 1", {"t": x}, **rows).ci()
    assert tuple(regression["scale:Intercept"]) == pytest.approx(np.log(plain["scale"]), rel=1e-4)
    assert np.array(grouped["scale"])[:, 1] == pytest.approx(tuple(plain["scale"]), rel=1e-4)
    assert tuple(regression["shape"]) == pytest.approx(tuple(plain["shape"]), rel=1e-4)


def test_each_end_holds_where_the_plain_profile_does_not():
    count, truth = 4000, (-np.log(0.9)) ** (1 / 1.5)
    fits = th.fit_groups("weibull", np.random.default_rng(0).weibull(1.5, 8 * count), by=np.arange(8 * count) // 8)
    low, high = fits.quantile(0.1, 0.9).ci
    assert [np.mean(low > truth), np.mean(high < truth)] == pytest.approx([0.05, 0.05], abs=0.015)
    assert np.mean(fits.quantile(0.1, 0.9, "profile").ci.low > truth) > 0.08


# Where r* does not apply


def test_the_calibrated_profile_is_students_interval_for_a_normal_mean():
    interval = th.fit("normal", LIVES).ci(method="calibrated")["mean"]
    assert tuple(interval) == pytest.approx(stats.ttest_1samp(LIVES, 0).confidence_interval(), rel=1e-6)


def test_a_density_with_a_corner_is_calibrated():
    interval = th.fit("laplace", LIVES).ci()["loc"]
    spread = [np.abs(LIVES - loc).sum() for loc in (np.median(LIVES), *interval)]
    cutoff = 12 * np.log1p(stats.t.ppf(0.975, 11) ** 2 / 11)
    assert interval.description == "calibrated (Student)"
    assert 24 * np.log(spread[1:] / spread[0]) == pytest.approx([cutoff] * 2, rel=1e-4)


def test_the_width_of_a_typed_uniform_is_near_its_exact_interval():
    family = th.Family("flat", params={"a": "(-inf, inf)", "b": "(-inf, inf)"}, support="[a, b]", pdf="1 / (b - a)")
    x = np.random.default_rng(3).uniform(2, 9, 20)
    interval = th.fit(family, x).derived("b - a").ci
    assert interval.description == "calibrated (end of support)"
    chances = stats.beta.cdf(np.ptp(x) / np.array(interval), 19, 2)
    assert chances[0] - chances[1] == pytest.approx(0.95, abs=0.005)
