import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import optimize, special, stats

import thetahat as th
from thetahat.likelihood import firth

RNG = np.random.default_rng(5)
D = pd.DataFrame({"x": RNG.normal(size=150), "g": RNG.choice(list("abc"), 150), "id": np.arange(150) // 5})
D["time"] = RNG.uniform(1, 4, 150)
D["y"] = RNG.poisson(np.exp(0.5 + 0.4 * D.x) * D.time)
D["wide"] = RNG.poisson(np.exp(1.5 + 0.4 * D.x) * RNG.gamma(2, 0.5, 150))
D["life"] = np.exp(0.5 * D.x) * RNG.weibull(2, 150)
NEW = pd.DataFrame({"x": [-1.0, 2.0], "g": ["c", "a"], "time": [2.0, 5.0]})


def test_wald_predictions_agree_with_statsmodels():
    peer = smf.glm("y ~ x + g", D, family=sm.families.Poisson(), exposure=D.time).fit(tol=1e-12)
    wanted = peer.get_prediction(NEW, exposure=NEW.time).summary_frame().to_numpy().T
    prediction = th.regress("poisson", "y ~ x + g", D, exposure="time").predict(NEW)
    mean = prediction.mean(method="wald_link")
    assert np.array([mean.value, mean.se, *mean.ci]) == pytest.approx(wanted, rel=1e-6)
    assert prediction.params["rate"] == pytest.approx(wanted[0] / NEW.time.to_numpy())
    assert prediction.sf(3).value == pytest.approx(stats.poisson.sf(3, wanted[0]))
    assert prediction.quantile(0.9).value == pytest.approx(stats.poisson.ppf(0.9, wanted[0]))


def test_a_predicted_quantile_has_its_profile_interval():
    fit = th.regress("weibull", "life ~ x", D)
    b10 = fit.predict({"x": 1.5}).quantile(0.1, method="profile")

    def profile(value):
        def loss(b):
            scale = value / (-np.log(0.9)) ** (1 / b[0]) * np.exp(b[1] * (D.x - 1.5))
            return -stats.weibull_min.logpdf(D.life, b[0], scale=scale).sum()

        return 2 * (fit.loglik + optimize.minimize(loss, [2, 0.5], method="Nelder-Mead", tol=1e-8).fun)

    assert [profile(end[0]) for end in b10.ci] == pytest.approx([stats.chi2.ppf(0.95, 1)] * 2, abs=1e-4)
    assert fit.predict({"x": 1.5}).cdf(b10.value).value == pytest.approx([0.1])


@pytest.mark.parametrize(
    ("rows", "words"),
    [({"x": [0], "g": ["z"]}, "'z' in row 1"), ({"x": [0]}, "no column 'g'"), ({"x": [None], "g": ["a"]}, "missing")],
)
def test_new_rows_are_checked(rows, words):
    with pytest.raises(th.InputError, match=words):
        th.regress("poisson", "y ~ x + g", D).predict(rows)


def test_sandwich_and_clustered_errors_agree_with_statsmodels():
    peer = smf.poisson("wide ~ x", D)
    fit = th.regress("poisson", "wide ~ x", D, sandwich=True)
    assert list(fit.se.values()) == pytest.approx(peer.fit(disp=0, cov_type="HC0").bse.to_numpy(), rel=1e-6)
    assert fit.ci()["rate:x"].method == "robust"
    clustered = peer.fit(disp=0, cov_type="cluster", cov_kwds={"groups": D.id, "use_correction": False})
    cov = th.regress("poisson", "wide ~ x", D, cluster="id").cov
    assert cov == pytest.approx(clustered.cov_params().to_numpy() * 30 / 29, rel=1e-6)


def test_firth_adds_a_half_to_each_cell_of_a_table():
    fit = th.regress("binomial", "y ~ x", {"y": [0, 7], "n": [10, 9], "x": [0, 1]}, trials="n", penalty="firth")
    assert list(fit.params.values()) == pytest.approx([np.log(0.5 / 10.5), np.log(7.5 / 2.5 * 10.5 / 0.5)])


@pytest.mark.parametrize("exact_work", [0, 1e9])
def test_firth_and_its_profile_agree_with_direct_maximization(exact_work, monkeypatch):
    monkeypatch.setattr(firth, "EXACT_WORK", exact_work)
    x = np.column_stack([np.ones(40), D.x[:40]])
    y = x[:, 1] > 0.2

    def penalized(b):
        p = special.expit(x @ b)
        return stats.bernoulli.logpmf(y, p).sum() + np.linalg.slogdet(x.T * (p * (1 - p)) @ x)[1] / 2

    fit = th.regress("bernoulli", "y ~ x", {"x": x[:, 1], "y": y}, penalty="firth")
    best = optimize.minimize(lambda b: -penalized(b), [0, 1], method="Nelder-Mead", tol=1e-10)
    assert [*fit.params.values(), fit.penalized_loglik] == pytest.approx([*best.x, -best.fun], rel=1e-4)
    for end in fit.ci()["p:x"]:
        held = optimize.minimize_scalar(lambda a, end=end: -penalized([a, end]), (-0.25 * end, -0.2 * end))
        assert 2 * (held.fun - best.fun) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-4)


def test_nested_regressions_are_known_by_their_columns():
    small, large = (th.regress("poisson", formula, D) for formula in ("y ~ center(x)", "y ~ poly(x, 2) + g"))
    peers = [smf.poisson(formula, D).fit(disp=0).llf for formula in ("y ~ x", "y ~ x + I(x**2) + g")]
    test = th.lr_test(small, large)
    assert (test.df, test.pvalue) == pytest.approx((3, stats.chi2.sf(2 * (peers[1] - peers[0]), 3)))
    assert th.lr_test(th.fit("poisson", D.y), small).df == 1
    assert th.lr_test(th.regress("exponential", "life ~ x", D), th.regress("weibull", "life ~ x", D)).df == 1
    edge = th.lr_test(small, th.regress("negative_binomial", "y ~ x", D))
    assert edge.pvalue == pytest.approx(stats.chi2.sf(edge.statistic, 1) / 2)


@pytest.mark.parametrize(
    ("null", "keywords", "words"),
    [
        ("y ~ time", {}, "not nested"),
        ("y ~ x * g", {}, "smaller model first"),
        ("wide ~ x", {}, "different data"),
        ("y ~ x", {"sandwich": True}, "plain fits"),
    ],
)
def test_other_pairs_have_no_likelihood_ratio(null, keywords, words):
    with pytest.raises(th.InputError, match=words):
        th.lr_test(th.regress("poisson", null, D, **keywords), th.regress("poisson", "y ~ x + g", D))


def test_quantile_residuals_lie_in_each_rows_range():
    fit = th.regress("poisson", "y ~ x", D, exposure="time")
    shares, mean = special.ndtr(fit.residuals(rng=1)), fit.predict().params["rate"] * D.time
    assert ((stats.poisson.cdf(D.y - 1, mean) <= shares) & (shares <= stats.poisson.cdf(D.y, mean))).all()
    assert stats.kstest(shares, "uniform").pvalue > 0.01


def test_check_passes_a_true_model_and_tells_what_is_wrong_with_others():
    assert not th.regress("poisson", "y ~ x", D, exposure="time").check().failed
    assert "negative_binomial" in th.regress("poisson", "wide ~ x", D).check()["dispersion"].advice
    bent = D.assign(hit=np.random.default_rng(0).random(150) < special.expit(2 * D.x**2 + D.x - 2))
    assert "square" in th.regress("bernoulli", "hit ~ x", bent).check()["goodness_of_fit"].advice


def test_the_bootstrap_resamples_rows_or_clusters():
    tripled = D.loc[D.index.repeat(3)].assign(row=lambda d: d.index)
    for keywords in ({"sandwich": True}, {"cluster": "row"}):
        fit = th.regress("poisson", "wide ~ x", tripled, **keywords)
        assert fit.bootstrap(200, rng=0).se == pytest.approx(fit.se, rel=0.2)


@pytest.mark.parametrize("robust", [{"sandwich": True}, {"cluster": [1, 2, 3, 4, 5]}])
def test_a_level_with_no_residual_has_no_sandwich_error(robust):
    fit = th.regress("poisson", "k ~ 0 + s", {"k": [3, 4, 8, 1, 5], "s": list("aaaab")}, **robust)
    clusters = 5 / 4 if "cluster" in robust else 1
    assert fit.se["rate:s[a]"] == pytest.approx((26 * clusters) ** 0.5 / 16)
    assert np.isnan(fit.se["rate:s[b]"]) and np.isnan(fit.predict({"s": ["b"]}).mean().se[0])
    interval = fit.ci()["rate:s[b]"]
    assert interval.method == "profile"
    for end in np.exp(tuple(interval)):
        assert 2 * (5 * np.log(5 / end) - 5 + end) == pytest.approx(stats.chi2.ppf(0.95, 1))
