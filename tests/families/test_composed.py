"""Families made from families. `test_contract.py` holds their distributions to SciPy's; this is about their fits."""

import math
import pickle

import numpy as np
import pytest
from chunking import Large, tiny_limits  # noqa: F401
from scipy import optimize, stats
from scipy.special import expit

import thetahat as th

RNG = np.random.default_rng(7)
TWO = np.r_[RNG.normal(0, 1, 70), RNG.normal(5, 1.5, 130)]
BEARINGS = [17.88, 28.92, 33.00, 41.52, 42.12, 45.60, 48.40, 51.84, 51.96, 54.12, 55.56, 67.80]
BEARINGS += [68.64, 68.64, 68.88, 84.12, 93.12, 98.64, 105.12, 105.84, 127.92, 128.04, 173.40]
LIVES = np.c_[40 * RNG.weibull(0.8, 120), 20 * RNG.weibull(6, 120)]
ENDED, CAUSE = np.minimum(LIVES.min(1), 21), np.where(LIVES.min(1) < 21, LIVES.argmin(1) + 1, 0)


def top(loglik, near):
    found = optimize.minimize(lambda p: -loglik(*p), near, method="Nelder-Mead", tol=1e-11, options={"maxfev": 20_000})
    return found.x, -found.fun


def em(x, means, steps=2000):
    """The weights, means and standard deviations that EM reaches from these means."""
    weights, sds = np.full(len(means), 1 / len(means)), np.ones(len(means))
    for _ in range(steps):
        shares = weights * stats.norm.pdf(x[:, None], means, sds)
        shares /= shares.sum(1, keepdims=True)
        weights, means = shares.mean(0), x @ shares / shares.sum(0)
        sds = np.sqrt(((x[:, None] - means) ** 2 * shares).sum(0) / shares.sum(0))
    return np.c_[weights, means, sds].ravel(), shares


# Mixtures


def test_two_normals_agree_with_em():
    fit, (expected, shares) = th.fit(th.mixture("normal", 2), TWO), em(TWO, np.array([0.0, 5]))
    assert list(fit.params) == ["weight_1", "mean_1", "sd_1", "weight_2", "mean_2", "sd_2"]
    assert list(fit.params.values()) == pytest.approx(expected, rel=1e-6)
    assert fit.memberships() == pytest.approx(shares, abs=1e-6)
    assert fit.aic == pytest.approx(10 - 2 * fit.loglik)
    assert tuple(fit.ci()["weight_2"]) == pytest.approx([1 - end for end in fit.ci()["weight_1"]][::-1], abs=1e-4)


def test_ten_components():
    means = np.cumsum([0, 7, 9, 6, 12, 7, 8, 6, 15, 7.0])
    x = np.random.default_rng(1).normal(means.repeat([30, 80, 20, 60, 40, 25, 90, 30, 15, 50]))
    assert list(th.fit("mixture(normal, 10)", x).params.values()) == pytest.approx(em(x, means)[0], rel=1e-5, abs=1e-7)


def test_hasselblads_death_notices():
    """As Titterington, Smith and Makov (1985) give them."""
    fit = th.fit("mixture(poisson, 2)", range(10), weights=[162, 267, 271, 185, 111, 61, 27, 8, 3, 1])
    assert [fit.params[name] for name in ("weight_1", "rate_1", "rate_2")] == pytest.approx(
        [0.3599, 1.2561, 2.6634], abs=1e-4
    )


@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e6, -3e8), (-1, 0)])
def test_units_and_order_change_nothing(unit, origin):
    plain, other = th.fit("mixture(normal, 2)", TWO), th.fit("mixture(normal, 2)", origin + unit * TWO[::-1])
    assert other.loglik == pytest.approx(plain.loglik - len(TWO) * math.log(abs(unit)))
    assert other.params["weight_1"] == pytest.approx(plain.params["weight_1" if unit > 0 else "weight_2"])


def test_components_are_numbered_by_median_whatever_the_start():
    x = np.r_[RNG.normal(0, 3, 150), RNG.normal(-1, 0.3, 100)]
    fit = th.fit("mixture(normal, 2)", x, start={"mean_1": 0, "sd_1": 3, "mean_2": -1, "sd_2": 0.3})
    assert list(fit.params.values()) == pytest.approx(em(x, np.array([-1.0, 0.5]))[0], rel=1e-5)


def test_labels_do_not_switch_among_replicates_or_groups():
    x = np.r_[RNG.normal(0, 3, 150), RNG.normal(0, 0.5, 150)]
    replicates = th.fit("mixture(normal, 2)", x).bootstrap(40, rng=0).replicates
    assert (replicates["mean_1"] <= replicates["mean_2"]).all()
    fits = th.fit_groups("mixture(normal, 2)", TWO, by=np.arange(200) % 2)
    assert fits[1].params == pytest.approx(th.fit("mixture(normal, 2)", TWO[1::2]).params, rel=1e-6)


def test_a_fixed_weight_leaves_the_rest_to_the_others():
    x = np.r_[TWO, RNG.normal(14, 1, 50)]
    fit = th.fit("mixture(normal, 3, shared=sd)", x, fixed={"weight_3": 0.2})

    def loglik(w, a, b, c, sd):
        return np.log(stats.norm.pdf(x[:, None], [a, b, c], sd) @ [w, 0.8 - w, 0.2]).sum()

    found, height = top(loglik, [0.25, 0, 5, 14, 1.2])
    assert fit.loglik == pytest.approx(height)
    assert (fit.params["weight_1"], fit.params["weight_2"]) == pytest.approx((found[0], 0.8 - found[0]), abs=1e-6)
    assert fit.loglik_at(weight_2=0.5) == pytest.approx(loglik(0.3, *found[1:]), abs=1e-4)


def test_weights_must_sum_to_one():
    with pytest.raises(th.InputError, match=r"weight_1 \+ weight_2 must be 1; it is 0.9"):
        th.fit("mixture(normal, 2)", TWO, fixed={"weight_1": 0.4, "weight_2": 0.5})
    with pytest.raises(th.InputError, match="must be under 1"):
        th.fit("mixture(normal, 3)", TWO, fixed={"weight_1": 0.6, "weight_2": 0.5})


def test_a_splice_has_the_shares_on_each_side():
    x = np.r_[stats.truncnorm.rvs(-5, 1, 8, 2, 60, random_state=1), 10 + RNG.exponential(4, 40)]
    fit = th.fit(th.mixture(th.truncated("normal", above=10), th.truncated("exponential", below=10)), x)
    assert (fit.params["weight_1"], fit.params["rate_2"]) == pytest.approx((0.6, 1 / (x[60:] - 10).mean()))


def test_censored_rows_have_memberships_from_the_tails():
    fit = th.fit("mixture(normal, 2)", np.minimum(TWO, 6), right_censored=TWO > 6)
    w, m, s = np.reshape(list(fit.params.values()), (2, 3)).T
    joint = w * stats.norm.sf(6, m, s)
    assert fit.memberships()[TWO.argmax()] == pytest.approx(joint / joint.sum(), rel=1e-6)


def test_a_regression_drives_each_component():
    z, first = RNG.uniform(-2, 2, 200), RNG.random(200) < 0.4
    y = np.where(first, -1 - 2 * z, 1 + 1.5 * z) + RNG.normal(0, 0.5, 200)

    def loglik(w, a, b, c, d, sd):
        return np.log(w * stats.norm.pdf(y, a + b * z, sd) + (1 - w) * stats.norm.pdf(y, c + d * z, sd)).sum()

    fit, (found, _) = (
        th.regress("mixture(normal, 2, shared=sd)", "y ~ z", {"y": y, "z": z}),
        top(loglik, [0.4, -1, -2, 1, 1.5, 0.5]),
    )
    names = ["weight_1", "mean_1:Intercept", "mean_1:z", "mean_2:Intercept", "mean_2:z", "sd"]
    assert [fit.params[name] for name in names] == pytest.approx(found, abs=1e-5)
    assert fit.params["weight_2"] == pytest.approx(1 - found[0], abs=1e-5)
    assert fit.pvalues["mean_2:z"] < 1e-10


def test_a_formula_for_a_weight():
    z = RNG.normal(size=200)
    y = np.where(RNG.random(200) < expit(z), RNG.poisson(2, 200), RNG.poisson(12, 200))

    def loglik(a, b, low, high):
        return np.log(
            expit(a + b * z) * stats.poisson.pmf(y, low) + expit(-a - b * z) * stats.poisson.pmf(y, high)
        ).sum()

    fit = th.regress("mixture(poisson, 2)", "y ~ 1", {"y": y, "z": z}, formulas={"weight_1": "~ z"})
    found, height = top(loglik, [0, 1, 2, 12])
    assert (fit.loglik, fit.params["weight_1:z"]) == pytest.approx((height, found[1]), abs=1e-5)
    assert "weight_1:z" in str(fit) and fit.memberships().shape == (200, 2)


def test_exposure_reaches_every_component():
    time = RNG.uniform(0.5, 3, 150)
    k = RNG.poisson(time * np.where(RNG.random(150) < 0.5, 1, 8))

    def loglik(w, a, b):
        return np.log(w * stats.poisson.pmf(k, a * time) + (1 - w) * stats.poisson.pmf(k, b * time)).sum()

    assert th.fit("mixture(poisson, 2)", k, exposure=time).loglik == pytest.approx(top(loglik, [0.5, 1, 8])[1])


def test_components_may_be_scipys_or_typed():
    typed = th.Family(
        "bell", params={"m": "(-inf, inf)", "s": "(0, inf)"}, support="(-inf, inf)", pdf="phi((x - m) / s) / s"
    )
    fit = th.fit(th.mixture(typed, stats.norm), TWO)
    assert fit.loglik == pytest.approx(th.fit("mixture(normal, 2)", TWO).loglik)
    assert pickle.loads(pickle.dumps(fit)).params == fit.params


# Verdicts


def test_a_component_on_a_few_close_rows_is_no_candidate():
    x = np.r_[TWO, 9.5, 9.5001, 9.5002]
    fit = th.fit("mixture(normal, 3)", x, start={"mean_3": 9.5, "sd_3": 1e-4, "weight_3": 0.015})
    assert min(value for name, value in (fit.limit or fit).params.items() if name.startswith("sd")) > 0.1


def test_components_that_coincide_give_the_smaller_model():
    counts = [2, 3, 3, 4, 2, 3, 4, 3]
    fit = th.fit("mixture(poisson, 2)", counts)
    assert fit.status == "no_maximum" and fit.limit.params == pytest.approx({"rate": 3})
    assert fit.loglik == pytest.approx(stats.poisson.logpmf(counts, 3).sum())
    assert th.fit("mixture(poisson, 3)", counts).limit.family.name == "poisson"
    assert th.fit("competing(exponential, 2)", BEARINGS).limit.params == pytest.approx({"rate": 1 / np.mean(BEARINGS)})


def test_a_components_limit_is_the_wholes():
    fit = th.fit("hurdle(lomax)", [0, 0, 1, 2, 3, 4, 5])
    assert fit.limit.family.name == "hurdle(exponential)"
    assert fit.limit.params == pytest.approx({"rate": 1 / 3, "p_zero": 2 / 7})


def test_the_three_parameter_weibull():
    found, height = top(lambda c, loc, scale: stats.weibull_min.logpdf(BEARINGS, c, loc, scale).sum(), [1.6, 15, 64])
    fit = th.fit("shifted(weibull)", BEARINGS)
    assert [fit.params[name] for name in ("shape", "threshold", "scale")] == pytest.approx(found, rel=1e-5)
    assert fit.loglik == pytest.approx(height)


def test_a_threshold_that_runs_to_the_least_value():
    fit = th.fit("shifted(weibull)", 5 + stats.weibull_min.ppf(np.arange(0.5, 25) / 25, 0.6))
    assert (fit.status, fit.loglik) == ("no_maximum", math.inf)
    assert "fix the threshold" in fit.reason


def test_a_threshold_that_runs_to_minus_infinity():
    x = 50 - stats.expon.ppf(np.arange(0.5, 40) / 40)
    fit = th.fit("shifted(lognormal)", x)
    assert fit.status == "no_maximum" and fit.limit.params == pytest.approx({"mean": x.mean(), "sd": x.std()})


def test_only_failures_bound_a_threshold():
    fit = th.fit("shifted(exponential)", [1, 4, 5, 7, 10], event=[0, 1, 1, 1, 0])
    assert fit.status == "boundary" and fit.params == pytest.approx({"rate": 3 / 10, "threshold": 4})


def test_no_plateau_is_no_cure():
    fit = th.fit("cure(exponential)", [1, 2, 3, 9], event=[1, 0, 1, 1])
    assert fit.status == "boundary" and fit.params == pytest.approx({"rate": 3 / 15, "p_cure": 0})


def test_a_cured_share_has_no_mean_and_no_high_quantile():
    fit = th.fit("cure(exponential)", [1, 2, 3, 500, 500], event=[1, 1, 1, 0, 0])
    assert fit.params == pytest.approx({"rate": 0.5, "p_cure": 0.4})
    assert fit.quantile([0.3, 0.7]).value == pytest.approx([2 * math.log(2), math.inf])
    with pytest.raises(th.NoEstimateError, match="never end"):
        fit.mean()


def test_a_study_of_a_cured_share_has_the_binomial_bound():
    study = th.study("cure(exponential)", at={"rate": 1, "p_cure": 0.3}, n=50, replicates=200, rng=0)
    assert study["p_cure"].cramer_rao == pytest.approx(0.3 * 0.7 / 50, rel=1e-3)


# Causes


def apart(cause):
    shape, _, scale = stats.weibull_min.fit(stats.CensoredData.right_censored(ENDED, cause != CAUSE), floc=0)
    return [shape, scale]


def test_known_causes_split_the_likelihood():
    labels = np.array(["running", "Seal", "bearing"])[CAUSE]
    labels[np.flatnonzero(CAUSE == 1)[:3]] = "seal "
    fit = th.fit("competing(weibull, 2)", ENDED, event=CAUSE > 0, cause=labels)
    assert list(fit.params.values()) == pytest.approx(apart(2) + apart(1), rel=1e-4)
    assert "1 is 'bearing'" in str(fit)
    assert fit.sf(10).value == pytest.approx(
        np.prod([stats.weibull_min.sf(10, c, 0, s) for c, s in map(apart, (1, 2))]), rel=1e-4
    )


def test_causes_of_intervals_under_truncation():
    """With constant hazards, the cause is independent of the time."""
    lower, upper, cause = np.array([0, 0, 1, 2, 2, 3]), np.array([1, 2, 3, 4, 3, np.inf]), [1, 2, 1, None, 1, None]
    fit = th.fit("competing(exponential, 2)", interval=(lower, upper), cause=cause, truncated_above=[9] * 5 + [np.inf])

    def loglik(rate):
        return np.log(np.exp(-rate * lower) - np.exp(-rate * upper)).sum() - 5 * np.log1p(-np.exp(-9 * rate))

    (rate,), _ = top(loglik, [0.3])
    assert fit.params == pytest.approx({"rate_1": rate * 3 / 4, "rate_2": rate / 4}, rel=1e-6)


@pytest.mark.usefixtures("tiny_limits")
def test_labels_mean_the_same_in_every_chunk():
    rows = np.argsort(-CAUSE).repeat(30)
    table = Large({"t": ENDED[rows], "failed": CAUSE[rows] > 0, "why": np.array(["", "a", "b"])[CAUSE[rows]]})
    fit = th.fit("competing(weibull, 2)", "t", data=table, event="failed", cause="why")
    assert list(fit.params.values()) == pytest.approx(apart(1) + apart(2), rel=1e-4)


@pytest.mark.parametrize(
    ("family", "cause", "message"),
    [
        ("weibull", [1, 2, None], "is for competing risks"),
        ("competing(weibull, 2)", ["a", "b", "c"], "3 causes"),
        ("competing(weibull, 2)", [1, 2, 1], "only for failures"),
    ],
)
def test_causes_that_cannot_be(family, cause, message):
    with pytest.raises(th.InputError, match=message):
        th.fit(family, [1, 2, 3], event=[1, 1, 0], cause=cause)


# Tests and comparisons


def test_the_number_of_components_is_tested_by_simulation():
    counts = stats.poisson.rvs(3, size=60, random_state=4)
    null, both = th.fit("poisson", counts), th.fit("mixture(poisson, 2)", counts)
    test = th.lr_test(null, both)
    assert "simulated" in test.method and test.pvalue > 0.05


def test_a_threshold_is_tested_by_simulation():
    """For an exponential the ratio is a function of the least value over the total, whose law is known."""
    x = np.array([0.9, 1.2, 1.9, 2.6, 3.4, 4.4, 7.1, 12.5])
    test = th.lr_test(th.fit("exponential", x), th.fit("shifted(exponential)", x))
    assert "simulated" in test.method
    assert test.pvalue == pytest.approx((1 - 8 * x.min() / x.sum()) ** 7, abs=0.07)


def test_compare_tries_the_usual_ones_for_life_data():
    rng = np.random.default_rng(1)  # its own, so that the order of the tests does not matter
    lives = np.where(rng.random(400) < 0.5, np.inf, 10 * rng.weibull(3, 400))
    ranked = th.compare(np.minimum(lives, 30), event=lives < 30)
    assert ranked[0].family.name == "cure(weibull)"
    assert th.compare(ENDED, event=CAUSE > 0, cause=CAUSE)[0].family.name.startswith("competing(")


# Large samples, shared and fixed values, and ends that move


def test_a_large_sample_is_condensed_for_the_search():
    x = np.random.default_rng(3).normal(np.repeat([0, 6], 15_000), np.repeat([1, 0.5], 15_000))
    fit, by_weight = th.fit("mixture(normal, 2)", x), th.fit("mixture(normal, 2)", x, weights=np.ones(len(x)))
    assert list(fit.params.values()) == pytest.approx(em(x, np.array([0.0, 6]), 30)[0], abs=1e-8)
    assert fit.se == pytest.approx(by_weight.se, rel=1e-5)


def test_a_shared_parameter_is_a_special_case():
    null, both = th.fit("mixture(normal, 2, shared=sd)", TWO), th.fit("mixture(normal, 2)", TWO)
    assert th.lr_test(null, both).pvalue == pytest.approx(stats.chi2.sf(2 * (both.loglik - null.loglik), 1))


def test_a_component_that_vanishes_takes_its_fixed_values_along():
    x = stats.norm.ppf(np.arange(0.5, 40) / 40)
    fit = th.fit("mixture(normal, uniform)", x, fixed={"low_2": -9, "high_2": 9})
    assert fit.limit.params == pytest.approx({"mean": 0, "sd": x.std()}, abs=1e-9)
    with pytest.raises(th.InputError, match="jumps wherever low_2"):
        th.fit("mixture(normal, uniform)", x)


def test_an_infinite_quantile_has_the_bound_at_which_the_tails_bound_passes_it():
    fit = th.fit("cure(exponential)", [1, 2, 3, 500, 500], event=[1, 1, 1, 0, 0])
    low, high = fit.quantile([0.7, 0.999]).ci
    assert fit.cdf(low[0]).ci.high == pytest.approx(0.7, abs=1e-4)
    assert low[1] == high[0] == high[1] == math.inf


def test_a_uniform_background_holds_the_rows_on_its_ends():
    x = np.r_[stats.norm.ppf(np.arange(0.5, 60) / 60), -9, -6, 5, 9]
    found, _ = top(lambda w, m, s: np.log(w * stats.norm.pdf(x, m, s) + (1 - w) / 18).sum(), [0.9, 0.1, 1])
    fit = th.fit("mixture(normal, uniform)", x, fixed={"low_2": -9, "high_2": 9})
    assert (fit.params["weight_1"], fit.params["sd_1"]) == pytest.approx(found[[0, 2]], rel=1e-5)


@pytest.mark.parametrize(
    ("family", "x", "params"),
    [
        ("negated(pareto)", [-1, -math.e, -(math.e**2)], {"shape": 1, "minimum": 1}),
        ("logged(uniform, base=2)", [2, 5, 8], {"low": 1, "high": 3}),
        ("hurdle(uniform_from_0)", [0, 1, 4, 0], {"top": 4, "p_zero": 0.5}),
        ("hurdle(pareto)", [0, 1, math.e, math.e**2], {"shape": 1, "minimum": 1, "p_zero": 0.25}),
        ("cure(pareto)", [1, math.e, math.e**2], {"shape": 1, "minimum": 1, "p_cure": 0}),
    ],
)
def test_an_end_that_moves_rests_on_a_row(family, x, params):
    if "from_0" in family:
        family = th.hurdle(th.Family("flat", params={"top": "(0, inf)"}, support="(0, top]", pdf="1 / top"))
    fit = th.fit(family, x)
    assert fit.status == "boundary" and fit.params == pytest.approx(params)


def test_a_p_value_beyond_the_reach_of_a_thresholds_profile_is_a_bound():
    rng = np.random.default_rng(1)
    rows = {"y": 100 + rng.gamma(4, 3, 160), "z": rng.normal(size=160)}
    fit = th.regress("shifted(gamma)", "y ~ z", rows)
    assert fit.pvalues["mean:Intercept"] == pytest.approx(2 * stats.norm.sf(8), rel=1e-6, abs=0)


@pytest.mark.parametrize("rows", [4, 9])
def test_a_small_narrow_cluster_that_stands_apart_is_a_component(rows):
    rng = np.random.default_rng(0)
    bulk, cluster = rng.normal(0, 1, 200), rng.normal(8, 0.05, rows)
    fit = th.fit("mixture(normal, 2)", np.r_[bulk, cluster])
    found = [fit.params[name] for name in ("weight_2", "mean_2", "sd_2")]
    assert found == pytest.approx([rows / (200 + rows), cluster.mean(), cluster.std()], rel=1e-6)
