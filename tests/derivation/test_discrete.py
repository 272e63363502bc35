"""Whole-number and finite parameters, tables and labels, beyond the forty exercises."""

from math import exp, floor, log

import numpy as np
import pytest
from blackboard import stated, words
from pytest import approx
from scipy import stats

import thetahat as th


def family(pdf, support, **params):
    return th.Family("mine", params=params, support=support, pdf=pdf)


def rows(derivation, title):
    (step,) = (step for step in derivation.to_dict()["steps"] if title in step["title"])
    return next(item for item in step["items"] if item["kind"] == "table")["rows"]


@pytest.mark.parametrize("found", [0, 3])
def test_the_faulty_items_of_a_lot(found):
    lot = family("choose(M, x) * choose(50 - M, 8 - x) / choose(50, 8)", "0, 1, ..., 8", M="0, 1, ..., 50")
    fit = th.fit(lot, [found])
    assert fit.params["M"] == floor(51 * found / 8)
    assert "/choose(50, 8)" in words(fit.explain())
    assert "M_hat = floor(51*x/8)" in words(fit.explain())


@pytest.mark.parametrize(
    ("pdf", "support", "x"), [("1 / (2 * N)", "1, 2, ..., 2 * N", [3, 9]), ("1 / N", "0 < x < N", [1.2, 4.3])]
)
def test_a_bound_between_whole_numbers_is_rounded_up(pdf, support, x):
    fit = th.fit(family(pdf, support, N="1, 2, ..."), x)
    assert fit.params["N"] == 5
    assert "N_hat = ceil(" in words(fit.explain())


def test_no_recapture_leaves_a_likelihood_that_never_stops_rising():
    tags = family("choose(10, x) * choose(N - 10, 20 - x) / choose(N, 20)", "0, 1, ..., 10", N="30, 31, ...")
    text = words(th.fit(tags, [0]).explain())
    assert "never stops rising" in text
    assert "N_hat" not in text


def test_a_whole_shape_from_the_totals():
    derivation = th.derive(family("x^(k - 1) * exp(-x) / (k - 1)!", "x > 0", k="1, 2, ..."))
    assert derivation.estimate([2, 4.5, 8]) == {"k": floor(1 + 72 ** (1 / 3))}
    with pytest.raises(th.InputError, match="separate values"):
        derivation.information(3, k=2)


def test_a_continuous_parameter_is_profiled_out():
    x = [16, 18, 22, 25, 27, 21, 20]
    both = family("choose(N, x) * p^x * (1 - p)^(N - x)", "0, 1, ..., N", N="1, 2, ...", p="(0, 1)")
    derivation = th.fit(both, x).explain()
    assert "p = sum(x_i)/(n*N)" in words(derivation)
    for size, p, _, loglik, mark in rows(derivation, "near its top"):
        assert float(p) == approx(np.mean(x) / int(size), rel=1e-5)
        assert float(loglik) == approx(stats.binom.logpmf(x, int(size), np.mean(x) / int(size)).sum())
        assert (mark == "highest") == (size == "52")


def test_a_finite_space_gives_the_estimate_for_each_value():
    cases = {0: "where(t == 1, 1/2, 1/4)", 1: "where(t == 1, 1/2, 1/2)", 2: "where(t == 1, 0, 1/4)"}
    derivation = th.derive(th.Family("mine", params={"t": "{1, 2}"}, table=cases))
    assert [row[-1] for row in rows(derivation, "each value")] == ["1", "1 or 2", "2"]
    assert "were checked" in words(derivation)


def test_a_table_of_labels_has_its_formula():
    genes = th.Family("genes", params={"t": "(0, 1)"}, table={"AA": "t^2", "Aa": "2*t*(1-t)", "aa": "(1-t)^2"})
    assert th.derive(genes).estimate(["AA", "aa", "Aa"], weights=[3, 1, 4]) == {"t": 10 / 16}


def test_labels_with_a_known_probability():
    derivation = th.fit("categorical", list("aabbbc"), fixed={"p[c]": 0.5}).explain()
    assert "p_i_hat = q*n_i/m" in words(derivation)
    assert [float(row[1]) for row in rows(derivation, "result")] == approx([0.2, 0.3])
    assert all(step.proved for step in derivation.steps)


def test_labels_in_general():
    derivation = th.derive("categorical")
    assert "p_i_hat = n_i/n" in words(derivation)
    chances = {"p[a]": 0.2, "p[b]": 0.3, "p[c]": 0.5}
    assert np.linalg.inv(derivation.information(10, **chances)).ravel() == approx([0.016, -0.006, -0.006, 0.021])
    with pytest.raises(th.InputError, match="regression"):
        th.derive("ordinal")


def test_a_factor_with_no_closed_form_leaves_means_to_match():
    cubic = th.Family("cubic", params={"t": "t > 0"}, support="(0, 2)", pdf="exp(-t * x^3)", normalize=True)
    assert "E[x_i^3] = sum(x_i^3)/n = 0.5625" in words(th.fit(cubic, [0.5, 1]).explain())


def test_a_series_is_summed():
    poisson = th.Family("mine", params={"m": "m > 0"}, support="0, 1, ...", pdf="m^x / x!", normalize=True)
    assert stated(th.derive(poisson), "Z(m)", {"m": 2}) == approx([exp(2)])


def test_a_density_in_pieces_counts_the_rows_in_each():
    derivation = th.fit(family("where(x < 1, t, 1 - t)", "0 < x < 2", t="(0, 1)"), [0.3, 0.5, 1.4]).explain()
    assert "t_hat = count(x_i < 1)/n = 2/3" in words(derivation)
    assert stated(derivation, "l(t)", {"t": 0.4})[-1] == approx(log(0.4**2 * 0.6))


def test_two_values_are_written_out():
    derivation = th.fit(family("1 + t * (x - 1/2)", "0 < x < 1", t="[-2, 2]"), [0.3, 0.9]).explain()
    assert stated(derivation, "t_hat", {"x_1": 0.3, "x_2": 0.9}) == approx([1.25] * 4)
