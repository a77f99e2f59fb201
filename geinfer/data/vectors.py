"""One column of the caller's data, from whichever library, without loss or needless copies."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from geinfer.arrays import AnyArray, BoolArray, FloatArray, IntArray
from geinfer.errors import InputError

Vector: TypeAlias = AnyArray | ExtensionArray

EXACT_FLOAT_LIMIT = 2**53
_LONGEST_SHOWN = 40


def library_of(data: object) -> str:
    """The top-level package that defines the type of `data`, found without importing it."""
    return type(data).__module__.partition(".")[0]


def refuse_dask(data: object, name: str) -> None:
    """Collecting partitions unasked could exhaust the memory."""
    if library_of(data) in ("dask", "dask_expr"):
        raise InputError(
            f"{name} is a Dask collection, which only estimate and audit take, as a frame whose "
            "roles are column names. Call .compute() on it first if it fits in memory."
        )


def as_array(data: Any, name: str) -> Vector:
    """An array of any number of dimensions. Lists that mix types keep each value's type."""
    if type(data) is np.ndarray and data.dtype.isbuiltin == 1:
        return data
    refuse_dask(data, name)
    if isinstance(data, pd.MultiIndex):
        return data.to_numpy()
    if isinstance(data, pd.Series | pd.Index):
        return data.to_numpy() if isinstance(data.dtype, np.dtype) else data.array
    if isinstance(data, ExtensionArray):
        return data.to_numpy() if type(data) is pd.arrays.NumpyExtensionArray else data
    if isinstance(data, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(data), np.array(None), data.data)
    if isinstance(data, pd.DataFrame):
        return as_array(data.iloc[:, 0], name) if data.shape[1] == 1 else data.to_numpy()
    if library_of(data) in ("polars", "pyarrow") and not hasattr(data, "columns"):
        return as_array(
            polars_column(data) if hasattr(data, "to_arrow") else arrow_column(data), name
        )
    if library_of(data) == "torch":
        data = data.detach().cpu()
        return np.asarray(data.double() if data.is_floating_point() else data)
    if isinstance(data, list | tuple):
        return _from_sequence(data)
    array = np.asarray(data)
    # NumPy knows bfloat16 only as an extension, which few of its functions take.
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def as_vector(data: object, name: str) -> Vector:
    """A one-dimensional array; a single column of a matrix counts as one."""
    array = as_array(data, name)
    if isinstance(array, np.ndarray) and array.shape[1:] == (1,):
        return array[:, 0]
    if array.ndim == 0 or isinstance(data, Mapping):
        raise InputError(f"{name} must be a column name or an array; got {shown(data)}.")
    if array.ndim > 1:
        raise InputError(f"{name} must have one value for each row; its shape is {array.shape}.")
    return array


def rows_as_cells(data: Any) -> Any:
    """A list of lists, or a matrix, with each row as one cell. A column of numbers stays one."""
    if isinstance(data, np.ndarray):
        nested = data.ndim == 2 and data.shape[1] > 1
    elif isinstance(data, list | tuple) and all(isinstance(row, list | tuple) for row in data):
        nested = not all(len(row) == 1 and isinstance(row[0], Real) for row in data)
    else:
        nested = False
    return np.fromiter(data, dtype=object, count=len(data)) if nested else data


def polars_column(column: Any) -> "pd.Series[Any]":
    """A Polars series in pandas. Arrow has no integers of 128 bits, so those become Python's."""
    if str(column.dtype) in ("Int128", "UInt128"):
        return pd.Series(column.to_list(), dtype=object)
    return arrow_column(column.to_arrow())


def arrow_column(column: Any) -> "pd.Series[Any]":
    """An Arrow array in pandas. Integers with nulls stay integers, since floats would round ids."""
    import pyarrow as pa

    if pa.types.is_integer(column.type) and column.null_count:
        return pd.Series(pd.arrays.ArrowExtensionArray(column))
    if pa.types.is_dictionary(column.type):
        kind = column.type
        column = column.cast(pa.dictionary(pa.int32(), kind.value_type, kind.ordered))
    converted: pd.Series[Any] = column.to_pandas()
    return converted


def _from_sequence(data: list[Any] | tuple[Any, ...]) -> AnyArray:
    try:
        array = np.asarray(data)
    except ValueError:
        return np.fromiter(data, dtype=object, count=len(data))
    rounded = array.dtype.kind == "f" and bool((np.abs(array) >= EXACT_FLOAT_LIMIT).any())
    return np.array(data, dtype=object) if rounded or array.dtype.kind in "US" else array


def absent(values: Vector) -> BoolArray:
    """Which cells are missing: None, NaN, NA, NaT or blank text."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "iub":
        return np.zeros(values.shape, dtype=np.bool_)
    if has_number_type(values):
        return np.isnan(values if isinstance(values, np.ndarray) else as_numbers(values))
    if isinstance(values, pd.Categorical):
        return _by_category(absent, values, if_missing=True)
    if isinstance(values, np.ndarray) and values.dtype.kind == "U":
        return np.asarray(np.strings.isspace(values) | (values == ""))
    if _has_text_type(values):
        return as_series(values).str.strip().eq("").to_numpy(np.bool_, na_value=True) | is_null(
            values
        )
    if isinstance(values, np.ndarray) and values.dtype.kind in "OT":
        return _absent_objects(values.astype(object, copy=False))
    return is_null(values)


def _by_category(
    test: Callable[[Vector], BoolArray], values: pd.Categorical, *, if_missing: bool
) -> BoolArray:
    marks = np.append(test(as_vector(values.categories, "categories")), if_missing)
    return np.asarray(marks[values.codes])


def is_null(values: Vector) -> BoolArray:
    """Which cells are None, NaN, NA or NaT."""
    return np.asarray(pd.isna(values), dtype=np.bool_)


def _absent_objects(cells: AnyArray) -> BoolArray:
    # Looking at each distinct value first is far quicker for the usual column of classes.
    with suppress(TypeError):
        if all(isinstance(cell, str) and cell.strip() for cell in set(cells)):
            return np.zeros(len(cells), dtype=np.bool_)
    return is_null(cells) | np.fromiter(map(is_blank, cells), dtype=np.bool_, count=len(cells))


def is_blank(cell: object) -> bool:
    """Whether the cell is text with nothing but spaces in it."""
    return isinstance(cell, str) and not cell.strip()


def _has_text_type(values: Vector) -> bool:
    return values.dtype.kind == "U" or isinstance(values.dtype, pd.StringDtype)


def is_text(values: Vector) -> bool:
    """Whether every cell that is not missing is text."""
    if isinstance(values, np.ndarray) and values.dtype.kind == "O":
        return pd.api.types.infer_dtype(values) == "string"
    return _has_text_type(values)


def has_number_type(values: Vector) -> bool:
    """Whether the dtype alone shows that every cell is a real number or missing."""
    return values.dtype.kind in "iufb"


def not_numbers(values: Vector) -> BoolArray:
    """Which cells hold something other than a real number. Text never counts as a number."""
    if has_number_type(values):
        return np.zeros(len(values), dtype=np.bool_)
    if values.dtype.kind in "mMc" or _has_text_type(values):
        return ~absent(values)
    if isinstance(values, pd.Categorical):
        return _by_category(not_numbers, values, if_missing=False)
    cells = np.asarray(values, dtype=object)
    numeric = {kind: issubclass(kind, Real | Decimal | np.bool_) for kind in set(map(type, cells))}
    is_number = np.fromiter(map(numeric.get, map(type, cells)), dtype=np.bool_, count=len(cells))
    return ~is_number & ~absent(values)


def as_numbers(values: Vector) -> FloatArray:
    """Floats, with NaN for whatever is missing or no number. Floats are not copied."""
    if has_number_type(values):
        if isinstance(values, np.ndarray):
            return values.astype(np.float64, copy=False)
        return np.asarray(values.to_numpy(dtype=np.dtype(np.float64), na_value=np.nan))
    usable = ~(not_numbers(values) | absent(values))
    numbers = np.full(len(values), np.nan)
    cells = np.asarray(values[usable], dtype=object)
    try:
        numbers[usable] = cells.astype(np.float64)
    except OverflowError:
        # Decimal turns an integer beyond the range of floats into infinity.
        numbers[usable] = [float(Decimal(c) if isinstance(c, int) else c) for c in cells]
    return numbers


def as_given(values: Vector) -> AnyArray:
    """The same values in a plain array, with numbers in 64 bits so that arithmetic can't wrap."""
    cells = np.asarray(values, dtype=object if not has_number_type(values) else None)
    if cells.dtype == object and not not_numbers(cells).any():
        cells = np.array(cells.tolist())
    if cells.dtype.kind in "iu" and cells.max(initial=0) < 2**63:
        return cells.astype(np.int64, copy=False)
    return as_numbers(cells) if cells.dtype.kind == "f" or _are_decimals(cells) else cells


def _are_decimals(cells: AnyArray) -> bool:
    return cells.dtype == object and pd.api.types.infer_dtype(cells) == "decimal"


def factorize(values: Vector) -> tuple[IntArray, Vector]:
    """Codes in order of appearance, -1 where missing, and the distinct values.

    Raises `TypeError` if a cell is a list or an object.
    """
    if isinstance(values, np.ndarray):
        return pd.factorize(as_numbers(values) if values.dtype.kind == "f" else values)
    try:
        return values.factorize()
    except NotImplementedError as error:
        raise TypeError(error) from error


def shown(value: object) -> str:
    """A value as a message quotes it: short, and with text told apart from numbers."""
    text = repr(value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value)
    if isinstance(value, pd.Timestamp | pd.Period | np.datetime64):
        text = str(value)
    return text if len(text) <= _LONGEST_SHOWN else text[: _LONGEST_SHOWN - 3] + "..."


def listed(values: Any, most: int = 5) -> str:
    """The first few of a sequence of values, for a message."""
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(shown(value) for value in values[:most]) + rest


def take(values: Vector, rows: IntArray | None) -> Vector:
    """The given rows; all of them, uncopied, for None."""
    return values if rows is None else values[rows]


def as_matrix(columns: Sequence[Vector]) -> FloatArray:
    """Columns side by side, as `as_numbers` reads them. A matrix's own columns are not copied."""
    if (whole := _rejoined(columns)) is not None:
        return as_numbers(whole)
    matrix = np.empty((len(columns[0]), len(columns)), order="F")
    for position, column in enumerate(columns):
        matrix[:, position] = as_numbers(column)
    return matrix


def _rejoined(columns: Sequence[Any]) -> AnyArray | None:
    """A read-only view of them all, if they are evenly spaced views of one array of numbers."""
    first = columns[0]
    if len(columns) < 2 or not all(isinstance(each, np.ndarray) for each in columns):
        return None
    layouts = {(id(each.base), each.dtype, each.shape, each.strides) for each in columns}
    steps = set(np.diff([each.ctypes.data for each in columns]).tolist())
    if first.base is None or not has_number_type(first) or len(layouts) > 1 or len(steps) > 1:
        return None
    shape, strides = (len(first), len(columns)), (*first.strides, *steps)
    return np.lib.stride_tricks.as_strided(first, shape, strides, writeable=False)


def take_or_missing(values: Vector, rows: IntArray | None) -> Vector:
    """Like `take`, with a missing value for -1. Integers stay integers."""
    if rows is None or not (rows < 0).any():
        return take(values, rows)
    fillable = pd.array(values) if isinstance(values, np.ndarray) else values
    return fillable.take(rows, allow_fill=True)


def as_series(values: Vector, name: Hashable = None) -> "pd.Series[Any]":
    """The values, uncopied, without pandas inferring another type for objects."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "OSUT":
        return pd.Series(values.astype(object, copy=False), name=name, dtype=object, copy=False)
    return pd.Series(values, name=name, copy=False)
