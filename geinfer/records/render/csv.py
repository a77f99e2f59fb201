"""Frames as CSV, with every value whole."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from geinfer.records.render.text import one_line

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def safe_csv(frame: "pd.DataFrame", *, sep: str = ",") -> str:
    """The frame as CSV, with an apostrophe before any text that would be taken for a formula."""
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index()
    guarded = _with_cells(frame.rename(columns=_guarded), _guarded)
    return guarded.to_csv(sep=sep, index=False, lineterminator="\n")


def write_data_csv(frame: "pd.DataFrame", path: Path, *, sep: str, header: bool) -> None:
    """Write rows that a program will read back, so without the apostrophes of `safe_csv`."""
    whole = _with_cells(frame, _whole)
    whole.to_csv(path, sep=sep, header=header, index=False, lineterminator="\n")


def _with_cells(frame: "pd.DataFrame", convert: Callable[[Any], object]) -> "pd.DataFrame":
    import numpy as np

    converted = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            # Series.map would turn large integers beside a gap into floats.
            cells = frame.iloc[:, position].to_numpy(dtype=object)
            converted.isetitem(position, np.fromiter(map(convert, cells), object, len(cells)))
    return converted


def _whole(cell: Any) -> object:
    """Nested values as JSON, since an array prints rounded and without its middle."""
    if isinstance(cell, list | tuple | dict) or getattr(cell, "ndim", 0) > 0:
        return json.dumps(cell, ensure_ascii=False, default=_plain)
    return cell


def _plain(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _guarded(cell: object) -> object:
    if not isinstance(cell, str):
        return _whole(cell)
    shown = one_line(cell)
    return "'" + shown if shown.lstrip().startswith(_FORMULA_STARTS) else shown
