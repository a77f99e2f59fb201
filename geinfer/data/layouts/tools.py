"""Recognising the tables of tidymodels, mlr3, H2O and Kaggle.

To add a tool, write a function from a `LayoutInput` to its `Layout` or None, and list it in
`recognise`.
"""

import re
from collections.abc import Collection, Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from geinfer.data.classes import positive_code
from geinfer.data.frames import InputFrame, column_list, header_key, per_class_columns, require_one
from geinfer.data.keys import encode, find_key
from geinfer.data.layouts import inspect_ai, lm_eval
from geinfer.data.layouts.base import Layout, LayoutInput, numeric_columns, sole
from geinfer.data.layouts.folds import find_folds
from geinfer.data.layouts.samples import with_questions
from geinfer.data.outcomes import NUMBERS, PROBABILITIES, SCORES
from geinfer.data.roles import PREDICTION_ROLES, is_name
from geinfer.data.rules import CLASS, PROBABILITY, UNIQUE, off_sum
from geinfer.data.vectors import Vector, as_matrix, as_series, has_number_type, shown
from geinfer.errors import InputError
from geinfer.wording import counted

_NOT_A_LEVEL = re.compile(r"class|time|(?:lower|upper)(?:_.*)?")
_SPLIT_NAME = re.compile(r"(?:Fold|Repeat|Resample|Bootstrap|Slice)\d+|train/test split|validation")
_NUMBERED_CLASS = re.compile(r"p(-?\d+)", re.IGNORECASE)
_H2O_EXTRAS = re.compile(r"cal_p\d+|cal_predict|StdErr")
_KAGGLE_USAGES = {"public", "private", "ignored"}


def recognise(inputs: LayoutInput) -> Layout:
    """The first layout that fits, or the empty one, with the folds if there are any."""
    # Kaggle's has no column names of its own, so it comes last.
    tools = (inspect_ai.recognise, lm_eval.recognise, _tidymodels, _mlr3, _h2o, _kaggle)
    found = (tool(inputs) for tool in tools)
    layout: Layout = next((each for each in found if each is not None), Layout())
    layout = with_questions(inputs, layout)
    folds = find_folds(inputs, layout)
    if folds is None:
        return layout
    return replace(layout, folds=folds, bookkeeping=[*layout.bookkeeping, *folds.columns])


def _tidymodels(inputs: LayoutInput) -> Layout | None:
    """`.row` is the row and `id` the fold; the outcome keeps the name it had in the data."""
    table = inputs.predictions
    prefixed = per_class_columns(table.columns, ".pred")
    y_pred = table.find(".pred_class") or table.find(".pred")
    if y_pred is None and not prefixed:
        return None
    require_one(table, table.find(".config"), "configurations")
    levels = _levels(table, prefixed)
    folds = [label for label in map(table.find, ("id", "id2")) if _names_splits(table, label)]
    own = [*folds, *(label for label in table.columns if str(label).startswith("."))]
    roles = {"y_pred": y_pred, "y_prob": levels or None}
    if (row := table.find(".row")) is not None:
        roles["id"] = row
    if "y_true" not in inputs.settled:
        roles["y_true"] = _outcome(inputs, own, levels)
    notes = _first_level_notes(inputs, "tidymodels", levels, roles.get("y_true"))
    if (weights := table.find(".case_weights")) is not None and "weight" not in inputs.given:
        notes.append(f"Column {weights!r} was not used. Pass it as weight= if it weights the rows.")
    return Layout(
        roles=roles,
        bookkeeping=own,
        notes=tuple(notes),
        ids_number_rows=bool(row),
        fold_columns=tuple(folds),
    )


def _levels(table: InputFrame, prefixed: dict[Hashable, Hashable]) -> dict[Hashable, Hashable]:
    """`.pred_lower` is an interval's end, unless it is one of probabilities that sum to 1."""
    numeric = numeric_columns(table, list(prefixed.values()))
    levels = {k: label for k, label in prefixed.items() if k != "class" and label in numeric}
    if len(levels) > 1 and table.find(".pred") is None and _sum_to_one(table, levels.values()):
        return levels
    return {k: label for k, label in prefixed.items() if not _NOT_A_LEVEL.fullmatch(str(k).lower())}


def _names_splits(table: InputFrame, label: Hashable | None) -> bool:
    if label is None:
        return False
    resampled = table.find(".row") is not None or table.find(".config") is not None
    return resampled or bool(_SPLIT_NAME.fullmatch(str(table.cells(label)[0])))


def _outcome(
    inputs: LayoutInput, own: list[Hashable], levels: dict[Hashable, Hashable]
) -> Hashable:
    table = inputs.labels
    candidates = inputs.unclaimed(table, besides=own)
    if len(candidates) > 1 and len(levels) > 1:
        candidates = [label for label in candidates if _names_classes(levels, table.cells(label))]
    if len(candidates) > 1 and table.find(".config") is not None:
        # Tuning parameters are constant within a configuration.
        candidates = [label for label in candidates if _varies(table, label)]
    return sole(candidates)


def _varies(table: InputFrame, label: Hashable) -> bool:
    return as_series(table.cells(label)).astype(str).nunique() > 1


def _mlr3(inputs: LayoutInput) -> Layout | None:
    """`truth` beside `response` or `prob.<class>`. mlr3's measures use `weights`, so we do."""
    table = inputs.predictions
    rows = table.find("row_ids") or table.find("row_id")
    truth = table.find("truth") or inputs.labels.find("truth")
    response, probabilities = table.find("response"), per_class_columns(table.columns, "prob", ".")
    if not (truth or table.find("row_ids")) or not (response or probabilities):
        return None
    roles = {"y_true": truth, "y_pred": response, "y_prob": probabilities or None}
    if rows is not None:
        roles["id"] = rows
    notes = _first_level_notes(inputs, "mlr3", probabilities, truth)
    if (weights := table.find("weights")) is not None and "weight" not in inputs.given:
        # Without mlr3's row ids, the column may be anything.
        roles["weight"] = weights if rows else None
        notes.append(
            f"mlr3's column {weights!r} was used as sampling weights. Remove it to weight all "
            "rows equally."
            if rows
            else f"Column {weights!r} was not used. Pass it as weight= if it weights the rows."
        )
    return Layout(
        roles=roles,
        bookkeeping=[table.find("se"), table.find("iteration")],
        notes=tuple(notes),
        ids_number_rows=rows is not None,
        fold_columns=tuple(filter(None, [table.find("iteration")])),
    )


def _h2o(inputs: LayoutInput) -> Layout | None:
    """`predict`, then a column for each class: its name, after a "p" if it is a whole number."""
    table = inputs.predictions
    predict = table.find("predict")
    if predict is None:
        return None
    extras = [label for label in table.columns if _H2O_EXTRAS.fullmatch(str(label))]
    probabilities = _h2o_probabilities(table, predict)
    by_name = [f"cal_{label}" for label in probabilities.values()]
    calibrated = [label for label in map(table.find, by_name) if label is not None]
    calibrated = calibrated or [c for c in map(table.find, ("cal_p0", "cal_p1")) if c is not None]
    extras += calibrated
    own = [predict, *extras, *probabilities.values()]
    y_true = sole(inputs.unclaimed(inputs.labels, besides=own))
    return Layout(
        roles={"y_pred": predict, "y_prob": probabilities or None, "y_true": y_true},
        bookkeeping=extras,
        notes=_calibration_notes(inputs, probabilities, calibrated),
        has_no_ids=True,
    )


def _h2o_probabilities(table: InputFrame, predict: Hashable) -> dict[Hashable, Hashable]:
    """The run of columns after `predict` that names its classes and sums to 1."""
    after = table.columns[table.columns.index(predict) + 1 :]
    columns: dict[Hashable, Hashable] = {}
    for label in numeric_columns(table, after):
        if PROBABILITY.broken(table.cells(label)).any() or _H2O_EXTRAS.fullmatch(str(label)):
            break
        numbered = _NUMBERED_CLASS.fullmatch(str(label).strip())
        if not numbered and len(columns) > 1 and _sum_to_one(table, columns.values()):
            break
        columns[numbered[1] if numbered else label] = label
    if len(columns) > 1 and not _names_classes(columns, table.cells(predict)):
        # Classes that are really called p0 and p1 keep their names.
        columns = {label: label for label in columns.values()}
    return columns if len(columns) > 1 and _names_classes(columns, table.cells(predict)) else {}


def _calibration_notes(
    inputs: LayoutInput, probabilities: dict[Hashable, Hashable], calibrated: list[Hashable]
) -> tuple[str, ...]:
    named = any(role in inputs.given for role in PREDICTION_ROLES)
    if named or len(probabilities) != 2 or len(calibrated) != 2:
        return ()
    column, event = calibrated[1], list(probabilities)[1]
    return (
        f"H2O's uncalibrated columns were used, not {column_list(calibrated)}. For those, pass "
        f"y_prob={column!r} and positive={event!r} (--y-prob {column} --positive {event}).",
    )


def _kaggle(inputs: LayoutInput) -> Layout | None:
    """An id, and a target whose name means prediction in one frame and label in the other."""
    if not inputs.two_frames:
        return None
    layout = _usage(inputs.labels)
    id_column = inputs.settled["id"] if "id" in inputs.settled else _submission_id(inputs)
    if not is_name(id_column):
        return layout
    if layout.label_rows is not None:
        inputs = replace(inputs, labels=inputs.labels.keep(layout.label_rows))
    submission = inputs.predictions
    submitted = [label for label in submission.columns if label != submission.find(id_column)]
    predicted = [inputs.settled[role] for role in PREDICTION_ROLES if role in inputs.settled]
    if not predicted:
        return _unnamed_submission(inputs, id_column, layout)
    if len(submitted) == 1 and is_name(predicted[0]) and inputs.labels.find(submitted[0]):
        return replace(layout, roles={"id": id_column, "y_true": submitted[0]})
    return layout


def _submission_id(inputs: LayoutInput) -> Hashable | None:
    columns = inputs.predictions.columns
    if len(columns) < 2 or (label := inputs.labels.find(columns[0])) is None:
        return None
    target = inputs.settled.get("y_true")
    if is_name(target) and inputs.labels.find(target) == label:
        return None
    ids = inputs.labels.cells(label)
    return None if CLASS.broken(ids).any() or UNIQUE.broken(ids).mean() > 0.5 else columns[0]


def _unnamed_submission(inputs: LayoutInput, id_column: Hashable, layout: Layout) -> Layout:
    """Find the prediction, which the caller did not name."""
    submission, solution = inputs.predictions, inputs.labels
    named = inputs.settled.get("y_true")
    targets = [submission.find(named)] if is_name(named) else []
    submitted = inputs.unclaimed(submission, besides=[submission.find(id_column)])
    submitted += [label for label in targets if label is not None]
    shared = [label for label in submitted if solution.find(label) is not None]
    # Beside a column that the solution lacks, the target's name is a copy of the labels.
    if submitted == shared and (target := sole(targets or shared)) is not None:
        if header_key(target) == "y_true":
            return layout
        note = f"Both frames have {target!r}; the one in {submission.name} is the prediction."
        roles = {"id": id_column} | _single_target(inputs, target)
        return replace(layout, roles=roles, notes=(*layout.notes, note))
    if len(submitted) < 2 or numeric_columns(submission, submitted) != submitted:
        return layout

    if named is None and shared == submitted:
        if (y_true := _one_hot_classes(solution, submitted)) is None:
            question = f"Both frames have {column_list(shared)}. Name the target with y_true=."
            return replace(layout, questions={"y_true": question, "y_pred": question})
    else:
        solved = inputs.unclaimed(solution, [solution.find(id_column), *layout.bookkeeping])
        y_true = sole(solved) if named is None else named
        if y_true is None or not _names_classes(submitted, inputs.label_values(y_true)):
            return layout
    by_class = {label: label for label in submitted}
    return replace(layout, roles={"id": id_column, "y_true": y_true, "y_prob": by_class})


def _single_target(inputs: LayoutInput, target: Hashable) -> dict[str, Any]:
    """The one submitted column may be a number, a class, a probability or a score."""
    submitted = inputs.predictions.cells(inputs.predictions.find(target))
    outcome = inputs.outcome
    if outcome in (PROBABILITIES, SCORES):
        role = outcome.roles[0]
    elif outcome != NUMBERS and _scores_two_classes(submitted, inputs.label_values(target)):
        role = "y_score" if PROBABILITY.broken(submitted).any() else "y_prob"
    else:
        role = "y_pred"
    return {"y_true": target, role: target}


def _scores_two_classes(submitted: Vector, labels: Vector) -> bool:
    if not CLASS.broken(submitted).any() or CLASS.broken(labels).any():
        return False
    return len(encode(labels, kind="classes").values) <= 2


def _one_hot_classes(solution: InputFrame, classes: list[Hashable]) -> Any:
    marks = as_matrix([solution.whole(solution.find(label)) for label in classes])
    if not (np.isin(marks, (0, 1)).all() and (marks.sum(axis=1) == 1).all()):
        return None
    return np.array(classes, dtype=object)[marks.argmax(axis=1)]


def _usage(solution: InputFrame) -> Layout:
    """Rows marked Ignored have no real label; Public and Private are the two leaderboards."""
    label = solution.find("usage")
    if label is None:
        return Layout()
    parts = as_series(solution.cells(label)).astype(str).str.strip().str.lower()
    used = {part.removesuffix("test") for part in parts.dropna().unique()}
    if not used or not used <= _KAGGLE_USAGES or used == {"ignored"}:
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


def _names_classes(names: Collection[Hashable], values: Vector) -> bool:
    """Whether every value is a class among `names`."""
    if has_number_type(values) and CLASS.broken(values).any():
        return False
    try:
        classes = encode(values, kind="classes").values
    except InputError:
        return False
    names = list(names)
    return len(classes) > 0 and all(find_key(names, name) is not None for name in classes)


def _sum_to_one(table: InputFrame, labels: Collection[Hashable]) -> bool:
    """Whether the columns are the probabilities of all the classes."""
    return not off_sum(as_matrix([table.cells(label) for label in labels])).any()


def _first_level_notes(
    inputs: LayoutInput, tool: str, levels: Collection[Hashable], y_true: Any
) -> list[str]:
    """R's tools take the first level for the event, where 1, true or yes is inferred here."""
    y_true = inputs.settled.get("y_true", y_true)
    may_have_classes = inputs.outcome.has_classes or inputs.outcome.for_function
    if "positive" in inputs.given or not may_have_classes or y_true is None:
        return []
    names = list(levels)
    if len(names) < 2:
        try:
            labels = inputs.label_values(y_true)
            if has_number_type(labels) and CLASS.broken(labels).any():
                return []
            names = encode(labels, kind="classes").values.tolist()
        except InputError:  # Validation reports it, with the other faults.
            return []
    if not positive_code(names, None):
        return []
    return [
        f"The positive class is {names[1]}. By default {tool} takes the first level, {names[0]}, "
        f"for the event; to match its precision, recall or F1, pass positive={shown(names[0])} "
        f"(--positive {names[0]})."
    ]
