"""SciPy's distributions as families."""

import pickle

import numpy as np
import pytest
from scipy import stats
from scipy.stats._distr_params import distcont

import thetahat as th
from thetahat.families.from_scipy import from_scipy
from thetahat.families.scipy_formulas import FORMULAS
from thetahat.likelihood.distribution import log_density

X = stats.gamma.rvs(4, scale=2, size=80, random_state=0)


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.filterwarnings("ignore:The shape parameter of the erlang", "ignore:divide by zero:RuntimeWarning:scipy")
def test_each_formula_is_scipys_density(name):
    family = from_scipy(getattr(stats, name))
    # At a df of 0.4, SciPy's integral for the studentized range misses its peak. Closed forms check that one.
    others = [] if name == "studentized_range" else [[0.6, 1.7], [3.0, 0.4], [-0.3, 2.0], [0.0, 1.0]]
    for shapes in (dict(distcont)[name], *others):
        params = dict(zip(family.params, np.array([*shapes, 1.2, 2.2]))) | {"loc": 1.5, "scale": 2.5}
        x = family.distribution.ppf([0.05, 0.3, 0.6, 0.97], **params)
        if not np.isnan(x).any():  # SciPy allows these shapes
            assert log_density(family, x, params) == pytest.approx(family.distribution.logpdf(x, **params), rel=1e-9)


@pytest.mark.parametrize("name", ["gamma", "genextreme", "genpareto", "halfnorm", "moyal", "uniform", "landau"])
def test_at_least_as_high_as_scipys_fit(name):
    distribution = getattr(stats, name)
    fit = pickle.loads(pickle.dumps(th.fit(distribution, X)))
    assert fit.loglik == pytest.approx(fit.to_scipy().logpdf(X).sum(), abs=1e-8)
    assert fit.loglik > -distribution.nnlf(distribution.fit(X), X) - 1e-8


def test_censored_errors_equal_the_built_in_familys():
    observed = {"right_censored": X > 10, "truncated_below": 1}
    wrapped = th.fit(stats.fisk, np.minimum(X, 10), fixed={"loc": 0}, **observed)
    own = th.fit("loglogistic", np.minimum(X, 10), **observed)
    assert list(wrapped.se.values()) == pytest.approx(list(own.se.values()), rel=1e-5)
    assert tuple(wrapped.ci(method="profile")["c"]) == pytest.approx(tuple(own.ci(method="profile")["shape"]), rel=1e-5)


@pytest.mark.parametrize(("distribution", "shape"), [(stats.gamma, 0.5), (stats.weibull_min, 0.6), (stats.chi, 0.5)])
def test_a_spike_is_no_estimate(distribution, shape):
    fit = th.fit(distribution, distribution.rvs(shape, loc=3, size=40, random_state=1))
    assert (fit.status, fit.loglik) == ("no_maximum", np.inf)


@pytest.mark.parametrize("distribution", [stats.halfgennorm, stats.kappa3])
def test_a_power_on_the_least_value(distribution):
    x = distribution.rvs(0.7, loc=1, scale=2, size=100, random_state=0)
    fit = th.fit(distribution, x)
    assert (fit.status, fit.params["loc"]) == ("boundary", x.min())
    assert fit.loglik == pytest.approx(-distribution.nnlf(distribution.fit(x, floc=x.min() - 1e-13), x), abs=1e-5)


def test_the_erlang_does_not_warn_of_its_shape():
    assert th.fit(stats.erlang, X).params["a"] == pytest.approx(stats.gamma.fit(X)[0], rel=1e-3)


def test_counts():
    assert th.fit(stats.poisson, [2, 3, 1, 0, 4, 2, 3, 1]).se == pytest.approx({"mu": 0.5})
    assert th.fit(stats.binom, [3, 6, 1], fixed={"n": 10}).params["p"] == pytest.approx(1 / 3)
    with pytest.raises(th.InputError, match="fixed"):
        th.fit(stats.binom, [3, 6, 1])


def test_a_subclass():
    class Power(stats.rv_continuous):
        def _pdf(self, x, t):
            return t * x ** (t - 1)

    x = X / 30
    fit = th.fit(Power(a=0, b=1, name="power"), x, fixed={"loc": 0, "scale": 1})
    assert fit.params["t"] == pytest.approx(-1 / np.log(x).mean())


@pytest.mark.parametrize(("given", "message"), [(stats.norm(0, 1), "frozen"), (stats.dirichlet, "one variable")])
def test_refusals(given, message):
    with pytest.raises(th.InputError, match=message):
        th.fit(given, X)


@pytest.mark.parametrize("seed", [1, 3, 4])
def test_the_best_of_many_gaps(seed):
    """The density is 0 at `loc`, so there is a maximum between every two neighbouring values."""
    x = np.sort(stats.dgamma.rvs(1.1023326, loc=1, scale=2, size=3000, random_state=seed))
    heights = []
    for loc in (x[1400:1600] + x[1401:1601]) / 2:
        a, _, scale = stats.gamma.fit(abs(x - loc), floc=0)
        heights.append(stats.dgamma.logpdf(x, a, loc, scale).sum())
    assert th.fit(stats.dgamma, x).loglik > max(heights) - 1e-6


@pytest.mark.parametrize(("distribution", "shape"), [(stats.dgamma, 0.7), (stats.dweibull, 0.9)])
def test_a_pole_at_a_corner_is_no_estimate(distribution, shape):
    fit = th.fit(distribution, distribution.rvs(shape, loc=1, scale=2, size=1000, random_state=0))
    assert (fit.status, fit.loglik) == ("no_maximum", np.inf)


def test_a_cusp_is_an_estimate():
    x = stats.gennorm.rvs(0.6, loc=1, scale=2, size=100, random_state=0)
    heights = [-stats.gennorm.nnlf(stats.gennorm.fit(x, floc=loc), x) for loc in np.sort(x)[40:60]]
    assert th.fit(stats.gennorm, x).loglik == pytest.approx(max(heights), abs=1e-4)


def test_poles_do_not_hide_the_best_gap():
    x = stats.dgamma.rvs(1.1023326, loc=1, scale=2, size=100, random_state=2)
    assert th.fit(stats.dgamma, x).loglik == pytest.approx(-stats.dgamma.nnlf(stats.dgamma.fit(x), x), abs=1e-4)


@pytest.mark.parametrize(("low", "high", "rate"), [(0, 1.2, 1.1), (2, np.inf, 2.5), (0.001, 0.02, 0.01), (40, 50, 45)])
def test_the_range_of_a_shape_is_what_argcheck_allows(low, high, rate):
    class Exponential(stats.rv_continuous):
        def _argcheck(self, k):
            return (k > low) & (k < high)

        def _pdf(self, x, k):
            return k * np.exp(-k * x)

    fit = th.fit(Exponential(a=0, name="exponential"), X / X.mean() / rate, fixed={"loc": 0, "scale": 1})
    assert fit.params["k"] == pytest.approx(rate)
    assert (fit.family.domains["k"].low, fit.family.domains["k"].high) == (low, high)


def test_an_end_that_argcheck_allows_can_be_the_estimate():
    class Sloped(stats.rv_continuous):
        def _argcheck(self, t):
            return abs(t) <= 1

        def _pdf(self, x, t):
            return (1 + t * x) / 2

    fit = th.fit(Sloped(a=-1, b=1, name="sloped"), [0.2, 0.5, 0.9], fixed={"loc": 0, "scale": 1})
    assert (fit.status, fit.params["t"]) == ("boundary", 1)


def test_shapes_whose_ranges_depend_on_each_other():
    class Beta(stats.rv_continuous):
        def _argcheck(self, a, total):
            return (a > 0) & (total > a)

        def _pdf(self, x, a, total):
            return stats.beta.pdf(x, a, total - a)

    x = stats.beta.rvs(30, 20, size=50, random_state=0)
    a, b, *_ = stats.beta.fit(x, floc=0, fscale=1)
    fit = th.fit(Beta(a=0, b=1, name="beta"), x, fixed={"loc": 0, "scale": 1})
    assert (fit.params["a"], fit.params["total"]) == pytest.approx((a, a + b), rel=1e-4)


def test_the_periodic_von_mises_has_its_scale_held():
    x = stats.vonmises.rvs(4, size=100, random_state=0)
    fit = th.fit(stats.vonmises, x)
    assert "scale is held at 1" in fit.reason
    assert fit.params["kappa"] == pytest.approx(stats.vonmises.fit(x)[0], rel=1e-4)
