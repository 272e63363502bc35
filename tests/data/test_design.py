import datetime
import pickle

import formulaic
import numpy as np
import pandas as pd
import pytest

import thetahat as th
from thetahat.data.design.covariates import Covariates
from thetahat.data.design.design import Design
from thetahat.data.design.formula import parse_formula
from thetahat.data.design.rows import with_covariates
from thetahat.io import open_table
from thetahat.likelihood.predictors.matrix import Matrix

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "y": RNG.poisson(3, 90),
        "x": RNG.normal(size=90),
        "a b": RNG.random(90),
        "g": np.resize(list("cab"), 90),
        "h": RNG.integers(2, size=90),
        "many": np.arange(90) % 20,
        "ranked": pd.Categorical(np.resize(["low", "high"], 90), ["low", "high"]),
    }
)


@pytest.mark.parametrize(
    "text",
    [
        "~ x * g * C(h)",
        "~ 0 + g + C(h)",
        "~ g:C(h) + x:g",
        "~ g / x - 1",
        "~ (x + g + ranked) ** 2",
        "~ C(many) + x + C(many):C(h)",
        "~ log(`a b`) + I(x ** 2 - 1) + np.sqrt(`a b`):x + {x > 0}",
        "~ C(g, contr.treatment('b')) + C(h, levels=[1, 0])",
        "~ poly(x, 3) * g + scale(`a b`) + center(h)",
        "~ bs(x, df=5) + cr(`a b`, df=3, constraints='center')",
    ],
)
def test_the_design_is_formulaics_on_fitted_and_on_new_rows(text):
    formula, expected = parse_formula(text), formulaic.model_matrix(text, DATA)
    learnt = Design.learn(formula, with_covariates({}, formula.columns, open_table(DATA)), Covariates())
    design, rows = pickle.loads(pickle.dumps(learnt)), slice(0, 7)
    covariates = design.covariates(with_covariates({}, formula.columns, open_table(DATA[rows])))
    dense = design.dense_rows(covariates, rows, np.zeros(len(design.dense)))
    sparse = [(each.columns(covariates, rows), each.size) for each in design.indicators]
    assert design.names == list(expected.columns)
    found = Matrix(int(design.has_intercept), dense, sparse).written_out()[design.order].T
    assert found == pytest.approx(expected.to_numpy(float)[rows])


def test_a_caret_is_a_power():
    assert "rate:I(x ** 2 + 1)" in th.regress("poisson", "y ~ I(x^2 + 1)", DATA).params


def test_a_term_is_never_run(tmp_path):
    path = tmp_path / "made"
    for term in (f"I(open('{path}', 'w'))", f"{{np.save('{path}', x)}}", f"C(g, levels=open('{path}', 'w'))"):
        with pytest.raises(th.InputError, match="cannot be used"):
            th.regress("poisson", f"y ~ {term}", DATA)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("formula", "columns", "words"),
    [
        ("y ~", {}, "A formula is text"),
        ("y ~ a b", {}, "backticks"),
        ("y ~ x | g", {}, "several parts"),
        ("y + h ~ x", {}, "more than one response"),
        ("y ~ I(x.real)", {}, "x.real is not allowed"),
        ("y ~ age", {}, "no column 'age'"),
        ("y ~ log(x)", {}, r"log\(x\) no finite value; found .* in row"),
        ("y ~ " + " * ".join(f"I(x + {i})" for i in range(30)), {}, "too many terms"),
        ("y ~ x", {"x": [np.nan, *range(89)]}, "'x' has missing values; found a blank in row 1"),
        ("y ~ x", {"x": [0.5, np.inf, *range(88)]}, "must be finite.* row 2"),
        ("y ~ x", {"x": [*map(str, range(89)), "n/a"]}, "'n/a' in row 90"),
        ("y ~ x", {"x": [datetime.date(2020, 1, 1)] * 90}, "dates"),
        ("y ~ g", {"g": ["Male", "male ", "female"] * 30}, "letter case"),
        ("y ~ g", {"g": ["a"] * 90}, "only one level"),
        ("y ~ g", {"g": pd.Categorical(["a", "b", None] * 30)}, "missing values"),
    ],
)
def test_bad_formulas_and_columns_are_refused(formula, columns, words):
    with pytest.raises(th.InputError, match=words):
        th.regress("poisson", formula, dict(DATA.items()) | columns)


def test_dropped_rows_take_their_levels_with_them():
    holed = DATA.assign(x=DATA.x.where(DATA.g != "a"))
    fit = th.regress("poisson", "y ~ x + g", holed, missing="drop")
    assert fit.params == pytest.approx(th.regress("poisson", "y ~ x + g", holed.dropna()).params)
    assert (fit.references, fit.to_dict()["dropped"]) == ({"g": "b"}, 30)
