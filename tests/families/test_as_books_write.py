"""Families as textbooks state them, against closed forms and SciPy."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from pytest import approx
from scipy import integrate, optimize, special, stats

import thetahat as th
from thetahat.cli import main
from thetahat.families.inequalities import as_range, named_range

CUT = stats.chi2.ppf(0.95, 1) / 2
FLOWERS = {"red": "t^2", "pink": "2*t*(1-t)", "white": "(1-t)^2"}


def within_cut(values, logliks):
    inside = np.asarray(values)[np.asarray(logliks) >= max(logliks) - CUT]
    return inside.min(), inside.max()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0 < x < 1", "(0, 1)"),
        ("x>0", "(0, inf)"),
        ("0 ≤ x ≤ 2 * a", "[0, 2 * a]"),
        ("1 >= x > 0", "(0, 1]"),
        ("a <= x", "[a, inf)"),
        ("x < -1", "(-inf, -1)"),
        ("|x| <= a + 1", "[-(a + 1), a + 1]"),
        ("-∞ < x < ∞", "(-∞, ∞)"),
        ("x = 1, 2, ...", "1, 2, ..."),
        ("x in [0, 1]", "[0, 1]"),
        ("(0, where(a < 1, 1, a))", "(0, where(a < 1, 1, a))"),
    ],
)
def test_ranges(text, expected):
    assert as_range(text, "x") == expected


def test_a_range_names_its_parameter():
    texts = ["g>=0", "0 < g <= 1", "0 < g", "|g| < 1", "g=(0,inf)", "g in {1, 2}", "-pi < g < pi"]
    assert {named_range(text)[0] for text in texts} == {"g"}


def test_a_table_of_labels():
    flowers = th.Family("flowers", params={"t": "0 <= t <= 1"}, table=FLOWERS)
    fit, t = th.fit(flowers, list(FLOWERS), weights=[11, 24, 5]), 46 / 80
    assert (fit.params["t"], fit.se["t"]) == approx((t, (t * (1 - t) / 80) ** 0.5))
    assert fit.pdf("red").value == approx(t * t)
    assert fit.predict().params["p[pink]"] == approx(2 * t * (1 - t))
    assert fit.loglik_at(t=0.5, constants=False) == approx(80 * np.log(0.5))
    assert "P(pink) = 2*t*(1-t)" in str(fit)
    assert th.fit(flowers, ["red"] * 3).params == {"t": 1}
    free = th.fit("categorical", list(FLOWERS), weights=[11, 24, 5])
    expected = stats.power_divergence([11, 24, 5], 40 * stats.binom.pmf([2, 1, 0], 2, t), ddof=1, lambda_=0)
    assert th.lr_test(fit, free).pvalue == approx(expected.pvalue)
    alleles = {"n": [2, 1, 0, 1, 2, 2, 0, 1], "x": [5, 3, 1, 4, 4, 6, 3, 1]}
    alleles["colour"] = np.take(list(FLOWERS), 2 - np.array(alleles["n"]))
    slope = th.regress("binomial", "n ~ x", alleles, trials=2).params["p:x"]
    assert th.regress(flowers, "colour ~ x", alleles).params["t:x"] == approx(slope)


@pytest.mark.parametrize(
    "declaration",
    [
        {"table": {-1: "(1 - t) / 4", 5: 0.5, 2: "(1 + t) / 4"}},
        {"support": "{-1, 2, 5}", "pdf": "where(x < 5, (1 + t * (2 * x - 1) / 3) / 4, 1 / 2)"},
    ],
)
def test_numbers_with_gaps(declaration):
    family = th.Family("gaps", params={"t": "|t| < 1"}, **declaration)
    fit = th.fit(family, [2, 2, -1, 5, 2, 5, 5])
    assert fit.params["t"] == approx(0.5)
    assert [fit.mean().value, fit.cdf(3).value, fit.quantile(0.3).value, fit.pdf(0).value] == approx([3.125, 0.5, 2, 0])
    assert th.fit(family, [2, -1, -1, 0], right_censored=[0, 0, 0, 1]).params["t"] == approx(
        optimize.minimize_scalar(lambda t: -(1 + t) * (1 - t) ** 2 * (3 + t), bounds=(-1, 1)).x, abs=1e-4
    )
    with pytest.raises(th.InputError, match=r"must be one of .*found 0 in row 2"):
        th.fit(family, [2, 0])


def test_a_density_up_to_a_factor_is_the_family_with_its_factor():
    x, ended = [0.9, 2.4, 1.3, 4.0, 3.1, 0.6, 4.0], [1, 1, 1, 0, 1, 1, 0]
    params = {"shape": "shape > 0", "rate": "rate > 0"}
    kernel = th.Family("kernel", params=params, support="x > 0", pdf="x^(shape - 1) * exp(-rate * x)", normalize=True)
    found, expected = (th.fit(family, x, event=ended) for family in (kernel, "gamma"))
    assert (found.loglik, found.params, found.se) == (
        approx(expected.loglik),
        approx(expected.params),
        approx(expected.se),
    )
    assert found.sf(2).value == approx(stats.gamma.sf(2, expected.params["shape"], scale=1 / expected.params["rate"]))
    assert "up to a factor" in str(found)


def test_a_factor_that_moves_with_the_support():
    ramp = th.Family("ramp", params={"a": "a > 0"}, support="0 <= x <= a", pdf="x", normalize=True)
    fit = th.fit(ramp, [1.0, 2.5, 2.0])
    assert (fit.params["a"], fit.loglik) == approx((2.5, np.log(8 * 5 / 2.5**6)))


def test_a_factor_with_no_formula():
    x = np.array([0.3, -1.1, 0.8, 0.2, -0.5])
    quartic = th.Family(
        "quartic", params={"t": "(-inf, inf)"}, support="|x| < 2", pdf="exp(t * x - x^4)", normalize=True
    )
    best = optimize.minimize_scalar(
        lambda t: 5 * np.log(integrate.quad(lambda v: np.exp(t * v - v**4), -2, 2)[0]) - (t * x - x**4).sum(), tol=1e-9
    )
    fit = th.fit(quartic, x)
    assert (fit.params["t"], fit.loglik) == approx((best.x, -best.fun), abs=1e-6)


def test_a_mass_function_up_to_a_factor():
    counts = th.Family("counts", params={"m": "m > 0"}, support="1, 2, ...", pdf="m^x / x!", normalize=True)
    m = th.fit(counts, [1, 2, 2, 4, 3]).params["m"]
    assert m / -np.expm1(-m) == approx(2.4)


@pytest.mark.parametrize("space", ["{0.2, 0.5, 0.8}", "{1/4, 3/4, 1/2}", "{0.1, 0.2, ..., 0.9}", "{0, 0.5, 1}"])
def test_a_finite_space(space):
    coin = th.Family("coin", params={"p": space}, table={"heads": "p", "tails": "1 - p"})
    values = np.array(coin.domains["p"].members)
    logliks = special.xlogy(6, values) + special.xlogy(4, 1 - values)
    fit = th.fit(coin, ["heads"] * 6 + ["tails"] * 4)
    assert (fit.status, fit.params["p"], fit.loglik) == ("interior", values[logliks.argmax()], approx(logliks.max()))
    assert tuple(fit.ci()["p"]) == within_cut(values, logliks)
    assert tuple(fit.derived("1 - p").ci) == approx(within_cut(1 - values, logliks))


def test_a_formula_that_tells_the_members_apart():
    table = {
        "a": "where(k == 0.3, 0.9, where(k == 0.7, 0.1, 0.8))",
        "b": "where(k == 0.3, 0.1, where(k == 0.7, 0.9, 0.2))",
    }
    family = th.Family("three", params={"k": "{0.3, 0.7, 1.1}"}, table=table)
    fits = th.fit_groups(family, list("aaaaaabbbaaaab"), by=[1] * 6 + [2] * 3 + [3] * 5)
    assert fits.params["k"].tolist() == [0.3, 0.7, 1.1]
    assert np.transpose(tuple(fits.ci()["k"])).tolist() == [[0.3, 1.1], [0.7, 0.7], [0.3, 1.1]]


def test_members_that_tie_are_not_identified_unless_they_are_neighbouring_whole_numbers():
    coin = th.Family("coin", params={"p": "{0.25, 0.75}"}, table={1: "p", 0: "1 - p"})
    assert th.fit(coin, [0, 1]).status == "not_identified"
    urn = th.fit(th.Family("urn", params={"k": "0, 1, ..., 5"}, table={1: "k / 5", 0: "1 - k / 5"}), [0, 1])
    assert (urn.status, urn.params["k"]) == ("interior", 3)
    assert "k = 2 is just as likely" in urn.reason


@pytest.mark.parametrize(("marked", "caught", "both"), [(12, 15, 3), (30, 25, 4)])
def test_capture_and_recapture(marked, caught, both):
    pdf = f"choose({marked}, x) * choose(N - {marked}, {caught} - x) / choose(N, {caught})"
    family = th.Family(
        "tags",
        params={"N": f"{marked + caught}, {marked + caught + 1}, ..."},
        support=f"0, 1, ..., {min(marked, caught)}",
        pdf=pdf,
    )
    fit, sizes = th.fit(family, [both]), np.arange(marked + caught, 2000)
    assert (fit.status, fit.params["N"]) == ("interior", marked * caught // both)
    assert ("just as likely" in fit.reason) == (marked * caught % both == 0)
    assert tuple(fit.ci()["N"]) == within_cut(sizes, stats.hypergeom.logpmf(both, sizes, marked, caught))


def test_other_errors_allow_for_a_whole_number_or_say_that_they_do_not():
    x = np.repeat(np.arange(4, 13), [1, 3, 7, 11, 13, 11, 8, 4, 2])
    declaration = {"support": "0, 1, ..., N", "pdf": "choose(N, x) * p^x * (1 - p)^(N - x)"}
    family = th.Family("total", params={"N": "1, 2, ...", "p": "0 < p < 1"}, **declaration)
    fit = th.fit(family, x)
    n, p = fit.params.values()
    in_n = (special.polygamma(1, n - x + 1) - special.polygamma(1, n + 1)).sum()
    relaxed = (60 * n / (p * (1 - p)) - (60 / (1 - p)) ** 2 / in_n) ** -0.5
    assert np.isnan(fit.se["N"])
    assert fit.se["p"] == approx(relaxed, rel=0.15)
    assert fit.se["p"] > 3 * th.fit("binomial", x, trials=n).se["p"]
    assert "allow for the uncertainty in N" in fit.reason
    normal = {"support": "(-inf, inf)", "pdf": "phi((x - m) / s) / s"}
    assert "take m as known" in th.fit(th.Family("two", params={"m": "{0, 8, 20}", "s": "s > 0"}, **normal), x).reason


@pytest.mark.parametrize(
    ("family", "keywords", "at", "expected"),
    [
        ("poisson", {"exposure": [1, 2, 3]}, {"rate": 2}, 9 * np.log(2) - 12),
        ("binomial", {"trials": 6}, {"p": 0.3}, 9 * np.log(0.3) + 9 * np.log(0.7)),
        ("normal", {}, {"mean": 3, "sd": 2}, -3 * np.log(2) - 2 / 8),
        ("normal", {"fixed": {"sd": 2}}, {"mean": 3}, -2 / 8),
        ("exponential", {"event": [1, 0, 1], "weights": [1, 2, 3]}, {"rate": 2}, 4 * np.log(2) - 2 * 20),
        ("lognormal", {}, {"meanlog": 0, "sdlog": 1}, -(np.log([2, 3, 4]) ** 2).sum() / 2),
    ],
)
def test_the_log_likelihood_without_its_constants(family, keywords, at, expected):
    fit = th.fit(family, [2, 3, 4], **keywords)
    assert fit.loglik_at(**at, constants=False) == approx(expected)
    assert fit.likelihood == approx(np.exp(fit.loglik), abs=0)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--table", "0=1-p", "--table", "3=p", "--param", "0<=p<=1", "--values", "3,0,3,3"], 0.75),
        (["--table", "a=1-p", "--table", "b=p", "--param", "p={0.1,0.6}", "--values", "a,b,b"], 0.6),
        (["--pdf", "exp(-p*x)", "--normalize", "--support", "x>0", "--param", "p>0", "--values", "1,3"], 0.5),
    ],
)
def test_on_the_command_line(options, expected):
    printed = CliRunner().invoke(main, ["fit", *options, "--format", "json"])
    assert json.loads(printed.stdout)["params"]["p"] == approx(expected)


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ({"table": {"a": "t", "b": "t"}}, "sums to"),
        ({"table": {"a": "t", "b": "1 -"}}, "In table, for 'b'"),
        ({"table": {"a": "t"}}, "table must map"),
        ({"table": FLOWERS, "support": "0, 1"}, "leave those out"),
        ({"pdf": "t"}, "Give the support"),
        ({"pdf": "t", "support": "0 < y < 1"}, "not a range of x"),
        ({"pdf": "t", "support": "0 < x > 1"}, "not a range of x"),
        ({"pdf": "x^t", "support": "0 < x < 1"}, "give normalize=True"),
        ({"pdf": "x^t", "support": "x > 0", "normalize": True}, "does not integrate to any number"),
        ({"pdf": "t", "support": "{0.5, 1.5}"}, "else give a table"),
        ({"table": FLOWERS, "params": {"t": "{0.1, 0.3, ..., 0.8}"}}, "even steps"),
    ],
)
def test_refusals(declaration, message):
    with pytest.raises(th.InputError, match=message):
        th.Family("bad", **{"params": {"t": "0 < t < 1"}} | declaration)


GENOTYPES = ["AA"] * 3 + ["Aa"] * 5 + ["aa"] * 2
HARDY_WEINBERG = {"AA": "t^2", "Aa": "2*t*(1-t)", "aa": "(1-t)^2"}


def test_labels_that_differ_in_case_stay_apart_where_the_model_lists_them(tmp_path):
    (path := tmp_path / "genes.csv").write_text("\n".join(["genotype", *GENOTYPES]))
    family = th.Family("genes", params={"t": "0 < t < 1"}, table=HARDY_WEINBERG)
    assert th.fit(family, "genotype", data=path).params["t"] == pytest.approx(11 / 20)
    shares = {"p[AA]": 0.3, "p[Aa]": 0.5, "p[aa]": 0.2}
    assert th.fit("categorical", GENOTYPES).params == pytest.approx(shares)
    assert th.fit("categorical", "genotype", data=path, levels=list(HARDY_WEINBERG)).params == pytest.approx(shares)


def test_a_table_of_genotypes_on_the_command_line():
    table = [word for key, formula in HARDY_WEINBERG.items() for word in ("--table", f"{key}={formula}")]
    arguments = ["fit", *table, "--param", "0<t<1", "--values", ",".join(GENOTYPES), "--format", "json"]
    result = CliRunner().invoke(main, arguments)
    assert json.loads(result.stdout)["params"]["t"] == pytest.approx(11 / 20)


def test_a_table_whose_entries_constrain_its_parameters_together():
    three = th.Family("three", params={"p": "0 < p < 1", "q": "0 < q < 1"}, table={"a": "p", "b": "q", "c": "1-p-q"})
    fit = th.fit(three, list("aaabbcccc"))
    assert fit.params == approx({"p": 3 / 9, "q": 2 / 9})
    assert fit.se["p"] == approx((3 * 6 / 9**3) ** 0.5)
    unseen = th.fit(three, list("aaabb"))  # for which p = q = 1 would be likelier, if c could be negative
    assert not unseen.has_estimate or unseen.params == approx({"p": 0.6, "q": 0.4})
    assert unseen.status != "no_maximum" or unseen.loglik == approx(3 * np.log(0.6) + 2 * np.log(0.4))


def test_no_recapture_bounds_the_population_from_below():
    pdf = "choose(12, x) * choose(N - 12, 15 - x) / choose(N, 15)"
    fit = th.fit(th.Family("tags", params={"N": "27, 28, ..."}, support="0, 1, ..., 12", pdf=pdf), [0])
    sizes = np.arange(27, 500)
    least = sizes[stats.hypergeom.logpmf(0, sizes, 12, 15) > -stats.chi2.ppf(0.95, 1) / 2][0]
    assert fit.status == "no_maximum" and fit.loglik == approx(0, abs=1e-3)
    assert tuple(fit.ci(method="profile")["N"]) == (least, np.inf)
