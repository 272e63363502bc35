"""The estimators. They check their input as scikit-learn's own do, and leave the statistics to `regress`."""

import warnings
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from thetahat.api.inputs import FamilyLike, as_family
from thetahat.api.regress import regress
from thetahat.data.design.covariates import Covariates
from thetahat.errors import InputError, NoEstimateError, brief
from thetahat.estimation.solution import Status
from thetahat.io.names import folded, quoted
from thetahat.likelihood import distribution
from thetahat.numerics.tolerances import NOTICEABLE
from thetahat.results.fit import Fit
from thetahat.sklearn.coefficients import INTERCEPT, coefficients, cuts

_OF_LABELS = ("bernoulli", "categorical", "ordinal")
_SPARSE = ("csr", "csc")  # as encoders give; any other kind is converted


class NoEstimateWarning(ConvergenceWarning):
    """The likelihood has no single maximum, so the data do not settle some coefficients and predictions."""


class _Regression(BaseEstimator):
    family: FamilyLike
    link: Any
    fit_intercept: bool
    penalty: Literal["firth"] | None

    def _regress(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, **keywords: Any) -> None:
        if not isinstance(self.fit_intercept, bool | np.bool):
            raise InputError(f"fit_intercept must be True or False; it is {brief(self.fit_intercept)}.")
        self._terms = _terms(getattr(self, "feature_names_in_", [f"x{j}" for j in range(X.shape[1])]))
        response = _unlike(self._terms, "y")
        formula = f"{response} ~ ." + " - 1" * (not self.fit_intercept)  # so no column's name is ever parsed
        data = dict(zip(self._terms, X.T)) | {response: y}
        fit = regress(self.family, formula, data, link=self.link, penalty=self.penalty, weights=weights, **keywords)
        self._best, self.fit_ = _best_of(fit, self.penalty), fit
        self._warn()

    def _coefficients(self, fits_exactly: bool = False) -> tuple[np.ndarray, np.ndarray]:
        with np.errstate(all="ignore"):
            table = coefficients(self.fit_, [INTERCEPT, *self._terms], fits_exactly)
        return table[:, 0], table[:, 1:]

    def _warn(self) -> None:
        if not self.fit_.has_estimate:
            warnings.warn(
                f"{self.fit_.reason} Predictions come from one of the models that fit best; for a row unlike the"
                " fitted ones, another may differ.",
                NoEstimateWarning,
                stacklevel=4,
            )

    def _checked_params(self, X: ArrayLike) -> dict[str, np.ndarray]:
        check_is_fitted(self, "fit_")
        rows = _dense(validate_data(self, X, reset=False, accept_sparse=_SPARSE, dtype=np.float64))
        self._warn()
        return self._params(rows)

    def _params(self, X: np.ndarray) -> dict[str, np.ndarray]:
        """The family's, in each row. Where there is no estimate, they are those at which the search ended."""
        covariates = Covariates(zip(self._terms, X.T))  # which are checked already, and need no coding
        return self._best._predict_at(covariates, self._best._estimation.sample.known, len(X))._in_range()._values

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class Regressor(RegressorMixin, _Regression):
    """A regression of a family's main parameter on every column, which predicts the mean.

    Args:
        family: As for `regress`: a name such as "gamma", a `Family`, or a `scipy.stats` distribution.
        link: In place of the main parameter's usual one.
        fit_intercept: Whether the linear predictor has a constant.
        penalty: "firth", for poisson.

    Attributes:
        fit_: The `Fit`, with its verdict, errors and intervals.
        coef_: For each column, on the scale of the link. Not finite where there is no estimate.
        intercept_: The intercept, on the same scale.
    """

    def __init__(
        self,
        family: FamilyLike = "normal",
        *,
        link: Literal["identity", "log", "logit", "probit", "cloglog"] | None = None,
        fit_intercept: bool = True,
        penalty: Literal["firth"] | None = None,
    ) -> None:
        self.family, self.link, self.fit_intercept, self.penalty = family, link, fit_intercept, penalty

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A row of weight 3 counts as three rows."""
        if (name := as_family(self.family).name) in _OF_LABELS[1:]:
            raise InputError(f"The values of {name} are labels, which have no mean; use Classifier.")
        rows, values = validate_data(self, X, y, accept_sparse=_SPARSE, dtype=np.float64, y_numeric=True)
        rows, values, weights = _with_weight(_dense(rows), values, sample_weight)
        self._regress(rows, values, weights)
        exact = self.fit_.loglik == np.inf and np.allclose(
            distribution.mean(self._best.family, self._params(rows)), values, atol=1e-8 * abs(values).max()
        )
        intercepts, slopes = self._coefficients(exact)
        self.intercept_, self.coef_ = float(intercepts[0]), slopes[0]
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The mean of each row's distribution."""
        params = self._checked_params(X)
        means = distribution.mean(self._best.family, params)
        if len(bad := np.flatnonzero(~np.isfinite(means))):
            raise NoEstimateError(
                f"In row {bad[0] + 1} this {self.fit_.family.name} has no finite mean to predict. For the median, use"
                " fit_.predict(rows).quantile(0.5)."
            )
        return np.array(means)

    def _log_densities(self, X: ArrayLike, y: np.ndarray) -> np.ndarray:
        params = self._checked_params(X)
        return distribution.log_density(self._best.family, check_array(y, ensure_2d=False, input_name="y"), params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        try:
            tags.target_tags.positive_only = as_family(self.family).values.low >= 0
        except InputError:  # which is for `fit` to raise
            return tags
        return tags


class Classifier(ClassifierMixin, _Regression):
    """A logistic, multinomial or ordinal regression on every column.

    Args:
        family: "bernoulli" for two classes, "categorical" for any number, or "ordinal" for classes in order.
        link: "logit" by default; "probit" or "cloglog" for bernoulli and ordinal.
        fit_intercept: Whether the linear predictor has a constant. The cuts of ordinal take its place.
        penalty: "firth" gives bernoulli finite estimates where the classes are separable.
        levels: The classes in order. The first is the reference, or the lowest. By default they are sorted, or in the
            order of an ordered categorical; ordinal needs one of these for text.

    Attributes:
        fit_: The `Fit`, with its verdict, errors and intervals.
        classes_: The classes that occur, sorted. They are the columns of `predict_proba`.
        levels_: The same, in the model's order.
        coef_: A row for each of `levels_` but the first, or one for ordinal. Not finite where there is no estimate.
        intercept_: One for each of those rows. For ordinal, minus each cut.
    """

    def __init__(
        self,
        family: Literal["bernoulli", "categorical", "ordinal"] = "categorical",
        *,
        link: Literal["identity", "log", "logit", "probit", "cloglog"] | None = None,
        fit_intercept: bool = True,
        penalty: Literal["firth"] | None = None,
        levels: ArrayLike | None = None,
    ) -> None:
        self.family, self.link, self.fit_intercept, self.penalty = family, link, fit_intercept, penalty
        self.levels = levels

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A row of weight 3 counts as three rows."""
        if (name := as_family(self.family).name) not in _OF_LABELS:
            raise InputError(f"The family of a Classifier is one of {quoted(_OF_LABELS)}; for {name}, use Regressor.")
        if name == "ordinal" and not self.fit_intercept:
            raise InputError("The cuts of ordinal are its intercepts, so fit_intercept cannot be False.")
        rows, labels = validate_data(self, X, y, accept_sparse=_SPARSE, dtype=np.float64)
        check_classification_targets(labels)
        rows, labels, weights = _with_weight(_dense(rows), labels, sample_weight)
        self.classes_ = np.unique(labels)
        if len(self.classes_) < 2:
            raise InputError(f"There is only one class, {self.classes_.tolist()[0]!r}, so there is nothing to explain.")
        if name == "bernoulli" and len(self.classes_) > 2:
            raise InputError("Only binary classification is supported by bernoulli; use categorical or ordinal.")
        self.levels_ = self._in_order(y, name)
        levels = self.levels_.tolist()
        if name == "bernoulli":  # which by itself would take "1" and "01" for one label
            self._regress(rows, labels == levels[1], weights)
        else:
            self._regress(rows, labels, weights, levels=levels)
        intercepts, self.coef_ = self._coefficients()
        self.intercept_ = -cuts(self.fit_) if name == "ordinal" else intercepts
        return self

    def _in_order(self, y: Any, family: str) -> np.ndarray:
        given = self.levels
        if given is None and getattr(getattr(y, "dtype", None), "ordered", False):
            given = y.dtype.categories
        if given is None:
            if family == "ordinal" and isinstance(self.classes_[0], str):
                raise InputError("ordinal needs the order of labels that are text: give levels=[lowest, ..., highest].")
            return self.classes_
        order = np.ravel(np.array(given, object)).tolist()
        if unlisted := [each for each in self.classes_.tolist() if order.count(each) != 1]:
            raise InputError(f"levels must list each class once, and does not for {quoted(unlisted)}.")
        return self.classes_[np.argsort([order.index(each) for each in self.classes_.tolist()])]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """A column for each of `classes_`."""
        params, family = self._checked_params(X), self.fit_.family
        chances = [params[name] for name in family.chances] or [1 - params["p"], params["p"]]
        return np.column_stack([chances[each] for each in np.argsort(self.levels_)])

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """A column for each of `classes_`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable class."""
        most_probable = self.predict_proba(X).argmax(1)
        return self.classes_[most_probable]

    def _log_densities(self, X: ArrayLike, y: np.ndarray) -> np.ndarray:
        """A class that the fit did not see has a probability of 0."""
        return np.where(y[:, None] == self.classes_, self.predict_log_proba(X), -np.inf).max(1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        name = getattr(self.family, "name", self.family)
        tags.classifier_tags.multi_class = name != "bernoulli"
        tags.classifier_tags.poor_score = name == "ordinal"  # on the classes of the checks, which have no order
        return tags


def mean_loglik(estimator: Any, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """The mean log-likelihood of some rows, for `scoring=`. Higher is better.

    `estimator` is a fitted `Regressor` or `Classifier`, or a pipeline or a search that ends in one.
    """
    if isinstance(estimator, Pipeline):
        return mean_loglik(estimator[-1], estimator[:-1].transform(X) if len(estimator) > 1 else X, y, sample_weight)
    if hasattr(estimator, "best_estimator_"):
        return mean_loglik(estimator.best_estimator_, X, y, sample_weight)
    if not isinstance(estimator, Regressor | Classifier):
        raise InputError(f"mean_loglik scores a Regressor or a Classifier, not a {type(estimator).__name__}.")
    check_is_fitted(estimator, "fit_")
    check_consistent_length(X, y)
    values = column_or_1d(y)
    terms, _, weights = _with_weight(estimator._log_densities(X, values), values, sample_weight)
    return float(np.average(terms, weights=weights))


def _best_of(fit: Fit, penalty: str | None) -> Fit:
    """What to predict from: a simpler family that the fit runs to, or else itself, if its search ended at the top."""
    if fit.has_estimate:
        return fit
    if fit.limit and fit.limit.family is not fit.family:
        return fit.limit
    estimation = fit._estimation
    if fit.status is not Status.NOT_CONVERGED and not penalty:
        with np.errstate(all="ignore"):
            if fit.loglik == np.inf or estimation.likelihood.value(estimation.solution.u) > fit.loglik - NOTICEABLE:
                return fit
    raise NoEstimateError(fit.reason)


def _dense(X: Any) -> np.ndarray:
    return X if isinstance(X, np.ndarray) else X.toarray()


def _with_weight(X: np.ndarray, y: np.ndarray, given: ArrayLike | None) -> tuple[np.ndarray, np.ndarray, Any]:
    """The rows whose weight is not 0, and their weights."""
    if given is None:
        return X, y, None
    given = np.full(len(y), given) if np.isscalar(given) else given
    weights = check_array(
        given, ensure_2d=False, dtype=np.float64, ensure_non_negative=True, input_name="sample_weight"
    )
    if weights.shape != y.shape:
        raise InputError(f"sample_weight has the shape {weights.shape}, but there are {len(y):,} rows.")
    if not (kept := weights > 0).any():
        raise InputError("Every sample_weight is zero, which leaves no rows.")
    return (X, y, weights) if kept.all() else (X[kept], y[kept], weights[kept])


def _terms(names: list[str]) -> list[str]:
    """The columns' own names, but for those that would be taken for the intercept."""
    terms = list(map(str, names))
    for j, name in enumerate(terms):
        terms[j] = _unlike(terms, f"x{j}") if name in ("", INTERCEPT) else name
    return terms


def _unlike(names: list[str], name: str) -> str:
    taken = set(map(folded, names))
    while name in taken:
        name += "_"
    return name
