"""The keys that two partitioned sets share: ids, groups, or hashes of whole rows."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geinfer.arrays import AnyArray, BoolArray, IntArray, run_starts
from geinfer.data.keys import Kind, encode
from geinfer.data.vectors import Vector, absent, as_vector, factorize
from geinfer.distributed.exchange import exchange
from geinfer.distributed.keys import KEY, address_of, are_whole, key_hashes, no_keys, portable
from geinfer.distributed.parts import ROW, Parts
from geinfer.leakage.search.shared_keys import SharedKeys, is_plainly_numbered
from geinfer.leakage.table import Pairs

MOST_LISTED = 50_000
"""Every shared row is counted, and this many are listed."""
SOME_LISTED = (
    f"On partitioned data, a finding lists at most {MOST_LISTED:,} matching rows, and only those "
    "are compared cell by cell. If nearly all of them are copies, the count includes every "
    "matching row. Otherwise it includes only the copies among those listed."
)
_COUNT, _PARTNER = "count", "partner"
_SHOWING_CASE = 1000


class Keyed(NamedTuple):
    """One set's keys, and the position of each partition's first row."""

    keys: Parts[Vector]
    starts: list[int]
    hashes: bool = False
    """Whether they are known to be integers, which saves computing them twice."""


class _Met(NamedTuple):
    n_rows: int
    n_keys: int
    rarest: pd.DataFrame
    extents: list[tuple[float, float, int, int]]
    """For each set: the least and greatest key, how many there are, and the rows that have one."""
    notes: tuple[str, ...]


def overlap(train: Keyed, test: Keyed, kind: Kind) -> SharedKeys:
    """Compare every key. Those rarest in training are listed first, being the likeliest copies."""
    whole = all(
        side.hashes or all(side.keys.map(are_whole).gather(f"Reading {kind}"))
        for side in (train, test)
    )
    what = "rows" if train.hashes else kind
    like = _tally(whole, no_keys(whole=whole), 0)
    n_parts = max(len(train.keys), len(test.keys))
    seen, sought = (
        exchange(
            s.keys.map_with(partial(_tally, whole), s.starts),
            like,
            partial(address_of, KEY),
            n_parts,
        )
        for s in (train, test)
    )
    met = seen.zip(partial(_meet, kind), sought).gather(f"Comparing {what}")
    listed = _rarest(pd.concat([part.rarest for part in met]))
    found = [pd.DataFrame({ROW: [], _PARTNER: [], _COUNT: []}, dtype=np.int64)]
    if len(listed):
        finder = partial(_rows_with, listed, whole, kind)
        found = test.keys.map_with(finder, test.starts).gather(f"Listing the shared {what}")
    rows = _rarest(pd.concat(found)).sort_values(ROW)
    lows, highs, distinct, keyed = np.array([part.extents for part in met]).transpose(2, 1, 0)
    n_rows = sum(part.n_rows for part in met)
    numbered = map(is_plainly_numbered, lows.min(axis=1), highs.max(axis=1), distinct.sum(axis=1))
    return SharedKeys(
        pairs=Pairs(rows[ROW].to_numpy(), rows[_PARTNER].to_numpy()),
        n_rows=n_rows,
        n_keys=sum(part.n_keys for part in met),
        n_missing=train.starts[-1] + test.starts[-1] - int(keyed.sum()),
        numbered=n_rows > 0 and all(numbered),
        comparable=bool(keyed.sum(axis=1).all()),
        notes=max((part.notes for part in met), key=len) + (SOME_LISTED,) * (len(rows) < n_rows),
    )


def _tally(whole: bool, keys: Vector, start: int) -> pd.DataFrame:
    """Each key once, so that a common one doesn't crowd a partition."""
    rows, keys = _present(keys, whole=whole)
    if whole and _n_distinct(np.asarray(keys)) == len(keys):
        return pd.DataFrame({ROW: start + rows, KEY: keys, _COUNT: 1}, copy=False)
    codes, distinct = factorize(keys)
    first = np.empty(len(distinct), dtype=np.int64)
    first[codes[::-1]] = rows[::-1]
    counts = np.bincount(codes, minlength=len(distinct))
    return pd.DataFrame({ROW: start + first, KEY: distinct, _COUNT: counts})


def _present(keys: Vector, *, whole: bool) -> tuple[IntArray, Vector]:
    rows = np.flatnonzero(~absent(keys))
    return rows, portable(keys if len(rows) == len(keys) else keys[rows], whole=whole)


def _n_distinct(numbers: AnyArray) -> int:
    """Sorting is several times quicker than hashing."""
    return int(np.count_nonzero(run_starts([np.sort(numbers)])))


def _candidates(*sides: Vector) -> list[BoolArray]:
    """Each side's keys that may be on the other, so that only those need comparing by value.

    The first keys are kept too, as they show whether a difference in case is meant.
    """
    ours, theirs = (pd.Index(k if isinstance(k, np.ndarray) else key_hashes(k)) for k in sides)
    shared = ours.isin(theirs)
    found = [shared, theirs.isin(ours[shared])]
    for each in found:
        each[:_SHOWING_CASE] = True
    return found


def _meet(kind: Kind, train: pd.DataFrame, test: pd.DataFrame) -> _Met:
    extents = [_extent(train), _extent(test)]
    ours, theirs = _candidates(*(as_vector(side[KEY], KEY) for side in (train, test)))
    train, test = train[ours], test[theirs]
    keys = encode(train[KEY], test[KEY], kind=kind, ordered=False)
    seen, sought = keys.codes
    size = len(keys.values)
    first = np.full(size, -1)
    first[seen[::-1]] = train[ROW].to_numpy()[::-1]
    in_train = np.bincount(seen, train[_COUNT], size).astype(np.int64)
    shared = test.assign(**{_PARTNER: first[sought]})[first[sought] >= 0]
    rarity = in_train[sought[first[sought] >= 0]]
    return _Met(
        int(shared[_COUNT].sum()),
        int(shared[_PARTNER].nunique()),
        _rarest(shared.assign(**{_COUNT: rarity})),
        extents,
        keys.notes,
    )


def _extent(tally: pd.DataFrame) -> tuple[float, float, int, int]:
    keys, n_rows = tally[KEY], int(tally[_COUNT].sum())
    if not len(keys):
        return np.inf, -np.inf, 0, 0
    if keys.dtype.kind != "i" and not keys.str.fullmatch(r"[0-9]{1,15}").all():
        return -np.inf, np.inf, 0, n_rows
    numbers = keys.to_numpy(np.int64)
    return float(numbers.min()), float(numbers.max()), _n_distinct(numbers), n_rows


def _rarest(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sort_values([_COUNT, ROW]).head(MOST_LISTED)


def _rows_with(
    listed: pd.DataFrame, whole: bool, kind: Kind, keys: Vector, start: int
) -> pd.DataFrame:
    rows, keys = _present(keys, whole=whole)
    possible, _ = _candidates(keys, as_vector(listed[KEY], KEY))
    rows = rows[possible]
    encoded = encode(listed[KEY], keys[possible], kind=kind, ordered=False)
    place = np.full(len(encoded.values), -1)
    place[encoded.codes[0]] = np.arange(len(listed))
    found = place[encoded.codes[1]]
    chosen = listed[[_PARTNER, _COUNT]].take(found[found >= 0])
    return _rarest(chosen.assign(**{ROW: start + rows[found >= 0]}))
