"""The categorical and the ordinal, against closed forms, SciPy and statsmodels."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from click.testing import CliRunner
from numpy.testing import assert_allclose
from scipy import optimize, special, stats
from statsmodels.miscmodels.ordinal_model import OrderedModel

import thetahat as th
from thetahat.cli import main

RNG = np.random.default_rng(11)
GRADES = ["poor", "fair", "good", "best"]
ROWS = pd.DataFrame({"x": RNG.normal(size=200), "z": RNG.integers(0, 2, 200)})
ROWS["code"] = np.digitize(0.9 * ROWS.x - 0.5 * ROWS.z + RNG.logistic(size=200), [-1.2, 0, 1.1])
ROWS["grade"] = np.take(GRADES, ROWS.code)
COUNTS = np.bincount(ROWS.code)


def names(prefix="p"):
    return [f"{prefix}[{grade}]" for grade in GRADES]


def test_shares_with_their_covariance_and_exact_intervals():
    fit, p = th.fit("categorical", ROWS.grade, levels=GRADES), COUNTS / 200
    assert fit.params == pytest.approx(dict(zip(names(), p)))
    assert_allclose(fit.cov, (np.diag(p) - np.outer(p, p)) / 200, rtol=1e-8)
    assert fit.aic == pytest.approx(2 * 3 - 2 * COUNTS @ np.log(p))
    assert_allclose(
        [tuple(each) for each in fit.ci().values()], [stats.binomtest(k, 200).proportion_ci() for k in COUNTS]
    )
    assert fit.pdf("fair").ci == fit.ci()["p[fair]"]
    binomial = th.fit("binomial", COUNTS[0], trials=200).ci(method="profile")["p"]
    assert_allclose(tuple(fit.ci(method="profile")["p[poor]"]), tuple(binomial), rtol=1e-6)
    swap = np.array([1, -1, 0, 0])
    assert swap @ fit.hessian @ swap == pytest.approx(-(COUNTS / p**2)[:2].sum())
    assert pickle.loads(pickle.dumps(fit)).ci() == fit.ci()


def test_a_level_that_never_occurred():
    fit = th.fit("categorical", list("aabab"), levels=list("cab"))
    assert (fit.status, fit.params) == ("boundary", pytest.approx({"p[c]": 0, "p[a]": 0.6, "p[b]": 0.4}))
    assert fit.se["p[a]"] == pytest.approx((0.6 * 0.4 / 5) ** 0.5)
    assert tuple(fit.ci()["p[c]"]) == pytest.approx((0, 1 - 0.025 ** (1 / 5)))


def test_g_tests_of_given_shares_and_of_groups():
    fit, even = (th.fit("categorical", ROWS.grade, fixed=each) for each in ({}, dict.fromkeys(names(), 0.25)))
    test, expected = th.lr_test(even, fit), stats.power_divergence(COUNTS, lambda_=0)
    assert (test.statistic, test.pvalue) == pytest.approx(tuple(expected))
    test = th.lr_test(fit, th.fit_groups("categorical", ROWS.grade, by=ROWS.z))
    expected = stats.chi2_contingency(pd.crosstab(ROWS.z, ROWS.grade), lambda_=0)
    assert (test.statistic, test.pvalue, test.df) == pytest.approx(expected[:3])
    half = th.fit("categorical", ROWS.grade, fixed={"p[poor]": 0.5})
    assert half.params["p[fair]"] == pytest.approx(0.5 * COUNTS[1] / COUNTS[1:].sum())


def test_a_study_has_the_multinomial_bound():
    study = th.study("categorical", at={"p[a]": 0.2, "p[b]": 0.5, "p[c]": 0.3}, n=40, replicates=20, rng=1)
    assert_allclose(study.to_frame().cramer_rao, np.array([0.16, 0.25, 0.21]) / 40, rtol=1e-6)


@pytest.mark.parametrize("labels", [["10:30", "a`b", "<5"], [1, 2, 10], [0.5, 1.5, 2.5], ["01", "1.0", "x]"]])
def test_any_label_will_do(labels):
    values = [labels[j] for j in [0, 1, 1, 2, 2, 2, 0, 1, 2, 0]]
    assert th.fit("categorical", values).params[f"p[{labels[2]}]"] == pytest.approx(0.4)
    fit = th.regress("categorical", "y ~ 1", {"y": values}, levels=labels)
    assert fit.params[f"p[{labels[2]}]:Intercept"] == pytest.approx(np.log(4 / 3))
    assert fit.predict().pdf(labels[0]).value[0] == pytest.approx(0.3)


def test_the_multinomial_logit():
    fit = th.regress("categorical", "grade ~ x + z", ROWS, levels=GRADES)
    other, smaller = (sm.MNLogit(ROWS.code, sm.add_constant(ROWS[each])).fit(disp=0) for each in (["x", "z"], ["z"]))
    assert list(fit.params)[:4] == ["p[fair]:Intercept", "p[fair]:x", "p[fair]:z", "p[good]:Intercept"]
    assert_allclose(list(fit.params.values()), other.params.to_numpy().T.ravel(), atol=1e-8)
    assert_allclose(fit.cov, other.cov_params(), rtol=1e-5, atol=1e-9)
    assert_allclose(np.transpose([fit.predict().params[name] for name in names()]), other.predict(), rtol=1e-7)
    term = fit.anova()["p:x"]
    assert (term.df, term.statistic) == (3, pytest.approx(2 * (other.llf - smaller.llf)))
    assert th.lr_test(th.fit("categorical", ROWS.grade), fit).statistic == pytest.approx(other.llr)
    assert fit.predict({"x": [1e5], "z": [0]}).params["p[best]"] == pytest.approx([1])


def test_two_levels_are_the_logistic_regression():
    logistic = th.regress("bernoulli", "z ~ x", ROWS)
    for family, slope in (("categorical", "p[1]:x"), ("ordinal", "loc:x")):
        found = th.regress(family, "z ~ x", ROWS).ci(method="profile")[slope]
        assert tuple(found) == pytest.approx(tuple(logistic.ci(method="profile")["p:x"]), rel=1e-6)


@pytest.mark.parametrize(
    ("link", "latent"), [(None, stats.logistic), ("probit", stats.norm), ("cloglog", stats.gumbel_l)]
)
def test_cumulative_links(link, latent):
    model = OrderedModel(ROWS.code, ROWS[["x", "z"]], distr=latent)
    other = model.fit(method="newton", disp=0)
    fit = th.regress("ordinal", "grade ~ x + z", ROWS, levels=GRADES, link=link)
    cuts = model.transform_threshold_params(other.params)[1:-1]
    assert list(fit.params) == ["loc:x", "loc:z", "cut[poor|fair]", "cut[fair|good]", "cut[good|best]"]
    assert_allclose(list(fit.params.values()), [*other.params[:2], *cuts], atol=1e-6)
    assert_allclose(list(fit.se.values())[:3], other.bse[:3], rtol=1e-4)
    prediction, chances = fit.predict(ROWS[:3]), model.predict(other.params.to_numpy())[:3]
    assert_allclose([each.value for each in prediction.estimates()], chances.T, rtol=1e-5)
    assert_allclose(prediction.sf("fair").value, chances[:, 2:].sum(1), rtol=1e-5)
    assert_allclose(prediction.parameter("loc").value, ROWS[["x", "z"]][:3] @ other.params[:2], atol=1e-6)


def test_the_profile_of_a_cut():
    def loglik(slope, first, second, third):
        below = special.expit(np.array([-np.inf, first, second, third, np.inf])[:, None] - slope * ROWS.x.to_numpy())
        return np.log(np.diff(below, axis=0)[ROWS.code, range(200)]).sum()

    fit = th.regress("ordinal", "code ~ x", ROWS)
    for end in fit.ci(method="profile")["cut[1|2]"]:
        held = optimize.minimize(
            lambda p, end=end: -loglik(p[0], p[1], end, p[2]), [1, -1.2, 1.2], method="Nelder-Mead"
        )
        assert fit.loglik + held.fun == pytest.approx(stats.chi2.ppf(0.95, 1) / 2, abs=1e-4)


@pytest.mark.parametrize("formula", ["code ~ far", "code ~ 0 + far", "code ~ far + offset(0 * far + 500)"])
def test_the_origin_of_a_covariate_moves_only_the_cuts(formula):
    near = th.regress("ordinal", "code ~ x", ROWS)
    fit = th.regress("ordinal", formula, ROWS.assign(far=1e7 + 10 * ROWS.x))
    slope, shift = near.params["loc:x"] / 10, 500 * ("offset" in formula)
    assert fit.loglik == pytest.approx(near.loglik, abs=1e-6)
    assert (fit.params["loc:far"], fit.se["loc:far"]) == pytest.approx((slope, near.se["loc:x"] / 10))
    assert fit.params["cut[0|1]"] == pytest.approx(near.params["cut[0|1]"] + 1e7 * slope + shift, rel=1e-7)


def test_where_the_order_comes_from(tmp_path):
    expected = th.regress("ordinal", "grade ~ x", ROWS, levels=GRADES).params
    ordered = ROWS.assign(grade=pd.Categorical(ROWS.grade, [*GRADES, "unheard of"], ordered=True))
    ordered.to_parquet(tmp_path / "rows.parquet")
    for data in (
        ordered,
        tmp_path / "rows.parquet",
        pl.DataFrame(ROWS.to_dict("list")).cast({"grade": pl.Enum(GRADES)}),
    ):
        assert th.regress("ordinal", "grade ~ x", data).params == pytest.approx(expected)
    assert "left out: 'unheard of'" in str(th.regress("ordinal", "grade ~ x", ordered))
    for data in (ROWS, ROWS.astype({"grade": "category"})):
        with pytest.raises(th.InputError, match="no order of their own"):
            th.regress("ordinal", "grade ~ x", data)
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    options = ["--levels", ",".join(GRADES), "--format", "json"]
    printed = CliRunner().invoke(main, ["regress", "ordinal", str(tmp_path / "rows.csv"), "grade ~ x", *options])
    assert json.loads(printed.stdout)["params"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("family", "x", "y", "chance", "cause"),
    [
        ("categorical", range(9), "aaabbbccc", 1, "completely"),
        ("categorical", list("uuuuvvv"), "abcaaba", 1 / 64 * 4 / 27, "where x is 'v' have no 'c'"),
        ("ordinal", range(9), [1, 1, 1, 2, 2, 2, 3, 3, 3], 1, "completely"),
        ("ordinal", [0, 1, 2, 2, 3, 4, 5], [1, 1, 1, 2, 2, 3, 3], 1 / 4, "separate"),
        ("ordinal", list("uuuvv"), [1, 2, 3, 3, 3], 1 / 27, "where x is 'v' have only the level 3"),
    ],
)
def test_separation(family, x, y, chance, cause):
    fit = th.regress(family, "y ~ x", {"x": list(x), "y": list(y)})
    assert (fit.status, fit.loglik) == ("no_maximum", pytest.approx(np.log(chance), abs=1e-6))
    assert cause in fit.reason


def test_a_middle_level_that_lies_apart_separates_nothing_ordinal():
    rows = {"x": list("uuuvv"), "y": [1, 2, 3, 2, 2]}
    assert [th.regress(family, "y ~ x", rows).status for family in ("ordinal", "categorical")] == [
        "interior",
        "no_maximum",
    ]


def test_a_constant_column_is_aliased_with_the_cuts():
    assert th.regress("ordinal", "code ~ x + one", ROWS.assign(one=5.0)).status == "not_identified"
    assert th.regress("ordinal", "code ~ z + other", ROWS.assign(other=1 - ROWS.z)).status == "not_identified"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: th.fit("categorical", list("abc"), levels=list("ab")), "not one of the levels; found 'c' in row 3"),
        (lambda: th.fit("categorical", ["yes", "Yes", "no"]), "differ only in letter case"),
        (lambda: th.fit("categorical", list("aa")), "only the label 'a'"),
        (lambda: th.fit("categorical", ["a", None, "b"]), "missing values"),
        (lambda: th.fit("categorical", ROWS.x), "over 100 labels"),
        (lambda: th.fit("categorical", list("ab"), levels=list("aba")), "twice"),
        (lambda: th.fit("categorical", list("ab"), event=[1, 0]), "no censoring"),
        (lambda: th.fit("categorical", list("ab")).mean(), "labels, which have no mean"),
        (lambda: th.fit("ordinal", [1, 2]), "is for regression"),
        (lambda: th.fit("poisson", [1, 2], levels=[1, 2]), "takes none"),
        (lambda: th.regress("categorical", "grade ~ x", ROWS, link="probit"), "see ordinal"),
        (lambda: th.regress("ordinal", "code ~ x", ROWS, link="log"), "link of ordinal"),
        (lambda: th.fit("bernoulli", list("aAA"), success="A"), "differ just in letter case"),
        (lambda: th.mixture("categorical", 2), "are labels"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(th.InputError, match=message):
        call()


def test_many_levels_can_be_checked():
    labels = np.random.default_rng(1).integers(70, size=1000)
    fit = th.fit("categorical", labels)
    assert fit.check()["independence"].pvalue > 0.05
    assert "whatever they are" in str(fit.check())
