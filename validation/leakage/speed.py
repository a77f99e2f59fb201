"""Time and peak memory of the whole default audit of 20 columns."""

import time

import numpy as np
import pandas as pd

import geinfer as gi
from validation.cells import generator_for, hardware
from validation.leakage.planted import mixed_rows
from validation.timing import in_own_process

N_COPIES = 100
SIZES = (100_000, 1_000_000)


def frames(n_train):
    """Training rows, and a test set a fifth the size whose first rows copy them."""
    rng = generator_for("speed")
    train, test = (
        mixed_rows(rng, n).join(mixed_rows(rng, n), rsuffix="_2") for n in (n_train, n_train // 5)
    )
    return train, pd.concat([train.iloc[:N_COPIES], test.iloc[N_COPIES:]], ignore_index=True)


def _audit(train, test):
    labels = tuple(np.random.default_rng(0).integers(2, size=len(part)) for part in (train, test))
    flagged = gi.audit(train, test, y_true=labels).flagged["test_row"]
    assert set(range(N_COPIES)) <= set(flagged)


def whole_audit(n_train):
    _audit(*frames(1000))  # Imports are not timed.
    train, test = frames(n_train)
    start = time.process_time()
    _audit(train, test)
    return {"seconds": time.process_time() - start}


def timings():
    return {"runs": [in_own_process(whole_audit, n) for n in SIZES], "hardware": hardware()}
