"""Whatever the caller holds, as partitions of pandas frames."""

import os
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from dask.delayed import delayed

from geinfer.data.frames import InputFrame, is_table, path_of
from geinfer.distributed import InParts, is_dask, is_parquet
from geinfer.distributed.parquet import Stretch, stretches_of
from geinfer.distributed.parts import Parts, Workspace, literal
from geinfer.errors import InputError

_ROWS_PER_PART = 1_000_000


@dataclass(frozen=True, eq=False)
class Source:
    """One frame of the caller's."""

    table: InputFrame
    """Its name and columns, over made-up rows that show only the types."""
    read: Callable[[Sequence[Hashable]], Parts[pd.DataFrame]]
    """The partitions, with at least these columns."""
    indexed: bool
    """Whether the partitions have an index that could say which row is which."""
    is_file: bool = False
    levels: Sequence[Hashable] = ()
    """The columns that are a named index in the caller's frame."""

    @property
    def name(self) -> str:
        """What messages call it."""
        return self.table.name


def source_of(data: Any, name: str, workspace: Workspace) -> Source:
    """A Dask frame, a Parquet file or folder, or anything else that fits in memory."""
    if is_dask(data):
        return _of_dask(data, name, workspace)
    if isinstance(data, InParts | str | os.PathLike) and is_parquet(Path(data)):
        return _of_parquet(Path(data), name, workspace)
    if not is_table(data):
        raise InputError(
            f"Beside partitioned data, {name} must be a frame or a path, not an array."
        )
    table = InputFrame.of(data, name)
    frame = table.frame
    assert frame is not None

    def read(columns: Sequence[Hashable]) -> Parts[pd.DataFrame]:
        starts = range(0, max(len(frame), 1), _ROWS_PER_PART)
        chosen = frame[list(columns)]
        return Parts(workspace, [literal(chosen.iloc[at : at + _ROWS_PER_PART]) for at in starts])

    return Source(_outline(frame, table.name), read, table.index is not None, bool(path_of(frame)))


def starts_of(lengths: Sequence[int]) -> list[int]:
    """The position of each partition's first row, and then the number of rows."""
    return [0, *np.cumsum(lengths, dtype=np.int64).tolist()]


def recut(
    parts: Parts[pd.DataFrame], lengths: Sequence[int], wanted: Sequence[int]
) -> Parts[pd.DataFrame]:
    """The same rows in the same order, in partitions of the `wanted` lengths."""
    if list(lengths) == list(wanted):
        return parts
    starts, pieces = starts_of(lengths), []
    for low, high in pairwise(starts_of(wanted)):
        first = min(int(np.searchsorted(starts, low, "right")), len(lengths)) - 1
        last = max(int(np.searchsorted(starts, high, "left")), first + 1)
        cut = partial(_cut, low - starts[first], high - starts[first])
        pieces.append(delayed(cut, pure=False)(*parts.pieces[first:last]))
    return Parts(parts.workspace, pieces)


def stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Frames end to end. A column whose types differ becomes objects, since floats round ids."""
    frames = [frame for frame in frames if len(frame)] or frames[:1]
    mixed = [c for c in frames[0].columns if len({frame[c].dtype for frame in frames}) > 1]
    return pd.concat([frame.astype(dict.fromkeys(mixed, object)) for frame in frames])


def _cut(start: int, stop: int, *frames: pd.DataFrame) -> pd.DataFrame:
    return stacked(frames).iloc[start:stop]


def _of_dask(data: Any, name: str, workspace: Workspace) -> Source:
    if getattr(data, "ndim", 0) != 2 or not hasattr(data, "columns"):
        raise InputError(f"{name} must be a Dask DataFrame, with a name for each column.")

    def read(columns: Sequence[Hashable]) -> Parts[pd.DataFrame]:
        chosen = data[[column for column in columns if column in data.columns]]
        # Dask's full optimiser merges Parquet files when few columns are read, so that passes over
        # different columns would see different partitions.
        pieces = chosen.simplify().to_delayed(optimize_graph=False)
        parts: Parts[pd.DataFrame] = Parts(workspace, pieces)
        return parts if len(chosen.columns) == len(columns) else parts.map(_with_named_index)

    # Dask keeps an empty frame with the columns, types and index of its partitions.
    outline = _outline(_with_named_index(data._meta), name)
    levels = [label for label in outline.columns if label not in data.columns]
    return Source(outline, read, indexed=True, levels=levels)


def _of_parquet(path: Path, name: str, workspace: Workspace) -> Source:
    stretches = stretches_of(path)

    def read(columns: Sequence[Hashable]) -> Parts[pd.DataFrame]:
        parts: Parts[Stretch] = Parts(workspace, [literal(stretch) for stretch in stretches])
        return parts.map(partial(Stretch.read, columns=list(columns)))

    outline = _outline(stretches[0].read(None), f"{name} ({path})")
    return Source(outline, read, all(each.index is not None for each in stretches), is_file=True)


def _with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    widened = InputFrame.of(frame, "").frame
    assert widened is not None
    return widened


def _outline(frame: pd.DataFrame, name: str) -> InputFrame:
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"{name} has two columns called {repeated!r}. Rename one.")
    cells = {label: ["text" if _is_text(kind) else 0.0] for label, kind in frame.dtypes.items()}
    outline = pd.DataFrame(cells, index=range(1))
    outline.attrs = dict(frame.attrs)
    return InputFrame(name=name, length=1, frame=outline)


def _is_text(kind: Any) -> bool:
    if isinstance(kind, pd.CategoricalDtype):
        return _is_text(kind.categories.dtype)
    return kind.kind not in "iufb"
