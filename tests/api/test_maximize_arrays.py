"""`maximize` with arrays, pairs as bounds, fixed values and a gradient, mostly on the normal linear model."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import thetahat as th

CUTOFF = stats.chi2.ppf(0.95, 1)


class Linear:
    def __init__(self, k, n=80, centre=1.0):
        rng = np.random.default_rng(k)
        self.x = np.column_stack([np.ones(n), rng.normal(size=(n, k - 1)) + rng.normal(size=(n, 1))])
        self.y, self.n, self.calls = self.x @ rng.normal(centre, 1, k) + rng.normal(0, 2, n), n, 0
        self.start, self.bounds = {"beta": np.zeros(k), "sd": 1}, {"sd": (0, None)}

    def __call__(self, beta, sd):
        self.calls += 1
        residuals = self.y - self.x @ beta
        return -(residuals @ residuals) / (2 * sd**2) - self.n * np.log(sd)

    def gradient(self, beta, sd):
        residuals = self.y - self.x @ beta
        return {"beta": residuals @ self.x / sd**2, "sd": residuals @ residuals / sd**3 - self.n / sd}

    def fit(self, bounds=None, **keywords):
        return th.maximize(self, self.start, self.bounds | (bounds or {}), **keywords)


def entries(numbers):
    return [value for name, value in numbers.items() if name.startswith("beta[")]


@pytest.mark.parametrize("k", [3, 29])
@pytest.mark.parametrize("with_gradient", [False, True])
def test_estimates_errors_and_intervals_are_those_of_least_squares(k, with_gradient):
    model = Linear(k)
    fit = model.fit(gradient=model.gradient if with_gradient else None)
    beta, (rss,), *_ = np.linalg.lstsq(model.x, model.y)
    errors = np.sqrt(rss / model.n * np.linalg.inv(model.x.T @ model.x).diagonal())
    assert list(fit.params) == [f"beta[{j}]" for j in range(k)] + ["sd"]
    assert entries(fit.params) == pytest.approx(beta, abs=1e-6)
    assert entries(fit.se) == pytest.approx(errors, rel=1e-4)
    assert model.calls < (2500 if with_gradient else 10_000)  # a Hessian at each step would take ten times that
    half = errors * np.sqrt(model.n * np.expm1(CUTOFF / model.n))
    assert np.array([[*ci] for ci in entries(fit.ci())]) == pytest.approx(np.c_[beta - half, beta + half], abs=1e-4)


def test_entries_are_named_in_formulas():
    model = Linear(3)
    beta = np.linalg.lstsq(model.x, model.y)[0]
    assert float(model.fit().derived("exp[beta[1] - beta[2]]")) == pytest.approx(np.exp(beta[1] - beta[2]), rel=1e-5)


def test_a_matrix_and_a_series_arrive_as_they_were_given():
    target = np.arange(4.0).reshape(2, 2)

    def loglik(m, s):
        return -((m - target) ** 2).sum() - (s["b"] - 5) ** 2 - s["a"] ** 2

    fit = th.maximize(loglik, {"m": np.ones((2, 2)), "s": pd.Series({"a": 1.0, "b": 1.0})})
    expected = {"m[0,0]": 0, "m[0,1]": 1, "m[1,0]": 2, "m[1,1]": 3, "s[a]": 0, "s[b]": 5}
    assert fit.params == pytest.approx(expected, abs=1e-6)


def test_a_function_that_changes_its_argument_changes_nothing_else():
    def loglik(b):
        b -= [1, 2]
        return -b @ b

    start = np.zeros(2)
    assert th.maximize(loglik, {"b": start}).params == pytest.approx({"b[0]": 1, "b[1]": 2})
    assert not start.any()


@pytest.mark.parametrize("with_gradient", [False, True])
def test_fixed_entries_and_names(with_gradient):
    model = Linear(3)
    fit = model.fit(fixed={"beta[1]": 0.5, "sd": 2}, gradient=model.gradient if with_gradient else None)
    beta = np.linalg.lstsq(model.x[:, ::2], model.y - 0.5 * model.x[:, 1])[0]
    assert [fit.params["beta[0]"], fit.params["beta[2]"]] == pytest.approx(beta, abs=1e-6)
    assert fit.aic == pytest.approx(4 - 2 * model(np.insert(beta, 1, 0.5), 2))


def test_a_fixed_array():
    model = Linear(3)
    fit = model.fit(fixed={"beta": [1, 2, 3]})
    assert fit.params["sd"] == pytest.approx(np.mean((model.y - model.x @ [1, 2, 3]) ** 2) ** 0.5)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda g: g | {"sd": -g["sd"]}, "for sd it gives"),
        (lambda g: g | {"beta": g["beta"] * [1, 1.02, 1]}, r"for beta\[1\] it gives"),
        (lambda g: g | {"beta": g["beta"][:2]}, "shape"),
        (lambda g: {"beta": g["beta"]}, "no key 'sd'"),
        (lambda g: g["beta"], "must return a dict"),
        (lambda g: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_wrong_gradient_is_refused(spoil, message):
    model = Linear(3)
    with pytest.raises(th.InputError, match=message):
        model.fit(gradient=lambda **params: spoil(model.gradient(**params)))


def test_a_gradient_that_is_right_only_at_the_start_is_refused():
    model = Linear(3)

    def gradient(beta, sd):  # it forgets to divide by the variance, which starts at 1
        return model.gradient(beta, sd) | {"beta": model.gradient(beta, 1)["beta"]}

    with pytest.raises(th.InputError, match="not that of the log-likelihood"):
        model.fit(gradient=gradient)


@pytest.mark.parametrize("bounds", [(0, None), (-0.5, 0.5)])
def test_many_bounds_give_bounded_least_squares(bounds):
    model = Linear(12, centre=0.0)
    limits = [np.inf if end is None else end for end in bounds]

    def least(x, y):
        return optimize.lsq_linear(x, y, limits, method="bvls", tol=1e-14)

    fit, top = model.fit({"beta": bounds}), least(model.x, model.y)
    assert fit.status == "boundary"
    assert entries(fit.params) == pytest.approx(top.x, abs=1e-6)
    assert model.calls < 10_000
    for j, interval in enumerate(entries(fit.ci())):
        for end in interval:
            held = least(np.delete(model.x, j, 1), model.y - end * model.x[:, j])
            deviance = model.n * np.log(held.cost / top.cost)
            assert deviance < CUTOFF if end in bounds else deviance == pytest.approx(CUTOFF, abs=1e-4)


def test_a_ridge_that_ends_on_bounds_is_no_estimate():
    model = Linear(6, centre=2.0)
    model.x[:, 2] = model.x[:, 1]
    assert model.fit({"beta": (0, None)}).status == "not_identified"


def test_intervals_of_many_parameters_with_no_maximum():
    """Poisson means on the log scale. One group has only zeros, so its upper end is where 3 exp(b) is the drop."""
    totals = np.array([0, 9, 14, 5, 20, 11, 7])
    fit = th.maximize(lambda b: totals @ b - 3 * np.exp(b).sum(), {"b": np.zeros(7)})
    assert fit.status == "no_maximum"
    assert [*fit.ci()["b[0]"]] == pytest.approx([-np.inf, np.log(CUTOFF / 6)], abs=1e-4)
    for end in fit.ci()["b[1]"]:
        assert 2 * (9 * np.log(3) - 9 - 9 * end + 3 * np.exp(end)) == pytest.approx(CUTOFF, abs=1e-4)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"fixed": {"beta[3]": 0}}, r"fixed names 'beta\[3\]'"),
        ({"fixed": {"sd": -1}}, "fixed value of sd"),
        ({"fixed": {"beta": [1, 2]}}, "one for each entry"),
        ({"bounds": {"sd": (2, 1)}}, "empty"),
        ({"bounds": {"sd": (1, 1)}}, "use fixed"),
        ({"bounds": {"sd": 0}}, "must be a pair"),
        ({"bounds": {"beta[0]": (1, 2)}}, r"start of beta\[0\]"),
        ({"gradient": True}, "must be a function"),
    ],
)
def test_bad_arguments(keywords, message):
    with pytest.raises(th.InputError, match=message):
        Linear(3).fit(**keywords)


def test_five_rows_with_three_parameters_and_no_maximum():
    """Student's t runs to the normal, whose log-likelihood is the supremum."""
    x, calls = np.array([9.1, 10.4, 12.0, 13.3, 14.9]), []

    def loglik(loc, scale, df):
        calls.append(df)
        constant = -special.betaln(0.5, df / 2) - np.log(scale * df**0.5)
        return constant - (df + 1) / 2 * np.log1p(((x - loc) / scale) ** 2 / df)

    fit = th.maximize(loglik, {"loc": 10, "scale": 1, "df": 4}, {"scale": "(0, inf)", "df": "(0, inf)"})
    assert fit.status == "no_maximum"
    assert fit.loglik == pytest.approx(stats.norm.logpdf(x, x.mean(), x.std()).sum(), abs=1e-6)
    assert fit.ci()["df"].high == np.inf
    assert len(calls) < 20_000


def test_maxima_that_give_every_row_the_same_term_are_one():
    """The start is a saddle between the two signs, so other starts are tried, and reach both."""
    x = np.array([3.1, 4.4, 3.8, 4.7])
    fit = th.maximize(lambda root: stats.norm.logpdf(x, root**2), {"root": 0})
    assert fit.status == "interior"
    assert abs(fit.params["root"]) == pytest.approx(2)
