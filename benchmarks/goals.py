"""The headline races. Each function makes its data and returns the race; `GOALS` has the ratio that it should reach."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
import surpyval
from glum import GeneralizedLinearRegressor, NegativeBinomialDistribution
from iminuit import Minuit
from iminuit.cost import UnbinnedNLL
from lifelines import GeneralizedGammaFitter, WeibullAFTFitter, WeibullFitter
from numba_stats import t as numba_t
from scipy import optimize, special, stats
from scipy_list import scipys_list
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.mixture import GaussianMixture
from statsmodels.miscmodels.ordinal_model import OrderedModel
from timing import Peer, Race, whole_fit

import thetahat as th
from thetahat.sklearn import Classifier

MILLION = 1_000_000


def scipy_peer(distribution, x, **fixed):
    """SciPy gives no log-likelihood with its fit, so `nnlf` is part of its work."""
    return Peer(lambda: -distribution.nnlf(distribution.fit(x, **fixed), x))


def censored_weibull(rng, n):
    life, limit = 120 * rng.weibull(1.7, n), 200 * rng.random(n) + 30
    x, failed = np.minimum(life, limit), life <= limit
    flags = (~failed).astype(int)
    peers = {
        "surpyval": Peer(lambda: -surpyval.Weibull.fit(x, c=flags).neg_ll()),
        "lifelines": Peer(lambda: WeibullFitter().fit(x, failed).log_likelihood_),
    }
    return Race(lambda: whole_fit("weibull", x, event=failed), peers)


def censored_generalized_gamma(rng, n=10_000):
    life, limit = stats.gengamma.rvs(2.5, 1.2, scale=50, size=n, random_state=rng), 200 * rng.random(n) + 30
    x, failed = np.minimum(life, limit), life <= limit
    peer = Peer(lambda: GeneralizedGammaFitter().fit(x, failed).log_likelihood_)
    return Race(lambda: whole_fit("generalized_gamma", x, event=failed), {"lifelines": peer})


def plain(family, distribution, args, fixed, rng, n):
    x = distribution.rvs(*args, size=n, random_state=rng)
    peers = {"SciPy": scipy_peer(distribution, x, **fixed)}
    if family == "weibull":
        peers["surpyval"] = Peer(lambda: -surpyval.Weibull.fit(x).neg_ll())
    return Race(lambda: whole_fit(family, x), peers)


def minuit_t(x, intervals=False):
    minuit = Minuit(UnbinnedNLL(x, numba_t.logpdf, log=True), df=4.0, loc=np.median(x), scale=x.std())
    minuit.limits["df", "scale"] = (1e-9, None)
    minuit.migrad().minos() if intervals else minuit.migrad().hesse()
    return -minuit.fval / 2


def student_t(rng, n):
    x = 3 + 2 * rng.standard_t(4.5, n)
    return Race(lambda: whole_fit("student_t", x), {"iminuit": Peer(lambda: minuit_t(x))})


def profile(rng):
    x = 3 + 2 * rng.standard_t(4.5, 1000)

    def ours():
        fit = th.fit("student_t", x)
        assert fit.se and fit.ci(method="profile")
        return fit.loglik

    return Race(ours, {"iminuit": Peer(lambda: minuit_t(x, intervals=True))})


def negative_binomial(rng):
    x, ones = rng.negative_binomial(2.5, 0.3, MILLION), np.ones(MILLION)
    peer = Peer(lambda: sm.NegativeBinomial(x, ones).fit(disp=0).llf)
    return Race(lambda: whole_fit("negative_binomial", x), {"statsmodels": peer})


def _weibull_loop(samples):
    return [stats.weibull_min.fit(x, floc=0) for x in samples]


def groups(rng, count=10_000):
    by = rng.permutation(np.repeat(np.arange(count), 50))
    x = rng.uniform(50, 500, count)[by] * rng.weibull(rng.uniform(0.8, 4, count)[by])

    def ours():
        fits = th.fit_groups("weibull", x, by=by)
        assert len(fits.se["shape"]) == len(fits.status) == count
        return fits.loglik.sum()

    def loop():
        samples = x[np.argsort(by)].reshape(count, -1)
        return samples, _weibull_loop(samples)

    def loglik(found):
        return sum(-stats.weibull_min.nnlf(params, sample) for sample, params in zip(*found))

    return Race(ours, {"a loop over SciPy": Peer(loop, loglik)})


def bootstrap(rng):
    x = 120 * rng.weibull(1.7, 100)

    def ours():
        fit = th.fit("weibull", x)
        assert fit.bootstrap(2000, rng=1).se
        return fit.loglik

    loop = Peer(lambda: _weibull_loop(np.random.default_rng(1).choice(x, (2000, 100))), lambda _: -np.inf)
    return Race(ours, {"a loop over SciPy": loop})


def _covariates(rng, n, p):
    frame = pd.DataFrame({f"x{j}": rng.normal(size=n) for j in range(p)})
    return frame, list(frame), frame.to_numpy() @ rng.normal(0, 0.5 / np.sqrt(p), p)


def _regression(family, frame, terms, **keywords):
    return lambda: whole_fit(family, "y ~ " + " + ".join(terms), frame, call=th.regress, **keywords)


def logistic(rng):
    frame, names, eta = _covariates(rng, MILLION, 20)
    frame["y"] = (rng.random(MILLION) < special.expit(3 * eta - 0.4)).astype(int)

    def loglik(model):
        return stats.bernoulli.logpmf(frame.y, model.predict_proba(frame[names])[:, 1]).sum()

    peer = Peer(lambda: LogisticRegression(C=np.inf).fit(frame[names], frame.y), loglik)
    return Race(_regression("bernoulli", frame, names), {"scikit-learn": peer})


def weibull_regression(rng, n=100_000):
    frame, names, eta = _covariates(rng, n, 10)
    life, limit = np.exp(4 + eta) * rng.weibull(1.7, n), 150 * rng.random(n) + 5
    frame["y"], frame["failed"] = np.minimum(life, limit), life <= limit
    peer = Peer(lambda: WeibullAFTFitter().fit(frame, "y", "failed").log_likelihood_)
    return Race(_regression("weibull", frame, names, event="failed"), {"lifelines": peer})


def _poisson_peers(frame, names):
    def loglik(model):
        return stats.poisson.logpmf(frame.y, model.predict(frame[names])).sum()

    glum = partial(GeneralizedLinearRegressor, family="poisson", alpha=0, drop_first=True)
    return {"glum": Peer(lambda: glum().fit(frame[names], frame.y), loglik)}, loglik


def poisson_regression(rng):
    frame, names, eta = _covariates(rng, MILLION, 20)
    frame["y"] = rng.poisson(np.exp(1 + eta))
    peers, loglik = _poisson_peers(frame, names)
    peers["scikit-learn"] = Peer(lambda: PoissonRegressor(alpha=0).fit(frame[names], frame.y), loglik)
    peers["statsmodels"] = Peer(lambda: sm.Poisson(frame.y, sm.add_constant(frame[names])).fit(disp=0).llf)
    return Race(_regression("poisson", frame, names), peers)


def negative_binomial_regression(rng):
    frame, names, eta = _covariates(rng, MILLION, 20)
    frame["y"] = rng.negative_binomial(2, 2 / (2 + np.exp(1 + eta)))
    glum = partial(GeneralizedLinearRegressor, family=NegativeBinomialDistribution(0.5), alpha=0)
    peers = {
        "statsmodels": Peer(lambda: sm.NegativeBinomial(frame.y, sm.add_constant(frame[names])).fit(disp=0).llf),
        "glum, told the dispersion": Peer(
            lambda: glum().fit(frame[names], frame.y),
            lambda model: stats.nbinom.logpmf(frame.y, 2, 2 / (2 + model.predict(frame[names]))).sum(),
        ),
    }
    return Race(_regression("negative_binomial", frame, names), peers)


def large_factor(rng):
    frame, names, eta = _covariates(rng, MILLION, 5)
    level = rng.integers(0, 500, MILLION)
    frame["site"] = pd.Categorical.from_codes(level, [f"s{i:03}" for i in range(500)])
    frame["y"] = rng.poisson(np.exp(1 + eta + rng.normal(0, 0.3, 500)[level]))
    return Race(_regression("poisson", frame, [*names, "site"]), _poisson_peers(frame, [*names, "site"])[0])


def multinomial(rng, n=100_000):
    frame, names, _ = _covariates(rng, n, 10)
    utility = frame.to_numpy() @ rng.normal(0, 0.4, (10, 5)) + rng.normal(0, 0.5, 5) + rng.gumbel(size=(n, 5))
    frame["y"] = level = utility.argmax(1)
    peer = Peer(
        lambda: LogisticRegression(C=np.inf).fit(frame[names], frame.y),
        lambda model: model.predict_log_proba(frame[names])[np.arange(n), level].sum(),
    )
    return Race(_regression("categorical", frame, names), {"scikit-learn": peer})


def ordinal(rng, n=100_000):
    frame, names, eta = _covariates(rng, n, 10)
    frame["y"] = np.digitize(3 * eta + rng.logistic(size=n), [-2, -0.5, 0.7, 2.2])
    peer = Peer(lambda: OrderedModel(frame.y, frame[names], distr="logit").fit(method="lbfgs", disp=0).llf)
    return Race(_regression("ordinal", frame, names), {"statsmodels": peer})


def logistic_curve(rng, n=100_000):
    def curve(dose, bottom, top, ec50, hill):
        return bottom + (top - bottom) / (1 + (ec50 / dose) ** hill)

    dose, start = np.exp(rng.uniform(-3, 5, n)), {"bottom": 0, "top": 2, "ec50": 3, "hill": 1}
    y = curve(dose, 0.2, 2.4, 4.5, 1.3) + rng.normal(0, 0.15, n)
    formula = "y ~ bottom + (top - bottom) / (1 + (ec50 / dose)^hill)"

    def loglik(found):
        residuals = y - curve(dose, *found[0])
        return stats.norm.logpdf(residuals, 0, np.sqrt(np.mean(residuals**2))).sum()

    peer = Peer(lambda: optimize.curve_fit(curve, dose, y, list(start.values())), loglik)
    ours = partial(whole_fit, "normal", formula, {"dose": dose, "y": y}, call=th.regress, start=start)
    return Race(ours, {"SciPy": peer})


def two_normals(rng, n):
    x = np.where(rng.random(n) < 0.35, rng.normal(10, 2, n), rng.normal(17, 3, n))
    peer = Peer(lambda: GaussianMixture(2, random_state=0).fit(x[:, None]), lambda model: n * model.score(x[:, None]))
    return Race(lambda: whole_fit("mixture(normal, 2)", x), {"scikit-learn": peer})


def three_parameter_weibull(rng, n):
    x = 40 + 120 * rng.weibull(2.6, n)
    return Race(lambda: whole_fit("shifted(weibull)", x), {"SciPy": scipy_peer(stats.weibull_min, x)})


def peaks(rng, n, share):
    """SciPy is given the excesses to fit, and the binomial's part of the likelihood is added to its own."""
    x = rng.gamma(0.5, 9, n)
    threshold = float(np.quantile(x, 1 - share).round(1))
    count = np.count_nonzero(x > threshold)
    counted = count * np.log(count / n) + (n - count) * np.log1p(-count / n)
    peer = Peer(
        lambda: scipy_peer(stats.genpareto, x[x > threshold] - threshold, floc=0).run(), lambda own: own + counted
    )
    return Race(lambda: whole_fit("generalized_pareto", x, threshold=threshold), {"SciPy": peer})


def cured_share(rng, n=100_000):
    life, limit = np.where(rng.random(n) < 0.4, np.inf, 120 * rng.weibull(1.7, n)), 400 * rng.random(n) + 30
    x, failed = np.minimum(life, limit), life <= limit
    peer = Peer(lambda: -surpyval.Weibull.fit(x, c=(~failed).astype(int), lfp=True).neg_ll())
    return Race(lambda: whole_fit("cure(weibull)", x, event=failed), {"surpyval": peer})


def _own_function(loglik, start, positive):
    """iminuit gets the same function, of one array, which is its quickest way to call it."""
    first = np.hstack(list(start.values()))

    def ours():
        return whole_fit(loglik, start, {positive: (0, None)}, call=th.maximize)

    def minuit():
        found = Minuit(lambda p: -loglik(p[0] if len(p) == 2 else p[:-1], p[-1]), first)
        found.errordef, found.limits[-1] = Minuit.LIKELIHOOD, (0, None)
        return -found.migrad().hesse().fval

    return Race(ours, {"iminuit": Peer(minuit)})


def function_of_two(rng, n=1000):
    x = 30 + 8 * rng.gumbel(size=n)

    def loglik(loc, scale):
        z = (x - loc) / scale
        return -(z + np.exp(-z)).sum() - n * np.log(scale)

    return _own_function(loglik, {"loc": 25.0, "scale": 10.0}, "scale")


def function_of_thirty(rng, n=1000):
    """A Weibull regression on covariates that are correlated."""
    design = np.column_stack([np.ones(n), rng.normal(size=(n, 28)) + 0.5 * rng.normal(size=(n, 1))])
    logs = design @ rng.normal(0, 0.3, 29) + np.log(rng.weibull(1.7, n))

    def loglik(beta, shape):
        z = shape * (logs - design @ beta)
        return (z - np.exp(z)).sum() + n * np.log(shape)

    return _own_function(loglik, {"beta": np.zeros(29), "shape": 1.0}, "shape")


def estimator(rng, n, p):
    """Both are given the same arrays."""
    frame, _, eta = _covariates(rng, n, p)
    rows, y = np.ascontiguousarray(frame), (rng.random(n) < special.expit(3 * eta - 0.4)).astype(int)

    def loglik(model):
        return stats.bernoulli.logpmf(y, model.predict_proba(rows)[:, 1]).sum()

    peer = Peer(lambda: LogisticRegression(C=np.inf).fit(rows, y), loglik)
    return Race(lambda: Classifier("bernoulli").fit(rows, y).fit_.loglik, {"scikit-learn": peer})


def command_line(_):
    fans = Path(__file__).parents[1] / "examples" / "fans.csv"
    ours = [Path(sys.executable).with_name("thetahat"), "fit", "weibull", fans, "--event", "failed"]

    def process(command):
        return lambda: subprocess.run(command, check=True, capture_output=True).returncode

    return Race(process(ours), {"`import scipy.stats`": Peer(process([sys.executable, "-c", "import scipy.stats"]))})


normal = partial(plain, "normal", stats.norm, (10, 2), {})
gamma = partial(plain, "gamma", stats.gamma, (2.5, 0, 3), {"floc": 0})

GOALS = [
    ("censored Weibull, 1e6 rows", 100, partial(censored_weibull, n=MILLION)),
    ("Weibull, 1e6", 150, partial(plain, "weibull", stats.weibull_min, (1.7, 0, 120), {"floc": 0}, n=MILLION)),
    ("Student t, 1e6", 60, partial(student_t, n=MILLION)),
    ("GEV, 1e6", 150, partial(plain, "gev", stats.genextreme, (-0.15, 3, 2), {}, n=MILLION)),
    ("negative binomial, 1e6", 250, negative_binomial),
    ("censored generalized gamma, 1e4", 100, censored_generalized_gamma),
    ("normal, 1e6", 2, partial(normal, n=MILLION)),
    ("gamma, 1e6", 2, partial(gamma, n=MILLION)),
    ("beta, 1e6", 2, partial(plain, "beta", stats.beta, (2.5, 6), {"floc": 0, "fscale": 1}, n=MILLION)),
    ("censored Weibull, 100", 40, partial(censored_weibull, n=100)),
    ("Student t, 100", 2, partial(student_t, n=100)),
    ("normal, 100", 1.5, partial(normal, n=100)),
    ("gamma, 100", 2, partial(gamma, n=100)),
    ("10,000 Weibull groups of 50", 1000, groups),
    ("logistic regression, 1e6 x 20", 3, logistic),
    ("censored Weibull regression, 1e5 x 10", 25, weibull_regression),
    ("Poisson regression, 1e6 x 20", 2, poisson_regression),
    ("negative binomial regression, 1e6 x 20", 2, negative_binomial_regression),
    ("Poisson regression, 1e6, a factor of 500 levels", 2, large_factor),
    ("multinomial logit, 1e5 x 10, 5 levels", 2, multinomial),
    ("ordinal logit, 1e5 x 10, 5 levels", 100, ordinal),
    ("four-parameter logistic curve, 1e5", 2, logistic_curve),
    ("2,000 bootstrap refits, Weibull, 100", 600, bootstrap),
    ("fit and profile intervals, Student t, 1,000", 2, profile),
    ("two normals mixed, 1e6", 10, partial(two_normals, n=MILLION)),
    ("two normals mixed, 300", 1, partial(two_normals, n=300)),
    ("three-parameter Weibull, 1e5", 15, partial(three_parameter_weibull, n=100_000)),
    ("three-parameter Weibull, 100", 2, partial(three_parameter_weibull, n=100)),
    ("Weibull with a cured share, 1e5", 30, cured_share),
    ("peaks over a threshold, 1% of 20,000", 2, partial(peaks, n=20_000, share=0.01)),
    ("peaks over a threshold, 2% of 1e6", 2, partial(peaks, n=MILLION, share=0.02)),
    ("SciPy's list of distributions, 300 rows each, in total", 0.5, scipys_list),
    ("`th.maximize`, 2 parameters", 0.5, function_of_two),
    ("`th.maximize`, 30 parameters", 1, function_of_thirty),
    ("`Classifier`, logistic, 1e6 x 20", 2, partial(estimator, n=MILLION, p=20)),
    ("`Classifier`, logistic, 200 x 5", 2, partial(estimator, n=200, p=5)),
    ("`thetahat fit` on a small CSV, whole process", 2, command_line),
]
