"""The rows to be compared, as encoded features, and which of them are equal."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from geinfer.arrays import AnyArray, BoolArray, FloatArray, IntArray
from geinfer.leakage.features import Feature

_CACHED_ROWS = 1 << 14
_SAMPLE_ROWS = 20_000
_SAMPLE_CELLS = 2_000_000
_NAME = re.compile(
    "id|idx|index|key|uuid|guid|row|rowid|no|nr|number|unnamed"
    "|time|timestamp|ts|date|datetime|epoch|created|updated"
)
_NEARLY_ALL = 0.9
_FEWEST_ORDERED = 10


@dataclass(frozen=True)
class Pairs:
    """Rows of a table, each with one partner."""

    rows: IntArray
    partners: IntArray

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, which: IntArray | BoolArray) -> "Pairs":
        """Some of the pairs, by position or mask."""
        return Pairs(self.rows[which], self.partners[which])

    def one_each(self) -> "Pairs":
        """The first pair of each row, in the order of the rows."""
        return self.take(np.unique(self.rows, return_index=True)[1])


def joined(parts: Iterable[Pairs]) -> Pairs:
    """All the pairs, end to end."""
    parts = [Pairs(np.empty(0, dtype=np.intp), np.empty(0, dtype=np.intp)), *parts]
    return Pairs(
        np.concatenate([p.rows for p in parts]), np.concatenate([p.partners for p in parts])
    )


@dataclass(frozen=True, eq=False)
class RowTable:
    """Training rows followed by test rows, or one data set that is searched against itself.

    Partners are sought among the rows before `n_references`, for the rows from `first_query` on.
    """

    features: Sequence[Feature]
    n: int
    n_references: int
    first_query: int
    seed: int = 0
    unseen: float = 1
    """For an excerpt of larger sets: the pairs of rows that each of its pairs stands for."""

    @property
    def within(self) -> bool:
        """Whether one data set is searched against itself."""
        return self.first_query < self.n_references

    @property
    def n_queries(self) -> int:
        """The number of rows that partners are sought for."""
        return self.n - self.first_query

    def with_features(self, features: Iterable[Feature]) -> "RowTable":
        """The same rows under other columns."""
        features = list(features)
        return self if features == list(self.features) else replace(self, features=features)

    @cached_property
    def hashes(self) -> AnyArray:
        """A hash of each row: the sum of its cells' hashes, so that a cell can be taken out."""
        total = np.zeros(self.n, dtype=np.uint64)
        for start in range(0, self.n, _CACHED_ROWS):
            block = slice(start, start + _CACHED_ROWS)
            for column, feature in enumerate(self.features):
                total[block] += cell_hashes(feature.bits[block], column)
        return total

    @cached_property
    def original(self) -> IntArray:
        """The first row that equals each row."""
        first = first_with_same(self.hashes)
        later = np.flatnonzero(first != np.arange(self.n))
        collided = later[self.differences(Pairs(later, first[later])) > 0]
        if len(collided):
            cells = np.column_stack([feature.bits[collided] for feature in self.features])
            _, index, inverse = np.unique(cells, axis=0, return_index=True, return_inverse=True)
            first[collided] = collided[index][inverse.ravel()]
        return first

    @cached_property
    def equal_pairs(self) -> Pairs:
        """The rows sought that equal a reference in every feature, each with the first such."""
        rows = np.arange(self.first_query, self.n)
        equal = Pairs(rows, self.original[rows])
        return equal.take((equal.partners < self.n_references) & (equal.partners != rows))

    @cached_property
    def distinct(self) -> IntArray:
        """The rows that equal no earlier row."""
        return np.flatnonzero(self.original == np.arange(self.n))

    @cached_property
    def sample(self) -> IntArray:
        """The rows from which the frequencies of values are estimated."""
        size = min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // max(len(self.features), 1), 2000))
        return self.some(np.arange(self.n), size)

    def some(self, rows: IntArray, size: int) -> IntArray:
        """At most `size` of the rows, at random and in order."""
        if len(rows) <= size:
            return rows
        return np.sort(np.random.default_rng(self.seed).choice(rows, size, replace=False))

    def differences(self, pairs: Pairs) -> IntArray:
        """The number of cells in which each pair differs."""
        count = np.zeros(len(pairs), dtype=np.intp)
        for feature in self.features:
            count += feature.bits[pairs.rows] != feature.bits[pairs.partners]
        return count


def cell_hashes(bits: AnyArray, column: int) -> AnyArray:
    """Well-mixed hashes, which differ from column to column."""
    mixed: AnyArray = bits ^ (bits >> np.uint64(32))
    mixed *= np.uint64((0x9E3779B97F4A7C15 * (2 * column + 1)) % 2**64)
    mixed ^= mixed >> np.uint64(29)
    return mixed


def first_with_same(keys: AnyArray) -> IntArray:
    """For each key, the first position that holds it."""
    codes, distinct = pd.factorize(keys)
    first = np.empty(len(distinct), dtype=np.intp)
    first[codes[::-1]] = np.arange(len(keys))[::-1]
    return first[codes]


def components(n: int, pairs: Pairs) -> IntArray:
    """Label `n` rows so that those which a chain of pairs links are together."""
    if not len(pairs):
        return np.arange(n)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(pairs)), (pairs.rows, pairs.partners)), (n, n))
    return connected_components(links, directed=False)[1].astype(np.intp)


def name_words(name: str) -> list[str]:
    """The words of a column's name, in snake, camel or any other case."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def is_bookkeeping(feature: Feature, table: RowTable) -> bool:
    """Whether a column looks like a record of where or when a row was stored."""
    if feature.kind == "time":
        return True
    sample = feature.values[table.sample]
    in_train = table.sample < table.n_references
    parts = [part for part in (sample[in_train], sample[~in_train]) if len(part)]
    if feature.kind == "text" or any(len(np.unique(p)) < _NEARLY_ALL * len(p) for p in parts):
        return False
    if feature.kind == "category" or any(map(_NAME.fullmatch, name_words(feature.name))):
        return True
    return bool(np.isfinite(sample).all()) and all(_counts_rows(part, table.n) for part in parts)


def _counts_rows(values: FloatArray, n_rows: int) -> bool:
    steps = np.diff(values)
    if len(values) >= _FEWEST_ORDERED and ((steps >= 0).all() or (steps <= 0).all()):
        return True
    return bool((values == np.round(values)).all() and np.ptp(values) < 2 * n_rows)
