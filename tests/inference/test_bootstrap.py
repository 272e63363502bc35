"""The bootstrap, against SciPy's and against what resampling gives in closed form."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import stats

import thetahat as th

X = np.random.default_rng(8).exponential(3, 30)


def test_bca_agrees_with_scipy():
    fit = th.fit("exponential", X)
    boot = fit.bootstrap(40_000, rng=1)
    theirs = stats.bootstrap((X,), np.mean, n_resamples=40_000, random_state=2).confidence_interval
    mean = fit.mean(method="bootstrap", rng=boot).ci
    assert tuple(mean) == pytest.approx(tuple(theirs), rel=0.01) and mean.description == "bootstrap (BCa)"
    assert tuple(boot.ci()["rate"]) == pytest.approx((1 / mean.high, 1 / mean.low))
    assert tuple(boot.ci(0.975, "lower")["rate"]) == pytest.approx((1 / mean.high, np.inf))


def test_bias_and_error_in_closed_form():
    boot = th.fit("normal", X).bootstrap(40_000, rng=1)
    assert boot.se["mean"] == pytest.approx(X.std() / np.sqrt(30), rel=0.015)
    assert boot.bias["mean"] == pytest.approx(0, abs=0.02 * boot.se["mean"])
    assert np.mean(boot.replicates["sd"] ** 2) == pytest.approx(X.var() * 29 / 30, rel=0.01)


def test_it_is_repeatable_and_pickles():
    fit = th.fit("weibull", X)
    boot = fit.bootstrap(rng=5)
    assert boot.ci() == fit.ci(method="bootstrap", rng=5) == fit.bootstrap(rng=np.random.default_rng(5)).ci()
    assert boot.ci() != fit.bootstrap(rng=6).ci()
    assert pickle.loads(pickle.dumps(boot)).to_dict() == boot.to_dict()
    assert list(boot.to_columns()) == ["parameter", "estimate", "bias", "se", "low", "high", "method"]


@pytest.mark.parametrize("rows", ["weighted", "listed"])
def test_a_weight_is_so_many_rows(rows):
    values, counts = np.arange(5), np.array([109, 65, 22, 3, 1])
    x = values.repeat(counts)
    fit = th.fit("poisson", values, weights=counts) if rows == "weighted" else th.fit("poisson", x)
    assert fit.bootstrap(20_000, rng=1).se["rate"] == pytest.approx(x.std() / np.sqrt(200), rel=0.02)


def test_each_row_keeps_its_censoring_and_truncation():
    entry, event = X / 3, np.arange(30) % 3 > 0
    boot = th.fit("exponential", X, event=event, truncated_below=entry).bootstrap(50, rng=3)
    rows = np.random.default_rng(3).integers(30, size=(50, 30))
    assert boot.replicates["rate"] == pytest.approx(event[rows].sum(1) / (X - entry)[rows].sum(1))


def test_replicates_with_no_estimate_are_counted():
    boot = th.fit("exponential", X, event=np.arange(30) < 2).bootstrap(4000, rng=1)
    assert boot.no_estimate == boot.statuses["no_maximum"] == np.isnan(boot.replicates["rate"]).sum()
    assert boot.no_estimate / 4000 == pytest.approx((28 / 30) ** 30, abs=0.02)
    assert boot.ci()["rate"].method == "exact" and f"the {boot.no_estimate} replicates" in str(boot)
    few = th.fit("exponential", X, event=np.arange(30) < 5).bootstrap(rng=1)
    assert few.ci()["rate"].description == f"bootstrap (BCa; {few.no_estimate} with no estimate)"


def test_no_interval_is_a_single_point():
    boot = th.fit("bernoulli", [1] * 12).bootstrap(rng=1)
    assert tuple(boot.ci()["p"]) == pytest.approx((0.025 ** (1 / 12), 1)) and boot.ci()["p"].method == "exact"
    assert np.isnan(boot.se["p"])
    assert th.fit("poisson", [2] * 8).ci(method="bootstrap")["rate"].method == "exact"


def test_an_end_of_the_support_is_not_bootstrapped():
    fit = th.fit("pareto", 1 + X)
    assert [each.method for each in fit.ci(method="bootstrap", rng=1).values()] == ["bootstrap", "exact"]
    assert fit.quantile(0.5, method="bootstrap", rng=1).ci.method == "calibrated"


def test_one_count_is_simulated():
    boot = th.fit("binomial", [70], trials=120).bootstrap(20_000, rng=1)
    assert boot.simulated and boot.se["p"] == pytest.approx(np.sqrt(7 * 5 / 144 / 120), rel=0.02)
    assert th.fit("poisson", [50], exposure=10).bootstrap(20_000, rng=1).se["rate"] == pytest.approx(0.707, rel=0.02)


def test_angles_do_not_jump_at_pi():
    x = np.random.default_rng(1).vonmises(np.pi, 4, 60)
    fit = th.fit("von_mises", x)
    boot = fit.bootstrap(rng=1)
    assert boot.se["loc"] == pytest.approx(fit.se["loc"], rel=0.2)
    assert tuple(boot.ci()["loc"]) == pytest.approx(tuple(fit.ci()["loc"]), abs=0.04)


def test_quantities_of_counts_and_edges():
    fit = th.fit("poisson", np.random.default_rng(1).poisson(40, 12))
    boot = fit.bootstrap(rng=1)
    quantile = fit.quantile(0.9, method="bootstrap", rng=boot).ci
    assert quantile.method == "bootstrap" and list(quantile) == list(stats.poisson.ppf(0.9, boot.ci()["rate"]))
    spread = th.fit("negative_binomial", np.random.default_rng(2).poisson(4, 40)).bootstrap(300, rng=1)
    assert spread.statuses["boundary"] > 30 and spread.ci()["dispersion"].low == 0 < spread.ci()["dispersion"].high


def test_each_lane_of_a_batch_has_its_own():
    study = th.study("exponential", at={"rate": 2}, n=30, replicates=100, method="bootstrap", level=0.5, rng=1)
    assert study["rate"].coverage == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize(("rows", "replicates"), [(10_000, 1000), (600_000, 3)])
def test_memory_is_bounded(rows, replicates):
    fit = th.fit("exponential", np.random.default_rng(0).exponential(1, rows))
    tracemalloc.start()
    boot = fit.bootstrap(replicates, rng=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6 and np.abs(boot.replicates["rate"] - fit.params["rate"]).max() < 5 * fit.se["rate"]


def test_refusals():
    fit = th.fit("weibull", X)
    for keywords in ({"replicates": 0}, {"replicates": 10.5}, {"rng": "seed"}, {"rng": -1}):
        with pytest.raises(th.InputError, match=next(iter(keywords))):
            fit.bootstrap(**keywords)
    with pytest.raises(th.InputError, match="another fit"):
        fit.ci(method="bootstrap", rng=th.fit("gamma", X).bootstrap(10))
    with pytest.raises(th.NoEstimateError):
        th.fit("exponential", X, event=False).bootstrap()
