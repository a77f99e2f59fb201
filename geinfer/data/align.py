"""From the caller's frames and roles to validated rows, each label beside its prediction."""

from dataclasses import replace
from typing import Any

import numpy as np

from geinfer.data.aligned import Aligned as Aligned
from geinfer.data.assignment import Assignment, assign
from geinfer.data.classes import declared_classes, refuse_recoded
from geinfer.data.inputs import Inputs, gather
from geinfer.data.kept import KeptRows, keep
from geinfer.data.keys import encode
from geinfer.data.observations import Need, Observations
from geinfer.data.outcomes import observe, placeholder_labels
from geinfer.data.pairing import (
    Pairing,
    are_rearranged,
    count_differences,
    pair_by_id,
    pair_by_position,
    refuse_rival_id,
    refuse_shuffled_row_numbers,
)
from geinfer.data.problems import Problems
from geinfer.data.roles import DESIGN_ROLES, Roles, is_name
from geinfer.data.rules import CLASS, LABELLED, SCORED, SOME_WEIGHT, SUM_TO_ONE
from geinfer.data.sources import Data
from geinfer.data.tables import (
    Field,
    are_equal,
    find_field,
    index_of,
    is_default_index,
    refuse_loose_array,
)
from geinfer.data.times import encode_times
from geinfer.data.validation import problems_in
from geinfer.data.vectors import Vector, absent, as_numbers, listed, take, take_or_missing
from geinfer.errors import InputError
from geinfer.options import Missing
from geinfer.wording import counted

_WAIVED = {"raise": (), "drop": (SCORED, LABELLED), "worst": (SCORED,)}


def align(
    predictions: Data | None,
    labels: Data | None,
    roles: Roles,
    *,
    need: Need,
    missing: Missing = "raise",
) -> Aligned:
    """Validate the data for a metric that reads `need`, and put each label beside its prediction.

    Either frame may be None, if the other holds both or the roles are arrays. Raises one
    `InputError` that lists every problem. The caller's data is never changed.
    """
    inputs = gather(predictions, labels, roles, need)
    assignment = assign(inputs, need)
    ids = [] if assignment.prediction_ids is None else [assignment.prediction_ids]
    problems = Problems()
    problems.add(
        *problems_in(
            [*assignment.fields.values(), *assignment.predicted, *ids],
            classes=assignment.need not in ("numbers", "values"),
            # Scores only rank, so they need not sum to anything.
            waived=(*_WAIVED[missing], *[SUM_TO_ONE] * (assignment.need == "scores")),
        )
    )
    valid = not problems

    with problems:
        pairing = _pair(inputs, assignment, missing)
        problems.add(*pairing.problems)
        kept = keep(inputs.labels, assignment, pairing, missing)
        dropping_notes: list[str] = []
        if valid and missing == "drop" and kept.counts.scored:
            assignment, dropping_notes = _without_placeholders(assignment, kept)
            kept = keep(inputs.labels, assignment, pairing, missing) if dropping_notes else kept
        if not kept.counts.scored:
            problems.raise_if_any()
            raise InputError("No row has both a label and a prediction.")
        with problems:
            design, design_notes = _design(assignment, kept, complete=not problems)
        truth = assignment.fields.get("y_true")
        y_true = None if truth is None else kept.of(truth)
        if truth is not None:
            _refuse_rival_labels(inputs, truth, kept)
        copy_notes = _compare_copy_of_labels(inputs, assignment, kept)
        for role in ("y_true", *DESIGN_ROLES):
            refuse_loose_array(role, inputs.given.get(role), inputs.tables, pairing.partner)
        predicted = [take(field.values, kept.scored_rows) for field in assignment.predicted]
        if valid or _has_real_classes(assignment, y_true, predicted):
            observations, outcome_notes = observe(assignment, y_true, predicted)
            _compare_classes(assignment, observations)
    problems.raise_if_any()

    notes = (*inputs.notes, *assignment.notes, *pairing.notes, *copy_notes, *dropping_notes)
    return Aligned(
        observations=replace(observations, unscored=kept.unscored, **design),
        notes=tuple(dict.fromkeys((*notes, *kept.notes(), *outcome_notes, *design_notes))),
        _inputs=inputs,
        _assignment=assignment,
        _partner=pairing.partner,
        _kept=kept,
    )


def _pair(inputs: Inputs, assignment: Assignment, missing: Missing) -> Pairing:
    truth, ids = assignment.fields.get("y_true"), assignment.fields.get("id")
    outcomes = {field.label for field in (truth, *assignment.predicted) if field}
    if assignment.prediction_ids is not None:
        pairing = pair_by_id(assignment.fields["id"], assignment.prediction_ids, missing)
        if "id" not in inputs.given and not pairing.problems:
            refuse_rival_id(assignment.fields["id"], assignment.prediction_ids, pairing, outcomes)
        return pairing
    if inputs.labels is inputs.predictions:
        if ids and truth and inputs.labels_apart and not _follows_frame(inputs, truth):
            refuse_shuffled_row_numbers(ids, "the labels")
        return Pairing()
    pairing = pair_by_position(inputs.labels, inputs.predictions, outcomes)
    copied = truth and truth.label and all(table.find(truth.label) for table in inputs.tables)
    if ids and ids.label is not None and not (pairing.confirmed or copied):
        other = inputs.labels if ids.table is inputs.predictions else inputs.predictions
        refuse_shuffled_row_numbers(ids, other.name)
    return pairing


def _follows_frame(inputs: Inputs, truth: Field) -> bool:
    """Whether the labels show themselves to be in the order of the only frame."""
    if truth.label is not None:
        return True
    index, table = index_of(inputs.sources["y_true"]), inputs.labels
    if index is not None and table.index is not None and not is_default_index(index):
        return True
    return any(are_equal(truth.whole, table.whole(label)) for label in table.columns)


def _without_placeholders(assignment: Assignment, kept: KeptRows) -> tuple[Assignment, list[str]]:
    """Make missing the labels that only stand for a missing one."""
    if (truth := assignment.fields.get("y_true")) is None:
        return assignment, []
    predicted = [take(field.values, kept.scored_rows) for field in assignment.predicted]
    names, marked = placeholder_labels(assignment, kept.of(truth), predicted)
    if not names:
        return assignment, []
    rows = kept.label_rows if truth.table is kept.labels else kept.prediction_rows
    sources = np.arange(len(truth.whole))
    sources[truth.table.positions(np.flatnonzero(marked) if rows is None else rows[marked])] = -1
    blanked = replace(truth, whole=take_or_missing(truth.whole, sources))
    note = f"The label {listed(names)} is never predicted, and was taken as missing."
    return replace(assignment, fields={**assignment.fields, "y_true": blanked}), [note]


def _compare_copy_of_labels(inputs: Inputs, assignment: Assignment, kept: KeptRows) -> list[str]:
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


def _refuse_rival_labels(inputs: Inputs, truth: Field, kept: KeptRows) -> None:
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


def _compare_classes(assignment: Assignment, data: Observations) -> None:
    predicted = assignment.predicted[0]
    if data.classes is None or predicted.role != "y_pred" or predicted.verbatim:
        return
    truth = assignment.fields["y_true"]
    if len(declared_classes(truth.whole)) < len(data.classes):
        refuse_recoded(data, truth.name, predicted.name)


def _has_real_classes(
    assignment: Assignment, y_true: Vector | None, predicted: list[Vector]
) -> bool:
    """Whether faults among the classes are worth adding to those already found."""
    if assignment.predicted[0].verbatim:
        return False
    if y_true is None or assignment.need == "numbers" or CLASS.broken(y_true).any():
        return False
    if assignment.predicted[0].role == "y_pred":
        return not CLASS.broken(predicted[0]).any()
    return all(np.isfinite(as_numbers(column)).all() for column in predicted)


def _design(
    assignment: Assignment, kept: KeptRows, *, complete: bool
) -> tuple[dict[str, Any], list[str]]:
    """The arrays of the roles that say how the rows were sampled."""
    arrays: dict[str, Any] = {}
    notes: list[str] = []
    for role in DESIGN_ROLES:
        if (field := assignment.fields.get(role)) is None:
            continue
        values = kept.of(field)
        if complete and kept.unscored is not None and (lacking := int(absent(values).sum())):
            raise InputError(
                f"{field.name} is unknown for {counted(lacking, 'label')} with no prediction. "
                "Put that column in the labels."
            )
        if role == "weight":
            arrays[role] = as_numbers(values)
            if complete and kept.label_rows is not None and SOME_WEIGHT.broken(values).any():
                raise InputError(f"{field.name} is 0 in every complete row. {SOME_WEIGHT.remedy}")
        elif role == "time":
            arrays[role] = encode_times(values, name=field.name).codes[0]
        else:
            keys = encode(values, kind="groups" if role == "group" else "strata")
            arrays[role] = keys.codes[0]
            notes += keys.notes
    return arrays, notes
