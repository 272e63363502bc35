"""The steps from a regression's model to its estimates."""

from typing import Any, NoReturn

from thetahat.derivation.regression import tell
from thetahat.derivation.regression.case import RegressionCase
from thetahat.errors import InputError
from thetahat.results.derivation import Derivation
from thetahat.results.derivation_functions import Functions
from thetahat.results.fit import Fit


class RegressionDerivation(Derivation):
    """Its formulas are in this fit's columns, so they say nothing of other values."""

    @classmethod
    def of_fit(cls, fit: Fit, of: Functions = ()) -> "RegressionDerivation":
        if of:
            raise InputError(
                "of is for the fit of one sample; derived() gives a function of a regression's coefficients."
            )
        estimation = fit._with_rows
        if curves := list(estimation.parameters.curves):
            raise InputError(
                "explain() derives regressions whose formulas are linear in their coefficients, and that of"
                f" {curves[0]} is not. The evidence for this maximum is in its reason, score and hessian."
            )
        if not estimation.parameters.coefficients:
            raise InputError("Every coefficient of this regression is fixed, so explain() has none to derive.")
        steps, closed_form = tell(RegressionCase(estimation, fit._source, fit.reason))
        title = f"Maximum likelihood for a {fit.family.name} regression, with this sample's numbers"
        return cls(fit.family, title, steps, closed_form, {})

    def estimate(self, *values: Any, **keywords: Any) -> NoReturn:
        raise InputError("A regression's derivation is of its own rows. For other rows, call th.regress.")

    def information(self, *size: Any, **params: Any) -> NoReturn:
        raise InputError("A regression's information depends on its covariates. At the estimates it is -fit.hessian.")
