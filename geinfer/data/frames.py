"""The caller's tables, from whichever library or file, and the columns that take roles."""

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeAlias, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.extensions import ExtensionArray

from geinfer.arrays import BoolArray, IntArray
from geinfer.data.keys import encode, find_key, folded, joint_key
from geinfer.data.roles import GROUP_ROLES, MOST_COLUMNS, is_name
from geinfer.data.vectors import (
    Vector,
    absent,
    arrow_column,
    as_array,
    as_vector,
    is_null,
    library_of,
    listed,
    polars_column,
    refuse_dask,
    shown,
    take,
)
from geinfer.errors import InputError
from geinfer.io.context import HeaderNames, require_settled
from geinfer.wording import counted, nearest

if TYPE_CHECKING:
    from geinfer.io.reader import File

_HEADER_NAMES = HeaderNames(
    distinctive=frozenset({"y_true", "y_pred", "y_prob", "y_logit", "y_score"}),
    common=frozenset({"id", "value"}),
)


class ArrowStream(Protocol):
    """A Polars frame, an Arrow table, or anything else that exports Arrow data."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


class Convertible(Protocol):
    """A Hugging Face dataset, or any other table that converts itself to pandas."""

    @property
    def column_names(self) -> Any: ...

    def to_pandas(self) -> Any: ...


Data: TypeAlias = (
    pd.DataFrame
    | str
    | os.PathLike[str]
    | Mapping[Any, Any]
    | ArrowStream
    | Convertible
    | ArrayLike
)
"""A pandas, Polars, Arrow or Hugging Face table, a dict of columns, an array, or a path."""

Column: TypeAlias = str | int | ArrayLike | ExtensionArray | ArrowStream
"""A column's name, or its values."""

Columns: TypeAlias = Column | Sequence[Column]
"""One column, or a list of several."""


def as_frame(data: Data, name: str) -> pd.DataFrame:
    """`data` as a pandas frame, which may be the caller's own and must not be changed.

    `name` is what errors call the data. An array's columns are numbered from 0.
    """
    if isinstance(data, pd.DataFrame):
        return data
    refuse_dask(data, name)
    if isinstance(data, str | os.PathLike):
        return read_deferring(data)
    if isinstance(data, pd.Series):
        return data.to_frame()
    if isinstance(data, Mapping):
        return _from_columns(data, name)
    if _is_records(data):
        return _from_records(data, name)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return pd.DataFrame(data)
    if _converts_itself(data):
        return pd.DataFrame(cast(Convertible, data).to_pandas())
    if is_table(data):
        return _from_arrow(data)
    return _from_array(data, name)


def read_deferring(path: "File", **options: Any) -> pd.DataFrame:
    """Read a file. A column that can be read in two ways stays text until a role asks for it."""
    from geinfer.io.reader import read_table

    return read_table(path, options, _HEADER_NAMES)


def read_paths(data: Any, options: Mapping[str, Any]) -> Any:
    """The data, with a file read under these options. Without any, it is left to be read later."""
    readable = options and isinstance(data, str | os.PathLike) and not Path(data).is_dir()
    return read_deferring(data, **options) if readable else data


def is_table(data: object) -> bool:
    """Whether `data` has named columns, as opposed to being a bare array."""
    if isinstance(data, pd.DataFrame | str | os.PathLike | Mapping) or _is_records(data):
        return True
    if _converts_itself(data):
        return True
    if isinstance(data, np.ndarray):
        return bool(data.dtype.names)
    if library_of(data) in ("polars", "pyarrow"):
        return hasattr(type(data), "columns") or hasattr(data, "read_all")
    return hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.Series)


def path_of(frame: pd.DataFrame) -> str | None:
    """The file that the frame was read from, if `read` made it."""
    path: str | None = frame.attrs.get("geinfer", {}).get("path")
    return path


def reading_notes(frame: pd.DataFrame) -> tuple[str, ...]:
    """What `read` decided about the frame's file."""
    return tuple(frame.attrs.get("geinfer", {}).get("notes", ()))


def _converts_itself(data: object) -> bool:
    """Arrow's stream is preferred, since it keeps large integers beside missing values."""
    offered = hasattr(data, "column_names") and hasattr(type(data), "to_pandas")
    return offered and not hasattr(data, "__arrow_c_stream__")


def _is_records(data: object) -> bool:
    return isinstance(data, list) and bool(data) and all(isinstance(row, Mapping) for row in data)


def _from_records(rows: Any, name: str) -> pd.DataFrame:
    labels = dict.fromkeys(label for row in rows for label in row)
    return _from_columns({label: [row.get(label) for row in rows] for label in labels}, name)


def _from_columns(data: Mapping[Hashable, object], name: str) -> pd.DataFrame:
    if data and all(map(_converts_itself, data.values())):
        raise InputError(
            f"{name} holds a data set for each of {list(data)}. Choose one, as in "
            f"data[{list(data)[-1]!r}]."
        )
    columns = {label: as_vector(cells, f"{label!r} in {name}") for label, cells in data.items()}
    lengths = {label: len(cells) for label, cells in columns.items()}
    if len(set(lengths.values())) > 1:
        raise InputError(f"The columns of {name} differ in length: {lengths}.")
    indexes = [cells.index for cells in data.values() if isinstance(cells, pd.Series)]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise InputError(
            f"The Series in {name} have different indexes. Give them the same index, or pass "
            "arrays (.to_numpy()) to pair them by position."
        )
    return pd.DataFrame(columns, index=indexes[0] if indexes else None, copy=False)


def _from_arrow(data: Any) -> pd.DataFrame:
    import pyarrow as pa

    if library_of(data) == "polars":
        data = data.collect() if hasattr(data, "collect") else data
        names, columns = data.columns, list(map(polars_column, data.get_columns()))
    else:
        table = pa.table(data)
        names, columns = table.column_names, list(map(arrow_column, table.columns))
    frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
    frame.columns = pd.Index(names)
    return frame


def _from_array(data: object, name: str) -> pd.DataFrame:
    array = as_array(data, name)
    if array.ndim not in (1, 2):
        got = f"an array of shape {array.shape}" if array.ndim else type(data).__name__
        raise InputError(
            f"{name} must be a frame, a dict of columns, an array of rows or a path; got {got}."
        )
    return pd.DataFrame(array, copy=False)


_MOST_LISTED = 30


def find_column(frame: pd.DataFrame, wanted: Hashable, frame_name: str) -> Hashable:
    """The label of the column called `wanted`, whatever its case, spaces or hyphens.

    Raises `InputError` listing the columns present and the nearest name, or if the column
    came from a file and can be read in two ways.
    """
    label = match_column(frame.columns, wanted, frame_name)
    if label is None:
        raise InputError(
            f"There is no column {wanted!r} in {frame_name}."
            f"{nearest_hint(wanted, frame.columns)} Its columns: {column_list(frame.columns)}."
        )
    require_settled(frame, label)
    return label


def match_column(labels: Iterable[Hashable], wanted: Hashable, frame_name: str) -> Hashable | None:
    """Like `find_column`, but None where there is no such column. An exact match wins."""
    labels = list(labels)
    matches = [label for label in labels if label == wanted]
    if not matches:
        key = header_key(wanted)
        matches = [label for label in labels if header_key(label) == key]
    if len(matches) > 1:
        raise InputError(
            f"{len(matches)} columns in {frame_name} could be {wanted!r}: {listed(matches)}. "
            "Rename or remove all but one."
        )
    return matches[0] if matches else None


def header_key(label: Hashable) -> str:
    """What two ways of writing one header have in common."""
    return folded(str(label)).replace(" ", "_").replace("-", "_")


def nearest_hint(wanted: Hashable, labels: Iterable[Hashable]) -> str:
    """A sentence, with a leading space, that suggests the nearest label; empty if none is near."""
    by_key = {header_key(label): label for label in labels}
    parts = str(wanted).split(",")
    if len(parts) > 1 and all(header_key(part) in by_key for part in parts):
        return " Where several columns are allowed, give a list, or repeat the flag for each."
    found = nearest(header_key(wanted), by_key)
    return "" if found is None else f" Did you mean {by_key[found]!r}?"


def column_list(labels: Iterable[Hashable]) -> str:
    """The labels, for a message."""
    return listed(list(labels), _MOST_LISTED) or "none"


_GLANCE = 100


@dataclass(frozen=True, kw_only=True, eq=False)
class InputFrame:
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

    @property
    def details(self) -> Mapping[str, Any]:
        """What the reader knew of the frame's file."""
        found: Mapping[str, Any] = {} if self.frame is None else self.frame.attrs.get("geinfer", {})
        return found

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
    table: InputFrame
    whole: Vector
    label: Hashable | None = None
    """The column's label; None for an array."""
    verbatim: bool = False
    """Whether it goes to a user's function as it is, so that blank text is a value."""
    parts: tuple["Field", ...] = ()
    """The columns that make up a key of several."""

    @property
    def labels(self) -> tuple[Hashable, ...]:
        """The columns of the table that it reads."""
        return tuple(f.label for f in self.parts or (self,) if f.label is not None)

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
        if self.parts and self.labels:
            return f"The key of {listed(self.labels)} in {self.table.name}"
        if self.label is None:
            return self.role
        role = "" if self.label == self.role else f" ({self.role})"
        return f"Column {self.label!r}{role} in {self.table.name}"


def per_class_columns(
    labels: Iterable[Hashable], stem: str, separator: str = "_"
) -> dict[Hashable, Hashable]:
    """The columns called by the stem, the separator and a class, by class."""
    prefix = stem + separator
    return {
        label.strip()[len(prefix) :]: label
        for label in labels
        if isinstance(label, str) and header_key(label).startswith(prefix)
        if header_key(label) != prefix
    }


def find_field(role: str, column: Any, tables: tuple[InputFrame, ...]) -> Field:
    """The named column of the first table that has it, or an array beside its table."""
    if role == "id" and (parts := several_columns(column, tables)):
        return _key_field(parts, tables)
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


def several_columns(source: Any, tables: Sequence[InputFrame]) -> list[Any]:
    """The columns that `source` lists; none if it is one column's name or values.

    A list of text as long as the table holds values, unless each entry names another column.
    """
    if isinstance(source, np.ndarray) and source.ndim == 2 and source.shape[1] > 1:
        return list(source.T)
    if hasattr(type(source), "columns") and len(source.columns) > 1:
        frame = as_frame(source, "the columns")
        return [c if index_of(source) is not None else c.array for _, c in frame.items()]
    if not isinstance(source, list | tuple) or not 0 < len(source) <= MOST_COLUMNS:
        return []
    if not all(isinstance(each, str) for each in source):
        listing = all(hasattr(each, "__len__") and not isinstance(each, tuple) for each in source)
        return list(source) if listing else []
    named = {name for name in source if any(table.find(name) is not None for table in tables)}
    framed = any(table.frame is not None for table in tables)
    of_other_length = framed and all(table.length != len(source) for table in tables)
    return list(source) if of_other_length or len(named) == len(source) else []


def with_groups_apart(roles: Mapping[str, Any], tables: Sequence[InputFrame]) -> dict[str, Any]:
    """The roles, with each of several groups in a role of its own."""
    units = several_columns(roles.get("group"), tables)
    if len(units) > len(GROUP_ROLES):
        raise InputError(
            f"group lists {len(units)} columns, and at most {len(GROUP_ROLES)} kinds of unit can "
            "be crossed. Leave out any that lies within another."
        )
    return {**roles, **dict(zip(GROUP_ROLES, units, strict=False))}


def _key_field(parts: list[Any], tables: tuple[InputFrame, ...]) -> Field:
    names = [part for part in parts if is_name(part)]
    holders = [t for t in tables if all(t.find(name) is not None for name in names)]
    own = ((holders or tables)[0],) if names else tables
    fields = tuple(find_field("id", part, own) for part in parts)
    if len(fields) == 1:
        return fields[0]
    table = fields[0].table
    if any(field.table is not table for field in fields):
        raise InputError("The arrays of id come from different frames. Give the columns' names.")
    return Field(role="id", table=table, whole=joint_key([f.whole for f in fields]), parts=fields)


def origin_of(role: str, array: object, tables: tuple[InputFrame, ...]) -> InputFrame | None:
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
    role: str, source: object, tables: tuple[InputFrame, ...], partner: IntArray | None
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


def columns_present(tables: tuple[InputFrame, ...]) -> str:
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


def _array_field(role: str, column: object, table: InputFrame) -> Field:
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


_MOST_CHOICES = 20


def select(
    tables: tuple[InputFrame, ...], where: object
) -> tuple[tuple[InputFrame, ...], list[str]]:
    """Narrow each table that has a column named in `where`, and say so in notes."""
    if not isinstance(where, Mapping):
        raise InputError(
            f"where must map columns to values, as in {{'split': 'test'}}; got {shown(where)}."
        )
    variants: list[str] = []
    before = tables
    for column, wanted in where.items():
        find_field("where", column, tables)
        narrowed = [_narrow(table, column, wanted) for table in tables]
        tables = tuple(table for table, _ in narrowed)
        variants += [note for _, notes in narrowed for note in notes]
    condition = " and ".join(f"{column} is {shown(value)}" for column, value in where.items())
    return tables, variants + [
        f"Used the {table.n:,} of {table.length:,} rows in {table.name} where {condition}."
        for table, given in zip(tables, before, strict=True)
        if table.selected is not None and (given.selected is None or table.n < given.n)
    ]


def require_one(table: InputFrame, label: Hashable | None, noun: str) -> None:
    """Ask for `where` if the column holds several values, each of which repeats the rows."""
    if label is None:
        return
    choices = encode(table.cells(label), kind="groups").values
    if len(choices) > 1:
        raise InputError(
            f"Column {label!r} in {table.name} holds {len(choices):,} {noun}: "
            f"{listed(choices, _MOST_CHOICES)}. Which one? Choose with "
            f"where={{{label!r}: {shown(choices[0])}}} (--where {label}={choices[0]})."
        )


def _narrow(
    table: InputFrame, column: Hashable, wanted: object
) -> tuple[InputFrame, tuple[str, ...]]:
    label = table.find(column)
    if label is None:
        return table, ()
    keys = encode(table.cells(label), kind="groups")
    code = find_key(keys.values, wanted) if isinstance(wanted, Hashable) else None
    if code is None:
        raise InputError(
            f"No row in {table.name} has {shown(wanted)} in column {label!r}. "
            f"Choose one of: {listed(keys.values, _MOST_CHOICES)}."
        )
    return table.keep(np.equal(keys.codes[0], code)), keys.notes
