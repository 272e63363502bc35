"""The standard log-densities of `scipy.stats` as formulas, in SciPy's shapes and `z`, or `y` if that is taken.

A formula has exact derivatives and shows where it has none, which differences cannot. Where a shape ends the support,
the formula has no value beyond that end. A power of `z` has no derivatives at 0, so where `loc` can rest on a
value, that point is set apart.
"""

from thetahat.symbolic import functions as fn
from thetahat.symbolic.language import Functions

# What these formulas use beyond the language of typed families, each with its number of arguments.
_SPECIAL = {
    "log_euler_integral": 4,
    "log_hyp0f1": 2,
    "log_hyp1f1": 3,
    "log_irwin_hall": 2,
    "log_kve": 2,
    "log_range_integral": 3,
    "log_shifted_chi": 2,
    "log_tukey": 2,
}
SPECIAL: Functions = {name: (count, fn.primitive(name)) for name, count in _SPECIAL.items()}

_ROOT = "log(2 * pi) / 2"
_REDUCED = "(z * log1prel({}c * z))"  # log(1 + c z) / c, through c = 0
_GEV, _PARETO = _REDUCED.format("-"), _REDUCED.format("")
_KAPPA = "(z * log1prel(-k * z))"
_HYPOTENUSE, _GAP = "sqrt(1 + z^2)", "sqrt((a - b) * (a + b))"
_VON_MISES = "-2 * kappa * sin(z / 2)^2 - log_i0e(kappa) - log(2 * pi)"
_CHI2 = "(df / 2 - 1) * log(z / 2) - z / 2 - lgamma(df / 2) - log(2)"
_F = (
    "dfn / 2 * log(dfn / dfd) + (dfn / 2 - 1) * log(z) - (dfn + dfd) / 2 * log1p(dfn * z / dfd)"
    " - lbeta(dfn / 2, dfd / 2)"
)
_LOGGED = "((log(z) - u) / s)"
_BETWEEN = "log_ndtr({1}) + log1mexp(log_ndtr({0}) - log_ndtr({1}))"  # the log of a normal probability
_LOGUNIFORM = "-log(z) - log(log1p((b - a) / a))"
_SKEWED = "log1p(skew * z / 2)"

# Concave, without shapes, and positive at any end: the likelihood has one maximum, so one start is enough.
CONCAVE = {
    "expon": "-z",
    "gumbel_l": "z - exp(z)",
    "gumbel_r": "-z - exp(-z)",
    "halflogistic": "log(2) - z - 2 * softplus(-z)",
    "halfnorm": "log(2 / pi) / 2 - z^2 / 2",
    "hypsecant": "log(2 / pi) + z - softplus(2 * z)",
    "laplace": "-abs(z) - log(2)",
    "logistic": "z - 2 * softplus(z)",
    "moyal": f"-(z + exp(-z)) / 2 - {_ROOT}",
    "norm": f"-z^2 / 2 - {_ROOT}",
}

FORMULAS = CONCAVE | {
    "alpha": f"-2 * log(z) - (a - 1 / z)^2 / 2 - log_ndtr(a) - {_ROOT}",
    "anglit": "log(cos(2 * z))",
    "arcsine": "-(log(z) + log(1 - z)) / 2 - log(pi)",
    "argus": f"3 * log(chi) - log_gamma_p(1.5, log(chi^2 / 2)) + log(2 * z) + log1p(-z^2) / 2 - chi^2 * (1 - z^2) / 2"
    f" - {_ROOT}",
    "beta": "(a - 1) * log(z) + (b - 1) * log(1 - z) - lbeta(a, b)",
    "betaprime": "(a - 1) * log(z) - (a + b) * log1p(z) - lbeta(a, b)",
    "bradford": "-log1p(c * z) - log(log1prel(c))",
    "burr": "log(c * d) - (c + 1) * log(z) - (d + 1) * softplus(-c * log(z))",
    "burr12": "log(c * d) + (c - 1) * log(z) - (d + 1) * softplus(c * log(z))",
    "cauchy": "-log(pi) - log1p(z^2)",
    "chi": "(1 - df / 2) * log(2) - lgamma(df / 2) + (df - 1) * log(z) - z^2 / 2",
    "chi2": _CHI2,
    "cosine": "log1p(cos(z)) - log(2 * pi)",
    "dgamma": "(a - 1) * log(abs(z)) - abs(z) - lgamma(a) - log(2)",
    "dpareto_lognorm": f"log(a * b / (a + b)) - log(z) - {_LOGGED}^2 / 2 + log_mills(a * s - {_LOGGED})"
    f" + softplus(log_mills(b * s + {_LOGGED}) - log_mills(a * s - {_LOGGED})) - {_ROOT}",
    "dweibull": "log(c / 2) + (c - 1) * log(abs(z)) - abs(z)^c",
    "erlang": "(a - 1) * log(z) - z - lgamma(a)",
    "exponnorm": f"log_mills(1 / K - z) - z^2 / 2 - log(K) - {_ROOT}",
    "exponpow": "1 + log(b) + (b - 1) * log(z) + z^b - exp(z^b)",
    "exponweib": "log(a * c) + (a - 1) * log_cloglog(c * log(z)) - z^c + (c - 1) * log(z)",
    "f": _F,
    "fatiguelife": f"log1p(z) - (z - 1)^2 / (2 * z * c^2) - log(2 * c) - 1.5 * log(z) - {_ROOT}",
    "fisk": "log(c) + (c - 1) * log(z) - 2 * softplus(c * log(z))",
    "foldcauchy": "log(1 / (1 + (z - c)^2) + 1 / (1 + (z + c)^2)) - log(pi)",
    "foldnorm": f"softplus(-2 * z * c) - (z - c)^2 / 2 - {_ROOT}",
    "gamma": "(a - 1) * log(z) - z - lgamma(a)",
    "gausshyper": "(a - 1) * log(y) + (b - 1) * log(1 - y) - c * log1p(z * y) - log_euler_integral(a, b, c, z)",
    "genexpon": "log(a - b * expm1(-c * z)) - a * z - b * expm1mx(-c * z) / c",
    "genextreme": f"(c - 1) * {_GEV} - exp(-{_GEV})",
    "gengamma": "log(abs(c)) + (c * a - 1) * log(z) - z^c - lgamma(a)",
    "genhalflogistic": f"log(2) + (c - 1) * {_GEV} - 2 * softplus(-{_GEV})",
    "genhyperbolic": f"p * log({_GAP}) + {_GAP} - log_kve(p, log({_GAP})) + b * z - a * {_HYPOTENUSE}"
    f" + (p - 1 / 2) * log({_HYPOTENUSE} / a) + log_kve(p - 1 / 2, log(a * {_HYPOTENUSE})) - {_ROOT}",
    "geninvgauss": "(p - 1) * log(z) - b * (z - 1)^2 / (2 * z) - log_kve(p, log(b)) - log(2)",
    "genlogistic": "log(c) - z - (c + 1) * softplus(-z)",
    "gennorm": "log(beta / 2) - lgamma(1 / beta) - where(z == 0, 0, abs(z)^beta)",
    "genpareto": f"-(c + 1) * {_PARETO}",
    "gibrat": f"-log(z)^2 / 2 - log(z) - {_ROOT}",
    "gompertz": "log(c) + z - c * expm1(z)",
    "halfcauchy": "log(2 / pi) - log1p(z^2)",
    "halfgennorm": "log(beta) - lgamma(1 / beta) - where(z == 0, 0, z^beta)",
    "invgamma": "-(a + 1) * log(z) - 1 / z - lgamma(a)",
    "invgauss": f"-1.5 * log(z) - (z / mu - 1)^2 / (2 * z) - {_ROOT}",
    "invweibull": "log(c) - (c + 1) * log(z) - z^(-c)",
    "irwinhall": "log_irwin_hall(z, n)",
    "jf_skew_t": "(a - b) * asinh(z / sqrt(a + b)) - (a + b + 1) / 2 * log1p(z^2 / (a + b))"
    " - (a + b - 1) * log(2) - lbeta(a, b) - log(a + b) / 2",
    "johnsonsb": f"log(b) - log(z) - log(1 - z) - (a + b * logit(z))^2 / 2 - {_ROOT}",
    "johnsonsu": f"log(b) - log1p(z^2) / 2 - (a + b * asinh(z))^2 / 2 - {_ROOT}",
    "kappa3": "-log(a) / a - (1 + 1 / a) * where(z == 0, 0, softplus(a * log(z) - log(a)))",
    "kappa4": f"(k - 1) * {_KAPPA} + (h - 1) * exp(-{_KAPPA}) * log1prel(-h * exp(-{_KAPPA}))",
    "laplace_asymmetric": "-log(kappa + 1 / kappa) - where(z < 0, -z / kappa, z * kappa)",
    "levy": f"-1.5 * log(z) - 1 / (2 * z) - {_ROOT}",
    "levy_l": f"-1.5 * log(-z) + 1 / (2 * z) - {_ROOT}",
    "loggamma": "c * z - exp(z) - lgamma(c)",
    "loglaplace": "log(c / 2) - c * abs(log(z)) - log(z)",
    "lognorm": f"-log(z)^2 / (2 * s^2) - log(s * z) - {_ROOT}",
    "loguniform": _LOGUNIFORM,
    "lomax": "log(c) - (c + 1) * log1p(z)",
    "maxwell": "log(2 / pi) / 2 + 2 * log(z) - z^2 / 2",
    "mielke": "log(k) - (s + 1) * log(z) - (1 + k / s) * softplus(-s * log(z))",
    "nakagami": "log(2) + nu * log(nu) - lgamma(nu) + (2 * nu - 1) * log(z) - nu * z^2",
    "ncf": f"{_F} - nc / 2 + log_hyp1f1((dfn + dfd) / 2, dfn / 2, log(nc / 2) - log1p(dfd / (dfn * z)))",
    "nct": "log_shifted_chi(df + 1, nc * z / sqrt(df + z^2)) - nc^2 * df / (df + z^2) / 2 - stirling(df / 2)"
    " + (df + 1) / 2 * (log1p(1 / df) - log1p(z^2 / df)) + log(2 * df) / 2 - 1 / 2 - log(2 * pi)",
    "ncx2": f"{_CHI2} - nc / 2 + log_hyp0f1(df / 2, log(nc / 4) + log(z))",
    "norminvgauss": f"log(a / pi / {_HYPOTENUSE}) + log_kve(1, log(a * {_HYPOTENUSE})) + {_GAP} + b * z"
    f" - a * {_HYPOTENUSE}",
    "pareto": "log(b) - (b + 1) * log(z)",
    "pearson3": f"where(skew == 0, -z^2 / 2, -stirling(4 / skew^2) - 4 / skew^2 * expm1mx({_SKEWED}) - {_SKEWED})"
    f" - {_ROOT}",
    "powerlaw": "log(a) + (a - 1) * log(z)",
    "powerlognorm": f"log(c / s) - log(z) - (log(z) / s)^2 / 2 + (c - 1) * log_ndtr(-log(z) / s) - {_ROOT}",
    "powernorm": f"log(c) - z^2 / 2 + (c - 1) * log_ndtr(-z) - {_ROOT}",
    "rayleigh": "log(z) - z^2 / 2",
    "rdist": "(c / 2 - 1) * log1p(-z^2) - lbeta(1 / 2, c / 2)",
    "recipinvgauss": f"-(1 / mu - z)^2 / (2 * z) - log(z) / 2 - {_ROOT}",
    "reciprocal": _LOGUNIFORM,
    "rel_breitwigner": "(log(2) + log1p(rho^-2) - log1p(sqrt(1 + rho^-2))) / 2 + log(2 / pi)"
    " - log1p(((z - rho) * (z + rho) / rho)^2)",
    "rice": "log(z) - (z - b)^2 / 2 + log_i0e(z * b)",
    "semicircular": "log(2 / pi) + log1p(-z^2) / 2",
    "skewnorm": f"log(2) - z^2 / 2 + log_ndtr(a * z) - {_ROOT}",
    "studentized_range": f"log(k * (k - 1)) + log(2 * df) / 2 - stirling(df / 2) - 3 * {_ROOT}"
    " + log_range_integral(log(z), k, df)",
    "t": "(df * log1p(1 / df) - 1) / 2 + stirling((df + 1) / 2) - stirling(df / 2) - (df + 1) / 2 * log1p(z^2 / df)"
    f" - {_ROOT}",
    "trapezoid": "log(2 / (1 + d - c)) + where(z < c, log(z) - log(c), 0) + where(z > d, log(1 - z) - log(1 - d), 0)"
    " + where(c < d + 1e-12, 0, -inf)",
    "triang": "log(2) + where(z < c, log(z) - log(c), log(1 - z) - log(1 - c))",
    "truncexpon": "-z - log1mexp(-b)",
    # The difference of the smaller tails keeps more digits.
    "truncnorm": f"-z^2 / 2 - where(a + b < 0, {_BETWEEN.format('a', 'b')}, {_BETWEEN.format('-b', '-a')}) - {_ROOT}",
    "truncpareto": "-(b + 1) * log(z) - log(log(c)) - log(exprel(-b * log(c)))",
    "truncweibull_min": "log(c) + (c - 1) * log(z) - z^c + a^c - log1mexp(a^c - b^c)",
    "tukeylambda": "log_tukey(z, lam)",
    "uniform": "0",
    "vonmises": _VON_MISES,
    "vonmises_line": _VON_MISES,
    "wald": f"-1.5 * log(z) - (z - 1)^2 / (2 * z) - {_ROOT}",
    "weibull_max": "log(c) + (c - 1) * log(-z) - (-z)^c",
    "weibull_min": "log(c) + (c - 1) * log(z) - z^c",
    "wrapcauchy": "log1p(-c^2) - log((1 - c)^2 + 4 * c * sin(z / 2)^2) - log(2 * pi)",
}

# It repeats for ever, so its likelihood grows without bound as the scale shrinks. SciPy's own fit holds that at 1 too.
HELD = {"vonmises": {"scale": 1.0}}

WITH_VECTORS = ("poisson_binom",)  # whose shape is no single number

# Each value of these densities and their tails is an integral or a long sum, and takes SciPy from 0.7 to 7 ms. A search
# takes from 50,000 values to millions.
SLOW = ("ksone", "kstwo", "levy_stable", "studentized_range")

# These have finite ends only in a part of the space, and a density that is positive there. For that part: the ranges
# that differ, the support, and the log-density.
BOUNDED_PARTS = {
    "tukeylambda": ({"lam": "(0, inf)"}, "[loc - scale / lam, loc + scale / lam]", "log_tukey(z, lam)"),
}
