"""The test set beside one training set: all that a check reads."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from geinfer.arrays import BoolArray
from geinfer.data.columns import column_list, find_column, header_key, match_column
from geinfer.data.vectors import Vector, has_number_type, listed
from geinfer.errors import InputError
from geinfer.io.context import require_settled
from geinfer.leakage.datasets import Dataset, is_per_set, names_in
from geinfer.leakage.features import Feature, IncomparableError, encode_feature
from geinfer.leakage.options import AuditOptions
from geinfer.leakage.table import Pairs, Table

NO_FEATURES = (
    "The two sets have no feature columns in common. Give both the same names, and with train= "
    "give the test rows' features as test=."
)
LABEL = "the label"
_BY_CHANCE = 1e-6
# What pandas, Dask and R call row numbers that were saved with the data.
_SAVED_INDEX = re.compile(
    r"|Unnamed: 0(\.\d+)*|\.\.\.1|index|level_0|__index_level_\d+__|__null_dask_index__"
)


@dataclass(eq=False)
class Pairing:
    """Columns are encoded once, when a check first asks for `table`."""

    train: Dataset
    test: Dataset
    options: AuditOptions
    seed: int = 0
    expected_roles: frozenset[str] = frozenset()
    """The roles that the caller named, whether or not the training set has them."""
    notes: list[str] = field(default_factory=list)
    incomparable: dict[str, str] = field(default_factory=dict)
    """Why a column could not be compared, by its name."""

    @cached_property
    def copied(self) -> BoolArray:
        """The test rows that the checks so far found to be copies. The checks fill it in."""
        return np.zeros(len(self.test), dtype=np.bool_)

    @cached_property
    def table(self) -> Table:
        """The features that both sets have, training rows first."""
        n_train = len(self.train)
        features, markers = [], []
        for feature in encoded_features([self.train, self.test], self.options, self.incomparable):
            if _marks_the_set(feature, n_train):
                markers.append(feature.name)
            elif (empty := _empty_in(feature, n_train)) is not None:
                blank = (self.train, self.test)[empty].name
                self.incomparable[feature.name] = f"it is empty in {blank}"
            else:
                features.append(feature)
        if markers:
            self.notes.append(
                f"Left out, as they only tell {self.train.name} from test: {listed(markers)}."
            )
        for dataset, alone in zip((self.train, self.test), self.unshared, strict=True):
            if alone:
                self.notes.append(
                    f"Not compared, as only {dataset.name} has them: {listed(alone, 10)}."
                )
        return Table(features, n_train + len(self.test), n_train, n_train, self.seed)

    @cached_property
    def label(self) -> Feature | None:
        """The label of both sets, training rows first."""
        parts = self.both("y_true")
        try:
            return None if parts is None else encode_feature(LABEL, parts, as_text=False)
        except IncomparableError as error:
            self.incomparable[LABEL] = str(error)
            return None

    def both(self, role: str) -> tuple[Vector, Vector] | None:
        """The training and test values of a role, if both sets have it."""
        if role in self.train.roles and role in self.test.roles:
            return self.train.roles[role], self.test.roles[role]
        return None

    def in_test(self, pairs: Pairs) -> Pairs:
        """Pairs of the table's rows, with each row as its position in the test set."""
        return Pairs(pairs.rows - len(self.train), pairs.partners)

    @cached_property
    def unshared(self) -> list[list[Hashable]]:
        """The features that only the training set has, and those that only the test set has."""
        found = []
        for one, other in ((self.train, self.test), (self.test, self.train)):
            theirs = set(map(header_key, other.frame.columns))
            labels = _feature_labels(one, self.options)
            found.append([label for label in labels if header_key(label) not in theirs])
        return found


def require_columns(sets: Sequence[Dataset], options: AuditOptions) -> None:
    """Refuse a column that an option names and the sets lack, and arrays that don't line up."""
    unnamed = [d for d in sets if isinstance(d.frame.columns, pd.RangeIndex)]
    if len({d.frame.shape[1] for d in unnamed}) > 1:
        widths = " and ".join(f"{d.title} has {d.frame.shape[1]:,}" for d in unnamed)
        raise InputError(
            f"Columns with no names pair by position, but {widths}. Give the same columns in "
            "each, or give frames with names."
        )
    for dataset in sets:
        for name in [*names_in(options.features), *names_in(options.text)]:
            find_column(dataset.frame, name, dataset.title)
    for name in names_in(options.ignore):
        if all(match_column(d.frame.columns, name, d.title) is None for d in sets):
            find_column(sets[-1].frame, name, " or ".join(d.title for d in sets))


def require_common_columns(train: Dataset, test: Dataset) -> None:
    """Refuse two sets that can't be compared at all."""
    if set(map(header_key, train.frame.columns)).isdisjoint(map(header_key, test.frame.columns)):
        raise InputError(
            f"{train.title} and {test.title} have no columns in common, so they can't be "
            f"compared. The first has {column_list(train.frame.columns)}; the second has "
            f"{column_list(test.frame.columns)}. Give matching columns the same names."
        )


def encoded_features(
    sets: Sequence[Dataset], options: AuditOptions, incomparable: dict[str, str]
) -> Iterator[Feature]:
    """The feature columns that all the sets have. Those that fail go to `incomparable`."""
    text = options.text
    prose = set(map(header_key, names_in(text)))
    for labels in shared_labels(sets, options):
        name = str(labels[-1])
        parts = [dataset.cells(label) for dataset, label in zip(sets, labels, strict=True)]
        # Text that could be read two ways still equals the same text in the other set.
        if len({part.dtype.kind for part in parts}) > 1:
            for dataset, label in zip(sets, labels, strict=True):
                require_settled(dataset.frame, label)
        try:
            yield encode_feature(
                name, parts, as_text=None if text is None else header_key(name) in prose
            )
        except IncomparableError as error:
            incomparable[name] = str(error)


def shared_labels(sets: Sequence[Dataset], options: AuditOptions) -> Iterator[list[Hashable]]:
    offered = [_feature_labels(dataset, options) for dataset in sets]
    by_key = [{header_key(label): label for label in labels} for labels in offered]
    for label in offered[-1]:
        labels = [
            label if label in exact else loose.get(header_key(label))
            for exact, loose in zip(offered, by_key, strict=True)
        ]
        if None not in labels:
            yield labels


def _feature_labels(dataset: Dataset, options: AuditOptions) -> dict[Hashable, None]:
    embeddings = options.embeddings
    left_out = names_in(options.ignore)
    # A column of vectors has its own check. Several numeric columns are features as well.
    if not is_per_set(embeddings) and len(names_in(embeddings)) == 1:
        left_out += names_in(embeddings)
    unwanted = set(map(header_key, left_out))
    labels = [c for c in dataset.frame.columns if c not in dataset.reserved]
    if (chosen := options.features) is not None:
        wanted = set(map(header_key, names_in(chosen) + names_in(options.text)))
        labels = [label for label in labels if header_key(label) in wanted]
    else:
        labels = [label for label in labels if not _is_saved_index(dataset, label)]
    return {label: None for label in labels if header_key(label) not in unwanted}


def _is_saved_index(dataset: Dataset, label: Hashable) -> bool:
    return bool(_SAVED_INDEX.fullmatch(str(label))) and has_number_type(dataset.cells(label))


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
