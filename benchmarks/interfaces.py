"""One job, a censored Weibull, through each way of calling it, and then each thing that is asked of a fit."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import surpyval
from lifelines import WeibullFitter
from scipy import stats
from timing import Peer, Race, whole_fit

import thetahat as th

_SURPYVAL_SCRIPT = """
import sys, pandas, surpyval
frame = pandas.read_csv(sys.argv[1])
print(surpyval.Weibull.fit(frame.hours, c=1 - frame.failed))
"""


def _untimed(_):
    return -np.inf


def races(rng, n, folder):
    life, limit = 120 * rng.weibull(1.7, n), 200 * rng.random(n) + 30
    hours, failed = np.minimum(life, limit), (life <= limit).astype(int)
    frame = pd.DataFrame({"hours": hours, "failed": failed})
    csv, parquet = Path(folder, "lives.csv"), Path(folder, "lives.parquet")
    frame.to_csv(csv, index=False)
    frame.to_parquet(parquet)

    def fit_with_surpyval(columns):
        return surpyval.Weibull.fit(np.asarray(columns["hours"]), c=1 - np.asarray(columns["failed"]))

    for name, data, read in (
        ("arrays", {"hours": hours, "failed": failed}, dict),
        ("lists", {"hours": hours.tolist(), "failed": failed.tolist()}, dict),
        ("pandas", frame, dict),
        ("Polars", pl.from_pandas(frame), pl.DataFrame.to_dict),
        ("CSV", csv, pl.read_csv),
        ("Parquet", parquet, pl.read_parquet),
    ):
        peer = Peer(lambda data=data, read=read: -fit_with_surpyval(read(data)).neg_ll())
        yield name, Race(lambda data=data: whole_fit("weibull", "hours", data=data, event="failed"), {"surpyval": peer})

    def process(*command):
        return lambda: subprocess.run(command, check=True, capture_output=True).returncode

    ours = process(Path(sys.executable).with_name("thetahat"), "fit", "weibull", csv, "--event", "failed")
    yield "command line", Race(ours, {"a surpyval script": Peer(process(sys.executable, "-c", _SURPYVAL_SCRIPT, csv))})

    def fit():
        return th.fit("weibull", hours, event=failed)

    def then(work):
        return lambda: (work(fit()), 0.0)[1]

    summary = {"lifelines (Wald)": Peer(lambda: str(WeibullFitter().fit(hours, failed).summary), _untimed)}
    yield "fit and print", Race(then(str), summary)

    def wald():
        model = fit_with_surpyval(frame)
        return [model.param_cb(name) for name in ("alpha", "beta")]

    yield "fit and `ci`", Race(then(lambda fit: fit.ci()), {"surpyval (Wald)": Peer(wald, _untimed)})
    yield "fit and `quantile`", Race(then(lambda fit: fit.quantile(0.1)))
    simulated = Peer(
        lambda: stats.goodness_of_fit(stats.weibull_min, life, known_params={"loc": 0}, n_mc_samples=199), _untimed
    )
    yield "fit and `check`, uncensored", Race(lambda: (th.fit("weibull", life).check(), 0.0)[1], {"SciPy": simulated})
    yield "fit and `check`", Race(then(lambda fit: fit.check()))
    best = Peer(lambda: surpyval.fit_best(hours, c=1 - failed), _untimed)
    yield "`compare`", Race(lambda: (th.compare(hours, event=failed), 0.0)[1], {"surpyval": best})
    yield "fit and `explain`", Race(then(lambda fit: str(fit.explain())))
    yield "fit and `report`", Race(then(lambda fit: fit.report(Path(folder, "report.html"))))
