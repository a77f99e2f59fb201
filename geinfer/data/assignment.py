"""Finding the column or array that takes each role: as named, by default name or by layout."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from geinfer.data.frames import (
    Data,
    Field,
    InputFrame,
    as_frame,
    columns_present,
    find_field,
    header_key,
    index_of,
    is_default_index,
    is_table,
    nearest_hint,
    per_class_columns,
    reading_notes,
    select,
    several_columns,
    with_groups_apart,
)
from geinfer.data.layouts import inspect_ai
from geinfer.data.layouts.base import Layout, LayoutInput
from geinfer.data.layouts.lm_eval import with_implied_columns
from geinfer.data.layouts.tools import recognise
from geinfer.data.outcomes import (
    ANYTHING,
    CLASSES,
    PROBABILITIES,
    VALUES,
    AsGiven,
    Assignment,
    Outcome,
)
from geinfer.data.roles import (
    DESIGN_ROLES,
    PREDICTION_ROLES,
    ROLE_NAMES,
    ROLES,
    SETTINGS,
    given_roles,
    is_name,
    takes_columns,
)
from geinfer.data.rules import UNIQUE, Problems
from geinfer.data.vectors import as_array, as_numbers, refuse_dask, rows_as_cells, shown
from geinfer.errors import InputError
from geinfer.options import check_share

_NO_LABEL = re.compile(r"pred|prob|(^|[\W_])(y?hat|fit|fitted|id|idx|index|row)$")


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """With one frame or none, `predictions` and `labels` are the same table."""

    predictions: InputFrame
    labels: InputFrame
    given: Mapping[str, Any]
    """The roles that the caller named."""
    sources: Mapping[str, Any]
    """Those, and the roles found by default name or layout: each a name or an array."""
    layout: Layout
    notes: tuple[str, ...]
    labels_apart: bool = False
    """Whether the labels were passed as data of their own, if only as a bare array."""

    @property
    def tables(self) -> tuple[InputFrame, ...]:
        """The labels, then the predictions if they are apart."""
        return tuple(dict.fromkeys((self.labels, self.predictions)))

    @property
    def prediction_roles(self) -> list[str]:
        """Those that were named, else those that were found: the two may be different models'."""
        named = [role for role in PREDICTION_ROLES if role in self.given]
        return named or [role for role in PREDICTION_ROLES if role in self.sources]


def gather(
    predictions: Data | InputFrame | None,
    labels: Data | InputFrame | None,
    roles: Mapping[str, Any],
    outcome: Outcome,
) -> Inputs:
    """Read the frames, choose their rows, and find the roles that were not named."""
    given = given_roles(roles)
    tables, notes = _tables(predictions, labels, given, outcome)
    if empty := [table.name for table in tables if not table.length]:
        raise InputError(*(f"{name} is empty: it has no rows." for name in empty))
    tables = (with_implied_columns(tables[0]), *tables[1:])
    if not (outcome.sampled or inspect_ai.needs_epochs(given)):
        tables = (inspect_ai.by_sample(tables[0]), *tables[1:])
    given = _listed_apart(given, tables)
    if outcome.for_function or outcome.verbatim:
        given |= {role: rows_as_cells(given[role]) for role in given.keys() & {"y_true", "y_pred"}}
    if "where" in given:
        tables, selection_notes = select(tables, given["where"])
        notes += selection_notes

    sources = by_default_name(tables[0], tables[-1], given) | given
    layout = Layout()
    if tables[0].frame is not None:
        layout = recognise(LayoutInput(tables[0], tables[-1], sources, given, outcome))
    if layout.label_rows is not None:
        tables = (*tables[:-1], tables[-1].keep(layout.label_rows))
    bookkeeping = set(layout.bookkeeping) - {None}
    if "id" not in given and ("id" in layout.roles or tables[0].find("id") in bookkeeping):
        sources.pop("id", None)
    return Inputs(
        predictions=tables[0],
        labels=tables[-1],
        given=given,
        sources={role: source for role, source in layout.roles.items() if source is not None}
        | sources,
        layout=layout,
        notes=(*notes, *layout.notes),
        labels_apart=labels is not None,
    )


def _listed_apart(given: Mapping[str, Any], tables: Sequence[InputFrame]) -> dict[str, Any]:
    """Each group in a role of its own, and a key of one column as that column."""
    key = several_columns(given.get("id"), tables)
    return with_groups_apart(given, tables) | ({"id": key[0]} if len(key) == 1 else {})


def _tables(
    predictions: Data | InputFrame | None,
    labels: Data | InputFrame | None,
    given: dict[str, Any],
    outcome: Outcome,
) -> tuple[tuple[InputFrame, ...], list[str]]:
    """The frames, predictions first. Data without column names goes into `given` as a role."""
    if outcome == ANYTHING and labels is None and "y_true" not in given:
        outcome = VALUES
    tables: list[InputFrame] = []
    notes: list[str] = []
    for name, data in (("predictions", predictions), ("labels", labels)):
        if data is None:
            continue
        refuse_dask(data, name)
        roles = PREDICTION_ROLES if name == "predictions" else ("y_true",)
        unclaimed = not any(role in given for role in roles)
        if unclaimed and not (isinstance(data, InputFrame) or is_table(data)):
            _claim(data, name, given, outcome)
            continue
        table = data if isinstance(data, InputFrame) else InputFrame.of(data, name)
        assert table.frame is not None
        notes += reading_notes(table.frame)
        if table.details.get("lines") and table.columns == ["text"]:
            role = "y_pred" if name == "predictions" else "y_true"
            table = replace(table, frame=table.frame.set_axis([role], axis=1))
        if unclaimed and name == "labels" and outcome.labelled and _is_lone(table, tables, given):
            given["y_true"] = table.columns[0]
            notes.append(
                f"{table.columns[0]!r}, the only column of the labels, was taken as y_true."
            )
            tables.append(table)
        elif unclaimed and table.columns and _is_numbered(table.columns):
            _claim(
                as_array(table.frame, name) if table.index is None else table.frame,
                name,
                given,
                outcome,
            )
        else:
            tables.append(table)
    return tuple(tables) or (_table_of_arrays(given),), notes


def _is_lone(table: InputFrame, others: list[InputFrame], given: Mapping[str, Any]) -> bool:
    """Whether the labels are one column, which has no other role and no rival."""
    rival = any(other.find("y_true") for other in others)
    if rival or len(table.columns) != 1 or _is_numbered(table.columns):
        return False
    if _NO_LABEL.search(header_key(table.columns[0])):
        return False
    taken = [source for source in given.values() if is_name(source)]
    if any(table.find(name) is not None for name in (*ROLE_NAMES, *taken)):
        return False
    truth = next((other.find("truth") for other in others), None)
    if truth is not None and table.find("truth") is None:
        raise InputError(
            f"The label could be {truth!r} in predictions or {table.columns[0]!r} in labels. "
            "Name it with y_true."
        )
    return True


def _is_numbered(labels: list[Hashable]) -> bool:
    return all(str(label) == str(position) for position, label in enumerate(labels))


def _claim(data: Any, name: str, given: dict[str, Any], outcome: Outcome) -> None:
    array = as_array(data, name)
    if array.ndim not in (1, 2):
        raise InputError(f"{name} must be a frame, an array or a path; got {shown(data)}.")
    called = header_key(getattr(data, "name", None) or "")
    if called in (PREDICTION_ROLES if name == "labels" else ("y_true",)) and called != "value":
        raise InputError(
            f"The {name} are called {called!r}. Unlike scikit-learn, geinfer takes the predictions "
            "first; to be safe, give them by keyword, as y_true= and y_pred=."
        )
    if name == "labels":
        role = "y_true"
    elif array.ndim == 2 and array.shape[-1] > 1:
        role = next((r for r in outcome.roles if ROLES[r].shape == "per_class"), "y_prob")
    else:
        role = outcome.roles[0]
    given[role] = data if isinstance(data, pd.Series | pd.DataFrame) else array


def _table_of_arrays(given: dict[str, Any]) -> InputFrame:
    arrays = {}
    for role in ("y_true", *given):
        source = given.get(role)
        parts = list(source.values()) if isinstance(source, Mapping) else [source]
        if ROLES[role].shape == "columns":
            parts = several_columns(source, ()) or parts
        if takes_columns(role) and parts and parts[0] is not None:
            arrays[role] = parts[0]
    if not arrays:
        raise InputError("No data was given. Pass a frame or a path, or arrays such as y_true=.")
    for role, source in arrays.items():
        if is_name(source):
            raise InputError(f"{role}={source!r} names a column, but no frame was given.")
    indexed = [role for role, source in arrays.items() if index_of(source) is not None]
    first = (indexed or list(arrays))[0]
    if hasattr(arrays[first], "columns"):
        length = InputFrame.of(arrays[first], first).length
    elif (array := as_array(arrays[first], first)).ndim:
        length = len(array)
    else:
        raise InputError(f"{first} must be an array; got {shown(arrays[first])}.")
    return InputFrame(name=first, length=length, index=index_of(arrays[first]))


def by_default_name(
    predictions: InputFrame, labels: InputFrame, given: Mapping[str, Any]
) -> dict[str, Any]:
    """The roles that were not given, and whose columns have their default names."""
    if predictions.frame is None:
        return {}
    # A column that was named as one outcome, as in y_prob="y_pred", is not also another.
    outcomes = [given.get(role) for role in ("y_true", *PREDICTION_ROLES)]
    claimed = {source for source in outcomes if isinstance(source, str)}
    if any(_id_names_units(table, given) for table in (labels, predictions)):
        claimed.add("id")
    found: dict[str, Any] = {}
    for role in ROLES.values():
        name = role.default_name
        if name is None or role.name in given or name in claimed:
            continue
        tables = (predictions,) if role.part == "prediction" else (labels, predictions)
        if role.part == "design":
            if column_without_role(labels, predictions, given, name):
                found[role.name] = name
        elif any(table.find(name) for table in tables):
            found[role.name] = name
    for name in PROBABILITIES.roles:
        if name not in found and (columns := per_class_columns(predictions.columns, name)):
            found[name] = columns
    return found


def column_without_role(
    labels: InputFrame, predictions: InputFrame, sources: Mapping[str, Any], name: str
) -> bool:
    """Whether a frame has a column of this name, which `sources` gives no part to play."""
    taken = {header_key(source) for source in sources.values() if isinstance(source, str)}
    present = {header_key(label) for table in (labels, predictions) for label in table.columns}
    return name in present - taken


def _id_names_units(table: InputFrame, given: Mapping[str, Any]) -> bool:
    """With group="id", a column of that name that repeats is no row identity."""
    named = any(
        isinstance(source := given.get(role), str) and header_key(source) == "id"
        for role in DESIGN_ROLES
    )
    label = table.find("id") if named else None
    return label is not None and bool(UNIQUE.broken(table.cells(label)).any())


_IN_WORDS = {
    "y_true": "the labels (y_true)",
    "y_pred": "predictions (y_pred)",
    "y_prob": "probabilities (y_prob, or y_prob_<class> for each class)",
    "y_logit": "logits (y_logit)",
    "y_score": "scores (y_score)",
    "value": "a value for each row (value)",
}


def assign(inputs: Inputs, outcome: Outcome) -> Assignment:
    """Find every field. Raises one `InputError` for all that can't be found."""
    problems, sources = Problems(), inputs.sources
    _check_settings(inputs.given, outcome)
    if outcome == ANYTHING and "threshold" in sources:
        outcome = AsGiven("y_pred")
    cut = "threshold" in sources and outcome.uses_cut_off
    role = _role_to_cut(inputs) if cut else prediction_role(inputs, outcome)
    if role is None and "value" in inputs.given and "y_true" not in sources:
        raise InputError(
            "This metric compares predictions with labels, and value= gives rows that are already "
            'scored. To average those scores, use metric="mean" (--metric mean).'
        )
    kinds = [kind for kind in inputs.prediction_roles if kind != "value"]
    if outcome == ANYTHING and role != "value" and len(kinds) > 1:
        problems.add(
            f"The data has {' and '.join(kinds)}, and your function doesn't say which it reads. "
            f"Say so, as in SetMetric(f, needs={kinds[1]!r}) or RowMetric(f, needs={kinds[1]!r})."
        )
    fields: dict[str, Field] = {}
    labelled = outcome.labelled and role != "value"
    if labelled and "y_true" not in sources:
        problems.add(_lacking(inputs, ("y_true",), inputs.tables))
    for name in (*(("y_true",) if labelled else ()), "proxy", "follow_up", *DESIGN_ROLES):
        if name in sources:
            with problems:
                fields[name] = find_field(name, sources[name], inputs.tables)
    predicted: list[Field] = []
    notes: list[str] = []
    classes, prediction_ids = None, None
    if role is None:
        problems.add(_lacking(inputs, outcome.roles, (inputs.predictions,)))
    else:
        with problems:
            predicted, classes = prediction_fields(role, sources[role], inputs.predictions)
            if cut and role == "y_pred":
                role, predicted = "y_score", [_as_score(predicted[0])]
    with problems:
        ids, notes = find_ids(inputs)
        fields = ({"id": ids[0]} if ids else {}) | fields
        prediction_ids = ids[1] if len(ids) == 2 else None
    problems.raise_if_any()

    notes += _weight_notes(inputs)
    settled = outcome.settled(fields.get("y_true"), predicted)
    if outcome.verbatim or (outcome.for_function and settled == CLASSES and role == "y_pred"):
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
        need=settled,
        predicted=predicted,
        probability_classes=classes,
        probability_name=predicted[0].label
        or _own_name(sources.get("y_logit" if role == "y_logit" else "y_prob")),
        fields=fields,
        prediction_ids=prediction_ids,
        settings={name: sources[name] for name in SETTINGS if name in sources},
        notes=tuple(notes),
        for_function=outcome.for_function,
    )


def _check_settings(given: Mapping[str, Any], outcome: Outcome) -> None:
    """Refuse what the outcome would otherwise ignore."""
    if "follow_up" in given and not outcome.censored:
        raise InputError(
            "This metric doesn't allow for censoring: it would read a row whose follow-up ended "
            "early as one without the event. Choose a metric that takes follow_up=."
        )
    if "follow_up" not in given and (outcome.censored or "horizon" in given):
        raise InputError(
            "Name the time to the event or to censoring with follow_up= (--follow-up)."
        )
    for name in ("threshold", "prevalence"):
        if name in given and not (outcome.has_classes or outcome.for_function):
            raise InputError(
                f"{name}= is for metrics of classes, and this one reads {outcome.name}. "
                "Leave it out."
            )
    if "prevalence" in given:
        check_share("prevalence", given["prevalence"])
        if other := next((name for name in ("proxy", "follow_up") if name in given), None):
            raise InputError(f"prevalence= needs every row's class, which {other}= leaves unknown.")


def _role_to_cut(inputs: Inputs) -> str | None:
    """The prediction that a threshold turns into classes."""
    roles = [r for r in (*PROBABILITIES.roles, "y_score", "y_pred") if r in inputs.prediction_roles]
    if "y_pred" in inputs.given and len(roles) > 1:
        raise InputError(
            f"y_pred= and threshold= on {roles[0]} each give the classes; give only one."
        )
    return roles[0] if roles else None


def _as_score(field: Field) -> Field:
    """Predictions of no stated kind, such as a bare array, can be cut unless they are classes."""
    if not (as_numbers(field.whole) % 1 > 0).any():
        raise InputError(
            f"threshold= applies to probabilities or scores, and {field.name} holds classes. "
            "Name the probabilities or scores with y_prob= or y_score=, or leave the threshold out."
        )
    return replace(field, role="y_score")


def assign_headers(
    frames: Sequence[InputFrame], roles: Mapping[str, Any], outcome: Outcome
) -> tuple[Inputs, Assignment]:
    """Assign the roles by the columns' names and types alone. The predictions come first."""
    given, first, last = _listed_apart(given_roles(roles), frames), frames[0], frames[-1]
    sources = by_default_name(first, last, given) | given
    inputs = Inputs(
        predictions=first, labels=last, given=given, sources=sources, layout=Layout(), notes=()
    )
    return inputs, assign(inputs, outcome)


def prediction_fields(
    role: str, source: Any, table: InputFrame
) -> tuple[list[Field], list[Hashable] | None]:
    """The fields of a prediction role, and the class of each where its columns name them."""
    several = ROLES[role].shape == "per_class"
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
        columns = list(np.asarray(array).T)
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
    return re.sub("^y_(prob|logit|score)_", "", label) if isinstance(label, str) else label


def prediction_role(inputs: Inputs, outcome: Outcome) -> str | None:
    """The role that serves the outcome, if any does."""
    available = [role for role in outcome.roles if role in inputs.prediction_roles]
    if outcome == ANYTHING and "y_true" not in inputs.sources and "value" in available:
        return "value"
    if available[:1] == ["y_score"] and len(available) > 1 and outcome != ANYTHING:
        scores, probabilities = (
            prediction_fields(role, inputs.sources[role], inputs.predictions)[0]
            for role in available[:2]
        )
        return available[1] if len(probabilities) > 2 and len(scores) == 1 else "y_score"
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


def find_ids(inputs: Inputs) -> tuple[list[Field], list[str]]:
    """The id of the labels, then that of the predictions if the two frames join on it."""
    source, tables = inputs.sources.get("id"), inputs.tables
    if source is None:
        return [], []
    parts = several_columns(source, tables)
    if len(tables) == 1 or not all(map(is_name, parts or [source])):
        return [find_field("id", source, tables)], []
    if parts:
        return [find_field("id", source, (table,)) for table in tables], []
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


def _lacking(inputs: Inputs, roles: tuple[str, ...], tables: tuple[InputFrame, ...]) -> str:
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
        return f"{needed} Give {roles[0]} as an array with one entry for each row."
    if roles == ("y_true",) and inputs.predictions.details.get("lines") and not inputs.labels_apart:
        return (
            f"This metric needs the references, and {inputs.predictions.name} has only outputs. "
            "Give the references as the second argument or, for geinfer compare, as --labels."
        )
    if "y_score" in inputs.given and "y_prob" in roles:
        return f"{needed} Scores only rank: use auc or average_precision, or convert them first."
    if tables == (inputs.predictions,) != inputs.tables and any(map(inputs.labels.find, roles)):
        return f"{needed} They are in {inputs.labels.name}: give the predictions first."
    free = [c for table in tables for c in table.columns if c not in ("id", *_IN_WORDS)]
    hint = nearest_hint(roles[0], free)
    if roles != ("y_true",) and "value" in inputs.sources and "y_pred" not in inputs.sources:
        hint += ' For values computed elsewhere, use metric="mean" (--metric mean).'
    elif roles == ("y_true",) and inputs.labels is inputs.predictions:
        hint += ' If each row is already scored, use metric="mean" (--metric mean).'
    flag = roles[0].replace("_", "-")
    return f"{needed}{hint} Name the column with {roles[0]}= (--{flag}). {columns_present(tables)}"
