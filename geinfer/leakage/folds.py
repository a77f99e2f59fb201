"""The audit of a learner's splits: one data set, each row of which may be tested and trained on."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd

from geinfer.arrays import AnyArray, IntArray
from geinfer.data.frames import as_frame, is_table
from geinfer.data.vectors import Vector, listed
from geinfer.leakage.checks import target
from geinfer.leakage.checks.base import skipped
from geinfer.leakage.corpus import is_nested
from geinfer.leakage.datasets import TEST, Dataset, encoded_features
from geinfer.leakage.options import AuditOptions
from geinfer.leakage.runner import FITTED_STATE, run_audit
from geinfer.leakage.scope import COLUMNS
from geinfer.leakage.search.cells import densified, is_sparse
from geinfer.leakage.search.shared_keys import SharedKeys
from geinfer.leakage.set_pair import Compared, Excerpt, Needs, Obstacle, SetPair
from geinfer.leakage.table import Pairs, RowTable, components
from geinfer.leakage.times import EarlyRows
from geinfer.records.audit import COPIES_CHECK, Audit, Finding, audit_of, not_checked
from geinfer.wording import counted

_NO_PARTNER = -1
_SOURCE = "train"
_MOST_ROWS_A_SIDE = 5_000
_REMOVE_COPIES = (
    "Remove the copies, or give them a common value in a column that you pass as group=."
)
# For a leak: what the fit trained on, and the remedy.
_WORDS = {
    COPIES_CHECK: ("a copy", _REMOVE_COPIES),
    "near_copies": ("a copy with small changes", _REMOVE_COPIES),
    "text": ("a copy of the text", _REMOVE_COPIES),
    "images": ("a copy of the image", _REMOVE_COPIES),
    "groups": (
        "the same group",
        "Use splits that keep groups together, such as GroupKFold or the default ones.",
    ),
    "time_order": (
        "the same or a later time",
        "Use splits that train only on the past, such as the default ones with time=.",
    ),
}


class Fold(Protocol):
    """The rows of one fit."""

    @property
    def test(self) -> IntArray:
        """The rows that it predicts."""

    def training_rows(self, n: int) -> IntArray:
        """The rows that it trains on, out of `n`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class FoldPair(SetPair):
    """`train` and `test` are both the whole data set, which is searched against itself once.

    A row is flagged if any fit that tests it trains on a row that is linked with it.
    """

    splits: Sequence[Fold]
    positions: IntArray
    """Where each row stands in the caller's data."""
    classes: bool

    @cached_property
    def compared(self) -> Compared:
        features, incomparable = encoded_features([self.test], self.options)
        n = len(self.test)
        return Compared(RowTable(features, n, n, 0, self.seed), incomparable)

    def obstacle(self, needs: Needs) -> Obstacle | None:
        return Obstacle("This check needs one fixed test set.") if needs == "test_set" else None

    @property
    def n_train(self) -> None:
        return None

    @cached_property
    def n_test(self) -> int:
        tested = np.zeros(len(self.test), dtype=np.bool_)
        for split in self.splits:
            tested[split.test] = True
        return int(np.count_nonzero(tested))

    def shared_keys(self, role: str) -> SharedKeys:
        codes = self._codes(role)
        pairs = self._with_same(codes)
        return SharedKeys(pairs=pairs, n_rows=len(pairs), n_keys=len(np.unique(codes[pairs.rows])))

    def early_rows(self) -> EarlyRows:
        time = self._codes("time")

        def partners(train: IntArray, test: IntArray) -> IntArray:
            latest = train[time[train].argmax()]
            return np.where(time[test] <= time[latest], latest, _NO_PARTNER)

        pairs = self._in_any_split(partners)
        return EarlyRows(pairs=pairs, n_not_later=len(pairs))

    def nearest(self) -> IntArray:
        found, n = self.row_copies.nearest, len(self.test)
        kept = np.full(found.shape, _NO_PARTNER)
        for split in self.splits if len(found) else ():
            trained = np.zeros(n + 1, dtype=np.bool_)
            trained[split.training_rows(n)] = True
            kept[split.test] = np.where(trained[found[split.test]], found[split.test], _NO_PARTNER)
        return np.take_along_axis(kept, np.argsort(kept < 0, axis=1, kind="stable"), axis=1)

    def across(self, pairs: Pairs) -> Pairs:
        return self._with_same(components(len(self.test), pairs)) if len(pairs) else pairs

    def first_split(self) -> Excerpt:
        first = self.splits[0]
        return self._excerpt(first.training_rows(len(self.test)), first.test)

    def large_split(self) -> Excerpt:
        """Halves, since a fold may have too few rows."""
        roles, n, generator = self.test.roles, len(self.test), np.random.default_rng(self.seed)
        units = self._codes("group") if "group" in roles else np.arange(n)
        if "time" in roles or not units.any():
            order = np.argsort(self._codes("time") if "time" in roles else units, kind="stable")
            halves = np.array_split(order, 2)
        else:
            side = generator.permutation(units.max() + 1)[units] % 2
            halves = [np.flatnonzero(side), np.flatnonzero(1 - side)]
        for half, rows in enumerate(halves):
            rows = generator.permutation(rows)
            if self.classes:
                # Classes take turns, so that a sample of a large data set holds the rare ones.
                codes = self._codes("y_true")[rows]
                turn = pd.Series(codes).groupby(codes).cumcount().to_numpy()
                rows = rows[np.argsort(turn, kind="stable")]
            halves[half] = rows[:_MOST_ROWS_A_SIDE]
        return self._excerpt(*halves)

    def reported(self, finding: Finding) -> Finding:
        if finding.status == "leak" and finding.check in _WORDS:
            finding = _worded(finding)
        elif finding.check == COLUMNS:
            # Its remedy names options that only `audit` has.
            finding = replace(finding, remedy=None)
        elif (finding.check, finding.status) == (
            target.NAME,
            "not_checked",
        ) and target.CHECK.applies(self):
            # The learner reads every column, so one that holds the label must be ruled out.
            finding = replace(finding, status="inconclusive")
        return replace(
            finding,
            test_rows=tuple(self.positions[list(finding.test_rows)].tolist()),
            train_rows=tuple(self.positions[list(finding.train_rows)].tolist()),
        )

    def _codes(self, role: str) -> IntArray:
        return np.asarray(self.test.roles[role], dtype=np.intp)

    def _excerpt(self, train: IntArray, test: IntArray) -> Excerpt:
        train, test = np.unique(train), np.unique(test)
        features = [feature.take(np.concatenate([train, test])) for feature in self.table.features]
        sets = self.test.take(_SOURCE, train), self.test.take(TEST, test)
        pair = SetPair(*sets, seed=self.seed, features=features, no_features=self.no_features)
        return Excerpt(pair, train, test)

    def _with_same(self, labels: IntArray) -> Pairs:
        def partners(train: IntArray, test: IntArray) -> IntArray:
            holder = np.full(len(labels), _NO_PARTNER)
            holder[labels[train]] = train
            return holder[labels[test]]

        return self._in_any_split(partners)

    def _in_any_split(self, partners: Callable[[IntArray, IntArray], IntArray]) -> Pairs:
        """`partners` gives a training row, or -1, for each test row of a split."""
        n = len(self.test)
        partner = np.full(n, _NO_PARTNER)
        for split in self.splits:
            found = partners(split.training_rows(n), split.test)
            partner[split.test] = np.maximum(partner[split.test], found)
        return Pairs(np.arange(n), partner).take(partner != _NO_PARTNER)


def audit_folds(
    X: Any,
    splits: Sequence[Fold],
    *,
    y_true: AnyArray | None,
    classes: bool,
    group: IntArray | None = None,
    time: IntArray | None = None,
    ids: Vector | None = None,
    positions: IntArray | None = None,
    carried: Sequence[str] = (),
    check_copies: bool = True,
    accept: str | Collection[str] | None = None,
    seed: int = 0,
) -> Audit:
    """Look for test rows that are not independent of their own fit.

    `group`, `time` and, if it holds `classes`, `y_true` are codes. `carried` names the parts of
    the learner that come already fitted.
    """
    n = X.shape[0] if hasattr(X, "shape") else len(X)
    table = _comparable(X) if check_copies else None
    frame = pd.DataFrame(index=range(n)) if table is None else as_frame(table, "X")
    # Distinct ids show that rows which are alike by chance are no copies.
    distinct = None if ids is None or not pd.Index(ids).is_unique else np.arange(n)
    roles = {"id": distinct, "y_true": y_true, "group": group, "time": time}
    data = Dataset(_SOURCE, frame, {role: v for role, v in roles.items() if v is not None})
    pair = FoldPair(
        data,
        data,
        AuditOptions(accept=accept),
        seed,
        frozenset(data.roles),
        no_features="X holds objects that can't be compared."
        if check_copies
        else "Left out by check_copies=False.",
        splits=splits,
        positions=np.arange(n) if positions is None else positions,
        classes=classes and y_true is not None,
    )
    return run_audit([pair], others=[_fitted_beforehand(carried)] if carried else [])


def audit_results(
    *,
    row: IntArray,
    sizes: IntArray,
    n_train: IntArray,
    n: int,
    group: IntArray | None,
    time: IntArray | None,
) -> Audit:
    """What a table of out-of-fold results shows, without the features or the training parts.

    The table's entries come part by part. `sizes` and `n_train` describe the parts, and `row` says
    which of the `n` rows each entry tests.
    """
    counts = {}
    if group is not None and len(sizes) > 1:
        # Any row of its group that a split doesn't test is presumably trained on.
        part = np.repeat(np.arange(len(sizes)), sizes)
        rows_in_group = np.bincount(group[np.unique(row, return_index=True)[1]])
        cell = np.unique(part * len(rows_in_group) + group, return_inverse=True)[1]
        counts["groups"] = len(np.unique(row[np.bincount(cell)[cell] < rows_in_group[group]]))
    if time is not None:
        # A fit that trained on more rows than come before its test part has seen the future.
        firsts = np.minimum.reduceat(time, np.cumsum(sizes) - sizes)
        earlier = n - len(time) + np.searchsorted(np.sort(time), firsts)
        counts["time_order"] = int(sizes[n_train > earlier].sum())
    if not any(counts.values()):
        return not_checked("A table of results holds no features, so copied rows can't be found.")
    unsearched = skipped(COPIES_CHECK, "The table holds no features to compare.")
    leaks = [
        _worded(Finding(check=check, status="leak", count=count, message="", source=_SOURCE))
        for check, count in counts.items()
        if count
    ]
    return audit_of([unsearched, *leaks])


def _worded(leak: Finding) -> Finding:
    seen, remedy = _WORDS[leak.check]
    rows = f"{counted(leak.count, 'row')} {'was' if leak.count == 1 else 'were'}"
    return replace(leak, message=f"{rows} tested by a fit that trained on {seen}.", remedy=remedy)


def _fitted_beforehand(carried: Sequence[str]) -> Finding:
    return Finding(
        check=FITTED_STATE,
        status="suspect",
        count=len(carried),
        message=f"The learner holds {listed(list(dict.fromkeys(carried)))}, whose fitted state "
        "carries over into every split. If that has seen these rows, the estimate is too good.",
        remedy="Unless it was fitted to other data, create and fit it afresh inside the learner.",
        source=_SOURCE,
    )


def _comparable(X: Any) -> Any:
    """The features in a form that the search for copies reads, or None."""
    if is_sparse(X):
        return densified([X])[0]
    if isinstance(X, pd.Series) or is_table(X):
        return X
    # numpy would pad strings and bytes to one length, and refuse chats of different lengths.
    first = X[0] if isinstance(X, list) else None
    if isinstance(first, str | bytes) or (isinstance(first, list) and dict in map(type, first)):
        return pd.Series(X, name="text", dtype=object)
    try:
        array = np.asarray(X)
    except (TypeError, ValueError):
        return None
    cells = array[0:1].ravel() if array.dtype.kind == "O" else ()
    if not all(np.isscalar(cell) or is_nested(cell) for cell in cells):
        return None
    return array.reshape(len(array), -1)
