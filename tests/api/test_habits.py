"""What someone who is used to R, statsmodels or NumPy writes."""

import numpy as np
import pytest

import thetahat as th
from thetahat.cli import main

DATA = {"x": [1, 2, 3, 4, 5, 6], "y": [2, 3, 7, 9, 21, 35], "g": list("ababab")}


@pytest.mark.parametrize(
    ("formula", "advice"),
    [
        ("cbind(y, x) ~ g", "trials="),
        ("Surv(y, x) ~ g", "event="),
        ("y ~ ns(x, 3)", r"cr\(x"),
        ("y ~ Q('x')", "backticks"),
    ],
)
def test_a_function_of_another_package_is_translated(formula, advice):
    with pytest.raises(th.InputError, match=advice):
        th.regress("poisson", formula, DATA)


def test_a_curve_takes_numpys_names():
    fit = th.regress("poisson", "y ~ a * np.exp(b * x)", DATA, start={"a": 1, "b": 1})
    x, y = np.array(DATA["x"]), np.array(DATA["y"])
    residuals = y - fit.params["a"] * np.exp(fit.params["b"] * x)
    assert (residuals.sum(), residuals @ x) == pytest.approx((0, 0), abs=1e-6)


def test_a_term_without_its_parameter_is_suggested():
    with pytest.raises(KeyError, match="Did you mean 'rate:g'"):
        th.regress("poisson", "y ~ x + g", DATA).anova()["g"]


def test_a_function_with_every_parameter_fixed():
    fit = th.maximize(lambda b, s: -(b @ b) - s, {"b": [0, 0], "s": 1}, fixed={"b": [1, 2], "s": 3})
    assert fit.loglik == -8
    assert "fixed" in str(fit)


def test_a_curve_without_a_start_is_told_so():
    with pytest.raises(th.InputError, match=r"'a', 'b' .* start="):
        th.regress("poisson", "y ~ a * x / (b + x)", DATA)


def test_levels_on_the_command_line_may_be_quoted(tmp_path, capsys):
    (path := tmp_path / "votes.csv").write_text('vote,age\nno,20\n"yes, partly",30\nno,40\nyes,35\n')
    with pytest.raises(SystemExit):
        main(["fit", "categorical", str(path), "-x", "vote", "--levels", 'no,"yes, partly",yes'])
    assert "p[yes, partly]" in capsys.readouterr().out
