"""Counts of events."""

import numpy as np

from thetahat.families.composed.base import named
from thetahat.families.composed.shares import zero_inflated
from thetahat.families.family import BuiltIn
from thetahat.families.records import About, Case, Hints, Limit, Moments, Relations

poisson = BuiltIn(
    "poisson",
    params={"rate": "[0, inf)"},
    support="0, 1, ...",
    pdf="rate^x * exp(-rate) / x!",
    logpdf="-deviance(x, log(rate)) - log_factorial_rest(x)",
    logsf="log_gamma_p(x + 1, log(rate))",
    logcdf="log_gamma_q(x + 1, log(rate))",
    mean="rate",
    moments=Moments(variance="rate", stein_kernel="rate"),
    sample=lambda rng, size, rate: rng.poisson(rate, size),
    exposure="rate",
    regress="rate",
    exact="garwood",
    hints=Hints(start={"rate": "mean(x)"}),
    relations=Relations(overdispersed="negative_binomial"),
    about=About(
        summary="Counts of independent events at a steady rate.",
        example={"rate": 3.5},
        scipy=("poisson", {"mu": "rate"}),
        r=("dpois", {"lambda": "rate"}),
    ),
)


def _negative_binomial(rng: np.random.Generator, size: int, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
    dispersion = dispersion + 1e-30
    return rng.poisson(mean * dispersion * rng.standard_gamma(1 / dispersion, size))


negative_binomial = BuiltIn(
    "negative_binomial",
    params={"mean": "(0, inf)", "dispersion": "[0, inf)"},
    support="0, 1, ...",
    where={"r": "1 / dispersion", "t": "log1p(dispersion * x) - log1p(dispersion * mean)"},
    pdf="gamma(x + r) / (gamma(r) * x!) * (r / (r + mean))^r * (mean / (r + mean))^x",
    logpdf="-deviance(x, log(mean) + t) - r * expm1mx(t) - log1p(dispersion * x) / 2"
    " - log_factorial_rest(x) + stirling(x + r) - stirling(r)",
    logsf="log_beta_p(x + 1, r, log(dispersion * mean))",
    logcdf="log_beta_p(r, x + 1, -log(dispersion * mean))",
    mean="mean",
    moments=Moments(variance="mean * (1 + dispersion * mean)", stein_kernel="mean * (1 + dispersion * x)"),
    sample=_negative_binomial,
    exposure="mean",
    regress="mean",
    hints=Hints(
        start={"mean": "mean(x)", "dispersion": "max(sd(x)^2 - mean, 0.1 * mean) / mean^2"},
        other_starts=[{"dispersion": "100"}],
    ),
    relations=Relations(
        limits=[Limit("logarithmic", {"mean": -1, "dispersion": +1}, truncated=True)],
        on_boundary={"dispersion": ("poisson", {"mean": "rate"})},
        cases=[Case("geometric_failures", {"mean": "(1 - p) / p", "dispersion": "1"})],
    ),
    about=About(
        summary="Counts with variance mean + dispersion * mean^2; dispersion = 0 is the Poisson.",
        example={"mean": 3.5, "dispersion": 0.6},
        scipy=("nbinom", {"n": "r", "p": "r / (r + mean)"}),
        r=("dnbinom", {"size": "r", "mu": "mean"}),
    ),
)

zero_inflated_poisson = named(
    "zero_inflated_poisson",
    zero_inflated(poisson),
    About(
        summary="Poisson counts with a share p_zero of extra zeros.",
        example={"rate": 3.5, "p_zero": 0.3},
        r=("extraDistr::dzip", {"lambda": "rate", "pi": "p_zero"}),
    ),
    overdispersed="zero_inflated_negative_binomial",
)

zero_inflated_negative_binomial = named(
    "zero_inflated_negative_binomial",
    zero_inflated(negative_binomial),
    About(
        summary="Negative binomial counts with a share p_zero of extra zeros.",
        example={"mean": 6.0, "dispersion": 0.3, "p_zero": 0.3},
        r=("VGAM::dzinegbin", {"size": "r", "munb": "mean", "pstr0": "p_zero"}),
    ),
    on_boundary={"p_zero": ("negative_binomial", {}), "dispersion": ("zero_inflated_poisson", {"mean": "rate"})},
)

_FROM_ONE = "This family starts at 1; for counts that include 0, try negative_binomial."

logarithmic = BuiltIn(
    "logarithmic",
    params={"p": "(0, 1)"},
    support="1, 2, ...",
    pdf="-p^x / (x * log(1 - p))",
    mean="-p / ((1 - p) * log(1 - p))",
    sample=lambda rng, size, p: rng.logseries(p, size),
    regress="p",
    hints=Hints(start={"p": "1 - 1 / (mean(x) * (1 + log(mean(x))))"}),
    about=About(
        summary="Fisher's logarithmic series: the abundances of species.",
        advice=_FROM_ONE,
        example={"p": 0.8},
        scipy=("logser", {"p": "p"}),
        r=("actuar::dlogarithmic", {"prob": "p"}),
    ),
)

zipf = BuiltIn(
    "zipf",
    params={"exponent": "(1, inf)"},
    support="1, 2, ...",
    pdf="x^-exponent / zeta(exponent)",
    logsf="log_hurwitz1p(x + 1, exponent - 1) - log(zeta(exponent))",
    logcdf="log_harmonic1p(x, exponent - 1) - log(zeta(exponent))",
    mean="zeta(exponent - 1) / zeta(exponent)",
    mean_needs="exponent > 2",
    moments=Moments(
        variance="zeta(exponent - 2) / zeta(exponent) - (zeta(exponent - 1) / zeta(exponent))^2",
        variance_needs="exponent > 3",
    ),
    sample=lambda rng, size, exponent: rng.zipf(exponent, size),
    regress="exponent",
    hints=Hints(start={"exponent": "1 + 1 / (mean(log(x)) + 0.3)"}),
    about=About(
        summary="A power law on the whole numbers: the zeta distribution.",
        advice=_FROM_ONE,
        example={"exponent": 3.5},
        scipy=("zipf", {"a": "exponent"}),
        r=("VGAM::dzeta", {"shape": "exponent - 1"}),
    ),
)
