"""What each role's values must satisfy. Arrays, frames and the public schemas share these rules."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from geinfer.arrays import BoolArray, FloatArray
from geinfer.data.spelling import exact
from geinfer.data.vectors import (
    Vector,
    absent,
    as_numbers,
    as_series,
    has_number_type,
    is_text,
    not_numbers,
)

_EXTREME = 1e60
SUM_TOLERANCE = 1e-4
"""Covers single precision, and files saved with six significant digits."""
_MOST_ROUNDING = 0.05


@dataclass(frozen=True)
class Rule:
    """One way in which a row can be wrong."""

    name: str
    complaint: str
    remedy: str
    broken: Callable[[Vector], BoolArray]
    """Marks the rows that break the rule."""


def _not_numbers(values: Vector) -> BoolArray:
    """One stray word makes a file's whole column text, so point at the words if there are any."""
    marked = not_numbers(values)
    if marked.any() and is_text(values):
        parsed = pd.to_numeric(as_series(values).astype(object), errors="coerce")
        words = marked & parsed.isna().to_numpy(dtype=np.bool_)
        return words if words.any() else marked
    return marked


def _infinite(values: Vector) -> BoolArray:
    if values.dtype.kind in "iubmM" or is_text(values):
        return np.zeros(len(values), dtype=np.bool_)
    return np.isinf(as_numbers(values))


def _fractional(values: Vector) -> BoolArray:
    if values.dtype.kind in "iub" or is_text(values):
        return np.zeros(len(values), dtype=np.bool_)
    numbers = as_numbers(values)
    return (np.floor(numbers) < numbers) | np.isinf(numbers)


def _outside_unit_range(values: Vector) -> BoolArray:
    numbers = as_numbers(values)
    return (numbers < 0) | (numbers > 1)


def _all_zero(values: Vector) -> BoolArray:
    return np.full(len(values), not as_numbers(values).any())


def _extreme(values: Vector) -> BoolArray:
    numbers = as_numbers(values)
    largest = numbers[np.isfinite(numbers)].max(initial=0)
    moderate = largest == 0 or 1 / _EXTREME < largest < _EXTREME
    return np.asarray((numbers == largest) & (not moderate))


def _repeated(values: Vector) -> BoolArray:
    # Other spellings of one id show only in a join, which reports them.
    comparable = has_number_type(values) or is_text(values)
    cells = as_series(values) if comparable else as_series(values).astype(object).map(_comparable)
    repeated = cells.duplicated().to_numpy(dtype=np.bool_)
    return repeated & ~absent(values) if repeated.any() else repeated


def _comparable(cell: object) -> str:
    return repr(exact(cell) if isinstance(cell, Hashable) else cell)


def off_sum(probabilities: FloatArray) -> BoolArray:
    """Rows that miss 1 by more than the rounding that the whole table shows could explain."""
    gap = np.abs(probabilities.sum(axis=1) - 1)
    off: BoolArray = gap > SUM_TOLERANCE
    return gap > _rounding_allowance(probabilities) if off.any() else off


def _rounding_allowance(probabilities: FloatArray) -> float:
    """How far from 1 the coarsest format that holds every value could put a row's sum."""
    known = probabilities[(probabilities > 0) & (probabilities <= 1)]
    places = next((d for d in range(2, 7) if _has_decimals(known, d)), math.inf)
    allowance = min(probabilities.shape[1] * 0.5 * 10.0**-places, _MOST_ROUNDING) + SUM_TOLERANCE
    # Three decimals would pass for any of the floating formats.
    return allowance if places <= 3 else max(allowance, _floating_precision(known))


def _has_decimals(values: FloatArray, decimals: int) -> bool:
    return np.allclose(values, values.round(decimals), rtol=2e-7, atol=0)


def _floating_precision(values: FloatArray) -> float:
    """A softmax in 16 bits rounds both its terms and their sum, so it can miss by an epsilon."""
    if _has_decimals(np.frexp(values)[0] * 2**8, 0):
        return 2.0**-7  # bfloat16
    if _has_decimals(values / 10 ** np.floor(np.log10(np.maximum(values, 1e-300))), 2):
        return 5e-3  # three significant digits
    halves, which = np.unique(values.astype(np.float16), return_inverse=True)
    written = halves.astype(str).astype(np.float64)
    return 2.0**-9 if any(np.array_equal(values, h[which]) for h in (halves, written)) else 0.0


PRESENT = Rule("present", "is missing", "Fill them in, or remove those rows.", absent)
SCORED = Rule(
    "present",
    "is missing",
    'Fill them in, or pass missing="drop" to leave those rows out or missing="worst" to count '
    "them as the worst outcome.",
    absent,
)
LABELLED = Rule(
    "present",
    "is missing",
    'Fill them in, or pass missing="drop" to leave those rows out.',
    absent,
)
NUMBER = Rule(
    "number",
    "is not a number",
    "Text is never converted; correct those cells, or give the column a numeric type.",
    _not_numbers,
)
FINITE = Rule("finite", "is infinite", "Correct or remove those rows.", _infinite)
CLASS = Rule(
    "class",
    "is not a class",
    "A numeric class is a whole number. Pass probabilities as y_prob and scores as y_score, "
    "choose a regression metric, or write the classes as text.",
    _fractional,
)
PROBABILITY = Rule(
    "probability",
    "is outside [0, 1]",
    "Divide percentages by 100; pass a score that only ranks as y_score.",
    _outside_unit_range,
)
NOT_NEGATIVE = Rule(
    "not_negative", "is negative", "A sampling weight is 0 or more.", lambda v: as_numbers(v) < 0
)
SOME_WEIGHT = Rule("some_weight", "is 0", "At least one weight must be positive.", _all_zero)
MODERATE = Rule(
    "moderate",
    "is too far from 1 to compute with",
    "Only the ratios of weights matter, so divide them all by the largest.",
    _extreme,
)
UNIQUE = Rule(
    "unique",
    "has repeated ids",
    "Each row needs its own id. Choose one model's rows with where=; if the column names a unit "
    "that has several rows, pass it as group= instead of id=.",
    _repeated,
)
SUM_TO_ONE = Rule(
    "sum_to_one",
    "does not sum to 1",
    "Give a column for every class, or pass scores that only rank as y_score. Probabilities are "
    "never rescaled.",
    lambda matrix: off_sum(np.asarray(matrix)),
)


def rules_for(role: str, *, classes: bool) -> tuple[Rule, ...]:
    """The rules of a role, in a task that has classes or not."""
    outcome = (CLASS,) if classes else (NUMBER, FINITE)
    return {
        "id": (PRESENT, UNIQUE),
        "y_true": (LABELLED, *outcome),
        "y_pred": (SCORED, *outcome),
        "y_prob": (SCORED, NUMBER, PROBABILITY),
        "y_score": (SCORED, NUMBER, FINITE),
        "value": (SCORED, NUMBER, FINITE),
        "weight": (PRESENT, NUMBER, FINITE, NOT_NEGATIVE, SOME_WEIGHT, MODERATE),
        "group": (PRESENT,),
        "strata": (PRESENT,),
        "time": (PRESENT, FINITE),
    }[role]
