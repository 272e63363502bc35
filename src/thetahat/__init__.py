"""Maximum likelihood estimation that is right, or says why not."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from thetahat.api.compare import compare as compare
    from thetahat.api.compose import competing as competing
    from thetahat.api.compose import cure as cure
    from thetahat.api.compose import hurdle as hurdle
    from thetahat.api.compose import logged as logged
    from thetahat.api.compose import mixture as mixture
    from thetahat.api.compose import negated as negated
    from thetahat.api.compose import peaks as peaks
    from thetahat.api.compose import shifted as shifted
    from thetahat.api.compose import truncated as truncated
    from thetahat.api.compose import zero_inflated as zero_inflated
    from thetahat.api.derive import derive as derive
    from thetahat.api.fit import fit as fit
    from thetahat.api.grid_search import grid_search as grid_search
    from thetahat.api.groups import fit_groups as fit_groups
    from thetahat.api.load import load as load
    from thetahat.api.lr_test import lr_test as lr_test
    from thetahat.api.maximize import maximize as maximize
    from thetahat.api.regress import regress as regress
    from thetahat.api.study import study as study
    from thetahat.derivation.board import Grid as Grid
    from thetahat.derivation.board import Math as Math
    from thetahat.derivation.board import Prose as Prose
    from thetahat.derivation.board import Step as Step
    from thetahat.errors import InputError as InputError
    from thetahat.errors import NoEstimateError as NoEstimateError
    from thetahat.estimation.solution import Status as Status
    from thetahat.families.family import Family as Family
    from thetahat.io import File as File
    from thetahat.numerics.threads import threads as threads
    from thetahat.results.anova import Anova as Anova
    from thetahat.results.bootstrap import Bootstrap as Bootstrap
    from thetahat.results.checks import Checks as Checks
    from thetahat.results.comparison import Comparison as Comparison
    from thetahat.results.derivation import Derivation as Derivation
    from thetahat.results.estimate import Estimate as Estimate
    from thetahat.results.estimate import Interval as Interval
    from thetahat.results.fit import Fit as Fit
    from thetahat.results.forecast import Forecast as Forecast
    from thetahat.results.grid import GridSearch as GridSearch
    from thetahat.results.groups.estimate import GroupEstimate as GroupEstimate
    from thetahat.results.groups.fits import GroupFits as GroupFits
    from thetahat.results.margins import Margins as Margins
    from thetahat.results.prediction import Prediction as Prediction
    from thetahat.results.study import Performance as Performance
    from thetahat.results.study import Study as Study
    from thetahat.results.test import Test as Test

__version__ = "0.1.0"

# Each public name is imported from its module when first used, so that a program pays only for what it calls.
_HOMES = {
    "fit": "api.fit",
    "threads": "numerics.threads",
    "grid_search": "api.grid_search",
    "maximize": "api.maximize",
    "regress": "api.regress",
    "fit_groups": "api.groups",
    "compare": "api.compare",
    "lr_test": "api.lr_test",
    "load": "api.load",
    "derive": "api.derive",
    "study": "api.study",
    "mixture": "api.compose",
    "competing": "api.compose",
    "shifted": "api.compose",
    "cure": "api.compose",
    "zero_inflated": "api.compose",
    "hurdle": "api.compose",
    "truncated": "api.compose",
    "negated": "api.compose",
    "logged": "api.compose",
    "peaks": "api.compose",
    "Anova": "results.anova",
    "Bootstrap": "results.bootstrap",
    "Checks": "results.checks",
    "Comparison": "results.comparison",
    "Derivation": "results.derivation",
    "Step": "derivation.board",
    "Prose": "derivation.board",
    "Math": "derivation.board",
    "Grid": "derivation.board",
    "Estimate": "results.estimate",
    "Forecast": "results.forecast",
    "Family": "families.family",
    "File": "io",
    "Fit": "results.fit",
    "GroupFits": "results.groups.fits",
    "GridSearch": "results.grid",
    "InputError": "errors",
    "Interval": "results.estimate",
    "NoEstimateError": "errors",
    "Status": "estimation.solution",
    "GroupEstimate": "results.groups.estimate",
    "Margins": "results.margins",
    "Performance": "results.study",
    "Prediction": "results.prediction",
    "Study": "results.study",
    "Test": "results.test",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'thetahat' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"thetahat.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
