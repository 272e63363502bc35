"""The incomplete gamma and beta functions and Student's tail, against high-precision arithmetic."""

from itertools import combinations

import mpmath as mp
import numpy as np
import pytest
import scipy.special

from thetahat.numerics.jets import pairs
from thetahat.numerics.special import log_beta_p, log_gamma_p, log_gamma_q, log_t_sf


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def fraction(term):
    """1 / (1 + term(1) / (1 + term(2) / ...)). mpmath's own functions give up on large shapes."""
    depth, last = 16, 0
    while True:
        value = mp.mpf(1)
        for n in range(depth, 0, -1):
            value = 1 + term(n) / value
        if abs(last / value - 1) < 1e-60:
            return 1 / value
        depth, last = 2 * depth, value


def exact_gamma(a, t, upper):
    x = mp.exp(t)
    front = a * t - x - mp.loggamma(a)
    if x > a + 30:
        log = front + mp.log(fraction(lambda n: ((n + 1) // 2 - a * (n % 2)) / x) / x)
    else:
        rest = fraction(lambda n: (-a - n // 2 if n % 2 else n // 2) * x / ((a + n - 1) * (a + n)))
        log = front + mp.log(rest / a)
    return log if (x > a + 30) == upper else mp.log1p(-mp.exp(log))


def exact_beta(a, b, t):
    def lower(a, b, t):
        x = 1 / (1 + mp.exp(-t))

        def term(n):
            m = n // 2
            return (-(a + m) * (a + b + m) if n % 2 else m * (b - m)) * x / ((a + n - 1) * (a + n))

        log_beta = mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)
        return a * t - (a + b) * mp.log1p(mp.exp(t)) - log_beta + mp.log(fraction(term) / a)

    return lower(a, b, t) if mp.exp(t) < (a + 10) / (b + 10) else mp.log1p(-mp.exp(lower(b, a, -t)))


def exact_t(z, df):
    half = exact_beta(df / 2, mp.mpf(0.5), mp.log(df / z**2)) - mp.log(2) if z else -mp.log(2)
    return half if z >= 0 else mp.log1p(-mp.exp(half))


def scaled_errors(function, exact, point, scales):
    """Errors of the jet, each partial multiplied by its scales, relative to the largest partial of its order."""
    count = len(point)
    with mp.workdps(130):
        step = mp.mpf(10) ** -20

        def at(*moves):
            return exact(*(mp.mpf(x) + step * s * moves.count(i) for i, (x, s) in enumerate(zip(point, scales))))

        centre, ahead = at(), [at(i) for i in range(count)]
        second = [(at(i, j) - ahead[i] - ahead[j] + centre) / step**2 for i, j in pairs(count)]
        truth = np.array([centre, *((value - centre) / step for value in ahead), *second], float)
    jet = np.array(function(*np.array(point, float), wrt=tuple(range(count))))
    jet *= [1, *scales, *(scales[i] * scales[j] for i, j in pairs(count))]
    errors, sizes = abs(jet - truth), abs(truth) + 1e-280
    return errors[0] / sizes[0], errors[1:].max() / sizes[1:].max()


def check(function, exact, point, scales, tolerance=2e-12):
    value, partials = scaled_errors(function, exact, point, scales)
    assert value < tolerance, point
    assert partials < 10 * tolerance, point


@pytest.mark.parametrize("a", [1e-8, 0.03, 0.5, 1, 2.1, 7, 60, 3000])
def test_gamma(a):
    for t in [-700, -20, -1, 0.69, 0.7, 2, 4, 14, *np.log(a) + np.array([-3, -0.01, 0.01, 2]) / np.sqrt(a + 1)]:
        check(log_gamma_p, lambda a, t: exact_gamma(a, t, False), (a, t), (a, 1))
        check(log_gamma_q, lambda a, t: exact_gamma(a, t, True), (a, t), (a, 1))


@pytest.mark.parametrize("a", [1e-8, 0.4, 2, 4.1, 300, 1e13, 1e45])
@pytest.mark.parametrize("b", [1e-8, 1, 5, 70])
def test_beta(a, b):
    centre = np.log((a + 1) / (b + 1))
    for t in [-600, -0.01, centre - 2, centre + 0.1, centre + 1.5]:
        check(log_beta_p, exact_beta, (a, b, t), (a, b, 1), 5e-12)
    check(log_beta_p, exact_beta, (b, a, -centre), (b, a, 1))


@pytest.mark.parametrize("df", [0.01, 1, 4, 9, 200, 1e15])
def test_student(df):
    for z in [-30, -2.5, -1e-9, 0, 0.3, 1.1, 1.9, 3, 1000, 1e150]:
        check(log_t_sf, exact_t, (z, df), (max(abs(z), 1), df), 1e-11)


@pytest.mark.parametrize("a", [1e8, 1e13])
def test_huge_shapes_are_as_good_as_the_rounding_of_t(a):
    for z in (-5, 4):
        t, tolerance = np.log(a) + z / np.sqrt(a), 5 * np.sqrt(a) * np.spacing(np.log(a))
        check(log_gamma_q, lambda a, t: exact_gamma(a, t, True), (a, t), (a, 1), tolerance)
        check(log_beta_p, exact_beta, (a, 2 * a, z / np.sqrt(a) - np.log(2)), (a, 2 * a, 1), tolerance / 5)


def test_values_match_scipy_on_random_rows():
    rng = np.random.default_rng(0)
    a, b = 10 ** rng.uniform(-2, 3, (2, 5000))
    t = np.log(a) + rng.normal(size=5000) / np.sqrt(a)
    np.testing.assert_allclose(np.exp(log_gamma_p(a, t)[0]), scipy.special.gammainc(a, np.exp(t)), rtol=1e-11)
    np.testing.assert_allclose(np.exp(log_gamma_q(a, t)[0]), scipy.special.gammaincc(a, np.exp(t)), 1e-11, 1e-250)
    t = np.minimum(t - np.log(b), 5)
    expected = scipy.special.betainc(a, b, scipy.special.expit(t))
    np.testing.assert_allclose(np.exp(log_beta_p(a, b, t)[0]), expected, rtol=1e-11)


SHAPES, ROWS = np.array([[0.3], [6.0], [40.0]]), np.array([-np.inf, -6, -1, -0.1, 0, 0.2, 1, 3, 5, np.inf, np.nan])
CALLS = [
    (log_gamma_p, (SHAPES, ROWS)),
    (log_gamma_q, (SHAPES, ROWS)),
    (log_beta_p, (SHAPES, np.float64(7), ROWS)),
    (log_beta_p, (np.float64(7), SHAPES, ROWS)),
    (log_t_sf, (ROWS, SHAPES)),
]


@pytest.mark.parametrize(("function", "args"), CALLS)
def test_arrays_and_subsets_agree_with_the_full_scalar_jet(function, args):
    count, copies = len(args), [arg.copy() for arg in args]
    scalars = [function(*point, wrt=tuple(range(count))) for point in np.broadcast(*args)]
    assert {type(part) for jet in scalars for part in jet} == {np.float64}
    full = dict(zip([(), *((i,) for i in range(count)), *pairs(count)], np.array(scalars).T.reshape(-1, 3, ROWS.size)))
    for wrt in (wrt for size in range(count + 1) for wrt in combinations(range(count), size)):
        expected = [full[()], *(full[i,] for i in wrt), *(full[wrt[i], wrt[j]] for i, j in pairs(len(wrt)))]
        np.testing.assert_allclose(function(*args, wrt=wrt), expected, rtol=1e-10, atol=1e-14)
    np.testing.assert_equal(list(args), copies)


@pytest.mark.parametrize(
    ("function", "point", "value"),
    [
        (log_beta_p, (0, 3, -np.inf), 0),
        (log_beta_p, (0, 3, 1), 0),
        (log_beta_p, (3, 0, 1), -np.inf),
        (log_beta_p, (3, 2, np.inf), 0),
        (log_beta_p, (3, 2, -np.inf), -np.inf),
        (log_gamma_p, (3, 800), 0),
        (log_gamma_p, (3, 700), 0),
        (log_gamma_p, (0, 1), 0),
        (log_gamma_q, (3, np.inf), -np.inf),
        (log_gamma_q, (3, -np.inf), 0),
        (log_t_sf, (np.inf, 3), -np.inf),
        (log_t_sf, (-np.inf, 3), 0),
    ],
)
def test_ends_have_zero_partials(function, point, value):
    jet = function(*np.array(point, float), wrt=tuple(range(len(point))))
    assert jet == (value,) + (0,) * (len(jet) - 1)


@pytest.mark.parametrize("bad", np.array([-1, np.nan, np.inf]))
def test_a_bad_shape_gives_nan(bad):
    one = np.float64(1)
    for jet in (log_gamma_q(bad, ROWS), log_beta_p(bad, one, ROWS), log_beta_p(one, bad, ROWS), log_t_sf(ROWS, bad)):
        assert np.isnan(jet).all()


def test_wild_input_never_raises_or_gives_a_probability_above_one():
    wild = np.array([-np.inf, -1e308, -1, 0, 5e-324, 1e-200, 1, 1e100, 1e308, np.inf, np.nan])
    a, b, t = np.meshgrid(wild, wild, wild, sparse=True)
    for jet in (log_gamma_p(a, t, wrt=(0, 1)), log_beta_p(a, b, t, wrt=(0, 1, 2)), log_t_sf(t, a, wrt=(0, 1))):
        assert not (jet[0] > 1e-13).any()
    assert log_beta_p(wild[:0], wild[6], wild[6], wrt=(0,))[2].shape == (0,)
