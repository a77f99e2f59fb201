"""Plans from scikit-learn's splitters, or from pairs of row positions."""

import copy
from collections.abc import Iterable
from typing import Any, Protocol, TypeAlias

import numpy as np

from geinfer.arrays import IntArray
from geinfer.errors import InputError
from geinfer.learners.dataset import Dataset
from geinfer.learners.plans import Plan, Split
from geinfer.wording import counted


class Splitter(Protocol):
    """Anything with scikit-learn's `split`."""

    def split(self, X: Any, y: Any, groups: Any) -> Iterable[tuple[Any, Any]]: ...


Splits: TypeAlias = Splitter | Iterable[tuple[Any, Any]]
"""A splitter, or ``(train, test)`` pairs of row positions."""


def reusable(splits: Splits) -> Splits:
    """The splits in a form that can be gone through again."""
    if isinstance(splits, str) or not (hasattr(splits, "split") or isinstance(splits, Iterable)):
        raise InputError(
            f"cv must be a scikit-learn splitter or (train, test) pairs of rows; got {splits!r}."
        )
    return splits if hasattr(splits, "split") else list(splits)


def uses_groups(splitter: object) -> bool:
    """Whether a splitter reads `groups`. scikit-learn's others warn when given them."""
    return any("Group" in kind.__name__ for kind in type(splitter).__mro__)


def plan_from(splits: Splits, data: Dataset, seed: int) -> Plan:
    """The caller's own splits, none of which may test on a row that it trains on."""
    if type(splits).__name__ == "TimeSeriesSplit" and data.labels.time is None:
        raise InputError(
            "TimeSeriesSplit treats the rows as a series, and the interval must too. Give time= "
            "as well; time=range(len(X)) will do if the rows are in order."
        )
    if data.rows.dropped and not hasattr(splits, "split"):
        raise InputError("missing='drop' renumbers the rows, so cv= can't be pairs of positions.")
    try:
        pairs = [
            (np.asarray(train), np.asarray(test)) for train, test in _pairs(splits, data, seed)
        ]
    except (TypeError, ValueError) as error:
        raise InputError(f"The splits in cv= can't be made: {error}") from error
    if not pairs:
        raise InputError("cv= gives no splits.")
    return Plan([_checked(number, *pair, data.n) for number, pair in enumerate(pairs, 1)])


def times_tested(plan: Plan, n: int) -> IntArray:
    """How many fits predict each row."""
    return np.bincount(np.concatenate([split.test for split in plan.splits]), minlength=n)


def _pairs(splits: Any, data: Dataset, seed: int) -> Iterable[tuple[Any, Any]]:
    if hasattr(splits, "split"):
        splitter = copy.deepcopy(splits)
        if getattr(splitter, "random_state", 0) is None:
            splitter.random_state = seed % 2**32
        ignores = type(splitter).__module__.startswith("sklearn.") and not uses_groups(splitter)
        splits = splitter.split(data.X, data.y, None if ignores else data.labels.group)
    yield from splits


def _checked(number: int, train: IntArray, test: IntArray, n: int) -> Split:
    for name, rows in (("training", train), ("test", test)):
        positions = rows.ndim == 1 and rows.dtype.kind in "iu" and len(rows)
        if not positions or rows.min() < 0 or rows.max() >= n:
            raise InputError(
                f"The {name} part of split {number} must be one or more row positions from 0 to "
                f"{n - 1}."
            )
    if shared := int(np.isin(test, train).sum()):
        raise InputError(f"Split {number} tests on {counted(shared, 'row')} that it trains on.")
    if len(np.unique(test)) < len(test):
        raise InputError(f"Split {number} lists a test row more than once.")
    split = Split(test.astype(np.intp))
    if np.array_equal(split.training_rows(n), train):
        return split
    return Split(split.test, train.astype(np.intp))
