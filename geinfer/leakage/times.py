"""Test rows that come too early, and the gap that they must keep after training."""

import re
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from geinfer.data.keys import encode_times
from geinfer.data.vectors import Vector, shown
from geinfer.errors import InputError
from geinfer.leakage.options import Embargo
from geinfer.leakage.table import Pairs


@dataclass(frozen=True, kw_only=True)
class EarlyRows:
    """Test rows that don't come after training, each paired with the latest training row."""

    pairs: Pairs
    n_not_later: int
    n_in_embargo: int = 0
    n_missing: int = 0
    """The rows of either set that have no time."""
    notes: tuple[str, ...] = ()


def early_rows(seen: Vector, sought: Vector, embargo: Embargo | None) -> EarlyRows:
    """Compare the training times, `seen`, with the test times."""
    times = encode_times(seen, sought)
    train, test = times.codes
    latest = int(train.argmax())
    last = limit = int(train[latest])
    if last >= 0 and embargo is not None:
        end = times.values[last] + embargo_gap(times.values[last], embargo)
        limit = int(np.count_nonzero(times.values <= end)) - 1
    rows = np.flatnonzero((test >= 0) & (test <= limit))
    n_not_later = int(np.count_nonzero(test[rows] <= last))
    return EarlyRows(
        pairs=Pairs(rows, np.full(len(rows), latest)),
        n_not_later=n_not_later,
        n_in_embargo=len(rows) - n_not_later,
        n_missing=int(np.count_nonzero(train < 0) + np.count_nonzero(test < 0)),
    )


def embargo_gap(example: Any, embargo: Embargo) -> Any:
    """The embargo as something that can be added to times like `example`."""
    if isinstance(example, pd.Timestamp | pd.Timedelta):
        return _duration(embargo)
    number = _number(embargo)
    if number is None or not isinstance(example, Real):
        raise InputError(
            f"The embargo {embargo!r} does not fit times such as {shown(example)}. Give a "
            "number for numeric times, or a duration such as '7D' for dates."
        )
    if not 0 <= number < np.inf:
        raise InputError(f"The embargo must be 0 or more; got {embargo!r}.")
    return int(number) if number.is_integer() else number


def _number(embargo: Any) -> float | None:
    if isinstance(embargo, np.timedelta64):
        return None
    try:
        return float(embargo)
    except (TypeError, ValueError):
        return None


def _duration(embargo: Any) -> pd.Timedelta:
    advice = f"With dates, the embargo is a duration such as '7D' or '12h'; got {embargo!r}."
    if (number := _number(embargo)) is not None:
        if number:
            raise InputError(advice)
        return pd.Timedelta(0)
    if isinstance(embargo, str):
        # pandas is retiring lower-case days and weeks, and upper-case hours.
        embargo = re.sub(r"(?<=[\d ])[dwH]\b", lambda unit: unit[0].swapcase(), embargo)
    try:
        duration: pd.Timedelta = pd.Timedelta(embargo)
    except (TypeError, ValueError) as error:
        raise InputError(advice) from error
    if not duration >= pd.Timedelta(0):
        raise InputError(f"The embargo must be 0 or more; got {embargo!r}.")
    return duration
