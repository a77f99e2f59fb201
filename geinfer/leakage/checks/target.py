"""Features that give the label away, alone or as a simple sum."""

from functools import partial

import numpy as np

from geinfer.arrays import FloatArray, IntArray
from geinfer.leakage.checks.base import Check, has_features, role_absent, skipped
from geinfer.leakage.features import Feature
from geinfer.leakage.labels import baseline_errors, holds_classes, unexplained
from geinfer.leakage.search.sums import summands
from geinfer.leakage.set_pair import SetPair
from geinfer.records.audit import Finding, Scalar

NAME = "target"

_FEWEST_ROWS = 20
_FEWEST_MINORITY = 10
_ERRORS_LEFT = 0.05
_VARIANCE_LEFT = 0.02


def _run(pair: SetPair, copied: IntArray) -> Finding:
    excerpt = pair.large_split()
    label, table = excerpt.pair.label, excerpt.pair.table
    if pair.both("y_true") is None:
        return role_absent(pair, NAME, "y_true")
    if not table.features:
        return skipped(NAME, pair.no_features)
    if label is None:
        return skipped(NAME, "The labels of the two sets can't be compared.")
    known = np.isfinite(label.values)
    train = np.flatnonzero(known[: table.n_references])
    # On copied rows, any column with many values would seem to know the label.
    known[table.first_query + excerpt.among(copied)] = False
    test = table.first_query + np.flatnonzero(known[table.first_query :])
    classes = holds_classes(label)
    if (
        min(len(train), len(test)) < _FEWEST_ROWS
        or baseline_errors(label.values[test]) < _FEWEST_MINORITY
    ):
        return skipped(NAME, "There are too few labelled rows that are not copies.")
    y = (
        np.unique(label.values, return_inverse=True)[1].astype(np.float64)
        if classes
        else label.values
    )
    left = {f.name: _left_by(f, y, train, test, classes=classes) for f in table.features}
    strongest = min(left, key=left.__getitem__)
    evidence: dict[str, Scalar] = {"strongest": strongest, "unexplained": min(left[strongest], 1)}
    found = partial(
        Finding,
        check=NAME,
        status="suspect",
        remedy="If these columns are not known before the label is, drop them and refit.",
    )
    limit = _ERRORS_LEFT if classes else _VARIANCE_LEFT
    if alone := [name for name, share in left.items() if share <= limit]:
        evidence["columns"] = ", ".join(alone)
        message = (
            f"The label can be read off {' or '.join(map(repr, alone))} alone, which leaves "
            f"{left[strongest]:.1%} of a constant's loss on the test rows."
        )
        return found(count=len(alone), message=message, evidence=evidence)
    if label.kind == "number" and (terms := summands(table.features, label.values, train, test)):
        evidence["columns"] = ", ".join(terms)
        message = f"The label equals {_written_sum(terms)}, up to a constant."
        return found(count=len(terms), message=message, evidence=evidence)
    message = "No feature, and no simple sum, gives the label away."
    return Finding(check=NAME, status="none_found", count=0, message=message, evidence=evidence)


def _left_by(
    feature: Feature, y: FloatArray, train: IntArray, test: IntArray, *, classes: bool
) -> float:
    """Predict each test label from the training rows with the nearest value, or by a line."""
    x = np.nan_to_num(feature.values, nan=np.finfo(float).max / 2)
    values, inverse = np.unique(x[train], return_inverse=True)
    if classes:
        typical = _modes(inverse, y[train].astype(np.int64), len(values))
    else:
        typical = np.bincount(inverse, y[train]) / np.bincount(inverse)
    nearest = np.searchsorted(values[:-1] / 2 + values[1:] / 2, x[test])
    left = unexplained(y[test], typical[nearest], classes=classes)
    if classes or feature.kind != "number" or not _is_usable(feature):
        return left
    scaled = (feature.values - feature.values[train].mean()) / feature.spread
    slope = scaled[train] @ y[train] / max(scaled[train] @ scaled[train], 1e-300)
    return min(left, unexplained(y[test], y[train].mean() + slope * scaled[test], classes=False))


def _modes(groups: IntArray, labels: IntArray, n_groups: int) -> FloatArray:
    n_classes = int(labels.max()) + 1
    cells, counts = np.unique(groups * n_classes + labels, return_counts=True)
    rising = cells[np.argsort(counts, kind="stable")]
    modes = np.empty(n_groups)
    modes[rising // n_classes] = rising % n_classes
    return modes


def _is_usable(feature: Feature) -> bool:
    return bool(np.isfinite(feature.values).all()) and 0 < feature.spread < 1e100


def _written_sum(terms: dict[str, float]) -> str:
    written = ""
    for name, weight in terms.items():
        size = f"{abs(weight):.3g}"
        written += f" {'-' if weight < 0 else '+'} {name if size == '1' else f'{size} * {name}'}"
    return written.removeprefix(" +").strip()


CHECK = Check(
    NAME, _run, "table", applies=lambda pair: has_features(pair) and bool(pair.both("y_true"))
)
