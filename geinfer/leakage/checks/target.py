"""Features that give the label away: by value, spelling, gaps or encoding, or as a simple sum."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from geinfer.arrays import BoolArray, IntArray
from geinfer.data.vectors import listed
from geinfer.leakage.checks.base import Check, has_features, role_absent, skipped
from geinfer.leakage.features import Feature, IncomparableError, encode_feature
from geinfer.leakage.labels import baseline_errors, holds_classes
from geinfer.leakage.search.giveaways import FEWEST_ROWS, Labels, Reading, encoding, readings
from geinfer.leakage.search.sums import summands
from geinfer.leakage.search.windows import lag_columns
from geinfer.leakage.set_pair import SetPair
from geinfer.leakage.table import RowTable
from geinfer.records.audit import Finding, Scalar

NAME = "target"

_SMALLEST_CLASS = 5
_FEWEST_OTHERS = 3  # The test rows outside the commonest class.
_MOST_ROWS = 20_000
_LAG = 1 - 1e-6  # The last value of a smooth series all but gives the next, and honestly.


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
    everything = _labels(label, np.flatnonzero(known), table)
    # On copied rows, any column with many values would seem to know the label.
    known[table.first_query + excerpt.among(copied)] = False
    sample = _labels(label, _sampled(known, everything, table), table)
    if _too_few(sample):
        return skipped(NAME, "There are too few labelled rows that are not copies.")
    columns = [*table.features, *_unnamed_id(excerpt.pair, pair.named_roles)]
    best = _best_readings(columns, sample, everything, table)
    first, *rest = best
    evidence: dict[str, Scalar] = {"strongest": first.column, "score": first.score}
    found = partial(
        Finding,
        check=NAME,
        status="suspect",
        remedy="Drop any column that would not be known when the prediction is made, and refit. "
        "Compute any target encoding from the training rows alone.",
    )
    scale = "on a scale from 0 for guessing to 1 for perfect"
    gives = f"{first.how} {first.column!r} scores {first.score:.2f}, {scale}"
    if first.suspect:
        others = [reading.column for reading in rest if reading.suspect]
        evidence["columns"] = ", ".join([first.column, *others])
        message = f"One column gives the label away: predicting it from {gives}."
        message += f" The same goes for {listed(others)}." if others else ""
        return found(count=1 + len(others), message=message, evidence=evidence)
    train, test = np.split(sample.rows, [sample.n_train])
    if label.kind == "number" and (terms := summands(table.features, label.values, train, test)):
        evidence["columns"] = ", ".join(terms)
        message = f"The label equals {_written_sum(terms)}, up to a constant."
        return found(count=len(terms), message=message, evidence=evidence)
    message = f"No feature or simple sum gives the label away. At best, {gives}."
    return Finding(check=NAME, status="none_found", count=0, message=message, evidence=evidence)


def _labels(label: Feature, rows: IntArray, table: RowTable) -> Labels:
    y, classes = label.values[rows], holds_classes(label)
    if classes:
        y = np.unique(y, return_inverse=True)[1].astype(np.float64)
    else:
        y = y / (label.spread or 1)
    n_train = int(rows.searchsorted(table.n_references))
    return Labels(rows, y, n_train, classes, len(table.features), label.values[rows])


def _sampled(usable: BoolArray, labels: Labels, table: RowTable) -> IntArray:
    """A sample of each set that keeps the rare classes, less those too rare to learn."""
    codes = labels.codes if labels.classes else np.zeros(len(labels.rows), np.intp)
    sizes, in_test = np.bincount(codes), np.arange(len(codes)) >= labels.n_train
    large = sizes >= _SMALLEST_CLASS
    cells = 2 * codes + in_test
    share = max(_MOST_ROWS / max(int(large.sum()), 1), FEWEST_ROWS) / np.bincount(cells)[cells]
    drawn = np.random.default_rng(table.seed).random(len(codes)) < share
    return labels.rows[drawn & large[codes] & usable[labels.rows]]


def _too_few(labels: Labels) -> bool:
    test = labels.y[labels.n_train :]
    return (
        min(labels.n_train, len(test), baseline_errors(labels.y)) < FEWEST_ROWS
        or baseline_errors(test) < _FEWEST_OTHERS
    )


def _unnamed_id(pair: SetPair, named: frozenset[str]) -> list[Feature]:
    """An id that was found by its name, not declared, may be among the model's inputs."""
    if "id" not in named and (parts := pair.both("id")):
        with suppress(IncomparableError):
            return [encode_feature("id", parts, as_text=False)]
    return []


def _best_readings(
    columns: Sequence[Feature], sample: Labels, everything: Labels, table: RowTable
) -> list[Reading]:
    """Each column's most telling reading, the gravest first."""

    def gravity(reading: Reading) -> tuple[bool, float]:
        return reading.suspect, reading.score

    best = {f: encoding(f, everything) or max(readings(f, sample), key=gravity) for f in columns}
    if suspects := [feature for feature, reading in best.items() if reading.suspect]:
        lags = lag_columns(table)
        best |= {f: max(readings(f, sample, _LAG), key=gravity) for f in suspects if f.name in lags}
    return sorted(best.values(), key=gravity, reverse=True)


def _written_sum(terms: dict[str, float]) -> str:
    written = ""
    for name, weight in terms.items():
        size = f"{abs(weight):.3g}"
        written += f" {'-' if weight < 0 else '+'} {name if size == '1' else f'{size} * {name}'}"
    return written.removeprefix(" +").strip()


CHECK = Check(
    NAME, _run, "table", applies=lambda pair: has_features(pair) and bool(pair.both("y_true"))
)
