"""The gap that test times must keep after the training times."""

import re
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from geinfer.data.vectors import shown
from geinfer.errors import InputError
from geinfer.leakage.options import Embargo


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
