"""Stable special functions with their first and second derivatives, in the convention of `numerics.jets`."""

from thetahat.numerics.special.bessel import log_i0e, log_kve
from thetahat.numerics.special.elementary import (
    deviance,
    expm1mx,
    exprel,
    exprel2,
    log1mexp,
    log1prel,
    log1prel2,
    log_cloglog,
    softplus,
)
from thetahat.numerics.special.gamma import lgamma, log_factorial_rest, stirling, stirling_inverse
from thetahat.numerics.special.hypergeometric import log_hyp0f1, log_hyp1f1
from thetahat.numerics.special.incomplete_beta import log_beta_p, log_t_sf
from thetahat.numerics.special.incomplete_gamma import log_gamma_p, log_gamma_q
from thetahat.numerics.special.irwin_hall import log_irwin_hall
from thetahat.numerics.special.normal import log_mills, log_ndtr
from thetahat.numerics.special.normal_range import log_range_integral
from thetahat.numerics.special.one_peak import log_euler_integral, log_shifted_chi
from thetahat.numerics.special.prentice import log_prentice_sf
from thetahat.numerics.special.skew_normal import log_skew_normal_sf
from thetahat.numerics.special.tukey import log_tukey
from thetahat.numerics.special.tweedie import log_tweedie_cdf, log_tweedie_series, log_tweedie_sf
from thetahat.numerics.special.zeta import log_harmonic1p, log_hurwitz1p, log_zeta1p

__all__ = [
    "deviance",
    "expm1mx",
    "exprel",
    "exprel2",
    "lgamma",
    "log1mexp",
    "log1prel",
    "log1prel2",
    "log_beta_p",
    "log_cloglog",
    "log_euler_integral",
    "log_factorial_rest",
    "log_gamma_p",
    "log_gamma_q",
    "log_harmonic1p",
    "log_hurwitz1p",
    "log_hyp0f1",
    "log_hyp1f1",
    "log_i0e",
    "log_irwin_hall",
    "log_kve",
    "log_mills",
    "log_ndtr",
    "log_prentice_sf",
    "log_range_integral",
    "log_shifted_chi",
    "log_skew_normal_sf",
    "log_t_sf",
    "log_tukey",
    "log_tweedie_cdf",
    "log_tweedie_series",
    "log_tweedie_sf",
    "log_zeta1p",
    "softplus",
    "stirling",
    "stirling_inverse",
]
