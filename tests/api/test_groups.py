import datetime
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from chunking import CASES, example_table, some_rows
from click.testing import CliRunner
from scipy import stats

import thetahat as th
from thetahat.cli import main


def assert_each_is_its_own_fit(fits, family, columns, labels, keywords):
    for i, label in enumerate(fits):
        own = th.fit(family, data=some_rows(columns, labels == label), **keywords)
        assert (fits.status[i], fits.nobs[i]) == (own.status, own.nobs)
        assert fits.loglik[i] == pytest.approx(own.loglik, abs=1e-6 if own.has_estimate else 1e-3)
        for name in fits.se:
            value, se = (own.params[name], own.se[name]) if own.has_estimate else (np.nan, np.nan)
            assert fits.params[name][i] == pytest.approx(value, abs=1e-5 * np.nan_to_num(se), rel=1e-9, nan_ok=True)
            assert fits.se[name][i] == pytest.approx(se, rel=1e-4, nan_ok=True)


@pytest.mark.parametrize(("family", "kind"), CASES)
def test_each_group_equals_its_own_fit(family, kind):
    rng = np.random.default_rng(1)
    labels = rng.permutation(np.repeat(np.arange(6), [1, 1, 19, 24, 24, 60]))
    columns, keywords = example_table(family, kind, len(labels), rng)
    fits = th.fit_groups(family, by=labels, data=columns, **keywords)
    assert_each_is_its_own_fit(fits, family, columns, labels, keywords)


def test_each_group_has_its_own_limit_under_truncation():
    """Values with a heavier tail than any Weibull's run to a Pareto that starts at that group's own threshold."""
    labels, threshold = np.repeat([0, 1, 2], 30), np.repeat([1.0, 50.0, 0.0], 30)
    x = np.maximum(threshold, 1) * np.exp(np.random.default_rng(0).exponential(size=90) ** 2)
    columns, keywords = {"x": x, "from": threshold}, {"x": "x", "truncated_below": "from"}
    fits = th.fit_groups("weibull", by=labels, data=columns, **keywords)
    assert list(fits.status) == ["no_maximum", "no_maximum", "interior"]
    assert_each_is_its_own_fit(fits, "weibull", columns, labels, keywords)
    assert fits[1].limit.params["minimum"] == 50


@pytest.mark.parametrize(
    ("family", "keywords"),
    [("negative_binomial", {"exposure": "known"}), ("weibull", {"fixed": {"shape": "known"}})],
)
def test_known_columns_and_groups_of_very_unequal_size(family, keywords):
    rng = np.random.default_rng(2)
    labels = rng.permutation(np.repeat(np.arange(5), [3, 3, 45, 50, 5000]))
    columns = {"x": 1 + rng.negative_binomial(2, 0.3, len(labels)), "known": rng.uniform(1, 2, len(labels))}
    fits = th.fit_groups(family, "x", by=labels, data=columns, **keywords)
    assert_each_is_its_own_fit(fits, family, columns, labels, {"x": "x", **keywords})


def test_against_closed_forms():
    rng = np.random.default_rng(3)
    labels, x = rng.integers(0, 300, 9000), rng.normal(size=9000)
    fits, by = th.fit_groups("normal", x, by=labels), pd.Series(x).groupby(labels)
    assert fits.params["mean"] == pytest.approx(by.mean().to_numpy(), abs=1e-9)
    assert fits.params["sd"] == pytest.approx(by.std(ddof=0).to_numpy())
    low, high = stats.t.interval(0.9, by.size() - 1, by.mean(), by.sem())
    assert np.array(fits.ci(0.9)["mean"]) == pytest.approx(np.array([low, high]), abs=1e-8)
    assert fits.sf(1).value == pytest.approx(stats.norm.sf(1, by.mean(), by.std(ddof=0)))
    assert fits.cdf(1, method="wald").value == pytest.approx(stats.norm.cdf(1, by.mean(), by.std(ddof=0)))


def test_laplace_groups_with_known_scales_get_their_weighted_medians():
    rng = np.random.default_rng(7)
    x, scale = np.sort(rng.laplace(size=(400, 40))), rng.uniform(1, 1.1, (400, 40))
    fits = th.fit_groups("laplace", x.ravel(), by=np.arange(400).repeat(40), fixed={"scale": scale.ravel()})
    below = (1 / scale).cumsum(1)
    assert fits.params["loc"] == pytest.approx(x[np.arange(400), (below > below[:, -1:] / 2).argmax(1)], abs=1e-9)


@pytest.fixture(scope="module")
def fleet():
    """Part "c" has no failures, and "d" is fitted alone."""
    rng = np.random.default_rng(4)
    part = rng.permutation(np.repeat(list("abcd"), [20, 23, 21, 80]))
    failed = (rng.random(len(part)) < 0.7) & (part != "c")
    return pd.DataFrame({"part": part, "hours": 10 * rng.weibull(2, len(part)), "failed": failed})


@pytest.mark.parametrize(
    "ask",
    [
        lambda fit: fit.quantile([0.1, 0.5]),
        lambda fit: fit.sf(8, side="lower"),
        lambda fit: fit.mean(level=0.8),
        lambda fit: fit.return_level(20),
        lambda fit: fit.derived("shape * scale"),
    ],
)
def test_quantities_equal_each_group_s_own(fleet, ask):
    found = ask(th.fit_groups("weibull", "hours", event="failed", by="part", data=fleet))
    for i, part in enumerate(found.groups):
        own = ask(th.fit("weibull", "hours", event="failed", data=fleet[fleet.part == part]))
        assert np.array([end[i] for end in found.ci]) == pytest.approx(np.array(own.ci), rel=1e-5)
        if part == "c":
            assert np.isnan(found.value[i]).all()
        else:
            assert np.array([found.value[i], found.se[i]]) == pytest.approx(np.array([own.value, own.se]), rel=1e-5)
    assert list(found.to_frame().part) == list("abcd")


def test_a_group_without_an_estimate(fleet):
    fits = pickle.loads(pickle.dumps(th.fit_groups("weibull", "hours", event="failed", by="part", data=fleet)))
    assert list(fits.has_estimate) == [True, True, False, True]
    assert list(fits.reason) == [fits[part].reason for part in "abcd"]
    assert "No failure was observed" in fits.reason[2]
    assert "3 interior, 1 no_maximum" in repr(fits)
    assert fits.to_dict()["groups"][2]["params"] is None
    assert list(fits.to_frame().reason != "") == [False, False, True, False]
    with pytest.raises(th.NoEstimateError):
        fits["c"].params  # noqa: B018
    with pytest.raises(KeyError, match="no group 'e'"):
        fits["e"]


def test_a_mean_that_does_not_exist_is_nan():
    x = np.exp(np.random.default_rng(5).exponential(np.repeat([0.2, 4, 4], [60, 60, 300])))
    mean = th.fit_groups("pareto", x, by=np.repeat([0, 1, 2], [60, 60, 300]), fixed={"minimum": 1}).mean()
    assert np.isnan([mean.value, *mean.ci]).tolist() == [[False, True, True]] * 3


DAY = datetime.date(2024, 1, 1)


@pytest.mark.parametrize(
    ("by", "groups"),
    [
        (["b", "a", "b", "a"], ["a", "b"]),
        ([10**15, -3, 10**15, -3], [-3, 10**15]),
        ([2**62 + 1, 2**62, 2**62 + 1, 2**62], [2**62, 2**62 + 1]),
        ([0.5, 0.25, 0.5, 0.25], [0.25, 0.5]),
        ([True, False, True, False], [False, True]),
        (["x", 7, "x", 7], [7, "x"]),
        ([DAY.replace(day=2), DAY, DAY.replace(day=2), DAY], [DAY, DAY.replace(day=2)]),
        (pd.Categorical(["high", "low", "high", "low"], ["low", "mid", "high"]), ["low", "high"]),
        ([["u"] * 4, [2, 1, 2, 1]], [("u", 1), ("u", 2)]),
        ([("u", 2), ("u", 1), ("u", 2), ("u", 1)], [("u", 1), ("u", 2)]),
        ({"site": ["v", "u", "v", "u"], "line": [1, 2, 1, 2]}, [("u", 2), ("v", 1)]),
    ],
)
def test_labels_of_any_type(by, groups):
    fits = th.fit_groups("poisson", [10, 1, 20, 3], by=by)
    assert fits.groups.tolist() == groups
    assert fits.params["rate"] == pytest.approx([2, 15])
    assert fits[groups[1]].params["rate"] == pytest.approx(15)


def test_missing_labels_and_emptied_groups_are_reported():
    data = {"x": [1, 2, None, 4, 5], "g": ["a", "a", "b", None, "c"]}
    with pytest.raises(th.InputError, match=r"by \(column 'g'\) has missing values; found a blank in row 4"):
        th.fit_groups("poisson", [1, 2, 3, 4, 5], by="g", data=data)
    fits = th.fit_groups("poisson", by="g", data=data, missing="drop")
    assert list(fits) == ["a", "c"]
    assert "2 rows with a missing value left out" in repr(fits)
    assert fits.to_dict()["notes"][0].endswith(": 'b'.")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"by": [1, 2]}, "same number of rows"),
        ({"by": None}, "by must give"),
        ({"by": 3}, "must be a list"),
        ({"by": "g"}, "no data="),
        ({"by": ["g", "nope"], "data": {"g": [1, 1, 2], "h": [1, 2, 3]}}, "nope"),
        ({"by": [1, 1, 2], "fixed": {"rate": 0}}, "group 2 are impossible"),
    ],
)
def test_bad_input(keywords, message):
    with pytest.raises(th.InputError, match=message):
        th.fit_groups("poisson", [0, 0, 3], **keywords)


def test_the_result_does_not_share_the_caller_s_arrays():
    x, by = np.array([1.0, 2, 4, 8]), np.array([1, 1, 2, 2])
    fits = th.fit_groups("exponential", x, by=by)
    x[:], by[:] = 1, 0
    assert fits[2].params["rate"] == pytest.approx(1 / 6)
    with pytest.raises(ValueError, match="read-only"):
        fits.params["rate"][0] = 0


def test_many_groups_print_a_screenful():
    rng = np.random.default_rng(6)
    fits = th.fit_groups("weibull", rng.weibull(2, 5000), by=np.arange(5000) // 10)
    assert len(repr(fits).splitlines()) < 40
    assert "20 of 500 groups are shown" in repr(fits.quantile(0.1))


def test_the_command(fleet, tmp_path):
    fleet.assign(site="=north").to_csv(tmp_path / "fleet.csv", index=False)

    def run(*more):
        return CliRunner().invoke(main, ["fit", "weibull", str(tmp_path / "fleet.csv"), "-x", "hours", *more])

    own = th.fit("weibull", "hours", event="failed", data=fleet[fleet.part == "b"])
    usual = ["--event", "failed", "--by", "site,part", "--quantile", "0.1"]
    result = run(*usual, "--format", "json")
    group = json.loads(result.stdout)["groups"][1]
    assert (result.exit_code, group["group"]) == (0, ["=north", "b"])
    assert group["params"] == pytest.approx(own.params)
    assert group["quantiles"][0]["ci"] == pytest.approx(list(own.quantile(0.1).ci), rel=1e-5)
    assert "without an estimate: 1 of 4" in result.stderr

    header, *rows = run(*usual, "--format", "csv").stdout.splitlines()
    row = dict(zip(header.split(","), rows[1].split(",")))
    assert (len(rows), row["site"], row["status"]) == (4, "'=north", "interior")
    assert float(row["quantile(0.1)"]) == pytest.approx(own.quantile(0.1).value)

    assert "weibull fits of hours by site and part" in run(*usual).stdout
    assert run("--event", "0", "--by", "part").exit_code == 3
    assert run("--by", "nope").exit_code == 2
