"""Columns that are all but constant in most rows, so that the remote ones hold what is known of a coefficient."""

import numpy as np
import pytest
from scipy import special

import thetahat as th

N = 200
RNG = np.random.default_rng(0)
X, Z = RNG.normal(size=(2, N))
COLUMNS = {
    "doses that differ by rounding": RNG.choice([0.3, 0.1 + 0.2, 1.0], N, p=[0.45, 0.4, 0.15]),
    "zeros that differ by rounding": np.where(RNG.random(N) < 0.1, 1, (X + 0.1) - X - 0.1),
    "a decay": np.exp(-0.3 * np.arange(N)),
    "a kernel": np.exp(-((X / 0.1) ** 2)),
    "a spline's last piece": np.maximum(X - np.median(X), 0) ** 3,
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_line_is_that_of_least_squares(name):
    design = np.c_[np.ones(N), COLUMNS[name], Z]
    y = np.random.default_rng(1).normal(design @ [1, 0.3, 0.3])
    fit = th.regress("normal", "y ~ c + z", {"y": y, "c": COLUMNS[name], "z": Z})
    wanted, squares, *_ = np.linalg.lstsq(design, y)
    errors = np.sqrt(np.diag(np.linalg.inv(design.T @ design)) * squares / N)
    assert list(fit.params.values())[:3] == pytest.approx(wanted, rel=1e-7)
    assert list(fit.se.values())[:3] == pytest.approx(errors, rel=1e-7)


@pytest.mark.parametrize("name", COLUMNS)
def test_a_logistic_score_vanishes(name):
    design = np.c_[np.ones(N), COLUMNS[name], Z]
    y = 1 * (np.random.default_rng(2).logistic(size=N) < 0.3 * Z)
    fit = th.regress("bernoulli", "y ~ c + z", {"y": y, "c": COLUMNS[name], "z": Z})
    p = special.expit(design @ list(fit.params.values()))
    assert design.T @ (y - p) == pytest.approx(0, abs=1e-6)
    errors = np.sqrt(np.diag(np.linalg.inv(design.T * p * (1 - p) @ design)))
    assert list(fit.se.values()) == pytest.approx(errors, rel=1e-5)


def test_a_spline_with_a_knot_at_the_median_can_be_saved(tmp_path):
    data = {"y": np.random.default_rng(3).poisson(3, N), "x": X, "g": np.arange(N) % 3}
    fit = th.regress("poisson", "y ~ bs(x, df=4) * C(g)", data)
    fit.save(tmp_path / "fit.json")
    loaded = th.load(tmp_path / "fit.json")
    assert loaded.predict(data).mean().se == pytest.approx(fit.predict(data).mean(method="wald").se, rel=1e-6)


def test_a_remote_row_that_is_certain_changes_nothing():
    y = 1 * (np.random.default_rng(4).logistic(size=N) < X)
    with_it = th.regress("bernoulli", "y ~ x", {"y": np.r_[y, 1], "x": np.r_[X, 1e12]})
    assert dict(with_it.params) == pytest.approx(dict(th.regress("bernoulli", "y ~ x", {"y": y, "x": X}).params))
