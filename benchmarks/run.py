"""Time thetahat beside its peers, check that the answers agree, and print the tables of docs/speed.md.

make bench                                  everything, about twenty minutes
make bench ARGS="goals --only Weibull"      some races of one part
"""

import os

# Each is read once, on import, here and in the programs that are timed.
os.environ.update(dict.fromkeys(["POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], "1"))

import argparse
import platform
import sys
import tempfile
import warnings
from collections import defaultdict
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import correctness
import costs
import goals
import interfaces
import intervals
import numpy as np
import sweep
import timing
import waits
from threadpoolctl import threadpool_limits
from timing import milliseconds, table, times

import thetahat as th

_PACKAGES = ("numpy", "scipy", "surpyval", "lifelines", "statsmodels", "iminuit", "scikit-learn", "glum")
disagreements = []


@contextmanager
def one_thread():
    with threadpool_limits(1), th.threads(1):
        yield


def raced(name, race, **options):
    print(name, file=sys.stderr, flush=True)
    with one_thread():
        result = timing.run(race, **options)
    if not result.agrees:
        disagreements.append(name)
    return result


def ratio(result):
    if not result.agrees:
        return "lower log-likelihood"
    return ("over " if result.stopped else "") + times(result.ratio) if result.peer else "-"


def goal_table(args):
    rows, bars = [], []
    for name, goal, make in goals.GOALS:
        if not args.only or any(text in name for text in args.only):
            race = make(np.random.default_rng(args.seed))
            result = raced(name, race)
            verdict = f"{goal}x" + ("" if result.ratio >= goal else ", **missed**")
            cells = [milliseconds(result.seconds), result.peer, milliseconds(result.peer_seconds)]
            rows.append([name, *cells, ratio(result), verdict])
            bars.append((name.replace("`", ""), result.ratio, goal))
    if args.chart:
        draw_chart(bars, args.chart)
    return table(["Work", "thetahat, ms", "Fastest peer", "its ms", "Ratio", "Goal"], rows)


def draw_chart(bars, path):
    from matplotlib.figure import Figure

    names, ratios, wanted = zip(*reversed(bars))
    figure = Figure(figsize=(8, 0.3 * len(bars) + 1), layout="constrained")
    axes = figure.subplots()
    axes.barh(names, np.array(ratios) - 1, left=1, color="#4878a8")
    for name, each, goal in bars:
        axes.text(1.15 * max(each, goal, 1), name, times(each), va="center")
    axes.plot(wanted, names, "|", color="#e08214", markersize=13, markeredgewidth=2, label="goal")
    axes.set(
        xscale="log",
        xlim=(0.7 * min(ratios), 5 * max(ratios)),
        ylim=(-1, len(bars)),
        xlabel="the fastest peer's time over thetahat's, one thread",
    )
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, dpi=110)


def cost_table(args):
    rows = []
    for name, kind in costs.CASES:
        with one_thread():
            seconds, memory = costs.measure(name, kind, np.random.default_rng(args.seed))
        rows.append([f"{name}, {kind}", milliseconds(seconds), f"{memory:.2f}"])
    return table(["1e6 rows", "Fit, ms", "Memory over input"], rows)


def interface_table(args):
    rows = {}
    for n in (100, 300_000):
        with tempfile.TemporaryDirectory() as folder:
            for name, race in interfaces.races(np.random.default_rng(args.seed), n, folder):
                result = raced(f"{name}, {n}", race, budget=0.2, patience=5)
                rows.setdefault(name, [name, result.peer or "-"]).extend([milliseconds(result.seconds), ratio(result)])
    return table(["Interface", "Peer", "100 rows, ms", "Ratio", "300,000 rows, ms", "Ratio"], rows.values())


def interval_table(args):
    rows = []
    for name, make in intervals.CASES:
        with one_thread():
            default, plain, printed = intervals.measure(make(np.random.default_rng(args.seed)))
        rows.append([name, milliseconds(default), milliseconds(plain), f"{default / plain:.1f}", milliseconds(printed)])
    return table(["Intervals of all parameters", "Default, ms", "Plain profile, ms", "Ratio", "Print, ms"], rows)


def wait_table(args):
    rows = []
    waits.measure(th.fit("weibull", [1, 2, 3, 5]))  # for the imports
    for name, make in waits.cases():
        if not args.only or any(text in name for text in args.only):
            print(name, file=sys.stderr, flush=True)
            with one_thread():
                fit = make(np.random.default_rng(args.seed))
                rows.append((name, *waits.measure(fit)))
    rows.sort(key=lambda row: -max(row[1] / waits.PRINT, row[2] / waits.REPORT))
    goals = waits.PRINT, waits.REPORT
    cells = [[name, *(f"{s:.2f}" + ", **over**" * (s > goal) for s, goal in zip(both, goals))] for name, *both in rows]
    return table(["Fit, the longest waits first", "Print, s", "Report, s"], cells)


def sweep_table(args):
    """Every race, and then their summary."""
    rows, ratios = {}, defaultdict(list)
    for family, kind, n, race in sweep.races(args.seed, args.only):
        result = raced(f"{family} {kind} {n}", race, budget=0.02, patience=5)
        cell = milliseconds(result.seconds) + (f" ({ratio(result)})" if result.peer else "")
        rows.setdefault((family, kind), [family, kind]).append(cell)
        if result.peer:
            ratios[n, kind == "exact"].append((result.ratio, f"`{family}`" + f", {kind}" * (kind != "exact")))
    summary = [
        [
            f"{n:,}",
            "exact" if exact else "censored or truncated",
            len(each),
            times(np.median([ratio for ratio, _ in each])),
            f"{times(min(each)[0])}: {min(each)[1]}",
        ]
        for (n, exact), each in sorted(ratios.items(), key=lambda item: (item[0][0], not item[0][1]))
    ]
    every = table(["Family", "Rows", *(f"n = {n:,}" for n in sweep.SIZES)], rows.values())
    return every + "\n\n" + table(["Rows", "Kind", "Races", "Median ratio", "Least ratio"], summary)


def correctness_table(_):
    rows = [
        [name, *(f"{right} of {tried} ({right / tried:.0%})" if tried else "-" for right, tried in counts)]
        for name, counts in correctness.scores().items()
    ]
    return table(["", "Finds the maximum", "Objects where there is none"], rows)


PARTS = {
    "goals": goal_table,
    "costs": cost_table,
    "interfaces": interface_table,
    "intervals": interval_table,
    "waits": wait_table,
    "sweep": sweep_table,
    "correctness": correctness_table,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument(
        "--only", nargs="*", help="goals or waits whose names contain one of these, or families of the sweep"
    )
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--chart", type=Path, help="save a chart of the goals here")
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # the peers' own
    print(f"Python {platform.python_version()}, " + ", ".join(f"{name} {version(name)}" for name in _PACKAGES))
    print(f"{platform.machine()}, {os.cpu_count()} cores")
    for part in args.parts or PARTS:
        print(f"\n## {part}\n\n{PARTS[part](args)}", flush=True)
    if disagreements:
        sys.exit(f"A peer reached a higher log-likelihood in: {'; '.join(disagreements)}")


if __name__ == "__main__":
    main()
