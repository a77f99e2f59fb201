"""The one way in: from the caller's frames and roles to validated rows.

`bind` finds the columns (`assignment`), checks them (`validation`), puts each label beside its
prediction (`joining`) and makes the arrays that a metric reads (`outcomes`).
"""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from geinfer.arrays import AnyArray, FloatArray, IntArray
from geinfer.data.assignment import Inputs, assign, gather, prediction_role
from geinfer.data.classes import declared_classes, refuse_recoded
from geinfer.data.frames import (
    Column,
    Data,
    Field,
    InputFrame,
    as_frame,
    find_field,
    header_key,
    is_table,
    path_of,
    per_class_columns,
    read_paths,
    refuse_loose_array,
    several_columns,
)
from geinfer.data.joining import (
    Join,
    compare_copy_of_labels,
    count_notes,
    join,
    refuse_rival_labels,
)
from geinfer.data.keys import encode, encode_times, outermost
from geinfer.data.layouts.base import Folds
from geinfer.data.observations import Observations, OtherColumns, present
from geinfer.data.outcomes import (
    ANYTHING,
    CLASSES,
    NUMBERS,
    OUTCOMES,
    PROBABILITIES,
    SCORES,
    VALUES,
    AsGiven,
    Assignment,
    Outcome,
    Task,
    observe,
    placeholder_labels,
)
from geinfer.data.prevalence import at_prevalence
from geinfer.data.proxy import in_one_frame, observe_with_proxy, with_gaps_filled
from geinfer.data.roles import (
    DESIGN_ROLES,
    GROUP_ROLES,
    PREDICTION_ROLES,
    ROLES,
    column_names,
    is_name,
    is_names,
    takes_columns,
)
from geinfer.data.rules import CLASS, SOME_WEIGHT, Problems
from geinfer.data.training import TrainingSets
from geinfer.data.validation import WAIVED, validate
from geinfer.data.vectors import (
    Vector,
    absent,
    as_numbers,
    as_series,
    listed,
    take_or_missing,
)
from geinfer.errors import InputError
from geinfer.io.harness_logs import MAIN_SCORE
from geinfer.options import Missing
from geinfer.records.estimate import RowCounts
from geinfer.wording import counted

_FEW_CLASSES = 10
_EXACT_HITS_OF_A_CLASSIFIER = 0.2


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Bound:
    """The kept rows, in the order of the labels frame or of the only frame."""

    observations: Observations
    notes: tuple[str, ...]
    _inputs: Inputs
    _assignment: Assignment
    _kept: Join

    @property
    def prediction_role(self) -> str:
        """The role that the predictions were read in."""
        return self._assignment.predicted[0].role

    @property
    def outcome(self) -> Outcome:
        """What the observations hold; never `AsGiven`."""
        return self._assignment.need

    @property
    def folds(self) -> Folds | None:
        """The resampling behind the predictions, if they are out of fold."""
        return self._inputs.layout.folds

    @property
    def implied(self) -> Mapping[str, Any]:
        """The `bounds` and `higher_is_better` of the values, where their log shows them."""
        return self._inputs.layout.implied

    @property
    def rows(self) -> RowCounts:
        """Where every row went."""
        return self._kept.counts

    @property
    def columns(self) -> dict[str, str]:
        """The column that took each role, for the roles that came from frames."""
        return self._assignment.columns

    @cached_property
    def positions(self) -> IntArray:
        """Each kept row's 0-based position in the labels frame as passed, ascending."""
        rows = self._kept.label_rows
        return self.joined_positions if rows is None else self.joined_positions[rows]

    def column(self, column: Column, role: str = "by") -> "pd.Series[Any]":
        """A column of either frame, or an array as long as the labels, in the kept rows."""
        field = find_field(role, column, self._inputs.tables)
        refuse_loose_array(role, column, self._inputs.tables, self._kept.partner)
        name = getattr(column, "name", None) if field.label is None else field.label
        return as_series(self._kept.of(field), name)

    def before_dropping(self, column: Column) -> "pd.Series[Any]":
        """The same column in all the rows of its own frame that `where` selects."""
        return as_series(find_field("by", column, self._inputs.tables).values, None)

    def role_values(self, role: str) -> "pd.Series[Any] | None":
        """The id, label, weight, group, strata or time of the kept rows, as they were written."""
        if role == "strata" and self.observations.prevalence is not None:
            codes = self.observations.strata
            return None if codes is None else as_series(codes, role)
        field = self._descriptive_fields.get(role)
        return None if field is None else as_series(self._kept.of(field), self.joined_roles[role])

    def trained_on(self, training: TrainingSets) -> "Bound":
        """The same rows, with the labels of those training sets that have the label's column."""
        if self.outcome != NUMBERS:
            return self
        own = self._assignment.fields["y_true"].label
        name = getattr(self._inputs.sources["y_true"], "name", None) if own is None else own
        labels = training.labels("y_true" if name is None else name)
        data = replace(self.observations, train_labels=labels)
        return replace(self, observations=data)

    def joined(self) -> pd.DataFrame:
        """Every row of the labels that `where` selects, with the predictions' other columns.

        Rows that `missing` dropped are included. Roles given as arrays become columns, except
        for the predictions.
        """
        labels, predictions = self._inputs.labels, self._inputs.predictions
        added: dict[Hashable, Vector] = (
            {
                label: take_or_missing(predictions.cells(label), self._kept.partner)
                for label in predictions.columns
                if labels.find(label) is None
            }
            if predictions is not labels
            else {}
        )
        for role, field in self._descriptive_fields.items():
            if field.label is None and not _is_named_key(field):
                added[self.joined_roles[role]] = field.values
        frame = pd.DataFrame(index=range(labels.n)) if labels.frame is None else labels.frame
        if labels.frame is not None and labels.selected is not None:
            frame = frame.iloc[labels.selected]
        columns = [as_series(cells, label) for label, cells in added.items()]
        joined = pd.concat([frame.reset_index(drop=True), *columns], axis=1)
        joined.attrs = dict(frame.attrs)
        return joined

    @cached_property
    def joined_positions(self) -> IntArray:
        """Where each row of `joined` stands in the labels frame as passed."""
        labels = self._inputs.labels
        return np.arange(labels.length) if labels.selected is None else labels.selected

    @property
    def joined_index(self) -> "pd.Index[Any] | None":
        """The caller's index of the rows of `joined`, if it says which row is which."""
        index = self._inputs.labels.index
        return None if index is None else index[self.joined_positions]

    @cached_property
    def joined_roles(self) -> Mapping[str, Hashable]:
        """The label in `joined` of the id, the label, and the design's roles.

        For a key of several columns, it is the tuple of their labels.
        """
        taken = {label for table in self._inputs.tables for label in table.columns}
        labels: dict[str, Hashable] = {}
        for role, field in self._descriptive_fields.items():
            spare = f"{role} (given)" if role in taken else role
            own = field.labels if _is_named_key(field) else field.label
            labels[role] = spare if own is None else own
        return labels

    @cached_property
    def non_features(self) -> frozenset[Hashable]:
        """The labels in `joined` of predictions, weights, `where` and a tool's bookkeeping."""
        inputs = self._inputs
        names: list[Any] = [*inputs.layout.bookkeeping, *inputs.given.get("where", ())]
        for role in PREDICTION_ROLES:
            # An unused column called "value" may well be a feature.
            if role != "value" or self.outcome == VALUES or role in inputs.given:
                source = inputs.sources.get(role)
                names += source.values() if isinstance(source, Mapping) else [source]
        found = {table.find(n) for n in filter(is_name, names) for table in inputs.tables}
        found.add(self.joined_roles.get("weight"))
        found.update(part.label for f in self._assignment.fields.values() for part in f.parts)
        described = {label for role, label in self.joined_roles.items() if role != "weight"}
        return frozenset(found - described - {None})

    @cached_property
    def _descriptive_fields(self) -> dict[str, Field]:
        """A metric of values reads no label, but the audit and slices may."""
        fields, sources = dict(self._assignment.fields), self._inputs.sources
        if "y_true" in sources and "y_true" not in fields:
            fields["y_true"] = find_field("y_true", sources["y_true"], self._inputs.tables)
        return fields


def bind(
    predictions: Data | InputFrame | None,
    labels: Data | None,
    roles: Mapping[str, Any],
    outcome: Outcome,
    missing: Missing = "raise",
    *,
    by_schema: bool = True,
) -> Bound:
    """Validate the data for an `outcome`, and put each label beside its prediction.

    Either frame may be None, if the other holds both or the roles are arrays. Raises one
    `InputError` that lists every problem. The caller's data is never changed.

    >>> rows = bind({"id": [2, 1], "y_pred": [5, 3]}, {"id": [1, 2], "y_true": [3, 4]}, {}, NUMBERS)
    >>> rows.observations.y_pred.tolist()
    [3.0, 5.0]
    """
    reading = outcome.read_options(roles)
    frames = read_paths(predictions, reading), read_paths(labels, reading)
    return Intake(*frames, roles, missing, by_schema=by_schema).bind(outcome)


class Intake:
    """The caller's data, read and joined once, from which several outcomes can be bound."""

    def __init__(
        self,
        predictions: Data | None,
        labels: Data | None,
        roles: Mapping[str, Any],
        missing: Missing = "raise",
        training: TrainingSets | None = None,
        *,
        by_schema: bool = True,
    ) -> None:
        self._training, self._by_schema = training or TrainingSets(), by_schema
        self._predictions, self._labels = (
            InputFrame.of(data, name) if data is not None and is_table(data) else data
            for data, name in ((predictions, "predictions"), (labels, "labels"))
        )
        self._roles, self._missing = roles, missing
        self._bound: dict[Outcome, Bound] = {}
        self._joins: dict[Hashable, Join] = {}

    def bind(self, outcome: Outcome) -> Bound:
        """The rows for one outcome. Under ``missing="drop"``, another may keep other rows."""
        if outcome not in self._bound:
            self._bound[outcome] = self._bind(outcome, self._missing).trained_on(self._training)
        return self._bound[outcome]

    def implied(self) -> Mapping[str, Any]:
        """`Bound.implied`, before any metric is known."""
        table = self._predictions
        logged = isinstance(table, InputFrame) and (
            "log" in table.details or MAIN_SCORE in table.columns
        )
        return self.bind(VALUES).implied if logged else {}

    def available(self) -> tuple[tuple[Outcome, ...], Task]:
        """The outcomes that the data can serve, and the task that it most likely comes from.

        Whole numbers count as classes too where there are few of them, or where the predictions
        often hit them exactly. Raises `InputError` if the data serves none.
        """
        inputs = self._gather(ANYTHING)
        readers: dict[str, Outcome] = {"y_pred": AsGiven("y_pred"), "y_score": SCORES}
        readers |= dict.fromkeys(PROBABILITIES.roles, AsGiven("y_prob"))
        first = assign(inputs, readers.get(prediction_role(inputs, ANYTHING) or "", ANYTHING)).need
        if first == VALUES:
            return (VALUES,), "values"
        served = [each for each in OUTCOMES if set(each.roles) & set(inputs.prediction_roles)]
        if "threshold" in inputs.given:
            served = [each for each in OUTCOMES if each in (*served, CLASSES)]
        if first != NUMBERS:
            return tuple(each for each in served if each != NUMBERS), "classification"

        seen = self._bind(NUMBERS, "drop").observations
        y_true, y_pred = present(seen.y_true), present(seen.y_pred)
        whole = not (np.mod(y_true, 1).any() or np.mod(y_pred, 1).any())
        classified = SCORES in served or (whole and _look_like_classes(y_true, y_pred))
        if not (whole and classified):
            served.remove(CLASSES)
        return tuple(served), "classification" if classified else "regression"

    def _gather(self, outcome: Outcome) -> Inputs:
        inputs = gather(self._predictions, self._labels, self._roles, outcome)
        if "proxy" in inputs.given and len(inputs.tables) == 2:
            return gather(in_one_frame(inputs), None, inputs.given, outcome)
        return inputs

    def _bind(self, outcome: Outcome, missing: Missing) -> Bound:
        inputs = self._gather(outcome)
        if missing == "raise" and inputs.layout.leaves_out_unscored:
            missing = "drop"
        assignment, labelled = assign(inputs, outcome), None
        if "proxy" in assignment.fields:
            assignment, labelled = with_gaps_filled(assignment)
        ids = [] if assignment.prediction_ids is None else [assignment.prediction_ids]
        fields = [*assignment.fields.values(), *assignment.predicted, *ids]
        problems = Problems()
        problems.add(*validate(fields, assignment.need, WAIVED[missing], by_schema=self._by_schema))
        valid = not problems

        with problems:
            kept = join(inputs, assignment, missing, self._joins).applying(missing, assignment)
            problems.add(*kept.problems)
            dropping_notes: list[str] = []
            if valid and missing == "drop" and kept.counts.scored:
                assignment, dropping_notes = _without_placeholders(assignment, kept)
                kept = kept.applying(missing, assignment) if dropping_notes else kept
            if not kept.counts.scored:
                problems.raise_if_any()
                raise InputError("No row has both a label and a prediction.")
            with problems:
                design, design_notes = _design(assignment, kept, complete=not problems)
            truth = assignment.fields.get("y_true")
            y_true = None if truth is None else kept.of(truth)
            if truth is not None:
                refuse_rival_labels(inputs, truth, kept)
            copy_notes = compare_copy_of_labels(inputs, assignment, kept)
            for role in ("y_true", *DESIGN_ROLES):
                refuse_loose_array(role, inputs.given.get(role), inputs.tables, kept.partner)
            predicted = kept.predictions(assignment)
            if valid and labelled is not None:
                stand_ins = kept.of(assignment.fields["proxy"])
                observations, outcome_notes = observe_with_proxy(
                    assignment, y_true, predicted, stand_ins, np.asarray(kept.of(labelled))
                )
            elif valid or _has_real_classes(assignment, y_true, predicted):
                observations, outcome_notes = observe(assignment, y_true, predicted)
                _compare_classes(assignment, observations)
        problems.raise_if_any()

        others = _other_columns(inputs, assignment, kept)
        assignment, design = _without_nested(assignment, design)
        observations = replace(observations, unscored=kept.unscored, others=others, **design)
        observations = outcome.completed(observations, assignment, kept.of)
        if outcome.censored:
            observations = replace(observations, follow_up=_follow_up(assignment, kept))
        if (prevalence := assignment.number("prevalence")) is not None:
            observations, note = at_prevalence(observations, prevalence)
            design_notes.append(note)
        notes = (*inputs.notes, *assignment.notes, *kept.notes, *copy_notes, *dropping_notes)
        return Bound(
            observations=observations,
            notes=tuple(
                dict.fromkeys((*notes, *count_notes(kept.counts), *outcome_notes, *design_notes))
            ),
            _inputs=inputs,
            _assignment=assignment,
            _kept=kept,
        )


def _follow_up(assignment: Assignment, kept: Join) -> FloatArray:
    field, horizon = assignment.fields["follow_up"], assignment.number("horizon")
    times = as_numbers(kept.of(field))
    if horizon is not None and not 0 < horizon <= times.max():
        raise InputError(
            f"horizon must be above 0 and within the follow-up; got {horizon:g}, and {field.name} "
            f"ends at {times.max():g}. Give both in the same unit."
        )
    return times


def _is_named_key(field: Field) -> bool:
    return 0 < len(field.parts) == len(field.labels)


def _other_columns(inputs: Inputs, assignment: Assignment, kept: Join) -> OtherColumns:
    names: list[Any] = [*inputs.layout.bookkeeping, *inputs.given.get("where", ())]
    for role, source in inputs.sources.items():
        if role != "id" and takes_columns(role):
            names += source.values() if isinstance(source, Mapping) else column_names(source)
    key = assignment.fields.get("id")
    taken = {*filter(is_name, names), *(f.label for f in (key, *assignment.predicted) if f)}
    unwanted = set(map(header_key, taken - {None}))
    readers = {
        str(label): partial(_kept_cells, kept, table, label)
        for table in reversed(inputs.tables)
        for label in table.columns
        if header_key(label) not in unwanted
    }
    for number, part in enumerate(key.parts if key else (), 1):
        if part.label is None:
            readers[f"part {number} of id"] = partial(kept.of, part)
    return OtherColumns(readers)


def _kept_cells(kept: Join, table: InputFrame, label: Hashable) -> Vector:
    cells = kept.of(Field(role="by", table=table, whole=table.whole(label), label=label))
    # Much of pandas refuses floats of 16 bits.
    return as_numbers(cells) if cells.dtype == np.float16 else cells


def _without_nested(
    assignment: Assignment, design: dict[str, Any]
) -> tuple[Assignment, dict[str, Any]]:
    """Of units that lie within others, only the outer ones count."""
    given = [role for role in GROUP_ROLES if role in design]
    if len(given) < 2:
        return assignment, design
    outer = [given[position] for position in outermost([design[role] for role in given])]
    fields = {role: field for role, field in assignment.fields.items() if role not in given}
    arrays = {role: codes for role, codes in design.items() if role not in given}
    for role, source in zip(GROUP_ROLES, outer, strict=False):
        fields[role], arrays[role] = replace(assignment.fields[source], role=role), design[source]
    notes = [
        f"{assignment.fields[role].name} "
        + ("is nested in another group" if design[role].any() else "has one value")
        + ", so grouping by it changes nothing."
        for role in given
        if role not in outer
    ]
    return replace(assignment, fields=fields, notes=(*assignment.notes, *notes)), arrays


def _look_like_classes(y_true: AnyArray, y_pred: AnyArray) -> bool:
    if np.mean(y_true == y_pred) >= _EXACT_HITS_OF_A_CLASSIFIER:
        return True
    distinct = len(np.union1d(y_true, y_pred))
    return distinct <= max(2, min(_FEW_CLASSES, len(y_true) // 2))


def _without_placeholders(assignment: Assignment, kept: Join) -> tuple[Assignment, list[str]]:
    """Make missing the labels that only stand for a missing one."""
    if (truth := assignment.fields.get("y_true")) is None:
        return assignment, []
    predicted = kept.predictions(assignment)
    names, marked = placeholder_labels(assignment, kept.of(truth), predicted)
    if not names:
        return assignment, []
    rows = kept.label_rows if truth.table is kept.labels else kept.prediction_rows
    sources = np.arange(len(truth.whole))
    sources[truth.table.positions(np.flatnonzero(marked) if rows is None else rows[marked])] = -1
    blanked = replace(truth, whole=take_or_missing(truth.whole, sources))
    note = f"The label {listed(names)} is never predicted, and was taken as missing."
    return replace(assignment, fields={**assignment.fields, "y_true": blanked}), [note]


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
    if y_true is None or not assignment.need.has_classes or CLASS.broken(y_true).any():
        return False
    if assignment.predicted[0].role == "y_pred":
        return not CLASS.broken(predicted[0]).any()
    return all(np.isfinite(as_numbers(column)).all() for column in predicted)


def _design(
    assignment: Assignment, kept: Join, *, complete: bool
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
        narrowed = complete and kept.label_rows is not None
        if role == "weight" and narrowed and SOME_WEIGHT.broken(values).any():
            raise InputError(f"{field.name} is 0 in every complete row. {SOME_WEIGHT.remedy}")
        arrays[role], decided = design_array(field, values)
        notes += decided
    return arrays, notes


def design_array(field: Field, values: Vector) -> tuple[AnyArray, tuple[str, ...]]:
    """Some values of a design role as `Observations` holds them, with notes."""
    coding = present(ROLES[field.role].coding)
    if coding == "numbers":
        return as_numbers(values), ()
    if coding == "times":
        return encode_times(values, name=field.name).codes[0], ()
    keys = encode(values, kind=coding)
    return keys.codes[0], keys.notes


def crossed_refusal(doing: str) -> InputError:
    """The error of whatever can't use crossed units."""
    return InputError(
        f"{doing} one kind of unit together, and group lists several. Give the one that will be "
        "new when the model is used or, if they are nested, the outer one. Crossed units are for "
        "estimate, compare and summarize."
    )


def sole_group(source: Any, table: InputFrame, doing: str) -> Any:
    """The column that ``group=`` gives, for whatever can't use crossed units."""
    units = several_columns(source, (table,))
    if len(units) > 1:
        raise crossed_refusal(doing)
    return units[0] if units else source


@dataclass(frozen=True, kw_only=True, eq=False)
class BoundSet:
    """One data set of an audit or a split, with its roles' values as they were written."""

    name: str
    frame: pd.DataFrame
    values: dict[str, Vector]
    columns: dict[str, Hashable]
    """The column or index level behind each role that is no array."""
    by_class: dict[Hashable, Vector]
    """`y_prob`, where it has a column for each class."""
    taken: frozenset[Hashable]
    """The frame's columns that took a role, and so are no features."""


def bind_set(
    data: Data, name: str, roles: Mapping[str, Any], *, optional: Collection[str] = ()
) -> BoundSet:
    """Find the roles in one data set. Cells are not validated, and may be missing.

    Each role is a column's name, an array that pairs by position, or None for the column with the
    role's default name, if there is one. A column named for an `optional` role may be absent.
    """
    frame = as_frame(data, name)
    table = replace(InputFrame.of(frame, name), name=path_of(frame) or name, index=None)
    found: dict[str, Field] = {}
    by_class: dict[Hashable, Field] = {}
    for role, given in roles.items():
        source = ROLES[role].default_name if given is None else given
        if role == "y_prob" and given is None:
            source = per_class_columns(table.columns, role) or source
        if role == "y_prob" and isinstance(source, Mapping):
            by_class = {key: find_field(role, each, (table,)) for key, each in source.items()}
            continue
        if role == "group":
            source = sole_group(source, table, "A split keeps")
        lacking = is_names(source) and any(table.find(n) is None for n in column_names(source))
        if source is not None and not (lacking and (given is None or role in optional)):
            found[role] = find_field(role, source, (table,))
    if len(by_class) == 1:
        found["y_prob"] = by_class.popitem()[1]
    labels = {label for field in (*found.values(), *by_class.values()) for label in field.labels}
    return BoundSet(
        name=name,
        frame=frame,
        values={role: field.values for role, field in found.items()},
        columns={role: field.label for role, field in found.items() if field.label is not None},
        by_class={key: field.values for key, field in by_class.items()},
        taken=frozenset(label for label in frame.columns if label in labels),
    )
