import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import optimize, stats

import thetahat as th

RNG = np.random.default_rng(4)
D = pd.DataFrame({"z": RNG.normal(size=60), "n": RNG.integers(1, 9, 60), "time": RNG.uniform(1, 3, 60)})
MEAN = np.exp(0.4 * D.z)
D = D.assign(
    amount=RNG.gamma(3, MEAN),
    count=RNG.poisson(MEAN * D.time * RNG.gamma(1, size=60)),
    hits=RNG.binomial(D.n, MEAN / (1 + MEAN)),
    yes=RNG.binomial(1, MEAN / (1 + MEAN)),
)
D["claims"] = D.amount * D.yes
LOG = sm.families.links.Log()


@pytest.mark.parametrize(
    ("family", "response", "keywords", "peer"),
    [
        ("normal", "amount", {}, lambda _: sm.families.Gaussian()),
        ("normal", "amount", {"weights": "n"}, lambda _: sm.families.Gaussian()),
        ("gamma", "amount", {}, lambda _: sm.families.Gamma(LOG)),
        ("inverse_gaussian", "amount", {}, lambda _: sm.families.InverseGaussian(LOG)),
        ("tweedie", "claims", {"fixed": {"power": 1.4}}, lambda _: sm.families.Tweedie(LOG, 1.4)),
        ("poisson", "count", {"exposure": "time"}, lambda _: sm.families.Poisson()),
        ("negative_binomial", "count", {}, lambda params: sm.families.NegativeBinomial(alpha=params["dispersion"])),
        ("bernoulli", "yes", {}, lambda _: sm.families.Binomial()),
        ("binomial", "hits", {"trials": "n"}, lambda _: sm.families.Binomial()),
    ],
)
def test_pearson_and_deviance_residuals_are_those_of_a_glm(family, response, keywords, peer):
    fit = th.regress(family, f"{response} ~ z", D, **keywords)
    formula = "hits + I(n - hits) ~ z" if "trials" in keywords else f"{response} ~ z"
    given = {"exposure": D.get(keywords.get("exposure")), "freq_weights": D.get(keywords.get("weights"))}
    wanted = smf.glm(formula, D, family=peer(fit.params), **given).fit(tol=1e-13)
    assert fit.residuals(kind="pearson") == pytest.approx(np.array(wanted.resid_pearson), abs=1e-5)
    assert fit.residuals(kind="deviance") == pytest.approx(np.array(wanted.resid_deviance), abs=1e-5)


def test_a_plain_fit_and_a_typed_family_have_them_too():
    assert th.fit("gamma", D.amount).residuals(kind="pearson") == pytest.approx(
        np.array(D.amount / D.amount.mean() - 1)
    )
    typed = th.Family("mine", params={"m": "(0, inf)"}, support="0, 1, ...", pdf="m^x * exp(-m) / x!")
    fit, wanted = th.regress(typed, "count ~ z", D), smf.glm("count ~ z", D, family=sm.families.Poisson()).fit()
    assert fit.residuals(kind="pearson") == pytest.approx(np.array(wanted.resid_pearson), abs=1e-5)
    assert fit.residuals(kind="deviance") == pytest.approx(np.array(wanted.resid_deviance), abs=1e-5)


def test_residuals_keep_their_digits_in_any_units():
    tiny = th.regress("normal", "I(amount / 1e12) ~ z", D).residuals(kind="deviance")
    assert 1e12 * tiny == pytest.approx(np.array(smf.ols("amount ~ z", D).fit().resid), rel=1e-6)


def test_a_spread_with_a_formula_standardizes_them():
    fit = th.regress("normal", "amount ~ z", D, formulas={"sd": "~ z"})
    params = fit.predict().params
    for kind in ("pearson", "deviance"):
        assert fit.residuals(kind=kind) == pytest.approx(np.array((D.amount - params["mean"]) / params["sd"]))


def test_outside_the_exponential_families():
    fit = th.regress("weibull", "amount ~ z", D)
    shape, scale = fit.params["shape"], fit.predict().params["scale"]
    law, ratio = stats.weibull_min(shape, scale=scale), np.array(D.amount / scale) ** shape
    assert fit.residuals(kind="pearson") == pytest.approx(np.array((D.amount - law.mean()) / law.std()))
    assert fit.residuals(kind="deviance") == pytest.approx(
        np.sign(ratio - 1) * np.sqrt(2 * (ratio - 1 - np.log(ratio)))
    )

    fit = th.regress("zero_inflated_poisson", "count ~ z", D)
    rate, zero = fit.predict().params["rate"], fit.params["p_zero"]
    mean = (1 - zero) * rate
    assert fit.residuals(kind="pearson") == pytest.approx(
        np.array((D["count"] - mean) / np.sqrt(mean * (1 + zero * rate)))
    )


def test_a_deviance_residual_is_measured_from_the_rows_own_best_fit():
    fit = th.regress("beta_binomial", "hits ~ z", D, trials="n", fixed={"rho": 0.2})
    for x, n, p, found in list(zip(D.hits, D.n, fit.predict().params["p"], fit.residuals(kind="deviance")))[:12]:

        def loss(p, x=x, n=n):
            return -stats.betabinom.logpmf(x, n, 4 * p, 4 * (1 - p))

        best = optimize.minimize_scalar(loss, bounds=(0, 1), options={"xatol": 1e-10})
        assert found == pytest.approx(np.sign(best.x - p) * np.sqrt(2 * (loss(p) - best.fun)), abs=1e-4)


@pytest.mark.parametrize(
    ("family", "keywords", "kind", "message"),
    [
        ("weibull", {"event": "yes"}, "pearson", "Censored or truncated"),
        ("cauchy", {}, "pearson", "no finite variance"),
        ("student_t", {"fixed": {"df": 1.5}}, "pearson", "no finite variance"),
        ("uniform", {}, "deviance", "no single parameter"),
        ("hurdle(gamma)", {}, "deviance", "no single parameter"),
        ("normal", {}, "working", "kind must be"),
    ],
)
def test_where_they_have_no_meaning(family, keywords, kind, message):
    with pytest.raises(th.InputError, match=message):
        th.fit(family, "amount", data=D, **keywords).residuals(kind=kind)
