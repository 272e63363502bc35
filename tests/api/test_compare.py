import json
import pickle

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

import thetahat as th
from thetahat.cli import main

RNG = np.random.default_rng(2)
AMOUNTS = RNG.lognormal(1, 0.9, 200)
COUNTS = RNG.negative_binomial(2, 0.3, 200)


def names(comparison):
    return [fit.family.name for fit in comparison]


def test_the_table_agrees_with_closed_forms():
    x, n = AMOUNTS[:20], 20
    logs = np.log(x)
    loglik = np.array([stats.norm.logpdf(logs, logs.mean(), logs.std()).sum() - logs.sum(), -n * np.log(x.mean()) - n])
    k = np.array([2, 1])
    aic = 2 * k - 2 * loglik
    table = th.compare(x, families=["exponential", "lognormal"]).to_frame().set_index("family")
    assert list(table["aic"]) == pytest.approx(sorted(aic))
    table = table.loc[["lognormal", "exponential"]]
    assert list(table["weight"]) == pytest.approx(np.exp(-aic / 2) / np.exp(-aic / 2).sum())
    assert list(table["aicc"]) == pytest.approx(2 * k * n / (n - k - 1) - 2 * loglik)
    assert list(table["bic"]) == pytest.approx(k * np.log(n) - 2 * loglik)


def test_measurements():
    comparison = th.compare(AMOUNTS)
    assert "lognormal" in names(comparison)[:2]
    assert not any(fit.family.discrete for fit in comparison)
    assert np.diff([fit.aic for fit in comparison]).min() > -1e-6
    assert "support" in comparison.excluded["beta"]
    assert comparison["gamma"].params == pytest.approx(th.fit("gamma", AMOUNTS).params, rel=1e-12)
    assert repr(pickle.loads(pickle.dumps(comparison))) == repr(comparison)


def test_a_family_without_an_estimate_is_listed_with_its_reason():
    comparison = th.compare([1.1, 1.9, 2.4, 3.2], families=["lomax", "exponential"])
    assert names(comparison) == ["exponential"]
    assert "becomes the exponential" in comparison.excluded["lomax"]
    nothing = th.compare([5.5, 6.5], event=[0, 0], families=["weibull", "exponential"])
    with pytest.raises(th.NoEstimateError):
        _ = nothing.best
    assert "No family has an estimate" in repr(nothing)


def test_whole_numbers_say_how_they_were_read():
    counts = th.compare(COUNTS)
    assert (counts.best.family.name, counts.reading) == ("negative_binomial", "counts")
    assert "read as counts" in counts.notes[0]
    assert th.compare(np.ceil(1000 * AMOUNTS)).reading == "measurements"
    assert th.compare(COUNTS + 1, event=COUNTS < 9).reading == "measurements"
    assert not any(fit.family.discrete for fit in th.compare(COUNTS, families="measurements"))


def test_trials_exposure_and_labels_choose_their_families():
    assert set(names(th.compare(COUNTS, trials=40))) == {"binomial", "beta_binomial"}
    assert all(fit.family.exposed for fit in th.compare(COUNTS, exposure=AMOUNTS))
    assert names(th.compare(["yes", "no", "no"])) == names(th.compare(["a", "b"], success="a")) == ["bernoulli"]


def test_an_estimated_end_must_earn_its_lead():
    x = stats.norm.ppf((np.arange(10) + 0.5) / 10)
    assert th.compare(x, families=["normal", "uniform"]).best.family.name == "uniform"
    comparison = th.compare(x)
    assert comparison.best.family.name == "normal"
    assert "estimated end" in comparison.excluded["uniform"]
    assert th.compare(np.linspace(-1, 1, 100)).best.family.name == "uniform"


@pytest.mark.parametrize(
    ("x", "keywords", "message"),
    [
        (COUNTS, {"families": ["poisson", "normal"]}, "cannot be ranked against a density"),
        (COUNTS, {"families": []}, "empty"),
        (COUNTS, {"families": ["weibul"]}, "nearest is 'weibull'"),
        (COUNTS, {"families": "measurements", "trials": 50}, "takes trials"),
        ([1.5, np.nan, 2], {}, "missing values"),
        ([], {}, "empty"),
        ([1, 2, 3], {"weights": [1, -1, 1]}, "frequencies"),
        (["a", "b", "c"], {}, "two outcomes"),
    ],
)
def test_refusals(x, keywords, message):
    with pytest.raises(th.InputError, match=message):
        th.compare(x, **keywords)


def test_the_command():
    arguments = ["compare", "-", "--families", "exponential,lognormal", "--quantile", "0.99"]
    text = "amount\n" + "\n".join(map(str, AMOUNTS))

    def run(*more):
        return CliRunner().invoke(main, [*arguments, *more], input=text).stdout

    record = json.loads(run("--format", "json"))
    assert record["best"] == "lognormal"
    assert record["ranking"][1]["quantiles"][0]["value"] == pytest.approx(AMOUNTS.mean() * np.log(100))
    assert run("--format", "csv").splitlines()[0].endswith("quantile(0.99),low(0.99),high(0.99)")
    assert "quantile(0.99)" in run()
    assert CliRunner().invoke(main, ["compare", "--values", "2.5,2.5", "--families", "normal"]).exit_code == 3


def test_a_constant_sample_is_not_won_by_a_uniform_of_no_width():
    assert th.compare([2.5, 2.5, 2.5]).excluded["uniform"].startswith("no_maximum")


def test_fits_of_the_same_rows_are_ranked():
    rows = {"y": AMOUNTS, "x": np.log(AMOUNTS) + RNG.normal(size=200)}
    fits = [th.fit("exponential", AMOUNTS), th.regress("lognormal", "y ~ x", rows), th.fit("lomax", AMOUNTS * 0 + 1)]
    ranking = th.compare(fits[:2])
    line = stats.linregress(rows["x"], np.log(AMOUNTS))
    spread = np.log(AMOUNTS).std() * np.sqrt(1 - line.rvalue**2)
    loglik = stats.lognorm.logpdf(AMOUNTS, spread, scale=np.exp(line.intercept + line.slope * rows["x"])).sum()
    assert ranking.names == ("lognormal with meanlog ~ x", "exponential") and ranking.best is fits[1]
    assert ranking.to_columns()["aic"][0] == pytest.approx(6 - 2 * loglik)
    for others, words in [
        ([fits[2]], "different data"),
        ([th.regress("normal", "log(y) ~ x", rows)], "different data"),
        ([th.fit("poisson", COUNTS)], "cannot be ranked against a density"),
        ([3.0], "only fits"),
    ]:
        with pytest.raises(th.InputError, match=words):
            th.compare([fits[0], *others])
