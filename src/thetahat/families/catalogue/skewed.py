"""Three parameters: a centre, a spread, and a skew of either sign, which passes smoothly through 0."""

import numpy as np

from thetahat.families.catalogue.lifetimes import DETECTION_LIMIT, POSITIVE
from thetahat.families.catalogue.symmetric import LOCATION_SCALE, SAME_NAMES, STANDARD
from thetahat.families.composed.base import named
from thetahat.families.composed.transforms import logged
from thetahat.families.family import BuiltIn
from thetahat.families.records import About, Case, Hints, Limit, Moments, Relations
from thetahat.numerics.batch import Numbers

LINE = "(-inf, inf)"
_AS_NORMAL = 1e-8  # of a skew. A draw from a gamma would lose as much to rounding as a normal draw is off by


def _skewness(y: str) -> str:
    return f"mean(({y} - mean({y}))^3) / sd({y})^3"


def _prentice_draws(rng: np.random.Generator, size: int | tuple[int, ...], q: Numbers) -> np.ndarray:
    """Of log(G / a) / q, where G is a gamma of shape a = 1 / q^2. G itself would underflow at a small shape."""
    normal = abs(q) < _AS_NORMAL
    q = np.where(normal, 1.0, q)
    logs = np.log(rng.standard_gamma(1 + q**-2, size) * q**2) - rng.standard_exponential(size) * q**2
    return np.where(normal, rng.standard_normal(size), logs / q) if np.any(normal) else logs / q


# What the generalized gamma becomes as its shape grows. It is fitted only as that limit, so it is not registered.
_POWER_FUNCTION = BuiltIn(
    "power_function",
    params={"shape": POSITIVE, "maximum": POSITIVE},
    support="(0, maximum]",
    pdf="shape * x^(shape - 1) / maximum^shape",
    logpdf="log(shape / x) + shape * log(x / maximum)",
    logcdf="shape * log(x / maximum)",
    quantile="maximum * q^(1 / shape)",
    mean="shape * maximum / (shape + 1)",
    moments=Moments(
        variance="shape * (maximum / (shape + 1))^2 / (shape + 2)",
        limited_mean="x * (1 - (x / maximum)^shape / (shape + 1))",
    ),
    hints=Hints(start={"maximum": "greatest(x) * exp(sd(log(x)) / 4)", "shape": "1 / mean(log(maximum / x))"}),
    about=About(summary="A power law that runs up to a maximum."),
)

generalized_gamma = BuiltIn(
    "generalized_gamma",
    params={"mu": LINE, "sigma": POSITIVE, "shape": LINE},
    support=POSITIVE,
    where={"w": "(log(x) - mu) / sigma", "k": "1 / shape^2", "v": "sigma * shape"},
    pdf="abs(shape) * k^k * exp(k * (shape * w - exp(shape * w))) / (sigma * x * gamma(k))",
    logpdf="-log(sigma * x) - log(2 * pi) / 2 - stirling_inverse(shape^2) - w^2 * exprel2(shape * w)",
    logsf="log_prentice_sf(shape, w)",
    logcdf="log_prentice_sf(-shape, -w)",
    mean="exp(mu + sigma^2 * (1 - (1 + v) * log1prel2(v)) - log1p(v) / 2"
    " + stirling_inverse(shape^2 / (1 + v)) - stirling_inverse(shape^2))",
    mean_needs="sigma * shape > -1",
    moments=Moments(variance_needs="sigma * shape > -1 / 2"),
    sample=lambda rng, size, mu, sigma, shape: np.exp(mu + sigma * _prentice_draws(rng, size, shape)),
    regress="mu",
    hints=Hints(
        start={
            "shape": f"min(max(-{_skewness('log(x)')}, -1), 1)",
            "sigma": "sd(log(x)) / sqrt(1 + shape^2 / 2)",
            "mu": "mean(log(x)) + sigma * shape / 2",
        },
        widths={"mu": "sigma", "shape": "1"},
        other_starts=[
            {"shape": "3", "mu": "greatest(log(x)) - sigma"},
            {"shape": "-3", "mu": "least(log(x)) + sigma"},
        ],
    ),
    relations=Relations(
        limits=[Limit("pareto", {"sigma": -1, "shape": -1}), Limit(_POWER_FUNCTION, {"sigma": -1, "shape": +1})],
        cases=[
            Case("lognormal", {"mu": "meanlog", "sigma": "sdlog", "shape": "0"}),
            Case("weibull", {"mu": "log(scale)", "sigma": "1 / shape", "shape": "1"}),
            Case("frechet", {"mu": "log(scale)", "sigma": "1 / shape", "shape": "-1"}),
            Case("gamma", {"mu": "log(shape / rate)", "sigma": "shape^-0.5", "shape": "shape^-0.5"}),
            Case("inverse_gamma", {"mu": "log(scale / shape)", "sigma": "shape^-0.5", "shape": "-shape^-0.5"}),
        ],
    ),
    about=About(
        summary="Prentice's form for lifetimes: shape 0 is the lognormal, 1 the Weibull, and sigma the gamma.",
        advice=DETECTION_LIMIT,
        example={"mu": 2.0, "sigma": 0.5, "shape": 0.6},
        scipy=("gengamma", {"a": "k", "c": "shape / sigma", "scale": "exp(mu) * k^(-sigma / shape)"}),
        r=("flexsurv::dgengamma", {"mu": "mu", "sigma": "sigma", "Q": "shape"}),
    ),
)


def _pearson3_draws(
    rng: np.random.Generator, size: int | tuple[int, ...], mean: Numbers, sd: Numbers, skew: Numbers
) -> np.ndarray:
    q = np.where(skew == 0, _AS_NORMAL**2, skew / 2)
    return mean + sd * np.expm1(q * _prentice_draws(rng, size, q)) / q


# Starts that leave every value well inside the support.
_MOST_SKEW = "1.6 * sd / max(mean - least(x), sd)"
_LEAST_SKEW = "-1.6 * sd / max(greatest(x) - mean, sd)"

# A gamma that is moved and perhaps reflected. Its logarithm, w, has Prentice's form with q = skew / 2.
pearson3 = BuiltIn(
    "pearson3",
    params={"mean": LINE, "sd": POSITIVE, "skew": LINE},
    support=LINE,
    where={"z": "(x - mean) / sd", "k": "4 / skew^2", "u": "skew * z / 2", "w": "z * log1prel(u)"},
    pdf="k^(k - 1 / 2) * (1 + u)^(k - 1) * exp(-k * (1 + u)) / (sd * gamma(k))",
    logpdf="-log(sd) - log(2 * pi) / 2 - stirling_inverse(skew^2 / 4) - (1 - skew^2 / 4) * z^2 * log1prel2(u) - u",
    logsf="where(u > -1, log_prentice_sf(skew / 2, w), where(skew > 0, 0, -inf))",
    logcdf="where(u > -1, log_prentice_sf(-skew / 2, -w), where(skew > 0, -inf, 0))",
    mean="mean",
    moments=Moments(variance="sd^2", stein_kernel="sd^2 * (1 + u)"),
    sample=_pearson3_draws,
    regress="mean",
    hints=Hints(
        start={
            "mean": "mean(x)",
            "sd": "sd(x)",
            "skew": f"max(min({_skewness('x')}, {_MOST_SKEW}), {_LEAST_SKEW})",
        },
        widths={"mean": "sd", "skew": "1"},
        other_starts=[{"skew": _MOST_SKEW}, {"skew": _LEAST_SKEW}],
        singular="abs(skew) > 1.999",  # from 2 on, the end is drawn onto a value, and a search may stall just short
    ),
    relations=Relations(
        cases=[
            Case("normal", {"mean": "mean", "sd": "sd", "skew": "0"}),
            Case("gamma", {"mean": "shape / rate", "sd": "sqrt(shape) / rate", "skew": "2 / sqrt(shape)"}),
        ]
    ),
    about=About(
        summary="Pearson's type III: a gamma whose end, mean - 2 * sd / skew, is free; skew 0 is the normal.",
        spike="skew passes 2 in size and the end of the support closes on a value of the sample; fix skew at a smaller"
        " value, give rounded values as intervals, or fit gev or skew_normal",
        example={"mean": 10.0, "sd": 2.0, "skew": 0.8},
        scipy=("pearson3", {"skew": "skew", "loc": "mean", "scale": "sd"}),
        r=("PearsonDS::dpearsonIII", {"shape": "k", "location": "mean - 2 * sd / skew", "scale": "sd * skew / 2"}),
    ),
)

log_pearson3 = named(
    "log_pearson3",
    logged(pearson3, base=10.0),
    About(
        summary="Floods whose logarithm to base 10 is a Pearson III; the parameters are those of that logarithm.",
        advice=DETECTION_LIMIT,
        spike=pearson3.about.spike,
        example={"mean": 2.0, "sd": 0.15, "skew": 0.5},
    ),
)


_HALF_NORMAL_SCALE = "sqrt(mean((x - loc)^2))"


def _half_normal(side: int) -> BuiltIn:
    """What the skew normal becomes as its shape runs to this side. It is fitted only as that limit."""
    # Each tail has its own formula, since 1 minus the outer one loses its digits as the scale runs to infinity.
    inner, outer = "log_gamma_p(0.5, log(z^2 / 2))", f"log(2) + log_ndtr({-side} * z)"
    return BuiltIn(
        "half_normal" if side > 0 else "reversed_half_normal",
        params=LOCATION_SCALE,
        support="[loc, inf)" if side > 0 else "(-inf, loc]",
        where=STANDARD,
        pdf="sqrt(2 / pi) * exp(-z^2 / 2) / scale",
        logsf=outer if side > 0 else inner,
        logcdf=inner if side > 0 else outer,
        quantile="loc - scale * ndtri((1 - q) / 2)" if side > 0 else "loc + scale * ndtri(q / 2)",
        mean=f"loc + {side} * scale * sqrt(2 / pi)",
        hints=Hints(
            start={
                "loc": "least(x) - sd(x) / 4" if side > 0 else "greatest(x) + sd(x) / 4",
                "scale": _HALF_NORMAL_SCALE,
            }
        ),
        about=About(summary="One half of a normal, which ends at its location."),
    )


def _skew_normal_draws(
    rng: np.random.Generator, size: int | tuple[int, ...], loc: Numbers, scale: Numbers, shape: Numbers
) -> np.ndarray:
    return loc + scale * (shape * abs(rng.standard_normal(size)) + rng.standard_normal(size)) / np.hypot(1, shape)


# By the method of moments, the square of (mean - loc) / sd. The skewness is kept inside the family's range, and off 0.
_SHIFT_SQUARED = f"(min(max(abs({_skewness('x')}), 1e-4), 0.9) / (2 - pi / 2))^(2 / 3)"

skew_normal = BuiltIn(
    "skew_normal",
    params={**LOCATION_SCALE, "shape": LINE},
    support=LINE,
    where=STANDARD,
    pdf="2 * phi(z) * Phi(shape * z) / scale",
    logsf="log_skew_normal_sf(shape, z)",
    logcdf="log_skew_normal_sf(-shape, -z)",
    mean="loc + scale * shape * sqrt(2 / (pi * (1 + shape^2)))",
    moments=Moments(variance="scale^2 * (1 - 2 * shape^2 / (pi * (1 + shape^2)))"),
    sample=_skew_normal_draws,
    regress="loc",
    # Every sample's likelihood is stationary at the normal's fit, so the starts keep to either side of shape 0.
    hints=Hints(
        start={
            "shape": f"sign({_skewness('x')}) * sqrt(pi / 2 / (1 - pi / 2 + 1 / {_SHIFT_SQUARED}))",
            "scale": "sd(x) / sqrt(1 - 2 / pi * shape^2 / (1 + shape^2))",
            "loc": "mean(x) - scale * shape * sqrt(2 / (pi * (1 + shape^2)))",
        },
        widths={"loc": "scale", "shape": "2"},
        other_starts=[
            {"shape": f"-1.5 * sign({_skewness('x')})"},
            {"shape": f"4 * sign({_skewness('x')})"},  # truncation hides skewness, so the moments may fall short
            {"shape": "12", "loc": "least(x)", "scale": _HALF_NORMAL_SCALE},
            {"shape": "-12", "loc": "greatest(x)", "scale": _HALF_NORMAL_SCALE},
        ],
        saddle=True,
    ),
    relations=Relations(
        limits=[Limit(_half_normal(side), {"shape": side}, keeps=SAME_NAMES) for side in (+1, -1)],
        cases=[Case("normal", {"loc": "mean", "scale": "sd", "shape": "0"})],
    ),
    about=About(
        summary="Azzalini's skewed normal; shape 0 is the normal, and it tends to a half-normal as the shape grows.",
        example={"loc": 10.0, "scale": 2.0, "shape": 3.0},
        scipy=("skewnorm", {"a": "shape", **SAME_NAMES}),
        r=("sn::dsn", {"xi": "loc", "omega": "scale", "alpha": "shape"}),
    ),
)
