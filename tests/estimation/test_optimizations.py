"""What is done only to save time changes no answer."""

import numpy as np
import pytest
import reference
from scipy import stats

import thetahat as th
from thetahat.estimation import estimate, problem
from thetahat.estimation.classifier import classify
from thetahat.families.registry import FAMILIES
from thetahat.likelihood import fused as fusing
from thetahat.likelihood.fused import BinnedChunk, FusedLikelihood
from thetahat.likelihood.rowwise import RowwiseLikelihood

EVERY = pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)


def example(family, kind, n, seed=0):
    params = {**family.about.example, **({"trials": 12} if family.needs_trials else {})}
    return reference.observations(family, params, kind, n, np.random.default_rng(seed))


def assert_same(one, other):
    assert one.status == other.status
    assert one.loglik == pytest.approx(other.loglik, abs=1e-7, rel=1e-11)
    for name, se in one.se.items() if one.has_estimate else ():
        assert one.params[name] == pytest.approx(other.params[name], abs=1e-5 * np.nan_to_num(se), rel=1e-12)
        assert se == pytest.approx(other.se[name], rel=1e-5, nan_ok=True)


@EVERY
def test_every_way_of_summing_gives_one_likelihood(family):
    for kind in reference.kinds_of(family)[::3]:
        keywords = example(family, kind, 30)
        estimation = th.fit(family, **keywords)._estimation
        parameters, sample = estimation.parameters, estimation.sample
        u = parameters.coordinates([np.float64(family.about.example[name]) for name in parameters.names])
        with np.errstate(all="ignore"):
            rowwise = RowwiseLikelihood(parameters, sample)
            wanted, at = rowwise(u), dict(zip(parameters.names, parameters.values(u)))
            assert wanted.value == pytest.approx(reference.loglik(family, at, keywords), rel=1e-8), kind
            for from_rows in (False, True):
                fused = FusedLikelihood(parameters, sample, from_rows)
                for found, part in zip(fused(u)[:3], wanted):
                    assert found == pytest.approx(part, rel=1e-7, abs=1e-8), kind
                ((values, scores, weights),) = fused.by_row(u)
                weights = np.ones(len(values)) if weights is None else weights
                assert values @ weights == pytest.approx(wanted.value), kind
                assert scores @ weights == pytest.approx(wanted.gradient, abs=1e-8), kind


def test_a_users_function_has_values_and_scores_by_row_too():
    x = np.array([0.5, 1.0, 2.5, 4.0])
    fit = th.maximize(lambda rate: stats.expon.logpdf(x, scale=1 / rate), {"rate": 1}, bounds={"rate": "(0, inf)"})
    ((values, scores, _),) = fit._estimation.likelihood.by_row(fit._estimation.solution.u)
    assert values == pytest.approx(np.log(0.5) - x / 2)
    assert scores[0] == pytest.approx(1 - x / 2, abs=1e-6)  # in the log of the rate


@EVERY
def test_a_closed_form_gives_what_the_search_gives(family):
    keywords = example(family, "exact", 25)
    assert_same(th.fit(family, **keywords), th.fit(family, **keywords, weights=np.ones(25)))


@pytest.mark.parametrize("name", ["uniform", "pareto"])
@pytest.mark.parametrize("kind", ["weighted", "right", "left", "interval"])
def test_going_straight_to_the_bounds(name, kind, monkeypatch):
    keywords = example(FAMILIES[name], kind, 25)
    straight = th.fit(name, **keywords)
    monkeypatch.setattr(estimate, "on_all_bounds", lambda _: None)
    assert_same(straight, th.fit(name, **keywords))


@EVERY
def test_a_plain_maximum_needs_no_rule(family, monkeypatch):
    samples = [example(family, kind, 12) for kind in reference.kinds_of(family)[:2]]
    quick = [th.fit(family, **keywords) for keywords in samples]
    monkeypatch.setattr(classify, "_is_plain_maximum", lambda *_: False)
    for fit, keywords in zip(quick, samples):
        assert_same(fit, th.fit(family, **keywords))


@pytest.mark.parametrize("name", ["weibull", "gev", "lomax", "student_t"])
def test_searching_on_a_pilot_first(name, monkeypatch):
    keywords = example(FAMILIES[name], "exact", 15_000)
    with_pilot = th.fit(name, **keywords)
    monkeypatch.setattr(problem, "_pilot_size", lambda *_: None)
    assert_same(with_pilot, th.fit(name, **keywords))


@pytest.mark.parametrize(
    ("name", "kind"),
    [("weibull", "right"), ("gev", "exact"), ("student_t", "weighted"), ("lomax", "late entry"), ("cauchy", "exact")],
)
def test_summing_on_a_grid(name, kind, monkeypatch):
    keywords = example(FAMILIES[name], kind, 90_000)
    on_grid = th.fit(name, **keywords)
    assert any(type(chunk) is BinnedChunk for chunk in on_grid._estimation.likelihood.chunks)
    monkeypatch.setattr(fusing, "on_grids", lambda *_: [])
    by_row = th.fit(name, **keywords)
    assert_same(on_grid, by_row)
    for (low, high), ends in zip(on_grid.ci().values(), by_row.ci().values()):
        assert (low, high) == pytest.approx(ends, abs=1e-5 * (high - low))


def test_a_grid_gives_way_to_the_rows_where_the_density_is_finer_than_it():
    x = np.random.default_rng(3).normal(0, 50, 60_000)
    fit, peak = th.fit("logistic", x), {"loc": 0.3, "scale": 0.004}
    assert fit.loglik_at(**peak) == pytest.approx(stats.logistic.logpdf(x, **peak).sum(), rel=1e-14)


def test_a_peak_between_the_nodes_of_a_grid_is_not_missed():
    rng = np.random.default_rng(2)
    x = np.r_[rng.normal(0, 1, 40_000), rng.normal(1.23457, 1e-5, 2000)]
    fit = th.fit("mixture(normal, 2)", x)
    first, second = (
        fit.params[f"weight_{i}"] * stats.norm.pdf(x, fit.params[f"mean_{i}"], fit.params[f"sd_{i}"]) for i in (1, 2)
    )
    assert fit.params["sd_2"] == pytest.approx(x[40_000:].std(), rel=0.01)
    assert fit.loglik == pytest.approx(np.log(first + second).sum(), rel=1e-10)

    density = "(0.9 * exp(-x^2 / 2) + 0.1 * exp(-((x - m) / s)^2 / 2) / s) / sqrt(2 * pi)"
    typed = th.Family("line", params={"m": "(-inf, inf)", "s": "s > 0"}, support="(-inf, inf)", pdf=density)
    wanted = np.log(0.9 * stats.norm.pdf(x) + 0.1 * stats.norm.pdf(x, 1.23457, 1e-5)).sum()
    assert th.fit(typed, x).loglik_at(m=1.23457, s=1e-5) == pytest.approx(wanted, rel=1e-10)


def test_a_grid_sees_a_jump_inside_a_bin():
    x = np.random.default_rng(4).exponential(1.0, 60_000)
    hazard = "where(x < 0.7, a, 2 * a) * exp(-(where(x < 0.7, a * x, a * (2 * x - 0.7)))^k) * k"
    density = hazard + " * where(x < 0.7, a * x, a * (2 * x - 0.7))^(k - 1)"
    family = th.Family("step stress", params={"a": "a > 0", "k": "k > 0"}, support="x > 0", pdf=density)
    wanted = stats.weibull_min.logpdf(np.where(x < 0.7, x, 2 * x - 0.7), 1.2).sum() + np.log(2) * (x >= 0.7).sum()
    assert th.fit(family, x).loglik_at(a=1, k=1.2) == pytest.approx(wanted, rel=1e-12)
