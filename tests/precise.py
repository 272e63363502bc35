"""Likelihoods and their maxima in 60 digits, from mpmath."""

import mpmath
import numpy as np

from thetahat.symbolic.parse import parse

_MPMATH = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": lambda a, b: a / b,
    "^": lambda a, b: a**b,
    "==": lambda a, b: int(a == b),
    **{"<": lambda a, b: int(a < b), "<=": lambda a, b: int(a <= b), ">": lambda a, b: int(a > b)},
    ">=": lambda a, b: int(a >= b),
    "log_ndtr": lambda a: mpmath.log(mpmath.ncdf(a)),
    "neg": lambda a: -a,
    "abs": abs,
    "choose": mpmath.binomial,
    "phi": mpmath.npdf,
    "Phi": mpmath.ncdf,
    "wright": lambda a, z: mpmath.nsum(lambda j: z**j / (mpmath.factorial(j) * mpmath.gamma(a * j)), [1, mpmath.inf]),
    "i0": lambda a: mpmath.besseli(0, a),
}


def in_mpmath(family, formula, names):
    """The formula as it is printed, worked out with none of thetahat's algebra."""

    def value(node):
        if node.kind == "number":
            return mpmath.mpf(node.text)
        if node.kind == "call" and node.text == "where":
            return value(node.args[1 if value(node.args[0]) else 2])
        if node.kind == "call":
            return (_MPMATH.get(node.text) or getattr(mpmath, node.text))(*map(value, node.args))
        if node.text in family.where:
            return value(parse(family.where[node.text]))
        return mpmath.mpmathify(names[node.text]) if node.text in names else getattr(mpmath, node.text)

    return value(parse(formula))


_SURVIVAL = {
    "weibull": lambda x, shape, scale: mpmath.exp(-((x / scale) ** shape)),
    "exponential": lambda x, rate: mpmath.exp(-rate * x),
    "gompertz": lambda x, shape, rate: mpmath.exp(-rate / shape * mpmath.expm1(shape * x)),
    "lomax": lambda x, shape, scale: (1 + x / scale) ** -shape,
    "normal": lambda x, mean, sd: mpmath.ncdf((mean - x) / sd),
    "lognormal": lambda x, meanlog, sdlog: mpmath.ncdf((meanlog - mpmath.log(x)) / sdlog),
    "gamma": lambda x, shape, rate: mpmath.gammainc(shape, rate * x, regularized=True),
    "beta": lambda x, a, b: mpmath.betainc(a, b, x, 1, regularized=True),
    "poisson": lambda x, rate: mpmath.gammainc(x + 1, 0, rate, regularized=True),
    "inverse_gaussian": lambda x, mean, shape: (
        mpmath.ncdf(mpmath.sqrt(shape / x) * (1 - x / mean))
        - mpmath.exp(2 * shape / mean) * mpmath.ncdf(-mpmath.sqrt(shape / x) * (1 + x / mean))
    ),
}


def loglik(family, params, keywords):
    def survival(x):
        return 1 if x == -np.inf else 0 if x == np.inf else _SURVIVAL[family.name](mpmath.mpf(x), **params)

    lower, upper = keywords["interval"] if "interval" in keywords else (keywords["x"],) * 2
    rows = np.broadcast_arrays(
        np.where(keywords.get("left_censored", False), -np.inf, lower),
        np.where(keywords.get("right_censored", False), np.inf, upper),
        *(
            keywords.get(name, default)
            for name, default in (("weights", 1), ("trials", 0), ("truncated_below", -np.inf))
        ),
    )
    total = 0
    for a, b, weight, trials, below in np.transpose(rows).astype(float).tolist():
        chance = (
            in_mpmath(family, family.pdf, {**params, "x": a, "trials": trials}) if a == b else survival(a) - survival(b)
        )
        total += weight * mpmath.log(chance / survival(below))
    return total


@mpmath.workdps(60)
def newton_step(family, params, names, keywords):
    """At these parameters: the log-likelihood, the step to the root of the score, and the standard errors."""
    k, centre = len(names), {name: mpmath.mpf(value) for name, value in params.items()}
    h = [(abs(centre[name]) or 1) * mpmath.mpf("1e-20") for name in names]

    def at(*moves):
        point = dict(centre)
        for i, side in moves:
            point[names[i]] += side * h[i]
        return loglik(family, point, keywords)

    top, ahead, behind = at(), [at((i, 1)) for i in range(k)], [at((i, -1)) for i in range(k)]
    information = mpmath.diag([2 * top - a - b for a, b in zip(ahead, behind)])
    for i, j in zip(*np.triu_indices(k, 1)):
        both = at((i, 1), (j, 1)) + at((i, -1), (j, -1))
        information[i, j] = information[j, i] = (ahead[i] + behind[i] + ahead[j] + behind[j] - 2 * top - both) / 2
    cov = information**-1
    step = cov * mpmath.matrix([(a - b) / 2 for a, b in zip(ahead, behind)])
    return (
        float(top),
        [float(step[i] * h[i]) for i in range(k)],
        [float(mpmath.sqrt(cov[i, i]) * h[i]) for i in range(k)],
    )
