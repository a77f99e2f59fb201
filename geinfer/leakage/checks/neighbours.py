"""The label as a witness: a nearest training row that knows a test row's label too well.

It names no rows, since choosing rows by their label would bias the estimate on the others.
"""

from functools import partial

import numpy as np

from geinfer.arrays import FloatArray, IntArray
from geinfer.leakage.checks.base import Check, has_features, role_absent, skipped
from geinfer.leakage.labels import holds_classes
from geinfer.leakage.search.neighbours import DEPTH
from geinfer.leakage.search.windows import lag_columns
from geinfer.leakage.set_pair import SetPair
from geinfer.records.audit import Finding

NAME = "neighbours"

# Nearer rows have likelier labels in honest data too, so the gain must be large as well as sure.
_ALARM = 3.5
_LEAST_GAIN = 0.2


def _run(pair: SetPair, copied: IntArray) -> Finding:
    if pair.both("y_true") is None:
        return skipped(NAME, role_absent(pair, NAME, "y_true").message)
    if not pair.table.features:
        return skipped(NAME, pair.no_features)
    if pair.label is None:
        return skipped(NAME, "The labels of the two sets can't be compared.")
    if lag_columns(pair.table):
        return skipped(NAME, "The rows overlap in time, so the windows check covers them.")
    nearest = pair.nearest()
    rows = np.setdiff1d(np.arange(len(nearest)), copied)
    labels = np.where(np.isfinite(pair.label.values), pair.label.values, np.nan)
    theirs = np.append(labels, np.nan)[nearest[rows]]
    z, gain = _witness(
        labels[pair.table.first_query + rows], theirs, classes=holds_classes(pair.label)
    )
    found = partial(Finding, check=NAME, count=0, evidence={"z": z, "gain": gain})
    if z <= _ALARM or gain < _LEAST_GAIN:
        message = "A test row's most similar training row doesn't predict its label unusually well."
        return found(status="none_found", message=message)
    return found(
        status="suspect",
        message="A test row's most similar training row predicts its label far better than other "
        "similar rows do. This happens after oversampling such as SMOTE before the split, when one "
        "person has rows in both sets, and when a time series is divided at random.",
        remedy="Oversample only after the split. Name a person's id with group= (--group), or a "
        "time with time= (--time), and split by it.",
    )


def _witness(labels: FloatArray, theirs: FloatArray, *, classes: bool) -> tuple[float, float]:
    """How much better the nearest label fits than the 6th to 10th do.

    That is given as a z-score, and as a share of the misfit between strangers; 0 if the gain
    is one that honest data shows.
    """
    known = ~np.isnan(labels + theirs[:, : DEPTH // 2 + 1].sum(axis=1))
    labels, theirs = labels[known], theirs[known]
    if len(labels) < DEPTH:
        return 0.0, 0.0
    strangers = np.random.default_rng(0).permuted(theirs[:, : DEPTH // 2], axis=0)
    misfit, baseline = (np.abs(each - labels[:, None]) for each in (theirs, strangers))
    if classes:
        misfit, baseline = np.sign(misfit), np.sign(baseline)
    gain = np.nanmean(misfit[:, DEPTH // 2 :], axis=1) - misfit[:, 0]
    # Where a class follows from the features, the other neighbours' vote beats the nearest alone.
    outvoted = classes and _voted_misfit(labels, theirs[:, 1:]) < misfit[:, 0].mean()
    if outvoted or not gain.std():
        return 0.0, 0.0
    return float(gain.mean() * np.sqrt(len(gain)) / gain.std()), float(
        gain.mean() / baseline.mean()
    )


def _voted_misfit(labels: FloatArray, theirs: FloatArray) -> float:
    votes = (theirs[:, :, None] == theirs[:, None, :]).sum(axis=2)
    return float(np.mean(theirs[np.arange(len(labels)), votes.argmax(axis=1)] != labels))


CHECK = Check(
    NAME, _run, "table", applies=lambda pair: has_features(pair) and bool(pair.both("y_true"))
)
