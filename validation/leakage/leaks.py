"""Leaks to plant in a real table: altered copies, resampling before the split, and the label.

A recipe for copies returns training rows, test rows and a mask of the test rows that leak, or None
where the table has no columns to which it applies.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from validation.cells import generator_for
from validation.leakage.tables import continuous, divided, features, strings

SHARE = 0.05


def _nothing(frame, rng):
    train, test = divided(frame, rng)
    return train, test, np.zeros(len(test), bool)


def _with_copies(train, test, pool, rng, steps=()):
    copies = pool.sample(max(round(SHARE * len(test)), 5), random_state=rng, ignore_index=True)
    for step in steps:
        if (copies := step(copies, train, rng)) is None:
            return None
    both = pd.concat([test, copies], ignore_index=True)
    return train, both, np.arange(len(both)) >= len(test)


def _altered(*steps):
    def recipe(frame, rng):
        train, test = divided(frame, rng)
        return _with_copies(train, test, train, rng, steps)

    return recipe


def _respelt(copies, train, rng):
    changed = {c: " " + copies[c].str.swapcase() + " " for c in strings(train)}
    return copies.assign(**changed) if changed else None


def _jittered(copies, train, rng, share=1.0):
    columns = continuous(train)
    columns = list(rng.permutation(columns)[: int(share * len(columns))])
    noise = {c: rng.normal(0, train[c].std() / 100, len(copies)) for c in columns}
    return copies.assign(**{c: copies[c] + noise[c] for c in columns}) if columns else None


def _cells_changed(copies, train, rng, count=1):
    """Each changed cell takes another value of its column, drawn by frequency."""
    known = {c: train[c].dropna().to_numpy() for c in features(train) if train[c].nunique() > 1}
    copies = copies.copy()
    for row in copies.index:
        for column in rng.choice(list(known), count, replace=False):
            copies.loc[row, column] = rng.choice(
                known[column][known[column] != copies.loc[row, column]]
            )
    return copies


def _rounded(frame, rng):
    """Only rows that rounding changes are planted, and only where it changes most."""
    train, test = divided(frame, rng)
    numbers = train[continuous(frame)]
    short = numbers.map(lambda value: float(f"{value:.3g}"))
    changed = (short - numbers).abs().gt(0).any(axis=1)
    pool = train.assign(**short)[changed]
    return _with_copies(train, test, pool, rng) if changed.mean() >= 0.5 else None


def _imputed(frame, rng):
    """A tenth of all cells are blanked, and only the test set's are filled in."""
    columns, numbers = features(frame), continuous(frame)
    blanked = {c: frame[c].mask(rng.random(len(frame)) < 0.1) for c in columns}
    train, test = divided(frame.assign(**blanked), rng)
    _, test, leaked = _with_copies(train, test, train[train.isna().any(axis=1)], rng)
    filled = [c for c in columns if train[c].notna().any()]
    typical = {c: train[c].median() if c in numbers else train[c].mode()[0] for c in filled}
    return train, test.fillna(typical), leaked


def _standardised(frame, rng):
    if not (columns := continuous(frame)):
        return None
    train, test, leaked = _altered()(frame, rng)
    column = rng.choice(columns)
    test[column] = (test[column] - train[column].mean()) / train[column].std()
    return train, test, leaked


def _minority(y):
    """The rows of the smallest class of 30 or more, or the top fifth of an amount."""
    sizes = y.value_counts()
    if len(sizes) > 5:
        return np.flatnonzero(y.rank(method="first", pct=True) > 0.8)
    return np.flatnonzero(y == sizes[sizes >= 30].idxmin())


def _resampled(frame, rng, *, smote):
    """The minority grows towards parity. A test row leaks if a training row shares a parent."""
    frame = frame.sample(min(len(frame), 2000), random_state=rng, ignore_index=True)
    few, columns = _minority(frame["y_true"]), continuous(frame)
    n_new = np.clip(len(frame) - 2 * len(few), len(few) // 2, 3 * len(few))
    first = second = rng.integers(len(few), size=n_new)
    new = frame.iloc[few[first]].reset_index(drop=True)
    if smote:
        if len(columns) < 2:
            return None
        numbers = frame[columns]
        points = ((numbers - numbers.mean()) / numbers.std()).fillna(0).to_numpy()[few]
        second = KDTree(points).query(points, 6)[1][first, rng.integers(1, 6, n_new)]
        towards = numbers.to_numpy()[few[second]] - new[columns].to_numpy()
        new[columns] += rng.random((n_new, 1)) * np.nan_to_num(towards)
    parents = np.vstack([np.c_[frame.index, frame.index], few[np.c_[first, second]]])
    grown = pd.concat([frame, new], ignore_index=True)
    train, test = divided(grown.assign(_row=grown.index), rng)
    leaked = np.isin(parents[test.pop("_row")], parents[train.pop("_row")]).any(axis=1)
    return train, test, leaked


NOTHING = "Nothing planted"
COPIES = {
    NOTHING: _nothing,
    "Exact": _altered(),
    "Case and spacing": _altered(_respelt),
    "Rounded to 3 digits": _rounded,
    "One cell changed": _altered(_cells_changed),
    "Imputed on one side": _imputed,
    "One column standardised": _standardised,
    "Jitter in all continuous columns": _altered(_jittered),
    "Jitter in half of them": _altered(partial(_jittered, share=0.5)),
    "Jitter and one cell": _altered(_jittered, _cells_changed),
    "Two cells changed": _altered(partial(_cells_changed, count=2)),
    "Oversampled before the split": partial(_resampled, smote=False),
    "SMOTE before the split": partial(_resampled, smote=True),
}


def planted_splits(table):
    """Each kind of copy that the table allows, planted in a split of its own."""
    if table.distinct is None:
        return {}
    made = {k: make(table.distinct, generator_for(table.name + k)) for k, make in COPIES.items()}
    return {kind: split for kind, split in made.items() if split}


def _gaps(y, rng):
    return np.where(y * rng.random(len(y)) > 0.2, np.nan, rng.normal(size=len(y)))


def _encoded(y, rng, smoothing=0):
    levels = y.groupby(rng.integers(len(y) // 3, size=len(y)))
    return (levels.transform("sum") + smoothing * y.mean()) / (levels.transform("size") + smoothing)


CARRIERS = {
    "The label with 5% flipped": lambda y, rng: y ^ (rng.random(len(y)) < 0.05),
    "Missing for 80% of one class": _gaps,
    "A target encoding of all rows, 3 rows a level": _encoded,
    "The same, smoothed by 10 rows": partial(_encoded, smoothing=10),
    "A code with the class as its prefix": lambda y, rng: [
        f"{'AB'[v]}{number:05}" for v, number in zip(y, rng.permutation(len(y)), strict=True)
    ],
    "Honest: noise": lambda y, rng: rng.normal(size=len(y)),
    "Honest: a measurement with an AUC of 0.98": lambda y, rng: rng.normal(2.9 * y),
}
"""Columns to add to a table of two classes, from whether each row is in the rarer one."""
