"""Turning whatever the caller holds into a pandas frame."""

import os
from collections.abc import Hashable, Mapping
from typing import Any, Protocol, TypeAlias, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.extensions import ExtensionArray

from geinfer.data.vectors import (
    arrow_column,
    as_array,
    as_vector,
    library_of,
    polars_column,
    refuse_dask,
)
from geinfer.errors import InputError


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


def as_frame(data: Data, name: str) -> pd.DataFrame:
    """`data` as a pandas frame, which may be the caller's own and must not be changed.

    `name` is what errors call the data. An array's columns are numbered from 0.
    """
    if isinstance(data, pd.DataFrame):
        return data
    refuse_dask(data, name)
    if isinstance(data, str | os.PathLike):
        from geinfer.data.files import read_deferring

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
