"""The test set beside one training set: all that a check reads."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from geinfer.arrays import IntArray
from geinfer.data import keys
from geinfer.data.frames import Data, header_key
from geinfer.data.vectors import Vector, listed
from geinfer.errors import InputError
from geinfer.leakage.datasets import (
    TEST,
    Dataset,
    SetRoles,
    dataset_of,
    encoded_features,
    feature_labels,
    lone_contents,
    named_training,
)
from geinfer.leakage.features import Feature, IncomparableError, encode_feature
from geinfer.leakage.options import AuditOptions
from geinfer.leakage.search.cells import densified, is_sparse
from geinfer.leakage.search.rows import RowCopies, equal_copies, only_copies_are_equal, row_copies
from geinfer.leakage.search.shared_keys import SharedKeys, shared_keys
from geinfer.leakage.table import Pairs, RowTable
from geinfer.leakage.times import EarlyRows, early_rows
from geinfer.options import Options
from geinfer.records.audit import Finding, Scalar

NO_FEATURES = (
    "The two sets have no feature columns in common. Give both the same names, and with train= "
    "give the test rows' features as test=."
)
LABEL = "the label"
_BY_CHANCE = 1e-6

Needs: TypeAlias = Literal["counts", "table", "contents", "any_split", "test_set"]
"""What a check reads, which decides the kinds of pair that it runs on.

- ``counts``: only `shared_keys`, `early_rows`, `equal_rows` and `around`. Every pair answers these.
- ``table``: all the rows of `table`, mapping what it finds through `across`.
- ``contents``: the same, but only texts and images, which a streamed training set can supply.
- ``any_split``: a training and a test set in memory. Of a learner's folds, it gets the first.
- ``test_set``: the same, but it makes no sense for folds.
"""


class Obstacle(NamedTuple):
    """Why a check can't run on a pair, and what would let it."""

    reason: str
    remedy: str = ""


class Compared(NamedTuple):
    """The encoded features, and what became of the other columns."""

    table: RowTable
    incomparable: Mapping[str, str]
    """Why a column could not be compared, by its name."""
    notes: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class EqualRows:
    """The test rows that equal a training row in every feature."""

    copies: Pairs
    """Those that chance does not explain. A huge set may list only some."""
    n_copies: int
    n_matching: int
    n_excess: int = 0
    """Matches beyond what a random split gives, where no single row can be called a copy."""
    all_judged: bool = True
    sensitivity: Mapping[str, float] = field(default_factory=dict)
    """The share of planted exact copies that were found, where it was measured."""
    notes: tuple[str, ...] = ()
    n_unexplained: int = 0
    """Matches that look like neither coincidences nor sure copies."""


@dataclass(frozen=True, eq=False)
class SetPair:
    """Two sets in memory, and the protocol of every other kind of pair.

    A subclass holds a sample of the rows as `train` and `test`, which shows their roles and
    features, and answers for all the rows by overriding the methods from `obstacle` down.
    """

    train: Dataset
    test: Dataset
    options: AuditOptions = field(default_factory=AuditOptions)
    seed: int = 0
    named_roles: frozenset[str] = frozenset()
    """The roles that the caller named, whether or not the training set has them."""
    features: Sequence[Feature] | None = None
    """The features of both sets, if they are already encoded."""
    no_features: str = NO_FEATURES
    """What to say if there are none."""

    shows_own_progress: ClassVar[bool] = False

    @cached_property
    def compared(self) -> Compared:
        """The columns of both sets, encoded once."""
        sets, n_train = (self.train, self.test), len(self.train)
        encoded, incomparable = (
            encoded_features(sets, self.options) if self.features is None else (self.features, {})
        )
        features, markers, notes = [], [], []
        for feature in encoded:
            if _marks_the_set(feature, n_train):
                markers.append(feature.name)
            elif (empty := _empty_in(feature, n_train)) is not None:
                incomparable[feature.name] = f"it is empty in {sets[empty].name}"
            else:
                features.append(feature)
        if markers:
            notes.append(f"Left out, as they only say which set a row is in: {listed(markers)}.")
        for dataset, alone in zip(sets, self.unshared, strict=True):
            if alone:
                notes.append(f"Not compared, as only {dataset.name} has them: {listed(alone, 10)}.")
        table = RowTable(features, n_train + len(self.test), n_train, n_train, self.seed)
        return Compared(table, incomparable, notes)

    @property
    def table(self) -> RowTable:
        """The features that both sets have, training rows first."""
        return self.compared.table

    @cached_property
    def lone(self) -> list[Feature]:
        """The columns of text or images that one set has alone, and are compared all the same."""
        return lone_contents((self.train, self.test), self.options)

    @cached_property
    def contents(self) -> RowTable:
        """`table`, with the `lone` columns."""
        return self.table.with_features([*self.table.features, *self.lone])

    @cached_property
    def row_copies(self) -> RowCopies:
        """The one search of `table` for equal and similar rows."""
        return row_copies(self.table, planting=True)

    @cached_property
    def label(self) -> Feature | None:
        """The label of both sets, training rows first; None unless the two can be compared."""
        parts = self.both("y_true")
        try:
            return None if parts is None else encode_feature(LABEL, parts, as_text=False)
        except IncomparableError:
            return None

    @cached_property
    def unshared(self) -> list[list[Hashable]]:
        """The features that only the training set has, and those that only the test set has."""
        found = []
        for one, other in ((self.train, self.test), (self.test, self.train)):
            theirs = set(map(header_key, other.frame.columns))
            labels = feature_labels(one, self.options)
            theirs |= {header_key(feature.name) for feature in self.lone}
            found.append([label for label in labels if header_key(label) not in theirs])
        return found

    def both(self, role: str) -> tuple[Vector, Vector] | None:
        """The training and test values of a role, if both sets have it."""
        if role in self.train.roles and role in self.test.roles:
            return self.train.roles[role], self.test.roles[role]
        return None

    def obstacle(self, needs: Needs) -> Obstacle | None:
        """What keeps a check with these needs from running, if anything."""
        return None

    @property
    def n_train(self) -> int | None:
        """The training rows, if there is one number of them."""
        return len(self.train)

    @property
    def n_test(self) -> int:
        """The test rows."""
        return len(self.test)

    def shared_keys(self, role: str) -> SharedKeys:
        """The test rows whose id or group is in training. Both sets must have the role."""
        kind: keys.Kind = "ids" if role == "id" else "groups"
        encoded = keys.encode(self.train.roles[role], self.test.roles[role], kind=kind)
        return shared_keys(encoded, are_ids=role == "id")

    def early_rows(self) -> EarlyRows:
        """The test rows that don't come after training. Both sets must have times."""
        return early_rows(self.train.roles["time"], self.test.roles["time"], self.options.embargo)

    def equal_rows(self) -> EqualRows:
        """The test rows that equal a training row. The sets must share some feature."""
        # A full audit searches anyway, so only a choice of checks has the search to save.
        chosen = self.options.checks is not None
        if chosen and not self.table.within and only_copies_are_equal(self.table):
            copies = self.across(self.table.equal_pairs)
            n = len(copies)
            return EqualRows(copies=copies, n_copies=n, n_matching=n, sensitivity={"exact": 1.0})
        return self.equal_rows_in(self.row_copies)

    def equal_rows_in(self, found: RowCopies) -> EqualRows:
        """The same, as one search of `table` judged them."""
        matching, copies = map(self.across, equal_copies(self.table, found))
        return EqualRows(
            copies=copies,
            n_copies=len(copies),
            n_matching=len(matching),
            n_excess=found.n_excess * (found.n_excess <= len(matching)),
            sensitivity=found.of_exact,
            n_unexplained=min(found.n_unexplained, len(matching)),
        )

    def nearest(self) -> IntArray:
        """Each test row's nearest training rows, in order; -1 where there are no more."""
        return self.row_copies.nearest

    def across(self, pairs: Pairs) -> Pairs:
        """From linked rows of `table` to test rows with a partner in training."""
        return Pairs(pairs.rows - len(self.train), pairs.partners)

    def around(self, pairs: Pairs) -> "Excerpt":
        """Rows in memory that include these test rows and their partners."""
        return self.first_split()

    def first_split(self) -> "Excerpt":
        """One training set and one test set, divided as the caller divided them."""
        return Excerpt(self, np.arange(len(self.train)), np.arange(len(self.test)))

    def large_split(self) -> "Excerpt":
        """A split with rows enough on each side to fit a rule on one and test it on the other."""
        return self.first_split()

    def reported(self, finding: Finding) -> Finding:
        """The finding in the caller's terms, with the ids of its rows."""
        files, records = self.train.places(finding.train_rows)
        return replace(
            finding,
            train_files=files,
            train_records=records,
            test_files=self.test.places(finding.test_rows)[0],
            test_ids=ids_of(self.test, finding.test_rows),
            train_ids=ids_of(self.train, finding.train_rows),
        )


class Excerpt(NamedTuple):
    """Some of a pair's rows as a pair in memory, with where they stand in the whole, ascending."""

    pair: SetPair
    train_rows: IntArray
    test_rows: IntArray

    def inward(self, pairs: Pairs) -> Pairs:
        """Pairs that the excerpt holds, as its own positions."""
        return Pairs(
            self.test_rows.searchsorted(pairs.rows), self.train_rows.searchsorted(pairs.partners)
        )

    def outward(self, pairs: Pairs) -> Pairs:
        """The excerpt's pairs, as positions in the whole."""
        return Pairs(self.test_rows[pairs.rows], self.train_rows[pairs.partners])

    def among(self, test_rows: IntArray) -> IntArray:
        """Those of the whole's test rows that the excerpt holds, as its own positions."""
        return np.flatnonzero(np.isin(self.test_rows, test_rows))


OpenPairs: TypeAlias = Callable[
    [Data | Mapping[str, Data], Data | Dataset, SetRoles, AuditOptions, Options],
    AbstractContextManager[Sequence[SetPair]],
]
"""Pairs the test set with each training set, however those are stored."""


def pairs_in_memory(
    train: Data | Mapping[str, Data],
    test: Data | Dataset,
    roles: SetRoles,
    audit_options: AuditOptions,
    options: Options,
) -> AbstractContextManager[Sequence[SetPair]]:
    """The `OpenPairs` of sets that can be loaded."""
    sets: dict[str, Any] = {**named_training(train), TEST: test}
    if any(map(is_sparse, sets.values())):
        if not all(is_sparse(data) or isinstance(data, np.ndarray) for data in sets.values()):
            raise InputError(
                "A sparse matrix can be compared only with another matrix. Give the features of "
                "every set as one, and with train= give those of the test rows as test=."
            )
        sets = dict(zip(sets, densified(list(sets.values())), strict=True))
    test = sets.pop(TEST)
    training = [dataset_of(data, name, roles) for name, data in sets.items()]
    held_out = test if isinstance(test, Dataset) else dataset_of(test, TEST, roles)
    # A column of predictions is no feature in the training data either.
    training = [replace(each, reserved=[*each.reserved, *held_out.reserved]) for each in training]
    return nullcontext(
        [SetPair(each, held_out, audit_options, options.seed, roles.named) for each in training]
    )


def ids_of(dataset: Dataset, rows: Sequence[int]) -> tuple[Scalar, ...]:
    """The ids of some rows, as JSON can hold them; none if the set has no ids."""
    if not rows or "id" not in dataset.roles:
        return ()
    return tuple(map(_plain, pd.Series(dataset.roles["id"][np.array(rows)]).tolist()))


def _plain(value: object) -> Scalar:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, int | str) or (isinstance(value, float) and np.isfinite(value)):
        return value
    return None if pd.isna([value]).all() else str(value)


def _empty_in(feature: Feature, n_train: int) -> int | None:
    """The set, 0 or 1, in which a column was blanked out: the other's gaps can't explain it."""
    gaps = np.split(np.isnan(feature.values), [n_train])
    for side, (own, other) in enumerate((gaps, gaps[::-1])):
        if own.all() and ((other.sum() + 1) / (len(other) + 1)) ** len(own) < _BY_CHANCE:
            return side if len(own) > 1 else None
    return None


def _marks_the_set(feature: Feature, n_train: int) -> bool:
    """A column such as ``split``, with one value in training and another in test, hides copies."""
    train, test = feature.bits[:n_train], feature.bits[n_train:]
    if min(len(train), len(test)) < 2 or train[0] != train[-1] or train[0] == test[0]:
        return False
    return bool((train == train[0]).all() and (test == test[0]).all())
