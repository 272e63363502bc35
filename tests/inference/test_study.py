"""Studies, against sampling distributions that are known in closed form."""

import json
import pickle

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import special

import thetahat as th
from thetahat.cli import main

NORMAL = {"mean": 1, "sd": 2}


def agrees(result, figure, expected):
    return np.all(abs(getattr(result, figure) - expected) < 4 * getattr(result, figure + "_se"))


def test_the_normal_variance_is_biased_over_n_and_not_over_n_less_1():
    rivals = {"unbiased": lambda x: x.var(ddof=1), "typed": "sum((x - mean)^2) / (n - 1)"}
    study = th.study("normal", at=NORMAL, n=10, of={"variance": "sd^2"}, estimators=rivals, replicates=4000, rng=1)
    mle, unbiased = study["variance"], study["unbiased"]
    assert mle.truth == pytest.approx(4) and mle.cramer_rao == pytest.approx(2 * 16 / 10)
    assert agrees(mle, "bias", -4 / 10) and agrees(mle, "variance", 2 * 16 * 9 / 100) and agrees(mle, "mse", 16 * 0.19)
    assert agrees(unbiased, "bias", 0) and agrees(unbiased, "variance", 32 / 9) and np.isnan(unbiased.coverage)
    assert agrees(mle, "coverage", 0.95) and mle.bias_se == pytest.approx(np.sqrt(2.88 / 4000), rel=0.05)
    assert study["mean"].variance_se == pytest.approx(0.4 * np.sqrt(2 / 4000), rel=0.1)
    assert study["variance", "typed"].estimates == pytest.approx(unbiased.estimates)
    assert list(study) == ["mean", "sd", "variance", "unbiased", "typed"]
    assert pickle.loads(pickle.dumps(study)).summary() == str(study)


def test_a_list_of_sizes():
    n = np.array([10, 40, 160])
    rate = th.study("exponential", at={"rate": 2}, n=n, rng=1)["rate"]
    assert agrees(rate, "bias", 2 / (n - 1)) and agrees(rate, "variance", 4 * n**2 / (n - 1) ** 2 / (n - 2))
    assert rate.skewness == pytest.approx(4 * np.sqrt(n - 2) / (n - 3), rel=0.25)
    assert rate.cramer_rao == pytest.approx(4 / n) and rate.estimates.shape == (3, 10_000)


@pytest.mark.parametrize(
    ("family", "at", "name", "bound"),
    [
        ("binomial", {"p": 0.3, "trials": 12}, "p", 0.21 / 12),
        ("poisson", {"rate": 1e7}, "rate", 1e7),
        ("gamma", {"shape": 2.5, "rate": 3}, "shape", 2.5 / (2.5 * special.polygamma(1, 2.5) - 1)),
        ("weibull", {"shape": 2, "scale": 3}, "shape", 24 / np.pi**2),
        ("cauchy", {"loc": 0, "scale": 3}, "loc", 18),
        ("laplace", {"loc": 0, "scale": 3}, "loc", 9),
        ("generalized_pareto", {"scale": 1, "shape": -0.2}, "shape", 0.64),
        ("generalized_pareto", {"scale": 1, "shape": -0.6}, "shape", np.nan),
        ("uniform", {"low": 0, "high": 1}, "high", np.nan),
        ("poisson", {"rate": 0}, "rate", np.nan),
    ],
)
def test_cramer_rao(family, at, name, bound):
    found = th.study(family, at=at, n=100, replicates=2, method="wald", rng=1)[name].cramer_rao
    assert found == pytest.approx(bound / 100, rel=1e-3, nan_ok=True)


def test_a_known_parameter_and_every_form_of_rival():
    rivals = {"high": "2 * mean(x)", "batch": np.max, "several": lambda x: {"high": max(x), "mid": x.mean()}}
    rivals = {name: rival if name != "batch" else ("high", rival) for name, rival in rivals.items()}
    keywords = {"known": ["low"], "of": {"mid": "mean()"}, "estimators": rivals, "replicates": 2000, "rng": 1}
    study = th.study("uniform", at={"low": 0, "high": 3}, n=5, **keywords)
    assert agrees(study["high"], "bias", -3 / 6) and agrees(study["high", "high"], "variance", 9 / 15)
    assert np.array_equal(study["batch"].estimates, study["high"].estimates)
    assert agrees(study["mid", "several"], "bias", 0) and agrees(study["mid"], "coverage", 0.95)


def test_replicates_with_no_estimate_are_counted():
    study = th.study("logarithmic", at={"p": 0.5}, n=5, replicates=2000, rng=1)
    all_ones = (0.5 / np.log(2)) ** 5
    assert study["p"].no_estimate == study.statuses["no_maximum"] == np.isnan(study["p"].estimates).sum()
    assert study["p"].no_estimate / 2000 == pytest.approx(all_ones, abs=0.03) and "no estimate" in str(study)


def test_an_angle_at_pi():
    loc = th.study("von_mises", at={"loc": np.pi, "kappa": 5}, n=30, replicates=500, rng=1)["loc"]
    assert agrees(loc, "bias", 0) and agrees(loc, "coverage", 0.95)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"at": {"mean": 0}}, "at must give mean, sd"),
        ({"at": {"mean": 0, "sd": -1}}, "true sd"),
        ({"n": 0}, "n must"),
        ({"n": []}, "n must"),
        ({"replicates": 1}, "replicates"),
        ({"of": {"v": "sigma^2"}}, "sigma"),
        ({"of": {"sd": "sd^2"}}, "new names"),
        ({"of": {"q": "quantile(10)"}}, "between 0 and 1"),
        ({"of": {"q": "mean * sd"}, "method": "exact"}, "No exact interval"),
        ({"known": ["mean", "sd"]}, "leave at least one"),
        ({"estimators": {"m": np.median}}, "does not say what it estimates"),
        ({"estimators": {"m": ("mean", "x + 1")}}, "one number"),
        ({"estimators": {"m": ("mean", lambda x: x)}}, "one number"),
        ({"estimators": {"m": 3}}, "must be a function"),
    ],
)
def test_refusals(keywords, words):
    with pytest.raises(th.InputError, match=words):
        th.study("normal", **{"at": NORMAL, "n": 5, "replicates": 10} | keywords)


def test_the_command():
    def run(*words):
        return CliRunner().invoke(main, ["study", *words, "--seed", "1", "--replicates", "500"])

    record = json.loads(run("poisson", "--at", "rate=2", "-n", "10,20", "--format", "json").stdout)
    expected = th.study("poisson", at={"rate": 2}, n=[10, 20], replicates=500, rng=1)["rate"]
    assert [row["bias"] for row in record["results"]] == list(expected.bias)
    assert "median(x)" in run("normal", "--at", "mean=0,sd=1", "-n", "9", "--estimator", "mean=median(x)").stdout
    typed = ["--pdf", "g/(1+x)^(g+1)", "--param", "g=(0,inf)", "--support", "(0,inf)", "--at", "g=3", "-n", "9"]
    header, row = (line.split(",") for line in run(*typed, "--format", "csv").stdout.splitlines())
    assert float(row[header.index("cramer_rao")]) == pytest.approx(1, rel=1e-4)
    assert run("binomial", "--at", "p=0.5", "-n", "9").exit_code == 2


def test_a_test_that_stops_at_a_failure():
    """The estimated mean is 100 chi2(2r) / 2r whatever n is, so every interval has the same ratio of its ends."""
    life = {"life": "mean()"}
    study = th.study("exponential", at={"rate": 0.01}, n=[5, 20], stop_after=5, of=life, replicates=2000, rng=1)
    assert agrees(study["life"], "bias", 0)
    assert agrees(study["life"], "variance", 2000)
    assert agrees(study["life"], "coverage", 0.95)
    assert study["life"].cramer_rao == pytest.approx([2000, 2000], rel=1e-4)
    ratio = special.gammaincinv(5, 0.975) / special.gammaincinv(5, 0.025)
    assert study["life"].precision == pytest.approx([ratio**0.5] * 2)
    assert study.failures == [5, 5]
    assert study.duration[1] == pytest.approx(-100 * np.log1p(-special.betaincinv(5, 16, 0.5)), rel=0.05)


def test_a_test_that_stops_at_a_time():
    """The information about the rate is the expected number of failures over its square."""
    study = th.study("exponential", at={"rate": 0.01}, n=10, censor_at=25, replicates=2000, rng=1)
    failures = -10 * np.expm1(-0.25)
    assert study["rate"].cramer_rao == pytest.approx(0.01**2 / failures, rel=1e-6)
    assert study.failures == pytest.approx(failures, abs=0.12)
    assert study["rate"].no_estimate / 2000 == pytest.approx(np.exp(-2.5), abs=0.025)
    assert study.duration == 25


def test_a_test_that_stops_at_whichever_comes_first():
    rival = {"total": ("rate", "sum(x)")}
    plan = {"censor_at": 25, "stop_after": 3, "estimators": rival}
    study = th.study("exponential", at={"rate": 0.01}, n=10, **plan, replicates=2000, rng=1)
    failures = special.bdtrc([0, 1, 2], 10, -np.expm1(-0.25)).sum()
    assert study.failures == pytest.approx(failures, abs=0.1)
    assert study["rate"].cramer_rao == pytest.approx(0.01**2 / failures, rel=0.01)
    assert study["total"].estimates.mean() == pytest.approx(100 * failures, rel=0.03)  # the time on test


def test_censored_counts_have_the_information_of_their_trials():
    study = th.study("geometric", at={"p": 0.2}, n=10, censor_at=3.5, replicates=50, rng=1)
    first = th.fit("geometric", [1, 2]).family.values.low
    trials = (1 - 0.8 ** (4 - first)) / 0.2
    assert study["p"].cramer_rao == pytest.approx(0.2 * 0.8 / (10 * trials))


@pytest.mark.parametrize(
    ("plan", "message"),
    [({"stop_after": 11}, "at most n"), ({"censor_at": 0}, "no unit would fail"), ({"censor_at": "a"}, "be a time")],
)
def test_a_plan_that_cannot_be_run(plan, message):
    with pytest.raises(th.InputError, match=message):
        th.study("exponential", at={"rate": 1}, n=10, **plan)


def test_plan_on_the_command_line():
    plan = ["-n", "10", "--censor-at", "2", "--stop-after", "4", "--replicates", "50"]
    printed = CliRunner().invoke(main, ["study", "exponential", "--at", "rate=1", *plan]).stdout
    assert "ends at 2 or at failure 4, whichever comes first" in printed
    assert "typical interval" in printed
