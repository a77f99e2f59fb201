"""The influences on the differences of many statistics of the same rows, for every pair at once.

A leaderboard has thousands of pairs. For independent rows that count equally, this finds with a few
passes over an array what a `Sample` of each difference would.
"""

import math
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from geinfer.arrays import FloatArray, IntArray
from geinfer.options import Options
from geinfer.progress import progress_bar
from geinfer.stats.designs.base import centred_within
from geinfer.stats.intervals.batches import in_order, ranges
from geinfer.stats.intervals.unseen import hill_index

# So that a batch stays in the CPU's cache.
_ROWS_PER_BATCH = 1 << 17


class Tails(NamedTuple):
    """The furthest that a unit moves a statistic each way, and Hill's index of each tail."""

    down: float
    up: float
    lower_index: float
    upper_index: float


class Sizes(NamedTuple):
    """About how many units have any influence, and how much one of those has."""

    count: float
    typical: float


class Gap(NamedTuple):
    """Of the rows' influences on one difference."""

    squares: float
    variance: float
    skew: float
    shape: Tails | Sizes


def every_gap(
    influences: Sequence[FloatArray], parts: IntArray | None, options: Options, *, tails: bool
) -> list[Gap]:
    """Each statistic minus each later one, with its `Tails` or else its `Sizes`.

    `parts` are the classes within which the variance is taken, as DeLong's is.
    """
    parts = np.zeros(len(influences[0]), np.intp) if parts is None else parts
    order, edges = np.argsort(parts, kind="stable"), np.cumsum(np.bincount(parts))[:-1]
    table = np.empty((len(influences), len(parts)))
    for row, influence in zip(table, influences, strict=True):
        row[:] = centred_within(parts, influence)[order]

    def measured(batch: tuple[int, range]) -> list[Gap]:
        first, later = batch
        return _measured(table[first] - table[first + 1 :][later.start : later.stop], edges, tails)

    size, n_pairs = max(_ROWS_PER_BATCH // len(parts), 1), math.comb(len(table), 2)
    batches = [(at, some) for at in range(len(table)) for some in ranges(len(table) - at - 1, size)]
    found = []
    with progress_bar("Pairs", n_pairs, options.progress) as advance:
        for gaps in in_order(measured, batches, n_pairs * len(parts), options):
            found.append(gaps)
            advance(len(gaps))
    return list(chain.from_iterable(found))


@np.errstate(all="ignore")  # Whoever reads a variance refuses one that is not finite.
def _measured(gaps: FloatArray, edges: IntArray, tails: bool) -> list[Gap]:
    """`gaps` is pairs by rows, and is overwritten."""
    squares, variance = np.zeros((2, len(gaps)))
    for part in np.split(gaps, edges, axis=1):
        own = np.einsum("pi,pi->p", part, part)
        squares += own
        variance += own * part.shape[1] / (part.shape[1] - 1)
    # On this scale no power can overflow.
    scale = np.sqrt(np.where(squares > 0, squares, 1))
    gaps *= 1 / scale[:, None]
    skew = np.einsum("pi,pi,pi->p", gaps, gaps, gaps) / 3
    shapes = _tails(gaps, scale) if tails else sizes_of(gaps, scale)
    return list(map(Gap, squares.tolist(), variance.tolist(), skew.tolist(), shapes))


def _tails(gaps: FloatArray, scale: FloatArray) -> list[Tails]:
    kept = min(math.isqrt(gaps.shape[1]) + 1, gaps.shape[1])
    gaps.partition(kept - 1)
    lowest = np.sort(gaps[:, :kept])
    (gaps[:, kept:] if gaps.shape[1] >= 2 * kept else gaps).partition(-kept)
    highest = np.sort(gaps[:, -kept:])[:, ::-1]
    columns = (
        -lowest[:, 0] * scale,
        highest[:, 0] * scale,
        hill_index(highest[:, :1] - lowest),
        hill_index(highest - lowest[:, :1]),
    )
    return list(map(Tails, *(column.tolist() for column in columns)))


def sizes_of(scaled: FloatArray, scale: FloatArray) -> list[Sizes]:
    """For each row of influences, divided by its `scale` so that their squares add to 1."""
    sizes = np.abs(scaled)
    squares = sizes * sizes
    count = 1 / np.einsum("pi,pi->p", squares, squares)
    typical = scale * np.einsum("pi,pi->p", squares, sizes)
    return list(map(Sizes, count.tolist(), typical.tolist()))
