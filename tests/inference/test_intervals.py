"""Intervals for parameters: exact ones against SciPy, the profile against a brute-force one, and the default's."""

import numpy as np
import pytest
from scipy import optimize, stats

import thetahat as th

RNG = np.random.default_rng(4)
NORMAL = RNG.normal(5, 2, 9)
TIMES = RNG.exponential(3, 11)
DROP = stats.chi2.ppf(0.95, 1) / 2


def close(found, expected, rel=1e-7):
    assert tuple(found) == pytest.approx(tuple(expected), rel=rel, abs=1e-12)


@pytest.mark.parametrize("successes", [0, 1, 7, 12])
@pytest.mark.parametrize(("side", "alternative"), [("both", "two-sided"), ("lower", "greater"), ("upper", "less")])
def test_clopper_pearson(successes, side, alternative):
    expected = stats.binomtest(successes, 12, alternative=alternative).proportion_ci(0.9)
    for fit in (
        th.fit("binomial", [successes], trials=12),
        th.fit("bernoulli", np.arange(12) < successes),
        th.fit("bernoulli", [1, 0], weights=[successes, 12 - successes]),
    ):
        interval = fit.ci(0.9, side=side)["p"]
        close(interval, expected)
        assert interval.description == "exact (Clopper-Pearson)"


def test_garwood_with_exposure_and_with_no_events():
    close(th.fit("poisson", [2, 5], exposure=[1.5, 4]).ci()["rate"], stats.chi2.ppf([0.025, 0.975], [14, 16]) / 11)
    close(th.fit("poisson", [0, 0, 0]).ci(side="upper")["rate"], (0, -np.log(0.05) / 3))


@pytest.mark.parametrize(("family", "change"), [("normal", np.asarray), ("lognormal", np.exp)])
def test_student_and_chi_square(family, change):
    centre, spread = th.fit(family, change(NORMAL)).ci().values()
    close(centre, stats.ttest_1samp(NORMAL, 0).confidence_interval())
    close(spread, np.sqrt(9 * NORMAL.var() / stats.chi2.ppf([0.975, 0.025], 8)))


def test_normal_with_one_parameter_known():
    close(th.fit("normal", NORMAL, fixed={"sd": 2}).ci()["mean"], stats.norm.interval(0.95, NORMAL.mean(), 2 / 3))
    upper = np.sqrt(((NORMAL - 5) ** 2).sum() / stats.chi2.ppf(0.05, 9))
    close(th.fit("normal", NORMAL, fixed={"mean": 5}).ci(side="upper")["sd"], (0, upper))


def test_exponential_allows_for_one_more_failure_unless_the_test_ends_at_one():
    close(th.fit("exponential", TIMES).ci()["rate"], stats.chi2.ppf([0.025, 0.975], 22) / (2 * TIMES.sum()))
    end = np.sort(TIMES)[5]
    x = np.minimum(TIMES, end)
    close(th.fit("exponential", x, event=end >= TIMES).ci()["rate"], stats.chi2.ppf([0.025, 0.975], 12) / (2 * x.sum()))
    x = np.minimum(TIMES, end + 0.01)
    close(
        th.fit("exponential", x, event=end >= TIMES).ci()["rate"],
        stats.chi2.ppf([0.025, 0.975], [12, 14]) / (2 * x.sum()),
    )


def test_exact_is_refused_where_there_is_none():
    with pytest.raises(th.InputError, match="No exact interval"):
        th.fit("weibull", TIMES).ci(method="exact")


def test_ends_of_a_uniform():
    top, span = TIMES.max(), np.ptp(TIMES)
    close(th.fit("uniform", TIMES, fixed={"low": 0}).ci()["high"], (top, top * 0.05 ** (-1 / 11)))
    close(th.fit("uniform", TIMES).ci()["high"], (top, top + span * (0.05 ** (-1 / 10) - 1)))
    close(th.fit("uniform", TIMES).ci(method="profile")["high"], (top, top + span * np.expm1(DROP / 11)), 1e-6)


def test_a_pareto_is_exact_and_its_calibrated_minimum_is_near():
    x = 2 * (1 + np.random.default_rng(1).pareto(3, 40))
    fit, total = th.fit("pareto", x), np.log(x / x.min()).sum()
    gap = stats.f.ppf(0.95, 2, 78) * total / (39 * 40)  # of log(min(x) / minimum)
    close(fit.ci()["minimum"], (x.min() * np.exp(-gap), x.min()))
    close(fit.ci()["shape"], stats.chi2.ppf([0.025, 0.975], 78) / (2 * total))
    close(th.fit("pareto", x, fixed={"shape": 3}).ci()["minimum"], (x.min() * 0.05 ** (1 / 120), x.min()))
    known = th.fit("pareto", x, fixed={"minimum": 2}).ci()["shape"]
    close(known, stats.chi2.ppf([0.025, 0.975], 80) / (2 * np.log(x / 2).sum()))
    low, high = fit.ci(method="calibrated")["minimum"]
    assert high == x.min() and np.log(high / low) == pytest.approx(gap, rel=0.04)


def test_laplace_profile_has_a_closed_form():
    total = lambda loc: np.abs(NORMAL - loc).sum()  # noqa: E731
    intervals = th.fit("laplace", NORMAL).ci(method="profile")
    least = total(np.median(NORMAL))
    close([9 * np.log(total(end) / least) for end in intervals["loc"]], [DROP] * 2, 1e-5)
    close([9 * np.log(9 * end / least) + least / end - 9 for end in intervals["scale"]], [DROP] * 2, 1e-5)


def test_censored_weibull_profile_by_brute_force():
    x, event = np.minimum(TIMES, 3), TIMES < 3

    def loglik(shape, scale):
        law = stats.weibull_min
        return law.logpdf(x[event], shape, scale=scale).sum() + law.logsf(x[~event], shape, scale=scale).sum()

    fit = th.fit("weibull", x, event=event)
    for name, interval in fit.ci(method="profile").items():
        for end in interval:
            at = (lambda v: loglik(end, np.exp(v))) if name == "shape" else (lambda v: loglik(np.exp(v), end))  # noqa: B023
            best = -optimize.minimize_scalar(lambda v: -at(v), (0, 0.1)).fun  # noqa: B023
            assert fit.loglik - best == pytest.approx(DROP, abs=1e-5)


def test_wald_is_the_estimate_and_its_error():
    fit = th.fit("gamma", TIMES)
    close(fit.ci(0.8, "wald")["shape"], stats.norm.interval(0.8, fit.params["shape"], fit.se["shape"]))
    assert th.fit("poisson", [0, 0]).ci(method="wald")["rate"].method == "profile"  # an edge has no error


def test_the_default_tends_to_the_plain_profile():
    shifts = []
    for n in (10, 100, 10_000):
        fit = th.fit("weibull", np.random.default_rng(n).weibull(2, n))
        default, plain = (fit.ci(method=method)["shape"] for method in ("auto", "profile"))
        assert (default.method, plain.method) == ("modified", "profile")
        shifts.append(np.abs(np.subtract(default, plain)).max() / fit.se["shape"])
    assert 1 > shifts[0] > shifts[1] > shifts[2] and shifts[2] < 0.02


def test_the_default_covers_where_the_plain_profile_does_not():
    x = np.sort(np.random.default_rng(0).weibull(1.5, (1500, 20)))
    keywords = {"event": np.tile(np.arange(20) < 4, 1500), "by": np.repeat(np.arange(1500), 20)}
    fits = th.fit_groups("weibull", np.minimum(x, x[:, 3:4]).ravel(), **keywords)
    default, plain = (fits.ci(method=method)["shape"] for method in ("auto", "profile"))
    assert np.mean((plain[0] < 1.5) & (plain[1] > 1.5)) < 0.89
    assert np.mean((default[0] < 1.5) & (default[1] > 1.5)) > 0.92


def test_no_failures_bound_only_the_scale():
    intervals = th.fit("weibull", [1500] * 10, event=False).ci()
    assert tuple(intervals["shape"]) == (0, np.inf)
    close(intervals["scale"], (1500, np.inf), 1e-4)
    close(th.fit("exponential", [1500] * 10, event=False).ci(side="upper")["rate"], (0, -np.log(0.05) / 15000), 1e-6)


def test_counts_that_are_all_the_least_possible():
    close(th.fit("geometric", [1] * 20).ci(method="exact")["p"], (0.025 ** (1 / 20), 1), 1e-6)
    low, high = th.fit("zipf", [1] * 20).ci()["exponent"]
    assert stats.zipf.pmf(1, low) ** 20 == pytest.approx(0.025, rel=1e-5) and high == np.inf


@pytest.mark.parametrize("keywords", [{"level": 95}, {"level": "high"}, {"method": "jackknife"}, {"side": "left"}])
def test_bad_confidence(keywords):
    with pytest.raises(th.InputError, match=next(iter(keywords))):
        th.fit("normal", NORMAL).ci(**keywords)
