"""Which calls go by way of Dask. Nothing else chooses it, and this module imports none of it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from geinfer.distributed import InParts, is_dask, is_parquet
from geinfer.errors import InputError

if TYPE_CHECKING:
    from geinfer.data.training import TrainingSets

# Work in memory needs several times the size of its table.
_MOST_OF_MEMORY = 1 / 8
_MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def is_partitioned(*given: object) -> bool:
    """Whether any of the data, or of a mapping of names to data, calls for Dask."""
    return any(
        _calls_for_dask(data)
        for each in given
        for data in (each.values() if isinstance(each, Mapping) else [each])
    )


def training_in_memory(train: object) -> "TrainingSets":
    """The training sets whose labels can be read, which partitioned ones can't."""
    from geinfer.data.training import TrainingSets

    return TrainingSets(None if is_partitioned(train) else train)


def in_partitions(path: Path, scheduler: str | None) -> InParts | None:
    """The file, marked to stay in partitions if it is Parquet and is large or has a scheduler."""
    return InParts(path) if (is_parquet(path) if scheduler else _is_too_large(path)) else None


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Work on the cluster whose scheduler is at `address`, or else on this machine."""
    if address is not None and not (find_spec("dask") and find_spec("distributed")):
        raise InputError("--scheduler needs Dask. Install it with: pip install 'geinfer[dask]'")
    if address in (None, "local"):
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


def _calls_for_dask(data: object) -> bool:
    if isinstance(data, InParts) or is_dask(data):
        return True
    with suppress(OSError, ValueError):  # Text that can't be a path.
        return isinstance(data, str | os.PathLike) and _is_too_large(Path(data))
    return False


def _is_too_large(path: Path) -> bool:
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
