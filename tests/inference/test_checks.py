import json
import pickle

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import integrate, stats

import thetahat as th
from thetahat.cli import main
from thetahat.data.sample import EXACT, INTERVAL, LEFT, RIGHT
from thetahat.families.registry import FAMILIES
from thetahat.inference.checks.replicates import Simulator
from thetahat.likelihood import distribution


def seeded(seed=0):
    return np.random.default_rng(seed)


def replicates(fit, count=200):
    with np.errstate(all="ignore"):
        return Simulator(fit.family, fit._estimation.sample, fit.params, seeded()).draw(count)


def test_a_complete_sample_agrees_with_scipy():
    x = seeded().gamma(12, size=50)
    known = {"loc": x.mean(), "scale": x.std()}
    expected = stats.goodness_of_fit(stats.norm, x, known_params=known, n_mc_samples=9)
    test = th.fit("normal", x).check()["goodness_of_fit"]
    assert test.statistic == pytest.approx(expected.statistic, rel=1e-9)
    simulated = stats.goodness_of_fit(stats.norm, x, n_mc_samples=2000, rng=seeded())
    assert test.pvalue == pytest.approx(simulated.pvalue, abs=0.1)


def test_the_statistic_of_counts_is_the_integral_that_it_claims_to_be():
    x = seeded().poisson(2, 40)
    edges = stats.poisson.cdf(np.arange(-1, 20), x.mean())
    seen = [(x <= k).mean() for k in range(-1, 20)]
    expected = integrate.quad(
        lambda u: (np.interp(u, edges, seen) - u) ** 2 / (u * (1 - u)), 0, 1, points=edges[1:12], limit=200
    )
    assert th.fit("poisson", x).check()["goodness_of_fit"].statistic == pytest.approx(40 * expected[0], rel=0.01)


def test_every_family_passes_on_its_own_draws():
    pvalues = []
    for family in FAMILIES.values():
        x = distribution.draw(family, seeded(3), 60, family.about.example)
        fit = th.fit(family, x, trials=family.about.example.get("trials"))
        if fit.has_estimate:
            checks = fit.check()
            assert {*checks, *checks.omitted} == {"goodness_of_fit", "dispersion", "independence"}
            pvalues += [checks["goodness_of_fit"].pvalue] if not family.binary else []
        assert family.relations.overdispersed in (None, *FAMILIES)
    assert len(pvalues) > 28
    assert np.mean(np.array(pvalues) <= 0.05) < 0.2


@pytest.mark.parametrize(
    "observe",
    [
        lambda x, c: {"x": x},
        lambda x, c: {"x": np.minimum(x, c), "event": x <= c},
        lambda x, c: {"x": np.maximum(x, 0.5), "left_censored": x <= 0.5},
        lambda x, c: {"interval": (np.floor(4 * x) / 4, np.floor(4 * x + 1) / 4)},
        lambda x, c: {"x": c, "left_censored": x <= c, "right_censored": x > c},
        lambda x, c: {"x": x[x > c / 4], "truncated_below": c[x > c / 4] / 4},
        lambda x, c: {"x": x[x <= c], "truncated_above": c[x <= c]},
    ],
    ids=["exact", "right", "left", "interval", "current status", "below", "above"],
)
def test_each_kind_of_row_tells_a_true_model_from_a_false_one(observe):
    rng = seeded(1)
    keywords = observe(rng.weibull(3, 300), rng.uniform(0.3, 2, 300))
    assert th.fit("weibull", **keywords).check()["goodness_of_fit"].pvalue > 0.05
    fixed = {"rate": 1} if "truncated_above" in keywords else None  # where the rate would have no estimate
    false = th.fit("exponential", **keywords, fixed=fixed).check()["goodness_of_fit"]
    assert false.pvalue < 0.01
    assert false.advice.startswith("Try ")


def test_replicates_are_censored_as_the_sample_was():
    x, rng = seeded().exponential(1, 40), seeded(1)
    at_a_time = replicates(th.fit("exponential", np.minimum(x, 1), event=x <= 1))
    assert (at_a_time.x[at_a_time.kind == RIGHT] == 1).all() and at_a_time.x.max() == 1
    tenth = np.sort(x)[9]
    assert (replicates(th.fit("exponential", np.minimum(x, tenth), event=x <= tenth)).count_of(EXACT) == 10).all()
    # With exponential withdrawals at half the rate of failure, a third are censored.
    x, limit = rng.exponential(1, 400), rng.exponential(2, 400)
    at_random = replicates(th.fit("exponential", np.minimum(x, limit), event=x <= limit))
    assert at_random.count_of(RIGHT).mean() / 400 == pytest.approx(1 / 3, abs=0.05)


def test_replicates_of_a_table_have_its_bins_and_the_fitted_frequencies():
    edges = np.array([0, 1, 2, 5, 10, np.inf])
    fit = th.fit("exponential", interval=(edges[:-1], edges[1:]), weights=[30, 20, 30, 15, 5])
    batch = replicates(fit, 2000)
    assert set(np.unique(batch.kind)) == {LEFT, INTERVAL, RIGHT}
    found = [batch.count(batch.ends()[1] == edge).mean() for edge in edges[1:]]
    assert found == pytest.approx(100 * np.diff(stats.expon.cdf(edges * fit.params["rate"])), abs=0.4)


def test_many_batches_of_three_trials_keep_the_size():
    rng = seeded()
    pvalues = [th.fit("binomial", rng.binomial(3, 0.3, 100), trials=3).check()["dispersion"].pvalue for _ in range(60)]
    assert np.mean(np.array(pvalues) <= 0.05) <= 0.12
    assert 0.35 < np.mean(pvalues) < 0.65


def test_overdispersion_names_the_declared_family():
    rng = seeded()
    exposure, trials = rng.uniform(1, 5, 60), rng.integers(5, 30, 60)
    counts = rng.poisson(exposure * rng.gamma(2, 1, 60))
    assert "negative_binomial" in th.fit("poisson", counts, exposure=exposure).check()["dispersion"].advice
    assert "dispersion" in th.fit("negative_binomial", counts, exposure=exposure).check().omitted
    successes = rng.binomial(trials, rng.beta(2, 3, 60))
    assert "beta_binomial" in th.fit("binomial", successes, trials=trials).check()["dispersion"].advice
    assert not th.fit("poisson", rng.poisson(3 * exposure), exposure=exposure).check().failed


def test_independence():
    noise = seeded().normal(size=3001)
    for rows in (100, 3000):
        x = (noise[1:] + noise[:-1])[:rows]
        test = th.fit("normal", x).check()["independence"]
        assert test.statistic == pytest.approx(np.corrcoef(x[1:], x[:-1])[0, 1], abs=0.02)
        assert test.pvalue < 0.01 and "normal" in test.advice
    assert th.fit("bernoulli", [0, 1] * 15).check().failed == ["independence"]
    assert "sorted" in th.fit("normal", np.sort(noise[:30])).check().omitted["independence"]
    assert "frequency table" in th.fit("poisson", [0, 2, 1], weights=[9, 2, 5]).check().omitted["independence"]


def test_lives_that_are_listed_in_order_at_each_stress_are_not_called_dependent():
    stress, noise = np.repeat([1.0, 2, 3], 10), seeded().normal(size=(3, 10))
    checks = th.regress("normal", "y ~ x", {"x": stress, "y": stress + np.sort(noise).ravel()}).check()
    assert "sorted" in checks.omitted["independence"]
    assert "independence" in th.regress("normal", "y ~ x", {"x": stress, "y": stress + noise.ravel()}).check()


def test_a_saturated_model_has_nothing_to_check():
    checks = th.fit("normal", interval=([-np.inf, 0, 1], [0, 1, np.inf]), weights=[40, 35, 25]).check()
    assert not checks
    with pytest.raises(KeyError, match="whatever they are"):
        checks["goodness_of_fit"]


def test_rounding_is_no_misfit():
    checks = th.fit("normal", np.round(seeded().normal(10, 2, 2000))).check()
    assert not checks.failed
    assert "steps of 1" in checks.notes[0]


def test_billions_of_counts_keep_their_power():
    k = np.arange(25)

    def pvalues(law, seed):
        checks = th.fit("poisson", k, weights=seeded(seed).multinomial(5 * 10**9, law.pmf(k))).check()
        return [test.pvalue for test in checks.values()]

    assert np.mean([pvalues(stats.poisson(3), seed) for seed in range(20)], 0) == pytest.approx([0.5, 0.5], abs=0.2)
    assert max(pvalues(stats.nbinom(3000, 1000 / 1001), 0)) < 0.01  # the variance is 0.1% above the mean


def test_rare_failures_among_many_survivors():
    x = 10 * (seeded().uniform(0, 1, 80)) ** (1 / 3)  # the first failures of a Weibull of shape 3
    keywords = {"x": [*x, 10], "event": [1] * 80 + [0], "weights": [1] * 80 + [1e7]}
    assert not th.fit("weibull", **keywords).check().failed
    assert th.fit("exponential", **keywords).check().failed == ["goodness_of_fit"]


def test_turning_angles_changes_nothing():
    x = seeded().vonmises(0, 2, 30)
    first, second = (th.fit("von_mises", x + turn).check()["goodness_of_fit"].statistic for turn in (0, 3))
    assert first == pytest.approx(second, rel=1e-5)


@pytest.mark.parametrize(
    ("support", "pdf", "law"),
    [
        ("(0, inf)", "g / (1 + x)^(g + 1)", stats.lomax(0.6)),
        ("0, 1, ...", "(x + 1) * g^2 * (1 - g)^x", stats.nbinom(2, 0.6)),
    ],
)
def test_typed_families_are_drawn_from_and_checked(support, pdf, law):
    family = th.Family("mine", params={"g": "(0, 1)"}, support=support, pdf=pdf)
    assert distribution.draw(family, seeded(), 3000, {"g": 0.6}) == pytest.approx(law.ppf(seeded().random(3000)), 1e-4)
    assert th.fit(family, law.rvs(60, seeded())).check()["goodness_of_fit"].pvalue > 0.05


def test_the_result_repeats_pickles_and_prints():
    fit = th.fit("poisson", seeded().negative_binomial(1, 0.2, 40))
    checks = fit.check()
    assert checks.to_dict() == fit.check().to_dict() == pickle.loads(pickle.dumps(checks)).to_dict()
    assert fit.check(1)["independence"].pvalue != fit.check(2)["independence"].pvalue
    assert "FAILED" in repr(checks) and "Try negative_binomial" in repr(checks)
    assert list(checks.to_frame()["check"]) == list(checks)


def test_what_cannot_be_checked():
    with pytest.raises(th.NoEstimateError):
        th.fit("weibull", [5, 6], event=[0, 0]).check()
    with pytest.raises(th.InputError, match="rng"):
        th.fit("normal", [1, 2, 4]).check("seed")
    assert "at least 3" in th.fit("poisson", [2]).check().omitted["goodness_of_fit"]


def test_the_command():
    arguments = ["fit", "poisson", "--values", "0,0,9,1,0,14,0,2,0,7", "--check", "--seed", "1"]
    assert "Checks of the poisson fit" in CliRunner().invoke(main, arguments).stdout
    record = json.loads(CliRunner().invoke(main, [*arguments, "--format", "json"]).stdout)
    assert record["checks"]["tests"]["dispersion"]["pvalue"] < 0.01


def test_a_typed_density_with_late_entry_gets_the_check_of_its_built_in_twin():
    typed = th.Family("typed", pdf="x / s^2 * exp(-x^2 / (2 * s^2))", support="(0, inf)", params={"s": "(0, inf)"})
    rng = seeded(3)
    x, entry = 6 * rng.weibull(2.4, 80), rng.uniform(0, 5, 80)
    rows = {"x": x[x > entry], "truncated_below": entry[x > entry]}
    ours, twin = (th.fit(family, **rows).check()["goodness_of_fit"] for family in (typed, "rayleigh"))
    assert ours.statistic == pytest.approx(twin.statistic, rel=1e-6)
    assert ours.pvalue == pytest.approx(twin.pvalue, abs=0.1)
