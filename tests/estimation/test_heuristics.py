"""Each heuristic of the search and the classifier has a sample that comes out right with it, and wrong without it.

The witnesses are checks, which `test_witnesses.py` puts false verdicts to.
"""

import math

import numpy as np
import pytest
import reference
from scipy import optimize, stats
from scipy.special import expit

import thetahat as th
from thetahat.estimation import local, rounding, search, strategies
from thetahat.estimation.classifier import rules, witnesses
from thetahat.families.registry import FAMILIES

INF, LINE, POSITIVE = math.inf, "(-inf, inf)", "(0, inf)"
STRATEGIES = {
    name: each
    for module in vars(strategies).values()
    for name, each in getattr(module, "__dict__", {}).items()
    if isinstance(each, search.Strategy)
}
RULES = {rule.__name__: rule for rule in rules.RULES if rule.__module__ != witnesses.__name__}
CONDITIONS = {"value_is_rounding": search, "_quadrature_missed_mass": rounding, "_coefficients_are_far": local}
NEEDS = {}


def needs(heuristic):
    """The function makes a fit, and says whether it is right."""
    return lambda is_right: NEEDS.setdefault(heuristic, is_right)


@pytest.mark.parametrize("heuristic", [*STRATEGIES, *RULES, *CONDITIONS])
def test_a_sample_needs_it(heuristic, monkeypatch):
    assert NEEDS[heuristic]()
    monkeypatch.setattr(strategies, "STRATEGIES", [s for s in strategies.STRATEGIES if s != STRATEGIES.get(heuristic)])
    monkeypatch.setattr(rules, "RULES", [rule for rule in rules.RULES if rule != RULES.get(heuristic)])
    if heuristic in CONDITIONS:
        monkeypatch.setattr(CONDITIONS[heuristic], heuristic, lambda *_: np.False_)
    assert not NEEDS[heuristic]()


def reaches(fit, height):
    return fit.has_estimate and fit.loglik == pytest.approx(height, abs=1e-4)


def top(loglik, near):
    """The height of the maximum near a point, by SciPy's search."""
    return -optimize.minimize(lambda p: -loglik(*p), near, method="Nelder-Mead", tol=1e-9).fun


def top_of(family, near, **keywords):
    return top(lambda *values: reference.loglik(FAMILIES[family], dict(zip(near, values)), keywords), [*near.values()])


# The strategies


@needs("FEASIBLE_START")
def a_start_whose_support_ends_below_a_row():
    x = [0.3, 1.1, 2.0, 2.4, 9.0]
    height = top(lambda loc: stats.genextreme.logpdf(x, 0.5, loc, 1).sum(), [7.2])
    return reaches(th.fit("gev", x, fixed={"shape": -0.5, "scale": 1}), height)


@needs("STEPS")
def extra_zeros_at_one_edge():
    """The zeros beyond the last count become certain, which leaves a Poisson regression of the other rows."""
    rng = np.random.default_rng(21)
    x, z = rng.normal(size=80).round(2), rng.normal(size=80).round(2)
    y = rng.poisson(np.exp(0.3 + 0.5 * x)) * (rng.random(80) > expit(-2 + 0.5 * z))
    sides = (z <= z[y > 0].max(), z >= z[y > 0].min())
    height = max(top(lambda a, b, i=i: stats.poisson.logpmf(y, np.exp(a + b * x))[i].sum(), [0, 0]) for i in sides)
    fit = th.regress("zero_inflated_poisson", "y ~ x", {"y": y, "x": x, "z": z}, formulas={"p_zero": "~ z"})
    return fit.status == "no_maximum" and fit.loglik == pytest.approx(height, abs=1e-4)


@needs("LEVEL_SEPARATION")
def a_first_level_that_lies_apart():
    """Both other levels' predictors must move together."""
    fit = th.regress("categorical", "y ~ x", {"x": range(9), "y": list("cbbcbcaaa")})
    return "separate some levels" in fit.reason


@needs("ENUMERATION")
def three_values_with_nothing_between():
    pdf = "where(t == 1, where(x == 0, 0.9, 0.1), where(t == 2, 0.5, where(x == 0, 0.2, 0.8)))"
    three = th.Family("three", params={"t": "{1, 2, 3}"}, support="{0, 1}", pdf=pdf)
    fits = [th.fit(three, x) for x in ([0, 0, 0, 0, 1], [0, 1], [1] * 20)]
    return [fit.has_estimate and fit.params["t"] for fit in fits] == [1, 2, 3]


@needs("RANDOM_STARTS")
def a_peak_beside_a_plateau():
    """From the start, the function rises toward 0 as m shrinks."""

    def loglik(m):
        return 30 * math.exp(-(math.log(m / 20) ** 2)) - m / (1 + m)

    return reaches(th.maximize(loglik, {"m": 1}, bounds={"m": POSITIVE}), top(loglik, [20]))


@needs("OTHER_STARTS")
def all_left_censored():
    """A mean near 0 makes both rows certain."""
    fit = th.fit("zero_inflated_negative_binomial", [0, 2093], left_censored=[True, True], fixed={"p_zero": 0.67})
    return fit.loglik == 0


@needs("SPLIT_AND_MERGE")
def five_clusters():
    rng = np.random.default_rng(0)
    sds = np.exp(rng.normal(0, 0.5, 5))
    means, weights = np.cumsum((sds + np.roll(sds, 1)) * rng.uniform(1.2, 3.5, 5)), rng.dirichlet(np.full(5, 3))
    which = rng.choice(5, 300, p=weights)
    x = rng.normal(means[which], sds[which])
    for _ in range(500):  # EM, from the truth
        joint = weights * stats.norm.pdf(x[:, None], means, sds)
        shares = joint / joint.sum(1, keepdims=True)
        weights, means = shares.mean(0), x @ shares / shares.sum(0)
        sds = np.sqrt(((x[:, None] - means) ** 2 * shares).sum(0) / shares.sum(0))
    return th.fit("mixture(normal, 5)", x).loglik > np.log(joint.sum(1)).sum() - 1e-6


@needs("LOCATION_SCAN")
def a_tie_far_from_the_median():
    x = [-16.5, -12.6, -12.6, 8.6, 2.3, -7.2, -0.1]
    height = max(top(lambda loc: stats.cauchy.logpdf(x, loc, 0.2).sum(), [row]) for row in x)
    return reaches(th.fit("cauchy", x, fixed={"scale": 0.2}), height)


@needs("TRANSECTS")
def a_local_maximum_that_truncation_makes():
    """No unit fails, and all lie below the mean, so a narrow distribution makes them certain."""
    rows = {"x": [8.354, 7.643, 7.733], "truncated_below": [8.327, 7.49, 7.708], "right_censored": [True] * 3}
    return th.fit("inverse_gaussian", **rows, fixed={"mean": 8.417}).loglik == 0


@needs("ELEMENTAL_SUBSETS")
def outliers_with_leverage():
    rng = np.random.default_rng(0)
    x = np.append(rng.normal(size=72), 12 + rng.normal(size=24))
    y = np.append(2 * x[:72], rng.normal(-10, 3, 24)) + 0.02 * rng.standard_cauchy(96)
    height = top(lambda a, b, s: stats.cauchy.logpdf(y, a + b * x, np.exp(s)).sum(), [0.01, 2, -3])
    return reaches(th.regress("cauchy", "y ~ x", {"x": x, "y": y}), height)


@needs("SCATTERED_STARTS")
def a_steep_line_under_truncated_rows():
    z = np.array([-1.877, -1.22, -0.214, -0.133, 1.445, 0.644, 1.502, 0.27])
    y = np.array([8.747, -0.223, -6.467, 24.37, -1.09, -5.887, -6.93, -6.258])
    entry, alive = np.array([-13.1, -5.703, -6.93, 5.267, -15.07, -5.887, -11.74, -6.716]), np.isin(range(8), [2, 5])

    def loglik(a, b, s):
        law = stats.gumbel_r(a + b * z, s)
        return (np.where(alive, law.logsf(y), law.logpdf(y)) - law.logsf(entry)).sum()

    fit = th.regress("gumbel", "y ~ z", {"z": z, "y": y}, right_censored=alive, truncated_below=entry)
    return reaches(fit, top(loglik, [-51, -32, 7]))


@needs("TOWARD_LIMITS")
def a_pareto_regression_above_a_burrs_maximum():
    z = np.array([-1.257, -1.286, -0.133, -1.047, -2.55, -0.131, 0.743, -0.608])
    y, weights = np.array([9.521, 2.599, 4.268, 1.1, 50.51, 47.56, 3.14, 6.197]), np.array([1, 0.5, 1, 1, 0.5, 7, 7, 7])
    # The Pareto's minimum is the highest line, on the log scale, that lies under all the rows.
    line = optimize.linprog([-weights.sum(), -weights @ z], np.c_[z**0, z], np.log(y), bounds=(None, None)).x
    shape = weights.sum() / (weights @ (np.log(y) - line[0] - line[1] * z))
    height = weights @ (np.log(shape / y) - 1)
    fit = th.regress("burr", "y ~ z", {"z": z, "y": y}, weights=weights)
    return fit.status == "no_maximum" and fit.loglik == pytest.approx(height, abs=0.01)


@needs("USERS_START")
def a_line_that_only_the_user_knows():
    z = np.arange(3000.0)
    y = np.where(z % 5 < 2, 0, z**2 / 1000 * (1.5 - z % 2 / 2)) + 0.01 * np.random.default_rng(0).normal(size=3000)
    fit = th.regress("cauchy", "y ~ z", {"z": z, "y": y}, fixed={"scale": 0.01}, start={"loc:Intercept": 0, "loc:z": 0})
    return fit.loglik >= stats.cauchy.logpdf(y, 0, 0.01).sum()


@needs("ACTIVE_SETS")
def no_successes():
    return th.fit("bernoulli", [0, 0, 0], weights=[1, 2, 3]).status == "boundary"


@needs("BREAKPOINTS")
def a_truncated_laplace_that_peaks_at_its_least_row():
    x = np.array([-0.6, -2.5, -3.4, 1.0, 1.7, 0.2, 0.6, 0.1, 2.0, 1.0])
    entry = np.array([-0.7, -4.9, -3.6, -0.2, 0.8, -3.0, 0.1, -0.3, 0.4, 0.9])
    height = top_of("laplace", {"loc": -3.4, "scale": 1}, x=x, truncated_below=entry)
    return reaches(th.fit("laplace", x, truncated_below=entry), height)


@needs("COMPASS_SEARCH")
def a_higher_peak_close_by():
    def loglik(m):
        return 6 * math.exp(-50 * (m - 0.8) ** 2) - m * m / 2

    return reaches(th.maximize(loglik, {"m": -0.1}), top(loglik, [0.8]))


@needs("JUMPS")
def a_higher_point_beyond_a_jump():
    class Stepped(stats.rv_continuous):
        def _pdf(self, x):
            return stats.norm.pdf(x) * np.where(x > 0, 1.1, 0.9)

    stepped, x = Stepped(name="stepped"), np.array([-1.6, -0.7, -0.2, 0.0, 0.7, 1.7])
    fit = th.fit(stepped, x, fixed={"scale": 1})
    return fit.status == "not_converged" or reaches(fit, stepped.logpdf(x, -0.2 - 1e-9).sum())


@needs("POLISH")
def one_remote_row():
    """The errors must be those at the estimate, where the remote row's weight changes quickly."""
    z, noise = np.random.default_rng(4).normal(size=(2, 20))
    z, y = np.append(z, -1e8), np.append(z + noise > 0, True)
    fit = th.regress("bernoulli", "y ~ z", {"z": z, "y": y})
    columns = np.c_[z**0, z]
    predictor = columns @ list(fit.params.values())
    information = columns.T * expit(predictor) * expit(-predictor) @ columns
    return list(fit.se.values()) == pytest.approx(np.diag(np.linalg.inv(information)) ** 0.5, rel=1e-3, abs=0)


@needs("SEPARATION")
def all_but_two_rows_separated():
    return (
        "4 of the 6 rows" in th.regress("bernoulli", "y ~ z", {"z": [1, 2, 3, 3, 4, 5], "y": [0, 0, 0, 1, 1, 1]}).reason
    )


# What the search does with a local maximization


@needs("_coefficients_are_far")
def a_slope_of_a_million_errors():
    z, noise = np.random.default_rng(0).normal(size=(2, 20))
    y = z + 1e-6 * noise
    height = stats.norm.logpdf(y, np.polyval(np.polyfit(z, y, 1), z), 1e-6).sum()
    return reaches(th.regress("normal", "y ~ z", {"z": z, "y": y}, fixed={"sd": 1e-6}), height)


TWELVE = [0.8138, 5.7, 5.022, 4.439, 1.835, 3.344, 3.111, 2.398, 1.913, 1.906, 3.492, 5.402]


@needs("value_is_rounding")
def an_end_within_rounding_of_a_row():
    scale = np.tile([1.4, 1.7], 6)  # which gives each row an end of its own
    height = top(lambda *values: stats.genextreme.logpdf(TWELVE, *values, scale).sum(), [0.3, 3])
    return reaches(th.fit(stats.genextreme, TWELVE, fixed={"scale": scale}), height)


@needs("_quadrature_missed_mass")
def a_narrow_part_of_a_truncated_mixture():
    logpdf = "log(w * exp(-x^2 / 2) + (1 - w) * exp(-((x - a) / s)^2 / 2) / s) - log(2 * pi) / 2"
    mixture = th.Family("mixture", params={"w": "(0, 1)", "a": LINE, "s": POSITIVE}, support=LINE, logpdf=logpdf)
    x = [-0.725, -0.782, 0.267, -0.249, 0.126, 0.843, 0.858, 0.475, -0.451]
    x += [12.985, 12.984, 12.993, 12.999, 12.981, 12.977]

    def loglik(w, a, s):
        return np.log((w * stats.norm.pdf(x) + (1 - w) * stats.norm.pdf(x, a, s)) / (1 - w * stats.norm.cdf(-1))).sum()

    return reaches(th.fit(mixture, x, truncated_below=-1), top(loglik, [0.6, 12.99, 0.01]))


# The classifier


@needs("stalled_on_breakpoints")
def an_end_on_the_last_edge():
    rows = {"interval": (np.arange(4.0), np.arange(1.0, 5)), "weights": np.array([11, 10, 10, 9])}
    height = top_of("generalized_pareto", {"scale": 3.7, "shape": -0.9}, **rows)
    return reaches(th.fit("generalized_pareto", **rows), height)


@needs("supremum_outside_singularities")
def a_run_beside_a_singularity():
    """To pass 0, the one density would have to be above 1, on rows that are spread over 15."""
    rows = {"x": [0.607, 10.655, -4.545], "truncated_below": [-3.819, -1.508, -4.545]}
    fit = th.fit("gev", **rows, right_censored=[False, True, True])
    return fit.status == "no_maximum" and fit.loglik < 0


@needs("tie")
def two_rows_far_apart():
    return th.fit("cauchy", [-3, 3], fixed={"scale": 1}).status == "not_identified"


@needs("ends_close_in")
def one_value_and_a_bound_that_agrees():
    return th.fit("uniform", [2.044, 1.954], left_censored=[True, False]).loglik == INF


@needs("out_of_range")
def a_gamma_of_shape_1e18():
    return th.fit("gamma", 1e9 + np.array([0.1, 0.5, 0.6, 0.9, 1.7])).status == "not_converged"


@needs("perfect_fit")
def no_failures():
    return "No failure" in th.fit("weibull", [1, 2, 3], right_censored=[True] * 3).reason


@needs("limits")
def a_tail_lighter_than_the_exponential():
    limit = th.fit("lomax", [1, 2, 3, 4, 5]).limit
    return limit is not None and limit.params == pytest.approx({"rate": 1 / 3})


@needs("only_singularities")
def two_rows_for_a_gev():
    return th.fit("gev", [-0.1465, -0.06], truncated_above=[2.5, 4.05], fixed={"loc": 0}).status == "no_maximum"


@needs("formula_at_end")
def a_shape_of_minus_one_in_the_last_row():
    rng = np.random.default_rng(1)
    z = np.linspace(0, 1, 40)
    data = {"z": z, "y": stats.genpareto.rvs(0.5 - 2 * z, random_state=rng)}
    return "an end of its range" in th.regress("generalized_pareto", "y ~ z", data, formulas={"shape": "~ z"}).reason


@needs("flat_between_bounds")
def a_box_of_known_width():
    fit = th.fit(th.Family("box", params={"t": LINE}, support="(t - 1/2, t + 1/2)", pdf="1"), [2.8, 3.0, 3.4])
    return fit.has_estimate and fit.params["t"] == pytest.approx(3.1)


@needs("whole_numbers")
def an_unknown_total():
    pdf, x = "choose(N, x) * 0.4^x * 0.6^(N - x)", [4, 7, 8]
    fit = th.fit(th.Family("total", params={"N": "1, 2, ..."}, support="{0, 1, ..., N}", pdf=pdf), x)
    return reaches(fit, max(stats.binom.logpmf(x, n, 0.4).sum() for n in range(8, 50)))


@needs("lost_to_rounding")
def a_formula_that_cancels():
    """Near r = 0 it is uniform, with an information of 1/12 a row. Any other error is a wrong number."""
    tilted = th.Family("tilted", params={"r": LINE}, support="(0, 1)", pdf="r * exp(r * x) / (exp(r) - 1)")
    fits = [th.fit(tilted, [0.2, 0.8 + offset]) for offset in (1e-8, 2e-8, 5e-8)]
    return all(fit.status == "not_converged" or fit.se["r"] == pytest.approx(6**0.5, rel=0.01) for fit in fits)


@needs("end_on_a_row")
def a_density_that_is_infinite_at_its_ends():
    return "an end of the support" in th.fit(stats.arcsine, TWELVE).reason


@needs("outdone")
def ripples_all_the_way_up():
    """The top is at exp(60), more ripples away than the polls will climb."""

    def loglik(m):
        return 5 * math.cos(2 * math.pi * math.log(m)) - abs(math.log(m) - 60)

    return th.maximize(loglik, {"m": 1}, bounds={"m": POSITIVE}).status == "not_converged"


@needs("infinite_function")
def a_pole_at_an_end():
    fit = th.maximize(lambda p: -math.log(1 - p), {"p": 0.5}, bounds={"p": "[0, 1]"})
    return fit.status == "no_maximum" and fit.loglik == INF
