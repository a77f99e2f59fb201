"""The data sets of an audit, each with the values of its roles."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from geinfer.data.columns import find_column, header_key, match_column
from geinfer.data.roles import is_name
from geinfer.data.sources import Data, as_frame, is_table, path_of
from geinfer.data.vectors import Vector, as_array, as_vector
from geinfer.errors import InputError
from geinfer.io.context import require_settled

TEST = "test"


@dataclass(frozen=True)
class Predictions:
    """The test rows' labels with a prediction or a score for each."""

    y_true: Vector
    y_pred: Vector | None = None
    score: Vector | None = None


@dataclass(eq=False)
class Dataset:
    """One frame. `reserved` has the labels of the columns that are no features."""

    name: str
    frame: pd.DataFrame
    roles: dict[str, Vector] = field(default_factory=dict)
    reserved: set[Hashable] = field(default_factory=set)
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

    def assign(self, role: str, wanted: Hashable, *, required: bool) -> None:
        """Give a role to the column, or else the index, called `wanted`, if there is one."""
        levels = [name for name in self.frame.index.names if isinstance(name, str)]
        if (label := match_column(self.frame.columns, wanted, self.title)) is not None:
            require_settled(self.frame, label)
            self.roles[role] = self.cells(label)
            self.reserved.add(label)
        elif (level := match_column(levels, wanted, self.title)) is not None:
            self.roles[role] = as_vector(self.frame.index.get_level_values(str(level)), role)
        elif required:
            find_column(self.frame, wanted, self.title)

    def reserve(self, names: Iterable[Hashable]) -> None:
        """Keep any columns with these names out of the features."""
        wanted = set(map(header_key, names))
        self.reserved |= {label for label in self.frame.columns if header_key(label) in wanted}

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


def training_sets(train: Data | Mapping[str, Data]) -> list[Dataset]:
    """The sets, in memory."""
    return [Dataset(name, as_frame(data, name)) for name, data in named_training(train).items()]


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
