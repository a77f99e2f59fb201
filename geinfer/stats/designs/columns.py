"""Compiled loops over many columns of the same units, as a leaderboard has.

Importing this loads numba, so import it where it is used.
"""

import numpy as np

from geinfer.arrays import FloatArray, IntArray
from geinfer.compiled import kernel

# Four replicates' counts of this many units stay in the CPU's nearest cache.
_STRETCH = 512
# In standard deviations. The first beyond which there are enough values holds the largest.
_REACHES = (2.0, 1.0, 0.25, -np.inf)


@kernel
def _add_dots(counts: FloatArray, ours: FloatArray, theirs: FloatArray, sums: FloatArray) -> None:
    """Four rows of counts times two columns, so that whatever is read is used several times."""
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = 0.0
    for unit in range(len(ours)):
        c0, c1, c2, c3 = counts[0, unit], counts[1, unit], counts[2, unit], counts[3, unit]
        a, b = ours[unit], theirs[unit]
        a0, a1, a2, a3 = a0 + c0 * a, a1 + c1 * a, a2 + c2 * a, a3 + c3 * a
        b0, b1, b2, b3 = b0 + c0 * b, b1 + c1 * b, b2 + c2 * b, b3 + c3 * b
    for place, total in enumerate((a0, a1, a2, a3, b0, b1, b2, b3)):
        sums[place] += total


@kernel
def product(counts: IntArray, by_column: FloatArray) -> FloatArray:
    """`counts` times the transpose of `by_column`. Unlike BLAS's, threads can't change it."""
    n_rows, n_columns = len(counts), len(by_column)
    tiles = np.zeros(((n_rows + 3) // 4, (n_columns + 1) // 2, 8))
    four = np.zeros((4, _STRETCH))
    for start in range(0, counts.shape[1], _STRETCH):
        stop = start + _STRETCH
        for first in range(0, n_rows, 4):
            for row in range(min(4, n_rows - first)):
                drawn = counts[first + row, start:stop]
                for unit in range(len(drawn)):
                    four[row, unit] = drawn[unit]
            for column in range(0, n_columns, 2):
                ours = by_column[column, start:stop]
                theirs = by_column[min(column + 1, n_columns - 1), start:stop]
                _add_dots(four, ours, theirs, tiles[first // 4, column // 2])
    sums = np.empty((n_rows, n_columns))
    for row in range(n_rows):
        for column in range(n_columns):
            sums[row, column] = tiles[row // 4, column // 2, column % 2 * 4 + row % 4]
    return sums


@kernel
def _subtract(ours: FloatArray, theirs: FloatArray, gap: FloatArray) -> float:
    squares = 0.0
    for unit in range(len(gap)):
        gap[unit] = ours[unit] - theirs[unit]
        squares += gap[unit] * gap[unit]
    return squares


@kernel
def _largest(gap: FloatArray, sign: float, sd: float, spare: FloatArray, out: FloatArray) -> None:
    """The largest of `sign * gap`, in any order. Only those far out need be searched."""
    found = 0
    for reach in _REACHES:
        found, least = 0, reach * sd
        for value in gap:
            if sign * value > least:
                spare[found] = sign * value
                found += 1
        if found >= len(out):
            break
    # Quickselect, from the top.
    low, high, last = 0, found - 1, len(out) - 1
    while low < high:
        pivot, left, right = spare[(low + high) // 2], low, high
        while left <= right:
            while spare[left] > pivot:
                left += 1
            while spare[right] < pivot:
                right -= 1
            if left <= right:
                spare[left], spare[right] = spare[right], spare[left]
                left, right = left + 1, right - 1
        low, high = (left if right < last else low), (right if last < left else high)
    for place in range(len(out)):
        out[place] = spare[place]


@kernel
def gap_moments(
    first: FloatArray, others: FloatArray, edges: IntArray, kept: int
) -> tuple[FloatArray, FloatArray]:
    """Of `first` less each row of `others`, all of which are centred within the parts at `edges`.

    The moments are the sum of squares and the variance of the total; then, with squares scaled to
    add to 1, the sums of cubes, absolute cubes and fourth powers. The tails are the sizes of the
    `kept` lowest values and the highest, in any order.
    """
    moments, tails = np.zeros((len(others), 5)), np.zeros((len(others), 2, kept))
    gap, spare = np.empty(len(first)), np.empty(len(first))
    for pair in range(len(others)):
        squares = variance = cubes = sizes = fourths = 0.0
        for part in range(len(edges) - 1):
            start, stop = edges[part], edges[part + 1]
            own = _subtract(first[start:stop], others[pair, start:stop], gap[start:stop])
            squares, variance = squares + own, variance + own * (stop - start) / (stop - start - 1)
        if 0 < squares < np.inf:
            shrink = 1 / np.sqrt(squares)  # So that no power overflows.
            for unit in range(len(gap)):
                value = gap[unit] * shrink
                cube = value * value * value
                cubes, sizes, fourths = cubes + cube, sizes + abs(cube), fourths + cube * value
            for side in range(2 if kept else 0):
                _largest(gap, 2.0 * side - 1, np.sqrt(squares / len(gap)), spare, tails[pair, side])
        moments[pair] = squares, variance, cubes, sizes, fourths
    return moments, tails
