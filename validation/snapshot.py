"""Record what thetahat answers on many random samples, so that a change to the engine can be held against it.

make snapshot ARGS="record before.jsonl"
make snapshot ARGS="record after.jsonl"
make snapshot ARGS="compare before.jsonl after.jsonl"

A record has the verdict, the estimates, their errors and, for some samples, the plain profile intervals.
"""

import argparse
import collections
import itertools
import json
import time
import warnings
import zlib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import densities
import numpy as np
import reference
from cases import TWINS, draw_case, twin
from scipy import stats

import thetahat as th
from thetahat.families.registry import FAMILIES

SCIPY = {
    **dict.fromkeys(("norm", "expon", "uniform", "laplace", "logistic", "cauchy", "gumbel_r", "rayleigh"), ()),
    **dict.fromkeys(("halfnorm", "maxwell", "moyal", "arcsine", "semicircular", "levy", "cosine", "anglit"), ()),
    **dict.fromkeys(("gamma", "weibull_min", "t", "pareto", "fisk", "invgamma", "skewnorm", "powerlaw"), (2.5,)),
    **dict.fromkeys(("lognorm", "genextreme", "genpareto", "invgauss", "triang"), (0.3,)),
    "beta": (2.5, 4.0),
}


def built_in(name, kind, n, repeat, seed):
    family, _, keywords, fixed, _ = draw_case(name, kind, n, repeat, seed)
    return th.fit(family, fixed=fixed, **keywords)


def typed_twin(name, kind, n, repeat, seed):
    _, _, keywords, fixed, _ = draw_case(name, kind, n, repeat, seed)
    return th.fit(twin(name), fixed=fixed, **keywords)


def _generator(*case):
    return np.random.default_rng(zlib.crc32(repr(case).encode()))


def typed(name, n, repeat, seed):
    density = densities.DENSITIES[name]
    return th.fit(density.family, density.draw(_generator(name, n, repeat, seed), n))


def from_scipy(name, n, repeat, seed):
    distribution = getattr(stats, name)
    x = distribution.rvs(*SCIPY[name], loc=3, scale=2, size=n, random_state=_generator(name, n, repeat, seed))
    return th.fit(distribution, x)


def regression(name, kind, n, repeat, seed):
    _, _, keywords, _, rng = draw_case(name, kind, n, repeat, seed)
    lower, upper = keywords["interval"] if "interval" in keywords else (keywords["x"],) * 2
    order = np.where(np.isfinite(lower), lower, upper).argsort().argsort()
    data = {"z": rng.normal(size=len(order)) + repeat % 3 * order / len(order), "g": rng.choice(["a", "b"], len(order))}
    response = {"y": keywords.pop("x")} if "x" in keywords else {}
    return th.regress(name, "y " * len(response) + ("~ z + g" if repeat % 2 else "~ z"), data | response, **keywords)


def function(name, n, repeat, seed):
    family = FAMILIES[name]
    rng, truth = _generator(name, n, repeat, seed), family.about.example
    keywords = reference.observations(family, truth, "exact", n, rng)
    start = {name: truth[name] for name in family.params}
    return th.maximize(lambda **params: reference.loglik(family, params, keywords), start, bounds=family.params)


def cases(repeats, seed):
    """Each is the function that makes the fit, its arguments, and whether to record intervals."""
    for name, family in FAMILIES.items():
        for kind, n, repeat in itertools.product(reference.kinds_of(family), (2, 3, 5, 20, 200), range(repeats)):
            yield built_in, (name, kind, n, repeat, seed), repeat == 0 and n in (5, 20)
            if name in TWINS and n in (3, 20, 200) and 4 * repeat < repeats:
                yield typed_twin, (name, kind, n, repeat, seed), False
            if family.regress and n in (5, 20, 200) and 3 * repeat < repeats:
                yield regression, (name, kind, n + 3, repeat, seed), repeat == 0 and n == 20 and kind == "right"
        for kind in reference.kinds_of(family)[::3]:
            yield built_in, (name, kind, 50_000 if kind == "exact" else 5000, 0, seed), False
        for n in (4, 30) if not family.periodic else ():
            yield function, (name, n, 0, seed), False
    for name, n, repeat in itertools.product(densities.DENSITIES, (3, 12, 150), range(2)):
        yield typed, (name, n, repeat, seed), repeat == 0 and n == 12
    for name, n in itertools.product(SCIPY, (12, 150)):
        yield from_scipy, (name, n, 0, seed), False


def record(case):
    make, arguments, with_intervals = case
    entry = {"case": f"{make.__name__}{arguments}"}
    started = time.process_time()
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        try:
            fit = make(*arguments)
            entry |= {"status": fit.status.value, "seconds": time.process_time() - started, "reason": fit.reason}
            if fit.has_bounds or fit.status == "not_identified":
                entry["loglik"] = fit.loglik
            if fit.has_estimate:
                entry |= {"params": fit.params, "se": fit.se}
            if fit.has_bounds and with_intervals:
                entry["ci"] = fit.ci(method="profile")
        except Exception as error:
            entry |= {"status": type(error).__name__, "reason": str(error)}
    return entry


def difference(old, new):
    """The first way in which two records of one sample differ, or None."""
    if old["status"] != new["status"]:
        return f"{old['status']} -> {new['status']}", f"{old.get('loglik')} -> {new.get('loglik')} {new['reason']:.90}"
    if not np.isclose(old.get("loglik", 0), new.get("loglik", 0), 1e-8, 1e-5 if "params" in old else 1e-2):
        way = "higher" if new["loglik"] > old["loglik"] else "lower"
        return f"{old['status']}, loglik {way}", f"{old['loglik']} -> {new['loglik']}"
    for name, se in old.get("se", {}).items():
        if not np.isclose(old["params"][name], new["params"][name], 1e-9, 1e-3 * np.nan_to_num(se)):
            return "estimate", f"{old['params']} -> {new['params']}"
        if not np.isclose(se, new["se"][name], 1e-2, 0, equal_nan=True):
            return "standard error", f"{old['se']} -> {new['se']}"
    for name, ends in old.get("ci", {}).items():
        if not np.allclose(ends, new["ci"][name], 1e-3, 1e-3 * np.nan_to_num(ends[1] - ends[0], posinf=0)):
            return "interval", f"{name} {ends} -> {new['ci'][name]}"
    return None


def compare(before, after):
    old, new = ({e["case"]: e for e in map(json.loads, path.read_text().splitlines())} for path in (before, after))
    kinds, seconds = collections.Counter(), collections.defaultdict(lambda: np.zeros(2))
    for case in filter(old.__contains__, new):
        part = case.partition("(")[0]
        kind, detail = difference(old[case], new[case]) or ("the same", None)
        kinds[part, kind] += 1
        seconds[part] += old[case].get("seconds", 0), new[case].get("seconds", 0)
        if detail:
            print(f"{case}: {kind}: {detail}")
    for (part, kind), count in sorted(kinds.items()):
        print(f"{count:7,} {part}: {kind}")
    for part, (first, second) in seconds.items():
        print(f"{part} took {first:.1f} s, then {second:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["record", "compare"])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--only", nargs="*", default=[""], help="the cases whose description has one of these")
    parser.add_argument("--repeats", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    if args.action == "compare":
        return compare(*args.files)
    wanted = [c for c in cases(args.repeats, args.seed) if any(t in f"{c[0].__name__}{c[1]}" for t in args.only)]
    with ProcessPoolExecutor(args.jobs) as pool, args.files[0].open("w") as file:
        for entry in pool.map(record, wanted, chunksize=20):
            print(json.dumps(entry), file=file, flush=True)
    return None


if __name__ == "__main__":
    main()
