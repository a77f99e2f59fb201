"""Copies within the test set. They are no leak, but intervals count each as a new row."""

import numpy as np

from geinfer.frames import keys
from geinfer.leakage.checks.base import Check, of_test, skipped
from geinfer.leakage.copies import components, copy_pairs
from geinfer.leakage.datasets import Dataset
from geinfer.leakage.features import Feature
from geinfer.leakage.pairing import NO_FEATURES, Pairing
from geinfer.leakage.table import Table
from geinfer.records.audit import REPEATS_CHECK, Finding


def finding(n_test: int, n_repeats: int, **evidence: float) -> Finding:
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


def _run(pairing: Pairing) -> Finding:
    table = pairing.table
    features = [feature.take(np.arange(table.first_query, table.n)) for feature in table.features]
    return repeats_within(pairing.test, features, table.seed)


def repeats_within(test: Dataset, features: list[Feature], seed: int) -> Finding:
    """Search the test set's own features."""
    if not features:
        return skipped(REPEATS_CHECK, NO_FEATURES)
    n = len(test)
    pairs = copy_pairs(Table(features, n, n, 0, seed))
    if "group" in test.roles:
        # A clustered interval already allows for copies within a group.
        (groups,) = keys.encode(test.roles["group"], kind="groups").codes
        pairs = pairs.take(groups[pairs.rows] != groups[pairs.partners])
    sizes = np.bincount(components(n, pairs))
    return finding(
        n, n - len(sizes), design_effect=float(sizes @ sizes) / n, most_copies=int(sizes.max())
    )


CHECK: Check = Check(REPEATS_CHECK, _run, reads_training=False)
