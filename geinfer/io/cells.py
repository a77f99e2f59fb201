"""Columns of text before they are typed: words with a fixed meaning, and tests on cells."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geinfer.arrays import AnyArray
from geinfer.io import limits
from geinfer.io.context import Context, listed

Cells: TypeAlias = Any
"""A column as a pyarrow ChunkedArray. An empty cell is null."""

SHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
# Missing among numbers, dates or truth values. Among words, these are words.
MISSING_WORDS = frozenset(
    {"na", "n/a", "n.a.", "nan", "nat", "null", "none", "<na>", "\\n", "-", "--", ".", "?"}
    | {"\N{EN DASH}", "\N{EM DASH}"}
    | {error.lower() for error in SHEET_ERRORS}
)
R_MISSING = "\ufdd0"
"""Stands for R's unquoted NA while a file is parsed. Unicode keeps this code for internal use."""

_VALUE = re.compile(
    r"(?i)[-+\N{MINUS SIGN}($€£¥ ]*[.,]?\d[\d.,'/:\s+-]*(e[-+]?\d+|t[\d:.+-]+z?|z)?[%)$€£¥\s]*"
    r"|true|false|[-+]?inf"
)
_PROBE = 100
THREADS_FROM_ROWS = 100_000


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number, a date or a truth value, as opposed to a word."""
    return len(cell) < 64 and _VALUE.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return (
        bool(cell)
        and cell != R_MISSING
        and cell.lower() not in MISSING_WORDS
        and not is_value(cell)
    )


def text_column(values: Any) -> Cells:
    array = pa.array(values, pa.string())
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def first_values(cells: Cells) -> Cells:
    """A few filled cells: enough to rule a reading out without trying it on every row."""
    head = cells.slice(0, _PROBE).drop_null()
    return head if len(head) else cells.drop_null().slice(0, _PROBE)


def all_match(cells: Cells, pattern: str) -> bool:
    whole = f"^(?:{pattern})$"
    parts = (first_values(cells), cells) if len(cells) > _PROBE else (cells,)
    return all(pc.all(pc.match_substring_regex(part, whole)).as_py() for part in parts)


def any_match(cells: Cells, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())


def blanked(cells: Cells, mask: Cells) -> Cells:
    """The cells, with null wherever the mask is true."""
    return pc.if_else(mask, pa.scalar(None, cells.type), cells) if pc.any(mask).as_py() else cells


def is_text(cells: Cells) -> bool:
    return bool(pa.types.is_string(cells.type))


def trimmed(cells: Cells) -> Cells:
    if not is_text(cells):
        return cells
    bare = pc.utf8_trim_whitespace(cells)
    return blanked(bare, pc.equal(bare, ""))


def cast_or_none(cells: Cells, kind: Any) -> Cells | None:
    try:
        if len(cells) > _PROBE:
            pc.cast(first_values(cells), kind)
        if len(cells) < THREADS_FROM_ROWS:
            return pc.cast(cells, kind)
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            return pa.chunked_array(list(pool.map(lambda part: part.cast(kind), cells.chunks)))
    except pa.ArrowInvalid:
        return None


def raw_chunks(cells: Cells) -> Iterator[tuple[AnyArray, AnyArray]]:
    """Each chunk's bytes and its cells' offsets into them.

    NumPy scans these several times faster than Arrow's string kernels can, which is what keeps
    the checks on a clean file cheap.
    """
    for chunk in cells.chunks if is_text(cells) else ():
        _, offsets, data = chunk.buffers()
        if len(chunk) and data is not None:
            ends = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
            yield np.frombuffer(data, np.uint8, ends[-1]), ends


def may_hold(cells: Cells, character: str) -> bool:
    """False only if no cell has this ASCII character."""
    return any((data[ends[0] :] == ord(character)).any() for data, ends in raw_chunks(cells))


@dataclass(frozen=True)
class RawColumns:
    """Columns before they are typed: Arrow text, or lists of Python values."""

    names: list[str]
    columns: list[Any]
    locate: Callable[[int], str]
    """Where a row is in the file, as in "line 7"."""
    sep: str | None = None
    has_nulls: bool = False
    """Whether the format tells a missing value from empty text."""


def check_names(context: Context, names: Sequence[str], where: str | None = None) -> None:
    limits.check_columns(context, len(names), where)
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise context.error(
            f"the header repeats {listed(repeated)}. Give each column a name of its own.", where
        )
