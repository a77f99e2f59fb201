"""Validated, aligned rows as plain arrays: all that metrics and designs ever see."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from geinfer.arrays import AnyArray, BoolArray, FloatArray, IntArray
from geinfer.data.roles import GROUP_ROLES, ROLES
from geinfer.data.vectors import Vector, take
from geinfer.errors import InputError
from geinfer.notes import Fact

_Role = TypeVar("_Role")
_CODED = tuple(name for name, role in ROLES.items() if role.coding not in (None, "numbers"))


class TrainLabels(NamedTuple):
    """How many finite labels the training data has, their extremes, and the rows of those."""

    n: int
    least: float
    most: float
    least_row: int
    most_row: int


@dataclass(frozen=True)
class OtherColumns:
    """The columns that have no role, or are only part of the id. Each is read when reached."""

    readers: Mapping[str, Callable[[], Vector]]
    rows: IntArray | None = None

    def __iter__(self) -> Iterator[tuple[str, Vector]]:
        """Each column's name and cells, which may be missing or be lists."""
        return ((name, take(read(), self.rows)) for name, read in self.readers.items())

    def take(self, rows: IntArray | BoolArray) -> Self:
        """The same columns in a subset of the rows."""
        chosen: AnyArray = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows
        return replace(self, rows=chosen if self.rows is None else self.rows[chosen])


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
    log_prob: FloatArray | None = None
    """From logits, the logs of `y_prob`. Read them with `log_probabilities`."""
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
    threshold: float | None = None
    """The cut-off that the caller chose. Rows at or above it are predicted positive."""
    prevalence: float | None = None
    """The population's share of positives, which `weight` restores."""
    proxy: AnyArray | None = None
    """A stand-in for `value` or else `y_true`, coded alike. It fills their unlabelled rows."""
    labelled: BoolArray | None = None
    """With `proxy`, the rows whose value or label is the true one."""
    follow_up: FloatArray | None = None
    """The time to the event where `y_true` is positive, and to censoring elsewhere."""
    horizon: float | None = None
    weight: FloatArray | None = None
    group: IntArray | None = None
    """Codes from 0 with no gaps, like `strata` and `time`."""
    second_group: IntArray | None = None
    """Units that are crossed with `group`: as bound, neither lies within the other."""
    third_group: IntArray | None = None
    strata: IntArray | None = None
    time: IntArray | None = None
    """Codes in time order."""
    question: AnyArray | None = None
    """Where rows are samples of questions, the name of each row's question."""
    task: IntArray | None = None
    """In a comparison by task, codes that `take` leaves as they are."""
    unscored: BoolArray | None = None
    """Rows that ``missing="worst"`` kept. Their predictions are valid placeholders."""
    others: OtherColumns | None = None
    """Where to look for dependence that was not declared."""
    undeclared: Mapping[str, Fact] = field(default_factory=dict)
    """The roles that were filled from dependence seen in the data, each with what showed it."""
    train_labels: TrainLabels | None = None
    """Known if the labels are numbers and the training data has their column."""

    @property
    def groups(self) -> tuple[IntArray, ...]:
        """The codes of each kind of unit: none, one, or several that are crossed."""
        return tuple(codes for role in GROUP_ROLES if (codes := getattr(self, role)) is not None)

    def log_probabilities(self, *cells: AnyArray | slice | int) -> FloatArray:
        """The logs of these cells of `y_prob`. Logits keep them finite where one rounds to 0."""
        chances = present(self.y_prob)[cells]
        with np.errstate(divide="ignore"):
            logs: FloatArray = np.log(chances)
        if self.log_prob is None:
            return logs
        return np.where(chances < np.finfo(np.float64).tiny, self.log_prob[cells], logs)

    def take(self, rows: IntArray | BoolArray) -> Self:
        """A subset of the rows, by position or mask. The classes stay as they are."""
        taken: dict[str, Any] = {
            role: column[rows]
            for role, column in vars(self).items()
            if isinstance(column, np.ndarray)
        }
        for role in taken.keys() & _CODED:
            taken[role] = np.unique(taken[role], return_inverse=True)[1]
        if self.others is not None:
            taken["others"] = self.others.take(rows)
        n = int(np.count_nonzero(rows)) if rows.dtype == np.bool_ else len(rows)
        return replace(self, n=n, **taken)


def present(role: _Role | None) -> _Role:
    """A role that the metric's outcome guarantees."""
    if role is None:
        raise InputError("The data lacks a column that this metric needs.")
    return role
