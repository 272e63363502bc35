"""Saved fits. The files in `saved/` stand for those that users have: never rewrite one, and add one for a new kind."""

import copy
import datetime
import json
import pickle
from dataclasses import fields
from functools import cache
from operator import methodcaller
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from saved_kinds import KINDS, rows
from scipy import optimize, special, stats

import thetahat as th
from thetahat.results.saved.layout import Declared

KEPT = Path(__file__).parent / "saved"
Z = stats.norm.ppf(0.975)


@cache
def fitted(kind):
    return KINDS[kind]()


@cache
def kept(kind):
    return th.load(KEPT / f"{kind}.json")


def reloaded(fit, tmp_path):
    return th.load(fit.save(tmp_path / "fit.json"))


def numbers(answer):
    return np.array([answer.value, answer.se, *answer.ci], float)


def assert_same(loaded, fit, rtol):
    assert (loaded.status, loaded.family.name, loaded.formulas) == (fit.status, fit.family.name, fit.formulas)
    assert loaded.references == fit.references
    assert_allclose([loaded.nobs, loaded.loglik], [fit.nobs, fit.loglik], rtol=rtol)
    if not fit.has_estimate:
        assert (loaded.limit is None) == (fit.limit is None)
        if fit.limit:
            assert_same(loaded.limit, fit.limit, rtol)
        return
    assert loaded.params == pytest.approx(fit.params, rel=rtol, abs=rtol / 100)
    assert loaded.se == pytest.approx(fit.se, rel=rtol, nan_ok=True)
    scale = np.outer(*[list(fit.se.values())] * 2)
    assert_allclose(loaded.cov / scale, fit.cov / scale, atol=rtol)
    if fit.family.name == "loglik":
        ours, theirs = (each.derived("beta[1] / sd", method="wald_link") for each in (loaded, fit))
    else:
        new = rows().query("site != 'west'").head(3)
        ask = (lambda at: at.mean(method="wald_link")) if fit.formulas else (lambda at: at.sf(7, method="wald_link"))
        if fit.family.levels:
            assert loaded.family.levels == fit.family.levels
            ask = methodcaller("parameter", fit.family.chances[1], method="wald_link")
        ours, theirs = (ask(each.predict(new)) for each in (loaded, fit))
    expected = numbers(theirs)
    if fit.family.params.get("t", "").startswith("{"):  # a finite space has no errors, and its profile needs the rows
        expected[1:] = np.nan
    assert_allclose(numbers(ours), expected, rtol=rtol)


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_fit_is_the_fit_and_so_is_the_file_that_was_kept(kind, tmp_path):
    loaded = reloaded(fitted(kind), tmp_path)
    assert type(loaded) is th.Fit
    assert loaded.reason == fitted(kind).reason
    assert_same(loaded, fitted(kind), 1e-8)
    assert_same(kept(kind), fitted(kind), 1e-4)
    assert f"Verdict {loaded.status}." in " ".join(str(loaded).split())
    assert loaded.to_dict()["status"] == loaded.status


def test_all_that_defines_a_typed_family_is_saved():
    implied = {"sf", "cdf", "levels"}  # by the logarithms, or kept in a form of its own
    only_built_in = {"sample", "moments", "exact", "hints", "relations", "about"}
    saved = {each.name for each in fields(Declared)}
    assert {each.name for each in fields(th.Family)} == saved | implied | only_built_in


def test_a_fixed_cut(tmp_path):
    loaded = reloaded(th.regress("ordinal", "grade ~ x", rows(), fixed={"cut[low|mid]": 0}), tmp_path)
    x, level = rows().x.to_numpy(), rows().grade.cat.codes.to_numpy()

    def chances(b):
        return np.diff(special.expit(np.subtract.outer([-np.inf, 0, b[1], np.inf], b[0] * x)), axis=0)

    best = optimize.minimize(lambda b: -np.log(np.choose(level, chances(b))).sum(), [0, 1])
    assert loaded.loglik == pytest.approx(-best.fun)
    assert_allclose(loaded.predict(rows()).params["p[mid]"], chances(best.x)[1], rtol=1e-4)


def test_every_kept_file_is_opened():
    assert {path.stem for path in KEPT.iterdir()} == set(KINDS)


def test_intervals_are_walds_on_the_link_scale(tmp_path):
    loaded = reloaded(th.fit("exponential", [1.0, 2.0, 4.0, 9.0]), tmp_path)
    median, factor = 4 * np.log(2), np.exp(Z / 2)  # the log of a rate has the error 1 / sqrt(n)
    assert_allclose(numbers(loaded.quantile(0.5)), [median, median / 2, median / factor, median * factor])
    assert loaded.ci()["rate"].method == "wald_link"
    assert_allclose(loaded.ci(method="wald")["rate"], [0.25 - Z / 8, 0.25 + Z / 8])
    assert loaded.to_scipy().mean() == pytest.approx(4)
    assert loaded.test("rate = 1").statistic == pytest.approx(2 * np.log(0.25))
    assert "Wald" in loaded.prediction_interval().description


def test_a_ratio_whose_divisor_may_be_zero_is_unbounded(tmp_path):
    loaded = reloaded(th.fit("normal", [-1.0, 0.2, 0.4, 1.0]), tmp_path)
    assert tuple(loaded.derived("sd / mean").ci) == (-np.inf, np.inf)


def test_a_new_value_near_an_estimated_end_needs_the_rows(tmp_path):
    loaded = reloaded(th.fit("pareto", [3.0, 3.2, 3.9, 4.4, 6.1, 9.0]), tmp_path)
    with pytest.raises(th.InputError, match="needs the rows"):
        loaded.prediction_interval()


def test_nearly_collinear_columns_keep_the_digits_of_their_errors(tmp_path):
    table = rows().assign(time=lambda d: 1.7e9 + 10 * d.x)
    loaded = reloaded(th.regress("normal", "y ~ time", table), tmp_path)
    centred = table.time - table.time.mean()
    expected = loaded.params["sd"] * np.sqrt(1 / len(table) + centred**2 / (centred**2).sum())
    assert_allclose(loaded.predict(table).mean().se, expected, rtol=1e-6)


def test_so_do_cuts_that_are_nearly_collinear_with_a_column(tmp_path):
    table = rows().assign(time=lambda d: 1.7e9 + 10 * d.z)
    loaded, near = (
        reloaded(th.regress("ordinal", "grade ~ time", table), tmp_path),
        th.regress("ordinal", "grade ~ z", table),
    )
    ours, theirs = (each.predict(table).parameter("p[mid]", method="wald_link") for each in (loaded, near))
    assert_allclose(numbers(ours), numbers(theirs), rtol=1e-5)


def test_an_estimate_on_an_edge_has_no_interval_and_says_why(tmp_path):
    interval = kept("end_on_a_row").ci()["minimum"]
    assert np.isnan(interval).all()
    assert interval.description == "none (needs the rows)"
    tanks = th.Family("tanks", params={"N": "[1, inf)"}, support="1, ..., N", pdf="1 / N")
    median = reloaded(th.fit(tanks, [3, 5, 9]), tmp_path).quantile(0.5)
    assert (median.value, median.ci.description) == (5, interval.description)
    assert np.isnan(median.ci).all()


@pytest.mark.parametrize("kind", ["built_in", "peaks", "two_formulas"])
def test_every_answer_is_given(kind):
    asks = [("hazard", 8), ("pdf", 8), ("tvar", 0.9), ("return_level", 50), ("derived", "sf(9) / sf(8)")]
    for name, *arguments in asks + [("variance",), ("limited_mean", 8)] * (kind != "peaks"):
        ours, theirs = (getattr(each.predict(rows().head(2)), name) for each in (kept(kind), fitted(kind)))
        assert_allclose(numbers(ours(*arguments)), numbers(theirs(*arguments, method="wald_link")), rtol=1e-4)


def test_the_mean_of_trials_has_the_interval_of_their_chance(tmp_path):
    loaded = reloaded(th.fit("binomial", [1, 2], trials=10), tmp_path)
    ends = special.logit(0.15) + np.array([-Z, Z]) / np.sqrt(20 * 0.15 * 0.85)
    assert_allclose(loaded.mean().ci, 10 * special.expit(ends))


def test_a_family_with_no_mean_predicts_its_median(tmp_path):
    loaded = reloaded(th.fit("cauchy", [-3.0, -1.0, 0.0, 1.0, 3.0]), tmp_path)
    assert_allclose(loaded.predict({"id": [1, 2]}).to_frame()["quantile(0.5)"], 0, atol=1e-8)


def test_a_fit_with_no_estimate_keeps_its_reason():
    for ask in (lambda fit: fit.params, lambda fit: fit.ci(), lambda fit: fit.predict(rows())):
        with pytest.raises(th.NoEstimateError, match="have no successes"):
            ask(kept("separated"))
    assert kept("separated").limit.params["p:site[T.west]"] == -np.inf
    assert kept("no_maximum").limit.family.name == "exponential"


NEED_ROWS = {
    "profile": lambda fit: fit.ci(method="profile"),
    "bootstrap": lambda fit: fit.bootstrap(),
    "check": lambda fit: fit.check(),
    "residuals": lambda fit: fit.residuals(),
    "predict": lambda fit: fit.predict(),
    "score": lambda fit: fit.score,
    "forecast": lambda fit: fit.forecast(1),
    "loglik_at": lambda fit: fit.loglik_at(),
    "plot": lambda fit: fit.plot(),
    "explain or anova": lambda fit: fit.anova() if fit.formulas else fit.explain(),
    "lr_test": lambda fit: th.lr_test(fit, fit),
    "compare": lambda fit: th.compare([fit, fit]),
}


@pytest.mark.parametrize("kind", ["built_in", "offset"])
@pytest.mark.parametrize("what", NEED_ROWS)
def test_what_needs_the_rows_says_so(kind, what):
    with pytest.raises(th.InputError, match="needs the rows that were fitted, and a loaded fit has none"):
        NEED_ROWS[what](kept(kind))


def test_a_loaded_fit_can_be_saved_and_pickled(tmp_path):
    assert_same(pickle.loads(pickle.dumps(reloaded(kept("clusters"), tmp_path))), kept("clusters"), 1e-10)


@pytest.mark.parametrize(
    "levels",
    [
        [0.5, 1e-7],
        ["3.1", "3.10"],
        [2**60, 2**60 + 1],
        ["é\n", '"=1'],
        list(pd.to_datetime(["2024-01-01", "2024-07-01"], utc=True)),
        [datetime.time(8), datetime.time(20)],
        [b"a", b"b"],
    ],
    ids=str,
)
def test_levels_of_any_type(levels, tmp_path):
    table = pd.DataFrame({"g": pd.Series(levels * 2), "y": [1.0, 5.0, 3.0, 9.0]})
    assert_allclose(reloaded(th.regress("normal", "y ~ C(g)", table), tmp_path).predict(table).mean().value, [2, 7] * 2)


def test_new_rows_are_checked_as_before():
    with pytest.raises(th.InputError, match="a level that the model does not have"):
        kept("levels").predict(rows().assign(day=datetime.date(2030, 1, 1)))
    with pytest.raises(th.InputError, match="beyond the fitted range"):
        kept("splines").predict(rows().assign(x=99.0))


def test_the_file_does_not_grow_with_the_rows(tmp_path):
    fit = th.regress("poisson", "claims ~ x", pd.concat([rows()] * 20), exposure="years", cluster="lot")
    text = fit.save(tmp_path / "fit.json").read_text()
    assert len(text) < 2000
    assert not any(f"{value:.12f}"[:9] in text for value in [*rows().x, *rows().years])


def test_nothing_is_written_where_saving_fails(tmp_path):
    class Mine(stats.rv_continuous):
        def _pdf(self, x):
            return np.exp(-x * x / 2) / np.sqrt(2 * np.pi)

        def _stats(self):
            return 0, 1, 0, 0

    (table := tmp_path / "rows.csv").write_text("x\n1\n2\n4\n")
    with pytest.raises(th.InputError, match="is the input"):
        th.fit("poisson", data=table).save(table)
    with pytest.raises(th.InputError, match="there is no folder"):
        fitted("typed").save(tmp_path / "absent" / "fit.json")
    with pytest.raises(th.InputError, match="holds no code"):
        th.fit(Mine(name="mine"), [1.0, 2.0, 4.0]).save(table)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["x\n1\n2\n4\n"]


def opened(content, tmp_path):
    (path := tmp_path / "fit.json").write_text(content if isinstance(content, str) else json.dumps(content))
    return th.load(path)


def document(kind):
    return json.loads((KEPT / f"{kind}.json").read_text())


def test_files_that_are_no_saved_fits(tmp_path):
    for content, message in [
        ("", "not a saved fit"),
        ("x,y\n1,2\n", "not a saved fit"),
        (json.dumps(document("typed"))[:300], "not valid JSON"),
        ('{"a":' * 100_000, "not valid JSON"),
        ({"a": 1}, 'lacks "format"'),
        (fitted("typed").to_dict(), r"as to_dict\(\) or --format json gives it"),
        (document("typed") | {"format_version": 2}, "version 2 of the format.*Upgrade"),
        (document("typed") | {"colour": 2}, "'colour' is no key"),
    ]:
        with pytest.raises(th.InputError, match=message):
            opened(content, tmp_path)
    with pytest.raises(th.InputError, match=r"Cannot read .*absent"):
        th.load(tmp_path / "absent.json")


def changed(whole, place, value):
    whole = part = copy.deepcopy(whole)
    for key in place[:-1]:
        part = part[key]
    if value is ...:
        del part[place[-1]]
    else:
        part[place[-1]] = value
    return whole


def places(value, place=()):
    items = value.items() if isinstance(value, dict) else enumerate(value[:1]) if isinstance(value, list) else ()
    for key, item in items:
        yield (*place, key), item
        yield from places(item, (*place, key))


@pytest.mark.parametrize("kind", ["splines", "clusters", "composed_of_typed", "trials", "ordinal"])
def test_a_wrong_type_in_any_field_is_refused(kind, tmp_path):
    whole = document(kind)
    for place, value in places(whole):
        with pytest.raises(th.InputError, match=r"damaged|not a saved fit"):
            opened(changed(whole, place, [[{}]] if isinstance(value, dict) else {"a": [None]}), tmp_path)


SPLINE = "formulas", "mean", "factors", "bs(x, df=5)", "transforms"


@pytest.mark.parametrize(
    ("kind", "place", "value", "message"),
    [
        ("built_in", ("parameters", "shape", "estimate"), "1.6", r"parameters\['shape'\].estimate must be a number"),
        ("built_in", ("parameters", "shape", "estimate"), -1, "outside its range"),
        ("built_in", ("parameters", "shape", "estimate"), None, "do not suit the status"),
        ("built_in", ("parameters", "shape", "se"), 5, "not those of covariance_root"),
        ("built_in", ("covariance_root", 1), ..., "triangle of 2 rows"),
        ("built_in", ("family",), "gamma", "parameters of this model are shape, rate"),
        ("built_in", ("status",), "no_maximum", "do not suit the status"),
        ("link", ("formulas", "p", "link"), ..., "link is missing"),
        ("link", ("given", "trials"), ..., "must have the trials"),
        ("splines", SPLINE, [], "the constants of 0"),
        ("splines", (*SPLINE, 0, "knots"), [5, 3, 2, 1], "make no model"),
        ("splines", (*SPLINE, 0, "degree"), 10**9, "100 columns"),
        ("typed", ("family", "pdf"), "__import__('os').getcwd()", "damaged"),
        ("scipy", ("family", "scipy"), "describe", "no distribution 'describe'"),
    ],
)
def test_parts_that_do_not_agree_are_refused(kind, place, value, message, tmp_path):
    with pytest.raises(th.InputError, match=message):
        opened(changed(document(kind), place, value), tmp_path)


def test_a_loaded_fit_gives_no_interval_that_takes_an_uncertain_end_as_known(tmp_path):
    few = reloaded(th.fit("pareto", [1, 2, 3, 5]), tmp_path)
    shape = 4 / np.log(30)
    assert json.loads((tmp_path / "fit.json").read_text())["parameters"]["minimum"]["end_error"] == pytest.approx(
        1 / (4 * shape)
    )
    assert np.isnan(few.quantile(0.1).ci).all()
    assert few.ci()["shape"] == pytest.approx(shape * np.exp(np.array([-Z, Z]) / 2))
    many = th.fit("pareto", 1 + np.random.default_rng(0).pareto(2, 2000))
    assert reloaded(many, tmp_path).quantile(0.99).ci == pytest.approx(many.quantile(0.99, method="wald_link").ci)
