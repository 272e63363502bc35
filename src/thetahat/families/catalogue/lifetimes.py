"""Times to an event, and other positive amounts."""

from thetahat.families.family import BuiltIn
from thetahat.families.records import About, Case, Hints, Limit, Moments, Relations, Reparameterization

POSITIVE = "(0, inf)"
DETECTION_LIMIT = "A 0 that stands for a value below a detection limit is that limit, flagged with left_censored."

exponential = BuiltIn(
    "exponential",
    params={"rate": POSITIVE},
    support="[0, inf)",
    pdf="rate * exp(-rate * x)",
    logsf="-rate * x",
    quantile="-log1p(-q) / rate",
    mean="1 / rate",
    moments=Moments(variance="1 / rate^2", limited_mean="-expm1(-rate * x) / rate", mean_above="x + 1 / rate"),
    regress="rate",
    exact="chi_square",
    paper="weibull",
    hints=Hints(start={"rate": "1 / mean(x)"}),
    about=About(
        summary="Times to an event whose hazard is constant.",
        example={"rate": 0.4},
        scipy=("expon", {"scale": "1 / rate"}),
        r=("dexp", {"rate": "rate"}),
    ),
)

weibull = BuiltIn(
    "weibull",
    params={"shape": POSITIVE, "scale": POSITIVE},
    support=POSITIVE,
    pdf="(shape / scale) * (x / scale)^(shape - 1) * exp(-(x / scale)^shape)",
    logsf="-(x / scale)^shape",
    quantile="scale * (-log1p(-q))^(1 / shape)",
    mean="scale * gamma(1 + 1 / shape)",
    moments=Moments(
        variance="(scale * gamma(1 + 1 / shape))^2 * expm1(lgamma(1 + 2 / shape) - 2 * lgamma(1 + 1 / shape))",
        limited_mean="scale * exp(lgamma(1 + 1 / shape) + log_gamma_p(1 / shape, shape * log(x / scale)))",
        mean_above="x + scale * exp(lgamma(1 + 1 / shape) + log_gamma_q(1 / shape, shape * log(x / scale))"
        " + (x / scale)^shape)",
    ),
    regress="scale",
    paper="weibull",
    hints=Hints(start={"shape": "1.28 / sd(log(x))", "scale": "exp(mean(log(x)) + 0.45 * sd(log(x)))"}),
    relations=Relations(
        limits=[Limit("pareto", {"shape": -1, "scale": -1}, truncated=True)],
        far_from_threshold=Limit("gumbel_min", {"shape": +1, "scale": +1}),
        cases=[
            Case("exponential", {"shape": "1", "scale": "1 / rate"}),
            Case("rayleigh", {"shape": "2", "scale": "sqrt(2) * scale"}),
        ],
    ),
    about=About(
        summary="Lifetimes whose hazard falls (shape < 1) or rises (shape > 1) as a power of age.",
        advice=DETECTION_LIMIT,
        example={"shape": 1.5, "scale": 10.0},
        scipy=("weibull_min", {"c": "shape", "scale": "scale"}),
        r=("dweibull", {"shape": "shape", "scale": "scale"}),
    ),
)

rayleigh = BuiltIn(
    "rayleigh",
    params={"scale": POSITIVE},
    support=POSITIVE,
    pdf="x / scale^2 * exp(-x^2 / (2 * scale^2))",
    logsf="-x^2 / (2 * scale^2)",
    quantile="scale * sqrt(-2 * log1p(-q))",
    mean="scale * sqrt(pi / 2)",
    moments=Moments(
        variance="(2 - pi / 2) * scale^2",
        limited_mean="scale * sqrt(pi / 2) * exp(log_gamma_p(1 / 2, log(x^2 / (2 * scale^2))))",
        mean_above="x + scale * exp(log_mills(x / scale))",
    ),
    regress="scale",
    paper="weibull",
    hints=Hints(start={"scale": "sqrt(mean(x^2) / 2)"}),
    about=About(
        summary="The length of a random vector in a plane; a Weibull of shape 2.",
        advice=DETECTION_LIMIT,
        example={"scale": 3.0},
        scipy=("rayleigh", {"scale": "scale"}),
        r=("extraDistr::drayleigh", {"sigma": "scale"}),
    ),
)

lognormal = BuiltIn(
    "lognormal",
    params={"meanlog": "(-inf, inf)", "sdlog": POSITIVE},
    support=POSITIVE,
    pdf="exp(-(log(x) - meanlog)^2 / (2 * sdlog^2)) / (x * sdlog * sqrt(2 * pi))",
    logsf="log_ndtr((meanlog - log(x)) / sdlog)",
    logcdf="log_ndtr((log(x) - meanlog) / sdlog)",
    quantile="exp(meanlog + sdlog * ndtri(q))",
    mean="exp(meanlog + sdlog^2 / 2)",
    moments=Moments(
        variance="exp(2 * meanlog + sdlog^2) * expm1(sdlog^2)",
        limited_mean="exp(meanlog + sdlog^2 / 2 + log_ndtr((log(x) - meanlog) / sdlog - sdlog))"
        " + x * Phi((meanlog - log(x)) / sdlog)",
        mean_above="exp(meanlog + sdlog^2 / 2 + log_ndtr((meanlog - log(x)) / sdlog + sdlog)"
        " - log_ndtr((meanlog - log(x)) / sdlog))",
    ),
    sample=lambda rng, size, meanlog, sdlog: rng.lognormal(meanlog, sdlog, size),
    regress="meanlog",
    exact="student",
    hints=Hints(start={"meanlog": "mean(log(x))", "sdlog": "sd(log(x))"}, widths={"meanlog": "sdlog"}),
    relations=Relations(
        limits=[Limit("pareto", {"meanlog": -1, "sdlog": +1}, truncated=True)],
        far_from_threshold=Limit("normal", {"meanlog": +1, "sdlog": -1}),
    ),
    about=About(
        summary="Amounts whose logarithm is normal.",
        advice=DETECTION_LIMIT,
        example={"meanlog": 1.0, "sdlog": 0.6},
        scipy=("lognorm", {"s": "sdlog", "scale": "exp(meanlog)"}),
        r=("dlnorm", {"meanlog": "meanlog", "sdlog": "sdlog"}),
    ),
)

loglogistic = BuiltIn(
    "loglogistic",
    params={"shape": POSITIVE, "scale": POSITIVE},
    support=POSITIVE,
    pdf="(shape / x) * (x / scale)^shape / (1 + (x / scale)^shape)^2",
    logsf="-softplus(shape * log(x / scale))",
    logcdf="-softplus(-shape * log(x / scale))",
    quantile="scale * exp(logit(q) / shape)",
    mean="scale * (pi / shape) / sin(pi / shape)",
    mean_needs="shape > 1",
    moments=Moments(
        variance="(scale * (pi / shape) / sin(pi / shape))^2 * (tan(pi / shape) / (pi / shape) - 1)",
        variance_needs="shape > 2",
        mean_above="scale * (pi / shape) / sin(pi / shape)"
        " * exp(log_beta_p(1 - 1 / shape, 1 + 1 / shape, -shape * log(x / scale))"
        " + softplus(shape * log(x / scale)))",
    ),
    regress="scale",
    paper="loglogistic",
    hints=Hints(start={"shape": "1.81 / sd(log(x))", "scale": "exp(mean(log(x)))"}),
    relations=Relations(
        limits=[Limit("pareto", {"scale": -1}, keeps={"shape": "shape"}, truncated=True)],
        far_from_threshold=Limit("logistic", {"shape": +1, "scale": +1}),
    ),
    about=About(
        summary="Lifetimes whose hazard rises and then falls; the scale is the median.",
        advice=DETECTION_LIMIT,
        example={"shape": 4.0, "scale": 10.0},
        scipy=("fisk", {"c": "shape", "scale": "scale"}),
        r=("actuar::dllogis", {"shape": "shape", "scale": "scale"}),
    ),
)


gamma = BuiltIn(
    "gamma",
    params={"shape": POSITIVE, "rate": POSITIVE},
    support=POSITIVE,
    pdf="rate^shape * x^(shape - 1) * exp(-rate * x) / gamma(shape)",
    logpdf="log(shape / (2 * pi)) / 2 - stirling(shape) - log(x) - shape * expm1mx(log(x * rate / shape))",
    logsf="log_gamma_q(shape, log(rate * x))",
    logcdf="log_gamma_p(shape, log(rate * x))",
    mean="shape / rate",
    moments=Moments(variance="shape / rate^2", stein_kernel="x / rate"),
    sample=lambda rng, size, shape, rate: rng.standard_gamma(shape, size) / rate,
    averaging={"shape": 1, "rate": 1},
    regress="mean",
    hints=Hints(start={"shape": "digamma_gap_root(log(mean(x)) - mean(log(x)))", "rate": "shape / mean(x)"}),
    relations=Relations(
        cases=[Case("exponential", {"shape": "1", "rate": "rate"})],
        far_from_threshold=Limit("normal", {"shape": +1, "rate": +1}),
        for_regression=Reparameterization(
            params={"mean": POSITIVE, "shape": POSITIVE},
            usual={"rate": "shape / mean"},
            own={"mean": "shape / rate"},
        ),
    ),
    about=About(
        summary="Positive, skewed amounts; a sum of `shape` exponential stages.",
        advice=DETECTION_LIMIT,
        example={"shape": 2.5, "rate": 0.5},
        scipy=("gamma", {"a": "shape", "scale": "1 / rate"}),
        r=("dgamma", {"shape": "shape", "rate": "rate"}),
    ),
)

inverse_gamma = BuiltIn(
    "inverse_gamma",
    params={"shape": POSITIVE, "scale": POSITIVE},
    support=POSITIVE,
    pdf="scale^shape * x^(-shape - 1) * exp(-scale / x) / gamma(shape)",
    logpdf="log(shape / (2 * pi)) / 2 - stirling(shape) - log(x) - shape * expm1mx(log(scale / (x * shape)))",
    logsf="log_gamma_p(shape, log(scale / x))",
    logcdf="log_gamma_q(shape, log(scale / x))",
    mean="scale / (shape - 1)",
    mean_needs="shape > 1",
    moments=Moments(
        variance="(scale / (shape - 1))^2 / (shape - 2)",
        variance_needs="shape > 2",
        mean_above="scale / (shape - 1)"
        " * exp(log_gamma_p(shape - 1, log(scale / x)) - log_gamma_p(shape, log(scale / x)))",
    ),
    sample=lambda rng, size, shape, scale: scale / rng.standard_gamma(shape, size),
    regress="scale",
    hints=Hints(start={"shape": "digamma_gap_root(log(mean(1 / x)) + mean(log(x)))", "scale": "shape / mean(1 / x)"}),
    relations=Relations(far_from_threshold=Limit("normal", {"shape": +1, "scale": +1})),
    about=About(
        summary="The reciprocal of a gamma; its right tail is a power law.",
        advice=DETECTION_LIMIT,
        example={"shape": 4.0, "scale": 10.0},
        scipy=("invgamma", {"a": "shape", "scale": "scale"}),
        r=("actuar::dinvgamma", {"shape": "shape", "scale": "scale"}),
    ),
)

inverse_gaussian = BuiltIn(
    "inverse_gaussian",
    params={"mean": POSITIVE, "shape": POSITIVE},
    support=POSITIVE,
    where={"near": "sqrt(shape / x) * (x - mean) / mean", "far": "sqrt(shape / x) * (x + mean) / mean"},
    pdf="sqrt(shape / (2 * pi * x^3)) * exp(-shape * (x - mean)^2 / (2 * mean^2 * x))",
    logsf="log_ndtr(-near) + log1mexp(log_mills(far) - log_mills(near))",
    logcdf="log_ndtr(near) + softplus(log_mills(far) - log_mills(-near))",
    mean="mean",
    moments=Moments(variance="mean^3 / shape"),
    sample=lambda rng, size, mean, shape: rng.wald(mean, shape, size),
    averaging={"shape": 1},
    regress="mean",
    hints=Hints(start={"mean": "mean(x)", "shape": "mean^2 / mean((x - mean)^2 / x)"}),
    relations=Relations(far_from_threshold=Limit("normal", {"mean": +1, "shape": +1})),
    about=About(
        summary="The time that a drifting random walk takes to reach a level.",
        advice=DETECTION_LIMIT,
        example={"mean": 5.0, "shape": 12.0},
        scipy=("invgauss", {"mu": "mean / shape", "scale": "shape"}),
        r=("actuar::dinvgauss", {"mean": "mean", "shape": "shape"}),
    ),
)

gompertz = BuiltIn(
    "gompertz",
    params={"shape": "[0, inf)", "rate": POSITIVE},
    support="[0, inf)",
    pdf="rate * exp(shape * x - rate / shape * (exp(shape * x) - 1))",
    logsf="-rate / shape * expm1(shape * x)",
    quantile="log1p(-log1p(-q) * shape / rate) / shape",
    regress="rate",
    paper="weibull",
    hints=Hints(
        start={
            "shape": "min(1.28 / sd(x) * max(1 - sd(x) / mean(x), 0.1), 300 / greatest(x))",
            "rate": "1 / mean(x * exprel(shape * x))",
        }
    ),
    relations=Relations(on_boundary={"shape": ("exponential", {})}),
    about=About(
        summary="Lifetimes with hazard rate * exp(shape * x); shape = 0 is the exponential.",
        example={"shape": 0.1, "rate": 0.02},
        scipy=("gompertz", {"c": "rate / shape", "scale": "1 / shape"}),
        r=("extraDistr::dgompertz", {"a": "rate", "b": "shape"}),
    ),
)
