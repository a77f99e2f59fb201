"""Time and peak memory of the whole default audit, of narrow and of wide tables."""

import time
from functools import partial

import numpy as np
import pandas as pd

import geinfer as gi
from validation.cells import generator_for, hardware
from validation.leakage.planted import mixed_rows
from validation.timing import in_own_process

N_COPIES = 100


def frames(n_train):
    """Training rows, and a test set a fifth the size whose first rows copy them."""
    rng = generator_for("speed")
    train, test = (
        mixed_rows(rng, n).join(mixed_rows(rng, n), rsuffix="_2") for n in (n_train, n_train // 5)
    )
    return train, pd.concat([train.iloc[:N_COPIES], test.iloc[N_COPIES:]], ignore_index=True)


def _pixels(rng, n, columns):
    """Greys, of which four in five are blank, as in handwritten digits."""
    greys = rng.integers(1, 256, (n, columns), dtype=np.uint8)
    return greys * (rng.integers(5, size=(n, columns), dtype=np.uint8) == 0)


def _genes(rng, n, columns):
    return np.exp(rng.standard_normal((n, columns), dtype=np.float32))


def _wide(draw, columns, n_train):
    rng = generator_for("speed")
    train, test = (draw(rng, n, columns) for n in (n_train, n_train // 5))
    test[: _n_copies(test)] = train[: _n_copies(test)]
    return pd.DataFrame(train, copy=False), pd.DataFrame(test, copy=False)


def _n_copies(test):
    return min(N_COPIES, len(test) // 10)


SHAPES = {
    "20 mixed columns": (frames, (100_000, 1_000_000)),
    "784 pixels": (partial(_wide, _pixels, 784), (6_000, 60_000)),
    "20,000 genes": (partial(_wide, _genes, 20_000), (300, 3_000)),
}


def _audit(train, test):
    labels = tuple(np.random.default_rng(0).integers(2, size=len(part)) for part in (train, test))
    flagged = gi.audit(train, test, y_true=labels).flagged["test_row"]
    assert set(range(_n_copies(test))) <= set(flagged)


def whole_audit(shape, n_train):
    _audit(*frames(1000))  # Imports are not timed.
    train, test = SHAPES[shape][0](n_train)
    start = time.process_time()
    _audit(train, test)
    return {"seconds": time.process_time() - start}


def timings(shape):
    runs = [in_own_process(whole_audit, shape, n) for n in SHAPES[shape][1]]
    return {"runs": runs, "hardware": hardware()}


def cells():
    return {f"timing: {shape}": partial(timings, shape) for shape in SHAPES}
