"""Putting times in order, without ever guessing at text."""

import datetime as dt
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from geinfer.arrays import AnyArray, IntArray
from geinfer.data.spelling import loose, tidied
from geinfer.data.vectors import Vector, absent, as_vector, factorize, is_blank, listed
from geinfer.errors import InputError
from geinfer.io.context import AmbiguityError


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
