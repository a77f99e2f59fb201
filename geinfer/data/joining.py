"""Finding each label's prediction, by id or by position, and the rows that are then kept."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np
import pandas as pd

from geinfer.arrays import BoolArray, IntArray
from geinfer.data.assignment import Inputs
from geinfer.data.frames import (
    Field,
    InputFrame,
    are_equal,
    find_field,
    header_key,
    index_of,
    is_default_index,
    path_of,
)
from geinfer.data.keys import Kind, encode
from geinfer.data.outcomes import Assignment
from geinfer.data.roles import is_name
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
from geinfer.records.estimate import RowCounts
from geinfer.wording import counted

_HEAD = 1000
_NEARLY_UNIQUE = 0.8


@dataclass(frozen=True, eq=False)
class Join:
    """Which row of the predictions belongs to each row of the labels, and which rows are kept.

    For a list of rows, None stands for every row in order, and saves a copy.
    """

    labels: InputFrame
    partner: IntArray | None = None
    """For each row of the labels, its row of the predictions, or -1."""
    unmatched_predictions: int = 0
    notes: Sequence[str] = ()
    problems: Sequence[Note] = ()
    confirmed: bool = False
    """Whether a shared column or index bears out a pairing by position."""
    label_rows: IntArray | None = None
    """The rows of the labels that are kept."""
    unscored: BoolArray | None = None
    """Which of the kept rows have no prediction, if any has none."""

    def applying(self, missing: Missing, assignment: Assignment) -> Self:
        """Drop incomplete rows. Under "raise" they are set aside too, to check the others."""
        partner = self.partner
        unscored = reduce(np.logical_or, (f.absent(f.values) for f in assignment.predicted))
        if partner is not None:
            unscored = unscored[partner] | (partner < 0)
        dropped = np.zeros_like(unscored) if missing == "worst" else unscored
        if truth := assignment.fields.get("y_true"):
            beside = take_or_missing(truth.values, None if truth.table is self.labels else partner)
            dropped = dropped | truth.absent(beside)
        label_rows = np.flatnonzero(~dropped) if dropped.any() else None
        unscored = unscored if label_rows is None else unscored[label_rows]
        return replace(self, label_rows=label_rows, unscored=unscored if unscored.any() else None)

    @cached_property
    def prediction_rows(self) -> IntArray | None:
        """For each kept row, its row of the predictions, or -1."""
        if self.partner is None:
            return self.label_rows
        return self.partner if self.label_rows is None else self.partner[self.label_rows]

    @cached_property
    def counts(self) -> RowCounts:
        """Where every row went."""
        kept = self.labels.n if self.label_rows is None else len(self.label_rows)
        worst = 0 if self.unscored is None else int(np.count_nonzero(self.unscored))
        return RowCounts(
            given=self.labels.n,
            scored=kept - worst,
            dropped=self.labels.n - kept,
            counted_as_worst=worst,
            unmatched_predictions=self.unmatched_predictions,
        )

    def of(self, field: Field) -> Vector:
        """A field's values in the kept rows."""
        if field.table is self.labels:
            return take(field.values, self.label_rows)
        return take_or_missing(field.values, self.prediction_rows)

    def predictions(self, assignment: Assignment) -> list[Vector]:
        """The kept rows' predictions, with a scored row standing in for each unscored one."""
        rows = self.prediction_rows
        if self.unscored is not None:
            rows = np.arange(len(self.unscored)) if rows is None else rows
            rows = np.where(self.unscored, rows[self.unscored.argmin()], rows)
        return [take(field.values, rows) for field in assignment.predicted]


def join(
    inputs: Inputs, assignment: Assignment, missing: Missing, known: dict[Hashable, Join]
) -> Join:
    """Pair the rows by id, or else by position. `known` keeps this data's joins by id."""
    truth, ids = assignment.fields.get("y_true"), assignment.fields.get("id")
    outcomes = {field.label for field in (truth, *assignment.predicted) if field}
    if ids and (theirs := assignment.prediction_ids):
        key = (missing, ids.labels, ids.table.n, theirs.labels, theirs.table.n)
        if key not in known:
            known[key] = pair_by_id(ids, theirs, missing)
        if "id" not in inputs.given and not known[key].problems:
            _refuse_rival_id(ids, theirs, known[key].partner, outcomes)
        return replace(known[key], labels=inputs.labels)
    if inputs.labels is inputs.predictions:
        if ids and truth and inputs.labels_apart and not _follows_frame(inputs, truth):
            _refuse_shuffled_row_numbers(ids, "the labels")
        return Join(inputs.labels)
    paired = pair_by_position(inputs.labels, inputs.predictions, outcomes)
    copied = truth and truth.label and all(table.find(truth.label) for table in inputs.tables)
    if ids and ids.label is not None and not (paired.confirmed or copied):
        other = inputs.labels if ids.table is inputs.predictions else inputs.predictions
        _refuse_shuffled_row_numbers(ids, other.name)
    return paired


def pair_by_id(labels: Field, predictions: Field, missing: Missing) -> Join:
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
        firsts = [(ids.name, listed(ids.values, 3)) for ids in (labels, predictions)]
        problems.append(no_shared_id(len(labelled), firsts))
    elif missing == "raise":
        problems += _problem(labels, NO_PREDICTION, unpredicted)
        problems += _problem(predictions, NO_LABEL, unlabelled)
    return Join(labels.table, partner, int(unlabelled.sum()), keys.notes, problems)


def pair_by_position(
    labels: InputFrame, predictions: InputFrame, outcomes: Collection[Hashable]
) -> Join:
    """Pair row i with row i, unless something shows that the rows are in different orders."""
    partner = None
    if predictions.selected is None and labels.length == predictions.length:
        partner = labels.selected
    elif labels.n != predictions.n and any(t.details.get("lines") for t in (labels, predictions)):
        raise InputError(
            f"{predictions.name} has {counted(predictions.n, 'segment')} and {labels.name} has "
            f"{labels.n:,}. They pair line by line, so the lengths must be equal. Keep a line, "
            "even an empty one, for each segment, and no break within a segment."
        )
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
    return Join(labels, partner, confirmed=confirmed or indexed)


def _refuse_rival_id(
    ids: Field, prediction_ids: Field, partner: IntArray | None, outcomes: Collection[Hashable]
) -> None:
    """An id found by its name may only count each file's rows, as another column can show."""
    labels, predictions = ids.table, prediction_ids.table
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


def _refuse_shuffled_row_numbers(ids: Field, other: str) -> None:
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
    if ours.dtype == theirs.dtype == object and are_equal(ours, theirs):
        return np.zeros(len(ours), dtype=np.bool_)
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
    return int(table.details.get("numbered_from") or 0)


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


def no_shared_id(n_labels: int, firsts: Iterable[tuple[str, str]]) -> str:
    """The problem that two frames share no id, given each column's name and its first ids."""
    return (
        f"No id is in both frames, so none of the {counted(n_labels, 'label')} has a prediction. "
        + " ".join(f"{name} has {ids}." for name, ids in firsts)
    )


def _problem(ids: Field, rule: Rule, rows: BoolArray) -> list[Note]:
    return (
        [RowProblem.of(ids.name, rule, rows, ids.values, ids.table.selected)] if rows.any() else []
    )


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


def _follows_frame(inputs: Inputs, truth: Field) -> bool:
    """Whether the labels show themselves to be in the order of the only frame."""
    if truth.label is not None:
        return True
    index, table = index_of(inputs.sources["y_true"]), inputs.labels
    if index is not None and table.index is not None and not is_default_index(index):
        return True
    return any(are_equal(truth.whole, table.whole(label)) for label in table.columns)


def compare_copy_of_labels(inputs: Inputs, assignment: Assignment, kept: Join) -> list[str]:
    """Labels that the predictions carry too show whether the right rows were paired."""
    truth = assignment.fields.get("y_true")
    if truth is None or truth.label is None or truth.table is inputs.predictions:
        return []
    label = inputs.predictions.find(truth.label)
    if label is None or any(field.label == label for field in assignment.predicted):
        return []
    ours, theirs = kept.of(truth), kept.of(find_field("y_true", label, (inputs.predictions,)))
    differing = count_differences(ours, theirs)
    if not differing:
        return []
    rows = counted(differing, "row")
    fact = f"{truth.name} differs from the one in {inputs.predictions.name} in {rows}."
    if assignment.prediction_ids is None:
        raise InputError(
            f"{fact} The rows may be in different orders: join them with id=, or remove the copy."
        )
    if are_rearranged(ours, theirs):
        raise InputError(
            f"{fact} They hold the same labels on different ids, so the ids seem not to mean the "
            "same rows in both. Join on another column with id=, or remove the copy."
        )
    return [f"{fact} The former was used."]


def refuse_rival_labels(inputs: Inputs, truth: Field, kept: Join) -> None:
    """A `y_true` found among the predictions must not override the labels' own column."""
    taken = {inputs.labels.find(source) for source in inputs.sources.values() if is_name(source)}
    free = [label for label in inputs.labels.columns if label not in taken]
    if "y_true" in inputs.given or truth.table is inputs.labels or len(free) != 1:
        return
    ours = kept.of(truth)
    theirs = take(inputs.labels.cells(free[0]), kept.label_rows)
    try:
        differing = count_differences(ours, theirs)
        rival = 2 * differing < len(ours) or are_rearranged(ours, theirs)
    except InputError:
        return
    if differing and rival:
        raise InputError(
            f"The label could be {truth.label!r} in {truth.table.name} or {free[0]!r} in "
            f"{inputs.labels.name}, which differ in {counted(differing, 'row')}. Name it with "
            "y_true= (--y-true)."
        )
