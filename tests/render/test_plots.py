"""What the plots draw, read back from the axes."""

import subprocess
import sys

import numpy as np
import pytest
from chunking import Large, tiny_limits  # noqa: F401
from matplotlib.figure import Figure
from scipy import stats

import thetahat as th

RNG = np.random.default_rng(2)
LIVES, NOISE = 10 * RNG.weibull(1.5, 60), RNG.normal(size=60)


def drawn(result, kind=None, **keywords):
    ax = Figure().add_subplot()
    assert result.plot(kind, ax, **keywords) is ax
    return ax


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def notes(ax):
    return " ".join(" ".join(text.get_text() for text in ax.texts).split())


@pytest.fixture(scope="module")
def fans():
    return th.fit("weibull", "hours", data="examples/fans.csv", event="failed")


def test_a_weibull_is_straight_on_its_paper_and_the_points_allow_for_censoring(fans):
    ax = drawn(fans)
    points, line, suspensions = ax.lines
    assert points.get_xydata()[0] == pytest.approx([450, 0.5 / 70])
    assert points.get_xydata()[1] == pytest.approx([1150, (1 / 70 + 1 - 69 / 70 * 66 / 68) / 2])
    x, y = ax.transScale.transform(line.get_xydata()[abs(line.get_ydata() - 0.5) < 0.4999]).T
    assert np.diff(y) / np.diff(x) == pytest.approx(fans.params["shape"] * np.log(10))
    assert legend(ax) == ["Kaplan-Meier", "weibull", "shape = 1.06", "scale = 26,300", "95% band", "58 suspended"]
    assert suspensions.get_xdata()[[0, -1]].tolist() == [460, 11500]
    assert line.get_xdata().min() < ax.get_xlim()[0] < ax.get_xlim()[1] < line.get_xdata().max()


def test_paper_comes_from_the_declaration():
    declared = {"params": {"r": "(0, inf)"}, "support": "(0, inf)", "pdf": "r * exp(-r * x)"}
    assert "Weibull" in drawn(th.fit(th.Family("mine", paper="weibull", **declared), LIVES), "probability").get_ylabel()
    assert "lognormal" in drawn(th.fit(th.Family("weibull", **declared), LIVES), "probability").get_ylabel()


@pytest.mark.parametrize("level", [0.05, 0.95])
def test_a_band_holds_the_fitted_curve(level):
    ax = drawn(th.fit("weibull", LIVES[:5]), "survival", level=level)
    x, y = ax.collections[0].get_paths()[0].vertices.T
    places = np.unique(x)
    fitted = th.fit("weibull", LIVES[:5]).to_scipy().sf(places)
    assert len(places) > 10
    assert all(y[x == at].min() - 1e-9 <= value <= y[x == at].max() + 1e-9 for at, value in zip(places, fitted))


def test_the_band_is_the_exact_interval_of_an_exponential():
    x, y = drawn(th.fit("exponential", LIVES), "survival", level=0.9).collections[0].get_paths()[0].vertices.T
    rates = stats.chi2.ppf([0.05, 0.95], 120) / (2 * LIVES.sum())
    assert np.unique((-np.log(y[x > 0]) / x[x > 0]).round(7)) == pytest.approx(rates, rel=1e-5)


def test_truncated_values_are_set_against_the_truncated_density():
    seen = LIVES[LIVES > 4]
    fit = th.fit("exponential", seen, truncated_below=4)
    ax = drawn(fit, "density")
    x, y = ax.lines[0].get_xydata().T
    assert y[x > 4.2] == pytest.approx(stats.expon.pdf(x[x > 4.2], 4, seen.mean() - 4), rel=1e-3)
    assert sum(bar.get_width() * bar.get_height() for bar in ax.patches) == pytest.approx(1)
    first = drawn(fit, "probability").lines[0].get_ydata()[0]
    assert 1 - first == pytest.approx(np.exp(-4 / (seen.mean() - 4)) * (1 - 0.5 / len(seen)))


def test_counts_with_exposure_and_weights_get_the_average_of_their_masses():
    counts, exposure, weights = np.array([0, 2, 5]), np.array([1.0, 2, 4]), np.array([3, 1, 2])
    ax = drawn(th.fit("poisson", counts, exposure=exposure, weights=weights))
    k, mass = ax.lines[0].get_xydata().T
    assert mass == pytest.approx(stats.poisson.pmf(k[:, None], 12 / 13 * exposure) @ weights / 6)
    assert [bar.get_height() for bar in ax.patches[:6]] == pytest.approx([3 / 6, 0, 1 / 6, 0, 0, 2 / 6])


def test_return_levels_are_scipys():
    fit = th.fit("gev", "metres", data="examples/sea_levels.csv")
    period, level = drawn(fit, "return_level").lines[1].get_xydata().T
    assert level == pytest.approx(fit.to_scipy().isf(1 / period))


def test_the_profile_of_a_normal_mean_and_of_a_slope_have_their_closed_forms():
    mean, height = drawn(th.fit("normal", LIVES), "likelihood", of="mean").lines[0].get_xydata().T
    assert height == pytest.approx(-30 * (np.log(2 * np.pi * (LIVES.var() + (mean - LIVES.mean()) ** 2)) + 1))
    fit = th.regress("normal", "y ~ x", {"y": LIVES, "x": NOISE + 5})
    slope, height = drawn(fit, "likelihood", of="mean:x").lines[0].get_xydata().T
    assert height == pytest.approx(-30 * (np.log(2 * np.pi * (LIVES - slope[:, None] * NOISE).var(1)) + 1))


def test_the_outer_contour_is_at_the_chi_squares_cut_off():
    mean, sd = drawn(th.fit("normal", LIVES), "contour").collections[1].get_paths()[0].vertices.T
    fall = stats.norm.logpdf(LIVES, LIVES.mean(), LIVES.std()).sum() - stats.norm.logpdf(LIVES[:, None], mean, sd).sum(
        0
    )
    assert fall == pytest.approx(-np.log(0.05), abs=0.01)


def test_without_a_maximum_the_likelihood_rises_or_the_limit_is_drawn():
    ax = drawn(th.fit("exponential", [5.0, 7], event=[0, 0]))
    rate, height = ax.lines[0].get_xydata().T
    assert height == pytest.approx(-12 * rate)
    assert "no estimate" in notes(ax)
    assert legend(drawn(th.fit("lomax", LIVES))) == ["data", "exponential, the limit"]
    separated = drawn(th.regress("bernoulli", "y ~ x", {"y": NOISE > 0.3, "x": NOISE}), "likelihood", of="p:x")
    assert (np.diff(separated.lines[0].get_ydata()) > -1e-9).all()


def test_many_rows_are_thinned_and_keep_their_extremes():
    x = RNG.normal(size=100_000)
    shown = drawn(th.fit("normal", x), "probability").lines[0].get_xdata()
    assert len(shown) < 500
    assert (shown[0], shown[-1]) == (x.min(), x.max())


@pytest.mark.usefixtures("tiny_limits")
def test_rows_that_are_not_in_memory_are_drawn_from_a_sample():
    x = RNG.exponential(size=5000)
    rows = {"x": x, "z": RNG.normal(size=5000)}
    ax = drawn(th.fit("weibull", "x", data=Large(rows)), "survival")
    at, share = ax.lines[0].get_xydata().T
    assert share == pytest.approx(np.exp(-at), abs=0.07)
    assert "a sample of them" in notes(ax)
    assert "a sample of them" in notes(drawn(th.regress("weibull", "x ~ z", Large(rows)), "residuals"))


RESULTS = {
    "edge": lambda: th.fit("binomial", 0, trials=20),
    "constant": lambda: th.fit("normal", [2.0, 2, 2]),
    "intervals": lambda: th.fit("weibull", interval=(np.floor(LIVES), np.floor(LIVES) + 3)),
    "angles": lambda: th.fit("von_mises", NOISE + 3),
    "scipy": lambda: th.fit(stats.uniform, LIVES),
    "maximize": lambda: th.maximize(lambda a: -((a - 1) ** 2), {"a": 0}),
    "regression": lambda: th.regress("binomial", "reached ~ age", "examples/menarche.csv", trials="girls"),
    "peaks": lambda: th.fit("exponential", LIVES, threshold=5, per_year=12),
    "no peaks": lambda: th.fit("exponential", LIVES, threshold=500),
    "comparison": lambda: th.compare(LIVES, families=["weibull", "gamma"]),
    "groups": lambda: th.fit_groups("weibull", LIVES, by=np.arange(60) % 3, event=np.arange(60) % 3 > 0),
    "grid": lambda: th.grid_search(lambda a, b: -(a**2) - b**2, {"a": [-1, 0, 1], "b": [-1, 0, 2]}),
    "bootstrap": lambda: th.fit("exponential", LIVES).bootstrap(100, rng=1),
    "study": lambda: th.study("exponential", at={"rate": 2}, n=[5, 20], replicates=100, rng=1),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", RESULTS)
def test_each_kind_that_a_result_offers_shows_something(name):
    result = RESULTS[name]()
    assert result.plot_kinds
    for kind in result.plot_kinds:
        ax = drawn(result, kind)
        assert ax.has_data() or ax.child_axes[0].has_data()
        assert ax.get_title("left")
        assert np.isfinite([*ax.get_xlim(), *ax.get_ylim()]).all()


def test_a_groups_interval_is_garwoods():
    ax = drawn(th.fit_groups("poisson", [3, 4, 10], by=["a", "a", "b"]))
    assert [label.get_text() for label in ax.get_yticklabels()] == ["a", "b"]
    assert ax.collections[0].get_segments()[0][:, 0] == pytest.approx(stats.chi2.ppf([0.025, 0.975], [14, 16]) / 4)


def test_labels_are_not_read_as_mathematics():
    labels = ["_hidden", r"$\frac$"]
    fits = th.fit_groups("weibull", "$x^$", by="$g_$", data={"$x^$": LIVES, "$g_$": labels * 30})
    for kind in fits.plot_kinds:
        ax = drawn(fits, kind)
        ax.figure.draw_without_rendering()  # which raises on such mathematics
    assert [text.split(":")[0] for text in legend(ax)] == sorted(labels)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"kind": "pie"}, "Its kinds are probability, "),
        ({"kind": "likelihood", "of": "size"}, "one of shape, scale"),
        ({"kind": "contour", "of": "shape"}, "two of shape, scale"),
        ({"kind": "survival", "of": "shape"}, "takes no"),
        ({"level": 95}, "level must lie"),
        ({"ax": "left"}, "one Matplotlib Axes"),
    ],
)
def test_a_bad_request_names_the_choices(fans, keywords, message):
    with pytest.raises(th.InputError, match=message):
        fans.plot(**keywords)


def test_files_are_drawn_without_pyplot_or_lasting_settings(tmp_path):
    script = """
import sys, matplotlib
from thetahat.cli import main
before = repr(sorted(dict.items(matplotlib.rcParams)))
main(["study", "exponential", "--at=rate=1", "-n5", "--replicates=50", "--plot=a.png", "--report=a.html"],
     standalone_mode=False)
assert "matplotlib.pyplot" not in sys.modules and before == repr(sorted(dict.items(matplotlib.rcParams)))
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_a_uniform_in_its_centre_and_half_width_is_drawn_and_told_in_those():
    centred = th.Family("centred", params={"m": "(-inf, inf)", "h": "(0, inf)"}, support="[m-h, m+h]", pdf="1/(2*h)")
    fit = th.fit(centred, [2, 3, 3.5, 4, 4.5, 5, 5.5, 6])
    assert "at m-h = 2 and m+h = 6," in fit.reason
    ax = drawn(fit, "likelihood", of="m")
    m, height = ax.lines[0].get_xydata().T
    assert ax.get_xlabel() == "m"
    assert m.min() < 3.5 and m.max() > 4.5
    assert height == pytest.approx(-8 * np.log(2 * np.maximum(m - 2, 6 - m)), abs=1e-4)
    ax = drawn(fit, "contour", of=["h", "m"])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("h", "m")
    h, m = ax.collections[0].get_paths()[-1].vertices.T
    assert h.max() == pytest.approx(2 * np.exp(stats.chi2.ppf(0.95, 2) / 16), rel=1e-3)
    assert (abs(m - 4) < h - 2 + 0.05).all()


def test_regions_have_no_percentages_beside_sandwich_errors():
    data = {"y": LIVES.round(), "x": NOISE}
    assert "95% region" in legend(drawn(th.regress("poisson", "y ~ x", data), "contour"))
    assert "within 3.00" in legend(drawn(th.regress("poisson", "y ~ x", data, sandwich=True), "contour"))
