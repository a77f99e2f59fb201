"""Totals by group, where a group's rows may lie in any partitions."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from geinfer.arrays import FloatArray, IntArray
from geinfer.data.keys import encode
from geinfer.data.vectors import Vector, as_vector, factorize
from geinfer.distributed import unsupported
from geinfer.distributed.exchange import exchange
from geinfer.distributed.intake import BoundPartitions
from geinfer.distributed.keys import address_of
from geinfer.distributed.parts import ROW, Parts
from geinfer.distributed.survey import GROUP, WEIGHT

_MOST_CELLS = 50_000_000


class GroupTotals(NamedTuple):
    """A row of totals for each group."""

    totals: Parts[FloatArray]
    sizes: list[int]
    """The groups in each part."""
    notes: tuple[str, ...]


def group_totals(parts: Parts[tuple[pd.DataFrame, Any]], like: pd.DataFrame, k: int) -> GroupTotals:
    """Sum `k` columns by group. Each part has its rows, typed as `like`, and those columns.

    Each part is summed first, so a large group never has to be in one place.
    """
    like = _as_frame(np.empty(0, np.int64), like[GROUP].array[:0], np.empty((0, k)))
    summed = parts.map(_summed_locally)
    merged = exchange(summed, like, partial(address_of, GROUP), len(parts)).map(_merged)
    merged = merged.kept("Summing groups")
    sizes, notes = zip(*merged.map(_described).gather("Summing groups"), strict=True)
    totals = merged.map(_totals).where([size > 0 for size in sizes])
    return GroupTotals(totals, list(filter(None, sizes)), max(notes, key=len))


def with_equal_groups(rows: BoundPartitions) -> BoundPartitions:
    """The rows, weighted so that each group counts equally."""
    together = exchange(rows.frames, rows.like, partial(address_of, GROUP), len(rows.frames))
    frames = together.map(_equalised).kept("Gathering groups")
    filled = [size > 0 for size in frames.map(len).gather("Gathering groups")]
    return replace(rows, frames=frames.where(filled), like=rows.like.assign(**{WEIGHT: 0.0}))


def _equalised(frame: pd.DataFrame) -> pd.DataFrame:
    weights = frame[WEIGHT].to_numpy() if WEIGHT in frame else np.ones(len(frame))
    (codes,) = encode(frame[GROUP], kind="groups").codes
    totals = np.bincount(codes, weights)[codes]
    return frame.assign(**{WEIGHT: weights / np.where(totals > 0, totals, 1)})


def _summed(codes: IntArray, n_groups: int, columns: Any) -> FloatArray:
    if n_groups * columns.shape[1] > _MOST_CELLS:
        raise unsupported("So many classes together with so many groups are not supported")
    n = len(codes)
    sums = csr_array((np.ones(n), (codes, np.arange(n))), (n_groups, n)) @ columns
    return np.asarray(sums if isinstance(sums, np.ndarray) else sums.toarray())


def _as_frame(rows: IntArray, groups: Vector, sums: FloatArray) -> pd.DataFrame:
    labels = pd.DataFrame({ROW: rows, GROUP: as_vector(groups, GROUP)})
    return pd.concat([labels, pd.DataFrame(sums).add_prefix("sum ")], axis=1)


def _summed_locally(part: tuple[pd.DataFrame, Any]) -> pd.DataFrame:
    frame, columns = part
    codes, groups = factorize(as_vector(frame[GROUP], GROUP))
    a_row = np.empty(len(groups), dtype=np.int64)
    a_row[codes] = frame[ROW].to_numpy()
    return _as_frame(a_row, groups, _summed(codes, len(groups), columns))


def _merged(frame: pd.DataFrame) -> tuple[FloatArray, tuple[str, ...]]:
    keys = encode(frame[GROUP], kind="groups")
    sums = frame.drop(columns=[ROW, GROUP]).to_numpy()
    return _summed(keys.codes[0], len(keys.values), sums), keys.notes


def _described(part: tuple[FloatArray, tuple[str, ...]]) -> tuple[int, tuple[str, ...]]:
    return len(part[0]), part[1]


def _totals(part: tuple[FloatArray, tuple[str, ...]]) -> FloatArray:
    return part[0]
