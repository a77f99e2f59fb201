"""Work on every partition of some data, by Dask's local scheduler or on a cluster."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import compress, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Generic, TypeVar
from uuid import uuid4

import dask
from dask.delayed import delayed

from geinfer.errors import GEInferError
from geinfer.options import Options
from geinfer.progress import progress_bar

_T = TypeVar("_T")
_U = TypeVar("_U")
_R = TypeVar("_R")

ROW = "row"
"""The column of each row's position in the caller's data."""
_SUMMED_AT_ONCE = 8
# The libraries behind Dask's collections are only partly annotated.
_dask: Any = dask
_later: Any = delayed


@dataclass(frozen=True)
class Workspace:
    """Where one call's work runs, and where it keeps what several passes read."""

    client: Any
    """The active `distributed.Client`; None for the local scheduler."""
    folder: Path
    options: Options
    milestones: list[Any] = field(default_factory=list)
    """Early steps of the next pass. They move its progress bar before any result is ready."""

    def compute(self, pieces: Sequence[Any], label: str) -> list[Any]:
        """The values of delayed objects, in order. Raises the first error that one holds."""
        steps = [*pieces, *self.milestones]
        self.milestones.clear()
        with progress_bar(label, len(steps), self.options.progress) as advance:
            run = self._locally if self.client is None else self._on_cluster
            return [_unless_failed(result) for result in run(steps, advance)[: len(pieces)]]

    def persist(self, pieces: Sequence[Any]) -> list[Any]:
        """Start to compute on the cluster, whose workers then hold the values."""
        held: list[Any] = self.client.persist([*pieces, *self.milestones])
        self.milestones[:] = held[len(pieces) :]
        return held[: len(pieces)]

    def _locally(self, pieces: Sequence[Any], advance: Callable[[int], None]) -> Sequence[Any]:
        keys, n_jobs = {piece.key for piece in pieces}, self.options.n_jobs

        def after_task(key: object, *_: object) -> None:
            advance(key in keys)

        results: Sequence[Any] = _later(list)(list(pieces)).compute(
            callbacks=[(None, None, None, after_task, None)],
            num_workers=n_jobs if n_jobs and n_jobs > 0 else None,
        )
        return results

    def _on_cluster(self, pieces: Sequence[Any], advance: Callable[[int], None]) -> Sequence[Any]:
        from distributed import as_completed

        futures = self.client.compute(list(pieces))
        try:
            finished: Any = as_completed
            for future in finished(futures, loop=self.client.loop):
                if future.status == "error":
                    future.result()
                advance(1)
            results: Sequence[Any] = self.client.gather(futures)
        except BaseException:
            self.client.cancel(futures)  # So that Ctrl-C frees the workers too.
            raise
        return results


@contextmanager
def workspace_for(options: Options) -> Iterator[Workspace]:
    """A workspace on the scheduler that Dask would use."""
    client = getattr(_dask.base.get_scheduler(), "__self__", None)
    with (
        TemporaryDirectory(
            prefix="geinfer-",
            dir=_dask.config.get("temporary-directory", None),
            ignore_cleanup_errors=True,
        ) as folder,
        _dask.config.set({"dataframe.convert-string": False, "temporary-directory": folder}),
    ):
        yield Workspace(client if hasattr(client, "gather") else None, Path(folder), options)


@dataclass(frozen=True)
class Parts(Generic[_T]):
    """One value for each partition, not yet computed.

    Every step must depend on its input alone, so that a lost part is rebuilt as it was.
    """

    workspace: Workspace
    pieces: Sequence[Any]

    def __len__(self) -> int:
        return len(self.pieces)

    def map(self, function: Callable[[_T], _R]) -> "Parts[_R]":
        """Apply a function to each part."""
        step = _step(function)
        return Parts(self.workspace, [step(piece) for piece in self.pieces])

    def map_with(self, function: Callable[[_T, _U], _R], own: Iterable[_U]) -> "Parts[_R]":
        """Apply a function to each part and to a value of its own."""
        values = [literal(each) for each in islice(own, len(self))]
        return self.zip(function, Parts[_U](self.workspace, values))

    def where(self, wanted: Iterable[bool]) -> "Parts[_T]":
        """Some of the parts."""
        return Parts(self.workspace, list(compress(self.pieces, wanted)))

    def zip(self, function: Callable[[_T, _U], _R], other: "Parts[_U]") -> "Parts[_R]":
        """Apply a function to each part and its counterpart."""
        step = _step(function)
        pairs = zip(self.pieces, other.pieces, strict=True)
        return Parts(self.workspace, [step(*pair) for pair in pairs])

    def raising(self) -> "Parts[_T]":
        """The parts for Dask's own operations, which can't hand an error on as a value."""
        return Parts(self.workspace, [_later(_unless_failed)(piece) for piece in self.pieces])

    def gather(self, label: str) -> list[_T]:
        """Compute every part, which must be small, and bring it here."""
        return self.workspace.compute(self.pieces, label)

    def summed(self) -> "Parts[_T]":
        """Fewer parts with the same sum, added in a fixed order."""
        step, size = _step(_add), _SUMMED_AT_ONCE
        if len(self) < size**2:
            return self
        sums = [step(*self.pieces[start : start + size]) for start in range(0, len(self), size)]
        return Parts[_T](self.workspace, sums).summed()

    def kept(self, label: str) -> "Parts[_T]":
        """Compute once for several passes: held by the workers, or else in temporary files."""
        if self.workspace.client is not None:
            return Parts(self.workspace, self.workspace.persist(self.pieces))
        paths = self.map(partial(_save, self.workspace.folder)).gather(label)
        return Parts(self.workspace, [_later(_load)(path) for path in paths])


def literal(value: object) -> Any:
    """A value as a delayed object, which Dask neither searches nor hashes."""
    return _later(partial(_given, value), name=f"given-{uuid4().hex}")()


def _given(value: _T) -> _T:
    return value


def _step(function: Callable[..., Any]) -> Any:
    name = getattr(getattr(function, "func", function), "__name__", "step").strip("_<>")
    return _later(partial(_guarded, function), name=name, pure=False)


def _guarded(function: Callable[..., Any], *arguments: Any) -> Any:
    """Hand bad input on as a value, so that a worker doesn't log it as its own failure."""
    try:
        return function(*map(_unless_failed, arguments))
    except GEInferError as error:
        return error


def _unless_failed(value: _T) -> _T:
    if isinstance(value, GEInferError):
        raise value
    return value


def _add(first: Any, *others: Any) -> Any:
    return sum(others, first)


def _save(folder: Path, value: object) -> Path:
    from cloudpickle import dump

    path = folder / uuid4().hex
    with path.open("wb") as file:
        dump(value, file, protocol=5)
    return path


def _load(path: Path) -> Any:
    """The file is this workspace's own, in a folder that only its user can write."""
    with path.open("rb") as file:
        return pickle.load(file)
