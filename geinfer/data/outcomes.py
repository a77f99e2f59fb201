"""Turning validated labels and predictions into the arrays that a metric reads."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from geinfer.arrays import BoolArray, FloatArray
from geinfer.data import probabilities
from geinfer.data.assignment import Assignment
from geinfer.data.classes import (
    Classes,
    classes_as_given,
    compare_vocabularies,
    declared_classes,
    find_classes,
    placeholders,
    positive_code,
)
from geinfer.data.keys import encode
from geinfer.data.observations import Observations, present
from geinfer.data.vectors import Vector, as_given, as_matrix, as_numbers, listed, shown
from geinfer.errors import InputError


def observe(
    assignment: Assignment, y_true: Vector | None, predicted: Sequence[Vector]
) -> tuple[Observations, list[str]]:
    """The observations, without their design, and notes on what was decided."""
    if stand_ins := placeholder_labels(assignment, y_true, predicted)[0]:
        raise InputError(
            f"{assignment.fields['y_true'].name} has {listed(stand_ins)}, which is never predicted "
            'and usually marks a missing label. Pass missing="drop" to leave those rows out '
            "(in partitioned data, blank them first). If it is a real class, rename it or give "
            "the labels a categorical dtype."
        )
    data, notes = _observe(assignment, y_true, predicted)
    if not assignment.for_function or y_true is None:
        return data, notes
    labels, role = as_given(y_true), assignment.predicted[0].role
    if role == "y_prob" and assignment.need == "classes":
        # Classes that were derived from probabilities are spelled as the labels spell them.
        spelled = dict(enumerate(present(data.classes)))
        spelled.update(zip(present(data.y_true).tolist(), labels, strict=True))
        given = as_given(np.array(list(spelled.values()), dtype=object))[present(data.y_pred)]
    elif data.y_prob is None or (len(predicted) == 1 and data.positive is None):
        given = as_given(predicted[0])
    elif data.y_prob.shape[1] == 2 and data.positive is not None:
        given = data.y_prob[:, data.positive]
    else:
        given = data.y_prob
    return replace(data, given_true=labels, given_pred=given), notes


def placeholder_labels(
    assignment: Assignment, y_true: Vector | None, predicted: Sequence[Vector]
) -> tuple[list[Hashable], BoolArray]:
    """The labels, such as -100 or "NA", that stand for no class, and the rows that have them."""
    none = np.zeros(len(predicted[0]), dtype=np.bool_)
    if y_true is None or assignment.need == "numbers" or declared_classes(y_true):
        return [], none
    if assignment.predicted[0].verbatim:
        return [], none
    keys = encode(y_true, kind="classes")
    labelled = keys.values.tolist()
    if not placeholders(labelled, [0, 2]):
        return [], none
    if assignment.predicted[0].role == "y_pred":
        known = encode(predicted[0], kind="classes").values.tolist()
    elif len(predicted) > 1 and assignment.probability_classes is not None:
        known = list(assignment.probability_classes)
    elif len(labelled) > max(len(predicted), 2):
        # Unnamed columns speak for so many classes, which count from 0 if they are numbers.
        known = list(range(len(labelled)))
    else:
        known = labelled
    named = [] if assignment.positive is None else [assignment.positive]
    found = placeholders(labelled, [*known, *named])
    return found, np.isin(keys.codes[0], [labelled.index(name) for name in found])


def _observe(
    assignment: Assignment, y_true: Vector | None, predicted: Sequence[Vector]
) -> tuple[Observations, list[str]]:
    n = len(predicted[0])
    if y_true is None:
        return Observations(n=n, value=as_numbers(predicted[0])), []
    if assignment.need == "numbers":
        return Observations(n=n, y_true=as_numbers(y_true), y_pred=as_numbers(predicted[0])), []

    positive, role = assignment.positive, assignment.predicted[0].role
    if assignment.predicted[0].verbatim:
        classes = classes_as_given(as_given(y_true), as_given(predicted[0]))
        return _classified(classes, positive, y_pred=classes.other), [*classes.notes]
    if role == "y_pred":
        classes = find_classes(y_true, predicted[0], positive)
        called = assignment.fields["y_true"].name, assignment.predicted[0].name
        notes = compare_vocabularies(classes, *called)
        return _classified(classes, positive, y_pred=classes.other), [*classes.notes, *notes]
    if role == "y_score" and len(predicted) == 1 and assignment.probability_classes is None:
        classes = probabilities.two_classes(
            find_classes(y_true, None, positive), positive, role, assignment.predicted[0].label
        )
        data = _classified(classes, positive, y_score=as_numbers(predicted[0]))
        probabilities.refuse_other_class(
            assignment.predicted[0].label, classes.names, data.positive, role
        )
        return data, [*classes.notes]

    classes, matrix = _probabilities(assignment, y_true, predicted)
    if role == "y_score" and len(predicted) == 2:
        # Two logits mean something only against each other.
        matrix = matrix - matrix[:, ::-1]
    observations = _classified(classes, positive, y_prob=matrix)
    if len(predicted) == 1 and assignment.probability_classes is None:
        probabilities.refuse_other_class(
            assignment.probability_name, classes.names, observations.positive, role
        )
    notes = list(classes.notes)
    if len(predicted) > 1 and assignment.need != "scores":
        notes += probabilities.rounding_notes(matrix)
    if assignment.need != "classes":
        return observations, notes
    if len(predicted) == 1 and assignment.probability_classes is None:
        code = observations.positive or 0
        y_pred = np.where(matrix[:, code] > 0.5, code, 1 - code)
        name = shown(classes.names[code])
        note = f"There is no y_pred, so {name} was predicted where y_prob is above 0.5."
    else:
        y_pred, note = probabilities.most_probable(matrix, classes.y_true)
    return replace(observations, y_pred=y_pred, y_prob=None), [*notes, note]


def _probabilities(
    assignment: Assignment, y_true: Vector, columns: Sequence[Vector]
) -> tuple[Classes, FloatArray]:
    names, positive = assignment.probability_classes, assignment.positive
    role = assignment.predicted[0].role
    if names is not None:
        classes = find_classes(y_true, _as_categories(names), positive)
        return probabilities.by_name(classes, as_matrix(columns), role)
    classes = find_classes(y_true, None, positive)
    if len(columns) > 1:
        return probabilities.by_position(
            classes, as_matrix(columns), declared_classes(y_true), role
        )
    classes = probabilities.two_classes(classes, positive, role, assignment.probability_name)
    code = positive_code(classes.names, positive) or 0
    return classes, probabilities.binary_matrix(as_numbers(columns[0]), code)


def _as_categories(names: Sequence[Hashable]) -> Vector:
    """As categories, names that differ only in case are declared to be different classes."""
    return pd.Categorical(np.fromiter(names, dtype=object, count=len(names)))


def _classified(classes: Classes, positive: Hashable | None, **predicted: Any) -> Observations:
    return Observations(
        n=len(classes.y_true),
        y_true=classes.y_true,
        classes=classes.names,
        positive=positive_code(classes.names, positive),
        **predicted,
    )
