"""The influences on the differences of many statistics of the same rows, for every pair at once.

A leaderboard has thousands of pairs. For independent rows that count equally, this finds in one
compiled loop what a `Sample` of each difference would.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geinfer.arrays import FloatArray, IntArray
from geinfer.options import Options
from geinfer.progress import progress_bar
from geinfer.stats.designs.base import centred_within
from geinfer.stats.intervals.batches import in_order
from geinfer.stats.intervals.unseen import hill_index, tail_length


class Tails(NamedTuple):
    """The furthest that a unit moves a statistic each way, and Hill's index of each tail."""

    down: float
    up: float
    lower_index: float
    upper_index: float


class Sizes(NamedTuple):
    """About how many units have any influence, and how much one of those has."""

    units: float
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
    from geinfer.stats.designs.columns import gap_moments

    n = len(influences[0])
    parts = np.zeros(n, np.intp) if parts is None else parts
    order, edges = np.argsort(parts, kind="stable"), np.append(0, np.cumsum(np.bincount(parts)))
    table = np.empty((len(influences), n))
    for row, influence in zip(table, influences, strict=True):
        row[:] = centred_within(parts, influence)[order]
    kept = min(tail_length(n), n) if tails else 0

    def measured(first: int) -> tuple[FloatArray, FloatArray]:
        return gap_moments(table[first], table[first + 1 :], edges, kept)

    gaps, n_pairs = list[Gap](), math.comb(len(table), 2)
    with progress_bar("Pairs", n_pairs, options.progress) as advance:
        for moments, extremes in in_order(measured, range(len(table) - 1), n_pairs * n, options):
            squares, variance, cubes, sizes, fourths = moments.T
            shapes = _tails(extremes) if tails else _sizes(squares, sizes, fourths)
            gaps += map(Gap, squares.tolist(), variance.tolist(), (cubes / 3).tolist(), shapes)
            advance(len(moments))
    return gaps


def _tails(extremes: FloatArray) -> list[Tails]:
    lowest, highest = np.sort(extremes)[..., ::-1].swapaxes(0, 1)
    down, up = lowest[:, :1], highest[:, :1]
    columns = down[:, 0], up[:, 0], hill_index(up + lowest), hill_index(highest + down)
    return list(map(Tails, *(column.tolist() for column in columns)))


def _sizes(squares: FloatArray, cubes: FloatArray, fourths: FloatArray) -> list[Sizes]:
    with np.errstate(all="ignore"):  # Models that are the same have no sizes, and none are read.
        return list(map(Sizes, (1 / fourths).tolist(), (np.sqrt(squares) * cubes).tolist()))
