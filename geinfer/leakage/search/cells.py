"""A table as one matrix of floats, in which equal cells are equal numbers and NaN is missing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from geinfer.arrays import AnyArray, BoolArray, FloatArray, IntArray
from geinfer.errors import InputError
from geinfer.leakage.features import Feature
from geinfer.leakage.table import RowTable, is_bookkeeping

_MOST_COLUMNS = 96  # Far more than it takes to identify a row.
_BUNDLES = 32  # The columns into which a wider table's others are gathered.
_MOST_DENSE_CELLS = 10_000_000
_UNLIKE = 0.5  # The share of values out of place that no sampling noise explains.
SAMPLE = 2000  # Rows that give a share to about 0.01.


@dataclass(frozen=True)
class Cells:
    """Training rows followed by test rows. One table alone is all training rows."""

    values: FloatArray
    numeric: BoolArray
    """For each column, whether it holds numbers. Otherwise it holds codes from 0."""
    scored: BoolArray
    """False for texts, which have their own search. Here they only tell unequal rows apart."""
    names: Sequence[str]
    n_train: int

    def columns(self, keep: BoolArray) -> "Cells":
        """The same rows in some of the columns."""
        if keep.all():
            return self
        names = [self.names[j] for j in np.flatnonzero(keep).tolist()]
        return replace(
            self,
            values=self.values[:, keep],
            numeric=self.numeric[keep],
            scored=self.scored[keep],
            names=names,
        )

    def first_equal(self) -> IntArray:
        """The first row that equals each row in every column."""
        n = len(self.values)
        if not len(self.names):
            return np.arange(n)
        return RowTable(
            [Feature("", "number", column) for column in self.values.T], n, n, 0
        ).original

    def unlike(self) -> BoolArray:
        """The columns whose two sides are in other units or codes, to judge by their values."""
        found = np.zeros(len(self.names), dtype=np.bool_)
        sides = [spaced(s, SAMPLE) for s in np.split(self.values, [self.n_train])]
        for j, numeric in enumerate(self.numeric):
            a, b = (np.sort(side[np.isfinite(side[:, j]), j]) for side in sides)
            if not (len(a) and len(b)):
                continue
            if numeric:
                at = np.r_[a, b]
                apart = a.searchsorted(at, "right") / len(a) - b.searchsorted(at, "right") / len(b)
                noise = 2 * np.sqrt(1 / len(a) + 1 / len(b))  # Kolmogorov's 0.1% point.
                found[j] = np.abs(apart).max() > _UNLIKE + noise
            else:
                repeating = 1 - len(np.unique(a)) / len(a)  # About the share that b should find.
                found[j] = repeating > _UNLIKE and not np.isin(b, a).any()
        return found


def spaced(rows: AnyArray, most: int) -> AnyArray:
    """At most `most` rows, evenly spaced."""
    return rows[:: max(-(-len(rows) // most), 1)]


def variety(rows: FloatArray) -> IntArray:
    """The number of different values in each column of a sample of the rows, at least 1."""
    ordered = np.sort(spaced(rows, SAMPLE), axis=0)
    return np.asarray((ordered[1:] > ordered[:-1]).sum(axis=0) + 1)


def cells_of(table: RowTable, keys: Sequence[Feature], *, with_keys: bool = False) -> Cells:
    """The features in one case and spacing. The `keys` are left out, or else count as names."""
    features = [f if f.kind == "text" else f.folded() for f in table.features if f not in keys]
    if with_keys:
        features += [_coded(key.name, key.values) for key in keys]
    if len(features) > _MOST_COLUMNS + _BUNDLES:
        rows = spaced(table.sample, SAMPLE)
        levels = np.array([len(np.unique(f.bits[rows])) for f in features])
        best, rest = np.split(np.argsort(-levels, kind="stable"), [_MOST_COLUMNS])
        bundles = (
            table.with_features(features[j] for j in rest[k::_BUNDLES]) for k in range(_BUNDLES)
        )
        features = [features[j] for j in best] + [
            _coded("other columns", b.hashes) for b in bundles
        ]
    values = np.array([f.values for f in features]).reshape(len(features), table.n).T
    numeric = np.array([f.kind == "number" for f in features], dtype=np.bool_)
    scored = np.array([f.kind != "text" for f in features], dtype=np.bool_)
    return Cells(values, numeric, scored, [f.name for f in features], table.n_references)


def row_keys(table: RowTable) -> list[Feature]:
    """Row numbers, ids and timestamps that never repeat, which a copy need not share."""

    def is_key(feature: Feature) -> bool:
        sides = [pd.Index(side) for side in np.split(feature.bits, [table.n_references])]
        if not all(side.is_unique for side in sides):
            return False
        shared = int(np.count_nonzero(sides[1].isin(sides[0])))
        # Each set may be numbered from the same start.
        return not shared or (feature.kind == "number" and 2 * shared > min(map(len, sides)))

    return [f for f in table.features if is_bookkeeping(f, table) and is_key(f)]


def _coded(name: str, values: AnyArray) -> Feature:
    codes = pd.factorize(values)[0]
    return Feature(name, "category", np.where(codes < 0, np.nan, codes))


def is_sparse(data: object) -> bool:
    """Whether it is one of SciPy's sparse matrices or arrays."""
    return hasattr(type(data), "tocsr")


def densified(matrices: Sequence[Any]) -> list[Any]:
    """Sparse matrices as arrays or, if those would be large, as a few weighted sums of columns.

    Equal rows have equal sums, and a changed cell changes only one of them.
    """
    from scipy.sparse import csr_array

    matrices = [csr_array(matrix).sorted_indices() for matrix in matrices]
    width, n_sums = matrices[0].shape[1], _MOST_COLUMNS + _BUNDLES
    if any(matrix.shape[1] != width for matrix in matrices):
        widths = " and ".join(f"{matrix.shape[1]:,}" for matrix in matrices)
        raise InputError(
            f"Columns with no names pair by position, but the matrices have {widths}. "
            "Give the same columns in each."
        )
    if width <= n_sums or width * sum(m.shape[0] for m in matrices) <= _MOST_DENSE_CELLS:
        return [matrix.toarray() for matrix in matrices]
    columns = np.arange(width)
    weights = csr_array(
        (np.random.default_rng(0).uniform(1, 2, width), (columns, columns % n_sums))
    )
    names = [f"columns {first}, {first + n_sums}, ..." for first in range(n_sums)]
    return [pd.DataFrame((matrix @ weights).toarray(), columns=names) for matrix in matrices]
