import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from scipy import stats

from thetahat.cli import main
from thetahat.families.registry import FAMILIES

FANS = str(Path(__file__).parents[2] / "examples" / "fans.csv")


def run(*args, stdin=None):
    return CliRunner().invoke(main, args, input=stdin, catch_exceptions=False)


def test_a_file_gives_a_readable_fit():
    result = run("fit", "weibull", FANS, "--event", "failed", "--quantile", "0.1")
    assert (result.exit_code, result.stderr) == (0, "")
    # Meeker and Escobar (1998) give a shape of 1.058 and a scale of 26,297 for these fans.
    for expected in ("exp(-(x / scale)^shape)", "58 right-censored", "interior", "1.06", "26,300", "quantile(0.1)"):
        assert expected in result.stdout


@pytest.mark.parametrize(
    ("args", "stdin", "params"),
    [
        (["poisson", "--values", "2,0,3,1,4"], None, {"rate": 2}),
        (["poisson", "-"], "2\n0\n3\n1\n4\n", {"rate": 2}),
        (["poisson", "-", "--exposure", "t"], "n,t\n2,1\n7,2\n", {"rate": 3}),
        (["binomial", "--values", "3,6,1", "--trials", "5,8,4"], None, {"p": 10 / 17}),
        (["bernoulli", "--values", "1,1,0", "--success", "0"], None, {"p": 1 / 3}),
        (["exponential", "--values", "3,5", "--truncated-below", "2"], None, {"rate": 0.5}),
        (["exponential", "-", "--interval", "a", "b"], "a,b\n1,1\n3,\n", {"rate": 0.25}),
        (["normal", "-", "-x", "y", "--fix", "sd=s"], "y,s\n1,1\n4,2\n", {"mean": 1.6}),
        (["normal", "-", "-x", "y", "--missing", "drop"], "y,z\n1,a\nNA,b\n3,c\n", {"mean": 2, "sd": 1}),
    ],
)
def test_each_way_in(args, stdin, params):
    result = run("fit", *args, "--format", "json", stdin=stdin)
    assert json.loads(result.stdout)["params"] == pytest.approx(params)


def test_a_flag_that_was_left_out_is_pointed_out():
    assert "'failed'" in run("fit", "weibull", FANS).stdout


def test_csv_output():
    lines = run("fit", "poisson", "--values", "0,0", "--format", "csv").stdout.splitlines()
    assert lines[0] == "parameter,estimate,se,low,high,method"
    assert lines[1].startswith("rate,0.0,,0.0,1.8444")  # -log(0.025) / 2


def test_no_estimate_exits_with_3_and_still_prints():
    result = run("fit", "normal", "--values", "4,4,4", "--format", "json")
    record = json.loads(result.stdout)
    assert (result.exit_code, record["status"], record["loglik"], record["params"]) == (3, "no_maximum", "inf", None)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["fit", "poisson", "--values", "1,-2"], "row 2"),
        (["fit", "poisson"], "no data"),
        (["fit", "poisson", "missing.csv"], "missing.csv"),
        (["fit", "weibull", FANS, "-x", "hour"], "hours"),
        (["fit", "poisson", "--values", "1", "--level", "95"], "0.95"),
        (["fit", "poisson", "--values", "1", "--fix", "rate"], "NAME=VALUE"),
        (["families", "weibul"], "weibull"),
    ],
)
def test_bad_input_exits_with_2_and_prints_nothing(args, message):
    result = run(*args)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_families():
    assert [line.split()[0] for line in run("families").stdout.splitlines()[1:-3]] == [
        *FAMILIES,
        "categorical",
        "ordinal",
    ]
    assert "c=-shape" in run("families", "GEV").stdout


def test_a_test_and_the_limits_of_a_new_value():
    words = ["fit", "normal", "--values", "3,5,4,8", "--test", "mean = 1", "--prediction-interval"]
    record = json.loads(run(*words, "--format", "json").stdout)
    assert record["tests"][0]["pvalue"] == pytest.approx(stats.ttest_1samp([3, 5, 4, 8], 1).pvalue)
    limits = [record["prediction_interval"][end] for end in ("low", "high")]
    assert limits == pytest.approx(stats.t.interval(0.95, 3, 5, (14 / 3 * 1.25) ** 0.5))
    assert all(text in run(*words).stdout for text in ("Student's t(3)", "0.034", "-2.69 to 12.7"))


def test_groups_against_their_pooled_fit():
    words = ["fit", "poisson", "-", "-x", "n", "--lr-test", "--prediction-interval", "--format", "json"]
    record = json.loads(run(*words, "--by", "site", stdin="site,n\na,20\nb,40\n").stdout)
    wanted = stats.power_divergence([20, 40], lambda_="log-likelihood")
    assert (record["lr_test"]["statistic"], record["lr_test"]["pvalue"]) == pytest.approx(tuple(wanted))
    assert record["groups"][1]["prediction_interval"]["high"] > stats.poisson.ppf(0.975, 40)
    assert run(*words, stdin="n\n20\n40\n").exit_code == 2
