"""What can leak across a plan's splits: copies, groups, times, the label and fitted state."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from geinfer.arrays import IntArray
from geinfer.data.sources import as_frame, is_table
from geinfer.data.vectors import listed
from geinfer.learners.dataset import LearnerData
from geinfer.learners.plans import Plan, Shuffler, Split
from geinfer.learners.results import OutOfFold
from geinfer.records.audit import COPIES_CHECK, Audit, Finding, audit_of, not_checked
from geinfer.wording import counted

if TYPE_CHECKING:
    from geinfer.leakage.pairing import Pairing

_NO_PARTNER = -1
_SOURCE = "train"
_MOST_DENSE_CELLS = 10_000_000
_MOST_ROWS_A_SIDE = 5_000
# For each check: what a flagged row does, the remedy, and what to say when no row is flagged.
_WORDS = {
    COPIES_CHECK: (
        "tested by a fit that trained on a copy",
        "Remove the copies, or give them a common label and pass it as group=.",
        "No test row has a copy in its training part.",
    ),
    "groups": (
        "tested by a fit that trained on the same group",
        "Use splits that keep groups together, such as GroupKFold or the default ones.",
        "No group is on both sides of a split.",
    ),
    "time_order": (
        "tested by a fit that trained on the same or a later time",
        "Use splits that train only on the past, such as the default ones with time=.",
        "Every test row comes after its training part.",
    ),
}

Partners = Callable[[IntArray, IntArray], IntArray]
"""From training and test rows to a training row, or -1, for each test row."""


def audit_plan(
    data: LearnerData,
    plan: Plan,
    carried: Sequence[str] = (),
    *,
    check_copies: bool = True,
    seed: int = 0,
) -> Audit:
    """Look for test rows that are not independent of their own fit.

    `carried` names the parts of the learner that come already fitted.
    """
    findings = []
    if not check_copies:
        findings.append(_skipped("Left out by check_copies=False."))
    elif (table := _comparable(data.X)) is None:
        findings.append(
            _skipped("X is a large sparse matrix, or holds objects that can't be compared.")
        )
    else:
        from geinfer.leakage.checks.entities import NONE_FOUND, has_candidates
        from geinfer.leakage.copies import copy_groups, table_of
        from geinfer.leakage.scope import incomparable

        left_out: dict[str, str] = {}
        encoded = table_of(table, seed=seed, incomparable=left_out)
        copies = copy_groups(encoded)
        partners = partial(_same_label, copies) if copies.max() + 1 < data.n else None
        findings.append(_search(COPIES_CHECK, partners, data, plan))
        if findings[-1].status != "leak":
            found = NONE_FOUND
            if has_candidates(encoded):
                found = _undeclared_groups(table, data, plan.splits[0], seed)
            findings += [replace(found, source=_SOURCE), _given_away(table, data, seed)]
        findings += [replace(each, remedy=None) for each in incomparable(left_out)]
    if data.labels.group is not None:
        findings.append(_search("groups", partial(_same_label, data.labels.group), data, plan))
    if data.labels.time is not None:
        findings.append(_search("time_order", partial(_not_earlier, data.labels.time), data, plan))
    if carried:
        findings.append(_fitted_beforehand(carried))
    if audit_of(findings).status == "none_found":
        # What was not looked at can't be cleared by the checks that did run.
        findings += [_unsettled(each) for each in findings if each.status == "not_checked"]
    return audit_of(findings)


def audit_results(results: OutOfFold) -> Audit:
    """What a table shows without the features or the training parts."""
    findings = [_skipped("The table holds no features to compare.")]
    group, time, part = results.data.group, results.data.time, results.part
    if group is not None and len(results.sizes) > 1:
        # Any row of its group that a split doesn't test is presumably trained on.
        rows_in_group = np.bincount(group[np.unique(results.row, return_index=True)[1]])
        cell = np.unique(part * len(rows_in_group) + group, return_inverse=True)[1]
        divided = np.bincount(cell)[cell] < rows_in_group[group]
        findings.append(_finding("groups", len(np.unique(results.row[divided]))))
    if time is not None:
        # A fit that trained on more rows than come before its test part has seen the future.
        firsts = np.minimum.reduceat(time, np.cumsum(results.sizes) - results.sizes)
        earlier = results.n - len(time) + np.searchsorted(np.sort(time), firsts)
        if (early := results.n_train > earlier).any():
            findings.append(_finding("time_order", int(results.sizes[early].sum())))
    if any(finding.status == "leak" for finding in findings):
        return audit_of(findings)
    return not_checked("A table of results holds no features, so copied rows can't be found.")


def _undeclared_groups(table: Any, data: LearnerData, split: Split, seed: int) -> Finding:
    """The audit's search for a column that behaves like a person or thing, on one split."""
    from geinfer.leakage.checks.entities import CHECK

    return CHECK.run(_pairing(table, data, split.training_rows(data.n), split.test, seed))


def _given_away(table: Any, data: LearnerData, seed: int) -> Finding:
    """The audit's search for features that hold the label, on halves: a fold has too few rows."""
    from geinfer.leakage.checks.target import CHECK

    shuffler = Shuffler(data.labels, seed)
    halves: list[IntArray]
    if data.labels.time is not None:
        halves = np.array_split(np.argsort(data.labels.time, kind="stable"), 2)
    elif shuffler.n_units > 1:
        halves = [shuffler.rows(units) for units in shuffler.divided(shuffler.n_units // 2)]
    else:
        halves = np.array_split(np.arange(data.n), 2)
    # Rare classes come first, so that a sample of a large data set still holds them.
    codes = data.labels.y_true if data.labels.classes is not None else None
    for side, rows in enumerate(halves):
        rows = shuffler.generator.permutation(rows)
        if codes is not None:
            turn = pd.Series(codes[rows]).groupby(codes[rows]).cumcount().to_numpy()
            rows = rows[np.argsort(turn, kind="stable")]
        halves[side] = rows[:_MOST_ROWS_A_SIDE]
    return replace(CHECK.run(_pairing(table, data, halves[0], halves[1], seed)), source=_SOURCE)


def _pairing(
    table: Any, data: LearnerData, train: IntArray, test: IntArray, seed: int
) -> "Pairing":
    from geinfer.leakage import datasets
    from geinfer.leakage.options import AuditOptions
    from geinfer.leakage.pairing import Pairing

    frame = as_frame(table, "X")
    roles = {"y_true": data.labels.y_true, "group": data.labels.group}
    first, second = (
        datasets.Dataset(
            name, frame.take(rows), {r: v[rows] for r, v in roles.items() if v is not None}
        )
        for name, rows in ((_SOURCE, train), (datasets.TEST, test))
    )
    return Pairing(first, second, AuditOptions(), seed)


def _fitted_beforehand(carried: Sequence[str]) -> Finding:
    return Finding(
        check="fitted_state",
        status="suspect",
        count=len(carried),
        message=f"The learner holds {listed(list(dict.fromkeys(carried)))}, whose fitted state "
        "carries over into every split. If that has seen these rows, the estimate is too good.",
        remedy="Unless it was fitted to other data, create and fit it afresh inside the learner.",
        source=_SOURCE,
    )


def _unsettled(skipped: Finding) -> Finding:
    message = f"The check {skipped.check} did not run. {skipped.message}"
    return Finding(check="scope", status="inconclusive", count=0, message=message)


def _finding(check: str, count: int) -> Finding:
    """What a check says, having flagged this many rows."""
    fault, remedy, clear = _WORDS[check]
    if not count:
        return Finding(check=check, status="none_found", count=0, message=clear, source=_SOURCE)
    message = f"{counted(count, 'row')} {'was' if count == 1 else 'were'} {fault}."
    return Finding(
        check=check, status="leak", count=count, message=message, remedy=remedy, source=_SOURCE
    )


def _skipped(reason: str) -> Finding:
    return Finding(check=COPIES_CHECK, status="not_checked", count=0, message=reason)


def _comparable(X: Any) -> Any:
    """The features in a form that the search for copies reads, or None."""
    if hasattr(type(X), "tocsr"):
        return X.toarray() if X.shape[0] * X.shape[1] <= _MOST_DENSE_CELLS else None
    if isinstance(X, pd.Series) or is_table(X):
        return X
    if isinstance(X, list) and all(isinstance(row, str) for row in X):
        return pd.DataFrame({"text": X})
    try:
        array = np.asarray(X)
    except (TypeError, ValueError):
        return None
    if array.dtype.kind == "O" and not all(np.isscalar(cell) for cell in array[0:1].ravel()):
        return None
    return array.reshape(len(array), -1)


def _search(check: str, partners: Partners | None, data: LearnerData, plan: Plan) -> Finding:
    partner = np.full(data.n, _NO_PARTNER)
    for split in plan.splits if partners else ():
        assert partners is not None
        found = partners(split.training_rows(data.n), split.test)
        partner[split.test] = np.maximum(partner[split.test], found)
    flagged = np.flatnonzero(partner != _NO_PARTNER)
    return replace(
        _finding(check, len(flagged)),
        test_rows=tuple(data.positions[flagged].tolist()),
        train_rows=tuple(data.positions[partner[flagged]].tolist()),
    )


def _same_label(labels: IntArray, train: IntArray, test: IntArray) -> IntArray:
    holder = np.full(len(labels), _NO_PARTNER)
    holder[labels[train]] = train
    return holder[labels[test]]


def _not_earlier(time: IntArray, train: IntArray, test: IntArray) -> IntArray:
    latest = train[time[train].argmax()]
    return np.where(time[test] <= time[latest], latest, _NO_PARTNER)
