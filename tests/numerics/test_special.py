"""The special functions of one varying argument, against mpmath."""

import mpmath as mp
import numpy as np
import pytest

from thetahat.numerics import special


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def spread(low, high, count=12):
    return np.geomspace(low, high, count)


def both_signs(low, high, count=12):
    return np.r_[spread(low, high, count), -spread(low, high, count)]


def reference(function, x, digits=120):
    """Value and derivatives by central differences at high precision."""
    with mp.workdps(digits):
        x = mp.mpf(float(x))
        step = (abs(x) or 1) * mp.mpf(10) ** -20
        below, at, above = function(x - step), function(x), function(x + step)
        return [float(mp.re(v)) for v in (at, (above - below) / (2 * step), (above - 2 * at + below) / step**2)]


UNARY = {
    "lgamma": (mp.loggamma, np.r_[spread(1e-30, 1e30), spread(0.1, 30)]),
    "stirling": (
        lambda u: mp.loggamma(u) - (u - 0.5) * mp.log(u) + u - mp.log(2 * mp.pi) / 2,
        np.r_[1e-300, spread(1e-100, 1e25), spread(0.1, 30), 7.999, 8],
    ),
    "log_factorial_rest": (lambda x: mp.loggamma(x + 1) - x * mp.log(x) + x, np.r_[1:10, 0.5, 1023:1026, 9.5, 1e15]),
    "expm1mx": (lambda t: mp.expm1(t) - t, np.r_[both_signs(1e-20, 50), both_signs(0.01, 1), 700]),
    "log1prel": (lambda u: mp.log1p(u) / u, np.r_[both_signs(1e-20, 0.999), both_signs(1e-3, 0.1), spread(1, 1e50)]),
    "exprel": (lambda u: mp.expm1(u) / u, np.r_[both_signs(1e-20, 700), both_signs(0.01, 1), -1e9]),
    "exprel2": (lambda u: (mp.expm1(u) - u) / u**2, np.r_[both_signs(1e-10, 700), both_signs(0.01, 1)]),
    "log1prel2": (lambda u: (u - mp.log1p(u)) / u**2, np.r_[both_signs(1e-10, 0.999), both_signs(0.01, 0.5), 1e50]),
    "stirling_inverse": (
        lambda y: mp.loggamma(1 / y) + (1 / y - 0.5) * mp.log(y) + 1 / y - mp.log(2 * mp.pi) / 2,
        np.r_[spread(1e-10, 1e10), 0.1249, 0.1251],
    ),
    "softplus": (lambda t: mp.log1p(mp.exp(t)), np.r_[both_signs(1e-3, 100), -700, 1e4]),
    "log1mexp": (lambda t: mp.log1p(-mp.exp(t)), -np.r_[spread(1e-30, 1), spread(0.5, 700)]),
    "log_cloglog": (lambda t: mp.log1p(-mp.exp(-mp.exp(t))), np.r_[-50, -20, np.linspace(-7, 6.5, 28)]),
    "log_ndtr": (
        lambda z: mp.log(mp.ncdf(z)) if z < 0 else mp.log1p(-mp.ncdf(-z)),
        np.r_[both_signs(0.1, 35), -6.99, -7.01, -spread(50, 1e8)],
    ),
    "log_mills": (lambda z: mp.log(mp.ncdf(-z) / mp.npdf(z)), np.r_[both_signs(0.1, 40), both_signs(6.99, 1e8), 7.01]),
    "log_i0e": (lambda k: mp.log(mp.besseli(0, k)) - k, np.r_[spread(1e-12, 1e18), spread(0.0199, 29.9), 30.1]),
    "log_zeta1p": (lambda s: mp.log(mp.zeta(1 + s)), np.r_[spread(1e-12, 0.1, 4), spread(0.3, 150)]),
}


@pytest.mark.parametrize("name", UNARY)
def test_unary_jets_match_mpmath(name):
    function, (exact, points) = getattr(special, name), UNARY[name]
    expected = np.array([reference(exact, x) for x in points]).T
    tolerances = (1e-12, 1e-12, 1e-9 if name in ("log1prel", "stirling_inverse") else 1e-11)
    scalars = [function(x, wrt=(0,)) for x in points]
    assert {type(part) for jet in scalars for part in jet} == {np.float64}
    block = np.asfortranarray(np.tile(points, (20, 1)))
    block.flags.writeable = False
    for jet in (np.array(scalars).T, function(points, wrt=(0,)), [part[3] for part in function(block, wrt=(0,))]):
        for part, truth, tolerance in zip(jet, expected, tolerances, strict=True):
            np.testing.assert_allclose(part, truth, rtol=tolerance)
    np.testing.assert_allclose(function(points, wrt=()), expected[:1], rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "x", "jet"),
    [
        ("expm1mx", 0, (0, 0, 1)),
        ("log1prel", 0, (1, -1 / 2, 2 / 3)),
        ("exprel", 0, (1, 1 / 2, 1 / 3)),
        ("exprel2", 0, (1 / 2, 1 / 6, 1 / 12)),
        ("log1prel2", 0, (1 / 2, -1 / 3, 1 / 2)),
        ("stirling_inverse", 0, (0, 1 / 12, 0)),
        ("softplus", -np.inf, (0, 0, 0)),
        ("softplus", np.inf, (np.inf, 1, 0)),
        ("log1mexp", -np.inf, (0, 0, 0)),
        ("log1mexp", 0, (-np.inf, -np.inf, -np.inf)),
        ("log_cloglog", np.inf, (0, 0, 0)),
        ("log_cloglog", -1e4, (-1e4, 1, 0)),
        ("log_ndtr", np.inf, (0, 0, 0)),
        ("log_i0e", 0, (0, -1, 1 / 2)),
        ("log_factorial_rest", 0, (0, np.inf, -np.inf)),
        ("stirling", 1e60, (1e-60 / 12, -1e-120 / 12, 1e-180 / 6)),
        ("log_zeta1p", 1000, 2.0**-1001 * (-np.log(2)) ** np.arange(3)),
    ],
)
def test_limits(name, x, jet):
    np.testing.assert_allclose(getattr(special, name)(np.float64(x), wrt=(0,)), jet, rtol=1e-12)


@pytest.mark.parametrize("name", UNARY)
def test_wild_input_never_raises(name):
    function = getattr(special, name)
    points = np.array([np.nan, np.inf, -np.inf, 0, -1, -1e15 - 0.5, 1e308, -1e308, 5e-324])
    together = function(points, wrt=(0,))
    np.testing.assert_allclose(np.array([function(x, wrt=(0,)) for x in points]).T, together, rtol=1e-12)
    assert np.isnan(function(points, wrt=())[0][0])
    assert function(points[:0], wrt=(0,))[2].shape == (0,)


@pytest.mark.parametrize("name", ["lgamma", "stirling", "log_factorial_rest", "log1prel", "log_i0e", "log_zeta1p"])
def test_outside_the_domain_is_nan(name):
    assert np.isnan(getattr(special, name)(np.array([-1.5, -2, -50]), wrt=())).all()


def test_deviance():
    x = np.array([0, 0.5, 1, 3, 40, 1e3, 1e6])
    t = np.log([0.2, 1.01, 41, 990, 1.001e6])[:, None]
    expected = [[reference(lambda t, x=x: x * (mp.log(x or 1) - t) - x + mp.exp(t), ti) for x in x] for ti in t[:, 0]]
    np.testing.assert_allclose(np.stack(special.deviance(x, t, wrt=(1,)), -1), expected, rtol=1e-11)


def test_deviance_of_a_huge_count_is_as_good_as_the_rounding_of_t():
    x, t = np.float64(1e12), np.log(1e12 + 2e6)
    expected = reference(lambda t: x * (mp.log(x) - t) - x + mp.exp(t), t)[0]
    assert special.deviance(x, t, wrt=())[0] == pytest.approx(expected, abs=2e6 * np.spacing(t))


@pytest.mark.parametrize("s", [1e-9, 0.4, 2.5, 17.0])
def test_hurwitz(s):
    k = np.array([1, 2, 7, 100, 1e6, 1e15])
    expected = np.array(
        [reference(lambda s, k=k: mp.log(mp.zeta(1 + s, k + 0j)), s, 330 if s > 9 else 120) for k in k]
    ).T
    np.testing.assert_allclose(special.log_hurwitz1p(k, np.float64(s), wrt=(1,)), expected, rtol=1e-11)
