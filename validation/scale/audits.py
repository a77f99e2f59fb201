"""The audit of partitioned sets in which copies and shared ids were planted."""

import tempfile
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd

import geinfer as gi
from validation.cells import generator_for
from validation.scale.cluster import ROWS_PER_FILE, measured, two_workers

PLANTED = 1000
"""Of each kind."""
_PLANS = pd.array(["basic", "plus", "family", "business"], dtype="string")


def _rows(number):
    rng, n = generator_for("audit at scale", number), ROWS_PER_FILE
    position = number * n + np.arange(n)
    return pd.DataFrame(
        {
            "id": position * 2_654_435_761 % 2**40,  # Distinct, and in no order.
            "score": rng.normal(size=n),
            "balance": rng.lognormal(size=n),
            "share": rng.random(n),
            "price": rng.gamma(4, 25, n).round(2),
            "age": rng.integers(18, 80, n),
            "plan": _PLANS.take(rng.integers(len(_PLANS), size=n)),
            "y_true": rng.random(n) < 0.3,
        }
    )


def write_sets(folder, n_files):
    """A fifth of the files are the test set. Returns the pairs that each check should find."""
    n_test = n_files // 5
    n_train, rng = n_files - n_test, generator_for("planted at scale")
    sources = np.sort(rng.choice(n_train * ROWS_PER_FILE, 2 * PLANTED, replace=False))
    places = rng.choice(n_test * ROWS_PER_FILE, 2 * PLANTED, replace=False)
    keeps_id = rng.permutation(2 * PLANTED) < PLANTED
    taken = []
    for name in ("train", "test"):
        (folder / name).mkdir()
    for number in range(n_train):
        rows = _rows(number)
        taken.append(rows.take(sources[sources // ROWS_PER_FILE == number] % ROWS_PER_FILE))
        _save(rows, folder / "train", number)
    copies = pd.concat(taken, ignore_index=True)
    copies.loc[keeps_id, "price"] += 10
    copies.loc[~keeps_id, "id"] += 2**40
    for number in range(n_test):
        rows, here = _rows(n_train + number), places // ROWS_PER_FILE == number
        own = places[here] % ROWS_PER_FILE
        rows.loc[own] = copies[here].set_axis(own)
        _save(rows, folder / "test", number)
    return {
        check: set(zip(places[which].tolist(), sources[which].tolist(), strict=True))
        for check, which in {"exact_copies": ~keeps_id, "ids": keeps_id}.items()
    }


def _save(rows, folder, number):
    rows.to_parquet(folder / f"part-{number:03}.parquet", use_dictionary=["age", "plan"])


def measure(n_files):
    """The cost; and for each check, the planted pairs that it lists and the others it counts."""
    with tempfile.TemporaryDirectory() as name:
        planted = write_sets(Path(name), n_files)
        sets = [dd.read_parquet(Path(name, part)) for part in ("train", "test")]
        with two_workers() as client:
            audit, cell = measured(client, lambda: gi.audit(*sets, id="id"))
    for finding in audit.findings:
        if pairs := planted.get(finding.check):
            found = len(pairs & set(zip(finding.test_rows, finding.train_rows, strict=True)))
            cell[finding.check] = {"found": found, "others": finding.count - found}
    return cell
