"""A Parquet file or folder as stretches of row groups, typed as `read` would type them."""

import json
import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from geinfer.data.frames import as_frame
from geinfer.io import columnar
from geinfer.io.context import Context, listed
from geinfer.io.options import ReadOptions

_STRETCH_BYTES = 64 << 20
_STRETCH_ROWS = 500_000
_CELL_BYTES = 8
_SAVED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_WHOLE = re.compile(r"0|-?[1-9]\d{0,17}")


@dataclass(frozen=True)
class Stretch:
    """Consecutive row groups of one file."""

    path: Path
    groups: tuple[int, ...]
    first_row: int
    n_rows: int
    n_bytes: int
    """Roughly what they take in memory."""
    folder_values: dict[str, str | None]
    """From the ``name=value`` folders above the file."""
    index: str | None
    """The column in which pandas or Dask saved an index that has no name."""

    def read(self, columns: Sequence[Hashable] | None) -> pd.DataFrame:
        """These columns; or, for None, every column and no rows."""
        context = _context(self.path)
        with columnar.refusing_damage(context, "Parquet"), pq.ParquetFile(self.path) as file:
            schema = file.schema_arrow
            if columns is None:
                table, n_rows = schema.empty_table(), 0
            else:
                wanted = {str(column) for column in columns}
                wanted |= {name.partition(".")[0] for name in wanted}
                names = [name for name in schema.names if name.strip() in {*wanted, self.index}]
                table, n_rows = file.read_row_groups(self.groups, names), self.n_rows
            cells = {**columnar.plain_columns(context, table.replace_schema_metadata())}
            cells = dict(self._implied(schema, file.metadata.num_rows, n_rows)) | cells
        if columns is None:
            columns = [name for name in cells if not _SAVED_INDEX.fullmatch(name)]
        if absent := [str(column) for column in columns if column not in cells]:
            raise context.error(f"it lacks the columns {listed(absent)}, which other files have.")
        frame = pd.DataFrame(index=pd.RangeIndex(n_rows))
        if columns:
            chosen = {str(name): cells[str(name)] for name in columns}
            frame = as_frame(pa.table(chosen), context.name)
        if self.index is None:
            return frame
        return frame.set_axis(pd.Index(cells[self.index].to_pandas()).rename(None))

    def _implied(self, schema: Any, n_in_file: int, n_rows: int) -> Iterator[tuple[str, Any]]:
        """Columns that are stored once: a named range index, and the folders' values."""
        saved = json.loads((schema.metadata or {}).get(b"pandas", "{}"))
        for index in saved.get("index_columns", ()):
            if isinstance(index, dict) and index.get("name") is not None:
                labels = range(index["start"], index["stop"], index["step"])
                if len(labels) == n_in_file:
                    own = labels[self.first_row : self.first_row + n_rows]
                    yield str(index["name"]), pa.array(np.arange(own.start, own.stop, own.step))
        for name, text in self.folder_values.items():
            value = int(text) if text is not None and _WHOLE.fullmatch(text) else text
            yield name, pa.repeat(pa.scalar(value, pa.string() if value is None else None), n_rows)


def stretches_of(path: Path) -> list[Stretch]:
    """The whole data set, in the order in which `read` gives it. Only the footers are read."""
    path = path.absolute()
    files = columnar.parquet_parts(_context(path), path) if path.is_dir() else [path]
    return [stretch for file in files for stretch in _stretches(file, path)]


def _stretches(file: Path, root: Path) -> Iterator[Stretch]:
    with columnar.refusing_damage(_context(file), "Parquet"):
        metadata = pq.read_metadata(file)
    index = next(filter(_SAVED_INDEX.fullmatch, metadata.schema.names), None)
    folders = [name.split("=", 1) for name in file.relative_to(root).parts[:-1] if "=" in name]
    values = {name: columnar.partition_value(written) for name, written in folders}
    first_group = first_row = n_rows = n_bytes = 0
    for number in range(metadata.num_row_groups):
        group = metadata.row_group(number)
        n_rows += group.num_rows
        n_bytes += max(group.total_byte_size, _CELL_BYTES * group.num_rows * group.num_columns)
        last = number + 1 == metadata.num_row_groups
        if last or n_rows >= _STRETCH_ROWS or n_bytes >= _STRETCH_BYTES:
            groups = tuple(range(first_group, number + 1))
            yield Stretch(file, groups, first_row, n_rows, n_bytes, values, index)
            first_group, first_row, n_rows, n_bytes = number + 1, first_row + n_rows, 0, 0
    if not metadata.num_row_groups:
        yield Stretch(file, (), 0, 0, 0, values, index)


def _context(path: Path) -> Context:
    return Context(str(path), ReadOptions())
