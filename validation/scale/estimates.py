"""Estimates of partitioned predictions, with and without the loss of a worker."""

import os
import signal
import time
from functools import cache
from threading import Thread

import dask.dataframe as dd
import numpy as np
import pandas as pd

import geinfer as gi
from validation.cells import generator_for
from validation.scale.cluster import ROWS_PER_FILE, measured, two_workers

KILLED = "MSE, a worker killed"
CASES = {
    "MSE": {"metric": "mse"},
    KILLED: {"metric": "mse"},
    "MSE in 100,000 groups": {"metric": "mse", "group": "shop"},
    "Error rate, two frames joined by id": {"metric": "error", "y_true": "sold", "y_pred": "call"},
    "AUC, no bootstrap": {"metric": "auc", "y_true": "sold", "y_score": "y_pred", "n_resamples": 0},
}


@cache
def write_data(folder, n_files):
    """Returns the MSE and the error rate, summed here without geinfer."""
    totals = np.zeros(2)
    for number in range(n_files):
        rng = generator_for("scale", number)
        fit, noise = rng.normal(size=(2, ROWS_PER_FILE))
        rows = pd.DataFrame({"y_true": fit + noise, "y_pred": fit, "sold": fit + noise > 0})
        rows["call"], rows["shop"] = fit > 0, rng.integers(100_000, size=ROWS_PER_FILE)
        rows["key"] = number * ROWS_PER_FILE + np.arange(ROWS_PER_FILE)
        rows.to_parquet(folder / f"part-{number}.parquet", use_dictionary=False)
        totals += (noise**2).mean(), (rows["sold"] != rows["call"]).mean()
    return dict(zip(("mse", "error"), totals / n_files, strict=True))


def measure(name, folder, n_files):
    truths = write_data(folder, n_files)
    keywords, data = dict(CASES[name]), [dd.read_parquet(folder)]
    if "joined" in name:
        backwards = sorted(folder.iterdir(), reverse=True)
        data = [dd.read_parquet(backwards, columns=["key", "call"]), data[0][["key", "sold"]]]
        keywords["id"] = "key"
    with two_workers() as client:
        if name == KILLED:
            worker = min(client.run(os.getpid).values())
            Thread(target=_kill_in_bootstrap, args=(client, worker), daemon=True).start()
        result, cost = measured(client, lambda: gi.estimate(*data, **keywords))
    assert cost["lost"] or name != KILLED, "the run ended before the worker was killed"
    return cost | {
        "record": result.to_json(),
        "shown": f"{result.point:.6f} [{result.interval.low:.6f}, {result.interval.high:.6f}]",
        "gap": abs(result.point / truths[result.metric] - 1) if result.metric in truths else None,
    }


def _kill_in_bootstrap(client, pid):
    while "drawn_sums" not in str(client.call_stack()):
        time.sleep(1)
    time.sleep(10)
    os.kill(pid, signal.SIGKILL)
