"""Where only some coefficients run off, the others are those of the rows that are not separated."""

import numpy as np
import pytest
from scipy import optimize, stats

import thetahat as th

RNG = np.random.default_rng(0)
G, X = np.repeat(list("abc"), 20), RNG.normal(size=60)
K = RNG.poisson(np.exp(1 + 0.4 * X)) * (G != "c")
DATA = {"g": G, "x": X, "k": K, "t": RNG.weibull(2, 60) * np.exp(X), "failed": G != "c"}
COLUMNS, FINITE = np.c_[X**0, G == "b", X][:40], ["Intercept", "g[T.b]", "x"]


def poisson_of_the_others():
    """The coefficients, the inverse information and the residuals."""
    found = optimize.root(lambda b: COLUMNS.T @ (K[:40] - np.exp(COLUMNS @ b)), np.zeros(3), tol=1e-13).x
    mean = np.exp(COLUMNS @ found)
    return found, np.linalg.inv(COLUMNS.T * mean @ COLUMNS), K[:40] - mean


def test_a_level_of_zeros():
    fit = th.regress("poisson", "k ~ g + x", DATA)
    expected, cov, _ = poisson_of_the_others()
    assert fit.status == "no_maximum" and fit.limit.status == "boundary"
    assert [fit.limit.params[f"rate:{term}"] for term in FINITE] == pytest.approx(expected, rel=1e-7)
    assert [fit.limit.se[f"rate:{term}"] for term in FINITE] == pytest.approx(np.diag(cov) ** 0.5, rel=1e-7)
    assert fit.limit.params["rate:g[T.c]"] == -np.inf and np.isnan(fit.limit.se["rate:g[T.c]"])
    assert fit.limit.loglik == pytest.approx(stats.poisson.logpmf(K[:40], np.exp(COLUMNS @ expected)).sum())
    assert str(fit).count("rate:Intercept") == 1
    assert fit.to_dict()["limit"]["params"]["rate:x"] == pytest.approx(expected[2])


def test_sandwich_errors_reach_the_limit():
    _, cov, residuals = poisson_of_the_others()
    expected = np.diag(cov @ (COLUMNS.T * residuals**2 @ COLUMNS) @ cov) ** 0.5
    limit = th.regress("poisson", "k ~ g + x", DATA, sandwich=True).limit
    assert [limit.se[f"rate:{term}"] for term in FINITE] == pytest.approx(expected, rel=1e-6)


def test_a_shape_stays_finite_beside_a_level_with_no_failures():
    def loglik(p):
        return stats.weibull_min.logpdf(DATA["t"][:40], p[0], scale=np.exp(COLUMNS @ p[1:])).sum()

    expected = optimize.minimize(lambda p: -loglik(p), [2, 0, 0, 1], method="Nelder-Mead", tol=1e-10).x
    params = th.regress("weibull", "t ~ g + x", DATA, event="failed").limit.params
    assert [params["shape"], *(params[f"scale:{term}"] for term in FINITE)] == pytest.approx(expected, abs=1e-5)
    assert params["scale:g[T.c]"] == np.inf


def test_what_runs_off_has_no_narrow_interval():
    limit = th.regress("poisson", "k ~ g + x", DATA).limit
    mean = limit.predict({"g": ["c"], "x": [0]}).mean(method="wald_link")
    assert (mean.ci.low[0], mean.ci.high[0]) == (0, np.inf)
    with pytest.raises(th.InputError, match="finite value of rate:g"):
        limit.loglik_at(**{"rate:x": 0})


def test_complete_separation_leaves_nothing():
    assert th.regress("bernoulli", "y ~ z", {"z": [1, 2, 3, 4], "y": [0, 0, 1, 1]}).limit is None
