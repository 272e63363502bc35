"""Fit random samples of every family, kind and size, and try to refute each verdict with an independent search.

    make stress                                          the whole run
    make stress ARGS="--family gev --model regression"   part of it

An estimate is refuted by a higher point, and `no_maximum` or `not_identified` by a regular maximum that is as high as
what they claim. Where the likelihood may have spikes, only a regular maximum counts as a higher point.
A Tweedie whose power is below 1.1 is a comb, with endless maxima where its teeth meet a few values; those do not count.
"""

import argparse
import collections
import itertools
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import cases
import numpy as np
import reference
from composed_reference import EXAMPLES
from rivals import rivals

import thetahat as th
from thetahat.families.registry import FAMILIES, lookup

STATUSES = [status.value for status in th.Status]
# Each model's sizes, and the share of the repeats that it gets.
MODELS = {
    "built_in": ((2, 3, 5, 20, 200, 5000), 1),
    "typed": ((3, 20, 200), 1 / 2),
    "composed": ((30, 300), 1 / 4),
    "regression": ((8, 25, 200), 1 / 2),
    "function": ((5, 50), 1 / 8),
}
REACH = {"regression": 30}  # of the coordinates, where it is not 9


def trial(model, arguments):
    """The status, a fault or None, and the time that the fit took."""
    with np.errstate(all="ignore"):
        case = getattr(cases, model)(*arguments)
    with warnings.catch_warnings(action="error"):
        started = time.process_time()
        try:
            fit = case.fit()
            numbers = [*fit.params.values(), fit.loglik] if fit.has_estimate else []
            if not fit.reason or not np.isfinite(numbers).all():
                return fit.status, "an estimate that is not finite", 0.0
        except Exception as error:
            if model == "regression" and "not smooth enough" in str(error):
                return None, None, 0.0
            return "exception", f"{type(error).__name__}: {error}", 0.0
    took = time.process_time() - started
    if fit.status == "not_converged":
        return fit.status, None, took
    with warnings.catch_warnings(action="ignore"):
        return fit.status, refutation(fit, case, arguments[2], REACH.get(model, 9)), took


def refutation(fit, case, rows, reach):
    def loglik(z):
        found = case.loglik(case.params(z)) + np.zeros(len(z))
        return np.where(np.isfinite(found) & (abs(z).max(1) < reach), found, -np.inf)

    slack = 1e-6 + 1e-9 * abs(fit.loglik) if fit.loglik < np.inf else 0.0
    for rank, rival in enumerate(rivals(loglik, len(case.names), rows, case.rng)):
        point = {name: value.item() for name, value in case.params(rival.z[None]).items()}
        if point.get("power", 2) < 1.1:
            continue
        to_beat = fit.loglik + (-slack if rival.regular and not fit.has_estimate else slack)
        # SciPy's arithmetic fails far out, so a value counts only if both likelihoods agree on it.
        higher = rival.value > to_beat and fit.loglik_at(**point) > to_beat
        if higher and case.spikes and fit.family.groups:  # a component may have collapsed, which a refit tells
            rank = 0
        elif higher and (rival.regular or not case.spikes) and "two separate maxima" not in fit.reason:
            return f"{'a maximum ' * rival.regular}{rival.value - fit.loglik:.3g} higher at {point}"
        if rank == 0 and higher:  # it may be on the slope of a higher maximum, or of a spike
            again = case.fit(start=point)
            if again.has_estimate and again.loglik > fit.loglik + slack and again.params.get("power", 2) >= 1.1:
                return f"a maximum {again.loglik - fit.loglik:.3g} higher at {again.params}"
    return None


def applies(model, family, kind):
    if model == "composed" or family.name in EXAMPLES:
        return model == "composed" and family.name in EXAMPLES
    if model == "regression":
        return family.regress and (kind in ("exact", "weighted") or family.name not in reference.SUMMED)
    if model == "function":  # at a millisecond a call
        return not family.periodic and kind in ("exact", "right", "interval", "late entry")
    return model == "built_in" or family.name in cases.TWINS


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", nargs="*", default=list(MODELS), choices=MODELS)
    parser.add_argument("--family", nargs="*", default=[*FAMILIES, *EXAMPLES])
    parser.add_argument("--repeats", type=int, default=8, help="of each family, kind and size; an eighth at 5,000 rows")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    trials = [
        (model, (name, kind, n, repeat, args.seed))
        for model, name in itertools.product(args.model, args.family)
        for kind, n in itertools.product(reference.kinds_of(lookup(name)), MODELS[model][0])
        if applies(model, lookup(name), kind)
        for repeat in range(max(1, int(args.repeats * MODELS[model][1] / (8 if n == 5000 else 1))))
    ]
    counts = collections.defaultdict(collections.Counter)
    with ProcessPoolExecutor(args.jobs) as pool:
        for (model, case), (status, fault, took) in zip(trials, pool.map(trial, *zip(*trials), chunksize=20)):
            for label in (f"{model}, {'up to' if case[2] < 10 else 'over'} 10 rows", "all") if status else ():
                counts[label].update(["fits", str(status), *["faults"] * bool(fault)])
            if fault or took > 5 or status == "not_converged":
                print(f"{model}{case}", status, fault or f"took {took:.1f} s", file=sys.stderr, flush=True)
    columns = ["fits", *STATUSES, "faults"]
    print("| model | fits | " + " | ".join(f"`{status}`" for status in STATUSES) + " | faults |\n|---|" + "---:|" * 7)
    for label in sorted(counts, key="all".__eq__):
        print(f"| {label.replace('_', '-')} | " + " | ".join(f"{counts[label][each]:,}" for each in columns) + " |")
    return int(counts["all"]["faults"] > 0)


if __name__ == "__main__":
    sys.exit(main())
