"""Parquet, Feather and .npy, whose columns come typed. Pickled objects are never loaded."""

import json
import math
import tokenize
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geinfer.arrays import AnyArray
from geinfer.errors import InputError
from geinfer.io import limits
from geinfer.io.cells import Cells, RawColumns, cast_or_none, check_names, text_column
from geinfer.io.context import Context, listed
from geinfer.io.inference import typed_columns
from geinfer.io.paths import PARQUET_SUFFIXES, natural_order
from geinfer.io.source import Bytes, as_stream, load_file

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@contextmanager
def refusing_damage(context: Context, kind: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise context.error(
            f"it is truncated, damaged or not {kind} ({error}). Copy or save it again."
        ) from None


def read_feather(context: Context, data: Bytes) -> dict[str, Cells]:
    import pyarrow.feather

    with refusing_damage(context, "Feather"):
        if data[:4] == b"FEA1":
            return plain_columns(context, pyarrow.feather.read_table(as_stream(data)))
        if data[:4] == b"\xff\xff\xff\xff":
            batches = reader = pa.ipc.open_stream(as_stream(data))
        else:
            reader = pa.ipc.open_file(as_stream(data))
            limits.check_packing(context, _declared_rows(data) * len(reader.schema), len(data))
            batches = map(reader.get_batch, range(reader.num_record_batches))
        limits.check_columns(context, len(reader.schema))
        kept, size, cells = [], 0, 0
        for batch in batches:
            size += batch.nbytes
            cells += batch.num_rows * batch.num_columns
            limits.check_packing(context, max(cells, size // 8), len(data))
            kept.append(batch)
        table = pa.Table.from_batches(kept, reader.schema)
        table.validate(full=True)
        return plain_columns(context, table)


def _declared_rows(data: Bytes) -> int:
    """A Feather file's length, without decompressing it."""
    import pyarrow.dataset

    return int(pyarrow.dataset.IpcFileFormat().make_fragment(pa.py_buffer(data)).count_rows())


def read_parquet(context: Context, data: Bytes) -> dict[str, Cells]:
    with refusing_damage(context, "Parquet"):
        return plain_columns(context, _parquet_table(context, data))


def _parquet_table(context: Context, data: Bytes) -> Any:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(as_stream(data))
    metadata = file.metadata
    limits.check_columns(context, metadata.num_columns)
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    limits.check_packing(context, metadata.num_rows * metadata.num_columns, len(data))
    limits.check_expansion(context, sum(group.total_byte_size for group in groups), len(data))
    # Text that repeats is stored once, so its full size is known only from its dictionary.
    schema = file.schema_arrow
    texts = {each.name for each in schema if each.type in (pa.string(), pa.large_string())}
    chunks = (group.column(index) for group in groups for index in range(group.num_columns))
    repeating = texts & {
        chunk.path_in_schema
        for chunk in chunks
        if chunk.has_dictionary_page and chunk.total_compressed_size < 4 * chunk.num_values
    }
    table = pyarrow.parquet.ParquetFile(as_stream(data), read_dictionary=list(repeating)).read()
    table.validate(full=True)
    size = sum(
        pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices), min_count=0).as_py()
        for column, name in zip(table.columns, table.column_names, strict=True)
        if name in repeating and pa.types.is_dictionary(column.type)
        for chunk in column.chunks
    )
    limits.check_packing(context, size // 8, len(data))
    return table.cast(schema) if repeating else table


def read_parquet_folder(context: Context, folder: Path) -> dict[str, Cells]:
    """Every part, in natural order, with a column for each ``name=value`` folder."""
    parts = parquet_parts(context, folder)
    tables = []
    for part in parts:
        inner = Context(str(part), context.options)
        with refusing_damage(inner, "Parquet"):
            tables.append(_parquet_table(inner, load_file(inner, part)))
        if differing := set(tables[-1].column_names) ^ set(tables[0].column_names):
            raise inner.error(
                f"it and {parts[0].name} differ in the columns {listed(sorted(differing))}."
            )
    try:
        table = pa.concat_tables(map(_with_range_index, tables), promote_options="permissive")
    except pa.ArrowException as error:
        raise context.error(f"its files disagree about a column's type ({error}).") from None
    columns = plain_columns(context, table.replace_schema_metadata())
    context.details["parts"] = tuple(
        (part.relative_to(folder).as_posix(), len(rows))
        for part, rows in zip(parts, tables, strict=True)
    )

    keys = [
        dict(name.split("=", 1) for name in part.relative_to(folder).parts[:-1] if "=" in name)
        for part in parts
    ]
    names = [
        name
        for name in dict.fromkeys(name for each in keys for name in each)
        if name not in columns
    ]
    labels = [text_column([partition_value(each.get(name)) for each in keys]) for name in names]
    typed = typed_columns(
        context, RawColumns(names, labels, lambda index: str(parts[index].parent))
    )
    part_of_row = np.repeat(np.arange(len(parts)), [len(each) for each in tables])
    return columns | {name: cells.take(part_of_row) for name, cells in typed.items()}


def partition_value(written: str | None) -> str | None:
    return None if written in (None, _NULL_PARTITION) else unquote(str(written))


def parquet_parts(context: Context, folder: Path) -> list[Path]:
    if (folder / "_delta_log").is_dir():
        raise context.error("a Delta table keeps deleted rows in its files. Export it as Parquet.")
    files = [
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not any(
            name.startswith((".", "_")) and "=" not in name
            for name in path.relative_to(folder).parts
        )
    ]
    parts = [path for path in files if path.suffix.lower() in (*PARQUET_SUFFIXES, "")]
    if not parts:
        holds = f", only {listed(sorted(path.name for path in files), 5)}" if files else ""
        raise context.error(f"the folder holds no Parquet files{holds}. Name one file.")
    if len(parts) < len(files):
        others = sorted(path.name for path in set(files) - set(parts))
        context.note(f"read the folder's Parquet files, and not {listed(others, 3)}.")
    return sorted(parts, key=lambda path: natural_order(path.as_posix()))


def _with_range_index(table: Any) -> Any:
    """pandas saves a named index of evenly spaced integers in the metadata alone."""
    saved = json.loads((table.schema.metadata or {}).get(b"pandas", "{}"))
    for index in saved.get("index_columns", ()):
        if isinstance(index, dict) and index.get("name") not in (None, *table.column_names):
            labels = range(index["start"], index["stop"], index["step"])
            if len(labels) == len(table):
                table = table.add_column(0, str(index["name"]), pa.array(labels, pa.int64()))
    return table


def plain_columns(context: Context, table: Any) -> dict[str, Cells]:
    table = _with_range_index(table)
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    names = [name.strip() for name in table.column_names]
    check_names(context, names)
    return {name: _plain(cells) for name, cells in zip(names, table.columns, strict=True)}


def _plain(cells: Cells) -> Cells:
    """Types that pandas would hold as Python objects, as their nearest native ones."""
    kind = cells.type
    if pa.types.is_date(kind):
        return cells.cast(pa.timestamp("us"))
    if pa.types.is_null(kind):
        return cells.cast(pa.float64())
    if pa.types.is_decimal(kind):
        digits = cells.cast(pa.string())
        if kind.scale > 0:
            return digits.cast(pa.float64())
        whole = cast_or_none(digits, pa.int64())
        return digits if whole is None else whole
    return cells


def read_npy(context: Context, data: Bytes) -> dict[str, Cells]:
    array = _npy_array(context, data)
    context.has_header = bool(array.dtype.names)
    if array.dtype.names and array.ndim == 1:
        columns = {name: array[name] for name in array.dtype.names}
    elif array.ndim == 1:
        columns = {"0": array}
    else:
        columns = {str(index): column for index, column in enumerate(array.T)}
    if any(column.ndim != 1 or column.dtype.kind not in "biufMmSU" for column in columns.values()):
        raise context.error(f"an array of type {array.dtype} is not a table.")
    return {name: _npy_column(column) for name, column in columns.items()}


def _npy_array(context: Context, data: Bytes) -> AnyArray:
    stream = as_stream(data)
    try:
        array = np.load(stream, allow_pickle=False)
    except MemoryError:
        raise context.error("it is truncated, or its array does not fit in memory.") from None
    except (
        ValueError,
        EOFError,
        OverflowError,
        SyntaxError,
        TypeError,
        tokenize.TokenError,
    ) as error:
        raise context.error(
            "it is truncated, damaged, or holds pickled objects, which are never loaded "
            f"({error}). Save numbers, or array.astype(str)."
        ) from None
    if not isinstance(array, np.ndarray) or stream.tell() < len(data):
        raise context.error("it holds more than one array. Save each in a file of its own.")
    if array.ndim not in (1, 2) or 0 in array.shape[1:] or not array.itemsize:
        raise context.error(
            f"an array of shape {array.shape} is not a table; it needs 1 or 2 dimensions."
        )
    limits.check_columns(context, math.prod(array.shape[1:]))
    return array


def _npy_column(values: AnyArray) -> Cells:
    if values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8", "backslashreplace")
    if values.dtype.kind == "U":
        return pa.chunked_array([pa.array(values.tolist(), pa.string())])
    if values.dtype.kind in "Mm":
        # pandas holds no unit longer than a second, or shorter than a nanosecond.
        unit, _ = np.datetime_data(values.dtype)
        unit = unit if unit in ("ms", "us", "ns") else "ns" if unit in ("ps", "fs", "as") else "s"
        return values.astype(f"{values.dtype.kind}8[{unit}]")
    return values.astype(values.dtype.newbyteorder("="))
