"""Fit a sample of each distribution in SciPy's own list of distributions and shapes, and compare with SciPy's fit.

    make stress-scipy                                    the whole list
    make stress-scipy ARGS="--seed 7 triang truncnorm"   part of it

A continuous distribution is fitted twice: with every parameter free, and with `loc` and `scale` fixed. A shape that
must be a whole number is fixed. The rival is found and judged on SciPy's likelihood, with nothing from thetahat.
"""

import argparse
import collections
import signal
import sys
import time
import warnings
import zlib
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np
from scipy import differentiate, optimize, stats
from scipy.stats._distr_params import distcont, distdiscrete

import thetahat as th

DRAWS = 300
SECONDS = 20  # of processor time for a fit
RIVAL_SECONDS = 5  # for each of SciPy's searches
TOLERANCE = 1e-4  # in log-likelihood
MOST_NOT_CONVERGED = 4
STATUSES = [status.value for status in th.Status]


class Case(NamedTuple):
    name: str
    truth: dict
    fixed: dict
    seed: int

    @property
    def distribution(self):
        return getattr(stats, self.name)

    @property
    def free(self):
        return [name for name in self.truth if name not in self.fixed]

    @property
    def kind(self):
        return (
            "discrete" if "loc" not in self.truth else "`loc` and `scale` fixed" if "loc" in self.fixed else "all free"
        )

    def draw(self):
        rng = np.random.default_rng([self.seed, zlib.crc32(self.name.encode())])
        return self.distribution.rvs(**self.truth, size=DRAWS, random_state=rng)

    def rows(self, x, values):
        """SciPy's log-density of each row."""
        method = self.distribution.logpdf if "loc" in self.truth else self.distribution.logpmf
        return method(x, **self.fixed, **dict(zip(self.free, values)))

    def loglik(self, x, values):
        with suppress(ArithmeticError, ValueError, RuntimeError):
            return np.nan_to_num(self.rows(x, values).sum(), nan=-np.inf, posinf=np.inf, neginf=-np.inf)
        return -np.inf


class Rival(NamedTuple):
    loglik: float
    regular: bool


def cases(seed):
    for name, shapes in [*distcont, *distdiscrete]:
        if not isinstance(name, str) or any(np.ndim(shape) for shape in shapes):
            continue  # a table of values, or a vector for a shape
        distribution = getattr(stats, name)
        truth = {info.name: shape for info, shape in zip(distribution._shape_info(), shapes)}
        whole = {info.name: truth[info.name] for info in distribution._shape_info() if is_whole(name, truth, info)}
        place = {"loc": 0.0, "scale": 1.0} if isinstance(distribution, stats.rv_continuous) else {}
        periodic = {"scale": 1.0} if name == "vonmises" else {}  # as in SciPy's fit
        for fixed in [whole | periodic, whole | place][: 1 + bool(place)]:
            if len(fixed) < len(truth | place):
                yield Case(name, truth | place, fixed, seed)


def is_whole(name, truth, info):
    distribution = getattr(stats, name)
    with warnings.catch_warnings(action="ignore"):
        between = distribution.support(**truth | {info.name: truth[info.name] + 0.5})
    return info.integrality and (isinstance(distribution, stats.rv_discrete) or np.isnan(between[0]))


class OutOfTime(BaseException):
    """No `except Exception` on the way out can swallow it."""


@contextmanager
def at_most(seconds):
    def stop(*_):
        raise OutOfTime

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def rivals(case, x):
    """Where Nelder-Mead ends, from the true values and from SciPy's `fit`, if that is on no spike."""

    def own_fit():
        fitted = dict(zip(case.truth, case.distribution.fit(x, **{f"f{k}": v for k, v in case.fixed.items()})))
        return [fitted[name] for name in case.free]

    def truth():
        return [case.truth[name] for name in case.free]

    def cost(values):
        met.append((-case.loglik(x, values), tuple(values)))
        return met[-1][0]

    found, options = [], {"xatol": 1e-9, "fatol": 1e-9, "maxfev": 1500}
    for start in [truth, own_fit][: 1 + ("loc" in case.truth)]:
        met, finished = [], False
        with suppress(OutOfTime, ArithmeticError, ValueError, RuntimeError), at_most(RIVAL_SECONDS):
            optimize.minimize(cost, start(), method="Nelder-Mead", options=options)
            finished = True
        lowest, values = min(met, default=(np.inf, ()))
        regular = finished and np.isfinite(lowest) and is_regular(case, x, np.array(values))
        if regular or (np.isfinite(lowest) and not on_spike(case, x, values)):
            found.append(Rival(-lowest, regular))
    return found


def on_spike(case, x, values):
    """Whether the density at some row is far above that just beside it, or has a pole at an end that is near a row."""
    if "loc" not in case.truth:
        return False
    here, *beside = (case.rows(x + side * 1e-6 * np.ptp(x), values) for side in (0, -1, 1))
    ends = np.array(case.distribution.support(**case.fixed, **dict(zip(case.free, values))))
    close = abs(ends - [x.min(), x.max()]) < 1e-3 * np.ptp(x)
    nearer, further = (case.rows(ends + np.array([step, -step]) * np.ptp(x), values) for step in (1e-9, 1e-6))
    return bool((here > np.fmax(*beside) + 0.05).any() or (close & (nearer > further + 0.01)).any())


def is_regular(case, x, values):
    """Whether the Hessian is definite with no Newton step left, and a standard error away it is lower by about 1/2."""
    size = np.maximum(abs(values), 0.1)

    def height(steps):
        return np.apply_along_axis(lambda step: case.loglik(x, values + size * step), 0, steps)

    origin, options = np.zeros(len(values)), {"initial_step": 1e-4, "order": 2, "maxiter": 1}
    gradient = differentiate.jacobian(height, origin, **options).df
    hessian = differentiate.hessian(height, origin, **options).ddf
    if not np.isfinite(hessian).all():
        return False
    curvatures, axes = np.linalg.eigh(-hessian)
    if curvatures.min() <= 0 or ((gradient @ axes) ** 2 / curvatures).sum() > TOLERANCE:
        return False
    # A tenth of a standard error out a parabola has fallen by 0.005, and noise that passed for a curvature has not.
    falls = height(origin) - height(np.hstack([axes, -axes]) / np.tile(10 * np.sqrt(curvatures), 2))
    return bool(((falls > 0.001) & (falls < 0.025)).all())


def fault_of(case, x, fit):
    if fit.has_estimate:
        scipys = case.loglik(x, [fit.params[name] for name in case.free])
        if abs(scipys - fit.loglik) > TOLERANCE:
            return f"SciPy's log-likelihood at the estimate is {scipys:.6f}, not {fit.loglik:.6f}."
    for rival in rivals(case, x):
        as_high = rival.loglik > fit.loglik - TOLERANCE or fit.loglik == np.inf  # a spike is no reason to deny one
        if rival.regular and as_high and not fit.has_estimate:
            return f"denies a regular maximum of {rival.loglik:.6f}."
        if rival.loglik > fit.loglik + TOLERANCE:
            return (
                f"{rival.loglik - fit.loglik:.2g} below a {'regular maximum' if rival.regular else 'point'} of SciPy's."
            )
    return None


def run(case):
    """The status, the seconds, the fault if there is one, and the fit."""
    x, began = case.draw(), time.process_time()
    try:
        with at_most(SECONDS), warnings.catch_warnings(action="error"):
            fit = th.fit(case.distribution, x, fixed=case.fixed)
    except OutOfTime:
        return "failed", SECONDS, f"takes over {SECONDS} s", None
    except Exception as error:
        return "failed", time.process_time() - began, repr(error), None
    seconds = time.process_time() - began
    with warnings.catch_warnings(action="ignore"):
        return fit.status.value, seconds, None if fit.status == "not_converged" else fault_of(case, x, fit), fit


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="the distributions to fit; all of them by default")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="print every fit")
    args = parser.parse_args()
    listed = list(cases(args.seed))
    if unknown := set(args.names) - {case.name for case in listed}:
        parser.error(f"not in SciPy's list, or with nothing to estimate: {', '.join(sorted(unknown))}")

    counts, times = collections.defaultdict(collections.Counter), []
    for case in (case for case in listed if not args.names or case.name in args.names):
        status, seconds, fault, fit = run(case)
        times.append((seconds, case.name))
        for kind in (case.kind, "all"):
            counts[kind].update(["fits", status, *["faults"] * bool(fault)])
        if fault or status == "not_converged" or args.verbose:
            print(
                f"{case.name}, {case.kind}: {seconds:.1f} s, {status}", *(["FAULT:", fault] if fault else []), end=" "
            )
            print(fit.reason if fit else "", flush=True)

    columns, total = ["fits", *STATUSES, "faults"], counts.pop("all")
    print("\n| |", " | ".join(f"`{name}`" if name in STATUSES else name for name in columns), "|")
    print("|---|" + "---:|" * len(columns))
    for kind, count in [*counts.items(), ("all", total)]:
        print(f"| {kind} |", " | ".join(str(count[name]) for name in columns), "|")
    median, (longest, name) = np.median([seconds for seconds, _ in times]), max(times)
    print(f"\nThe median fit took {median:.2f} s and the longest {longest:.1f} s ({name}).")
    return int(total["faults"] > 0 or total["not_converged"] > MOST_NOT_CONVERGED)


if __name__ == "__main__":
    sys.exit(main())
