"""A compiled matrix product that, unlike BLAS, doesn't change with the number of threads.

Importing this loads numba, so import it where it is used.
"""

import numpy as np

from geinfer.arrays import FloatArray, IntArray
from geinfer.compiled import kernel

# Four replicates' counts of this many units stay in the CPU's nearest cache.
_STRETCH = 1024


@kernel
def _four_dots(counts: FloatArray, values: FloatArray) -> tuple[float, float, float, float]:
    first = second = third = fourth = 0.0
    for unit in range(len(values)):
        first += counts[0, unit] * values[unit]
        second += counts[1, unit] * values[unit]
        third += counts[2, unit] * values[unit]
        fourth += counts[3, unit] * values[unit]
    return first, second, third, fourth


@kernel
def product(counts: IntArray, by_column: FloatArray) -> FloatArray:
    """`counts` times the transpose of `by_column`. Each value that is read serves four rows."""
    sums = np.zeros((len(counts), len(by_column)))
    four = np.zeros((4, _STRETCH))
    for start in range(0, counts.shape[1], _STRETCH):
        for first in range(0, len(counts), 4):
            rows = min(4, len(counts) - first)
            for row in range(rows):
                drawn = counts[first + row, start : start + _STRETCH]
                for unit in range(len(drawn)):
                    four[row, unit] = drawn[unit]
            for column in range(len(by_column)):
                dots = _four_dots(four, by_column[column, start : start + _STRETCH])
                for row in range(rows):
                    sums[first + row, column] += dots[row]
    return sums
