import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

from thetahat.cli import main


@pytest.fixture
def run(tmp_path):
    (tmp_path / "rows.csv").write_text("y,n,arm\n2,10,a\n6,10,b\n0,10,c\n")
    (tmp_path / "new.csv").write_text("arm\nb\n")
    return lambda *words: CliRunner().invoke(
        main, ["regress", *(str(tmp_path / word) if word.endswith(".csv") else word for word in words)]
    )


def test_separation_exits_with_3_and_firth_mends_it(run):
    words = ["binomial", "rows.csv", "y ~ arm", "--trials", "n"]
    result = run(*words)
    assert result.exit_code == 3
    assert "--penalty firth" in " ".join(result.stdout.split())
    result = run(*words, "--penalty", "firth", "--predict", "new.csv", "--format", "json")
    record = json.loads(result.stdout)
    assert (result.exit_code, record["references"]) == (0, {"arm": "a"})
    assert record["params"]["p:Intercept"] == pytest.approx(np.log(2.5 / 8.5))
    assert record["predictions"][0]["value"] == pytest.approx([6.5 / 11])


def test_another_parameter_takes_a_formula(run):
    result = run("normal", "rows.csv", "y ~ 1", "--formula", "sd=~1", "--format", "csv")
    name, estimate, *_ = result.stdout.splitlines()[2].split(",")
    assert (name, float(estimate)) == ("sd:Intercept", pytest.approx(np.log(np.std([2, 6, 0]))))


@pytest.mark.parametrize("words", [["y ~ age"], ["y", "~", "arm"], ["y ~ arm", "--quantile", "0.5"]])
def test_bad_input_exits_with_2(run, words):
    result = run("poisson", "rows.csv", *words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith("Error: ")


def test_pvalues_terms_other_models_and_new_values(run, tmp_path):
    x, y = [1, 2, 3, 4, 5, 6], [2.0, 1.0, 4.0, 3.5, 7.0, 5.5]
    (tmp_path / "line.csv").write_text("x,y\n" + "".join(f"{a},{b}\n" for a, b in zip(x, y)))
    words = ["normal", "line.csv", "y ~ x", "--anova", "--test", "`mean:x` = 0", "--compare", "gamma: y ~ 1"]
    words += ["--predict", "line.csv", "--prediction-interval"]
    record, line = json.loads(run(*words, "--format", "json").stdout), stats.linregress(x, y)
    found = [record["pvalues"]["mean:x"], record["anova"]["terms"]["mean:x"]["pvalue"], record["tests"][0]["pvalue"]]
    assert found == pytest.approx([line.pvalue] * 3)
    assert [each["family"] for each in record["comparison"]["ranking"]] == ["normal", "gamma"]
    error = line.stderr * (17.5 * (1 + 1 / 6) + 2.5**2) ** 0.5
    wanted = stats.t.ppf(0.975, 4, line.intercept + line.slope, error)
    assert record["prediction_interval"]["high"][0] == pytest.approx(wanted)
    assert run(*words, "--report", str(tmp_path / "line.html")).exit_code == 0
    page = (tmp_path / "line.html").read_text("utf-8")
    assert all(text in page for text in ("p-value", "F(1, 4)", "gamma with mean ~ 1", "for a new value"))
