"""Which calls go by way of Dask. This module imports none of it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from geinfer.data.vectors import library_of
from geinfer.errors import InputError

# Work in memory needs several times the size of its table.
_MOST_OF_MEMORY = 1 / 8
_MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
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


def is_partitioned(*given: object) -> bool:
    """Whether any of the data, or of a mapping of names to data, calls for Dask."""
    return any(map(_calls_for_dask, _each(given)))


def is_parquet(path: Path) -> bool:
    """Whether the path is a folder, or a file that begins as Parquet does."""
    if not path.is_file():
        return path.is_dir()
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def is_too_large(path: Path) -> bool:
    """Whether the path holds Parquet that should not be loaded, and Dask is there to help."""
    if not (path.is_dir() or path.suffix.lower() in (".parquet", ".pq", ".parq")):
        return False
    from geinfer.distributed.parquet import stretches_of

    # The reader explains a file that is absent or damaged.
    with suppress(InputError, OSError):
        size = sum(stretch.n_bytes for stretch in stretches_of(path))
        return size > _MOST_OF_MEMORY * memory_size() and find_spec("dask") is not None
    return False


def memory_size() -> float:
    """The bytes of memory that this machine or container has."""
    sizes = []
    with suppress(AttributeError, ValueError, OSError):
        sizes.append(float(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")))
    for file in _MEMORY_LIMITS:
        with suppress(ValueError, OSError):
            sizes.append(float(Path(file).read_text()))
    return min(sizes, default=float(16 << 30))


def unsupported(what: str, remedy: str = "") -> InputError:
    """The refusal of something that would need the rows in one place."""
    return InputError(" ".join(filter(None, [f"{what} on partitioned data.", remedy, _IN_MEMORY])))


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Work on the cluster whose scheduler is at `address`, or for "local" on this machine."""
    if find_spec("dask") is None or find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask. Install it with: pip install 'geinfer[dask]'")
    if address == "local":
        yield
        return
    import distributed

    connect: Any = distributed.Client
    try:
        client = connect(address)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Can't reach a Dask scheduler at {address!r} ({error}). Give an address such as "
            "tcp://HOST:8786, or 'local'."
        ) from error
    with client:
        yield


def _each(given: tuple[object, ...]) -> Iterator[object]:
    for data in given:
        if isinstance(data, Mapping):
            yield from data.values()
        elif data is not None:
            yield data


def _calls_for_dask(data: object) -> bool:
    if isinstance(data, InParts) or is_dask(data):
        return True
    with suppress(OSError, ValueError):  # Text that can't be a path.
        return isinstance(data, str | os.PathLike) and is_too_large(Path(data))
    return False
