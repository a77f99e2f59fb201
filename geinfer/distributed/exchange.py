"""Moving rows between partitions, so that those which belong together meet.

The rows that one partition sends to another travel as one parcel. Dask shuffles the parcels, which
costs far less than having it hash, merge and sort every row.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa

from geinfer.arrays import IntArray
from geinfer.distributed.parts import ROW, Parts

_TO, _FROM, _ROWS = "to", "first row", "rows"
_frames: Any = dd  # It is only partly annotated.


def exchange(
    parts: Parts[pd.DataFrame],
    like: pd.DataFrame,
    address: Callable[[pd.DataFrame], IntArray],
    n_parts: int,
) -> Parts[pd.DataFrame]:
    """Send each row to the part that its address numbers, modulo `n_parts`, in the order of `ROW`.

    Every part must have the columns and types of `like`.
    """
    if n_parts == 1 == len(parts):
        return parts
    like = like.iloc[:0]
    parts.workspace.milestones.extend(parts.map(len).pieces)
    packed = parts.map(partial(_packed, like, address, n_parts)).raising()
    parcels = _frames.from_delayed(packed.pieces, meta=_parcels([]), verify_meta=False)
    delivered = parcels.set_index(_TO, divisions=list(range(n_parts + 1))).to_delayed()
    return Parts[pd.DataFrame](parts.workspace, delivered).map(partial(_unpacked, like))


def _parcels(parcels: list[tuple[int, int, bytes]]) -> pd.DataFrame:
    frame = pd.DataFrame(parcels, columns=[_TO, _FROM, _ROWS])
    return frame.astype({_TO: np.int64, _FROM: np.int64, _ROWS: object})


def _schema(like: pd.DataFrame) -> Any:
    return pa.Schema.from_pandas(like, preserve_index=False)


def _packed(
    like: pd.DataFrame,
    address: Callable[[pd.DataFrame], IntArray],
    n_parts: int,
    frame: pd.DataFrame,
) -> pd.DataFrame:
    if not len(frame):
        return _parcels([])
    # NumPy sorts the smallest integers by counting.
    to = (address(frame) % n_parts).astype(np.min_scalar_type(n_parts))
    order = np.argsort(to, kind="stable")
    table = pa.Table.from_pandas(frame, _schema(like), preserve_index=False, nthreads=1)
    (rows,) = table.take(order).combine_chunks().to_batches()
    edges = to[order].searchsorted(np.arange(n_parts + 1, dtype=to.dtype)).tolist()
    first = int(frame[ROW].iloc[0])
    return _parcels(
        [
            (part, first, rows[start:stop].serialize().to_pybytes())
            for part, (start, stop) in enumerate(pairwise(edges))
            if start < stop
        ]
    )


def _unpacked(like: pd.DataFrame, parcels: pd.DataFrame) -> pd.DataFrame:
    schema, in_turn = _schema(like), parcels.sort_values(_FROM)[_ROWS]
    batches = [pa.ipc.read_record_batch(pa.py_buffer(rows), schema) for rows in in_turn]
    frame: pd.DataFrame = pa.Table.from_batches(batches, schema).to_pandas(use_threads=False)
    frame = frame.astype(like.dtypes.to_dict())
    if frame[ROW].is_monotonic_increasing:
        return frame
    return frame.sort_values(ROW, kind="stable", ignore_index=True)
