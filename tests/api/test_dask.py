import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from chunking import assert_same_fit, tiny_limits  # noqa: F401
from distributed import Client, LocalCluster

import thetahat as th
from thetahat.data.stored.chunks import DaskChunks

pytestmark = pytest.mark.usefixtures("tiny_limits")


@pytest.fixture
def lives():
    rng = np.random.default_rng(0)
    life, end = 10 * rng.weibull(1.5, 20_000), rng.uniform(0, 30, 20_000)
    columns = {"hours": np.minimum(life, end), "failed": life < end, "part": rng.integers(0, 9, 20_000)}
    return pd.DataFrame(columns).sort_values("hours", ignore_index=True)


@pytest.mark.parametrize(
    ("family", "x", "keywords", "passes"),
    [("weibull", "hours", {"event": "failed"}, 4), ("gamma", "hours", {}, 1), ("poisson", "part", {}, 0)],
)
def test_a_dask_frame_agrees_with_memory(lives, monkeypatch, family, x, keywords, passes):
    sizes, real = [], DaskChunks.map

    def recorded(self, work):
        results = real(self, work)
        sizes.append(len(pickle.dumps(results)))
        return results

    monkeypatch.setattr(DaskChunks, "map", recorded)
    frame = dd.from_pandas(lives, 4)
    fit = th.fit(family, x, data=frame[frame.hours > 4], **keywords)  # which empties the first partition
    assert len(sizes) <= passes  # after the one that checks the rows
    assert_same_fit(pickle.loads(pickle.dumps(fit)), th.fit(family, x, data=lives[lives.hours > 4], **keywords))
    assert max(sizes, default=0) < 3000


def test_a_bad_value_is_reported_by_partition_and_row(lives):
    lives.loc[15_006, "hours"] = np.nan
    with pytest.raises(th.InputError, match="a blank in row 7 of partition 3"):
        th.fit("weibull", "hours", data=dd.from_pandas(lives, 4))


@pytest.mark.parametrize("column", ["hours", "count", "entry"])
def test_a_frame_that_differs_at_each_computation_is_refused(lives, column):
    rng, lives = np.random.default_rng(1), lives.assign(hours=lives.hours + 3, count=1.0, entry=0.0)
    frame = dd.from_pandas(lives, 4).map_partitions(lambda part: part.assign(**{column: part[column] + rng.random()}))
    with pytest.raises(th.InputError, match="changed since"):
        th.fit("weibull", "hours", weights="count", truncated_below="entry", data=frame)


def test_groups(lives):
    found, expected = (th.fit_groups("weibull", "hours", by="part", data=d) for d in (dd.from_pandas(lives, 3), lives))
    pd.testing.assert_frame_equal(found.to_frame(method="profile"), expected.to_frame(method="profile"), rtol=1e-6)


def test_a_cluster_of_two_processes_of_which_one_is_restarted(lives, tmp_path, monkeypatch):
    dd.from_pandas(lives, 6).to_parquet(tmp_path / "lives")
    restarted, real = [], DaskChunks.map

    def restart_once(self, work):
        if not restarted:
            restarted.append(min(client.nthreads()))
            client.restart_workers(restarted)
        return real(self, work)

    monkeypatch.setattr(DaskChunks, "map", restart_once)
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
        frame = dd.read_parquet(tmp_path / "lives").persist()  # so the worker takes some partitions with it
        fit = th.fit("weibull", "hours", event="failed", data=frame)
        assert_same_fit(fit, th.fit("weibull", "hours", event="failed", data=lives))
        assert restarted[0] not in client.nthreads()
        regression = th.regress("weibull", "hours ~ C(part)", frame, event="failed")
        assert_same_fit(regression, th.regress("weibull", "hours ~ C(part)", lives, event="failed"), intervals=False)
