"""SHA-256 digests of files and of data in memory."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_EXACT_IN_FLOAT = 2**53


def file_digest(path: Path) -> str:
    """The digest of a file's bytes; for a folder, of its files' names and digests."""
    if path.is_dir():
        files = sorted(each for each in path.rglob("*") if each.is_file())
        listing = [(each.relative_to(path).as_posix(), file_digest(each)) for each in files]
        return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def frame_digest(frame: pd.DataFrame) -> str:
    """The digest of a frame's column names and values, whichever dtypes happen to hold them."""
    named_levels = [level for level, name in enumerate(frame.index.names) if name is not None]
    columns = [pd.Series(frame.index.get_level_values(level)) for level in named_levels]
    columns += [frame.iloc[:, position] for position in range(frame.shape[1])]
    digest = hashlib.sha256()
    for column in columns:
        for piece in (str(column.name).encode(errors="backslashreplace"), *_pieces(column)):
            digest.update(len(piece).to_bytes(8, "little"))
            digest.update(piece)
    return digest.hexdigest()


def _pieces(column: "pd.Series[Any]") -> Iterator[bytes]:
    missing = column.isna().to_numpy()
    yield np.packbits(missing).tobytes()
    values = column[~missing]
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(values.dtype.categories.dtype)
    values = values.infer_objects()
    kind = values.dtype.kind
    if kind in "bf" or (kind in "iu" and values.between(-_EXACT_IN_FLOAT, _EXACT_IN_FLOAT).all()):
        yield (values.to_numpy(dtype="<f8") + 0.0).tobytes()
    elif (texts := _as_texts(values)) is not None:
        yield pc.binary_length(texts).to_numpy().astype("<i8").tobytes()
        yield "".join(texts.to_pylist()).encode()
    else:
        yield json.dumps(values.tolist(), default=_jsonable, skipkeys=True).encode()


def _as_texts(values: "pd.Series[Any]") -> Any:
    if not pd.api.types.is_string_dtype(values):
        return None
    try:
        return pa.array(values, type=pa.large_string())
    except (pa.ArrowException, UnicodeError):
        return None


def _jsonable(cell: Any) -> Any:
    return cell.tolist() if isinstance(cell, np.ndarray | np.generic) else str(cell)
