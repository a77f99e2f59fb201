"""Copies within the test set. They are no leak, but intervals count each as a new row."""

import numpy as np

from geinfer.arrays import IntArray
from geinfer.data import keys
from geinfer.leakage.checks.base import Check, of_test, skipped
from geinfer.leakage.corpus import reads_as_prose
from geinfer.leakage.datasets import Dataset
from geinfer.leakage.features import Feature
from geinfer.leakage.search.rows import copy_pairs
from geinfer.leakage.set_pair import NO_FEATURES, SetPair
from geinfer.leakage.table import Pairs, RowTable, components, joined
from geinfer.records.audit import REPEATS_CHECK, Finding

_FEWEST_ITEMS = 10
_EVEN = 0.3  # Counts of independent draws have a variance of about their mean.


def _finding(n_test: int, n_repeats: int, **evidence: float) -> Finding:
    """Word the number of test rows that repeat another."""
    if not n_repeats:
        message = "No test row copies another."
        return Finding(check=REPEATS_CHECK, status="none_found", count=0, message=message)
    return Finding(
        check=REPEATS_CHECK,
        status="none_found",
        caution=True,
        count=n_repeats,
        message=f"{of_test(n_repeats, n_test)} copy another test row, which makes "
        "intervals too narrow.",
        remedy="Keep one row of each, or give the copies one value of group=.",
        evidence={"n_test": n_test, "n_distinct": n_test - n_repeats, **evidence},
    )


def _run(pair: SetPair, copied: IntArray) -> Finding:
    table = pair.table
    features = [feature.take(np.arange(table.first_query, table.n)) for feature in table.features]
    return repeats_within(pair.test, features, table.seed)


def repeats_within(test: Dataset, features: list[Feature], seed: int) -> Finding:
    """Search the test set's own features."""
    if not features:
        return skipped(REPEATS_CHECK, NO_FEATURES)
    n = len(test)
    table = RowTable(features, n, n, 0, seed)
    pairs = copy_pairs(table)
    if _is_multiplied(table):
        pairs = joined([pairs, Pairs(np.arange(n), table.original)])
    if "group" in test.roles:
        # A clustered interval already allows for copies within a group.
        (groups,) = keys.encode(test.roles["group"], kind="groups").codes
        pairs = pairs.take(groups[pairs.rows] != groups[pairs.partners])
    sizes = np.bincount(components(n, pairs))
    return _finding(
        n, n - len(sizes), design_effect=float(sizes @ sizes) / n, most_copies=int(sizes.max())
    )


def _is_multiplied(table: RowTable) -> bool:
    """Whether each item was listed several times, so that its values only seem to be common.

    The levels of a balanced design repeat evenly too, but are names or a single count.
    """
    rows = table.distinct
    counts = np.bincount(table.original)[rows]
    if not _FEWEST_ITEMS <= len(rows) <= table.n / 2 or counts.var() >= _EVEN * counts.mean():
        return False
    items = [feature.take(rows) for feature in table.features]
    varied = [item for item in items if len(np.unique(item.bits)) > len(rows) / 2]
    numbers = [np.nan_to_num(item.values) for item in varied if item.kind == "number"]
    return (
        len(numbers) > 1
        or any((values != np.round(values)).any() for values in numbers)
        or any(f.levels is not None and reads_as_prose(f.levels, len(rows)) for f in varied)
    )


CHECK = Check(REPEATS_CHECK, _run, "test_set", applies=lambda pair: False, reads_training=False)
