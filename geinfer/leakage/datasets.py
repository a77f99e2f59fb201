"""The data sets of an audit: their roles, and which of their columns are features."""

import re
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from geinfer.arrays import IntArray
from geinfer.data.binding import BoundSet, bind_set
from geinfer.data.frames import (
    Data,
    as_frame,
    column_list,
    find_column,
    header_key,
    is_table,
    match_column,
    path_of,
)
from geinfer.data.roles import is_name
from geinfer.data.vectors import Vector, as_array, as_numbers, as_vector, has_number_type
from geinfer.errors import InputError
from geinfer.io.context import require_settled
from geinfer.leakage.features import Feature, IncomparableError, encode_feature
from geinfer.leakage.options import AuditOptions

TEST = "test"
# What pandas, Dask and R call row numbers that were saved with the data.
_SAVED_INDEX = re.compile(
    r"|Unnamed: 0(\.\d+)*|\.\.\.1|index|level_0|__index_level_\d+__|__null_dask_index__"
)


@dataclass(frozen=True)
class Predictions:
    """The test rows' labels with a prediction or a score for each."""

    y_true: Vector
    y_pred: Vector | None = None
    score: Vector | None = None


@dataclass(frozen=True, kw_only=True)
class SetRoles:
    """What the columns of an audit's sets are for."""

    given: Mapping[str, Any]
    """For each role: a column's name, an array for each set, or None for its default name."""
    optional: Collection[str] = ()
    """The roles whose column a set may lack."""
    named: frozenset[str] = frozenset()
    """Those of id, group and time that the caller named."""
    predictions: Mapping[str, Any] = field(default_factory=dict)
    """The roles that only the test set has."""
    reserved: Collection[Hashable] = ()
    """Other columns that are no features."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows in memory. `reserved` names the columns that are no features."""

    name: str
    frame: pd.DataFrame
    roles: Mapping[str, Vector] = field(default_factory=dict)
    reserved: Collection[Hashable] = ()
    predictions: Predictions | None = None

    def __post_init__(self) -> None:
        if not len(self.frame):
            raise InputError(f"{self.title} has no rows.")
        if self.frame.columns.has_duplicates:
            repeated = self.frame.columns[self.frame.columns.duplicated()][0]
            raise InputError(f"{self.title} has two columns called {repeated!r}. Rename one.")

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def title(self) -> str:
        """What messages call it."""
        return path_of(self.frame) or self.name

    def cells(self, label: Hashable) -> Vector:
        """The values of the column with exactly this label."""
        return as_vector(self.frame[label], str(label))

    def take(self, name: str, rows: IntArray) -> "Dataset":
        """Some of the rows, as a set of their own."""
        roles = {role: values[rows] for role, values in self.roles.items()}
        return Dataset(name, self.frame.take(rows), roles, self.reserved)

    def own_array(self, role: str, arrays: Any) -> Vector:
        """This set's array, out of a ``(train, test)`` pair or a mapping by name."""
        if not isinstance(arrays, Mapping):
            arrays = {self.name: arrays[self.name == TEST]}
        if self.name not in arrays:
            raise InputError(f"{role} has no array for {self.name!r}; it has {list(arrays)}.")
        array = as_array(arrays[self.name], role)
        if array.ndim == 0 or len(array) != len(self):
            raise InputError(
                f"{role} for {self.title} has shape {array.shape}, but there are {len(self):,} "
                "rows. Give arrays as (train, test), or as a mapping by the name of each set."
            )
        return array


def dataset_of(data: Data, name: str, roles: SetRoles) -> Dataset:
    """One of an audit's sets, in memory."""
    plain = Dataset(name, as_frame(data, name))
    given = dict(roles.given)
    for role, source in roles.given.items():
        if is_per_set(source):
            given[role] = plain.own_array(role, source)
        elif source is not None and not is_name(source):
            raise InputError(
                f"{role} must be the name of a column in every set, or arrays as (train, test)."
            )
    if name == TEST:
        given |= roles.predictions
    bound = bind_set(plain.frame, name, given, optional=roles.optional)
    values = {role: bound.values[role] for role in roles.given if role in bound.values}
    reserved = [*bound.taken, *roles.reserved]
    return Dataset(name, plain.frame, values, reserved, _predictions(bound))


def _predictions(bound: BoundSet) -> Predictions | None:
    values, by_class = bound.values, bound.by_class
    y_pred, score = values.get("y_pred"), values.get("y_score", values.get("y_prob"))
    if by_class and y_pred is None:
        chances = np.array([as_numbers(column) for column in by_class.values()])
        y_pred = np.array(list(by_class), dtype=object)[chances.argmax(axis=0)]
    if "y_true" not in values or (y_pred is None and score is None):
        return None
    return Predictions(values["y_true"], y_pred, score)


def named_training(train: Data | Mapping[str, Data]) -> dict[str, Data]:
    """One set called "train", or one for each entry of a mapping of names to frames."""
    if isinstance(train, tuple | list) and train and _is_whole_set(train[0]):
        raise InputError(
            "train is a sequence of data sets. Give one frame, with the labels as a column if "
            "you have them, or name several, as in {'train': ..., 'tuning': ...}."
        )
    named: Any = train if _holds_tables(train) else {"train": train}
    if TEST in named:
        raise InputError(f"A training set can't be called {TEST!r}. Give it another name.")
    return {str(name): data for name, data in named.items()}


def is_per_set(value: object) -> bool:
    """Whether a role was given as an array for each set, rather than by name."""
    if isinstance(value, Mapping):
        return TEST in value and not is_name(value[TEST])
    return isinstance(value, tuple | list) and len(value) == 2 and all(map(_is_array, value))


def names_in(value: Any) -> list[Hashable]:
    """One name or several, as a list."""
    return [] if value is None else [value] if is_name(value) else list(value)


def _is_array(value: object) -> bool:
    return not is_name(value) and hasattr(value, "__len__")


def _holds_tables(train: object) -> bool:
    if not isinstance(train, Mapping) or not train:
        return False
    return all(is_table(data) or _is_whole_set(data) for data in train.values())


def _is_whole_set(data: object) -> bool:
    return hasattr(type(data), "columns") or getattr(data, "ndim", 1) == 2


def require_columns(sets: Sequence[Dataset], options: AuditOptions) -> None:
    """Refuse a column that an option names and the sets lack, and arrays that don't line up."""
    unnamed = [d for d in sets if isinstance(d.frame.columns, pd.RangeIndex)]
    if len({d.frame.shape[1] for d in unnamed}) > 1:
        widths = " and ".join(f"{d.title} has {d.frame.shape[1]:,}" for d in unnamed)
        raise InputError(
            f"Columns with no names pair by position, but {widths}. Give the same columns in "
            "each, or give frames with names."
        )
    for dataset in sets:
        for name in [*names_in(options.features), *names_in(options.text)]:
            find_column(dataset.frame, name, dataset.title)
    for name in names_in(options.ignore):
        if all(match_column(d.frame.columns, name, d.title) is None for d in sets):
            find_column(sets[-1].frame, name, " or ".join(d.title for d in sets))


def require_common_columns(train: Dataset, test: Dataset) -> None:
    """Refuse two sets that can't be compared at all."""
    if set(map(header_key, train.frame.columns)).isdisjoint(map(header_key, test.frame.columns)):
        raise InputError(
            f"{train.title} and {test.title} have no columns in common, so they can't be "
            f"compared. The first has {column_list(train.frame.columns)}; the second has "
            f"{column_list(test.frame.columns)}. Give matching columns the same names."
        )


def encoded_features(
    sets: Sequence[Dataset], options: AuditOptions
) -> tuple[list[Feature], dict[str, str]]:
    """The features that all the sets have; and why each of the others can't be compared."""
    features, incomparable = [], {}
    prose = set(map(header_key, names_in(options.text)))
    for labels in shared_labels(sets, options):
        name = str(labels[-1])
        parts = [dataset.cells(label) for dataset, label in zip(sets, labels, strict=True)]
        # Text that could be read two ways still equals the same text in the other set.
        if len({part.dtype.kind for part in parts}) > 1:
            for dataset, label in zip(sets, labels, strict=True):
                require_settled(dataset.frame, label)
        as_text = None if options.text is None else header_key(name) in prose
        try:
            features.append(encode_feature(name, parts, as_text=as_text))
        except IncomparableError as error:
            incomparable[name] = str(error)
    return features, incomparable


def shared_labels(sets: Sequence[Dataset], options: AuditOptions) -> Iterator[list[Hashable]]:
    """For each feature that all the sets have, its label in each."""
    offered = [feature_labels(dataset, options) for dataset in sets]
    by_key = [{header_key(label): label for label in labels} for labels in offered]
    for label in offered[-1]:
        labels = [
            label if label in exact else loose.get(header_key(label))
            for exact, loose in zip(offered, by_key, strict=True)
        ]
        if None not in labels:
            yield labels


def feature_labels(dataset: Dataset, options: AuditOptions) -> dict[Hashable, None]:
    """The set's columns that may be compared, in order."""
    embeddings = options.embeddings
    left_out = [*names_in(options.ignore), *dataset.reserved]
    # A column of vectors has its own check. Several numeric columns are features as well.
    if not is_per_set(embeddings) and len(names_in(embeddings)) == 1:
        left_out += names_in(embeddings)
    unwanted = set(map(header_key, left_out))
    labels = list(dataset.frame.columns)
    if (chosen := options.features) is not None:
        wanted = set(map(header_key, names_in(chosen) + names_in(options.text)))
        labels = [label for label in labels if header_key(label) in wanted]
    else:
        labels = [label for label in labels if not _is_saved_index(dataset, label)]
    return {label: None for label in labels if header_key(label) not in unwanted}


def _is_saved_index(dataset: Dataset, label: Hashable) -> bool:
    return bool(_SAVED_INDEX.fullmatch(str(label))) and has_number_type(dataset.cells(label))
