"""Matching probability columns and scores to classes."""

import math
import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from geinfer.arrays import BoolArray, FloatArray, IntArray
from geinfer.data.classes import Classes, fits_far_better, positive_code
from geinfer.data.keys import find_key
from geinfer.data.rules import SUM_TOLERANCE
from geinfer.data.spelling import loose, order
from geinfer.data.vectors import listed, shown
from geinfer.errors import InputError
from geinfer.wording import counted

_CLASS_PREFIX = re.compile(
    r"^(?:(?:y_)?prob(?:a|ability)?[._ ]?|y_score_|\.pred_|p[._]|p(?=\d))", re.IGNORECASE
)


def two_classes(
    classes: Classes, positive: Hashable | None, role: str, label: Hashable | None
) -> Classes:
    """The classes of a task in which one column speaks for the positive class."""
    if len(classes.names) > 2:
        raise InputError(
            f"{role} is a single column, but there are {len(classes.names):,} classes: "
            f"{listed(classes.names)}. Give {role} one column for each class."
        )
    if positive_code(classes.names, positive) is None:
        named = _class_named_by(label, classes.names)
        example = classes.names[-1 if named is None else named]
        raise InputError(
            f"Which class is {role} for? The labels are {listed(classes.names)}, so it can't be "
            f"inferred. Name it, as in positive={shown(example)}."
        )
    return _with_a_second_class(classes)


def refuse_other_class(
    label: Hashable | None, names: Sequence[Hashable], positive: int | None, role: str
) -> None:
    """Refuse a single column that is named for the negative class."""
    named = _class_named_by(label, names)
    if named is not None and positive is not None and named != positive:
        flag = role.replace("_", "-")
        raise InputError(
            f"{role} is for the positive class, {shown(names[positive])}, but column {label!r} is "
            f"named for {shown(names[named])}. Give the other column, or say which class this one "
            f"is for, as in {role}={{{shown(names[named])}: {label!r}}} "
            f"(--{flag} {names[named]}={label}) or with positive=."
        )


def _class_named_by(label: Hashable | None, names: Sequence[Hashable]) -> int | None:
    if not isinstance(label, str) or label.isdigit():
        return None
    return find_key(names, _CLASS_PREFIX.sub("", label))


def binary_matrix(probability: FloatArray, code: int) -> FloatArray:
    """Both classes' probabilities from those of the class `code`."""
    matrix = np.empty((len(probability), 2))
    matrix[:, code] = probability
    np.subtract(1, probability, out=matrix[:, 1 - code])
    return matrix


def by_name(classes: Classes, matrix: FloatArray, role: str) -> tuple[Classes, FloatArray]:
    """Put named columns, whose codes are `classes.other`, into the order of the classes."""
    if matrix.shape[1] == 1:
        classes = _with_a_second_class(classes)
    assert classes.other is not None
    codes = classes.other.tolist()
    if len(codes) == 1 and len(classes.names) == 2:
        if role == "y_score":
            return classes, matrix * np.where(np.arange(2) == codes[0], 1, -1)
        return classes, binary_matrix(matrix[:, 0], codes[0])
    if twice := sorted({code for code in codes if codes.count(code) > 1}):
        names = [classes.names[code] for code in twice]
        raise InputError(f"{role} has more than one column for {listed(names)}.")
    if lacking := sorted(set(range(len(classes.names))) - set(codes)):
        raise InputError(
            f"{role} has no column for {listed([classes.names[code] for code in lacking])}, which "
            f"the labels have. It has columns for {listed([classes.names[c] for c in codes])}. "
            "Give one for each class, named as the labels are."
        )
    return classes, matrix[:, np.argsort(codes)]


def by_position(
    classes: Classes, matrix: FloatArray, declared: list[Hashable], role: str
) -> tuple[Classes, FloatArray]:
    """Take unnamed columns in sorted order, as scikit-learn's `predict_proba` writes them."""
    if len(classes.names) < len(declared) == matrix.shape[1]:
        classes = classes.including(*(c for c in declared if find_key(classes.names, c) is None))
    names = list(classes.names)
    remedy = f"Name the columns, as in {role}=dict(zip(model.classes_, predicted.T))."
    if len(names) != matrix.shape[1]:
        raise InputError(
            f"{role} has {matrix.shape[1]:,} unnamed columns, but the labels have "
            f"{counted(len(names), 'class', 'classes')}: {listed(names)}. {remedy}"
        )
    as_text = sorted(names, key=str)
    columns = as_text if all(isinstance(name, str) for name in names) else names
    # A file doesn't keep whether the model's classes were text, numbers or categories.
    rivals = {
        "sorted as text": as_text,
        "sorted as numbers": sorted(names, key=lambda name: order(loose(name, fold_case=False))),
        "in the order of their categories": [name for name in declared if name in names],
    }

    def hits(ordered: list[Hashable]) -> BoolArray:
        codes = np.array([names.index(name) for name in ordered])
        return np.asarray(codes[matrix.argmax(axis=1)] == classes.y_true)

    for how, rival in rivals.items():
        differs = rival != columns and len(rival) == len(columns)
        if differs and fits_far_better(hits(rival), hits(columns)):
            raise InputError(
                f"The columns of {role} have no names, and fit the labels far better with the "
                f"classes {how} ({listed(rival)}) than as {listed(columns)}. {remedy}"
            )
    note = f"The columns of {role} were taken in sorted class order: {listed(columns)}."
    if columns != names:
        matrix = matrix[:, [columns.index(name) for name in names]]
    return replace(classes, notes=(*classes.notes, note)), matrix


def rounding_notes(matrix: FloatArray) -> list[str]:
    """A note if the rows miss 1 by more than floating point would."""
    gap = float(np.abs(matrix.sum(axis=1) - 1).max())
    if gap <= SUM_TOLERANCE:
        return []
    return [f"The probabilities look rounded: rows miss 1 by up to {gap:.2g}. Used as given."]


class Preference(NamedTuple):
    """What decides between classes that are equally probable in a row, by class."""

    n_tied: int
    totals: FloatArray
    counts: IntArray
    first_row: IntArray

    @classmethod
    def of(cls, matrix: FloatArray, y_true: IntArray, rows: IntArray) -> "Preference":
        """From these rows' probabilities, labels and positions."""
        first_row = np.full(matrix.shape[1], np.iinfo(np.int64).max)
        np.minimum.at(first_row, y_true, rows)
        totals = np.array([math.fsum(column) for column in matrix.T])
        return cls(
            count_ties(matrix), totals, np.bincount(y_true, minlength=len(totals)), first_row
        )


def count_ties(matrix: FloatArray) -> int:
    """The rows with more than one most probable class."""
    return int(np.count_nonzero((matrix == matrix.max(axis=1, keepdims=True)).sum(axis=1) > 1))


def most_probable(
    matrix: FloatArray, y_true: IntArray, among_all: Preference | None = None
) -> tuple[IntArray, str]:
    """Each row's most probable class, with a note. Names and column order never break a tie.

    `among_all` is for rows that are only part of the data.
    """
    note = "There is no y_pred, so each row's most probable class was taken as its prediction."
    if among_all is None and count_ties(matrix):
        among_all = Preference.of(matrix, y_true, np.arange(len(y_true)))
    if among_all is None or not among_all.n_tied:
        return matrix.argmax(axis=1), note
    tied, totals, counts, first_row = among_all
    preferred = np.lexsort((first_row, -counts, -totals.round(9)))
    note += f" Ties, in {counted(tied, 'row')}, went to the class most probable over all rows."
    return preferred[matrix[:, preferred].argmax(axis=1)], note


def _with_a_second_class(classes: Classes) -> Classes:
    return classes if len(classes.names) > 1 else classes.including(f"not {classes.names[0]}")
