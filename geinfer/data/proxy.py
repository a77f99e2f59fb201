"""Rows that all have a cheap stand-in, and of which only some have the true value or label."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from geinfer.arrays import BoolArray
from geinfer.data.assignment import Inputs, find_ids
from geinfer.data.frames import Field, InputFrame
from geinfer.data.joining import pair_by_id, pair_by_position
from geinfer.data.observations import Observations, present
from geinfer.data.outcomes import ANYTHING, Assignment, observe
from geinfer.data.roles import PREDICTION_ROLES, column_names
from geinfer.data.validation import validate
from geinfer.data.vectors import (
    Vector,
    as_numbers,
    as_series,
    as_vector,
    has_number_type,
    take_or_missing,
)
from geinfer.errors import InputError
from geinfer.wording import counted


def in_one_frame(inputs: Inputs) -> InputFrame:
    """Every row of the predictions, with the labels' columns where it has a row there."""
    predictions, labels = inputs.predictions, inputs.labels
    ids = find_ids(inputs)[0]
    if len(ids) == 2:
        ours, theirs = (replace(f, table=replace(f.table, selected=None)) for f in reversed(ids))
        paired = pair_by_id(ours, theirs, "drop")
        if problems := [*validate(ids, ANYTHING), *paired.problems]:
            raise InputError(*problems)
        if paired.unmatched_predictions:
            raise InputError(
                f"{labels.name} has {counted(paired.unmatched_predictions, 'id')} that "
                f"{predictions.name} lacks. Every labelled row needs its proxy and prediction."
            )
        rows = paired.partner
    else:
        rows = None
        first, second = (replace(table, selected=None) for table in (labels, predictions))
        pair_by_position(first, second, ("y_true", *PREDICTION_ROLES))
    frame = present(predictions.frame).copy(deep=False)
    truth = {
        labels.find(n) for r in ("y_true", "value") for n in column_names(inputs.given.get(r, r))
    }
    for label in labels.columns:
        if (own := predictions.find(label)) is None or label in truth:
            frame[own or label] = as_series(take_or_missing(labels.whole(label), rows)).array
    return replace(predictions, frame=frame, selected=None)


def with_gaps_filled(assignment: Assignment) -> tuple[Assignment, Field]:
    """The assignment with the proxy in the unlabelled rows, and which rows are labelled."""
    proxy = assignment.fields["proxy"]
    reader = (
        ANYTHING
        if assignment.predicted[0].verbatim and assignment.for_function
        else assignment.need
    )
    truth = assignment.fields.get("y_true", assignment.predicted[0])
    labelled = ~truth.absent(truth.whole)
    if labelled.all() and proxy.absent(proxy.values).any():
        raise InputError(
            f"{proxy.name} has gaps and {truth.role} has none, so the two may be swapped. proxy= "
            f"(--proxy) is the judge's grade, which every row needs; {truth.role}= is the true "
            "one, which only some rows need."
        )
    if problems := validate([proxy], reader):
        raise InputError(*problems)
    both, rows = _stacked(truth.whole, proxy.whole), np.arange(len(labelled))
    filled = replace(truth, whole=both[np.where(labelled, rows, rows + len(rows))])
    mask = replace(proxy, whole=labelled)
    if truth.role == "value":
        return replace(assignment, predicted=[filled]), mask
    return replace(assignment, fields={**assignment.fields, "y_true": filled}), mask


def observe_with_proxy(
    assignment: Assignment,
    y_true: Vector | None,
    predicted: Sequence[Vector],
    proxy: Vector,
    labelled: BoolArray,
) -> tuple[Observations, list[str]]:
    """Observe the rows twice over, so that the proxy's classes get the labels' codes."""
    if (count := int(labelled.sum())) < 2:
        raise InputError(
            f"Too few rows are labelled for proxy=: {count} of {len(labelled):,}. Label a random "
            "sample of them."
        )
    if y_true is None:
        data, notes = observe(assignment, None, predicted)
        return replace(data, proxy=as_numbers(proxy), labelled=labelled), notes
    twice = [_stacked(column, column) for column in predicted]
    data, notes = observe(assignment, _stacked(y_true, proxy), twice)
    n = len(labelled)
    return replace(
        data.take(np.arange(n)), proxy=present(data.y_true)[n:], labelled=labelled
    ), notes


def _stacked(first: Vector, second: Vector) -> Vector:
    if has_number_type(first) and has_number_type(second):
        return np.concatenate([as_numbers(first), as_numbers(second)])
    if isinstance(first, pd.Categorical) and first.dtype == second.dtype:
        return as_vector(pd.concat([as_series(first), as_series(second)]), "proxy")
    return np.concatenate([np.asarray(each, dtype=object) for each in (first, second)])
