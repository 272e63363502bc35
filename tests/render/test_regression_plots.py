"""Papers with several lines, plots along a column, the threshold plot, and the caller's figure."""

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from chunking import Large, tiny_limits  # noqa: F401
from click.testing import CliRunner
from matplotlib.figure import Figure
from scipy import stats

import thetahat as th
from thetahat.cli import main

ARRHENIUS = "hours ~ I(11604.5 / (temp + 273.15))"
RNG = np.random.default_rng(5)
ROWS = pd.DataFrame({"x": RNG.uniform(1, 5, 40), "t": RNG.uniform(1, 30, 40), "y": RNG.gamma(4, 2, 40)})


def drawn(result, kind=None, **keywords):
    return result.plot(kind, Figure().add_subplot(), **keywords)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def curves(ax):
    return [line.get_xydata() for line in ax.lines if line.get_linestyle() != "None" and len(line.get_xdata()) > 2]


@pytest.fixture(scope="module")
def motors():
    return th.regress("weibull", ARRHENIUS, "examples/motors.csv", event="failed")


def life(motors, temp):
    shape, intercept, slope = motors.params.values()
    return stats.weibull_min(shape, scale=np.exp(intercept + slope * 11604.5 / (temp + 273.15)))


def test_stress_levels_share_a_paper_with_the_condition_of_use(motors):
    ax = drawn(motors, "probability", at={"temp": 130})
    assert legend(ax) == [*(f"temp = {t}" for t in (150, 170, 190, 220, 130)), "shape = 3.07"]
    for line, temp in zip(curves(ax), (150, 170, 190, 220, 130), strict=True):
        hours, share = line[np.isfinite(line[:, 1])].T
        assert share == pytest.approx(life(motors, temp).cdf(hours), abs=1e-9)
        assert share.min() < ax.get_ylim()[0] < ax.get_ylim()[1] < share.max()
    assert [1764, 0.05] in [pytest.approx(line.get_xydata()[0]) for line in ax.lines if len(line.get_xdata()) == 7]


def test_life_stress_is_in_degrees_and_straight(motors):
    ax = drawn(motors, "life_stress", at={"temp": 130}, of=[0.5, 0.01])
    assert ax.get_xlabel() == "temp"
    for line, q in zip(curves(ax), (0.5, 0.01), strict=True):
        assert line[[0, -1], 0].tolist() == [130, 220]
        assert line[:, 1] == pytest.approx(life(motors, line[:, 0]).ppf(q))
        assert np.corrcoef(ax.transScale.transform(line).T)[0, 1] == pytest.approx(-1)


def test_groups_share_a_paper():
    groups = th.fit_groups("weibull", "hours", by="temp", data="examples/motors.csv", event="failed")
    ax = drawn(groups, "probability")
    assert legend(ax)[:2] == ["150: no estimate", "170: shape 2.88, scale 5,070"]
    assert len(curves(ax)) == 3


def test_return_levels_follow_a_trend_and_years_have_no_mark():
    fit = th.regress("gumbel", "metres ~ I(year - 1955)", "examples/sea_levels.csv")
    ax = drawn(fit, "return_level", of=50)
    (year, level), (first, slope, scale) = curves(ax)[0].T, fit.params.values()
    assert level == pytest.approx(stats.gumbel_r.isf(1 / 50, first + slope * (year - 1955), scale))
    assert "1960" in [label.get_text() for label in ax.get_xticklabels()]


def test_counts_with_an_offset_are_drawn_as_rates():
    ax = drawn(th.regress("poisson", "k ~ x + offset(log(t))", ROWS.assign(k=(ROWS.y * ROWS.t).round())))
    assert ax.lines[0].get_ydata() == pytest.approx((ROWS.y * ROWS.t).round() / ROWS.t)


def test_data_are_moved_to_the_value_at_which_another_column_is_held():
    fit = th.regress("normal", "y ~ log(t) + x", ROWS)
    ax = drawn(fit, "curve", at={"t": 10})
    assert ax.get_xlabel() == "x"
    assert ax.lines[0].get_ydata() == pytest.approx(ROWS.y + fit.params["mean:log(t)"] * np.log(10 / ROWS.t))


def test_quantiles_of_each_level_of_a_factor():
    ax = drawn(th.regress("normal", "y ~ x + I(x^2) + g", ROWS.assign(g=["a", "b"] * 20)), "quantiles")
    assert legend(ax) == ["g = a", "g = b", "90%", "50%", "10%, with 95% bands"]
    assert (ax.get_xlabel(), len(curves(ax))) == ("x", 6)


def test_averages_are_drawn_with_their_mean():
    fit = th.regress("gamma", "y ~ x", ROWS, variance_weights="t")
    x, y = curves(drawn(fit))[0].T
    assert y == pytest.approx(np.exp(fit.params["mean:Intercept"] + fit.params["mean:x"] * x))


def test_a_nonlinear_formula_has_its_curve_and_its_report(tmp_path):
    fit = th.regress("normal", "y ~ a * x^b", ROWS, start={"a": 5, "b": 0})
    x, y = curves(drawn(fit))[0].T
    assert y == pytest.approx(fit.params["a"] * x ** fit.params["b"])
    ends = drawn(fit, "coefficients").collections[0].get_segments()[0][:, 0]
    assert fit.params["a"] + fit.se["a"] * ends == pytest.approx(tuple(fit.ci()["a"]))
    assert "<svg" in fit.report(tmp_path / "curve.html").read_text()


@pytest.mark.usefixtures("tiny_limits")
def test_rows_that_are_not_in_memory_keep_their_column():
    x = RNG.uniform(1, 5, 5000)
    assert drawn(th.regress("normal", "y ~ log(x)", Large({"x": x, "y": RNG.normal(x)}))).get_xlabel() == "x"


def test_threshold_plot_has_the_mean_excess_and_scipys_estimates():
    x = RNG.lognormal(size=2000)
    fit = th.fit("generalized_pareto", x, threshold=4)
    (u, excess), (_, shape), (_, scale) = (curves(panel)[0].T for panel in drawn(fit, "threshold").child_axes)
    assert u[0] < 4 < u[-1]
    assert excess == pytest.approx([np.mean(x[x > each] - each) for each in u])
    c, _, s = stats.genpareto.fit(x[x > u[0]] - u[0], floc=0)
    assert (shape[0], scale[0]) == pytest.approx((c, s + c * (4 - u[0])), rel=1e-3)


def test_return_levels_of_peaks_are_in_years():
    x = RNG.exponential(size=1200)
    ax = drawn(th.fit("exponential", x, threshold=2, per_year=12))
    years, level = curves(ax)[0].T
    assert level == pytest.approx(2 + np.mean(x[x > 2] - 2) * np.log(12 * years * np.mean(x > 2)))
    assert ax.lines[0].get_xydata()[-1] == pytest.approx([200, x.max()])  # the middle of the last step, in 100 years


def test_the_callers_figure_is_left_alone():
    figure = Figure(figsize=(9, 3))
    mine, other = figure.subplots(1, 2)
    mine.set(title="Mine", xlabel="my hours")
    mine.axvline(5, label="limit")
    places = [ax.get_position().bounds for ax in figure.axes]
    with mpl.rc_context({"font.size": 20}):
        for family in ("weibull", "gamma"):
            th.fit(family, ROWS.y).plot("density", mine)
    assert (mine.get_title(), mine.get_title("left"), mine.get_xlabel()) == ("Mine", "", "my hours")
    assert legend(mine) == ["limit", "data", "weibull", "gamma"]
    assert mine.lines[1].get_color() != mine.lines[2].get_color()
    assert mine.yaxis.label.get_fontsize() == 20
    assert [ax.get_position().bounds for ax in figure.axes] == places
    assert (*figure.get_size_inches(), figure.get_layout_engine(), other.has_data()) == (9, 3, None, False)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"at": {"volts": 1}}, "columns of this plot are 'temp'"),
        ({"at": {"temp": "hot"}}, "finite number"),
        ({"at": 130}, "at must give"),
        ({"kind": "residuals", "at": {"temp": 1}}, "takes no `at`"),
        ({"kind": "quantiles", "of": "shape"}, "is of numbers"),
        ({"kind": "quantiles", "of": [10]}, "between 0 and 1"),
    ],
)
def test_a_bad_request(motors, keywords, message):
    with pytest.raises(th.InputError, match=message):
        drawn(motors, **keywords)


def test_condition_of_use_on_the_command_line(tmp_path):
    options = ["--event", "failed", "--kind", "life-stress:0.05,0.5", "--plot-at", "temp=130"]
    command = ["regress", "weibull", "examples/motors.csv", ARRHENIUS, *options, "--plot", tmp_path / "a.svg"]
    assert CliRunner().invoke(main, list(map(str, command))).exit_code == 0
    assert "temp = 130" in (tmp_path / "a.svg").read_text()
