"""What a file's name says: where it is, what it holds, and its place among its neighbours."""

import os
import re
from pathlib import Path, PurePath
from typing import Any

PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")
COMPRESSED_SUFFIXES = {
    ".gz": "gzip",
    ".gzip": "gzip",
    ".bz2": "bz2",
    ".xz": "xz",
    ".zst": "zstd",
    ".zstd": "zstd",
    ".lz4": "lz4",
}
WILDCARD = re.compile(r"[*?\[]")


def expanded(path: str | os.PathLike[str]) -> Path:
    """The path with its home folder. Unlike `Path.expanduser`, this takes a name such as ~$a."""
    return Path(path).expanduser() if os.fspath(path).startswith("~/") else Path(path)


def content_suffix(name: str) -> str:
    """The extension that a file had before it was compressed, in lower case."""
    path = PurePath(name.lower())
    return PurePath(path.stem).suffix if path.suffix in COMPRESSED_SUFFIXES else path.suffix


def natural_order(name: str) -> list[Any]:
    """Sorts part.2 before part.10, as they were written."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split("([0-9]+)", name))]
