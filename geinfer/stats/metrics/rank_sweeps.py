"""Compiled sweeps that evaluate a rank statistic under many sets of row counts."""

import numpy as np

from geinfer.arrays import FloatArray, IntArray
from geinfer.compiled import kernel


@kernel
def _accumulate(counts: IntArray, weights: FloatArray, rows: IntArray, out: FloatArray) -> float:
    total = 0.0
    out[0] = 0.0
    for position in range(len(rows)):
        # Unsigned indices spare numba's check for negative ones.
        row = np.uint64(rows[position])
        total += counts[row] * weights[row]
        out[position + 1] = total
    return total


@kernel
def contests(
    counts: IntArray,
    weights: FloatArray,
    negatives: IntArray,
    positives: IntArray,
    below: IntArray,
    through: IntArray,
) -> FloatArray:
    """Under each row of `counts`: the weight of the pairs won, the positives and the negatives."""
    results = np.empty((len(counts), 3))
    running = np.empty(len(negatives) + 1)
    for replicate in range(len(counts)):
        drawn = counts[replicate]
        negative_total = _accumulate(drawn, weights, negatives, running)
        positive_total = twice_won = 0.0
        for position in range(len(positives)):
            row = np.uint64(positives[position])
            weight = drawn[row] * weights[row]
            positive_total += weight
            twice_won += weight * (
                running[np.uint64(below[position])] + running[np.uint64(through[position])]
            )
        results[replicate] = twice_won / 2, positive_total, negative_total
    return results


@kernel
def average_precisions(
    counts: IntArray,
    weights: FloatArray,
    negatives: IntArray,
    positives: IntArray,
    negatives_below: IntArray,
    positives_below: IntArray,
) -> FloatArray:
    """The average precision under each row of `counts`; NaN where a class is lost."""
    results = np.empty(len(counts))
    running_negatives = np.empty(len(negatives) + 1)
    running_positives = np.empty(len(positives) + 1)
    for replicate in range(len(counts)):
        drawn = counts[replicate]
        negative_total = _accumulate(drawn, weights, negatives, running_negatives)
        positive_total = _accumulate(drawn, weights, positives, running_positives)
        total = 0.0
        for position in range(len(positives)):
            weight = drawn[positives[position]] * weights[positives[position]]
            hits = positive_total - running_positives[positives_below[position]]
            misses = negative_total - running_negatives[negatives_below[position]]
            total += weight * hits / max(hits + misses, 1e-300)
        results[replicate] = total / positive_total if negative_total > 0 else np.nan
    return results
