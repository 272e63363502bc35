"""Tests of one value, of a regression's terms, and of groups against their pooled fit."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats

import thetahat as th

RNG = np.random.default_rng(12)
D = pd.DataFrame({"x": RNG.normal(size=90), "g": RNG.choice(list("abc"), 90), "id": np.arange(90) // 2})
D["y"] = RNG.poisson(np.exp(0.5 + 0.3 * D.x))
D["life"] = np.exp(0.5 * D.x) * RNG.weibull(2, 90)
FEW = D.life.to_numpy()[:12]

# One value


@pytest.mark.parametrize(
    ("family", "formula", "method"),
    [
        *product(["weibull"], ["shape", "scale / shape"], ["auto", "calibrated", "profile", "wald", "wald_link"]),
        ("lognormal", "sdlog", "auto"),
        ("lognormal", "meanlog + sdlog", "auto"),
        ("pareto", "shape", "auto"),
    ],
)
def test_the_pvalue_at_an_end_is_the_chance_of_a_miss(family, formula, method):
    fit = th.fit(family, FEW)
    for end in fit.derived(formula, 0.9, method).ci:
        assert fit.test(f"{formula} = {end!r}", method).pvalue == pytest.approx(0.1, rel=1e-3)


def test_a_fit_with_no_maximum_tests_its_bound():
    fit = th.fit("lomax", [1, 2, 3, 4, 6, 9])
    assert fit.status == "no_maximum"
    assert fit.test(f"shape = {fit.ci(0.9)['shape'].low!r}").pvalue == pytest.approx(0.1, rel=1e-3)


def test_exact_tests_double_the_smaller_tail():
    assert th.fit("binomial", [3], trials=20).test("p = 0.4").pvalue == pytest.approx(2 * stats.binom.cdf(3, 20, 0.4))
    assert th.fit("poisson", [0, 0, 0]).test("rate = 2").pvalue == pytest.approx(2 * np.exp(-6))
    assert th.fit("poisson", [2, 4]).test("rate = 3").pvalue == 1
    wanted = 2 * stats.gamma.sf(3 * FEW.sum(), 12)
    assert th.fit("exponential", FEW).test("1 / rate = 1 / 3").pvalue == pytest.approx(wanted, rel=1e-5)


def test_the_profile_is_the_likelihood_ratio_test():
    rise = stats.gamma.logpdf(FEW, *stats.gamma.fit(FEW, floc=0)).sum() - stats.expon.logpdf(FEW, 0, FEW.mean()).sum()
    test = th.fit("gamma", FEW).test("shape = 1", "profile")
    assert (test.statistic**2, test.pvalue) == pytest.approx((2 * rise, stats.chi2.sf(2 * rise, 1)), rel=1e-6)


@pytest.mark.parametrize(
    ("hypothesis", "words"),
    [
        ("shape", "one equation"),
        ("shape >= 1", "one equation"),
        ("shape = 1 = scale", "one equation"),
        (2, "one equation"),
        ("1 = 2", "does not depend"),
        ("shape = -1", "must lie in"),
        ("rate = 1", "rate"),
    ],
)
def test_a_bad_hypothesis(hypothesis, words):
    with pytest.raises(th.InputError, match=words):
        th.fit("weibull", FEW).test(hypothesis)


@pytest.mark.parametrize(
    ("family", "formula", "keywords"),
    [
        ("weibull", "life ~ x + g", {"right_censored": D.life > 1.2}),
        ("poisson", "y ~ x + g", {}),
        ("poisson", "y ~ x + g", {"penalty": "firth"}),
        ("poisson", "y ~ x + g", {"cluster": "id"}),
    ],
)
def test_a_coefficients_interval_reaches_0_at_its_pvalue(family, formula, keywords):
    fit = th.regress(family, formula, D, **keywords)
    name = next(name for name in fit.pvalues if name.endswith("[T.b]"))
    assert min(np.abs(fit.ci(1 - fit.pvalues[name])[name])) < 1e-3 * fit.se[name]
    assert fit.to_dict()["pvalues"] == fit.pvalues and "p-value" in fit.summary()


# Terms


def poisson_peer(formula):
    return smf.glm(formula, D, family=sm.families.Poisson())


def test_each_term_is_dropped_from_the_model_without_those_that_contain_it():
    table = th.regress("poisson", "y ~ x * g", D).anova()
    pairs = {"rate:x": ("g", "x + g", 1), "rate:g": ("x", "x + g", 2), "rate:x:g": ("x + g", "x * g", 2)}
    assert list(table) == list(pairs) == list(table.to_frame().term)
    for term, (*models, df) in pairs.items():
        smaller, larger = (poisson_peer(f"y ~ {each}").fit().deviance for each in models)
        wanted = (df, smaller - larger, stats.chi2.sf(smaller - larger, df))
        assert (table[term].df, table[term].statistic, table[term].pvalue) == pytest.approx(wanted, rel=1e-6)


def test_the_only_term_of_a_model_with_no_intercept():
    rise = poisson_peer("y ~ x - 1").fit().llf - stats.poisson.logpmf(D.y, 1).sum()
    assert th.regress("poisson", "y ~ x - 1", D).anova()["rate:x"].statistic == pytest.approx(2 * rise)


def test_terms_under_sandwich_errors_get_walds_test():
    wanted = poisson_peer("y ~ x + g").fit(cov_type="HC0").wald_test("g[T.b] = 0, g[T.c] = 0", scalar=True)
    test = th.regress("poisson", "y ~ x + g", D, sandwich=True).anova()["rate:g"]
    assert (test.statistic, test.pvalue) == pytest.approx((wanted.statistic, wanted.pvalue), rel=1e-5)


def test_a_plain_fit_has_no_terms():
    assert th.fit("gamma", FEW).pvalues == {}
    with pytest.raises(th.InputError, match="terms of a linear formula"):
        th.fit("gamma", FEW).anova()


# Groups against their pooled fit


def test_poisson_groups_are_a_factor():
    peer = poisson_peer("y ~ g").fit()
    shuffled = D.sample(frac=1, random_state=0)
    test = th.lr_test(th.fit("poisson", D.y), th.fit_groups("poisson", "y", by="g", data=shuffled))
    statistic = peer.null_deviance - peer.deviance
    assert (test.df, test.statistic, test.pvalue) == pytest.approx((2, statistic, stats.chi2.sf(statistic, 2)))


def test_many_small_groups_do_not_reject_a_true_null():
    x = np.random.default_rng(1).normal(size=900)
    test = th.lr_test(th.fit("normal", x), th.fit_groups("normal", x, by=np.arange(900) // 3))
    # For n normal rows, the statistic's mean is -n E log(chi-square(n - 1) / n).
    mean = -3 * stats.chi2(2).expect(lambda v: np.log(v / 3))
    assert stats.chi2.sf(test.statistic, test.df) < 1e-6 and test.pvalue > 0.01
    assert stats.chi2.isf(test.pvalue, test.df) == pytest.approx(test.statistic * 2 / mean, rel=0.02)


@pytest.mark.parametrize(
    ("pooled", "words"),
    [
        (lambda: th.fit("weibull", D.life[:-1]), "different data"),
        (lambda: th.fit("weibull", D.life * 1.01), "different data"),
        (lambda: th.fit("gamma", D.life), "must be a fit of weibull"),
    ],
)
def test_the_pooled_fit_must_be_of_the_same_model_and_rows(pooled, words):
    with pytest.raises(th.InputError, match=words):
        th.lr_test(pooled(), th.fit_groups("weibull", D.life, by=D.g))
