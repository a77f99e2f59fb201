"""Finding each label's prediction, by id or by position."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from geinfer.arrays import BoolArray, IntArray
from geinfer.data.columns import header_key
from geinfer.data.keys import encode
from geinfer.data.rules import UNIQUE
from geinfer.data.sources import path_of
from geinfer.data.tables import Field, Table, is_default_index
from geinfer.data.validation import complaint, examples
from geinfer.data.variants import Kind
from geinfer.data.vectors import Vector, absent, as_numbers, has_number_type, listed, take
from geinfer.errors import InputError
from geinfer.options import Missing
from geinfer.wording import counted

_HEAD = 1000
_NEARLY_UNIQUE = 0.8


@dataclass(frozen=True)
class Pairing:
    """Which row of the predictions belongs to each row of the labels."""

    partner: IntArray | None = None
    """-1 where there is none. None where row i belongs to row i."""
    unmatched_predictions: int = 0
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    confirmed: bool = False
    """Whether a shared column or index bears out a pairing by position."""


def pair_by_id(labels: Field, predictions: Field, missing: Missing) -> Pairing:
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

    problems = _repeats_in_other_spellings(labels, labelled)
    problems += _repeats_in_other_spellings(predictions, predicted)
    if (partner < 0).all():
        problems.append(no_shared_id(labels, predictions, len(labelled)))
    elif missing == "raise":
        problems += unmatched(labels, unpredicted, "label")
        problems += unmatched(predictions, unlabelled, "prediction")
    return Pairing(partner, int(unlabelled.sum()), list(keys.notes), problems)


def pair_by_position(labels: Table, predictions: Table, outcomes: Collection[Hashable]) -> Pairing:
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
    return Pairing(partner, confirmed=confirmed or indexed)


def refuse_rival_id(
    ids: Field, prediction_ids: Field, pairing: Pairing, outcomes: Collection[Hashable]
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
    labels: Table, predictions: Table, besides: Collection[Hashable]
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


def count_differences(ours: Vector, theirs: Vector, kind: Kind = "classes") -> int:
    """The rows in which both have a value and it differs by more than rounding in a file."""
    known = ~(absent(ours) | absent(theirs))
    if has_number_type(ours) and has_number_type(theirs):
        numbers = as_numbers(ours), as_numbers(theirs)
        # Whole numbers may be ids, of which 100001 is not 100002.
        if any((np.floor(side) < side).any() for side in numbers):
            return int(np.count_nonzero(known & ~np.isclose(*numbers, rtol=1e-4, atol=0)))
    first, second = encode(ours, theirs, kind=kind, ordered=False).codes
    return int(np.count_nonzero(known & (first != second)))


def _compare_shared_columns(
    labels: Table, predictions: Table, partner: IntArray | None, outcomes: Collection[Hashable]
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


def _indexes_agree(labels: Table, predictions: Table, partner: IntArray | None) -> bool:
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


def _numbered_from(table: Table) -> int:
    """1 for a file whose saved row labels counted from 1, as R's do."""
    details = {} if table.frame is None else table.frame.attrs.get("geinfer", {})
    return int(details.get("numbered_from") or 0)


def _refuse_shuffled_ids(labels: Table, predictions: Table, outcomes: Collection[Hashable]) -> None:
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


def _repeats_in_other_spellings(ids: Field, codes: IntArray) -> list[str]:
    if np.bincount(codes + 1)[1:].max(initial=0) < 2 or UNIQUE.broken(ids.values).any():
        return []
    rows = np.asarray(pd.Index(codes).duplicated() & (codes >= 0))
    return [complaint(ids.name, UNIQUE, rows, ids, ids.values)]


def no_shared_id(labels: Field, predictions: Field, n_labels: int) -> str:
    """The problem that the two frames' ids have nothing in common."""
    return (
        f"No id is in both frames, so none of the {counted(n_labels, 'label')} has a "
        f"prediction. {labels.name} has {listed(labels.values, 3)}. "
        f"{predictions.name} has {listed(predictions.values, 3)}."
    )


def unmatched(ids: Field, rows: BoolArray, noun: str, count: int | None = None) -> list[str]:
    """The problem of a "label" or "prediction" with no partner. `count` is as in `complaint`."""
    if not rows.any():
        return []
    lacking, other = ("prediction", ' or missing="worst"') if noun == "label" else ("label", "")
    return [
        f"{ids.name} has {counted(count or int(rows.sum()), noun)} with no {lacking}: "
        f'{examples(rows, ids, ids.values)}. Supply them, or pass missing="drop"{other}.'
    ]
