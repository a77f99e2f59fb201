"""Test rows whose id or group is in the training set too."""

from dataclasses import dataclass

import numpy as np

from geinfer.data.keys import Keys
from geinfer.leakage.table import Pairs


@dataclass(frozen=True, kw_only=True)
class SharedKeys:
    """Counts for one key column."""

    n_test: int
    n_rows: int
    """The test rows whose key is in the training set."""
    n_keys: int
    """The distinct keys of those rows."""
    n_missing: int = 0
    """The rows of either set that have no key."""


def shared_keys(keys: Keys) -> tuple[SharedKeys, Pairs]:
    """Count the overlap, and pair each such test row with the first training row of its key."""
    train, test = keys.codes
    first = np.full(len(keys.values) + 1, -1)
    first[train[::-1]] = np.arange(len(train))[::-1]
    first[-1] = -1
    pairs = Pairs(np.arange(len(test)), first[test]).take(first[test] >= 0)
    counts = SharedKeys(
        n_test=len(test),
        n_rows=len(pairs),
        n_keys=len(np.unique(test[pairs.rows])),
        n_missing=int(np.count_nonzero(train < 0) + np.count_nonzero(test < 0)),
    )
    return counts, pairs
