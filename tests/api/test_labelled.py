"""Results say which row and which parameter each number belongs to."""

import pickle

import numpy as np
import pandas as pd
import pytest

import thetahat as th

ROWS = pd.DataFrame({"y": [1.0, 2.5, 2.0, 4.5, 4.0, 7.0], "age": [1, 2, 3, 4, 5, 6], "site": list("ababab")})
NEW = pd.DataFrame({"age": [2.5, 40], "site": ["b", "a"]}, index=pd.Index(["ann", "bob"], name="who"))
FIT = th.regress("normal", "y ~ age + C(site)", ROWS)


def test_an_answer_prints_each_rows_covariates_and_argument():
    header, first, second = (line.split() for line in str(FIT.predict(NEW).return_level([10, 100])).splitlines())
    assert header[:3] == ["row", "age", "site"]
    assert first[:4] == ["ann", "2.5", "b", "return_level(10)"]
    assert second[:4] == ["bob", "40", "a", "return_level(100)"]
    assert str(FIT.predict(NEW.to_dict("list"))).splitlines()[-1].split()[:4] == ["2", "40", "a", "mean"]


def test_frames_keep_the_index():
    prediction = FIT.predict(NEW)
    assert prediction.to_frame().index.equals(NEW.index)
    table = prediction.quantile([0.1, 0.9]).to_frame()
    assert table.index.equals(NEW.index)
    assert list(table) == ["at", "estimate", "se", "low", "high", "method"]
    assert FIT.predict(NEW[:1]).quantile([0.1, 0.9]).to_frame().index.tolist() == ["ann", "ann"]


def test_fitted_rows_keep_their_places_when_some_are_dropped():
    fit = th.regress("normal", "y ~ age", ROWS.assign(age=[1, np.nan, 3, 4, 5, 6]), missing="drop")
    assert fit.predict().to_frame().index.tolist() == [0, 2, 3, 4, 5]


def test_the_covariance_has_a_labelled_table():
    table = FIT.cov_frame()
    assert list(table) == list(table.index) == list(FIT.se)
    assert table.loc["mean:age", "mean:Intercept"] == FIT.cov[1, 0]


@pytest.mark.parametrize("named", [FIT.params, FIT.se, FIT.ci(), FIT.pvalues, FIT.score])
def test_a_missing_name_suggests_the_coefficient(named):
    for typed, meant in {"age": "mean:age", "site": r"mean:C\(site\)\[T.b\]", "const": "mean:Intercept"}.items():
        with pytest.raises(KeyError, match=f"Did you mean '{meant}'"):
            named[typed]
    assert named.get("age") is None
    assert pickle.loads(pickle.dumps(named)) == named
    assert repr(named) == repr(dict(named))
