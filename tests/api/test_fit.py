"""`th.fit` and its result, on examples that can be checked by hand."""

import dataclasses
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from lifelines import WeibullFitter
from scipy import stats

import thetahat as th
from thetahat.results.plain import to_json
from thetahat.results.record import DeferredData

FANS = Path(__file__).parents[2] / "examples" / "fans.csv"


@pytest.mark.parametrize(
    ("family", "keywords", "expected"),
    [
        ("bernoulli", {"x": [1] * 7 + [0] * 5}, {"p": 7 / 12}),
        ("bernoulli", {"x": [1, 1, 0], "success": 0}, {"p": 1 / 3}),
        ("bernoulli", {"x": ["Pass", "fail", " pass"]}, {"p": 2 / 3}),
        ("bernoulli", {"x": list("HTTH"), "success": "T", "weights": [1, 2, 3, 4]}, {"p": 0.5}),
        ("binomial", {"x": [3, 6, 1], "trials": [5, 8, 4]}, {"p": 10 / 17}),
        ("Binomial", {"x": 7, "trials": 10}, {"p": 0.7}),
        ("poisson", {"x": [2, 0, 7], "exposure": [1, 0.5, 3]}, {"rate": 2}),
        ("geometric", {"x": [2, 1, 4, 3, 5]}, {"p": 1 / 3}),
        ("geometric-failures", {"x": [2, 1, 4, 3, 5]}, {"p": 1 / 4}),
        ("exponential", {"x": [1, 2, 7], "event": ["yes", "yes", "no"]}, {"rate": 0.2}),
        ("normal", {"x": [2, 4, 4, 4, 5, 5, 7, 9]}, {"mean": 5, "sd": 2}),
        ("normal", {"x": [1, 4], "fixed": {"sd": [1, 2]}}, {"mean": 1.6}),
        ("normal", {"x": [1, None, 3], "missing": "drop"}, {"mean": 2, "sd": 1}),
        ("lomax", {"x": [1, 3], "fixed": {"scale": 1}}, {"shape": 2 / np.log(8), "scale": 1}),
        ("laplace", {"x": [1, 3, 4, 12]}, {"loc": 3.5, "scale": 3}),
        ("uniform", {"x": [2, 5, 8, 8], "right_censored": [0, 0, 1, 1]}, {"low": 2, "high": 14}),
    ],
)
def test_closed_forms(family, keywords, expected):
    assert th.fit(family, **keywords).params == pytest.approx(expected, rel=1e-9)


def test_an_end_point_is_an_answer():
    fit = th.fit("bernoulli", [1] * 8)
    assert (fit.status, fit.params, fit.loglik) == ("boundary", {"p": 1.0}, 0.0)
    assert np.isnan(fit.se["p"])
    assert fit.ci()["p"] == pytest.approx((0.025 ** (1 / 8), 1))
    assert fit.score["p"] == pytest.approx(8)
    assert (fit.loglik_at(p=0), fit.loglik_at(p=0.5)) == (-np.inf, pytest.approx(8 * np.log(0.5)))
    assert "0.631 to 1 " in str(fit)
    assert "Clopper-Pearson" in str(fit)


def test_the_evidence_for_a_normal_maximum():
    x = np.array([2, 4, 4, 4, 5, 5, 7, 9.0])
    fit = th.fit("normal", x)
    assert fit.hessian == pytest.approx(np.diag([-2, -4]), abs=1e-9)
    assert fit.cov == pytest.approx(np.diag([1 / 2, 1 / 4]), abs=1e-9)
    assert fit.score == pytest.approx({"mean": 0, "sd": 0}, abs=1e-9)
    assert fit.loglik_at(mean=[4, 6], sd=3) == pytest.approx([stats.norm.logpdf(x, m, 3).sum() for m in (4, 6)])
    assert (fit.aic, fit.bic) == pytest.approx(np.array([4, 2 * np.log(8)]) - 2 * stats.norm.logpdf(x, 5, 2).sum())


def test_the_fans_agree_with_lifelines():
    hours, failed = np.genfromtxt(FANS, delimiter=",", dtype=str, skip_header=1).T
    peer = WeibullFitter().fit(hours.astype(float), failed == "yes")
    fit = th.fit("weibull", data=FANS, event="failed")
    assert fit.params == pytest.approx({"shape": peer.rho_, "scale": peer.lambda_}, rel=1e-4)
    assert list(fit.se.values()) == pytest.approx(peer.summary["se(coef)"][["rho_", "lambda_"]].tolist(), rel=1e-3)
    assert "12 exact, 58 right-censored" in str(fit)


def test_a_run_to_a_limit_gives_that_fit_and_no_numbers():
    fit = th.fit("lomax", [1, 2, 3, 4])
    assert (fit.status, fit.limit.family.name) == ("no_maximum", "exponential")
    assert fit.limit.params == pytest.approx({"rate": 0.4})
    assert fit.loglik == pytest.approx(4 * np.log(0.4) - 4)
    assert fit.ci()["shape"].high == np.inf
    for member in ("params", "se", "cov", "aic", "score"):
        with pytest.raises(th.NoEstimateError, match="exponential"):
            getattr(fit, member)


def test_a_maximum_that_a_rule_of_thumb_would_miss():
    x = [1, 2, 200, 300, 400]
    fit = th.fit("lomax", x)
    assert fit.status == "interior"
    assert fit.loglik == pytest.approx(stats.lomax.logpdf(x, fit.params["shape"], 0, fit.params["scale"]).sum())
    assert fit.loglik > -5 * np.log(np.mean(x)) - 5


@pytest.mark.parametrize("family", ["gamma", "gompertz"])
def test_a_maximum_beyond_floating_point_is_not_said_to_be_absent(family):
    fit = th.fit(family, 1e9 + np.array([0.1, 0.5, 0.6, 0.9, 1.7]))
    assert fit.status == "not_converged"
    assert "floating-point" in fit.reason


def test_a_maximum_on_a_crease_puts_the_end_of_the_support_on_the_last_edge():
    edges, counts = np.array([0, 1, 2, 3, 4.0]), [11, 10, 10, 9]
    fit = th.fit("generalized_pareto", interval=(edges[:-1], edges[1:]), weights=counts)
    shapes = np.linspace(-0.999, -0.8, 2000)[:, None]
    along = np.log(np.diff(stats.genpareto.cdf(edges, shapes, scale=-4 * shapes))) @ counts
    assert fit.has_estimate
    assert -fit.params["scale"] / fit.params["shape"] == pytest.approx(4, rel=1e-5)
    assert fit.loglik == pytest.approx(along.max(), abs=1e-6)


def test_a_limit_that_a_fixed_value_rules_out_is_no_rival():
    x = [2.5, 4, 5.5, 7, 8.5, 9.9]
    fit = th.fit("generalized_pareto", x, fixed={"scale": 8.2})
    assert fit.loglik == pytest.approx(
        stats.genpareto.logpdf(x, np.linspace(-0.828, 0, 5000)[:, None], 0, 8.2).sum(1).max()
    )


def test_single_trials_say_nothing_of_rho_even_beside_1():
    for ones in range(1, 12):
        fit = th.fit("beta_binomial", [1] * ones + [0] * 5, trials=1)
        assert fit.status == "not_identified"
        assert fit.loglik_at(p=0.4, rho=1 - 1e-14) == pytest.approx(ones * np.log(0.4) + 5 * np.log(0.6), abs=1e-9)


def test_the_highest_of_several_maxima():
    x, grid = np.array([-8.2, -8.1, -8.0, -1.0, 0.7, 2.9, 5.5]), np.linspace(-10, 10, 20_001)
    best = grid[stats.cauchy.logpdf(x, grid[:, None], 0.15).sum(1).argmax()]
    assert th.fit("cauchy", x, fixed={"scale": 0.15}).params["loc"] == pytest.approx(best, abs=1e-3)
    assert th.fit("cauchy", [-5, 5], fixed={"scale": 0.15}).status == "not_identified"


@pytest.mark.parametrize(
    ("family", "keywords", "message"),
    [
        ("bernoulli", {"x": [0, 1, 2]}, "0 or 1; found 2 in row 3"),
        ("bernoulli", {"x": ["red", "blue"]}, "'red', 'blue'.*success="),
        ("bernoulli", {"x": ["a", "b"], "success": "c"}, "not among the labels"),
        ("bernoulli", {"x": [1, 0], "fixed": {"p": 1}}, "impossible"),
        ("binomial", {"x": [3, 11], "trials": 10}, "found 11 in row 2"),
        ("binomial", {"x": [3]}, "needs trials"),
        ("poisson", {"x": [2, -1, 3, -4]}, "-1 in row 2, -4 in row 4"),
        ("poisson", {"x": [2, 3.5]}, "whole numbers.*3.5 in row 2"),
        ("poisson", {"x": [2, 0], "truncated_below": 0}, "truncated_below.*row 2"),
        ("poisson", {"x": [2, 3], "exposure": [1, 0]}, "exposure must be positive.*row 2"),
        ("geometric", {"x": [0, 2]}, "geometric_failures"),
        ("gamma", {"x": [1, 0.0]}, "row 2.*left_censored"),
        ("normal", {"x": [1, None]}, "missing.*row 2"),
        ("normal", {"x": [1, np.inf]}, "finite.*row 2"),
        ("normal", {"x": [1, "a"]}, "numbers; found 'a' in row 2"),
        ("normal", {"x": []}, "empty"),
        ("normal", {"x": [1e200, 3e200]}, "row 2.*other units"),
        ("normal", {"x": [1, 2], "weights": [1, 2, 3]}, "weights has 3.*x has 2"),
        ("normal", {"x": [1, 2], "weights": [1, -2]}, "-2 in row 2"),
        ("normal", {"x": [1, 2], "fixed": {"scale": 1}}, "mean, sd"),
        ("normal", {"x": [1, 2], "fixed": {"sd": 0}}, r"\(0, inf\)"),
        ("normal", {"x": [1, 2], "trials": 3}, "no trials"),
        ("normal", {"x": "a"}, "no data="),
        ("weibull", {"x": [1, 2], "event": [1, 2]}, "2 in row 2"),
        ("weibull", {"x": [1, 2], "left_censored": [0, 1], "right_censored": [0, 1]}, "both.*row 2"),
        ("weibull", {"interval": ([1, 5], [2, 4])}, "5 in row 2"),
        ("pareto", {"x": [1, 5], "fixed": {"minimum": 2}}, "1 in row 1"),
        ("von_mises", {"x": [1, 2], "event": [1, 0]}, "exact rows only"),
        ("weibull_min", {"x": [1, 2]}, "nearest is 'weibull'"),
        ("lnorm", {"x": [1, 2]}, "nearest is 'lognormal'"),
    ],
)
def test_bad_input_names_the_cause_and_the_place(family, keywords, message):
    with pytest.raises(th.InputError, match=message):
        th.fit(family, **keywords)


@pytest.mark.parametrize("family", ["normal", "weibull"])
def test_a_fit_is_immutable_and_pickles(family):
    x = np.array([1.0, 2, 4, 7])
    fit, before = th.fit(family, x), th.fit(family, x.copy()).to_dict(method="profile")
    x *= 10
    fit.params.clear()
    with pytest.raises(dataclasses.FrozenInstanceError):
        fit.nobs = 3
    assert pickle.loads(pickle.dumps(fit)).to_dict(method="profile") == before


def test_a_change_to_a_large_array_is_noticed():
    x = np.random.default_rng(0).weibull(2, 150_000)
    fit = th.fit("weibull", x)
    x[77_777] += 1
    with pytest.raises(th.InputError, match="has been changed"):
        fit.ci()


@pytest.mark.parametrize(
    "family",
    [
        "normal",
        "gamma",
        "poisson",
        "geometric",
        "lognormal",
        "inverse_gaussian",
        "uniform",
        "pareto",
        "beta",
        "von_mises",
    ],
)
def test_the_closed_form_for_small_samples_equals_the_general_fit(family):
    x = np.random.default_rng(1).integers(1, 30, 50)
    x = x / 31 if family == "beta" else x / 10 + 2 if family == "von_mises" else x
    quick, general = th.fit(family, x), th.fit(family, x, weights=1)
    assert isinstance(quick._data, DeferredData) and not isinstance(general._data, DeferredData)
    assert quick.status == general.status
    assert quick.cov == pytest.approx(general.cov, rel=1e-6, abs=1e-9 * np.nan_to_num(general.cov).max(), nan_ok=True)
    assert quick.params == pytest.approx(general.params, rel=1e-9)
    assert quick.se == pytest.approx(general.se, rel=1e-6, nan_ok=True)
    assert quick.loglik == pytest.approx(general.loglik, abs=1e-9)


@pytest.mark.parametrize("order", [np.sort, np.asarray])
def test_a_large_sample_solves_the_weibull_equations(order):
    x = order(50 * np.random.default_rng(2).weibull(1.3, 200_000))
    failed = x < 60
    x = np.minimum(x, 60)
    shape, scale = th.fit("weibull", x, event=failed).params.values()
    assert scale == pytest.approx(((x**shape).sum() / failed.sum()) ** (1 / shape), rel=1e-8)
    assert 1 / shape == pytest.approx(np.average(np.log(x), weights=x**shape) - np.log(x[failed]).mean(), rel=1e-8)


def test_json_is_strict():
    record = json.loads(
        to_json(th.fit("exponential", [5, 7], event=[0, 0]).to_dict(side="lower")), parse_constant=pytest.fail
    )
    assert (record["format_version"], record["params"], record["ci"]) == (1, None, {"rate": [0, "inf"]})


def test_a_fit_imports_nothing_heavy():
    program = (
        "import sys, thetahat as th\n"
        f"print(th.fit('gamma', data={str(FANS)!r}, event='failed'), th.fit('poisson', [1, 2]))\n"
        "sys.exit(' '.join(sys.modules.keys() & {'sympy', 'pandas', 'scipy.stats', 'polars', 'matplotlib'}) or 0)"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr == ""


def test_a_weibull_is_fitted_and_printed_without_scipys_special_functions():
    program = (
        f"import sys, thetahat as th; str(th.fit('weibull', data={str(FANS)!r}, event='failed')); print(*sys.modules)"
    )
    assert "scipy.special" not in subprocess.check_output([sys.executable, "-c", program], text=True).split()


def test_unnamed_intervals_have_a_plain_title():
    interval = ([1, 2, 3, 5], [2, 4, 6, 9])
    assert str(th.fit("weibull", interval=interval)).splitlines()[0] == "weibull fit"
    groups = th.fit_groups("exponential", interval=interval, by=["a", "a", "b", "b"])
    assert str(groups).startswith("exponential fits by ")
