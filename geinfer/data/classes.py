"""One set of classes for labels, predictions and probabilities, and which class is positive."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from geinfer.arrays import AnyArray, BoolArray, FloatArray, IntArray, by_rows
from geinfer.data.keys import encode, exact, find_key, letters_only, loose, order
from geinfer.data.observations import Observations, present
from geinfer.data.rules import SUM_TOLERANCE, row_sums
from geinfer.data.vectors import Vector, as_matrix, as_numbers, is_text, listed, shown
from geinfer.errors import InputError
from geinfer.wording import counted

# Negative first. True and "true" count as 1.
_PAIRS: tuple[tuple[Hashable, Hashable], ...] = ((0, 1), (-1, 1), ("no", "yes"))
_OTHER_WORD = {"yes": "no", "no": "yes", "true": "false", "false": "true"}
_BINARY_CODINGS = ({0, 1}, {-1, 1}, {1, 2})
_ROWS_PER_CLASS_TO_BE_SURE = 10
_PLACEHOLDERS = frozenset({-99, -100, -999, -9999, "na", "n/a", "#n/a", "<na>", "nan", "null", "?"})


@dataclass(frozen=True, kw_only=True)
class Classes:
    """The classes in order, and codes into them."""

    names: tuple[Hashable, ...]
    y_true: IntArray
    other: IntArray | None
    """The codes of the predictions, or of the probability columns."""
    notes: tuple[str, ...] = ()

    def including(self, *added: Hashable) -> Self:
        """The same, with classes that no row has."""
        names = tuple(sorted((*self.names, *added), key=lambda name: order(exact(name))))
        recoding = np.array([names.index(name) for name in self.names])
        other = None if self.other is None else recoding[self.other]
        return replace(self, names=names, y_true=recoding[self.y_true], other=other)


def find_classes(y_true: Vector, other: Vector | None, positive: Hashable | None) -> Classes:
    """The classes of both columns. A binary task keeps both, even if the rows have only one."""
    keys = encode(y_true, *(() if other is None else (other,)), kind="classes")
    as_text = any(isinstance(keys.values[code], str) for code in keys.codes[0][:1])
    names = tuple(_plain(name, as_text=as_text) for name in keys.values.tolist())
    codes = None if other is None else keys.codes[1]
    classes = Classes(names=names, y_true=keys.codes[0], other=codes, notes=keys.notes)
    if len(names) > 1:
        return classes
    if positive is not None and find_key(names, positive) is None:
        partner = _partner(names[0])
        if partner is not None and find_key([partner], positive) is not None:
            return classes.including(partner)
        note = f"No row has the positive class {shown(positive)}."
        classes = replace(classes, notes=(*classes.notes, note))
        return classes.including(_plain(positive, as_text=as_text))
    partner = _partner(names[0])
    return classes if partner is None else classes.including(partner)


def classes_as_given(y_true: AnyArray, y_pred: AnyArray) -> Classes:
    """Every distinct value as a class of its own, for a user's function to compare as it likes."""
    cells = [
        c if isinstance(c, Hashable) else repr(c) for c in (*y_true.tolist(), *y_pred.tolist())
    ]
    labelled, predicted = set(cells[: len(y_true)]), set(cells[len(y_true) :])
    notes: tuple[str, ...] = ()
    if labelled.isdisjoint(predicted):
        if not set(map(exact, labelled)).isdisjoint(map(exact, predicted)) and is_text(
            y_true
        ) != is_text(y_pred):
            raise InputError(
                f"The labels, such as {shown(cells[0])}, and the predictions, such as "
                f"{shown(cells[-1])}, store the same values as different types, and your function "
                "gets them as they are. Store both as text, or both as numbers."
            )
        notes = ("No prediction equals any label. Your function got both as they are.",)
    names = sorted(labelled | predicted, key=order)
    code_of = {name: code for code, name in enumerate(names)}
    ours, theirs = np.split(np.array([code_of[cell] for cell in cells]), [len(y_true)])
    return Classes(names=tuple(names), y_true=ours, other=theirs, notes=notes)


def fits_far_better(hits: BoolArray, usual_hits: BoolArray) -> bool:
    """Whether another reading gets more rows right than the usual one, by 3 standard errors."""
    gained, lost = np.count_nonzero(hits & ~usual_hits), np.count_nonzero(usual_hits & ~hits)
    return bool(gained - lost > 3 * np.sqrt(gained + lost))


def positive_code(names: Sequence[Hashable], positive: Hashable | None) -> int | None:
    """The named class; else 1, true or yes where the classes are a pair that implies it."""
    if positive is not None:
        if (code := find_key(names, positive)) is None:
            raise InputError(
                f"positive={shown(positive)} is not one of the classes: {listed(names, 10)}."
            )
        return code
    if len(names) == 2:
        keys = [loose(exact(name)) for name in names]
        for pair in _PAIRS:
            if set(keys) == set(pair):
                return keys.index(pair[1])
    return None


def compare_vocabularies(classes: Classes, labels_name: str, predictions_name: str) -> list[str]:
    """Refuse predictions that are written in other terms than the labels; else return notes."""
    assert classes.other is not None
    labelled, predicted = (
        [classes.names[code] for code in np.flatnonzero(np.bincount(codes))]
        for codes in (classes.y_true, classes.other)
    )
    known = set(labelled)
    unseen = [name for name in predicted if name not in known]
    notes = _look_alike_notes(classes.names, known.intersection(predicted))
    if not unseen:
        return notes
    if _differently_coded(labelled, predicted, len(classes.y_true)):
        raise InputError(
            f"The labels and the predictions use different vocabularies. {labels_name} has "
            f"{listed(labelled)}. {predictions_name} has {listed(predicted)}. "
            "Write the classes the same way in both."
        )
    return [
        *notes,
        f"Predicted, but never the label: {listed(unseen)}. Those predictions are wrong.",
    ]


def placeholders(labelled: Sequence[Hashable], predicted: Sequence[Hashable]) -> list[Hashable]:
    """The labels that are usual ways to write "no label", and are never predicted."""
    ours, theirs = ({loose(exact(name)) for name in names} for names in (labelled, predicted))
    # -1 marks a missing label among classes that count from 0, but not on the scale -1, 0, 1.
    signed = 1 in ours and ours | theirs <= {-1, 0, 1}
    suspects = _PLACEHOLDERS | ({-1} if 0 in theirs and not signed else set())
    return [name for name in labelled if loose(exact(name)) in suspects - theirs]


def declared_classes(y_true: Vector) -> list[Hashable]:
    """The categories of categorical labels, whether or not a row has them."""
    return list(y_true.categories) if isinstance(y_true, pd.Categorical) else []


def _look_alike_notes(names: Sequence[Hashable], shared: set[Hashable]) -> list[str]:
    """Punctuation may be a slip ("yes.") or the point ("B+"), so it is only pointed out."""
    alike: dict[str, list[str]] = {}
    for name in names:
        if isinstance(name, str) and (letters := letters_only(name)):
            alike.setdefault(letters, []).append(name)
    doubtful = [
        found for found in alike.values() if len(found) > 1 and not shared.issuperset(found)
    ]
    if not doubtful:
        return []
    examples = "; ".join(listed(found) for found in doubtful[:3])
    return [
        f"These differ only in punctuation or accents, and count as different classes: {examples}."
    ]


def _differently_coded(labelled: list[Hashable], predicted: list[Hashable], n: int) -> bool:
    ours, theirs = set(map(exact, labelled)), set(map(exact, predicted))
    if not ours & theirs:
        mixes_types = len({isinstance(key, str) for key in ours | theirs}) > 1
        return len(ours) > 1 or mixes_types
    if ours in _BINARY_CODINGS and theirs in _BINARY_CODINGS:
        return True
    from_zero, from_one = set(range(len(ours))), set(range(1, len(ours) + 1))
    shifted = (ours, theirs) in ((from_zero, from_one), (from_one, from_zero))
    return shifted and n >= _ROWS_PER_CLASS_TO_BE_SURE * len(ours)


def refuse_recoded(data: Observations, labels_name: str, predictions_name: str) -> None:
    """Refuse predictions whose rows show that they write some of the classes another way."""
    names, ours, theirs = present(data.classes), present(data.y_true), present(data.y_pred)
    labelled, predicted = (np.bincount(codes, minlength=len(names)) for codes in (ours, theirs))
    # 0 and 1, or no and yes, are one vocabulary even if every row is wrong.
    if positive_code(names, None) is not None or not (unseen := labelled[theirs] == 0).any():
        return
    pairs, counts = np.unique([ours[unseen], theirs[unseen]], axis=1, return_counts=True)
    # A class that is never predicted, and one that is never the label, on mostly the same rows.
    twins = (predicted[pairs[0]] == 0) & (
        2 * counts > np.maximum(labelled[pairs[0]], predicted[pairs[1]])
    )
    twins &= counts >= _ROWS_PER_CLASS_TO_BE_SURE
    if twins.any():
        label, prediction = (shown(names[code]) for code in pairs[:, twins.argmax()])
        sign = f"{labels_name} has {label} where {predictions_name} has {prediction}"
    elif _off_by_one(names, ours, theirs):
        sign = "One counts its classes from 0, and the other from 1"
    else:
        return
    raise InputError(
        f"The labels and the predictions seem to use different vocabularies. {sign}. Write the "
        "classes the same way in both or, if they do differ, give the labels a categorical dtype "
        "that lists them all."
    )


def _off_by_one(names: Sequence[Hashable], y_true: IntArray, y_pred: IntArray) -> bool:
    numbers = [exact(name) for name in names]
    if not all(isinstance(number, int) for number in numbers):
        return False
    ours, theirs = (np.array(numbers)[codes] for codes in (y_true, y_pred))
    if {ours.min(), theirs.min()} != {0, 1} or ours.min() == ours.max():
        return False
    return fits_far_better(ours - ours.min() == theirs - theirs.min(), ours == theirs)


def _plain(name: Hashable, *, as_text: bool) -> Hashable:
    """1.0 is shown as 1, and so is the "1" of a column's name when the labels are numbers."""
    if isinstance(name, np.generic) or (isinstance(name, str) and not as_text):
        name = exact(name)
    return int(name) if isinstance(name, float) and name.is_integer() else name


def _partner(name: Hashable) -> Hashable | None:
    """The other class of the pair that `name` belongs to, written the same way."""
    if isinstance(name, bool):
        return not name
    if isinstance(name, str) and (word := _OTHER_WORD.get(name.strip().casefold())):
        return word.upper() if name.isupper() else word.title() if name.istitle() else word
    numbers: dict[Hashable, int] = {0: 1, -1: 1, 1: 0}
    number = numbers.get(exact(name))
    return str(number) if isinstance(name, str) and number is not None else number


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


def by_name(classes: Classes, columns: Sequence[Vector], role: str) -> tuple[Classes, FloatArray]:
    """Put named columns, whose codes are `classes.other`, into the order of the classes."""
    if len(columns) == 1:
        classes = _with_a_second_class(classes)
    assert classes.other is not None
    codes = classes.other.tolist()
    if len(codes) == 1 and len(classes.names) == 2:
        if role == "y_logit":
            return classes, as_matrix(columns) * (np.arange(2) == codes[0])
        if role == "y_score":
            return classes, as_matrix(columns) * np.where(np.arange(2) == codes[0], 1, -1)
        return classes, binary_matrix(as_numbers(columns[0]), codes[0])
    if twice := sorted(code for code, count in Counter(codes).items() if count > 1):
        names = [classes.names[code] for code in twice]
        raise InputError(f"{role} has more than one column for {listed(names)}.")
    if lacking := sorted(set(range(len(classes.names))) - set(codes)):
        raise InputError(
            f"{role} has no column for {listed([classes.names[code] for code in lacking])}, which "
            f"the labels have. It has columns for {listed([classes.names[c] for c in codes])}. "
            "Give one for each class, named as the labels are."
        )
    return classes, as_matrix([columns[position] for position in np.argsort(codes)])


def by_position(
    classes: Classes, given: Sequence[Vector], declared: list[Hashable], role: str
) -> tuple[Classes, FloatArray]:
    """Take unnamed columns in sorted order, as scikit-learn's `predict_proba` writes them."""
    if len(classes.names) < len(declared) == len(given):
        classes = classes.including(*(c for c in declared if find_key(classes.names, c) is None))
    names = list(classes.names)
    remedy = f"Name the columns, as in {role}=dict(zip(model.classes_, predicted.T))."
    if len(names) != len(given):
        raise InputError(
            f"{role} has {len(given):,} unnamed columns, but the labels have "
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

    likeliest = _first_likeliest(as_matrix(given))
    code_of = {name: code for code, name in enumerate(names)}

    def hits(ordered: list[Hashable]) -> BoolArray:
        codes = np.array([code_of[name] for name in ordered])
        return np.asarray(codes[likeliest] == classes.y_true)

    for how, rival in rivals.items():
        differs = rival != columns and len(rival) == len(columns)
        if differs and fits_far_better(hits(rival), hits(columns)):
            raise InputError(
                f"The columns of {role} have no names, and fit the labels far better with the "
                f"classes {how} ({listed(rival)}) than as {listed(columns)}. {remedy}"
            )
    note = f"The columns of {role} were taken in sorted class order: {listed(columns)}."
    column_of = dict(zip(columns, given, strict=True))
    matrix = as_matrix([column_of[name] for name in names])
    return replace(classes, notes=(*classes.notes, note)), matrix


def rounding_notes(matrix: FloatArray) -> list[str]:
    """A note if the rows miss 1 by more than floating point would."""
    gap = float(np.abs(row_sums(matrix) - 1).max())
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
        totals = np.array([math.fsum(column.tolist()) for column in matrix.T])
        return cls(
            count_ties(matrix), totals, np.bincount(y_true, minlength=len(totals)), first_row
        )


def count_ties(matrix: FloatArray) -> int:
    """The rows with more than one most probable class."""
    level = by_rows(lambda rows: (rows == rows.max(axis=1, keepdims=True)).sum(axis=1), matrix)
    return int(np.count_nonzero(level > 1))


def _first_likeliest(matrix: FloatArray, columns: IntArray | slice = slice(None)) -> IntArray:
    return by_rows(lambda rows: rows[:, columns].argmax(axis=1), matrix)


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
        return _first_likeliest(matrix), note
    tied, totals, counts, first_row = among_all
    preferred = np.lexsort((first_row, -counts, -totals.round(9)))
    note += f" Ties, in {counted(tied, 'row')}, went to the class most probable over all rows."
    return preferred[_first_likeliest(matrix, preferred)], note


def _with_a_second_class(classes: Classes) -> Classes:
    return classes if len(classes.names) > 1 else classes.including(f"not {classes.names[0]}")
