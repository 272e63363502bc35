"""Amounts with a power-law tail or with zeros: claims, incomes, sizes."""

import numpy as np

from thetahat.families.catalogue.lifetimes import DETECTION_LIMIT, POSITIVE, gamma
from thetahat.families.family import BuiltIn
from thetahat.families.records import About, Case, Hints, Limit, Moments, Relations
from thetahat.families.reparameterization import for_regression
from thetahat.numerics.batch import Numbers

pareto = BuiltIn(
    "pareto",
    params={"shape": POSITIVE, "minimum": POSITIVE},
    support="[minimum, inf)",
    pdf="shape * minimum^shape / x^(shape + 1)",
    logpdf="log(shape / x) - shape * log(x / minimum)",
    logsf="-shape * log(x / minimum)",
    quantile="minimum * (1 - q)^(-1 / shape)",
    mean="shape * minimum / (shape - 1)",
    mean_needs="shape > 1",
    moments=Moments(
        variance="shape * (minimum / (shape - 1))^2 / (shape - 2)",
        variance_needs="shape > 2",
        limited_mean="minimum * (1 + log(x / minimum) * exprel((1 - shape) * log(x / minimum)))",
        mean_above="shape * x / (shape - 1)",
    ),
    regress="shape",
    exact="log_excesses",
    paper="pareto",
    hints=Hints(start={"minimum": "least(x) * exp(-sd(log(x)) / 4)", "shape": "1 / mean(log(x / minimum))"}),
    about=About(
        summary="A pure power law above a minimum.",
        example={"shape": 3.0, "minimum": 2.0},
        scipy=("pareto", {"b": "shape", "scale": "minimum"}),
        r=("actuar::dpareto1", {"shape": "shape", "min": "minimum"}),
    ),
)

lomax = BuiltIn(
    "lomax",
    params={"shape": POSITIVE, "scale": POSITIVE},
    support="[0, inf)",
    pdf="(shape / scale) * (1 + x / scale)^-(shape + 1)",
    logsf="-shape * log1p(x / scale)",
    quantile="scale * expm1(-log1p(-q) / shape)",
    mean="scale / (shape - 1)",
    mean_needs="shape > 1",
    moments=Moments(
        variance="shape * (scale / (shape - 1))^2 / (shape - 2)",
        variance_needs="shape > 2",
        limited_mean="scale * log1p(x / scale) * exprel((1 - shape) * log1p(x / scale))",
        mean_above="x + (scale + x) / (shape - 1)",
    ),
    regress="scale",
    paper="loglogistic",
    hints=Hints(
        start={"scale": "3 * median(x)", "shape": "1 / mean(log1p(x / scale))"},
        other_starts=[{"scale": "quantile(x, 0.2)"}, {"scale": "least(x)"}, {"scale": "3 * mean(x)"}],
    ),
    relations=Relations(
        limits=[
            Limit("exponential", {"shape": +1, "scale": +1}),
            Limit("pareto", {"scale": -1}, keeps={"shape": "shape"}, truncated=True),
        ]
    ),
    about=About(
        summary="The Pareto of the second kind, from 0; it tends to the exponential as the shape grows.",
        example={"shape": 3.0, "scale": 10.0},
        scipy=("lomax", {"c": "shape", "scale": "scale"}),
        r=("actuar::dpareto", {"shape": "shape", "scale": "scale"}),
    ),
)

burr = BuiltIn(
    "burr",
    params={"shape1": POSITIVE, "shape2": POSITIVE, "scale": POSITIVE},
    support=POSITIVE,
    where={"z": "shape2 * log(x / scale)"},
    pdf="(shape1 * shape2 / x) * (x / scale)^shape2 * (1 + (x / scale)^shape2)^-(shape1 + 1)",
    logpdf="log(shape1 * shape2 / x) - softplus(-z) - shape1 * softplus(z)",
    logsf="-shape1 * softplus(z)",
    quantile="scale * exp((log1mexp(log1p(-q) / shape1) - log1p(-q) / shape1) / shape2)",
    mean="scale * shape1 * beta(shape1 - 1 / shape2, 1 + 1 / shape2)",
    mean_needs="shape1 * shape2 > 1",
    moments=Moments(
        variance="scale^2 * shape1 * (beta(shape1 - 2 / shape2, 1 + 2 / shape2)"
        " - shape1 * beta(shape1 - 1 / shape2, 1 + 1 / shape2)^2)",
        variance_needs="shape1 * shape2 > 2",
        mean_above="scale * shape1 * beta(shape1 - 1 / shape2, 1 + 1 / shape2)"
        " * exp(log_beta_p(shape1 - 1 / shape2, 1 + 1 / shape2, -z) + shape1 * softplus(z))",
    ),
    regress="scale",
    paper="loglogistic",
    hints=Hints(
        start={
            "shape2": "1.81 / sd(log(x))",
            "scale": "exp(mean(log(x)))",
            "shape1": "1 / mean(softplus(shape2 * log(x / scale)))",
        },
        other_starts=[
            {"shape2": "5 / sd(log(x))", "scale": "quantile(x, 0.2)"},
            {"shape2": "20 / sd(log(x))", "scale": "quantile(x, 0.05)"},
            {"shape2": "1.4 / sd(log(x))", "scale": "quantile(x, 0.95)"},
        ],
    ),
    relations=Relations(
        limits=[
            Limit("weibull", {"shape1": +1, "scale": +1}, keeps={"shape2": "shape"}),
            Limit("pareto", {"shape1": -1, "shape2": +1}, keeps={"scale": "minimum"}),
        ],
        cases=[
            Case("lomax", {"shape1": "shape", "shape2": "1", "scale": "scale"}),
            Case("loglogistic", {"shape1": "1", "shape2": "shape", "scale": "scale"}),
        ],
    ),
    about=About(
        summary="Burr's type XII: a flexible body with a power-law tail of index shape1 * shape2.",
        advice=DETECTION_LIMIT,
        example={"shape1": 1.5, "shape2": 3.0, "scale": 10.0},
        scipy=("burr12", {"c": "shape2", "d": "shape1", "scale": "scale"}),
        r=("actuar::dburr", {"shape1": "shape1", "shape2": "shape2", "scale": "scale"}),
    ),
)


def _tweedie_draws(
    rng: np.random.Generator, size: int | tuple[int, ...], mean: Numbers, dispersion: Numbers, power: Numbers
) -> np.ndarray:
    counts = rng.poisson(mean ** (2 - power) / (dispersion * (2 - power)), size)
    return rng.standard_gamma(counts * (2 - power) / (power - 1)) * dispersion * (power - 1) * mean ** (power - 1)


# The total of a Poisson number of gammas, with mean `events`, each of shape k and scale `size`.
tweedie = BuiltIn(
    "tweedie",
    params={"mean": POSITIVE, "dispersion": POSITIVE, "power": "(1, 2)"},
    support="[0, inf)",
    atom=True,
    where={
        "events": "mean^(2 - power) / (dispersion * (2 - power))",
        "k": "(2 - power) / (power - 1)",
        "size": "dispersion * (power - 1) * mean^(power - 1)",
        "peak": "(2 - power) * log(x) - log(dispersion * (2 - power))",  # the log of the likeliest number of them
        "gap": "log(mean / x)",
    },
    pdf="where(x == 0, exp(-events), exp(-events - x / size) * wright(k, events * (x / size)^k) / x)",
    logpdf="where(x == 0, -events, log_tweedie_series(k, peak) + log(k) / 2 - log(2 * pi * x)"
    " - exp(peak) * (expm1mx((2 - power) * gap) + k * expm1mx((1 - power) * gap)))",
    logsf="log_tweedie_sf(k, log(events), log(x / size))",
    logcdf="log_tweedie_cdf(k, log(events), log(x / size))",
    mean="mean",
    moments=Moments(variance="dispersion * mean^power"),
    sample=_tweedie_draws,
    averaging={"dispersion": -1},
    regress="mean",
    hints=Hints(
        start={"mean": "mean(x)", "power": "1.5", "dispersion": "sd(x)^2 / mean^power"},
        # Near power 1 the density is a comb, with a tooth at each multiple of the mean amount.
        other_starts=[
            {"power": power, "dispersion": "period(x, sd(x)^2 / mean(x)) / ((2 - power) * mean^(power - 1))"}
            for power in ("1.03", "1.005")
        ],
        singular="power < 1.1",
    ),
    relations=Relations(limits=[Limit(for_regression(gamma), {"power": +1}, keeps={"mean": "mean"})]),
    about=About(
        summary="Totals of a random number of amounts, such as claims or rain: 0 has a probability, and the variance"
        " is dispersion * mean^power.",
        spike="power runs to 1, where the density has narrow peaks that can sit on the values; for counts fit poisson"
        " or negative_binomial, and otherwise fix power at a known value",
        example={"mean": 3.0, "dispersion": 2.0, "power": 1.5},
        r=("tweedie::dtweedie", {"mu": "mean", "phi": "dispersion", "power": "power"}),
    ),
)
