import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from lifelines import LogLogisticAFTFitter, LogNormalAFTFitter, WeibullAFTFitter
from scipy import special
from statsmodels.othermod.betareg import BetaModel

import thetahat as th
from thetahat.inference import policy


def table(n=400, seed=0):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"x": rng.normal(size=n), "g": rng.choice(list("abc"), n), "time": rng.uniform(0.5, 3, n)})
    eta = 0.3 + 0.5 * d.x + 0.4 * (d.g == "b")
    life = np.exp(eta) * rng.weibull(1.7, n)
    return d.assign(
        hit=rng.binomial(1, special.expit(eta)),
        count=rng.poisson(np.exp(eta) * d.time),
        wide=rng.poisson(np.exp(eta) * d.time * rng.gamma(2, 0.5, n)),
        sparse=rng.poisson(3 * np.exp(eta)) * (rng.random(n) > special.expit(d.x - 1)),
        share=rng.beta(8 * special.expit(eta), 8 * special.expit(-eta)),
        life=life,
        seen=np.minimum(life, d.time),
        failed=life < d.time,
        entry=np.minimum(life, d.time) * rng.random(n) * 0.5,
    )


def agree(fit, peer, parameter):
    """In the peer's coefficients, by their names."""
    terms = [term for term in peer.params.index if f"{parameter}:{term}" in fit.params]
    assert len(terms) == sum(name.startswith(f"{parameter}:") for name in fit.params)
    assert [fit.params[f"{parameter}:{t}"] for t in terms] == pytest.approx(list(peer.params[terms]), abs=1e-6)
    assert [fit.se[f"{parameter}:{t}"] for t in terms] == pytest.approx(list(peer.bse[terms]), rel=1e-4)
    assert fit.loglik == pytest.approx(peer.llf, abs=1e-6)


@pytest.mark.parametrize("n", [400, 30_000])  # the larger one is searched on a pilot, with its counts tallied
def test_counts_and_outcomes_agree_with_statsmodels(n):
    d, newton = table(n), {"disp": 0, "method": "newton", "tol": 1e-12}
    agree(th.regress("bernoulli", "hit ~ x * g", d), smf.logit("hit ~ x * g", d).fit(**newton), "p")
    peer = smf.poisson("count ~ x + C(g)", d, exposure=d.time).fit(**newton)
    agree(th.regress("poisson", "count ~ x + C(g)", d, exposure="time"), peer, "rate")
    fit = th.regress("negative_binomial", "wide ~ x + g", d, exposure="time")
    peer = smf.negativebinomial("wide ~ x + g", d, exposure=d.time).fit([0.3, 0.4, 0, 0.5, 0.5], **newton)
    agree(fit, peer, "mean")
    assert (fit.params["dispersion"], fit.se["dispersion"]) == pytest.approx((peer.params.alpha, peer.bse.alpha), 1e-4)


def test_many_levels_agree_with_statsmodels():
    d = table(1500).assign(a=np.arange(1500) % 23, b=np.arange(1500) // 80)
    formula = "count ~ C(a) + x + C(b) + g"
    agree(th.regress("poisson", formula, d), smf.poisson(formula, d).fit(disp=0, tol=1e-12), "rate")


def test_linear_beta_and_zero_inflated_agree_with_statsmodels():
    d = table()
    fit, peer = th.regress("normal", "log(life) ~ x + g", d), smf.ols("np.log(life) ~ x + g", d).fit()
    assert (fit.params["mean:x"], fit.loglik) == pytest.approx((peer.params.x, peer.llf))
    peer = BetaModel.from_formula("share ~ x + g", d).fit(disp=0, method="newton")
    agree(th.regress("beta", "share ~ x + g", d), peer, "mean")
    x = sm.add_constant(d.x)
    peer = sm.ZeroInflatedPoisson(d["sparse"], x, exog_infl=x).fit(disp=0, maxiter=200, gtol=1e-9)
    fit = th.regress("zero_inflated_poisson", "sparse ~ x", d, formulas={"p_zero": "~ x"})
    assert list(fit.params.values()) == pytest.approx(np.roll(peer.params, 2), abs=1e-5)


@pytest.mark.parametrize(
    ("family", "fitter", "ours", "theirs"),
    [
        ("weibull", WeibullAFTFitter, "scale", "lambda_"),
        ("lognormal", LogNormalAFTFitter, "meanlog", "mu_"),
        ("loglogistic", LogLogisticAFTFitter, "scale", "alpha_"),
    ],
)
def test_life_regression_with_late_entry_agrees_with_lifelines(family, fitter, ours, theirs):
    d = table()
    with warnings.catch_warnings(action="ignore"):
        peer = fitter().fit(d[["seen", "failed", "entry", "x"]], "seen", "failed", entry_col="entry")
    fit = th.regress(family, "seen ~ x", d, event="failed", truncated_below="entry")
    assert 0 <= fit.loglik - peer.log_likelihood_ + 1e-9 < 1e-4
    assert fit.params[f"{ours}:x"] == pytest.approx(peer.params_[theirs]["x"], abs=1e-3)
    assert fit.se[f"{ours}:x"] == pytest.approx(peer.standard_errors_[theirs]["x"], rel=1e-3)
    assert fit.ratios()[f"{ours}:x"].name == "time ratio"


def test_weights_are_repeated_rows():
    d = table(60).assign(w=np.arange(60) % 4)
    fits = [
        th.regress("weibull", "seen ~ x + g", rows, event="failed", sandwich=True, weights=weights)
        for rows, weights in ((d, "w"), (d.loc[d.index.repeat(d.w)], None))
    ]
    assert fits[0].params == pytest.approx(fits[1].params)
    assert fits[0].se == pytest.approx(fits[1].se)


@pytest.mark.parametrize("order", "CF")
def test_a_frame_that_is_a_matrix_is_read_in_place_and_watched(order):
    rng = np.random.default_rng(0)
    matrix = np.array(rng.normal(size=(40_000, 6)) + [0, 0, 0, 0, 0, 1e4], order=order)  # noqa: RUF005
    columns = dict(zip("abcdef", matrix.T))
    y = matrix @ np.arange(6) + rng.normal(size=40_000)
    fit = th.regress("normal", "y ~ .", columns | {"y": y})
    assert list(fit.params.values())[:-1] == pytest.approx(sm.OLS(y, sm.add_constant(matrix)).fit().params, abs=1e-6)
    copy = pickle.loads(pickle.dumps(fit))
    matrix[:, 2].sort()
    with pytest.raises(th.InputError, match="changed"):
        _ = fit.score
    assert copy.loglik_at() == pytest.approx(fit.loglik)


def test_small_input_is_copied():
    d = {"x": np.arange(6.0), "y": np.array([1.0, 0, 2, 5, 4, 9])}
    fit = th.regress("poisson", "y ~ x", d)
    before = fit.ci()
    d["x"][:] = d["y"][:] = 0
    assert fit.ci() == before


def test_the_summary_tells_success_references_ratios_and_log_loss():
    d = table().assign(hit=lambda d: d.hit.map({1: "yes", 0: "no"}))
    fit = th.regress("bernoulli", "hit ~ x + C(g, contr.treatment('b'))", d)
    assert all(words in str(fit) for words in ("'yes' counts as success", "= 'b'", "odds ratio", "log loss", "profile"))
    p = fit.predict().params["p"]
    assert fit.log_loss == pytest.approx(-np.log(np.where(d.hit == "yes", p, 1 - p)).mean())
    assert fit.ratios()["p:x"].ci == pytest.approx(np.exp(fit.ci()["p:x"]))


def test_a_large_regression_has_walds_intervals_on_every_path():
    fit = th.regress("poisson", "count ~ x + C(a)", table(3000).assign(a=np.arange(3000) % 100))
    assert "Wald's intervals are shown" in str(fit)
    assert set(fit.to_dict()["ci_method"].values()) == {each.method for each in fit.ci().values()} == {"wald"}
    assert fit.pvalues["rate:x"] == fit.test("`rate:x` = 0").pvalue
    assert fit.derived("`rate:x`").ci.method == "modified"


def test_the_spread_of_a_large_regression_keeps_its_correction():
    fit = th.regress("gamma", "life ~ x + C(a)", table(3000).assign(a=np.arange(3000) % 100))
    intervals = fit.ci()
    assert (intervals["mean:x"].method, intervals["shape"].method) == ("wald", "modified")
    assert fit.test(f"shape = {intervals['shape'].low!r}").pvalue == pytest.approx(0.05, rel=1e-3)


def test_many_rows_are_a_small_sample_if_each_coefficient_has_few(monkeypatch):
    monkeypatch.setattr(policy, "_LARGE", 1e6)
    fit = th.regress("gamma", "life ~ x + C(a)", table(1000).assign(a=np.arange(1000) % 50))
    assert policy.is_costly(fit._estimation, len(fit.se)) and fit.ci()["mean:x"].method == "modified"


@pytest.mark.parametrize(
    ("family", "formula", "keywords", "words"),
    [
        ("laplace", "life ~ x", {}, "smooth"),
        ("normal", "~ x", {}, "no response"),
        ("normal", "life ~ x", {"interval": ("seen", "life")}, "no response"),
        ("normal", "life ~ life", {}, "is the response"),
        ("normal", "life ~ x", {"formulas": {"scale": "~ x"}}, "'sd'"),
        ("normal", "life ~ x", {"formulas": {"sd": "~ x"}, "fixed": {"sd": 1}}, "cannot be fixed"),
        ("normal", "life ~ x", {"penalty": "firth"}, "bernoulli"),
        ("normal", "life ~ x", {"penalty": "lasso"}, "'firth'"),
        ("normal", "life ~ x", {"start": {"mean": 1}}, "mean:x"),
        ("normal", "life ~ x", {"cluster": 1}, "two clusters"),
        ("pareto", "life ~ x", {"formulas": {"minimum": "~ x"}}, "not differentiable in minimum"),
    ],
)
def test_bad_arguments_are_refused(family, formula, keywords, words):
    with pytest.raises(th.InputError, match=words):
        th.regress(family, formula, table(20), **keywords)
