import pickle

import numpy as np
import pytest
from reference import law
from scipy import stats

import thetahat as th
from thetahat.families.registry import FAMILIES, lookup
from thetahat.inference.nesting import places
from thetahat.likelihood import distribution

RNG = np.random.default_rng(4)
TIMES = RNG.weibull(1.3, 60) * 5
COUNTS = RNG.negative_binomial(8, 0.7, 80)
HEAVY = RNG.pareto(1.5, 150) * 4
CASES = [(family, case) for family in FAMILIES.values() for case in family.relations.cases]


def ratio(null, alternative, x, fixed=None, **observed):
    return th.lr_test(th.fit(null, x, fixed=fixed, **observed), th.fit(alternative, x, **observed))


@pytest.mark.parametrize(("family", "case"), CASES, ids=[f"{case.family}-in-{f.name}" for f, case in CASES])
def test_each_declared_case_has_the_density_that_scipy_gives_the_simpler_family(family, case):
    simpler = lookup(case.family)
    values = {**simpler.about.example, **case.fixed}
    reference, x = law(simpler)(**values), distribution.quantile(simpler, [0.05, 0.3, 0.6, 0.99], values)
    place = next(place for place in places(family, simpler, values) if not place.limits)
    expected = reference.logpmf(x) if family.discrete else reference.logpdf(x)
    assert distribution.log_density(family, x, place.values) == pytest.approx(expected, abs=1e-10)


def test_a_special_case_agrees_with_scipy():
    shape, _, scale = stats.weibull_min.fit(TIMES, floc=0)
    gain = stats.weibull_min.logpdf(TIMES, shape, 0, scale).sum() - stats.expon.logpdf(TIMES, 0, TIMES.mean()).sum()
    test = ratio("exponential", "weibull", TIMES)
    assert (test.statistic, test.df) == (pytest.approx(2 * gain, abs=1e-5), 1)
    assert test.pvalue == pytest.approx(stats.chi2.sf(2 * gain, 1), rel=1e-4)
    assert ratio("weibull", "weibull", TIMES, {"shape": 1}).statistic == pytest.approx(test.statistic)
    assert pickle.loads(pickle.dumps(test)) == test
    assert "chi-square(1)" in repr(test)


@pytest.mark.parametrize(
    ("null", "fixed", "alternative", "x", "shares"),
    [
        ("poisson", None, "negative_binomial", COUNTS, {0: 0.5, 1: 0.5}),
        ("negative_binomial", {"dispersion": 0}, "negative_binomial", COUNTS, {0: 0.5, 1: 0.5}),
        ("poisson", {"rate": 3}, "negative_binomial", COUNTS, {1: 0.5, 2: 0.5}),
        ("geometric_failures", None, "negative_binomial", COUNTS, {1: 1}),
        ("geometric_failures", None, "zero_inflated_negative_binomial", COUNTS, {1: 0.5, 2: 0.5}),
        ("exponential", None, "gompertz", TIMES, {0: 0.5, 1: 0.5}),
        ("exponential", None, "lomax", HEAVY, {0: 0.5, 1: 0.5}),
        ("exponential", None, "generalized_pareto", HEAVY, {1: 1}),
        ("exponential", None, "burr", HEAVY, {1: 0.5, 2: 0.5}),
        ("loglogistic", None, "burr", TIMES, {1: 1}),
        ("normal", None, "student_t", TIMES, {0: 0.5, 1: 0.5}),
        ("cauchy", None, "student_t", TIMES, {1: 1}),
        ("gumbel", None, "gev", TIMES, {1: 1}),
        ("uniform", {"low": 0}, "uniform", TIMES, {2: 1}),
        ("uniform", {"low": 0, "high": 1}, "beta", TIMES / 25, {2: 1}),
        ("von_mises", {"loc": 0, "kappa": 0}, "von_mises", TIMES, {2: 1}),
    ],
)
def test_the_law_of_the_statistic(null, fixed, alternative, x, shares):
    test = ratio(null, alternative, x, fixed)
    assert test.statistic > 0
    expected = sum(share * stats.chi2.sf(test.statistic, df) for df, share in shares.items() if df)
    assert test.pvalue == pytest.approx(expected, rel=1e-9, abs=0)


def test_two_edges_are_weighted_by_the_correlation_of_their_scores():
    x, k = np.random.default_rng(0).poisson(3, 20_000), np.arange(60)
    scores = np.array([k - 3, (k - 3) ** 2 - k, (k == 0) * np.exp(3) - 1])
    cov = np.linalg.inv((scores * stats.poisson.pmf(k, 3)) @ scores.T)
    both = 0.25 + np.arcsin(cov[1, 2] / np.sqrt(cov[1, 1] * cov[2, 2])) / (2 * np.pi)
    method = ratio("poisson", "zero_inflated_negative_binomial", x).method
    assert float(method.split(" + ")[-1].split()[0]) == pytest.approx(both, abs=0.015)


def test_an_alternative_that_has_run_to_the_null():
    for null, alternative, x in (("exponential", "lomax", TIMES), ("poisson", "negative_binomial", [2, 3, 2, 3, 4])):
        test = ratio(null, alternative, x)
        assert (test.statistic, test.pvalue) == (0, 1)


def test_limits_that_need_truncation():
    x = 2 + TIMES
    pareto = th.fit("pareto", x, fixed={"minimum": 2}, truncated_below=2)
    assert "0.5 chi-square(1)" in th.lr_test(pareto, th.fit("lognormal", x, truncated_below=2)).method
    for other in (th.fit("lognormal", x), th.fit("lognormal", x, truncated_below=1)):
        with pytest.raises(th.InputError, match="not nested"):
            th.lr_test(pareto, other)


def test_what_the_alternative_fixes_must_hold_in_the_null():
    null = th.fit("exponential", TIMES, fixed={"rate": 0.25})
    assert th.lr_test(null, th.fit("weibull", TIMES, fixed={"scale": 4})).df == 1
    with pytest.raises(th.InputError, match="not nested"):
        th.lr_test(null, th.fit("weibull", TIMES, fixed={"scale": 5}))


@pytest.mark.parametrize(
    ("null", "alternative", "message"),
    [
        (("exponential", TIMES, {}), ("lognormal", TIMES, {}), "not nested"),
        (("weibull", TIMES, {}), ("exponential", TIMES, {}), "smaller model first"),
        (("weibull", TIMES, {}), ("weibull", TIMES, {}), "nothing to test"),
        (("exponential", TIMES[1:], {}), ("weibull", TIMES, {}), "different data"),
        (("exponential", TIMES * 2, {}), ("weibull", TIMES, {}), "different data"),
        (("exponential", TIMES, {"event": TIMES < 6}), ("weibull", TIMES, {}), "different data"),
        (("exponential", TIMES, {"truncated_above": 99}), ("weibull", TIMES, {}), "different data"),
        (("poisson", COUNTS, {"exposure": 2}), ("negative_binomial", COUNTS, {}), "different data"),
        (("pareto", HEAVY, {}), ("burr", HEAVY, {}), "no chi-square law"),
    ],
)
def test_refusals(null, alternative, message):
    with pytest.raises(th.InputError, match=message):
        th.lr_test(*(th.fit(family, x, **keywords) for family, x, keywords in (null, alternative)))


def test_an_unbounded_likelihood_has_no_ratio():
    with pytest.raises(th.NoEstimateError, match="no likelihood ratio"):
        ratio("exponential", "weibull", [3.0, 3.0, 3.0])


def test_two_functions():
    def inflated(rate, extra, x=COUNTS):
        return np.log(extra * (x == 0) + (1 - extra) * stats.poisson.pmf(x, rate))

    x, bounds = np.append(COUNTS, [0] * 6), {"rate": "(0, inf)", "extra": "[0, 1)"}
    null = th.maximize(lambda rate: inflated(rate, 0, x), {"rate": 3}, bounds={"rate": "(0, inf)"})
    alternative = th.maximize(lambda rate, extra: inflated(rate, extra, x), {"rate": 3, "extra": 0.1}, bounds=bounds)
    test = th.lr_test(null, alternative)
    assert test.statistic == pytest.approx(ratio("poisson", "zero_inflated_poisson", x).statistic, rel=1e-6)
    assert test.pvalue == pytest.approx(stats.chi2.sf(test.statistic, 1) / 2)
    inside = th.maximize(lambda rate: inflated(rate, 0.02, x), {"rate": 3}, bounds={"rate": "(0, inf)"})
    test = th.lr_test(inside, alternative)
    assert test.pvalue == pytest.approx(stats.chi2.sf(test.statistic, 1))
    for pair, message in [
        ((alternative, null), "smaller model first"),
        ((th.fit("poisson", x), alternative), "only against another"),
        ((null, th.maximize(inflated, {"rate": 3, "extra": 0.1}, bounds=bounds)), "different data"),
    ]:
        with pytest.raises(th.InputError, match=message):
            th.lr_test(*pair)


def test_a_typed_family_is_nested_in_itself_after_pickling():
    family = th.Family("power", params={"g": "(0, inf)"}, support="(0, inf)", pdf="g / (1 + x)^(g + 1)")
    null = pickle.loads(pickle.dumps(th.fit(family, HEAVY, fixed={"g": 1})))
    g = 1 / np.log1p(HEAVY).mean()
    expected = 2 * len(HEAVY) * (np.log(g) - 1 + 1 / g)
    assert th.lr_test(null, th.fit(family, HEAVY)).statistic == pytest.approx(expected)


def test_a_null_that_leaves_a_parameter_unidentified_is_simulated():
    pdf = "f * phi((x - mu) / 0.01) / 0.01 + 1 - f"
    family = th.Family("peak", params={"f": "[0, 1]", "mu": "[0.1, 0.9]"}, support="[0, 1]", pdf=pdf)
    x = np.random.default_rng(5).random(60)
    peak = th.fit(family, x)
    for fixed in ({"f": 0, "mu": 0.5}, {"f": 0}):
        test = th.lr_test(th.fit(family, x, fixed=fixed), peak, rng=1)
        assert "simulated" in test.method and "leaves mu without effect" in test.notes[-1]

    # The same law, by a search over a grid.
    bumps = stats.norm.pdf(np.random.default_rng(0).random((400, 60, 1)), np.linspace(0.1, 0.9, 161), 0.01)
    ratios = 2 * np.max([np.log1p(f * (bumps - 1)).sum(1).max(1) for f in np.linspace(0, 0.2, 11)], 0)
    assert test.pvalue == pytest.approx(np.mean(ratios >= test.statistic), abs=0.12)

    def loglik(f, mu):
        return np.log1p(f * (stats.norm.pdf(x, mu, 0.01) - 1))

    start = {"f": 0.1, "mu": peak.params["mu"]}
    wider = th.maximize(lambda f, mu, c: loglik(f, mu) - c**2, start | {"c": 1}, bounds={"f": "[0, 1]"})
    with pytest.raises(th.InputError, match="must be simulated"):
        th.lr_test(th.maximize(lambda c: 0 * x - c**2, {"c": 1}), wider)
