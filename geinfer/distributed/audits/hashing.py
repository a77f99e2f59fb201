"""A hash of each row that is the same in any partition, whatever type holds its values."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from geinfer.arrays import AnyArray
from geinfer.data.spelling import exact
from geinfer.data.times import encode_times
from geinfer.data.vectors import (
    Vector,
    absent,
    as_numbers,
    as_series,
    as_vector,
    factorize,
    has_number_type,
)
from geinfer.distributed.keys import TEXT, text_hashes
from geinfer.leakage.features import NUMERAL
from geinfer.stats.designs.splitmix import STEP, mixed

_LARGEST = 2**63 - 1


def row_hashes(labels: Sequence[Hashable], times: Sequence[bool], frame: pd.DataFrame) -> Vector:
    """Equal rows have equal hashes. A match is only a candidate, to be confirmed by value."""
    total = np.zeros(len(frame), dtype=np.uint64)
    for label, is_time in zip(labels, times, strict=True):
        values = as_vector(frame[label], str(label))
        total = mixed(total + STEP + (_of_times(values) if is_time else _of_cells(values)))
    return total.view(np.int64)


def _of_numbers(numbers: AnyArray) -> AnyArray:
    # Adding zero turns -0.0 into 0.0, and NaN has many bit patterns.
    return np.where(np.isnan(numbers), np.nan, numbers + 0.0).view(np.uint64)


def _of_cells(values: Vector) -> AnyArray:
    if has_number_type(values):
        return _of_large(values, as_numbers(values))
    codes, distinct = factorize(values)
    cells = as_series(distinct).astype(object)
    if not all(isinstance(cell, str) for cell in cells):
        cells = pd.Series([str(exact(cell)) for cell in cells], dtype=object)
    texts = cells.astype(TEXT)
    numerals = texts.str.lower().str.strip().replace({"true": "1", "false": "0"})
    is_number = numerals.str.match(NUMERAL).to_numpy(bool)
    words = text_hashes(cells.to_numpy())
    words[is_number] = _of_numbers(numerals[is_number].astype(np.float64).to_numpy())
    blank = _of_numbers(np.array([np.nan]))
    words[absent(distinct)] = blank
    return np.append(words, blank)[codes]


def _of_large(values: Vector, numbers: AnyArray) -> AnyArray:
    """Whole numbers of 16 digits or more are codes, which hash as their text does."""
    words = _of_numbers(numbers)
    with np.errstate(invalid="ignore"):
        large = (np.abs(numbers) >= 1e15) & (np.abs(numbers) <= 2.0 * _LARGEST) & (numbers % 1 == 0)
    texts = [str(int(value)) for value in as_series(values[large]).astype(object)]
    words[large] = text_hashes(np.array(texts, dtype=object))
    return words


def _of_times(values: Vector) -> AnyArray:
    times = encode_times(values)
    ticks = pd.Index(times.values)
    if isinstance(ticks, pd.DatetimeIndex | pd.TimedeltaIndex):
        words = ticks.as_unit("us").astype(np.int64).to_numpy().view(np.uint64)
    else:
        words = _of_cells(as_vector(ticks, "times"))
    return np.append(words, np.uint64(0))[times.codes[0]]
