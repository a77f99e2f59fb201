"""Counting ordered pairs in n log n, with Fenwick's tree. Importing this imports numba."""

import numpy as np

from geinfer.arrays import FloatArray, IntArray
from geinfer.compiled import kernel


@kernel
def earlier_and_lower(
    order: IntArray, steps: IntArray, ranks: IntArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """For each row: the weight of earlier rows that rank below it, ties counting half; and of all.

    Rows are met in `order`, and those with one step are met together. Ranks count from 0.
    """
    n = len(order)
    tree, level = np.zeros(n + 1), np.zeros(n)
    lower, earlier = np.empty(n), np.empty(n)
    added, total = 0, 0.0
    for row in order:
        while steps[order[added]] != steps[row]:
            other = order[added]
            level[ranks[other]] += weights[other]
            total += weights[other]
            node = ranks[other] + 1
            while node <= n:
                tree[node] += weights[other]
                node += node & -node
            added += 1
        below, node = level[ranks[row]] / 2, ranks[row]
        while node:
            below += tree[node]
            node -= node & -node
        lower[row], earlier[row] = below, total
    return lower, earlier
