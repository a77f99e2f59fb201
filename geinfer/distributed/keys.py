"""Ids and groups in one type for all partitions, and an address that their spellings share."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from geinfer.arrays import AnyArray, IntArray
from geinfer.data.keys import exact, loose
from geinfer.data.vectors import (
    EXACT_FLOAT_LIMIT,
    Vector,
    absent,
    as_numbers,
    as_series,
    as_vector,
    factorize,
    is_text,
    listed,
)
from geinfer.errors import InputError
from geinfer.stats.splitmix import mixed

KEY = "key"
TEXT = pd.StringDtype("pyarrow")
_LARGEST = 2**63 - 1
# Text that `loose` would only put in lower case, and numerals that it would only convert.
_WORD = r"^[!-~]+$"
_NUMBER_OR_TRUTH = r"^([+-]?[0-9.]+|true|false)$"
_DIGITS = r"^[0-9]{1,18}$"


def are_whole(values: Vector) -> bool:
    """Whether every value that is there is a whole number that 64 bits hold exactly."""
    if values.dtype.kind in "ib" or not len(values := values[~absent(values)]):
        return True
    if isinstance(values, pd.Categorical):
        return are_whole(as_vector(values.categories, KEY))
    if values.dtype.kind == "u":
        return int(np.max(np.asarray(values))) <= _LARGEST
    if values.dtype.kind != "f":
        return False
    numbers = as_numbers(values)
    return bool(((np.abs(numbers) <= EXACT_FLOAT_LIMIT) & (np.floor(numbers) == numbers)).all())


def portable(values: Vector, *, whole: bool) -> Vector:
    """Values, none of them missing, as integers if every partition's are `whole`, or as text."""
    if whole:
        return np.asarray(values, dtype=np.int64)
    if is_text(values):
        return as_series(values).astype(TEXT).array
    try:
        codes, distinct = factorize(values)
    except TypeError as error:
        raise InputError(
            f"Ids and groups must be single values, not lists or objects: {listed(values, 2)}."
        ) from error
    texts = [str(exact(value)) for value in as_series(distinct).astype(object)]
    return pd.array(texts, dtype=TEXT).take(codes)


def no_keys(*, whole: bool) -> Vector:
    """An empty column of the type that `portable` gives."""
    return portable(np.empty(0, dtype=np.int64), whole=whole)


def address_of(column: str, frame: pd.DataFrame) -> IntArray:
    """A number for each row, which is equal for keys that `encode` could take as one."""
    return (key_hashes(as_vector(frame[column], column)) >> 1).view(np.int64)


def key_hashes(keys: Vector) -> AnyArray:
    """A hash of portable keys that ignores case, spacing and the way a number is written."""
    if isinstance(keys, np.ndarray):
        return np.asarray(mixed(keys.astype(np.int64, copy=False).view(np.uint64)))
    codes, distinct = keys.factorize()
    texts = pc.utf8_lower(pa.array(distinct).cast(pa.large_string()))
    words = _match(texts, _WORD) & ~_match(texts, _NUMBER_OR_TRUTH)
    digits = _match(texts, _DIGITS)
    hashes = np.empty(len(distinct), dtype=np.uint64)
    hashes[words] = text_hashes(np.asarray(texts.filter(words), dtype=object))
    hashes[digits] = key_hashes(np.asarray(texts.filter(digits).cast(pa.int64())))
    others = ~(words | digits)
    hashes[others] = _loose_hashes([loose(exact(text)) for text in distinct[others]])
    return hashes.take(codes)


def text_hashes(texts: AnyArray) -> AnyArray:
    """A hash of each string, which is the same in every process."""
    hashes: AnyArray = pd.util.hash_array(texts, categorize=False)
    return hashes


def _match(texts: Any, pattern: str) -> AnyArray:
    return np.asarray(pc.match_substring_regex(texts, pattern), dtype=np.bool_)


def _loose_hashes(keys: list[Hashable]) -> AnyArray:
    whole = np.array([isinstance(key, int) and abs(key) <= _LARGEST for key in keys], dtype=bool)
    cells = np.fromiter(keys, dtype=object, count=len(keys))
    hashes = np.empty(len(keys), dtype=np.uint64)
    hashes[whole] = key_hashes(cells[whole].astype(np.int64))
    hashes[~whole] = text_hashes(np.array([str(key) for key in cells[~whole]], dtype=object))
    return hashes
