"""One model and one sample have one answer, whichever way they are put."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import reference
from chunking import as_table
from scipy import stats

import thetahat as th
from thetahat.data.stored import first_pass, summary
from thetahat.families.registry import FAMILIES
from thetahat.io import files, frames

# SciPy's twin of each family, what must be fixed in it, and each of our parameters as a formula in its own.
TWINS = {
    "weibull": (stats.weibull_min, {"loc": 0}, {"shape": "c", "scale": "scale"}),
    "normal": (stats.norm, {}, {"mean": "loc", "sd": "scale"}),
    "lognormal": (stats.lognorm, {"loc": 0}, {"meanlog": "log(scale)", "sdlog": "s"}),
    "gumbel": (stats.gumbel_r, {}, {"loc": "loc", "scale": "scale"}),
    "exponential": (stats.expon, {"loc": 0}, {"rate": "1 / scale"}),
    "lomax": (stats.lomax, {"loc": 0}, {"shape": "c", "scale": "scale"}),
    "poisson": (stats.poisson, {}, {"rate": "mu"}),
}


def typed_twin(family):
    fields = ("params", "support", "where", "pdf", "logsf", "logcdf", "quantile", "mean", "mean_needs")
    return th.Family("twin", **{field: getattr(family, field) for field in fields})


TYPED = {name: typed_twin(FAMILIES[name]) for name in TWINS}


def numbers(estimate):
    return [float(np.ravel(part)[0]) for part in (estimate.value, estimate.se, *estimate.ci)]


def answers(view, parameter, names, middle, method):
    """The value, error and interval of each parameter and of some answers, as one flat list."""
    found = [parameter(name, method=method) for name in names]
    found += [view.quantile(0.1, method=method), view.sf(middle, method=method)]
    return [number for estimate in found for number in numbers(estimate)]


def ways(name, keywords, folder):
    """By each way: the status, the log-likelihood, what answers questions, and how it gives a parameter."""
    columns, named = as_table(keywords)
    table, path = pd.DataFrame(columns), folder / "rows.parquet"
    table.to_parquet(path)
    but_response = {role: column for role, column in named.items() if role != "x"}
    regression = th.regress(name, "x ~ 1" if "x" in named else "~ 1", table, **but_response)
    rows = regression.predict({"any": [0]}) if regression.has_bounds else None
    yield "regress", regression.status, regression, rows, rows and rows.parameter

    groups = th.fit_groups(name, data=pd.concat([table.assign(g=1), table.assign(g=2)]), by="g", **named)
    yield "groups", groups.status[0], groups[1], groups, groups.derived

    chunked = th.fit(name, data=path, **named)
    assert not chunked._estimation.observations.in_memory or chunked._estimation.sample.rows <= summary.PILOT_ROWS
    yield "file", chunked.status, chunked, chunked, chunked.derived

    typed = th.fit(TYPED[name], **keywords)
    yield "typed", typed.status, typed, typed, typed.derived

    distribution, fixed, formulas = TWINS[name]
    twin = th.fit(distribution, fixed=fixed, **keywords)
    yield "scipy", twin.status, twin, twin, lambda name, **method: twin.derived(formulas[name], **method)


def assert_one_answer(name, keywords, folder):
    family, plain = FAMILIES[name], th.fit(name, **keywords)
    middle = float(plain.quantile(0.5).value) if plain.has_estimate else None
    exact = plain.has_estimate and all(each.method == "exact" for each in plain.ci().values())
    for way, status, fit, view, parameter in ways(name, keywords, folder):
        assert status == plain.status, way
        assert fit.loglik == pytest.approx(plain.loglik, abs=1e-6 if plain.has_estimate else 1e-3), way
        # An exact interval is declared with a built-in family, so a twin has it only where there is none.
        declares_less = way in ("typed", "scipy") and family.exact
        # The correction of r* takes a file's pilot for its rows, and here that has only 16.
        has_default = not declares_less and (way != "file" or exact)
        for method in ["profile", "wald", "wald_link", *["auto"] * has_default] if plain.has_estimate else ():
            if (method, way, name) == ("wald_link", "scipy", "lognormal"):  # whose own parameter has another link
                continue
            found, wanted = (
                answers(*each, family.params, middle, method) for each in ((view, parameter), (plain, plain.derived))
            )
            near_zero = 5e-5 if method == "auto" and not exact else 1e-7  # r* is solved to five digits
            assert found == pytest.approx(wanted, rel=2e-4, abs=near_zero, nan_ok=True), (way, method)


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(files, "LARGE_BYTES", 0)
    monkeypatch.setattr(frames, "CHUNK_CELLS", 32)
    monkeypatch.setattr(summary, "PILOT_ROWS", 16)
    monkeypatch.setattr(first_pass, "HELD_BYTES", 40)


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("name", TWINS)
@pytest.mark.parametrize("seed", range(3))
def test_every_way_gives_the_same_answer(name, seed, tmp_path):
    family, rng = FAMILIES[name], np.random.default_rng([seed, *name.encode()])
    kind, n = rng.choice(reference.KINDS[:5]), rng.choice([20, 45])
    assert_one_answer(name, reference.observations(family, family.about.example, kind, n, rng), tmp_path)


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("name", ["weibull", "poisson"])
def test_with_late_entry(name, tmp_path):
    family, rng = FAMILIES[name], np.random.default_rng(2)
    assert_one_answer(name, reference.observations(family, family.about.example, "late entry", 60, rng), tmp_path)


@pytest.mark.usefixtures("small_chunks")
def test_with_four_failures_in_twenty(tmp_path):
    x = np.array([31.0, 58.0, 74.0, 92.0, *[100.0] * 16])
    assert_one_answer("weibull", {"x": x, "right_censored": x == 100}, tmp_path)


def test_a_predicted_parameter_is_open_toward_a_limit_as_its_own_interval_is():
    rows = {
        "x": [9.817, 8.085, 11.625, 8.812, 10.861, 9.095, 8.774, 8.212],
        "entry": [9.557, 8.085, 9.095, 8.812, 9.664, 9.095, 8.774, 7.769],
        "running": [True] * 4 + [False] + [True] * 3,
    }
    fit = th.regress("normal", "x ~ 1", rows, truncated_below="entry", right_censored="running")
    # The exponential limit: one failure in the time at risk.
    at_risk = sum(rows["x"]) - sum(rows["entry"])
    assert fit.loglik - (-np.log(at_risk) - 1) < stats.chi2.ppf(0.95, 1) / 2
    assert fit.predict({"any": [0]}).parameter("sd", side="upper", level=0.975).ci.high == np.inf


CENTRED = th.Family("centred", params={"m": "(-inf, inf)", "h": "(0, inf)"}, support="[m - h, m + h]", pdf="1 / (2*h)")


def test_a_uniform_by_its_middle_and_half_width_in_groups():
    x = np.random.default_rng(0).uniform(2, 5, (3, 15))
    groups = th.fit_groups(CENTRED, x.ravel(), by=np.repeat([0, 1, 2], 15))
    assert groups.params["m"] == pytest.approx((x.min(1) + x.max(1)) / 2)
    assert groups.params["h"] == pytest.approx(np.ptp(x, axis=1) / 2)
    alone = th.fit(CENTRED, x[1])
    assert tuple(groups[1].ci()["h"]) == pytest.approx(tuple(alone.ci()["h"]))


def test_its_bootstrap_speaks_of_them_too():
    x = np.random.default_rng(0).uniform(2, 5, 40)
    replicates = th.fit(CENTRED, x).bootstrap(200, rng=0).replicates
    assert list(replicates) == ["m", "h"]
    assert np.median(replicates["m"]) == pytest.approx(3.5, abs=0.15)
    assert np.median(replicates["h"]) == pytest.approx(1.5, abs=0.15)


SAME_CALLS = """
import sys
ballast = [object() for _ in range(int(sys.argv[1]))]  # which moves every later address
import numpy as np, thetahat as th
from scipy import stats
rng = np.random.default_rng(0)
x, z = stats.vonmises_line.rvs(4, size=100, random_state=rng), rng.normal(size=100)
own = th.Family("own", params={"a": "(0, inf)", "b": "(0, inf)"}, support="(0, inf)", pdf="a*b*x**(b-1)*exp(-a*x**b)")
fits = [
    th.fit(stats.vonmises_line, x, fixed={"loc": 0, "scale": 1}),
    th.fit(stats.vonmises_line, x),
    th.fit(own, np.exp(x)),
    th.regress("gamma", "y ~ z + g", {"y": np.exp(x), "z": z, "g": list("abcd") * 25}),
]
for fit in fits:
    print(fit.status, fit.loglik.hex(), fit.has_estimate and (fit.params, fit.se))
print(fits[2].ci(), fits[3].ci())
"""


def test_the_same_call_gives_the_same_digits_in_every_process():
    def run(seed):
        command, env = [sys.executable, "-c", SAME_CALLS, str(seed * 1000)], {**os.environ, "PYTHONHASHSEED": str(seed)}
        return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout

    assert len({run(seed) for seed in (1, 2)}) == 1


def test_two_scipy_distributions_of_one_name_stay_apart():
    class Falling(stats.rv_continuous):
        def _pdf(self, x):
            return np.exp(-x)

    class Humped(stats.rv_continuous):
        def _pdf(self, x):
            return x * np.exp(-x)

    x = np.random.default_rng(0).gamma(2, size=50)
    for shape, kind in enumerate((Falling, Humped), 1):
        fit = th.fit(kind(a=0, name="same"), x, fixed={"loc": 0})
        assert fit.params["scale"] == pytest.approx(x.mean() / shape, rel=1e-6)
