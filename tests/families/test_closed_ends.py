"""A typed probability at a closed end of its range, where the formula has 0^0 in some rows and 0 in the others."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import thetahat as th


def coin(space, chance="t"):
    return th.Family("coin", params={"t": space}, support="0, 1", pdf=f"({chance})^x * (1 - {chance})^(1 - x)")


@pytest.mark.parametrize(
    ("space", "chance", "end"),
    [
        ("[0.5, 1]", "t", 1),
        ("0.3 <= t <= 1", "t", 1),
        ("[0, 1]", "t^2", 1),
        ("t >= 1", "1 / t", 1),
        ("[1, 7]", "t / 7", 7),
    ],
)
def test_the_end_is_the_estimate(space, chance, end):
    fit = th.fit(coin(space, chance), [1, 1, 1])
    assert (fit.status, fit.params["t"]) == ("boundary", end)
    assert fit.loglik == pytest.approx(0, abs=1e-12)
    assert end in tuple(fit.ci()["t"])


@pytest.mark.parametrize(
    ("space", "values", "most"),
    [
        ("{0, 0.5, 1}", [0, 0.5, 1], 1),
        ("{0.2, 0.5, 0.99}", [0.2, 0.5, 0.99], 1),
        ("{0.5, 0.99}", [0.5, 0.99], 1),
        ("{0.5, 1}", [0.5, 1], 1),
        ("{0.1, 0.2, ..., 1}", [float(Fraction(k, 10)) for k in range(1, 11)], 1),
        ("1, 2, ..., 7", range(1, 8), 7),
        ("0, 1, ..., 5", range(6), 5),
    ],
)
@pytest.mark.parametrize("counts", [(0, 2), (2, 0), (1, 5), (1, 2000), (2000, 1)])
def test_a_finite_space_agrees_with_its_table(space, values, most, counts):
    values = np.array(values)
    table = stats.binom.logpmf(counts[1], sum(counts), values / most)
    fit = th.fit(coin(space, f"t / {most}"), np.repeat([0, 1], counts))
    inside = values[table > table.max() - stats.chi2.ppf(0.95, 1) / 2]
    assert fit.params["t"] == pytest.approx(values[table.argmax()])
    assert tuple(fit.ci(method="profile")["t"]) == pytest.approx((inside.min(), inside.max()))


def test_one_failure_rules_out_a_certainty_among_many_whole_numbers():
    assert th.fit(coin("0, 1, ..., 100", "t / 100"), [0, 1], weights=[1, 50_000]).params["t"] == 99
