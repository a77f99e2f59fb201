"""A real cluster of two worker processes, on loopback."""

import json
import os

import dask.dataframe as dd
import numpy as np
import pytest
from distributed import Client, LocalCluster

import geinfer as gi

ROLES = {"y_true": "sick", "y_prob": "risk"}


@pytest.fixture(scope="module")
def cluster():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as started:
        yield started


@pytest.mark.parametrize(("metric", "design"), [("auc", {}), ("log_loss", {"group": "site"})])
def test_a_cluster_gives_the_local_schedulers_record(cluster, rows, metric, design):
    frames = [
        dd.from_pandas(rows[c], npartitions=3) for c in (["id", "risk"], ["id", "sick", "site"])
    ]
    local = gi.estimate(*frames, metric=metric, **ROLES, **design)
    with Client(cluster) as client:
        before = client.run(lambda dask_worker: dask_worker.state.executed_count)
        remote = gi.estimate(*frames, metric=metric, **ROLES, **design)
        after = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert remote == local
    assert all(after[worker] > before[worker] for worker in before)


def test_the_commands_take_a_scheduler(cluster, rows, command):
    rows[:400].to_parquet("train.parquet")
    rows[390:].to_parquet("test.parquet")
    on = ("--scheduler", cluster.scheduler_address, "--json")
    code, out, _ = command("audit", "train.parquet", "test.parquet", *on)
    assert code == 3
    assert json.loads(out)["findings"][0]["test_rows"] == list(range(10))
    assert "does not run on partitioned data" in out
    out = command("estimate", "test.parquet", "-m", "mean", "--value", "fit", *on)[1]
    assert json.loads(out)["point"] == pytest.approx(rows["fit"][390:].mean(), rel=1e-12)


def test_a_learner_is_fitted_on_the_workers(cluster):
    def learner(X, y):
        return lambda new: np.full(len(new), os.getpid())

    X, y = np.arange(40.0)[:, None], np.zeros(40)
    with Client(cluster) as client:
        workers = set(client.run(os.getpid).values())
        quantiles = gi.CVEstimator("mae").estimate(learner, X, y).losses.quantiles
    assert {quantiles["0"], quantiles["1"]} <= workers
