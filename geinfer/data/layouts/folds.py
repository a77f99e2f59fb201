"""Columns that say which fold, or which part of a split, each prediction belongs to."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from geinfer.arrays import IntArray
from geinfer.data.frames import InputFrame, column_list, header_key
from geinfer.data.layouts.base import Folds, Layout, LayoutInput
from geinfer.data.roles import PREDICTION_ROLES, is_name
from geinfer.data.vectors import Vector, as_series, listed
from geinfer.errors import InputError
from geinfer.records.estimate import GEEstimate

_FOLD_COLUMN = re.compile(r"(cv_?|k_?)?(fold|split)(_?(id|idx|index|no|num|number|assignment))?")
_REPEAT_COLUMN = re.compile(r"repeat|rep|repetition")
_FOLD = re.compile(r"(cv|fold|split|resample|repeat|rep)?[\W_]?\d+([\W_]*[a-z]*[\W_]?\d+)?")
_PART_COLUMN = re.compile(r"(data_?|predict_)?(split|set|subset|partition|part|phase|stage|fold)")
_PART = re.compile(
    r"((?P<train>train(ing)?)|(?P<tune>val|valid|validation|dev)|(?P<test>test(ing)?|hold_?out))"
    r"(_?(set|data))?"
)
_USUAL_FOLDS = 10
# So many labels don't all recur in step by chance.
_TELLING_LABELS = 20


def find_folds(inputs: LayoutInput, layout: Layout) -> Folds | None:
    """The folds, if the predictions come from several fitted models.

    Raises `InputError` where test rows are mixed with rows that were trained or tuned on, or are
    tested several times.
    """
    roles = {role: source for role, source in layout.roles.items() if source is not None}
    roles |= inputs.settled
    if "id" in layout.roles and "id" not in inputs.given:
        roles["id"] = layout.roles["id"]
    named = [roles.get(role) for role in ("y_true", *PREDICTION_ROLES, "strata")]
    # Labels that outnumber the predictions may list rows that were never predicted.
    tables = [t for t in (inputs.predictions, inputs.labels) if t.n == inputs.predictions.n]
    folds = None
    for table in dict.fromkeys(tables):
        taken = {table.find(name) for name in named if is_name(name)}
        free = [label for label in table.columns if label not in taken]
        for label in free:
            if _PART_COLUMN.fullmatch(header_key(label)):
                _require_one_part(table, label)
        own = layout.fold_columns if table is inputs.predictions else ()
        if folds is None and (folds := _folds(table, free, own)) is not None:
            _require_one_test_each(table, folds, roles.get("id"), roles.get("y_true"))
    return folds


def names_split(label: Hashable) -> bool:
    """Whether a column of this name may hold folds, repeats, or the words train and test."""
    names = (_PART_COLUMN, _FOLD_COLUMN, _REPEAT_COLUMN)
    return any(name.fullmatch(header_key(label)) for name in names)


def _values(table: InputFrame, label: Hashable) -> list[object]:
    cells = as_series(table.cells(label)).dropna()
    try:
        return list(cells.unique())
    except TypeError:  # Nested cells name no part.
        return []


def _require_one_part(table: InputFrame, label: Hashable) -> None:
    parts = {
        next(part for part, word in match.groupdict().items() if word): value
        for value in _values(table, label)
        if (match := _PART.fullmatch(header_key(str(value))))
    }
    if len(parts) > 1:
        held_out = parts.get("test", parts.get("tune"))
        raise InputError(
            f"Column {label!r} in {table.name} holds {listed(list(parts.values()))}, and rows that "
            "a model was trained or tuned on flatter it. Choose the held-out rows with "
            f"where={{{label!r}: {held_out!r}}} (--where {label}={held_out}). If the model saw "
            f"none of them, pool them with strata={label!r} (--strata {label})."
        )


def names_parts(values: Iterable[object]) -> bool:
    """Whether the values are words such as train and test, and so name no fit."""
    return all(_PART.fullmatch(header_key(str(value))) for value in values)


def _folds(table: InputFrame, free: list[Hashable], own: Sequence[Hashable]) -> Folds | None:
    columns = list(own) or [
        label
        for label in free
        if _FOLD_COLUMN.fullmatch(header_key(label))
        and all(_FOLD.fullmatch(header_key(str(value))) for value in _values(table, label))
    ]
    if not columns:
        return None
    columns += [label for label in free if _REPEAT_COLUMN.fullmatch(header_key(label))]
    columns = [label for label in columns if len(_values(table, label)) > 1]
    if not columns:
        return None
    count = int(fold_codes([table.cells(label) for label in columns]).max()) + 1
    repeated = any(_REPEAT_COLUMN.fullmatch(header_key(label)) for label in columns)
    return Folds(tuple(columns), count, repeated)


def fold_codes(columns: Sequence[Vector]) -> IntArray:
    """A code for each combination of the columns' values, in order of appearance."""
    combined: IntArray = np.zeros(len(columns[0]), dtype=np.intp)
    for column in columns:
        codes, values = pd.factorize(as_series(column).astype(str), use_na_sentinel=False)
        combined = pd.factorize(combined * len(values) + codes)[0]
    return combined


def _require_one_test_each(table: InputFrame, folds: Folds, ids: object, y_true: object) -> None:
    def column(source: object) -> Vector | None:
        label = table.find(source) if isinstance(source, str | int) else None
        return None if label is None else table.cells(label)

    fold = fold_codes([table.cells(label) for label in folds.columns])
    if ids is None:
        if folds.repeated or seems_repeated(fold, column(y_true)):
            raise InputError(needs_ids(table.name))
    elif (cells := column(ids)) is not None and ids not in folds.columns:
        row = fold_codes([cells])
        tested = np.bincount(row)
        if tested.max() > 1 and not pd.Index(row * folds.count + fold).has_duplicates:
            method = "cv" if tested.min() == tested.max() else "corrected_t"
            raise InputError(
                f"The rows of {table.name} are tested up to {tested.max():,} times, by "
                f"{folds.count:,} fitted models ({column_list(folds.columns)}), so they are no "
                f"test set for one model. Give method={method!r} (--method {method}) to "
                "estimate_resampled or summarize, or use compare_learners for several learners."
            )


def needs_ids(name: str) -> str:
    """The error for repeats that can't be matched up."""
    return (
        f"{name} seems to hold repeats of cross-validation, which test each row several times, so "
        "it needs a column id for the test rows. Add one, and give method='cv' (--method cv) to "
        "estimate_resampled or summarize. If every row is a different one, number them."
    )


def seems_repeated(fold: IntArray, y_true: Vector | None) -> bool:
    """Whether rows without ids look like several rounds of folds over the same data."""
    labels = np.zeros_like(fold) if y_true is None else fold_codes([y_true])
    counts = np.bincount(labels)
    common = int(np.gcd.reduce(counts))
    if common == 1:
        return False
    if len(counts) >= _TELLING_LABELS:
        return True
    rounds = _Rounds(fold, labels)
    return any(rounds.fit(count) for count in _divisors(common))


def _divisors(number: int) -> list[int]:
    small = [k for k in range(1, int(number**0.5) + 1) if number % k == 0]
    return sorted({*small, *(number // k for k in small)} - {1})


@dataclass(frozen=True)
class _Rounds:
    """The ways in which a loop over repeats writes its rows."""

    fold: IntArray
    labels: IntArray

    def fit(self, count: int) -> bool:
        """Whether the rows fall into `count` rounds, each with the same labels."""
        size, n_folds = len(self.fold) // count, int(self.fold.max()) + 1
        if size < _TELLING_LABELS:
            return False
        # Folds are numbered on through the repeats. A few may as well be one stratified round.
        if n_folds > _USUAL_FOLDS and n_folds % count == 0 and 1 < n_folds // count <= _USUAL_FOLDS:
            turn = self.fold // (n_folds // count)
            if (np.bincount(turn) == size).all() and self._alike(turn, count):
                return True
        # The numbers start again, in rounds that are written fold by fold...
        folds, labels = self.fold.reshape(count, size), self.labels.reshape(count, size)
        if size > n_folds and (np.count_nonzero(np.diff(folds), axis=1) == n_folds - 1).all():
            return self._alike(np.arange(len(self.fold)) // size, count)
        # ...or in the order of the data, whose labels follow no shorter pattern.
        return bool((labels == labels[0]).all()) and not any(
            (labels[0].reshape(k, -1) == labels[0][: size // k]).all() for k in _divisors(size)
        )

    def _alike(self, turn: IntArray, count: int) -> bool:
        width = int(self.labels.max()) + 1
        tally = np.bincount(turn * width + self.labels, minlength=count * width).reshape(count, -1)
        return bool((tally == tally[0]).all())


def described(record: GEEstimate, folds: Folds | None) -> GEEstimate:
    """The record, as cross-validation's if there are folds.

    For a mean loss the pooled rows give the point and the standard error of ``method="cv"``.
    """
    if folds is None:
        return record
    counting = {
        "rows": "",
        "groups": ", each group counting equally",
        "strata": ", macro-averaged over the strata",
    }[record.average_over]
    note = (
        f"By {column_list(folds.columns)}, these predictions come from several fitted models, and "
        "were pooled. The interval doesn't allow for refitting, so with little data or an unstable "
        "learner it is too narrow; estimate_learner and compare_learners do. If one model made "
        "them all, remove that column."
    )
    return replace(
        record,
        method="cv",
        n_fits=folds.count,
        estimand=f"the risk of the {folds.count:,} fold models: the {record.metric} of their "
        f"pooled predictions on new data{counting}",
        notes=(note, *record.notes),
    )
