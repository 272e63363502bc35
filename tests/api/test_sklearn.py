"""The scikit-learn estimators, against its own checks, its own models and statsmodels."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from statsmodels.miscmodels.ordinal_model import OrderedModel

import thetahat as th
from thetahat.sklearn import Classifier, NoEstimateWarning, Regressor, mean_loglik

RNG = np.random.default_rng(7)
X = RNG.normal(size=(200, 3))
ETA = X @ [0.8, -0.5, 0.0]
AMOUNTS, COUNTS = RNG.gamma(2, np.exp(ETA) / 2), RNG.poisson(np.exp(ETA))
GRADES = np.digitize(ETA + RNG.logistic(size=200), [-0.7, 0.7])
WORDS = np.array(["low", "medium", "high"])
WEIGHTS = RNG.integers(0, 4, 200)

NOT_UNIQUE = {
    f"check_sample_weight_equivalence_on_{kind}_data": "It has 15 rows and 30 columns, so many models fit equally well."
    for kind in ("dense", "sparse")
}
NO_ORDER = {"check_classifiers_classes": "It gives labels as text with no order, which ordinal refuses to guess."}


def unpenalized():
    return LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)


@pytest.mark.filterwarnings("ignore::thetahat.sklearn.NoEstimateWarning")
@parametrize_with_checks(
    [Regressor(), Regressor("gamma"), Classifier(), Classifier("bernoulli"), Classifier("ordinal")],
    expected_failed_checks=lambda each: NOT_UNIQUE | (NO_ORDER if each.family == "ordinal" else {}),
)
def test_its_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("ours", "theirs", "y"),
    [
        (Regressor(), LinearRegression(), AMOUNTS),
        (Regressor(fit_intercept=False), LinearRegression(fit_intercept=False), AMOUNTS),
        (Regressor("poisson"), PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-12), COUNTS),
        (Classifier("bernoulli"), unpenalized(), WORDS[GRADES // 2]),
        (Classifier(), unpenalized(), GRADES > 0),
    ],
)
@pytest.mark.parametrize("weights", [None, WEIGHTS / 2])
def test_agrees_with_scikit_learn(ours, theirs, y, weights):
    ours.fit(X, y, weights), theirs.fit(X, y, weights)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-6, strict=True)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-6)
    assert ours.predict(X).tolist() == pytest.approx(theirs.predict(X).tolist())


@pytest.mark.parametrize("family", ["bernoulli", "categorical", "ordinal"])
def test_a_weight_is_so_many_rows(family):
    y = GRADES.clip(0, 1) if family == "bernoulli" else GRADES
    weighted, repeated = Classifier(family).fit(X, y, WEIGHTS), Classifier(family)
    repeated.fit(X.repeat(WEIGHTS, 0), y.repeat(WEIGHTS))
    assert weighted.predict_proba(X) == pytest.approx(repeated.predict_proba(X), abs=1e-7)


@pytest.mark.parametrize("levels", [None, WORDS])
def test_multinomial(levels):
    ours, theirs = Classifier(levels=levels).fit(X, WORDS[GRADES]), unpenalized().fit(X, WORDS[GRADES])
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X), abs=1e-6)
    assert (ours.predict(X) == theirs.predict(X)).all()
    rows = theirs.coef_[theirs.classes_.searchsorted(ours.levels_)]
    assert ours.coef_ == pytest.approx(rows[1:] - rows[0], abs=1e-5)
    assert mean_loglik(ours, X, WORDS[GRADES]) == pytest.approx(-log_loss(WORDS[GRADES], theirs.predict_proba(X)))


def test_ordinal():
    theirs = OrderedModel(GRADES, X, distr="probit").fit(method="newton", disp=False)
    ours = Classifier("ordinal", link="probit").fit(X, pd.Series(pd.Categorical(WORDS[GRADES], WORDS, ordered=True)))
    assert ours.coef_[0] == pytest.approx(theirs.params[:3], abs=1e-5)
    assert -ours.intercept_ == pytest.approx(theirs.model.transform_threshold_params(theirs.params)[1:-1], abs=1e-5)
    assert list(ours.classes_) == ["high", "low", "medium"]
    assert ours.predict_proba(X) == pytest.approx(theirs.predict(X)[:, [2, 0, 1]], abs=1e-5)


def test_it_predicts_the_mean_and_scores_the_density():
    ours = Regressor("lognormal").fit(X, AMOUNTS)
    logs = sm.OLS(np.log(AMOUNTS), sm.add_constant(X)).fit()
    law = stats.lognorm(np.std(logs.resid), scale=np.exp(logs.fittedvalues))
    assert ours.predict(X) == pytest.approx(law.mean())
    assert mean_loglik(ours, X, AMOUNTS, WEIGHTS) == pytest.approx(np.average(law.logpdf(AMOUNTS), weights=WEIGHTS))


def test_in_a_pipeline_and_a_search():
    model = make_pipeline(StandardScaler(), Regressor())
    search = GridSearchCV(model, {"regressor__family": ["normal", "gamma"]}, scoring=mean_loglik, cv=3).fit(X, AMOUNTS)
    assert search.best_params_ == {"regressor__family": "gamma"}
    assert mean_loglik(search, X, AMOUNTS) == pytest.approx(search.best_estimator_[-1].fit_.loglik / 200)
    ours = cross_val_score(Classifier(), X, GRADES, scoring=mean_loglik)
    assert ours == pytest.approx(cross_val_score(unpenalized(), X, GRADES, scoring="neg_log_loss"))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("names", [["y", "Y", "1"], ["a`b", "log(x)", "__import__('os')"], ["a + b", ".", "a:b"]])
def test_names_stay_text(frame, names):
    rows = frame(dict(zip(names, X.T)))
    ours, theirs = Regressor().fit(rows, AMOUNTS), LinearRegression().fit(X, AMOUNTS)
    assert ours.coef_ == pytest.approx(theirs.coef_)
    assert ours.predict(rows) == pytest.approx(theirs.predict(X))
    assert list(ours.fit_.params)[1:4] == [f"mean:{name}" for name in names]


def test_a_column_may_be_named_as_the_intercept_is():
    ours = Regressor().fit(pd.DataFrame(X, columns=["Intercept", "x0", ""]), AMOUNTS)
    assert ours.coef_ == pytest.approx(LinearRegression().fit(X, AMOUNTS).coef_)


def test_aliased_columns_predict_and_have_no_coefficients():
    rows = np.c_[OneHotEncoder(sparse_output=False).fit_transform(GRADES[:, None]), X[:, 0]]
    theirs = LinearRegression().fit(rows, AMOUNTS)
    with pytest.warns(NoEstimateWarning, match="aliased"):
        ours = Regressor().fit(rows, AMOUNTS)
    assert ours.coef_ == pytest.approx([np.nan] * 3 + [theirs.coef_[3]], nan_ok=True)
    with pytest.warns(NoEstimateWarning):
        assert ours.predict(rows) == pytest.approx(theirs.predict(rows))


@pytest.mark.parametrize("family", ["bernoulli", "categorical", "ordinal"])
def test_separable_classes_predict_and_have_no_coefficients(family):
    rows, y = np.arange(6.0)[:, None], np.arange(6) // (3 if family == "bernoulli" else 2)
    with pytest.warns(NoEstimateWarning, match="separate"):
        ours = Classifier(family).fit(rows, y)
    assert not np.isfinite(ours.coef_).any()
    with pytest.warns(NoEstimateWarning):
        assert ours.predict_proba(rows) == pytest.approx(np.eye(y.max() + 1)[y], abs=1e-6)


def test_a_coefficient_that_runs_off_leaves_the_others():
    sure, y = np.arange(200) < 20, (GRADES > 0) | (np.arange(200) < 20)
    with pytest.warns(NoEstimateWarning):
        ours = Classifier("bernoulli").fit(np.c_[X, sure], y)
    assert ours.coef_[0] == pytest.approx([*unpenalized().fit(X[~sure], y[~sure]).coef_[0], np.inf], abs=1e-5)


def test_an_exact_fit_has_its_coefficients():
    with pytest.warns(NoEstimateWarning, match="exactly"):
        ours = Regressor().fit([[1], [2], [3]], [3, 5, 7])
    assert [ours.intercept_, *ours.coef_] == pytest.approx([1, 2])


@pytest.mark.parametrize("labels", [("1", "01"), ("a", "A"), (10**15, 10**15 + 1)])
@pytest.mark.parametrize("family", ["bernoulli", "categorical"])
def test_labels_that_look_alike_stay_apart(family, labels):
    y = np.array(labels)[GRADES // 2]
    assert Classifier(family).fit(X, y).coef_ == pytest.approx(unpenalized().fit(X, y).coef_, abs=1e-6)


def test_a_probability_out_of_range_is_refused():
    ours = Classifier("bernoulli", link="identity").fit([[0]] * 4 + [[1]] * 4, [0, 0, 0, 1, 0, 1, 1, 1])
    assert ours.predict_proba([[0.5]])[0] == pytest.approx([0.5, 0.5])
    with pytest.raises(th.InputError, match="row 2"):
        ours.predict_proba([[0], [3]])


def test_a_family_with_no_mean_predicts_nothing():
    with pytest.raises(th.NoEstimateError, match="no finite mean"):
        Regressor("cauchy").fit(X, AMOUNTS).predict(X)


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (Classifier("poisson"), GRADES, "use Regressor"),
        (Regressor("ordinal"), GRADES, "use Classifier"),
        (Classifier("bernoulli"), GRADES, "Only binary"),
        (Classifier("ordinal"), WORDS[GRADES], "levels="),
        (Classifier(levels=["low", "high"]), WORDS[GRADES], "'medium'"),
        (Classifier("ordinal", fit_intercept=False), GRADES, "cuts"),
        (Classifier(), 0 * GRADES, "one class"),
        (Regressor(fit_intercept="no"), AMOUNTS, "True or False"),
    ],
)
def test_bad_input(estimator, y, message):
    with pytest.raises(th.InputError, match=message):
        estimator.fit(X, y)


def test_takes_an_encoders_sparse_columns():
    rows = OneHotEncoder(drop="first").fit_transform(GRADES[:, None])
    means = np.bincount(GRADES, AMOUNTS) / np.bincount(GRADES)
    np.testing.assert_allclose(Regressor("gamma").fit(rows, AMOUNTS).predict(rows), means[GRADES])
