"""Columns whose distribution differs between the sets. That is reported, and is no leak."""

import numpy as np
from scipy.special import chdtrc, kolmogorov

from geinfer.arrays import FloatArray, IntArray
from geinfer.data.vectors import listed
from geinfer.leakage.checks.base import Check, skipped
from geinfer.leakage.features import Feature
from geinfer.leakage.set_pair import SetPair
from geinfer.leakage.table import is_bookkeeping
from geinfer.records.audit import Finding

NAME = "shift"

_LEAST_DISTANCE = 0.1
_LEVEL = 0.005  # For all of a table's columns together.
_MOST_CATEGORIES = 30
_FEWEST_EXPECTED = 5


def _run(pair: SetPair, copied: IntArray) -> Finding:
    table = pair.table
    if not table.features:
        return skipped(NAME, pair.no_features)
    columns = [
        f if f.kind == "text" else f.folded()
        for f in table.features
        if not is_bookkeeping(f, table)
    ]
    columns += [] if pair.label is None else [pair.label]
    distances, sets = {}, (slice(table.n_references), slice(table.first_query, None))
    for feature in columns:
        distance, p_value = _difference(feature, *sets)
        if distance >= _LEAST_DISTANCE and p_value * len(columns) < _LEVEL:
            distances[feature.name] = distance
    if not distances:
        message = "No column's distribution clearly differs between the sets."
        return Finding(check=NAME, status="none_found", count=0, message=message)
    names = sorted(distances, key=distances.__getitem__, reverse=True)
    return Finding(
        check=NAME,
        status="none_found",
        caution=True,
        count=len(names),
        message=f"The two sets have different distributions of {listed(names)}.",
        remedy="This is not a leak. The estimate holds for data like the test set, so check that "
        "it is like the data the model will meet.",
        evidence={"columns": ", ".join(names), "largest_distance": distances[names[0]]},
    )


def _difference(feature: Feature, train: slice, test: slice) -> tuple[float, float]:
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


CHECK = Check(NAME, _run, "test_set", applies=lambda pair: False)
