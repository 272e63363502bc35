import csv
import io
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from pytest import approx
from scipy import stats

import thetahat as th
from thetahat.cli import main

LIVES = "t,failed,site\n1,1,a\n2,1,a\n3,0,a\n2,1,b\n4,1,b\n6,0,b\n"  # of mean 3 at a, 6 at b, and 4.5 in all
ROWS = ("-x", "t", "--event", "failed")


def run(*args, stdin=LIVES):
    return CliRunner().invoke(main, args, input=stdin, catch_exceptions=False)


def table(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_each_answer_has_the_name_that_it_was_asked_by():
    law = stats.expon(scale=4.5)
    asked = "--quantile .1 --return-period 100 --sf 1,2 --cdf 3 --pdf 4 --hazard 5 --mean --variance --limited-mean 6"
    more = ("--tvar", "0.9", "--derived", "sf(2) / sf(1)", "--forecast", "2")
    expected = {
        "rate": 1 / 4.5,
        "quantile(0.1)": law.ppf(0.1),
        "return_level(100)": law.isf(0.01),
        "sf(1)": law.sf(1),
        "sf(2)": law.sf(2),
        "cdf(3)": law.cdf(3),
        "pdf(4)": law.pdf(4),
        "hazard(5)": 1 / 4.5,
        "mean": 4.5,
        "variance": 4.5**2,
        "limited_mean(6)": 4.5 * law.cdf(6),
        "tvar(0.9)": 4.5 + law.ppf(0.9),
        "sf(2) / sf(1)": law.sf(1),
        "forecast(2)": 2 * law.cdf(2),
    }
    command = ("fit", "exponential", "-", *ROWS, *asked.split(), *more)
    *rows, count = table(run(*command, "--format", "csv"))
    assert {row["parameter"]: float(row["estimate"]) for row in rows} == approx(expected)
    assert (count["parameter"], float(count["low"]), float(count["high"])) == ("forecast(2).prediction", 0, 2)
    record = json.loads(run(*command, "--format", "json").stdout)
    assert [each["value"] for each in record["answers"]] == approx(list(expected.values())[1:])
    assert (record["quantiles"], record["answers"][-1]["prediction"]) == (record["answers"][:1], [0, 2])
    text = run(*command).stdout
    assert all(f"\n{name} " in text for name in expected)


def test_pdf_still_gives_a_density_of_your_own():
    own = ("--pdf", "1", "--param", "a=(-inf,inf)", "--support", "[a, a + 1]", "--fix", "a=0", "--values", "0.2,0.7")
    assert json.loads(run("fit", *own, "--pdf-at", "0.5", "--format", "json").stdout)["answers"][0]["value"] == 1


def test_groups():
    command = ("fit", "exponential", "-", *ROWS, "--by", "site", "--mean", "--given", "2", "--forecast", "3")
    rows = table(run(*command, "--format", "csv"))
    assert [float(row["mean(given=2)"]) for row in rows] == approx([5, 8])
    assert [float(row["forecast(3)_count_high"]) for row in rows] == [1, 1]
    mean, forecast = json.loads(run(*command, "--format", "json").stdout)["groups"][1]["answers"]
    assert (mean["value"], mean["given"], forecast["value"]) == approx((8, 2, -np.expm1(-0.5)))
    assert "for the count" in run(*command).stdout


def test_regressions_and_saved_fits(tmp_path):
    new, model, report = (str(tmp_path / name) for name in ("new.csv", "model.json", "report.html"))
    Path(new).write_text("site\na\nb\n")
    fit = ("regress", "exponential", "-", "t ~ site", "--event", "failed")
    asked = ("--sf", "5", "--given", "2", "--derived", "1 / rate", "--pdf", "0", "--format", "csv")
    result = run(*fit, "--predict", new, *asked, "--forecast", "3", "--age", "0", "--save", model, "--report", report)
    assert "forecast(3)" in result.stderr
    for rows in (table(result), table(run("predict", model, new, *asked))):
        found = [[float(row[name]) for name in ("sf(5, given=2)", "1 / rate", "pdf(0)")] for row in rows]
        assert np.array(found) == approx(np.array([[np.exp(-1), 3, 1 / 3], [np.exp(-0.5), 6, 1 / 6]]))
    page = Path(report).read_text()
    assert page.index("sf(5, given=2)") < page.index("forecast(3)") < page.index("The fit</h2>")
    ratio = table(run(*fit, "--derived", "exp(`rate:site[T.b]`)", "--format", "csv"))[-1]
    assert (float(ratio["estimate"]), ratio["pvalue"]) == (approx(0.5), "")
    assert "--predict FILE" in run(*fit, "--mean").stderr


def test_a_forecast_for_other_units(tmp_path):
    fleet, model = str(tmp_path / "fleet.csv"), str(tmp_path / "model.json")
    Path(fleet).write_text("site,hours,sold\na,0,100\nb,4,50\n")
    fit = ("regress", "exponential", "-", "t ~ site", "--event", "failed", "--predict", fleet)
    asked = ("--forecast", "3", "--age", "hours", "--units", "sold", "--format", "json")
    for result in (run(*fit, *asked, "--save", model), run("predict", model, fleet, *asked)):
        (forecast,) = json.loads(result.stdout)["answers"]
        assert (forecast["value"], forecast["at_risk"]) == (approx(-100 * np.expm1(-1) - 50 * np.expm1(-0.5)), 150)
    assert "--age" in run(*fit, "--forecast", "3").stderr
    plain = ("fit", "exponential", "--values", "1,3", "--format", "csv", "--prediction-interval")
    rows = {row["parameter"]: row for row in table(run(*plain, "--forecast", "2", "--age", "0,5", "--units", "7,3"))}
    assert float(rows["forecast(2)"]["estimate"]) == approx(-10 * np.expm1(-1))
    assert 0 < float(rows["new_value"]["low"]) < 1 < 3 < float(rows["new_value"]["high"])


def test_families_are_compared_on_any_answer(tmp_path):
    command = ("compare", "--values", "1,2,4,9", "--families", "exponential,normal", "--derived", "sf(4)")
    assert [float(row["sf(4)"]) for row in table(run(*command, "--format", "csv"))] == approx([np.exp(-1), 0.5])
    ranking = json.loads(run(*command, "--format", "json", "--report", str(tmp_path / "r.html")).stdout)["ranking"]
    assert [each["answers"][0]["value"] for each in ranking] == approx([np.exp(-1), 0.5])
    page = (tmp_path / "r.html").read_text()
    assert page.index("Answers</h2>") < page.index("sf(4)") < page.index("The fit</h2>")


def test_a_mean_that_does_not_exist_leaves_the_rest():
    result = run("fit", "cauchy", "--values", "1,2,4,5,9", "--mean", "--variance", "--format", "json")
    assert [each["value"] for each in json.loads(result.stdout)["answers"]] == [None, "inf"]
    assert (result.exit_code, "has no mean" in result.stderr) == (0, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [("--given 2", "condition for --sf"), ("--tvar 99", "between 0 and 1"), ("--sf soon", "--sf needs a number")],
)
def test_refusals(options, message):
    result = run("fit", "exponential", "-", *ROWS, *options.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_report_from_python_leads_with_the_answers(tmp_path):
    fit = th.fit("exponential", [1, 2, 3], event=[1, 1, 0])
    page = fit.report(tmp_path / "r.html", answers=[fit.mean(), fit.sf(2, side="lower")]).read_text()
    assert page.index("Answers</h2>") < page.index("lower bound") < page.index("The fit</h2>") < page.index("<details>")
    with pytest.raises(th.InputError, match="answers takes a list"):
        fit.report(tmp_path / "r.html", answers=["mean"])


def test_a_report_takes_the_answers_of_groups_predictions_and_comparisons(tmp_path):
    def leading(result, *answers):
        page = result.report(tmp_path / "r.html", answers=answers).read_text()
        return page[page.index("Answers</h2>") : page.index("The fit</h2>")]

    rows = {"t": [1, 2, 4, 9, 3, 5], "site": ["north"] * 3 + ["south"] * 3}
    groups = th.fit_groups("exponential", "t", by="site", data=rows)
    assert leading(groups, groups.mean(), pickle.loads(pickle.dumps(groups.prediction_interval()))).count("south") == 2
    fit = th.regress("exponential", "t ~ site", rows)
    south = fit.predict({"site": "south"})
    assert all(word in leading(fit, south.sf(2), south.prediction_interval()) for word in ("sf(2)", "south", "row 1"))
    ranking = th.compare(rows["t"], families=["exponential", "normal"])
    assert leading(ranking, ranking.quantile([0.1, 0.9]), ranking.derived("sf(2)")).count("normal") == 3
