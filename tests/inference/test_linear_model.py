"""The exact intervals and tests of the normal linear model, against statsmodels and SciPy."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.anova import anova_lm

import thetahat as th

RNG = np.random.default_rng(11)
D = pd.DataFrame({"x": RNG.normal(50, 5, 24), "g": RNG.choice(list("abc"), 24), "w": RNG.integers(1, 4, 24)})
D["y"] = 0.1 * D.x + RNG.normal(size=24)
NEW = pd.DataFrame({"x": [40.0, 52.0], "g": ["c", "a"]})
Y = D.y.to_numpy()


@pytest.mark.parametrize("formula", ["y ~ x + g", "y ~ x - 1", "y ~ x * g"])
@pytest.mark.parametrize("weighted", [False, True])
def test_coefficients_and_predictions(formula, weighted):
    peer = smf.ols(formula, D.loc[D.index.repeat(D.w)] if weighted else D).fit()
    fit = th.regress("normal", formula, D, weights="w" if weighted else None)
    intervals = fit.ci(0.9)
    for term, ends in peer.conf_int(0.1).iterrows():
        assert tuple(intervals[f"mean:{term}"]) == pytest.approx(tuple(ends), rel=1e-6)
        assert fit.pvalues[f"mean:{term}"] == pytest.approx(peer.pvalues[term], rel=1e-5, abs=0)
    assert tuple(intervals["sd"]) == pytest.approx(np.sqrt(peer.ssr / stats.chi2.ppf([0.95, 0.05], peer.df_resid)))
    wanted, prediction = peer.get_prediction(NEW).summary_frame().to_numpy().T, fit.predict(NEW)
    assert np.array([*prediction.mean().ci, *prediction.prediction_interval()]) == pytest.approx(wanted[2:], rel=1e-6)


def test_a_lognormal_regression_is_the_linear_model_of_the_logarithms():
    wanted = np.exp(smf.ols("y ~ x + g", D).fit().get_prediction(NEW).summary_frame().to_numpy().T)
    prediction = th.regress("lognormal", "exp(y) ~ x + g", D).predict(NEW)
    found = [*prediction.quantile(0.5).ci, *prediction.prediction_interval()]
    assert np.array(found) == pytest.approx(wanted[2:], rel=1e-6)
    assert set(np.ravel(prediction.mean().ci.method)) == {"modified"}


def test_a_predicted_quantile_has_its_tolerance_limits():
    peer = smf.ols("y ~ x + g", D).fit()
    at, s = peer.get_prediction(NEW), np.sqrt(peer.scale)
    t = stats.nct.ppf([[0.025], [0.975]], peer.df_resid, stats.norm.ppf(0.1) * s / at.se_mean)
    found = th.regress("normal", "y ~ x + g", D).predict(NEW).quantile(0.1).ci
    assert np.array(found) == pytest.approx(at.predicted_mean + t * at.se_mean, rel=1e-6)


def test_a_tail_probability_inverts_the_noncentral_t():
    found = th.fit("normal", Y).cdf(4.0).ci
    t = (4 - Y.mean()) / stats.sem(Y)
    assert stats.nct.sf(t, 23, stats.norm.ppf(found) * 24**0.5) == pytest.approx([0.025, 0.975], rel=1e-6)
    assert found.description == "exact (noncentral t)"


def test_tests_of_one_value():
    fit, peer = th.regress("normal", "y ~ x + g", D), smf.ols("y ~ x + g", D).fit()
    test, wanted = fit.test("`mean:g[T.b]` = `mean:g[T.c]` + 1"), peer.t_test("g[T.b] = g[T.c] + 1")
    assert (test.statistic, test.pvalue) == pytest.approx((wanted.tvalue.item(), wanted.pvalue.item()), rel=1e-6)
    assert fit.test("sd = 2").pvalue == pytest.approx(2 * stats.chi2.cdf(peer.ssr / 4, 20), rel=1e-6)
    assert th.fit("normal", Y).test("5 = mean").pvalue == pytest.approx(stats.ttest_1samp(Y, 5).pvalue)


def test_the_type_ii_table():
    table = th.regress("normal", "y ~ x * g", D).anova()
    for term, row in anova_lm(smf.ols("y ~ x * g", D).fit(), typ=2).dropna().iterrows():
        test = table[f"mean:{term}"]
        assert (test.df, test.statistic, test.pvalue) == pytest.approx((row.df, row.F, row["PR(>F)"]), rel=1e-6)


def test_what_is_not_the_linear_model_is_not_called_exact():
    fits = [
        th.regress("normal", "y ~ x", D, formulas={"sd": "~ x"}),
        th.regress("normal", "y ~ x", D, right_censored=Y > 6),
        th.regress("normal", "y ~ x", D, truncated_below=2),
    ]
    assert [fit.ci()["mean:x"].method for fit in fits] == ["modified"] * 3
    assert th.regress("normal", "y ~ x", D).derived("`mean:Intercept` * `mean:x`").ci.method == "modified"
