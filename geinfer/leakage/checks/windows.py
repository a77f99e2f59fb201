"""Test rows that are windows of a series, with overlapping training windows on both sides."""

import numpy as np

from geinfer.arrays import IntArray
from geinfer.leakage.checks.base import Check, of_test, skipped
from geinfer.leakage.search.windows import find_windows
from geinfer.leakage.set_pair import SetPair
from geinfer.records.audit import Finding

NAME = "windows"

_FEWEST_ROWS = 3


def _run(pair: SetPair, copied: IntArray) -> Finding:
    table = pair.table
    if not table.features:
        return skipped(NAME, pair.no_features)
    if windows := find_windows(table):
        sides = np.array([windows.before, windows.after])[:, table.first_query :]
        # A later test set touches the training rows too, but only on one side.
        count = int(np.count_nonzero(((sides >= 0) & (sides < table.n_references)).all(axis=0)))
        if count >= _FEWEST_ROWS:
            return Finding(
                check=NAME,
                status="suspect",
                count=count,
                message=f"Columns {windows.columns[0]!r} to {windows.columns[-1]!r} hold "
                f"overlapping windows of a series, and {of_test(count, table.n_queries)} overlap "
                "training rows on both sides, so the model has seen their values.",
                remedy="Train on the past and test on the future: use geinfer.split with time= "
                "(--time). Or keep each series on one side with group= (--group).",
                evidence={"columns": ", ".join(windows.columns)},
            )
    message = "No test rows lie between overlapping training windows of a series."
    return Finding(check=NAME, status="none_found", count=0, message=message)


CHECK = Check(NAME, _run, applies=lambda pair: find_windows(pair.table) is not None)
