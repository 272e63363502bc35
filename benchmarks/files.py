"""Fits from Parquet files that are larger than memory need be, each in a process of its own.

python benchmarks/files.py 1e7 1e8      the table of docs/guides/large-data.md; 1e8 rows take 4 GB of disk
python benchmarks/files.py 1e7 --dask   the same through a Dask frame
"""

import argparse
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import polars as pl
from timing import table

import thetahat as th

_PART = 2_000_000  # rows in each file
FITS = {
    "normal": lambda data: th.fit("normal", "size", data=data),
    "negative binomial": lambda data: th.fit("negative_binomial", "claims", data=data),
    "censored Weibull": lambda data: th.fit("weibull", "hours", event="failed", data=data),
    "Laplace": lambda data: th.fit("laplace", "size", data=data),
    "censored Weibull, in groups of 1,000 rows": lambda data: th.fit_groups(
        "weibull", "hours", by="lot", event="failed", data=data
    ),
    "censored Weibull regression on two columns": lambda data: th.regress(
        "weibull", "hours ~ size + load", data, event="failed"
    ),
    "probit regression on two columns": lambda data: th.regress(
        "bernoulli", "failed ~ size + load", data, link="probit"
    ),
    "multinomial regression on two columns, 3 levels": lambda data: th.regress(
        "categorical", "grade ~ size + load", data
    ),
    "ordinal regression on two columns, 3 levels": lambda data: th.regress("ordinal", "grade ~ size + load", data),
}


def write(folder, rows):
    rng = np.random.default_rng(rows)
    for start in range(0, rows, _PART):
        n = min(_PART, rows - start)
        size, load = rng.normal(size=(2, n))
        life, age = np.exp(6 - 0.3 * load) * rng.weibull(1.5, n), rng.uniform(0, 1000, n)
        columns = {"hours": np.minimum(life, age), "failed": life < age, "size": size, "load": load}
        columns |= {"claims": rng.negative_binomial(2, 0.4, n), "lot": (start + np.arange(n)) // 1000}
        columns["grade"] = np.digitize(0.5 * size + rng.logistic(size=n), [-1, 1])
        pl.DataFrame(columns).write_parquet(f"{folder}/{start:012}.parquet")


def measure(name, files, through_dask):
    """Processor seconds for the estimates and errors, and the peak memory once the fit has been printed."""
    data = files
    if through_dask:
        import dask.dataframe

        data = dask.dataframe.read_parquet(files)
    started = time.process_time()
    fit = FITS[name](data)
    assert fit.se and np.all(np.asarray(fit.status) == "interior")
    seconds = time.process_time() - started
    str(fit)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def in_own_process(work, *args):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *args).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sizes", nargs="+")
    parser.add_argument("--dask", action="store_true")
    args = parser.parse_args()
    os.environ |= dict.fromkeys(["POLARS_MAX_THREADS", "THETAHAT_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    rows, memory = {name: [name] for name in FITS}, {}
    for size in args.sizes:
        with tempfile.TemporaryDirectory() as folder:
            in_own_process(write, folder, int(float(size)))
            for name, row in rows.items():
                seconds, memory[name] = in_own_process(measure, name, f"{folder}/*.parquet", args.dask)
                row.append(f"{seconds:.1f}")
    header = ["Fit", *(f"{size} rows" for size in args.sizes), f"Memory at {args.sizes[-1]}"]
    print(table(header, [[*row, f"{round(memory[name], -1):.0f} MB"] for name, row in rows.items()]))


if __name__ == "__main__":
    main()
