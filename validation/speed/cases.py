"""The timed cases. Each returns seconds, and times whole public calls after a warm-up."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import geinfer as gi
from validation.cells import generator_for
from validation.leakage.speed import N_COPIES, frames
from validation.timing import in_own_process, medians, seconds

RESAMPLES = 2000
BOOTSTRAP_SIZES, SCIPY_ROWS = (10_000, 100_000), 100_000
_WARM_UP_ROWS = 5000


def _losses(n):
    return generator_for("losses").normal(size=n) ** 2


def _scored(n):
    generator = generator_for("scores")
    y = generator.random(n) < 0.3
    return y, generator.normal(size=n) + 1.5 * y


def _rapidstats():
    import rapidstats

    return rapidstats.Bootstrap(iterations=RESAMPLES, method="percentile", seed=0)


def _race(calls_for, n, rounds):
    for call in calls_for(_WARM_UP_ROWS):
        call()
    return medians(calls_for(n), rounds)


def _mean_calls(n):
    losses = _losses(n)
    return partial(gi.estimate, value=losses, metric="mean"), partial(_rapidstats().mean, losses)


def _auc_calls(n):
    y, score = _scored(n)
    ours = partial(gi.estimate, y_true=y, y_score=score, metric="auc")
    return ours, partial(_rapidstats().roc_auc, y, score)


def _class_calls(n):
    y, score = _scored(n)
    ours = partial(gi.estimate, y_true=y, y_pred=score > 0.75)
    # rapidstats gives every rate of the table from one call.
    theirs = partial(_rapidstats().confusion_matrix, y, score > 0.75)
    return partial(ours, metric="error"), partial(ours, metric="f1"), theirs


def _overlap_calls(n):
    import polars as pl

    train, test = frames(n)

    def ours():
        assert len(gi.audit(train, test, checks="exact_copies").flagged) == N_COPIES

    def theirs():
        shared = pl.from_pandas(test).join(pl.from_pandas(train), on=list(test), how="semi")
        assert len(shared) == N_COPIES

    return ours, theirs


def scipy_mean():
    """One run, as it takes minutes."""
    losses = _losses(SCIPY_ROWS)
    return seconds(lambda: stats.bootstrap((losses,), np.mean, n_resamples=RESAMPLES, batch=50))


def large_mean(n):
    call = partial(gi.estimate, metric="mean")
    call(value=_losses(_WARM_UP_ROWS))
    return {"seconds": medians([partial(call, value=_losses(n))], 3)[0]}


def small_estimates():
    """The slowest of three metrics."""
    y, score = _scored(200)
    calls = [
        partial(gi.estimate, n_resamples=0, metric="mse", y_true=1.0 * y, y_pred=score),
        partial(gi.estimate, n_resamples=0, metric="error", y_true=y, y_pred=score > 0.75),
        partial(gi.estimate, n_resamples=0, metric="auc", y_true=y, y_score=score),
    ]
    return max(medians(calls, 500))


def commands():
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "small.csv"
        pd.DataFrame({"y_true": _losses(200), "y_pred": 1.0}).to_csv(file, index=False)
        run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
        program = Path(sys.executable).with_name("geinfer")
        lines = [[program, "--help"], [program, "estimate", file, "--metric", "mse"]]
        return _race(lambda _: [partial(run, line) for line in lines], 0, 7)


CELLS = {
    **{f"mean {n}": partial(_race, _mean_calls, n, 7) for n in BOOTSTRAP_SIZES},
    **{f"auc {n}": partial(_race, _auc_calls, n, 3) for n in BOOTSTRAP_SIZES},
    "classes": partial(_race, _class_calls, 1_000_000, 1),
    "overlap": partial(_race, _overlap_calls, 1_000_000, 5),
    "large": lambda: [in_own_process(large_mean, n) for n in (1_000_000, 10_000_000)],
    "small": small_estimates,
    "commands": commands,
    "scipy": scipy_mean,
}
