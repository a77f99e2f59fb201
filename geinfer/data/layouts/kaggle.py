"""A Kaggle submission with its solution file."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from geinfer.data.columns import column_list, header_key
from geinfer.data.keys import encode
from geinfer.data.layouts.base import Layout, Sight, names_classes, numeric_columns, sole
from geinfer.data.roles import PREDICTION_ROLES, is_name
from geinfer.data.rules import CLASS, PROBABILITY, UNIQUE
from geinfer.data.tables import Table
from geinfer.data.vectors import Vector, as_matrix, as_series
from geinfer.wording import counted

_PARTS = {"public", "private", "ignored"}


def recognise(sight: Sight) -> Layout | None:
    """An id, and a target whose name means prediction in one frame and label in the other."""
    if not sight.two_frames:
        return None
    layout = _usage(sight.labels)
    id_column = sight.settled["id"] if "id" in sight.settled else _id(sight)
    if not is_name(id_column):
        return layout
    if layout.label_rows is not None:
        sight = replace(sight, labels=sight.labels.keep(layout.label_rows))
    submission = sight.predictions
    submitted = [label for label in submission.columns if label != submission.find(id_column)]
    predicted = [sight.settled[role] for role in PREDICTION_ROLES if role in sight.settled]
    if not predicted:
        return _unnamed(sight, id_column, layout)
    if len(submitted) == 1 and is_name(predicted[0]) and sight.labels.find(submitted[0]):
        return replace(layout, roles={"id": id_column, "y_true": submitted[0]})
    return layout


def _id(sight: Sight) -> Hashable | None:
    columns = sight.predictions.columns
    if len(columns) < 2 or (label := sight.labels.find(columns[0])) is None:
        return None
    target = sight.settled.get("y_true")
    if is_name(target) and sight.labels.find(target) == label:
        return None
    ids = sight.labels.cells(label)
    return None if CLASS.broken(ids).any() or UNIQUE.broken(ids).mean() > 0.5 else columns[0]


def _unnamed(sight: Sight, id_column: Hashable, layout: Layout) -> Layout:
    """Find the prediction, which the caller did not name."""
    submission, solution = sight.predictions, sight.labels
    named = sight.settled.get("y_true")
    targets = [submission.find(named)] if is_name(named) else []
    submitted = sight.unclaimed(submission, besides=[submission.find(id_column)])
    submitted += [label for label in targets if label is not None]
    shared = [label for label in submitted if solution.find(label) is not None]
    # Beside a column that the solution lacks, the target's name is a copy of the labels.
    if submitted == shared and (target := sole(targets or shared)) is not None:
        if header_key(target) == "y_true":
            return layout
        note = f"Both frames have {target!r}; the one in {submission.name} is the prediction."
        roles = {"id": id_column} | _single_target(sight, target)
        return replace(layout, roles=roles, notes=(*layout.notes, note))
    if len(submitted) < 2 or numeric_columns(submission, submitted) != submitted:
        return layout

    if named is None and shared == submitted:
        if (y_true := _one_hot_classes(solution, submitted)) is None:
            question = f"Both frames have {column_list(shared)}. Name the target with y_true=."
            return replace(layout, questions={"y_true": question, "y_pred": question})
    else:
        solved = sight.unclaimed(solution, [solution.find(id_column), *layout.bookkeeping])
        y_true = sole(solved) if named is None else named
        if y_true is None or not names_classes(submitted, sight.label_values(y_true)):
            return layout
    by_class = {label: label for label in submitted}
    return replace(layout, roles={"id": id_column, "y_true": y_true, "y_prob": by_class})


def _single_target(sight: Sight, target: Hashable) -> dict[str, Any]:
    """The one submitted column may be a number, a class, a probability or a score."""
    submitted = sight.predictions.cells(sight.predictions.find(target))
    if sight.need in ("probabilities", "scores"):
        role = "y_prob" if sight.need == "probabilities" else "y_score"
    elif sight.need != "numbers" and _scores_two_classes(submitted, sight.label_values(target)):
        role = "y_score" if PROBABILITY.broken(submitted).any() else "y_prob"
    else:
        role = "y_pred"
    return {"y_true": target, role: target}


def _scores_two_classes(submitted: Vector, labels: Vector) -> bool:
    if not CLASS.broken(submitted).any() or CLASS.broken(labels).any():
        return False
    return len(encode(labels, kind="classes").values) <= 2


def _one_hot_classes(solution: Table, classes: list[Hashable]) -> Any:
    marks = as_matrix([solution.whole(solution.find(label)) for label in classes])
    if not (np.isin(marks, (0, 1)).all() and (marks.sum(axis=1) == 1).all()):
        return None
    return np.array(classes, dtype=object)[marks.argmax(axis=1)]


def _usage(solution: Table) -> Layout:
    """Rows marked Ignored have no real label; Public and Private are the two leaderboards."""
    label = solution.find("usage")
    if label is None:
        return Layout()
    parts = as_series(solution.cells(label)).astype(str).str.strip().str.lower()
    used = {part.removesuffix("test") for part in parts.dropna().unique()}
    if not used or not used <= _PARTS or used == {"ignored"}:
        return Layout()
    ignored = (parts == "ignored").to_numpy(dtype=np.bool_)
    notes = []
    if ignored.any():
        notes.append(f"Left out {counted(int(ignored.sum()), 'row')} whose {label} is Ignored.")
    if {"public", "private"} <= used:
        notes.append(
            f"Public and Private rows were pooled. For one leaderboard, pass "
            f"where={{{label!r}: 'Private'}} (--where {label}=Private)."
        )
    scored = ~ignored if ignored.any() else None
    return Layout(bookkeeping=[label], notes=tuple(notes), label_rows=scored)
