import numpy as np
import pytest
from regression_twins import KINDS, judge, near_separation
from scipy import optimize, stats

import thetahat as th
from thetahat.families.registry import FAMILIES
from thetahat.likelihood.distribution import draw


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_hard_regressions_agree_with_a_linear_program_and_scipy(kind):
    for seed in range(2):
        twin = kind(np.random.default_rng(seed))
        judge(twin, th.regress(twin.family, twin.formula, twin.data, **twin.keywords), intervals=False)


def test_a_profile_that_falls_very_slowly_still_has_its_end():
    twin = near_separation(np.random.default_rng(17))
    fit = th.regress(twin.family, twin.formula, twin.data)
    assert 1e4 < fit.ci()["p:dose"].high < np.inf
    judge(twin, fit)


@pytest.mark.parametrize("name", [name for name, family in FAMILIES.items() if family.regress])
def test_an_intercept_alone_is_the_plain_fit(name):
    family = FAMILIES[name]
    y = draw(family, np.random.default_rng(3), 400, family.about.example)
    trials = {"trials": family.about.example["trials"]} if family.needs_trials else {}
    plain, fit = th.fit(name, y, **trials), th.regress(name, "y ~ 1", {"y": y}, **trials)
    assert fit.status == plain.status
    assert fit.loglik == pytest.approx(plain.loglik, abs=1e-7)
    prediction = fit.predict({"y": [0]})
    for parameter, value in prediction.params.items():
        wanted = plain.derived(
            family.relations.for_regression.own.get(parameter, parameter)
            if family.relations.for_regression
            else parameter,
            method="wald",
        )
        assert value[0] == pytest.approx(wanted.value, rel=1e-5)
        if wanted.se > 0:
            assert prediction.parameter(parameter, method="wald").se[0] == pytest.approx(wanted.se, rel=1e-4)


def sites(n=60, seed=0):
    rng = np.random.default_rng(seed)
    return {"x": rng.normal(size=n), "site": np.resize(list("abc"), n), "y": rng.poisson(4, n)}


def test_separation_names_the_level_and_the_term_and_points_to_firth():
    data = sites()
    data["y"] = (data["y"] > 3) | (data["site"] == "c")
    fit = th.regress("bernoulli", "y ~ x + site", data)
    assert fit.status == "no_maximum"
    assert all(words in fit.reason for words in ("site is 'c'", "p:site[T.c] runs", 'penalty="firth"'))
    with pytest.raises(th.NoEstimateError):
        _ = fit.params
    intervals = fit.ci()
    assert intervals["p:site[T.c]"].high == np.inf
    rest = th.regress("bernoulli", "y ~ x + site", {name: v[data["site"] != "c"] for name, v in data.items()})
    assert intervals["p:x"] == pytest.approx(rest.ci(method="profile")["p:x"], rel=1e-4)


def test_one_separated_row_among_very_many_is_found():
    data = sites(60_000)
    data["site"][12_345], data["y"][12_345] = "d", 0
    fit = th.regress("poisson", "y ~ x + site", data)
    assert fit.status == "no_maximum"
    assert "rate:site[T.d] runs" in fit.reason


def test_aliased_columns_are_named_and_no_others():
    data = sites() | {"b": np.resize([0, 1, 0], 60)}
    fit = th.regress("poisson", "y ~ x + site + b", data)
    assert fit.status == "not_identified"
    assert "rate:site[T.b] and rate:b are aliased" in fit.reason
    assert fit.loglik == pytest.approx(th.regress("poisson", "y ~ x + site", data).loglik)


def test_aliasing_is_found_among_many_levels():
    level = np.arange(400) % 40
    data = {"y": np.random.default_rng(0).poisson(9, 400), "level": level, "region": level // 20}
    assert th.regress("poisson", "y ~ C(level) + C(region)", data).status == "not_identified"


def test_light_tails_run_to_the_normal_regression():
    data = sites()
    data["y"] = data["x"] + np.random.default_rng(1).uniform(-1, 1, 60)
    fit = th.regress("student_t", "y ~ x", data)
    assert fit.status == "no_maximum"
    assert fit.limit.family.name == "normal"
    assert fit.limit.params["mean:x"] == pytest.approx(np.polyfit(data["x"], data["y"], 1)[0])


def test_an_exact_fit_is_unbounded():
    x = np.arange(10) / 7
    fit = th.regress("normal", "y ~ x", {"x": x, "y": 0.1 + 0.3 * x})
    assert (fit.status, fit.loglik) == ("no_maximum", np.inf)


def test_a_cauchy_regression_ignores_remote_outliers_that_make_a_lower_maximum():
    rng = np.random.default_rng(0)
    x = np.append(rng.normal(size=24), 12 + rng.normal(size=8))
    y = np.append(2 * x[:24], rng.normal(-10, 3, 8)) + 0.02 * rng.standard_cauchy(32)
    best = optimize.minimize(lambda b: -stats.cauchy.logpdf(y, b[0] + b[1] * x, np.exp(b[2])).sum(), [0, 2, -3])
    assert th.regress("cauchy", "y ~ x", {"x": x, "y": y}).loglik == pytest.approx(-best.fun, abs=1e-6)


def test_rows_in_narrow_windows_reach_the_higher_of_two_maxima():
    rng, n = np.random.default_rng(20), 120
    z, y = rng.normal(size=n), rng.wald(1, 0.2, n)
    above, below = y * (1 + rng.exponential(1, n)), y * rng.uniform(size=n)

    def loss(b):
        model = stats.invgauss(np.exp(b[0] + b[1] * z - b[2]), scale=np.exp(b[2]))
        return -(model.logpdf(y) - np.log(model.cdf(above) - model.cdf(below))).sum()

    starts = [1, 0.5, -1], [4, -2.5, -1]
    near, far = (-optimize.fmin(loss, b, ftol=1e-9, full_output=True, disp=False)[1] for b in starts)
    fit = th.regress("inverse_gaussian", "y ~ z", {"y": y, "z": z}, truncated_below=below, truncated_above=above)
    assert far > near + 1
    assert fit.loglik == pytest.approx(far, abs=1e-5)
