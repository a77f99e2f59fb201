"""When two values are equal, and how times are ordered, however each frame stores them.

`exact` and `loose` compare single values. `encode` and `encode_times` give equal values in
columns equal codes, and `hash_values` gives them equal hashes where the columns can't meet.
"""

import datetime as dt
import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from geinfer.arrays import AnyArray, IntArray
from geinfer.data.vectors import (
    EXACT_FLOAT_LIMIT,
    Vector,
    absent,
    as_numbers,
    as_series,
    as_vector,
    factorize,
    has_number_type,
    is_blank,
    is_text,
    listed,
    shown,
)
from geinfer.errors import InputError
from geinfer.io.context import AmbiguityError
from geinfer.wording import counted

# Bounded, because Python refuses to convert very long digit strings.
_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,300}(?:\.[0-9]{0,300})?|\.[0-9]{1,300})")
_PLAIN_WHOLE = re.compile(r"(-?[1-9][0-9]{0,299}|0)(?:\.0)?")
_NUMBER_START = frozenset("0123456789+-.")
_TRUTH = {"true": 1, "false": 0}
NUMERAL = r"^\s*[+-]?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?\s*$"
"""Text that a float holds. Padded or very long digit strings are codes, which floats merge."""
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff"))


def exact(value: Hashable) -> Hashable:
    """A key that is equal for values that are certainly one: 1, 1.0, True, "1" and "1.0".

    Text counts as a number only if that is how the number prints, so "007" and "1.10" stay text.
    """
    if isinstance(value, str):
        return _exact_text(value) if value[:1] in _NUMBER_START else value
    if isinstance(value, dt.date | np.datetime64):
        moment = pd.Timestamp(value)
        moment = moment.tz_convert("UTC") if moment.tzinfo else moment
        return str(moment).removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return exact(value.decode(errors="backslashreplace"))
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == int(value) else float(value)
    return value.item() if isinstance(value, np.generic) else value


def loose(key: Hashable, *, fold_case: bool = True) -> Hashable:
    """A key that is also equal across spacing, Unicode form, padding zeros and, if asked, case."""
    if not isinstance(key, str):
        return key
    text = tidied(key)
    if text[:1] in _NUMBER_START and _NUMBER.fullmatch(text):
        return exact(Decimal(text))
    lowered = text.casefold()
    return _TRUTH.get(lowered, lowered if fold_case else text)


def tidied(text: str) -> str:
    """Text with one Unicode form and single spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_INVISIBLE)
    return " ".join(text.split())


def folded(text: str) -> str:
    """Tidied text in one case."""
    return tidied(text).casefold()


def letters_only(text: str) -> str:
    """Folded text without its punctuation, spaces and accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text))).casefold()


def order(key: Hashable) -> tuple[int, float, str]:
    """Sorts exact keys of any types: numbers by size, then the rest as text."""
    return (0, key, "") if isinstance(key, int | float) else (1, 0, str(key))


def _exact_text(text: str) -> Hashable:
    if whole := _PLAIN_WHOLE.fullmatch(text):
        return int(whole[1])
    if _NUMBER.fullmatch(text) and repr(float(text)) == text:
        return float(text)
    return text


Kind: TypeAlias = Literal["ids", "classes", "groups", "strata"]


@dataclass(frozen=True)
class _ColumnKeys:
    """The exact keys that one column holds."""

    keys: set[Hashable]
    as_numbers: bool
    """Whether it has no text, so that any leading zeros are lost."""


def _reconcile(
    columns: Sequence[_ColumnKeys], kind: Kind, *, declared: bool
) -> tuple[dict[Hashable, Hashable], tuple[str, ...]]:
    """Map each variant to the key that stands for it, with notes.

    `declared` says that a column lists its categories, so that a difference in case is meant.
    """
    # Mixed-case ids, such as short hashes, differ by case on purpose.
    fold_case = kind != "ids" or any(_in_one_case(column.keys) for column in columns)
    families: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
    for key in set().union(*(column.keys for column in columns)):
        families[loose(key, fold_case=fold_case)].append(key)
    variants = [sorted(alike, key=order) for alike in families.values() if len(alike) > 1]
    # Classes that tell "a" from "A" also tell "c" from "C", though no column has both.
    coded = kind == "classes" and any(
        _looks_like_codes(family) and _telling_apart(_by_tidy_form(family), columns)
        for family in variants
    )
    joined, apart = [], []
    for family in variants:
        distinct = coded and _looks_like_codes(family)
        if not distinct and _is_one_value(family, columns, kind, declared=declared):
            joined.append(family)
        elif kind != "ids":
            forms = _by_tidy_form(family)
            joined += [form for form in forms if len(form) > 1]
            apart.append([form[0] for form in forms])
    merged: dict[Hashable, Hashable] = {}
    for family in joined:
        merged |= dict.fromkeys(family, _representative(family, columns))
    notes = tuple(
        f"{kind.capitalize()} that differ only in case, spacing, Unicode form or leading zeros "
        # Ids and groups may be people's names, and notes are published.
        f"were {outcome}: {_examples(found) if kind == 'classes' else counted(len(found), 'case')}."
        for outcome, found in (("taken as the same", joined), ("kept apart", apart))
        if found
    )
    return merged, notes


def _is_one_value(
    family: list[Hashable], columns: Sequence[_ColumnKeys], kind: Kind, *, declared: bool
) -> bool:
    forms = [[key] for key in family] if kind == "ids" else _by_tidy_form(family)
    telling_apart = _telling_apart(forms, columns)
    if not telling_apart:
        return True
    if not isinstance(loose(family[0]), str) and not any(map(_is_word, family)):
        if any(column.as_numbers and not column.keys.isdisjoint(family) for column in columns):
            raise InputError(
                f"The {kind} {listed(family)} differ only in leading zeros or notation, and one "
                "side stores them as numbers, so they can't be matched. Store both sides as text."
            )
        return False
    if kind == "classes" and telling_apart > 1 and not declared:
        raise InputError(
            f"The classes {listed(family)} differ only in case, and more than one column uses "
            "several of them. If they are one class, spell it one way. If they are not, rename "
            "them or give the labels a categorical dtype."
        )
    if kind == "classes":
        return telling_apart == 1
    return kind != "ids" and not _looks_like_codes(family)


def _telling_apart(forms: list[list[Hashable]], columns: Sequence[_ColumnKeys]) -> int:
    """The number of columns that use more than one of the forms."""
    return sum(sum(not column.keys.isdisjoint(form) for form in forms) > 1 for column in columns)


def _looks_like_codes(family: list[Hashable]) -> bool:
    words = [key.strip() for key in family if isinstance(key, str) and isinstance(loose(key), str)]
    return not all(map(_is_typed_by_hand, words))


def _is_typed_by_hand(text: str) -> bool:
    """People vary "south" as "South" or "SOUTH"; "a", the genotype "Aa" and "xYz" are codes."""
    usual = text in (text.lower(), text.upper(), text.title(), text.capitalize())
    return usual and len(set(text.casefold())) > 1


def _by_tidy_form(family: list[Hashable]) -> list[list[Hashable]]:
    """Spacing and Unicode form never tell classes or groups apart."""
    forms: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
    for key in family:
        forms[exact(tidied(key)) if isinstance(key, str) else key].append(key)
    return list(forms.values())


def _representative(family: list[Hashable], columns: Sequence[_ColumnKeys]) -> Hashable:
    """The number, if there is one; else the first column's shortest spelling."""
    if not isinstance(family[0], str):
        return family[0]
    first = next(column.keys for column in columns if not column.keys.isdisjoint(family))
    return min((key for key in family if key in first), key=lambda key: len(str(key)))


def _is_word(key: Hashable) -> bool:
    return isinstance(key, str) and key.strip().isalpha()


def _in_one_case(keys: set[Hashable]) -> bool:
    text = "".join(key for key in keys if isinstance(key, str))
    return text.islower() or text.isupper()


def _examples(families: list[list[Hashable]], most: int = 3) -> str:
    first = sorted(families, key=lambda family: order(family[0]))[:most]
    rest = f"; and {len(families) - most:,} more" if len(families) > most else ""
    return "; ".join(" and ".join(map(shown, family[:4])) for family in first) + rest


MISSING = -1


@dataclass(frozen=True)
class Keys:
    """The same values in several columns, as codes from 0 with no gaps."""

    codes: tuple[IntArray, ...]
    """One array for each column; -1 marks a missing value."""
    values: AnyArray
    """The value behind each code, as the first column that has it writes it."""
    notes: tuple[str, ...] = ()
    """Ways of writing that were taken as one value, or kept apart."""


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


def joint_key(columns: Sequence[Vector]) -> AnyArray:
    """One text for each row, such as ``('a', 1)``, that is equal where every column is.

    It is None where any cell is missing.
    """
    parts, lacking = [], np.zeros(len(columns[0]), dtype=np.bool_)
    for column in columns:
        codes, distinct = _factorize(column, "ids")
        written = [*(_key_as_text(_key_or_none(value)) for value in distinct.tolist()), ""]
        parts.append(np.array(written, dtype=object)[codes])
        lacking |= absent(column)
    keys = np.array([f"({', '.join(row)})" for row in zip(*parts, strict=True)], dtype=object)
    keys[lacking] = None
    return keys


def _key_as_text(key: Hashable) -> str:
    whole = isinstance(key, bool) or (isinstance(key, float) and key.is_integer())
    return repr(int(key) if whole else key)  # type: ignore[call-overload]


def is_constant_within(units: IntArray, values: AnyArray) -> bool:
    """Whether the rows of each unit all have one value. Missing units count as one."""
    codes = pd.factorize(values)[0]
    some = np.zeros(int(units.max()) + 2, dtype=codes.dtype)
    some[units] = codes
    return bool((some[units] == codes).all())


def outermost(units: Sequence[IntArray]) -> list[int]:
    """Which of several codings of the rows are nested in no other. Of equal ones, the first."""
    kept: list[int] = []
    for position, codes in enumerate(units):
        # A column with one value, such as the only seed, would swallow every other.
        if np.ptp(codes) and not any(is_constant_within(codes, units[k]) for k in kept):
            kept = [*(k for k in kept if not is_constant_within(units[k], codes)), position]
    return kept or [0]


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
    columns = [
        _ColumnKeys(set(held) - {None}, as_numbers=str not in set(map(type, column)))
        for held, column in zip(keys, written, strict=True)
    ]
    merged, notes = _reconcile(columns, kind, declared=declared)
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


@dataclass(frozen=True)
class Times:
    """Times in several columns, on one scale."""

    codes: tuple[IntArray, ...]
    """One array for each column: ranks from 0 with no gaps, and -1 for a missing time."""
    values: "pd.Index[Any]"
    """The time behind each code, ascending. Times with a zone are in UTC."""


def encode_times(*columns: object, name: str = "time") -> Times:
    """Rank the times in all `columns` together.

    Takes numbers, datetimes, dates, periods, durations, ordered categoricals, and text that can
    be read only one way. Raises `InputError`, which calls the times `name`, for anything else, and
    for columns that can't be compared, such as one with a time zone and one without.
    """
    vectors = [as_vector(column, name) for column in columns]
    only = vectors[0] if len(vectors) == 1 else None
    if isinstance(only, np.ndarray) and only.dtype.kind in "iuM" and not absent(only).any():
        moments, ranked = np.unique(only, return_inverse=True)
        return Times((ranked,), pd.Index(moments))
    ordered = [v for v in vectors if isinstance(v, pd.Categorical) and v.ordered]
    if len(ordered) == len(vectors) and all(v.dtype == ordered[0].dtype for v in ordered):
        ranks = encode_times(*(np.where(v.codes < 0, np.nan, v.codes) for v in ordered))
        return Times(ranks.codes, ordered[0].categories.take(ranks.values.to_numpy(dtype=int)))
    local_codes, distinct = zip(*(_distinct_times(vector, name) for vector in vectors), strict=True)
    filled = [part for part in distinct if len(part)] or distinct[:1]
    if len(scales := {_scale(part) for part in filled}) > 1:
        raise InputError(
            f"{name} can't be put in order: it mixes {' and '.join(sorted(scales))}. "
            "Write all the times one way."
        )
    shared, values = pd.factorize(filled[0].append(list(filled[1:])), sort=True)
    recodings = np.split(shared, np.cumsum([len(part) for part in distinct[:-1]], dtype=int))
    codes = (np.append(new, -1)[old] for new, old in zip(recodings, local_codes, strict=True))
    return Times(tuple(codes), pd.Index(values))


def _scale(times: "pd.Index[Any]") -> str:
    if isinstance(times, pd.DatetimeIndex):
        return "dates with a time zone" if times.tz else "dates without a time zone"
    return "durations" if isinstance(times, pd.TimedeltaIndex) else "numbers"


def _distinct_times(vector: Vector, name: str) -> tuple[IntArray, "pd.Index[Any]"]:
    try:
        codes, distinct = factorize(vector)
    except TypeError as error:
        raise _unordered(name, vector) from error
    if isinstance(distinct, np.ndarray) and distinct.dtype.kind in "iufmM":
        return codes, pd.Index(distinct)
    if isinstance(distinct.dtype, pd.DatetimeTZDtype):
        return codes, pd.DatetimeIndex(distinct).tz_convert("UTC")
    cells = np.asarray(distinct, dtype=object)
    present = np.array([cell == cell and not is_blank(cell) for cell in cells], dtype=np.bool_)
    recoding = np.append(np.where(present, np.cumsum(present) - 1, -1), -1)
    return recoding[codes], _from_objects(cells[present], name)


def _from_objects(cells: AnyArray, name: str) -> "pd.Index[Any]":
    if not any(isinstance(cell, dt.date | pd.Period | np.datetime64) for cell in cells):
        if len(cells) and all(isinstance(cell, dt.timedelta) for cell in cells):
            return pd.TimedeltaIndex(cells)
        numbers: list[float] = [_as_number(cell) for cell in cells]
        if None not in numbers:
            return pd.Index(numbers)
    starts = [cell.start_time if isinstance(cell, pd.Period) else cell for cell in cells]
    return _from_text([tidied(str(cell)) for cell in starts], name)


def _as_number(cell: Any) -> Any:
    """Text with a point is left out: "2020.10" may be October, after "2020.9"."""
    if isinstance(cell, str):
        return loose(cell) if cell.strip().isdecimal() else None
    return cell if isinstance(cell, int | float | np.integer | np.floating) else None


def _from_text(texts: list[str], name: str) -> pd.DatetimeIndex:
    from geinfer.io.dates import DateOrderError, is_date, known_dates

    try:
        times = known_dates(texts)
    except DateOrderError:
        raise InputError(
            f"{name} has dates with no certain order, such as {listed(texts, 3)}: they don't "
            "settle whether the day or the month comes first. Convert them with "
            "pandas.to_datetime(column, format=...), or write them as YYYY-MM-DD."
        ) from None
    except AmbiguityError:
        raise InputError(
            f"{name} has some times with a clear time zone and some without. Give all an offset, "
            "such as +01:00, or none."
        ) from None
    if times is None:
        raise _unordered(name, [text for text in texts if not is_date(text)] or texts)
    return pd.DatetimeIndex(times.to_pandas())


def _unordered(name: str, examples: Any) -> InputError:
    return InputError(
        f"{name} has values with no certain order in time: {listed(examples, 3)}. Give numbers, "
        "datetimes, dates written as YYYY-MM-DD, or an ordered categorical."
    )


def hash_values(values: Vector, *, times: bool = False) -> AnyArray:
    """64 bits for each cell, the same for equal values in any type, partition or process.

    With `times`, equal instants are equal. A match is only a candidate, to be confirmed by value.
    """
    return _hash_times(values) if times else _hash_cells(values)


def _hash_numbers(numbers: AnyArray) -> AnyArray:
    # Adding zero turns -0.0 into 0.0, and NaN has many bit patterns.
    return np.where(np.isnan(numbers), np.nan, numbers + 0.0).view(np.uint64)


def _hash_cells(values: Vector) -> AnyArray:
    if has_number_type(values):
        return _hash_large(values, as_numbers(values))
    codes, distinct = factorize(values)
    cells = as_series(distinct).astype(object)
    if not all(isinstance(cell, str) for cell in cells):
        cells = pd.Series([str(exact(cell)) for cell in cells], dtype=object)
    texts = cells.astype(pd.StringDtype("pyarrow"))
    numerals = texts.str.lower().str.strip().replace({"true": "1", "false": "0"})
    is_number = numerals.str.match(NUMERAL).to_numpy(bool)
    words = _hash_texts(cells.to_numpy())
    words[is_number] = _hash_numbers(numerals[is_number].astype(np.float64).to_numpy())
    blank = _hash_numbers(np.array([np.nan]))
    words[absent(distinct)] = blank
    return np.append(words, blank)[codes]


def _hash_large(values: Vector, numbers: AnyArray) -> AnyArray:
    """Whole numbers of 16 digits or more are codes, which hash as their text does."""
    words = _hash_numbers(numbers)
    with np.errstate(invalid="ignore"):
        large = (np.abs(numbers) >= 1e15) & (np.abs(numbers) <= 2.0**64) & (numbers % 1 == 0)
    texts = [str(int(value)) for value in as_series(values[large]).astype(object)]
    words[large] = _hash_texts(np.array(texts, dtype=object))
    return words


def _hash_times(values: Vector) -> AnyArray:
    times = encode_times(values)
    ticks = pd.Index(times.values)
    if isinstance(ticks, pd.DatetimeIndex | pd.TimedeltaIndex):
        words = ticks.as_unit("us").astype(np.int64).to_numpy().view(np.uint64)
    else:
        words = _hash_cells(as_vector(ticks, "times"))
    return np.append(words, np.uint64(0))[times.codes[0]]


def _hash_texts(texts: AnyArray) -> AnyArray:
    hashes: AnyArray = pd.util.hash_array(texts, categorize=False)
    return hashes
