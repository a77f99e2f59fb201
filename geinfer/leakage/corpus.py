"""Which strings are content, such as prose or sequences, and any cell as a string."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geinfer.io.shards import text_of

LONG_TOKEN = 20
"""The characters from which a string without spaces is a sequence, a molecule or a hash."""

_FEWEST_WORDS = 5
_FEWEST_TOKENS = 30
_LEAST_VARIETY = 0.2
_PROBE = 500
_SHORT_VECTOR = 16


def folded_strings(strings: Any) -> Any:
    """Arrow strings in one case and Unicode form, with single spaces."""
    lowered = pc.utf8_lower(pc.utf8_upper(pc.utf8_normalize(strings, "NFKC")))
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(lowered, r"[\s\pZ]+", " "))


def reads_as_prose(distinct: Any, n_rows: int) -> bool:
    """Whether strings are long and varied enough to be text rather than names of categories."""
    if len(distinct) < max(1, _LEAST_VARIETY * n_rows):
        return False
    probe = distinct.take(np.linspace(0, len(distinct) - 1, min(len(distinct), _PROBE), dtype=int))
    probe = pc.utf8_trim_whitespace(pc.utf8_slice_codeunits(probe, 0, _PROBE))
    unspaced = r"\s+|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
    long_tokens = pc.match_substring_regex(probe, f"^[!-~]{{{LONG_TOKEN},}}$")
    words = pc.mean(pc.count_substring_regex(probe, unspaced)).as_py() + 1
    varied = len(distinct) >= min(_FEWEST_TOKENS, 0.8 * n_rows)
    return bool(words >= _FEWEST_WORDS or (varied and pc.mean(long_tokens).as_py() > 0.5))


def is_nested(cell: object) -> bool:
    """Whether a cell is a list, a struct or bytes."""
    return isinstance(cell, Mapping | list | tuple | set | frozenset | np.ndarray | bytes)


def written(cell: Any) -> str:
    """A string that is equal for equal cells, whichever containers and types hold their parts."""
    plain = _plain(cell)
    return plain if isinstance(plain, str) else json.dumps(plain, sort_keys=True, default=str)


def readable(cells: list[Any]) -> Any:
    """The text in each cell, or else the whole cell written out, as Arrow strings."""
    texts = (text_of(_plain(cell)) or written(cell).replace(" ", "") for cell in cells)
    return pa.array([text.encode(errors="replace") for text in texts]).cast(pa.large_string())


def _plain(cell: Any) -> Any:
    """Parquet fills a struct's absent keys with nulls, and may store a whole number as a float."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bytes):
        try:
            return cell.decode()
        except UnicodeDecodeError:
            return hashlib.sha256(cell).hexdigest()
    if isinstance(cell, Mapping):
        return {str(key): _plain(value) for key, value in cell.items() if value is not None}
    if isinstance(cell, set | frozenset):
        return sorted(map(written, cell))
    if is_nested(cell):
        return _plain_list(cell)
    cell = cell.item() if isinstance(cell, np.generic) else cell
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _plain_list(cells: Any) -> Any:
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
        numbers = cells
    elif all(isinstance(cell, int | float | np.number) for cell in cells):
        numbers = np.asarray(cells, dtype=np.float64)
    else:
        return [_plain(cell) for cell in cells]
    if numbers.size < _SHORT_VECTOR:
        return [_plain(cell) for cell in np.ravel(numbers).tolist()]
    return hashlib.sha256((numbers.astype(np.float64) + 0.0).tobytes()).hexdigest()
