"""The tails of the generalized gamma and the skew normal, and Tweedie's series, against mpmath."""

import itertools

import mpmath as mp
import numpy as np
import pytest

from thetahat.numerics import special
from thetahat.numerics.jets import pairs


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def assert_jet(function, exact, point, digits=40, tolerance=1e-9):
    """The value to 1e-12 of itself, and each partial to the tolerance of the largest of its order."""
    count = len(point)
    with mp.workdps(digits):
        step = mp.mpf(10) ** -11

        def at(*moves):
            return exact(*(mp.mpf(x) + step * sum(way for j, way in moves if j == i) for i, x in enumerate(point)))

        middle, ahead, behind = at(), *([at((i, way)) for i in range(count)] for way in (1, -1))
        first = [float((a - b) / (2 * step)) for a, b in zip(ahead, behind)]
        bends = [a + b - 2 * middle for a, b in zip(ahead, behind)]
        second = [
            bends[i] if i == j else (at((i, 1), (j, 1)) + at((i, -1), (j, -1)) - 2 * middle - bends[i] - bends[j]) / 2
            for i, j in pairs(count)
        ]
        second = [float(each / step**2) for each in second]
    jet = function(*map(np.float64, point), wrt=tuple(range(count)))
    assert jet[0] == pytest.approx(float(middle), rel=1e-12, abs=0), point
    for ours, theirs in ((jet[1 : 1 + count], first), (jet[1 + count :], second)):
        assert ours == pytest.approx(theirs, rel=0, abs=tolerance * np.max(np.abs(theirs))), point


def integral(log_density, start, way):
    """Of the tail that leads away from the mode, in units of the density's local scale."""
    top = log_density(start)
    unit = 1 / (1 + abs(log_density(start + way * mp.mpf(0.001)) - top) * 1000)
    edges = [0, 2, 5, 12, 30, 90]
    return (
        unit
        * mp.exp(top)
        * mp.quad(
            lambda s: mp.exp(log_density(start + way * unit * s) - top), edges, method="gauss-legendre", maxdegree=4
        )
    )


def prentice_sf(q, w):
    if abs(q) > 0.1:
        lower, upper = (0, mp.exp(q * w) / q**2), (mp.exp(q * w) / q**2, mp.inf)
        outer = mp.gammainc(q**-2, *(upper if q * w > 0 else lower), regularized=True)
        return mp.log(outer) if w > 0 else mp.log1p(-outer)
    with mp.workdps(90):
        k = q**-2 if q else 0
        top = mp.log(abs(q)) + k * mp.log(k) - k - mp.loggamma(k) if q else -mp.log(2 * mp.pi) / 2
    outer = integral(lambda t: top - t * t * mp.hyp1f1(1, 3, q * t) / 2, w, mp.sign(w))
    return mp.log(outer) if w > 0 else mp.log1p(-outer)


@pytest.mark.parametrize("q", [0, 1e-7, -0.02, 0.149, -0.151, 0.7, -3, 12])
def test_prentice_tail(q):
    for w in (-7, -0.01, 0.8, 9):
        if q * w < 10:
            assert_jet(special.log_prentice_sf, prentice_sf, (q, w))


def skew_normal_sf(a, z):
    def short(z, a):
        return integral(lambda t: mp.log(2 * mp.npdf(t) * mp.ncdf(-a * t)), z, 1)

    if z > 0:
        return mp.log(short(z, -a) if a < 0 else 2 * mp.ncdf(-z) - short(z, a))
    return mp.log1p(-(short(-z, a) if a > 0 else 2 * mp.ncdf(z) - short(-z, -a)))


@pytest.mark.parametrize(
    "point", [(0.01, 40), (-0.05, 40), (0.9, -2.7), (-0.9, 2.9), (-3, -1), (3, 0.2), (-20, 0.12), (20, -0.13), (-8, 3)]
)
def test_skew_normal_tail(point):
    assert_jet(special.log_skew_normal_sf, skew_normal_sf, point)


def tweedie_series(a, s):
    m = mp.exp(s)
    reach = 14 * mp.sqrt(m) + 45
    log_z, terms = (1 + a) * s + a * mp.log(a), range(max(1, int(m - reach)), int(m + reach))
    total = mp.fsum(mp.exp(j * log_z - mp.loggamma(j + 1) - mp.loggamma(a * j) - (1 + a) * m) for j in terms)
    return mp.log(total * 2 * mp.pi / mp.sqrt(a))


@pytest.mark.parametrize("a", [0.002, 1, 9, 150])
def test_tweedie_series(a):
    for m in (1e-6, 0.7, 3.4, 24, 52, 101, 400):
        assert_jet(special.log_tweedie_series, tweedie_series, (a, np.log(m)), 50)


@pytest.mark.parametrize(
    ("a", "events", "share"), [(1, 2, 1e-5), (1, 2, 30), (0.05, 0.01, 50), (12, 5, 0.8), (0.5, 110, 0.9), (3, 90, 1.3)]
)
def test_tweedie_tails(a, events, share):
    """At this share of the mean."""

    def outer(a, r, t):
        ends = (0, mp.exp(t)) if share < 1 else (mp.exp(t), mp.inf)
        terms = range(max(1, int(events - 9 * events**0.5)), int(events + 9 * events**0.5 + 60))
        chances = (mp.exp(j * r) / mp.factorial(j) * mp.gammainc(a * j, *ends, regularized=True) for j in terms)
        return mp.log(mp.fsum(chances) + (share < 1)) - mp.exp(r)

    point = np.array([a, np.log(events), np.log(share * a * events)])
    own, other = (special.log_tweedie_cdf, special.log_tweedie_sf)[:: 1 if share < 1 else -1]
    assert_jet(own, outer, point)
    assert other(*point)[0] == pytest.approx(float(mp.log1p(-mp.exp(outer(*point)))), rel=1e-11)


def test_tweedie_tail_keeps_its_digits_when_nearly_all_is_at_zero():
    """So rare a total is of one amount, which is here exponential."""
    assert special.log_tweedie_sf(*np.array([1.0, -30.0, -35.0]))[0] + 30 == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        *(("log_prentice_sf", [q]) for q in (0.0, 0.16, -2.5)),
        *(("log_skew_normal_sf", [a]) for a in (0.0, 2.0, -10.0)),
        *(("log_tweedie_series", [a]) for a in (0.1, 1.0, 200.0)),
        ("log_tweedie_sf", [1.0, 0.5]),
        ("log_t_sf", [0.7]),
        ("log_t_sf", [40.0]),
        ("log_beta_p", [0.4, 30.0]),
        ("log_beta_p", [5.0, 2.0]),
    ],
)
def test_many_rows_get_from_the_table_what_few_get_by_themselves(name, shapes):
    function, shapes = getattr(special, name), np.array(shapes)
    t = np.append(np.random.default_rng(0).normal(size=1500), [-np.inf, np.nan, -30, 8])
    for wrt in itertools.chain.from_iterable(itertools.combinations(range(len(shapes) + 1), k) for k in (0, 1, 2)):
        together, apart = np.array(function(*shapes, t, wrt=wrt)), np.array(function(*shapes, t[::-3], wrt=wrt))
        np.testing.assert_allclose(together[0, ::-3], apart[0], rtol=1e-11)
        np.testing.assert_allclose(together[1:, ::-3], apart[1:], rtol=1e-8, atol=1e-10)
