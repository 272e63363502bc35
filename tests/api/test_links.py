"""Links, offsets, fixed coefficients, contrasts and variance weights, against statsmodels and SciPy's optimizers."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import optimize, stats

import thetahat as th

RNG = np.random.default_rng(7)
ROWS = pd.DataFrame({"x": RNG.uniform(0, 1, 120), "site": RNG.choice(list("abc"), 120), "t": RNG.uniform(1, 4, 120)})
ROWS["passed"] = (RNG.random(120) < 0.2 + 0.4 * ROWS.x).astype(int)
ROWS["events"] = RNG.poisson(ROWS.t * (2 + 3 * ROWS.x))
ROWS["claims"] = RNG.integers(1, 30, 120)
ROWS["size"] = RNG.gamma(3 * ROWS.claims, (5 + 4 * ROWS.x) / (3 * ROWS.claims))
ROWS["log_t"] = np.log(ROWS.t)
LINKS = sm.families.links

pytestmark = pytest.mark.filterwarnings("ignore:The .* link function does not respect")


def glm(formula, family, **keywords):
    """By Newton's method, which leaves the observed information."""
    return smf.glm(formula, ROWS, family=family, **keywords).fit(method="newton", tol=1e-12)


def coefficients(fit, values=None):
    found = {name.partition(":")[2]: value for name, value in (values or fit.params).items() if ":" in name}
    return pd.Series(found).sort_index()


@pytest.mark.parametrize(
    ("family", "response", "link", "theirs"),
    [
        ("bernoulli", "passed", "probit", sm.families.Binomial(LINKS.Probit())),
        ("bernoulli", "passed", "cloglog", sm.families.Binomial(LINKS.CLogLog())),
        ("bernoulli", "passed", "log", sm.families.Binomial(LINKS.Log())),
        ("bernoulli", "passed", "identity", sm.families.Binomial(LINKS.Identity())),
        ("poisson", "events", "identity", sm.families.Poisson(LINKS.Identity())),
    ],
)
def test_links(family, response, link, theirs):
    fit, other = th.regress(family, f"{response} ~ x + site", ROWS, link=link), glm(f"{response} ~ x + site", theirs)
    assert fit.status == "interior"
    assert_allclose(coefficients(fit), other.params.sort_index(), atol=1e-7)
    assert_allclose(coefficients(fit, fit.se), other.bse.sort_index(), rtol=1e-5)
    assert_allclose(fit.predict(ROWS[:3]).mean().value, other.predict(ROWS[:3]), rtol=1e-6)


def test_a_risk_of_one_is_found_on_its_constraint():
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 1, 60)
    y, design = rng.random(60) < np.exp(2 * x - 1.5), np.column_stack([np.ones(60), x])

    def deviance(beta):
        eta = np.minimum(design @ beta, -1e-14)
        return -2 * np.where(y, eta, np.log(-np.expm1(eta))).sum()

    def least(function, start, *more):
        rules = [{"type": "ineq", "fun": each} for each in (lambda beta: -design @ beta, *more)]
        return optimize.minimize(function, start, method="SLSQP", constraints=rules, tol=1e-12)

    top = least(deviance, [-1, 0])
    inside = lambda beta: top.fun + stats.chi2.ppf(0.95, 1) - deviance(beta)  # noqa: E731
    ends = [side * least(lambda beta, s=side: s * beta[1], top.x - [0.01, 0], inside).fun for side in (1, -1)]
    fit = th.regress("bernoulli", "y ~ x", {"x": x, "y": y}, link="log")
    assert fit.status == "boundary"
    assert "p = 1 in some row" in fit.reason
    assert_allclose(list(fit.params.values()), top.x, atol=1e-5)
    assert_allclose(tuple(fit.ci()["p:x"]), ends, rtol=1e-5)
    assert fit.predict({"x": [x.max()]}).mean().ci.high == pytest.approx(1)


def test_a_level_with_only_successes_has_a_log_risk_of_zero():
    fit = th.regress("bernoulli", "y ~ g", {"y": [1, 1, 1, 0, 1, 0, 0], "g": list("aaabbbb")}, link="log")
    assert_allclose(list(fit.params.values()), [0, np.log(1 / 4)], atol=1e-7)
    assert tuple(fit.ci()["p:Intercept"]) == pytest.approx((-stats.chi2.ppf(0.95, 1) / 6, 0), abs=1e-6)


@pytest.mark.parametrize("link", ["probit", "cloglog"])
def test_separation_under_other_links(link):
    rows = {"y": [0, 0, 0, 1, 0, 1, 1], "x": [1, 2, 3, 4, 4, 5, 6]}
    fit = th.regress("bernoulli", "y ~ x", rows, link=link)
    assert (fit.status, fit.loglik) == ("no_maximum", pytest.approx(np.log(1 / 4)))
    assert "firth" not in fit.reason
    with pytest.raises(th.InputError, match="usual links"):
        th.regress("bernoulli", "y ~ x", rows, link=link, penalty="firth")


def test_every_way_to_give_an_offset():
    other, new = glm("events ~ x", sm.families.Poisson(), offset=ROWS.log_t), ROWS[:2]
    fits = [
        th.regress("poisson", "events ~ x", ROWS, offset="log_t"),
        th.regress("poisson", "events ~ x + offset(log(t))", ROWS),
        th.regress("poisson", "events ~ x + log_t", ROWS, fixed={"rate:log_t": 1}),
        by_values := th.regress("poisson", "events ~ x", ROWS, offset=ROWS.log_t.to_numpy()),
    ]
    for fit in fits:
        assert_allclose(list(fit.se.values()), other.bse, rtol=1e-6)
        assert fit.aic == pytest.approx(other.aic)
        prediction = fit.predict(new, offset=new.log_t if fit is by_values else None)
        assert_allclose(prediction.mean().value, other.fittedvalues[:2], rtol=1e-7)
    assert fits[2].params["rate:log_t"] == 1
    with pytest.raises(th.InputError, match="need theirs"):
        by_values.predict(new)


def test_a_fixed_coefficient_is_nested_in_the_free_one():
    free, held = (th.regress("poisson", "events ~ x + log_t", ROWS, fixed=each) for each in ({}, {"rate:log_t": 1}))
    test = th.lr_test(held, free)
    gain = (
        glm("events ~ x + log_t", sm.families.Poisson()).llf
        - glm("events ~ x", sm.families.Poisson(), offset=ROWS.log_t).llf
    )
    assert (test.df, test.statistic) == (1, pytest.approx(2 * gain))


def test_levels_that_sum_to_zero():
    fit = th.regress("normal", "size ~ C(site, contr.sum)", ROWS)
    means = ROWS.groupby("site")["size"].mean()
    assert_allclose(list(fit.params.values())[:3], [means.mean(), *(means - means.mean())[:2]])


@pytest.mark.parametrize(
    ("family", "theirs"),
    [
        ("normal", sm.families.Gaussian()),
        ("gamma", sm.families.Gamma(LINKS.Log())),
        ("inverse_gaussian", sm.families.InverseGaussian(LINKS.Log())),
    ],
)
def test_rows_that_are_averages(family, theirs):
    fit = th.regress(family, "size ~ x", ROWS, variance_weights="claims")
    other = glm("size ~ x", theirs, var_weights=ROWS.claims)
    assert fit.nobs == len(ROWS)
    assert_allclose(coefficients(fit), other.params.sort_index(), rtol=1e-6)
    assert_allclose(fit.residuals(kind="pearson"), other.resid_pearson, rtol=1e-5)
    assert_allclose(fit.residuals(kind="deviance"), other.resid_deviance, rtol=1e-5)
    top = optimize.minimize_scalar(lambda s: -other.model.loglike(other.params, scale=np.exp(s)), bounds=(-8, 5))
    assert fit.loglik == pytest.approx(-top.fun, abs=1e-6)


def test_weighted_least_squares_has_its_exact_intervals():
    fit = th.regress("normal", "size ~ x", ROWS, variance_weights="claims")
    other = smf.wls("size ~ x", ROWS, weights=ROWS.claims).fit()
    assert_allclose(tuple(fit.ci()["mean:x"]), other.conf_int().loc["x"], rtol=1e-7)
    limits = other.get_prediction(pd.DataFrame({"x": [0.5]}), weights=[4]).conf_int(obs=True)[0]
    assert_allclose(np.ravel(tuple(fit.predict({"x": [0.5], "claims": [4]}).prediction_interval())), limits, rtol=1e-6)


@pytest.mark.parametrize(
    ("family", "formula", "keywords", "message"),
    [
        ("poisson", "events ~ x", {"link": "probit"}, "link for rate must be one of"),
        ("poisson", "events ~ x", {"fixed": {"x": 0}}, "Did you mean 'rate:x'"),
        ("poisson", "events ~ x", {"variance_weights": "claims"}, "takes no variance_weights"),
        ("poisson", "events ~ x:offset(t)", {}, "a term by itself"),
        ("poisson", "events ~ factor(site)", {}, r"C\(site\)"),
        ("gamma", "size ~ x", {"variance_weights": 0}, "must be positive"),
    ],
)
def test_refusals(family, formula, keywords, message):
    with pytest.raises(th.InputError, match=message):
        th.regress(family, formula, ROWS, **keywords)
