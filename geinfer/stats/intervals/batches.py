"""Long work in batches: in bounded memory, on several threads, and with its progress shown."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from geinfer.arrays import FloatArray, IntArray
from geinfer.options import Options
from geinfer.progress import progress_bar
from geinfer.stats.designs.draws import MANY_COLUMNS, batch_size
from geinfer.stats.metrics.statistic import Statistic

_ROWS_WORTH_THREADS = 5_000_000
_CALLS_BETWEEN_UPDATES = 10
_REPLICATES_PER_VECTOR = 8
_Batch = TypeVar("_Batch")
_Result = TypeVar("_Result")


def ranges(total: int, size: int) -> list[range]:
    """The numbers below `total`, in batches of at most `size`."""
    return [range(start, min(start + size, total)) for start in range(0, total, size)]


def in_order(
    work: Callable[[_Batch], _Result], batches: Sequence[_Batch], rows: int, options: Options
) -> Iterator[_Result]:
    """Each batch's result. Threads are used if the `rows` that all of them read are many."""
    n_jobs = options.n_jobs
    if n_jobs == 1 or rows <= _ROWS_WORTH_THREADS:
        yield from map(work, batches)
        return
    from joblib import cpu_count

    workers = n_jobs if n_jobs and n_jobs > 0 else max(cpu_count() + 1 + (n_jobs or -1), 1)
    pool = ThreadPoolExecutor(workers)
    try:
        yield from pool.map(work, batches)
    finally:
        pool.shutdown(cancel_futures=True)  # So that Ctrl-C waits for one batch at most.


def joined(results: Iterator[FloatArray], total: int, options: Options) -> FloatArray:
    """The `total` replicates that arrive in these batches, as one array."""
    arrived = []
    with progress_bar("Bootstrap", total, options.progress) as advance:
        for result in results:
            arrived.append(result)
            advance(len(result))
    return np.concatenate(arrived)


def values_of_each(statistics: Sequence[Statistic], counts: IntArray) -> FloatArray:
    """Replicates by statistics, which are all of the rows that are counted."""
    if len(statistics) < MANY_COLUMNS or len(counts) < _REPLICATES_PER_VECTOR:
        return np.column_stack([each.values(counts) for each in statistics])
    by_row = np.ascontiguousarray(counts.T, np.int32)
    return np.column_stack([each.values_across(counts, by_row) for each in statistics])


def over_counts(
    function: Callable[[IntArray], FloatArray],
    counts: Callable[[range], IntArray],
    total: int,
    statistics: Sequence[Statistic],
    options: Options,
) -> FloatArray:
    """Apply a function of these statistics to the counts of each of `total` replicates."""
    n = statistics[0].n
    batches = ranges(total, batch_size(n))
    if all(each.has_influence for each in statistics):
        rows = total * n * len(statistics)
        results = in_order(lambda batch: function(counts(batch)), batches, rows, options)
    else:
        # A user's function may be slow, and may not be safe to call from two threads.
        step = max(_CALLS_BETWEEN_UPDATES // len(statistics), 1)
        results = (
            function(drawn[start : start + step])
            for drawn in map(counts, batches)
            for start in range(0, len(drawn), step)
        )
    return joined(results, total, options)
