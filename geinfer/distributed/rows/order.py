"""What the indexes and ids of two partitioned frames say about pairing their rows by position."""

from collections.abc import Hashable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from geinfer.data.vectors import Vector, absent, as_vector
from geinfer.distributed.keys import are_whole, key_hashes, portable
from geinfer.distributed.sources import Source
from geinfer.errors import InputError

_WORD = 2**64


class _Numbering(NamedTuple):
    """A run of whole numbers."""

    first: int
    last: int
    low: int
    high: int
    n: int
    counts: bool
    """Whether each is 0 or follows the one before, as when Dask numbers each partition anew."""
    ascends: bool

    @property
    def is_shuffled(self) -> bool:
        """Whether they span the row numbers, from 0 or 1, in another order."""
        return self.low in (0, 1) and self.high - self.low + 1 == self.n and not self.ascends


def indexes_must_agree(labels: Source, predictions: Source) -> bool:
    """Whether both indexes say which row is which. Refuses one that alone shows another order."""
    sources = (labels, predictions)
    own = {}
    for source in sources:
        if source.indexed:
            numbers = _numbering_of(source, None)
            if numbers is None or not numbers.counts or numbers.first:
                own[source] = numbers
    if len(own) != 1:
        return bool(own)
    (numbers,) = own.values()
    # A file's saved index says nothing about the other side, unless its rows were reordered.
    files = any(source.is_file for source in sources)
    if not files or (numbers is not None and numbers.is_shuffled):
        raise different_indexes(labels.name, predictions.name)
    return False


def different_indexes(labels: str, predictions: str) -> InputError:
    """The refusal of frames whose indexes don't show them to be in one order."""
    return InputError(
        f"{predictions} and {labels} have no id in common and different indexes, so it is unclear "
        "which rows go together. Name a column with id=, or put the rows in one order and call "
        "reset_index(drop=True) on both to pair them by position."
    )


def refuse_shuffled_ids(one: Source, other: Source, outcomes: Sequence[Hashable]) -> None:
    """An ``id`` that only `one` has may be shuffled row numbers, or go by another name."""
    if (label := one.table.find("id")) is None or label in outcomes:
        return
    columns = [column for column in other.table.columns if column not in outcomes]
    (ours,) = _digests(one, [label])
    for column, theirs in zip(columns, _digests(other, columns), strict=True):
        if ours is not None and theirs is not None and ours[0] == theirs[0]:
            if ours == theirs:
                return
            raise InputError(
                f"Column {label!r} in {one.name} and {column!r} in {other.name} have the same "
                "values in different orders, so pairing by position looks wrong. Give them one "
                "name and pass it as id= to join on them, or remove one."
            )
    if (numbers := _numbering_of(one, label)) is not None and numbers.is_shuffled:
        raise InputError(
            f"Column {label!r} in {one.name} holds the row numbers in another order, and "
            f"{other.name} has no id, so pairing by position looks wrong. Give both an id column, "
            "or remove it if the rows are in one order."
        )


def _numbering_of(source: Source, label: Hashable | None) -> _Numbering | None:
    """A column, or for None the index, if it holds whole numbers."""
    parts = source.read(source.table.columns[:1] if label is None else [label])
    found = parts.map(partial(_numbering, label)).gather("Checking the order of rows")
    runs = [run for run in found if run is not None and run.n]
    if None in found:
        return None
    return _Numbering(
        runs[0].first,
        runs[-1].last,
        min(run.low for run in runs),
        max(run.high for run in runs),
        sum(run.n for run in runs),
        all(r.counts for r in runs) and all(b.first in (0, a.last + 1) for a, b in pairwise(runs)),
        all(r.ascends for r in runs) and all(b.first > a.last for a, b in pairwise(runs)),
    )


def _numbering(label: Hashable | None, frame: pd.DataFrame) -> _Numbering | None:
    if not len(frame):
        return _Numbering(0, 0, 0, 0, 0, counts=True, ascends=True)
    cells = as_vector(frame.index.to_flat_index() if label is None else frame[label], "id")
    if absent(cells).any() or not are_whole(cells):
        return None
    numbers = np.asarray(cells, dtype=np.int64)
    steps = np.diff(numbers)
    first, last, low, high = map(int, (numbers[0], numbers[-1], numbers.min(), numbers.max()))
    counts = bool(((steps == 1) | (numbers[1:] == 0)).all())
    return _Numbering(first, last, low, high, len(numbers), counts, bool((steps > 0).all()))


def _digests(source: Source, columns: Sequence[Hashable]) -> list[tuple[int, int] | None]:
    """For each column of keys, a hash of its values and a hash of their order."""
    if not columns:
        return []
    parts = source.read(columns).map(partial(_hash_sums, columns)).gather("Comparing ids")
    starts = np.cumsum([0, *(n for n, _ in parts)]).tolist()
    digests: list[tuple[int, int] | None] = []
    for sums in zip(*(each for _, each in parts), strict=True):
        ordered = (by_row + at * plain for (plain, by_row), at in zip(sums, starts, strict=False))
        whole = sum(plain for plain, _ in sums) % _WORD
        digests.append((whole, sum(ordered) % _WORD) if whole else None)
    return digests


def _hash_sums(
    columns: Sequence[Hashable], frame: pd.DataFrame
) -> tuple[int, list[tuple[int, int]]]:
    return len(frame), [_hash_sum(as_vector(frame[column], "id")) for column in columns]


def _hash_sum(cells: Vector) -> tuple[int, int]:
    whole = are_whole(cells)
    if absent(cells).any() or (cells.dtype.kind == "f" and not whole):
        return 0, 0
    try:
        hashes = key_hashes(portable(cells, whole=whole))
    except InputError:
        return 0, 0
    return int(hashes.sum()), int((hashes * np.arange(len(hashes), dtype=np.uint64)).sum())
