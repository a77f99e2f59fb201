"""Shared integer codes for ids, classes and groups, however each frame stores them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from geinfer.arrays import AnyArray, IntArray
from geinfer.data.spelling import exact, loose, order
from geinfer.data.variants import Kind, Spellings, reconcile
from geinfer.data.vectors import (
    EXACT_FLOAT_LIMIT,
    Vector,
    as_series,
    as_vector,
    factorize,
    is_blank,
    is_text,
    listed,
)
from geinfer.errors import InputError

MISSING = -1


@dataclass(frozen=True)
class Keys:
    """The same values in several columns, as codes from 0 with no gaps."""

    codes: tuple[IntArray, ...]
    """One array for each column; -1 marks a missing value."""
    values: AnyArray
    """The value behind each code, as the first column that has it writes it."""
    notes: tuple[str, ...] = ()
    """Spellings that were taken as one value, or kept apart."""


def encode(*columns: object, kind: Kind = "ids", ordered: bool = True) -> Keys:
    """Give equal values equal codes, across all `columns`, in an order that ignores row order.

    1, 1.0 and "1" are one value, and 2**53 + 1 is not the float 2**53. Values that differ only in
    case, spacing, Unicode form or leading zeros are one value, with a note, unless a column uses
    the difference to tell values apart. Raises `InputError` where that leaves a match in doubt.
    With `ordered` false, the codes may follow the rows instead, which is quicker.
    """
    vectors = [as_vector(column, kind) for column in columns]
    if (counted := _encode_small_integers(vectors)) is not None:
        return counted
    if not ordered and (matched := _encode_alike(vectors, kind)) is not None:
        return matched
    local_codes, distinct = zip(*(_factorize(vector, kind) for vector in vectors), strict=True)
    if (common := _common_number_type(distinct)) is not None:
        recodings: Sequence[IntArray]
        values, shared = np.unique(np.concatenate(distinct, dtype=common), return_inverse=True)
        recodings = np.split(shared, np.cumsum([len(part) for part in distinct[:-1]], dtype=int))
        notes: tuple[str, ...] = ()
    else:
        declared = any(isinstance(vector, pd.Categorical) for vector in vectors)
        values, recodings, notes = _encode_objects(distinct, kind, declared=declared)
    codes = (np.append(new, MISSING)[old] for new, old in zip(recodings, local_codes, strict=True))
    return Keys(tuple(codes), values, notes)


def find_key(values: Sequence[Hashable] | AnyArray, wanted: Hashable) -> int | None:
    """The position of the one value that `wanted` names, which may be text for a number."""
    keys, key = [exact(value) for value in values], exact(wanted)
    if key in keys:
        return keys.index(key)
    near = [position for position, other in enumerate(keys) if loose(other) == loose(key)]
    return near[0] if len(near) == 1 else None


def _encode_small_integers(vectors: list[Vector]) -> Keys | None:
    """Counting beats hashing when the values span few integers, as classes and row numbers do."""
    arrays = [v for v in vectors if isinstance(v, np.ndarray) and v.dtype.kind in "iub" and len(v)]
    if len(arrays) < len(vectors):
        return None
    low, high = min(int(a.min()) for a in arrays), max(int(a.max()) for a in arrays)
    if high - low > 2 * sum(map(len, arrays)) + 1000 or high >= 2**63:
        return None
    offsets = [np.subtract(array, low, dtype=np.int64, casting="unsafe") for array in arrays]
    seen = np.zeros(high - low + 1, dtype=np.bool_)
    for offset in offsets:
        seen[offset] = True
    values = np.flatnonzero(seen) + low
    if len(values) < len(seen):
        ranks = np.cumsum(seen) - 1
        offsets = [ranks[offset] for offset in offsets]
    boolean = arrays[0].dtype.kind == "b" and low >= 0 and high <= 1
    return Keys(tuple(offsets), values.astype(np.bool_) if boolean else values)


def _encode_alike(vectors: list[Vector], kind: Kind) -> Keys | None:
    """One pass is enough for integers of one type, and for text that matches as it is written."""
    if len({str(vector.dtype) for vector in vectors}) > 1:
        return None
    whole = vectors[0].dtype.kind in "iu"
    if not whole and not all(map(is_text, vectors)):
        return None
    stacked = pd.concat([as_series(vector) for vector in vectors], ignore_index=True)
    shared, values = _factorize(as_vector(stacked, kind), kind)
    codes = np.split(shared, np.cumsum([len(vector) for vector in vectors[:-1]], dtype=int))
    if not whole:
        held = [np.count_nonzero(np.bincount(part + 1)[1:]) for part in codes]
        if max(held) < len(values) or any(map(is_blank, values)):
            return None
    return Keys(tuple(codes), values)


def _factorize(vector: Vector, kind: Kind) -> tuple[IntArray, AnyArray]:
    try:
        codes, distinct = factorize(vector)
    except TypeError as error:
        raise InputError(
            f"{kind.capitalize()} must be single values, not lists or objects: {listed(vector, 2)}."
        ) from error
    array = np.asarray(distinct)
    if array.dtype.kind in "mM":
        array = pd.Series(array).to_numpy(dtype=object)
    return codes, array


def _common_number_type(distinct: Sequence[AnyArray]) -> np.dtype[Any] | None:
    """A dtype that holds every value exactly, if they are all numbers."""
    if any(part.dtype.kind not in "iuf" or np.isnan(part).any() for part in distinct):
        return None
    common = np.result_type(*distinct)
    if common.kind == "f":
        whole = [part for part in distinct if part.dtype.kind != "f" and len(part)]
        if any(max(int(part.max()), -int(part.min())) > EXACT_FLOAT_LIMIT for part in whole):
            return None
    return common


def _encode_objects(
    distinct: Sequence[AnyArray], kind: Kind, *, declared: bool
) -> tuple[AnyArray, list[IntArray], tuple[str, ...]]:
    written = [part.tolist() for part in distinct]
    keys = [[_key_or_none(value) for value in column] for column in written]
    spellings = [
        Spellings(set(held) - {None}, as_numbers=str not in set(map(type, column)))
        for held, column in zip(keys, written, strict=True)
    ]
    merged, notes = reconcile(spellings, kind, declared=declared)
    if merged:
        keys = [[merged.get(key, key) for key in column] for column in keys]
    spelled: dict[Hashable, object] = {}
    for column_keys, column in zip(keys[::-1], written[::-1], strict=True):
        spelled.update(zip(column_keys, column, strict=True))
    spelled.pop(None, None)
    spelled.update({key: key for key in merged.values() if isinstance(key, str)})
    ordered = sorted(spelled, key=order)
    code_of = {key: code for code, key in enumerate(ordered)} | {None: MISSING}
    values = np.fromiter(map(spelled.get, ordered), dtype=object, count=len(ordered))
    return values, [np.array([code_of[k] for k in column], dtype=np.intp) for column in keys], notes


def _key_or_none(value: Hashable) -> Hashable:
    """Arrow keeps NaN apart from null, and a file's empty cell may arrive as empty text."""
    return None if is_blank(value) or value != value else exact(value)
