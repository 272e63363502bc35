"""Measurements about a centre, and proportions."""

from thetahat.families.family import BuiltIn
from thetahat.families.records import About, Case, Hints, Limit, Moments, Relations, Reparameterization

LOCATION_SCALE = {"loc": "(-inf, inf)", "scale": "(0, inf)"}
STANDARD = {"z": "(x - loc) / scale"}
SAME_NAMES = {"loc": "loc", "scale": "scale"}

normal = BuiltIn(
    "normal",
    params={"mean": "(-inf, inf)", "sd": "(0, inf)"},
    support="(-inf, inf)",
    pdf="exp(-(x - mean)^2 / (2 * sd^2)) / (sd * sqrt(2 * pi))",
    logsf="log_ndtr((mean - x) / sd)",
    logcdf="log_ndtr((x - mean) / sd)",
    quantile="mean + sd * ndtri(q)",
    mean="mean",
    moments=Moments(variance="sd^2", stein_kernel="sd^2"),
    sample=lambda rng, size, mean, sd: rng.normal(mean, sd, size),
    averaging={"sd": -0.5},
    regress="mean",
    exact="student",
    hints=Hints(start={"mean": "mean(x)", "sd": "sd(x)"}, widths={"mean": "sd"}),
    relations=Relations(limits=[Limit("exponential", {"mean": -1, "sd": +1}, truncated=True)]),
    about=About(
        summary="Measurements with symmetric, light-tailed errors.",
        example={"mean": 10.0, "sd": 2.0},
        scipy=("norm", {"loc": "mean", "scale": "sd"}),
        r=("dnorm", {"mean": "mean", "sd": "sd"}),
    ),
)

logistic = BuiltIn(
    "logistic",
    params=LOCATION_SCALE,
    support="(-inf, inf)",
    where=STANDARD,
    pdf="exp(z) / (scale * (1 + exp(z))^2)",
    logsf="-softplus(z)",
    logcdf="-softplus(-z)",
    quantile="loc + scale * logit(q)",
    mean="loc",
    moments=Moments(variance="(pi * scale)^2 / 3", limited_mean="loc - scale * softplus(-z)"),
    regress="loc",
    paper="logistic",
    hints=Hints(start={"loc": "mean(x)", "scale": "0.55 * sd(x)"}, widths={"loc": "scale"}),
    relations=Relations(limits=[Limit("exponential", {"loc": -1}, truncated=True)]),
    about=About(
        summary="Like the normal, with exponential tails.",
        example={"loc": 10.0, "scale": 2.0},
        scipy=("logistic", SAME_NAMES),
        r=("dlogis", {"location": "loc", "scale": "scale"}),
    ),
)

laplace = BuiltIn(
    "laplace",
    params=LOCATION_SCALE,
    support="(-inf, inf)",
    where=STANDARD,
    pdf="exp(-abs(x - loc) / scale) / (2 * scale)",
    logsf="where(z > 0, -z - log(2), log1p(-exp(z) / 2))",
    logcdf="where(z < 0, z - log(2), log1p(-exp(-z) / 2))",
    quantile="loc + scale * where(q < 0.5, log(2 * q), -log(2 * (1 - q)))",
    mean="loc",
    moments=Moments(variance="2 * scale^2", stein_kernel="scale^2 * (1 + abs(z))"),
    hints=Hints(start={"loc": "median(x)", "scale": "mean(abs(x - loc))"}, widths={"loc": "scale"}),
    about=About(
        summary="A sharp peak with exponential tails; the location's estimate is the median.",
        example={"loc": 10.0, "scale": 2.0},
        scipy=("laplace", SAME_NAMES),
        r=("extraDistr::dlaplace", {"mu": "loc", "sigma": "scale"}),
    ),
)


def _cluster(share: float, **others: str) -> dict[str, str]:
    """A start on the tightest group of values: a heavy-tailed likelihood may peak there."""
    return {"loc": f"cluster(x, {share})", "scale": f"quantile(abs(x - loc), {share})", **others}


cauchy = BuiltIn(
    "cauchy",
    params=LOCATION_SCALE,
    support="(-inf, inf)",
    where=STANDARD,
    pdf="1 / (pi * scale * (1 + z^2))",
    logsf="log(atan2(1, z) / pi)",
    logcdf="log(atan2(1, -z) / pi)",
    quantile="loc - scale / tan(pi * q)",
    mean_needs="0",
    moments=Moments(variance="inf", limited_mean="-inf", mean_above="inf"),
    regress="loc",
    hints=Hints(
        start={"loc": "median(x)", "scale": "spread(x) / 2"},
        widths={"loc": "scale"},
        other_starts=[_cluster(0.2), _cluster(0.01)],
        location="loc",
    ),
    about=About(
        summary="Very heavy tails; it has no mean.",
        example={"loc": 10.0, "scale": 2.0},
        scipy=("cauchy", SAME_NAMES),
        r=("dcauchy", {"location": "loc", "scale": "scale"}),
    ),
)

student_t = BuiltIn(
    "student_t",
    params={**LOCATION_SCALE, "df": "(0, inf)"},
    support="(-inf, inf)",
    where=STANDARD,
    pdf="gamma((df + 1) / 2) / (gamma(df / 2) * scale * sqrt(pi * df)) * (1 + z^2 / df)^(-(df + 1) / 2)",
    logpdf="(df * log1p(1 / df) - 1 - log(2 * pi)) / 2 + stirling((df + 1) / 2) - stirling(df / 2)"
    " - log(scale) - (df + 1) / 2 * log1p(z^2 / df)",
    logsf="log_t_sf(z, df)",
    logcdf="log_t_sf(-z, df)",
    mean="loc",
    mean_needs="df > 1",
    moments=Moments(
        variance="scale^2 * df / (df - 2)", variance_needs="df > 2", stein_kernel="scale^2 * (df + z^2) / (df - 1)"
    ),
    sample=lambda rng, size, loc, scale, df: loc + scale * rng.standard_t(df, size),
    regress="loc",
    hints=Hints(
        start={"loc": "median(x)", "scale": "spread(x) / 1.5", "df": "4"},
        widths={"loc": "scale"},
        other_starts=[_cluster(0.4, df="0.7"), _cluster(0.15, df="0.3"), _cluster(0.01, df="0.12")],
        location="loc",
        singular="df < 1",
    ),
    relations=Relations(
        limits=[Limit("normal", {"df": +1}, keeps={"loc": "mean", "scale": "sd"})],
        cases=[Case("cauchy", {**SAME_NAMES, "df": "1"})],
    ),
    about=About(
        summary="Measurements with outliers; it tends to the normal as df grows.",
        example={"loc": 10.0, "scale": 2.0, "df": 4.0},
        scipy=("t", {**SAME_NAMES, "df": "df"}),
        r=("extraDistr::dlst", {"df": "df", "mu": "loc", "sigma": "scale"}),
    ),
)

uniform = BuiltIn(
    "uniform",
    params={"low": "(-inf, inf)", "high": "(-inf, inf)"},
    support="[low, high]",
    pdf="1 / (high - low)",
    logsf="log((high - x) / (high - low))",
    logcdf="log((x - low) / (high - low))",
    quantile="low + q * (high - low)",
    mean="(low + high) / 2",
    moments=Moments(
        variance="(high - low)^2 / 12", limited_mean="x - (x - low)^2 / (2 * (high - low))", mean_above="(x + high) / 2"
    ),
    exact="ends",
    hints=Hints(start={"low": "least(x) - sd(x) / 4", "high": "greatest(x) + sd(x) / 4"}),
    about=About(
        summary="Every value between two unknown ends is as likely as any other.",
        example={"low": 2.0, "high": 9.0},
        scipy=("uniform", {"loc": "low", "scale": "high - low"}),
        r=("dunif", {"min": "low", "max": "high"}),
    ),
)

beta = BuiltIn(
    "beta",
    params={"a": "(0, inf)", "b": "(0, inf)"},
    support="(0, 1)",
    pdf="x^(a - 1) * (1 - x)^(b - 1) / beta(a, b)",
    logpdf="log(a * b / (2 * pi * (a + b))) / 2 - log(x) - log(1 - x) + stirling(a + b) - stirling(a) - stirling(b)"
    " - a * expm1mx(log(x * (a + b) / a)) - b * expm1mx(log((1 - x) * (a + b) / b))",
    logsf="log_beta_p(b, a, -logit(x))",
    logcdf="log_beta_p(a, b, logit(x))",
    mean="a / (a + b)",
    moments=Moments(variance="a * b / ((a + b)^2 * (a + b + 1))", stein_kernel="x * (1 - x) / (a + b)"),
    sample=lambda rng, size, a, b: rng.beta(a, b, size),
    regress="mean",
    hints=Hints(
        start={"a": "mean(x) * max(mean(x) * (1 - mean(x)) / sd(x)^2 - 1, 0.1)", "b": "a * (1 - mean(x)) / mean(x)"}
    ),
    relations=Relations(
        cases=[Case("uniform", {"a": "1", "b": "1"}, fixed={"low": 0.0, "high": 1.0})],
        for_regression=Reparameterization(
            params={"mean": "(0, 1)", "precision": "(0, inf)"},
            usual={"a": "mean * precision", "b": "(1 - mean) * precision"},
            own={"mean": "a / (a + b)", "precision": "a + b"},
        ),
    ),
    about=About(
        summary="Proportions strictly between 0 and 1.",
        advice="A proportion recorded as 0 or 1 is censored at the limit of measurement: give that limit, and flag"
        " the row with left_censored or right_censored. For successes out of trials, use beta_binomial.",
        example={"a": 2.0, "b": 5.0},
        scipy=("beta", {"a": "a", "b": "b"}),
        r=("dbeta", {"shape1": "a", "shape2": "b"}),
    ),
)
