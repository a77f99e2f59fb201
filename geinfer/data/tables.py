"""The caller's frames, and the columns of them that take roles."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from geinfer.arrays import BoolArray, IntArray
from geinfer.data.columns import column_list, match_column, nearest_hint
from geinfer.data.roles import is_name
from geinfer.data.sources import Data, as_frame, path_of
from geinfer.data.vectors import Vector, absent, as_vector, is_null, take
from geinfer.errors import InputError
from geinfer.io.context import require_settled
from geinfer.wording import counted

_GLANCE = 100


@dataclass(frozen=True, kw_only=True, eq=False)
class Table:
    """Rows that belong together: a frame, or just a length when every role is an array."""

    name: str
    length: int
    """The number of rows as passed."""
    frame: pd.DataFrame | None = None
    index: "pd.Index[Any] | None" = None
    """The index, where it says which row is which."""
    selected: IntArray | None = None
    """The positions of the rows in use; None for all."""

    @classmethod
    def of(cls, data: Data, name: str) -> Self:
        """Wrap the caller's data. Named index levels count as columns."""
        frame = as_frame(data, name)
        path = path_of(frame)
        indexed = isinstance(data, pd.DataFrame) and path is None
        index = frame.index if indexed or not is_default_index(frame.index) else None
        levels = [n for n in frame.index.names if n is not None and n not in frame.columns]
        if levels and frame.columns.nlevels == 1:
            frame = frame.reset_index(level=levels)
        name = f"{name} ({path})" if path else name
        return cls(name=name, length=len(frame), frame=frame, index=index)

    @property
    def n(self) -> int:
        """The number of rows in use."""
        return self.length if self.selected is None else len(self.selected)

    @cached_property
    def columns(self) -> list[Hashable]:
        """The frame's labels."""
        return [] if self.frame is None else list(self.frame.columns)

    def find(self, wanted: Hashable) -> Hashable | None:
        """The label of the column called `wanted`, if there is one."""
        return match_column(self.columns, wanted, self.name)

    def cells(self, label: Hashable) -> Vector:
        """A column's values in the rows in use."""
        return take(self.whole(label), self.selected)

    def whole(self, label: Hashable) -> Vector:
        """A column's values in every row."""
        assert self.frame is not None
        return as_vector(self.frame.iloc[:, self.columns.index(label)], repr(label))

    def keep(self, rows: BoolArray) -> Self:
        """Narrow the rows in use."""
        return replace(self, selected=self.positions(np.flatnonzero(rows)))

    def positions(self, rows: IntArray) -> IntArray:
        """Where rows in use stand in the frame as passed."""
        return rows if self.selected is None else self.selected[rows]


@dataclass(frozen=True, kw_only=True, eq=False)
class Field:
    """The values that take one role, or one class's share of `y_prob`."""

    role: str
    table: Table
    whole: Vector
    label: Hashable | None = None
    """The column's label; None for an array."""
    verbatim: bool = False
    """Whether it goes to a user's function as it is, so that blank text is a value."""

    @cached_property
    def values(self) -> Vector:
        """The values in the table's rows in use."""
        return take(self.whole, self.table.selected)

    def absent(self, values: Vector) -> BoolArray:
        """Which of these, some of the field's values, are missing."""
        return is_null(values) if self.verbatim else absent(values)

    @property
    def name(self) -> str:
        """What messages call it."""
        if self.label is None:
            return self.role
        role = "" if self.label == self.role else f" ({self.role})"
        return f"Column {self.label!r}{role} in {self.table.name}"


def find_field(role: str, column: Any, tables: tuple[Table, ...]) -> Field:
    """The named column of the first table that has it, or an array beside its table."""
    if not is_name(column):
        return _array_field(role, column, origin_of(role, column, tables) or tables[0])
    for table in tables:
        if (label := table.find(column)) is not None and table.frame is not None:
            require_settled(table.frame, label)
            return Field(role=role, table=table, whole=table.whole(label), label=label)
    if tables[0].frame is None:
        raise InputError(f"{role}={column!r} names a column, but no frame was given.")
    hint = nearest_hint(column, [label for table in tables for label in table.columns])
    raise InputError(f"There is no column {column!r} for {role}.{hint} {columns_present(tables)}")


def origin_of(role: str, array: object, tables: tuple[Table, ...]) -> Table | None:
    """Of two frames, the first with a column that the array was evidently taken from."""
    if len(tables) < 2:
        return None
    values, name = as_vector(array, role), getattr(array, "name", None)
    for table in tables:
        for label in table.columns if table.length == len(values) else ():
            if name in (None, label) and are_equal(values, table.whole(label)):
                return table
    return None


def refuse_loose_array(
    role: str, source: object, tables: tuple[Table, ...], partner: IntArray | None
) -> None:
    """Refuse an array that could follow either of two frames whose rows are in different orders."""
    if source is None or is_name(source) or partner is None or len(tables) < 2:
        return
    labels, predictions = tables
    if labels.length != predictions.length or origin_of(role, source, tables) is not None:
        return
    index = index_of(source)
    indexed = [t for t in tables if index is not None and t.index is not None]
    if index is not None and [index.equals(t.index) for t in indexed] == [True, False]:
        return
    values, paired = as_vector(source, role), np.flatnonzero(partner >= 0)
    ours, theirs = labels.positions(paired), predictions.positions(partner[paired])
    if not are_equal(take(values, ours), take(values, theirs)):
        raise InputError(
            f"{labels.name} and {predictions.name} are in different orders, and {role} could "
            "follow either. Make it a column of its frame, and give the column's name."
        )


def are_equal(first: Vector, second: Vector) -> bool:
    """Whether two columns hold the very same cells."""

    def cells(values: Vector) -> "pd.Series[Any]":
        return pd.Series(np.asarray(values, dtype=object), dtype=object)

    return all(cells(first[:n]).equals(cells(second[:n])) for n in (_GLANCE, len(first)))


def columns_present(tables: tuple[Table, ...]) -> str:
    """A sentence for each frame that lists its columns."""
    return " ".join(
        f"Columns in {table.name}: {column_list(table.columns)}."
        for table in tables
        if table.frame is not None
    )


def is_default_index(index: "pd.Index[Any]") -> bool:
    """Whether the index only counts the rows."""
    return index.equals(pd.RangeIndex(len(index)))


def index_of(column: object) -> "pd.Index[Any] | None":
    """The index of a role that was given as a pandas object."""
    return column.index if isinstance(column, pd.Series | pd.DataFrame) else None


def _array_field(role: str, column: object, table: Table) -> Field:
    values = as_vector(column, role)
    if len(values) != table.length:
        raise InputError(
            f"{role} has {counted(len(values), 'row')}, but {table.name} has {table.length:,}. "
            "They pair by position, so their lengths must be equal."
        )
    index = index_of(column)
    if index is not None and table.index is not None and not index.equals(table.index):
        raise InputError(
            f"{role} and {table.name} have different indexes, so it is unclear which rows go "
            f"together. Give them the same index, or pass {role} as an array (.to_numpy()) to "
            "pair by position."
        )
    return Field(role=role, table=table, whole=values)
