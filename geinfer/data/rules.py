"""The ways in which a row can be wrong, and the problems that report them."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from types import TracebackType
from typing import Self

import numpy as np
import pandas as pd

from geinfer.arrays import BoolArray, FloatArray, IntArray, by_rows, row_blocks
from geinfer.data.keys import exact
from geinfer.data.vectors import (
    Vector,
    absent,
    as_numbers,
    as_series,
    has_number_type,
    is_null,
    is_text,
    not_numbers,
    shown,
)
from geinfer.errors import InputError
from geinfer.notes import Fact, Note
from geinfer.wording import counted

_EXTREME = 1e60
SUM_TOLERANCE = 1e-4
"""Covers single precision, and files saved with six significant digits."""
_MOST_ROUNDING = 0.05
_EXAMPLES = 3


@dataclass(frozen=True)
class Rule:
    """One way in which a row can be wrong."""

    name: str
    complaint: str
    remedy: str
    broken: Callable[[Vector], BoolArray] = field(default=absent, compare=False)
    """Marks the rows that break the rule."""
    noun: str = "row"
    wording: str = "{complaint} in {rows}"


def _not_numbers(values: Vector) -> BoolArray:
    """One stray word makes a file's whole column text, so point at the words if there are any."""
    marked = not_numbers(values)
    if marked.any() and is_text(values):
        parsed = pd.to_numeric(as_series(values).astype(object), errors="coerce")
        words = marked & parsed.isna().to_numpy(dtype=np.bool_)
        return words if words.any() else marked
    return marked


def _not_text(values: Vector) -> BoolArray:
    cells = np.asarray(values, dtype=object)
    strings: BoolArray = np.fromiter((isinstance(c, str) for c in cells), bool, len(cells))
    return ~(is_null(values) | strings)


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


def _not_a_count(values: Vector) -> BoolArray:
    numbers = as_numbers(values)
    counts: BoolArray = (numbers >= 1) & (np.floor(numbers) == numbers) & np.isfinite(numbers)
    return ~counts & ~absent(values)


def _repeated(values: Vector) -> BoolArray:
    # Other spellings of one id show only in a join, which reports them.
    comparable = has_number_type(values) or is_text(values)
    cells = as_series(values) if comparable else as_series(values).astype(object).map(_comparable)
    repeated = cells.duplicated().to_numpy(dtype=np.bool_)
    return repeated & ~absent(values) if repeated.any() else repeated


def _comparable(cell: object) -> str:
    return repr(exact(cell) if isinstance(cell, Hashable) else cell)


def row_sums(matrix: FloatArray) -> FloatArray:
    """The sum of each row, rounded alike however the matrix is laid out."""
    return by_rows(lambda rows: rows.sum(axis=1), matrix)


def off_sum(probabilities: FloatArray) -> BoolArray:
    """Rows that miss 1 by more than the rounding that the whole table shows could explain."""
    gap = np.abs(row_sums(probabilities) - 1)
    off: BoolArray = gap > SUM_TOLERANCE
    return gap > _rounding_allowance(probabilities) if off.any() else off


def _rounding_allowance(probabilities: FloatArray) -> float:
    """How far from 1 the coarsest format that holds every value could put a row's sum."""

    def all_fit(fits: Callable[[FloatArray], bool]) -> bool:
        return all(fits(rows[(rows > 0) & (rows <= 1)]) for (rows,) in row_blocks(probabilities))

    places = next((d for d in range(2, 7) if all_fit(partial(_has_decimals, d))), math.inf)
    allowance = min(probabilities.shape[1] * 0.5 * 10.0**-places, _MOST_ROUNDING) + SUM_TOLERANCE
    if places <= 3:  # Three decimals would pass for any of the floating formats.
        return allowance
    return max(allowance, next((miss for fits, miss in _FLOATING_FORMATS if all_fit(fits)), 0.0))


def _has_decimals(decimals: int, values: FloatArray) -> bool:
    return np.allclose(values, values.round(decimals), rtol=2e-7, atol=0)


def _are_bfloat16(values: FloatArray) -> bool:
    return _has_decimals(0, np.frexp(values)[0] * 2**8)


def _have_three_digits(values: FloatArray) -> bool:
    return _has_decimals(2, values / 10 ** np.floor(np.log10(np.maximum(values, 1e-300))))


def _are_float16(values: FloatArray) -> bool:
    return np.array_equal(values, values.astype(np.float16))


def _are_float16_as_written(values: FloatArray) -> bool:
    distinct = np.unique(values)
    return np.array_equal(distinct, distinct.astype(np.float16).astype(str).astype(np.float64))


# A softmax in 16 bits rounds both its terms and their sum, so it can miss by an epsilon.
_FLOATING_FORMATS = (
    (_are_bfloat16, 2.0**-7),
    (_have_three_digits, 5e-3),
    (_are_float16, 2.0**-9),
    (_are_float16_as_written, 2.0**-9),
)


PRESENT = Rule("present", "is missing", "Fill them in, or remove those rows.", absent)
SCORED = Rule(
    "present",
    "is missing",
    'Fill them in, or pass missing="drop" (--missing drop) to leave those rows out or '
    'missing="worst" to count them as the worst outcome.',
    absent,
)
LABELLED = Rule(
    "present",
    "is missing",
    'Fill them in, or pass missing="drop" (--missing drop) to leave those rows out.',
    absent,
)
NUMBER = Rule(
    "number",
    "is not a number",
    "Correct those cells, or give the column a numeric type. A word in any row of a file, used or "
    "not, makes its whole column text. Write words such as pass and fail as 1 and 0.",
    _not_numbers,
)
STRING = Rule(
    "text",
    "is not text",
    "Give each text as one string, joining any list of tokens with spaces. If a file's text was "
    "read as numbers, name its column with verbatim= (--verbatim).",
    _not_text,
)
FINITE = Rule("finite", "is infinite", "Correct or remove those rows.", _infinite)
CLASS = Rule(
    "class",
    "is not a class",
    "A numeric class is a whole number. Pass probabilities as y_prob and scores as y_score, "
    "with threshold= to turn them into classes. Otherwise choose a regression metric, or write the "
    "classes as text.",
    _fractional,
)
PROBABILITY = Rule(
    "probability",
    "is outside [0, 1]",
    "Divide percentages by 100; pass logits as y_logit, and a score that only ranks as y_score.",
    _outside_unit_range,
)
NOT_NEGATIVE = Rule(
    "not_negative", "is negative", "A sampling weight is 0 or more.", lambda v: as_numbers(v) < 0
)
DURATION = Rule(
    "duration",
    "is negative",
    "A follow-up counts from the moment of prediction, so it is 0 or more.",
    NOT_NEGATIVE.broken,
)
SOME_WEIGHT = Rule("some_weight", "is 0", "At least one weight must be positive.", _all_zero)
MODERATE = Rule(
    "moderate",
    "is too large or too small to compute with",
    "Only the ratios of weights matter, so divide them all by the largest.",
    _extreme,
)
UNIQUE = Rule(
    "unique",
    "has repeated ids",
    "Each row needs its own id. Choose one model's rows with where= (--where). If the column "
    "names something that has several rows, such as a patient, pass it as group= (--group).",
    _repeated,
)
SUM_TO_ONE = Rule(
    "sum_to_one",
    "does not sum to 1",
    "Give a column for every class, or pass scores that only rank as y_score. Probabilities are "
    "never rescaled.",
    lambda matrix: off_sum(np.asarray(matrix)),
)


COUNT = Rule("count", "is not a count", "A training size is a whole number above 0.", _not_a_count)
NO_PREDICTION = Rule(
    "no_prediction",
    "with no prediction",
    'Supply them, or pass missing="drop" or missing="worst".',
    noun="label",
    wording="has {rows} {complaint}",
)
NO_LABEL = Rule(
    "no_label",
    "with no label",
    'Supply them, or pass missing="drop".',
    noun="prediction",
    wording="has {rows} {complaint}",
)

RULES: Mapping[str, Rule] = {"scored": SCORED, "labelled": LABELLED} | {
    rule.name: rule
    for rule in (
        PRESENT,
        NUMBER,
        FINITE,
        PROBABILITY,
        NOT_NEGATIVE,
        DURATION,
        SOME_WEIGHT,
        MODERATE,
        UNIQUE,
        COUNT,
    )
}
"""The rules that the table of roles can name."""


@dataclass(frozen=True)
class RowProblem(Fact):
    """The rows of one column that break one rule. Those of several partitions add up."""

    subject: str
    rule: Rule
    count: int
    examples: tuple[tuple[int, str | None], ...]
    """The first few rows: each one's position as passed, and its value as a message quotes it."""
    role: str | None = None
    """Set, with the number of the `column`, for a role that has a column for each class."""
    column: int = 0
    more_columns: int = 0
    """How many of that role's other columns break the rule too."""

    @classmethod
    def of(
        cls,
        subject: str,
        rule: Rule,
        marked: BoolArray,
        values: Vector | None = None,
        positions: IntArray | None = None,
    ) -> Self:
        """The problem of the marked rows. `positions` says where each row stands as passed."""
        rows = np.flatnonzero(marked)
        quoted = None if rule.name == PRESENT.name else values
        examples = tuple(
            (
                row if positions is None else int(positions[row]),
                None if quoted is None else shown(quoted[row]),
            )
            for row in rows[:_EXAMPLES].tolist()
        )
        return cls(subject, rule, len(rows), examples)

    def moved(self, start: int) -> Self:
        """The same, in a partition whose first row is row `start` of the whole."""
        return replace(self, examples=tuple((start + row, cell) for row, cell in self.examples))

    def __str__(self) -> str:
        rule = self.rule
        fault = rule.wording.format(complaint=rule.complaint, rows=counted(self.count, rule.noun))
        rows = [f"row {n}" if cell is None else f"{cell} (row {n})" for n, cell in self.examples]
        rows += ["..."] * (self.count > len(rows))
        words = f"{self.subject} {fault}: {', '.join(rows)}, counting from 0. {rule.remedy}"
        if self.more_columns:
            words += (
                f" The same goes for {counted(self.more_columns, 'more column')} of {self.role}."
            )
        return words


def merge_problems(problems: Iterable[RowProblem]) -> list[RowProblem]:
    """One problem for each column and rule. A role's first faulty column speaks for its others."""
    totals: dict[tuple[str, int, Rule], RowProblem] = {}
    for problem in (each for each in problems if each.count):
        key = (problem.subject, problem.column, problem.rule)
        if (before := totals.get(key)) is not None:
            first = sorted((*before.examples, *problem.examples), key=lambda each: each[0])
            count = before.count + problem.count
            problem = replace(before, count=count, examples=tuple(first[:_EXAMPLES]))
        totals[key] = problem
    alike: dict[tuple[str, Rule], list[RowProblem]] = {}
    for problem in totals.values():
        alike.setdefault((problem.role or problem.subject, problem.rule), []).append(problem)
    return [
        replace(min(found, key=lambda each: each.column), more_columns=len(found) - 1)
        for found in alike.values()
    ]


class Problems:
    """As a context manager, it keeps the `InputError` of a step and lets the next step run."""

    def __init__(self) -> None:
        self._found: dict[str, Note] = {}

    def add(self, *problems: Note) -> None:
        """Keep each problem once."""
        self._found.update({str(problem): problem for problem in problems})

    def raise_if_any(self) -> None:
        """Raise one `InputError` that lists them."""
        if self._found:
            raise InputError(*self._found.values())

    def __bool__(self) -> bool:
        return bool(self._found)

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> bool:
        if isinstance(error, InputError):
            self.add(*error.facts)
        return isinstance(error, InputError)
