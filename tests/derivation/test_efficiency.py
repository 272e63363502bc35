"""The expected information, the bias, known parameters and invariance."""

import json
import pickle
from math import exp, log, pi, sqrt

import numpy as np
import pytest
from blackboard import stated, words
from click.testing import CliRunner
from pytest import approx
from scipy import stats

import thetahat as th
from thetahat.cli import main
from thetahat.derivation.integrals import Integrals

EULER = np.euler_gamma


@pytest.fixture(scope="module")
def gamma():
    return th.derive("gamma", known=["shape"], of={"mean": "shape / rate"})


@pytest.mark.parametrize(
    ("family", "at", "of_one"),
    [
        ("binomial", {"p": 0.2, "trials": 4}, [25]),
        ("cauchy", {"loc": 1, "scale": 2}, [1 / 8, 0, 0, 1 / 8]),
        ("laplace", {"loc": 1, "scale": 2}, [1 / 4, 0, 0, 1 / 4]),
        ("weibull", {"shape": 2, "scale": 3}, [((1 - EULER) ** 2 + pi**2 / 6) / 4, *[(EULER - 1) / 3] * 2, 4 / 9]),
    ],
)
def test_the_information_is_a_formula(family, at, of_one):
    derivation = th.derive(family)
    assert "No formula was found" not in words(derivation)
    assert derivation.information(10, **at).ravel() == approx(10 * np.array(of_one), rel=1e-12)


def test_with_no_formula_it_is_summed():
    derivation = th.derive(th.Family("decay", params={"a": "[-1, 1]"}, support="[-1, 1]", pdf="(1 + a * x) / 2"))
    assert "No formula was found" in words(derivation)
    assert derivation.information(n=10, a=0.5).item() == approx(10 * 4 * (log(3) - 1), rel=1e-6)


def test_an_expectation_that_disagrees_with_the_engine_is_not_shown(monkeypatch):
    euler = Integrals._euler
    monkeypatch.setattr(Integrals, "_euler", lambda self, node, unit: euler(self, node, unit) + 1)
    assert "E[high_hat]" not in words(th.derive("uniform", fixed={"low": 0}))


@pytest.mark.parametrize(
    ("family", "at", "law", "estimators"),
    [
        ("normal", {"mean": 1, "sd": 2}, stats.norm(1, 2), {"sd": lambda x: x.std(0)}),
        (
            "pareto",
            {"shape": 3, "minimum": 2},
            stats.pareto(3, scale=2),
            {"shape": lambda x: 1 / np.log(x / x.min(0)).mean(0), "minimum": lambda x: x.min(0)},
        ),
    ],
)
def test_the_bias_is_that_of_a_simulation(family, at, law, estimators):
    derivation, x = th.derive(family), law.rvs((12, 200_000), np.random.default_rng(1))
    for name, estimator in estimators.items():
        found = estimator(x)
        assert stated(derivation, f"E[{name}_hat]", at | {"n": 12}) == approx([found.mean()], abs=found.std() / 100)
        for variance in stated(derivation, f"Var({name}_hat)", at | {"n": 12}):
            assert variance == approx(found.var(), rel=0.04)


def test_a_formula_that_may_leave_the_space_has_no_bias_stated():
    family = th.Family("half", params={"p": "[0, 1/2]"}, support="0, 1", pdf="p^x * (1 - p)^(1 - x)")
    text = words(th.derive(family))
    assert "unbiased." not in text
    assert "Should that give p_hat > 1/2, it is outside the space, and the estimate is 1/2 itself" in text


def test_nor_has_an_extreme_that_the_range_may_cut_off():
    text = words(th.derive(th.Family("bus", params={"t": "t >= 1"}, support="0 < x < t", pdf="1 / t")))
    assert "E[t_hat]" not in text
    assert "the estimate is 1 itself" in text


def test_a_known_parameter_stays_a_symbol(gamma):
    names = {"x_i": np.array([1, 2, 5]), "n": 3, "shape": 4, "rate": 2}
    assert stated(gamma, "rate_hat", names) == approx([1.5, 1.5])
    assert stated(gamma, "mean_hat", names) == approx([8 / 3] * 2)
    assert gamma.estimate([1, 2, 5], fixed={"shape": 4}) == approx({"shape": 4, "rate": 1.5})
    assert pickle.loads(pickle.dumps(gamma)).information(3, shape=4, rate=2).item() == approx(3)
    assert str(pickle.loads(pickle.dumps(gamma))) == str(gamma)


def test_invariance_with_a_sample():
    derivation = th.fit("exponential", [1, 2, 5]).explain(of=["late = sf(4)", "quantile(0.5)"])
    names = {"x_i": np.array([1, 2, 5]), "n": 3, "rate_hat": 3 / 8}
    assert stated(derivation, "late_hat", names) == approx([exp(-1.5)] * 4, rel=1e-5)
    assert stated(derivation, "se(late_hat)", names) == approx([1.5 * exp(-1.5) / sqrt(3)] * 2, rel=1e-5)
    assert stated(derivation, "g_hat", names) == approx([8 * log(2) / 3] * 4, rel=1e-5)


def test_a_function_may_be_unbiased_where_the_parameter_is_not():
    derivation = th.derive("geometric", of="1 / p")
    assert stated(derivation, "Var(g_hat)", {"p": 0.25, "n": 4}) == approx([3])
    assert "g_hat is unbiased" in words(derivation)


def test_the_delta_method_in_two_parameters():
    derivation = th.derive("normal", of="mean + 1.645 * sd")
    assert stated(derivation, "se(g_hat)", {"sd_hat": 2, "n": 9}) == approx([2 / 3 * sqrt(1 + 1.645**2 / 2)])
    assert "dg/dsd = 1.645" in words(derivation)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"known": ["scale"]}, "the parameters of gamma are shape, rate"),
        ({"known": {"shape": 2}}, "For values, use fixed"),
        ({"known": ["shape", "rate"]}, "nothing to derive"),
        ({"known": "shape", "fixed": {"shape": 2}}, "both known and fixed"),
        ({"of": "2 * scale"}, "scale"),
        ({"of": "rate = 1 / shape"}, "a name of its own"),
        ({"of": 3}, "must be a formula"),
        ({"of": "tvar(0.9)"}, "derived"),
    ],
)
def test_bad_keywords_are_refused(keywords, message):
    with pytest.raises(th.InputError, match=message):
        th.derive("gamma", **keywords)


@pytest.mark.parametrize(
    ("n", "at", "message"),
    [
        (0, {"shape": 1, "rate": 1}, "number of rows"),
        (5, {"rate": 1}, "needs a value of shape"),
        (5, {"shape": 1, "rate": -1}, "rate must be a number in"),
        (5, {"shape": 1, "rate": 1, "scale": 1}, "was given 'scale'"),
    ],
)
def test_bad_values_for_the_information_are_refused(gamma, n, at, message):
    with pytest.raises(th.InputError, match=message):
        gamma.information(n, **at)


def test_no_information_is_given_where_it_means_nothing():
    with pytest.raises(th.InputError, match="support that does not move"):
        th.derive("uniform", fixed={"low": 0}).information(5, high=2)
    with pytest.raises(th.InputError, match="censored"):
        th.fit("exponential", [1, 2], event=[1, 0]).explain().information(5, rate=2)
    with pytest.raises(th.InputError, match="trials is fixed at 5"):
        th.fit("binomial", [1, 2], trials=5).explain().information(2, p=0.5, trials=9)
    with pytest.raises(th.InputError, match="on no edge"):
        th.derive("bernoulli").information(5, p=0)


def test_the_command_line():
    line = "derive gamma --known shape --of 1/rate --information 10 --at shape=3 --at rate=2 --format json"
    record = json.loads(CliRunner().invoke(main, line.split()).stdout)
    assert record["information"] == [[7.5]]
    assert "Invariance" in [step["title"] for step in record["steps"]]
    line = "fit poisson --values 1,3 --explain --of zero=exp(-rate)"
    assert "zero_hat = 0.135335" in CliRunner().invoke(main, line.split()).stdout
    assert CliRunner().invoke(main, ["derive", "poisson", "--information", "10"]).exit_code == 2
