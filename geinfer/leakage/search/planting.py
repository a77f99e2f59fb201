"""Copies of the user's own training rows, by which the audit measures what it could have missed."""

import numpy as np

from geinfer.arrays import FloatArray
from geinfer.leakage.search.cells import SAMPLE, Cells, spaced, variety

SHARE = 0.05
"""The share of the test rows that are planted at once. Fewer copies are harder to find."""

_DOSES = (5, 500)  # The fewest and most planted at once.
_ROWS, _BATCHES = 100, 12  # The most of each kind: a standard error of about 5 points.
_JITTER = 0.01
_CONTINUOUS = 20  # A column with more values than this is jittered and rounded.


def plant(cells: Cells, rng: np.random.Generator) -> list[tuple[str, FloatArray]]:
    """Batches of altered training rows, each with its kind if these columns allow it."""
    train = cells.values[: cells.n_train]
    n, p = train.shape
    if not p:
        return []
    dose = min(int(np.clip(round(SHARE * (len(cells.values) - n or n)), *_DOSES)), n)
    sample = spaced(train, SAMPLE)
    levels = variety(sample)
    varying, numbers = np.flatnonzero(levels > 1), cells.numeric & (levels > _CONTINUOUS)
    with np.errstate(over="ignore"):
        spreads = np.ma.masked_invalid(sample[:, numbers]).std(axis=0).filled(0)

    def jittered(rows: FloatArray) -> FloatArray:
        rows[:, numbers] += rng.normal(size=(dose, len(spreads))) * _JITTER * spreads
        return rows

    def rounded(rows: FloatArray) -> FloatArray:
        values = rows[:, numbers]
        size = np.where(np.isfinite(values) & (values != 0), np.abs(values), 1)
        unit = 10.0 ** (2 - np.floor(np.log10(size)))
        rows[:, numbers] = np.rint(values * unit) / unit + 0.0
        return rows

    def changed(rows: FloatArray, count: int) -> FloatArray:
        for row in rows:
            for j in rng.choice(varying, count, replace=False):
                others = sample[(sample[:, j] != row[j]) & ~np.isnan(sample[:, j]), j]
                row[j] = others[rng.integers(len(others))]
        return rows

    batches = []
    for _ in range(min(-(-_ROWS // dose), _BATCHES)):
        rows = train[rng.choice(n, dose, replace=False)]
        batches.append(("exact", rows))
        if numbers.any():
            batches += [("rounded", rounded(rows.copy())), ("jittered", jittered(rows.copy()))]
        for count, kind in enumerate(["one_cell", "two_cells"][: max(len(varying) - 1, 0)], 1):
            batches.append((kind, changed(rows.copy(), count)))
    return batches
