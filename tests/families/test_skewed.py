"""The families that pass through a simpler one, or run into one, and Tweedie's."""

import numpy as np
import pytest
import reference
from scipy import optimize, stats

import thetahat as th
from thetahat.families.registry import FAMILIES, lookup
from thetahat.likelihood import distribution

SHARES = (np.arange(60) + 0.5) / 60
CASES = [
    (family, case)
    for family in map(FAMILIES.get, ("generalized_gamma", "pearson3", "skew_normal", "gev"))
    for case in family.relations.cases
]


@pytest.mark.parametrize(("family", "case"), CASES, ids=[f"{family.name}-{case.family}" for family, case in CASES])
def test_each_case_is_the_family_that_it_names(family, case):
    simpler = lookup(case.family)
    names = {name: simpler.express(repr(value), {}) for name, value in simpler.about.example.items()}
    params = {name: simpler.express(formula, names).constant for name, formula in case.at.items()}
    twin = reference.DISTRIBUTIONS[simpler.name](**simpler.about.example)
    x = twin.ppf([1e-6, 0.3, 0.9, 1 - 1e-6])
    assert distribution.log_density(family, x, params) == pytest.approx(twin.logpdf(x), rel=1e-10)
    assert distribution.log_tail(family, x, params, True) == pytest.approx(twin.logsf(x), rel=1e-9)
    assert distribution.log_tail(family, x, params, False) == pytest.approx(twin.logcdf(x), rel=1e-9)
    drawn = distribution.draw(family, np.random.default_rng(0), 2000, params)
    assert stats.kstest(drawn, twin.cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("name", "skew", "values"), [("pearson3", "skew", np.array), ("generalized_gamma", "shape", np.exp)]
)
def test_a_symmetric_sample_has_an_ordinary_maximum_at_zero(name, skew, values):
    z = stats.norm.ppf(SHARES)
    fit = th.fit(name, values(z))
    assert fit.status == "interior"
    assert list(fit.params.values()) == pytest.approx([0, z.std(), 0], abs=1e-8)
    assert fit.se[skew] == pytest.approx((6 / 60) ** 0.5, rel=0.3)
    assert fit.mean().value == pytest.approx(values(z.var() / 2 * (name != "pearson3")), abs=1e-8)


def test_scipy_has_no_generalized_gamma_near_the_lognormal():
    with pytest.raises(th.InputError, match="overflows"):
        th.fit("generalized_gamma", [1, 2, 4.0], fixed={"shape": 1e-4}).to_scipy()


@pytest.mark.parametrize(
    ("name", "source", "limit"),
    [
        ("generalized_gamma", stats.lomax(3, loc=0.5, scale=0.3), None),
        ("generalized_gamma", stats.beta(2, 0.7), "power_function"),
        ("skew_normal", stats.expon(), "half_normal"),
        ("skew_normal", stats.beta(3, 0.7), "reversed_half_normal"),
        ("tweedie", stats.lognorm(1), "gamma"),
    ],
)
def test_limits(name, source, limit):
    x = source.ppf(SHARES)
    logs, end = np.log(x), x.min() if limit == "half_normal" else x.max()
    supremum = {
        None: stats.pareto.logpdf(x, 1 / (logs - logs.min()).mean(), scale=x.min()),
        "power_function": stats.powerlaw.logpdf(x, 1 / (logs.max() - logs).mean(), scale=x.max()),
        "gamma": stats.gamma.logpdf(x, *stats.gamma.fit(x, floc=0)),
    }.get(limit, stats.halfnorm.logpdf(abs(x - end), scale=np.mean((x - end) ** 2) ** 0.5))
    fit = th.fit(name, x)
    assert (fit.status, fit.limit.family.name) == ("no_maximum", limit or "pareto")
    assert fit.loglik == pytest.approx(supremum.sum())


def test_a_slight_skew_is_not_lost_at_the_stationary_point():
    x = stats.skewnorm.ppf(SHARES, -0.6)
    fit = th.fit("skew_normal", x)
    assert fit.params["shape"] < -0.3
    assert fit.loglik > stats.norm.logpdf(x, x.mean(), x.std()).sum() + 1e-4


@pytest.mark.parametrize("sign", [1, -1])
def test_pearson3_has_no_maximum_where_its_end_is_drawn_onto_a_value(sign):
    fit = th.fit("pearson3", sign * stats.gamma.ppf(SHARES, 0.7))
    assert fit.status == "no_maximum"
    assert "the end of the support closes on a value" in fit.reason


def test_tweedie_of_counts_runs_to_the_poisson():
    fit = th.fit("tweedie", stats.poisson.ppf(SHARES, 2))
    assert fit.status == "no_maximum"
    assert "power runs to 1" in fit.reason


def test_tweedie_finds_a_comb_and_warns_of_it():
    truth = {"mean": 10.0, "dispersion": 1.0, "power": 1.005}
    x = reference.DISTRIBUTIONS["tweedie"](**truth).rvs(200, np.random.default_rng(0))
    fit = th.fit("tweedie", x)
    assert fit.loglik >= reference.loglik(fit.family, truth, {"x": x})
    assert "may be one of many" in fit.reason


def test_compare_points_zeros_to_an_atom():
    ranking = th.compare(np.append(np.zeros(20), stats.expon.ppf(SHARES)))
    assert "such as tweedie" in " ".join(str(ranking).split())
    assert "tweedie" not in ranking.names


@pytest.mark.parametrize(
    ("name", "ours"), [("sev", "gumbel_min"), ("gengamma", "generalized_gamma"), ("invweibull", "frechet")]
)
def test_other_names_point_to_ours(name, ours):
    with pytest.raises(th.InputError, match=f"The nearest is '{ours}'"):
        th.fit(name, [1, 2])


@pytest.mark.parametrize("seed", range(4))
def test_a_large_normal_sample_gets_the_side_of_its_own_skewness(seed):
    x = np.random.default_rng(seed).normal(size=15_000)
    fit = th.fit("skew_normal", x)
    assert np.sign(fit.params["shape"]) == np.sign(stats.skew(x))
    assert fit.loglik > -stats.skewnorm.nnlf(stats.skewnorm.fit(x), x) - 1e-6


def test_a_truncated_skew_normal_reaches_a_maximum_between_the_normal_and_the_half_normal():
    truth = {"loc": 0.0, "scale": 1.0, "shape": -3.0}
    rows = reference.observations(FAMILIES["skew_normal"], truth, "truncated above", 200, np.random.default_rng(190))

    def loss(params):
        model = stats.skewnorm(*params)
        return np.log(model.cdf(rows["truncated_above"])).sum() - model.logpdf(rows["x"]).sum()

    best = optimize.minimize(loss, [-2, 0, 1])
    assert th.fit("skew_normal", **rows).loglik == pytest.approx(-best.fun, abs=1e-5)
