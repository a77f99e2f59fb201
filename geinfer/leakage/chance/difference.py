"""How much a column's distribution differs between two sets of rows."""

from typing import TypeAlias

import numpy as np
from scipy.special import chdtrc, kolmogorov

from geinfer.arrays import FloatArray, IntArray
from geinfer.leakage.features import Feature

Rows: TypeAlias = IntArray | slice

LEVEL = 0.005
"""For all of a table's columns together."""

_MOST_CATEGORIES = 30
_FEWEST_EXPECTED = 5


def difference(feature: Feature, train: Rows, test: Rows) -> tuple[float, float]:
    """A distance between 0 and 1, and its p-value. Text is compared by its length."""
    values = feature.lengths() if feature.kind == "text" else feature.values
    compare = _kolmogorov_smirnov if feature.kind in ("number", "text") else _chi_squared
    return compare(values[train], values[test])


def _kolmogorov_smirnov(train: FloatArray, test: FloatArray) -> tuple[float, float]:
    """Missing values sort last, so a change in their share counts too."""
    train, test = np.sort(train), np.sort(test)
    distance = max(
        float(
            np.abs(
                np.searchsorted(train, test, side) / len(train)
                - np.searchsorted(test, test, side) / len(test)
            ).max()
        )
        for side in ("left", "right")
    )
    size = len(train) * len(test) / (len(train) + len(test))
    return distance, float(kolmogorov(distance * np.sqrt(size)))


def _chi_squared(train: FloatArray, test: FloatArray) -> tuple[float, float]:
    """With the total variation distance. Rare categories are pooled."""
    codes = [np.nan_to_num(part, nan=-1).astype(np.intp) + 1 for part in (train, test)]
    size = max(int(part.max()) for part in codes) + 1
    counts = np.array([np.bincount(part, minlength=size) for part in codes])
    shares = counts.sum(axis=1, keepdims=True) / counts.sum()
    common = np.argsort(-counts.sum(axis=0), kind="stable")[:_MOST_CATEGORIES]
    common = common[counts[:, common].sum(axis=0) * shares.min() >= _FEWEST_EXPECTED]
    table = np.column_stack([counts[:, common], np.delete(counts, common, axis=1).sum(axis=1)])
    table = table[:, table.sum(axis=0) * shares.min() >= _FEWEST_EXPECTED]
    if table.shape[1] < 2:
        return 0.0, 1.0
    expected = shares * table.sum(axis=0)
    distance = np.abs(table[0] / len(train) - table[1] / len(test)).sum() / 2
    return float(distance), float(
        chdtrc(table.shape[1] - 1, np.sum((table - expected) ** 2 / expected))
    )
