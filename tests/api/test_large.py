import errno
import gc
import io
import pickle
import tempfile

import numpy as np
import pandas as pd
import pytest
from chunking import CASES, Large, assert_same_fit, assert_same_intervals, example_table, some_rows, tiny_limits  # noqa: F401

import thetahat as th
from thetahat.data.stored import spool, summary
from thetahat.inference.modified import canonical

pytestmark = pytest.mark.usefixtures("tiny_limits")


@pytest.fixture
def opened(monkeypatch):
    """The temporary files that are made."""
    files, real = [], tempfile.TemporaryFile
    monkeypatch.setattr(spool.tempfile, "TemporaryFile", lambda **how: files.append(real(**how)) or files[-1])
    return files


@pytest.fixture
def lives():
    rng = np.random.default_rng(0)
    life, end = 10 * rng.weibull(1.5, 6000), rng.uniform(0, 30, 6000)
    return pd.DataFrame({"hours": np.minimum(life, end), "failed": life < end, "part": rng.integers(0, 40, 6000)})


@pytest.mark.parametrize(("family", "kind"), CASES)
def test_sorted_chunks_agree_with_memory(family, kind):
    columns, keywords = example_table(family, kind, 3000, np.random.default_rng(1))
    columns = some_rows(columns, np.argsort(next(iter(columns.values())) if "x" not in columns else columns["x"]))
    found, expected = (th.fit(family, data=data, **keywords) for data in (Large(columns), columns))
    assert_same_fit(found, expected, intervals=family.name not in ("laplace", "uniform", "pareto") and kind == "exact")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_glob_of_files_agrees_with_a_frame(lives, tmp_path, suffix):
    for i, start in enumerate(range(0, 6000, 2500)):
        getattr(lives[start : start + 2500], f"to_{suffix}")(tmp_path / f"{i}.{suffix}", index=False)
    found, expected = (th.fit("weibull", "hours", event="failed", data=d) for d in (tmp_path / f"*.{suffix}", lives))
    assert_same_fit(found, expected)
    ours, theirs = (tuple(fit.quantile(0.1, method="profile").ci) for fit in (found, expected))
    assert ours == pytest.approx(theirs, rel=1e-7)
    assert found.summary(method="profile") == expected.summary(method="profile")


@pytest.mark.parametrize("formula", ["x ~ 1", "x ~ z"])
def test_a_pilot_of_full_size_gives_the_default_intervals_of_all_the_rows(formula, monkeypatch):
    life, end, z = np.random.default_rng(0).weibull(1.5, (3, 50_000))
    columns = {"x": np.minimum(life, end), "failed": life < end, "z": z}
    monkeypatch.setattr(summary, "PILOT_ROWS", canonical.PILOT_ROWS)
    found = th.regress("weibull", formula, Large(columns), event="failed")
    intervals = found.ci()
    assert not found._estimation.observations.in_memory and intervals["shape"].method == "modified"
    monkeypatch.setattr(canonical, "_thinned", lambda sample: sample)
    assert_same_intervals(intervals, th.regress("weibull", formula, columns, event="failed").ci(), 2.5e-4)


@pytest.mark.parametrize("family", ["normal", "gamma", "uniform", "exponential"])
def test_sufficient_statistics_take_one_pass_and_no_disk(family, opened):
    x = np.sort(np.random.default_rng(2).gamma(5, size=20_000)) + (1e9 if family == "normal" else 0)
    table = Large({"x": x})
    fit = pickle.loads(pickle.dumps(th.fit(family, data=table)))
    assert_same_fit(fit, th.fit(family, x))
    assert (table.reads, opened) == (1, [])
    if family == "normal":
        assert fit.params["sd"] == pytest.approx((x - 1e9).std(), rel=1e-9)


def test_ties_are_merged_in_one_pass(opened):
    x = np.random.default_rng(3).negative_binomial(2, 0.4, 9000)
    table = Large({"x": x})
    fit = th.fit("negative_binomial", data=table)
    assert_same_fit(fit, th.fit("negative_binomial", x))
    assert (table.reads, opened) == (1, [])
    assert f"9,000 became {len(set(x))}" in repr(fit)
    assert fit.check()["goodness_of_fit"].pvalue > 0.01
    assert "independence" not in fit.check()  # the order of the rows is gone


def test_a_file_is_read_again_if_its_later_rows_have_no_sufficient_statistics():
    x = np.random.default_rng(4).normal(size=9000)
    columns = {"x": x, "cut": np.arange(9000) > 8000}
    table = Large(columns)
    assert_same_fit(*(th.fit("normal", "x", right_censored="cut", data=data) for data in (table, columns)))
    assert table.reads == 2


@pytest.mark.parametrize("column", ["x", "cut"])
def test_a_file_that_changes_between_its_readings_is_refused(column):
    class Changing(Large):
        def chunks(self, names):
            rows[column][:2] = self.reads % 2, 1 - self.reads % 2  # which leaves every total as it was
            return super().chunks(names)

    rows = {"x": np.random.default_rng(4).normal(size=9000), "cut": np.arange(9000) > 8000}
    rows["cut"][0] = True  # so that the order of the rows matters to either column
    with pytest.raises(th.InputError, match="changed since"):
        th.fit("normal", "x", right_censored="cut", data=Changing(rows))


@pytest.mark.parametrize("n", [20_000, 20_001])
@pytest.mark.parametrize("digits", [2, 12])
def test_the_laplace_gets_the_median_of_all_the_rows(n, digits):
    x = np.random.default_rng(n).standard_cauchy(n).round(digits)
    fit = th.fit("laplace", data=Large({"x": x}))
    assert fit.params == pytest.approx({"loc": np.median(x), "scale": abs(x - np.median(x)).mean()}, rel=1e-10)


def test_verdicts_without_an_estimate(lives):
    for family, keywords in [("weibull", {"event": 0}), ("lomax", {})]:
        found, expected = (th.fit(family, "hours", data=d, **keywords) for d in (Large(dict(lives.items())), lives))
        assert (found.status, found.reason) == ("no_maximum", expected.reason)
    assert_same_fit(found.limit, expected.limit)


def test_a_family_of_one_s_own(lives):
    family = th.Family(
        "mine", params={"g": "(0, inf)", "s": "(0, inf)"}, support="(0, inf)", pdf="g * s^g / (s + x)^(g + 1)"
    )
    x = np.random.default_rng(5).pareto(2, 5000)
    assert_same_fit(th.fit(family, data=Large({"x": x})), th.fit(family, x))


def test_a_likelihood_ratio_of_large_fits(lives):
    def ratio(null, alternative):
        return th.lr_test(th.fit("exponential", "hours", data=null), th.fit("weibull", "hours", data=alternative))

    table = Large(dict(lives.items()))
    assert ratio(table, table).statistic == pytest.approx(ratio(lives, lives).statistic)
    lives = lives.copy()
    lives.loc[1234, "hours"] += 0.01
    with pytest.raises(th.InputError, match="different data"):
        ratio(table, Large(dict(lives.items())))


def test_a_bad_value_deep_in_a_file(lives, tmp_path, opened):
    lives[:3000].to_parquet(tmp_path / "a.parquet")
    lives.loc[5554, "hours"] = -1
    lives[3000:].to_parquet(tmp_path / "b.parquet")
    with pytest.raises(th.InputError, match=r"found -1 in row 2555 of .*b\.parquet"):
        th.fit("weibull", "hours", data=tmp_path / "*.parquet")
    assert [file.closed for file in opened] == [True]


def test_chunks_with_no_usable_row(lives):
    columns = {"x": np.where(np.arange(6000) < 2500, np.nan, lives.hours), "w": np.arange(6000) < 4900}
    found, expected = (th.fit("weibull", "x", weights="w", missing="drop", data=d) for d in (Large(columns), columns))
    assert found.to_dict()["dropped"] == 2500
    assert_same_fit(found, expected)
    with pytest.raises(th.InputError, match="Every row has a missing value"):
        th.fit("weibull", "x", missing="drop", data=Large({"x": np.full(5000, np.nan)}))


def test_labels_must_agree_across_chunks():
    def table(*labels):
        return Large({"x": np.repeat(labels, 2000)})

    fit = th.fit("bernoulli", data=table("no", "No", "Yes"))
    assert (fit.params["p"], fit.to_dict()["success"]) == (pytest.approx(1 / 3), "'Yes'")
    with pytest.raises(th.InputError, match="Say which one counts"):
        th.fit("bernoulli", data=table("yes", "fail"))
    with pytest.raises(th.InputError, match="not among the labels"):
        th.fit("bernoulli", data=table("cat", "dog"), success="cow")
    with pytest.raises(th.InputError, match=r"two outcomes at most.* in row 4001"):
        th.fit("bernoulli", data=table("cat", "dog", "cow"), success="cat")


def test_a_truncated_parquet_file(lives, tmp_path):
    (tmp_path / "a.parquet").write_bytes(lives.to_parquet()[:-3000])
    with pytest.raises(th.InputError, match="damaged or truncated Parquet"):
        th.fit("weibull", "hours", data=tmp_path / "a.parquet")


def test_a_full_disk(lives, monkeypatch):
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(spool.tempfile, "TemporaryFile", lambda **_: Full())
    with pytest.raises(th.InputError, match=r"No space left on device.*TMPDIR"):
        th.fit("weibull", "hours", data=Large(dict(lives.items())))


def test_the_spool_has_no_name_and_goes_with_the_fit_or_an_interrupt(lives, opened, tmp_path, monkeypatch):
    class Interrupted(Large):
        def chunks(self, names):
            yield from super().chunks(names)
            raise KeyboardInterrupt

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    fit = th.fit("weibull", "hours", data=Large(dict(lives.items())))
    assert (list(tmp_path.iterdir()), opened[0].closed) == ([], False)
    with pytest.raises(pickle.PicklingError, match="temporary file"):
        pickle.dumps(fit)
    del fit
    gc.collect()
    with pytest.raises(KeyboardInterrupt):
        th.fit("weibull", "hours", data=Interrupted(dict(lives.items())))
    assert [file.closed for file in opened] == [True, True]


@pytest.mark.parametrize("method", ["check", "explain", "bootstrap"])
def test_what_needs_every_row_is_refused(lives, method):
    with pytest.raises(th.InputError, match="needs all the rows in memory"):
        getattr(th.fit("weibull", "hours", data=Large(dict(lives.items()))), method)()


def test_groups_in_a_file_agree_with_memory(lives, tmp_path):
    """Some groups share a run, one is too large for any, and one loses all its rows."""
    lives["part"] = np.where(np.arange(6000) % 3, lives.part.astype(str), "large")
    lives.loc[lives.part == "7", "hours"] = np.nan
    lives["late"] = np.arange(6000) >= 3000
    lives.to_parquet(tmp_path / "a.parquet")
    found, expected = (
        th.fit_groups("weibull", "hours", event="failed", by=["part", "late"], missing="drop", data=data)
        for data in (tmp_path / "a.parquet", lives)
    )
    # A search guided by a pilot promises errors to 4e-6.
    pd.testing.assert_frame_equal(found.to_frame(method="profile"), expected.to_frame(method="profile"), rtol=4e-6)
    assert found.to_dict()["notes"] == expected.to_dict()["notes"] != []
    for label in [("12", True), ("large", False)]:
        assert_same_fit(found[label], expected[label])


@pytest.mark.parametrize(
    ("family", "keywords"),
    [("categorical", {}), ("ordinal", {"levels": ["low", "mid", "high"]}), ("bernoulli", {"success": "low"})],
)
def test_labels_are_read_in_chunks(family, keywords, tmp_path):
    rng = np.random.default_rng(2)
    x = rng.normal(size=5000)
    cuts = [0] if family == "bernoulli" else [-1, 1]
    grade = np.array(["low", "mid", "high"])[np.digitize(x + rng.logistic(size=len(x)), cuts)]
    rows = pd.DataFrame({"grade": grade, "x": x}).sort_values("grade")
    rows.to_csv(tmp_path / "grades.csv", index=False)
    found, expected = (th.regress(family, "grade ~ x", data, **keywords) for data in (tmp_path / "grades.csv", rows))
    assert not found._estimation.observations.in_memory
    assert_same_fit(found, expected)
    if family != "ordinal":
        found = th.fit(family, "grade", data=tmp_path / "grades.csv", **keywords)
        assert found._estimation.observations.rows < 10
        assert_same_fit(found, th.fit(family, "grade", data=rows, **keywords))
