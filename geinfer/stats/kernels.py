"""Compiled loops: the bootstrap's draws, and rank statistics under many sets of counts.

Importing this loads numba, so import it where it is used. Each replicate and block has a random
stream of its own, so threads can't change a result.
"""

from typing import Any

import numpy as np

from geinfer.arrays import AnyArray, FloatArray, IntArray
from geinfer.compiled import kernel
from geinfer.stats.splitmix import BLOCK, BLOCK_BITS, HALF, HALF_MASK, STEP, mixed

_INDEX_MASK = np.uint64(BLOCK - 1)
_INDICES_PER_WORD = 64 // BLOCK_BITS
# For more columns than this, counting the draws once beats repeating them for each column.
_MOST_COLUMNS_TO_GATHER = 2


_mixed = kernel(mixed)


@kernel
def _stream(key: np.uint64, replicate: int, block: int) -> np.uint64:
    return np.uint64(_mixed(_mixed(key + np.uint64(replicate) * STEP) + np.uint64(block) * STEP))


@kernel
def _count_draws(state: np.uint64, total: int, counts: IntArray) -> None:
    """Add `total` uniform draws to `counts`."""
    length = np.uint64(len(counts))
    if len(counts) == BLOCK:
        for _ in range(total // _INDICES_PER_WORD):
            state += STEP
            word = _mixed(state)
            for part in range(_INDICES_PER_WORD):
                counts[(word >> np.uint64(part * BLOCK_BITS)) & _INDEX_MASK] += 1
        total %= _INDICES_PER_WORD
    # Scaling 32 bits to at most BLOCK values makes no chance wrong by more than 1 in a million.
    for _ in range(total // 2):
        state += STEP
        word = _mixed(state)
        counts[((word >> HALF) * length) >> HALF] += 1
        counts[((word & HALF_MASK) * length) >> HALF] += 1
    if total % 2:
        counts[((_mixed(state + STEP) >> HALF) * length) >> HALF] += 1


@kernel
def _sum_draws(state: np.uint64, total: int, values: FloatArray) -> float:
    """The sum of the values that `_count_draws` would draw, in half the time."""
    length, result = np.uint64(len(values)), 0.0
    if len(values) == BLOCK:
        for _ in range(total // _INDICES_PER_WORD):
            state += STEP
            word = _mixed(state)
            parts = values[word & _INDEX_MASK]
            for part in range(1, _INDICES_PER_WORD):
                parts += values[(word >> np.uint64(part * BLOCK_BITS)) & _INDEX_MASK]
            result += parts
        total %= _INDICES_PER_WORD
    for _ in range(total // 2):
        state += STEP
        word = _mixed(state)
        high, low = (word >> HALF) * length, (word & HALF_MASK) * length
        result += values[high >> HALF] + values[low >> HALF]
    if total % 2:
        result += values[((_mixed(state + STEP) >> HALF) * length) >> HALF]
    return result


@kernel
def _dot(counts: IntArray, values: FloatArray) -> float:
    total = 0.0
    for index in range(len(values)):
        total += counts[index] * values[index]
    return total


@kernel
def _is_level(values: FloatArray) -> bool:
    index = 1
    while index < len(values) and values[index] == values[0]:
        index += 1
    return index == len(values)


@kernel
def drawn_counts(
    key: np.uint64, first: int, lengths: IntArray, totals: IntArray, first_block: int
) -> IntArray:
    """Replicates by units, given each block's length and its total in each replicate."""
    counts = np.zeros((len(totals), lengths.sum()), dtype=np.int32)
    for row in range(len(totals)):
        start = 0
        for block in range(len(lengths)):
            stop = start + lengths[block]
            stream = _stream(key, first + row, first_block + block)
            _count_draws(stream, totals[row, block], counts[row, start:stop])
            start = stop
    return counts


@kernel
def drawn_sums(
    key: np.uint64, first: int, lengths: IntArray, totals: IntArray, by_column: FloatArray
) -> FloatArray:
    """What `drawn_counts` times the columns would give, reading the columns only once."""
    sums = np.zeros((len(totals), len(by_column)))
    buffer = np.empty(BLOCK, dtype=np.int32)
    varying = np.empty(len(by_column), dtype=np.intp)
    stop = 0
    for block in range(len(lengths)):
        start, stop, n_varying = stop, stop + lengths[block], 0
        for column in range(len(by_column)):
            if _is_level(by_column[column, start:stop]):  # As the weights usually are.
                for row in range(len(totals)):
                    sums[row, column] += totals[row, block] * by_column[column, start]
            else:
                varying[n_varying] = column
                n_varying += 1
        for row in range(len(totals)):
            stream, total = _stream(key, first + row, block), totals[row, block]
            if n_varying <= _MOST_COLUMNS_TO_GATHER:
                for column in varying[:n_varying]:
                    sums[row, column] += _sum_draws(stream, total, by_column[column, start:stop])
                continue
            counts = buffer[: lengths[block]]
            counts[:] = 0
            _count_draws(stream, total, counts)
            for column in varying[:n_varying]:
                sums[row, column] += _dot(counts, by_column[column, start:stop])
    return sums


@kernel
def run_counts(starts: IntArray, n: int, block: int) -> IntArray:
    """Counts from runs of `block` units round a circle, the last cut short to make `n` in all."""
    counts = np.zeros((len(starts), n), dtype=np.int32)
    for row in range(len(starts)):
        for run in range(starts.shape[1]):
            position = starts[row, run]
            for _ in range(min(block, n - run * block)):
                counts[row, position] += 1
                position = position + 1 if position + 1 < n else 0
    return counts


@kernel
def _weight(counts: IntArray, weights: FloatArray | None, row: int) -> Any:
    if weights is None:
        return counts[row]
    return counts[row] * weights[row]


@kernel
def _accumulate(counts: IntArray, weights: FloatArray | None, rows: IntArray, out: AnyArray) -> Any:
    total = out[0]
    for position in range(len(rows)):
        total += _weight(counts, weights, rows[position])
        out[position + 1] = total
    return total


@kernel
def contests(
    counts: IntArray,
    weights: FloatArray | None,
    positives: IntArray,
    negatives: IntArray,
    below: IntArray,
    through: IntArray,
) -> FloatArray:
    """Under each row of `counts`: the weight of the pairs won, the positives and the negatives.

    Without weights the sums are of integers, which is several times quicker.
    """
    results = np.empty((len(counts), 3))
    zero = 0 * _weight(counts[0], weights, 0)
    running = np.full(len(negatives) + 1, zero)
    for replicate in range(len(counts)):
        drawn = counts[replicate]
        negative_total = _accumulate(drawn, weights, negatives, running)
        positive_total = twice_won = zero
        for position in range(len(positives)):
            weight = _weight(drawn, weights, positives[position])
            if weight < 0:  # Never. It keeps the compiler from vector gathers, which are slower.
                break
            positive_total += weight
            twice_won += weight * (running[below[position]] + running[through[position]])
        results[replicate] = twice_won / 2, float(positive_total), float(negative_total)
    return results


@kernel
def areas_across(
    by_row: IntArray, positives: IntArray, negatives: IntArray, below: IntArray, through: IntArray
) -> FloatArray:
    """The AUC under each column of counts. Each row is visited once, for all the replicates."""
    width = by_row.shape[1]
    # A negative is counted once it is level with the positive, and again once it is below.
    passed, drawn = np.zeros(width, np.int32), np.zeros(width, np.int32)
    won, under, level = np.zeros(width), 0, 0
    for place in range(len(positives) + 1):
        last = place == len(positives)
        lower = len(negatives) if last else np.int64(below[place])
        tied = len(negatives) if last else np.int64(through[place])
        while under < lower:
            row, times = negatives[under], np.int32(1 if under < level else 2)
            for column in range(width):
                passed[column] += times * by_row[row, column]
            under += 1
        for position in range(max(level, under), tied):
            row = negatives[position]
            for column in range(width):
                passed[column] += by_row[row, column]
        level = int(tied)
        if not last:
            row = positives[place]
            for column in range(width):
                won[column] += np.float64(by_row[row, column]) * passed[column]
                drawn[column] += by_row[row, column]
    return won / (passed.astype(np.float64) * drawn)


@kernel
def average_precisions(
    counts: IntArray,
    weights: FloatArray | None,
    positives: IntArray,
    negatives: IntArray,
    positives_below: IntArray,
    negatives_below: IntArray,
) -> FloatArray:
    """The average precision under each row of `counts`; NaN where a class is lost."""
    results = np.empty(len(counts))
    zero = 0 * _weight(counts[0], weights, 0)
    running_negatives = np.full(len(negatives) + 1, zero)
    running_positives = np.full(len(positives) + 1, zero)
    for replicate in range(len(counts)):
        drawn = counts[replicate]
        negative_total = _accumulate(drawn, weights, negatives, running_negatives)
        positive_total = _accumulate(drawn, weights, positives, running_positives)
        total = 0.0
        for position in range(len(positives)):
            weight = _weight(drawn, weights, positives[position])
            hits = positive_total - running_positives[positives_below[position]]
            misses = negative_total - running_negatives[negatives_below[position]]
            total += weight * hits / max(hits + misses, 1e-300)
        results[replicate] = total / positive_total if negative_total > 0 else np.nan
    return results
