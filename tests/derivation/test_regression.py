"""explain() of a regression, against what is worked out here by hand."""

import json
import re
import xml.dom.minidom

import numpy as np
import pytest
from click.testing import CliRunner
from pytest import approx
from scipy import special

import thetahat as th
from thetahat.cli import main

MARKS = {"hours": [1, 2, 3, 4, 5], "mark": [52, 55, 61, 70, 72]}
EXAM = {"hours": [1, 2, 3, 4, 5, 6, 7, 8], "passed": [0, 0, 1, 0, 1, 0, 1, 1]}
_rng = np.random.default_rng(3)
_x = _rng.normal(size=40).round(2)
ROWS = {
    "x": _x,
    "site": np.array(list("abc"))[np.arange(40) % 3],
    "y": (1 + _x + _rng.normal(size=40)).round(2),
    "life": _rng.weibull(2, 40) * np.exp(0.3 * _x),
    "failed": _rng.random(40) < 0.7,
    "count": _rng.negative_binomial(2, 2 / (2 + np.exp(1 + 0.4 * _x))),
    "size": _rng.integers(1, 5, 40),
    "many": np.arange(40) % 18,
}


def equations(derivation):
    return [item["text"] for step in derivation.to_dict()["steps"] for item in step["items"] if "latex" in item]


def table(derivation, title):
    step = next(step for step in derivation.to_dict()["steps"] if step["title"] == title)
    found = next(item for item in step["items"] if item["kind"] == "table")
    return dict(zip(found["header"], zip(*found["rows"])))


def prose(derivation):
    return " ".join(str(derivation).split())


def test_straight_line():
    derivation = th.regress("normal", "mark ~ hours", MARKS).explain()
    assert derivation.closed_form
    assert {
        "n*b0 + b1*sum(x_i) = sum(y_i)",
        "b0*sum(x_i) + b1*sum(x_i^2) = sum(x_i*y_i)",
        "5*b0 + 15*b1 = 310",
        "15*b0 + 55*b1 = 985",
        "b1_hat = Sxy/Sxx = 55/10 = 5.5",
        "sd_hat = sqrt(RSS/n) = sqrt(11.5/5) = 1.51658",
        f"se(b1_hat) = sqrt(sd_hat^2/Sxx) = {(11.5 / 5 / 10) ** 0.5:.6g}",
    } <= set(equations(derivation))


def test_like_figures_do_not_cancel():
    found = equations(th.regress("normal", "y ~ x", {"x": [1, 2, 3, 4], "y": [1.5, 1.5, 2.5, 4.5]}).explain())
    assert "b1_hat = Sxy/Sxx = 1" in found


@pytest.mark.parametrize(
    ("family", "formula", "keywords", "target", "weights"),
    [
        ("normal", "y ~ x + site", {}, ROWS["y"], 1),
        ("normal", "y ~ x + site", {"variance_weights": "size"}, ROWS["y"], ROWS["size"]),
        ("normal", "y ~ x + site", {"weights": "size", "fixed": {"sd": 2}}, ROWS["y"], ROWS["size"]),
        ("lognormal", "life ~ x + site + offset(y)", {"sandwich": True}, np.log(ROWS["life"]) - ROWS["y"], 1),
    ],
)
def test_printed_normal_equations_have_the_least_squares_solution(family, formula, keywords, target, weights):
    derivation = th.regress(family, formula, ROWS, **keywords).explain()
    columns = np.array([np.ones(40), _x, ROWS["site"] == "b", ROWS["site"] == "c"])
    solution = np.linalg.solve(columns * weights @ columns.T, columns * weights @ target)
    numeric = [each.split(" = ") for each in equations(derivation) if re.fullmatch(r"[-+*.\db ]+ = [-.\d]+", each)]
    assert len(numeric) == 4
    for left, right in numeric:
        assert eval(left, {f"b{j}": b for j, b in enumerate(solution)}) == approx(float(right), rel=1e-8)


def test_normal_equations_come_of_the_formula_and_not_the_name():
    params = {"m": "(-inf, inf)", "v": "(0, inf)"}
    pdf = "exp(-(x - m)^2 / (2 * v)) / sqrt(2 * pi * v)"
    typed = th.Family("bell", params=params, support="(-inf, inf)", pdf=pdf, regress="m")
    assert "v_hat = RSS/n = 11.5/5 = 2.3" in equations(th.regress(typed, "mark ~ hours", MARKS).explain())
    assert not th.regress("normal", "y ~ x", ROWS, event="failed").explain().closed_form


def test_logistic_score_loss_and_steps():
    derivation = th.regress("bernoulli", "passed ~ hours", EXAM).explain()
    assert {
        "dl/db1 = sum(u_i*x_i) = sum(x_i*(y_i - p_i))",
        "w_i = -du_i/deta_i = p_i*(1 - p_i)",
        "loss = -l/n",
        "2*h0 + 9*h1 = 0",  # at p = 1/2 each weight is 1/4
        "9*h0 + 51*h1 = 5",
    } <= set(equations(derivation))
    columns, y, b = np.array([np.ones(8), EXAM["hours"]]), np.array(EXAM["passed"]), np.zeros(2)
    steps = table(derivation, "Newton's method")
    assert len(steps["step"]) == 5
    for shown in zip(steps["b0"], steps["b1"], steps["log loss"]):
        p = special.expit(b @ columns)
        assert list(map(float, shown)) == approx([*b, -np.log(np.where(y, p, 1 - p)).mean()], rel=1e-5)
        b = b + np.linalg.solve(columns * (p * (1 - p)) @ columns.T, columns @ (y - p))


def test_separation_is_shown_as_steps_that_never_settle():
    derivation = th.regress("bernoulli", "y ~ x", {"x": [1, 2, 3, 4], "y": [0, 0, 1, 1]}).explain()
    assert np.diff(np.array(table(derivation, "Newton's method")["b1"], float)).min() > 1
    assert "There is no estimate; the verdict is no_maximum" in prose(derivation)


@pytest.mark.parametrize(
    ("family", "formula", "keywords", "score"),
    [
        ("poisson", "count ~ x", {"exposure": "size"}, "y_i - exposure_i*rate_i"),
        ("negative_binomial", "count ~ x", {}, "(y_i - mean_i)/(1 + dispersion*mean_i)"),
        ("gamma", "life ~ x", {}, "shape*(y_i/mean_i - 1)"),
        ("weibull", "life ~ x", {"event": "failed"}, "shape*(y_i/scale_i)^shape"),
        ("bernoulli", "failed ~ x", {"link": "log"}, "(y_i - p_i)/(1 - p_i)"),
        ("bernoulli", "failed ~ x", {"link": "probit"}, "(y_i - p_i)*phi(eta_i)/(p_i*(1 - p_i))"),
    ],
)
def test_scores_are_those_of_books(family, formula, keywords, score):
    found = equations(th.regress(family, formula, ROWS, **keywords).explain())
    assert any(each.startswith("u_i = ") and each.endswith(f" = {score}") for each in found), found


@pytest.mark.parametrize(
    ("family", "formula", "keywords"),
    [
        ("categorical", "site ~ x", {}),
        ("ordinal", "site ~ x", {"levels": list("abc")}),
        ("normal", "y ~ x", {"formulas": {"sd": "~ x"}}),
        ("bernoulli", "failed ~ x", {"penalty": "firth"}),
        ("exponential", "life ~ x + C(many)", {"truncated_below": ROWS["life"] / 3}),
    ],
)
def test_steps_end_at_the_estimates_in_every_format(family, formula, keywords):
    fit = th.regress(family, formula, ROWS, **keywords)
    derivation = fit.explain()
    steps = table(derivation, "Newton's method")
    assert [float(column[-1]) for column in list(steps.values())[1:3]] == approx(list(fit.params.values())[:2], 1e-5)
    height = next(column for name, column in steps.items() if "log-likelihood" in name)
    assert float(height[-1]) == approx(fit.penalized_loglik or fit.loglik)
    xml.dom.minidom.parseString(derivation.to_html().replace("&pi;", "π"))
    assert derivation.to_latex().count("{") == derivation.to_latex().count("}")
    assert "$$" in derivation.to_markdown()


def test_refusals_say_why():
    with pytest.raises(th.InputError, match="linear in their coefficients"):
        th.regress("normal", "mark ~ a * exp(k * hours)", MARKS, start={"a": 50, "k": 0.1}).explain()
    with pytest.raises(th.InputError, match="is fixed"):
        th.regress("normal", "mark ~ 1", MARKS, fixed={"mean:Intercept": 60}).explain()
    with pytest.raises(th.InputError, match="own rows"):
        th.regress("normal", "mark ~ hours", MARKS).explain().estimate([1, 2])


def test_command_line_and_report(tmp_path):
    (tmp_path / "marks.csv").write_text("hours,<b>\n1,52\n2,55\n3,61\n4,70\n5,72\n")
    command = ["regress", "normal", str(tmp_path / "marks.csv"), "`<b>` ~ hours", "--explain"]
    assert "15*b0 + 55*b1 = 985" in CliRunner().invoke(main, [*command, "--report", str(tmp_path / "r.html")]).output
    page = (tmp_path / "r.html").read_text()
    assert "The normal equations" in page and "<b>" not in page
    assert json.loads(CliRunner().invoke(main, [*command, "--format", "json"]).output)["derivation"]["closed_form"]
