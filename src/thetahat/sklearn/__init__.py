"""`regress` as scikit-learn estimators. It needs the extra `sklearn`."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        "thetahat.sklearn needs scikit-learn: run 'pip install scikit-learn', or install the extra 'sklearn'.",
        name="sklearn",
    )

from thetahat.sklearn.estimators import Classifier, NoEstimateWarning, Regressor, mean_loglik

__all__ = ["Classifier", "NoEstimateWarning", "Regressor", "mean_loglik"]
