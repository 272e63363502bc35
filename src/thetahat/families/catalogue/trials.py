"""Successes in trials, and waits for a success."""

from thetahat.families.family import BuiltIn
from thetahat.families.records import About, Hints, Moments, Relations

bernoulli = BuiltIn(
    "bernoulli",
    params={"p": "[0, 1]"},
    support="0, 1",
    pdf="p^x * (1 - p)^(1 - x)",
    logpdf="-softplus((1 - 2 * x) * logit(p))",
    logsf="log(p)",  # the only tail is P(X > 0)
    logcdf="log(1 - p)",
    mean="p",
    moments=Moments(variance="p * (1 - p)"),
    sample=lambda rng, size, p: rng.random(size) < p,
    regress="p",
    exact="clopper_pearson",
    hints=Hints(start={"p": "mean(x)"}),
    about=About(
        summary="One trial a row: success or failure.",
        example={"p": 0.3},
        scipy=("bernoulli", {"p": "p"}),
        r=("dbinom", {"size": "1", "prob": "p"}),
    ),
)

_CHOOSE = "log_factorial_rest(trials) - log_factorial_rest(x) - log_factorial_rest(trials - x)"

binomial = BuiltIn(
    "binomial",
    params={"p": "[0, 1]"},
    support="0, 1, ..., trials",
    pdf="choose(trials, x) * p^x * (1 - p)^(trials - x)",
    logpdf=f"{_CHOOSE} - deviance(x, log(trials * p)) - deviance(trials - x, log(trials * (1 - p)))",
    logsf="log_beta_p(x + 1, trials - x, logit(p))",
    logcdf="log_beta_p(trials - x, x + 1, -logit(p))",
    mean="trials * p",
    moments=Moments(variance="trials * p * (1 - p)", stein_kernel="p * (trials - x)"),
    sample=lambda rng, size, p, trials: rng.binomial(trials, p, size),
    regress="p",
    exact="clopper_pearson",
    hints=Hints(start={"p": "mean(x) / mean(trials)"}),
    relations=Relations(overdispersed="beta_binomial"),
    about=About(
        summary="Successes out of a known number of trials.",
        example={"p": 0.3, "trials": 12},
        scipy=("binom", {"n": "trials", "p": "p"}),
        r=("dbinom", {"size": "trials", "prob": "p"}),
    ),
)

beta_binomial = BuiltIn(
    "beta_binomial",
    params={"p": "(0, 1)", "rho": "[0, 1)"},
    support="0, 1, ..., trials",
    where={
        "s": "(1 - rho) / rho",
        "a": "p * s",
        "b": "(1 - p) * s",
        "y": "max(trials - x, 0)",  # kept whole, or a tiny b would be lost in b + trials - x
        "ta": "log1p(x / a) - log1p(trials / s)",
        "tb": "log1p(y / b) - log1p(trials / s)",
    },
    pdf="choose(trials, x) * beta(x + a, trials - x + b) / beta(a, b)",
    logpdf=f"{_CHOOSE} - deviance(x, log(trials * p) + ta) - deviance(y, log(trials * (1 - p)) + tb)"
    " - a * expm1mx(ta) - b * expm1mx(tb) - (ta + tb + log1p(trials / s)) / 2"
    " + stirling(a + x) - stirling(a) + stirling(b + y) - stirling(b) - stirling(s + trials) + stirling(s)",
    mean="trials * p",
    moments=Moments(variance="trials * p * (1 - p) * (1 + (trials - 1) * rho)"),
    sample=lambda rng, size, p, rho, trials: rng.binomial(
        trials, rng.beta(p * (1 - rho) / (rho + 1e-30), (1 - p) * (1 - rho) / (rho + 1e-30), size)
    ),
    regress="p",
    hints=Hints(
        start={
            "p": "mean(x) / mean(trials)",
            "rho": "min(0.5, max(mean((x - p * trials)^2) / (p * (1 - p)) - mean(trials), 0.2 * mean(trials))"
            " / mean(trials^2))",
        }
    ),
    relations=Relations(on_boundary={"rho": ("binomial", {})}),
    about=About(
        summary="Successes out of trials, where p varies from row to row; rho = 0 is the binomial.",
        example={"p": 0.3, "rho": 0.2, "trials": 12},
        scipy=("betabinom", {"n": "trials", "a": "a", "b": "b"}),
        r=("extraDistr::dbbinom", {"size": "trials", "alpha": "a", "beta": "b"}),
    ),
)

geometric = BuiltIn(
    "geometric",
    params={"p": "(0, 1]"},
    support="1, 2, ...",
    pdf="p * (1 - p)^(x - 1)",
    logsf="x * log(1 - p)",
    mean="1 / p",
    moments=Moments(variance="(1 - p) / p^2", limited_mean="-expm1(x * log(1 - p)) / p", mean_above="x + 1 / p"),
    sample=lambda rng, size, p: rng.geometric(p, size),
    regress="p",
    hints=Hints(start={"p": "1 / mean(x)"}),
    about=About(
        summary="The number of the trial that brings the first success, from 1.",
        advice="If the values count the failures before the first success, from 0, the family is geometric_failures.",
        example={"p": 0.3},
        scipy=("geom", {"p": "p"}),
        r=("actuar::dztgeom", {"prob": "p"}),
    ),
)

geometric_failures = BuiltIn(
    "geometric_failures",
    params={"p": "(0, 1]"},
    support="0, 1, ...",
    pdf="p * (1 - p)^x",
    logsf="(x + 1) * log(1 - p)",
    mean="(1 - p) / p",
    moments=Moments(
        variance="(1 - p) / p^2", limited_mean="-expm1(x * log(1 - p)) * (1 - p) / p", mean_above="x + 1 / p"
    ),
    sample=lambda rng, size, p: rng.geometric(p, size) - 1,
    regress="p",
    hints=Hints(start={"p": "1 / (1 + mean(x))"}),
    relations=Relations(overdispersed="negative_binomial"),
    about=About(
        summary="The number of failures before the first success, from 0.",
        example={"p": 0.3},
        scipy=("geom", {"p": "p", "loc": "-1"}),
        r=("dgeom", {"prob": "p"}),
    ),
)
