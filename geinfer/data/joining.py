"""Finding each label's prediction, by id or by position, and the rows that are then kept."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
import pandas as pd

from geinfer.arrays import BoolArray, IntArray
from geinfer.data.frames import Field, InputFrame, header_key, is_default_index, path_of
from geinfer.data.keys import Kind, encode
from geinfer.data.outcomes import Assignment
from geinfer.data.rules import NO_LABEL, NO_PREDICTION, UNIQUE, RowProblem, Rule
from geinfer.data.vectors import (
    Vector,
    absent,
    as_numbers,
    has_number_type,
    listed,
    take,
    take_or_missing,
)
from geinfer.errors import InputError
from geinfer.notes import Note
from geinfer.options import Missing
from geinfer.records.rows import RowCounts
from geinfer.wording import counted

_HEAD = 1000
_NEARLY_UNIQUE = 0.8


@dataclass(frozen=True)
class RowMatch:
    """Which row of the predictions belongs to each row of the labels."""

    partner: IntArray | None = None
    """-1 where there is none. None where row i belongs to row i."""
    unmatched_predictions: int = 0
    notes: list[str] = field(default_factory=list)
    problems: list[Note] = field(default_factory=list)
    confirmed: bool = False
    """Whether a shared column or index bears out a pairing by position."""


def pair_by_id(labels: Field, predictions: Field, missing: Missing) -> RowMatch:
    """Join in any row order. Missing ids, and ids repeated as written, are left to the rules."""
    keys = encode(labels.whole, predictions.values, ordered=False)
    every_label, predicted = keys.codes
    labelled = np.asarray(take(every_label, labels.table.selected))
    # The last slot takes the code of a missing id.
    row_of = np.full(len(keys.values) + 1, -1)
    row_of[predicted] = np.arange(len(predicted))
    row_of[-1] = -1
    partner = row_of[labelled]
    known = np.zeros(len(row_of), dtype=np.bool_)
    known[every_label] = known[-1] = True
    unpredicted, unlabelled = (partner < 0) & (labelled >= 0), ~known[predicted]

    problems = _repeats_written_differently(labels, labelled)
    problems += _repeats_written_differently(predictions, predicted)
    if (partner < 0).all():
        problems.append(no_shared_id(labels, predictions, len(labelled)))
    elif missing == "raise":
        problems += _problem(labels, NO_PREDICTION, unpredicted)
        problems += _problem(predictions, NO_LABEL, unlabelled)
    return RowMatch(partner, int(unlabelled.sum()), list(keys.notes), problems)


def pair_by_position(
    labels: InputFrame, predictions: InputFrame, outcomes: Collection[Hashable]
) -> RowMatch:
    """Pair row i with row i, unless something shows that the rows are in different orders."""
    partner = None
    if predictions.selected is None and labels.length == predictions.length:
        partner = labels.selected
    elif labels.n != predictions.n:
        raise InputError(
            f"{predictions.name} has {counted(predictions.n, 'row')} and {labels.name} has "
            f"{labels.n:,}. Without an id in both, rows pair by position, so the lengths must be "
            "equal. Give both a column of one name that identifies a row, and pass it as id=."
        )
    if not _indexes_agree(labels, predictions, partner):
        raise InputError(
            f"{predictions.name} and {labels.name} have no id in common and different indexes, so "
            "it is unclear which rows go together. Name a column with id=, give both the same "
            "index, or call reset_index(drop=True) on both to pair them by position (a file "
            "must then be saved without its index)."
        )
    _refuse_shuffled_ids(labels, predictions, outcomes)
    confirmed = _compare_shared_columns(labels, predictions, partner, outcomes)
    indexed = all(
        t.index is not None and not is_default_index(t.index) for t in (labels, predictions)
    )
    return RowMatch(partner, confirmed=confirmed or indexed)


def refuse_rival_id(
    ids: Field, prediction_ids: Field, pairing: RowMatch, outcomes: Collection[Hashable]
) -> None:
    """An id found by its name may only count each file's rows, as another column can show."""
    labels, predictions, partner = ids.table, prediction_ids.table, pairing.partner
    if partner is None or (partner < 0).any():
        return
    for ours, theirs in _shared_columns(labels, predictions, {ids.label, *outcomes}):
        if _shuffled(labels.cells(ours), take(predictions.cells(theirs), partner)):
            raise InputError(
                f"Columns {prediction_ids.label!r} and {ours!r} both identify the rows, but join "
                f"{predictions.name} to {labels.name} differently. Name the right one with id=."
            )


def _shared_columns(
    labels: InputFrame, predictions: InputFrame, besides: Collection[Hashable]
) -> list[tuple[Hashable, Hashable]]:
    ours, theirs = ({header_key(c): c for c in t.columns} for t in (labels, predictions))
    skipped = set(map(header_key, besides))
    return [(ours[key], theirs[key]) for key in ours if key in theirs and key not in skipped]


def refuse_shuffled_row_numbers(ids: Field, other: str) -> None:
    """An id that numbers the rows out of order may well refer to the other side's positions."""
    if not has_number_type(ids.whole):
        return
    numbers = as_numbers(ids.whole)
    in_order = np.arange(len(numbers)) + numbers.min()
    if (
        in_order[0] in (0, 1)
        and (np.sort(numbers) == in_order).all()
        and (numbers != in_order).any()
    ):
        raise InputError(
            f"{ids.name} holds the row numbers in another order, and there is no id in {other}, "
            "so it is unclear which rows go together. Sort the rows by it or give both sides the "
            "id; or remove it to pair the rows as they stand."
        )


def are_rearranged(ours: Vector, theirs: Vector) -> bool:
    """Whether two columns hold each value equally often."""
    keys = encode(ours, theirs, ordered=False)
    first, second = (np.bincount(c + 1, minlength=len(keys.values) + 1) for c in keys.codes)
    return bool(np.array_equal(first, second))


def differing_rows(ours: Vector, theirs: Vector, kind: Kind = "classes") -> BoolArray:
    """The rows in which both have a value and it differs by more than rounding in a file."""
    known = ~(absent(ours) | absent(theirs))
    if has_number_type(ours) and has_number_type(theirs):
        numbers = as_numbers(ours), as_numbers(theirs)
        # Whole numbers may be ids, of which 100001 is not 100002.
        if any((np.floor(side) < side).any() for side in numbers):
            return np.asarray(known & ~np.isclose(*numbers, rtol=1e-4, atol=0))
    first, second = encode(ours, theirs, kind=kind, ordered=False).codes
    return np.asarray(known & (first != second))


def count_differences(ours: Vector, theirs: Vector, kind: Kind = "classes") -> int:
    """The number of `differing_rows`."""
    return int(np.count_nonzero(differing_rows(ours, theirs, kind)))


def _compare_shared_columns(
    labels: InputFrame,
    predictions: InputFrame,
    partner: IntArray | None,
    outcomes: Collection[Hashable],
) -> bool:
    """Refuse a shared column that tells against the pairing; say whether one bears it out."""
    confirmed = False
    for label, twin in _shared_columns(labels, predictions, outcomes):
        ours, theirs = labels.cells(label), take(predictions.cells(twin), partner)
        try:
            identifying = _is_nearly_unique(ours) and _is_nearly_unique(theirs)
            differing = count_differences(ours, theirs, "ids")
            telling = differing and (identifying or are_rearranged(ours, theirs))
        except InputError:
            continue
        if telling:
            raise InputError(
                f"Column {label!r} differs between {predictions.name} ({listed(theirs, 3)}) and "
                f"{labels.name} ({listed(ours, 3)}) in {counted(differing, 'row')}, so pairing by "
                "position looks wrong. Give both a column that identifies each row, written the "
                "same way, and pass it as id=; or remove this one from either to pair the rows "
                "as they stand."
            )
        confirmed |= identifying
    return confirmed


def _is_nearly_unique(cells: Vector) -> bool:
    keys = encode(cells, ordered=False)
    return len(keys.values) >= max(2, _NEARLY_UNIQUE * np.count_nonzero(keys.codes[0] >= 0))


def _indexes_agree(labels: InputFrame, predictions: InputFrame, partner: IntArray | None) -> bool:
    tables = (labels, predictions)
    read = [t for t in tables if t.frame is not None and path_of(t.frame)]
    own = {t: t.index for t in tables if t.index is not None and not is_default_index(t.index)}
    if read and len(own) == 1:
        # A file's saved index says nothing about the other side, unless its rows were reordered.
        ((table, index),) = own.items()
        first = max(_numbered_from(other) for other in tables)
        counted_rows = pd.RangeIndex(first, first + len(index))
        reordered = counted_rows.isin(index).all() and not counted_rows.equals(index)
        return table not in read or not reordered
    if labels.index is None or predictions.index is None:
        return True
    if partner is not None:
        return labels.index.equals(predictions.index)
    ours, theirs = (
        index if table.selected is None else index[table.selected]
        for index, table in ((labels.index, labels), (predictions.index, predictions))
    )
    return ours.equals(theirs)


def _numbered_from(table: InputFrame) -> int:
    """1 for a file whose saved row labels counted from 1, as R's do."""
    details = {} if table.frame is None else table.frame.attrs.get("geinfer", {})
    return int(details.get("numbered_from") or 0)


def _refuse_shuffled_ids(
    labels: InputFrame, predictions: InputFrame, outcomes: Collection[Hashable]
) -> None:
    """Look for an id that was not named: a shared column, or the twin of one frame's `id`."""
    if labels.n != predictions.n:
        return
    our_id, their_id = labels.find("id"), predictions.find("id")
    for theirs in (label for label in predictions.columns if label not in outcomes):
        candidates = labels.columns if theirs == their_id else [labels.find(theirs), our_id]
        for ours in (label for label in candidates if label is not None and label not in outcomes):
            if _shuffled(labels.cells(ours), predictions.cells(theirs)):
                same = header_key(ours) == header_key(theirs)
                remedy = f"Pass id={ours!r}" if same else "Give them one name and pass it as id="
                raise InputError(
                    f"Column {theirs!r} in {predictions.name} and {ours!r} in {labels.name} have "
                    "the same values in different orders, so pairing by position looks wrong. "
                    f"{remedy} to join on them, or remove one."
                )


def _shuffled(ours: Vector, theirs: Vector) -> bool:
    try:
        if any(UNIQUE.broken(cells[:_HEAD]).any() for cells in (ours, theirs)):
            return False
        keys = encode(ours, theirs, ordered=False)
    except InputError:
        return False
    distinct = all(np.bincount(codes + 1).max() == 1 for codes in keys.codes)
    return (
        distinct
        and len(keys.values) == len(ours)
        and not np.array_equal(keys.codes[0], keys.codes[1])
    )


def _repeats_written_differently(ids: Field, codes: IntArray) -> list[Note]:
    if np.bincount(codes + 1)[1:].max(initial=0) < 2 or UNIQUE.broken(ids.values).any():
        return []
    rows = np.asarray(pd.Index(codes).duplicated() & (codes >= 0))
    return _problem(ids, UNIQUE, rows)


def no_shared_id(labels: Field, predictions: Field, n_labels: int) -> str:
    """The problem that the two frames' ids have nothing in common."""
    return (
        f"No id is in both frames, so none of the {counted(n_labels, 'label')} has a "
        f"prediction. {labels.name} has {listed(labels.values, 3)}. "
        f"{predictions.name} has {listed(predictions.values, 3)}."
    )


def _problem(ids: Field, rule: Rule, rows: BoolArray) -> list[Note]:
    return (
        [RowProblem.of(ids.name, rule, rows, ids.values, ids.table.selected)] if rows.any() else []
    )


@dataclass(frozen=True, kw_only=True)
class KeptRows:
    """Rows of the tables in use. None stands for every row in order, and saves a copy."""

    labels: InputFrame
    label_rows: IntArray | None
    prediction_rows: IntArray | None
    """For each kept row, its row of the predictions, or -1."""
    scored_rows: IntArray | None
    """The same, with a scored row standing in for each unscored one."""
    unscored: BoolArray | None
    counts: RowCounts

    def of(self, field: Field) -> Vector:
        """A field's values in the kept rows."""
        if field.table is self.labels:
            return take(field.values, self.label_rows)
        return take_or_missing(field.values, self.prediction_rows)

    def notes(self) -> list[str]:  # TRANSITIONAL
        """Use `count_notes`."""
        return count_notes(self.counts)


def count_notes(counts: RowCounts) -> list[str]:
    """What happened to the rows that were not scored."""
    notes = []
    if counts.dropped:
        notes.append(
            f"This is a complete-case estimate: {counts.dropped:,} of "
            f"{counted(counts.given, 'row')} lacked a label or a prediction and were left "
            "out. It is biased if those rows differ from the rest."
        )
    if counts.counted_as_worst:
        notes.append(
            f"{counts.counted_as_worst:,} of {counted(counts.given, 'row')} had no "
            "prediction and counted as the worst outcome."
        )
    if counts.unmatched_predictions:
        notes.append(
            f"Left out {counted(counts.unmatched_predictions, 'prediction')} with no label."
        )
    return notes


def keep(
    labels: InputFrame, assignment: Assignment, pairing: RowMatch, missing: Missing
) -> KeptRows:
    """Apply `missing`. Under "raise" the incomplete rows are set aside, to check the others."""
    partner = pairing.partner
    unscored = reduce(np.logical_or, (f.absent(f.values) for f in assignment.predicted))
    if partner is not None:
        unscored = unscored[partner] | (partner < 0)
    dropped = np.zeros(labels.n, dtype=np.bool_) if missing == "worst" else unscored
    if truth := assignment.fields.get("y_true"):
        beside = truth.values if truth.table is labels else take_or_missing(truth.values, partner)
        dropped = dropped | truth.absent(beside)

    label_rows = np.flatnonzero(~dropped) if dropped.any() else None
    if label_rows is not None:
        partner = label_rows if partner is None else partner[label_rows]
        unscored = unscored[label_rows]
    worst, scored_rows = int(np.count_nonzero(unscored)), partner
    if worst:
        rows = np.arange(len(unscored)) if partner is None else partner
        scored_rows = np.where(unscored, rows[unscored.argmin()], rows)
    return KeptRows(
        labels=labels,
        label_rows=label_rows,
        prediction_rows=partner,
        scored_rows=scored_rows,
        unscored=unscored if worst else None,
        counts=RowCounts(
            given=labels.n,
            scored=len(unscored) - worst,
            dropped=labels.n - len(unscored),
            counted_as_worst=worst,
            unmatched_predictions=pairing.unmatched_predictions,
        ),
    )
