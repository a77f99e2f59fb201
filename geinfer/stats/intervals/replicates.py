"""Bootstrap replicates of a sample, in bounded memory and on several threads."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from geinfer.arrays import FloatArray, IntArray, run_starts
from geinfer.options import Options
from geinfer.progress import progress_bar
from geinfer.stats.designs.draws import Draws, KindDraws, batch_size
from geinfer.stats.designs.independent import Independent
from geinfer.stats.intervals.sample import Sample
from geinfer.stats.metrics.means import FunctionOfMeans
from geinfer.stats.metrics.statistic import Statistic

# One binomial draw costs about as much as drawing this many rows.
_ROWS_PER_KIND = 60
_ALWAYS_FEW_KINDS = 8
_DRAWS_WORTH_THREADS = 5_000_000


@dataclass(frozen=True, eq=False)
class Scheme:
    """A statistic with the draws that resample it."""

    statistic: Statistic
    draws: Draws
    row_counts: Callable[[IntArray], IntArray]
    """Turns the counts that are drawn into counts of the statistic's rows."""
    totals: Callable[[FloatArray], FloatArray]
    """Sums an array over the rows of each thing that is drawn."""
    as_given: IntArray
    """The counts that give the data itself."""

    @classmethod
    def of(cls, sample: Sample) -> "Scheme":
        """The fastest exact scheme for a sample."""
        statistic, design = sample.statistic, sample.design
        if isinstance(design, Independent) and design.unit is None and statistic.has_influence:
            starts = run_starts(statistic.keys())
            edges = np.cumsum(design.sizes)[:-1]
            starts[edges] = True
            if starts.sum() <= max(_ALWAYS_FEW_KINDS, statistic.n // _ROWS_PER_KIND):
                firsts = np.flatnonzero(starts)
                frequencies = np.diff(np.append(firsts, statistic.n))
                draws = KindDraws(np.split(frequencies, firsts.searchsorted(edges)), sample.seed)
                return cls(statistic.take(firsts), draws, np.asarray, np.asarray, frequencies)
        ones = np.ones(design.n_units, dtype=np.int8)
        return cls(
            statistic, design.draws(statistic, sample.seed), design.row_counts, design.totals, ones
        )

    def values(self, options: Options) -> FloatArray:
        """The statistic in each replicate; NaN where it is undefined."""
        statistic = self.statistic
        if isinstance(statistic, FunctionOfMeans) and isinstance(statistic.columns, np.ndarray):
            return statistic.from_sums(self.sums(options))
        return self.map(lambda counts: statistic.values(self.row_counts(counts)), options)

    def sums(self, options: Options) -> FloatArray:
        """For a function of means, the sums of its summands in each replicate."""
        statistic, draws = self.statistic, self.draws
        assert isinstance(statistic, FunctionOfMeans)
        if (rows := statistic.summands()) is None:
            return self.map(lambda counts: statistic.counted_sums(self.row_counts(counts)), options)
        units = np.asfortranarray(self.totals(rows))
        return self._batches(partial(draws.sums, units), draws.replicates_per_sum(), options)

    def map(self, function: Callable[[IntArray], FloatArray], options: Options) -> FloatArray:
        """Apply a function to each batch of drawn counts, and join the results in order."""
        size = batch_size(self.statistic.n)
        return self._batches(lambda batch: function(self.draws.counts(batch)), size, options)

    def _batches(
        self, work: Callable[[range], FloatArray], size: int, options: Options
    ) -> FloatArray:
        total = options.n_resamples
        batches = [range(start, min(start + size, total)) for start in range(0, total, size)]
        # A user's function may not be safe to call from two threads.
        parallel = self.statistic.has_influence and total * self.statistic.n > _DRAWS_WORTH_THREADS
        results = []
        with progress_bar("Bootstrap", total, options.progress) as advance:
            for result in _in_order(work, batches, options.n_jobs if parallel else 1):
                results.append(result)
                advance(len(result))
        return np.concatenate(results)


def _in_order(
    work: Callable[[range], FloatArray], batches: list[range], n_jobs: int | None
) -> Iterator[FloatArray]:
    if n_jobs == 1:
        yield from map(work, batches)
        return
    from joblib import cpu_count

    workers = n_jobs if n_jobs and n_jobs > 0 else max(cpu_count() + 1 + (n_jobs or -1), 1)
    pool = ThreadPoolExecutor(workers)
    try:
        yield from pool.map(work, batches)
    finally:
        pool.shutdown(cancel_futures=True)  # So that Ctrl-C waits for one batch at most.
