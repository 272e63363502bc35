"""Maxima, minima, and excesses over a threshold."""

from thetahat.families.catalogue.lifetimes import DETECTION_LIMIT, POSITIVE
from thetahat.families.catalogue.symmetric import LOCATION_SCALE, SAME_NAMES, STANDARD
from thetahat.families.family import BuiltIn
from thetahat.families.records import About, Case, Hints, Limit, Moments, Relations

gumbel = BuiltIn(
    "gumbel",
    params=LOCATION_SCALE,
    support="(-inf, inf)",
    where=STANDARD,
    pdf="exp(-z - exp(-z)) / scale",
    logcdf="-exp(-z)",
    quantile="loc - scale * log(-log(q))",
    mean="loc + 0.5772156649015329 * scale",
    moments=Moments(variance="(pi * scale)^2 / 6"),
    regress="loc",
    paper="gumbel",
    hints=Hints(start={"loc": "mean(x) - 0.45 * sd(x)", "scale": "0.78 * sd(x)"}, widths={"loc": "scale"}),
    relations=Relations(limits=[Limit("exponential", {"loc": -1}, truncated=True)]),
    about=About(
        summary="Maxima of light-tailed values; the GEV of shape 0.",
        example={"loc": 10.0, "scale": 2.0},
        scipy=("gumbel_r", SAME_NAMES),
        r=("evd::dgumbel", {"loc": "loc", "scale": "scale"}),
    ),
)

gumbel_min = BuiltIn(
    "gumbel_min",
    params=LOCATION_SCALE,
    support="(-inf, inf)",
    where=STANDARD,
    pdf="exp(z - exp(z)) / scale",
    logsf="-exp(z)",
    quantile="loc + scale * log(-log1p(-q))",
    mean="loc - 0.5772156649015329 * scale",
    moments=Moments(variance="(pi * scale)^2 / 6"),
    regress="loc",
    paper="gumbel_min",
    hints=Hints(start={"loc": "mean(x) + 0.45 * sd(x)", "scale": "0.78 * sd(x)"}, widths={"loc": "scale"}),
    relations=Relations(limits=[Limit("exponential", {"loc": -1, "scale": +1}, truncated=True)]),
    about=About(
        summary="The smallest extreme value law: minima, and the logarithm of a Weibull.",
        example={"loc": 10.0, "scale": 2.0},
        scipy=("gumbel_l", SAME_NAMES),
        r=("VGAM::dlgamma", {"location": "loc", "scale": "scale", "shape": "1"}),
    ),
)

frechet = BuiltIn(
    "frechet",
    params={"shape": POSITIVE, "scale": POSITIVE},
    support=POSITIVE,
    pdf="(shape / scale) * (x / scale)^(-1 - shape) * exp(-(x / scale)^(-shape))",
    logcdf="-(x / scale)^(-shape)",
    quantile="scale * (-log(q))^(-1 / shape)",
    mean="scale * gamma(1 - 1 / shape)",
    mean_needs="shape > 1",
    moments=Moments(
        variance="(scale * gamma(1 - 1 / shape))^2 * expm1(lgamma(1 - 2 / shape) - 2 * lgamma(1 - 1 / shape))",
        variance_needs="shape > 2",
        mean_above="scale * exp(lgamma(1 - 1 / shape) + log_gamma_p(1 - 1 / shape, -shape * log(x / scale))"
        " - log_cloglog(-shape * log(x / scale)))",
    ),
    regress="scale",
    paper="frechet",
    hints=Hints(start={"shape": "1.28 / sd(log(x))", "scale": "exp(mean(log(x)) - 0.45 * sd(log(x)))"}),
    relations=Relations(
        limits=[Limit("pareto", {"scale": -1}, keeps={"shape": "shape"}, truncated=True)],
        far_from_threshold=Limit("gumbel", {"shape": +1, "scale": +1}),
    ),
    about=About(
        summary="Maxima of heavy-tailed positive values; the reciprocal of a Weibull.",
        advice=DETECTION_LIMIT,
        example={"shape": 4.0, "scale": 10.0},
        scipy=("invweibull", {"c": "shape", "scale": "scale"}),
        r=("actuar::dinvweibull", {"shape": "shape", "scale": "scale"}),
    ),
)

# What the GEV becomes at shape -1. It is fitted only as that limit, so it is not registered.
_REVERSED_EXPONENTIAL = BuiltIn(
    "reversed_exponential",
    params={"high": "(-inf, inf)", "scale": "(0, inf)"},
    support="(-inf, high]",
    pdf="exp((x - high) / scale) / scale",
    logcdf="(x - high) / scale",
    quantile="high + scale * log(q)",
    mean="high - scale",
    moments=Moments(variance="scale^2"),
    hints=Hints(start={"high": "greatest(x) + sd(x) / 4", "scale": "sd(x)"}),
    about=About(summary="An exponential that runs down from an upper end."),
)

# y is log(1 + shape * z) / shape, written so that it passes smoothly through shape = 0.
_REDUCED = "z * log1prel(shape * z)"

gev = BuiltIn(
    "gev",
    params={**LOCATION_SCALE, "shape": "(-1, inf)"},
    support="(-inf, inf)",
    where={**STANDARD, "y": _REDUCED, "g": "-log(-log(q))"},
    pdf="(1 + shape * z)^(-1 - 1 / shape) * exp(-(1 + shape * z)^(-1 / shape)) / scale",
    logpdf="-log(scale) - (1 + shape) * y - exp(-y)",
    logsf="where(shape * z > -1, log_cloglog(-y), where(shape > 0, 0, -inf))",
    logcdf="where(shape * z > -1, -exp(-y), where(shape > 0, -inf, 0))",
    quantile="loc + scale * g * exprel(shape * g)",
    mean="loc + scale * where(abs(shape) > 1e-4, expm1(lgamma(1 - shape)) / shape,"
    " 0.5772156649015329 + shape * (0.9890559953279725 + 0.9074790760808863 * shape))",
    mean_needs="shape < 1",
    moments=Moments(
        variance="(scale * gamma(1 - shape))^2 * where(abs(shape) > 1e-3,"
        " expm1(lgamma(1 - 2 * shape) - 2 * lgamma(1 - shape)) / shape^2,"
        " pi^2 / 6 + shape * (2.4041138063191885 + shape * (5.141035360127907 + 10.17617523145481 * shape)))",
        variance_needs="shape < 1 / 2",
    ),
    regress="loc",
    paper="gumbel",
    hints=Hints(
        start={
            "shape": "0",
            "loc": "quantile(x, 0.37)",
            # Wide enough that every value lies inside the support.
            "scale": "max(spread(x) / (1.57 + max(shape, 0)), max(1.05 * shape, 0.25) * (loc - least(x)),"
            " -1.05 * shape * (greatest(x) - loc))",
        },
        widths={"loc": "scale"},
        other_starts=[
            {"shape": "-0.6"},
            {"shape": "-0.9", "scale": "0.902 * (greatest(x) - loc)"},
            {"shape": "1.2"},
            {"shape": "2.5", "loc": "quantile(x, 0.2)"},
        ],
        singular="shape > 1",
    ),
    relations=Relations(
        limits=[Limit(_REVERSED_EXPONENTIAL, {"shape": -1}, keeps={"scale": "scale"})],
        cases=[
            Case("gumbel", {**SAME_NAMES, "shape": "0"}),
            Case("frechet", {"loc": "scale", "scale": "scale / shape", "shape": "1 / shape"}),
        ],
    ),
    about=About(
        summary="The generalized extreme value law of maxima; shape > 0 is a heavy tail.",
        example={"loc": 10.0, "scale": 2.0, "shape": 0.2},
        scipy=("genextreme", {**SAME_NAMES, "c": "-shape"}),
        r=("evd::dgev", {"loc": "loc", "scale": "scale", "shape": "shape"}),
    ),
)

generalized_pareto = BuiltIn(
    "generalized_pareto",
    params={"scale": "(0, inf)", "shape": "(-1, inf)"},
    support="[0, inf)",
    where={"z": "x / scale", "y": _REDUCED, "g": "-log1p(-q)"},
    pdf="(1 + shape * x / scale)^(-1 - 1 / shape) / scale",
    logpdf="-log(scale) - (1 + shape) * y",
    logsf="where(shape * z > -1, -y, -inf)",
    logcdf="where(shape * z > -1, log1mexp(-y), 0)",
    quantile="scale * g * exprel(shape * g)",
    mean="scale / (1 - shape)",
    mean_needs="shape < 1",
    moments=Moments(
        variance="(scale / (1 - shape))^2 / (1 - 2 * shape)",
        variance_needs="shape < 1 / 2",
        limited_mean="where(shape * z > -1, scale * y * exprel((shape - 1) * y), scale / (1 - shape))",
        mean_above="(scale + x) / (1 - shape)",
    ),
    regress="scale",
    paper="exponential",
    hints=Hints(
        start={"shape": "0.1", "scale": "max(1.4 * median(x), -1.05 * shape * greatest(x))"},
        other_starts=[
            {"shape": "-0.6"},
            {"shape": "-0.9", "scale": "0.902 * greatest(x)"},
            {"scale": "quantile(x, 0.2)", "shape": "3"},
            {"scale": "4 * least(x)", "shape": "mean(log1p(x / least(x)))"},
        ],
    ),
    relations=Relations(
        limits=[Limit("uniform", {"shape": -1}, keeps={"scale": "high"}, fixed={"low": 0.0})],
        cases=[
            Case("exponential", {"scale": "1 / rate", "shape": "0"}),
            Case("lomax", {"scale": "scale / shape", "shape": "1 / shape"}),
        ],
    ),
    about=About(
        summary="Excesses over a threshold, from 0; shape > 0 is a heavy tail.",
        example={"scale": 2.0, "shape": 0.2},
        scipy=("genpareto", {"c": "shape", "scale": "scale"}),
        r=("evd::dgpd", {"scale": "scale", "shape": "shape"}),
    ),
)
