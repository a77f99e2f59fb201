"""Binding what resampling reads: a learner's X and y, or a table of out-of-fold results."""

import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from geinfer.arrays import BoolArray, IntArray
from geinfer.data.assignment import gather
from geinfer.data.binding import Bound, bind, crossed_refusal, design_array, sole_group
from geinfer.data.classes import (
    classes_as_given,
    declared_classes,
    find_classes,
    placeholders,
    positive_code,
)
from geinfer.data.frames import (
    Column,
    Data,
    Field,
    InputFrame,
    as_frame,
    find_field,
    header_key,
    index_of,
    is_table,
    match_column,
    path_of,
    read_deferring,
    read_paths,
    reading_notes,
)
from geinfer.data.keys import encode
from geinfer.data.layouts.base import Layout
from geinfer.data.layouts.folds import fold_codes, names_parts
from geinfer.data.observations import Observations
from geinfer.data.outcomes import CLASSES, NUMBERS, VALUES, AsGiven, Outcome
from geinfer.data.roles import (
    DESIGN_ROLES,
    FOLD_ROLES,
    FOLD_TAGS,
    LEARNER_ROLES,
    is_name,
    takes_columns,
)
from geinfer.data.rules import UNIQUE
from geinfer.data.validation import WAIVED, validate
from geinfer.data.vectors import (
    Vector,
    absent,
    as_given,
    as_numbers,
    as_vector,
    library_of,
    listed,
    not_numbers,
    refuse_dask,
)
from geinfer.errors import InputError
from geinfer.io.context import require_settled
from geinfer.options import Missing
from geinfer.records.estimate import RowCounts
from geinfer.wording import counted


@dataclass(frozen=True, kw_only=True, eq=False)
class LabelledData:
    """The labelled rows that a learner is resampled on, with its features in their own type."""

    X: Any
    y: Any
    """The labels as the learner gets them."""
    labels: Observations
    """The labels, groups and times as numbers or codes."""
    code_of: Mapping[Hashable, int] = field(default_factory=dict)
    """The class code of each label as it was written."""
    outcome: Outcome
    """What the metric that it was bound for reads."""
    ids: Vector | None = None
    """The ids as they were written, if there are any."""
    positions: IntArray
    """Where each row stands in X as passed."""
    rows: RowCounts
    columns: Mapping[str, str]
    notes: tuple[str, ...]

    @property
    def n(self) -> int:
        """The number of rows."""
        return self.labels.n

    @property
    def n_units(self) -> int:
        """The number of groups, or else of distinct times, or else of rows."""
        codes = self.labels.time if self.labels.group is None else self.labels.group
        return self.n if codes is None else int(codes.max()) + 1


def bind_features(
    X: Any, y: Column | None, roles: Mapping[str, Any], outcome: Outcome, missing: Missing = "raise"
) -> LabelledData:
    """Validate the labels, groups and times, and set their columns apart from the features."""
    if outcome.verbatim:
        raise InputError(
            "A metric of text can't score a learner. Fit the model yourself, and pass its "
            "predictions to estimate()."
        )
    _check_keywords(y, roles, missing)
    sources = {"y_true": "y_true" if y is None else y} | {
        role: roles[role]
        for role in LEARNER_ROLES
        if takes_columns(role) and roles.get(role) is not None
    }
    X, notes = _features(X)
    X, y, fields = _set_apart(X, sources)
    _refuse_roles_among_features(X, y)

    truth, positive = fields["y_true"].values, roles.get("positive")
    has_classes = _has_classes(truth, outcome, positive)
    read_as = CLASSES if has_classes else NUMBERS
    if problems := validate(list(fields.values()), read_as, WAIVED[missing]):
        raise InputError(*problems)
    unlabelled = absent(truth)
    if has_classes and not outcome.for_function:
        unlabelled = unlabelled | _placeholder_rows(truth, positive, missing)
    kept = np.flatnonzero(~unlabelled)
    counts = RowCounts(given=len(truth), scored=len(kept), dropped=len(truth) - len(kept))
    if len(kept) < 2:
        raise InputError(f"Resampling needs at least 2 labelled rows; got {len(kept)}.")
    if counts.dropped:
        X, y, truth = take_rows(X, kept), take_rows(y, kept), truth[kept]
        notes += (
            f"{counted(counts.dropped, 'row')} with no label left out: this is a complete-case "
            "estimate.",
        )

    arrays: dict[str, Any] = {"given_true": as_given(truth) if outcome.for_function else None}
    if has_classes:
        if outcome.for_function and "y_pred" in outcome.roles and not_numbers(truth).any():
            classes = classes_as_given(as_given(truth), as_given(truth))
        else:
            classes = find_classes(truth, None, positive)
        code = positive_code(classes.names, positive)
        arrays |= {"y_true": classes.y_true, "classes": classes.names, "positive": code}
        notes += classes.notes
    elif positive is not None:
        raise InputError(
            "positive= is for metrics of classes, and this one reads numbers. Leave it out."
        )
    else:
        arrays["y_true"] = as_numbers(truth)
    for role in (role for role in DESIGN_ROLES if role in fields):
        arrays[role], decided = design_array(fields[role], fields[role].values[kept])
        notes += decided
    written = (
        zip(np.asarray(y).tolist(), arrays["y_true"].tolist(), strict=True) if has_classes else ()
    )
    return LabelledData(
        X=X,
        y=y,
        labels=Observations(n=len(kept), **arrays),
        code_of=dict(written),
        outcome=outcome,
        ids=fields["id"].values[kept] if "id" in fields else None,
        positions=kept,
        rows=counts,
        columns={r: ", ".join(map(str, each.labels)) for r, each in fields.items() if each.labels},
        notes=notes,
    )


def take_rows(data: Any, rows: IntArray) -> Any:
    """A copy of some rows, of the same type and with the same columns and dtypes."""
    if isinstance(data, np.ndarray):
        return data.take(rows, axis=0) if data.flags.c_contiguous else data[rows]
    if isinstance(data, pd.DataFrame | pd.Series) or library_of(data) == "pyarrow":
        return data.take(rows)
    if isinstance(data, list):
        return [data[row] for row in rows]
    return data[rows]


def _check_keywords(y: Column | None, roles: Mapping[str, Any], missing: Missing) -> None:
    if missing == "worst":
        raise InputError(
            "missing='worst' is for rows that a model failed to score, and here a failed fit is "
            "always an error. Use missing='drop' to leave out rows with no label."
        )
    if y is not None and roles.get("y_true") is not None:
        raise InputError("Give the labels as y or as y_true=, not both.")


def _features(X: Any) -> tuple[Any, tuple[str, ...]]:
    refuse_dask(X, "X")
    if isinstance(X, str | os.PathLike):
        X = read_deferring(X)
        require_settled(X, *X.attrs["geinfer"]["ambiguous"])
    elif isinstance(X, Mapping):
        X = as_frame(X, "X")
    elif isinstance(X, tuple):
        X = list(X)
    elif hasattr(type(X), "tocsr"):
        X = X.tocsr()
    elif hasattr(type(X), "collect"):
        X = X.collect()
    if not (isinstance(X, list) or len(getattr(X, "shape", ())) or library_of(X) == "pyarrow"):
        raise InputError(f"X must be a frame, an array of rows or a path; got {type(X).__name__}.")
    return X, reading_notes(X) if isinstance(X, pd.DataFrame) else ()


def _set_apart(X: Any, sources: Mapping[str, Any]) -> tuple[Any, Any, dict[str, Field]]:
    """The features, the labels as the learner gets them, and each role's field."""
    frame = as_frame(X, "X") if is_table(X) else None
    length = X.shape[0] if hasattr(X, "shape") else len(X)
    table = beside = InputFrame(name="X", length=length, frame=frame, index=index_of(X))
    fields = {}
    for role, source in sources.items():
        if role == "group":
            source = sole_group(source, table, "Resampling keeps")
        if is_name(source) and frame is None:
            raise InputError(
                f"X has no named columns, so {source!r} isn't one. Pass {role} as an array."
            )
        fields[role] = find_field(role, source, (table if is_name(source) else beside,))
        if beside.index is None and index_of(source) is not None:
            beside = replace(table, name=role, index=index_of(source))
    truth, y = fields["y_true"], sources["y_true"]
    used = list(dict.fromkeys(label for each in fields.values() for label in each.labels))
    if frame is not None and used:
        if len(used) == frame.shape[1]:
            raise InputError(f"X has no features: its only columns are {listed(used)}.")
        X = X.drop(used) if library_of(X) == "polars" else frame.drop(columns=used)
        y = y if truth.label is None else frame[truth.label]
    return X, y if isinstance(y, pd.Series) else np.asarray(truth.values), fields


def _has_classes(labels: Vector, outcome: Outcome, positive: Hashable | None) -> bool:
    if not isinstance(outcome, AsGiven):
        return outcome.has_classes
    if outcome.role == "y_prob" or positive is not None or not_numbers(labels).any():
        return True
    return outcome.role == "y_score" and not (as_numbers(labels) % 1 > 0).any()


def _placeholder_rows(labels: Vector, positive: Hashable | None, missing: Missing) -> BoolArray:
    """The rows whose label, such as -100 or "NA", stands for none. A learner would learn it."""
    keys = encode(labels, kind="classes")
    names = keys.values.tolist()
    real = [each for each in (0 if 0 in names else None, positive) if each is not None]
    found = [] if declared_classes(labels) or len(names) < 3 else placeholders(names, real)
    rows = np.isin(keys.codes[0], [names.index(name) for name in found])
    if found and missing != "drop":
        raise InputError(
            f"The label {listed(found)}, in {counted(int(rows.sum()), 'row')}, usually means that "
            "the label is missing. Use missing='drop' to leave those rows out. If it is a class, "
            "give the labels as a pandas Categorical."
        )
    return rows


def _refuse_roles_among_features(X: Any, y: Any) -> None:
    """A column that has a role by its name is a feature only by oversight."""
    if not is_table(X):
        return
    label_names = ("y_true", header_key(getattr(y, "name", None) or "y_true"))
    for name, cells in as_frame(X, "X").items():
        key = header_key(name)
        if key in label_names and cells.tolist() == np.asarray(y).tolist():
            raise InputError(
                f"The labels are also the column {name!r} of X, so the learner could read them "
                f"off. Pass y={name!r}, which sets that column apart, or drop it from X."
            )
        if key == "id" and cells.is_unique:
            raise InputError(
                f"The learner would get the column {name!r} as a feature, and the order of the "
                f"rows can give their labels away. Pass id={name!r}, which sets that column apart, "
                "or rename it if it is a feature."
            )
        if key == "sample_weight":
            raise InputError(
                f"X has a column {name!r}, and resampling can't weight its estimate. Drop the "
                "column for an unweighted one, or rename it if the learner is to get it."
            )


@dataclass(frozen=True, kw_only=True, eq=False)
class BoundResults:
    """A table of out-of-fold results."""

    name: str
    """What messages call it."""
    rows: Bound
    cells: dict[str, Vector]
    """The id and the folds' roles in the kept rows, for those that the table has."""
    id_column: Any
    """The id as it was named or as the table's layout names it, if either did."""


def bind_results(
    table: Data,
    roles: Mapping[str, Any],
    outcome: Outcome,
    missing: Missing,
    *,
    split: Column | None,
    required: Sequence[str],
) -> BoundResults:
    """Validate a table with a row for each test prediction and the `required` roles."""
    whole = as_frame(read_paths(table, outcome.read_options(roles)), "the table")
    name = path_of(whole) or "the table"
    # An id recurs in every split that tests it, so it can't be the id that `bind` reads.
    numbered = {**roles, "id": np.arange(len(whole))}
    inputs = gather(whole, None, numbered, outcome)
    frame, layout = inputs.predictions.frame, inputs.layout
    if frame is None:
        raise InputError(f"{name} needs named columns, such as split, id and value.")
    own = InputFrame(name=name, length=len(frame), frame=frame)
    given = {"split": _split(frame, split, layout), "id": roles.get("id")}
    if given["id"] is None:
        given["id"] = layout.roles.get("id")
    fields = {
        role: find_field(role, role if given.get(role) is None else given[role], (own,))
        for role in ("id", *FOLD_ROLES)
        if given.get(role) is not None or role in required or own.find(role) is not None
    }
    if given["id"] is None and own.find("id") in layout.fold_columns:
        fields.pop("id", None)
    rows = bind(whole, None, numbered, outcome, missing)
    if len(rows.observations.groups) > 1:
        raise crossed_refusal("Resampling keeps")
    own = replace(own, selected=rows.positions)
    kept = [replace(each, table=own) for each in fields.values()]
    if problems := validate(kept, VALUES, (UNIQUE,)):
        raise InputError(*problems)
    cells = {each.role: each.values for each in kept}
    return BoundResults(name=name, rows=rows, cells=cells, id_column=given["id"])


def _split(frame: pd.DataFrame, split: Column | None, layout: Layout) -> Column | None:
    """A fit may take several columns to name, as a repeat and a fold do."""
    columns = (
        [] if layout.folds is None else [c for c in layout.folds.columns if c not in FOLD_TAGS]
    )
    if split is None:
        named = match_column(frame.columns, "split", "the table")
        if not columns or (
            named not in (None, *columns) and not names_parts(frame[named].unique())
        ):
            return None
    elif (
        not isinstance(split, str) or match_column(frame.columns, split, "the table") not in columns
    ):
        return split
    if len(columns) == 1:
        return as_vector(frame[columns[0]], "split")
    codes = fold_codes([as_vector(frame[label], "split") for label in columns])
    return np.where(frame[columns].isna().any(axis=1), np.nan, codes)
