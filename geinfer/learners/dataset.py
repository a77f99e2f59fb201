"""The data that a learner is resampled on: features as the caller holds them, checked labels."""

import os
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from geinfer.arrays import BoolArray, IntArray
from geinfer.data.classes import (
    classes_as_given,
    declared_classes,
    find_classes,
    placeholders,
    positive_code,
)
from geinfer.data.columns import find_column, header_key
from geinfer.data.keys import encode
from geinfer.data.observations import FunctionNeed, Need, Observations
from geinfer.data.roles import is_name
from geinfer.data.rules import LABELLED, Rule, rules_for
from geinfer.data.sources import Column, as_frame, is_table, reading_notes
from geinfer.data.times import encode_times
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
from geinfer.options import Missing
from geinfer.records.rows import RowCounts
from geinfer.wording import counted


@dataclass(frozen=True, kw_only=True, eq=False)
class LearnerData:
    """The labelled rows."""

    X: Any
    y: Any
    """The labels as the learner gets them."""
    labels: Observations
    """The labels, groups and times as numbers or codes."""
    code_of: Mapping[Hashable, int] = field(default_factory=dict)
    """The class code of each label as it was written."""
    need: Need
    """What the metric that the labels were read for asks of a model."""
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


def dataset_of(
    X: Any, y: Column | None, roles: Mapping[str, Any], *, need: Need, missing: Missing = "raise"
) -> LearnerData:
    """Check the labels, groups and times for a metric that reads `need`, and set them apart."""
    _check_keywords(y, roles, missing)
    sources: dict[str, Any] = {r: roles.get(r) for r in ("y_true", "id", "group", "time")}
    if sources["y_true"] is None:
        sources["y_true"] = "y_true" if y is None else y
    X, notes = _features(X)
    X, given, columns = _set_apart(X, {r: s for r, s in sources.items() if s is not None})
    names = {r: repr(columns[r]) if r in columns else r.replace("y_true", "y") for r in given}
    values = {role: as_vector(column, names[role]) for role, column in given.items()}
    _require_same_rows(X, given, values, names)

    _refuse_roles_among_features(X, given)

    for_function = need in get_args(FunctionNeed)
    has_classes = _has_classes(values["y_true"], need, roles.get("positive"))
    _check(values, names, classes=has_classes, waived=LABELLED if missing == "drop" else None)
    y = given["y_true"] if isinstance(given["y_true"], pd.Series) else np.asarray(values["y_true"])
    unlabelled = absent(values["y_true"])
    if has_classes and not for_function:
        unlabelled = unlabelled | _placeholder_rows(
            values["y_true"], roles.get("positive"), missing
        )
    kept = np.flatnonzero(~unlabelled)
    counts = RowCounts(given=len(y), scored=len(kept), dropped=len(y) - len(kept))
    if len(kept) < 2:
        raise InputError(f"Resampling needs at least 2 labelled rows; got {len(kept)}.")
    if counts.dropped:
        X, y = take_rows(X, kept), take_rows(y, kept)
        values = {role: column[kept] for role, column in values.items()}
        notes += (
            f"{counted(counts.dropped, 'row')} with no label left out: this is a complete-case "
            "estimate.",
        )
    verbatim = need in ("y_pred", "anything") and bool(not_numbers(values["y_true"]).any())
    labels, decided = _observations(
        values, roles.get("positive"), classes=has_classes, verbatim=verbatim
    )
    if for_function:
        labels = replace(labels, given_true=as_given(values["y_true"]))
    codes = labels.y_true.tolist() if has_classes and labels.y_true is not None else []
    return LearnerData(
        X=X,
        y=y,
        labels=labels,
        code_of=dict(zip(np.asarray(y).tolist(), codes, strict=True)) if codes else {},
        need=need,
        positions=kept,
        rows=counts,
        columns=columns,
        notes=(*notes, *decided),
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
        from geinfer.data.files import read

        X = read(X)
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


def _set_apart(X: Any, sources: dict[str, Any]) -> tuple[Any, dict[str, Any], dict[str, str]]:
    """The features, each role's values, and the names of the columns that took roles."""
    named = {role: source for role, source in sources.items() if is_name(source)}
    if not named:
        return X, sources, {}
    if not is_table(X):
        role, name = next(iter(named.items()))
        raise InputError(f"X has no named columns, so {name!r} isn't one. Pass {role} as an array.")
    frame = as_frame(X, "X")
    labels = {role: find_column(frame, name, "X") for role, name in named.items()}
    used = list(dict.fromkeys(labels.values()))
    if len(used) == frame.shape[1]:
        raise InputError(f"X has no features: its only columns are {listed(used)}.")
    features = X.drop(used) if library_of(X) == "polars" else frame.drop(columns=used)
    found = {role: frame[label] for role, label in labels.items()}
    return features, sources | found, {role: str(label) for role, label in labels.items()}


def _has_classes(labels: Vector, need: Need, positive: Hashable | None) -> bool:
    if need not in ("y_pred", "y_score", "anything"):
        return need not in ("numbers", "values")
    if positive is not None or not_numbers(labels).any():
        return True
    return need == "y_score" and not (as_numbers(labels) % 1 > 0).any()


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


def _refuse_roles_among_features(X: Any, given: Mapping[str, Any]) -> None:
    """A column that has a role by its name is a feature only by oversight."""
    if not is_table(X):
        return
    label_names = ("y_true", header_key(getattr(given["y_true"], "name", None) or "y_true"))
    for name, cells in as_frame(X, "X").items():
        key = header_key(name)
        if key in label_names and cells.tolist() == np.asarray(given["y_true"]).tolist():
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


def _require_same_rows(
    X: Any, given: dict[str, Any], values: dict[str, Vector], names: dict[str, str]
) -> None:
    n = X.shape[0] if hasattr(X, "shape") else len(X)
    if problems := [
        f"X has {counted(n, 'row')}, but {names[role]} has {len(column):,}."
        for role, column in values.items()
        if len(column) != n
    ]:
        raise InputError(*problems)
    indexed = [
        (name, column.index)
        for name, column in (("X", X), *((names[role], given[role]) for role in given))
        if isinstance(column, pd.DataFrame | pd.Series)
    ]
    for name, index in indexed[1:]:
        if not index.equals(indexed[0][1]):
            raise InputError(
                f"{indexed[0][0]} and {name} have different indexes. Give them the same index, or "
                f"pass {name} as an array (.to_numpy()) to pair the rows by position."
            )


def _check(
    values: dict[str, Vector], names: dict[str, str], *, classes: bool, waived: Rule | None
) -> None:
    if problems := [
        f"{names[role]} {rule.complaint} in {counted(len(rows), 'row')}: {listed(rows)}, counting "
        f"from 0. {rule.remedy}"
        for role, column in values.items()
        for rule in rules_for(role, classes=classes)
        if rule is not waived and len(rows := np.flatnonzero(rule.broken(column)))
    ]:
        raise InputError(*problems)


def _observations(
    values: dict[str, Vector], positive: Hashable | None, *, classes: bool, verbatim: bool
) -> tuple[Observations, tuple[str, ...]]:
    fields: dict[str, Any] = {}
    notes: tuple[str, ...] = ()
    if classes:
        if verbatim:
            found = classes_as_given(*[as_given(values["y_true"])] * 2)
        else:
            found = find_classes(values["y_true"], None, positive)
        code = positive_code(found.names, positive)
        fields, notes = {"classes": found.names, "positive": code}, found.notes
    elif positive is not None:
        raise InputError("positive= is for metrics of classes, and this one reads numbers.")
    fields["y_true"] = found.y_true if classes else as_numbers(values["y_true"])
    if "group" in values:
        keys = encode(values["group"], kind="groups")
        fields["group"], notes = keys.codes[0].astype(np.intp), (*notes, *keys.notes)
    if "time" in values:
        fields["time"] = encode_times(values["time"]).codes[0].astype(np.intp)
    return Observations(n=len(values["y_true"]), **fields), notes
