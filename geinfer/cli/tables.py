"""Writing rows of data to a file, with their values as they were."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from geinfer.arrays import IntArray
from geinfer.cli.reading import Reader
from geinfer.errors import InputError
from geinfer.records.render.csv import safe_csv, write_data_csv

TABLE_FORMATS = (".csv", ".tsv", ".parquet", ".feather", ".jsonl")


def table_format(path: Path) -> str:
    """The extension that decides how a table is written to `path`."""
    if path.suffix.lower() not in TABLE_FORMATS:
        known = ", ".join(TABLE_FORMATS)
        raise InputError(f"Can't tell how to write {path}. End its name with one of: {known}.")
    return path.suffix.lower()


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write a table of results for people to open, in the format of the path's extension."""
    if (suffix := table_format(path)) in (".csv", ".tsv"):
        text = safe_csv(frame.reset_index(drop=True), sep="\t" if suffix == ".tsv" else ",")
        path.write_bytes(text.encode("utf-8", "backslashreplace"))
    else:
        _write_data(frame, path)


def _write_data(frame: pd.DataFrame, path: Path, *, sep: str = ",", header: bool = True) -> None:
    """Write a frame's values unchanged, without its index."""
    suffix = table_format(path)
    if suffix in (".csv", ".tsv"):
        write_data_csv(frame, path, sep="\t" if suffix == ".tsv" else sep, header=header)
        return
    bare = frame.set_axis([str(label) for label in frame.columns], axis=1)
    bare.attrs = {}
    try:
        table = pa.Table.from_pandas(bare, preserve_index=False)
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(f"The rows can't be stored as {suffix}: {error}. Write .csv.") from error
    _write_arrow(table, path)


def row_writer(
    source: Path, frame: pd.DataFrame, read: Reader, suffix: str
) -> Callable[[IntArray, Path], None]:
    """A function that writes some rows of `source`, which was read as `frame`, to such a file.

    Typed columns would lose spellings such as 007 and 1.50, nesting, and Arrow's types, so the
    rows are taken from the source itself wherever the formats allow.
    """
    if suffix in (".csv", ".tsv"):
        return _text_writer(source, frame, read)
    same_format = source.is_file() and source.suffix.lower() == suffix
    copier = _copier(source, len(frame)) if same_format else None
    return copier or (lambda rows, path: _write_data(frame.take(rows), path))


def _text_writer(
    source: Path, frame: pd.DataFrame, read: Reader
) -> Callable[[IntArray, Path], None]:
    written = Reader({**read.options, "as_text": True})(source)
    cells = written if len(written) == len(frame) else frame
    sep, header = (frame.attrs["geinfer"][key] for key in ("sep", "has_header"))
    if sep in (None, "\t", " ") or len(sep) > 1:
        sep = ";" if sep and read.options.get("decimal") == "," else ","

    typed = [name for name in frame.columns if frame[name].dtype.kind in "iufM"]
    again = read.options.copy()
    again.update(
        {"format": "csv", "encoding": "utf-8", "header_row": int(header), "totals": "keep"}
    )
    again.pop("sheet", None)

    def write(rows: IntArray, path: Path) -> None:
        part, meant = cells.take(rows), frame.take(rows)
        _write_data(part, path, sep=sep, header=header)
        # What settled 1.234 or 01/02/2024 may be the old separator, or a row of the other part.
        back = Reader({**again, "sep": "\t" if table_format(path) == ".tsv" else sep})(path)
        if not all(name in back and _are_equal(meant[name], back[name]) for name in typed):
            plain = {name: _spelled_plainly(meant[name]).to_numpy() for name in typed}
            _write_data(part.assign(**plain), path, sep=sep, header=header)

    return write


def _are_equal(first: "pd.Series[Any]", second: "pd.Series[Any]") -> bool:
    return first.dropna().tolist() == second.dropna().tolist()


def _spelled_plainly(values: "pd.Series[Any]") -> "pd.Series[Any]":
    """Numbers and times in a spelling that has one reading in any dialect."""
    spelled = values.astype(object).map(str, na_action="ignore")
    if values.dtype.kind != "f":
        return spelled
    return spelled.map(lambda cell: re.sub(r"\.\d{3}$", r"\g<0>0", cell), na_action="ignore")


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
