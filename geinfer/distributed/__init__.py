"""Estimates and audits of data that stays in its partitions. This module imports no Dask."""

import os
from dataclasses import dataclass
from pathlib import Path

from geinfer.data.vectors import library_of
from geinfer.errors import InputError

_IN_MEMORY = "If the data fits in memory, load it first, with .compute() or geinfer.read."


@dataclass(frozen=True)
class InParts(os.PathLike[str]):
    """Parquet that is to be read in partitions, however small."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)


def is_dask(data: object) -> bool:
    """Whether `data` is one of Dask's collections."""
    return library_of(data) in ("dask", "dask_expr")


def is_parquet(path: Path) -> bool:
    """Whether the path is a folder, or a file that begins as Parquet does."""
    if not path.is_file():
        return path.is_dir()
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def unsupported(what: str, remedy: str = "") -> InputError:
    """The refusal of something that would need the rows in one place."""
    return InputError(" ".join(filter(None, [f"{what} on partitioned data.", remedy, _IN_MEMORY])))
