"""Writing rows of data to a file, with their values as they were."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from geinfer.arrays import IntArray
from geinfer.errors import InputError

TABLE_FORMATS = (".csv", ".tsv", ".parquet", ".feather", ".jsonl")


def table_format(path: Path) -> str:
    """The extension that decides how a table is written to `path`."""
    if path.suffix.lower() not in TABLE_FORMATS:
        known = ", ".join(TABLE_FORMATS)
        raise InputError(f"Can't tell how to write {path}. End its name with one of: {known}.")
    return path.suffix.lower()


def write_table(frame: pd.DataFrame, path: Path, *, sep: str = ",", header: bool = True) -> None:
    """Write a frame's values unchanged, without its index."""
    suffix = table_format(path)
    if suffix in (".csv", ".tsv"):
        sep = "\t" if suffix == ".tsv" else sep
        cells = with_cells(frame, whole)
        cells.to_csv(path, sep=sep, header=header, index=False, lineterminator="\n")
        return
    bare = frame.set_axis([str(label) for label in frame.columns], axis=1)
    bare.attrs = {}
    try:
        table = pa.Table.from_pandas(bare, preserve_index=False)
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(f"The rows can't be stored as {suffix}: {error}. Write .csv.") from error
    _write_arrow(table, path)


def with_cells(frame: pd.DataFrame, convert: Callable[[Any], object]) -> pd.DataFrame:
    """The frame with each cell converted, except in columns of numbers and times."""
    converted = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            # Series.map would turn large integers beside a gap into floats.
            cells = frame.iloc[:, position].to_numpy(dtype=object)
            converted.isetitem(position, np.fromiter(map(convert, cells), object, len(cells)))
    return converted


def whole(cell: Any) -> object:
    """Nested values as JSON, since an array prints rounded and without its middle."""
    if isinstance(cell, list | tuple | dict) or getattr(cell, "ndim", 0) > 0:
        return json.dumps(cell, ensure_ascii=False, default=_plain)
    return cell


def _plain(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def row_writer(
    source: Path, frame: pd.DataFrame, read: Callable[..., pd.DataFrame], suffix: str
) -> Callable[[IntArray, Path], None]:
    """A function that writes some rows of `source`, which `read` gave as `frame`, to such a file.

    Typed columns would lose forms such as 007 and 1.50, nesting, and Arrow's types, so the
    rows are taken from the source itself wherever the formats allow.
    """
    if suffix in (".csv", ".tsv"):
        return _text_writer(source, frame, read)
    same_format = source.is_file() and source.suffix.lower() == suffix
    copier = _copier(source, len(frame)) if same_format else None
    return copier or (lambda rows, path: write_table(frame.take(rows), path))


def _text_writer(
    source: Path, frame: pd.DataFrame, read: Callable[..., pd.DataFrame]
) -> Callable[[IntArray, Path], None]:
    options = frame.attrs["geinfer"]["options"]
    written = read(source, **options | {"as_text": True})
    cells = written if len(written) == len(frame) else frame
    sep, header = (frame.attrs["geinfer"][key] for key in ("sep", "has_header"))
    if sep in (None, "\t", " ") or len(sep) > 1:
        sep = ";" if sep and options.get("decimal") == "," else ","

    typed = [name for name in frame.columns if frame[name].dtype.kind in "iufM"]
    again = options | {"format": "csv", "encoding": "utf-8", "header_row": int(header)}
    again |= {"totals": "keep", "sheet": None}

    def write(rows: IntArray, path: Path) -> None:
        part, meant = cells.take(rows), frame.take(rows)
        write_table(part, path, sep=sep, header=header)
        # What settled 1.234 or 01/02/2024 may be the old separator, or a row of the other part.
        back = read(path, **again | {"sep": "\t" if table_format(path) == ".tsv" else sep})
        if not all(name in back and _are_equal(meant[name], back[name]) for name in typed):
            plain = {name: _written_plainly(meant[name]).to_numpy() for name in typed}
            write_table(part.assign(**plain), path, sep=sep, header=header)

    return write


def _are_equal(first: "pd.Series[Any]", second: "pd.Series[Any]") -> bool:
    return first.dropna().tolist() == second.dropna().tolist()


def _written_plainly(values: "pd.Series[Any]") -> "pd.Series[Any]":
    """Numbers and times in a form that has one reading in any dialect."""
    texts = values.astype(object).map(str, na_action="ignore")
    if values.dtype.kind != "f":
        return texts
    return texts.map(lambda cell: re.sub(r"\.\d{3}$", r"\g<0>0", cell), na_action="ignore")


def _copier(source: Path, n_rows: int) -> Callable[[IntArray, Path], None] | None:
    from pyarrow import feather, parquet

    if source.suffix.lower() == ".jsonl":
        content = source.read_bytes().removeprefix(b"\xef\xbb\xbf")
        lines = [line + b"\n" for line in content.splitlines() if line.strip()]

        def copy_lines(rows: IntArray, path: Path) -> None:
            path.write_bytes(b"".join(lines[row] for row in rows))

        return copy_lines if len(lines) == n_rows and b"\0" not in content else None
    try:
        table = (parquet if source.suffix.lower() == ".parquet" else feather).read_table(source)
    except pa.ArrowException:
        return None
    return lambda rows, path: _write_arrow(table.take(rows), path)


def _write_arrow(table: pa.Table, path: Path) -> None:
    from pyarrow import feather, parquet

    if table_format(path) == ".parquet":
        parquet.write_table(table, path)
    elif table_format(path) == ".feather":
        feather.write_feather(table, path)
    else:
        with path.open("w", encoding="utf-8", newline="\n") as file:
            for batch in table.to_batches(max_chunksize=10_000):
                file.writelines(json.dumps(row, default=str) + "\n" for row in batch.to_pylist())
