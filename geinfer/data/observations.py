"""Validated, aligned rows as plain arrays: all that metrics and designs ever see."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias, TypeVar

import numpy as np

from geinfer.arrays import AnyArray, BoolArray, FloatArray, IntArray
from geinfer.errors import InputError

FunctionNeed: TypeAlias = Literal["y_pred", "y_prob", "y_score", "anything"]
Need: TypeAlias = Literal["numbers", "classes", "probabilities", "scores", "values", FunctionNeed]
"""What a metric reads.

- numbers: `y_true` and `y_pred` as finite floats
- classes: `y_true` and `y_pred` as codes into `classes`
- probabilities: `y_true` as codes, and `y_prob`
- scores: `y_true` as codes, and `y_score` or else `y_prob`
- values: `value`
- y_pred, y_prob, y_score: for a user's function, that kind of prediction in `given_pred` and the
  labels in `given_true`, beside whichever of the above they amount to
- anything: the same, for the first kind that the data offers
"""

_Role = TypeVar("_Role")
_MEASURED = ("y_true", "y_pred", "y_prob", "y_score", "value", "weight", "unscored")
_GIVEN = ("given_true", "given_pred")
_CODED = ("group", "strata", "time")


@dataclass(frozen=True, kw_only=True)
class Observations:
    """One entry per row in each array; a role that is absent or unused is None."""

    n: int
    y_true: AnyArray | None = None
    y_pred: AnyArray | None = None
    y_prob: FloatArray | None = None
    """Rows by classes, in the order of `classes`; two columns for a binary task.

    For a metric of scores these only rank, and need not be probabilities.
    """
    y_score: FloatArray | None = None
    """Higher for the positive class."""
    value: FloatArray | None = None
    given_true: AnyArray | None = None
    """For a user's function, the labels as given: text as objects, numbers in 64 bits."""
    given_pred: AnyArray | None = None
    """The same for the predictions. Of two probabilities, it holds the positive class's."""
    classes: tuple[Hashable, ...] | None = None
    """The classes as the caller wrote them, as Python scalars; None unless the task has classes."""
    positive: int | None = None
    """The code of the positive class, if one was named or can be inferred."""
    weight: FloatArray | None = None
    group: IntArray | None = None
    """Codes from 0 with no gaps, like `strata` and `time`."""
    strata: IntArray | None = None
    time: IntArray | None = None
    """Codes in time order."""
    unscored: BoolArray | None = None
    """Rows that ``missing="worst"`` kept. Their predictions are valid placeholders."""

    def take(self, rows: IntArray | BoolArray) -> Self:
        """A subset of the rows, by position or mask. The classes stay as they are."""
        taken = {
            role: column[rows]
            for role in _MEASURED + _GIVEN + _CODED
            if (column := getattr(self, role)) is not None
        }
        for role in taken.keys() & _CODED:
            taken[role] = np.unique(taken[role], return_inverse=True)[1]
        n = int(np.count_nonzero(rows)) if rows.dtype == np.bool_ else len(rows)
        return replace(self, n=n, **taken)


def present(role: _Role | None) -> _Role:
    """A role that the metric's `Need` guarantees."""
    if role is None:
        raise InputError("The data lacks a column that this metric needs.")
    return role
