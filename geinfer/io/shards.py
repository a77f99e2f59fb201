"""A folder or glob of files: shards of text, which are read a batch at a time, or images."""

import glob
import io
import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa

from geinfer.arrays import IntArray
from geinfer.errors import InputError
from geinfer.io.paths import (
    COMPRESSED_SUFFIXES,
    PARQUET_SUFFIXES,
    WILDCARD,
    content_suffix,
    expanded,
    natural_order,
)
from geinfer.io.writing import note_input

BATCH_BYTES = 1 << 22
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".avif")

_Kind = Literal["text", "jsonl", "parquet", "image"]
_KINDS: dict[str, _Kind] = {
    **dict.fromkeys((".txt", ".text", ".md"), "text"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys(PARQUET_SUFFIXES, "parquet"),
    **dict.fromkeys(IMAGE_SUFFIXES, "image"),
}
_LEAVE_OUT = "or name the other files with a glob, such as '*.jsonl'."
_MOST_LOADED = 1 << 28
_LONG_CELL = 100
_PARQUET_ROWS = 1024


class Batch(NamedTuple):
    """Arrow strings, with the record of each."""

    texts: Any
    records: IntArray
    flowing: bool = False
    """Whether they are lines, which a sentence may run across."""


def is_pattern(path: str | os.PathLike[str]) -> bool:
    """Whether the path is a glob, rather than the name of a file."""
    name = os.fspath(path)
    return bool(WILDCARD.search(name)) and "://" not in name and not _exists(path)


def files_in(path: str | os.PathLike[str]) -> dict[str, Path]:
    """The files of a folder or glob, by their names from the folder on, in natural order."""
    place = expanded(path)
    if is_pattern(path):
        root = Path(*takewhile(lambda part: not WILDCARD.search(part), place.parts))
        matches = [Path(each) for each in glob.glob(str(place), recursive=True)]  # noqa: PTH207
    else:
        root, matches = place if place.is_dir() else place.parent, [place]
    files = {each for each in matches if each.is_file()}
    for folder in filter(Path.is_dir, matches):
        # A data set's folders are often links.
        for parent, folders, names in os.walk(folder, followlinks=True):
            here = Path(parent).resolve()
            folders[:] = [
                name
                for name in folders
                if _is_shown(name) and not here.is_relative_to(Path(parent, name).resolve())
            ]
            files.update(Path(parent, name) for name in names if _is_shown(name))
    named = {each.relative_to(root).as_posix(): each for each in files}
    return {name: named[name] for name in sorted(named, key=natural_order)}


def stays_on_disk(path: str | os.PathLike[str]) -> bool:
    """Whether the audit opens the path itself, as it is no table to load."""
    return bool(image_files(path)) or is_streamed(path)


def image_files(path: str | os.PathLike[str]) -> dict[str, Path]:
    """The images of a folder or glob, if that is what it holds: captions may lie beside them."""
    files = files_in(path) if is_pattern(path) or os.path.isdir(expanded(path)) else {}  # noqa: PTH112
    images = {name: file for name, file in files.items() if _kind(name) == "image"}
    return images if 3 * len(images) >= len(files) else {}


def is_streamed(path: str | os.PathLike[str]) -> bool:
    """Whether the path holds shards of text. Parquet is a table, unless it is large prose."""
    place = expanded(path)
    if is_pattern(path):
        return not image_files(path)
    if not _exists(path) or image_files(path):
        return False
    files = files_in(path)
    kinds = set(map(_kind, files))
    if place.is_dir() and ("parquet" not in kinds or any(".jsonl" in name for name in files)):
        return bool(kinds & {"text", "jsonl"})
    tables = [file for name, file in files.items() if _kind(name) == "parquet"]
    # The reader explains a file that is damaged.
    with suppress(pa.ArrowException, OSError):
        return bool(tables) and _is_large_prose(tables)
    return False


def _is_large_prose(files: list[Path]) -> bool:
    import pyarrow.parquet

    size = prose = 0
    for metadata in map(pyarrow.parquet.read_metadata, files):
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            for column in map(group.column, range(group.num_columns)):
                n_bytes = column.total_uncompressed_size
                size += n_bytes
                if column.physical_type == "BYTE_ARRAY" and n_bytes > _LONG_CELL * group.num_rows:
                    prose += n_bytes * (not column.path_in_schema.endswith("bytes"))
    return size > _MOST_LOADED and 2 * prose > size


@dataclass
class Shards:
    """Files of text, JSON Lines or Parquet, whose records are numbered from 0 as they are read."""

    files: Mapping[str, Path]
    parts: list[tuple[str, int]] = field(default_factory=list)
    """Each file that has been read, with its number of records."""

    @classmethod
    def at(cls, path: str | os.PathLike[str]) -> "Shards":
        """Every file of a folder or glob. One of no known kind, such as source code, is text."""
        if not (files := files_in(path)):
            raise InputError(f"{os.fspath(path)}: it matches no files.")
        for file in files.values():
            note_input(file)
        return cls(files)

    @property
    def n_bytes(self) -> int:
        """The size of the files as they are stored."""
        return sum(file.stat().st_size for file in self.files.values())

    def batches(
        self, wanted: Callable[[str], bool], advance: Callable[[int], None]
    ) -> Iterator[Batch]:
        """The text of every field that is `wanted`. `advance` is told of the bytes read."""
        self.parts, first = [], 0
        for name, file in self.files.items():
            n = done = 0
            reader = {"parquet": _parquet, "jsonl": _json_lines}.get(_kind(name) or "", _lines)
            with _explained(file), file.open("rb") as raw:
                size = file.stat().st_size
                for batch, count in reader(raw, file, wanted):
                    yield batch._replace(records=batch.records + first + n)
                    n, read = n + count, max(done, size if raw.closed else raw.tell())
                    advance(read - done)
                    done = read
            advance(size - done)
            self.parts.append((name, n))
            first += n


def gathered(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Small batches joined, since each costs a fixed time."""
    held: list[Batch] = []
    size = 0
    for batch in batches:
        if held and (size + batch.texts.nbytes > BATCH_BYTES or batch.flowing != held[0].flowing):
            yield _joined(held)
            held, size = [], 0
        held.append(batch)
        size += batch.texts.nbytes
    if held:
        yield _joined(held)


def _joined(batches: list[Batch]) -> Batch:
    texts, records, flowing = zip(*batches, strict=True)
    return Batch(pa.concat_arrays(texts), np.concatenate(records), flowing[0])


def text_of(cell: object) -> str:
    """The strings in a cell, however it nests them, on lines of their own."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, Mapping):
        cell = [cell[key] for key in sorted(cell)]
    return "\n".join(filter(None, map(text_of, cell))) if isinstance(cell, list | tuple) else ""


_Read = Iterator[tuple[Batch, int]]
"""Batches whose records count from 0, each with the number of records that it ends."""


def _lines(raw: IO[bytes], file: Path, wanted: Callable[[str], bool]) -> _Read:
    with _unpacked(raw, file) as stream:
        while lines := stream.readlines(BATCH_BYTES):
            yield Batch(_strings(lines), np.arange(len(lines)), flowing=True), len(lines)


def _json_lines(raw: IO[bytes], file: Path, wanted: Callable[[str], bool]) -> _Read:
    before = 0
    with _unpacked(raw, file) as stream:
        while lines := stream.readlines(BATCH_BYTES):
            texts, records = [], []
            for number, line in enumerate(lines):
                try:
                    record = {} if line.isspace() else json.loads(line)
                except (ValueError, RecursionError) as error:
                    raise InputError(
                        f"{file}, line {before + number + 1:,}: it is not one JSON record "
                        f"({getattr(error, 'msg', 'too deep')}). Repair the line, {_LEAVE_OUT}"
                    ) from None
                if isinstance(record, dict):
                    record = [cell for name, cell in record.items() if wanted(name)]
                for cell in record if isinstance(record, list) else [record]:
                    if text := text_of(cell):
                        texts.append(text)
                        records.append(number)
            before += len(lines)
            yield Batch(_strings(texts), np.array(records, np.intp)), len(lines)


def _parquet(raw: IO[bytes], file: Path, wanted: Callable[[str], bool]) -> _Read:
    import pyarrow.parquet

    table = pyarrow.parquet.ParquetFile(raw, buffer_size=BATCH_BYTES, pre_buffer=False)
    for rows in table.iter_batches(_PARQUET_ROWS, use_threads=False):
        for name, cells in zip(rows.schema.names, rows.columns, strict=True):
            if wanted(name) and not pa.types.is_primitive(cells.type):
                if cells.type not in (pa.string(), pa.large_string()):
                    cells = _strings(list(map(text_of, cells.to_pylist())))
                yield Batch(cells.cast(pa.large_string()), np.arange(len(rows))), 0
        yield Batch(_strings([]), np.arange(0)), len(rows)


def _strings(texts: list[str]) -> Any:
    """JSON can spell half of a surrogate pair, which UTF-8 can't."""
    encoded = [text.encode(errors="replace") for text in texts]
    return pa.array(encoded, pa.large_binary()).view(pa.large_string())


def _unpacked(raw: IO[bytes], file: Path) -> IO[str]:
    import lzma

    stream: Any = raw
    if codec := COMPRESSED_SUFFIXES.get(file.suffix.lower()):
        unpack: Any = partial(pa.CompressedInputStream, compression=codec)
        stream = (lzma.LZMAFile if codec == "xz" else unpack)(raw)
    return io.TextIOWrapper(stream, "utf-8-sig")


@contextmanager
def _explained(file: Path) -> Iterator[None]:
    import lzma

    try:
        yield
    except UnicodeError:
        raise InputError(f"{file}: it is not UTF-8 text. Save it as UTF-8, {_LEAVE_OUT}") from None
    except (OSError, EOFError, lzma.LZMAError, pa.ArrowException) as error:
        raise InputError(f"{file}: it can't be read ({error}). Copy or save it again.") from None


def _kind(name: str) -> _Kind | None:
    return _KINDS.get(content_suffix(name))


def _is_shown(name: str) -> bool:
    """Tools leave files such as ``.crc`` and ``_SUCCESS`` beside the data."""
    return not name.startswith((".", "__MACOSX", "_SUCCESS", "_metadata", "_common_metadata"))


def _exists(path: str | os.PathLike[str]) -> bool:
    """Unlike `Path.exists`, this takes text that is too long for a path."""
    return os.path.exists(expanded(path))  # noqa: PTH110
