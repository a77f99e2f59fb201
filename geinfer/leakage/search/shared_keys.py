"""Test rows whose id or group is in the training set too."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from geinfer.arrays import IntArray
from geinfer.data.keys import Keys
from geinfer.leakage.table import Pairs

_PLAINLY_NUMBERED = 0.95
_NEARLY_ALL = 0.99


@dataclass(frozen=True, kw_only=True)
class SharedKeys:
    """How one key overlaps between the sets."""

    pairs: Pairs
    """Such test rows, each with a training row of its key. A huge set may list only some."""
    n_rows: int
    """How many test rows have a key that is in the training set."""
    n_keys: int
    """The distinct keys of those rows."""
    n_missing: int = 0
    """The rows of either set that have no key."""
    numbered: bool = False
    """Whether both sets' keys count from 0 or 1."""
    comparable: bool = True
    """Whether each set has some key."""
    notes: tuple[str, ...] = ()

    def evidence(self, n_test: int) -> dict[str, int]:
        """The counts, as a finding holds them."""
        counts = {"n_rows": self.n_rows, "n_keys": self.n_keys, "n_missing": self.n_missing}
        return {"n_test": n_test, **counts}

    def counted(self, confirmed: int) -> int:
        """The rows to count, given how many of the listed ones were confirmed by value."""
        listed = len(self.pairs)
        return (
            self.n_rows if listed < self.n_rows and confirmed >= _NEARLY_ALL * listed else confirmed
        )


def shared_keys(keys: Keys, *, are_ids: bool) -> SharedKeys:
    """Compare the training and test keys, encoded together."""
    train, test = keys.codes
    first = np.full(len(keys.values) + 1, -1)
    first[train[::-1]] = np.arange(len(train))[::-1]
    first[-1] = -1
    pairs = Pairs(np.arange(len(test)), first[test]).take(first[test] >= 0)
    return SharedKeys(
        pairs=pairs,
        n_rows=len(pairs),
        n_keys=len(np.unique(test[pairs.rows])),
        n_missing=int(np.count_nonzero(train < 0) + np.count_nonzero(test < 0)),
        numbered=are_ids and len(pairs) > 0 and all(_counts_rows(keys, c) for c in keys.codes),
        comparable=all((codes >= 0).any() for codes in keys.codes),
        notes=tuple(keys.notes),
    )


def is_plainly_numbered(low: float, high: float, n_distinct: int) -> bool:
    """Whether whole-number ids with these extremes count rows from 0 or 1."""
    return low in (0, 1) and n_distinct >= _PLAINLY_NUMBERED * (high - low + 1)


def _counts_rows(encoded: Keys, codes: IntArray) -> bool:
    ids = encoded.values[np.flatnonzero(np.bincount(codes[codes >= 0]))]
    if not np.isfinite(pd.to_numeric(ids[:1], errors="coerce")).all():
        return False
    numbers = np.asarray(pd.to_numeric(ids, errors="coerce"), dtype=np.float64)
    whole = bool((numbers == np.round(numbers)).all())
    return whole and is_plainly_numbered(numbers.min(), numbers.max(), len(numbers))
