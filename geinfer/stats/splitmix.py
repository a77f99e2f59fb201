"""SplitMix64, a counter-based generator. These functions serve NumPy arrays and numba alike."""

from typing import Any

import numpy as np

from geinfer.arrays import IntArray

BLOCK_BITS = 12
BLOCK = 1 << BLOCK_BITS
"""Units are drawn within blocks this long, whose counts and columns stay in the CPU's cache."""
STEP = np.uint64(0x9E3779B97F4A7C15)
HALF = np.uint64(32)
HALF_MASK = np.uint64(0xFFFFFFFF)


def mixed(state: Any) -> Any:
    """The output for a state: a scrambling of 64-bit words, one to one."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


def few_counts(key: np.uint64, replicates: range, length: int) -> IntArray:
    """What `drawn_counts` gives for one short block, sparing a command the second to load numba."""
    numbers = np.arange(replicates.start, replicates.stop, dtype=np.uint64)[:, None]
    steps = np.arange(1, (length + 1) // 2 + 1, dtype=np.uint64) * STEP
    words = mixed(mixed(mixed(key + numbers * STEP)) + steps)
    halves = np.hstack([words >> HALF, words[:, : length // 2] & HALF_MASK])
    cells = ((halves * np.uint64(length)) >> HALF) + (numbers - numbers[0]) * np.uint64(length)
    counts = np.bincount(cells.view(np.int64).ravel(), minlength=len(numbers) * length)
    return counts.astype(np.int32).reshape(len(numbers), length)
