"""A verdict needs a witness: a false one is caught whatever proposed it, and a true one keeps its reason."""

import math

import numpy as np
import pytest
from scipy import optimize, stats

import thetahat as th
from thetahat.estimation.classifier import classify, rules, witnesses
from thetahat.estimation.solution import Termination
from thetahat.numerics.batch import full, replaced
from thetahat.numerics.tolerances import BOUNDARY

LINE, POSITIVE = "(-inf, inf)", "(0, inf)"
X = np.array([0.8138, 5.7, 5.022, 4.439, 1.835, 3.344, 3.111, 2.398, 1.913, 1.906, 3.492, 5.402])
GAMMA = th.Family(
    "mine", params={"a": POSITIVE, "b": POSITIVE}, support=POSITIVE, pdf="b^a * x^(a - 1) / exp(b * x) / gamma(a)"
)
MODELS = {
    "built-in": lambda: th.fit("weibull", X),
    "typed": lambda: th.fit(GAMMA, X),
    "regression": lambda: th.regress("weibull", "y ~ z", {"y": X, "z": np.arange(12)}),
    "function": lambda: th.maximize(lambda m, s: -np.log(s) - (X - m) ** 2 / (2 * s * s), {"m": 1, "s": 1}),
}


def propose(monkeypatch, forge):
    """Put a false solution before the witnesses."""
    at = rules.RULES.index(witnesses.ridge_has_witness)
    monkeypatch.setattr(rules, "RULES", [*rules.RULES[:at], forge, *rules.RULES[at:]])
    monkeypatch.setattr(classify, "_is_plain_maximum", lambda *_: False)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("claim", [Termination.DIVERGES, Termination.RIDGE])
@pytest.mark.parametrize("way", [-1, 1])
def test_a_maximum_is_not_taken_for_a_run_or_a_ridge(model, claim, way, monkeypatch):
    true = MODELS[model]()
    propose(monkeypatch, lambda _, s: s._replace(termination=claim, direction=way + 0 * s.u))
    fit = MODELS[model]()
    assert fit.status == "interior" and fit.loglik == pytest.approx(true.loglik, abs=1e-8)


def test_a_batch_is_judged_element_by_element(monkeypatch):
    x, by = [*X, *range(1, 13), *[3] * 12], np.repeat([0, 1, 2], 12)
    true = th.fit_groups("weibull", x, by=by)
    propose(monkeypatch, lambda _, s: s.changed(s.has_estimate, Termination.DIVERGES))
    assert list(th.fit_groups("weibull", x, by=by).status) == list(true.status) == ["interior"] * 2 + ["no_maximum"]


def test_an_end_that_the_likelihood_rises_from_is_no_estimate(monkeypatch):
    def on_end(evidence, solution):
        u = replaced(solution.u, 1, -BOUNDARY)
        value = evidence.search.problem.likelihood.value(u)
        return solution._replace(termination=full(Termination.BOUNDARY, value), u=u, value=value, active=u == -BOUNDARY)

    propose(monkeypatch, on_end)
    # With weights no closed form sets the Poisson limit aside, so the rules are consulted.
    assert th.fit("negative_binomial", [0, 1, 9, 2, 14, 3], weights=[3, 1, 1, 1, 1, 1]).status == "not_converged"


def test_a_maximum_far_from_the_start():
    """The row that is not censored is 1e-9 from the other's limit, and the scale follows that gap."""
    fit = th.fit(
        "cauchy", [1e-13, 4.0], truncated_below=[0, 3.99999999999], right_censored=[False, True], fixed={"loc": 0}
    )
    heights = [fit.loglik_at(scale=scale) for scale in np.geomspace(1e-20, 1e5, 400)]
    assert fit.status == "interior" and fit.params["scale"] == pytest.approx(1e-13, rel=1e-4)
    assert fit.loglik >= max(heights)


def test_a_formula_that_runs_out_of_digits_before_its_maximum():
    assert th.fit(GAMMA, 3e5 + X).status in ("interior", "not_converged")


@pytest.mark.parametrize("sd", [1e-9, 1e-11])
def test_coefficients_a_billion_errors_from_the_start(sd):
    z, noise = np.random.default_rng(0).normal(size=(2, 20))
    fit = th.regress("normal", "y ~ z", {"z": z, "y": z + sd * noise}, fixed={"sd": sd})
    assert (fit.params["mean:z"] - 1) / sd == pytest.approx(np.polyfit(z, noise, 1)[0], abs=1e-3)


@pytest.mark.parametrize(
    "rows",
    [
        {"x": [0, 1], "weights": [7, 1]},
        {
            "x": [38098, -23592, 9255],
            "truncated_below": [-6732, -31694, -10084],
            "right_censored": [True, False, True],
        },
    ],
)
def test_a_cauchy_that_collapses_onto_one_value_is_unbounded(rows):
    fit = th.fit("cauchy", **rows)
    assert (fit.status, fit.loglik) == ("no_maximum", math.inf)


def test_the_reason_is_read_from_the_path():
    """`a` goes a long way up before it rests, while `b` runs down."""
    fit = th.maximize(lambda a, b: -((math.asinh(a) - 20) ** 2) - math.exp(b / 50), {"a": 0, "b": 0})
    assert "as b runs to minus infinity, so" in fit.reason


def test_a_level_ridge_far_from_the_start():
    fit = th.maximize(lambda a, b: -(math.log(a / 1e9) ** 2) + 0 * b, {"a": 1, "b": 1}, bounds={"a": POSITIVE})
    assert fit.status == "not_identified" and "values of b apart" in fit.reason


def test_a_likelihood_that_is_lost_to_rounding_has_no_value():
    """The windows are differences of tails that are both all but 1 - p_zero."""
    rows = {"truncated_below": [5, 4], "truncated_above": [8, 11], "weights": [7, 0.5]}
    fit = th.fit("zero_inflated_negative_binomial", [8, 9], **rows)
    assert not fit.loglik_at(mean=58.9376, dispersion=0.000355, p_zero=0.00287) > fit.loglik


def test_a_splice_whose_branch_cancels_far_out():
    rng = np.random.default_rng(4)
    body, tail = rng.lognormal(1, 0.7, 500), 10 * (1 + rng.pareto(1.6, 40))
    body = body[body < 10]
    pdf = "where(x < 10, w * phi((log(x) - m) / s) / (s * x) / Phi((log(10) - m) / s), (1 - w) * a * 10^a / x^(a + 1))"
    splice = th.Family(
        "splice", params={"w": "(0, 1)", "m": LINE, "s": POSITIVE, "a": POSITIVE}, support=POSITIVE, pdf=pdf
    )
    fit = th.fit(splice, np.r_[body, tail])

    def below_ten(p):
        return -(stats.norm.logpdf(np.log(body), *p) - stats.norm.logcdf(np.log(10), *p)).sum()

    m, s = optimize.minimize(below_ten, [1, 0.7], method="Nelder-Mead", tol=1e-10).x
    expected = {"w": len(body) / (len(body) + 40), "m": m, "s": s, "a": 1 / np.log(tail / 10).mean()}
    assert fit.params == pytest.approx(expected, rel=1e-5)
