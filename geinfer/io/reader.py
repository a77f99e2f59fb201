"""A file as a frame: find the format, parse, type the columns, and attach what was decided."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from geinfer.errors import InputError
from geinfer.io import dates, harness_logs, source
from geinfer.io.cells import Cells, text_column
from geinfer.io.context import (
    AmbiguityError,
    Context,
    HeaderNames,
    quoted,
)
from geinfer.io.inference import (
    as_text,
    map_columns,
    typed_columns,
)
from geinfer.io.options import ReadOptions
from geinfer.io.writing import note_input
from geinfer.options import check_choice

File: TypeAlias = str | os.PathLike[str] | IO[bytes] | IO[str]
_INDEX_NAME = re.compile(r"|Unnamed: 0(\.\d+)*|\.\.\.1|__index_level_\d+__|__null_dask_index__")


def read_table(path: File, options: Mapping[str, Any], header_names: HeaderNames) -> pd.DataFrame:
    """The file's table. An ambiguous column stays text, for `require_settled` to refuse."""
    for name in options:
        check_choice("reading option", name, list(ReadOptions.__annotations__))
    stream = None
    if isinstance(path, str | os.PathLike):
        name = os.fspath(path)
    elif hasattr(path, "read"):
        stream, name = path, str(getattr(path, "name", "the open file"))
    else:
        raise InputError(f"read takes a path or an open file; got {type(path).__name__}.")
    if not name or "\0" in name or "\n" in name:
        raise InputError("That is not a file's name. To read text, wrap it in io.StringIO.")

    context = Context(name, ReadOptions(**options), header_names)
    if stream is None and (folder := source.folder(context)) and harness_logs.is_suite(folder):
        return harness_logs.read_suite(folder, lambda file: read_table(file, options, header_names))
    try:
        frame = to_frame(context, _columns(context, stream))
    except MemoryError:
        raise context.error("it does not fit in memory.") from None
    if name != "-":
        with suppress(OSError, RuntimeError):  # an open file's name need not be a path
            note_input(name)
    frame.attrs["geinfer"] = {
        "path": name,
        "notes": tuple(context.notes),
        "options": dict(options),
        "ambiguous": context.ambiguous,
        "numbered_from": context.numbered_from,
        "sep": context.sep,
        "has_header": context.has_header,
        **context.details,
    }
    return frame


def _columns(context: Context, stream: IO[Any] | None) -> dict[str, Cells]:
    """Each format's module is imported only when needed, to keep start-up short."""
    if stream is None and (folder := source.folder(context)) is not None:
        from geinfer.io.columnar import read_parquet_folder

        return read_parquet_folder(context, folder)

    data, suffix = source.load(context, stream)
    if suffix == ".eval":
        from geinfer.io.inspect_logs import read_archive
        from geinfer.io.json_tables import table_of

        return typed_columns(context, table_of(context, read_archive(context, data)))
    found = source.binary_format(context, data, suffix)
    if found in ("parquet", "feather"):
        from geinfer.io.columnar import read_feather, read_parquet

        return (read_parquet if found == "parquet" else read_feather)(context, data)
    if found == "npy":
        from geinfer.io.columnar import read_npy

        return read_npy(context, data)
    if found == "xlsx":
        from geinfer.io.workbook import read_workbook

        return typed_columns(context, read_workbook(context, data))

    text = source.as_utf8(context, data)
    found = source.text_format(context, text, suffix)
    if found == "lines":
        # Only a line feed ends a segment, which may hold any other break.
        segments = re.split(r"\r?\n", str(text, "utf-8"))
        context.details["lines"] = True
        return {"text": text_column(segments if segments[-1] else segments[:-1])}
    if found == "csv":
        from geinfer.io.delimited import read_delimited

        return typed_columns(context, read_delimited(context, text))
    from geinfer.io.json_tables import read_json

    return typed_columns(context, read_json(context, text, lines=found == "jsonl"))


def to_frame(context: Context, columns: dict[str, Cells]) -> pd.DataFrame:
    names = [as_text(name) or "" for name in columns]
    cells = [_in_timezone(context, *each) for each in zip(names, columns.values(), strict=True)]
    rows = len(cells[0]) if cells else 0
    arrays = map_columns(lambda index: _to_pandas(cells[index]), len(cells), rows=rows)
    # Copying joins the columns into blocks, without which pandas warns about wide frames.
    frame = pd.DataFrame(dict(zip(names, arrays, strict=True)), copy=len(names) > 50)
    return frame if context.options.as_text is True else _without_saved_index(context, frame)


def _in_timezone(context: Context, name: str, cells: Cells) -> Cells:
    zone = context.options.timezone
    naive = isinstance(cells, pa.ChunkedArray) and getattr(cells.type, "tz", "") is None
    if zone is None or not naive:
        return cells
    try:
        return dates.in_zone(cells, zone)
    except AmbiguityError as ambiguity:
        context.ambiguous[name] = context.message(ambiguity.problem, f"column {quoted(name)}")
        return cells


def _to_pandas(cells: Cells) -> "pd.Series[Any]":
    if isinstance(cells, np.ndarray):
        return pd.Series(cells, dtype=cells.dtype, copy=False)
    kind = cells.type
    nullable = None
    if cells.null_count and pa.types.is_boolean(kind):
        nullable = pd.api.types.pandas_dtype("boolean")
    elif cells.null_count and pa.types.is_integer(kind):
        # A float would corrupt integers above 2**53.
        nullable = pd.api.types.pandas_dtype(str(kind).replace("u", "U").replace("int", "Int"))
    series: pd.Series[Any] = cells.to_pandas(
        types_mapper={kind: nullable}.get if nullable else None
    )
    # A single chunk converts to a view of Arrow's memory, which the caller could not edit.
    return series.copy() if cells.num_chunks == 1 else series


def _without_saved_index(context: Context, frame: pd.DataFrame) -> pd.DataFrame:
    """Row labels that pandas or R saved are not data: as a feature they would hide copies."""
    saved = [name for name in frame.columns if _INDEX_NAME.fullmatch(name)]
    if not saved or len(saved) == frame.shape[1]:
        return frame
    labels = frame[saved[0]]
    frame = frame.drop(columns=saved)
    context.note("the unnamed column of row labels, as pandas and R save it, is not used as data.")
    for start in (0, 1):
        if labels.dtype.kind == "i" and labels.tolist() == list(range(start, start + len(frame))):
            context.numbered_from = start
            return frame
    return frame.set_axis(pd.Index(labels).rename(None))
