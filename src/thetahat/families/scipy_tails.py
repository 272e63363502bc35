"""The standard log-tails of `scipy.stats` as formulas, in the terms of `scipy_formulas.py`.

Differencing SciPy's own functions takes some ten times as long, at every step of a censored fit and of its intervals.
"""

from typing import NamedTuple


class Tails(NamedTuple):
    """Inside the support. One that is left out is the complement of the other."""

    logsf: str | None = None
    logcdf: str | None = None

    @property
    def mirrored(self) -> "Tails":
        return Tails(self.logcdf, self.logsf)


def _normal(at: str) -> Tails:
    return Tails(f"log_ndtr(-({at}))", f"log_ndtr({at})")


def _logistic(at: str) -> Tails:
    return Tails(f"-softplus({at})", f"-softplus(-({at}))")


def _exponential(log_at: str) -> Tails:
    return Tails(f"-exp({log_at})", f"log_cloglog({log_at})")


def _gamma(shape: str, log_at: str) -> Tails:
    return Tails(f"log_gamma_q({shape}, {log_at})", f"log_gamma_p({shape}, {log_at})")


def _beta(a: str, b: str, logit_at: str) -> Tails:
    return Tails(f"log_beta_p({b}, {a}, -({logit_at}))", f"log_beta_p({a}, {b}, {logit_at})")


def _inverse_gaussian(mean: str) -> Tails:
    near, far = (f"((z / {mean} {sign} 1) / sqrt(z))" for sign in "-+")
    return Tails(
        f"log_ndtr(-{near}) + log1mexp(log_mills({far}) - log_mills({near}))",
        f"log_ndtr({near}) + softplus(log_mills({far}) - log_mills(-{near}))",
    )


def _either(condition: str, yes: Tails, no: Tails) -> Tails:
    return Tails(*(f"where({condition}, {first}, {second})" for first, second in zip(yes, no)))


_POWERED = _gamma("a", "c * log(z)")
_FIRST_PART, _LAST_PART = "2 * log(z) - log(c)", "2 * log(1 - z) - log(1 - c)"

TAILS = {
    "beta": _beta("a", "b", "logit(z)"),
    "betaprime": _beta("a", "b", "log(z)"),
    "burr": Tails(logcdf="-d * softplus(-c * log(z))"),
    "burr12": Tails("-d * softplus(c * log(z))"),
    "cauchy": Tails("log(atan2(1, z) / pi)", "log(atan2(1, -z) / pi)"),
    "chi": _gamma("df / 2", "2 * log(z) - log(2)"),
    "chi2": _gamma("df / 2", "log(z / 2)"),
    "erlang": _gamma("a", "log(z)"),
    "expon": Tails("-z"),
    "exponnorm": Tails(
        "log_ndtr(-z) + softplus(log_mills(1 / K - z) - log_mills(z))",
        "log_ndtr(z) + log1mexp(log_mills(1 / K - z) - log_mills(-z))",
    ),
    "exponpow": Tails("-expm1(z^b)"),
    "exponweib": Tails(logcdf="a * log_cloglog(c * log(z))"),
    "f": _beta("dfn / 2", "dfd / 2", "log(dfn * z / dfd)"),
    "fatiguelife": _normal("(z - 1) / (c * sqrt(z))"),
    "fisk": _logistic("c * log(z)"),
    "gamma": _gamma("a", "log(z)"),
    "gengamma": _either("c > 0", _POWERED, _POWERED.mirrored),
    "genlogistic": Tails(logcdf="-c * softplus(-z)"),
    "gibrat": _normal("log(z)"),
    "gompertz": Tails("-c * expm1(z)"),
    "gumbel_l": _exponential("z"),
    "gumbel_r": _exponential("-z").mirrored,
    "halfgennorm": _gamma("1 / beta", "beta * log(z)"),
    "halfnorm": Tails("log(2) + log_ndtr(-z)"),
    "invgamma": _gamma("a", "-log(z)").mirrored,
    "invgauss": _inverse_gaussian("mu"),
    "invweibull": _exponential("-c * log(z)").mirrored,
    "johnsonsb": _normal("a + b * logit(z)"),
    "johnsonsu": _normal("a + b * asinh(z)"),
    "loggamma": _gamma("c", "z"),
    "logistic": _logistic("z"),
    "lognorm": _normal("log(z) / s"),
    "lomax": Tails("-c * log1p(z)"),
    "maxwell": _gamma("1.5", "2 * log(z) - log(2)"),
    "mielke": Tails(logcdf="-k / s * softplus(-s * log(z))"),
    "nakagami": _gamma("nu", "log(nu) + 2 * log(z)"),
    "norm": _normal("z"),
    "pareto": Tails("-b * log(z)"),
    "powerlaw": Tails(logcdf="a * log(z)"),
    "powerlognorm": Tails("c * log_ndtr(-log(z) / s)"),
    "powernorm": Tails("c * log_ndtr(-z)"),
    "rayleigh": Tails("-z^2 / 2"),
    "skewnorm": Tails("log_skew_normal_sf(a, z)", "log_skew_normal_sf(-a, -z)"),
    "t": Tails("log_t_sf(z, df)", "log_t_sf(-z, df)"),
    "triang": _either(
        "z < c", Tails(f"log1mexp({_FIRST_PART})", _FIRST_PART), Tails(_LAST_PART, f"log1mexp({_LAST_PART})")
    ),
    "wald": _inverse_gaussian("1"),
    "weibull_max": _exponential("c * log(-z)").mirrored,
    "weibull_min": _exponential("c * log(z)"),
}
