"""Average marginal effects, against closed forms and against differences of predictions."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from saved_kinds import regress, rows
from scipy import optimize, special, stats

import thetahat as th
from thetahat.cli import main
from thetahat.io import files


def average_mean(fit, **changes):
    return fit.predict(rows().assign(**changes)).mean(method="wald").value.mean()


def by_differences(fit, column, step=1e-5):
    return (
        average_mean(fit, **{column: rows()[column] + step}) - average_mean(fit, **{column: rows()[column] - step})
    ) / (2 * step)


def delta_error(function, fit):
    at, errors = np.array([fit.params[name] for name in fit.se]), np.array(list(fit.se.values()))
    slopes = np.array([function(at + step) - function(at - step) for step in np.diag(1e-4 * errors)]) / (2e-4 * errors)
    return np.sqrt(slopes @ fit.cov @ slopes)


@pytest.mark.parametrize("errors", [{}, {"sandwich": True}, {"cluster": "lot"}, {"penalty": "firth"}])
def test_logistic_slopes_and_differences_with_their_errors(errors):
    fit, z, wet = regress("bernoulli", "won ~ z * wet", **errors), rows().z.to_numpy(), rows().wet.to_numpy()

    def slope(b):
        return np.mean(stats.logistic.pdf(b[0] + b[1] * z + (b[2] + b[3] * z) * wet) * (b[1] + b[3] * wet))

    def difference(b):
        return np.mean(special.expit(b[0] + b[2] + (b[1] + b[3]) * z) - special.expit(b[0] + b[1] * z))

    margins, at = fit.margins(), list(fit.params.values())
    assert list(margins) == ["z", "wet"]
    for found, expected in zip(margins.values(), (slope, difference)):
        assert_allclose([found.value, found.se], [expected(at), delta_error(expected, fit)], rtol=1e-6)
        assert found.ci.method == ("robust" if errors.keys() - {"penalty"} else fit.ci()["p:z"].method)


@pytest.mark.parametrize(
    ("family", "formula", "keywords"),
    [
        ("normal", "y ~ x + I(x^2) + x:z:log(x)", {}),
        ("poisson", "claims ~ bs(x, df=5, extrapolation='extend') + offset(log(years))", {}),
        ("poisson", "claims ~ cr(x, df=3, constraints='center') * wet + poly(scale(x), 2):z", {"exposure": "years"}),
        ("gamma", "life ~ I(sqrt(x) / (years + x) - abs(x - 3) * (z > 0) + 2^-x + sin(x % 2) + (x * years)^z)", {}),
        ("normal", "y ~ I(log2(x) + log10(x) * log1p(x) + exp(-x) + cos(x)) + poly(x, 2, raw=True)", {}),
        ("lognormal", "life ~ x", {"formulas": {"sdlog": "~ log(x)"}, "event": "failed"}),
        ("bernoulli", "won ~ x + z", {"link": "probit"}),
        ("bernoulli", "won ~ x + z", {"link": "cloglog", "fixed": {"p:x": 0.1}}),
        ("zero_inflated_poisson", "I(claims * (z > -1)) ~ x", {"formulas": {"p_zero": "~ x"}}),
        ("normal", "rate ~ top * x / (K + x) + b * z", {"start": {"top": 5, "K": 1, "b": 0}}),
        ("poisson", "claims ~ log(x) + offset(x / 10)", {}),
    ],
)
def test_a_variable_moves_all_that_is_made_from_it(family, formula, keywords):
    fit = regress(family, formula, **keywords)
    margins = fit.margins(method="wald")
    assert margins["x"].value == pytest.approx(by_differences(fit, "x"), rel=1e-6)
    assert "years" not in margins or "offset" not in formula


def test_levels_are_compared_with_the_reference_however_they_are_coded():
    fit = regress("poisson", "claims ~ C(site, contr.sum) * x + I((site == 'west') * z) + C(lot) + I(z > 0)")
    margins = fit.margins(method="wald")
    for key, column, level, reference in [
        ("C(site, contr.sum)[T.west]", "site", "west", "north"),
        ("C(lot)[T.17]", "lot", 17, 0),
    ]:
        expected = average_mean(fit, **{column: level}) - average_mean(fit, **{column: reference})
        assert margins[key].value == pytest.approx(expected)
    assert margins.to_frame().set_index("variable").kind["I(z > 0)"] == "difference"


def test_the_linear_model_has_its_coefficients_and_their_exact_intervals():
    fit = regress("normal", "y ~ log(x) + site", fixed={"mean:site[T.south]": 0.25})
    margins, intervals = fit.margins(0.9, side="lower"), fit.ci(0.9, side="lower")
    for name in ("log(x)", "site[T.west]"):
        assert_allclose(margins[name].ci, intervals[f"mean:{name}"])
    assert_allclose(margins["x"].ci, np.multiply(intervals["mean:log(x)"], np.mean(1 / rows().x)))
    assert_allclose([margins["site[T.south]"].se, *margins["site[T.south]"].ci], [0, 0.25, 0.25])


@pytest.mark.parametrize("name", ["z", "wet"])
def test_profile_intervals(name):
    fit, z, wet = regress("bernoulli", "won ~ z + wet"), rows().z.to_numpy(), rows().wet.to_numpy()

    def margin(b):
        if name == "z":
            return b[1] * stats.logistic.pdf(b[0] + b[1] * z + b[2] * wet).mean()
        return np.mean(special.expit(b[0] + b[1] * z + b[2]) - special.expit(b[0] + b[1] * z))

    def deviance(b):
        return 2 * (
            fit.loglik + np.logaddexp(0, (1 - 2 * rows().won.to_numpy()) * (b[0] + b[1] * z + b[2] * wet)).sum()
        )

    for end in fit.margins(method="profile")[name].ci:
        held = {"type": "eq", "fun": lambda b, end=end: margin(b) - end}
        lowest = optimize.minimize(deviance, list(fit.params.values()), constraints=held, tol=1e-10)
        assert lowest.fun == pytest.approx(stats.chi2.ppf(0.95, 1), rel=1e-5)


@pytest.mark.parametrize("family", ["categorical", "ordinal"])
def test_effects_on_the_probability_of_each_level(family):
    fit, z, wet = regress(family, "grade ~ z + wet"), rows().z.to_numpy(), rows().wet.to_numpy()

    def chances(b, z, wet):
        if family == "ordinal":
            below = special.expit(np.subtract.outer([-np.inf, *b[2:], np.inf], b[0] * z + b[1] * wet))
            return np.diff(below, axis=0).mean(1)
        return special.softmax([0 * z, b[0] + b[1] * z + b[2] * wet, b[3] + b[4] * z + b[5] * wet], 0).mean(1)

    effects = {
        "z": lambda b: (chances(b, z + 1e-4, wet) - chances(b, z - 1e-4, wet)) / 2e-4,
        "wet": lambda b: chances(b, z, 1) - chances(b, z, 0),
    }
    margins = fit.margins()
    assert list(margins) == [f"p[{level}]:{name}" for level in ("low", "mid", "high") for name in effects]
    for i, (key, found) in enumerate(margins.items()):

        def expected(b, key=key, level=i // 2):
            return effects[key.partition(":")[2]](b)[level]

        assert_allclose(
            [found.value, found.se], [expected(list(fit.params.values())), delta_error(expected, fit)], 1e-5
        )
        assert found.ci.low < found.value < found.ci.high


def same(one, other):
    pd.testing.assert_frame_equal(*(fit.margins(method="wald").to_frame() for fit in (one, other)), rtol=1e-6)


def test_weights_and_trials_count_as_rows():
    table = rows().loc[rows().index.repeat(rows().trials)]
    same(regress("poisson", "claims ~ x", weights="trials"), th.regress("poisson", "claims ~ x", table))
    table = table.assign(hit=(table.groupby(level=0).cumcount() < table.hits) * 1)
    same(regress("binomial", "hits ~ z", trials="trials"), th.regress("bernoulli", "hit ~ z", table))


def test_rows_that_are_not_in_memory(tmp_path, monkeypatch):
    rows().to_csv(tmp_path / "rows.csv", index=False)
    monkeypatch.setattr(files, "LARGE_BYTES", 0)
    stored = th.regress("poisson", "claims ~ log(x) * site", tmp_path / "rows.csv")
    same(stored, regress("poisson", "claims ~ log(x) * site"))


def test_a_curves_slope_at_a_dose_of_zero_is_its_limit():
    table = rows().assign(x=lambda d: d.x * (d.lot > 0), rate=lambda d: d.rate * (d.lot > 0))
    fit = th.regress("normal", "rate ~ top / (1 + K / x)", table, start={"top": 5, "K": 1})
    top, half = fit.params["top"], fit.params["K"]
    assert fit.margins()["x"].value == pytest.approx(np.mean(top * half / (half + table.x) ** 2))
    for formula, start in [("rate ~ a * x^h", {"a": 3, "h": 0.5}), ("rate ~ sqrt(x)", None)]:
        with pytest.raises(th.NoEstimateError, match="no finite slope in x"):
            th.regress("normal", formula, table, start=start).margins()


def test_refusals(tmp_path):
    with pytest.raises(th.InputError, match="has none"):
        th.fit("normal", rows().y).margins()
    with pytest.raises(th.NoEstimateError, match="no mean"):
        regress("cauchy", "y ~ x").margins()
    with pytest.raises(th.NoEstimateError, match="separate"):
        regress("bernoulli", "I(z > 0) ~ z").margins()
    with pytest.raises(th.InputError, match="needs the rows"):
        th.load(regress("normal", "y ~ x").save(tmp_path / "fit.json")).margins()


def test_on_the_command_line():
    words = ["regress", "poisson", "-", "n ~ site", "--margins", "--ci", "wald"]
    table = "site,n\na,1\na,3\nb,4\nb,10\n"
    found = json.loads(CliRunner().invoke(main, [*words, "--format", "json"], input=table).stdout)["margins"]
    assert_allclose([found["site[T.b]"]["value"], found["site[T.b]"]["se"]], [5, np.sqrt(2 / 2 + 7 / 2)])
    assert "site[T.b] difference 5.00 2.1" in " ".join(CliRunner().invoke(main, words, input=table).stdout.split())
