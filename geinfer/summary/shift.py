"""How each column of the test set differs from the training set's, without quoting a row.

No category is named, since even a common one may be a person's name.
"""

import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.special import chdtri

from geinfer.arrays import FloatArray, IntArray
from geinfer.data.binding import Bound
from geinfer.data.observations import present
from geinfer.estimators.independence import Auditor
from geinfer.leakage.datasets import named_training
from geinfer.leakage.evaluation import held_out_of, set_roles_of
from geinfer.leakage.features import Feature
from geinfer.leakage.set_pair import SetPair, pairs_in_memory
from geinfer.leakage.table import is_bookkeeping
from geinfer.options import Options
from geinfer.records.descriptions import MOST_SHIFTS, ColumnShift
from geinfer.wording import rounder

_BINS = 10
_FEWEST_ROWS = 20
_CHANCE = 0.01
"""That any column of a random split passes for shifted."""


def shifts_of(
    rows: Bound, roles: Mapping[str, Any], auditor: Auditor, options: Options
) -> tuple[ColumnShift, ...]:
    """For each training set in memory, the columns that the audit compares; the most shifted."""
    train = {
        name: data
        for name, data in named_training(present(auditor.train)).items()
        if not isinstance(data, str | os.PathLike)
    }
    if not train or isinstance(auditor.test, str | os.PathLike):
        return ()
    set_roles = set_roles_of(rows, roles)
    test = held_out_of(rows, set_roles, auditor.test)[0]
    with pairs_in_memory(train, test, set_roles, auditor.options, options) as pairs:
        ranked = [sorted(_shifts(pair), key=lambda each: -each.psi) for pair in pairs]
    return tuple(each for shifts in ranked for each in shifts[:MOST_SHIFTS])


def _shifts(pair: SetPair) -> Iterator[ColumnShift]:
    table, n_train = pair.table, len(pair.train)
    if min(n_train, pair.n_test) < _FEWEST_ROWS:
        return
    features = [f for f in table.features if f.pictures is None and not is_bookkeeping(f, table)]
    features = features if pair.label is None else [pair.label, *features]
    for feature in features:
        yield column_shift(feature, n_train, pair.train.name, _CHANCE / len(features))


def column_shift(feature: Feature, n_train: int, source: str, chance: float) -> ColumnShift:
    """Numbers are binned at the training deciles, and text by its length. Gaps are a bin too."""
    is_text = feature.kind == "text"
    values = feature.lengths() if is_text else feature.folded().values
    gaps = ~np.isfinite(feature.values)
    values = np.where(gaps, np.nan, values)
    levels, codes = np.unique(values[~gaps], return_inverse=True)
    ordered = (is_text or feature.kind == "number") and len(levels) > 2
    bins = np.full(len(values), _BINS + 1)
    known = n_train - int(gaps[:n_train].sum())
    bins[~gaps] = (_deciles if ordered and len(levels) > _BINS else _commonest)(codes, known)
    counts = np.array([np.bincount(p, minlength=_BINS + 2) for p in np.split(bins, [n_train])])
    parts = np.split(values, [n_train])
    if ordered:
        briefs = [_quartiles(part[~np.isnan(part)]) for part in parts]
    else:
        briefs = _one_category(counts[:, :-1], levels if feature.kind == "number" else None)
    train, test = (
        f"{brief}; {_percent(np.isnan(part).mean())} missing" if np.isnan(part).any() else brief
        for brief, part in zip(briefs, parts, strict=True)
    )
    counts = counts[:, counts.any(axis=0)]
    # An empty bin counts as half a row, or the index would be infinite.
    before, after = np.maximum(counts, 0.5) / counts.sum(axis=1, keepdims=True)
    return ColumnShift(
        source=source,
        column=f"{feature.name} (length)" if is_text else feature.name,
        train=train,
        test=test,
        psi=float(np.sum((after - before) * np.log(after / before))),
        chance=chdtri(max(len(before) - 1, 1), chance) * np.sum(1 / counts.sum(axis=1)),
    )


def _deciles(ranks: IntArray, n_train: int) -> IntArray:
    """Each bin ends at a decile. Where many rows tie at the first, what lies below has its own."""
    basis = ranks[:n_train] if n_train else ranks
    edges = np.quantile(basis, np.arange(1, _BINS) / _BINS, method="inverted_cdf")
    if np.count_nonzero(basis == edges[0]) > len(basis) / _BINS + 1:
        edges = np.append(edges, edges[0] - 1)
    return np.searchsorted(np.unique(edges), ranks)


def _commonest(codes: IntArray, n_train: int) -> IntArray:
    """The ten categories with the largest share of either set keep a bin, in their own order."""
    size = int(codes.max(initial=0)) + 1
    shares = [np.bincount(p, minlength=size) / max(len(p), 1) for p in np.split(codes, [n_train])]
    kept = np.sort(np.argsort(-(shares[0] + shares[1]), kind="stable")[:_BINS])
    bins = np.full(size, _BINS)
    bins[kept] = np.arange(len(kept))
    return bins[codes]


def _quartiles(values: FloatArray) -> str:
    if len(values) < _FEWEST_ROWS:
        return "too few values to show"
    low, median, high = (float(f"{q:.4g}") for q in np.quantile(values, [0.25, 0.5, 0.75]))
    write = rounder(median, low, high)
    return f"{write(median)} ({write(low)} to {write(high)})"


def _one_category(counts: IntArray, numbers: FloatArray | None) -> list[str]:
    """The share of 1s, or else of the category whose share differs most."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    if numbers is not None and numbers.tolist() == [0, 1]:
        return [f"{_percent(share)} are 1" for share in shares[:, 1]]
    present = np.flatnonzero(counts[:, :_BINS].any(axis=0))
    if len(present) < 2:
        return ["one value" if each.any() else "no values" for each in counts]
    moved = present[np.abs(shares[0] - shares[1])[present].round(12).argmax()]
    return [f"{_percent(share)} in one category" for share in shares[:, moved]]


def _percent(share: float) -> str:
    """Coarse at the ends, where a share would count a handful of rows."""
    if 0 < share < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < share < 1 else f"{share:.1%}"
