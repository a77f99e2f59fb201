"""Choosing, for what a metric needs, the column or array that takes each role."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from geinfer.data.columns import nearest_hint
from geinfer.data.inputs import Inputs, column_without_role
from geinfer.data.observations import FunctionNeed, Need
from geinfer.data.problems import Problems
from geinfer.data.roles import DESIGN_ROLES, PREDICTION_ROLES, is_name
from geinfer.data.sources import as_frame, is_table
from geinfer.data.tables import (
    Field,
    Table,
    columns_present,
    find_field,
    index_of,
    is_default_index,
)
from geinfer.data.vectors import as_array, as_numbers, not_numbers
from geinfer.errors import InputError

# The roles that can meet each need, the preferred one first.
SERVED_BY: Mapping[Need, tuple[str, ...]] = {
    "numbers": ("y_pred",),
    "classes": ("y_pred", "y_prob"),
    "probabilities": ("y_prob",),
    "scores": ("y_score", "y_prob"),
    "values": ("value",),
    "y_pred": ("y_pred", "y_prob"),
    "y_prob": ("y_prob",),
    "y_score": ("y_score", "y_prob"),
    "anything": PREDICTION_ROLES,
}
_NEED_OF_ROLE: Mapping[str, Need] = {
    "y_prob": "probabilities",
    "y_score": "scores",
    "value": "values",
}
_IN_WORDS = {
    "y_true": "the labels (y_true)",
    "y_pred": "predictions (y_pred)",
    "y_prob": "probabilities (y_prob, or y_prob_<class> for each class)",
    "y_score": "scores (y_score)",
    "value": "a value for each row (value)",
}


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """The fields that an estimate reads."""

    need: Need
    predicted: Sequence[Field]
    """One field, or one for each column of `y_prob` or `y_score`."""
    probability_classes: Sequence[Hashable] | None
    probability_name: Hashable | None
    """What a single column of `y_prob` is called, which may give its class away."""
    fields: Mapping[str, Field]
    """The label, the id and the design's roles."""
    prediction_ids: Field | None
    """The other side of the join, if there is one."""
    positive: Hashable | None
    notes: tuple[str, ...]
    for_function: bool = False
    """Whether a user's function reads the values, which must then be kept as they were given."""

    @property
    def columns(self) -> dict[str, str]:
        """The name of the column behind each role that a frame supplied."""
        names = {role: str(f.label) for role, f in self.fields.items() if f.label is not None}
        if labels := list({str(f.label): None for f in self.predicted if f.label is not None}):
            brief = labels if len(labels) <= 6 else [*labels[:3], "...", labels[-1]]
            names[self.predicted[0].role] = ", ".join(brief)
        return names


def assign(inputs: Inputs, need: Need) -> Assignment:
    """Find every field. Raises one `InputError` for all that can't be found."""
    problems, sources = Problems(), inputs.sources
    role = prediction_role(inputs, need)
    kinds = [kind for kind in inputs.prediction_roles if kind != "value"]
    if need == "anything" and role != "value" and len(kinds) > 1:
        problems.add(
            f"The data has {' and '.join(kinds)}, and your function doesn't say which it reads. "
            f"Say so, as in SetMetric(f, needs={kinds[1]!r}) or RowMetric(f, needs={kinds[1]!r})."
        )
    fields: dict[str, Field] = {}
    labelled = need != "values" and role != "value"
    if labelled and "y_true" not in sources:
        problems.add(_lacking(inputs, ("y_true",), inputs.tables))
    for name in (*(("y_true",) if labelled else ()), *DESIGN_ROLES):
        if name in sources:
            with problems:
                fields[name] = find_field(name, sources[name], inputs.tables)
    predicted: list[Field] = []
    notes: list[str] = []
    classes, prediction_ids = None, None
    if role is None:
        problems.add(_lacking(inputs, SERVED_BY[need], (inputs.predictions,)))
    else:
        with problems:
            predicted, classes = prediction_fields(role, sources[role], inputs.predictions)
    with problems:
        ids, notes = _ids(inputs)
        fields = ({"id": ids[0]} if ids else {}) | fields
        prediction_ids = ids[1] if len(ids) == 2 else None
    problems.raise_if_any()

    notes += _weight_notes(inputs)
    for_function = need in get_args(FunctionNeed)
    if for_function:
        need = _need_met_by(predicted, fields.get("y_true"), need)
        if need == "classes" and role == "y_pred":
            fields["y_true"] = replace(fields["y_true"], verbatim=True)
            predicted = [replace(predicted[0], verbatim=True)]
    truth = fields.get("y_true")
    if (
        truth
        and truth.label is not None
        and (truth.table, truth.label) == (predicted[0].table, predicted[0].label)
    ):
        notes.append(f"Column {truth.label!r} is both the label and the prediction.")
    return Assignment(
        need=need,
        predicted=predicted,
        probability_classes=classes,
        probability_name=predicted[0].label or _own_name(sources.get("y_prob")),
        fields=fields,
        prediction_ids=prediction_ids,
        positive=sources.get("positive"),
        notes=tuple(notes),
        for_function=for_function,
    )


def prediction_fields(
    role: str, source: Any, table: Table
) -> tuple[list[Field], list[Hashable] | None]:
    """The fields of a prediction role, and the class of each where its columns name them."""
    several = role in ("y_prob", "y_score")
    if several and isinstance(source, str) and "=" in source and table.find(source) is None:
        # A lone CLASS=COLUMN from the command line; only the table can tell it from a name.
        source = dict([source.split("=", 1)])
    if not several or is_name(source) or isinstance(source, pd.Series):
        field = find_field(role, source, (table,))
        return _spread(field) if several else [field], None
    classes: list[Hashable] | None = None
    if isinstance(source, Mapping):
        classes, columns = list(source), list(source.values())
    elif isinstance(source, list | tuple) and all(isinstance(name, str) for name in source):
        classes, columns = [_class_in(name) for name in source], list(source)
    elif is_table(source):
        frame = as_frame(source, role)
        columns = [
            cells if index_of(source) is not None else cells.array for _, cells in frame.items()
        ]
        numbered = isinstance(frame.columns, pd.RangeIndex) and is_default_index(frame.columns)
        if not numbered and len(columns) > 1:
            classes = [_class_in(label) for label in frame.columns]
    elif (array := as_array(source, role)).ndim == 2:
        columns = list(np.asfortranarray(array).T)
    else:
        columns = [source if index_of(source) is not None else array]
    if not columns:
        raise InputError(f"{role} has no columns.")
    return [find_field(role, column, (table,)) for column in columns], classes


def _spread(field: Field) -> list[Field]:
    """A column whose cells each list a number for every class, as a field for each class."""
    cells = field.whole
    if not len(cells) or not isinstance(cells[0], list | tuple | np.ndarray):
        return [field]
    matrix = as_array(list(cells), field.role)
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise InputError(f"{field.name} must list one number for each class in every row.")
    return [replace(field, whole=column) for column in np.asfortranarray(matrix).T]


def _own_name(source: object) -> Hashable | None:
    return next(iter(getattr(source, "columns", ())), getattr(source, "name", None))


def _class_in(label: Hashable) -> Hashable:
    return (
        label.removeprefix("y_prob_").removeprefix("y_score_") if isinstance(label, str) else label
    )


def prediction_role(inputs: Inputs, need: Need) -> str | None:
    """The role that meets the need, if any does."""
    available = [role for role in SERVED_BY[need] if role in inputs.prediction_roles]
    if need == "anything" and "y_true" not in inputs.sources and "value" in available:
        return "value"
    if available == ["y_score", "y_prob"]:
        scores, probabilities = (
            prediction_fields(role, inputs.sources[role], inputs.predictions)[0]
            for role in available
        )
        return "y_prob" if len(probabilities) > 2 and len(scores) == 1 else "y_score"
    return available[0] if available else None


def _weight_notes(inputs: Inputs) -> list[str]:
    """A column called "weight" is as likely to be a patient's as a sampling weight."""
    if "weight" in inputs.sources:
        by_name = "weight" not in inputs.given and inputs.sources["weight"] == "sample_weight"
        note = "Rows are weighted by the column 'sample_weight'. Rename it to count them equally."
        return [note] if by_name else []
    return [
        f"Column {name!r} was not used. If it holds sampling weights, pass weight={name!r}."
        for name in ("weight", "weights", "sample_weights")
        if column_without_role(inputs.labels, inputs.predictions, inputs.sources, name)
    ]


def _need_met_by(predicted: Sequence[Field], y_true: Field | None, asked: Need) -> Need:
    """What the predictions that a user's function reads amount to."""
    role = predicted[0].role
    if y_true is None:
        return "values"
    text = not_numbers(y_true.values).any()
    if role == "y_pred":
        return "classes" if text or not_numbers(predicted[0].values).any() else "numbers"
    if asked == "y_pred":
        return "classes"
    if role == "y_score" and len(predicted) == 1 and not text:
        graded = pd.Series(as_numbers(y_true.values)).nunique() > 2
        return "numbers" if graded else "scores"
    return "scores" if asked == "y_score" else _NEED_OF_ROLE[role]


def _ids(inputs: Inputs) -> tuple[list[Field], list[str]]:
    """The id of the labels, then that of the predictions if the two frames join on it."""
    source, tables = inputs.sources.get("id"), inputs.tables
    if source is None:
        return [], []
    if len(tables) == 1 or not is_name(source):
        return [find_field("id", source, tables)], []
    holders = [table for table in tables if table.find(source) is not None]
    numbered = inputs.layout.ids_number_rows and "id" not in inputs.given
    if holders == [inputs.predictions] and numbered:
        numbers = np.arange(1, inputs.labels.length + 1)
        own = inputs.labels.find("id")
        if own is not None and not np.array_equal(as_numbers(inputs.labels.whole(own)), numbers):
            raise InputError(
                f"{source!r} in {inputs.predictions.name} could refer to the row numbers of "
                f"{inputs.labels.name} or to its column {own!r}. Add a column {source!r} there."
            )
        ids = [find_field("id", numbers, tables), find_field("id", source, (inputs.predictions,))]
        return ids, [f"{source!r} was matched to the row numbers of the labels, counting from 1."]
    if len(holders) == 1 and ("id" not in inputs.given or inputs.layout.has_no_ids):
        note = f"Only {holders[0].name} has an id, so rows were paired by position."
        return [find_field("id", source, tables)], [note]
    return [find_field("id", source, (table,)) for table in tables], []


def _lacking(inputs: Inputs, roles: tuple[str, ...], tables: tuple[Table, ...]) -> str:
    for role in roles:
        if role in inputs.layout.questions:
            return inputs.layout.questions[role]
    needed = f"This metric needs {' or '.join(_IN_WORDS[role] for role in roles)}."
    if found := next((role for role in roles if role in inputs.sources), None):
        source = inputs.sources[found]
        flag = found.replace("_", "-")
        entries = [f"{k}={v}" for k, v in source.items()] if isinstance(source, dict) else [source]
        flags = " ".join(f"--{flag} {entry}" for entry in entries)
        return (
            f"{needed} You named {inputs.prediction_roles[0]}, and the {found} in "
            f"{inputs.predictions.name} may be another model's. If it is the same model's, name "
            f"it too: {found}={source!r} ({flags})."
        )
    if "y_pred" not in roles and "y_prob" in roles and "y_pred" in inputs.prediction_roles:
        needed += f" If y_pred holds them, pass it as {roles[0]}."
    if tables[0].frame is None:
        return f"{needed} Give {roles[0]} as an array."
    if "y_score" in inputs.given and "y_prob" in roles:
        return f"{needed} Scores only rank: use auc or average_precision, or convert them first."
    if tables == (inputs.predictions,) != inputs.tables and any(map(inputs.labels.find, roles)):
        return f"{needed} They are in {inputs.labels.name}: give the predictions first."
    free = [c for table in tables for c in table.columns if c not in ("id", *_IN_WORDS)]
    hint = nearest_hint(roles[0], free)
    if roles != ("y_true",) and "value" in inputs.sources and "y_pred" not in inputs.sources:
        hint += ' For values computed elsewhere, use metric="mean".'
    elif roles == ("y_true",) and inputs.labels is inputs.predictions:
        hint += ' If each row is already scored, use metric="mean".'
    flag = roles[0].replace("_", "-")
    return f"{needed}{hint} Name the column with {roles[0]}= (--{flag}). {columns_present(tables)}"
