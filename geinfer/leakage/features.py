"""One column of several frames on a single lossless scale, whatever type each stores it in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from geinfer.arrays import AnyArray, FloatArray, IntArray
from geinfer.data import keys
from geinfer.data.keys import encode_times
from geinfer.data.vectors import EXACT_FLOAT_LIMIT, Vector, absent, as_numbers, has_number_type
from geinfer.errors import InputError
from geinfer.leakage.corpus import folded_strings, is_nested, readable, reads_as_prose, written
from geinfer.leakage.pictures import Pictures, digest_of, source_of

Kind: TypeAlias = Literal["number", "category", "time", "text"]
"""Text is any content with a search of its own: prose, a sequence, a chat or an image."""

# Padded or very long digit strings are codes, which a float would merge.
NUMERAL = r"^\s*[+-]?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?\s*$"
_TRUTHS = pa.array(["false", "true"], pa.large_string())
_DATE = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?$"
_TIME_TYPES = ("datetime64", "datetime", "date", "timedelta64", "timedelta", "period")
_NUMBER_TYPES = ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty")
_PROBE = 200


class IncomparableError(Exception):
    """The column's cells can't be told equal or unequal. The message says why, and quotes none."""


@dataclass(frozen=True, eq=False)
class Feature:
    """A column's values in all frames, end to end."""

    name: str
    kind: Kind
    values: FloatArray
    """Numbers, or codes for the other kinds; NaN where missing. Equal values have equal bits."""
    levels: Any = None
    """The string behind each code, as an Arrow array, where the cells are strings."""
    pictures: Pictures | None = None
    """The images, where the cells hold them. `levels` are then their digests."""

    @property
    def bits(self) -> AnyArray:
        """The values as integers, under which NaN equals NaN."""
        return self.values.view(np.uint64)

    @cached_property
    def spread(self) -> float:
        """The standard deviation of the finite values; 0 if there are none."""
        finite = self.values[np.isfinite(self.values)]
        largest = float(np.abs(finite).max(initial=0))
        return float(np.std(finite / largest)) * largest if largest else 0.0

    def coded(self, rows: IntArray) -> tuple[IntArray, IntArray]:
        """Those of the rows that have a value, and its position in `levels`."""
        rows = rows[~np.isnan(self.values[rows])]
        return rows, self.values[rows].astype(np.intp)

    def lengths(self) -> FloatArray:
        """The characters of each row's string; 0 where it is missing."""
        lengths = np.append(pc.utf8_length(self.levels).to_numpy(), 0.0)
        return lengths[np.nan_to_num(self.values, nan=-1).astype(np.intp)]

    def with_values(self, values: AnyArray) -> "Feature":
        """The same column with other values."""
        return replace(self, values=_stacked([values]))

    def take(self, rows: IntArray) -> "Feature":
        """The column in some of its rows, with no trace of the others' strings."""
        values = self.values[rows]
        if self.levels is None:
            return replace(self, values=values)
        known = ~np.isnan(values)
        used, values[known] = np.unique(values[known].astype(np.intp), return_inverse=True)
        return replace(self, values=values, levels=self.levels.take(used))

    def folded(self) -> "Feature":
        """The column with differences of case, spacing and Unicode form removed."""
        if self.levels is None:
            return self
        encoded = folded_strings(self.levels).dictionary_encode()
        if len(encoded.dictionary) == len(self.levels):
            return self
        recoding = np.append(encoded.indices.to_numpy(), np.nan)
        values = recoding[np.nan_to_num(self.values, nan=-1).astype(np.intp)]
        return replace(self, values=values, levels=encoded.dictionary)


def encode_feature(
    name: str,
    parts: Sequence[Vector],
    *,
    as_text: bool | None = None,
    folders: Sequence[Path | None] | None = None,
) -> Feature:
    """Encode the frames' `parts` of one column together.

    `as_text` says whether strings are prose; None lets their length and variety decide. Images are
    opened only if `folders` are given: for each part, where its relative paths start.
    """
    parts = [_without_categories(part) for part in parts]
    kinds = [_kind_of(part) for part in parts]
    if "time" in kinds:
        return _times(name, parts)
    if set(kinds) == {"number"}:
        return _numbers(name, parts)
    if folders is not None and (images := _images(name, parts, folders)) is not None:
        return images
    if "other" in kinds:
        return _objects(name, parts, as_text)
    if "number" in kinds:
        return _numbers_and_strings(name, parts, kinds, as_text)
    return _strings(name, parts, as_text)


def _without_categories(part: Vector) -> Vector:
    if not isinstance(part, pd.Categorical):
        return part
    # A nullable type keeps large integers exact beside missing cells.
    categories: Any = pd.array(part.categories.to_numpy())
    expanded: Vector = categories.take(part.codes, allow_fill=True)
    return expanded


def _kind_of(part: Vector) -> str:
    if has_number_type(part):
        return "number"
    if part.dtype.kind in "mM":
        return "time"
    inferred = pd.api.types.infer_dtype(part, skipna=True)
    if inferred in _TIME_TYPES:
        return "time"
    if inferred == "string":
        return "string"
    return "number" if inferred in _NUMBER_TYPES else "other"


def _stacked(parts: Sequence[AnyArray]) -> FloatArray:
    values = np.empty(sum(map(len, parts)))
    start = 0
    for part in parts:
        target = values[start : start + len(part)]
        np.add(part, 0.0, out=target, dtype=np.float64)  # Adding zero turns -0.0 into 0.0.
        if part.dtype.kind == "f":
            target[np.isnan(target)] = np.nan
        start += len(part)
    return values


def _from_codes(codes: Sequence[IntArray]) -> FloatArray:
    values = _stacked(codes)
    values[values < 0] = np.nan
    return values


def _numbers(name: str, parts: Sequence[Vector]) -> Feature:
    plain = [p if isinstance(p, np.ndarray) and p.dtype != object else as_numbers(p) for p in parts]
    for part, numbers in zip(parts, plain, strict=True):
        if part.dtype.kind not in "fb" and len(numbers):
            extremes = (np.fmax.reduce(numbers), np.fmin.reduce(numbers))
            if any(EXACT_FLOAT_LIMIT <= abs(float(extreme)) < np.inf for extreme in extremes):
                return _keys(name, parts)
    return Feature(name, "number", _stacked(plain))


def _keys(name: str, parts: Sequence[Vector]) -> Feature:
    try:
        return Feature(name, "category", _from_codes(keys.encode(*parts).codes))
    except InputError as error:
        unhashable = isinstance(error.__cause__, TypeError | NotImplementedError)
        reason = "its cells are objects" if unhashable else "its spellings are ambiguous"
        raise IncomparableError(reason) from error


def _cells(part: Vector) -> list[Any]:
    """The cells as Python's objects; None where they are missing."""
    series = pd.Series(part, dtype=part.dtype)
    return [None if gap else cell for cell, gap in zip(series, series.isna(), strict=True)]


def _objects(name: str, parts: Sequence[Vector], as_text: bool | None) -> Feature:
    """Nested cells, or cells of several types, which may hold text."""
    cells = [cell for part in parts for cell in _cells(part)]
    # An object that writes only its address would look unlike any copy of itself.
    if any(_has_no_repr(kind) for kind in set(map(type, cells))):
        raise IncomparableError("its cells are objects")
    nested = any(map(is_nested, cells))
    if not nested and not any(isinstance(cell, str) for cell in cells):
        return _keys(name, parts)
    whole = [None if cell is None else written(cell).encode(errors="replace") for cell in cells]
    codes = pd.factorize(np.array(whole, dtype=object))[0]
    distinct, first = np.unique(codes, return_index=True)
    texts = readable([cells[row] for row in first[distinct >= 0]])
    if reads_as_prose(texts, len(cells)) if as_text is None else as_text:
        return Feature(name, "text", _from_codes([codes]), texts)
    return Feature(name, "category", _from_codes([codes])) if nested else _keys(name, parts)


def _has_no_repr(kind: Any) -> bool:
    return kind.__repr__ is object.__repr__


def _images(name: str, parts: Sequence[Vector], folders: Sequence[Path | None]) -> Feature | None:
    """The column, if its cells are images. One that can't be opened is known by what it says."""
    own = list(zip(parts, folders, strict=True))
    probes = ((_cells(part[:: max(len(part) // _PROBE, 1)]), folder) for part, folder in own)
    if all(source_of(cell, folder) is None for cells, folder in probes for cell in cells):
        return None
    digests: list[str | None] = []
    sources, n_unread = {}, 0
    for cell, folder in ((cell, folder) for part, folder in own for cell in _cells(part)):
        if (source := source_of(cell, folder)) is not None:
            try:
                sources[digest := digest_of(source)] = source
            except OSError as error:
                raise InputError(f"{source}: it can't be opened ({error.strerror}).") from None
            digests.append(digest)
        elif cell is None or (isinstance(cell, str) and not cell):
            digests.append(None)
        else:
            digests.append(digest_of(written(cell).encode(errors="replace")))
            n_unread += 1
    codes, levels = pd.factorize(np.array(digests, dtype=object))
    strings = pa.array(levels, pa.large_string())
    return Feature(name, "text", _from_codes([codes]), strings, Pictures(sources, n_unread))


def _times(name: str, parts: Sequence[Vector]) -> Feature:
    try:
        return Feature(name, "time", _from_codes(encode_times(*parts, name="it").codes))
    except InputError as error:
        raise IncomparableError("its cells are not all times of one kind") from error


def _numbers_and_strings(
    name: str, parts: Sequence[Vector], kinds: Sequence[str], as_text: bool | None
) -> Feature:
    spelled = [part for part, kind in zip(parts, kinds, strict=True) if kind == "string"]
    numeric = [part for part, kind in zip(parts, kinds, strict=True) if kind == "number"]
    if all(absent(part).all() for part in numeric):
        blanks = [
            p if k == "string" else np.full(len(p), None) for p, k in zip(parts, kinds, strict=True)
        ]
        return _strings(name, blanks, as_text)
    parsed = [_strings(name, [part], None) for part in spelled]
    if any(feature.kind != "number" for feature in parsed):
        return _keys(name, parts)
    numbers = (feature.values for feature in parsed)
    return _numbers(
        name, [next(numbers) if k == "string" else p for p, k in zip(parts, kinds, strict=True)]
    )


def _strings(name: str, parts: Sequence[Vector], as_text: bool | None) -> Feature:
    try:
        arrays = [_arrow_strings(part) for part in parts]
    except UnicodeError:
        return _objects(name, [np.asarray(part, dtype=object) for part in parts], as_text)
    chunks = [chunk for array in arrays for chunk in getattr(array, "chunks", [array])]
    encoded = pa.chunked_array(chunks, pa.large_string()).dictionary_encode().combine_chunks()
    levels, codes = encoded.dictionary, encoded.indices.fill_null(-1).to_numpy()
    present = pc.not_equal(levels, "")
    filled = levels.filter(present)
    of_level = np.full(len(levels) + 1, np.nan)
    slots = np.flatnonzero(present.to_numpy(zero_copy_only=False))
    if not as_text and (numbers := _parsed_numbers(filled)) is not None:
        of_level[slots] = numbers + 0.0
        return Feature(name, "number", of_level[codes])
    of_level[slots] = np.arange(len(filled))
    dates = _all_match(filled, _DATE)
    if as_text is None:
        as_text = not dates and reads_as_prose(filled, len(codes))
    kind: Kind = "text" if as_text else "time" if dates else "category"
    return Feature(name, kind, of_level[codes], filled)


def _arrow_strings(part: Any) -> Any:
    return pa.array(part, from_pandas=True).cast(pa.large_string())


def _parsed_numbers(strings: Any) -> AnyArray | None:
    if _all_match(strings, NUMERAL):
        return np.asarray(pc.utf8_trim_whitespace(strings).cast(pa.float64()))
    if len(strings) <= _PROBE:
        truths = pc.index_in(folded_strings(strings), value_set=_TRUTHS)
        return None if truths.null_count else np.asarray(truths)
    return None


def _all_match(strings: Any, pattern: str) -> bool:
    return all(
        pc.all(pc.match_substring_regex(part, pattern)).as_py()
        for part in (strings[:_PROBE], strings)
    )
