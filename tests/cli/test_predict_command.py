import io
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import thetahat as th
from thetahat.cli import main
from thetahat.io import files, stream


def run(*words, status=0, stdin=None):
    result = CliRunner().invoke(main, words, input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    """The rates are 2 at site a and 5 at site b, from 4 and 25 claims."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "claims.csv").write_text("site,years,claims\na,1,1\na,1,3\nb,2,11\nb,3,14\n")
    (tmp_path / "new.csv").write_text("Policies\n\nSite;years\nb;2\na;0,5\n")
    run("regress", "poisson", "claims.csv", "claims ~ site", "--exposure", "years", "--save", "model.json")


def table(result):
    return pd.read_csv(io.StringIO(result.stdout))


def test_csv_has_walds_limits_on_the_log_scale():
    found = table(run("predict", "model.json", "new.csv", "--format", "csv", "--level", "0.9"))
    assert_allclose(found["mean"], [10, 1])
    assert_allclose(found["rate_high"], [5 * np.exp(1.6448536 / 5), 2 * np.exp(1.6448536 / 2)], rtol=1e-6)


@pytest.mark.parametrize("form", ["text", "csv", "json"])
def test_it_prints_what_regress_does(form):
    options = "--format", form, "--quantile", "0.5", "--ci", "wald_link"
    theirs = run(
        "regress", "poisson", "claims.csv", "claims ~ years", "--predict", "new.csv", "--save", "m.json", *options
    )
    ours = run("predict", "m.json", "new.csv", *options)
    if form == "text":
        assert ours.stdout in theirs.stdout
    elif form == "csv":
        pd.testing.assert_frame_equal(table(ours), table(theirs))
    else:
        for one, other in zip(*(json.loads(each.stdout)["predictions"] for each in (ours, theirs)), strict=True):
            assert_allclose([one["value"], *one["ci"]], [other["value"], *other["ci"]])


@pytest.mark.parametrize("term", ["wet", "C(wet)"])
@pytest.mark.parametrize("truths", [[False, True], ["false", "true"]])
def test_truth_values_are_the_words_that_a_file_has_for_them(term, truths):
    th.regress("poisson", f"n ~ {term}", {"wet": truths * 2, "n": [1, 4, 3, 6]}).save("wet.json")
    assert_allclose(
        table(run("predict", "wet.json", "-", "--format", "csv", stdin="wet\nTRUE\nFALSE\n"))["rate"], [5, 2]
    )
    assert_allclose(th.load("wet.json").predict({"wet": [True, False]}).params["rate"], [5, 2])


def test_standard_input_and_an_exposure_for_all_rows():
    result = run("predict", "model.json", "-", "--exposure", "10", "--format", "csv", stdin="site\na\nb\n")
    assert_allclose(table(result)["mean"], [20, 50])


def test_a_large_file_is_read_in_chunks_and_a_late_fault_prints_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LARGE_BYTES", 0)
    for name in ("SMALL_BYTES", "HEAD_BYTES", "BLOCK_BYTES"):
        monkeypatch.setattr(stream, name, 4000)
    monkeypatch.setattr(files.FileTable, "read", None)
    text = "site\n" + "a\nb\n" * 5000
    (tmp_path / "large.csv").write_text(text)
    result = run("predict", "model.json", "large.csv", "--format", "csv")
    assert_allclose(table(result)["rate"], [2, 5] * 5000)
    assert result.stderr == "The new rows have no exposure, so it is taken as 1.\n"
    (tmp_path / "large.csv").write_text(text + "c\n")
    result = run("predict", "model.json", "large.csv", "--format", "csv", status=2)
    assert not result.stdout
    assert "'c' in row 10002" in result.stderr


def test_a_plain_fit_is_saved_and_one_with_no_estimate_gives_its_reason():
    run("fit", "poisson", "claims.csv", "-x", "claims", "--exposure", "years", "--save", "plain.json")
    assert_allclose(table(run("predict", "plain.json", "new.csv", "--format", "csv"))["mean"], [58 / 7, 29 / 14])
    run("fit", "normal", "--values", "2,2", "--save", "none.json", status=3)
    assert not run("predict", "none.json", "new.csv", status=3).stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("predict new.csv model.json", "new.csv is not a saved fit"),
        ("predict model.json new.csv --ci profile", "needs the rows"),
        ("fit poisson claims.csv -x claims --save claims.csv", "is the input"),
        ("fit poisson claims.csv -x claims --save a.json --report a.json", "--report and --save name the same file"),
        ("fit poisson claims.csv -x claims --by site --save a.json", "--by makes many"),
    ],
)
def test_refusals(words, message):
    assert message in run(*words.split(), status=2).stderr
