"""The data sets of an audit: their roles, and which of their columns are features."""

import os
import re
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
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
    is_default_index,
    is_table,
    match_column,
    path_of,
)
from geinfer.data.roles import is_name, is_names
from geinfer.data.vectors import Vector, as_array, as_numbers, as_vector, has_number_type
from geinfer.errors import InputError
from geinfer.io.context import require_settled
from geinfer.io.shards import Batch, image_files
from geinfer.io.writing import note_input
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
    stream: Callable[[], Iterator[Batch]] | None = None
    """The text of a set that stays on disk, for which `frame` only stands in."""

    def __post_init__(self) -> None:
        if not len(self.frame):
            raise InputError(f"{self.title} has no rows.")
        if self.frame.columns.has_duplicates:
            repeated = self.frame.columns[self.frame.columns.duplicated()][0]
            raise InputError(f"{self.title} has two columns called {repeated!r}. Rename one.")
        object.__setattr__(self, "frame", _with_indexed_text(self.frame))

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def title(self) -> str:
        """What messages call it."""
        return path_of(self.frame) or self.name

    @property
    def folder(self) -> Path | None:
        """Where the relative paths in its cells start, if it was read from a file."""
        path = path_of(self.frame)
        return None if path is None else Path(path).expanduser().parent

    def places(self, rows: Sequence[int]) -> tuple[tuple[str, ...], tuple[int, ...]]:
        """The file of each row, and its record there from 1; nothing, unless read from a folder."""
        parts = self.frame.attrs.get("geinfer", {}).get("parts", ())
        # pandas keeps `attrs` on a frame that was filtered or reordered.
        whole = sum(n for _, n in parts) == len(self) and is_default_index(self.frame.index)
        return places_in(parts, rows) if whole else ((), ())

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


def places_in(
    parts: Sequence[tuple[str, int]], rows: Sequence[int]
) -> tuple[tuple[str, ...], tuple[int, ...]]:
    """`Dataset.places`, from each file's name and number of records."""
    starts = np.cumsum([0, *(n for _, n in parts)])
    files = np.searchsorted(starts, rows, side="right") - 1
    records = np.array(rows, np.intp) - starts[files] + 1
    return tuple(parts[file][0] for file in files), tuple(records.tolist())


def _with_indexed_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Named levels of the index become columns, where they hold content rather than labels."""
    named: list[Any] = [n for n in frame.index.names if n is not None and n not in frame.columns]
    if not named or frame.columns.nlevels > 1:
        return frame
    levels = {name: as_vector(frame.index.get_level_values(name), str(name)) for name in named}
    texts = [name for name, cells in levels.items() if _content(name, [cells], [None], None)]
    return frame.reset_index(level=texts) if texts else frame


def frame_of(data: Data, name: str) -> pd.DataFrame:
    """`as_frame`, but a folder or glob of images gives their paths, as ``image``.

    If they lie in subfolders, the first of those is each one's ``y_true``.
    """
    if not isinstance(data, str | os.PathLike) or not (files := image_files(data)):
        return as_frame(data, name)
    note_input(data)
    frame = pd.DataFrame({"image": [str(file) for file in files.values()]})
    if all("/" in file for file in files):
        frame["y_true"] = [file.partition("/")[0] for file in files]
    frame.attrs["geinfer"] = {"parts": _Files((file, 1) for file in files)}
    return frame


class _Files(tuple[tuple[str, int], ...]):
    """pandas copies `attrs` deeply at every step, which is slow for a long list."""

    def __deepcopy__(self, memo: object) -> "_Files":
        return self


def dataset_of(data: Data, name: str, roles: SetRoles) -> Dataset:
    """One of an audit's sets, in memory."""
    plain = Dataset(name, frame_of(data, name))
    given = dict(roles.given)
    for role, source in roles.given.items():
        if is_per_set(source):
            given[role] = plain.own_array(role, source)
        elif source is not None and not is_names(source):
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
    y_pred = values.get("y_pred")
    score = next(
        (values[role] for role in ("y_score", "y_prob", "y_logit") if role in values), None
    )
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
        for name in names_in(options.features):
            find_column(dataset.frame, name, dataset.title)
    # A set that is streamed may have any column.
    ignored = [] if any(d.stream for d in sets) else names_in(options.ignore)
    for name in [*names_in(options.text), *ignored]:
        if all(match_column(d.frame.columns, name, d.title) is None for d in sets):
            find_column(sets[-1].frame, name, " or ".join(d.title for d in sets))


def require_common_columns(train: Dataset, test: Dataset, options: AuditOptions) -> None:
    """Refuse two sets that can't be compared at all."""
    ours, theirs = (set(map(header_key, each.frame.columns)) for each in (train, test))
    if ours.isdisjoint(theirs) and not lone_contents((train, test), options):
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
    folders = [dataset.folder for dataset in sets]
    for labels in shared_labels(sets, options):
        name = str(labels[-1])
        parts = [dataset.cells(label) for dataset, label in zip(sets, labels, strict=True)]
        # Text that could be read two ways still equals the same text in the other set.
        if len({part.dtype.kind for part in parts}) > 1:
            for dataset, label in zip(sets, labels, strict=True):
                require_settled(dataset.frame, label)
        as_text = _is_named_text(name, options)
        try:
            features.append(encode_feature(name, parts, as_text=as_text, folders=folders))
        except IncomparableError as error:
            incomparable[name] = str(error)
    return features, incomparable


def lone_contents(sets: Sequence[Dataset], options: AuditOptions) -> list[Feature]:
    """Columns of text or images that one of two sets lacks, if that set has others of the kind.

    Each runs over the rows of both sets, and is missing in those of the other.
    """
    shared = list(shared_labels(sets, options))
    lone: list[tuple[int, Feature]] = []
    for side, dataset in enumerate(sets):
        paired = {labels[side] for labels in shared}
        for label in feature_labels(dataset, options):
            if label not in paired and (feature := _own_content(dataset, label, options)):
                lone.append((side, feature))
    if not lone:
        return []
    held = {(side, feature.pictures is None) for side, feature in lone}
    for labels in shared:
        parts = [dataset.cells(label) for dataset, label in zip(sets, labels, strict=True)]
        as_text = _is_named_text(labels[-1], options)
        if feature := _content(labels[-1], parts, [each.folder for each in sets], as_text):
            held |= {(side, feature.pictures is None) for side in (0, 1)}
    padding = [(0, len(sets[1])), (len(sets[0]), 0)]
    return [
        feature.with_values(np.pad(feature.values, padding[side], constant_values=np.nan))
        for side, feature in lone
        if (1 - side, feature.pictures is None) in held
    ]


def _own_content(dataset: Dataset, label: Hashable, options: AuditOptions) -> Feature | None:
    as_text = _is_named_text(label, options)
    return _content(label, [dataset.cells(label)], [dataset.folder], as_text)


def _content(
    label: Hashable, parts: Sequence[Vector], folders: Sequence[Path | None], as_text: bool | None
) -> Feature | None:
    if all(map(has_number_type, parts)):
        return None
    try:
        feature = encode_feature(str(label), parts, as_text=as_text, folders=folders)
    except IncomparableError:
        return None
    return feature if feature.kind == "text" else None


def _is_named_text(label: Hashable, options: AuditOptions) -> bool | None:
    if options.text is None:
        return None
    return header_key(label) in map(header_key, names_in(options.text))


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
