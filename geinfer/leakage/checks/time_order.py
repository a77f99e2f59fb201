"""Test rows that don't come after every training row, by more than the embargo."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from geinfer.data.times import encode_times
from geinfer.leakage.checks.base import Check, flagging, of_test, role_absent
from geinfer.leakage.embargo import embargo_gap
from geinfer.leakage.pairing import Pairing
from geinfer.leakage.table import Pairs
from geinfer.records.audit import Finding
from geinfer.wording import counted

NAME = "time_order"


@dataclass(frozen=True, kw_only=True)
class TimeCounts:
    """Counts of test rows, but for `n_missing`, which counts the rows of both sets."""

    n_test: int
    n_not_later: int
    n_in_embargo: int = 0
    n_missing: int = 0
    embargo: str | None = None


def finding(counts: TimeCounts) -> Finding:
    """Word the counts and decide the status."""
    count = counts.n_not_later + counts.n_in_embargo
    found = partial(Finding, check=NAME, count=count, evidence=dict(vars(counts)))
    after = "after the last training time"
    if counts.embargo is not None:
        after = f"more than the embargo of {counts.embargo} {after}"
    if count:
        return found(
            status="leak",
            message=f"{of_test(count, counts.n_test)} don't come {after}.",
            remedy="Train on the past and test on the future (geinfer.split with time=).",
        )
    if counts.n_missing:
        return found(
            status="inconclusive",
            message="The known times are in order, but the time is missing in "
            f"{counted(counts.n_missing, 'row')}.",
            remedy="Fill in the missing times.",
        )
    return found(status="none_found", message=f"Every test row comes {after}.")


def _run(pairing: Pairing) -> Finding:
    if (values := pairing.both("time")) is None:
        return role_absent(pairing, NAME, "time")
    times, embargo = encode_times(*values), pairing.options.embargo
    train, test = times.codes
    latest = int(train.argmax())
    last = limit = int(train[latest])
    if last >= 0 and embargo is not None:
        end = times.values[last] + embargo_gap(times.values[last], embargo)
        limit = int(np.count_nonzero(times.values <= end)) - 1
    rows = np.flatnonzero((test >= 0) & (test <= limit))
    n_not_later = int(np.count_nonzero(test[rows] <= last))
    counts = TimeCounts(
        n_test=len(test),
        n_not_later=n_not_later,
        n_in_embargo=len(rows) - n_not_later,
        n_missing=int(np.count_nonzero(train < 0) + np.count_nonzero(test < 0)),
        embargo=None if embargo is None else str(embargo),
    )
    return flagging(finding(counts), Pairs(rows, np.full(len(rows), latest)))


CHECK: Check = Check(NAME, _run)
