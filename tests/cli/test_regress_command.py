import json

import numpy as np
import pytest
from click.testing import CliRunner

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
