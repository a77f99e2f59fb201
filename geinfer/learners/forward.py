"""Plans for rows in time order, which train only on the past."""

from itertools import pairwise

import numpy as np

from geinfer.arrays import IntArray
from geinfer.data.observations import Observations, present
from geinfer.errors import InputError
from geinfer.learners.plans import Plan, Split, units_to_test
from geinfer.wording import counted


def last_part(labels: Observations, test_size: float, gap: int = 0) -> Plan:
    """One fit, tested on the latest times."""
    starts = _distinct_starts(labels, 2)
    return _blocks(labels, starts[[-units_to_test(test_size, len(starts), "time")]], gap)


def forward_folds(labels: Observations, folds: int | None, gap: int = 0) -> Plan:
    """The later half of the times in consecutive folds; with None, a fold for each of them.

    Fits on less than half of the past would say little about the final model.
    """
    starts = _distinct_starts(labels, 2 * (folds or 2) - 1)
    later = starts[len(starts) // 2 :]
    firsts = later if folds is None else later[np.arange(folds) * len(later) // folds]
    return _blocks(labels, firsts, gap)


def starting_times(labels: Observations) -> IntArray:
    """Each row's time, or with groups the time at which its group first appears."""
    time = present(labels.time)
    if labels.group is None:
        return time
    first = np.full(int(labels.group.max()) + 1, time.max())
    np.minimum.at(first, labels.group, time)
    return first[labels.group]


def _distinct_starts(labels: Observations, fewest: int) -> IntArray:
    starts = np.unique(starting_times(labels))
    if len(starts) >= fewest:
        return starts
    found = counted(len(starts), "distinct time")
    if labels.group is None:
        raise InputError(f"This plan needs {fewest} distinct times, and the data has {found}.")
    raise InputError(
        f"The groups first appear at {found}, and testing on new groups at later times needs "
        f"{fewest}. Give only time= to predict these groups' future, or only group= to predict "
        "new groups in the same period."
    )


def _blocks(labels: Observations, firsts: IntArray, gap: int) -> Plan:
    time, start = present(labels.time), starting_times(labels)
    # A learner that tunes itself on a time series expects its rows in order.
    order = np.argsort(time, kind="stable")
    splits = [
        Split(
            np.flatnonzero((first <= start) & (start < end)),
            order[: np.searchsorted(time, first - gap, sorter=order)],
        )
        for first, end in pairwise([*firsts, time.max() + 1])
    ]
    if not splits[0].n_train(labels.n):
        raise InputError(f"gap={gap} leaves the first fit no earlier rows to train on.")
    return Plan(splits)
