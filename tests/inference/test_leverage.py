"""Bell and McCaffrey's correction, against their formulas in the hat matrix."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import linalg, stats

import thetahat as th

RNG = np.random.default_rng(8)
D = pd.DataFrame({"x": RNG.lognormal(size=40), "z": RNG.normal(size=40), "id": RNG.integers(0, 6, 40)})
D["y"] = RNG.normal(size=6)[D.id] + RNG.normal(size=40)
D["count"] = RNG.poisson(np.exp(1 + D.y / 2))


def corrected(design, residuals, clusters, column):
    """The standard error of a least-squares coefficient, and its degrees of freedom."""
    rest, influence = np.eye(len(design)) - design @ np.linalg.pinv(design), np.linalg.pinv(design)[column]
    terms, loadings = [], []
    for own in (clusters == each for each in np.unique(clusters)):
        axes, sizes, _ = linalg.svd(rest[own][:, own])
        axes, sizes = axes[:, sizes > 1e-9], sizes[sizes > 1e-9]
        weights = axes / np.sqrt(sizes) @ axes.T @ influence[own]
        terms.append(weights @ residuals[own])
        loadings.append(weights @ rest[own])
    sizes = linalg.svdvals(loadings) ** 2
    return np.linalg.norm(terms), sizes.sum() ** 2 / (sizes**2).sum()


def assert_student(fit, name, estimate, error, df):
    interval = fit.ci()[name]
    assert interval.description == "robust (Bell-McCaffrey)"
    assert tuple(interval) == pytest.approx(stats.t.interval(0.95, df, estimate, error), rel=1e-5)
    assert fit.pvalues[name] == pytest.approx(2 * stats.t.sf(abs(estimate) / error, df), rel=1e-5)


@pytest.mark.parametrize("formula", ["y ~ x + z", "y ~ x + C(id)"])
def test_clusters_of_unequal_size(formula):
    peer = smf.ols(formula, D).fit()
    law = corrected(peer.model.exog, peer.resid.to_numpy(), D.id.to_numpy(), peer.model.exog_names.index("x"))
    assert_student(th.regress("normal", formula, D, cluster="id"), "mean:x", peer.params["x"], *law)


def test_rows_alone_have_hc2_errors():
    peer = smf.ols("y ~ x + z", D).fit()
    df = corrected(peer.model.exog, peer.resid.to_numpy(), np.arange(40), 1)[1]
    assert_student(
        th.regress("normal", "y ~ x + z", D, sandwich=True), "mean:x", peer.params["x"], peer.HC2_se["x"], df
    )


def test_a_poisson_model_is_weighted_least_squares():
    peer = smf.glm("count ~ x + z", D, family=sm.families.Poisson()).fit(tol=1e-12)
    law = corrected(peer.model.exog * np.sqrt(peer.mu)[:, None], peer.resid_pearson.to_numpy(), D.id.to_numpy(), 2)
    assert_student(th.regress("poisson", "count ~ x + z", D, cluster="id"), "rate:z", peer.params["z"], *law)


def test_a_mean_of_equal_clusters_is_the_t_test_of_their_means():
    means = D.y.to_numpy().reshape(5, 8).mean(1)
    fit = th.regress("normal", "y ~ 1", D, cluster=np.arange(40) // 8)
    assert_student(fit, "mean:Intercept", means.mean(), stats.sem(means), 4)


@pytest.mark.parametrize("errors", [{"sandwich": True}, {"cluster": "id"}])
def test_a_weight_is_so_many_rows(errors):
    weights = np.arange(40) % 3 + 1
    weighted = th.regress("poisson", "count ~ x", D, weights=weights, **errors)
    repeated = th.regress("poisson", "count ~ x", D.loc[D.index.repeat(weights)], **errors)
    assert tuple(weighted.ci()["rate:x"]) == pytest.approx(tuple(repeated.ci()["rate:x"]), rel=1e-6)


def test_the_test_of_a_term_agrees_with_its_coefficient_or_says_why_there_is_none():
    fit = th.regress("normal", "y ~ x + z", D, cluster="id")
    assert fit.anova()["mean:z"].pvalue == pytest.approx(fit.pvalues["mean:z"], rel=1e-6)
    wide = th.regress("normal", "y ~ C(k)", D.assign(k=np.arange(40) % 8), cluster="id").anova()["mean:C(k)"]
    assert np.isnan(wide.pvalue) and "too few clusters" in wide.method
