"""Each label beside its prediction, by id or by position, with `missing` applied."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geinfer.arrays import BoolArray
from geinfer.data.keys import encode
from geinfer.data.pairing import count_differences, pair_by_position
from geinfer.data.tables import Table
from geinfer.data.vectors import as_vector, take_or_missing
from geinfer.distributed.keys import address_of
from geinfer.distributed.parts import ROW, Parts, exchange
from geinfer.distributed.rows.faults import Fault
from geinfer.distributed.rows.order import (
    different_indexes,
    indexes_must_agree,
    refuse_shuffled_ids,
)
from geinfer.distributed.rows.plan import GROUP, ID, TRUTH, WEIGHT, Plan, Side, predicted_names
from geinfer.distributed.rows.survey import Survey
from geinfer.distributed.sources import recut
from geinfer.errors import InputError
from geinfer.options import Missing

UNSCORED = "unscored"
_NO_FAULT = Fault(0, [])


class Matching(NamedTuple):
    """What the ids of one partition showed. The pairs are of the labels, then the predictions."""

    ids: tuple[Fault, ...] = ()
    """Every row, for quoting the first ids."""
    repeated: tuple[Fault, ...] = ()
    unmatched: tuple[Fault, ...] = (_NO_FAULT, _NO_FAULT)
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


def joined(plan: Plan, surveys: Sequence[Survey], missing: Missing) -> Parts[Joined]:
    """The rows to score. After a join by id they are in other partitions than they came in."""
    keep = _Keeper(predicted_names(plan.assignment), missing)
    if plan.assignment.prediction_ids is not None:
        n_parts = max(len(each.lengths) for each in surveys)
        labels, predictions = (
            exchange(_standard(side, seen), seen.like, partial(address_of, ID), n_parts)
            for side, seen in zip(plan.sides, surveys, strict=True)
        )
        return labels.zip(partial(_by_id, keep), predictions)
    if plan.predictions is None:
        return _standard(plan.labels, surveys[0]).map(keep)
    return _by_position(plan, plan.predictions, surveys).map(keep)


def repeated_ids(side: Side, seen: Survey) -> Fault:
    """For ids that take no part in a join: the rows that repeat an earlier row's."""
    ids = Survey({ID: seen.fields[ID]}, seen.lengths, [], seen.whole, {})
    parts = side.source.read([seen.fields[ID].label]).map_with(ids.standard, ids.places)
    together = exchange(parts, ids.like, partial(address_of, ID), len(parts))
    return Fault.merged(together.map(_repeats).gather("Checking ids"))


def _standard(side: Side, seen: Survey) -> Parts[pd.DataFrame]:
    return side.source.read(side.labels).map_with(seen.standard, seen.places)


def _fault(frame: pd.DataFrame, marked: BoolArray) -> Fault:
    return Fault.of(marked, as_vector(frame[ID], ID), frame[ROW].to_numpy())


def _repeats(frame: pd.DataFrame) -> Fault:
    return _fault(frame, frame[ID].duplicated().to_numpy())


def _by_id(keep: _Keeper, labels: pd.DataFrame, predictions: pd.DataFrame) -> Joined:
    frames = (labels, predictions)
    keys = encode(*(frame[ID] for frame in frames), ordered=False)
    rows_of, repeated = np.full((2, len(keys.values)), -1), []
    for frame, codes, row_of in zip(frames, keys.codes, rows_of, strict=True):
        rows = np.arange(len(frame))
        row_of[codes[::-1]] = rows[::-1]
        repeated.append(_fault(frame, row_of[codes] != rows))
    partners = [row_of[codes] for codes, row_of in zip(keys.codes, rows_of[::-1], strict=True)]
    matching = Matching(
        tuple(_fault(frame, np.ones(len(frame), dtype=np.bool_)) for frame in frames),
        tuple(repeated),
        tuple(_fault(frame, partner < 0) for frame, partner in zip(frames, partners, strict=True)),
        keys.notes,
    )
    added = {}
    for name in predictions.columns.drop([ROW, ID]):
        values = as_vector(predictions[name], name)
        added[name] = (
            np.append(values, np.nan)[partners[0]]
            if isinstance(values, np.ndarray) and values.dtype.kind == "f"
            else take_or_missing(values, partners[0])
        )
    return keep(labels.assign(**added), matching)


def _by_position(plan: Plan, predictions: Side, surveys: Sequence[Survey]) -> Parts[pd.DataFrame]:
    labels, (ours, theirs) = plan.labels, surveys
    tables = [
        Table(name=side.source.name, length=sum(seen.lengths))
        for side, seen in zip(plan.sides, surveys, strict=True)
    ]
    pair_by_position(tables[0], tables[1], ())
    predicted = {field.label for field in plan.assignment.predicted}
    outcomes = [*predicted, *(f.label for f in plan.assignment.fields.values() if f.role == TRUTH)]
    refuse_shuffled_ids(predictions.source, labels.source, outcomes)
    refuse_shuffled_ids(labels.source, predictions.source, outcomes)
    shared = [
        (label, other)
        for label in labels.source.table.columns
        if (other := predictions.source.table.find(label)) is not None and other not in predicted
    ]
    first, second = (
        side.source.read(list(dict.fromkeys([*side.labels, *(pair[i] for pair in shared)])))
        for i, side in enumerate(plan.sides)
    )
    names = [table.name for table in tables]
    check = partial(_aligned, names, shared, indexes_must_agree(labels.source, predictions.source))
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
        raise different_indexes(*names)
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
