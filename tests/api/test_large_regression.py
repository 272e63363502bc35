import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from chunking import Large, assert_same_fit, tiny_limits  # noqa: F401

import thetahat as th

pytestmark = pytest.mark.usefixtures("tiny_limits")


@pytest.fixture
def frame():
    """Sorted by site, so that no chunk has every level, and with a level of four rows."""
    rng, n = np.random.default_rng(0), 3000
    site = np.sort(rng.choice(["a", "b", "c"], n))[::-1].astype(object)
    site[1500:1504] = "rare"
    age = rng.normal(50, 10, n)
    eta = 0.03 * (age - 50) + 0.5 * (site == "b")
    life, end = 10 * np.exp(eta) * rng.weibull(1.5, n), rng.uniform(5, 40, n)
    ill = rng.random(n) < 1 / (1 + np.exp(-eta))
    ill[1500:1504] = [True, False, True, False]
    columns = {"site": site, "age": age, "line": rng.integers(1, 4, n), "ill": ill.astype(int)}
    columns |= {"y": eta + rng.normal(size=n), "calls": rng.negative_binomial(3, 3 / (3 + np.exp(eta)))}
    return pd.DataFrame(columns | {"hours": np.minimum(life, end), "failed": life < end})


def test_a_file_agrees_with_statsmodels(frame, tmp_path):
    frame.to_parquet(tmp_path / "a.parquet")
    fit = th.regress("bernoulli", "ill ~ site + age", tmp_path / "a.parquet")
    expected = smf.logit("ill ~ site + age", frame).fit(disp=0, tol=1e-12)
    assert fit.params == pytest.approx({f"p:{name}": value for name, value in expected.params.items()}, abs=1e-8)
    assert fit.se == pytest.approx({f"p:{name}": value for name, value in expected.bse.items()}, rel=1e-5)


@pytest.mark.parametrize(
    ("family", "formula", "keywords"),
    [
        ("weibull", "hours ~ log(age) + site", {"event": "failed"}),
        ("negative_binomial", "calls ~ age + C(line)", {}),
        ("normal", "y ~ age", {"formulas": {"sd": "~ C(line)"}, "weights": "line"}),
        ("bernoulli", "I(y > 0.5) ~ age * C(line)", {"sandwich": True}),
        ("poisson", "calls ~ age", {"exposure": "line", "truncated_above": 30}),
        ("gamma", "hours ~ 1", {}),
        ("categorical", "site ~ age + y", {}),
        ("ordinal", "line ~ age + site", {"link": "probit"}),
        ("bernoulli", "ill ~ age + site + offset(line / 10)", {"link": "probit", "fixed": {"p:age": 0.02}}),
        ("bernoulli", "failed ~ hours", {"link": "log"}),
        ("gamma", "hours ~ age", {"variance_weights": "line"}),
        ("weibull", "hours ~ a * age^b", {"event": "failed", "start": {"a": 1, "b": 1}}),
        ("lomax", "hours ~ age", {}),
        ("poisson", "calls ~ C(line)", {}),
    ],
)
def test_chunks_and_dask_agree_with_memory(frame, family, formula, keywords):
    expected = th.regress(family, formula, frame, **keywords)
    assert_same_fit(th.regress(family, formula, Large(dict(frame.items())), **keywords), expected)
    found = th.regress(family, formula, dd.from_pandas(frame, 2), **keywords)
    assert_same_fit(found, expected, intervals=False)
    assert found.reason == expected.reason


def test_levels_in_a_csv_file_keep_their_names(frame, tmp_path):
    frame.to_csv(tmp_path / "a.csv", index=False)
    fit, expected = (th.regress("normal", "y ~ C(line) + site", data) for data in (tmp_path / "a.csv", frame))
    assert_same_fit(fit, expected, intervals=False)
    assert "n = 3,000" in repr(fit)
    new = {"line": [2], "site": ["rare"]}
    assert fit.predict(new).mean().ci.low == pytest.approx(expected.predict(new).mean().ci.low)


def test_separation_by_a_rare_level(frame):
    frame.loc[frame.site == "rare", "ill"] = 0
    fit = th.regress("bernoulli", "ill ~ age + site", Large(dict(frame.items())))
    assert_same_fit(fit, th.regress("bernoulli", "ill ~ age + site", frame))
    assert fit.status == "no_maximum"
    assert "p:site[T.rare] runs off" in fit.reason


def test_levels_that_only_some_chunks_have(frame):
    assert_same_fit(*(th.fit("categorical", "site", data=data) for data in (Large(dict(frame.items())), frame)))
    frame.loc[frame.site == "rare", "line"] = 3
    found, expected = (th.regress("ordinal", "line ~ site", data) for data in (Large(dict(frame.items())), frame))
    assert_same_fit(found, expected)
    assert "loc:site[T.rare] runs off" in found.reason


def test_columns_are_aliased_only_if_they_are_so_in_every_row(frame):
    frame["months"] = 12 * frame.age
    assert th.regress("normal", "y ~ age + months", Large(dict(frame.items()))).status == "not_identified"
    frame.loc[1234, "months"] += 6
    found, expected = (th.regress("normal", "y ~ age + months", data) for data in (Large(dict(frame.items())), frame))
    assert found.status == "interior"
    assert_same_fit(found, expected, intervals=False)


def test_a_bad_covariate_is_reported_by_file_and_row(frame, tmp_path):
    frame.loc[2776, "age"] = -1
    frame.to_parquet(tmp_path / "a.parquet")
    with pytest.raises(th.InputError, match=r"no finite value; found -1 in row 2777 of a\.parquet"):
        th.regress("normal", "y ~ log(age)", tmp_path / "a.parquet")


def test_what_learns_from_all_the_rows_reads_them_whole(frame):
    table = Large(dict(frame.items()))
    assert_same_fit(*(th.regress("normal", "y ~ center(age)", data) for data in (table, frame)))
    assert table.reads == 0


@pytest.mark.parametrize("method", ["predict", "residuals", "check", "bootstrap"])
def test_what_needs_every_row_is_refused(frame, method):
    with pytest.raises(th.InputError, match="needs all the rows in memory"):
        getattr(th.regress("normal", "y ~ age", Large(dict(frame.items()))), method)()
