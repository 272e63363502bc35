import pickle
import threading

import numpy as np
import pytest
from blackboard import words
from textbook import EXERCISES

import thetahat as th
from thetahat.families.registry import FAMILIES

X = np.array([1.2, 3.4, 0.7, 2.2, 5.1, 1.9])
K = np.array([2, 3, 1, 5, 4, 1])
CLOSED = {
    "bernoulli": (K % 2, {}, [4 / 6]),
    "binomial": (K, {"trials": K + 2}, [16 / 28]),
    "geometric": (K, {}, [6 / 16]),
    "geometric_failures": (K, {}, [6 / 22]),
    "poisson": (K, {}, [16 / 6]),
    "normal": (X, {}, [X.mean(), X.std()]),
    "lognormal": (X, {}, [np.log(X).mean(), np.log(X).std()]),
    "exponential": (X, {}, [1 / X.mean()]),
    "rayleigh": (X, {}, [np.sqrt(np.mean(X**2) / 2)]),
    "inverse_gaussian": (X, {}, [X.mean(), 1 / np.mean(1 / X - 1 / X.mean())]),
    "laplace": (X, {}, [2.05, np.mean(abs(X - 2.05))]),
    "uniform": (X, {}, [0.7, 5.1]),
    "pareto": (X, {}, [1 / np.log(X / 0.7).mean(), 0.7]),
}


def test_an_infinite_series_has_only_numerical_steps():
    with pytest.raises(th.InputError, match="no formula that the algebra can work from"):
        th.derive("tweedie")
    assert "At 0 it is a probability" in words(th.fit("tweedie", [0, 0, 0.1, *X, *X / 7, 14]).explain())


@pytest.mark.parametrize("name", [name for name in FAMILIES if name != "tweedie"])
def test_every_family_is_derived_and_checked(name, estimates_only):
    derivation = th.derive(name)
    assert "were checked against" in words(derivation)
    assert "no formula that the algebra" not in words(derivation)
    assert derivation.closed_form == (name in CLOSED)
    for step in derivation.to_dict()["steps"]:
        text = " ".join(item.get("text", "") for item in step["items"])
        assert step["proved"] == ("not proved" not in text), step["title"]
    if name in CLOSED:
        x, observed, expected = CLOSED[name]
        found = derivation.estimate(x, **observed)
        assert list(found.values()) == pytest.approx(expected, rel=1e-12)
        assert found == pytest.approx(th.fit(name, x, **observed).params, rel=1e-7)


@pytest.mark.parametrize("name", EXERCISES)
def test_textbook_exercises(name, estimates_only):
    exercise = EXERCISES[name]
    derivation = th.derive(exercise.family())
    assert "were checked against" in words(derivation)
    assert derivation.closed_form == (exercise.answer is not None)
    if derivation.closed_form:
        found = list(derivation.estimate(exercise.x).values())
        assert found == pytest.approx(np.ravel(exercise.answer(exercise.x)), rel=1e-11)


@pytest.mark.parametrize(
    ("name", "fixed", "lines"),
    [
        (
            "bernoulli",
            None,
            [
                "l(p) = sum(x_i)*log(p) + (n - sum(x_i))*log(1 - p)",
                "dl/dp = sum(x_i)/p - (n - sum(x_i))/(1 - p)",
                "At p = 0 the likelihood is 0, unless sum(x_i) = 0",
                "sqrt(p_hat*(1 - p_hat)/n)",
            ],
        ),
        (
            "poisson",
            None,
            ["C = -sum(log(x_i!))", "only through sum(x_i)", "As rate -> inf, l -> -inf", "sqrt(rate_hat/n)"],
        ),
        ("normal", None, ["C = -n*log(2*pi)/2", "sum(x_i) and sum(x_i^2)", "d^2 l/dsd^2 = -2*n/sd_hat^2"]),
        ("gamma", None, ["rate = n*shape/sum(x_i)", "sum(log(x_i)) + n*log(n*shape/sum(x_i)) - n*digamma(shape) = 0"]),
        ("weibull", None, ["sum(log(x_i)) + n/shape - n*sum(x_i^shape*log(x_i))/sum(x_i^shape) = 0"]),
        ("uniform", {"low": 0}, ["negative everywhere", "high >= max(x_i)", "high_hat = max(x_i)"]),
        ("normal", None, ["As mean -> -inf, mean -> inf, sd -> 0 or sd -> inf, with the rest held still, l -> -inf"]),
        ("generalized_pareto", None, ["It is 0 unless 1 + shape*x_i/scale > 0"]),
        ("gamma", {"shape": 2}, ["rate_hat = 2*n/sum(x_i)"]),
        ("weibull", {"shape": 1.5}, ["scale_hat = (sum(x_i^shape)/n)^(1/shape)"]),
        ("normal", {"sd": [1, 2]}, ["mean_hat = sum(x_i/sd_i^2)/sum(1/sd_i^2)"]),
        ("negative_binomial", {"dispersion": 0}, ["makes it the poisson", "mean_hat = sum(x_i)/n"]),
        ("generalized_pareto", {"shape": 0}, ["scale_hat = sum(x_i)/n"]),
    ],
)
def test_the_board_has_what_a_lecturer_writes(name, fixed, lines, estimates_only):
    text = words(th.derive(name, fixed=fixed))
    for line in lines:
        assert line in text


def test_a_level_likelihood_has_no_single_estimate():
    family = th.Family("window", params={"t": "(-inf, inf)"}, support="[t, t + 1]", pdf="1")
    derivation = th.derive(family)
    assert not derivation.closed_form
    assert "t <= min(x_i) and t >= max(x_i) - 1" in words(derivation)


def test_a_log_density_is_enough():
    family = th.Family("mine", params={"g": "(0, inf)"}, support="(0, inf)", logpdf="log(g) - (g + 1) * log1p(x)")
    assert th.derive(family).estimate(X) == pytest.approx({"g": 1 / np.log1p(X).mean()})


def test_the_formula_follows_the_kind_of_row():
    exponential, poisson = th.derive("exponential"), th.derive("poisson")
    assert exponential.estimate([3, 5, 9], event=[1, 1, 0]) == {"rate": 2 / 17}
    assert exponential.estimate([3, 5, 9], truncated_below=[1, 0, 2]) == pytest.approx({"rate": 3 / 14})
    assert poisson.estimate([3, 0], exposure=[2, 4], weights=[2, 1]) == {"rate": 6 / 8}
    assert poisson.estimate([0, 0]) == {"rate": 0}
    assert th.derive("gamma", fixed={"shape": 2}).estimate([1, 3]) == {"shape": 2, "rate": 1}


def test_a_formula_is_not_applied_where_it_fails():
    with pytest.raises(th.NoEstimateError):
        th.derive("normal").estimate([2, 2, 2])
    with pytest.raises(th.InputError, match="no closed form for shape"):
        th.derive("gamma").estimate(X)
    with pytest.raises(th.InputError, match="trials"):
        th.derive("binomial").estimate(K)


@pytest.mark.parametrize("fixed", [{"rate": 1}, {"scale": 1}, {"rate": -1}, {"rate": "a"}, [1]])
def test_bad_fixed_values_are_refused(fixed):
    with pytest.raises(th.InputError):
        th.derive("exponential", fixed=fixed)


def test_it_runs_in_any_thread_and_pickles():
    found = []
    thread = threading.Thread(target=lambda: found.append(th.derive("poisson")))
    thread.start()
    thread.join()
    copy = pickle.loads(pickle.dumps(found[0]))
    assert str(copy) == str(found[0])
    assert copy.estimate([1, 2]) == {"rate": 1.5}
