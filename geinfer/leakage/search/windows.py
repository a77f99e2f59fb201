"""Rows that are overlapping windows of one series: a row's cells, shifted, are another row's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from geinfer.arrays import AnyArray, BoolArray, IntArray, run_starts
from geinfer.leakage.features import Feature
from geinfer.leakage.table import RowTable, cell_hashes

_MOST_COLUMNS = 256
_LONGEST_STEP = 64
_FEWEST_VALUES = 5
_PROBES = 16
_COMPARED_CELLS = 16
_FEWEST_ROWS = 10
# Among independent rows, at most 1/(2e) have a sole match on one side, and its square on both.
_CHAINED = 0.3


class Windows(NamedTuple):
    """The columns that hold the series, and each row's neighbours in it; -1 where it has none."""

    columns: list[str]
    before: IntArray
    after: IntArray
    """Which side is the earlier one can't be told."""


def find_windows(table: RowTable) -> Windows | None:
    """The shortest shift of adjacent columns under which the rows form chains, if any does."""
    numbers = [f for f in table.features if f.kind == "number"][:_MOST_COLUMNS]
    shares, enough = _shares_values(numbers, table), max(_CHAINED * table.n, _FEWEST_ROWS)
    for step in range(1, min(len(numbers) - 1, _LONGEST_STEP + 1)):
        run = _longest_run(np.diagonal(shares, step))
        if len(run) < 2:
            continue
        compared = run[:_COMPARED_CELLS]
        heads, tails = (_hashes([numbers[j + by] for j in compared]) for by in (0, step))
        links = np.intersect1d(_unrepeated(heads), _unrepeated(tails), assume_unique=True)
        if len(links) < enough:
            continue
        before, after = _linked(heads, tails, pd.Index(links))
        if np.count_nonzero((before >= 0) & (after >= 0)) >= enough:
            return Windows([numbers[j].name for j in np.union1d(run, run + step)], before, after)
    return None


def lag_columns(table: RowTable) -> list[str]:
    """The columns that hold successive values of one series."""
    windows = find_windows(table)
    return windows.columns if windows else []


def _shares_values(numbers: Sequence[Feature], table: RowTable) -> BoolArray:
    """For each two columns, whether most values of one occur in the other."""
    shares = np.zeros((len(numbers),) * 2, dtype=np.bool_)
    if len(numbers) < 3:
        return shares
    rows = table.some(np.arange(table.n), _PROBES)
    probes = np.array([feature.values[rows] for feature in numbers])
    for column, feature in enumerate(numbers):
        values = np.sort(feature.values)
        if np.count_nonzero(values[1:] > values[:-1]) + 1 >= _FEWEST_VALUES:
            nearest = values[values.searchsorted(probes).clip(max=len(values) - 1)]
            shares[column] = (nearest == probes).mean(axis=1) >= 0.5
    return shares & shares.T


def _longest_run(holds: BoolArray) -> IntArray:
    starts, ends = np.flatnonzero(np.diff(holds, prepend=False, append=False)).reshape(-1, 2).T
    if not len(starts):
        return starts
    longest = (ends - starts).argmax()
    return np.arange(starts[longest], ends[longest], dtype=np.intp)


def _hashes(features: Sequence[Feature]) -> AnyArray:
    total = np.zeros(len(features[0].values), dtype=np.uint64)
    for position, feature in enumerate(features):
        total += cell_hashes(feature.bits, position)
    return total


def _unrepeated(keys: AnyArray) -> AnyArray:
    ordered = np.sort(keys)
    edges = np.append(run_starts([ordered]), True)
    return np.asarray(ordered[edges[1:] & edges[:-1]])


def _linked(heads: AnyArray, tails: AnyArray, links: pd.Index) -> tuple[IntArray, IntArray]:
    """The other row whose tail is each row's head, and the reverse, where that is a link."""
    sides = [links.get_indexer(pd.Index(keys)) for keys in (heads, tails)]
    holders = np.full((2, len(links) + 1), -1, dtype=np.intp)
    for holder, side in zip(holders, sides, strict=True):
        holder[side[side >= 0]] = np.flatnonzero(side >= 0)
    holders[:, holders[0] == holders[1]] = -1
    return holders[1, sides[0]], holders[0, sides[1]]
