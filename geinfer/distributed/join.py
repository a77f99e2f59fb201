"""Each label beside its prediction, by id or by position, with `missing` applied."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from geinfer.arrays import BoolArray
from geinfer.data.frames import InputFrame
from geinfer.data.joining import count_differences, pair_by_position
from geinfer.data.keys import encode
from geinfer.data.rules import NO_LABEL, NO_PREDICTION, UNIQUE, RowProblem, Rule, merge_problems
from geinfer.data.vectors import Vector, absent, as_vector, take_or_missing
from geinfer.distributed.exchange import exchange
from geinfer.distributed.keys import address_of, are_whole, key_hashes, portable
from geinfer.distributed.parts import ROW, Parts
from geinfer.distributed.sources import Source, recut
from geinfer.distributed.survey import (
    GROUP,
    ID,
    TRUTH,
    WEIGHT,
    PartitionedInputs,
    Side,
    Survey,
    predicted_names,
)
from geinfer.errors import InputError
from geinfer.options import Missing

UNSCORED = "unscored"
_WORD = 2**64


class Matching(NamedTuple):
    """What the ids of one partition showed."""

    repeated: tuple[RowProblem, ...] = ()
    unmatched: tuple[RowProblem, ...] = ()
    """The labels with no prediction, then the predictions with no label."""
    notes: tuple[str, ...] = ()


class Joined(NamedTuple):
    """The kept rows of one partition, and what happened to the others."""

    frame: pd.DataFrame
    n_given: int
    matching: Matching
    n_without_design: dict[str, int]
    """Unscored rows whose weight or group is in the predictions, and so unknown."""


@dataclass(frozen=True)
class _Keeper:
    predicted: Sequence[str]
    missing: Missing

    def __call__(self, frame: pd.DataFrame, matching: Matching | None = None) -> Joined:
        unscored = frame[list(self.predicted)].isna().any(axis=1).to_numpy()
        dropped = np.zeros(len(frame), dtype=np.bool_) if self.missing == "worst" else unscored
        if TRUTH in frame:
            dropped = dropped | frame[TRUTH].isna().to_numpy()
        kept = frame.drop(columns=ID, errors="ignore")
        if self.missing == "worst":
            kept[UNSCORED] = unscored
        kept = kept[~dropped].reset_index(drop=True) if dropped.any() else kept
        lacking = {role: int(kept[role].isna().sum()) for role in (WEIGHT, GROUP) if role in kept}
        if GROUP in kept and kept[GROUP].dtype.kind == "i" and not lacking[GROUP]:
            kept[GROUP] = kept[GROUP].astype(np.int64)
        return Joined(kept, len(frame), matching or Matching(), lacking)


def joined(data: PartitionedInputs, surveys: Sequence[Survey], missing: Missing) -> Parts[Joined]:
    """The rows to score. After a join by id they are in other partitions than they came in."""
    keep = _Keeper(predicted_names(data.assignment), missing)
    if data.assignment.prediction_ids is not None:
        n_parts = max(len(each.lengths) for each in surveys)
        labels, predictions = (
            exchange(_standard(side, seen), seen.like, partial(address_of, ID), n_parts)
            for side, seen in zip(data.sides, surveys, strict=True)
        )
        return labels.zip(
            partial(_by_id, keep, [side.fields[ID].name for side in data.sides]), predictions
        )
    if data.predictions is None:
        return _standard(data.labels, surveys[0]).map(keep)
    return _by_position(data, data.predictions, surveys).map(keep)


def repeated_ids(side: Side, seen: Survey) -> list[RowProblem]:
    """For ids that take no part in a join: the rows that repeat an earlier row's."""
    ids = Survey({ID: seen.fields[ID]}, seen.lengths, [], seen.whole, {})
    parts = side.source.read([seen.fields[ID].label]).map_with(ids.standard, ids.places)
    together = exchange(parts, ids.like, partial(address_of, ID), len(parts))
    return merge_problems(
        together.map(partial(_repeats, seen.fields[ID].name)).gather("Checking ids")
    )


def _standard(side: Side, seen: Survey) -> Parts[pd.DataFrame]:
    return side.source.read(side.labels).map_with(seen.standard, seen.places)


def _problem(name: str, rule: Rule, frame: pd.DataFrame, marked: BoolArray) -> RowProblem:
    return RowProblem.of(name, rule, marked, as_vector(frame[ID], ID), frame[ROW].to_numpy())


def _repeats(name: str, frame: pd.DataFrame) -> RowProblem:
    return _problem(name, UNIQUE, frame, frame[ID].duplicated().to_numpy())


def _by_id(
    keep: _Keeper, names: Sequence[str], labels: pd.DataFrame, predictions: pd.DataFrame
) -> Joined:
    frames = (labels, predictions)
    keys = encode(*(frame[ID] for frame in frames), ordered=False)
    rows_of, repeated = np.full((2, len(keys.values)), -1), []
    for name, frame, codes, row_of in zip(names, frames, keys.codes, rows_of, strict=True):
        rows = np.arange(len(frame))
        row_of[codes[::-1]] = rows[::-1]
        repeated.append(_problem(name, UNIQUE, frame, row_of[codes] != rows))
    partners = [row_of[codes] for codes, row_of in zip(keys.codes, rows_of[::-1], strict=True)]
    unmatched = (
        _problem(names[0], NO_PREDICTION, labels, partners[0] < 0),
        _problem(names[1], NO_LABEL, predictions, partners[1] < 0),
    )
    matching = Matching(tuple(repeated), unmatched, keys.notes)
    added = {}
    for name in predictions.columns.drop([ROW, ID]):
        values = as_vector(predictions[name], name)
        added[name] = (
            np.append(values, np.nan)[partners[0]]
            if isinstance(values, np.ndarray) and values.dtype.kind == "f"
            else take_or_missing(values, partners[0])
        )
    return keep(labels.assign(**added), matching)


def _by_position(
    data: PartitionedInputs, predictions: Side, surveys: Sequence[Survey]
) -> Parts[pd.DataFrame]:
    labels, (ours, theirs) = data.labels, surveys
    tables = [
        InputFrame(name=side.source.name, length=sum(seen.lengths))
        for side, seen in zip(data.sides, surveys, strict=True)
    ]
    pair_by_position(tables[0], tables[1], ())
    predicted = {field.label for field in data.assignment.predicted}
    outcomes = [*predicted, *(f.label for f in data.assignment.fields.values() if f.role == TRUTH)]
    _refuse_shuffled_ids(predictions.source, labels.source, outcomes)
    _refuse_shuffled_ids(labels.source, predictions.source, outcomes)
    shared = [
        (label, other)
        for label in labels.source.table.columns
        if (other := predictions.source.table.find(label)) is not None and other not in predicted
    ]
    first, second = (
        side.source.read(list(dict.fromkeys([*side.labels, *(pair[i] for pair in shared)])))
        for i, side in enumerate(data.sides)
    )
    names = [table.name for table in tables]
    check = partial(_aligned, names, shared, _indexes_must_agree(labels.source, predictions.source))
    pairs = first.zip(check, recut(second, theirs.lengths, ours.lengths))
    return pairs.map_with(partial(_side_by_side, ours, theirs), ours.places)


def _aligned(
    names: Sequence[str],
    shared: Sequence[tuple[Hashable, Hashable]],
    indexed: bool,
    labels: pd.DataFrame,
    predictions: pd.DataFrame,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Refuse any sign that the rows are in different orders."""
    if indexed and not labels.index.equals(predictions.index):
        raise _different_indexes(*names)
    for label, other in shared:
        if count_differences(as_vector(labels[label], ""), as_vector(predictions[other], "")):
            raise InputError(
                f"Column {label!r} differs between {names[0]} and {names[1]}, so pairing by "
                "position looks wrong. Join them with id=, or remove it from one of them."
            )
    return labels, predictions


def _side_by_side(
    ours: Survey, theirs: Survey, pair: tuple[pd.DataFrame, pd.DataFrame], place: tuple[int, int]
) -> pd.DataFrame:
    labels, predictions = ours.standard(pair[0], place), theirs.standard(pair[1], place)
    return pd.concat([labels, predictions.drop(columns=ROW)], axis=1)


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


def _indexes_must_agree(labels: Source, predictions: Source) -> bool:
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
        raise _different_indexes(labels.name, predictions.name)
    return False


def _different_indexes(labels: str, predictions: str) -> InputError:
    """The refusal of frames whose indexes don't show them to be in one order."""
    return InputError(
        f"{predictions} and {labels} have no id in common and different indexes, so it is unclear "
        "which rows go together. Name a column with id=, or put the rows in one order and call "
        "reset_index(drop=True) on both to pair them by position."
    )


def _refuse_shuffled_ids(one: Source, other: Source, outcomes: Sequence[Hashable]) -> None:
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
