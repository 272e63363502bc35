import numpy as np
import pytest

import thetahat as th
from thetahat.families.registry import FAMILIES
from thetahat.likelihood.distribution import draw

X = [0.4, 1.3, 2.2, 0.9, 3.1, 0.6, 1.7, 4.2]


def explained(*args, **keywords):
    return " ".join(str(th.fit(*args, **keywords).explain()).split())


def table(derivation, title):
    (step,) = (step for step in derivation.to_dict()["steps"] if step["title"] == title)
    return next(item for item in step["items"] if item["kind"] == "table")


@pytest.mark.parametrize(
    ("family", "x", "observed", "lines"),
    [
        ("bernoulli", [1] * 7 + [0] * 5, {}, ["7/p - 5/(1 - p) = 0", "= 7/12 = 0.583333", "= 0.142319"]),
        ("binomial", [7], {"trials": 12}, ["7/p - 5/(1 - p) = 0", "7/12"]),
        ("bernoulli", [1, 0], {"weights": [8, 4]}, ["as often as its weight", "8/12 = 2/3 = 0.666667"]),
        ("binomial", [3, 6, 1], {"trials": [5, 8, 4]}, ["= 10/17 =", "not the mean of their own shares", "8/15"]),
        ("poisson", [3, 7], {"exposure": [1, 3]}, ["sum(x_i)/sum(exposure_i) = 10/4 = 5/2", "own rates", "8/3"]),
        ("exponential", [3, 5, 9], {"event": [1, 1, 0]}, ["2/rate - 17 = 0", "failures over the total time"]),
        ("exponential", [3, 5, 9], {"truncated_below": 2}, ["could only be seen above 2", "= 3/11 ="]),
        ("geometric", [2, 5, 3], {"event": [1, 0, 1]}, ["= 2/10 = 1/5"]),
        ("poisson", [1, 2, 1, 3, 4], {"truncated_below": 0}, ["log(1 - exp(-rate))", "rate_hat = 1.85622"]),
        ("normal", [1, 2, 6], {"fixed": {"mean": 0}}, ["mean is known to be 0", "sqrt(41/3)"]),
        ("laplace", [1, 2, 5, 9], {}, ["median(x_i) = 3.5", "11/4"]),
        ("gamma", X, {"left_censored": np.less(X, 0.7)}, ["sum_left(log(F(x_i)))", "worked out numerically"]),
        ("weibull", None, {"interval": ([1, 2, 3], [2, 5, np.inf])}, ["prod_interval(F(upper_i) - F(x_i))"]),
        # Edges
        ("bernoulli", [0] * 4, {}, ["no root inside the space", "dl/dp = -4", "p_hat = 0"]),
        ("negative_binomial", [2, 3, 2, 3, 2], {}, ["dl/ddispersion = -5.4", "mean_hat = 2.4"]),
        ("uniform", [1, 2, 5], {}, ["low_hat = min(x_i) = 1", "standard error has no meaning"]),
        ("uniform", [1, 2, 5], {"right_censored": [0, 0, 1]}, ["high_hat = 7"]),
        ("pareto", [2, 4, 1], {"right_censored": [0, 0, 1]}, ["minimum_hat = 2", "shape_hat = 2.88539"]),
        # No estimate
        ("exponential", [3, 5], {"event": [0, 0]}, ["negative everywhere, so there is no root", "no_maximum"]),
        ("normal", [2, 2, 2], {}, ["sqrt(0/3) = 0", "no single maximum", "no_maximum"]),
        ("lomax", [1, 2, 3, 4, 2.5], {}, ["tends to the exponential", "-9.5814537", "none of them is an estimate"]),
        ("poisson", [1, 2], {"fixed": {"rate": 2}}, ["nothing to estimate"]),
    ],
)
def test_the_samples_numbers_are_put_in(family, x, observed, lines, estimates_only):
    text = explained(family, x, **observed)
    for line in lines:
        assert line in text


@pytest.mark.parametrize("name", ["gamma", "gumbel", "beta", "student_t"])
def test_newtons_steps_end_at_the_estimate(name):
    fit = th.fit(name, draw(FAMILIES[name], np.random.default_rng(1), 200, FAMILIES[name].about.example))
    steps = table(fit.explain(), "Newton's method")
    last = {name: float(cell) for name, cell in zip(steps["header"], steps["rows"][-1]) if name in fit.params}
    assert len(steps["rows"]) > 1
    assert last and last == pytest.approx({name: fit.params[name] for name in last}, rel=2e-5)


def test_each_newton_step_follows_the_tangent():
    rows = np.array(table(th.fit("weibull", X).explain(), "Newton's method")["rows"], float)
    _, shape, g, slope = rows.T
    powers = np.power.outer(X, shape)
    assert g == pytest.approx(np.log(X).sum() + 8 / shape - 8 * np.log(X) @ powers / powers.sum(0), abs=1e-3)
    assert shape[1:] == pytest.approx((shape - g / slope)[:-1], abs=1e-3)


def test_formulas_that_overflow_leave_the_engines_steps():
    fit = th.fit("weibull", 1e9 + 1e6 * np.array(X))
    assert float(table(fit.explain(), "Newton's method")["rows"][-1][1]) == pytest.approx(fit.params["shape"], rel=1e-5)


def test_a_tail_that_is_not_declared_is_integrated():
    family = th.Family("mine", params={"t": "(0, inf)"}, support="(0, inf)", pdf="exp(-x / t) / t")
    assert "t_hat = sum(x_i)/n_exact = 17/2" in explained(family, [3, 5, 9], event=[1, 1, 0])


def test_parameters_that_cannot_be_told_apart():
    family = th.Family(
        "mine", params=dict.fromkeys("ab", "(0, inf)"), support="(0, inf)", pdf="a * b * exp(-a * b * x)"
    )
    text = explained(family, X)
    assert "is 0 whatever its value" in text
    assert "not_identified" in text


def test_a_fit_in_the_ends_of_the_support_is_restated():
    params = {"m": "(-inf, inf)", "w": "(0, inf)"}
    family = th.Family("mine", params=params, support="[m - w, m + w]", pdf="1 / (2 * w)")
    text = explained(family, [1, 2, 7])
    assert "m_hat = 4" in text
    assert "w_hat = 3" in text


def test_a_large_sample_uses_every_row():
    x = np.random.default_rng(0).poisson(3, 30_000)
    assert f"= {x.sum()}/30000" in explained("poisson", x)
