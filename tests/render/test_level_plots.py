"""Plots of outcomes that are labels."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import expit

import thetahat as th

RNG = np.random.default_rng(6)
ROWS = pd.DataFrame({"x": RNG.normal(size=90), "site": ["north", "south", "south"] * 30})
ROWS["y"] = np.array(["a", "b", "c"])[np.digitize(ROWS.x + RNG.logistic(size=90), [-1, 1])]


def drawn(result, kind=None, **keywords):
    return result.plot(kind, Figure().add_subplot(), **keywords)


def test_shares_of_a_sample():
    ax = drawn(th.fit("categorical", list("aabbbccccc")))
    assert [label.get_text() for label in ax.get_yticklabels()] == ["a", "b", "c"]
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([0.2, 0.3, 0.5])
    assert ax.lines[0].get_xdata() == pytest.approx([0.2, 0.3, 0.5])


def test_a_saturated_model_cuts_each_bar_where_the_data_do():
    ax = drawn(th.regress("categorical", "y ~ site", ROWS), "shares")
    cuts = pd.crosstab(ROWS.site, ROWS.y, normalize="index").cumsum(axis=1).to_numpy()[:, :-1]
    assert [segment[0, 0] for segment in ax.collections[0].get_segments()] == pytest.approx(cuts.ravel(), abs=1e-6)


def test_probabilities_along_a_column():
    fit = th.regress("ordinal", "y ~ x + site", ROWS, levels=["a", "b", "c"])
    ax = drawn(fit, at={"site": "north"})
    (x, first), (_, middle), (_, last) = (line.get_xydata().T for line in ax.lines if line.get_linestyle() != "None")
    assert first == pytest.approx(expit(fit.params["cut[a|b]"] - fit.params["loc:x"] * x))
    assert first + middle + last == pytest.approx(np.ones(len(x)))
    assert len(ax.collections) == 3


@pytest.mark.parametrize("formula", [None, "y ~ x"])
def test_report(formula, tmp_path):
    fit = th.regress("categorical", formula, ROWS) if formula else th.fit("categorical", ROWS.y)
    assert "observed" in fit.report(tmp_path / "levels.html").read_text()
