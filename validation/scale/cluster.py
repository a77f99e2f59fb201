"""The small cluster on which every cell runs, and what a call costs on it."""

import os
import time
from contextlib import contextmanager

from distributed import Client, LocalCluster

from validation.cells import hardware
from validation.timing import peak_gb

LIMIT_GB = 2
ROWS_PER_FILE = 1_000_000


@contextmanager
def two_workers():
    """A client of new workers, so that their peak memory is one call's."""
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        memory_limit=LIMIT_GB * 10**9,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    )
    with cluster, Client(cluster) as client:
        yield client


def measured(client, call):
    """The call's result and its cost. A worker that is lost takes its processor time with it."""
    before = dict(client.run(_usage).values())
    wall, own = time.perf_counter(), time.process_time()
    result = call()
    wall, own = time.perf_counter() - wall, time.process_time() - own
    after = dict(client.run(_usage).values())
    return result, {
        "seconds": wall,
        "worker_cpu": sum(seconds - before.get(pid, 0) for pid, seconds in after.items()),
        "client_cpu": own,
        "worker_gb": max(client.run(peak_gb).values()),
        "lost": len(before.keys() - after.keys()),
        "hardware": hardware(),
    }


def _usage():
    return os.getpid(), time.process_time()
